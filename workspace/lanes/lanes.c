#include "workspace/lanes/lanes.h"

#include <glib.h>

/* `npm init` writes a test script that only fails, which is no check. */
#define HAS_SCRIPT(name) "jq -e '.scripts." name " | strings | contains(\"no test specified\") | not' package.json"

#define NODE_SCRIPTS(client) \
    .check = {{HAS_SCRIPT("test"), client " test"}}, \
    .dev = {{HAS_SCRIPT("dev"), client " run dev"}, {HAS_SCRIPT("start"), client " start"}}

#define HAS_PYTHON_TESTS \
    "find . -name '.?*' -prune -o -name node_modules -prune -o \\( -name 'test_*.py' -o -name '*_test.py' \\) -print " \
    "| grep -q ."
#define IS_DJANGO_WITHOUT_PYTEST "[ -f manage.py ] && ! grep -qsi pytest pyproject.toml setup.cfg pytest.ini *.txt"

#define PIP_REQUIREMENTS \
    "for file in requirements.txt requirements[-_]{dev,test}.txt {dev,test}[-_]requirements.txt; do " \
    "[ ! -f \"$file\" ] || pip install -r \"$file\" || exit; done"
#define IS_PYTHON_PACKAGE "[ -f setup.py ] || grep -qsE '^\\[(project|build-system)\\]' pyproject.toml"

/* Resolving a parent is the smallest download that Maven makes: any goal would fetch a plug-in first. */
#define WRITE_SMALL_POM \
    "echo '<project><modelVersion>4.0.0</modelVersion><parent><groupId>org.apache</groupId>" \
    "<artifactId>apache</artifactId><version>33</version><relativePath/></parent>" \
    "<artifactId>probe</artifactId><packaging>pom</packaging></project>' > pom.xml; "

