# shellcheck shell=bash
# Ends with 0 if the repository has REF:PATH, with 1 if not, and with more if git cannot tell.
exec git rev-parse -q --verify "$1"
