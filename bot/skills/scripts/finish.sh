# shellcheck shell=bash
# Makes the files $2... executable, and then writes the stamp $1, which says that the skill is complete.
stamp=$1
shift
[ $# = 0 ] || chmod +x -- "$@" || exit
: >"$stamp"
