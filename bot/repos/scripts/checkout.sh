# shellcheck shell=bash disable=SC2154,SC2164
# Makes /workspace/FOLDER. With borrowed objects, standard input has the remote's refs. The arguments after these
# eight are the pathspecs of set-up's inputs.
repo=$1 folder=$2 origin=$3 default=$4 base=$5 branch=$6 start=$7 borrowed=$8
shift 8
inputs=("$@")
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

# Or the next `git commit -a` would take a submodule back to where it was before a pull.
add_submodule_hooks() {
    local hook
    [[ -f .gitmodules ]] || return 0
    for hook in .git/hooks/post-{merge,rewrite}; do
        [[ ! -e $hook ]] || continue
        # shellcheck disable=SC2016
        printf '#!/bin/bash\n%s\n[[ $1 == amend ]] || follow_submodules\n' "$(declare -f follow_submodules)" >"$hook"
        chmod +x "$hook"
    done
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

place_default_branch() {
    if has_commit "refs/remotes/origin/$default"; then
        git symbolic-ref refs/remotes/origin/HEAD "refs/remotes/origin/$default"
        [[ $default == "$branch" ]] || git branch -q --track "$default" "refs/remotes/origin/$default"
    fi
}

place_branches() {
    place_default_branch
    if has_commit "refs/remotes/origin/$branch"; then
        start_branch "$branch" "$branch" "refs/remotes/origin/$branch"
    elif [[ $start ]]; then
        start_branch "$base" "$branch" "$start"
    fi
}

check_out() {
    GIT_DEFAULT_REF_FORMAT=files git init -q --template= -b "$branch"
    mkdir -p .git/info
    git remote add origin "$origin"
    get_refs
    place_branches
}

# Whether set-up for commit $1 still holds for HEAD. The recipe comes from the default branch, wherever HEAD is.
setup_holds() {
    local changes
    changes=$(git diff-tree -r "$1" HEAD) &&
        [[ $changes != *:160000\ * && $changes != *\ 160000\ * ]] &&
        list_inputs "${inputs[@]}" | cmp -s - .git/thimble-inputs &&
        git diff-tree -r --quiet "$1" "refs/remotes/origin/$default" -- \
            .thimble .git{hub,ea}/{workflows,actions} '.devcontainer*' '*compose*.y*ml' {GNUm,M,m}akefile '*ustfile'
}

list_untracked() {
    git ls-files --others --exclude-standard --directory --no-empty-directory
}

# As move_base, but touches only the files that differ. Fails, with nothing changed, where more has to be looked at.
switch_files() {
    local changes
    [[ $tracked == unedited && ! -e .git/thimble-unfilled ]] && ! has_commit "refs/remotes/origin/$branch" &&
        changes=$(git diff-tree -r "$1" "$start^{commit}") &&
        [[ $changes != *160000\ * && $changes != *.gitignore* && $changes != *.gitattributes* && $changes != *.gitmodules* ]] &&
        GIT_LFS_SKIP_SMUDGE=1 git -c core.hooksPath=/dev/null read-tree -m -u "$1" "$start^{commit}" 2>/dev/null
}

# What is left to do after switch_files, for a base that was built at commit $2 of branch $1.
switch_refs() {
    export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=/dev/null
    git branch -q -D "$1"
    git update-ref HEAD "$start^{commit}"
    git branch -m thimble/base "$branch"
    git config "branch.$branch.merge" "refs/heads/$base"
    place_default_branch
    unset GIT_CONFIG_COUNT
    fill_lfs_files
    setup_holds "$2" || is_set_up=
}

# Takes a base that was built at commit $2 of branch $1 to where the thread starts.
move_base() {
    local edited='' unfilled='' untracked
    untracked=$(list_untracked)
    [[ ! -e .git/thimble-unfilled ]] || unfilled=yes
    rm -f .git/thimble-unfilled
    export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=/dev/null
    git update-index -q --refresh || true
    git diff-index --quiet HEAD -- || edited=yes
    git branch -q -D "$1"
    GIT_LFS_SKIP_SMUDGE=1 git reset -q --hard "$start^{commit}" --
    place_branches
    git branch -q -D thimble/base
    unset GIT_CONFIG_COUNT
    # What only the base's commit ignored, or had as a submodule, would lie about in the thread's checkout.
    [[ $(list_untracked) == "$untracked" ]] || is_set_up=
    fill_lfs_files
    fill_submodules
    [[ ! $unfilled || -e .git/thimble-unfilled ]] || is_set_up=
    # The reset has undone whatever set-up did to tracked files.
    if [[ $edited ]] || ! setup_holds "$2"; then is_set_up=; fi
}

# Makes the checkout that unbind.sh left into the thread's own. Its mark is emptied first, so that an attempt which is
# cut short is not taken for a base again.
adopt() {
    local refs is_set_up=yes
    cd "$target"
    [[ $borrowed ]] || git fetch -q --tags --no-recurse-submodules origin
    [[ $start == "$built" ]] || need_commit "$start"
    : >.git/thimble-base
    if [[ $borrowed ]]; then
        # Builtins, since every process here delays a new thread's first command.
        IFS= read -rd '' refs || true
        printf %s "$refs" >.git/packed-refs
    else
        refs=$(git for-each-ref --format='%(objectname) %(refname)' refs/remotes)$'\n'
    fi
    if [[ $start == "$built" && $base == "$built_on" && $default == "$built_on" && ! -e .git/thimble-unfilled &&
        $refs == *"$built refs/remotes/origin/$default"$'\n'* && $refs != *"/$branch"$'\n'* ]]; then
        git branch -m thimble/base "$branch"
    else
        if switch_files "$built"; then switch_refs "$built_on" "$built"; else move_base "$built_on" "$built"; fi
        built=$(git rev-parse HEAD)
        # All that git does not track is the old set-up's, which a new one might take for done.
        [[ $is_set_up ]] || git clean -qffdx || true
    fi
    mv .git/thimble-base .git/thimble
    [[ ! $is_set_up ]] || echo ::set-up
    say "Checked out $repo at \`$target\` ($base, ${built:0:7})${is_set_up:+, already set up}."
    [[ ! $is_set_up || ! -s .git/thimble-unmatched ]] || cat .git/thimble-unmatched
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
    [[ ! -f $saved/generated ]] || cp "$saved/generated" .git/thimble-generated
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

built_for=
[[ ! -f $target/.git/thimble-base ]] || read -r built_for built_on built tracked <"$target/.git/thimble-base" || true
if [[ $built_for == "$repo" && ! -d $saved && $start ]] && [[ $borrowed || ! -e $target/.git/objects/info/alternates ]]; then
    adopt
    exit
fi

if [[ ! -d $saved && ! -e $target/.git/thimble-base ]] && is_clone_of_origin; then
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
add_submodule_hooks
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
