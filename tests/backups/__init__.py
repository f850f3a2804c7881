"""Backups that released versions wrote. NNN.tar.xz holds a store of format NNN; make_sample.py wrote it."""

from pathlib import Path

SAMPLES = Path(__file__).parent


def add_sample_repo(github):
    """The repository of the samples' saved work. Its commit has a fixed date, so its id is always the same."""
    remote = github.add_repo("acme/shop", {})
    remote.env |= dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2026-01-01T00:00:00Z")
    remote.commit({"README.md": "# Shop\n"}, "Start")
    return remote
