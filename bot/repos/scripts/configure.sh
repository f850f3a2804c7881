# shellcheck shell=bash disable=SC2154
# Installs the git configuration that is on standard input.
mkdir -p "$state"
cat >"$state/gitconfig.new"
if ! grep -qsF "$state/gitconfig" "$HOME/.gitconfig"; then
    printf '[include]\n\tpath = %s\n' "$state/gitconfig" >>"$HOME/.gitconfig"
    if command -v git-lfs >/dev/null; then
        printf '[filter "lfs"]\n\tclean = git-lfs clean -- %%f\n\tsmudge = git-lfs smudge -- %%f\n' >>"$HOME/.gitconfig"
        printf '\tprocess = git-lfs filter-process\n\trequired = true\n' >>"$HOME/.gitconfig"
    fi
fi
mv "$state/gitconfig.new" "$state/gitconfig"
