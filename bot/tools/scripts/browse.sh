# shellcheck shell=bash
# Runs the action $1 of thimble-browse, with the request $2, on the file or folder $3. $4 is the checkout, and
# $5 the request's glob.
action=$1 request=$2 place=$3 root=$4 glob=$5 file=''
# With $6, nobody has looked for the checkout's mark, and an emptied folder must not pass for one with no matches.
[[ ! $6 || -e $root/.git/thimble ]] || exit 2
if [[ ! -d $place ]]; then
    [[ -e $place ]] || {
        echo "there is no $place"
        exit 2
    }
    [[ ! -L $place ]] || place=$(realpath -- "$place")
    file=${place##*/} place=${place%/*}/ action=${action/folder/list}
fi
cd "$place" || exit 2
folder=${PWD%/}/

# What git tracks, and what it does not ignore. Apart, the two run side by side and the second needs no index, which halves
# the time. Most globs end in plain letters, by which git can drop names early.
list_repository() {
    local ending=${glob##*[!a-zA-Z0-9._-]}
    [[ $glob != '!'* ]] || ending=''
    {
        git ls-files -z -- "*$ending" && cat <&3
    } 3< <(GIT_INDEX_FILE=/nonexistent git ls-files -z --others --exclude-standard -- "*$ending")
}

list_names() {
    [[ $action != folder ]] || return 0
    [[ ! $file ]] || {
        printf '%s\0' "$file"
        return
    }
    # Status 1 means that it is in a repository and not ignored.
    git check-ignore -q --no-index "$PWD" 2>/dev/null
    if (($? == 1)); then
        list_repository
    else
        find . -name .git -prune -o -type f -printf '%P\0' 2>/dev/null || true
    fi
}

list_names | THIMBLE_FOLDER=${folder#"$root"/} /opt/thimble/bin/thimble-guest thimble-browse "$action" "$request"
exit $((PIPESTATUS[1] ? PIPESTATUS[1] : PIPESTATUS[0]))
