# shellcheck shell=bash disable=SC2034
# Comes before each server's script, which defines make_data, serve, is_ready and declare_account, and then calls main.
set -euo pipefail
action=$1 version=$2 port=$3 user=$4 password=$5 database=$6 root_password=$7
shift 7
hosts=("$@")
# In memory, so that a wake and a copy of the disk begin without it.
running=/run/thimble/service-$port
pause_s=0.01

fail_with_log() {
    tail -n 20 "$data.log"
    exit 1
}

# /etc/hosts is a link to this file.
add_host_names() {
    local name known file=/run/thimble/hosts
    for name in "${hosts[@]}"; do
        [[ $name =~ ^[A-Za-z0-9_][A-Za-z0-9_.-]*$ ]] || continue
        known=$(<"$file")
        [[ $'\n'$known$'\n' != *$'\n'"127.0.0.1 $name"$'\n'* ]] || continue
        printf '%s\n' "$known" "127.0.0.1 $name" >"$file.$$"
        mv "$file.$$" "$file"
    done
}

is_running() {
    [[ -f $running ]] && read -r pid stop_signal running_data <"$running" && kill -0 "$pid" 2>/dev/null
}

stop() {
    is_running || return 0
    kill "-$stop_signal" "$pid"
    while kill -0 "$pid" 2>/dev/null; do sleep 0.02; done
}

# Data that was cut off half way never gets its name.
ensure_data() {
    [[ ! -d $data ]] || return 0
    rm -rf "$data.new" "$data".declared-*
    mkdir -p "${data%/*}"
    make_data "$data.new" >"$data.log" 2>&1 || fail_with_log
    mv "$data.new" "$data"
}

start() {
    if (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; then
        echo "another program already listens on port $port"
        exit 1
    fi
    ensure_data
    : >"$running.ready"
    serve </dev/null >"$data.log" 2>&1 &
    pid=$!
    echo "$pid $1 $data" >"$running"
    # The supervisor need not wait to see whether it ends.
    kill -USR1 "$PPID"
}

# Reading a pipe that stays empty is a pause that starts no program.
await_ready() {
    # One that was ready once may since refuse this repository's password.
    [[ ! -s $running.ready ]] || return 0
    until is_ready &>/dev/null; do
        kill -0 "$pid" 2>/dev/null || fail_with_log
        read -rt "$pause_s" || true
    done <> <(:)
    echo yes >"$running.ready"
}

# Takes the name of the data's folder, and the signal that shuts the server down. Repositories that share a workspace
# and a port share the server, each with its own account.
main() {
    data=$XDG_STATE_HOME/thimble/services/$1-$port
    if [[ $action == stop ]]; then
        stop
        return
    fi
    if ! is_running || [[ $running_data != "$data" ]]; then
        stop
        start "$2"
    fi
    [[ $action != launch ]] || return 0
    # These take their time while the server starts.
    add_host_names
    local digest
    digest=$(printf '%s\0' "$user" "$password" "$database" "$root_password" | md5sum)
    await_ready
    [[ -f $data.declared-${digest%% *} ]] || {
        declare_account
        : >"$data.declared-${digest%% *}"
    }
}
