"""Folders for tests: temporary ones, and those that are made once and shared by every test process."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.service import CLEAN_ENV, PROJECT

CACHE = PROJECT / "build/cache"


@contextmanager
def temporary_folder():
    """One that Thimble's unprivileged worker can enter, and may fill with deep or read-only folders."""
    path = Path(tempfile.mkdtemp(prefix="thimble-test-"))
    path.chmod(0o755)
    try:
        yield path
    finally:
        subprocess.run(["chmod", "-R", "u+rwX", path], check=False, capture_output=True)
        subprocess.run(["rm", "-rf", path], check=True)


def made_once(folder, make):
    """Calls make(folder) unless an earlier call finished, and returns the folder."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    done = folder.with_name(folder.name + ".done")
    with folder.with_name(folder.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            done.touch()
    return folder


def from_npm(*packages):
    """A folder whose node_modules has these, each written NAME@VERSION."""

    def download(target):
        target.mkdir()
        command = ["npm", "install", "--prefix", target, "--ignore-scripts", "--no-audit", "--no-fund"]
        subprocess.run([*command, *packages], check=True)

    return made_once(CACHE / "-".join(["npm", *(name.split("/")[-1] for name in packages)]), download)


def from_conda_forge(package, version, program=None, alone=True):
    """The path of the package's program. With `alone`, what the package depends on is left out."""

    def download(target):
        conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)
        if not conda:
            skip_outside_ci(f"{package} comes from conda-forge, and this machine has no micromamba, mamba or conda")
        channel = ["--override-channels", "--channel", "conda-forge"]
        command = [conda, "create", "--quiet", "--yes", *["--no-deps"] * alone, "--prefix", target, *channel]
        subprocess.run([*command, f"{package}={version}"], check=True)

    return made_once(CACHE / f"{package}-{version}", download) / "bin" / (program or package)


def need_node(major):
    """Debian 12 has Node 18, which some current packages have left behind."""
    version = subprocess.run(["node", "--version"], env=CLEAN_ENV, capture_output=True, text=True, check=True).stdout
    if int(version.lstrip("v").split(".")[0]) < major:
        pytest.skip(f"this needs Node {major}, and the machine has {version.strip()}")


def skip_outside_ci(reason):
    """For what a user's machine may lack but CI must have."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
