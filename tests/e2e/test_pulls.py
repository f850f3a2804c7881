"""A pull request's description, its button, its end, and the tools that read issues."""

import pytest

from fixtures.pulls import FILES, STRANGER, WRITER, engineer, ship
from fixtures.workspaces import disks
from harness.waiting import wait_until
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
    late = "echo 0 > price.txt; git stash -q; echo a > late.txt; git add .; git commit -qm Late; echo b > loose.txt"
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
