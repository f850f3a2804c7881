# shellcheck shell=bash
# The shell of the table in lanes.c, which has each function's body as SH_NAME. A body runs alone, so it cannot call
# another function.

# Yarn has a default registry of its own, which its lock files name. npm asks it, since yarn would retry.
yarn_download() {
    grep -qs ^registry= ~/.npmrc ||
        npm pack --fetch-retries=0 --prefer-online --registry "$(yarn --silent config get registry)" is-number@7.0.0
}

npm_ask_registry() {
    npm config list | sed -n 's/^registry = "\(.*\)".*/\1/p'
}

pip_ask_registry() {
    python3 -m pip config list | sed -n "s/^[^=]*\.index-url='\(.*\)'$/\1/p"
}

go_ask_registry() {
    go env GOPROXY | sed 's/[,|].*//' | grep ://
}

go_download() {
    GOPROXY=$(go env GOPROXY | sed 's/,.*//') go mod download github.com/google/uuid@v1.6.0
}

# `cargo config` is still marked unstable.
cargo_ask_registry() {
    get() { RUSTC_BOOTSTRAP=1 cargo -Z unstable-options config get --format json-value "$1" | tr -d '"'; }
    name=$(get source.crates-io.replace-with)
    [ -z "$name" ] || { get "source.$name.registry"; get "registries.$name.index"; } | sed 's/^sparse+//'
}

cargo_download() {
    printf '[package]\nname = "probe"\nversion = "0.0.0"\n[lib]\npath = "lib.rs"\n' >Cargo.toml
    printf '[dependencies]\nitoa = "=1.0.9"\n' >>Cargo.toml
    CARGO_REGISTRIES_CRATES_IO_PROTOCOL=sparse CARGO_NET_RETRY=0 cargo fetch
}

# Resolving a parent is the smallest download that Maven makes: any goal would fetch a plug-in first.
maven_write_small_pom() {
    echo '<project><modelVersion>4.0.0</modelVersion><parent><groupId>org.apache</groupId>
        <artifactId>apache</artifactId><version>33</version><relativePath/></parent>
        <artifactId>probe</artifactId><packaging>pom</packaging></project>' >pom.xml
}

# Offline, Maven names the repository that it would have asked.
maven_ask_registry() {
    MAVEN_OPTS="$MAVEN_OPTS -XX:TieredStopAtLevel=1" mvn --batch-mode --offline -Dmaven.repo.local=repository validate |
        sed -n 's/.*Cannot access [^(]*(\([^)]*\)) in offline mode.*/\1/p'
}

maven_download() {
    MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --batch-mode --update-snapshots validate
}
