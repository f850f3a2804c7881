#!/bin/bash
# Stands first on PATH under a runner's name, and asks the real one for its report.
name=${0##*/}
bin=${0%/*}
folder=${bin%/*}
path=:$PATH:
path=${path//:$bin:/:}
path=${path#:}
path=${path%:}
real=$(PATH=$path type -P "$name") || {
    echo "$name: command not found" >&2
    exit 127
}
# A runner that a test starts is that test's business.
[[ -z ${THIMBLE_REPORTING:-} ]] || exec "$real" "$@"

has() {
    local pattern=$1 argument
    shift
    for argument; do
        [[ $argument =~ ^($pattern)(=|$) ]] && return
    done
    return 1
}

begin() {
    report=$folder/runs/${EPOCHREALTIME//[.,]/}.$name.$1
    : >"$report"
    export THIMBLE_REPORTING=1 PATH=$path
}

go_test() {
    begin go
    if has '--?json' "$@"; then
        "$real" test "$@" | /usr/bin/tee "$report"
    else
        local style=quiet
        has '--?v|--?bench|-test\.v' "$@" && style=verbose
        "$real" test -json "$@" | /usr/bin/tee "$report" | "$folder/thimble-reports" --print-go "$style"
    fi
    local status=${PIPESTATUS[0]}
    # A package that never ends marks the report as not whole.
    ((status == 0)) || ! has '--?failfast' "$@" || echo '{"Action":"start","Package":"-failfast"}' >>"$report"
    exit "$status"
}

# Without --no-fail-fast, one failing target would hide the results of all later ones.
cargo_test() {
    local argument arguments=()
    for argument; do
        [[ $argument =~ ^(-q|--quiet|--no-fail-fast)$ ]] || arguments+=("$argument")
    done
    begin cargo
    "$real" test --no-fail-fast "${arguments[@]}" 2>&1 | /usr/bin/tee "$report"
    exit "${PIPESTATUS[0]}"
}

has '-h|--?help|--version|--watch' "$@" || case "$name ${1:-}" in
'go test') has '-[cC]|--?list|--?fuzz' "$@" || go_test "${@:2}" ;;
'cargo test' | 'cargo t') has '--no-run|--message-format|--list|--format' "$@" || cargo_test "${@:2}" ;;
'bun test') has '--reporter(-outfile)?' "$@" ||
    { begin xml && set -- test --reporter=junit "--reporter-outfile=$report" "${@:2}"; } ;;
'deno test') has '--junit-path|--no-run' "$@" || { begin xml && set -- test "--junit-path=$report" "${@:2}"; } ;;
ctest*) has '--output-junit|-[NSDTM]|--show-only|--build-and-test|--list-presets' "$@" ||
    { begin xml && set -- "$@" --output-junit "$report"; } ;;
esac

# A script that sets one of these replaces our hook with it, so it is put back.
case $name in
node) [[ ${NODE_OPTIONS:-} == *$folder/* ]] || export NODE_OPTIONS="--require $folder/node.cjs ${NODE_OPTIONS:-}" ;;
python* | pytest | coverage | uv | poetry | pipenv)
    [[ :${PYTHONPATH:-}: == *:$folder:* ]] || export PYTHONPATH=$folder${PYTHONPATH:+:$PYTHONPATH}
    ;;
esac
exec "$real" "$@"
