# shellcheck shell=bash disable=SC2154,SC2164
# Makes /workspace/FOLDER. With borrowed objects, standard input has the remote's refs.
repo=$1 folder=$2 origin=$3 default=$4 base=$5 branch=$6 start=$7 borrowed=$8
target=/workspace/$folder
partial=/workspace/.thimble-partial
saved=$state/saved/repos/$folder

add_credit_hook() {
    mkdir -p .git/hooks
    [[ ! -e .git/hooks/commit-msg ]] || return 0
    cat >.git/hooks/commit-msg <<'HOOK'
#!/bin/sh
# Credits the person who asked. An empty message stays empty, so that git still refuses it.
[ -n "$(git stripspace --strip-comments <"$1")" ] && credit=$(git config thimble.credit) || exit 0
exec git interpret-trailers --in-place --no-divider --if-exists addIfDifferent --trailer "$credit" "$1"
HOOK
    chmod +x .git/hooks/commit-msg
}

get_refs() {
    if [[ $borrowed ]]; then
        mkdir -p .git/objects/info
        echo "$borrowed" >.git/objects/info/alternates
        cat >.git/packed-refs
    else
        git fetch -q --tags origin
    fi
}

check_out() {
    GIT_DEFAULT_REF_FORMAT=files git init -q --template= -b "$branch"
    mkdir -p .git/info
    git remote add origin "$origin"
    get_refs
    if has_commit "refs/remotes/origin/$default"; then
        git symbolic-ref refs/remotes/origin/HEAD "refs/remotes/origin/$default"
        [[ $default == "$branch" ]] || git branch -q --track "$default" "refs/remotes/origin/$default"
    fi
    if has_commit "refs/remotes/origin/$branch"; then
        start_branch "$branch" "$branch" "refs/remotes/origin/$branch"
    elif [[ $start ]]; then
        start_branch "$base" "$branch" "$start"
    fi
}

restore_commits() {
    local id ref subject
    [[ ! -f $1/lfs.tar ]] || tar -xf "$1/lfs.tar" -C "$(git rev-parse --git-dir)"
    while read -r id; do
        has_commit "$id" || git fetch -q origin "$id" || exit
    done <"$1/needs"
    git index-pack --stdin <"$1/pack" >/dev/null
    while read -r id ref; do
        git update-ref "$ref" "$id"
    done <"$1/refs"
    while read -r id subject; do
        git stash store -q -m "$subject" "$id"
    done <"$1/stashes"
}

# The opposite of pack_repository in save.sh. A submodule may seem to fail here, for want of a commit that comes next.
restore() {
    local head
    head=$(<"$1/head")
    restore_commits "$1"
    if [[ $head == refs/* ]]; then git symbolic-ref HEAD "$head"; else git update-ref --no-deref HEAD "$head"; fi
    if has_commit HEAD; then GIT_LFS_SKIP_SMUDGE=1 git reset -q --hard; else git rm -rqf --ignore-unmatch .; fi
    fill_lfs_files
    [[ ${2:-} ]] || fill_submodules >/dev/null
    xargs -0r rm -f -- <"$1/deleted"
    # A file or a link may have replaced a folder.
    tar -xpf "$1/files.tar" --recursive-unlink
    [[ ! -s $1/index ]] || git read-tree "$(<"$1/index")"
    git update-index -q --refresh || true
    [[ ! -e $1/conflicts ]] || say "A merge or rebase in $repo was unfinished, so files may hold conflict markers."
}

# Work that cannot be put back must not lock the thread out. In /workspace it can be read, and is saved again.
set_saved_aside() {
    local status=$? aside=$target.saved-work-$$
    ((BASHPID == $$ && status < 128)) || exit "$status"
    mv -T "$saved" "$aside"
    refuse failed "the unpushed work in $repo could not be put back, and is kept in $aside:" \
        "The next command gets a fresh checkout. In that folder, files.tar has the changed files and pack the commits."
}

restore_all() {
    local part path
    set -E
    trap set_saved_aside ERR
    restore "$saved"
    for part in "$saved"/submodules/*; do
        path=$(<"$part/path")
        if [[ -e $path/.git ]]; then
            cd "./$path"
            restore "$part" nested
            cd "$partial"
        elif [[ ! -e $part/clean ]]; then
            refuse repo_not_granted "saved work is in submodule $path, which could not be checked out" \
                "An admin can grant it again with \`thimble grant add\`."
        fi
    done
    trap - ERR
}

is_clone_of_origin() {
    local url
    [[ -d $target/.git ]] && url=$(git -C "$target" ls-remote --get-url origin) || return 1
    url=${url%/}
    url=${url%.git}
    [[ ${url,,} == "thimble::${repo,,}" ]]
}

if [[ ! -d $saved ]] && is_clone_of_origin; then
    cd "$target"
    add_credit_hook
    touch .git/thimble
    say "Using the clone of $repo at \`$target\`."
    exit
fi

rm -rf "$partial"
mkdir "$partial"
cd "$partial"
check_out
add_credit_hook
if [[ -d $saved ]]; then
    restore_all
else
    fill_lfs_files
    fill_submodules
fi
touch .git/thimble
if [[ -e $target || -L $target ]]; then
    mv -T "$target" "$target.old-$$"
    say "\`$target\` was not a checkout of $repo, and is now \`$target.old-$$\`."
fi
mv -T "$partial" "$target"
cd "$target"

if [[ -d $saved ]]; then
    rm -rf "$saved"
    say "Restored the unpushed work in $repo. Files that git ignores were not kept."
elif has_commit HEAD; then
    say "Checked out $repo at \`$target\` ($base, $(git rev-parse --short HEAD))."
else
    say "Checked out $repo at \`$target\`. The repository is empty."
fi
