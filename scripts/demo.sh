#!/usr/bin/env bash
# Plays one thread against the real service, with no account, key or model. Arguments go to `thimble sandbox install`.
# The results are left in $DEMO_OUT, which is build/demo unless it is set.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
. scripts/setup.sh
# shellcheck source=scripts/demo_isolation.sh
. scripts/demo_isolation.sh

thimble=$PWD/build/thimble
out=${DEMO_OUT:-$PWD/build/demo}
install_options=("$@")
scratch='' service='' obstacle=''
bold='' dim='' cyan='' green='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then
    bold=$'\e[1m' dim=$'\e[2m' cyan=$'\e[1;36m' green=$'\e[1;32m' plain=$'\e[0m'
fi

heading() {
    printf '\n%s%s%s\n' "$bold" "$1" "$plain"
}

# Indents what it reads, without the fences of Markdown's code blocks.
indent() {
    sed -u -e '/^````*$/d' -e "s|$scratch/pictures|$out|" -e "s/^/  $dim│$plain /"
}

stop_with() {
    printf '\nThe demo stopped: %s.\n' "$1" >&2
    if [[ -s $scratch/serve.log ]]; then
        printf "The end of the service's log:\n" >&2
        tail -n 15 "$scratch/serve.log" >&2
    fi
    exit 1
}

clean_up() {
    if [[ -n $service ]] && kill "$service" 2>/dev/null; then
        kill -HUP "$service" 2>/dev/null || true # a second signal skips the drain
        wait "$service" || true
    fi
    chmod -R u+rwX "$scratch" 2>/dev/null || true
    rm -rf "$scratch"
}

# Runs one of the operator's commands.
operate() {
    printf '  %s$%s thimble %s\n' "$cyan" "$plain" "$*"
    "$thimble" "$@" 2>&1 | indent || stop_with "\`thimble $*\` failed"
}

# say TITLE MESSAGE: sends one message to the thread and shows the replies.
say() {
    heading "$1"
    printf '  %syou ›%s %s\n' "$cyan" "$plain" "$2"
    "$thimble" ask --thread demo --out "$scratch/pictures" "$2" 2>&1 | indent || stop_with "\`$2\` failed"
}

# Nobody's own git configuration, such as signing, takes part.
plain_git() {
    GIT_CONFIG_GLOBAL=/dev/null git -c user.name="Kiln & Co." -c user.email=studio@example.com "$@"
}

make_remote() {
    plain_git init --quiet --bare --initial-branch main "$scratch/shop.git"
    plain_git --git-dir "$scratch/shop.git" --work-tree examples/shop add --all
    plain_git --git-dir "$scratch/shop.git" --work-tree examples/shop commit --quiet --message "Open the shop"
    # Started as root, Thimble pushes as an unprivileged user.
    ((EUID != 0)) || chown -R "$(id -u thimble 2>/dev/null || echo 65529)" "$scratch/shop.git"
}

# Ubuntu packages Chromium only as a snap, which cannot run in a workspace.
provide_browser() {
    grep -qx 'ID=ubuntu' /etc/os-release || return 0
    [[ ${install_options[*]} != *--browser* && ! -x /opt/google/chrome/chrome ]] || return 0
    echo "  Ubuntu's Chromium is a snap, so the demo downloads Playwright's build for itself."
    need_python_tools
    PLAYWRIGHT_BROWSERS_PATH=$scratch/browser build/venv/bin/playwright install --with-deps --no-shell chromium 2>&1 |
        indent || stop_with "no browser could be downloaded; name one with ./run demo --browser PATH"
    install_options+=(--browser "$scratch"/browser/chromium-*/chrome-linux*/chrome)
}

unused_port() {
    local port
    while port=$((20000 + RANDOM % 10000)) && grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6; do :; done
    echo "$port"
}

start_service() {
    local deadline=$((SECONDS + 60))
    printf '  %s$%s thimble serve &\n' "$cyan" "$plain"
    "$thimble" serve >"$scratch/serve.log" 2>&1 &
    service=$!
    until curl --silent --fail --noproxy '*' --max-time 5 --output /dev/null "http://$THIMBLE_LISTEN/healthz"; do
        kill -0 "$service" 2>/dev/null || stop_with "the service ended"
        ((SECONDS < deadline)) || stop_with "the service was not ready within a minute"
        sleep 0.1
    done
}

