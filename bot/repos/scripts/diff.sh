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

# These two go through the whole checkout, side by side. All that follows works on an index of what they found.
git ls-files -z --others --exclude-standard --directory --no-empty-directory -- "$place" >"$scratch/others" &
git diff -z --raw --no-abbrev --no-renames "$start" -- "$place" >"$scratch/changed"
wait $!
export GIT_INDEX_FILE=$scratch/index

new=() notes=''
while read -r -d '' mode _ id _ status && IFS= read -r -d '' path; do
    if [[ $status == A ]]; then new+=("$path"); else printf '%s %s\t%s\0' "${mode#:}" "$id" "$path"; fi
done <"$scratch/changed" >"$scratch/old"
while IFS= read -r -d '' entry; do
    inside=("$entry")
    [[ $entry != */ ]] || mapfile -d '' inside < <(git ls-files -z --others --exclude-standard -- "$entry")
    if [[ ${inside[*]} == */ || (${#inside[@]} -gt most_files && $entry != "$place/") ]]; then
        notes+="New folder, shown only if \`path\` names it: $entry (${#inside[@]} entries)"$'\n'
    else
        new+=("${inside[@]}")
    fi
done <"$scratch/others"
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
