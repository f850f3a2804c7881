"""Toolchains that the host fetches, from a channel of the tests' own, and the limits that programs see."""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import closing

import pytest

from fixtures.git import shell
from fixtures.spares import wait_for_base
from harness.service import give_to_worker
from harness.small_disk import SmallDisk
from harness.waiting import wait_until


def add_node(channel, version, **options):
    channel.add("nodejs", version, {"node": f"echo v{version} at @PREFIX@"}, **options)


def store_of(thimble, part):
    folder = thimble.state / "host/toolchains" / part
    return sorted(path.name for path in folder.iterdir()) if folder.exists() else []


def test_toolchain_is_fetched_once_and_stalls_nobody_else(coding_with_channel, channel, new_remote):
    channel.add("openssl", "3.0", {"openssl": "echo the dependency"})
    for version in ("98.2.0", "98.10.1", "99.0.0"):
        add_node(channel, version, depends=["openssl"])
    add_node(channel, "98.11.0rc1")
    add_node(channel, "98.12.0", depends=["__glibc >=99"])
    thimble = coding_with_channel({".nvmrc": "98\n"})
    thimble.grant("acme/plain", new_remote("plain", {"README.md": ""}))
    thimble.ask("!repo acme/plain", thread="awake")

    channel.may_send.clear()
    quitter, *waiting = (thimble.popen("ask", "--thread", name, "--", "!repo acme/shop") for name in "abc")
    wait_until(lambda: channel.downloads("nodejs"), "the download to begin")
    assert "listed\n" in thimble.ask("!run ls /opt/thimble/toolchains; echo listed", thread="awake")
    assert store_of(thimble, "ready") == []
    for name in "abc":
        wait_until(lambda name=name: "Node 98" in thimble.ask("status", thread=name), "the thread to show progress")
    thimble.ask("stop", thread="a")
    quitter.communicate()
    channel.may_send.set()
    for process in waiting:
        assert "tool_missing" not in process.communicate()[0]

    prefix = "/opt/thimble/toolchains/node-98.10.1"
    reply = thimble.ask(f"!run node; openssl version; touch {prefix}/bin/node {prefix}-new", thread="b")
    assert f"v98.10.1 at {prefix}\nOpenSSL" in reply
    assert reply.count("Read-only file system") == 2
    assert "v98.10.1" in thimble.ask(f"!run {prefix}/bin/node", thread="awake")
    assert (channel.downloads("nodejs"), store_of(thimble, "work")) == (1, [])

    asked = len(channel.requests)
    thimble.stop()
    thimble.start().ask("!repo acme/shop", thread="later")
    assert "v98.10.1" in thimble.ask("!run node", thread="later")
    assert len(channel.requests) == asked


def test_version_that_cannot_be_had_is_named(coding_with_channel, channel):
    add_node(channel, "98.2.0")
    channel.add("other", "1.0", {"node": "echo another package"})
    thimble = coding_with_channel({".nvmrc": "97\n"})
    reply = thimble.ask("!run node --version")
    assert "tool_missing: .nvmrc asks for Node `97`" in reply and "98.2.0" in reply
    asked = len(channel.requests)
    assert "tool_missing" not in thimble.ask("!run echo 98.1.5 > .nvmrc")
    assert len(channel.requests) == asked

    reply = thimble.ask("!run node; echo '98 other elsewhere::other' > .nvmrc")
    assert "Using 98.2.0" in reply and "v98.2.0" in reply
    assert "another package" not in thimble.ask("!run node --version")
    assert not [path for path in channel.requests if "other" in path or "elsewhere" in path]
    assert store_of(thimble, "ready") == ["node-98.2.0"]

    thimble.run("repo", "recipe", "acme/shop", "check", "true")
    thimble.ask("!run echo lts/xyz > .nvmrc")
    assert "tool_missing: .nvmrc asks for Node `lts/xyz`" in thimble.ask("!test")


def test_a_project_that_the_thread_makes_has_its_toolchain_in_plain_commands(coding_with_channel, channel):
    channel.add("bun", "1.98.0", {"bun": "echo the fetched bun"})
    channel.add("deno", "2.98.0", {"deno": "echo the fetched deno"})
    thimble = coding_with_channel({"README.md": ""})
    thimble.ask("!run echo {} > package.json; touch bun.lock")
    assert "the fetched bun" in thimble.ask("!run bun")

    assert "Run the command again" in thimble.ask("!run mkdir edge; echo {} > edge/deno.json; deno")
    assert "the fetched deno" in thimble.ask("!run deno")


def test_a_missing_toolchain_costs_only_the_receipts_that_need_it(coding_with_channel, channel):
    add_node(channel, "98.2.0")
    files = {"api/requirements.txt": "", "api/test_a.py": "def test_a():\n    pass\n", "api/a.py": ""}
    files |= {"web/.nvmrc": "97\n", "web/package.json": '{"scripts": {"preinstall": "false", "test": "true"}}'}
    thimble = coding_with_channel(files, receipts=True)
    push = "git add . && git commit -qm Change && git push -q origin HEAD"
    receipt = shell(thimble, f"echo 'A = 1' > api/a.py; {push}", "main")
    assert "**Receipt: passed**" in receipt and re.search(r"not run: .*Node .97", receipt), receipt
    assert "**Receipt: could not run**" in shell(thimble, f"touch web/a.js; {push}", "main")


