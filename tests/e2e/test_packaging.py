"""What `cmake --install` puts down, and how the program behaves as a system service."""

import os
import re
import shutil
import socket
import subprocess

import pytest

from harness.roots import output_of
from harness.service import CLEAN_ENV, PROGRAM, PROJECT
from standins import sandbox_machine

COMPLETE = """. "$1"; shift; COMP_WORDS=(thimble "$@") COMP_CWORD=$#; _thimble; echo "${COMPREPLY[*]}" """
# Gives the command an /etc/thimble of its own: $1 is a copy of what it needs of /etc.
WITH_ETC = 'mount --bind "$1" /etc && shift && exec "$@"'


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    path = tmp_path_factory.mktemp("a prefix")
    output_of("cmake", "--install", PROJECT / "build", "--prefix", path)
    return path


@pytest.fixture(scope="module")
def commands():
    """{name: options}, as the help gives them."""
    names = re.findall(r"^  ([a-z-]+(?: [a-z][a-z-]*\b(?![|-]))?)", output_of(PROGRAM, "--help"), re.MULTILINE)
    assert {"serve", "sandbox install"} <= set(names)
    return {name: re.findall(r"^  (--\S+)", output_of(PROGRAM, *name.split(), "--help"), re.M) for name in names}


def test_every_helper_is_installed_and_the_unit_names_the_prefix(prefix):
    def helpers(top):
        return {path.relative_to(top) for path in top.glob("libexec/thimble/**/*")}

    assert helpers(prefix) == helpers(PROJECT / "build") != set()
    for unit, command in {"thimble": "serve", "thimble-host": "host"}.items():
        text = (prefix / f"lib/systemd/system/{unit}.service").read_text()
        assert f'ExecStart="{prefix}/bin/thimble" {command}' in text
        assert "\nDelegate=yes\n" in text


def test_the_man_page_has_every_command_and_option(prefix, commands):
    page = (prefix / "share/man/man1/thimble.1").read_text().replace("\\-", "-")
    for name, options in commands.items():
        entry = re.search(rf"^\\fB{name}\\fR.*\n.*\n(\.RS\n(.*\n)*?\.RE\n)?", page, re.MULTILINE)[0]
        assert set(re.findall(r"(?:\\fB|\[)(--[\w-]+)", entry)) == set(options) - {"--env-file", "--help"}


def test_bash_completes_commands_and_options(prefix, commands):
    def offers(*words):
        script = prefix / "share/bash-completion/completions/thimble.bash"
        return output_of("bash", "-c", COMPLETE, "bash", script, *words).split()

    assert set(offers("")) == {name.split()[0] for name in commands}
    assert offers("sandbox", "in") == ["install"]
    assert set(offers("sandbox", "install", "--bind", "/opt", "-")) == set(commands["sandbox install"])
    assert offers("rules", "apply", "") == []


def test_under_systemd_it_says_when_it_is_ready_and_logs_no_link(new_thimble, folder):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(folder / "notify"))
        manager.settimeout(60)
        thimble = new_thimble({"NOTIFY_SOCKET": str(folder / "notify"), "JOURNAL_STREAM": "8:1234"}).start()
        assert manager.recv(100) == b"READY=1"
    assert "#login=" not in thimble.log()
    assert "thimble login` prints a link" in thimble.log()
    assert "#login=" in thimble.run("login").stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests are not running as root")
def test_root_alone_finds_the_installed_service_without_flags(folder):
    (folder / "etc/thimble").mkdir(parents=True)
    (folder / "etc/thimble/thimble.env").write_text(f"THIMBLE_STATE_DIR={folder}/state\nTHIMBLE_LISTEN=127.0.0.1:99\n")
    program = shutil.copy(PROGRAM, folder)

    def login(*before, **env):
        command = ["unshare", "--mount", "sh", "-c", WITH_ETC, "sh", folder / "etc", *before, program, "login"]
        return subprocess.run(command, env=CLEAN_ENV | {"HOME": str(folder)} | env, capture_output=True, text=True)

    assert "http://127.0.0.1:99/#login=" in login().stdout
    assert (folder / "state/service/thimble.db").exists()
    assert "http://127.0.0.1:8470/#login=" in login(THIMBLE_STATE_DIR=str(folder / "other")).stdout
    forgetful = login("setpriv", "--reuid=4242", "--regid=4242", "--clear-groups")
    assert forgetful.returncode == 1
    assert "permission_denied" in forgetful.stderr and "sudo" in forgetful.stderr


def test_on_ubuntu_an_installed_thimble_names_its_own_profile_loader(new_thimble, prefix):
    thimble = new_thimble(user=4242 if os.geteuid() == 0 else None)
    moved = shutil.copytree(prefix, thimble.folder / "prefix")
    moved.chmod(0o755)
    thimble.program = "/usr/bin/python3"
    script = shutil.copy(sandbox_machine.__file__, thimble.folder)
    checked = thimble.run(script, "apparmor", moved / "bin/thimble", "sandbox", "check", status=None)
    loader = moved / "share/thimble/apparmor/install.sh"
    assert f"sudo '{loader}' '{moved}/libexec/thimble/thimble-launcher'" in checked.stdout + checked.stderr
    assert os.access(loader, os.X_OK)


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests are not running as root")
def test_the_units_capabilities_are_enough_to_run_push_and_clear_up(prefix, new_thimble, new_remote, installation):
    unit = (prefix / "lib/systemd/system/thimble.service").read_text()
    kept = re.search(r"^CapabilityBoundingSet=(.*)", unit, re.MULTILINE)[1].lower().replace("cap_", "+").split()
    thimble, remote = new_thimble(), new_remote("shop", {"README.md": "# Shop\n"})
    thimble.launcher = ["setpriv", "--no-new-privs", "--bounding-set", ",".join(["-all", *kept])]
    thimble.start().launcher = []
    thimble.grant("acme/shop", remote)
    thimble.enable(installation)
    thimble.ask("!run echo new >new.txt; git add .; sleep 600 &")
    thimble.ask("!push Add a file")
    [branch] = remote.branches("thimble/")
    assert remote.read(branch, "new.txt") == "new\n"
    thimble.stop()
    assert not re.search("not permitted|denied", thimble.log())
