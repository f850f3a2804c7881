# shellcheck shell=bash
# Prints the first of its arguments whose file system has no room left.
stat -f -c '%a %n' "$@" | sed -n 's/^0 //p' | head -n 1
