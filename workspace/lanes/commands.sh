# shellcheck shell=bash
# The shell of the table in ecosystems.c, which has each function's body as SH_NAME. A body runs alone, so it cannot
# call another function. Lines lose their indentation, and continued lines are joined.

pip_install_more_requirements() {
    for file in requirements[-_]{dev,test,tests}.txt {dev,test}[-_]requirements.txt \
        requirements/{base,common,local,dev,development,test,tests,testing}.txt; do
        [ ! -f "$file" ] || { echo "pip install -r $file" && pip install -r "$file"; } || exit
    done
}

# pip only warns of an extra that the project does not have.
pip_install_package() {
    pip install -e '.[dev,test,tests,testing]'
}

# An application's pyproject.toml often has no package to build. Every Python has a reader of TOML inside its pip.
pip_install_dependencies() {
    {
        echo 'The project cannot be built as a package, so only its dependencies are installed.'
        list=$(mktemp)
        python -c 'from pip._vendor import tomli; \
            project = tomli.load(open("pyproject.toml", "rb")).get("project", {}); \
            extras = project.get("optional-dependencies", {}); \
            wanted = sum((extras.get(name, []) for name in ("dev", "test", "tests", "testing")), []); \
            wanted = [each for each in wanted if not each.startswith(project.get("name", "") + "[")]; \
            print(*project.get("dependencies", []), *wanted, sep="\n")' >"$list" &&
            pip install -r "$list"
    }
}

# Beside a group for tests, `dev` is a convenience, whose tools may need a newer Python.
pip_install_groups() {
    groups=$(python -c 'from pip._vendor import tomli; \
        groups = tomli.load(open("pyproject.toml", "rb")).get("dependency-groups", {}); \
        print(*(name for name in ("test", "tests", "testing", "dev") if name in groups))') || exit
    [ -z "$groups" ] || pip install --quiet 'pip>=25.1' || exit
    for group in $groups; do
        pip install --group="$group" || [[ $group == dev && $groups != dev ]] || exit
    done
}

# Groups for tests may be optional, and an application has no package of its own to install.
poetry_install() {
    mapfile -t groups < <(sed -nE 's/^\[tool\.poetry\.group\.(dev|tests?|testing)\].*/--with=\1/p' pyproject.toml)
    poetry install --no-interaction --no-root --all-extras "${groups[@]}" || exit
    poetry install --no-interaction --only-root || echo 'The project itself is not installed as a package.'
}

# Tests may load what the package builds. A build that is committed stays as it is.
# shellcheck disable=SC2154
node_build() {
    ! git check-ignore -q dist/ || "$client" run build 2>&1 | tail -n 5
}

# Tests may bring their own schema, so a failure only shows its last lines.
# shellcheck disable=SC2154
node_migrate() {
    script=$(node -p 'const all = require("./package.json").scripts ?? {}; \
        ["db:migrate", "migrate", "migrate:latest", "migrate:up", "migration:run"].find((name) => all[name]) ?? ""')
    tool() { [ -x "node_modules/.bin/$1" ] && "node_modules/.bin/$1" "${@:2}"; }
    schema=$(git ls-files 'prisma/schema.prisma' '*/prisma/schema.prisma' | head -n 1)
    if [ -n "$schema" ]; then
        if [ -d "${schema%/*}/migrations" ]; then apply=(migrate deploy); else apply=(db push); fi
        tool prisma generate --schema "$schema" && tool prisma "${apply[@]}" --schema "$schema"
    elif [ -n "$script" ]; then
        "$client" run "$script"
    elif compgen -G 'knexfile.*' >/dev/null; then
        tool knex migrate:latest
    elif compgen -G 'drizzle.config.*' >/dev/null; then
        tool drizzle-kit migrate
    elif [ -f .sequelizerc ] || [ -d migrations ]; then
        tool sequelize db:migrate
    fi </dev/null 2>&1 | tail -n 3
}

alembic_migrate() {
    alembic upgrade head 2>&1 | tail -n 3
}

django_migrate() {
    manage.py migrate --noinput 2>&1 | tail -n 3
}

django_collect_static() {
    manage.py collectstatic --noinput 2>&1 | tail -n 1
}

