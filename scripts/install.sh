#!/usr/bin/env bash
# Builds the Debian package, installs it, starts the service and prints the sign-in link. Run again, it upgrades.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."
# shellcheck source=scripts/setup.sh
. scripts/setup.sh

install_package() {
    # apt reads the file as a user of its own, who may not enter the checkout.
    local copy
    copy=$(mktemp -d)
    # shellcheck disable=SC2064
    trap "rm -rf '$copy'" EXIT
    chmod 755 "$copy"
    install -m 644 "$1" "$copy"
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends --reinstall \
        --allow-downgrades -o DPkg::Lock::Timeout=600 "$copy"/*.deb >/dev/null
}

is_only_a_host() {
    systemctl is-enabled --quiet thimble-host.service 2>/dev/null && ! systemctl is-enabled --quiet thimble.service
}

start_service() {
    [[ -d /run/systemd/system ]] || die "Thimble is installed but not started, since systemd is not running here." \
        "Start it as root, by hand or from your own supervisor: thimble serve"
    as_root systemctl enable --quiet --now thimble.service && return
    as_root journalctl --unit thimble.service --lines 10 --no-pager --output cat >&2
    die "Thimble is installed but did not start. Put that right, then: sudo systemctl restart thimble"
}

(($# == 0)) || { echo "usage: ./run install" >&2 && exit 2; }
echo "Building the package (the first time takes a few minutes)"
package=$(build_package)
want_data_packages
echo "Installing ${package#"$PWD"/}"
install_package "$package"
if is_only_a_host; then
    echo "Thimble is installed. This machine only takes workspaces. Its log: journalctl --unit thimble-host"
    exit
fi
start_service
printf 'Thimble is running, and starts at boot. Its log: journalctl --unit thimble\n\n'
as_root /usr/bin/thimble login
echo "For another link: sudo thimble login. To let it run code: sudo thimble sandbox install"
