# shellcheck shell=bash
# Starts a new branch from the base, with the commits and changes that the ended pull request did not have.
# Whatever state the checkout is in, this loses nothing and does not fail: every tool's way leads through it.
base=$1 branch=$2 pull_head=$3 last_pushed=$4
start=refs/remotes/origin/$base

git fetch -q --prune --tags --no-recurse-submodules origin
# Without the pull request's last commit, which someone else must have pushed, ours is the best boundary.
done_with=("$start")
if has_commit "$pull_head"; then
    done_with+=("$pull_head")
elif has_commit "$last_pushed"; then
    done_with+=("$last_pushed")
fi
old=$(git rev-parse HEAD)
mapfile -t later < <(git rev-list --reverse --no-merges HEAD --not "${done_with[@]}")

stashed=
if [[ $(git status --porcelain --ignore-submodules) ]]; then
    if ! git stash push -q --include-untracked -m "Before $branch"; then
        git checkout -q -b "$branch" || true
        say "The checkout is in the middle of something, so it was left as it is. Rebase it on \`origin/$base\`."
        exit 0
    fi
    stashed=1
fi
start_branch "$base" "$branch" "$start"
if ((${#later[@]} > 0)); then
    if git cherry-pick --keep-redundant-commits "${later[@]}" >/dev/null; then
        say "It has the ${#later[@]} later commit(s) that the pull request lacked."
    else
        git cherry-pick --abort || true
        git branch -f "before/$branch" "$old"
        say "${#later[@]} later commit(s) conflict with \`$base\`, and stay on the local branch \`before/$branch\`."
    fi
fi
if [[ $stashed ]] && ! git stash pop -q; then
    say "The uncommitted changes conflict with \`$base\`. Resolve that; they are also in \`git stash list\`."
fi
fill_lfs_files
fill_submodules
