# shellcheck shell=bash
# Searches the file or folder $1, and prints the folder that it searched and then at most $2 lines of matches. The other
# arguments are for git grep: git is in every workspace, and knows what is ignored.
place=$1 most=$2
shift 2
if [ ! -e "$place" ]; then
    echo "there is no $place"
    exit 2
elif [ -d "$place" ]; then
    cd "$place" || exit 2
else
    cd "${place%/*}/" || exit 2
    set -- "$@" ":(literal)${place##*/}"
fi
# Status 1 means that it is in a repository and not ignored.
git check-ignore -q "$place" 2>/dev/null
if [ $? = 1 ]; then scope=--untracked; else scope=--no-index; fi
pwd
git -c core.quotePath=false grep "$scope" --no-color -I -n -P "$@" | head -n "$most"
exit "${PIPESTATUS[0]}"
