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

need_packages "${LINT_PACKAGES[@]}"
need_python_tools
lint '\.[ch]$' clang-format --dry-run --Werror
lint '\.c$' tidy
lint '\.py$' build/venv/bin/ruff check --quiet
lint '\.py$' build/venv/bin/ruff format --quiet --check
lint '(\.sh|^run|^\.ci/run)$' shellcheck --external-sources
((status == 0)) && echo "The linters found nothing."
exit "$status"
