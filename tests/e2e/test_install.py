"""`thimble sandbox install`: what it records, learns from the package clients, and refuses."""

import json
import os
import shutil
import subprocess

import pytest

from fixtures.workspaces import Gate
from harness.service import PROGRAM

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, for a mount namespace or another user")


def record_of(thimble):
    return json.loads((thimble.state / "install/install.json").read_text())


def write_program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def test_a_plain_install_records_lanes_and_a_light_home(installation):
    record = json.loads((installation / "install.json").read_text())
    assert record["lanes"]["npm"]["hosts"]
    assert record["lanes"]["pip"]["hosts"]
    node = next(toolchain for toolchain in record["toolchains"] if toolchain["tool"] == "node")
    assert subprocess.check_output([f"{node['bin']}/node", "--version"], text=True) == f"v{node['version']}\n"
    files = [path for path in installation.rglob("*") if not path.is_symlink() and path.is_file()]
    assert sum(path.stat().st_size for path in files if path != installation / "micromamba") < 100_000
    assert not any(b"thimble-install-" in path.read_bytes() for path in files), "the state folder's path"


def test_bad_options_are_named_and_leave_the_installation_alone(new_thimble, installation, folder):
    thimble = new_thimble({"HOME": str(folder / "ann")})
    write_program(folder / "ann/chrome", "exit")
    shutil.copytree(installation, thimble.state / "install", symlinks=True)
    before = record_of(thimble)
    (folder / "empty").mkdir()
    write_program(folder / "snap/chromium", 'exec /snap/bin/chromium "$@"')
    write_program(folder / "broken/chrome", "echo no such library >&2; exit 127")
    for options, words in [
        (["--bind", folder / "absent"], "No such file"),
        (["--bind", folder], "overlaps Thimble's state folder"),
        (["--bind", folder / "snap/chromium"], "not a folder"),
        (["--image", folder / "empty"], "not a root folder"),
        (["--browser", folder / "ann/chrome"], "your whole home folder"),
        (["--browser", folder / "snap/chromium"], "is a snap"),
        (["--browser", folder / "broken/chrome"], "does not work in a workspace"),
    ]:
        assert words in thimble.run("sandbox", "install", *options, status=1).stderr
    assert record_of(thimble) == before
    assert not (thimble.state / "install.new").exists()


def test_a_later_install_keeps_the_earlier_options_until_they_are_dropped(new_thimble, installation, folder):
    thimble = new_thimble()
    kit, gone = folder / "kit", folder / "gone"
    write_program(kit / "bin/tool", "exit")
    shutil.copytree(installation, thimble.state / "install", symlinks=True)
    # As version 0.1.0 recorded two --bind folders.
    record = {name: value for name, value in record_of(thimble).items() if name != "options"}
    (thimble.state / "install/install.json").write_text(json.dumps(record | {"binds": [str(kit), str(gone)]}))

    assert f"--drop {gone}" in thimble.run("sandbox", "install", status=1).stderr
    assert "not_found" in thimble.run("sandbox", "install", "--drop", folder / "other", status=1).stderr
    assert f"Keeping --bind {kit}" in thimble.run("sandbox", "install", "--drop", gone).stdout
    assert record_of(thimble)["options"] == {"image": None, "binds": [str(kit)], "browser": None}
    assert str(kit / "bin") in record_of(thimble)["path"]

    shutil.rmtree(kit)
    refusal = thimble.run("sandbox", "install", status=1).stderr
    assert f"--drop {kit}" in refusal and str(gone) not in refusal


@as_root
def test_a_folder_that_the_worker_cannot_enter_is_named(new_thimble, folder):
    (folder / "private/node").mkdir(parents=True)
    (folder / "private").chmod(0o700)
    refusal = new_thimble().run("sandbox", "install", "--bind", folder / "private/node", status=1).stderr
    assert f"cannot enter {folder / 'private'}" in refusal


def test_bound_toolchains_are_recorded_and_removal_keeps_the_packages(coding, folder):
    write_program(folder / "tools/bin/deploy", "echo deploying from a bound folder")
    for version in ("16.20.2", "22.11.0"):
        write_program(folder / f"nodes/v{version}/bin/node", f"echo v{version}")
    thimble = coding({".nvmrc": "22\n"})
    assert "tool_missing" in thimble.ask("!run deploy")
    running = Gate(thimble, "other").wait_running()
    report = thimble.run("sandbox", "install", "--bind", folder / "tools", "--bind", folder / "nodes").stdout
    [entry] = thimble.json("history", "--search", "sandbox.installed")
    assert "/nodes" in entry["subject"]
    assert "node 22.11.0, node 16.20.2" in report
    assert thimble.json("sandbox", "status")["status"] == "On"
    running.open()

    reply = thimble.ask(f"!run deploy; node --version; touch {folder}/tools/new")
    assert "deploying from a bound folder\nv22.11.0" in reply
    assert "Read-only file system" in reply
    assert "The workspace was restarted" in reply
    assert "restarted" not in thimble.ask("!run true")

    thimble.run("sandbox", "disable")
    assert "stay installed" in thimble.run("sandbox", "remove").stdout
    assert not (thimble.state / "install").exists()


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_a_fresh_debian_gets_its_packages_and_then_serves_as_an_image(fresh_root, coding):
    manifest = {"scripts": {"test": "node -p \"require('is-number')(7) && 'tested on ' + process.version\""}}
    thimble = coding({"package.json": json.dumps(manifest | {"dependencies": {"is-number": "7.0.0"}})})
    refusal = thimble.run("sandbox", "install", "--image", fresh_root.path, status=1).stderr
    assert "the image has no git" in refusal
    assert f"chroot '{fresh_root.path}' apt-get install" in refusal

    shutil.copy(PROGRAM, fresh_root / "opt")
    shutil.copytree(PROGRAM.parent / "libexec", fresh_root / "opt/libexec")
    install = "HOME=/tmp THIMBLE_STATE_DIR=/tmp/state /opt/thimble sandbox install"
    as_user = fresh_root.run(f"setpriv --reuid=1234 --regid=1234 --clear-groups env {install}", status=1)
    assert "As root, run `apt-get install --no-install-recommends git jq" in as_user
    shutil.rmtree(fresh_root / "tmp/state")

    first, second = fresh_root.run(install), fresh_root.run(install)
    assert "Installing git jq" in first
    assert "Installing" not in second
    assert "Node, Python, pytest, Chromium" in first
    assert "does not work" not in first

    (fresh_root / "usr/share/marker").write_text("only in the image")
    assert "Chromium" in thimble.run("sandbox", "install", "--image", fresh_root.path).stdout
    assert f"tested on {fresh_root.run('node --version').strip()}" in thimble.ask("!test")
    assert "only in the image" in thimble.ask(
        "!run pip install -q six && python -c 'import six' && cat /usr/share/marker"
    )
