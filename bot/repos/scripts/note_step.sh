# shellcheck shell=bash disable=SC2154
# Runs at the `begin` and the `end` of a step, and records what it changed. A file that the thread had changed before
# stays the thread's.
declare -A now=() before=() generated=() news=()
snapshot=.git/thimble-before-step
export GIT_OPTIONAL_LOCKS=0

read_changes now HEAD
if [[ $1 == begin ]]; then
    print_states now >"$snapshot"
    exit
fi
[[ -f $snapshot ]] || exit 0
load_states before "$snapshot"
load_states generated "$generated_record"
for path in "${!now[@]}"; do
    known=${generated["$path"]:-}
    [[ $known == open || $known == "${now["$path"]}" || ${before["$path"]:-$known} != "$known" ]] ||
        news["$path"]=${now["$path"]}
done
((${#news[@]} == 0)) || print_states news >>"$generated_record"
rm "$snapshot"
