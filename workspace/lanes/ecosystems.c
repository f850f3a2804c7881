#include "workspace/lanes/ecosystems.h"

#include <glib.h>

#include "commands.sh.h"

#define NODE_MIGRATE(client) "client=" client "\n" SH_NODE_MIGRATE "\n"

/* The client then says where the fault is. */
#define INVALID_JSON(file, command) \
    { \
        "@invalid-" file, command, "echo '" file " is not valid JSON.'\n" command \
    }

#define NODE_PROJECT(client) \
    .name = client, .family = "node", .program = client, .lanes = {"npm"}, .markers = {"package.json"}, \
    .gathers_if = "@tests-packages", .end_to_end_if = "@tests-in-browser", \
    .prepare = {{"@build-script @main-in-dist", client " run build", "client=" client "\n" SH_NODE_BUILD}, \
                {"@node-migrations", client " run <the migrations>", NODE_MIGRATE(client)}}, \
    .dev = {{"@dev-script @node-migrations", client " run dev", NODE_MIGRATE(client) client " run dev"}, \
            {"@start-script @node-migrations", client " start", NODE_MIGRATE(client) client " start"}, \
            {"@dev-script", client " run dev"}, \
            {"@start-script", client " start"}}

/* Tests of a project with no database or no STATIC_ROOT may still pass, so these only show their last lines. */
#define PYTHON_PROJECT(client, run) \
    .name = client, .family = "python", .program = client, .lanes = {"pip"}, \
    .prepare = {{"manage.py", run "python manage.py migrate", run "python " SH_DJANGO_MIGRATE}, \
                {"manage.py", run "python manage.py collectstatic", run "python " SH_DJANGO_COLLECT_STATIC}, \
                {"@alembic", run "alembic upgrade head", run "python -m " SH_ALEMBIC_MIGRATE}}, \
    .dev = {{"manage.py", run "python manage.py runserver", \
             run "python " SH_DJANGO_MIGRATE "\n" run "python " SH_DJANGO_COLLECT_STATIC "\n" run \
                 "python manage.py runserver"}, \
            {"@flask|@needs-flask", run "flask run --debug", SH_FLASK_SERVE}, \
            {"@fastapi|@needs-fastapi", run "uvicorn <the application> --reload", SH_FASTAPI_SERVE}}

/* pytest finds neither name by itself. */
#define TEST_MODULES(pytest) \
    {"@tests.py", pytest " tests.py"}, \
    { \
        "@test.py", pytest " test.py" \
    }

#define NEEDS_PYTEST "@python-tests|@tests.py|@test.py !@pytest !manage.py"
#define DJANGO_TESTS "manage.py !@pytest"

#define UNKNOWN(language, ...) \
    { \
        .name = language, .family = language, .markers = { __VA_ARGS__ } \
    }

