# shellcheck shell=bash
# With "place" as $2, puts what take_data.sh packed into $1/data.tar where it was. With "settings", does so without the
# application's data. With "restore", undoes what servers have written to SQLite files as they started. Prints lines as
# take_data.sh does.
set -euo pipefail
shopt -s nullglob
work=$1
copy=$work/root
lists=$copy$work

place() {
    [[ -e $copy$1 ]] || return 0
    mkdir -p "${1%/*}"
    cp -aT "$copy$1" "$1"
}

place_database() {
    rm -f "$1"-{wal,shm,journal}
    place "$1"
    place "$1-wal"
    place "$1-journal"
}

if [[ $2 == restore ]]; then
    while read -r path; do
        if [[ ! -e $path-wal ]]; then
            cmp -s "$copy$path" "$path" || place_database "$path"
        elif ! cmp -s <(cat "$copy$path" "$copy$path"-wa[l]) <(cat "$path" "$path-wal"); then
            # A file with a log cannot be replaced under its server.
            echo "rewritten $path"
        fi
    done <"$lists/databases"
    exit
fi

mkdir -p "$copy"
tar -xpf "$work/data.tar" -C "$copy"
rm "$work/data.tar"
[[ $2 == place ]] || truncate -s 0 "$lists"/{databases,servers,data}
cat "$lists"/{data,state} | while read -r path; do place "$path"; done
while read -r path; do place_database "$path"; done <"$lists/databases"
while read -r path; do [[ -e $path ]] || place "$path"; done <"$lists/offered"
while read -r path; do
    rm -rf "$path"
    mkdir -p "${path%/*}"
    mv -T "$copy$path" "$path"
done <"$lists/servers"
while read -r path; do
    cmp -s "$copy$path" "$path" && continue
    place "$path"
    echo "file $path"
done <"$lists/settings"
