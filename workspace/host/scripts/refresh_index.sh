# shellcheck shell=bash
# Runs in a new spare. A copied file has another inode and change time than git's index records, so the first
# `git status` would read every file. This reads them now. A file that really differs stays marked as changed.
shopt -s nullglob dotglob
refresh='git -c core.fsmonitor=false -c core.hooksPath=/dev/null update-index -q --ignore-submodules --refresh'
for mark in /workspace/*/.git/thimble-base; do
    cd "${mark%/.git/*}" || continue
    $refresh
    [[ ! -f .gitmodules ]] || git submodule -q foreach --recursive "$refresh || true"
done
rm -rf /tmp/thimble/output
