"""When receipts run, and how they reach people: commit statuses, the thread, and Thimble's own record."""

import pytest

from fixtures.git import shell
from fixtures.pulls import FILES, rounds, ship
from fixtures.spares import wait_for_base
from fixtures.workspaces import descendants
from harness.waiting import wait_until
from standins.github import Refusal
from standins.model import call

CONTEXT = "thimble/receipt"
# It waits for as long as the remote has a branch named "hold", and then fails loudly unless the price is right.
CHECK = """#!/bin/sh
cp /bin/sleep /tmp/held-check
while git ls-remote origin | grep -q heads/hold; do /tmp/held-check 0.3; done
grep -qx '[12]' price.txt || { seq -f 'downloading %g' 1500; echo 'the price is wrong'; exit 1; }
"""
SHOP = FILES | {".thimble/check": CHECK}


def set_price(price):
    return call("write_file", path="price.txt", content=f"{price}\n"), call("push")


def tip(shop):
    [branch] = shop.repo.branches("thimble/")
    return shop.repo.tip(branch)


def wait_status(shop, commit, state):
    wait_until(lambda: shop.statuses(commit) == {CONTEXT: state}, f"the status {state}", 90)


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


@pytest.mark.parametrize("forge", ["github", pytest.param("gitea", marks=pytest.mark.slow)])
def test_a_receipt_starts_from_a_spare_and_can_be_run_again(followed, forge):
    files = FILES | {
        ".gitignore": "built\nlocal\n",
        ".thimble/inputs": "price.txt\n",
        ".thimble/setup": "#!/bin/sh\ncp price.txt built; echo run >> ~/set-ups\n",
        ".thimble/check": "#!/bin/sh\n! ls local ~/local 2>/dev/null | grep . && cmp built price.txt &&\n"
        "[ $(wc -l < ~/set-ups) = $(cat price.txt) ] && [ $(cat ~/made) = $(cat expected) ]\n",
    }
    files[".thimble/setup"] += "[ -e ~/made ] || cat /proc/sys/kernel/random/uuid > ~/made\n"
    thimble, shop = followed(forge, files, coding=True, receipts=True, spares=True)
    wait_for_base(thimble, shop.name)
    assert "`not_found`" in thimble.ask("!receipt", thread="main")
    push = "git add -A; git commit -qm Change; git push -q origin HEAD"
    assert "Receipt: passed" in shell(thimble, f"cp ~/made expected; touch local ~/local; {push}")
    wait_status(shop, tip(shop), "success")
    assert "Receipt: passed" in shell(thimble, f"echo 2 > price.txt; {push}"), "set-up has run once more"
    wait_status(shop, tip(shop), "success")

    shop.status(tip(shop), CONTEXT, "error")
    assert "Receipt: passed" in thimble.ask("!receipt", thread="main")
    wait_status(shop, tip(shop), "success")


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


@pytest.mark.parametrize("forge", ["github", pytest.param("gitea", marks=pytest.mark.slow)])
def test_a_conflict_with_the_base_is_told_once_and_can_be_resolved(followed, slack, model, forge):
    thimble, shop = followed(forge, coding=True)
    model.script(*set_price(2), call("open_pull_request", title="Two"), "Opened.")
    thread = slack.mention("make it two")
    thread.wait_for("Opened.")

    def wait_polls(count=2):
        def polled():
            with thimble.store() as store:
                return store.execute("SELECT polled_ms FROM pulls").fetchone()

        for _ in range(count):
            last = polled()
            wait_until(lambda before=last: polled() != before, "a poll")

    def move_base(files, mergeable):
        shop.repo.commit(files)
        if forge == "github":
            shop.edit(mergeable=mergeable)
        wait_polls()

    def told():
        return [post for post in thread.posts() if "now conflicts with `main` in `price.txt`" in post.text]

    move_base({"other.txt": "x\n"}, True)
    assert not [text for text in thread.texts() if "conflicts" in text]
    move_base({"price.txt": "5\n"}, False)
    wait_until(told, "the conflict to be told")
    move_base({"other.txt": "y\n"}, False)
    [post] = told()

    resolve = "git fetch -q; git merge origin/main; echo 6 > price.txt; git commit -qam Merge"
    model.script(call("bash", command=resolve), call("push"), "Up to date.")
    post.click("Bring up to date")
    thread.wait_for("Up to date.")
    assert "`price.txt`" in model.requests[-1].text
    assert shop.repo.git("merge-base", "main", tip(shop)).strip() == shop.repo.tip("main")
    move_base({"other.txt": "z\n"}, True)
    move_base({"price.txt": "7\n"}, False)
    wait_until(lambda: len(told()) == 2, "the new conflict to be told")
