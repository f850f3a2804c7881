# shellcheck shell=bash
# Runs a dev server, given as bash's own arguments, as on a person's machine: some refuse to start under CI, and
# without it others exit when their input ends. A pipe that is also open for writing never ends.
[[ $1 == keep-ci ]] || unset CI
shift
exec /bin/bash "$@" 0<> <(:)
