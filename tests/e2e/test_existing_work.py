"""Working on someone else's branch or pull request, in place."""

import re
import shutil

import pytest

from fixtures.git import outcomes, shell, value_of
from fixtures.pulls import FILES, commit_on, set_price
from fixtures.reviews import commit_in, say
from standins.github import GitHub
from standins.model import call
from standins.slack import BOB


def test_without_a_workspace_the_same_people_must_approve(followed, slack):
    thimble, shop = followed("github")
    shop.open_pull("fix", {"price.txt": "2\n"})
    thread = slack.mention("!continue fix")
    thread.wait_for("in place")
    say(thread, "!edit price.txt 2 => 3", "price.txt")
    commit = commit_in(say(thread, "!push", "approval_required"))

    shop.open_pull("stacked", {"more": "x\n"}, base="fix")
    assert "base of another" in say(thread, f"!approve {commit}", "approval_required")
    shop.edit(2, state="closed")
    shop.repo.rules = [{"type": "pull_request", "include": "fix"}]
    assert "protected" in say(thread, f"!approve {commit}", "approval_required")
    shop.repo.rules = []
    thimble.run("people", "permit", "member", "push", "off")
    say(thread, f"!approve {commit}", "permission_denied")
    thimble.run("people", "permit", "member", "push", "on")
    say(thread, f"!approve {commit}", "Pushed")
    assert shop.repo.read("fix", "price.txt") == "3\n"

    say(thread, "!continue stacked", "in place")
    say(thread, "!edit more x => y", "more")
    commit = commit_in(say(thread, "!push", "approval_required"))
    assert "no open pull request" in say(thread, f"!approve {commit}", "approval_required")
    assert shop.repo.read("stacked", "more") == "x\n"


def test_a_link_as_the_repository_opens_a_pull_requests_head_and_an_issues_default_branch(followed):
    thimble, shop = followed("github")
    pull, issue = shop.open_pull("fix", {"price.txt": "theirs\n"}), shop.issue("A wish", "")
    for index, link in enumerate((pull["html_url"], "acme/shop#1", issue["html_url"], "acme/shop#2")):
        assert "is open" in thimble.ask(f"!repo {link}", thread=f"t{index}")
        assert ("theirs" in thimble.ask("!read price.txt", thread=f"t{index}")) == (index < 2)


def test_a_description_keeps_no_outside_image_but_the_templates(followed, model):
    badge = "![ci](https://badges.test/ci.svg)"
    thimble, shop = followed("github", FILES | {".github/PULL_REQUEST_TEMPLATE.md": badge})
    body = f"{badge} ![a](https://x.test/a) <img src=//x.test/b>"
    change = call("write_file", path="price.txt", content="2\n"), call("push", message="Raise")
    model.script(*change, call("open_pull_request", title="Raise", body=body), "Done.")
    thimble.ask("raise it")
    written = shop.pull()["body"]
    assert badge in written and "[a](https://x.test/a)" in written and "![a]" not in written and "<img" not in written


def test_an_approved_push_that_fails_its_check_resumes_the_work(followed, slack, model):
    thimble, shop = followed("github", FILES | {".thimble/check": "grep -qx 1 price.txt\n"}, coding=True, receipts=True)
    thimble.run("people", "set", BOB, "admin")
    shop.open_pull("fix", {"price.txt": "2\n"})
    opening = call("open_repo", repo=shop.name, ref="#1", **{"continue": True})
    model.script(opening, *set_price(3), "It waits.", "It is mended.", *set_price(1), "It waits again.")
    thread = slack.mention("fix it")
    thread.wait_for("It waits.")
    thread.wait_for("not this thread's branch").click("Approve and push", BOB)
    assert re.search("being checked|ended as", thread.wait_for("It is mended.").text)
    assert "Ann Lee" in thread.wait_for("Receipt: failed").text
    thread.wait_for("It waits again.")
    assert "approval_required" in model.results[-1] and shop.repo.read("fix", "price.txt") == "3\n"


