"""Recipes: where each step comes from, pinned versions, variables, waking and the dev server."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness.roots import need_packages
from harness.waiting import wait_until

SECRET = "pw-8d1f0c77e5"


def package(**scripts):
    return json.dumps({"private": True, "scripts": scripts})


def recipe(thimble, step, *command):
    thimble.run("repo", "recipe", "acme/shop", step, *command)


def test_steps_come_from_the_override_then_the_default_branch_then_the_files(coding):
    thimble = coding(
        {
            ".thimble/setup": '#!/bin/sh\ncd "$(dirname "$0")" && cat neighbour && echo ran >> /tmp/setups\n',
            ".thimble/neighbour": "beside the script\n",
            ".thimble/check": 'cd "$(dirname "$0")/.." && echo "as merged in $PWD"\n',
            "package.json": package(test="echo detected"),
        }
    )
    assert "beside the script" in thimble.ask("!setup")
    assert "count=1" in thimble.ask("!run echo count=$(wc -l < /tmp/setups)")
    thimble.ask("!run echo 'echo edited' > .thimble/check; git commit -qam Edit")
    assert "as merged in /workspace/shop\n" in thimble.ask("!test")

    recipe(thimble, "check", "echo overridden-$((6*7)); exit 5")
    assert "overridden-42\n[exit status 5]" in thimble.ask("!test")
    recipe(thimble, "check")
    assert "as merged" in thimble.ask("!test")
    absent = thimble.ask("!dev")
    assert "not_configured" in absent and "thimble repo recipe acme/shop dev" in absent


def test_steps_need_a_repository_and_list_the_choices(coding, new_remote):
    thimble = coding()
    thimble.grant("acme/api", new_remote("api", {"README.md": "# API\n"}))
    refusal = thimble.ask("!test")
    assert "repo_not_chosen" in refusal and "acme/api" in refusal and "acme/shop" in refusal


def test_failed_set_up_is_reported_and_the_command_still_runs(coding):
    thimble = coding({".thimble/setup": "echo no-luck; exit 1", ".thimble/start": "echo no-database; exit 2"})
    reply = thimble.ask("!run echo mine-$((6*7))")
    assert re.search(r"Set-up failed.*no-luck.*start step failed.*no-database.*mine-42", reply, re.DOTALL)
    assert "no-luck" not in thimble.ask("!run true")


def test_monorepo_is_detected(coding):
    thimble = coding(
        {
            ".gitignore": "node_modules\n__pycache__\n",
            "web/package.json": json.dumps({"private": True, "workspaces": ["packages/*"]}),
            "web/packages/cart/package.json": json.dumps({"name": "cart", "scripts": {"test": "echo cart-$((6*7))"}}),
            "the api/requirements.txt": "",
            "the api/test_api.py": "def test_api():\n    assert 1 + 1 == 3\n",
            "examples/broken/package.json": "not JSON",
        }
    )
    setup = thimble.ask("!setup")
    assert "cd web && npm install" in setup and "cart &&" not in setup and "failed" not in setup
    tests = thimble.ask("!test")
    assert "passed: web/packages/cart (npm)" in tests and "failed: the api (pip)" in tests
    assert "1 failed" in tests and "examples" not in tests
    assert "changes=0" in thimble.ask("!run echo changes=$(git status --porcelain | wc -l)")


def test_variables_reach_commands_and_are_masked_even_where_output_is_cut(coding, model):
    thimble = coding({".thimble/setup": 'echo "setup saw $DB_PASSWORD"'}, env=model.env)
    thimble.run("repo", "variable", "acme/shop", "DB_PASSWORD", SECRET)
    thimble.run("repo", "variable", "acme/shop", "MODE", "test")
    assert "setup saw [masked:DB_PASSWORD]" in thimble.ask("!setup")
    assert f"length={len(SECRET)} mode=test" in thimble.ask("!run echo length=${#DB_PASSWORD} mode=$MODE")

    flood = thimble.ask('!run for n in $(seq 9000); do printf %s. "$DB_PASSWORD"; done | tee flood.txt')
    saved = re.search(r"the whole output is in (\S+)", flood)[1]
    shown = [
        flood,
        thimble.ask(f"!run head -c 9 {saved}"),
        thimble.ask('!run printf %s "${DB_PASSWORD:0:7}"; sleep 0.1; echo "${DB_PASSWORD:7}"'),
        model.run_tool(thimble, "read_file", path="flood.txt").text,
        model.run_tool(thimble, "search", pattern="pw-").text,
    ]
    for text in shown:
        assert "[masked" in text and SECRET[:5] not in text and SECRET[-6:] not in text
    refusal = model.run_tool(thimble, "write_file", path="x", content="[masked:DB_PASSWORD]").text
    assert "invalid" in refusal and "$DB_PASSWORD" in refusal
    assert "not_found" in model.run_tool(thimble, "read_file", path="x").text
    assert SECRET not in thimble.run("history", "--json").stdout + thimble.log()


DATABASES = {
    # Debian's redis-tools has the server under this name, and starts no service on the machine.
    "redis": (
        "/usr/bin/redis-check-rdb",
        "mkdir ~/redis",
        "(exec -a redis-server redis-check-rdb --dir ~/redis --daemonize yes)\n"
        "until redis-cli ping | grep PONG; do sleep 0.05; done",
        "redis-cli set stock kept-$((6*7)); redis-cli save",
        "redis-cli get stock",
    ),
    "postgres": (
        "/usr/lib/postgresql/*/bin/initdb",
        "initdb --no-sync ~/pg",
        "pg_ctl start -D ~/pg -l ~/pg.log -o -F",
        "psql postgres -c \"CREATE TABLE stock AS SELECT 'kept-' || 6*7\"",
        "psql -h localhost postgres -c 'TABLE stock'",
    ),
}


@pytest.mark.parametrize("name", DATABASES)
def test_start_brings_a_database_back_after_sleep(coding, model, name):
    program, setup, start, store, fetch = DATABASES[name]
    if name == "postgres" and not list(Path("/").glob(program[1:])):
        # Debian's package starts a server, which is not for a test to do on someone's own machine.
        if not os.environ.get("CI"):
            pytest.skip("PostgreSQL is not installed")
        need_packages("postgresql")
    thimble = coding({".thimble/setup": setup, ".thimble/start": start}, env=model.env)
    assert "failed" not in thimble.ask(f"!run {store}; sleep 600 &")
    thimble.configure(idle_sleep_s=1)
    wait_until(lambda: "asleep" in thimble.ask("status"), "the workspace to sleep")
    thimble.configure(idle_sleep_s=300)
    woken = model.run_tool(thimble, "bash", command=fetch).text
    assert "kept-42" in woken
    assert "sleep 600" in woken + json.dumps(model.requests[-1].body)


def test_start_that_never_returns_goes_on_as_a_job(coding):
    thimble = coding({".thimble/start": "sleep 600"}, start_wait_s=1)
    reply = thimble.ask("!jobs")
    assert "has not returned" in reply and "Job 1 (.thimble/start): running" in reply


def add_toolchain(root, program, version):
    """The machine's own program under another version number: enough to see which one is picked."""
    path = root / f"{program}-{version}" / "bin" / program
    path.parent.mkdir(parents=True)
    real = shutil.which(program, path="/usr/local/bin:/usr/bin")
    path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo v{version} || exec {real} "$@"\n')
    path.chmod(0o755)
    return {"tool": program.removesuffix("3"), "version": version, "bin": str(path.parent), "env": {}}


