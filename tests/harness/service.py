"""The built program, run as its users run it."""

import json
import os
import pwd
import re
import shutil
import signal
import sqlite3
import subprocess
import urllib.request
from contextlib import closing
from pathlib import Path

from harness.waiting import free_port, wait_until

PROJECT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("THIMBLE_TEST_PROGRAM", PROJECT / "build/thimble"))
# Beside the program in a build folder, and above it once installed.
LIBEXEC = PROGRAM.parents[PROGRAM.parent.name == "bin"] / "libexec"
CLEAN_ENV = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8"}
# Ignores the machine's proxy.
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# Work that Thimble does unasked is off unless a test asks for it.
FOREGROUND_ONLY = {"spares": False, "early_start": False}
# Who workspaces and git jobs run as when Thimble is started as root.
WORKER = next((entry.pw_uid for entry in pwd.getpwall() if entry.pw_name == "thimble"), 65529)


def give_to_worker(path, user=None):
    """Hands a tree to the user that git jobs run as: `user` if Thimble is started as that one."""
    if os.geteuid() == 0:
        subprocess.run(["chown", "-hR", str(user or WORKER), path], check=True)


class Thimble:
    """One installation in a folder of its own. `user` is a uid to run it as, for tests that are run as root."""

    def __init__(self, folder, env=None, user=None):
        self.folder, self.user, self.program = Path(folder), user, PROGRAM
        self.state = self.folder / "state"
        self.log_path = self.folder / "serve.log"
        self.port = free_port()
        self.process = None
        self.launcher = []
        self.configured = set()
        self.folder.mkdir(exist_ok=True)
        self.env = CLEAN_ENV | {
            "HOME": str(self.folder),
            "THIMBLE_STATE_DIR": str(self.state),
            "THIMBLE_LISTEN": f"127.0.0.1:{self.port}",
        }
        self.env |= env or {}
        if user:
            # That user may be unable to reach the checkout.
            shutil.copytree(LIBEXEC / "thimble", self.folder / "libexec/thimble")
            self.program = Path(shutil.copy(PROGRAM, self.folder))
            give_to_worker(self.folder, user)

    def popen(self, *args, **options):
        identity = {"user": self.user, "group": self.user, "extra_groups": []} if self.user else {}
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen(
            [*self.launcher, self.program, *map(str, args)],
            env=self.env,
            cwd=self.folder,
            **identity | {"text": True} | options,
        )

    def run(self, *args, status=0, stdin=None):
        """Runs a command and checks its exit status, unless `status` is None."""
        process = self.popen(*args) if stdin is None else self.popen(*args, stdin=subprocess.PIPE)
        stdout, stderr = process.communicate(stdin)
        assert status in (None, process.returncode), f"{args} exited with {process.returncode}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def json(self, *args):
        return json.loads(self.run(*args, "--json").stdout)

    def error_code(self, *args):
        """Runs a command that must fail, and returns its error's code."""
        return re.search(r"(?m)^thimble: (\w+): ", self.run(*args, status=1).stderr)[1]

    def ask(self, text, *options, thread="main"):
        """Sends one message and returns the replies, whatever their outcome."""
        done = self.run("ask", "--thread", thread, *options, "--", text, status=None)
        assert done.returncode in (0, 1), done.stderr
        assert done.stdout, done.stderr
        return done.stdout

    def configure(self, **settings):
        self.configured.update(settings)
        for key, value in settings.items():
            self.run("config", "set", key, json.dumps(value) if isinstance(value, bool) else value)

    def name_channels(self, *channels):
        """Sets the Slack channels in which the default agent's grants hold."""
        self.configured.add("channels")
        self.run("agent", "set", "default", "--channels", ",".join(channels))

    def grant(self, name, remote=None, *options):
        """Also switches receipts off, since each would run a check after a push, and with Slack names its first
        channel; unless the test has chosen otherwise."""
        if "SLACK_BOT_TOKEN" in self.env and "channels" not in self.configured:
            self.name_channels("C01")
        if "receipts" not in self.configured:
            self.configure(receipts=False)
        self.run("grant", "add", name, *(["--url", remote.path] if remote else []), *options)

    def enable(self, installation, **settings):
        """Switches the coding sandbox on, with a copy of an earlier `sandbox install`. Needs a grant."""
        self.configure(**FOREGROUND_ONLY | settings)
        shutil.copytree(installation, self.state / "install", symlinks=True, dirs_exist_ok=True)
        self.run("sandbox", "enable", "--confirm-ready")

    def store(self):
        """For `with`: a connection to the store, which commits each statement."""
        return closing(sqlite3.connect(self.state / "service/thimble.db", timeout=60, isolation_level=None))

    def start(self, *options):
        with self.log_path.open("a") as log:
            self.process = self.popen("serve", *options, stdout=log, stderr=log)
        wait_until(self._is_ready, "the service to be ready")
        return self

    def _is_ready(self):
        assert self.process.poll() is None, self.log()
        try:
            with OPENER.open(f"http://127.0.0.1:{self.port}/healthz", timeout=5) as response:
                return response.status == 200
        except OSError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def stop(self):
        """Fails unless the service ends cleanly on SIGTERM. The second signal skips the drain."""
        if not self.process:
            return
        self.process.terminate()
        self.process.send_signal(signal.SIGINT)
        try:
            assert self.process.wait(60) == 0, self.log()
        finally:
            self.kill()

    def log(self):
        return self.log_path.read_text(errors="replace") if self.log_path.exists() else ""
