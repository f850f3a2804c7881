# shellcheck shell=bash
# Refuses if the checkout has anything that a push would send, or a stash. The arguments after the first are the paths
# that the file tools wrote.
repo=$1
shift

has_written_files() {
    local path
    for path; do
        [[ $path != "$PWD"/* || ! $(git --literal-pathspecs status --porcelain -- "$path") ]] || return 0
    done
    return 1
}

find_generated
if has_written_files "$@" || [[ $(name_uncommitted --untracked-files=no) ||
    $(git rev-list -1 --ignore-missing HEAD refs/stash --branches --not --remotes=origin --) ]]; then
    refuse conflict "a stranger's code needs a new workspace, and $repo has work that is not pushed" \
        "Push or discard that work first, or ask in a new thread. Nothing was changed."
fi
