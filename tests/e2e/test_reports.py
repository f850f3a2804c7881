"""thimble-reports with real test runners. In each project one test passes, one fails and one is skipped."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.service import CLEAN_ENV, LIBEXEC
from harness.shared import CACHE, from_npm, made_once, need_node, skip_outside_ci

PYTEST = {
    "test_shop.py": "import pytest\ndef test_adds(): pass\ndef test_rounds(): assert 0\n"
    "@pytest.mark.skip\ndef test_later(): pass\n"
}
UNITTEST = {
    "test_shop.py": "import unittest\nclass Shop(unittest.TestCase):\n  def test_adds(self): pass\n"
    "  def test_rounds(self): self.fail()\n  @unittest.skip('')\n  def test_later(self): pass\n"
}
SUITE = "describe('shop', () => { it('adds', () => {}); it('rounds', () => { throw Error('no') }); it.skip('later', () => {}) })"  # noqa: E501
NODE = {"shop.test.js": "const { describe, it } = require('node:test');\n" + SUITE}
GO = {
    "go.mod": "module shop\ngo 1.19\n",
    "shop_test.go": 'package shop\nimport "testing"\nfunc TestAdds(t *testing.T) { t.Log("unseen") }\n'
    'func TestRounds(t *testing.T) { t.Fatal("off by one") }\nfunc TestLater(t *testing.T) { t.Skip() }\n',
}
CARGO = {
    "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
    "src/lib.rs": "#[test] fn rounds() { panic!() }\n#[test] #[ignore] fn later() {}\n",
    "tests/prices.rs": "#[test] fn adds() {}\n",
}
CMAKE = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.21)\nproject(shop NONE)\nenable_testing()\n"
    "add_test(adds true)\nadd_test(rounds false)\nadd_test(later true)\n"
    "set_tests_properties(later PROPERTIES DISABLED 1)\n"
}
PERL = {"t/shop.t": "use Test::More tests => 3; ok 1, 'adds'; ok 0, 'rounds'; SKIP: { skip 'later', 1 }\n"}
XML = (
    '<testsuite name="shop"><testcase name="adds"/><testcase name="rounds"><failure/></testcase>'
    '<testcase name="later"><skipped/></testcase></testsuite>'
)
PHPUNIT = {
    "ShopTest.php": "<?php class ShopTest extends PHPUnit\\Framework\\TestCase {\n"
    "function test_adds() { $this->assertTrue(true); } function test_rounds() { $this->fail(); }\n"
    "function test_later() { $this->markTestSkipped(); } }\n"
}
RSPEC = {"spec/shop_spec.rb": "RSpec.describe('shop') { it('adds') {}; it('rounds') { raise }; xit('later') {} }\n"}
DENO = {
    "shop_test.js": "Deno.test('adds', () => {}); Deno.test('rounds', () => { throw Error('no') });\n"
    "Deno.test.ignore('later', () => {});\n"
}
TOX = PYTEST | {
    "tox.ini": f"[testenv]\nskip_install = true\nallowlist_externals = *\ncommands = {sys.executable} -m pytest\n"
}


def npm(*packages):
    def provide():
        need_node(20)
        return from_npm(*packages) / "node_modules/.bin"

    return provide


def conda(package):
    def install(target):
        subprocess.run(["micromamba", "create", "-qy", "-p", target, "-c", "conda-forge", package], check=True)

    return lambda: made_once(CACHE / f"conda-{package}", install) / "bin"


def pip(package):
    def install(target):
        subprocess.run([sys.executable, "-m", "venv", target], check=True)
        subprocess.run([target / "bin/pip", "install", "-q", package], check=True)

    return lambda: made_once(CACHE / f"pip-{package}", install) / "bin"


def machine(program):
    def provide():
        if program == "cargo" and shutil.which("rustc"):
            return Path(subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()) / "bin"
        return Path(shutil.which(program) or skip_outside_ci(f"this machine has no {program}")).parent

    return provide


def python():
    return Path(sys.executable).parent


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture
def check(folder):
    """Runs a command in a project of these files. Its `report` is what thimble-reports wrote."""

    def run(files, command, provide=python):
        project, report = folder / "shop", folder / "reports/result.json"
        for name, text in files.items():
            (project / name).parent.mkdir(parents=True, exist_ok=True)
            (project / name).write_text(text)
        project.mkdir(exist_ok=True)
        env = CLEAN_ENV | {"HOME": str(folder), "PATH": f"{provide()}:{CLEAN_ENV['PATH']}", "CI": "true"}
        env["GOCACHE"] = str(CACHE / "go")
        wrapped = [LIBEXEC / "thimble/guest/thimble-reports", project, report, "bash", "-c", command]
        done = subprocess.run(wrapped, cwd=project, env=env, capture_output=True, text=True, check=False)
        done.report = json.loads(report.read_text())
        print(done.stdout, done.report)
        return done

    return run


JEST, VITEST, MOCHA = npm("jest@29.7.0"), npm("vitest@3.2.4", "jsdom@25.0.1"), npm("mocha@10.8.2")


@pytest.mark.parametrize(
    ("runner", "provide", "files", "command"),
    [
        ("pytest", python, PYTEST, "pytest --junitxml=own.xml"),
        ("pytest", python, PYTEST, "PYTHONPATH=. python -m pytest"),
        ("unittest", python, UNITTEST, "python -m unittest"),
        ("node", machine("node"), NODE, "node --test"),
        ("node", machine("node"), NODE, "node --test --test-reporter=spec"),
        ("mocha", MOCHA, {"test/shop.js": SUITE}, "mocha --no-warnings --reporter dot"),
        ("jest", JEST, {"shop.test.js": SUITE, "package.json": "{}"}, "NODE_OPTIONS=--no-warnings jest -- shop"),
        ("vitest", VITEST, {"shop.test.js": SUITE}, "vitest run --globals --environment jsdom"),
        ("go", machine("go"), GO, "go test -vet=off ./..."),
        ("cargo", machine("cargo"), CARGO, "cargo test -q"),
        ("ctest", python, CMAKE, "cmake -B build && ctest --test-dir build"),
        ("ctest", python, CMAKE, "cmake -B build && make -C build test"),
        ("TAP", python, PERL, "prove t"),
        ("TAP", python, PERL, "perl t/shop.t"),
        ("JUnit XML", python, {"old.txt": XML}, "cp old.txt results.xml; exit 1"),
        slow("unittest", conda("python=3.6"), UNITTEST, "python -m unittest"),
        slow("node", conda("nodejs=24"), NODE, "node --test"),
        slow("jest", npm("jest@30"), {"shop.test.js": SUITE, "package.json": "{}"}, "jest"),
        slow("vitest", npm("vitest@4"), {"shop.test.js": SUITE}, "vitest --globals --reporter=verbose"),
        slow("vitest", npm("vitest@1"), {"shop.test.js": SUITE}, "vitest run --globals"),
        slow("mocha", npm("mocha@11"), {"test/shop.js": SUITE}, "mocha --parallel"),
        slow(
            "bun", conda("bun"), {"a.test.js": SUITE, "package.json": '{"scripts":{"test":"bun test"}}'}, "bun run test"
        ),
        slow("deno", conda("deno"), DENO, "deno test"),
        slow("pytest", pip("tox"), TOX, "tox -e py"),
        slow("pytest", python, PYTEST, "pytest -n 2"),
        slow("phpunit", machine("phpunit"), PHPUNIT, "phpunit ShopTest.php"),
        slow("rspec", machine("rspec"), RSPEC, "rspec --format documentation"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_tests_result_is_known(check, runner, provide, files, command):
    done = check(files, command, provide)
    assert done.returncode != 0
    assert (done.report["runners"], done.report["problem"], done.report["broken"]) == ([runner], None, [])
    (passed,), (failed,), (skipped,) = (done.report[status] for status in ("passed", "failed", "skipped"))
    assert "adds" in passed.lower() and "rounds" in failed.lower() and "rounds" not in skipped.lower()
    assert "thimble-test-" not in passed
    assert "rounds" in done.stdout.lower() or runner == "JUnit XML"
    assert "unseen" not in done.stdout and '"Action"' not in done.stdout


@pytest.mark.parametrize(
    ("provide", "files", "command"),
    [
        (python, {}, "pytest"),
        (python, {}, "python -m unittest"),
        (machine("node"), {}, "node --test"),
        (JEST, {"package.json": "{}"}, "jest"),
        (MOCHA, {}, "mocha"),
        (machine("go"), {"go.mod": GO["go.mod"], "shop.go": "package shop\n"}, "go test -vet=off ./..."),
        (python, {}, "ctest"),
        slow(VITEST, {}, "vitest run --passWithNoTests"),
        slow(conda("bun"), {}, "bun test"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_runner_that_finds_no_tests_says_so(check, provide, files, command):
    report = check(files, command, provide).report
    assert report["runners"] and (report["problem"], report["passed"], report["failed"]) == (None, [], [])


@pytest.mark.parametrize(
    ("provide", "files", "command"),
    [
        (python, {"test_a.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\n"}, "pytest"),
        (python, {"test_a.py": "import pytest\ndef test_a(): pytest.exit('', 0)\n"}, "pytest"),
        (MOCHA, {"test/a.js": "it('a', () => {}); it('b', () => process.exit(0))"}, "mocha"),
        (python, {"cut.txt": XML[:60]}, "cp cut.txt results.xml"),
        (python, {}, "echo '<testsuites>' > huge.xml; truncate -s 1G huge.xml"),
        (python, {}, "echo 1..2; echo ok 1"),
    ],
    ids=["exit", "pytest.exit", "process.exit", "cut", "huge", "short-plan"],
)
def test_a_report_that_is_not_whole_says_so(check, provide, files, command):
    done = check(files, command, provide)
    assert done.returncode == 0 and done.report["problem"]


@pytest.mark.parametrize(
    ("provide", "files", "command", "name"),
    [
        (python, {"test_a.py": "import nothing\n"}, "pytest", "test_a.py"),
        (machine("node"), {"a.test.js": "require('./nothing')"}, "node --test", "a.test.js"),
        (VITEST, {"a.test.js": "import './nothing'"}, "vitest run", "a.test.js"),
        (JEST, {"a.test.js": "require('./nothing')", "package.json": "{}"}, "jest", "a.test.js"),
        (machine("go"), {"go.mod": GO["go.mod"], "a_test.go": "package shop\nvar a int = b\n"}, "go test", "shop"),
    ],
    ids=["pytest", "node", "vitest", "jest", "go"],
)
def test_a_file_that_cannot_be_loaded_is_named(check, provide, files, command, name):
    assert check(files, command, provide).report["broken"] == [name]


@pytest.mark.parametrize(
    ("provide", "files", "command"),
    [(python, UNITTEST, "python -m unittest -f"), (machine("go"), GO, "go test -vet=off -failfast")],
    ids=["unittest", "go"],
)
def test_a_run_that_stops_at_its_first_failure_is_not_whole(check, provide, files, command):
    done = check(files, command, provide)
    assert done.returncode == 1 and len(done.report["failed"]) == 1 and done.report["problem"]


def test_a_runner_that_a_test_starts_and_an_old_report_do_not_count(check):
    inner = "import subprocess\ndef test_outer(): assert subprocess.run(['pytest', 'inner.py']).returncode\n"
    files = {"test_outer.py": inner, "inner.py": "def test_inner(): assert 0\n"}
    report = check(files, "pytest && pytest").report
    assert (report["passed"], report["failed"]) == (["test_outer.py::test_outer", "test_outer.py::test_outer (2)"], [])
    check({"old.xml": XML}, "sleep 0.02")
    assert check({}, "true").report["runners"] == []


def test_the_command_ends_though_a_server_of_its_keeps_the_output(folder):
    os.mkfifo(folder / "go")
    command = ["bash", "-c", f"(read < {folder}/go; echo later) & echo now; exit 3"]
    wrapped = [LIBEXEC / "thimble/guest/thimble-reports", folder, folder / "reports/result.json", *command]
    with subprocess.Popen(wrapped, env=CLEAN_ENV, stdout=subprocess.PIPE, text=True) as process:
        assert process.wait(60) == 3
        (folder / "go").write_text("\n")
        assert process.stdout.read() == "now\nlater\n"