const Ecosystem ecosystems[] = {
    {
        .name = "pnpm",
        .lane = "npm",
        .family = "node",
        .program = "pnpm",
        .markers = {"package.json"},
        .locks = {"pnpm-lock.yaml", "pnpm-workspace.yaml"},
        .needs_lock = true,
        .setup = {{"[ -f pnpm-lock.yaml ]", "pnpm install --frozen-lockfile"}, {NULL, "pnpm install --no-lockfile"}},
        NODE_SCRIPTS("pnpm"),
    },
    {
        .name = "yarn",
        .lane = "npm",
        .family = "node",
        .program = "yarn",
        .markers = {"package.json"},
        .locks = {"yarn.lock"},
        .needs_lock = true,
        .setup = {{"grep -qs '^__metadata:' yarn.lock", "yarn install --immutable"},
                  {"[ -s yarn.lock ]", "yarn install --frozen-lockfile"},
                  {NULL, "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"}},
        NODE_SCRIPTS("yarn"),
        .config_file = ".yarnrc.yml",
        .config_template = "npmRegistryServer: \"@URL@\"\n",
        .config_if_plain = "unsafeHttpWhitelist: [\"@HOST@\"]\n",
        /* Yarn has a default registry of its own, which its lock files name. npm asks it, since yarn would retry. */
        .download = "grep -qs ^registry= ~/.npmrc || npm pack --fetch-retries=0 --prefer-online "
                    "--registry \"$(yarn --silent config get registry)\" is-number@7.0.0",
    },
    {
        .name = "npm",
        .lane = "npm",
        .family = "node",
        .program = "npm",
        .markers = {"package.json"},
        .locks = {"package-lock.json", "npm-shrinkwrap.json"},
        .setup = {{"[ -f package-lock.json ] || [ -f npm-shrinkwrap.json ]", "npm ci"},
                  {NULL, "npm install --no-package-lock"}},
        NODE_SCRIPTS("npm"),
        .toolchain = "node",
        .ask_registry = "npm config list | sed -n 's/^registry = \"\\(.*\\)\".*/\\1/p'",
        .config_file = ".npmrc",
        .config_template = "registry=@URL@\n",
        .download = "npm pack --fetch-retries=0 --prefer-online is-number@7.0.0",
    },
    {
        .name = "uv",
        .lane = "pip",
        .family = "python",
        .program = "uv",
        .markers = {"pyproject.toml"},
        .locks = {"uv.lock"},
        .needs_lock = true,
        .setup = {{NULL, "uv sync --frozen"}},
        .check = {{IS_DJANGO_WITHOUT_PYTEST, "uv run --frozen manage.py test"},
                  {"grep -q '^name = \"pytest\"' uv.lock", "uv run --frozen --all-extras pytest"},
                  {HAS_PYTHON_TESTS, "uv run --frozen --with pytest pytest"}},
        .dev = {{"[ -f manage.py ]", "uv run --frozen manage.py runserver"}},
        .config_file = ".config/uv/uv.toml",
        .config_template = "[[index]]\nurl = \"@URL@\"\ndefault = true\n",
    },
    {
        .name = "pip",
        .lane = "pip",
        .family = "python",
        .program = "pip",
        .markers = {"requirements.txt", "pyproject.toml", "setup.py", "requirements-dev.txt"},
        .locks = {"requirements.txt"},
        /* pip only warns of an extra that the project does not have. */
        .setup = {{IS_PYTHON_PACKAGE, PIP_REQUIREMENTS "; pip install -e '.[dev,test,tests]'"},
                  {NULL, PIP_REQUIREMENTS}},
        .check = {{IS_DJANGO_WITHOUT_PYTEST, "python manage.py test"}, {HAS_PYTHON_TESTS, "python -m pytest"}},
        .dev = {{"[ -f manage.py ]", "python manage.py runserver"},
                {"grep -qs 'Flask(' app.py wsgi.py", "flask run --debug"},
                {"grep -qs 'FastAPI(' main.py", "uvicorn main:app --reload"}},
        .toolchain = "python",
        .ask_registry = "python3 -m pip config list | sed -n \"s/^[^=]*\\.index-url='\\(.*\\)'$/\\1/p\"",
        .config_file = ".config/pip/pip.conf",
        .config_template = "[global]\nindex-url = @URL@\n",
        .config_if_plain = "trusted-host = @HOST@\n",
        /* Only at this verbosity does pip say that it was refused. */
        .download = "pip download -vv --no-input --no-deps --no-cache-dir --retries 0 --only-binary :all: six==1.16.0",
    },
    {
        .name = "go",
        .lane = "go",
        .family = "go",
        .program = "go",
        .markers = {"go.mod"},
        .locks = {"go.sum"},
        .setup = {{NULL, "go mod download"}},
        .check = {{NULL, "go test ./..."}},
        .toolchain = "go",
        .ask_registry = "go env GOPROXY | sed 's/[,|].*//' | grep ://",
        .config_file = ".config/go/env",
        .config_template = "GOPROXY=@URL@,direct\n",
        .download = "GOPROXY=$(go env GOPROXY | sed 's/,.*//') go mod download github.com/google/uuid@v1.6.0",
    },
    {
        .name = "cargo",
        .lane = "cargo",
        .family = "rust",
        .program = "cargo",
        .markers = {"Cargo.toml"},
        .locks = {"Cargo.lock"},
        .setup = {{NULL, "cargo fetch"}},
        .check = {{NULL, "cargo test --workspace"}},
        .toolchain = "cargo",
        .ask_registry = /* `cargo config` is still marked unstable. */
        "get() { RUSTC_BOOTSTRAP=1 cargo -Z unstable-options config get --format json-value \"$1\" "
        "| tr -d '\"'; }; name=$(get source.crates-io.replace-with); [ -z \"$name\" ] || "
        "{ get \"source.$name.registry\"; get \"registries.$name.index\"; } | sed 's/^sparse+//'",
        .config_file = ".cargo/config.toml",
        .config_template = "[source.crates-io]\nreplace-with = \"mirror\"\n\n"
                           "[source.mirror]\nregistry = \"sparse+@URL@\"\n",
        .download = "printf '[package]\\nname = \"probe\"\\nversion = \"0.0.0\"\\n[lib]\\npath = \"lib.rs\"\\n"
                    "[dependencies]\\nitoa = \"=1.0.9\"\\n' > Cargo.toml; "
                    "CARGO_REGISTRIES_CRATES_IO_PROTOCOL=sparse CARGO_NET_RETRY=0 cargo fetch",
    },
    {
        .name = "maven",
        .lane = "maven",
        .family = "java",
        .program = "mvn",
        .markers = {"pom.xml"},
        .setup = {{NULL, "mvn --batch-mode --no-transfer-progress test-compile"}},
        .check = {{NULL, "mvn --batch-mode --no-transfer-progress test"}},
        .dev = {{"grep -q spring-boot-maven-plugin pom.xml", "mvn --batch-mode spring-boot:run"}},
        .toolchain = "mvn",
        /* Offline, Maven names the repository that it would have asked. */
        .ask_registry = WRITE_SMALL_POM "MAVEN_OPTS=\"$MAVEN_OPTS -XX:TieredStopAtLevel=1\" "
                                        "mvn --batch-mode --offline -Dmaven.repo.local=repository validate | "
                                        "sed -n 's/.*Cannot access [^(]*(\\([^)]*\\)) in offline mode.*/\\1/p'",
        .config_file = ".m2/settings.xml",
        .config_template = "<settings><mirrors><mirror>\n  <id>mirror</id><mirrorOf>central</mirrorOf>\n"
                           "  <url>@URL@</url>\n</mirror></mirrors></settings>\n",
        .download = WRITE_SMALL_POM "MAVEN_OPTS=-XX:TieredStopAtLevel=1 mvn --batch-mode --update-snapshots validate",
    },
    {
        .name = "cmake",
        .family = "cmake",
        .program = "cmake",
        .markers = {"CMakeLists.txt"},
        /* The ignore file keeps the build out of commits in a project that builds elsewhere. */
        .setup = {{NULL, "[ -d build ] || { mkdir build && echo '*' > build/.gitignore; }; cmake -S . -B build"}},
        .check = {{NULL, "cmake --build build --parallel \"$(nproc)\" && "
                         "ctest --test-dir build --output-on-failure --no-tests=error"}},
    },
};

const size_t ecosystem_count = G_N_ELEMENTS(ecosystems);

const char *const lane_names[] = {"npm", "pip", "go", "cargo", "maven", NULL};

bool lane_exists(const char *name)
{
    return name && g_strv_contains(lane_names, name);
}
