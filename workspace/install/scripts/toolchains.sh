# shellcheck shell=bash
# Runs in a workspace, with the programs to look for as $1 and then the --bind folders. Prints lines of tab-separated fields:
#   path FOLDER                                  goes on PATH, in this order and ahead of the system's
#   toolchain TOOL VERSION FOLDER [NAME VALUE]   one for each version, the default first, with the variable it needs
#   env NAME VALUE                               the default's variable
shopt -s nullglob
read -ra programs <<<"$1"
shift
IFS=$'\t'
system_path=$PATH
first=()  # on PATH
others=() # for pinned versions, and on PATH for a tool that is found nowhere else

for folder in "$@"; do
    nested=("$folder"/*/bin)
    if [[ -d $folder/bin ]]; then
        first+=("$folder/bin")
    elif ((${#nested[@]})); then
        others+=("${nested[@]}")
    else
        first+=("$folder")
    fi
done
others+=(/usr/local/{go,cargo,maven}*/bin /usr/local/rustup/toolchains/*/bin /usr/lib/{go-*,jvm/*,postgresql/*}/bin)
((${#others[@]} == 0)) || mapfile -t others < <(printf '%s\n' "${others[@]}" | sort -rV)

use_first() {
    local IFS=:
    PATH=${first[*]}${first[*]:+:}$system_path
}

version_of() {
    local text version
    case $1 in
    go) text=$(GOTOOLCHAIN=local "$2" version) ;;
    java) text=$("$2" -Xint -version 2>&1) && text=${text#*\"} && text=${text%%\"*} && text=${text#1.} ;;
    composer) text=$("$2" --version --no-plugins --no-interaction) ;;
    *) text=$(MAVEN_OPTS=-XX:TieredStopAtLevel=1 "$2" --version 2>&1) ;;
    esac 2>/dev/null && [[ $text =~ ([0-9]+(\.[0-9]+)+) || $text =~ ([0-9]+) ]] || return
    version=${BASH_REMATCH[1]}
    [[ ! ${text,,} =~ (nightly|beta|pypy|jruby|truffleruby) ]] || version+=-${BASH_REMATCH[1]}
    echo "$version"
}

variable_for() {
    local root=${2%/bin/*}
    case $1 in
    node) [[ ! -f $root/include/node/node.h ]] || echo "npm_config_nodedir$IFS$root" ;;
    java) echo "JAVA_HOME$IFS$root" ;;
    esac
}

survey() {
    local tool=$1 program=$2 candidates candidate real version variable seen=$IFS
    # The virtual environment hides every other Python, and it is made from the system's.
    mapfile -t candidates < <([[ $tool != python ]] || PATH=$system_path:$PATH; type -ap "$program")
    for candidate in "${candidates[@]}" "${others[@]/%//$program}"; do
        [[ -f $candidate ]] || continue
        real=$(readlink -f "$candidate")
        [[ $seen != *"$IFS$real$IFS"* ]] || continue
        version=$(version_of "$tool" "$candidate") || continue
        variable=$(variable_for "$tool" "$real")
        if [[ $seen == "$IFS" ]]; then
            [[ -z $variable ]] || echo "env$IFS$variable"
            ((${#candidates[@]})) || { first+=("${candidate%/*}") && use_first; }
        fi
        seen+=$real$IFS
        # A program that is linked into a shared folder is pinned by its own, which hides no other tool's pin.
        [[ $real != */bin/$program ]] || candidate=$real
        echo "toolchain$IFS$tool$IFS$version$IFS${candidate%/*}${variable:+$IFS$variable}"
    done
}

use_first
for tool in "${programs[@]}"; do
    survey "$tool" "${tool/#python/python3}"
done
for folder in "${first[@]}"; do
    echo "path$IFS$folder"
done
