# shellcheck shell=bash
# Starts a new branch from the base, with the commits and changes that the ended pull request did not have.
# Whatever state the checkout is in, this loses nothing and does not fail: every tool's way leads through it.
base=$1 branch=$2 pull_head=$3 last_pushed=$4 prefix=$5 ended=$6
start=refs/remotes/origin/$base

stay() {
    git checkout -q -b "$branch" || true
    say "The checkout could not be moved, so it still has the old commits. Rebase it on \`origin/$base\`."
    exit 0
}

top_stash() {
    git rev-parse -q --verify refs/stash || true
}

[[ ! -d .git/rebase-merge && ! -d .git/rebase-apply && ! -f .git/MERGE_HEAD ]] || stay
git fetch -q --prune --no-recurse-submodules origin || stay
has_commit "$start" || stay
old=$(git rev-parse -q --verify HEAD) || stay
# Without the pull request's last commit, which someone else must have pushed, ours is the best boundary.
done_with=("$start")
if has_commit "$pull_head"; then
    done_with+=("$pull_head")
elif has_commit "$last_pushed"; then
    done_with+=("$last_pushed")
fi
mapfile -t later < <(git rev-list --reverse --no-merges HEAD --not "${done_with[@]}" \
    --exclude="origin/$prefix*" --exclude="origin/$ended" --remotes)

earlier_stash=$(top_stash)
git stash push -q --include-untracked -m "Before $branch" || stay
if ! GIT_LFS_SKIP_SMUDGE=1 git checkout -q --detach "$start"; then
    [[ $(top_stash) == "$earlier_stash" ]] || git stash pop -q || true
    stay
fi
start_branch "$base" "$branch" "$start"
if ((${#later[@]} > 0)); then
    if git cherry-pick --keep-redundant-commits "${later[@]}" >/dev/null; then
        say "It has the ${#later[@]} later commit(s) that came after it ended."
    else
        git cherry-pick --abort || true
        git branch -f "before/$branch" "$old"
        say "${#later[@]} later commit(s) conflict with \`$base\`, and stay on the local branch \`before/$branch\`."
    fi
fi
if [[ $(top_stash) != "$earlier_stash" ]] && ! git stash pop -q; then
    say "The uncommitted changes conflict with \`$base\`. Resolve that; they are also in \`git stash list\`."
fi
fill_lfs_files
fill_submodules
