"""The real toolchains, databases and system packages. They take some gigabytes to download."""

import json
import os
import re
import subprocess

import pytest

from fixtures.toolchains import use_store
from harness.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def start(new_thimble, new_remote, installation):
    """THIMBLE_TEST_TOOLCHAINS names a folder in which they are kept between runs."""

    def start(files, **settings):
        thimble = new_thimble()
        if store := os.environ.get("THIMBLE_TEST_TOOLCHAINS"):
            use_store(thimble, store)
        thimble.start().grant("acme/shop", new_remote("shop", files))
        thimble.enable(installation, **settings)
        return thimble

    return start


def workflow(*steps, **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    document = {"on": ["pull_request"], "jobs": {"test": {"runs-on": "ubuntu-latest", "steps": steps, **job}}}
    return {".github/workflows/ci.yml": json.dumps(document, indent=1)}


def output_of(thimble, command, thread="main"):
    reply = thimble.ask(f"!run {command}", thread=thread)
    assert "tool_missing" not in reply and "Set-up failed" not in reply, reply
    return reply


PYPROJECT = (
    '[project]\nname = "shop"\nversion = "1"\nrequires-python = ">=3.13,<3.14"\ndependencies = ["six", "pytest"]\n'
)
CGO = 'package main\n// int f() { return 6 * 7; }\nimport "C"\nfunc main() { println(C.f()) }\n'
EXTENSION = '#include <ruby.h>\nvoid Init_x(void) { puts("loaded"); }\n'
CASES = {
    "node": ({".nvmrc": "22\n"}, "node -v; npm -v", r"v22\.\d+\.\d+\n\d+\."),
    "python": ({"pyproject.toml": PYPROJECT}, "python -V; pytest --version", r"Python 3\.13\..*\npytest \d"),
    "go": ({".go-version": "1.22\n", "m.go": CGO}, "go version; go run m.go", r"go1\.22\..*\n42\n"),
    "rust": (
        {"rust-toolchain": "1.85.0\n"},
        "cargo init -q --name a; cargo -V; cargo run -q",
        r"cargo 1\.85\..*\nHello, world!",
    ),
    "java": (
        {".tool-versions": "java 21\ngradle 8\nmaven 3.9\n"},
        "gradle -v; mvn -v",
        r"(?s)Gradle 8\..*JVM: +21\..*Maven 3\.9\..*Java version: 21\.",
    ),
    "java8": ({".java-version": "1.8\n"}, "$JAVA_HOME/bin/javac -version", r"javac 1\.8\."),
    "ruby": (
        {".ruby-version": "3.3\n", "x.c": EXTENSION},
        "ruby -v; gem env home; ruby -rmkmf -e 'create_makefile %(x)' && make && ruby -I. -rx -e ''",
        r"(?s)ruby 3\.3\..*\n/home/thimble/.*\nloaded\n",
    ),
    "php": (
        {".php-version": "8.5\n", "composer.json": "{}"},
        "php -v; composer install && ls vendor",
        r"(?s)PHP 8\.5\..*autoload\.php",
    ),
    "any-php": (
        {"composer.json": "{}", "a.php": "<?php new PDO('sqlite::memory:'); echo Normalizer::normalize('loaded');"},
        "php a.php",
        r"(?s)\A(?!.*Warning).*\nloaded",
    ),
    "bun": (
        {
            "package.json": '{"scripts": {"test": "bun test"}, "dependencies": {"a": "file:a"}}',
            "a/package.json": '{"name": "a"}',
            "bun.lock": '{"lockfileVersion": 1, "workspaces": {"": {"dependencies": {"a": "file:a"}}},'
            '"packages": {"a": ["a@file:a", {}]}}',
        },
        "bun -e 'console.log(6 * 7)'",
        r"\n42\n",
    ),
    "deno": ({".dvmrc": "2\n"}, "deno eval 'console.log(6 * 7)'", r"\n42\n"),
    "helpers": (
        {".tool-versions": "just 1\nmeson 1\ntask 3\ngolangci-lint 2\npdm 2\nhatch 1\ncmake 4\n"},
        "set -e; for p in just meson task golangci-lint pdm hatch cmake; do $p --version; done",
        r"cmake version 4\.",
    ),
    "pnpm": (
        {"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '9.0'\nimporters:\n  .: {}\n"}
        | workflow({"uses": "pnpm/action-setup@v4", "with": {"version": "9"}}, "pnpm install", "pnpm test"),
        "pnpm -v",
        r"\n9\.\d+\.\d+\n",
    ),
}


@pytest.mark.parametrize(("files", "command", "expected"), CASES.values(), ids=CASES)
def test_plain_command_is_the_declared_one(start, files, command, expected):
    reply = output_of(start(files), command)
    assert re.search(expected, reply), reply


@pytest.mark.parametrize(
    ("lock", "install"), [("uv.lock", "uv sync"), ("poetry.lock", "poetry install --no-root")], ids=["uv", "poetry"]
)
def test_plain_python_is_the_nearest_projects_own(start, lock, install):
    files = {".python-version": "3.13\n", "api/pyproject.toml": PYPROJECT, f"api/{lock}": ""}
    files |= {"web/pyproject.toml": PYPROJECT.replace("six", "idna"), f"web/{lock}": ""}
    files[".thimble/setup"] = f"for p in api web; do (cd $p && rm {lock} && {install}) || exit; done"
    files["web/test_it.py"] = "import idna, iniparse, sys\ndef test_it(): assert sys.version_info[:2] == (3, 13)\n"
    thimble = start(files)
    assert "/shop/api/.venv\n" in output_of(thimble, "python -c 'import six, sys; print(sys.prefix)'")
    assert "1 passed" in output_of(thimble, "cd web && pip install -q iniparse && pytest")


def test_databases_answer_as_declared_and_survive_sleep(start):
    postgres = {"POSTGRES_USER": "app", "POSTGRES_PASSWORD": "it's", "POSTGRES_DB": "shop-test"}
    mysql = {"MYSQL_USER": "app", "MYSQL_PASSWORD": "it's", "MYSQL_DATABASE": "shop", "MYSQL_ROOT_PASSWORD": "root"}
    services = {
        "db": {"image": "postgres:16", "env": postgres, "ports": ["5433:5432"]},
        "mysql": {"image": "mysql:8.0", "env": mysql, "ports": ["3306:3306"]},
        "cache": {"image": "redis:7", "ports": ["6380:6379"]},
    }
    env = {"DATABASE_URL": "postgres://app:it%27s@localhost:5433/shop-test"}
    thimble = start(workflow("npm test", services=services, env=env), idle_sleep_s=1)
    psql, sql, redis = (
        'psql -At "$DATABASE_URL" -c',
        """MYSQL_PWD="it's" mysql -NB -h127.0.0.1 -uapp shop -e""",
        "redis-cli -p 6380",
    )
    keep = "'create table kept as select version() as v'"
    output_of(thimble, f"{psql} {keep}; {sql} {keep}; {redis} set kept in-redis")
    wait_until(lambda: thimble.json("sandbox", "status")["awake"] == 0, "the workspace to sleep")
    reply = output_of(thimble, f"{psql} 'table kept'; {sql} 'select * from kept'; {redis} get kept")
    assert re.search(r"PostgreSQL 16\..*\n8\.0\.\d+\nin-redis\n", reply), reply
    assert "authentication failed" in output_of(thimble, "psql postgres://app:wrong@localhost:5433/shop-test")


def test_system_packages_are_supplied_without_changing_the_machine(start):
    def installed():
        return subprocess.run(["dpkg-query", "--show", "figlet", "libgraphviz-dev"], capture_output=True).stdout

    before = installed()
    files = {"m.c": "#include <gvc.h>\nint main(void) { return !gvContext(); }\n"}
    thimble = start(files | workflow("sudo apt-get install -y jq figlet libgraphviz-dev no-such-package", "npm test"))
    reply = thimble.ask("!run cc m.c $(pkg-config --cflags --libs libgvc) && ./a.out && figlet -v && echo $((6 * 7))")
    assert "\n42\n" in reply and "have no no-such-package" in reply and "apt-get install" in reply, reply
    assert installed() == before
