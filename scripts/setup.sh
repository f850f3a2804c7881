# shellcheck shell=bash disable=SC2034
# Packages, Python tools and builds, for ./run and the scripts beside this one. Run from the project's root.

BUILD_PACKAGES=(gcc libc6-dev cmake ninja-build pkgconf libglib2.0-dev libjansson-dev libcurl4-openssl-dev libgit2-dev
    libwebsockets-dev libseccomp-dev libsqlite3-dev libssl-dev libpng-dev libjpeg-dev libyaml-dev libnats-dev
    libarchive-dev libhttp-parser-dev libnghttp2-dev zlib1g-dev libpoppler-glib-dev libgsf-1-dev libfreexl-dev
    libgumbo-dev libpcre2-dev libcmark-gfm-dev libcmark-gfm-extensions-dev poppler-data bubblewrap ca-certificates git tzdata)
PACKAGING_PACKAGES=(dpkg-dev file)
# For the python tool and recordings. Nothing else needs them, and they are large.
DATA_PACKAGES=(python3 python3-pandas python3-matplotlib python3-openpyxl python3-xlsxwriter python3-xlrd poppler-utils ffmpeg)
TEST_PACKAGES=(python3 python3-venv openssl procps iproute2 curl redis-tools make g++ nats-server cmark-gfm jq)
BENCH_PACKAGES=(socat ripgrep w3m)
FUZZ_PACKAGES=(clang libclang-rt-dev llvm)
LINT_PACKAGES=(clang-format clang-tidy shellcheck)

die() {
    printf 'run: %s\n' "$*" >&2
    exit 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this needs root, and there is no sudo. As root, run: $*"
    fi
}

need_packages() {
    command -v dpkg-query >/dev/null || die "./run installs packages on Debian and Ubuntu only. It needs: $*"
    local installed package missing=()
    installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
    for package in "$@"; do
        grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        -o DPkg::Lock::Timeout=600 "${missing[@]}" >/dev/null
}

want_data_packages() {
    (need_packages "${DATA_PACKAGES[@]}") || echo "run: going on without them; the python tool and recordings will lack them." >&2
}

need_python_tools() {
    cmp -s tests/requirements.txt build/venv/requirements.txt && return
    need_packages python3 python3-venv
    /usr/bin/python3 -m venv build/venv
    build/venv/bin/pip install --quiet --requirement tests/requirements.txt
    cp tests/requirements.txt build/venv/requirements.txt
}

configure() {
    local folder=$1
    shift
    need_packages "${BUILD_PACKAGES[@]}"
    [[ -f $folder/build.ninja ]] || cmake -S . -B "$folder" -G Ninja "$@" >/dev/null
}

# shellcheck disable=SC2120
build() {
    configure build
    ninja -C build --quiet "$@" >&2
}

# Prints the package's path.
build_package() {
    need_packages "${PACKAGING_PACKAGES[@]}"
    build
    rm -rf build/package
    # CPack gives the package's folders the modes that it made them with.
    (umask 022 && cpack --config build/CPackConfig.cmake -B build/package >/dev/null)
    rm -rf build/package/_CPack_Packages
    echo "$PWD"/build/package/thimble_*.deb
}

# build_sanitized asan|tsan [TARGET...]
build_sanitized() {
    local -A sanitizers=([asan]="address,undefined" [tsan]=thread)
    configure "build/$1" "-DTHIMBLE_SANITIZE=${sanitizers[$1]}"
    mkdir -p "build/$1/libexec/thimble"
    ln -sfn ../../../libexec/thimble/guest "build/$1/libexec/thimble/guest"
    ninja -C "build/$1" --quiet "${@:2}" >&2
}
