# shellcheck shell=bash disable=SC2034
# Commits with the message on standard input, merges what others have pushed to the branch, and pushes it. The
# arguments after these eight are the paths that the file tools wrote.
branch=$1 base=$2 default=$3 last_pushed=$4 policy=$5 instead=$6 seen_tips=$7 prefix=$8
first_branch=$branch written=("${@:9}") made='' merged=''
message=$(cat)

refuse_if_unfinished() {
    local folder
    folder=$(git rev-parse --git-dir)
    [[ ! -d $folder/rebase-merge && ! -d $folder/rebase-apply ]] ||
        refuse conflict "a rebase is in progress" "Finish it with \`git rebase --continue\`, or abort it."
    [[ -z $(git ls-files --unmerged) ]] ||
        refuse conflict "these files have unresolved conflicts: $(git diff --name-only --diff-filter=U)" \
            "Resolve them and mark each with \`git add\`, then push again."
}

# Work on any other branch moves to the thread's own, as long as that loses nothing.
choose_branch() {
    local current
    current=$(git symbolic-ref -q HEAD) || current=
    current=${current#refs/heads/}
    if [[ $current == "$prefix"* && $current != "$default" ]]; then
        branch=$current
    elif ! has_commit "refs/heads/$branch" || git merge-base --is-ancestor "refs/heads/$branch" HEAD ||
        [[ -z $(git rev-list -1 "refs/heads/$branch" --not --exclude="origin/$branch" --remotes) ]]; then
        git checkout -q -B "$branch"
    else
        refuse conflict "the checkout is on ${current:-a detached HEAD}, which lacks commits of $branch" \
            "Switch to $branch and merge or cherry-pick the work, then push again."
    fi
}

has_own_commits() {
    has_commit HEAD || return 1
    ! has_commit "refs/remotes/origin/$base" || [[ $(git rev-list -1 "refs/remotes/origin/$base..HEAD") ]]
}

default_message() {
    local files
    mapfile -t files < <(git -c core.quotePath=false diff --cached --name-only)
    if ((${#files[@]} == 1)); then echo "Update ${files[0]}"; else echo "Update ${#files[@]} files"; fi
}

commit() {
    local left
    if [[ $policy == if-empty ]] && has_own_commits; then
        left=$(name_uncommitted)
        [[ ! $left ]] || say "The checkout has uncommitted changes, which are not included: $left."
        return
    fi
    stage
    merged=$(git rev-parse -q --verify MERGE_HEAD) || true
    if [[ $merged ]] || ! git diff --cached --quiet; then
        printf '%s\n' "${message:-$(default_message)}" |
            git interpret-trailers --no-divider --if-exists addIfDifferent --trailer "$(git config thimble.credit)" |
            git commit -q -F - ||
            refuse failed "git refused the commit:" "Fix what the repository's hook reports, then push again."
        name_committed
    fi
    name_left_out
}

name_committed() {
    local status path changed=() removed=()
    {
        IFS= read -r -d '' made
        while read -r -d '' status && IFS= read -r -d '' path; do
            if [[ $status == D ]]; then removed+=("$path"); else changed+=("$path"); fi
        done
    } < <(git show -z --format=%H --name-status --no-renames --first-parent HEAD)
    ((${#changed[@]} == 0)) || say "Committed: $(names "${changed[@]}")."
    ((${#removed[@]} == 0)) || say "Committed the removal of $(names "${removed[@]}")."
}

# So that the markers are not in the history once they are resolved.
take_commit_back() {
    [[ $made == "$(git rev-parse HEAD)" ]] && git reset -q --soft HEAD~ 2>/dev/null || return 0
    [[ ! $merged ]] || echo "$merged" >.git/MERGE_HEAD
    say "That commit was taken back, and its changes are staged."
}

send() {
    local output
    output=$(git push -q --set-upstream --recurse-submodules=check "${options[@]}" origin "refs/heads/$branch" 2>&1) &&
        return
    printf '%s\n' "$output"
    [[ $output != *"holds conflict markers"* ]] || take_commit_back
    refuse push_rejected "git did not push:" "Fix what it reports, then push again."
}

clear_stale_locks
refuse_if_unfinished
choose_branch
if [[ $instead && $branch == "$1" ]]; then
    why="is on the remote with no record of this thread's push"
    [[ $branch == "$prefix"* ]] || why="does not begin with \`$prefix\`"
    say "\`$branch\` $why, so the work goes on in a new branch."
    branch=$instead
    git checkout -q -b "$branch"
fi
sign_unsigned
resolve_written
find_generated
commit
# Only what is needed, of perhaps thousands of refs. Patterns, since a branch may be missing on the remote.
git fetch -q --prune --no-tags --no-recurse-submodules origin \
    "+refs/heads/$branch*:refs/remotes/origin/$branch*" "+refs/heads/$base*:refs/remotes/origin/$base*"
options=()
if tip=$(git rev-parse -q --verify "refs/remotes/origin/$branch"); then
    join_remote
elif ! has_own_commits; then
    refuse invalid "there is nothing to push: the checkout has no changes that a push commits" \
        "Change something first, or stage what was left out."
fi
refuse_rewound_submodules
send
report_committed
printf '::branch %s\n::commit %s\n' "$branch" "$(git rev-parse HEAD)"
