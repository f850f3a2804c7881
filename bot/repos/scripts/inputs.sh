# shellcheck shell=bash
# Keeps track of what set-up has read. The arguments are begin, end or compare, and the pathspecs of its usual inputs.
action=$1
shift
export LC_ALL=C

list_python_packages() {
    local python package
    python=$(command -v python) || return 0
    for package in "${python%/*}"/../lib/*/site-packages/*.dist-info; do
        package=${package##*/}
        echo "${package%%-*}"
    done | sort -u
}

list_changes() {
    { list_inputs "$@" | diff -aN - .git/thimble-inputs || true; } | sed -nE 's/^[<>] [^ ]*  //p' | sort -u
}

# pip never removes a requirement that was dropped, and the tests would go on passing with it.
remove_python_packages() {
    local manifests='requirements|constraints|pyproject\.toml|setup\.(py|cfg)|poetry\.lock|Pipfile'
    [[ -s .git/thimble-packages && $(list_changes "$@") =~ $manifests ]] || return 0
    python -m pip uninstall -qy -r .git/thimble-packages || true
    rm .git/thimble-packages
}

# uv builds a project again only if its manifest is newer, and Yarn only if it has no note of an earlier build.
forget_builds() {
    [[ -e .git/thimble-inputs ]] || return 0
    list_sources ':(glob)**/pyproject.toml' | xargs -0r touch -c --
    rm -f {.,*}/.yarn/{install-state.gz,build-state.yml}
}

name_unmatched_inputs() {
    local pattern
    [[ -f .thimble/inputs ]] || return 0
    while IFS= read -r pattern || [[ $pattern ]]; do
        [[ $(list_sources ":(glob)$pattern" 2>/dev/null | head -c 1) ]] ||
            say "In .thimble/inputs, \`$pattern\` matches no file, so it never makes set-up run again."
    done < <(list_named_inputs)
}

case $action in
begin)
    remove_python_packages "$@"
    forget_builds
    list_python_packages >.git/thimble-packages-before
    list_sources >.git/thimble-sources
    ;;
end)
    list_python_packages | comm -13 .git/thimble-packages-before - | sed '/^pip$/d' >>.git/thimble-packages
    rm -f .git/thimble-packages-before .git/thimble-sources
    list_inputs "$@" >.git/thimble-inputs
    # Kept for the threads that start from a copy of this checkout.
    name_unmatched_inputs >.git/thimble-unmatched
    [[ ! -s .git/thimble-unmatched ]] || cat .git/thimble-unmatched
    ;;
compare)
    [[ -e .git/thimble-inputs ]] || exit 0
    mapfile -t changed < <(list_changes "$@")
    case ${#changed[@]} in
    0) echo ::set-up ;;
    1) say "${changed[0]}" ;;
    *) say "${changed[0]} and $((${#changed[@]} - 1)) more" ;;
    esac
    ;;
esac
