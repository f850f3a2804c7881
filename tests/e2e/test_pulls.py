"""A pull request on GitHub: its end, a forge that is slow or down, and long texts."""

import re
import threading

import pytest

from fixtures.git import shell
from fixtures.pulls import FILES, ship
from harness.waiting import wait_until
from standins.github import Refusal
from standins.model import call


@pytest.mark.slow
def test_without_a_workspace_a_follow_up_after_a_merge_starts_a_new_branch_too(followed, slack):
    _, shop = followed("github")
    thread = ship(slack)
    shop.merge()
    assert "later push" not in thread.wait_for("was merged").text
    thread.reply("ship more")
    thread.wait_for("Finished 2.")
    branch = shop.pull(2)["head"]["ref"]
    assert branch != shop.pull(1)["head"]["ref"]
    assert shop.repo.git("rev-parse", f"{branch}^").strip() == shop.repo.tip("main")


@pytest.fixture
def hang(github):
    """Makes the API calls whose path holds some text hang, until the event that it returns is set."""
    released = threading.Event()

    def start(text):
        def intercept(request):
            if request.path.startswith("/api/") and text in request.path:
                released.wait(120)

        github.intercept = intercept
        return released

    yield start
    released.set()


def unanswered(github):
    return [request for request in github.seen("GET", "/pulls/1$") if not request.status]


@pytest.mark.parametrize("how", ["tool", "git"])
def test_a_turn_does_not_wait_for_the_forge_but_its_push_avoids_a_merged_branch(
    followed, slack, model, github, hang, how
):
    _, shop = followed("github", coding=True, pull_poll_s=3600)
    thread = ship(slack)
    merged = shop.pull()["head"]["ref"]
    tip = shop.repo.tip(merged)
    shop.merge(delete=False)
    released = hang("/pulls/1")
    commit = "echo 2 > price.txt; git commit -qam Follow-up"
    if how == "tool":
        model.script(call("bash", command=commit), call("push"), "Pushed.")
    else:
        push = "git push origin HEAD"
        model.script(call("bash", command=f"{commit}; {push}"), call("bash", command=push), "Pushed.")
    fetches = len(github.seen("GET", "/info/refs"))
    asked = len(model.requests)
    thread.reply("a follow-up")
    if how == "tool":
        wait_until(lambda: len(model.requests) == asked + 2, "the command to end")
    else:
        wait_until(lambda: len(github.seen("GET", "/info/refs")) > fetches, "the push to begin")
    assert len(unanswered(github)) == 1
    released.set()
    thread.wait_for("Pushed.")
    [branch] = set(shop.repo.branches("thimble/")) - {merged}
    assert (shop.repo.tip(merged), shop.repo.read(branch, "price.txt")) == (tip, "2\n")


def test_with_the_forge_down_commands_run_and_only_the_push_fails(on_github, model, github):
    thimble = on_github(FILES, model.env, pull_poll_s=3600)
    model.script(call("bash", command="touch new; git add new"), call("open_pull_request", title="New"), "Opened.")
    thimble.ask("add a file", thread="main")
    [branch] = thimble.remote.branches("thimble/")
    tip, before = thimble.remote.tip(branch), len(github.requests)
    shell(thimble, "touch more")
    assert len(github.requests) - before <= 2

    def refuse(request):
        if "/pulls/" in request.path:
            raise Refusal(503, "Down")

    github.intercept = refuse
    shell(thimble, "test -f more")
    assert "unavailable" in thimble.ask("!push", thread="main")
    assert thimble.remote.tip(branch) == tip


def test_a_repository_whose_calls_hang_holds_up_no_other(followed, slack, model, github, hang):
    thimble, shop, api = followed("github", FILES, FILES)
    threads = {}
    for project in (shop, api):
        thimble.run("repo", "default", "C01", project.name)
        threads[project] = ship(slack)
    hang(f"/{shop.name}/")
    wait_until(lambda: [each for each in github.seen("GET", f"/{shop.name}/") if not each.status], "a poll to hang")
    api.merge()
    threads[api].wait_for("was merged")
    assert len([each for each in github.seen("GET", f"/{shop.name}/") if not each.status]) == 1


def test_long_logs_issues_and_lists_are_read_in_parts(followed, model):
    thimble, shop = followed("github")

    def read(tool, **args):
        return model.run_tool(thimble, tool, **args).text

    job = shop.check_run(shop.repo.tip("main"), "build", "failure", "needle\n" + "hay\n" * 50000 + "error: last\n")
    text = read("read_ci_log", link=job["html_url"].partition("/job/")[0])
    assert ("error: last" in text, "needle" in text) == (True, False)
    assert "needle" in read("read_ci_log", link=job["html_url"], search="NEEDLE")

    link = shop.issue("Long", "".join(f"step {n};\n" for n in range(3000)))["html_url"]
    assert "offset 0 reads all" in read("read_issue", link=link)
    first = read("read_issue", link=link, offset=0)
    rest = read("read_issue", link=link, offset=int(re.search(r"offset (\d+) reads on", first)[1]))
    assert re.findall(r"step (\d+);", first + rest) == [str(n) for n in range(3000)]
    for number in range(50):
        shop.issue(f"Newer {number}", "")
    newest, older = read("list_issues"), read("list_issues", offset=50)
    assert "offset 50 reads on" in newest and "reads on" not in older
    assert len(set(re.findall(r"#\d+ ", newest + older))) == 51


@pytest.mark.slow
def test_the_description_shows_the_receipt_and_screenshots_and_notices_another_push(followed, slack, model):
    files = FILES | {".thimble/check": "#!/bin/sh\ntrue\n", ".thimble/dev": "#!/bin/sh\npython3 -m http.server 8000\n"}
    _, shop = followed("github", files, coding=True, receipts=True)

    def await_description(words):
        wait_until(lambda: words in shop.pull()["body"], f"{words!r} in the description")

    thread = ship(slack)
    await_description("**Receipt: passed**")
    model.script(call("screenshot", caption="The [new] `price`"), "Here it is.")
    thread.reply("show me")
    await_description("- [`The [new] 'price'`](https://acme.slack.test/files/")
    shop.repo.commit({"theirs.txt": "x\n"}, branch=shop.pull()["head"]["ref"])
    await_description("**Receipt (stale): passed**")
    assert [shop.pull()["body"].count(words) for words in ("A first account.", "Receipt", "[this thread]")] == [1] * 3
