# shellcheck shell=bash
# Waits until save.sh has written that piece of its archive, and deletes the piece before. "end" deletes the folder.
spool=$1 number=$2
if [[ $number == end ]]; then
    rm -rf "$spool"
else
    rm -f "$spool/$((number - 1))"
    read -r <"$(piece_signal "$spool" "$number")"
fi
