#!/usr/bin/env bash
# Runs each language's linters on the given files, or on every file that git knows or would add.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
. scripts/setup.sh

files=("$@")
((${#files[@]} > 0)) || mapfile -t files < <(git ls-files --cached --others --exclude-standard)
status=0

# lint PATTERN COMMAND...: runs the command on the files whose paths match.
lint() {
    local pattern=$1 file matching=()
    shift
    for file in "${files[@]}"; do
        if [[ -f $file && $file =~ $pattern ]]; then matching+=("$file"); fi
    done
    ((${#matching[@]} == 0)) || "$@" "${matching[@]}" || status=1
}

# shellcheck disable=SC2317
tidy() {
    # The sanitized build's database has the unit tests, and the plain one's the guest programs.
    configure build
    configure build/asan -DTHIMBLE_SANITIZE=address,undefined
    ninja -C build --quiet build.ninja && ninja -C build/asan --quiet build.ninja || return
    local file
    for file in "$@"; do
        if [[ $file == tests/* ]]; then echo "-p=build/asan $file"; else echo "-p=build $file"; fi
    done | xargs -L1 -P "$(nproc)" clang-tidy --quiet --header-filter="^$PWD/" \
        --extra-arg=-enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang \
        --extra-arg=-Wno-unused-command-line-argument --extra-arg=-Wno-error 2> >(grep -v 'warnings\? generated' >&2)
}

# ESLint 9 is the last that runs on Debian 12's Node.
JS_TOOLS=(eslint@9.39.1 @eslint/js@9.39.1 globals@17.15.1 typescript@7.1.2 prettier@3.10.3 @types/node@20.19.0
    @seriousme/openapi-schema-validator@2.11.0)

# shellcheck disable=SC2317
js_tool() {
    if [[ $(cat build/lint/installed 2>/dev/null) != "${JS_TOOLS[*]}" ]]; then
        command -v npm >/dev/null || need_packages nodejs npm
        mkdir -p build/lint
        npm install --prefix build/lint --silent --ignore-scripts --no-package-lock --save-exact "${JS_TOOLS[@]}" || return
        echo "${JS_TOOLS[*]}" >build/lint/installed
    fi
    "build/lint/node_modules/.bin/$1" "${@:2}"
}

# The page's modules are checked as a whole, whichever of them were named.
# shellcheck disable=SC2317
page_types() {
    js_tool tsc --project admin/page/jsconfig.json --checkJs --noEmit
}

# shellcheck disable=SC2317
hook_types() {
    js_tool tsc --checkJs --allowJs --noEmit --strict --module nodenext --typeRoots build/lint/node_modules/@types \
        --types node "$@"
}

# shellcheck disable=SC2317
openapi() {
    local verdict
    verdict=$(js_tool validate-api "$1") || { echo "$1: $verdict" >&2 && return 1; }
}

need_packages "${LINT_PACKAGES[@]}"
need_python_tools
lint '\.[ch]$' clang-format --dry-run --Werror
lint '^(admin|base|bot|cli|git|screenshots|workspace)/.*\.[ch]$' scripts/layers.sh
lint '\.c$' tidy
lint '\.py$' build/venv/bin/ruff check --quiet
lint '\.py$' build/venv/bin/ruff format --quiet --check
lint '^(bot/workspaces/python|workspace/reports/hooks)/.*\.py$' build/venv/bin/mypy --strict --no-error-summary --cache-dir build/mypy
lint '\.[cm]?js$' js_tool eslint --max-warnings 0
lint '^workspace/reports/hooks/.*\.[cm]js$' hook_types
lint '^admin/page/.*\.(js|ts)$' page_types
lint '^admin/page/.*\.(js|ts|css|html)$' js_tool prettier --check --print-width 120 --log-level warn
lint '^docs/reference/openapi\.json$' openapi
lint '(\.sh|\.bash\.in|^run|thimble-nats-user|^\.ci/run|^packaging/debian/p[a-z]*(inst|rm))$' shellcheck --external-sources
((status == 0)) && echo "The linters found nothing."
exit "$status"
