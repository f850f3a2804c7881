# shellcheck shell=bash
# Makes the paths on standard input, each ending with a NUL, as the commit $1 has them. Those that it lacks are removed.
set -e
git cat-file -e "$1^{commit}" 2>/dev/null || git fetch -q origin "$1" </dev/null
git --literal-pathspecs -c core.hooksPath=/dev/null restore --source="$1" --staged --worktree \
    --pathspec-from-file=- --pathspec-file-nul
