# shellcheck shell=bash
# Runs a dev server, given as bash's own arguments after the checkout's folder, and notes what it writes there.
exec /opt/thimble/bin/thimble-guest thimble-writes "$1" /bin/bash "${@:2}"