def install_toolchains(thimble, root, _toolchains):
    thimble.run("sandbox", "install", "--bind", root)


def record_toolchains(thimble, root, toolchains):
    """What the installer would write, without its downloads."""
    path = thimble.state / "install/install.json"
    record = json.loads(path.read_text())
    record["binds"].append(str(root))
    record["toolchains"] += toolchains
    path.write_text(json.dumps(record))
    path.with_name("micromamba").unlink(missing_ok=True)


@pytest.mark.parametrize("provide", [record_toolchains, pytest.param(install_toolchains, marks=pytest.mark.slow)])
def test_pins_pick_among_the_toolchains(coding, folder, provide):
    inner = {"apps/web/.nvmrc": "98.2\n", "examples/.nvmrc": "99\n"}
    thimble = coding({".nvmrc": "v97\n", ".python-version": "3.98\n"} | inner)
    versions = [("node", "98.2.0"), ("node", "98.10.1"), ("node", "99.0.0"), ("python3", "3.99.1")]
    root = folder / "toolchains"
    provide(thimble, root, [add_toolchain(root, *version) for version in versions])

    def after(change, show="node --version"):
        thimble.ask(f"!run {change}")
        return thimble.ask(f"!run {show}")

    missing = thimble.ask("!run node --version")
    assert ".nvmrc asks for Node `97`" in missing and ".python-version asks for Python `3.98`" in missing
    assert "99.0.0" in missing and "thimble sandbox install --bind" in missing and "\nv9" not in missing
    assert "apps/web/.nvmrc:1: it asks for node 98.2, but one version serves" in missing
    assert "v98.2.0" in after("rm .nvmrc")
    assert "v98.10.1" in after("echo 98 > .nvmrc")
    assert "v98.2.0" in after("echo v98.2.0 > .nvmrc")
    assert "v98.10.1" in after("echo 98.5.0 > .nvmrc")
    assert "v99.0.0" in after("""rm .nvmrc; echo '{"engines": {"node": "^97 || >=98.11"}}' > package.json""")
    assert "v9" not in after("""echo '{"engines": {"node": ">=12"}}' > package.json""")
    assert "/.venv-3.99.1/bin/pip" in after("echo 3.99 > .python-version", "command -v pip")


