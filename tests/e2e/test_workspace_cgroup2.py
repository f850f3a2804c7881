"""Version 2 of control groups on a real kernel: Debian's, under qemu, with a root that holds little but Thimble."""

import json
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.remotes import Remote
from harness.roots import need_packages, output_of
from harness.service import PROGRAM
from harness.shared import CACHE, made_once

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


def fetch_kernel(target):
    """The cloud kernel has NVMe and ext4 built in, so it needs no initramfs."""
    found = subprocess.run(["apt-cache", "depends", "linux-image-cloud-amd64"], capture_output=True, text=True).stdout
    if platform.machine() != "x86_64" or "Depends: " not in found:
        pytest.skip("this test boots Debian's kernel for x86-64")
    target.mkdir()
    output_of("apt-get", "download", re.search(r"Depends: (\S+)", found)[1], cwd=target)
    output_of("sh", "-c", "dpkg-deb --fsys-tarfile *.deb | tar x --wildcards './boot/vmlinuz*' && rm *.deb", cwd=target)


def make_root(root):
    for name in ("usr/bin", "usr/lib", "usr/lib64", "etc", "proc", "sys", "dev", "tmp"):
        (root / name).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    shutil.copytree(PROGRAM.parent / "libexec", root / "usr/libexec")
    programs = [PROGRAM, *map(shutil.which, ["bash", "bwrap", "setpriv", "busybox"])]
    for program in programs:
        shutil.copy(program, root / "usr/bin")
    for applet in output_of("busybox", "--list").split():
        if not (root / "usr/bin" / applet).exists():
            (root / "usr/bin" / applet).symlink_to("busybox")
    needed = subprocess.run(["ldd", *programs, *PROGRAM.parent.glob("libexec/*/thimble-*")], capture_output=True)
    for library in set(re.findall(r"\s/(\S+) \(0x", needed.stdout.decode())):
        (root / library).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(f"/{library}", root / library)
    (root / "etc/ssl/certs").mkdir(parents=True)
    shutil.copy("/etc/ssl/certs/ca-certificates.crt", root / "etc/ssl/certs")
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\n")
    Remote(root / "remotes/one.git", {"README.md": "One\n"})
    shutil.copy(Path(__file__).with_name("cgroup2_machine.sh"), root / "init")


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """What the machine printed, by heading."""
    need_packages("qemu-system-x86", "e2fsprogs", *([] if shutil.which("busybox") else ["busybox-static"]))
    (kernel,) = made_once(CACHE / "cloud-kernel", fetch_kernel).glob("boot/vmlinuz*")
    folder = tmp_path_factory.mktemp("machine")
    make_root(folder / "root")
    output_of("/sbin/mke2fs", "-q", "-t", "ext4", "-d", folder / "root", folder / "disk", "400M")
    output_of(
        *("qemu-system-x86_64", "-m", "768", "-nodefaults", "-no-reboot", "-display", "none"),
        *("-serial", f"file:{folder / 'console'}"),
        *("-drive", f"file={folder / 'disk'},format=raw,if=none,id=root", "-device", "nvme,drive=root,serial=root"),
        *("-kernel", kernel, "-append", "root=/dev/nvme0n1 rootwait rw init=/init console=ttyS0 loglevel=1 panic=-1"),
        stdin=subprocess.DEVNULL,
        timeout=1500,
    )
    console = (folder / "console").read_text(errors="replace")
    print(console)
    parts = re.split(r"^=== (.*)\n", console, flags=re.MULTILINE)
    assert "end" in parts
    return {name: text.strip() for name, text in zip(parts[1::2], parts[2::2], strict=True)}


@pytest.mark.parametrize("who", ["root", "user"])
def test_limits_hold_in_a_delegated_group(seen, who):
    assert json.loads(seen[f"{who} status"])["limits"] == "cgroup v2"
    assert seen[f"{who} files"].splitlines() == ["memory.max:67108864", "pids.max:40", "cpu.max:80000 100000"]
    assert "memory limit of 64 MiB (memory_mb)" in seen[f"{who} memory"]
    assert "process limit of 40 (max_processes)" in seen[f"{who} processes"]
    assert "fine 42" in seen[f"{who} afterwards"]
    assert "restarted" not in seen[f"{who} afterwards"]


@pytest.mark.parametrize("who", ["root", "user"])
def test_no_group_outlives_a_kill(seen, who):
    assert json.loads(seen[f"{who} status after the host"])["limits"] == "cgroup v2"
    assert "/host" in seen[f"{who} groups after the host"]
    assert "workspace-" not in seen[f"{who} groups after the host"]
    assert "restarted" in seen[f"{who} again"]
    assert seen[f"{who} groups after the service"] == "/sys/fs/cgroup/thimble.service/thimble-service"


def test_a_group_shared_with_other_programs_is_left_alone(seen):
    status = json.loads(seen["shared status"])
    assert status["limits"] == "watchdog"
    assert "shared with other programs" in status["watchdog_reason"]
    assert seen["shared groups"] == ""
