"""A team's day with one service, a real Gitea and MCP's reference server."""

import re

import pytest

from fixtures.git import outcomes
from fixtures.pulls import STRANGER, WRITER, answers, wait_status
from harness.waiting import wait_until
from standins.model import call
from standins.slack import BOB, BOT, Post, Thread

PRICES = "def total(prices, discount=0):\n    return sum(prices)\n"
TESTS = """import unittest

from prices import total


class Total(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(total([100, 250]), 350)
"""
DISCOUNT_TEST = """
    def test_discount(self):
        self.assertEqual(total([100], discount=10), 90)
"""
FILES = {
    ".gitignore": "__pycache__\n",
    ".thimble/check": "python3 -m unittest -v\n",
    "prices.py": PRICES,
    "test_prices.py": TESTS,
    "versions.txt": "left-pad 1.0\n",
}
NOTE = "Prices are whole cents, never floats."


def begun_by_thimble(slack, words):
    def find():
        with slack.lock:
            roots = [each for each in slack.channels["C01"].values() if each["user"] == BOT and "thread_ts" not in each]
        return [root["ts"] for root in roots if words in Post(None, root).text]

    (ts,) = wait_until(find, f"a thread with {words!r}")
    return Thread(slack, "C01", ts)


def fix_from_a_mention(shop, slack, model):
    pull = shop.open_pull("discounts", {"test_prices.py": TESTS + DISCOUNT_TEST})
    theirs = pull["head"]["sha"]
    shop.status(theirs, "ci", "failure")
    model.script(
        call("open_repo", repo=shop.name, ref="#1", **{"continue": True}),
        call("bash", command="python3 -m unittest"),
        call("edit_file", path="prices.py", old="sum(prices)", new="sum(prices) - discount"),
        call("push", message="Take the discount off the total"),
        "`total` ignored the discount. The fix waits for your approval.",
        "The fix is pushed.",
    )
    shop.comment(WRITER, "@thimble the tests fail here, please fix them")
    question, _ = answers(shop, 2)
    assert "100 != 90" in model.results[1] and "+    return sum(prices) - discount" in question
    assert shop.repo.tip("discounts") == theirs

    shop.comment(WRITER, re.search(r"`(@thimble !approve \w+)`", question)[1])
    begun_by_thimble(slack, "please fix them").wait_for("The fix is pushed.")
    assert shop.repo.git("rev-parse", "discounts~").strip() == theirs
    wait_status(shop, shop.repo.tip("discounts"), "success")
    wait_until(lambda: any("Receipt: passed" in each for each in answers(shop, 2)), "the receipt on the forge")


def review_a_fork(shop, slack, model):
    change = {"prices.py": PRICES.replace("(prices)", "(prices) / 100")}
    link = shop.open_pull("dollars", change, STRANGER, fork=True)["html_url"]
    comment = {"path": "prices.py", "line": 2, "body": "This makes a float.", "suggestion": "    return sum(prices)"}
    model.script(
        call("review_pull_request", link=link),
        call("review_pull_request", link=link, body="Callers expect cents.", comments=[comment]),
        call("propose_note", note=NOTE),
        "The review is posted.",
    )
    thread = slack.mention(f"review <{link}>")
    thread.wait_for("The review is posted.", timeout=120)
    ((review, ((path, line, text),)),) = shop.posted_reviews(2)
    assert (review["state"], path, line) == ("COMMENT", "prices.py", 2) and "Suggested instead:" in text
    assert "Receipt: failed" in review["body"] and "test_sum" in review["body"]
    return thread


def use_a_note(shop, slack, model, proposing):
    proposing.wait_for("A proposed note").click("Save note")
    proposing.wait_for("Saved as note")
    model.script(call("open_repo", repo=shop.name), "In cents.")
    slack.mention("how do we store prices?").wait_for("In cents.")
    assert f"{NOTE} (saved by Ann Lee" in model.results[-1]


def call_after_a_click(thimble, slack, model, everything):
    thimble.run("mcp", "add", "all", "--url", everything.url)
    model.script(call("all__toggle-simulated-logging"), "It waits for your click.", "Logging is on.")
    thread = slack.mention("switch the logging on")
    thread.wait_for("It waits for your click.")
    assert "approval_required" in model.results[-1] and thimble.json("usage")["mcp"] == []
    question = thread.wait_for("!call")
    question.click(next(iter(question.buttons)))
    thread.wait_for("Logging is on.")
    assert "Started simulated" in model.requests[-1].text
    assert [(row["server"], row["calls"]) for row in thimble.json("usage")["mcp"]] == [("all", 1)]


def open_on_schedule(thimble, shop, slack, model):
    wanted = {"name": "versions", "task": "Update the versions.", "repos": [shop.name], "access": "write"}
    model.script(call("propose_schedule", **wanted, when="every Monday at 9:00"), "An admin can accept it.")
    asked = slack.mention("every Monday, update the versions")
    asked.wait_for("An admin can accept it.")
    proposal = asked.wait_for("Proposed schedule")
    proposal.click(next(iter(proposal.buttons)), BOB)
    asked.wait_for("is accepted")

    model.script(
        call("open_repo", repo=shop.name),
        call("edit_file", path="versions.txt", old="1.0", new="1.1"),
        call("push", message="Update left-pad"),
        call("open_pull_request", title="Update left-pad", body="From 1.0 to 1.1."),
        "One version was behind.",
    )
    # Monday comes while the service is down.
    thimble.stop()
    with thimble.store() as store:
        store.execute("UPDATE schedule_states SET due_ms = due_ms - 8 * 86400000")
    thimble.start()
    begun_by_thimble(slack, "Update the versions.").wait_for("Receipt: passed", timeout=120)
    pull = shop.pull(3)
    assert (
        "schedule:versions" in pull["body"] and shop.repo.read(pull["head"]["ref"], "versions.txt") == "left-pad 1.1\n"
    )
    assert (len(shop.repo.pulls), outcomes(thimble, "schedule.start")) == (3, ["done"])


@pytest.mark.slow
def test_a_fix_a_review_a_note_a_call_and_a_schedule(followed, everything, slack, model):
    thimble, shop = followed("gitea", FILES, coding=True, receipts=True, forge_mentions=True)
    thimble.run("people", "set", BOB, "admin")
    fix_from_a_mention(shop, slack, model)
    reviewing = review_a_fork(shop, slack, model)
    use_a_note(shop, slack, model, reviewing)
    call_after_a_click(thimble, slack, model, everything)
    open_on_schedule(thimble, shop, slack, model)
