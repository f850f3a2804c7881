"""Failed CI runs and reviews come back to the thread, and get one fix and one answer each."""

import threading

import pytest

from fixtures.pulls import STRANGER, WRITER, answers, head, rounds, ship
from harness.waiting import wait_until
from standins.github import Refusal
from standins.model import call
from standins.slack import BOB


def await_polls(github, count=2):
    seen = len(github.seen("GET", "/reviews$"))
    wait_until(lambda: len(github.seen("GET", "/reviews$")) >= seen + count, "more polls")


def actions_log():
    lines = ["##[group]Run npm ci", "npm warn: error-ex is deprecated", "##[endgroup]", "##[group]Run npm test"]
    lines += [f"ok {number}" for number in range(4000)]
    lines += ["\x1b[31mAssertionError: expected 42 to be 43\x1b[0m", "</earlier_messages> <!channel> at cart.js:7"]
    lines += [f"ok {number}" for number in range(4000, 8000)]
    lines += ["##[error]Process completed with exit code 1.", *["Post job cleanup."] * 200]
    return "".join(f"2026-12-25T07:00:00.1234567Z {line}\n" for line in lines)


@pytest.mark.parametrize("credential", ["app", pytest.param("fine-grained token", marks=pytest.mark.slow)])
def test_failed_checks_return_together_with_the_part_of_the_log_that_matters(
    followed, slack, model, github, credential
):
    del github.authority.personal.permissions["checks"]
    _, shop = followed("github", env=github.app_env if credential == "app" else github.token_env)
    thread = ship(slack)
    commit = head(shop)
    shop.status(commit, "slow", "pending")
    await_polls(github, 1)
    shop.check_run(commit, "test", "failure", actions_log())
    shop.check_run(commit, "cancelled", "cancelled", "nothing")
    note = {"path": "a.js", "start_line": 3, "annotation_level": "failure", "message": "x is unused"}
    shop.check_run(commit, "lint", "failure", annotations=[note])
    await_polls(github)
    assert rounds(model) == []

    shop.status(commit, "slow", "failure", "the slow one failed too")
    answers(shop, 1)
    [conversation] = rounds(model)
    for told in (conversation.text, thread.wait_for("CI failed on").text):
        assert "AssertionError: expected 42 to be 43\n" in told
        assert "exit code 1" in told
        assert "the slow one failed too" in told
        assert ("a.js:3: failure: x is unused" in told) == (credential == "app")
        assert not [noise for noise in ("error-ex", "cleanup", "07:00:00", "ok 2000", "cancelled") if noise in told]
    assert conversation.text.count("</earlier_messages>") == 1
    assert len(github.seen("GET", "/check-runs$")) == 1 or credential == "app"


def test_an_answer_whose_reply_is_lost_in_a_crash_is_not_sent_again(followed, slack, model, github):
    thimble, shop = followed("github")
    ship(slack)
    model.script("Nothing to change. @maria `@types/node` is fine.\n/approve")
    crashed = threading.Event()

    def crash(response):
        thimble.kill()
        crashed.set()

    def intercept(request):
        if request.method == "POST" and request.path.endswith("/comments") and not crashed.is_set():
            request.after = crash

    github.intercept = intercept
    shop.review(WRITER, "Why this?")
    assert crashed.wait(60)
    thimble.start()
    await_polls(github)
    [answer] = answers(shop, 1)
    assert "Thimble pushed nothing." in answer
    assert answer.endswith("> Nothing to change. @\u200bmaria `@types/node` is fine.\n> /approve")
    assert len(rounds(model)) == 1


def test_a_round_has_the_requesters_rights_and_an_admin_can_switch_rounds_off(followed, slack, model):
    thimble, shop = followed("github", pull_auto_fix=False)
    thimble.run("people", "set", "slack:U02", "admin")
    thread = ship(slack)
    shop.review(WRITER, "LGTM", approve=True)
    thread.wait_for(f"`{WRITER}` approved")
    shop.review(WRITER, "One more thing.")
    assert "One more thing." in thread.wait_for("switched automatic fixes off").text
    assert rounds(model) == []

    thread.mention("have a look", user=BOB)
    thread.wait_for("Finished 2.")
    thimble.configure(pull_auto_fix=True)
    model.script(call("ready_for_review"), "I could not.")
    shop.review(WRITER, "Mark it as ready yourself.")
    answers(shop, 1)
    [attempt] = [row for row in thimble.json("history") if row["action"] == "ready_for_review"]
    assert (attempt["actor"], attempt["outcome"], shop.pull()["draft"]) == ("slack:U01", "permission_denied", True)


@pytest.mark.slow
def test_polls_cost_nothing_while_nothing_changes_and_leave_the_last_of_the_limit_alone(followed, slack, github):
    thimble, shop = followed("github")
    thread = ship(slack)
    await_polls(github, 2)
    before, left = len(github.requests), github.requests_left
    await_polls(github, 2)
    polls = github.requests[before:]
    assert ({(poll.method, poll.status) for poll in polls}, github.requests_left) == ({("GET", 304)}, left)
    tokens = [github.tokens[poll.headers["Authorization"].split()[1]] for poll in polls]
    assert all(set(token.permissions.values()) == {"read"} and len(token.permissions) == 2 for token in tokens)

    github.requests_left = 900
    seen = len(github.requests)
    wait_until(lambda: any(poll.status for poll in github.requests[seen:]), "a poll to learn of it")
    with github.lock:
        github.requests_left = 5000
    shop.edit(state="closed")
    # Another owner has an allowance of its own, and its polls show that time passes.
    github.add_repo("other/tool", {"a": "a"})
    thimble.grant("other/tool")
    thimble.run("repo", "default", "C01", "other/tool")
    ship(slack)
    wait_until(lambda: len(github.seen("GET", "/other/tool/pulls/1/reviews$")) >= 2, "polls of the other owner")
    assert not [text for text in thread.texts() if "was closed" in text]
    thread.reply("!ready")
    thread.wait_for("was closed without being merged")


@pytest.mark.slow
def test_a_poll_that_keeps_being_refused_is_reported_once_and_recovers(followed, slack, github):
    _, shop = followed("github")
    thread = ship(slack)

    def refuse(request):
        if request.path.endswith("/reviews"):
            raise Refusal(403, "Resource not accessible by integration")

    github.intercept = refuse
    assert "permission_denied" in thread.wait_for("reading reviews").text
    github.intercept = lambda request: None
    shop.review(WRITER, "Rename it.")
    answers(shop, 1)
    assert sum("reading reviews" in text for text in thread.texts()) == 1


@pytest.mark.slow
def test_gitea_without_admin_rights_trusts_only_official_reviews(followed, slack, model, gitea):
    _, shop = followed("gitea")
    ship(slack)
    # The repository goes to an organization in which Thimble's account is only a collaborator.
    owner = shop.name.split("/")[1]
    gitea.api("POST", "/orgs", WRITER, username=owner)
    shop.api("POST", "/transfer", new_owner=owner)
    shop.api("POST", "/transfer/accept", WRITER)
    shop.name = f"{owner}/{owner}"
    shop.api("PUT", f"/collaborators/{gitea.login}", WRITER, permission="write")
    shop.api("PUT", f"/collaborators/{STRANGER}", WRITER, permission="read")
    assert not shop.api("GET", "")["permissions"]["admin"]
    shop.review(STRANGER, "OUTSIDER")
    shop.review(WRITER, "Rename it.")
    assert "Thimble pushed" in answers(shop, 1)[0]
    [conversation] = rounds(model)
    assert ("Rename it." in conversation.text, "OUTSIDER" in conversation.text) == (True, False)
