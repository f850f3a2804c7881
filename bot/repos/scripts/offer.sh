# shellcheck shell=bash disable=SC2154,SC2164
# Unpacks an archive of save.sh beside the thread's present work, changing none of that. A checkout's part becomes
# branches under recovered/. Whatever cannot stays in a folder of /workspace.
id=$1 origin=$2
aside=/workspace/recovered-$id
branch=recovered/$id

# Prints a commit of the files as they were, on top of what was checked out.
commit_files() {
    local head tree
    head=$(<"$1/head")
    [[ $head != refs/* ]] || head=$(awk -v ref="$head" '$2 == ref { print $1 }' "$1/refs")
    mkdir "$1/files"
    tar -xpf "$1/files.tar" -C "$1/files"
    local -x GIT_INDEX_FILE=$1/index.new
    git read-tree "${head:---empty}"
    git update-index -z --force-remove --stdin <"$1/deleted"
    git --git-dir="$PWD/.git" -C "$1/files" --work-tree=. add -f --ignore-removal .
    tree=$(git write-tree)
    if [[ $head && $tree == $(git rev-parse "$head^{tree}") ]]; then
        echo "$head"
    else
        git commit-tree ${head:+-p "$head"} -m "Uncommitted work $origin" "$tree"
    fi
}

is_known() {
    [[ ! $(git rev-list -1 "$1" --not --branches --remotes --tags) ]]
}

# Run it in a subshell whose status nothing tests, or `set -e` has no effect.
make_branches() {
    local commit name trees number=0
    [[ ! -f $1/lfs.tar ]] || tar -xf "$1/lfs.tar" -C .git
    while read -r commit; do
        has_commit "$commit" || git fetch -q origin "$commit"
    done <"$1/needs"
    git index-pack --stdin <"$1/pack" >/dev/null
    commit=$(commit_files "$1")
    trees=$(git log -100 --format=%T --remotes --branches)
    if [[ $trees != *"$(git rev-parse "$commit^{tree}")"* ]]; then
        git branch -qf "$branch" "$commit"
        say "The work in \`${1##*/}\` $origin is on the local branch \`$branch\`. \`git merge $branch\` takes it."
    fi
    while read -r commit name; do
        if ! has_commit "$commit" || is_known "$commit"; then continue; fi
        git branch -qf "$branch-$((++number))" "$commit"
        say "Its \`$name\` is on the local branch \`$branch-$number\`."
    done < <(cat "$1/refs" "$1/stashes")
}

has_only_what_branches_hold() {
    local submodule
    for submodule in "$1"/submodules/*; do
        [[ -e $submodule/clean ]] || return 1
    done
    [[ ! $(find "$1/files" -name .git -print -quit) ]]
}

shopt -s inherit_errexit
rm -rf "$aside"
mkdir "$aside"
unpack_archive "$aside"
for part in "$aside"/repos/*; do
    [[ -f /workspace/${part##*/}/.git/thimble ]] || continue
    cd "/workspace/${part##*/}"
    set +e
    (
        set -e
        make_branches "$part"
        has_only_what_branches_hold "$part"
        rm -rf "$part"
    )
    set -e
done
if [[ -f $aside/others.tar ]]; then
    mkdir "$aside/files"
    tar -xpf "$aside/others.tar" -C "$aside/files"
    rm "$aside/others.tar"
fi
rmdir "$aside/repos" 2>/dev/null || true
rmdir "$aside" 2>/dev/null || say "Other work $origin is in \`$aside\`: loose files in \`files\`, and under \`repos\`" \
    "each repository's changed files (files.tar) and commits (pack)."
