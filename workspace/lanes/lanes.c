#include "workspace/lanes/lanes.h"

#include <glib.h>

#include "commands.sh.h"

#define NODE_SCRIPTS(client) \
    .check = {{SH_NODE_HAS_TEST_SCRIPT, client " test"}}, \
    .dev = {{SH_NODE_HAS_DEV_SCRIPT, client " run dev"}, {SH_NODE_HAS_START_SCRIPT, client " start"}}

/* Only plain commands stand here. Anything more is in commands.sh. */
const Ecosystem ecosystems[] = {
    {
        .name = "pnpm",
        .lane = "npm",
        .family = "node",
        .program = "pnpm",
        .markers = {"package.json"},
        .locks = {"pnpm-lock.yaml", "pnpm-workspace.yaml"},
        .needs_lock = true,
        .setup = {{SH_PNPM_HAS_LOCK, "pnpm install --frozen-lockfile"}, {NULL, "pnpm install --no-lockfile"}},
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
        .setup = {{SH_YARN_HAS_BERRY_LOCK, "yarn install --immutable"},
                  {SH_YARN_HAS_LOCK, "yarn install --frozen-lockfile"},
                  {NULL, "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install"}},
        NODE_SCRIPTS("yarn"),
        .config_file = ".yarnrc.yml",
        .config_template = "npmRegistryServer: \"@URL@\"\n",
        .config_if_plain = "unsafeHttpWhitelist: [\"@HOST@\"]\n",
        .download = SH_YARN_DOWNLOAD,
    },
    {
        .name = "npm",
        .lane = "npm",
        .family = "node",
        .program = "npm",
        .markers = {"package.json"},
        .locks = {"package-lock.json", "npm-shrinkwrap.json"},
        .setup = {{SH_NPM_HAS_LOCK, "npm ci"}, {NULL, "npm install --no-package-lock"}},
        NODE_SCRIPTS("npm"),
        .toolchain = "node",
        .ask_registry = SH_NPM_ASK_REGISTRY,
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
        .check = {{SH_PYTHON_IS_DJANGO_WITHOUT_PYTEST, "uv run --frozen manage.py test"},
                  {SH_UV_LOCKS_PYTEST, "uv run --frozen --all-extras pytest"},
                  {SH_PYTHON_HAS_TESTS, "uv run --frozen --with pytest pytest"}},
        .dev = {{SH_PYTHON_IS_DJANGO, "uv run --frozen manage.py runserver"}},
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
        .setup = {{SH_PYTHON_IS_PACKAGE, SH_PIP_INSTALL_REQUIREMENTS "; " SH_PIP_INSTALL_PACKAGE},
                  {NULL, SH_PIP_INSTALL_REQUIREMENTS}},
        .check = {{SH_PYTHON_IS_DJANGO_WITHOUT_PYTEST, "python manage.py test"},
                  {SH_PYTHON_HAS_TESTS, "python -m pytest"}},
        .dev = {{SH_PYTHON_IS_DJANGO, "python manage.py runserver"},
                {SH_PYTHON_IS_FLASK, "flask run --debug"},
                {SH_PYTHON_IS_FASTAPI, "uvicorn main:app --reload"}},
        .toolchain = "python",
        .ask_registry = SH_PIP_ASK_REGISTRY,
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
        .ask_registry = SH_GO_ASK_REGISTRY,
        .config_file = ".config/go/env",
        .config_template = "GOPROXY=@URL@,direct\n",
        .download = SH_GO_DOWNLOAD,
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
        .ask_registry = SH_CARGO_ASK_REGISTRY,
        .config_file = ".cargo/config.toml",
        .config_template = "[source.crates-io]\nreplace-with = \"mirror\"\n\n"
                           "[source.mirror]\nregistry = \"sparse+@URL@\"\n",
        .download = SH_CARGO_DOWNLOAD,
    },
    {
        .name = "maven",
        .lane = "maven",
        .family = "java",
        .program = "mvn",
        .markers = {"pom.xml"},
        .setup = {{NULL, "mvn --batch-mode --no-transfer-progress test-compile"}},
        .check = {{NULL, "mvn --batch-mode --no-transfer-progress test"}},
        .dev = {{SH_MAVEN_IS_SPRING_BOOT, "mvn --batch-mode spring-boot:run"}},
        .toolchain = "mvn",
        .ask_registry = SH_MAVEN_WRITE_SMALL_POM "\n" SH_MAVEN_ASK_REGISTRY,
        .config_file = ".m2/settings.xml",
        .config_template = "<settings><mirrors><mirror>\n  <id>mirror</id><mirrorOf>central</mirrorOf>\n"
                           "  <url>@URL@</url>\n</mirror></mirrors></settings>\n",
        .download = SH_MAVEN_WRITE_SMALL_POM "\n" SH_MAVEN_DOWNLOAD,
    },
    {
        .name = "cmake",
        .family = "cmake",
        .program = "cmake",
        .markers = {"CMakeLists.txt"},
        .setup = {{NULL, SH_CMAKE_SETUP}},
        .check = {{NULL, SH_CMAKE_CHECK}},
    },
};

const size_t ecosystem_count = G_N_ELEMENTS(ecosystems);

const char *const lane_names[] = {"npm", "pip", "go", "cargo", "maven", NULL};

bool lane_exists(const char *name)
{
    return name && g_strv_contains(lane_names, name);
}
