# shellcheck shell=bash
# Pushes one commit, and changes no file and no branch. `replaces` is the tip that its push was to be forced over.
branch=$1 commit=$2 tip=$3 replaces=$4
again="Push again, and approve what that asks for."

has_commit "$commit" || refuse not_found "the checkout no longer has commit ${commit:0:12}" "$again"
options=()
if [[ $tip && $tip == "$replaces" ]]; then
    options=("--force-with-lease=$branch:$tip")
elif [[ $tip ]] && ! git merge-base --is-ancestor "$tip" "$commit" 2>/dev/null; then
    refuse conflict "$branch has moved since the approval was asked for, and ${commit:0:12} lacks its new commits" "$again"
fi
git push -q --recurse-submodules=check "${options[@]}" origin "$commit:refs/heads/$branch" ||
    refuse push_rejected "git did not push:" "Fix what it reports. $again"
git branch -q --set-upstream-to "origin/$branch" "$branch" 2>/dev/null || true
[[ $(git rev-parse HEAD) == "$commit" && ! $(git status --porcelain --untracked-files=no) ]] ||
    say "The checkout has other work, which was not pushed."
