# shellcheck shell=bash disable=SC2154
# Takes from a checkout that is set up all that was its thread's own, for `adopt` in checkout.sh to put back.
repo=$1 default=$2 branch=$3
commit=$(git rev-parse "refs/remotes/origin/$default")
[[ $(git symbolic-ref -q HEAD) == "refs/heads/$branch" && $(git rev-parse HEAD) == "$commit" ]] ||
    refuse conflict "set-up made a commit or left the branch" "Change the set-up so that it leaves HEAD alone."

# The next thread writes packed-refs anew, and no loose ref may hide what it writes.
git branch -m "$branch" thimble/base
git pack-refs --all
rm -rf .git/packed-refs .git/logs .git/FETCH_HEAD .git/ORIG_HEAD .git/thimble /tmp/thimble/output
git -c core.logAllRefUpdates=false update-ref --stdin <<REFS
create refs/heads/thimble/base $commit
create refs/heads/$default $commit
REFS
# Looking at every file here spares each thread from doing so.
git update-index -q --refresh || true
tracked=unedited
git diff-index --quiet HEAD -- || tracked=edited
echo "$repo $default $commit $tracked" >.git/thimble-base
echo "::commit $commit"
