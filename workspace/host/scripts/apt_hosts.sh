# shellcheck shell=bash
# Prints the hosts that apt's sources name, as the gateway takes them.
grep -Rhs '^[^#]' /etc/apt/{sources.list,sources.list.d,mirrors} | jq --raw-input --null-input '
    [inputs | capture("(?<scheme>https?)://([^/ ]*@)?(?<host>[A-Za-z][A-Za-z0-9.-]*)(:(?<port>[0-9]+))?"; "g")
        | (if .port then .port | tonumber else 80, 443 end) as $port
        | {host: (.host | ascii_downcase), port: $port, internal: true}]
    | unique'
