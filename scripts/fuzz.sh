#!/usr/bin/env bash
# usage: fuzz.sh [TARGET] [SECONDS]. What a run learns stays in build/fuzz/corpus, for the next.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
. scripts/setup.sh

mapfile -t targets < <(ls tests/fuzz/corpus)
if [[ $# -gt 0 && ! $1 =~ ^[0-9]+$ ]]; then
    [[ -f tests/fuzz/fuzz_$1.c ]] || die "there is no fuzz target '$1'. There are: ${targets[*]}"
    targets=("$1")
    shift
fi
seconds=${1:-600}
[[ $# -le 1 && $seconds =~ ^[1-9][0-9]*$ ]] || die "usage: ./run fuzz [TARGET] [SECONDS]"

fuzz_once() {
    local target=$1 TIMEFORMAT='processor %U %S'
    time G_SLICE=always-malloc G_DEBUG=fatal-criticals "build/fuzz/fuzz_$target" -max_total_time="$2" \
        -timeout=25 -artifact_prefix="build/fuzz/$target-" "build/fuzz/corpus/$target" "tests/fuzz/corpus/$target"
}

# Prints one row of figures, or the report. libFuzzer counts time on the clock, so on a busy machine it is run again.
fuzz() {
    local target=$1 log=build/fuzz/$1.log runs edges spent=0
    mkdir -p "build/fuzz/corpus/$target"
    : >"$log"
    while ((spent < seconds)); do
        if ! fuzz_once "$target" $((seconds - spent)) &>>"$log"; then
            grep -v '^#[0-9]' "$log" | tail -n 60 >&2
            echo "run: $target failed. To see it again: build/fuzz/fuzz_$target FILE, with the file named above." >&2
            return 1
        fi
        read -r runs edges spent < <(LC_ALL=C awk '$2 == "DONE" { runs += substr($1, 2); edges = $4 }
            $1 == "processor" { spent += $2 + $3 } END { printf "%.0f %d %d\n", runs, edges, spent }' "$log")
    done
    printf '%-12s %12s %6s %12s\n' "$target" "$runs" "$edges" "$spent"
}

need_packages "${FUZZ_PACKAGES[@]}"
configure build/fuzz -DCMAKE_C_COMPILER=clang -DTHIMBLE_SANITIZE=address,undefined,fuzzer-no-link
ninja -C build/fuzz --quiet "${targets[@]/#/fuzz_}" >&2
printf '%-12s %12s %6s %12s\n' target executions edges 'processor s'
export seconds
export -f fuzz fuzz_once
# shellcheck disable=SC2016
printf '%s\n' "${targets[@]}" | xargs --max-procs "$(nproc)" --max-args 1 bash -c 'fuzz "$1"' bash || exit 1
