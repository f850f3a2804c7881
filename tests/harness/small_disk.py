"""A real file system of a few megabytes, mounted in a namespace of its own."""

import errno
import os
import subprocess
import sys
from pathlib import Path


class SmallDisk:
    """Programs see it at `path` if their command begins with `launcher`; the test sees it at `outside`."""

    def __init__(self, path, megabytes):
        path.mkdir()
        is_root = os.geteuid() == 0
        mount = f'mount -t tmpfs -o size={megabytes}m,mode=755 small "$0" && echo mounted && exec cat'
        self.holder = subprocess.Popen(
            [
                "unshare",
                "--mount",
                *([] if is_root else ["--map-current-user", "--keep-caps"]),
                "sh",
                "-c",
                mount,
                path,
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline() == b"mounted\n"
        self.path, self.outside = path, Path(f"/proc/{self.holder.pid}/root{path}")
        self.launcher = ["nsenter", f"--target={self.holder.pid}", "--mount"]
        self.launcher += [] if is_root else ["--user", "--preserve-credentials"]

    def fill(self, leaving=0):
        with (self.outside / "ballast").open("ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
            ballast.truncate(ballast.tell() - leaving)

    def empty_log_of(self, store):
        """From inside, since SQLite resolves the link that `outside` goes through. False if the store was busy."""
        script = "import sqlite3, sys; exit(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchone()[0])"
        command = [*self.launcher, sys.executable, "-c", script, store, "PRAGMA wal_checkpoint(TRUNCATE)"]
        return subprocess.run(command, check=False).returncode == 0

    def empty(self):
        (self.outside / "ballast").unlink()

    def close(self):
        self.holder.communicate()
