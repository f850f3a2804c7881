"""./run demo, and what it says on machines that cannot isolate."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from harness.remotes import git
from harness.service import CLEAN_ENV, PROJECT

GREEN = (21, 128, 61)

REFUSE_UNSHARE = """
import ctypes, errno, os, sys
seccomp = ctypes.CDLL("libseccomp.so.2")
seccomp.seccomp_init.restype = ctypes.c_void_p
rules = ctypes.c_void_p(seccomp.seccomp_init(0x7FFF0000))
seccomp.seccomp_rule_add(rules, 0x50000 | errno.EPERM, seccomp.seccomp_syscall_resolve_name(b"unshare"), 0)
assert seccomp.seccomp_load(rules) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def run(command, folder, **env):
    env = CLEAN_ENV | {"HOME": str(folder)} | env
    return subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)


def test_the_demo_ends_with_a_picture_and_a_branch(folder):
    out = folder / "out"
    done = run([PROJECT / "run", "demo"], folder, DEMO_OUT=str(out), THIMBLE_MODEL="not/one-that-exists")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "pass 4" in done.stdout

    picture = Image.open(re.search(r"Screenshot +(/\S+\.png)", done.stdout)[1]).convert("RGB")
    assert {colour: count for count, colour in picture.getcolors(1 << 20)}[GREEN] > 10_000
    repository, branch = re.search(r"git -C (\S+) show (thimble/\S+)", done.stdout).groups()
    assert "--checkout: #15803d" in git(repository, "show", f"{branch}:src/theme.css")
    assert "--checkout: #c2410c" in git(repository, "show", "main:src/theme.css")
    scratch = re.search(r"/tmp/thimble-demo\.\w+", done.stdout)[0]
    assert not Path(scratch).exists()


def in_namespace(preparation):
    """A machine of the test's own making: its mounts and settings end with the command."""
    inner = f'{preparation} && exec unshare --user --map-user=1000 --map-group=1000 "$0" "$@"'
    return ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", inner]


def kernel_setting(name, value):
    return in_namespace(
        f"mount -t tmpfs none /proc/sys && mkdir /proc/sys/kernel /proc/sys/user && echo {value} > /proc/sys/{name}"
    )


@pytest.mark.parametrize(
    ("wrapper", "cause", "fix"),
    [
        (["env", "PATH={project}/macos:/usr/bin:/bin"], "this is macOS", "docker run"),
        (["python3", "-c", REFUSE_UNSHARE], "seccomp filter", "--security-opt seccomp=unconfined"),
        (in_namespace("mount --bind /dev/null /proc/version"), "/proc are masked", "systempaths=unconfined"),
        (kernel_setting("user/max_user_namespaces", 0), "switched off", "sysctl -w user.max_user_namespaces="),
        (kernel_setting("kernel/apparmor_restrict_unprivileged_userns", 1), "AppArmor", "apparmor/install.sh"),
    ],
    ids=["macos", "seccomp", "masked-proc", "switched-off", "apparmor"],
)
def test_a_machine_that_cannot_isolate_is_told_so_first(folder, wrapper, cause, fix):
    shutil.copy(PROJECT / "run", folder)
    shutil.copytree(PROJECT / "scripts", folder / "scripts")
    (folder / "macos").mkdir()
    (folder / "macos/uname").write_text("#!/bin/sh\necho Darwin\n")
    (folder / "macos/uname").chmod(0o755)
    # The first step after the check. Failing it ends the demo there.
    with (folder / "scripts/setup.sh").open("a") as setup:
        setup.write('need_packages() { die "would install"; }\n')
    done = run([*(word.replace("{project}", str(folder)) for word in wrapper), folder / "run", "demo"], folder)
    assert done.returncode == 1
    assert cause in done.stderr.splitlines()[0]
    assert fix in done.stderr
    assert done.stderr.endswith("Nothing was installed or built.\n" if "macOS" in cause else "would install\n")
    assert not (folder / "build").exists()


def test_without_isolation_the_demo_shows_the_standard_tier(folder):
    done = run(["python3", "-c", REFUSE_UNSHARE, PROJECT / "run", "demo"], folder, DEMO_OUT=str(folder / "out"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "sandbox_unsupported" in done.stdout
    assert "No tests were run" in done.stdout
    assert "Skipped: installing, the tests, the dev server and the screenshots." in done.stdout
    repository, branch = re.search(r"git -C (\S+) show (thimble/\S+)", done.stdout).groups()
    assert "--checkout: #15803d" in git(repository, "show", f"{branch}:src/theme.css")
