# shellcheck shell=bash disable=SC2154
# For push.sh: git signs as it commits, but a commit may be older than that, or have been made with signing off.

# Prints the id of a signed copy of commit $1, whose parents are the other arguments.
signed_copy() {
    local author parents=() parent
    for parent in "${@:2}"; do parents+=(-p "$parent"); done
    mapfile -t author < <(git log -1 --no-show-signature --date=raw --format='%an%n%ae%n%ad' "$1")
    git cat-file commit "$1" | LC_ALL=C sed '1,/^$/d' |
        GIT_AUTHOR_NAME=${author[0]} GIT_AUTHOR_EMAIL=${author[1]} GIT_AUTHOR_DATE=${author[2]} \
            git commit-tree -S "${parents[@]}" "$1^{tree}"
}

# Replaces the branch's unpushed commits that lack a signature or have another committer than is set now, and those that
# follow them. No file changes.
sign_unsigned() {
    local -A copies=()
    local ids parent parents header head email pushed=(--remotes --tags)
    [[ $(git config thimble.signs) ]] && head=$(git rev-parse -q --verify HEAD) || return 0
    email=$(git config committer.email)
    ! has_commit "$last_pushed" || pushed+=("$last_pushed")
    while read -r -a ids; do
        parents=()
        for parent in "${ids[@]:1}"; do parents+=("${copies[$parent]:-$parent}"); done
        header=$(git cat-file commit "${ids[0]}" | LC_ALL=C sed -n '1,/^$/p')
        [[ $header != *$'\ncommitter '*"<$email> "*$'\ngpgsig '* || ${parents[*]} != "${ids[*]:1}" ]] || continue
        copies[${ids[0]}]=$(signed_copy "${ids[0]}" "${parents[@]}")
    done < <(git rev-list --reverse --topo-order --parents HEAD --not "${pushed[@]}")
    [[ ${copies[$head]:-} ]] || return 0
    git update-ref -m "Signed" HEAD "${copies[$head]}" "$head"
    say "Signed ${#copies[@]} earlier commit(s), which gave them new ids."
}
