# shellcheck shell=bash disable=SC2154
# Shows how the working tree differs from where it parted from commit $1, under the path $2. It changes no index.
from=$1 place=${2:-.}
export GIT_LITERAL_PATHSPECS=1 THIMBLE_GIT_REPORT=''
most_files=50 most_bytes=25000

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
[[ ! $from ]] || has_commit "$from" || GIT_LITERAL_PATHSPECS=0 git fetch -q --no-tags --no-recurse-submodules origin "$from"
start=$(git merge-base "$from" HEAD 2>/dev/null) || start=$(git hash-object -t tree /dev/null)
[[ ! -f .git/index ]] || cp -p .git/index "$scratch/index"
export GIT_INDEX_FILE=$scratch/index

shown=()
while IFS= read -r -d '' entry; do
    inside=("$entry")
    [[ $entry != */ ]] || mapfile -d '' inside < <(git ls-files -z --others --exclude-standard -- "$entry")
    if ((${#inside[@]} > most_files)) || [[ ${inside[*]} == */ ]]; then
        printf 'New folder, not shown: %s (%d entries)\n' "$entry" "${#inside[@]}"
    else
        shown+=("${inside[@]}")
    fi
done < <(git ls-files -z --others --exclude-standard --directory --no-empty-directory -- "$place")
((${#shown[@]} == 0)) || printf '%s\0' "${shown[@]}" | git add -N --pathspec-from-file=- --pathspec-file-nul || true

show=(git -c core.quotePath=false diff --no-color --no-ext-diff --no-textconv -M)
"${show[@]}" --shortstat "$start" -- "$place" | sed 's/^ //'
"${show[@]}" --name-status "$start" -- "$place" | sed -n 1,100p
# The last line may be part of a secret, which could not be masked.
{ "${show[@]}" "$start" -- "$place" || (($? == 141)); } | head -c "$most_bytes" >"$scratch/patch"
if (($(stat -c %s "$scratch/patch") < most_bytes)); then
    cat "$scratch/patch"
else
    sed '$d' "$scratch/patch"
    echo "[cut short; name a path to see the rest]"
fi
