# shellcheck shell=bash
# Run in a checkout. Packs what an application needs beside its code into $1/data.tar, of at most $2 KiB, for
# put_data.sh. Each further argument is repo:FOLDER, file:PATH for a file that the browser reads, or argument:PATH for
# one that a server was given. Prints a line, "KIND NAME", for each thing that keeps a comparison from being exact,
# and "packed" if the application has any data.
set -uo pipefail
shopt -s nullglob
export LC_ALL=C
work=$1 most_kib=$2
shift 2
state=$HOME/.local/state
rm -rf "$work"
mkdir -p "$work"
touch "$work"/{databases,servers,data,state,settings,offered}

# Its size is a whole number of pages, which spares reading the other files.
find_sqlite() {
    local name path head skipped=(-name 'thimble*')
    for name in .git node_modules .venv venv vendor target .tox __pycache__ '.*cache' .coverage .next .nx .npm .pki \
        pnpm .cargo .rustup .gradle .m2 .nuget 'org.chromium.*' 'pytest-of-*'; do
        skipped+=(-o -name "$name")
    done
    find "$@" -mindepth 1 \( "${skipped[@]}" \) -prune -o -type f -printf '%s %p\n' 2>/dev/null |
        grep -E '^[0-9]*([02468][048]|[13579][26]) ' | while read -r size path; do
        ((size % 512 == 0)) && read -rN 15 head <"$path" && [[ $head == 'SQLite format 3' ]] && echo "$path"
    done
}

# Most ignored files were built from the changed code, so only those that are known to be something else are taken.
look_at_repo() {
    local path data='(^|/)((\.?data|uploads|media|instance|storage/(app|[0-9a-z]{2}))/|(db|data)\.json$)'
    while read -r path; do
        if git -C "$1" ls-files --error-unmatch -- ":(literal)$path" &>/dev/null; then
            git -C "$1" diff --quiet HEAD -- ":(literal)$path" && continue
            echo "file $path"
        fi
        echo "$path" >>"$work/databases"
    done < <(find_sqlite "$1")
    while IFS= read -rd '' path; do
        if [[ -f $1/$path && /$path =~ /(\.env(\.[^/]*)?|[^/]*\.local\.[^/]*|local_settings\.py|master\.key)$ ]]; then
            echo "$1/$path" >>"$work/settings"
        elif [[ $path =~ $data && $path != *__pycache__* ]]; then
            echo "$1/${path%/}" >>"$work/data"
        fi
    done < <(git -C "$1" ls-files -z --others --ignored --exclude-standard --directory)
    [[ ! -f $state/thimble$1/dev-command ]] || echo "$state/thimble$1/dev-command" >>"$work/state"
}

# A database server works in the folder of its data. Sets `writers` to the processes that may write what is packed.
look_at_processes() {
    local process name folder
    writers=()
    [[ ! -d $state/thimble/services ]] || echo "$state/thimble/services" >>"$work/servers"
    for process in /proc/[0-9]*; do
        read -r name <"$process/comm" || continue
        [[ $name =~ ^(postgres|mysqld|mariadbd|redis-server|mongod)$ ]] || continue
        folder=$(readlink "$process/cwd")
        if [[ $folder == "$state"/thimble/services/* ]]; then
            writers+=("${process#/proc/}")
        elif [[ -f $folder/PG_VERSION || -f $folder/ibdata1 ]]; then
            writers+=("${process#/proc/}")
            grep -qxF "$folder" "$work/servers" || echo "$folder" >>"$work/servers"
        else
            echo "uncopied $name"
        fi
    done 2>/dev/null
    while read -r name; do
        mapfile -t -O "${#writers[@]}" writers < <(find /proc/[0-9]*/fd -lname "$name" 2>/dev/null | cut -d/ -f3)
    done <"$work/databases"
}

name_outside_databases() {
    { cat /proc/[0-9]*/environ; xargs -rd '\n' grep -hv '^ *#' <"$work/settings"; } 2>/dev/null | tr '\0' '\n' |
        sed -nE 's#.*(postgres|mysql|mongodb|redis)[a-z0-9+]*://([^/ ]*@)?([A-Za-z0-9-]+\.[A-Za-z0-9.-]+).*#\3#p' |
        grep -vE '^(127\.|0\.0\.0\.0)|\.localhost$' | sort -u | sed 's/^/outside /'
}

list_everything() {
    local path
    cat "$work"/{servers,data,state,settings,offered}
    printf '%s\n' "$work"/{databases,servers,data,state,settings,offered}
    while read -r path; do
        printf '%s\n' "$path" "$path"-wa[l] "$path"-journa[l]
    done <"$work/databases"
}

for given; do
    path=${given#*:}
    case $given in
    repo:*) look_at_repo "$path" ;;
    file:*) [[ ! -f $path ]] || realpath -s -- "$path" >>"$work/offered" ;;
    argument:*)
        grep -qsI . -- "$path" || continue
        echo "$path" >>"$work/offered"
        echo "file $path"
        ;;
    esac
done
find_sqlite /tmp "$HOME" -maxdepth 4 >>"$work/databases"
find /tmp -maxdepth 2 -name 'thimble*' -prune -o -type f -regex '.*\.\(jsonl?\|csv\)' -print 2>/dev/null >>"$work/data"
for path in "$state"/thimble-browser/{visitor.json,profile/Default/{Local?Storag[e]*,LocalStorag[e]*,IndexedDB,WebStorage}}; do
    [[ ! -e $path ]] || echo "$path" >>"$work/state"
done
look_at_processes
name_outside_databases

if (($(list_everything | tr '\n' '\0' | du -sck --files0-from=- 2>/dev/null | tail -n 1 | cut -f1) > most_kib)); then
    echo "large data"
    truncate -s 0 "$work"/{databases,servers,data}
    writers=()
fi
[[ ! -s $work/databases && ! -s $work/servers && ! -s $work/data ]] || echo packed
# While its writers stand still, a copy of a database is what a crash would leave, and each recovers from that.
if ((${#writers[@]})); then
    trap 'kill -CONT "${writers[@]}" 2>/dev/null' EXIT
    kill -STOP "${writers[@]}" 2>/dev/null
fi
list_everything | tar -cSf "$work/data.tar" --hard-dereference --ignore-failed-read --warning=none \
    --exclude=postmaster.pid --verbatim-files-from -T - 2>"$work/log" || (($? == 1)) || {
    cat "$work/log"
    exit 1
}