def test_missing_tool_is_named_with_the_operators_command(coding):
    thimble = coding({"Makefile": "test:\n\ttrue\n"})
    thimble.run("repo", "variable", "acme/shop", "PATH", "/home/thimble/few")
    few = "cd /usr/bin; ./mkdir ~/few; ./ln -s $PWD/{git,sed} ~/few"
    thimble.ask(f"!run {few}")
    reply = thimble.ask("!test")
    assert "tool_missing" in reply and "no make" in reply and "thimble sandbox install" in reply


SERVER = """
const listen = (port, then) => require("http").createServer((_, out) => out.end("page-" + port)).listen(port, then);
listen(3000, () => listen(5173, () => console.log("ready at http://localhost:\\x1b[1m5173\\x1b[0m/")));
"""


def test_dev_server_is_found_kept_and_replaced(coding, model):
    thimble = coding({"package.json": package(dev="node server.js"), "server.js": SERVER}, env=model.env)
    assert "is listening at http://localhost:5173, as job 1" in thimble.ask("!dev")
    assert "page-5173" in thimble.ask("!run curl -s localhost:5173")
    assert "already listening at http://localhost:5173, as job 1" in thimble.ask("!dev")
    assert "5173, as job 2" in model.run_tool(thimble, "dev_server", restart=True).text

    assert ":8000, as job 3" in model.run_tool(thimble, "dev_server", command="python3 -m http.server &>/dev/null").text
    assert "curl=7" in thimble.ask("!run curl -s localhost:5173; echo curl=$?; pkill -f 'http.serve[r]'")
    wait_until(lambda: "running" not in thimble.ask("!jobs"), "the server to end")
    assert ":8000, as job 4" in thimble.ask("!dev")


def test_dev_server_that_ends_or_never_listens_says_so(coding):
    thimble = coding({".thimble/dev": "echo bad-config; exit 9"})
    ended = thimble.ask("!dev")
    assert "`failed`" in ended and "bad-config" in ended and "status 9" in ended
    recipe(thimble, "dev", "sleep 600")
    thimble.configure(dev_server_wait_s=1)
    silent = thimble.ask("!dev")
    assert "timed_out" in silent and "dev_server_wait_s" in silent and "job 2" in silent


PICKY_SERVER = """
if (process.env.CI) throw new Error("not in CI");
process.stdin.on("end", () => process.exit()).resume();
require("http").createServer((request, out) => {
  if (request.url == "/quit") { console.log("last-" + 6 * 7); process.exit(3); }
  const known = request.headers.host == "127.0.0.1:8123";
  out.writeHead(known ? 200 : 400, { "content-type": "text/html" });
  out.end(known ? "<title>The shop</title>Hello" : "Bad host");
}).listen(8123, () => console.log("http://127.0.0.1:8123/"));
"""


def test_dev_server_runs_outside_ci_at_its_own_address_and_its_end_is_told(coding, model):
    thimble = coding({".thimble/dev": "node server.js", "server.js": PICKY_SERVER}, env=model.env)
    assert "is listening at http://127.0.0.1:8123," in model.run_tool(thimble, "dev_server").text
    model.run_tool(thimble, "jobs", job=1)
    assert "`http://127.0.0.1:8123/`, titled `The shop`" in model.run_tool(thimble, "screenshot", url="/").text

    end = "curl -s 127.0.0.1:8123/quit; while pgrep -f 'server[.]js|thimble/de[v]' >/dev/null; do sleep 0.1; done"
    told = model.run_tool(thimble, "bash", command=end).text + model.run_tool(thimble, "bash", command="true").text
    assert told.count("The dev server has ended") == 1 and "last-42" in told and "status 3" in told
