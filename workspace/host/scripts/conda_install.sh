# shellcheck shell=bash
# Installs packages at one version as the toolchain $2. Ends with 3 if they cannot be installed on this system.
channel=$1 prefix=/opt/thimble/toolchains/$2 version=$4 more=$5
read -ra packages <<<"$3"
shopt -s nullglob
export MAMBA_ROOT_PREFIX=/opt/thimble/toolchains/.mamba MAMBA_SSL_VERIFY=$SSL_CERT_FILE

if ! /opt/thimble/micromamba create --yes --no-rc --override-channels --channel "$channel" --prefix "$prefix" \
    "${packages[@]/%/==$version}" ${more:+"$more"} >~/log 2>&1; then
    tail -n 6 ~/log
    # micromamba reports a full disk as a broken download.
    if grep -q 'No space left' ~/log || (($(stat --file-system --format '%a * %S' ~) < 16 << 20)); then
        echo 'No space left on device'
    fi
    ! grep -q 'Could not solve' ~/log || exit 3
    exit 1
fi
set -e
cd "$prefix"
mkdir -p thimble/bin

# The prefix's bin also has its dependencies' programs, such as openssl and python, which must not hide the machine's.
# The home folder's corepack is the one that knows the workspace's registry.
for package in "${packages[@]}"; do
    jq --raw-output '.files[] | select(test("^bin/[^/]+$"))' conda-meta/"$package-$version"-*.json
done | while read -r program; do
    [[ $program == bin/corepack ]] || ln -sf "$prefix/$program" thimble/bin/
done

# Ruby and Go call the compiler that they were built with by its full name, and do not bring it.
if [[ -e bin/ruby || -e bin/go ]]; then
    for program in cc c++ gcc g++ ar as ld nm objcopy ranlib strip; do
        ln -s "/usr/bin/$program" "thimble/bin/$(uname -m)-conda-linux-gnu-$program"
    done
fi

# It would keep gems in the prefix, which workspaces cannot write to.
rm -f etc/gemrc

# Java 8 lies in the prefix itself. Every JDK must trust the authorities that the workspace trusts.
[[ ! -d jre || -e lib/jvm ]] || ln -s .. lib/jvm
for store in {lib/jvm,jre}/lib/security/cacert[s]; do
    ln -sf /etc/ssl/java-cacerts "$store"
done
