"""When receipts run, and how they reach people: commit statuses, the thread, and Thimble's own record."""

from fixtures.pulls import CONTEXT, FILES, rounds, set_price, ship, tip, wait_status
from fixtures.workspaces import descendants
from harness.waiting import wait_until
from standins.github import Refusal
from standins.model import call

# It waits for as long as the remote has a branch named "hold", and then fails loudly unless the price is right.
CHECK = """#!/bin/sh
cp /bin/sleep /tmp/held-check
while git ls-remote origin | grep -q heads/hold; do /tmp/held-check 0.3; done
grep -qx '[12]' price.txt || { seq -f 'downloading %g' 1500; echo 'the price is wrong'; exit 1; }
"""
SHOP = FILES | {".thimble/check": CHECK}


def wait_held(thimble, held=True):
    wait_until(lambda: bool(descendants(thimble, "held-check")) == held, "the check to run or end", 90)


def block_types(post):
    return [block["type"] for block in post.message["blocks"]]


def test_the_answer_comes_first_stop_ends_the_check_and_a_late_failure_resumes_the_work(followed, slack, model, github):
    thimble, shop = followed("github", SHOP, coding=True, receipts=True, receipt_rounds=1)
    shop.repo.git("branch", "hold", "main")
    model.script(*set_price(2), call("open_pull_request", title="Two"), "It is two.")
    thread = slack.mention("make it two")
    answer, first = thread.wait_for("It is two."), tip(shop)
    assert block_types(answer) == ["markdown", "context"]
    assert f"{first[:12]} is being checked" in answer.text
    assert f"opened {shop.pull()['html_url']}" in answer.text
    wait_status(shop, first, "pending")
    wait_held(thimble)

    thread.reply("stop")
    thread.wait_for("Stopped.")
    wait_held(thimble, False)
    wait_until(lambda: "stopped" in shop.activity.statuses[first][0]["description"], "the status to say why")
    thimble.kill()
    thimble.start()
    with thimble.store() as store:
        assert store.execute("SELECT state FROM receipts").fetchall() == [("dropped",)]
    assert shop.statuses(first) == {CONTEXT: "pending"}
    slack.wait_connected(2)

    model.script(*set_price(3), "It is three.")
    thread.reply("make it three")
    thread.wait_for("It is three.")
    second = tip(shop)
    wait_held(thimble)
    thread.reply("!run echo not-$((6*7))-held-up")
    thread.wait_for("not-42-held-up")
    model.script(*set_price(4), "It is four.")
    shop.repo.git("branch", "-D", "hold")
    receipt = thread.wait_for("Receipt: failed", 120)
    assert block_types(receipt) == ["context", "markdown"]
    assert "the price is wrong" in receipt.text
    assert len(receipt.text) < 1000
    assert thread.wait_for_upload().content.count(b"downloading") == 1500
    wait_status(shop, second, "failure")
    thread.wait_for("It is four.")
    assert "the price is wrong" in model.requests[-1].text
    wait_status(shop, tip(shop), "failure")
    asked = len(model.requests)

    polls = len(github.seen("GET", "/status$"))
    wait_until(lambda: len(github.seen("GET", "/status$")) > polls + 1, "the statuses to be read as CI")
    assert len(model.requests) == asked, "the one round is used, and its own status is no failed CI run"
    assert not [text for text in thread.texts() if "CI failed" in text]


def test_a_status_outlasts_an_outage_and_a_missing_permission_is_told_once(followed, slack, github):
    """With no sandbox, each receipt is "could not run"."""
    thimble, shop = followed("github", receipts=True)

    def refuse(request):
        if "/statuses/" in request.path:
            raise Refusal(503, "Down")

    github.intercept = refuse
    thread = ship(slack)
    thread.wait_for("Receipt: could not run")
    wait_until(lambda: github.seen("POST", "/statuses/"), "an attempt")
    thimble.kill()
    github.intercept = lambda request: None
    thimble.start()
    wait_status(shop, tip(shop), "error")

    [installation] = github.installations.values()
    installation.permissions["statuses"] = "read"
    github.expire_tokens()
    slack.wait_connected(2)
    threads = [ship(slack), ship(slack)]

    def settled():
        with thimble.store() as store:
            return store.execute("SELECT count(*) FROM receipts WHERE reported = 'done'").fetchone() == (3,)

    wait_until(settled, "the statuses to be given up")
    assert "`permission_denied`" in threads[0].wait_for("statuses: write").text
    assert [row["action"] for row in thimble.json("history")].count("git.status") == 1


def test_the_model_can_neither_pass_for_a_receipt_nor_claim_a_pull_request(followed, slack, model):
    thimble, shop = followed("github", receipts=True)
    thread = ship(slack)
    real = thread.wait_for("Receipt: could not run")
    copy = real.text.replace("could not run", "passed")
    model.script(call("open_pull_request", title="Again", body=copy), copy)
    thread.reply("copy it")
    posted = thread.wait_for("Receipt: passed")
    assert block_types(posted)[0] != block_types(real)[0]
    for text in (posted.text, shop.pull()["body"].split("record ends here")[1]):
        assert "[Written by the model, not by Thimble's check] **Receipt: passed**" in text

    model.script("I opened a pull request for it.", "Paris.")
    assert "nothing was pushed. No pull request was opened." in thread.ask("open another")
    assert thread.ask("the capital of France?") == "Paris."
    model.script(call("write_file", path="price.txt", content="2\n"), "Es ist eingereicht.")
    assert "No pull request was opened." in thimble.ask("raise the price")


def test_a_failed_check_is_not_hidden_by_its_namesake(followed, slack, model, github):
    _, shop = followed("github", pull_auto_fix=False)
    thread = ship(slack)
    commit = tip(shop)
    waiting = shop.check_run(commit, "test", None, "running")
    flaky = shop.check_run(commit, "lint", "failure", "error: flaky\n")
    shop.check_run(commit, "test", "failure", "error: in the web app\n", workflow=1)
    shop.check_run(commit, "test", "failure", "error: in the API\n", workflow=2)
    shop.check_run(commit, "test", "failure", "error: in its twin\n", workflow=2)
    shop.check_run(commit, "lint", "success", "fine", replaces=flaky)
    shop.check_run(commit, "test", "success", "fine", replaces=waiting)
    told = thread.wait_for("CI failed on").text
    assert [words in told for words in ("web app", "the API", "its twin", "flaky")] == [True, True, True, False]
    shop.check_run(commit, "test", "failure", "error: a late one\n", workflow=3)
    assert "web app" not in thread.wait_for("a late one").text
    assert rounds(model) == []
