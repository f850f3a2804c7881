"""`@thimble` on the forge."""

import re
import threading

import pytest

from fixtures.pulls import FILES, WRITER, OnGitHub, answers
from fixtures.reviews import echo, mention_outcomes, mirror_of
from fixtures.spares import wait_for_base
from harness.waiting import wait_until
from standins.forge_http import Response
from standins.model import call
from standins.slack import BOB


def asked(model):
    return [each.messages[-1] for each in model.requests if each.step == 0]


def await_polls(github, count=1):
    def polls():
        return len(github.seen("GET", "/acme/shop/issues$"))

    before = polls()
    wait_until(lambda: polls() > before + count, "more polls")


@pytest.fixture
def alone(github, model, new_thimble):
    """A service with no Slack, a project, and an issue in it."""
    project = OnGitHub(github, "acme/shop", FILES)
    github.clock_offset_s = -3600
    project.issue("Old", "@thimble this was before the grant", WRITER)
    # The forge's clock is what counts.
    github.clock_offset_s = -600
    thimble = new_thimble(model.env | github.token_env).start()
    thimble.configure(pull_poll_s=1, pull_poll_max_s=1)
    thimble.grant("acme/shop")
    model.respond(echo)
    return thimble, project


def test_one_answer_across_kills_and_then_no_cost_in_rate_limit(alone, github, model):
    thimble, shop = alone
    written, killed = threading.Event(), threading.Event()

    def lose_reply(response):
        written.set()
        killed.wait(60)

    def intercept(request):
        if request.method == "POST" and not written.is_set():
            request.after = lose_reply

    github.intercept = intercept
    shop.comment("linter[bot]", "@thimble a bot's wish")
    shop.comment("octo", "@thimble its own words")
    shop.comment(WRITER, "@octo once")
    assert written.wait(60)
    thimble.kill()
    killed.set()
    shop.comment(WRITER, "@thimble while it was down")
    thimble.start()
    wait_until(lambda: len(mention_outcomes(thimble, "mention.answer")) == 2, "both answers")
    assert [re.search("Heard: (.*)", each)[1] for each in answers(shop, 3)[1:]] == ["once", "while it was down"]
    assert asked(model) == ["once", "while it was down"]

    # One poll may be under way, and the next reads the last answer.
    await_polls(github, 2)
    left, written_at = github.requests_left, (thimble.state / "service/thimble.db-wal").stat().st_mtime_ns
    await_polls(github)
    assert github.requests_left == left
    assert (thimble.state / "service/thimble.db-wal").stat().st_mtime_ns == written_at


def test_an_edit_a_deletion_and_lost_rights_end_the_work_while_another_repository_hangs(alone, github, model):
    thimble, shop = alone
    OnGitHub(github, "acme/stuck", FILES)
    thimble.grant("acme/stuck")
    github.intercept = lambda request: "/stuck/" in request.path and github.closing.wait() and Response(500)
    model.respond(lambda conversation: model.closing.wait() and "Too late.")
    shop.activity.access["noor"] = "write"
    for number in (2, 3, 4):
        shop.issue(f"Issue {number}", "")
    edited, deleted = shop.comment(WRITER, "@thimble one", 2), shop.comment(WRITER, "@thimble two", 3)
    shop.comment("noor", "@thimble three", 4)
    wait_until(lambda: len(model.requests) == 3, "three turns")
    edited["body"] = "@thimble something else"
    shop.comments(3).remove(deleted)
    shop.activity.access["noor"] = "read"
    for number, code in ((2, "conflict"), (3, "not_found"), (4, "permission_denied")):
        (answer,) = answers(shop, 1, number)
        assert f"`{code}`" in answer

    shop.comment("noor", "@thimble again", 4)
    shop.comment(WRITER, "@thimble !channel", 2)
    assert "`permission_denied`" in answers(shop, 2, 4)[1] and "`permission_denied`" in answers(shop, 2, 2)[1]
    assert len(model.requests) == 3


