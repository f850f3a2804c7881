"""A small project of each ecosystem installs a real package, builds and passes its tests in a workspace."""

import json

import pytest

from fixtures.lanes import reinstall
from harness.shared import need_node

NODE_TEST = "require('assert')(require('is-number')(7)); console.log('seven is a number')\n"
PYTHON_TEST = "import six\n\ndef test_six():\n    assert six.__version__ == '1.15.0'\n"


def package(**fields):
    usual = {"name": "shop", "version": "1.0.0", "scripts": {"test": "node test.js"}}
    return json.dumps(usual | {"dependencies": {"is-number": "7.0.0"}} | fields)


def run(thimble, command, thread="main"):
    """The command's output, once it has succeeded."""
    reply = thimble.ask(f'!run ({command}) && echo "exit $?."', thread=thread)
    assert "exit 0." in reply, reply
    return reply


def assert_tests_pass(thimble, words):
    reply = thimble.ask("!test")
    assert words in reply, reply
    assert "host_not_allowed" not in reply


def test_npm_ci_and_global_installs(coding):
    thimble = coding({"package.json": package(), "test.js": NODE_TEST, ".gitignore": "node_modules\n"})
    assert_tests_pass(thimble, "seven is a number")
    run(thimble, "npm install --package-lock-only && rm -r node_modules && npm ci && npm test")
    assert "1.2.4" in run(thimble, "npm install --global semver@7.6.0 && semver --increment 1.2.3")


@pytest.mark.parametrize(
    "client, version, lock",
    [
        ("pnpm", "9.15.4", "pnpm-lock.yaml"),
        ("yarn", "1.22.19", "yarn.lock"),
        pytest.param("yarn", "4.5.3", "yarn.lock", marks=pytest.mark.slow),
    ],
)
def test_package_manager_field_picks_the_client(coding, client, version, lock):
    thimble = coding({"package.json": package(packageManager=f"{client}@{version}"), "test.js": NODE_TEST})
    assert_tests_pass(thimble, "seven is a number")
    assert version in run(thimble, f"corepack enable && mkdir deep && cd deep && {client} --version")

    run(thimble, f"CI= {client} install && test -s {lock} && git add {lock} && git clean -fdxq")
    assert "host_not_allowed" not in thimble.ask("!setup")
    assert_tests_pass(thimble, "seven is a number")


def test_bare_pip_then_pytest(coding):
    thimble = coding({"README.md": "", "tests/test_six.py": PYTHON_TEST})
    assert "[]" in run(thimble, "pip list --format json")
    run(thimble, "echo six==1.15.0 > requirements.txt && pip install -r requirements.txt")
    assert "1 passed" in run(thimble, "pytest")
    assert "/home/thimble/.venv/" in run(thimble, "python -c 'import six; print(six.__file__)'")
    assert "No module named 'six'" in thimble.ask("!run python -c 'import six'", thread="other")
    assert "pytest 8.3.4" in run(thimble, "pip install -q pytest==8.3.4 && pytest --version")


def test_python_package_is_installed_with_its_test_extra(coding):
    project = '[project]\nname = "shop"\nversion = "1"\noptional-dependencies = { test = ["six==1.15.0"] }\n'
    files = {"pyproject.toml": project, "src/shop/__init__.py": "", "tests/test_six.py": "import shop\n" + PYTHON_TEST}
    assert_tests_pass(coding(files), "1 passed")


def test_uv(coding):
    project = '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["six==1.15.0"]\n'
    thimble = coding({"README.md": "", "project": project, "test_six.py": PYTHON_TEST})
    run(thimble, "mv project pyproject.toml && uv add --dev --no-sync pytest && git add -A")
    assert "+ six==1.15.0" in thimble.ask("!setup")
    assert_tests_pass(thimble, "1 passed")
    assert "1.15.0" in run(thimble, "uv run python -c 'import six; print(six.__version__)'")


ADD_ON = """#include <node_api.h>
NAPI_MODULE_INIT() {
    napi_value answer;
    napi_create_int32(env, 42, &answer);
    return answer;
}
"""


def test_native_add_on_builds_from_local_headers(coding):
    files = {
        "package.json": package(dependencies={}),
        "binding.gyp": json.dumps({"targets": [{"target_name": "answer", "sources": ["answer.c"]}]}),
        "answer.c": ADD_ON,
        "test.js": "console.log('the answer is', require('./build/Release/answer.node'))\n",
    }
    assert_tests_pass(coding(files), "the answer is 42")


