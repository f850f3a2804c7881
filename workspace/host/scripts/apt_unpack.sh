# shellcheck shell=bash
# Unpacks those of the named packages, and of their dependencies, that the machine lacks, as the toolchain $1.
# No package's scripts are run.
set -euo pipefail
shopt -s nullglob
prefix=/opt/thimble/toolchains/$1
shift
mkdir -p "$prefix" ~/apt/{lists/partial,archives/partial,none}
cd "$prefix"
export LC_ALL=C APT_CONFIG=~/apt/config
cat >"$APT_CONFIG" <<CONFIG
Dir::State "$HOME/apt"; Dir::State::status "/var/lib/dpkg/status"; Dir::Cache "$HOME/apt"; Dir::Log "$HOME/apt";
Dir::Etc::parts "$HOME/apt/none"; Debug::NoLocking "true"; APT::Cmd::Pattern-Only "true";
APT::Install-Recommends "false"; Acquire::Languages "none"; Acquire::EnableSrvRecords "false";
Acquire::https::CaInfo "$SSL_CERT_FILE";
CONFIG

present=$(dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Provides} \n' | sed -n 's/,/ /g; s/^installed / /p')
missing=() known=() unknown=()
for name; do
    [[ $present == *" $name "* ]] || missing+=("$name")
done
((${#missing[@]})) || exit 0

# One source that does not answer is no reason to go without the others.
apt-get update -qq >~/update.log 2>&1 || true
for name in "${missing[@]}"; do
    if apt-get install -qq --simulate "$name" &>/dev/null; then known+=("$name"); else unknown+=("$name"); fi
done
if ((${#known[@]} == 0)) && grep -q 'Failed to fetch' ~/update.log; then
    grep -m 1 'Failed to fetch' ~/update.log | sed -E 's#://[^/ ]*@#://#'
    exit 1
fi
((${#unknown[@]} == 0)) || ln -s "${unknown[*]}" unknown
((${#known[@]})) || exit 0
apt-get install -qq --yes --download-only "${known[@]}" 2>&1 | sed -E 's#://[^/ ]*@#://#'

mkdir -p usr/{bin,sbin,lib,share} thimble
ln -s usr/{bin,sbin,lib} .
for folder in lib include; do
    ln -s "../usr/$folder/$(uname -m)-linux-gnu" "thimble/$folder"
done
for archive in ~/apt/archives/*.deb; do
    # A newer release of one of the machine's own libraries would be loaded by the machine's own programs.
    [[ $present != *" $(dpkg-deb --field "$archive" Package) "* ]] || continue
    dpkg-deb --fsys-tarfile "$archive" | tar --extract --keep-directory-symlink --no-same-owner --no-same-permissions
    # Some programs get their usual name only from this command.
    { dpkg-deb --info "$archive" postinst 2>/dev/null || true; } | tr '\\\n\t' ' ' |
        { grep -oE -- '--install +/usr/bin/[a-z0-9.+-]+ +[^ ]+ +/usr/[A-Za-z0-9./_+-]+' || true; } |
        while read -r _ link _ target; do
            [[ -e $link || -L .$link ]] || ln -s "$target" ".$link"
        done
done

# A link leads into the prefix if its target is there, and else to the machine's file.
find usr -type l -printf '%p\0%l\0' | while read -rd '' link && read -rd '' target; do
    [[ $target == /* ]] || target=$(realpath --canonicalize-missing --no-symlinks "/${link%/*}/$target")
    [[ ! -e .$target && ! -L .$target ]] || target=$prefix$target
    ln -sfn "$target" "$link"
done

# Scripts and build settings name their files by absolute paths. Those that only the prefix has are rewritten.
while read -r path; do
    [[ -e /$path ]] || printf 's#(^|[^A-Za-z0-9_./])/%s([^A-Za-z0-9_.+-]|$)#\\1%s/%s\\2#g\n' "${path//[.+]/[&]}" "$prefix" "$path"
done < <(find usr/{share,lib,include,libexec} usr/lib/*-linux-* -mindepth 1 -maxdepth 1 2>/dev/null |
    grep -E '^[A-Za-z0-9_./+-]+$') >~/relocate.sed
for file in usr/{lib,share,lib/*}/pkgconfig/*.pc; do
    sed -Ei "s#^([a-z_]+=)/usr(/|\$)#\\1$prefix/usr\\2#" "$file"
done
for file in usr/{bin,sbin}/*; do
    [[ -f $file && ! -L $file && $(head -n 1 "$file" | head -c 80 | tr -d '\0') =~ ^#!\ *(/usr/bin/([^ ]+))$ ]] || continue
    [[ -e ${BASH_REMATCH[1]} ]] || sed -i "1c#!/usr/bin/env ${BASH_REMATCH[2]}" "$file"
done
{ grep -rlIZ --exclude-dir={doc,man,locale} /usr/ usr || true; } | xargs -0r sed -Ei -f ~/relocate.sed

# PHP finds the distribution's libraries, Composer's among them, on this path.
mkdir thimble/php thimble/php-extensions
[[ ! -d usr/share/php ]] || echo "include_path=.:$prefix/usr/share/php:/usr/share/php" >thimble/php/path.ini
# A package's script would have enabled these. Some need another, which has a lower priority and so loads first.
for module in usr/lib/php/*/*.so; do
    name=$(basename "$module" .so)
    priority=$(cat /dev/null usr/share/php*/*/"$name".in[i] | sed -n 's/^; priority=\([0-9]*\).*/\1/p' | tail -n 1)
    kind=extension
    ! grep -qs ^zend_extension /dev/null usr/share/php*/*/"$name".in[i] || kind=zend_extension
    echo "$kind=$prefix/$module" >"thimble/php-extensions/${priority:-20}-$name.ini"
done