def test_failed_installation_leaves_nothing_and_is_tried_again(coding_with_channel, channel):
    add_node(channel, "98.2.0")
    thimble = coding_with_channel({".nvmrc": "98\n"})
    channel.may_send.clear()
    asking = thimble.popen("ask", "--thread", "killed", "--", "!run true")
    wait_until(lambda: channel.downloads("nodejs"), "the download to begin")
    thimble.kill()
    asking.communicate()
    assert store_of(thimble, "ready") == [] and store_of(thimble, "work")

    [path] = (path for path in channel.files if path.endswith(".bz2"))
    whole, channel.files[path] = channel.files[path], channel.files[path][:-40]
    channel.may_send.set()
    reply = thimble.start().ask("!run node --version", thread="cut")
    assert "unavailable: .nvmrc asks for Node `98`" in reply and "\nv98" not in reply
    assert store_of(thimble, "ready") == []
    wait_until(lambda: store_of(thimble, "work") == [], "what the killed host left to be removed")

    channel.files[path] = whole
    assert "v98.2.0" in thimble.ask("!run node", thread="again")


def test_full_disk_is_named_and_keeps_nothing(coding_with_channel, channel, folder):
    channel.add("nodejs", "98.2.0", {"node": "echo v98.2.0; exit\n" + "#" * (6 << 20)})
    with closing(SmallDisk(folder / "small", 16)) as disk:
        give_to_worker(f"{disk.outside}/.")
        thimble = coding_with_channel({".nvmrc": "98\n"}, launcher=disk.launcher, store=disk.path)
        assert "disk_full: .nvmrc asks for Node" in thimble.ask("!run true", thread="under the minimum")
        assert channel.requests == []
        thimble.configure(min_free_disk_mb=0)
        disk.fill(leaving=3 << 20)
        assert "disk_full: .nvmrc asks for Node" in thimble.ask("!run true", thread="out of space")
        assert not [*disk.outside.glob("ready/*"), *disk.outside.glob("work/*")]
        disk.empty()
        assert "v98.2.0" in thimble.ask("!run node", thread="with room")
        thimble.stop()


def test_only_toolchains_that_no_disk_keeps_are_removed(coding_with_channel, channel):
    add_node(channel, "98.2.0")
    thimble = coding_with_channel({".nvmrc": "98\n"})
    assert "v98.2.0" in thimble.ask("!run node")
    thimble.stop()
    ready = thimble.state / "host/toolchains/ready"
    for name in ("node-90.0.0", "node-91.0.0"):
        shutil.copytree(ready / "node-98.2.0", ready / name, symlinks=True)
        give_to_worker(ready / name)
    for name, days in {"node-90.0.0": 31, "node-91.0.0": 29, "node-98.2.0": 400}.items():
        os.utime(ready / name, (time.time() - days * 86400,) * 2)
    thimble.start()
    wait_until(lambda: store_of(thimble, "ready") == ["node-91.0.0", "node-98.2.0"], "the unused one to be removed")
    assert "v98.2.0" in thimble.ask("!run node")
    assert channel.downloads("nodejs") == 1


@pytest.mark.slow
def test_installer_checks_micromamba_and_learns_its_channel(new_thimble, new_remote, installation, channel, folder):
    add_node(channel, "98.2.0")
    release, curl = folder / "release", folder / "bin/curl"
    curl.parent.mkdir()
    curl.write_text(f'#!/bin/bash\n[[ $* == *micromamba-linux-* ]] && exec cp {release} "${{@: -2:1}}"\nexit 7\n')
    curl.chmod(0o755)
    thimble = new_thimble(
        {"PATH": f"{curl.parent}:/usr/sbin:/usr/bin", "MAMBA_CHANNEL_ALIAS": f"http://{channel.host}"}
    )
    channel.make_known_to(thimble)
    release.write_text("#!/bin/sh\n")
    report = thimble.run("sandbox", "install").stdout
    assert "SHA-256" in report and "Put micromamba on PATH" in report
    assert not (thimble.state / "install/micromamba").exists()
    thimble.start().grant("acme/shop", new_remote("shop", {".nvmrc": "98\n"}))
    thimble.run("sandbox", "enable", "--confirm-ready")
    assert "no micromamba" in thimble.ask("!run true")

    if subprocess.check_output([installation / "micromamba", "--version"], text=True) != "2.9.0\n":
        pytest.skip("this machine's micromamba is not the release that the installer downloads")
    shutil.copy(installation / "micromamba", release)
    thimble.run("sandbox", "install")
    assert "v98.2.0" in thimble.ask("!run node", thread="after")
    thimble.run("sandbox", "disable")
    thimble.run("sandbox", "remove")
    assert store_of(thimble, "ready") == []


