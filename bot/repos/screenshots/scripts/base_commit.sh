# shellcheck shell=bash
# Run in a checkout. Prints the commit where the work left the branch $1.
git merge-base HEAD "refs/remotes/origin/$1" 2>/dev/null || git merge-base HEAD "$1"
