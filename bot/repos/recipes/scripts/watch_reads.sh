# shellcheck shell=bash
# Runs a command of set-up, given as bash's own arguments after the checkout's folder, and notes what it reads there.
checkout=$1 folder=$PWD
shift
cd "$checkout" || exit
exec /opt/thimble/bin/thimble-guest thimble-reads .git/thimble-{sources,read,listed} \
    /usr/bin/env -C "$folder" /bin/bash "$@"
