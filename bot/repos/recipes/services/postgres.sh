# shellcheck shell=bash disable=SC2034,SC2154
# As in PostgreSQL's image, the declared user is a superuser, and only TCP asks for the password.
unset "${!PG@}"

make_data() {
    initdb --pgdata "$1" --no-sync --encoding UTF8 --locale C.UTF-8 --auth-local trust --auth-host md5
}

# Without fsync, the recovery after a sleep is quick, and so is a start with few buffers.
# Filling each new file of the log with zeros serves only a server that does fsync.
# Debian's clients look for the socket in /run, the others in /tmp.
serve() {
    rm -f "$data/postmaster.pid" "/tmp/.s.PGSQL.$port"{,.lock}
    local options=(-c fsync=off -c full_page_writes=off -c shared_buffers=32MB)
    ((${major%.*} < 12)) || options+=(-c wal_init_zero=off)
    exec setsid postgres -D "$data" -p "$port" -k /run/postgresql,/tmp "${options[@]}"
}

# Since version 10 the server notes it in this file. Asking it instead would take the processor from it as it starts.
is_ready() {
    if [[ $major == 9.* ]]; then
        pg_isready --quiet --host /run/postgresql --port "$port" --dbname postgres
    else
        local lines
        mapfile -t lines <"$data/postmaster.pid" && [[ ${lines[0]:-} == "$pid" && ${lines[7]:-} == ready* ]]
    fi
}

# SCRAM, the default since version 14, makes each connection hash the password thousands of times.
declare_account() {
    [[ -n $password ]] || sed -i 's/md5$/trust/' "$data/pg_hba.conf"
    psql --no-psqlrc --quiet --host /run/postgresql --port "$port" --dbname postgres --output /dev/null \
        -v ON_ERROR_STOP=1 -v "user=${user:-postgres}" -v "password=$password" -v "name=${database:-postgres}" <<'SQL'
SET client_min_messages = error;
SELECT set_config('password_encryption', 'md5', false) WHERE current_setting('password_encryption') = 'scram-sha-256';
SELECT format('CREATE ROLE %I', :'user') WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :'user') \gexec
SELECT format('ALTER ROLE %I SUPERUSER LOGIN PASSWORD %L', :'user', nullif(:'password', '')) \gexec
SELECT format('CREATE DATABASE %I OWNER %I', :'name', :'user')
    WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'name') \gexec
SELECT pg_reload_conf();
SQL
}

# The format of the data changes with the major version.
[[ ${version:-$(postgres --version)} =~ (9\.)?[0-9]+ ]]
major=${BASH_REMATCH[0]}
[[ $major == 9.* ]] || pause_s=0.002
main "postgres-$major" INT
