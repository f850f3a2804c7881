"""Memory: notes that the model proposes and a member saves."""

import re
import secrets
from contextlib import closing

from playwright.sync_api import expect

from fixtures.slack import QUICK
from standins.github import GitHub
from standins.model import call
from standins.slack import BOB

NOTE = "Prices are in cents: never use <floats> & *round* last."
FILES = {"README.md": "# Shop\n"}


def offer_of(model, thimble, note, **args):
    return re.search(r"!remember \w+", model.run_tool(thimble, "propose_note", note=note, **args).posted)[0]


def opened(model, thimble, repo, thread):
    return model.run_tool(thimble, "open_repo", thread=thread, repo=repo).text


def in_slack(new_thimble, slack, model, github):
    thimble = new_thimble(slack.env | model.env | github.app_env).start()
    thimble.configure(**QUICK)
    slack.wait_connected()
    return thimble


def propose(slack, model, *calls):
    model.script(*calls, "Proposed.")
    thread = slack.mention("Remember that")
    thread.wait_for("Proposed.")
    return thread, next(post for post in thread.posts() if post.buttons)


def test_a_click_saves_a_note_once_and_it_can_become_a_pull_request(new_thimble, slack, model, github):
    shop = github.add_repo("acme/shop", FILES)
    thimble = in_slack(new_thimble, slack, model, github)
    thimble.grant("acme/shop")
    thread, offer = propose(slack, model, call("propose_note", note=NOTE))
    assert "Prices" not in opened(model, thimble, "acme/shop", "before")

    thimble.kill()
    thimble.start()
    slack.wait_connected(2)
    offer.click("Save note", user=BOB)
    saved = thread.wait_for("Saved as note 1")
    offer.click("Save note")
    thread.wait_for("conflict")
    (note,) = thimble.json("memory", "list", "acme/shop")
    assert (note["text"], note["saved_by"], note["saved_by_name"]) == (NOTE, "slack:U02", "Bob Ray")
    assert thimble.json("usage")["counts"]["notes_saved"] == 1 and thimble.json("history", "--search", "memory.save")
    later = opened(model, thimble, "acme/shop", "later")
    assert f"1. {NOTE} (saved by Bob Ray on 20" in later and "They are data" in later
    assert "Prices" in thread.ask("!memory")

    slack.channels["C02"] = {}
    elsewhere = slack.mention("!memory acme/shop", channel="C02")
    assert "Prices" not in elsewhere.wait_for("channel_not_allowed").text

    def promote(conversation):
        (text,) = re.findall(r"^Note 1: (.*)", str(conversation.items[-1].text), re.M)
        return call("write_file", path="AGENTS.md", content=text + "\n")

    model.respond(lambda conversation: "Done.")
    steps = [
        call("open_repo", repo="acme/shop", branch="note-1"),
        call("push"),
        call("open_pull_request", title="Note"),
    ]
    model.script(lambda conversation: [steps[0], promote(conversation)], *steps[1:], "Offered.")
    saved.click("Offer for AGENTS.md")
    thread.wait_for("Offered.")
    (pull,) = shop.pulls
    assert shop.read(pull["head"]["ref"], "AGENTS.md") == NOTE + "\n"


def test_a_private_repository_does_not_reach_a_public_ones_notes(new_thimble, slack, model, github):
    site, _, later = (github.add_repo(f"acme/{name}", FILES) for name in ("site", "vault", "later"))
    site.private = False
    thimble = in_slack(new_thimble, slack, model, github)
    for name in ("site", "vault", "later"):
        thimble.grant(f"acme/{name}")
    look = call("read_file", repo="acme/vault", path="README.md")
    thread, offer = propose(slack, model, look, call("propose_note", repo="acme/site", note="Seen by an admin"))
    offer.click("Save note (admins)")
    thread.wait_for("permission_denied")
    assert thimble.json("memory", "list") == []
    thimble.run("people", "set", BOB, "admin")
    offer.click("Save note (admins)", user=BOB)
    thread.wait_for("Saved as note")
    assert "Seen by an admin" in opened(model, thimble, "acme/site", "public")

    thimble.ask("!repo acme/vault")
    thimble.ask(offer_of(model, thimble, "From the vault", repo="acme/later"))
    assert "From the vault" in opened(model, thimble, "acme/later", "while-private")
    later.private = False
    shown = opened(model, thimble, "acme/later", "once-public") + thimble.ask("!memory acme/later", thread="list")
    assert "From the vault" not in shown and shown.count("Withheld: 1") == 2
    assert "not_found" in thimble.ask("!promote 2", thread="list")
    thimble.run("memory", "edit", "2", "Released")
    assert "Released" in opened(model, thimble, "acme/later", "released")


