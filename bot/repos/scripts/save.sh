# shellcheck shell=bash disable=SC2154,SC2164
# Says whether /workspace holds anything that neither a remote nor the store has. Given a spool folder, which is in
# memory, it also sends an archive of that through it, in pieces. The other arguments are the checkouts' folders, and
# standard input lists the attachments. Nothing here writes to the disk, which may be full, and stays if saving fails.
spool=$1 piece_bytes=$2 limit_mb=$3
shift 3
staging=$spool/staging
measuring=
export GIT_OPTIONAL_LOCKS=0

# In an awake workspace a file may change as it is read, which GNU tar reports with status 1.
tar() {
    command tar "$@" || { (($? == 1)) && [[ $(command tar --version) == *GNU* ]]; }
}

read_piece() {
    dd of="$1" bs="$piece_bytes" count=1 iflag=fullblock status=none
}

# Writes a part of the archive: what tar makes of its arguments, without the two blocks that end an archive.
append_members() {
    tar -b1 -cf - "$@" | head -c -1024
}

# Writes standard input as the member that $1, a path in $staging, stands for. A member's size must be known before its
# content, so a large one is split. unpack_archive joins it again.
append_stream() {
    local path=$1 number=1000000 size=$piece_bytes
    if [[ $measuring ]]; then
        cat
        return
    fi
    while ((size == piece_bytes)); do
        read_piece "$path"
        size=$(stat -c %s "$path")
        append_members -C "$staging" ".${path#"$staging"}"
        rm "$path"
        path=$1.part-$((++number))
    done
}

local_tips() {
    git for-each-ref --format='%(objectname)' refs/heads refs/tags refs/notes
    git stash list --format=%H
    git rev-parse -q --verify HEAD || true
}

# A repository that git cannot read counts as having work. Only origin counts as a remote: another may be a folder on
# this disk. Origin's own tags may lie off its branches, so under a tag only Thimble's commits count.
has_work() {
    local status commits tagged
    status=$(git status --porcelain --untracked-files=normal --ignore-submodules=none) || return 0
    commits=$(git rev-list -1 --ignore-missing HEAD refs/stash --branches --not --remotes=origin --) || return 0
    tagged=$(git rev-list -1 -F --committer="<$(git config user.email)>" --tags --glob=refs/notes \
        --not --remotes=origin --) || return 0
    [[ $status || $commits || $tagged ]]
}

list_submodules() {
    # shellcheck disable=SC2016
    git submodule -q foreach --recursive 'printf "%s\0" "$displaypath"' 2>/dev/null
}

# A submodule's stashes and branches do not show in the status of what encloses it.
submodule_has_work() {
    local path
    [[ -f .gitmodules ]] || return 1
    while IFS= read -r -d '' path; do
        (cd "./$path" && has_work) && return
    done < <(list_submodules)
    return 1
}

# Pushed commits are packed too, as the remote may delete their branch; only the default branch is relied on.
pack_commits() {
    local trunk objects
    trunk=$(git rev-parse -q --verify refs/remotes/origin/HEAD) || trunk=
    echo "$trunk" | sed '/^$/d' >"$1/needs"
    git for-each-ref --format='%(objectname) %(refname)' refs/heads refs/tags refs/notes >"$1/refs"
    git stash list --format='%H %gs' | tac >"$1/stashes"
    cp "$(git rev-parse --git-path index)" "$1/index.copy" 2>/dev/null || true
    # The index's trees are new objects, which must not go to the disk.
    objects=$(git rev-parse --absolute-git-dir)/objects
    local -x GIT_OBJECT_DIRECTORY=$spool/objects GIT_ALTERNATE_OBJECT_DIRECTORIES=\"$objects\"
    mkdir -p "$GIT_OBJECT_DIRECTORY"
    GIT_INDEX_FILE=$1/index.copy git write-tree >"$1/index" 2>/dev/null || true
    rm -f "$1/index.copy"
    { local_tips && cat "$1/index" && sed 's/^/^/' "$1/needs"; } | git pack-objects -q --revs --stdout |
        append_stream "$1/pack"
}

pack_lfs() {
    local folder id
    folder=$(git rev-parse --git-dir)
    [[ -d $folder/lfs/objects ]] || return 0
    { git log -p --text --format= -G'^oid sha256:' --all --reflog --not --remotes=origin && git diff --cached --text; } |
        sed -n 's/^+oid sha256:\([0-9a-f]\{64\}\)$/\1/p' | sort -u | while read -r id; do
        [[ ! -f $folder/lfs/objects/${id:0:2}/${id:2:2}/$id ]] || echo "lfs/objects/${id:0:2}/${id:2:2}/$id"
    done | tar -cf - -C "$folder" -T - | append_stream "$1/lfs.tar"
}

