# shellcheck shell=bash
# Run in a checkout. Prints the recipe file $1 of the working tree, else that of the remote's branch $2, else "{}".
# The recipe grants nothing, so the working tree's may come first: a change to a form can bring its own steps.
{ cat "$1" || git cat-file blob "refs/remotes/origin/$2:$1" || echo '{}'; } 2>/dev/null |
    /opt/thimble/bin/thimble-guest thimble-text strict
