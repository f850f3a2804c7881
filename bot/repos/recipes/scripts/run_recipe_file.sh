# shellcheck shell=bash
# Runs a file as a ref of the checkout has it, through any link, and however an editor saved it. The working tree's copy
# is used if it is the same, so that the script finds its neighbours; any other goes one folder below the root, where
# `dirname "$0"`/.. still leads to it.
checkout=$1 ref=$2 file=$3
beside=
decode=(/opt/thimble/bin/thimble-guest thimble-text)
copy=$checkout/.git/thimble-${file##*/}
read -r blob kind _ < <(git -C "$checkout" cat-file --batch-check --follow-symlinks <<<"$ref:$file")
if [[ $kind != blob ]]; then
    echo "On the default branch, $file is missing, or is a link that leads to no file of the repository." >&2
    exit 127
fi
if ! (set -o pipefail && git -C "$checkout" cat-file blob "$blob" | "${decode[@]}") >"$copy.$$"; then
    echo "$file cannot be read. Save it as UTF-8." >&2
    exit 126
fi
[[ ! -L $file ]] || file=$(realpath -m "$file")
if cmp -s "$copy.$$" "$file"; then
    [[ ! -x $file ]] || { rm "$copy.$$" && exec "$file"; }
elif [[ -f $file ]] && "${decode[@]}" <"$file" 2>/dev/null | cmp -s - "$copy.$$"; then
    # It is the same but for how it was saved, so its copy stands beside it, where git does not see it.
    beside=${file%/*}/.thimble-decoded-${file##*/}
    exclude=$checkout/.git/info/exclude
    grep -qsxF '.thimble-decoded-*' "$exclude" || { mkdir -p "${exclude%/*}" && printf '\n.thimble-decoded-*\n' >>"$exclude"; }
fi
chmod +x "$copy.$$" && mv "$copy.$$" "${beside:-$copy}" && exec "${beside:-$copy}"
