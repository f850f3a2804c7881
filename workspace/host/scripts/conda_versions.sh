# shellcheck shell=bash
# Prints the versions of the package $2 in the channel $1, one on each line.
set -o pipefail
export MAMBA_ROOT_PREFIX=/opt/thimble/toolchains/.mamba MAMBA_SSL_VERIFY=$SSL_CERT_FILE
/opt/thimble/micromamba search --json --no-rc --override-channels --channel "$1" "$2" >~/found 2>~/log &&
    jq --exit-status --raw-output '[.result.pkgs[].version] | unique | join("\n")' ~/found 2>>~/log && exit
jq --raw-output '.log_history[]?.message' ~/found 2>/dev/null
cat ~/log
exit 1
