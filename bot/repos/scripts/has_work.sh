# shellcheck shell=bash
# Refuses if the checkout has anything that a push would send, or a stash.
repo=$1 why=$2 next=$3

find_generated
[[ ! $(name_uncommitted --untracked-files=no) &&
    ! $(git rev-list -1 --ignore-missing HEAD refs/stash --branches --not --remotes=origin --) ]] ||
    refuse conflict "$why, and $repo has work that is not pushed" "$next"
