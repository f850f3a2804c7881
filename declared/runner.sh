# shellcheck shell=bash disable=SC2154
# What a workflow's step expects of its runner. GITHUB_WORKSPACE holds the way up to the repository's root.
GITHUB_WORKSPACE=$(cd "$GITHUB_WORKSPACE" && pwd)
export GITHUB_WORKSPACE RUNNER_OS=Linux RUNNER_TEMP="${TMPDIR:-/tmp}"
export GITHUB_ENV=/dev/null GITHUB_PATH=/dev/null GITHUB_OUTPUT=/dev/null GITHUB_STEP_SUMMARY=/dev/null

# Runs a script of an earlier step, and takes over what it writes to $GITHUB_ENV and $GITHUB_PATH.
take_exports() {
    local files line
    files=$(mktemp -d)
    touch "$files/env" "$files/path"
    (GITHUB_ENV=$files/env GITHUB_PATH=$files/path && eval "$1") >/dev/null
    while IFS= read -r line; do
        [[ ! $line =~ ^[A-Za-z_][A-Za-z0-9_]*= ]] || export "${line?}"
    done <"$files/env"
    while IFS= read -r line; do
        PATH=$line:$PATH
    done <"$files/path"
    rm -r "$files"
}
