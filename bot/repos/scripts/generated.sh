# shellcheck shell=bash disable=SC2034,SC2178
# The record of tracked files that the recipe's steps changed, each with the state in which they left it. The last entry
# for a path holds. A dev server appends its own (workspace/guest/writes.h), with "open" while it has the file open.
generated_record=.git/thimble-generated

# Fills the associative array $1 with the mode and digest of each file that `git diff` lists for the other arguments.
read_changes() {
    local -n states=$1
    local fields path line files=()
    shift
    while read -r -d '' -a fields && IFS= read -r -d '' path; do
        states["$path"]=${fields[1]}
        [[ ${fields[1]} != 100* ]] || files+=("./$path")
        [[ ${fields[1]} != 120000 ]] || states["$path"]+=$(readlink -- "$path")
    done < <(git diff -z --raw --no-renames --ignore-submodules=all "$@" -- 2>/dev/null)
    ((${#files[@]} > 0)) || return 0
    while IFS= read -r -d '' line; do
        states["${line:44}"]+=${line:0:40}
    done < <(printf '%s\0' "${files[@]}" | xargs -0 sha1sum -z 2>/dev/null)
}

# Fills the associative array $1 from the file $2, if that exists.
load_states() {
    local -n states=$1
    local path value
    [[ -f $2 ]] || return 0
    while IFS= read -r -d '' path && IFS= read -r -d '' value; do
        states["$path"]=$value
    done <"$2"
}

print_states() {
    local -n states=$1
    local path
    for path in "${!states[@]}"; do
        printf '%s\0%s\0' "$path" "${states["$path"]}"
    done
}
