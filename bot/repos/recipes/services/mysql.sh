# shellcheck shell=bash disable=SC2154
# As in MySQL's image, root may do anything, and the declared user owns the declared database.
unset "${!MYSQL_@}"
socket=/run/thimble/mysql-$port.sock
small=(--loose-innodb-redo-log-capacity=16M --skip-log-bin --performance-schema=OFF --loose-mysqlx=OFF)

# The workspace's own user needs no password, so that an account can be declared whatever root's has become.
make_data() {
    printf "CREATE USER '%s'@localhost;\nGRANT ALL ON *.* TO '%s'@localhost WITH GRANT OPTION;\n" "$USER" "$USER" >"$1.sql"
    mysqld --no-defaults --initialize-insecure --datadir="$1" --init-file="$1.sql" "${small[@]}" && rm "$1.sql"
}

# A client that is given `localhost` looks for the socket at one of these places.
serve() {
    mkdir -p /run/mysqld
    ln -sf "$socket" /run/mysqld/mysqld.sock
    ln -sf "$socket" /tmp/mysql.sock
    exec setsid mysqld --no-defaults --datadir="$data" --port="$port" --socket="$socket" --pid-file="$socket.pid" \
        --skip-name-resolve --innodb-flush-log-at-trx-commit=2 "${small[@]}"
}

client() {
    mysql --no-defaults --socket="$socket" --user="$USER" "$@"
}

is_ready() {
    client --execute 'SELECT 1'
}

# Prints $2 between the quotes $1.
quoted() {
    printf '%s' "$1${2//"$1"/"$1$1"}$1"
}

# Takes the name, the password and what the account owns.
account() {
    local host name
    for host in localhost %; do
        name="$(quoted "'" "$1")@'$host'"
        echo "CREATE USER IF NOT EXISTS $name; ALTER USER $name IDENTIFIED BY $(quoted "'" "$2");"
        [[ -z $3 ]] || echo "GRANT ALL ON $3.* TO $name WITH GRANT OPTION;"
    done
}

declare_account() {
    local name=${database:+$(quoted '`' "$database")}
    {
        [[ -z $name ]] || echo "CREATE DATABASE IF NOT EXISTS $name;"
        account root "$root_password" '*'
        [[ ${user:-root} == root ]] || account "$user" "$password" "$name"
    } | client --binary-mode --init-command="SET sql_mode = 'NO_BACKSLASH_ESCAPES'"
}

[[ ${version:-$(mysqld --no-defaults --version)} =~ ([0-9]+\.[0-9]+) ]]
main "mysql-${BASH_REMATCH[1]}" TERM
