# shellcheck shell=bash
# Runs a command of the check, given as bash's own arguments after the file that its tests' results go to.
file=$1 checkout=$THIMBLE_CHECKOUT
shift
unset THIMBLE_CHECKOUT
exec /opt/thimble/bin/thimble-reports "$checkout" "$file" /bin/bash "$@"
