# shellcheck shell=bash disable=SC2034
# Comes before each of the other scripts, which rely on its `set -e`. bot/repos/script.h explains the "::" lines.
set -euo pipefail
shopt -s nullglob dotglob
export THIMBLE_GIT_REPORT=1
state=$HOME/.thimble

say() {
    printf '::say %s\n' "${*//$'\n'/ }"
}

# refuse CODE REASON NEXT_STEP
refuse() {
    printf '::code %s\n::reason %s\n::next %s\n' "$1" "${2//$'\n'/ }" "$3"
    exit 1
}

has_commit() {
    git rev-parse -q --verify "$1^{commit}" >/dev/null
}

# The head of a fork's pull request is in the mirror, but on none of its branches.
need_commit() {
    has_commit "$1" || THIMBLE_GIT_REPORT='' git fetch -q --no-tags --no-recurse-submodules origin "$1" 2>/dev/null ||
        refuse not_found "the repository has no commit $1" "Check the id, or give a branch."
}

# A git that was killed, by `stop` or with the whole workspace, leaves locks that would refuse every later commit.
clear_stale_locks() {
    ! grep -qsx 'git\(-lfs\)\?' /proc/[0-9]*/comm || return 0
    find "$(git rev-parse --git-dir)" -name objects -prune -o -name '*.lock' -type f -exec rm -f -- {} +
}

# What went wrong in a command whose failure is only worth a notice.
problem_in() {
    grep -m1 -A1 '^thimble: ' <<<"$1" | sed 's/^thimble: //' || tail -n 2 <<<"$1"
}

# Starts branch $2 at commit $3, following the remote's branch $1 until its first push.
start_branch() {
    need_commit "$3"
    GIT_LFS_SKIP_SMUDGE=1 git checkout -q --no-track -B "$2" "$3^{commit}" --
    git config "branch.$2.remote" origin
    git config "branch.$2.merge" "refs/heads/$1"
}

# Nobody reads what is said while a base is built, so the mark has each of its copies try again.
say_unfilled() {
    say "$@"
    : >"$(git rev-parse --git-dir)/thimble-unfilled"
}

fill_lfs_files() {
    local output
    git grep -q 'filter=lfs' -- ':(glob)**/.gitattributes' || return 0
    if ! command -v git-lfs >/dev/null; then
        say_unfilled "tool_missing: the workspace has no git-lfs, so LFS files are only pointers and cannot be" \
            "changed. The operator can add it with \`thimble sandbox install\`."
    elif ! output=$(THIMBLE_GIT_REPORT='' git lfs pull 2>&1); then
        say_unfilled "Some LFS files are only pointers: $(problem_in "$output")"
    fi
}

# One at a time, so that one which is not granted does not hold up the rest.
fill_submodules() {
    local entry output
    [[ -f .gitmodules ]] || return 0
    while IFS= read -r -d '' entry; do
        output=$(THIMBLE_GIT_REPORT='' git submodule -q update --init --recursive -- "${entry#*$'\n'}" 2>&1 </dev/null) ||
            say_unfilled "Submodule \`${entry#*$'\n'}\` was not checked out. $(problem_in "$output")"
    done < <(git config -z -f .gitmodules --get-regexp '^submodule\..*\.path$')
}

# After a merge or a rebase, takes along the submodules that were where ORIG_HEAD had them. It is also a hook.
follow_submodules() {
    local fields path
    [[ -f .gitmodules ]] || return 0
    while read -r -d '' -a fields && IFS= read -r -d '' path; do
        [[ ${fields[1]} == 160000 && -e $path/.git ]] || continue
        (
            unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE THIMBLE_GIT_REPORT
            [[ $(git -C "$path" rev-parse HEAD) != "${fields[2]}" ]] || git submodule -q update --recursive -- "$path"
        ) </dev/null || true
    done < <(git diff-tree -z -r ORIG_HEAD HEAD)
}

installed_folders=(--exclude={node_modules,.venv,.tox,__pycache__,vendor,target})

# The files that people write, of those that match the pathspecs, each ending with a NUL.
list_sources() {
    git ls-files -z --cached --others --exclude-standard "${installed_folders[@]}" -- "$@"
}

# The patterns of .thimble/inputs, without the spaces, quotes, comments and marks of a path's start that people add.
# Windows writes \ for /, and \ is an escape only before a character that a pattern gives a meaning.
list_named_inputs() {
    /opt/thimble/bin/thimble-guest thimble-text <.thimble/inputs | LC_ALL=C sed -E \
        -e 's/\xc2\xa0/ /g; s/\xe2\x80[\x98\x99\x9c\x9d]/"/g; s/^\s*(-\s+)?//; /^(#|$)/d' \
        -e "/^[\"']/ { s/^.([^\"']*).*/\\1/; b unquoted }" -e 's/\s+#.*//; s/\s+$//; :unquoted' \
        -e 's,\\([^][*?]),/\1,g; s,^\.?/,,' || echo "(it cannot be read as text)"
}

# Prints the state of all that set-up depends on: the files that match the pathspecs or .thimble/inputs, those that it
# has read, and the names in the folders that it has listed (workspace/guest/reads.h).
list_inputs() {
    local listed named=()
    [[ ! -f .thimble/inputs ]] || mapfile -t named < <(list_named_inputs)
    set -- "$@" "${named[@]/#/:(glob)}"
    # A file that is gone prints nothing. A pathspec that git refuses prints what never matches again.
    { list_sources "$@" 2>/dev/null || printf '%s\0' /proc/uptime; } |
        LC_ALL=C sort -zu - .git/thimble-rea[d] | xargs -0r sha1sum -- 2>/dev/null || true
    [[ -s .git/thimble-listed ]] || return 0
    mapfile -d '' listed < <(sort -zu .git/thimble-listed)
    list_sources "${listed[@]}" | LC_ALL=C sort -z | xargs -0r printf 'listed  %s\n'
}

# Prints the pipe on which save.sh says that piece $2 is in folder $1. Whichever side comes first makes it.
piece_signal() {
    mkdir -p "$1"
    mkfifo "$1/ready-$2" 2>/dev/null || [[ -p $1/ready-$2 ]]
    echo "$1/ready-$2"
}

# Unpacks the archive of save.sh in folder $1, and joins the members that it had to split.
unpack_archive() {
    local part
    tar -xf "$state/saved.tar" -C "$1"
    rm "$state/saved.tar"
    while IFS= read -r -d '' part; do
        cat "$part" >>"${part%.part-*}"
        rm "$part"
    done < <(find "$1" -type f -name '*.part-1[0-9][0-9][0-9][0-9][0-9][0-9]' -print0 | LC_ALL=C sort -z)
}