# Flask finds app.py, wsgi.py, a package `app` and what FLASK_APP names. Any other is looked for, the shallowest first.
flask_serve() {
    if [ -z "${FLASK_APP:-}" ] && ! grep -qs FLASK_APP .flaskenv .env && [ ! -f app.py ] && [ ! -f wsgi.py ]; then
        file=$(git grep -lE --untracked '^[a-z_]+ = (Flask|create_app)\(|^def create_app\(' -- '*.py' ':!test*' ':!doc*' |
            awk -F/ '{ print NF, $0 }' | sort -n | head -n 1 | cut -d' ' -f2-)
        export FLASK_APP=$file
    fi
    [ ! -f migrations/alembic.ini ] || python -m flask db upgrade 2>&1 | tail -n 3
    python -m flask run --debug ${PORT:+"--port=$PORT"}
}

# The application is the shallowest variable that FastAPI or a factory is assigned to.
fastapi_serve() {
    found=$(git grep -E --untracked '^\w+(: \w+)? = (\w+\.)?(FastAPI|\w+_app(lication)?)\(' -- '*.py' ':!test*' ':!doc*' |
        awk -F'[: ]' '{ print gsub("/", ".", $1), $1 ":" $2 }' | sort -n | head -n 1 | cut -d' ' -f2)
    [ -n "$found" ] || { echo 'No module assigns a FastAPI application to a variable.' && exit 1; }
    [ ! -f alembic.ini ] || python -m alembic upgrade head 2>&1 | tail -n 3
    export PYTHONPATH=src${PYTHONPATH:+:$PYTHONPATH}
    python -c "__import__('${found%.py:*}')" || exit # or the reloader would outlive the failure
    python -m uvicorn "${found/.py:/:}" --reload ${PORT:+"--port=$PORT"}
}

# Of several programs, one that is named like a server comes first, and then the shallowest.
go_serve() {
    sources=('*.go' ':!*_test.go' ':!*example*' ':!*testdata*' ':!vendor')
    main=$(git grep -l --untracked '^func main()' -- "${sources[@]}" |
        awk -F/ '{ print NF - 9 * /serve|web|api/, "./" $0 }' | sort -n | head -n 1 | cut -d' ' -f2-)
    if [ -z "$main" ] || ! git grep -qE --untracked 'ListenAndServe|http\.Server\b|\b(gin|echo|fiber)\.(New|Default)\(' -- "${sources[@]}"; then
        echo 'No program of this module serves HTTP.'
        exit 1
    fi
    go run "${main%/*}"
}

laravel_make_key() {
    [ -f .env ] || { cp .env.example .env && php artisan key:generate; }
}

# Its pages fail without a database, and without built assets.
laravel_serve() {
    ! grep -qs '^DB_CONNECTION=sqlite' .env || touch database/database.sqlite
    php artisan migrate --force 2>&1 | tail -n 3
    [ ! -f package.json ] || npm run build --if-present 2>&1 | tail -n 3
    php artisan serve ${PORT:+"--port=$PORT"}
}

rails_prepare() {
    [ ! -f config/database.yml ] || RAILS_ENV='test' bundle exec rails db:test:prepare
}

rails_serve() {
    [ ! -f config/database.yml ] || bundle exec rails db:prepare 2>&1 | tail -n 3
    bundle exec rails server
}

ruby_run_tests() {
    bundle exec ruby -Ilib -Itest -Ispec -e 'Dir["{test,spec}/**/{test_*,*_test,*_spec}.rb"].each { |f| require "./#{f}" }'
}

# The ignore file keeps the build out of commits in a project that builds elsewhere. Tests are often an option.
cmake_setup() {
    [ -d build ] || { mkdir build && echo '*' >build/.gitignore; }
    mapfile -t options < <(grep -oE '\b([A-Z0-9]+_)*(BUILD|ENABLE|WITH)_(UNIT_?)?TEST(S|ING)\b' CMakeLists.txt | sed 's/.*/-D&=ON/')
    cmake -S . -B build "${options[@]}"
}

cmake_check() {
    cmake --build build --parallel "$(nproc)" && ctest --test-dir build --output-on-failure --no-tests=error
}