def test_what_others_do_to_the_branch_meanwhile_loses_nothing(followed):
    thimble, shop = followed("github", coding=True, pull_poll_s=600, pull_poll_max_s=600)
    remote = shop.repo
    pull = shop.open_pull("fix", {"price.txt": "2\n"})
    for typed, code in [("main", "branch_not_allowed"), ("nowhere", "not_found"), (remote.tip("fix"), "invalid")]:
        assert f"`{code}`" in thimble.ask(f"!continue {typed}")
    thimble.ask("!repo acme/shop fix")
    assert "branch_not_allowed" in thimble.ask("!run git commit -q --allow-empty -m x; git push origin HEAD:fix")
    assert "in place" in thimble.ask(f"!continue {pull['html_url']}")
    assert "Nothing new" in thimble.ask("!push")

    shell(thimble, "echo mine >>README.md")
    first = commit_in(thimble.ask("!push Mine"))
    remote.commit({"dump": "private\n"}, branch="fix")
    assert "`conflict`" in thimble.ask(f"!approve {first}")
    second = commit_in(thimble.ask("!push"))

    # What its author then takes out stays out.
    remote.git("update-ref", "refs/heads/fix", "fix~")
    assert "bring them back" in thimble.ask(f"!approve {second}")
    assert "Pushed" in thimble.ask(f"!approve {commit_in(thimble.ask('!push'))}")
    assert remote.git("log", "--format=%s", "main..fix").splitlines() == ["Mine", "Their change"]

    pushed = remote.tip("fix")
    assert "branch_not_allowed" in thimble.ask("!run git commit -q --amend -m Other; git push -f")
    shell(thimble, "git reset -q --hard origin/fix; echo later >>README.md")
    third = commit_in(thimble.ask("!push Later"))
    remote.git("branch", "-D", "fix")
    assert "deleted" in thimble.ask(f"!approve {third}")
    assert "deleted" in thimble.ask("!push")
    remote.git("branch", "fix", pushed)
    shop.merge(delete=False)
    assert "merged" in thimble.ask(f"!approve {third}")
    assert "`conflict`" in thimble.ask("!continue #1", thread="later")
    assert "to `thimble/" in thimble.ask("!push")
    (own,) = remote.branches("thimble/")
    assert (remote.tip("fix"), remote.read(own, "README.md")) == (pushed, "# Shop\nmine\nlater\n")
    assert outcomes(thimble, "git.continue") == ["done"]


@pytest.mark.parametrize("coding", [False, True])
def test_continuing_again_follows_the_authors_forced_push(followed, coding):
    thimble, shop = followed("github", coding=coding)
    shop.open_pull("fix", {"price.txt": "2\n"})
    thimble.ask("!continue #1")
    shop.repo.git("update-ref", "refs/heads/fix", "main")
    theirs = commit_on(shop.repo, "fix", "main", {"price.txt": "555\n"})
    again = thimble.ask("!continue #1")
    assert "555" in thimble.ask("!read price.txt") and "unpushed" not in again, again
    thimble.ask("!edit price.txt 555 => 6")
    assert "Pushed" in thimble.ask(f"!approve {commit_in(thimble.ask('!push'))}")
    assert shop.repo.git("rev-parse", "fix~").strip() == theirs


def test_another_threads_branch_stays_that_threads(followed):
    thimble, shop = followed("github", coding=True)
    shell(thimble, "echo one >>README.md", thread="owner")
    assert "/pull/1" in thimble.ask("!pr First", thread="owner")
    body, branch = shop.pull()["body"], shop.pull()["head"]["ref"]
    assert "stranger" not in thimble.ask("!continue #1")
    shell(thimble, "echo two >>price.txt")
    assert "Pushed" in thimble.ask(f"!approve {commit_in(thimble.ask('!push'))}")
    assert "were kept" in thimble.ask("!pr Second")
    assert shop.pull()["body"] == body

    # A commit that is on the remote already is shown all the same.
    commit_on(shop.repo, "side", branch, {"hidden": "unseen\n"})
    asked = thimble.ask("!run git pull -q origin side; git push")
    assert "+unseen" in asked and commit_in(asked)

    thimble.ask(f"!continue {branch}", thread="owner")
    shell(thimble, "echo three >>README.md", thread="owner")
    assert "Pushed" in thimble.ask("!push", thread="owner")
    assert shop.repo.read(branch, "price.txt") == "1\ntwo\n"


def test_a_forge_that_moved_must_share_the_history(on_github, folder):
    thimble = on_github()
    shell(thimble, "echo secret plan >>README.md")
    other = GitHub(folder / "other")
    try:
        namesake = other.add_repo("acme/shop", {"README.md": "# Another shop\n"})
        assert namesake.id == thimble.remote.id
        thimble.stop()
        thimble.env |= other.app_env
        thimble.start()
        shell(thimble, "git remote set-url origin thimble::acme/shop")
        assert "another repository" in thimble.ask("!push")

        # Version 0.1.0 noted no commit, so there the pushed history itself is what tells.
        with thimble.store() as store:
            (noted,) = store.execute("SELECT origin_commit FROM checkouts").fetchone()
            store.execute("UPDATE checkouts SET origin_commit = NULL")
        assert "another repository" in thimble.ask("!push")
        with thimble.store() as store:
            store.execute("UPDATE checkouts SET origin_commit = ?", [noted])
        assert namesake.branches() == ["main"]

        namesake.git("fetch", "-q", str(thimble.remote.path), "+main:main")
        assert "Pushed" in thimble.ask("!push")
        assert "secret plan" in namesake.read(*namesake.branches("thimble/"), "README.md")
    finally:
        thimble.stop()
        other.close()


def test_a_read_finds_its_checkout_gone_and_makes_it_again(on_github):
    thimble = on_github()
    for removal, read in [("rm -rf $PWD", "!read README.md"), ("find . -mindepth 1 -delete", "!search Shop")]:
        shell(thimble, removal)
        assert "# Shop" in thimble.ask(read)
    shutil.rmtree(next(thimble.state.glob("host/disks/*/workspace/shop")))
    assert "README.md" in thimble.ask("!files")
    missing = thimble.ask("!read nothing")
    assert "not_found" in missing and "Checked out" not in missing
    assert value_of(thimble, "git status --short") == ""