set_up() {
    # The demo must not join anyone's real Slack, model or forge.
    unset "${!THIMBLE_@}" "${!SLACK_@}"
    scratch=$(mktemp -d /tmp/thimble-demo.XXXXXX)
    trap clean_up EXIT
    chmod 755 "$scratch"
    THIMBLE_LISTEN=127.0.0.1:$(unused_port)
    export THIMBLE_LISTEN THIMBLE_STATE_DIR=$scratch/state
    make_remote
    if [[ -z $obstacle ]]; then
        provide_browser
        operate sandbox install "${install_options[@]}"
    fi
    start_service
    operate grant add demo/shop --url "$scratch/shop.git"
    [[ -n $obstacle ]] || operate sandbox enable --confirm-ready
}

play_thread() {
    say "1. Check out the shop and install its dependencies" '!repo demo/shop'
    say "2. Make the checkout button green" "!run sed -i 's/#c2410c/#15803d/' src/theme.css && git diff --unified=0"
    say "3. Run the tests" '!test'
    say "4. Start the dev server" '!dev'
    say "5. Take a screenshot" '!shot'
    say "6. Compare before and after" '!compare'
    say "7. Push a branch" '!push Make the checkout button green'
}

play_standard_thread() {
    say "1. List the shop's files" '!files src'
    say "2. Find the button's colour" '!search --checkout:'
    say "3. Make it green" '!edit src/theme.css #c2410c => #15803d'
    say "4. Push a branch" '!push Make the checkout button green'
    say "5. See the commit in the log" '!log'
}

# keep_results PICTURE...: copies them and the repository out, and prints where the branch is.
keep_results() {
    local branch
    mkdir -p "$out"
    rm -rf "$out/shop.git"
    cp -R "${@/#/$scratch/pictures/}" "$scratch/shop.git" "$out" || stop_with "a picture is missing"
    branch=$(plain_git --git-dir "$out/shop.git" for-each-ref --format '%(refname:short)' refs/heads/thimble/)
    [[ -n $branch ]] || stop_with "no branch was pushed"
    [[ -z ${SUDO_UID:-} ]] || chown -R "$SUDO_UID" "${@/#/$out/}" "$out/shop.git"
    printf '  %-17s %s\n' Branch "$branch" "See the commit" "git -C $(printf %q "$out/shop.git") show $branch"
}

show_results() {
    printf '\n%sDone.%s The button is green, the tests pass and the branch is pushed.\n\n' "$green" "$plain"
    printf '  %-17s %s\n' Screenshot "$out/screenshot.png" "Before and after" "$out/before-and-after.png"
    keep_results screenshot.png before-and-after.png
    printf '\nIn Slack, with a model, one message does all of this: "@thimble make the checkout button green and show me".\n'
    printf 'There a grant holds only in the channels that you name, on the set-up page or with "thimble agent set default --channels IDS".\n'
}

show_standard_results() {
    printf '\n%sDone, without running any code.%s The button is green and the branch is pushed.\n\n' "$green" "$plain"
    keep_results
    printf '\nSkipped: installing, the tests, the dev server and the screenshots.\n%s\n' "$obstacle"
}

if ! obstacle=$(check_isolation); then
    printf '%s\n\n' "$obstacle" >&2
    if [[ $(uname -s) != Linux ]]; then
        echo "Nothing was installed or built." >&2
        exit 1
    fi
    printf '%sThimble demo%s: the standard tier, which reads and changes a repository and runs no code.\n' "$bold" "$plain"
else
    printf '%sThimble demo%s: one thread from checkout to pushed branch, in a real isolated workspace.\n' "$bold" "$plain"
fi
heading "Building (the first time takes a few minutes)"
need_packages curl
build
heading "Setting up a temporary service"
set_up
if [[ -n $obstacle ]]; then
    play_standard_thread
    show_standard_results
else
    play_thread
    show_results
fi
