# shellcheck shell=bash
# Goes to one of the thread's branches, or begins it at `start`. Uncommitted changes come along, as with `git switch`.
# With `in_place` the branch is someone else's, and catches up with the remote if it can.
branch=$1 base=$2 start=$3 ref=$4 in_place=$5 was_rewritten=

go() {
    GIT_LFS_SKIP_SMUDGE=1 git checkout -q "$@" -- ||
        refuse conflict "git could not go to $branch:" "Push, stash or discard the changes, then try again."
}

follow() {
    git config "branch.$branch.remote" origin
    git config "branch.$branch.merge" "refs/heads/$1"
}

# Commits that the remote once had, and has dropped with a forced push, are no work of the thread's.
catch_up() {
    local remote=refs/remotes/origin/$branch head
    head=$(git rev-parse HEAD)
    if git -c core.hooksPath=/dev/null merge -q --ff-only "$remote" 2>/dev/null; then
        return
    elif [[ $(git merge-base --fork-point "$remote" "$branch") == "$head" ]] &&
        GIT_LFS_SKIP_SMUDGE=1 git reset -q --keep "$remote" 2>/dev/null; then
        say "\`$branch\` has been rewritten since it was at ${head:0:12}, and the checkout has followed."
        [[ $before != "$head" ]] || was_rewritten=yes
    else
        say "The checkout has work of its own, and lacks the latest commits of \`$branch\`. A push joins the two."
    fi
}

clear_stale_locks
[[ ! -d .git/rebase-merge && ! -d .git/rebase-apply && ! -f .git/MERGE_HEAD ]] ||
    refuse conflict "a merge or a rebase is in progress" "Finish or abort it, then try again."
git fetch -q --tags --no-recurse-submodules origin
before=$(git rev-parse -q --verify HEAD) || true
old=$(git symbolic-ref -q --short HEAD) || true
if has_commit "refs/heads/$branch"; then
    go "$branch"
    [[ ! $in_place ]] || catch_up
elif has_commit "refs/remotes/origin/$branch"; then
    go --no-track -b "$branch" "refs/remotes/origin/$branch"
    follow "$branch"
else
    # With no commits of its own, the work only takes a name, and stays on the commit that it began from.
    [[ $ref || ($before && $(git rev-list -1 HEAD --not "${start:-HEAD}")) ]] || start=
    [[ ! $start ]] || need_commit "$start"
    go --no-track -b "$branch" ${start:+"$start^{commit}"}
    follow "$base"
fi
find_generated
carried=$(name_uncommitted --untracked-files=no)
[[ ! $carried ]] || say "The uncommitted changes have come along: $carried. The next push commits them to \`$branch\`."
if [[ $before == "$(git rev-parse -q --verify HEAD)" ]]; then
    echo ::set-up
    exit
fi
[[ ! $before || $was_rewritten || -z $(git rev-list -1 "$before" --not --remotes HEAD) ]] ||
    say "The unpushed commits from before stay on \`${old:-$before}\`."
fill_lfs_files
fill_submodules
