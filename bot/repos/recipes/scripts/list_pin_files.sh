# shellcheck shell=bash
# Prints the tracked files with these names that lie one to three folders deep: name by name, the shallowest first.
for name; do specs+=(':(glob)'{'*','*/*','*/*/*'}"/$name"); done
mapfile -t paths < <(git -c core.quotePath=false ls-files -- "${specs[@]}" 2>/dev/null)
for name; do
    for slashes in / // ///; do
        for path in "${paths[@]}"; do
            [[ $path != */"$name" || ${path//[!\/]/} != "$slashes" ]] || printf '%s\n' "$path"
        done
    done
done
