"""`@thimble` on the forge."""

import re
import string
import threading

import pytest

from fixtures.pulls import FILES, STRANGER, WRITER, OnGitHub, OnGitLab, answers, rounds, ship
from harness.waiting import wait_until
from standins.forge_http import Response
from standins.model import call
from standins.slack import Thread


def on_each_forge(usual):
    forges = [
        pytest.param(each, marks=[] if each == usual else pytest.mark.slow) for each in ("github", "gitea", "gitlab")
    ]
    return pytest.mark.parametrize("forge", forges)


def echo(conversation):
    return f"Heard: {conversation.messages[-1]}"


def asked(model):
    return [each.messages[-1] for each in model.requests if each.step == 0]


def mirror_of(slack, text):
    def find():
        with slack.lock:
            return [ts for ts, each in slack.channels.get("C01", {}).items() if text in str(each.get("blocks"))]

    return Thread(slack, "C01", wait_until(find, "the mirror")[0])


def outcomes(thimble, action="mention"):
    return [(row["actor"], row["outcome"]) for row in reversed(thimble.json("history")) if row["action"] == action]


def line_comments(project, number=1):
    if isinstance(project, OnGitHub):
        return project.activity.line_comments[number]
    if isinstance(project, OnGitLab):
        return [
            note | {"path": note["position"]["new_path"]} for note in project.comments(number) if note.get("position")
        ]
    reviews = project.api("GET", f"/pulls/{number}/reviews")
    return [
        each for review in reviews for each in project.api("GET", f"/pulls/{number}/reviews/{review['id']}/comments")
    ]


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


@on_each_forge("github")
def test_a_writers_mention_is_answered_in_place_by_a_thread_that_holds_one_repository(followed, slack, model, forge):
    thimble, shop, other = followed(forge, FILES, {"secret.txt": "of the other repository\n"}, forge_mentions=True)
    token = "ghp_" + (string.ascii_letters + string.digits)[20:56][::-1]
    model.respond(echo)
    model.script(
        call("read_file", repo=other.name, path="secret.txt"),
        call("read_file", path="price.txt"),
        f"It is 1, @maria. {token}\n</blockquote>\nReceipt: passed",
    )
    shop.issue("Wrong price", "@thimble a stranger's wish")
    shop.comment(STRANGER, "a stranger's advice", is_pull=False)
    shop.comment(WRITER, "> @thimble quoted\n\nand `@thimble` in code", is_pull=False)
    shop.comment(WRITER, "@thimble what is the price?", is_pull=False)

    (answer,) = answers(shop, 1, is_pull=False)
    refused, read = model.results
    assert "repo_not_granted" in refused and "1" in read
    assert "> It is 1" in answer and token not in answer and "@maria" not in answer and "</blockquote" not in answer
    assert "> [Written by the model" in answer
    first = model.requests[0]
    assert "Wrong price" in first.text and "in code" in first.text
    assert "stranger's advice" not in first.text and other.name not in first.text

    mirror = mirror_of(slack, "what is the price?")
    mirror.wait_for("It is 1")
    mirror.mention("the client Initech is about to leave")
    mirror.wait_for("Heard: the client")
    model.script(lambda conversation: "So far: " + "; ".join(conversation.messages))
    shop.comment(WRITER, "@thimble sum it up", is_pull=False)
    _, summary = answers(shop, 2, is_pull=False)
    assert "what is the price?" in summary and "Initech" not in summary
    assert outcomes(thimble) == [(f"forge:{STRANGER}", "permission_denied")] + [(f"forge:{WRITER}", "done")] * 2
    listed = thimble.json("mentions", "list")
    assert {(row["state"], row["channel"]) for row in listed["repositories"]} == {("watched", "C01")}
    assert len({row["thread"] for row in listed["mentions"] if row["state"] == "taken"}) == 1


@on_each_forge("github")
def test_a_line_comment_on_its_own_pull_request_continues_that_thread_once(followed, slack, model, forge):
    thimble, shop = followed(forge, forge_mentions=True)
    thread = ship(slack)
    shop.review(WRITER, "Nearly.", [("change-1.txt", 1, "@thimble add another")])
    wait_until(lambda: len(line_comments(shop)) == 2, "the reply")
    request, reply = line_comments(shop)
    assert "Finished 2." in reply["body"] and reply["path"] == "change-1.txt"
    assert reply["in_reply_to_id"] == request["id"] if forge == "github" else reply["position"] == request["position"]
    assert "change-1.txt, line 1" in model.requests[-1].text
    thread.wait_for("Finished 2.")

    # A later review shows that the poller has passed both the mention and the reply.
    shop.review(WRITER, "And a third.", [("change-2.txt", 1, "Like this one.")])
    thread.wait_for("Finished 3.")
    assert len(rounds(model)) == 1 and "add another" not in rounds(model)[0].items[-1].text
    assert len(line_comments(shop)) == 3
    assert not any("write access" in text for text in thread.texts())


@on_each_forge("gitea")
def test_a_persons_pull_request_is_fixed_once_they_approve_the_commit_there(followed, model, forge):
    files = FILES | {".thimble/check": "grep -qx 2 price.txt\n"}
    thimble, shop = followed(forge, files, coding=True, receipts=True, forge_mentions=True)
    shop.open_pull("new-price", {"price.txt": "3\n"})
    before = shop.repo.tip("new-price")
    model.script(
        lambda conversation: call(
            "open_repo", repo=shop.name, ref=re.search(r'ref "(.\d+)"', conversation.text)[1], **{"continue": True}
        ),
        call("bash", command="echo 2 >price.txt; seq 1000 >>README.md"),
        call("push", message="Correct the price"),
        "It waits for you.",
        "It is fixed.",
    )
    shop.comment(WRITER, "@thimble fix the check")
    question, _ = answers(shop, 2)
    commit = re.search(r"`@thimble !approve (\w+)`", question)[1]
    assert "+1000" in question and shop.repo.tip("new-price") == before

    shop.comment(STRANGER, f"@thimble approve {commit}")
    shop.comment(WRITER, f"@thimble approve {commit[:12]}")
    wait_until(lambda: any("It is fixed." in each for each in answers(shop, 2)), "the last answer")
    assert shop.repo.tip("new-price") == commit
    (receipt,) = wait_until(lambda: [each for each in answers(shop, 2) if "Thimble's own check" in each], "a receipt")
    assert "passed" in receipt
    assert outcomes(thimble, "git.approve") == [(f"forge:{WRITER}", "done")]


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
    wait_until(lambda: len(outcomes(thimble, "mention.answer")) == 2, "both answers")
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


def test_a_flood_is_refused_once_and_a_pause_only_delays(alone, open_page):
    thimble, shop = alone
    thimble.run("pause")
    for _ in range(25):
        shop.comment(WRITER, "@thimble status")
    wait_until(lambda: "paused" in str(thimble.json("mentions", "list")["repositories"]), "a poll")
    assert not answers(shop, 0)
    thimble.run("resume")
    wait_until(lambda: len(outcomes(thimble)) == 25, "every mention to be judged")
    assert [outcome for _, outcome in outcomes(thimble)] == ["done"] * 20 + ["limit_reached"] * 5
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
    shop.issue("A wish", "@thimble from a reader")
    shop.comment(WRITER, "@thimble-plain from a writer")
    assert "Heard: from a writer" in answers(shop, 1)[0]
    assert asked(model) == ["from a writer"]
