#!/bin/bash
# Stands in for pnpm, yarn, uv, pipenv and corepack under their names. It fetches the version that the project asks for from
# the workspace's own registry, once, and runs that.
set -euo pipefail
tools=~/.cache/thimble/tools

# Prints the nearest file of this name, here or above, that matches the pattern.
nearest() {
    local folder=$PWD
    until grep -qs "$2" "$folder/$1"; do
        [[ -n $folder ]] || return 0
        folder=${folder%/*}
    done
    echo "$folder/$1"
}

pinned_version() {
    local file pattern="\"packageManager\"[[:space:]]*:[[:space:]]*\"$1@([0-9][0-9A-Za-z.-]*)"
    file=$(nearest package.json '"packageManager"')
    local declared=THIMBLE_${1^^}_VERSION
    if [[ -n $file && $(<"$file") =~ $pattern ]]; then
        echo "${BASH_REMATCH[1]}"
    elif [[ ${!declared:-} =~ ^[0-9vxX*.^~\<\>=\ |]+$ ]]; then
        echo "${!declared}"
    fi
}

pnpm_package() {
    local version
    version=$(pinned_version pnpm)
    [[ -n $version || -z $(nearest pnpm-lock.yaml "^lockfileVersion: '\?6") ]] || version=8
    [[ -n $version || -z $(nearest pnpm-lock.yaml "^lockfileVersion: '\?5") ]] || version=7
    echo "pnpm@${version:-10}"
}

yarn_package() {
    local version
    version=$(pinned_version yarn)
    [[ -n $version || -z $(nearest yarn.lock '^__metadata:') ]] || version=4
    [[ ${version:=1} =~ ^[v^~=]*[01](\.|$) ]] && echo "yarn@$version" || echo "@yarnpkg/cli-dist@$version"
}

fetch_from_npm() {
    npm install --global --prefix "$2" --no-audit --no-fund --loglevel error "$1"
}

fetch_from_pip() {
    pip install --quiet --only-binary :all: --target "$2" "$1"
}

run() {
    local fetch=$1 package=$2 folder=$tools/${2//\//-} partial
    shift 2
    if [[ ! -d $folder ]]; then
        mkdir -p "$tools"
        partial=$(mktemp -d "$folder.XXXXXX")
        (cd "$partial" && "$fetch" "$package" "$partial") >"$partial.log" 2>&1 || {
            cat "$partial.log" >&2
            rm -rf "$partial" "$partial.log"
            echo "$name: could not fetch $package" >&2
            exit 127
        }
        # Another command may have been quicker.
        mv -T "$partial" "$folder" 2>/dev/null || rm -rf "$partial"
        rm -f "$partial.log"
    fi
    exec "$folder/bin/$name" "$@"
}

name=${0##*/}
case $name in
pnpm | pnpx) run fetch_from_npm "$(pnpm_package)" "$@" ;;
yarn | yarnpkg) run fetch_from_npm "$(yarn_package)" "$@" ;;
uv | uvx) run fetch_from_pip uv "$@" ;;
pipenv) exec uvx --quiet pipenv "$@" ;;
corepack)
    case ${1:-} in
    npm | npx | pnpm | pnpx | yarn) exec "$@" ;;
    enable | install | prepare) ;;
    *) echo "corepack: not needed here, since pnpm and yarn follow \"packageManager\" by themselves" >&2 && exit 1 ;;
    esac
    ;;
esac