/* Only plain commands stand here. Anything more is in commands.sh. */
const Ecosystem ecosystems[] = {
    /* Before Node, whose dev server in a PHP application serves only the assets. */
    {
        .name = "composer",
        .family = "php",
        .program = "composer",
        .toolchains = {"php", "composer"},
        .lanes = {"composer"},
        .markers = {"composer.json"},
        .locks = {"composer.lock"},
        .aside_if = "!@php-sources",
        .setup = {{NULL, "composer install --no-interaction --no-progress"},
                  {"artisan .env.example", "php artisan key:generate", SH_LARAVEL_MAKE_KEY}},
        .check = {INVALID_JSON("composer.json", "composer test"),
                  {"@composer-test", "composer test"},
                  {"artisan", "php artisan test"},
                  {"@pest", "vendor/bin/pest"},
                  {"phpunit.xml|phpunit.xml.dist|phpunit.dist.xml", "vendor/bin/phpunit"},
                  {"@phpunit", "vendor/bin/phpunit tests"}},
        .dev = {{"artisan", "php artisan serve", SH_LARAVEL_SERVE}},
    },
    {
        NODE_PROJECT("pnpm"),
        .toolchains = {"node"},
        .when = "pnpm-lock.yaml|pnpm-workspace.yaml|@pnpm",
        .locks = {"pnpm-lock.yaml", "pnpm-workspace.yaml"},
        .setup = {{"pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
                  {"!pnpm-lock.yaml", "pnpm install --no-lockfile"}},
        .check = {INVALID_JSON("package.json", "pnpm test"), {"@test-script", "pnpm test"}},
    },
    {
        NODE_PROJECT("yarn"),
        .toolchains = {"node"},
        .when = "yarn.lock|@yarn",
        .locks = {"yarn.lock"},
        .setup = {{"@yarn-berry", "yarn install --immutable"},
                  {"@yarn-locked !@yarn-berry", "yarn install --frozen-lockfile"},
                  {"!@yarn-locked", "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"}},
        .check = {INVALID_JSON("package.json", "yarn test"), {"@test-script", "yarn test"}},
    },
    {
        NODE_PROJECT("bun"),
        .toolchains = {"node", "bun"},
        .when = "bun.lock|bun.lockb|@bun",
        .locks = {"bun.lock", "bun.lockb"},
        .setup = {{"bun.lock|bun.lockb", "bun install --frozen-lockfile"},
                  {"!bun.lock !bun.lockb", "bun install --no-save"}},
        .check = {INVALID_JSON("package.json", "bun run test"),
                  {"@test-script", "bun run test"},
                  {"@script-tests", "bun test"}},
    },
    {
        NODE_PROJECT("npm"),
        .toolchains = {"node"},
        .when = "package-lock.json|!deno.lock",
        .locks = {"package-lock.json", "npm-shrinkwrap.json"},
        .setup = {{"package-lock.json|npm-shrinkwrap.json", "npm ci"},
                  {"!package-lock.json !npm-shrinkwrap.json", "npm install --no-package-lock"}},
        .check = {INVALID_JSON("package.json", "npm test"), {"@test-script", "npm test"}},
    },
    {
        .name = "deno",
        .family = "deno",
        .program = "deno",
        .toolchains = {"deno"},
        .lanes = {"deno", "npm"},
        .markers = {"deno.json", "deno.jsonc", "deno.lock"},
        .when = "deno.lock|!package.json",
        .locks = {"deno.lock"},
        .setup = {{"deno.lock", "deno install --frozen"}, {"!deno.lock", "deno install --no-lock"}},
        .check = {{"@deno-test|@test-script", "deno task test"}, {"@script-tests", "deno test --allow-all"}},
        .dev = {{"@deno-dev|@dev-script", "deno task dev"}},
    },
    {
        PYTHON_PROJECT("uv", "uv run --frozen "),
        .toolchains = {"python", "uv"},
        .markers = {"pyproject.toml"},
        .when = "uv.lock",
        .locks = {"uv.lock"},
        .gathers_if = "!@python-package",
        .has_venv = true,
        .setup = {{NULL, "uv sync --frozen"},
                  {"@group-test", "uv sync --frozen --inexact --group test"},
                  {"@group-tests", "uv sync --frozen --inexact --group tests"},
                  {"@extra-dev", "uv sync --frozen --inexact --extra dev"},
                  {"@extra-test", "uv sync --frozen --inexact --extra test"},
                  {"@extra-tests", "uv sync --frozen --inexact --extra tests"}},
        .check = {{DJANGO_TESTS, "uv run --frozen manage.py test"},
                  {"@pytest-required", "uv run --frozen --all-extras pytest"},
                  {"@python-tests", "uv run --frozen --with pytest pytest"},
                  TEST_MODULES("uv run --frozen --with pytest pytest")},
    },
    {
        PYTHON_PROJECT("poetry", "poetry run "),
        .toolchains = {"python", "poetry"},
        .markers = {"pyproject.toml"},
        .when = "poetry.lock|@poetry poetry.lock|!requirements.txt",
        .locks = {"poetry.lock"},
        .has_venv = true,
        .setup = {{NULL, "poetry install", SH_POETRY_INSTALL}, {NEEDS_PYTEST, "poetry run pip install pytest"}},
        .check = {{DJANGO_TESTS, "poetry run python manage.py test"},
                  {"@python-tests", "poetry run python -m pytest"},
                  TEST_MODULES("poetry run python -m pytest")},
    },
    {
        PYTHON_PROJECT("pipenv", "pipenv run "),
        .toolchains = {"python", "pipenv"},
        .markers = {"Pipfile"},
        .when = "Pipfile.lock|!requirements.txt",
        .locks = {"Pipfile.lock"},
        .has_venv = true,
        .setup = {{"Pipfile.lock", "pipenv install --dev --deploy"},
                  {"!Pipfile.lock", "pipenv install --dev --skip-lock"},
                  {NEEDS_PYTEST, "pipenv run pip install pytest"}},
        .check = {{DJANGO_TESTS, "pipenv run python manage.py test"},
                  {"@python-tests", "pipenv run python -m pytest"},
                  TEST_MODULES("pipenv run python -m pytest")},
    },
    {
        PYTHON_PROJECT("pip", ""),
        .toolchains = {"python"},
        .markers = {"requirements.txt", "pyproject.toml", "setup.py", "requirements-dev.txt", "manage.py", "tox.ini"},
        .when = "requirements.txt|pyproject.toml|setup.py|requirements-dev.txt|manage.py|@tox",
        .locks = {"requirements.txt"},
        .setup = {{"requirements.txt", "pip install -r requirements.txt"},
                  {"@more-requirements", "pip install -r <the requirements for development and tests>",
                   SH_PIP_INSTALL_MORE_REQUIREMENTS},
                  {"setup.py", SH_PIP_INSTALL_PACKAGE},
                  {"@python-package !setup.py", SH_PIP_INSTALL_PACKAGE,
                   SH_PIP_INSTALL_PACKAGE " ||\n" SH_PIP_INSTALL_DEPENDENCIES},
                  {"@groups", "pip install --group <dev, test, tests and testing>", SH_PIP_INSTALL_GROUPS},
                  {"@tox", "pip install tox"}},
        .check = {{"@tox", "tox -e py"},
                  {DJANGO_TESTS, "python manage.py test"},
                  {"@python-tests", "python -m pytest"},
                  TEST_MODULES("python -m pytest")},
    },
    {
        .name = "go",
        .family = "go",
        .program = "go",
        .toolchains = {"go"},
        .lanes = {"go"},
        .markers = {"go.mod"},
        .locks = {"go.sum"},
        .check_compiles = true,
        .setup = {{NULL, "go mod download"}},
        .check = {{NULL, "go test ./..."}},
        .dev = {{NULL, "go run <the server, if there is one>", SH_GO_SERVE}},
    },
    {
        .name = "cargo",
        .family = "rust",
        .program = "cargo",
        .toolchains = {"rust"},
        .lanes = {"cargo"},
        .markers = {"Cargo.toml"},
        .locks = {"Cargo.lock"},
        .check_compiles = true,
        .setup = {{NULL, "cargo fetch"}},
        .check = {{NULL, "cargo test --workspace"}},
        .dev = {{"@rust-server", "cargo run"}},
    },
    {
        .name = "maven",
        .family = "java",
        .program = "mvn",
        .toolchains = {"java", "maven"},
        .lanes = {"maven"},
        .markers = {"pom.xml"},
        .check_compiles = true,
        .setup = {{NULL, "mvn --batch-mode --no-transfer-progress test-compile"}},
        .check = {{NULL, "mvn --batch-mode --no-transfer-progress test"}},
        .dev = {{"@spring-boot", "mvn --batch-mode spring-boot:run"}},
    },
    {
        .name = "gradle",
        .family = "java",
        .program = "gradle",
        .toolchains = {"java", "gradle"},
        .lanes = {"gradle"},
        .markers = {"build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"},
        .locks = {"settings.gradle", "settings.gradle.kts"},
        .aside_if = "@android",
        .check_compiles = true,
        .setup = {{NULL, "gradle --no-daemon --console=plain testClasses"}},
        .check = {{NULL, "gradle --no-daemon --console=plain test"}},
        .dev = {{"@spring-boot", "gradle --no-daemon --console=plain bootRun"}},
    },
    {
        .name = "bundler",
        .family = "ruby",
        .program = "bundle",
        .toolchains = {"ruby"},
        .lanes = {"rubygems"},
        .markers = {"Gemfile"},
        .locks = {"Gemfile.lock"},
        .aside_if = "!@ruby-specs !@ruby-tests !config.ru",
        .setup = {{NULL, "bundle install"}},
        .prepare = {{"@rails config.ru", "bundle exec rails db:test:prepare", SH_RAILS_PREPARE}},
        .check = {{"@ruby-specs @rspec", "bundle exec rspec"},
                  {"@rails config.ru", "bundle exec rails test"},
                  {"@ruby-specs|@ruby-tests Rakefile", "bundle exec rake test"},
                  {"@ruby-specs|@ruby-tests", "bundle exec ruby <each test file>", SH_RUBY_RUN_TESTS}},
        .dev = {{"@rails config.ru", "bundle exec rails server", SH_RAILS_SERVE}, {"config.ru", "bundle exec rackup"}},
    },
    {
        .name = "cmake",
        .family = "c",
        .program = "cmake",
        .toolchains = {"cmake"},
        .markers = {"CMakeLists.txt"},
        .check_compiles = true,
        .setup = {{NULL, "cmake -S . -B build", SH_CMAKE_SETUP}},
        .check = {{NULL, SH_CMAKE_CHECK}},
    },
    {
        .name = "meson",
        .family = "c",
        .program = "meson",
        .toolchains = {"meson", "ninja"},
        .markers = {"meson.build"},
        .aside_if = "pyproject.toml|Cargo.toml",
        .check_compiles = true,
        .setup = {{NULL, "meson setup build"}},
        .check = {{NULL, "meson test -C build --print-errorlogs"}},
    },
    {
        .name = "make",
        .family = "c",
        .program = "make",
        .markers = {"Makefile", "makefile", "GNUmakefile"},
        .when = "@make-test|@make-check|@c-sources",
        .aside_if = "!@c-sources|!@make-test",
        .check_compiles = true,
        .check = {{"@make-test", "make test"}, {"@make-check", "make check"}},
    },
    UNKNOWN("elixir", "mix.exs"),
    UNKNOWN("erlang", "rebar.config"),
    UNKNOWN("dart", "pubspec.yaml"),
    UNKNOWN("swift", "Package.swift"),
    UNKNOWN("scala", "build.sbt"),
    UNKNOWN("clojure", "project.clj", "deps.edn"),
    UNKNOWN("haskell", "stack.yaml", "*.cabal"),
    UNKNOWN("ocaml", "dune-project"),
    UNKNOWN("zig", "build.zig"),
    UNKNOWN("perl", "cpanfile", "Makefile.PL"),
    UNKNOWN("julia", "Project.toml"),
    UNKNOWN("r", "renv.lock"),
    UNKNOWN("dotnet", "*.sln", "*.csproj", "*.fsproj"),
    UNKNOWN("bazel", "MODULE.bazel"),
};

const size_t ecosystem_count = G_N_ELEMENTS(ecosystems);
