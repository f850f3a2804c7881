# shellcheck shell=bash
# The installer's short scripts. The C files have each function's body as SH_NAME. A body runs alone, so it cannot call
# another function.

enter_empty_folder() {
    cd "$(mktemp -d)" || exit
}

# On the machine: makes the folder $1 and adds $2 to PATH.
enter_folder_with_path() {
    mkdir "$1" && cd "$1" || exit
    PATH+=$2
}

# The arguments are pairs: a test, and its $1. Prints y or n for each.
run_tests() {
    while (($#)); do
        if (test=$1 && set -- "$2" && eval "$test") &>/dev/null; then printf y; else printf n; fi
        shift 2
    done
}

has_program() {
    type "$1"
}

has_service_name() {
    getent services "$1"
}

has_python_module() {
    PATH=/usr/local/bin:/usr/bin python3 -c 'import importlib.util as u, sys; exit(not u.find_spec(sys.argv[1]))' "$1"
}

has_browser() {
    [ -x "$THIMBLE_BROWSER" ]
}

has_font() {
    fc-list "$1" family | grep -q .
}

prove_git() {
    git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a
}

prove_jq() {
    [ "$(echo '{"a": 6}' | jq '.a * 7')" = 42 ]
}

prove_curl() {
    echo 42 >file && curl -sS "file://$PWD/file" | grep -qx 42
}

prove_ripgrep() {
    echo 42 >file && rg -q 42 file
}

prove_node() {
    [ "$(node -p '6 * 7')" = 42 ]
}

prove_python() {
    python -c 'import ssl, sys; assert sys.prefix != sys.base_prefix'
}

prove_pytest() {
    echo 'def test_product(): assert 6 * 7 == 42' >test_product.py && pytest -q
}

# sudo may run this with sh.
apt_install() {
    exec 2>&1
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -qq
    apt-get install -qq -y --no-install-recommends -o DPkg::Lock::Timeout=600 "$@"
}

# Runs the script $1 as root, with the other arguments.
run_with_sudo() {
    sudo --non-interactive sh -c "$1" sh "${@:2}" 2>&1
}

list_installed_packages() {
    dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "$@" | sed -n 's/^installed //p'
}

# Unpacks the archive $1 in the folder $2, for anyone to read.
unpack_home() {
    mkdir -p "$2" && tar -xf "$1" -C "$2" --no-same-owner --no-same-permissions 2>&1 && chmod -R a+rX "$2"
}

# Saves the address $1 as the file $2.
download_file() {
    curl --fail --silent --show-error --location --proto =https --connect-timeout 20 --output "$2" "$1" 2>&1
}
