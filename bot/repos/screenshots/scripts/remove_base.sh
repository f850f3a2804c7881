# shellcheck shell=bash
# Removes the folder $1, which copy_base.sh made.
rm -rf -- "$1"
