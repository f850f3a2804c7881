# shellcheck shell=bash
# Removes the file $1. A folder is refused.
rm -- "$1"
