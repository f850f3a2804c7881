"""What a push costs: calls to the forge, and time as the repository grows."""

import re
import subprocess
from statistics import median

from bench.figures import Figure, interleave, timed
from fixtures.forge import polls
from fixtures.git import push, shell
from harness.remotes import GIT_ENV, git
from harness.waiting import wait_until
from standins.github import GitHub
from standins.gitlab import GitLab

MAX_CALLS = 12
SIZES = {"refs": 10_000, "files": 100_000}


def open_pull(stage, server, env, grant):
    """The service, and the requests to the API that it took to get a receipt and a pull request."""
    server.add_repo("acme/shop", {"README.md": "# Shop\n", ".thimble/check": "#!/bin/sh\ntrue\n"})
    thimble = stage.thimble(env)
    thimble.grant(grant)
    thimble.enable(stage.installation, receipts=True, pull_poll_s=600, pull_poll_max_s=600)
    server.requests.clear()
    thimble.ask("!repo acme/shop")
    shell(thimble, "echo more >>README.md")
    push(thimble)
    with thimble.store() as store:
        wait_until(lambda: store.execute("SELECT 1 FROM receipts WHERE state = 'done'").fetchone(), "the receipt")
    assert re.search("/(pull|merge_requests)/1", thimble.ask("!pr A change"))
    return thimble, [request for request in server.requests if request.path.startswith("/api/")]


def count_calls(stage, credential, grant):
    github = stage.closing(GitHub(stage.folder() / "github"))
    return sum(not each.is_for_status for each in open_pull(stage, github, getattr(github, credential), grant)[1])


def forge_calls(stage):
    for credential, name in (("token_env", "a token"), ("app_env", "an App")):
        for grant in ("acme/shop", "acme/*"):
            work = f"Open, edit, push, receipt and pull request, with {name} and `{grant}`"
            yield Figure(work, [count_calls(stage, credential, grant)], at_most=MAX_CALLS, unit="calls")


def gitlab_calls(stage):
    for grant in ("acme/*", "acme/shop"):
        github, gitlab = (stage.closing(kind(stage.folder() / "forge")) for kind in (GitHub, GitLab))
        _, baseline = open_pull(stage, github, github.token_env, grant)
        thimble, ours = open_pull(stage, gitlab, gitlab.env, grant)
        work = f"Open, edit, push, receipt and merge request, with `{grant}`; on GitHub"
        yield Figure(work, [len(ours)], [len(baseline)], within=1, unit="calls")

    [project] = gitlab.repos
    project.add_pipeline(project.pulls[0]["sha"], "refs/merge-requests/1/head").add_job("unit", "success")
    thimble.configure(pull_poll_s=1, pull_poll_max_s=1)
    polls(gitlab, 3)
    counts = [len(calls) for calls in polls(gitlab, 5)]
    yield Figure("One poll of a quiet merge request, with its project's mentions", counts, at_most=4, unit="calls")


def fill(repo, refs=0, files=1):
    """`files` on main, a hundred to a folder, and `refs` branches and tags, each on a commit of its own."""

    def commit(ref):
        return f"commit {ref}\ncommitter Test <test@example.test> 1700000000 +0000\ndata {len(ref)}\n{ref}\n"

    lines = [commit("refs/heads/main")]
    lines += (f"M 644 inline {n // 100}/{n}.txt\ndata {len(str(n))}\n{n}\n" for n in range(files))
    lines += (commit(f"refs/{'heads' if n % 2 else 'tags'}/r{n}") + "from refs/heads/main\n" for n in range(refs))
    subprocess.run(
        ["git", "fast-import", "--quiet"],
        cwd=repo.path,
        env=GIT_ENV | repo.env,
        input="".join(lines).encode(),
        check=True,
    )
    repo.git("pack-refs", "--all")


def sides(stage, github, thimble, kind, count):
    """One small commit, pushed by Thimble and by plain git."""
    name = f"acme/{kind}-{count}"
    fill(github.add_repo(name), **{kind: count})
    thimble.grant(name)
    thimble.ask(f"!repo {name}", thread=name)
    clone = stage.folder()
    url = github.url.replace("//", f"//x-access-token:{github.personal_token}@")
    git(clone, "clone", "-q", f"{url}/{name}.git", ".")

    def ours():
        shell(thimble, "echo more >>0/0.txt", name)
        return timed(push, thimble, "Change", name)

    def plain():
        with (clone / "0/0.txt").open("a") as file:
            file.write("more\n")
        steps = (["add", "-A"], ["commit", "-q", "-m", "Change"], ["push", "-q", "origin", "HEAD:refs/heads/plain"])
        return sum(timed(git, clone, *step) for step in steps)

    return ours, plain


def growth(stage):
    github = stage.closing(GitHub(stage.folder() / "github"))
    thimble = stage.thimble(github.token_env)
    thimble.grant("acme/*")
    thimble.enable(stage.installation)
    for kind, count in SIZES.items():
        both = [side for size in (count, count // 10) for side in sides(stage, github, thimble, kind, size)]
        large, git_large, small, git_small = interleave(stage.rounds * 2, *both)
        extra = median(git_large) - median(git_small)
        work = (
            f"A push with {count:,} {kind}, less what they add to plain git "
            f"({median(git_large) * 1000:.0f} ms against {median(git_small) * 1000:.0f}); with {count // 10:,}"
        )
        yield Figure(work, [sample - extra for sample in large], small, within=2)