def test_declared_database_is_in_the_spare_and_survives_sleep(coding, installation):
    record = json.loads((installation / "install.json").read_text())
    versions = [entry["version"] for entry in record["toolchains"] if entry["tool"] == "postgres"]
    if not versions:
        pytest.skip("this machine has no PostgreSQL; test_toolchains_real.py fetches one")
    account = {"POSTGRES_USER": "app", "POSTGRES_PASSWORD": "it's", "POSTGRES_DB": "shop-test"}
    service = {"image": f"postgres:{versions[0].split('.')[0]}", "environment": account, "ports": ["5433:5432"]}
    psql = "psql -At postgres://app:it%27s@db:5433/shop-test -c"
    files = {"compose.yaml": json.dumps({"services": {"db": service}})}
    thimble = coding(files | {".thimble/setup": f"{psql} 'create table kept as select 41 as n'"}, spares=True)
    wait_for_base(thimble)
    reply = thimble.ask(f"!run {psql} 'update kept set n = n + 1'; psql postgres://app:wrong@localhost:5433/shop-test")
    assert "UPDATE 1" in reply and "authentication failed" in reply and "Set up" not in reply
    thimble.stop()
    assert "\n42\n" in thimble.start().ask(f"!run {psql} 'table kept'")


def test_an_example_env_file_gives_variables_and_a_migrated_database(coding, installation):
    if '"postgres"' not in (installation / "install.json").read_text():
        pytest.skip("this machine has no PostgreSQL")
    psql = 'psql -At "$DATABASE_URL" -c'
    scripts = {
        "db:migrate": f"{psql} 'create table prices as select 42'",
        "test": f"grep -q CURRENCY .env && echo price=$({psql} 'table prices')$CURRENCY",
    }
    example = "DATABASE_URL=postgres://shop:pw@db.example.com/shop?sslmode=require\r\nCURRENCY=EUR\r\n"
    files = {"package.json": json.dumps({"scripts": scripts}), ".env.example": example, ".gitignore": ".env\n"}
    thimble = coding(files)
    reply = thimble.ask("!test")
    assert "price=42EUR" in reply, reply
    thimble.ask("!run sed -i s/EUR/USD/ .env")
    assert "in USD, 42" in thimble.ask(f"!run echo in $CURRENCY, $({psql} 'table prices')")
    thimble.stop()
    assert "price=42USD" in thimble.start().ask("!test")
    with thimble.store() as store:
        assert [row[0] for row in store.execute("SELECT state FROM checkouts")] == ["ready"]


def test_a_ci_steps_own_variable_outranks_an_edit_to_env(coding):
    steps = [{"run": "make test"}, {"run": "make lint", "env": {"CURRENCY": "GBP"}}]
    workflow = {"on": "pull_request", "jobs": {"test": {"runs-on": "ubuntu-latest", "steps": steps}}}
    makefile = "test:\n\t@true\nlint:\n\t@echo linted in $$CURRENCY; false\n"
    files = {".github/workflows/ci.yml": json.dumps(workflow), "Makefile": makefile, ".env.example": "CURRENCY=EUR\n"}
    thimble = coding(files)
    thimble.ask("!run echo CURRENCY=USD >.env")
    assert "linted in GBP" in thimble.ask("!test")


GARBAGE = """
class Garbage {
    public static void main(String[] args) {
        byte[][] kept = new byte[1200][];
        for (int i = 0; i < 30000; i++) kept[i % kept.length] = new byte[100000];
        Runtime runtime = Runtime.getRuntime();
        System.out.println("heap=" + (runtime.maxMemory() >> 20) + " processors=" + runtime.availableProcessors());
    }
}
"""
NODE_HEAP = "node -p '`heap=${v8.getHeapStatistics().heap_size_limit / 2 ** 20 | 0}`'"
NODE_CORES = "node -p '`cores=${os.availableParallelism()},${os.cpus().length}`'"


@pytest.mark.parametrize("user", [None, 54321], ids=["own user", "watchdog"])
def test_programs_see_the_workspaces_limits(new_thimble, new_remote, installation, user):
    if user and os.geteuid() != 0:
        pytest.skip("only root can start it as another user")
    thimble = new_thimble(user=user).start()
    remote = new_remote("shop", {"Garbage.java": GARBAGE})
    give_to_worker(remote.path, user)
    thimble.grant("acme/shop", remote)
    thimble.enable(installation, memory_mb=1024, cpu_percent=100)
    java = "java Garbage.java" if shutil.which("java") else "echo heap=0 processors=1"
    assert "cores=1,1\n" in thimble.ask(f"!run {NODE_CORES}")
    reply = thimble.ask(f"!run {java}; {NODE_HEAP}; echo nproc=$(nproc); ! mkdir /sys/fs/cgroup/{{,memory/}}new")
    heaps = [int(size) for size in re.findall(r"heap=(\d+)", reply)]
    assert len(heaps) == 2 and max(heaps) < 1024, reply
    assert "processors=1\n" in reply and "nproc=1\n" in reply and reply.count("mkdir: cannot") == 2