def test_a_comment_whose_link_does_not_show_that_it_is_on_a_pull_request_counts_once(alone, github, model):
    _, shop = alone
    number = shop.open_pull("fix", {"price.txt": "2\n"})["number"]
    with github.lock:
        shop.comment(WRITER, "@thimble one", number)["html_url"] = f"{github.url}/acme/shop/issues/{number}#comment"
    answers(shop, 1, number)
    shop.comment(WRITER, "@thimble two", number)
    wait_until(lambda: "two" in answers(shop, 2, number)[-1], "the second answer")
    assert asked(model) == ["one", "two"]


def test_a_review_from_a_mention_shows_its_receipt_once_and_reaches_no_other_repository(followed, model):
    _, shop, other = followed("github", FILES, FILES, coding=True, receipts=True, forge_mentions=True)
    shop.open_pull("fix", {"price.txt": "2\n"})
    other.open_pull("fix", {"price.txt": "2\n"})
    model.script(
        call("review_pull_request", link="#1", body="It is fine."),
        call("bash", command=f"git ls-remote thimble::{other.name}"),
        *(call(tool, link=f"{other.name}#1") for tool in ("review_pull_request", "read_issue", "read_pull_request")),
        call("git_diff", ref=other.pull()["html_url"]),
        "Reviewed.",
    )
    shop.comment(WRITER, "@thimble review this")
    assert "Reviewed." in answers(shop, 1)[0]
    ((review, _),) = shop.posted_reviews()
    assert "Receipt:" in review["body"]
    assert ["repo_not_granted" in result for result in model.results] == [False] + [True] * 5


def test_a_spare_that_holds_another_repository_is_not_for_a_mention(followed, model):
    setup = "git clone -q thimble::acme/api ~/api || echo unreachable >~/note\n"
    thimble, shop, api = followed(
        "github", FILES | {".thimble/setup": setup}, {"secret.txt": "of the api\n"}, coding=True, forge_mentions=True
    )
    thimble.configure(spares=True)
    for project in (shop, api):
        wait_for_base(thimble, project.name)
    for project in (shop, api):
        model.script(call("open_repo", repo=project.name), call("bash", command="cat ~/note ~/api/*.txt"), "Done.")
        project.issue("A wish", "@thimble look", WRITER)
        answers(project, 1)
    opened, shown, other, _ = model.results
    assert "unreachable" in shown and "of the api" not in shown
    assert "already set up" not in opened and "already set up" in other

    assert "already set up" in thimble.ask("!repo acme/shop")
    read = sorted(sorted(thread["repos"]) for thread in thimble.json("threads"))
    assert read == [["acme/api"], ["acme/api", "acme/shop"], ["acme/shop"]]


def test_the_mirror_approves_stops_and_says_that_an_answer_was_refused(followed, github, slack, model):
    thimble, shop = followed("github", forge_mentions=True)
    thimble.run("people", "set", BOB, "admin")
    shop.open_pull("fix", {"price.txt": "2\n"})
    shop.protect("fix")
    model.script(
        call("open_repo", repo=shop.name, ref="#1", **{"continue": True}),
        call("write_file", path="price.txt", content="3\n"),
        call("push", message="Correct the price"),
        "It waits.",
        f"It is pushed. ![a](https://x.test/a) ![b]({github.url}/b)",
    )
    shop.comment(WRITER, "@thimble fix it")
    mirror = mirror_of(slack, "fix it")
    mirror.wait_for("It waits.")
    mirror.wait_for("not this thread's branch").click("Approve and push", BOB)
    (pushed,) = wait_until(lambda: [each for each in answers(shop, 2) if "It is pushed." in each], "the answer")
    assert shop.repo.read("fix", "price.txt") == "3\n"
    assert "![a]" not in pushed and "[a](https://x.test/a)" in pushed and "![b]" in pushed

    model.script(lambda conversation: model.closing.wait() and "Too late.")
    shop.comment(WRITER, "@thimble take long")
    wait_until(lambda: "take long" in asked(model), "the turn")
    assert "stopped" not in str(answers(shop, 3)).lower()
    mirror.mention("stop")
    wait_until(lambda: any("stopped" in each.lower() for each in answers(shop, 3)), "the forge to hear of the stop")

    github.installations["acme"].permissions["issues"] = "read"
    model.respond(echo)
    shop.issue("A wish", "@thimble on an issue", WRITER)
    assert "issues: write" in mirror_of(slack, "on an issue").wait_for("could not be written").text


