"""Repositories with very many refs or files."""

import os
import subprocess

from fixtures.git import push, set_hook, shell, value_of
from harness.remotes import GIT_ENV, git


def add_tags(remote, count):
    tip = remote.tip("main")
    (remote.path / "packed-refs").write_text("".join(f"{tip} refs/tags/v{i:06}\n" for i in range(count)))


def test_51000_tags_open_as_a_second_repository_from_a_small_mirror(on_github, github):
    thimble = on_github()
    add_tags(github.add_repo("acme/tagged", {"a": "a\n"}), 51_000)
    thimble.grant("acme/tagged")
    thimble.ask("!repo acme/shop")
    thimble.ask("!repo acme/tagged")

    assert value_of(thimble, "git -C /workspace/tagged tag | wc -l") == "51000"
    assert int(subprocess.check_output(["du", "-sk", thimble.state / "mirrors"]).split()[0]) < 5000


def test_pushes_among_many_branches_are_gated_and_fetch_only_what_is_new(on_github):
    thimble = on_github()
    remote = thimble.remote
    remote.commit({"noise": os.urandom(1 << 20)})
    remote.commit({".github/workflows/ci.yml": "on: push\n"}, branch="side")
    branches = "".join(
        f"commit refs/heads/b{i}\ncommitter A <a@example.test> {i + 1} +0000\ndata 0\nfrom main\n\n" for i in range(600)
    ).replace("from main", f"from {remote.tip('main')}")
    subprocess.run(
        ["git", "fast-import"], cwd=remote.path, input=branches.encode(), env=GIT_ENV | remote.env, check=True
    )

    shell(thimble, "echo 1 >one; git add .")
    branch = push(thimble)
    # What another branch of the remote already has needs no approval, and anything else still does.
    shell(thimble, "git merge -q --no-edit origin/side; git push -q; git fetch -q")
    assert remote.read(branch, ".github/workflows/ci.yml") == "on: push\n"
    shell(thimble, "echo 'on: issues' >.github/workflows/ci.yml")
    assert "approval_required" in thimble.ask("!push")
    remote.git("fsck")
    (mirror,) = (thimble.state / "mirrors").glob("*.git")
    assert git(mirror, "show-ref", env=remote.env) == remote.git("show-ref")
    assert sum(pack.stat().st_size for pack in mirror.glob("objects/pack/*.pack")) < 2 << 20


def test_a_mirror_with_loose_refs_is_packed_and_follows_the_remote(on_github):
    thimble = on_github()
    old = thimble.remote.commit({"fix": "1\n"}, branch="fix")
    shell(thimble, "true")
    (mirror,) = (thimble.state / "mirrors").glob("*.git")
    (mirror / "refs/heads").mkdir(exist_ok=True)
    for name in ("fix", "main"):
        (mirror / "refs/heads" / name).write_text(f"{old}\n")
    owner = mirror.stat()
    subprocess.run(["chown", "-R", f"{owner.st_uid}:{owner.st_gid}", mirror], check=True)
    thimble.remote.git("branch", "-m", "fix", "fix/typo")
    thimble.remote.git("tag", "-a", "v1", "-m", "One", "main")

    shell(thimble, "git fetch -q --prune")
    assert git(mirror, "show-ref", "-d", env=thimble.remote.env) == thimble.remote.git("show-ref", "-d")
    assert list((mirror / "refs").rglob("*")) == []


def test_a_hooks_refusal_of_a_large_push_has_its_words_first_and_no_progress(on_github):
    thimble = on_github()
    hook = set_hook(thimble.remote, "pre-receive", "echo 'Coverage: 80% (8/10)'; exit 1")
    shell(thimble, "for i in $(seq 300); do { seq 200; echo $i; } >file-$i; done; git add .")

    refusal = thimble.ask("!push")
    assert "the remote said: Coverage: 80% (8/10)" in refusal
    assert "Resolving deltas" not in refusal
    hook.unlink()
    assert "300" in thimble.remote.read(push(thimble), "file-300")


def test_a_diff_of_1000_files_has_the_total_some_files_and_some_patch(new_thimble, new_remote, model):
    thimble = new_thimble(model.env).start()
    remote = new_remote("shop", {"README.md": "# Shop\n"})
    commit = remote.commit({f"src/module-{i:04}.js": f"line of {i}\n" * 16 for i in range(1000)})
    thimble.grant("acme/shop", remote)

    shown = model.run_tool(thimble, "git_diff", ref=commit).text
    assert shown.startswith("1000 files changed, 16000 insertions")
    summary, patch = shown.split("diff --git", 1)
    assert f"[and {1000 - summary.count('src/module-')} more files]" in summary
    assert "+line of 0\n" in patch
    assert len(patch) > 2 * len(summary)
