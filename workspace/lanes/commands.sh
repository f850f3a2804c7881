# shellcheck shell=bash
# The shell of the table in ecosystems.c, which has each function's body as SH_NAME. A body runs alone, so it cannot call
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

npm_has_lock() {
    [ -f package-lock.json ] || [ -f npm-shrinkwrap.json ]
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

maven_is_spring_boot() {
    grep -q spring-boot-maven-plugin pom.xml
}

# The ignore file keeps the build out of commits in a project that builds elsewhere.
cmake_setup() {
    [ -d build ] || { mkdir build && echo '*' > build/.gitignore; }; cmake -S . -B build
}

cmake_check() {
    cmake --build build --parallel "$(nproc)" && ctest --test-dir build --output-on-failure --no-tests=error
}
