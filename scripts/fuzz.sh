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

# Prints one row of figures, or the report.
fuzz() {
    local target=$1 log=build/fuzz/$1.log TIMEFORMAT='processor %0U %0S'
    mkdir -p "build/fuzz/corpus/$target"
    if { time G_SLICE=always-malloc G_DEBUG=fatal-criticals "build/fuzz/fuzz_$target" -max_total_time="$seconds" \
        -timeout=25 -artifact_prefix="build/fuzz/$target-" "build/fuzz/corpus/$target" "tests/fuzz/corpus/$target"; } \
        &>"$log"; then
        awk -v target="$target" '$2 == "DONE" { runs = substr($1, 2); edges = $4 }
            $1 == "processor" { printf "%-12s %12s %6s %12s\n", target, runs, edges, $2 + $3 }' "$log"
    else
        grep -v '^#[0-9]' "$log" | tail -n 60 >&2
        echo "run: $target failed. To see it again: build/fuzz/fuzz_$target FILE, with the file named above." >&2
        return 1
    fi
}

need_packages "${FUZZ_PACKAGES[@]}"
configure build/fuzz -DCMAKE_C_COMPILER=clang -DTHIMBLE_SANITIZE=address,undefined,fuzzer-no-link
ninja -C build/fuzz --quiet "${targets[@]/#/fuzz_}" >&2
printf '%-12s %12s %6s %12s\n' target executions edges 'processor s'
status=0
for target in "${targets[@]}"; do
    fuzz "$target" || status=1
done
exit "$status"
