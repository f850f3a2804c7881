# shellcheck shell=bash
# Runs the program that the arguments name.
exec -- "$@"
