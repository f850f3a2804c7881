# shellcheck shell=bash
# The shell of the table in lanes.c, and of learning a lane. The C files have each function's body as SH_NAME. A body
# runs alone, so it cannot call another function, and it loses its indentation.

enter_empty_folder() {
    cd "$(mktemp -d)" || exit
}

enter_quietly() {
    cd "$(mktemp -d)" || exit
    exec 2>/dev/null
}

# The arguments are pairs: a file under the home folder, and its text, which is empty if there is to be no file. A copy
# of what was written tells whether it has changed, so that the workspace's own edits last until then.
write_settings() {
    cd || exit
    for ((; $#; )); do
        copy=.local/share/thimble/settings/${1//\//_}
        if [[ ! -f $copy || "$(<"$copy")" != "${2%$'\n'}" ]]; then
            mkdir -p "${copy%/*}" "$(dirname "$1")" && rm -f "$1" || exit
            [[ -z $2 ]] || printf %s "$2" >"$1" || exit
            printf %s "$2" >"$copy"
        fi
        shift 2
    done
}

# npm will not print a token, so this reads the files that npm names, as npm does.
# shellcheck disable=SC2016 # the dollar signs are JavaScript's
npm_ask() {
    npm config get globalconfig userconfig registry | node -e '
        const fs = require("fs"), env = process.env;
        const expand = (text) => text.replace(/\$\{([^}?]+)\??\}/g, (_, name) => env[name] ?? "");
        const parse = (text) => Object.fromEntries([...text.matchAll(/^\s*([^#;\s][^=\n]*?)\s*=[ \t]*(.*?)\s*$/gm)]
            .map(([, key, value]) => [expand(key), expand(value.replace(/^(["\x27])(.*)\1$|\s+[#;].*/, "$2"))]));
        const own = parse(fs.readFileSync(0, "utf8"));
        const read = (file) => (fs.existsSync(file) ? parse(fs.readFileSync(file, "utf8")) : {});
        const all = { ...read(own.globalconfig), ...read(own.userconfig) };
        for (const [name, value] of Object.entries(env)) {
            const key = /^npm_config_(.+)/i.exec(name)?.[1];
            if (key && value) all[key.startsWith("//") ? key : key.toLowerCase()] = value;
        }
        const login = (url) => {
            for (let at = url.replace(/^\w+:/, "").replace(/\/*$/, "/"); at.length > 2; at = at.replace(/([^/]+|\/)$/, "")) {
                const get = (key) => all[at + ":" + key];
                if (get("_authToken")) return "Bearer " + get("_authToken");
                if (get("_auth")) return "Basic " + get("_auth");
                if (get("username") && get("_password")) return "Basic " + btoa(get("username") + ":" + atob(get("_password")));
            }
            return "";
        };
        const print = (url, scope) => console.log([url, scope, login(url)].join("\t"));
        if (all.registry || login(own.registry)) print(all.registry || own.registry, "");
        for (const key in all) if (/^@.+:registry$/.test(key)) print(all[key], key.split(":")[0]);'
}

npm_download() {
    npm pack --fetch-retries=0 --prefer-online is-number@7.0.0
}

# Yarn has a default registry of its own, which its lock files name. npm asks it, since yarn would retry.
yarn_download() {
    grep -qs ^registry= ~/.npmrc ||
        npm pack --fetch-retries=0 --prefer-online --registry "$(yarn --silent config get registry)" is-number@7.0.0
}

pip_ask() {
    settings=$(python3 -m pip config list)
    get() { sed -n "s/^[^=]*\.$1='\(.*\)'$/\1/p" <<<"$settings" | head -1; }
    get index-url
    get extra-index-url | sed 's/\\n/ /g' | awk '{ for (i = 1; i <= NF; i++) print $i "\textra" i }'
}

# Only at this verbosity does pip say that it was refused.
pip_download() {
    pip download -vv --no-input --no-deps --no-cache-dir --retries 0 --only-binary :all: six==1.16.0
}

go_ask() {
    { go env GOPROXY || echo "$GOPROXY"; } | sed 's/[,|].*//' | grep ://
}

go_download() {
    GOPROXY=$(go env GOPROXY | sed 's/,direct$//') go mod download github.com/google/uuid@v1.6.0
}

# Cargo's own command for this is unstable and prints no token, and the machine may have its settings but no cargo.
cargo_ask() {
    python3 -c '
        import os, pathlib, tomllib
        home = pathlib.Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
        read = lambda name: next((tomllib.loads(file.read_text("utf-8-sig")) for file in (home / name, home / f"{name}.toml") if file.is_file()), {})
        config, saved = read("config"), read("credentials").get("registries", {})
        sources, named = config.get("source", {}), config.get("registries", {})
        variable = lambda name, key: os.environ.get(f"CARGO_REGISTRIES_{name}_{key}".upper().replace("-", "_"))
        get = lambda name, key: variable(name, key) or saved.get(name, {}).get(key) or named.get(name, {}).get(key, "")
        main = sources.get("crates-io", {}).get("replace-with")
        rows = [(sources.get(main, {}).get("registry") or get(main, "index"), "", main)] if main else []
        rows += [(get(name, "index"), name, name) for name in named if name != main]
        [print(url[7:], scope, get(name, "token"), sep="\t") for url, scope, name in rows if url.startswith("sparse+")]'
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

# Offline, Maven names the repository that it would have asked. The server with the same id has its login.
maven_ask() {
    read -r id url < <(MAVEN_OPTS="$MAVEN_OPTS -XX:TieredStopAtLevel=1" \
        mvn --batch-mode --offline -Dmaven.repo.local=repository validate |
        sed -n 's/.*Cannot access \([^ (]*\) (\([^)]*\)) in offline mode.*/\1 \2/p')
    printf '%s\t\t' "$url"
    python3 -c '
        import base64, os, re, sys, xml.etree.ElementTree as xml
        servers = xml.parse(os.path.expanduser("~/.m2/settings.xml")).findall(".//{*}server")
        server = next(server for server in servers if server.findtext("{*}id") == sys.argv[1])
        get = lambda name: re.sub(r"\$\{env\.(\w+)\}", lambda found: os.environ[found[1]], server.findtext("{*}" + name))
        print("Basic", base64.b64encode((get("username") + ":" + get("password")).encode()).decode())' "$id"
}

maven_download() {
    MAVEN_OPTS="$MAVEN_OPTS -XX:TieredStopAtLevel=1" mvn --batch-mode --update-snapshots validate
}

# The daemon stays for the next try, so it must not remember that a name was refused.
# Without JAVA_HOME, which names the machine's JDK, Gradle takes the one that was chosen for it from PATH.
gradle_prepare() {
    unset JAVA_HOME
    echo 'org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -Dsun.net.inetaddr.negative.ttl=0' >gradle.properties
    echo 'systemProp.org.gradle.internal.repository.max.tentatives=1' >>gradle.properties
    echo 'java.security.Security.setProperty("networkaddress.cache.negative.ttl", "0")' >settings.gradle
}

gradle_download_library() {
    echo 'buildscript { repositories { mavenCentral() }; dependencies { classpath "org.opentest4j:opentest4j:1.3.0" } }' >build.gradle
    gradle --quiet help
}

# Only the portal has this plug-in, and it sends a client to another host for its files.
gradle_download_plugin() {
    echo 'plugins { id "com.dorongold.task-tree" version "2.1.1" apply false }' >build.gradle
    gradle --quiet help
}

gradle_download_distribution() {
    gradle --quiet --offline wrapper || exit
    url=$(sed -n 's/\\//g; s/^distributionUrl=//p' gradle/wrapper/gradle-wrapper.properties)
    curl --fail --silent --show-error --location --range 0-0 --output /dev/null "$url"
}

composer_ask() {
    COMPOSER_ALLOW_SUPERUSER=1 composer config --global --list --no-interaction |
        sed -n 's/^\[repositories\..*\.url\] //p' | head -1
}

composer_download() {
    echo '{"require": {"psr/log": "1.1.4"}, "config": {"notify-on-install": false, "audit": {"block-insecure": false}}}' >composer.json
    COMPOSER_NO_AUDIT=1 composer install --no-interaction --no-cache --prefer-dist
}

rubygems_ask() {
    ruby -rbundler -e 'default = Gem.default_sources.first
        puts [Bundler.settings.mirror_for(default).to_s, *Gem.sources.to_a].find { |url| url != default }'
}

gem_download() {
    gem install abbrev --version 0.1.2 --install-dir gems --no-document
}

bundler_download() {
    printf 'source Gem.default_sources.first\ngem "abbrev", "0.1.2"\n' >Gemfile
    BUNDLE_PATH=gems BUNDLE_RETRY=0 bundle install
}

deno_ask() {
    echo "$JSR_URL"
}

deno_download() {
    DENO_NO_UPDATE_CHECK=1 deno cache --reload jsr:@std/bytes@1.0.2
}

# Prints the Authorization for the host $1.
netrc_ask() {
    python3 -c '
        import base64, netrc, os, sys
        user, _, password = netrc.netrc(os.environ.get("NETRC") or os.path.expanduser("~/.netrc")).hosts[sys.argv[1]]
        print("Basic", base64.b64encode(f"{user}:{password}".encode()).decode())' "$1"
}

conda_forge_ask() {
    micromamba config list --json --all channel_alias custom_channels mirrored_channels |
        jq -r '.mirrored_channels["conda-forge"][0]? //
            (.custom_channels["conda-forge"] // .channel_alias | rtrimstr("/")) + "/conda-forge"'
}

# micromamba would fetch the whole index.
conda_forge_download() {
    curl --fail --silent --show-error --location --head "$1/noarch/repodata.json"
}
