# shellcheck shell=bash disable=SC2154

make_data() {
    mkdir "$1"
}

# Sleep ends the server without warning, so it logs each write.
serve() {
    exec setsid redis-server --port "$port" --dir "$data" --appendonly yes --requirepass "$password"
}

is_ready() {
    [[ $(env ${password:+"REDISCLI_AUTH=$password"} redis-cli -p "$port" ping) == PONG ]]
}

# The password is given at each start.
declare_account() {
    :
}

[[ $(redis-server --version) =~ v=([0-9]+) ]]
main "redis-${BASH_REMATCH[1]}" TERM