differing_paths() {
    git diff -z --name-only --no-renames --ignore-submodules=all --diff-filter="$1" HEAD --
}

# Byte for byte, past git's filters. A nested repository is listed as a folder, and goes whole.
# git says what is deleted: a file may still seem to be there, behind a link that replaced its folder.
pack_files() {
    local path
    if has_commit HEAD; then differing_paths D; fi >"$1/deleted"
    if has_commit HEAD; then differing_paths d; else git ls-files -z; fi >"$1/changed"
    git ls-files -z --others --exclude-standard >>"$1/changed"
    while IFS= read -r -d '' path; do
        if [[ -f $path || -L $path || $path == */ ]]; then printf './%s\0' "$path"; else printf '%s\0' "$path" >&3; fi
    done <"$1/changed" 3>>"$1/deleted" | tar -cf - --null -T - | append_stream "$1/files.tar"
    rm "$1/changed"
}

pack_repository() {
    mkdir -p "$1"
    git symbolic-ref -q HEAD >"$1/head" || git rev-parse HEAD >"$1/head"
    [[ -z $(git ls-files --unmerged) ]] || touch "$1/conflicts"
    pack_commits "$1"
    pack_lfs "$1"
    pack_files "$1"
}

pack_checkout() {
    local path number=1000 top=$PWD
    pack_repository "$1"
    [[ ! -f .git/thimble-generated ]] || cp .git/thimble-generated "$1/generated"
    while IFS= read -r -d '' path; do
        cd "$top/$path"
        pack_repository "$1/submodules/$((++number))"
        printf %s "$path" >"$1/submodules/$number/path"
        has_work || touch "$1/submodules/$number/clean"
    done < <(list_submodules)
}

# Writes the archive. Its small members gather in $staging, and go last.
pack_all() {
    local name
    rm -rf "$staging"
    mkdir -p "$staging/repos"
    # Saved work that has not been given back yet is carried forward.
    for name in "${waiting[@]##*/}"; do
        [[ " ${changed[*]} " == *" $name "* ]] || append_members -C "$state/saved" "./repos/$name"
    done
    for name in "${changed[@]}"; do
        cd "/workspace/$name"
        pack_checkout "$staging/repos/$name"
    done
    ((${#others[@]} == 0)) || printf '%s\0' "${others[@]}" |
        tar -cf - -C /workspace --exclude=node_modules --exclude=.venv --null -T - | append_stream "$staging/others.tar"
    tar -b1 -cf - -C "$staging" .
}

# The last piece is a short one. The service asks for each with save_piece.sh.
send_pieces() {
    local number size=$piece_bytes
    for ((number = 0; size == piece_bytes; number++)); do
        read_piece "$spool/$number"
        size=$(stat -c %s "$spool/$number")
        timeout 120 tee "$(piece_signal "$spool" "$number")" <<<ready >/dev/null
    done
}

is_as_delivered() {
    local sum
    [[ -f $1 && ! -L $1 && ! -x $1 && ${attachments[${1##*/}]:-} ]] && sum=$(sha256sum <"$1") &&
        [[ ${sum%% *} == "${attachments[${1##*/}]}" ]]
}

declare -A attachments=()
while IFS= read -r line; do
    attachments[${line#* }]=${line%% *}
done

[[ -f $state/gitconfig ]] || echo ::unprepared
# A restore that was cut short leaves its copy of the archive.
rm -rf "$state/saving" "$state/saved.tar"

waiting=("$state"/saved/repos/*) changed=() others=()
for entry in /workspace/*; do
    name=${entry##*/}
    if [[ " $* " == *" $name "* && -f $entry/.git/thimble ]]; then
        cd "$entry"
        if has_work || submodule_has_work; then changed+=("$name"); fi
    elif [[ $name == attachments && -d $entry && ! -L $entry && -r $entry ]]; then
        for file in "$entry"/*; do
            is_as_delivered "$file" || others+=(".${file#/workspace}")
        done
    elif [[ $name != .thimble-partial ]]; then
        others+=("./$name")
    fi
done

if ((${#waiting[@]} + ${#changed[@]} + ${#others[@]} == 0)); then
    echo ::clean
elif [[ $spool ]]; then
    mkdir -p "$spool"
    export TMPDIR=$spool
    size=$(measuring=yes pack_all 2>/dev/null | head -c $(((limit_mb << 20) + 1)) | wc -c) || true
    ((size <= limit_mb << 20)) || refuse limit_reached "the unpushed work is over $limit_mb MiB (max_saved_work_mb)" \
        "Push the work or delete large files, or have an admin raise that setting."
    pack_all | send_pieces
fi
