"""What the rows share: an installation, downloads, and services that are stopped when their row ends."""

import hashlib
import itertools
import os
import platform
import re
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from harness.service import CLEAN_ENV, PROJECT, Thimble
from harness.shared import made_once

HERE = Path(__file__).parent
# The machine's package clients as they are configured, but the programs that a workspace sees.
OUTSIDE_ENV = os.environ | CLEAN_ENV


def shell(script, folder, *args):
    done = subprocess.run(
        ["bash", "-ec", script, "bash", *map(str, args)], cwd=folder, env=OUTSIDE_ENV, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


def resident_bytes(pids, field):
    """The sum of a line of /proc/PID/status, which anyone may read."""
    statuses = (Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return sum(int(re.search(rf"^{field}:\s+(\d+) kB", status, re.M)[1]) for status in statuses) * 1024


def describe_machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    file_system = shell("df --output=fstype . | tail -n 1", tempfile.gettempdir()).strip()
    return (
        f"{len(os.sched_getaffinity(0))} cores ({processor[1] if processor else platform.machine()}), "
        f"{memory:.0f} GiB, {file_system}, {platform.freedesktop_os_release()['PRETTY_NAME']}, "
        f"Linux {platform.release()}"
    )


def cached_package(name, *options):
    """A copy of a folder beside this file, after `npm install` with these options."""
    source = HERE / name
    files = sorted(path for path in source.rglob("*") if path.is_file())
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]

    def make(target):
        shutil.copytree(source, target)
        shell('npm install --no-audit --no-fund --ignore-scripts "$@"', target, *options)

    return made_once(PROJECT / f"build/cache/bench-{name}-{digest}", make)


class Stage:
    def __init__(self, rounds):
        self.rounds = rounds
        self.root = Path(tempfile.mkdtemp(prefix="thimble-bench-"))
        self.root.chmod(0o755)
        self._numbers = itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        shell('chmod -R u+rwX "$1"; rm -rf "$1"', "/", self.root)

    @contextmanager
    def row(self):
        """Nothing is deleted until the end, and nothing is left to write back, so that no row pays for another."""
        with ExitStack() as self.cleanups:
            yield
        os.sync()

    def folder(self):
        path = self.root / str(next(self._numbers))
        path.mkdir()
        path.chmod(0o755)
        return path

    def closing(self, server):
        self.cleanups.callback(server.close)
        return server

    def process(self, *command, **options):
        process = self.cleanups.enter_context(subprocess.Popen(command, env=OUTSIDE_ENV, text=True, **options))
        self.cleanups.callback(process.terminate)
        return process

    def thimble(self, env=None):
        thimble = Thimble(self.folder(), env)
        self.cleanups.callback(thimble.stop)
        return thimble.start()

    @cached_property
    def installation(self):
        thimble = Thimble(self.folder())
        thimble.run("sandbox", "install")
        return thimble.state / "install"

    @property
    def app(self):
        """React, MUI, Vite and Vitest, with a lock file."""
        assert self.installation, "which brings npm, if the machine has none"
        return cached_package("app", "--package-lock-only")

    @property
    def baselines(self):
        assert self.installation, "which brings npm, if the machine has none"
        return cached_package("baselines")