@pytest.mark.slow
def test_no_mention_runs_again_after_a_restore_or_with_its_thread_deleted(alone, model, folder):
    thimble, shop = alone
    shop.comment(WRITER, "@thimble one")
    answers(shop, 1)
    thimble.run("backup", folder / "backup.tar")
    shop.comment(WRITER, "@thimble two")
    answers(shop, 2)
    thimble.run("restore", folder / "backup.tar")
    shop.comment(WRITER, "@thimble three")
    answers(shop, 3)
    thimble.run("thread", "delete", "1")
    shop.comment(WRITER, "@thimble four")
    assert [re.search("Heard: (.*)", each)[1] for each in answers(shop, 4)] == asked(model)
    assert asked(model) == ["one", "two", "three", "four"] and model.requests[-1].messages == ["four"]


@pytest.mark.slow
def test_a_flood_is_refused_once_and_a_pause_only_delays(alone, open_page):
    thimble, shop = alone
    thimble.run("pause")
    for _ in range(25):
        shop.comment(WRITER, "@thimble status")
    wait_until(lambda: "paused" in str(thimble.json("mentions", "list")["repositories"]), "a poll")
    assert not answers(shop, 0)
    thimble.run("resume")
    wait_until(lambda: len(mention_outcomes(thimble)) == 25, "every mention to be judged")
    assert [outcome for _, outcome in mention_outcomes(thimble)] == ["done"] * 20 + ["limit_reached"] * 5
    assert sum("limit_reached" in each for each in answers(shop, 21)) == 1

    page = open_page(thimble.json("login")["link"])
    page.tab.get_by_role("link", name="Repositories", exact=True).click()
    page.tab.get_by_role("link", name=f"{WRITER} in acme/shop").first.wait_for()
    page.inspect("mentions")


def test_which_grants_are_watched(github, new_thimble):
    for name in ("acme/shop", "acme/docs", "lib/one", "lib/two"):
        github.add_repo(name, FILES)
    thimble = new_thimble(github.token_env).start()
    thimble.grant("acme/shop")
    thimble.grant("acme/docs", None, "--read-only")
    thimble.grant("lib/*")
    thimble.ask("!repo lib/one")

    def states():
        return {row["repo"]: row["state"] for row in thimble.json("mentions", "list")["repositories"]}

    assert states() == {"acme/shop": "watched", "lib/one": "watched", "acme/docs": "read only", "lib/*": "once opened"}
    thimble.configure(forge_mentions=False)
    assert set(states().values()) == {"off"}


@pytest.mark.slow
def test_gitea_says_who_may_write_to_an_account_that_is_no_admin(followed, gitea, model):
    gitea.token_of("thimble-plain")
    thimble, shop = followed("gitea", forge_mentions=True)
    shop.api("PUT", "/collaborators/thimble-plain", permission="write")
    scopes = "write:repository,write:issue,read:user,read:organization"
    thimble.stop()
    thimble.env["THIMBLE_FORGE_TOKEN"] = gitea.new_token(scopes, "thimble-plain")
    thimble.start()
    model.respond(echo)
    for user, level in (("reads", "read"), ("writes", "write")):
        gitea.token_of(user)
        units = {"repo.code": level, "repo.issues": "write", "repo.pulls": "read"}
        name = f"{user}-{shop.name.split('-')[-1]}"
        team = gitea.api("POST", "/orgs/acme/teams", name=name, permission="read", units_map=units)["id"]
        for path in (f"members/{user}", "members/thimble-plain", f"repos/{shop.name}"):
            gitea.api("PUT", f"/teams/{team}/{path}")
    shop.issue("A wish", "@thimble from a reader")
    shop.comment("reads", "@thimble from a team that reads")
    shop.comment(WRITER, "@thimble-plain from a writer")
    assert "Heard: from a writer" in answers(shop, 1)[0]
    shop.comment("writes", "@thimble from a team that writes")
    answers(shop, 2)
    assert asked(model) == ["from a writer", "from a team that writes"]
