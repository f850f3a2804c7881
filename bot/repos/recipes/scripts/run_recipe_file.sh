# shellcheck shell=bash
# Runs a file as a ref of the checkout has it. The working tree's copy is used if it is the same, so that the script
# finds its neighbours; any other goes one folder below the root, where `dirname "$0"`/.. still leads to it.
checkout=$1 ref=$2 file=$3
if ! git -C "$checkout" cat-file blob "$ref:$file" | cmp -s - "$file" || [[ ! -x $file ]]; then
    copy=$checkout/.git/thimble-${file##*/}
    git -C "$checkout" cat-file blob "$ref:$file" >"$copy.new" || exit
    chmod +x "$copy.new" && mv "$copy.new" "$copy" && file=$copy || exit
fi
exec "$file"
