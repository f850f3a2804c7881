# shellcheck shell=bash disable=SC2154
# Unpacks the archive of save.sh. Each checkout takes its own part later, in checkout.sh.
rm -rf "$state/saved"
mkdir -p "$state/saved"
unpack_archive "$state/saved"
if [[ -f $state/saved/others.tar ]]; then
    tar -xpf "$state/saved/others.tar" -C /workspace --skip-old-files
    say "Restored the files that were in /workspace outside any checkout."
fi
rm -f "$state/saved/others.tar"
