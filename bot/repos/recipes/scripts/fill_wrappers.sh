# shellcheck shell=bash
# Puts the supplied Gradle or Maven where a project's wrapper looks for its download, which may be out of reach.
# A wrapper that looks elsewhere downloads as usual.

url_in() {
    sed -nE 's/\r$//; s/\\//g; s/^distributionUrl *= *//p' "$1"
}

# The folder is named by the URL's MD5 digest, in base 36.
fill_gradle() {
    local url=$1 zip=${1##*/} program jar digest folder
    program=$(command -v gradle) && program=$(realpath "$program") || return
    jar=$(find "${program%/bin/*}" -maxdepth 4 -path '*/lib/gradle-launcher-*.jar' -print -quit)
    digest=$(python3 -c 'import hashlib, sys
number, text = int(hashlib.md5(sys.argv[1].encode()).hexdigest(), 16), ""
while number:
    number, digit = divmod(number, 36)
    text = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + text
print(text)' "$url") || return
    folder=${GRADLE_USER_HOME:-$HOME/.gradle}/wrapper/dists/${zip%.zip}/$digest
    [[ $jar && (-L $folder/supplied || ! -e $folder/$zip.ok) ]] || return
    mkdir -p "$folder" && ln -sfn "${jar%/lib/*}" "$folder/supplied" && touch "$folder/$zip.ok"
}

# The folder is named by Java's hash of the URL, in hexadecimal.
fill_maven() {
    local url=$1 zip=${1##*/} program hash=0 code at folder
    program=$(command -v mvn) || return
    for ((at = 0; at < ${#url}; at++)); do
        printf -v code %d "'${url:at:1}"
        hash=$(((hash * 31 + code) & 0xffffffff))
    done
    printf -v folder '%s/wrapper/dists/%s/%x' "${MAVEN_USER_HOME:-$HOME/.m2}" "${zip%-bin.*}" "$hash"
    [[ -L $folder/bin/mvn || ! -e $folder ]] && mkdir -p "$folder/bin" && ln -sf "$program" "$folder/bin/mvn"
}

git ls-files -z -- '*gradle-wrapper.properties' '*maven-wrapper.properties' | while IFS= read -rd '' file; do
    url=$(url_in "$file")
    if [[ $file == *gradle-wrapper.properties ]]; then fill_gradle "$url"; else fill_maven "$url"; fi
done
exit 0
