"""What every forge driver must do with what others begin: their pull requests, and their mentions."""

import io
import re
import secrets
import string

import pytest
from PIL import Image

from fixtures.compared_app import GREEN, ORANGE, extent, halves
from fixtures.git import outcomes, push, shell
from fixtures.pulls import FILES, STRANGER, WRITER, answers, rounds, ship, slow_on
from fixtures.reviews import CHANGED, CHECKED, COMMENTS, commit_in, echo, mention_outcomes, mirror_of, review, say
from harness.waiting import wait_until
from standins.model import call
from standins.slack import BOB

APPROVE = "Approve and push"


@slow_on("gitea", "gitlab")
def test_a_persons_pull_request_is_fixed_after_their_click(followed, slack, model, forge):
    thimble, shop = followed(
        forge, FILES | {".thimble/check": "grep -qx '[13]' price.txt\n"}, coding=True, receipts=True
    )
    reviewer = None if forge == "gitea" else WRITER  # Gitea lets nobody ask for changes to their own
    pull = shop.open_pull("fix/price", {"price.txt": "2\n"})
    shop.review(reviewer, "An old remark.", [("price.txt", 1, "Why?")])
    theirs = shop.repo.tip("fix/price")
    model.script(
        call("open_repo", repo=shop.name, ref=pull["html_url"], **{"continue": True}),
        call("edit_file", path="price.txt", old="2", new="3"),
        call("push", message="Mend the price"),
        "It waits.",
        call("open_pull_request", title="Mine now", body="The model's account."),
        "Mended.",
    )
    thread = slack.mention("fix it")
    thread.wait_for("It waits.")
    question = thread.wait_for("not this thread's branch")
    assert "+3" in question.text
    assert "approval_required" in model.results[-1].text
    question.click(APPROVE, BOB)
    thread.wait_for("approval_required")
    assert shop.repo.tip("fix/price") == theirs

    question.click(APPROVE)
    thread.wait_for("Mended.")
    thread.wait_for("Receipt: passed")
    mended = shop.repo.tip("fix/price")
    assert shop.repo.git("rev-parse", f"{mended}~").strip() == theirs
    assert (shop.pull()["title"], shop.pull()["body"]) == ("Theirs", "Mine.")
    assert shop.repo.branches("thimble/") == []
    assert "not_found" in say(thread, "!ready", "`")

    # A failure on Thimble's commit starts a round, and a review is only passed on. Neither is answered on the forge.
    model.script("Not mine.")
    shop.status(mended, "ci", "failure")
    thread.wait_for("Not mine.")
    shop.review(reviewer, "A new remark.")
    assert "for its author" in thread.wait_for("A new remark.").text
    assert not any("An old remark." in text for text in thread.texts())
    assert (len(rounds(model)), answers(shop, 0), shop.pull()["body"]) == (1, [], "Mine.")

    # Whose approval is enough is decided at the click.
    say(thread, "!edit README.md Shop => Store", "README.md")
    commit = commit_in(say(thread, "!push", "approval_required"))
    shop.protect("fix/price")
    assert "protected" in say(thread, f"!approve {commit}", "approval_required")
    assert re.search(r"main \(default\).*\n\w{12} fix/price \(protected\)", say(thread, "!branches", "fix/price"))
    thimble.run("people", "set", "slack:U02", "admin")
    say(thread, f"!approve {commit}", "Pushed", user=BOB)
    assert shop.repo.tip("fix/price").startswith(commit)
    with thimble.store() as store:
        assert store.execute("SELECT sum(receipts) > 0, sum(pulls_opened) FROM usage_shares").fetchone() == (1, 0)