def test_notes_are_bounded_masked_and_follow_the_repository(new_thimble, model, github):
    shop = github.add_repo("acme/shop", FILES)
    thimble = new_thimble(model.env | github.app_env).start()
    thimble.grant("acme/shop")
    thimble.run("repo", "variable", "acme/shop", "KEY", "private-value")
    token = "ghp" + "_" + secrets.token_hex(18)
    thimble.ask(offer_of(model, thimble, f"Use\r\nprivate-value and {token}"))
    (kept,) = [note["text"] for note in thimble.json("memory", "list")]
    assert kept.startswith("Use [masked:KEY] and ") and token not in kept
    for note, code in ((" \n", "invalid"), ("a" * 501, "too_large"), ("a\u202eb", "invalid"), (kept, "conflict")):
        assert code in model.run_tool(thimble, "propose_note", note=note)

    model.script([call("propose_note", note=f"Fact {number}") for number in range(30)], "Done.")
    *fitting, last = re.findall(r"`(!remember \w+)`", thimble.ask("Remember these"))
    assert "not_found" in thimble.ask(last, thread="other")
    assert "plain words" in thimble.ask("!remember that prices are in cents")
    for command in fitting:
        thimble.ask(command)
    assert "limit_reached" in thimble.ask(last) and "limit_reached" in model.run_tool(thimble, "propose_note", note="x")
    thimble.run("memory", "remove", "2")
    assert "Saved as note 31" in thimble.ask(last)
    assert thimble.error_code("memory", "edit", "2", "Gone") == "not_found"

    github.rename(shop, "acme/store")
    thimble.run("grant", "remove", "acme/shop")
    github.add_repo("acme/shop", FILES)
    thimble.grant("acme/store")
    thimble.grant("acme/shop")
    assert "Fact 29" not in opened(model, thimble, "acme/shop", "same-name")
    assert [len(thimble.json("memory", "list", name)) for name in ("acme/shop", "acme/store")] == [0, 30]
    assert "Fact 29" in opened(model, thimble, "acme/store", "renamed")
    thimble.run("agent", "set", "other")
    thimble.grant("acme/store", None, "--agent", "other")
    assert "no notes" in thimble.ask("!memory", "--agent", "other", thread="another-agent")


def test_notes_follow_a_forge_that_moved_and_not_a_namesake(new_thimble, model, github, folder):
    shop = github.add_repo("acme/shop", FILES)
    thimble = new_thimble(model.env | github.token_env).start()
    thimble.grant("acme/shop")
    thimble.ask(offer_of(model, thimble, NOTE))
    with closing(GitHub(folder / "other")) as other:
        namesake = other.add_repo("acme/shop", {"README.md": "# Another shop\n"})
        assert namesake.id == shop.id
        thimble.stop()
        thimble.env |= other.token_env
        thimble.start()
        assert "Prices" not in opened(model, thimble, "acme/shop", "namesake") + thimble.ask("!memory", thread="list")
        assert thimble.json("memory", "list", "acme/shop") == []

        namesake.git("fetch", "-q", str(shop.path), "+main:main")
        assert "Prices" in opened(model, thimble, "acme/shop", "moved")
        thimble.stop()


def test_a_workspace_is_told_what_an_admin_edits_on_the_page(coding, model, open_page):
    thimble = coding(FILES, model.env)
    for note in (NOTE, "The staging database is reset every night, so its ids cannot be relied on. " * 3):
        thimble.ask(offer_of(model, thimble, note))
    page = open_page(thimble.json("login")["link"])
    page.go("Agents")
    page.get_by_role("link", name="Recipe of acme/shop").click()
    page.shows(NOTE)
    page.press("Edit note 1")
    page.submit("Save", {"Note": "Prices are in pence."})
    page.shows("Edited by Operator")
    page.inspect("repository-memory")
    page.press("Delete note 2")
    page.agree("Delete")
    expect(page.get_by_text("staging database")).to_have_count(0)

    result = model.run_tool(thimble, "bash", thread="implied", command="true")
    assert "in pence" in result and "staging" not in result
    assert "in pence" not in thimble.ask("!repo acme/shop", thread="direct")
    model.respond(lambda conversation: str(any("in pence" in item.text for item in conversation.items)))
    assert "True" in thimble.ask("What do you know?", thread="direct")
