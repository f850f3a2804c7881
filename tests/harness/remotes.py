"""Real git repositories for Thimble to be granted."""

import os
import shutil
import subprocess
from pathlib import Path

from harness.service import CLEAN_ENV, give_to_worker

GIT_ENV = CLEAN_ENV | {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test",
    "GIT_AUTHOR_EMAIL": "test@example.test",
    "GIT_COMMITTER_NAME": "Test",
    "GIT_COMMITTER_EMAIL": "test@example.test",
}


def git(folder, *args, env=None):
    done = subprocess.run(["git", *args], cwd=folder, env=GIT_ENV | (env or {}), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


class Remote:
    """A bare repository at `path`, and a developer's clone of it at `clone`."""

    def __init__(self, path, files=None, branch="main", user=None):
        self.path, self.branch, self.user = Path(path), branch, user
        self.clone = self.path.with_suffix(".clone")
        self.path.mkdir(parents=True)
        self.clone.mkdir()
        # The repository belongs to Thimble's worker, and git trusts another user's only if told so in a file.
        trust = self.path.with_suffix(".gitconfig")
        trust.write_text("[safe]\ndirectory = *\n")
        self.env = {"GIT_CONFIG_GLOBAL": str(trust)}
        self.git("init", "-q", "--bare", "-b", branch)
        self.developer("init", "-q", "-b", branch)
        self.developer("remote", "add", "origin", str(self.path))
        give_to_worker(self.path, user)
        if files:
            self.commit(files, "Start")

    def git(self, *args):
        return git(self.path, *args, env=self.env)

    def developer(self, *args):
        return git(self.clone, *args, env=self.env)

    def commit(self, files, message="Change", branch=None):
        """Pushes a commit. `files` is a folder to copy, or {path: text or bytes}; "#!" makes a file executable."""
        branch = branch or self.branch
        if branch in self.branches():
            self.developer("fetch", "-q", "origin", branch)
            self.developer("checkout", "-q", "-B", branch, "FETCH_HEAD")
        if isinstance(files, os.PathLike):
            shutil.copytree(files, self.clone, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules"))
        else:
            for name, content in files.items():
                data = content.encode() if isinstance(content, str) else content
                (self.clone / name).parent.mkdir(parents=True, exist_ok=True)
                (self.clone / name).write_bytes(data)
                (self.clone / name).chmod(0o755 if data.startswith(b"#!") else 0o644)
        self.developer("add", "-A")
        self.developer("commit", "-q", "-m", message)
        self.developer("push", "-q", "origin", f"HEAD:refs/heads/{branch}")
        give_to_worker(self.path, self.user)
        return self.tip(branch)

    def branches(self, prefix=""):
        return self.git("for-each-ref", "--format=%(refname:short)", f"refs/heads/{prefix}").split()

    def tip(self, branch):
        return self.git("rev-parse", f"refs/heads/{branch}").strip()

    def read(self, ref, path):
        return self.git("show", f"{ref}:{path}")
