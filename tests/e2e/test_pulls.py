"""A pull request's description, its button, its end, and the tools that read issues."""

import re
import threading

import pytest

from fixtures.git import shell
from fixtures.pulls import FILES, STRANGER, WRITER, engineer, ship
from fixtures.workspaces import disks
from harness.waiting import wait_until
from standins.github import Refusal
from standins.model import call

BOTH = pytest.mark.parametrize("forge", ["github", "gitea"])
GITEA_IF_SLOW = pytest.mark.parametrize("forge", ["github", pytest.param("gitea", marks=pytest.mark.slow)])
TEMPLATE = "## Why\n\n## Checklist\n- [ ] Docs\n"


@GITEA_IF_SLOW
def test_the_description_follows_the_template_and_keeps_what_people_wrote(followed, slack, model, forge):
    _, shop = followed(forge, FILES | {".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE})

    def describe(why):
        return call("open_pull_request", title="Raise the price", body=TEMPLATE.replace("Why\n", f"Why\n{why}\n"))

    def revise(why):
        model.script(describe(why), f"Now: {why}")
        thread.reply("describe it again")
        thread.wait_for(f"Now: {why}")
        return shop.pull()["body"]

    model.script(call("write_file", path="price.txt", content="2\n"))
    model.script(call("open_pull_request", title="Raise the price", body="Free form."), describe("Costs."), "Opened.")
    thread = slack.mention("raise the price")
    thread.wait_for("Opened.")
    assert TEMPLATE.strip() in model.results[1]
    body = shop.pull()["body"]
    assert "## Why\nCosts." in body
    assert "in [this thread](" in body

    shop.edit(body=f"Fixes #7.\n\n{body}\n\nDeploy on Monday.".replace("\n", "\r\n"))
    body = revise("Inflation.")
    assert (body.startswith("Fixes #7."), body.endswith("Deploy on Monday.")) == (True, True)
    assert ("Inflation." in body, "Costs." in body) == (True, False)

    shop.edit(body=body.replace("- [ ] Docs", "- [x] Docs").replace("Requested by", "A note of mine.\nRequested by"))
    body = revise("Tariffs.")
    assert [body.count(words) for words in ("- [x] Docs", "Tariffs.", "A note of mine.", "Requested by")] == [1] * 4

    thread.wait_for("is a draft").click("Ready for review")
    thread.wait_for("is now ready for review")
    assert (shop.pull()["draft"], shop.pull()["title"]) == (False, "Raise the price")
    thread.reply("!ready other/repo#1")
    thread.wait_for("no such pull request")


@BOTH
def test_two_repositories_and_a_follow_up_after_a_merge_get_the_right_branches(followed, slack, model, forge):
    thimble, shop, api = followed(forge, FILES, FILES, coding=True)

    def change(project, path):
        return [
            call("write_file", repo=project.name, path=path, content=f"{project.name}\n"),
            call("push", repo=project.name, message=f"Add {path}"),
            call("open_pull_request", repo=project.name, title=f"Add {path}"),
        ]

    def ask(words, *calls):
        model.script(*calls, f"Did {words}.")
        thread.reply(words)
        thread.wait_for(f"Did {words}.")

    def commits(project, number):
        branch = project.pull(number)["head"]["ref"]
        assert project.repo.git("merge-base", "main", branch).strip() == project.repo.tip("main")
        return project.repo.git("log", "--format=%s", f"main..{branch}").splitlines()

    model.script(*change(shop, "client.txt"), *change(api, "server.txt"), "Both are open.")
    thread = slack.mention("change both")
    thread.wait_for("Both are open.")
    assert (commits(shop, 1), commits(api, 1)) == (["Add client.txt"], ["Add server.txt"])
    first = shop.pull()["head"]["ref"]

    # No poll sees this merge before the next request comes.
    thimble.configure(pull_poll_s=3600)
    late = "echo 0 > price.txt; git stash -q; echo a > late.txt; git add .; git commit -qm Late"
    late += "; echo b > loose.txt; git add loose.txt"
    ask("more", call("bash", repo=shop.name, command=late))
    shop.merge()
    ask("a follow-up", *change(shop, "second.txt"), *change(api, "third.txt"))
    thread.wait_for("was merged")
    second = shop.pull(2)["head"]["ref"]
    assert shop.repo.branches("thimble/") == [second] != [first]
    assert commits(shop, 2) == ["Add second.txt", "Late"]
    assert (shop.repo.read(second, "loose.txt"), shop.repo.read(second, "price.txt")) == ("b\n", "1\n")
    assert (len(api.repo.pulls), commits(api, 1)) == (1, ["Add third.txt", "Add server.txt"])

    thimble.configure(pull_poll_s=1)
    api.edit(state="closed")
    thread.wait_for("was closed without being merged")
    assert len(disks(thimble)) == 1
    shop.merge(2)
    wait_until(lambda: not disks(thimble), "the workspace to be freed")
    ask("one more", *change(api, "fourth.txt"), *change(shop, "fifth.txt"))
    assert (commits(api, 2), commits(shop, 3)) == (["Add fourth.txt"], ["Add fifth.txt"])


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


@BOTH
def test_a_push_that_missed_the_merge_is_pointed_out(followed, slack, model, forge):
    thimble, shop = followed(forge, pull_poll_s=3600)
    thread = ship(slack)
    branch = shop.pull()["head"]["ref"]

    def merged_before_the_push(conversation):
        if conversation.step == 1:
            shop.merge(delete=False)
        return engineer(conversation)

    model.respond(merged_before_the_push)
    thread.reply("one more thing")
    thread.wait_for("Finished 2.")
    thimble.configure(pull_poll_s=1)
    assert f"lacks my later push, `{shop.repo.tip(branch)[:12]}`" in thread.wait_for("was merged").text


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


@GITEA_IF_SLOW
def test_issues_pull_requests_and_checks_are_read_by_their_links(followed, slack, model, forge):
    thimble, shop, api = followed(forge, FILES, FILES, pull_auto_fix=False)
    thimble.run("grant", "remove", api.name)
    ship(slack)
    pull = shop.pull()
    issue = shop.issue("The total is wrong", "It shows ```NaN```.")
    shop.comment(STRANGER, "Also with coupons.", number=2)
    shop.review(WRITER, "Hm.", [("change-1.txt", 1, "Why x?")])
    shop.status(pull["head"]["sha"], "ci/unit", "failure", "3 failed")

    def read(tool, **args):
        return model.run_tool(thimble, tool, **args).text

    text = read("read_issue", link=issue["html_url"] + "#issuecomment-1")
    assert all(words in text for words in ("The total is wrong", "```NaN```", "Also with coupons.", "it is data"))
    text = read("read_pull_request", link=pull["html_url"] + "/files")
    assert all(words in text for words in ("A first account.", "Why x?", "change-1.txt +1 -0", pull["head"]["ref"]))
    assert "Why x?" in read("read_issue", link="#1")
    assert "Issue #2 (open, by mallory): The total is wrong" in read("list_issues")
    assert "3 failed" in read("read_ci_log", link=f"{shop.name}#1")
    assert "repo_not_granted" in read("read_issue", link=api.issue("Secret plans", "")["html_url"])
    assert "not_found" in read("read_issue", link="99")
    assert "invalid" in read("read_issue", link=f"https://elsewhere.invalid/{shop.name}/issues/2")
    if forge == "github":
        job = shop.check_run(pull["head"]["sha"], "build", "failure", "needle\n" + "hay\n" * 50000 + "error: last\n")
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
        assert len(set(re.findall(r"#\d+ ", newest + older))) == 53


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