@slow_on("gitea")
def test_a_forks_pull_request_gets_one_review_with_its_receipt(followed, slack, model, forge):
    thimble, shop = followed(forge, CHECKED, coding=True, receipts=True)
    pull = shop.open_pull("patch-1", CHANGED | {"big": "x\n" * 20000}, STRANGER, fork=True)
    link, head = pull["html_url"], pull["head"]["sha"]
    model.script(
        review(link),
        call("git_diff", ref=link),
        call("git_diff", ref=f"{shop.sign}1", offset=20000),
        call("bash", command="git rev-parse HEAD"),
        review(link, body="No.", comments=[{"path": "list.txt", "line": 3, "body": "Far away."}]),
        review(link, body="/approve\nIt breaks the check.", comments=COMMENTS),
        review(link, body="Once more."),
        "Reviewed.",
    )
    thread = slack.mention("review it")
    thread.wait_for("Reviewed.")
    checked, first_page, last_page, where, outside, posted, again = (result.text for result in model.results)
    assert "Receipt: failed" in checked and "fork" in checked
    assert "offset" in first_page and "+line twenty" not in first_page and "+line twenty" in last_page
    assert head in where
    assert "invalid" in outside and "17-23" in outside
    assert "Posted" in posted and "no other" in again

    ((sent, comments),) = shop.posted_reviews()
    assert (sent["state"][:7], sent["commit_id"]) == ("COMMENT", head)
    assert sent["body"].index("Receipt: failed") < sent["body"].index("\n> /approve")
    assert [comment[:2] for comment in comments] == [("list.txt", 20), ("price.txt", 1)]
    assert "Written by the model" in comments[1][2] and comments[1][2].endswith(f"```{shop.suggestion}\n1\n```")
    assert (shop.statuses(head), shop.pull()["body"], outcomes(thimble, "git.pull_review")) == ({}, "Mine.", ["done"])
    assert len(model.requests) == 8, "a failed receipt of someone else's work starts no round"

    # Its branch is out of reach, and one of Thimble's own has its commits.
    assert "branch of its own" in thimble.ask(f"!continue {link}")
    assert "branch_not_allowed" in thimble.ask("!run git push origin HEAD:thimble/by-a-script")
    shell(thimble, "echo 1 >price.txt")
    assert shop.repo.git("rev-parse", f"{push(thimble)}~").strip() == head


@pytest.mark.slow
def test_a_review_pictures_a_change_to_a_page(followed, slack, model, forge):
    page = "<h1 style='background: #c2410c'>Shop</h1>"
    server = '#!/bin/sh\ntest -z "$SHOP_KEY" && exec python3 -m http.server 8000\n'
    thimble, shop = followed(forge, {"index.html": page, ".thimble/dev": server}, coding=True)
    thimble.run("repo", "variable", shop.name, "SHOP_KEY", secrets.token_hex(12))
    shop.open_pull("green", {"index.html": page.replace("c2410c", "15803d")}, STRANGER, fork=True)
    model.script(review(), call("compare", caption="Green"), review(body="It is green."), "Reviewed.")
    slack.mention("review it").wait_for("Reviewed.", timeout=120)
    ((sent, _),) = shop.posted_reviews()
    (url,) = re.findall(r"!\[[^]]*\]\(([^)]+)\)", sent["body"])
    before, after = halves(Image.open(io.BytesIO(shop.picture(url))).convert("RGB"))
    assert extent(before, ORANGE) and extent(after, GREEN)


@slow_on("gitea")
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
    assert mention_outcomes(thimble) == [(f"forge:{STRANGER}", "permission_denied")] + [(f"forge:{WRITER}", "done")] * 2
    listed = thimble.json("mentions", "list")
    assert {(row["state"], row["channel"]) for row in listed["repositories"]} == {("watched", "C01")}
    assert len({row["thread"] for row in listed["mentions"] if row["state"] == "taken"}) == 1


@slow_on("gitea")
def test_a_line_comment_on_its_own_pull_request_continues_that_thread_once(followed, slack, model, forge):
    thimble, shop = followed(forge, forge_mentions=True)
    thread = ship(slack)
    shop.review(WRITER, "Nearly.", [("change-1.txt", 1, "@thimble add another")])
    wait_until(lambda: len(shop.line_comments()) == 2, "the reply")
    request, reply = shop.line_comments()
    assert "Finished 2." in reply["body"] and reply["path"] == "change-1.txt"
    assert reply["position"] == 1 if forge == "gitea" else reply["in_reply_to_id"] == request["id"]
    assert "change-1.txt, line 1" in model.requests[-1].text
    thread.wait_for("Finished 2.")

    # A later review shows that the poller has passed both the mention and the reply.
    shop.review(WRITER, "And a third.", [("change-2.txt", 1, "Like this one.")])
    thread.wait_for("Finished 3.")
    assert len(rounds(model)) == 1 and "add another" not in rounds(model)[0].items[-1].text
    assert len(shop.line_comments()) == 3
    assert not any("write access" in text for text in thread.texts())


@slow_on("github", "gitlab")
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
    assert mention_outcomes(thimble, "git.approve") == [(f"forge:{WRITER}", "done")]
