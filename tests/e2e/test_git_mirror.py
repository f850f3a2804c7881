"""A mirror after a power cut, what a fetch downloads, and remotes that libgit2 by itself would not take."""

import os
import subprocess

import pytest

from fixtures.git import push, shell
from harness.remotes import GIT_ENV, git
from harness.service import give_to_worker

MIB = 1 << 20


@pytest.fixture(params=["http", "path"])
def shop(request, github):
    """Its `options` grant it by URL. The stand-in then lets anybody read and write."""
    remote = github.add_repo("acme/shop", {"README.md": "# Shop\n"})
    github.authority.git_token = lambda _: github.authority.personal
    remote.options = [None, "--url", f"{github.url}/acme/shop.git" if request.param == "http" else remote.path]
    return remote


@pytest.fixture
def thimble(new_thimble, model, shop):
    started = new_thimble(model.env).start()
    started.grant("acme/shop", *shop.options)
    return started


@pytest.fixture
def fetch(thimble, model, shop):
    """Has a new thread fetch. Returns the mirror's folder."""

    def run():
        opened = model.run_tool(thimble, "open_repo", thread=os.urandom(4).hex(), repo="acme/shop")
        assert not opened.is_error, opened.text
        (mirror,) = (thimble.state / "mirrors").glob("*.git")
        assert git(mirror, "show-ref", env=shop.env) == shop.git("show-ref")
        return mirror

    return run


def packs(mirror):
    return set(mirror.glob("objects/pack/*.pack"))


def size_of(mirror):
    return sum(pack.stat().st_size for pack in packs(mirror))


def test_a_damaged_mirror_mends_itself_and_keeps_what_checkouts_borrow(shop, fetch):
    shop.commit({"large": os.urandom(MIB)})
    mirror = fetch()
    before, folder = packs(mirror), (mirror / "objects").stat().st_ino
    borrowed = shop.commit({"gone": "only the mirror will have this\n"}, branch="gone")
    (kept,) = packs(fetch()) - before
    shop.git("branch", "-D", "gone")
    shop.git("gc", "-q", "--prune=now")

    def empty_loose_ref(_):
        (mirror / "refs/heads").mkdir()
        (mirror / "refs/heads/main").touch()
        give_to_worker(mirror)

    damages = [
        lambda newest: os.truncate(newest, 0),
        lambda newest: os.truncate(newest.with_suffix(".idx"), 0),
        lambda newest: newest.write_bytes(bytes(newest.stat().st_size)),
        lambda newest: os.truncate(max(packs(mirror), key=os.path.getsize), 1000),
        lambda newest: newest.unlink(),
        lambda newest: os.truncate(kept.with_suffix(".idx"), 0),
        lambda newest: os.truncate(mirror / "packed-refs", 0),
        lambda newest: [(mirror / name).write_bytes(bytes(40)) for name in ("packed-refs", "HEAD", "config")],
        empty_loose_ref,
    ]
    for number, damage in enumerate(damages):
        before = packs(mirror)
        shop.commit({"count": f"{number} before the cut\n"})
        (newest,) = packs(fetch()) - before
        damage(newest)
        shop.commit({"count": f"{number} after it\n"})
        fetch()
        git(mirror, "fsck", "--full", borrowed, "main", env=shop.env)
        assert size_of(mirror) < 1.2 * MIB
    assert (mirror / "objects").stat().st_ino == folder


def test_a_fetch_brings_only_what_is_new(shop, fetch):
    shop.commit({"large": os.urandom(MIB)})
    shop.git("tag", "-a", "v1", "-m", "One", "main")
    unrelated = "".join(
        f"commit refs/heads/{name}\ncommitter A <a@example.test> {4_000_000_000 + number} +0000\ndata 0\n\n"
        for number, name in enumerate(["gh-pages"] * 300 + [f"other-{each}" for each in range(1100)])
    )
    subprocess.run(["git", "fast-import", "--quiet"], cwd=shop.path, input=unrelated.encode(), env=GIT_ENV | shop.env)
    size = size_of(fetch())
    shop.commit({"one": "line\n"})
    assert size_of(fetch()) < size + 5000

    # The remote forgets the tip that the mirror has.
    shop.git("tag", "-d", "v1")
    shop.developer("commit", "-q", "--amend", "-m", "Reworded")
    shop.developer("push", "-qf", "origin", "HEAD:main")
    shop.git("gc", "-q", "--prune=now")
    assert size_of(fetch()) < size + 10000


def test_a_detached_head_gives_a_guessed_default_branch(new_thimble, model, shop):
    shop.git("branch", "-m", "main", "trunk")
    shop.git("update-ref", "--no-deref", "HEAD", shop.tip("trunk"))
    thimble = new_thimble(model.env).start()
    thimble.grant("acme/shop", *shop.options)
    assert "trunk" in model.run_tool(thimble, "open_repo", repo="acme/shop")
    assert "# Shop" in model.run_tool(thimble, "read_file", path="README.md")


def test_a_sha256_repository_is_refused_as_unsupported(new_thimble, shop, folder):
    git(folder, "init", "-q", "--object-format=sha256", "-b", "main", "long")
    git(folder / "long", "commit", "-q", "--allow-empty", "-m", "Start")
    shop.path.rename(folder / "short.git")
    git(folder, "clone", "-q", "--bare", "long", shop.path)
    give_to_worker(shop.path)
    refusal = new_thimble().run("grant", "add", "acme/shop", *shop.options[1:], status=1).stderr
    assert "invalid" in refusal and "SHA-256" in refusal and "again" not in refusal


def commit_as(shop, identity, line):
    """Adds a line to README.md on main, in a commit that `git commit` would not make."""
    shop.developer("pull", "-q", "origin", "main")
    with (shop.clone / "README.md").open("a") as file:
        file.write(line + "\n")
    shop.developer("add", ".")
    text = f"tree {shop.developer('write-tree')}parent {shop.tip('main')}\n"
    (shop.clone / ".git/text").write_text(f"{text}author {identity}\ncommitter {identity}\n\n{line}\n")
    commit = shop.developer("hash-object", "-w", "-t", "commit", "--literally", ".git/text").strip()
    shop.developer("reset", "-q", commit)
    shop.developer("push", "-q", "origin", "HEAD:main")
    give_to_worker(shop.path)
    return commit


def test_commits_with_no_address_work_as_in_git(thimble, model, shop, fetch, installation, new_remote):
    fetch()
    commit_as(shop, "Ann Lee 1700000000 +0100", "by Ann")
    tip = commit_as(shop, "Bob <> 1700000001 +0100", "by Bob")
    shop.git("tag", "-a", "v1", "-m", "One", "main~")
    shop.git("tag", "light", "main~")
    fetch()
    for tool in ("git_log", "git_blame"):
        shown = model.run_tool(thimble, tool, path="README.md")
        assert "2023-11-14 Ann Lee: by Ann" in shown and "Bob: by Bob" in shown

    # A repository that is not the workspace's first comes to it in packs, which must hold the commits as they are.
    thimble.grant("acme/first", new_remote("first", {"a": "a\n"}))
    thimble.enable(installation)
    thimble.ask("!repo acme/first", thread="work")
    thimble.ask("!repo acme/shop", thread="work")
    newer = commit_as(shop, "Cy 1700000002 +0100", "by Cy")
    shell(thimble, f"git cat-file -e {tip}; git pull -q; git cat-file -e {newer}; echo x >x; git add .", "work")
    assert shop.git("rev-parse", push(thimble, thread="work") + "~").strip() == newer
