# shellcheck shell=bash disable=SC2154,SC2164
# "look" says whether /workspace holds anything that no remote has; "pack" also archives it. The other arguments are
# the checkouts' folders. Nothing here changes a checkout, since its disk stays if the archive cannot be taken.
mode=$1
shift
staging=$state/saving
found=
export GIT_OPTIONAL_LOCKS=0

# In an awake workspace a file may change as it is read, which GNU tar reports with status 1.
tar() {
    command tar "$@" || { (($? == 1)) && [[ $(command tar --version) == *GNU* ]]; }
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
    local trunk
    trunk=$(git rev-parse -q --verify refs/remotes/origin/HEAD) || trunk=
    echo "$trunk" | sed '/^$/d' >"$1/needs"
    git for-each-ref --format='%(objectname) %(refname)' refs/heads refs/tags refs/notes >"$1/refs"
    git stash list --format='%H %gs' | tac >"$1/stashes"
    cp "$(git rev-parse --git-path index)" "$1/index.copy" 2>/dev/null || true
    GIT_INDEX_FILE=$1/index.copy git write-tree >"$1/index" 2>/dev/null || true
    rm -f "$1/index.copy"
    { local_tips && cat "$1/index" && sed 's/^/^/' "$1/needs"; } | git pack-objects -q --revs --stdout >"$1/pack"
}

pack_lfs() {
    local folder id
    folder=$(git rev-parse --git-dir)
    [[ -d $folder/lfs/objects ]] || return 0
    { git log -p --text --format= -G'^oid sha256:' --all --reflog --not --remotes=origin && git diff --cached --text; } |
        sed -n 's/^+oid sha256:\([0-9a-f]\{64\}\)$/\1/p' | sort -u | while read -r id; do
        [[ ! -f $folder/lfs/objects/${id:0:2}/${id:2:2}/$id ]] || echo "lfs/objects/${id:0:2}/${id:2:2}/$id"
    done | tar -cf "$1/lfs.tar" -C "$folder" -T -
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
    done <"$1/changed" 3>>"$1/deleted" | tar -cf "$1/files.tar" --null -T -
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
    while IFS= read -r -d '' path; do
        cd "$top/$path"
        pack_repository "$1/submodules/$((++number))"
        printf %s "$path" >"$1/submodules/$number/path"
        has_work || touch "$1/submodules/$number/clean"
    done < <(list_submodules)
}

[[ -f $state/gitconfig ]] || echo ::unfurnished
rm -rf "$staging" "$state/saved.tar"
[[ $mode == look ]] || mkdir -p "$staging/repos"

# Saved work that has not been given back yet is carried forward.
for waiting in "$state"/saved/repos/*; do
    found=yes
    [[ $mode == look ]] || cp -a "$waiting" "$staging/repos/"
done

others=()
for entry in /workspace/*; do
    name=${entry##*/}
    if [[ " $* " == *" $name "* && -f $entry/.git/thimble ]]; then
        cd "$entry"
        has_work || submodule_has_work || continue
        found=yes
        [[ $mode == look ]] || pack_checkout "$staging/repos/$name"
    elif [[ $name != .thimble-partial ]]; then
        found=yes
        others+=("./$name")
    fi
done

if [[ ! $found ]]; then
    echo ::clean
elif [[ $mode == pack ]]; then
    ((${#others[@]} == 0)) ||
        tar -cf "$staging/others.tar" -C /workspace --exclude=node_modules --exclude=.venv -- "${others[@]}"
    tar -cf "$state/saved.tar" -C "$staging" .
fi
rm -rf "$staging"
