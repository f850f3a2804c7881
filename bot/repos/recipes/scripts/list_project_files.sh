# shellcheck shell=bash
# Prints what projects_find takes. The arguments are pathspecs.
git -c core.quotePath=false ls-files --cached --others --exclude-standard -- "$@" 2>/dev/null |
    while IFS= read -r path; do [[ ! -f $path ]] || printf '%s\n' "$path"; done
((PIPESTATUS[0] == 0)) || exit 2
git -c core.quotePath=false grep --untracked -oE '"packageManager" *: *"[a-z]+@' -- '*package.json' 2>/dev/null |
    sed -nE 's/package\.json:"packageManager" *: *"([a-z]+)@$/@\1/p'
