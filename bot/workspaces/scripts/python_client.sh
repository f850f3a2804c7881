# shellcheck shell=bash
# Runs the Python client $1 with the other arguments, unaffected by the modules and variables of the repository.
exec python3 -I -S "$@"
