# shellcheck shell=bash
# Starts a new branch in an existing checkout.
base=$1 branch=$2 start=$3 old=$4

clear_stale_locks
find_generated
changed=$(name_uncommitted --untracked-files=no)
[[ ! $changed ]] ||
    refuse conflict "the checkout has uncommitted changes: $changed" "Commit, stash or discard them, then open it again."
git fetch -q --tags origin
start_branch "$base" "$branch" "$start"
if has_commit "refs/heads/$old" && [[ $(git rev-list -1 "refs/heads/$old" --not --remotes) ]]; then
    say "The unpushed commits from before stay on the local branch \`$old\`."
fi
fill_lfs_files
fill_submodules
