# shellcheck shell=bash
# Prints the paths that survey_files needs. The arguments are the globs of manifests, "--", and those of witnesses.
set -o pipefail
list() {
    git ls-files -z --cached --others --exclude-standard --exclude={node_modules,.venv,.tox,vendor} -- \
        "${@/#/:(glob)**/}" 2>/dev/null | tr '\0\n' '\n?'
}
manifests=()
while [[ $1 != -- ]]; do
    manifests+=("$1")
    shift
done
shift
list "${manifests[@]}" | awk -F/ 'NF <= 4' |
    while IFS= read -r path; do [[ ! -f $path ]] || printf '%s\n' "$path"; done || exit 2
# One path will do for each kind of name beneath the same three folders.
list "$@" | awk -F/ '{
    key = $NF
    sub(/[^.]*\./, match($NF, /^test[_.]|[_.](test|spec)\./) ? substr($NF, RSTART, RLENGTH) : "", key)
    for (i = 1; i < NF && i <= 4; i++) key = key "/" $i
    if (!seen[key]++) print
}' || exit 2
