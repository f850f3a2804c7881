# shellcheck shell=bash disable=SC2154
# Shows how the working tree differs from where it parted from commit $1, under the path $2. $3 is thimble-browse's
# request. It stages nothing.
from=$1 place=${2:-.} request=$3
export GIT_LITERAL_PATHSPECS=1 THIMBLE_GIT_REPORT=''
most_files=50

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
[[ ! $from ]] || has_commit "$from" || GIT_LITERAL_PATHSPECS=0 git fetch -q --no-tags --no-recurse-submodules origin "$from"
start=$(git merge-base "$from" HEAD 2>/dev/null) || start=$(git hash-object -t tree /dev/null)

# Only this goes through the whole checkout, and git's cache of untracked files serves it only without a pathspec. All that
# follows works on an index of what it found.
within=()
[[ $place == . ]] || within=(-- "$place")
git -c core.untrackedCache=true -c status.showUntrackedFiles=normal status -z --porcelain=v2 --no-renames "${within[@]}" \
    >"$scratch/status" &
: >"$scratch/committed"
! has_commit HEAD || git diff-tree -z -r --no-renames "$start" HEAD -- "$place" >"$scratch/committed"
wait $!
export GIT_INDEX_FILE=$scratch/index

# The mode and id that each changed path had at the start.
declare -A before=()
others=() new=() notes=''
while IFS= read -r -d '' entry; do
    if [[ $entry == '? '* ]]; then
        others+=("${entry:2}")
    elif [[ $entry == [1u]' '* ]]; then
        read -r -a fields <<<"$entry"
        # Where HEAD's mode and id and the path stand; an unmerged path has more fields.
        at_mode=3 at_id=6 at_path=8
        [[ ${fields[0]} == 1 ]] || at_mode=4 at_id=8 at_path=10
        path=${entry#"${fields[*]:0:at_path} "}
        before[$path]="${fields[at_mode]} ${fields[at_id]}"
    fi
done <"$scratch/status"
while read -r -d '' mode _ id _ && IFS= read -r -d '' path; do
    before[$path]="${mode#:} $id"
done <"$scratch/committed"
for path in "${!before[@]}"; do
    if [[ ${before[$path]} != 000000* ]]; then
        printf '%s\t%s\0' "${before[$path]}" "$path"
    elif [[ -e $path || -L $path ]]; then
        new+=("$path")
    fi
done >"$scratch/old"
for entry in "${others[@]}"; do
    inside=("$entry")
    [[ $entry != */ ]] || mapfile -d '' inside < <(git ls-files -z --others --exclude-standard -- "$entry")
    if [[ ${inside[*]} == */ || (${#inside[@]} -gt most_files && $entry != "$place/") ]]; then
        notes+="New folder, shown only if \`path\` names it: $entry (${#inside[@]} entries)"$'\n'
    else
        new+=("${inside[@]}")
    fi
done
git update-index -z --index-info <"$scratch/old"
old=$(git write-tree)
((${#new[@]} == 0)) || printf '%s\0' "${new[@]}" | git add -f -N --pathspec-from-file=- --pathspec-file-nul || true

show=(git -c core.quotePath=false diff --no-color --no-ext-diff --no-textconv -M)
# A text file that .gitattributes marks -diff is shown when it is asked for.
[[ ! -f $place ]] || ! LC_ALL=C grep -qI '' -- "$place" || show+=(--text)
show_all() {
    printf '%s' "$notes" &&
        "${show[@]}" --shortstat "$old" | sed 's/^ //' &&
        "${show[@]}" --name-status "$old" | sed -n 1,100p &&
        "${show[@]}" "$old"
}
# 141 is git being told that the page is full.
{ show_all || (($? == 141)); } | /opt/thimble/bin/thimble-guest thimble-browse page "$request"
