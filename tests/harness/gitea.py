"""A real Gitea on loopback."""

import json
import os
import pwd
import secrets
import shutil
import subprocess
import urllib.request

from harness.remotes import Remote
from harness.service import CLEAN_ENV, OPENER
from harness.waiting import free_port, wait_until

SETTINGS = """
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://{name}:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
LFS_START_SERVER = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = {page_size}
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = true
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
"""


class GiteaRepo(Remote):
    """A private repository. The Remote is a local copy, brought up to date whenever it is read."""

    def __init__(self, gitea, name, files, branch):
        self.gitea, self.name = gitea, name
        super().__init__(gitea.folder / "copies" / f"{secrets.token_hex(4)}.git", None, branch)
        if files:
            self.commit(files, "Start")
            wait_until(lambda: not gitea.api("GET", f"/repos/{name}")["empty"], "Gitea to notice the push")

    @property
    def git_url(self):
        return f"{self.gitea.url.replace('//', f'//{Gitea.login}:{self.gitea.token}@')}/{self.name}.git"

    def git(self, *args):
        if args[0] != "init":
            super().git("fetch", "-q", "--prune", self.git_url, "+refs/heads/*:refs/heads/*")
        return super().git(*args)

    def developer(self, *args):
        return super().developer(*[self.git_url if arg == "origin" and args[0] != "remote" else arg for arg in args])

    @property
    def pulls(self):
        return self.gitea.api("GET", f"/repos/{self.name}/pulls?state=all&sort=oldest&limit=50")


class Gitea:
    login = "thimble-bot"

    def __init__(self, program, folder, name="127.0.0.1", page_size=50):
        """`name` is the host in the links that it gives."""
        self.folder, home, port = folder, folder / "gitea", free_port()
        self.url = f"http://127.0.0.1:{port}"
        # It refuses to run as root, and another user may be unable to reach the checkout.
        user = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        home.mkdir()
        settings = SETTINGS.format(user=user.pw_name, folder=home, port=port, name=name, page_size=page_size)
        (home / "app.ini").write_text(settings)
        self._command = [shutil.copy(program, folder / "gitea-server"), "-c", home / "app.ini"]
        self._options = {"cwd": home, "env": CLEAN_ENV | {"HOME": str(home), "USER": user.pw_name}, "text": True}
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", f"{user.pw_uid}:{user.pw_gid}", home], check=True)
            self._options |= {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        self._run("migrate")
        self._tokens = {}
        self.token = self.token_of(self.login)
        self.env = {"THIMBLE_FORGE": "gitea", "THIMBLE_FORGE_URL": self.url, "THIMBLE_FORGE_TOKEN": self.token}
        self._owners = {self.login}
        with (folder / "gitea.log").open("w") as log:
            self.process = subprocess.Popen([*self._command, "web"], stdout=log, stderr=log, **self._options)

    def _run(self, *args):
        done = subprocess.run([*self._command, *args], capture_output=True, **self._options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def token_of(self, user):
        """Makes the account at its first use."""
        if user not in self._tokens:
            account = ["--username", user, "--email", f"{user}@example.test", "--random-password"]
            self._run("admin", "user", "create", *account, "--must-change-password=false")
            self._tokens[user] = self.new_token("all", user)
        return self._tokens[user]

    def new_token(self, scopes, user=login):
        options = ["--username", user, "--token-name", secrets.token_hex(4), "--scopes", scopes, "--raw"]
        return self._run("admin", "user", "generate-access-token", *options).split()[-1]

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "gitea.log").read_text()
        try:
            return self.api("GET", "/version")
        except OSError:
            return False

    def api(self, method, path, user=None, **body):
        token = self.token_of(user) if user else self.token
        headers = {"Authorization": f"token {token}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        with OPENER.open(request, timeout=120) as response:
            return json.loads(response.read() or "null")

    def add_repo(self, name=None, files=None, branch="main"):
        """Tests share the server, so the default name is a new one: acme/shop-XXXXXX."""
        name = name or f"acme/shop-{secrets.token_hex(3)}"
        owner, short = name.split("/")
        if owner not in self._owners:
            self.api("POST", "/orgs", username=owner)
            self._owners.add(owner)
        path = "/user/repos" if owner == self.login else f"/orgs/{owner}/repos"
        self.api("POST", path, name=short, private=True, default_branch=branch)
        return GiteaRepo(self, name, files, branch)

    def rename(self, repo, name):
        """Within its owner."""
        self.api("PATCH", f"/repos/{repo.name}", name=name.split("/")[1])
        repo.name = name

    def close(self):
        self.process.kill()
        self.process.wait()
