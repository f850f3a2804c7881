# shellcheck shell=bash disable=SC2154,SC2034
# For push.sh: joins the thread's commits with what others have done to the branch, whose tip is `tip`.

# The repository's hooks are for what its authors write.
unhooked_git() {
    git -c core.hooksPath=/dev/null "$@"
}

# Prints the tips that the branch has had since the thread's last push to it, as far as the checkout has seen.
former_tips() {
    local id subject
    for id in $last_pushed $seen_tips; do
        [[ $branch != "$first_branch" ]] || ! has_commit "$id" || echo "$id"
    done
    while read -r id subject; do
        echo "$id"
        [[ $subject != "update by push" ]] || break
    done < <(git log -g --format='%H %gs' "refs/remotes/origin/$branch" --)
}

# Undoes what steps did to the files that the tip changes, as they will do it again.
make_way() {
    local path files=()
    ((${#is_generated[@]} > 0)) || return 0
    while IFS= read -r -d '' path; do
        [[ ! ${is_generated["$path"]:-} ]] || files+=("$path")
    done < <(git diff -z --name-only --no-renames HEAD "$tip" --)
    ((${#files[@]} == 0)) || unhooked_git --literal-pathspecs checkout -q -- "${files[@]}"
}

merge_remote() {
    local conflicts
    make_way
    if unhooked_git merge -q --no-edit "refs/remotes/origin/$branch"; then
        say "Merged what someone else had pushed to the branch."
        follow_submodules
        return
    fi
    conflicts=$(git diff --name-only --diff-filter=U)
    git merge --abort 2>/dev/null || true
    [[ $conflicts ]] || refuse conflict "someone else has pushed to $branch, and git could not merge their commits:" \
        "Commit, move or delete the files that it names, then push again. Nothing was lost."
    refuse conflict "someone else has pushed to $branch, and their commits conflict with this thread's: $conflicts" \
        "Run \`git pull\`, resolve the conflicts, then push again. Nothing was lost."
}

refuse_rewritten() {
    refuse conflict "someone has rewritten $branch with a forced push, and $1" \
        "Start again from theirs with \`git reset --hard origin/$branch\`, and make only the new change. The old work stays at $(git rev-parse --short HEAD)."
}

# Puts on the tip the commits that none of the arguments has.
replay() {
    local todo conflicts
    make_way
    [[ $policy == always ]] || git diff --quiet --ignore-submodules=all HEAD -- ||
        refuse conflict "someone has rewritten $branch with a forced push, and the checkout has uncommitted changes" \
            "Use the \`push\` tool, which commits them."
    todo=$(git rev-list --reverse --topo-order --no-merges HEAD --not "$@" | sed 's/^/pick /')
    # shellcheck disable=SC2016
    if ! TODO=${todo:-noop} GIT_SEQUENCE_EDITOR='printf "%s\n" "$TODO" >' \
        unhooked_git rebase -q -i --autostash --empty=drop --onto "$tip" HEAD >/dev/null 2>&1; then
        conflicts=$(git diff --name-only --diff-filter=U)
        unhooked_git rebase --abort 2>/dev/null || true
        refuse_rewritten "this thread's new commits do not fit on it: $conflicts"
    fi
    say "Someone had rewritten the branch. What they removed stays out, and the new commits are on top of theirs."
    follow_submodules
}

# Sets `options` for the push.
join_remote() {
    local former=() kept=("$tip") removed
    mapfile -t former < <(former_tips | grep -vxF "$tip")
    if ((${#former[@]} > 0)); then
        ! has_commit "refs/remotes/origin/$base" || kept+=("refs/remotes/origin/$base")
        removed=$(git rev-list --count "${former[@]}" --not "${kept[@]}")
    fi
    if ((${removed:-0} > 0)) && ! git merge-base --is-ancestor "$tip" HEAD && [[ $tip != "$last_pushed" ]] &&
        has_commit "$last_pushed" && ! git merge-base --is-ancestor "$last_pushed" HEAD; then
        refuse_rewritten "this thread has rewritten it too"
    elif ((${removed:-0} > 0)) && (($(git rev-list --count "${former[@]}" --not "${kept[@]}" HEAD) < removed)); then
        replay "${former[@]}" "${kept[@]}"
    elif git merge-base --is-ancestor "$tip" HEAD; then
        :
    elif [[ $tip == "$last_pushed" ]]; then
        options=("--force-with-lease=$branch:$tip")
        say "The branch was rewritten, so its commits replace the ones pushed before."
    else
        merge_remote
    fi
}

# `git add -A` after a pull stages a submodule that stayed behind. Its reflog shows that it never was where the base is.
refuse_rewound_submodules() {
    local start fields path
    [[ -f .gitmodules ]] && start=$(git merge-base HEAD "refs/remotes/origin/$base" 2>/dev/null) || return 0
    while read -r -d '' -a fields && IFS= read -r -d '' path; do
        [[ ${fields[0]}${fields[1]} == :160000160000 && -e $path/.git ]] || continue
        [[ $(git -C "$path" log -g --format=%H) != *"${fields[2]}"* ]] || continue
        [[ ! $(git log -1 --format=%H --find-object="${fields[3]}" "$start" -- "$path") ]] ||
            refuse conflict "the push would take submodule $path back from where $base has put it" \
                "Run \`git checkout ${start:0:12} -- $path && git submodule update\`, then push again."
    done < <(git diff-tree -z -r "$start" HEAD)
}
