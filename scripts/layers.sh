#!/usr/bin/env bash
# Refuses, in the given C files, an include that points upwards and SQL outside bot/store/.
set -euo pipefail

# From the top down. Folders on one line do not use each other.
LAYERS='cli
admin
bot/app
bot/chat
bot/triggers
bot/agent
bot/tools
bot/review
bot/skills bot/mcp_servers
bot/repos
bot/mcp
bot/workspaces
bot/policy
bot/conversation
bot/config
bot/store
git screenshots
declared
workspace
base'

awk -v layers="$LAYERS" '
function folder(path, parts) {
    split(path, parts, "/")
    return parts[1] == "bot" ? parts[1] "/" parts[2] : parts[1]
}
function refuse(why) {
    printf "%s:%d: %s\n", FILENAME, FNR, why
    status = 1
}
BEGIN {
    for (line = split(layers, lines, "\n"); line > 0; line--)
        for (i = split(lines[line], names, " "); i > 0; i--)
            depth[names[i]] = line
}
FNR == 1 {
    own = folder(FILENAME)
    if (!(own in depth)) refuse(own " has no place in scripts/layers.sh")
}
/^[ \t]*#[ \t]*include/ {
    split($0, parts, /["<>]/)
    used = folder(parts[2])
    if (used != own && (used in depth) && depth[used] <= depth[own]) refuse(own " may not include from " used)
    else if (/"/ && parts[2] ~ /\.\./) refuse("name the header from the top folder")
    else if (own != "bot/store" && parts[2] ~ /^(sqlite3|bot\/store\/(sql|internal))\.h$/) refuse("SQL belongs in bot/store")
}
END { exit status }
' "$@"
