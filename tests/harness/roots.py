"""Debian roots fresh from debootstrap, and running commands in them."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.service import CLEAN_ENV, PROJECT
from harness.shared import CACHE, made_once

CODENAMES = {12: "bookworm", 13: "trixie"}
CA_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
# A process in a chroot may not make user namespaces, so this pivots. The mounts end with the command.
ENTER = """
set -e
mount --bind "$1" "$1" && cd "$1" && shift
mount -t proc proc proc && mount --rbind /dev dev && mount --rbind /sys sys
pivot_root . mnt && cd / && umount --lazy /mnt
"$@"
"""


def output_of(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout.strip()


def run_aloud(command, label, status):
    """Returns all that it printed, which the test's output shows as it comes. Checks `status`, unless it is None."""
    print(f"# {label}", flush=True)
    lines = []
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, errors="replace", **options) as process:
        try:
            for line in process.stdout:
                print(line, end="", flush=True)
                lines.append(line)
            process.wait()
        finally:
            process.kill()
    assert status in (None, process.returncode), f"`{label}` exited with {process.returncode}\n{''.join(lines[-40:])}"
    return "".join(lines)


def need_packages(*packages):
    subprocess.run(
        ["bash", "-c", '. scripts/setup.sh && need_packages "$@"', "bash", *packages], cwd=PROJECT, check=True
    )


def debian_mirror():
    mirrors = output_of("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not mirrors:
        pytest.skip("roots are made from the Debian mirror that this machine uses, and it uses none")
    return mirrors[0]


def bootstrapped(release):
    """The cached folder of a minimal system, with certificate authorities and nothing else added."""

    def bootstrap(target):
        need_packages("debootstrap", "debian-archive-keyring")
        options = ["--variant=minbase", "--include=ca-certificates"]
        # It mounts /proc in the target, which must not stay there if it is cut short.
        output_of("unshare", "--mount", "debootstrap", *options, CODENAMES[release], target, debian_mirror())

    if os.geteuid() != 0:
        pytest.skip("debootstrap needs root")
    return made_once(CACHE / f"minimal-debian-{release}", bootstrap)


def asked(*command):
    """What one of this machine's package clients says, if it has that client and that setting."""
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True, cwd="/").stdout.strip()


@contextmanager
def scratch_folder(name):
    """For gigabytes, which /tmp may hold in memory. Nothing is mounted in it outside a command's own namespace."""
    path = Path(tempfile.mkdtemp(prefix=f"thimble-{name}-", dir="/var/tmp"))
    try:
        yield path
    finally:
        if os.environ.get("THIMBLE_TEST_KEEP_ROOTS"):
            print(f"Kept {path}")
        else:
            shutil.rmtree(path)


def copy_project(target):
    """The files that a clone would have, with the changes not yet committed."""
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=PROJECT)
    for name in filter(lambda name: (PROJECT / name).is_file(), names.split("\0")):
        # A file that has not changed keeps its time, so that an earlier build there still counts.
        if not (target / name).exists() or (target / name).read_bytes() != (PROJECT / name).read_bytes():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, target / name)


class Root:
    """A system in the folder `path`. It shares this machine's kernel and network, and none of its files."""

    def __init__(self, path):
        self.path = Path(path)
        # Node and pip have lists of authorities of their own, which lack a company's.
        environment = CLEAN_ENV | {"HOME": "/root", "NODE_EXTRA_CA_CERTS": CA_BUNDLE, "PIP_CERT": CA_BUNDLE}
        self.entry = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", ENTER, "sh", str(path)]
        self.entry += ["env", "-i", *(f"{name}={value}" for name, value in environment.items())]

    @classmethod
    def fresh(cls, release, path):
        output_of("cp", "-a", bootstrapped(release), path)
        root = cls(path)
        root.borrow_registries()
        root.write("/etc/dpkg/dpkg.cfg.d/throwaway", "force-unsafe-io\n")
        return root

    def borrow_registries(self):
        """Whatever this machine needs to reach its package registries. No login is copied."""
        for name in ("/etc/hosts", "/etc/resolv.conf"):
            shutil.copy(name, self / name)
        shutil.copytree(
            "/usr/local/share/ca-certificates", self / "/usr/local/share/ca-certificates", dirs_exist_ok=True
        )
        self.run("update-ca-certificates")
        self.write("/etc/apt/apt.conf.d/proxy", asked("apt-config", "dump", "Acquire::http::Proxy") + "\n")
        if registry := asked("npm", "config", "get", "registry"):
            self.write("/root/.npmrc", f"registry={registry}\n")
        if index := asked("pip", "config", "get", "global.index-url"):
            self.write("/etc/pip.conf", f"[global]\nindex-url = {index}\n")

    def __truediv__(self, name):
        return self.path / name.lstrip("/")

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(text)

    def run(self, script, status=0):
        """Runs a line of shell as root."""
        return run_aloud([*self.entry, "bash", "-c", script], script, status)

    def install(self, *packages):
        command = "DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends"
        return self.run(f"apt-get update -qq && {command} {' '.join(packages)}")
