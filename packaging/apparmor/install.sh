#!/usr/bin/env bash
# Installs and loads the AppArmor profile beside this script, for the launcher at the given path.
set -euo pipefail

die() {
    printf 'install.sh: %s\n' "$*" >&2
    exit 1
}

(($# == 1)) || die "usage: sudo $0 PATH/libexec/thimble/thimble-launcher"
launcher=$(realpath --canonicalize-missing -- "$1")
# AppArmor reads the path as a pattern.
[[ $launcher =~ ^[[:alnum:]/._+\ -]+$ ]] || die "$launcher: use a path of letters, digits, spaces and . _ + - only"
((EUID == 0)) || die "this needs root: sudo $0 '$launcher'"
command -v apparmor_parser >/dev/null || die "there is no apparmor_parser: sudo apt-get install apparmor"

# One profile for each path, so that a checkout and an installed copy can both have one.
name=thimble-launcher-$(printf %s "$launcher" | sha256sum | cut -c1-8)
profile=$(sed "s|^profile [^ ]* \".*\"|profile $name \"$launcher\"|" "$(dirname "$0")/thimble-launcher")
apparmor_parser --replace <<<"$profile"
printf '%s\n' "$profile" >"/etc/apparmor.d/$name"
echo "Loaded /etc/apparmor.d/$name. Now run: thimble sandbox check"
