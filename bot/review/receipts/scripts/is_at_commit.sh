# shellcheck shell=bash
# Succeeds if the checkout is at the commit $1.
[ "$(git rev-parse HEAD)" = "$1" ]
