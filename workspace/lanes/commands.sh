# shellcheck shell=bash
# The shell of the table in lanes.c, which has each function's body as SH_NAME. A body runs alone, so it cannot call
# another function. Those that a recipe shows to people are continued lines, so that they come out as one.

# `npm init` writes a test script that only fails, which is no check.
node_has_test_script() {
    jq -e '.scripts.test | strings | contains("no test specified") | not' package.json
}

node_has_dev_script() {
    jq -e '.scripts.dev | strings' package.json
}

node_has_start_script() {
    jq -e '.scripts.start | strings' package.json
}

pnpm_has_lock() {
    [ -f pnpm-lock.yaml ]
}

yarn_has_berry_lock() {
    grep -qs '^__metadata:' yarn.lock
}

yarn_has_lock() {
    [ -s yarn.lock ]
}

# Yarn has a default registry of its own, which its lock files name. npm asks it, since yarn would retry.
yarn_download() {
    grep -qs ^registry= ~/.npmrc ||
        npm pack --fetch-retries=0 --prefer-online --registry "$(yarn --silent config get registry)" is-number@7.0.0
}

npm_has_lock() {
    [ -f package-lock.json ] || [ -f npm-shrinkwrap.json ]
}

npm_ask_registry() {
    npm config list | sed -n 's/^registry = "\(.*\)".*/\1/p'
}

python_has_tests() {
    find . -name '.?*' -prune -o -name node_modules -prune -o \( -name 'test_*.py' -o -name '*_test.py' \) -print |
        grep -q .
}

python_is_package() {
    [ -f setup.py ] || grep -qsE '^\[(project|build-system)\]' pyproject.toml
}

python_is_django() {
    [ -f manage.py ]
}

python_is_django_without_pytest() {
    [ -f manage.py ] && ! grep -qsi pytest pyproject.toml setup.cfg pytest.ini ./*.txt
}

python_is_flask() {
    grep -qs 'Flask(' app.py wsgi.py
}

python_is_fastapi() {
    grep -qs 'FastAPI(' main.py
}

uv_locks_pytest() {
    grep -q '^name = "pytest"' uv.lock
}

pip_install_requirements() {
    for file in requirements.txt requirements[-_]{dev,test}.txt {dev,test}[-_]requirements.txt; do \
        [ ! -f "$file" ] || pip install -r "$file" || exit; done
}

# pip only warns of an extra that the project does not have.
pip_install_package() {
    pip install -e '.[dev,test,tests]'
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

maven_is_spring_boot() {
    grep -q spring-boot-maven-plugin pom.xml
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

# The ignore file keeps the build out of commits in a project that builds elsewhere.
cmake_setup() {
    [ -d build ] || { mkdir build && echo '*' > build/.gitignore; }; cmake -S . -B build
}

cmake_check() {
    cmake --build build --parallel "$(nproc)" && ctest --test-dir build --output-on-failure --no-tests=error
}
