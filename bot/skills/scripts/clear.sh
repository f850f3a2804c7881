# shellcheck shell=bash
# Removes the folder $1, which may hold an earlier version of a skill.
rm -rf -- "$1"