PLAYWRIGHT_TEST = """const { test, expect } = require('@playwright/test')
test('clicks', async ({ page }) => {
  await page.setContent('<button onclick="this.textContent = 6 * 7">go</button>')
  await page.click('button')
  await expect(page.locator('button')).toHaveText('42')
})
"""


@pytest.mark.parametrize("version, node", [("1.64.1", 20), pytest.param("1.48.2", 18, marks=pytest.mark.slow)])
def test_playwright_uses_our_chromium_unconfigured(coding, version, node):
    need_node(node)
    scripts = {"test": "playwright install chromium && playwright test --timeout 200000"}
    manifest = package(dependencies={"@playwright/test": version}, scripts=scripts)
    assert_tests_pass(coding({"package.json": manifest, "click.spec.js": PLAYWRIGHT_TEST}), "1 passed")


def test_cmake(coding):
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(shop C)\nenable_testing()\n"
    lists += "add_executable(sum sum.c)\nadd_test(NAME sum COMMAND sum)\n"
    thimble = coding({"CMakeLists.txt": lists, "sum.c": "int main(void) { return 6 * 7 != 42; }\n"})
    assert_tests_pass(thimble, "0 tests failed out of 1")
    run(thimble, 'test -z "$(git status --porcelain)"')


def need_client(thimble, lane):
    if not json.loads((thimble.state / "install/install.json").read_text())["lanes"].get(lane):
        pytest.skip(f"this machine has no client for the {lane} lane")


GO_TEST = """package shop

import ("testing"; "github.com/google/uuid")

func TestLength(t *testing.T) { if len(uuid.NewString()) != 36 { t.Fail() } }
"""


def test_a_lane_is_on_while_a_granted_repository_needs_it_and_no_admin_objects(coding, new_remote):
    download = "go mod download github.com/google/uuid@v1.{}.0"
    thimble = coding({"README.md": ""})
    need_client(thimble, "go")
    assert "thimble network lane go on" in thimble.ask(f"!run go mod init shop; {download.format(6)}")
    thimble.ask("!setup")
    assert "host_not_allowed" in thimble.ask(f"!run {download.format(6)}"), "only the default branch counts"

    thimble.grant("acme/tool", new_remote("tool", {"go.mod": "module tool\n\ngo 1.19\n"}))
    thimble.ask("!repo acme/tool", thread="tool")
    run(thimble, download.format(6), thread="tool")
    thimble.run("network", "lane", "go", "off")
    assert "the go lane" in thimble.ask(f"!run {download.format(5)}", thread="tool")
    thimble.run("network", "lane", "go", "auto")
    run(thimble, download.format(5), thread="tool")
    thimble.run("grant", "remove", "acme/tool")
    assert "host_not_allowed" in thimble.ask(f"!run {download.format(4)}")
    thimble.run("network", "lane", "go", "on")
    run(thimble, download.format(4))


@pytest.mark.slow
def test_go(coding):
    thimble = coding({"go.mod": "module shop\n\ngo 1.19\n", "shop_test.go": GO_TEST})
    need_client(thimble, "go")
    run(thimble, "go get github.com/google/uuid@v1.6.0")
    assert_tests_pass(thimble, "ok  \tshop")


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("rust", ["bound", "fetched"])
def test_cargo(request, coding, rust):
    manifest = '[package]\nname = "shop"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nitoa = "=1.0.9"\n'
    source = '#[test]\nfn formats() { assert_eq!(itoa::Buffer::new().format(42), "42"); }\n'
    thimble = coding({"Cargo.toml": manifest, "src/lib.rs": source})
    if rust == "bound":
        reinstall(thimble, request.getfixturevalue("installation_with_rust"))
    assert_tests_pass(thimble, "1 passed")


POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>acme</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
  <dependencies>
    <dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>
  </dependencies>
</project>
"""
JAVA_TEST = "public class SumTest { @org.junit.Test public void sums() { org.junit.Assert.assertEquals(42, 6 * 7); } }"


@pytest.mark.slow
def test_maven(coding):
    thimble = coding({"pom.xml": POM, "src/test/java/SumTest.java": JAVA_TEST})
    need_client(thimble, "maven")
    assert_tests_pass(thimble, "Tests run: 1, Failures: 0, Errors: 0")
