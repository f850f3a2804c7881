# shellcheck shell=bash
# Run in the attachments' folder's parent. Removes the attachments that its arguments name.
for name; do
    rm -f "attachments/$name" || exit
done
