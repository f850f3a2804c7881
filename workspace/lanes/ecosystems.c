#include "workspace/lanes/ecosystems.h"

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
