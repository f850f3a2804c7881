"""Reviews that ran the code, and what a stranger's code does not get."""

import secrets
import subprocess
import tarfile
import threading

from fixtures.git import shell, value_of
from fixtures.pulls import FILES, STRANGER
from fixtures.reviews import CHANGED, CHECKED, COMMENTS, review
from fixtures.spares import wait_for_base
from harness.registries import try_registry
from harness.waiting import wait_until
from standins.github import Refusal
from standins.model import call
from standins.sandbox_registry import Registry


def test_a_strangers_code_finds_no_variable_and_no_private_registry(followed, serve):
    value, token = secrets.token_hex(12), secrets.token_hex(12)
    registry = serve(Registry("packages.test", None, token, "/npm"))
    registry.publish_npm("@acme/price", "1.0.0")
    fetch = f"curl -fsS {registry.url}/npm/@acme/price"
    setup = f'echo "$SHOP_KEY" | tee ~/key ignored >left-over; {fetch} >~/package || true\n'
    files = FILES | {
        ".gitignore": "ignored\n",
        ".thimble/setup": setup,
        ".thimble/check": "sh test.sh\n",
        "test.sh": "",
    }
    thimble, shop, api = followed("github", files, FILES, coding=True, receipts=True)
    thimble.run("repo", "variable", "acme/shop", "SHOP_KEY", value)
    try_registry(thimble, "ours", "npm", f"{registry.url}/npm/", token, "--scope", "@acme").check_returncode()
    thimble.configure(spares=True)
    assert "already set up" in (wait_for_base(thimble) and thimble.ask("!repo acme/shop"))
    traces = "cat ~/key ignored left-over ~/package | tr -d '\\n'; printf %s \"$SHOP_KEY\"; grep -s @acme ~/.npmrc"
    probe = f" ({traces}; {fetch}; git ls-remote thimble::acme/api) 2>/dev/null | wc -c"
    assert int(value_of(thimble, probe)) > 100
    pull = shop.open_pull(
        "theirs", {"test.sh": f'touch ~/mark-of-theirs; test "$({probe})" = 0\n'}, STRANGER, fork=True
    )

    thimble.ask("!edit price.txt 1 => 2")
    assert "`conflict`" in thimble.ask("!review acme/shop#1")
    assert value_of(thimble, "cat price.txt; git checkout -q price.txt") == "2"
    asked = len(registry.requests)
    reviewed = thimble.ask("!review acme/shop#1")
    assert "Receipt: passed" in shop.posted_reviews()[0][0]["body"], reviewed
    shell(thimble, "sh test.sh")
    (aside,) = thimble.state.glob("service/saved/offer-*.tar")
    assert aside.name in reviewed and tarfile.is_tarfile(aside)

    # The same holds for its commit by id, and for a branch whose pull request is by someone who may not write.
    thimble.ask(f"!repo acme/shop {pull['head']['sha'][:9]}", thread="by-id")
    shop.open_pull("inside", {"test.sh": f'test "$({probe})" = 0\n'}, STRANGER)
    thimble.ask("!continue acme/shop inside", thread="reader")
    for thread in ("by-id", "reader"):
        shell(thimble, "sh test.sh", thread)
    assert len(registry.requests) == asked

    # A second repository borrows no mirror, so its head comes through git.
    api.open_pull("theirs", {"price.txt": "4\n"}, STRANGER, fork=True)
    thimble.ask("!continue acme/api#1")
    assert value_of(thimble, "cat price.txt") == "4"

    shop.open_pull("trusted", {"price.txt": "3\n"})
    thimble.ask("!repo acme/shop #3", thread="writer")
    assert value_of(thimble, "cat price.txt; echo ${#SHOP_KEY}", "writer") == "3\n24"
    found = subprocess.run(["find", thimble.state / "host", "-name", "mark-of-theirs"], capture_output=True, text=True)
    assert not [path for path in found.stdout.split() if "/disks/" not in path]


def test_a_strangers_code_neither_reads_nor_fills_the_download_cache(followed, serve):
    registry = serve(Registry("packages.test"))
    thimble, shop = followed("github", coding=True)
    thimble.run("network", "allow", registry.target, "--download-only", "--internal", "--address", "127.0.0.1")
    shop.open_pull("theirs", {"price.txt": "2\n"}, STRANGER, fork=True)
    thimble.ask("!repo acme/shop #1", thread="stranger")

    def reaches_the_registry(name, thread):
        path, before = f"/{name}/-/{name}-1.0.0.tgz", len(registry.seen)
        registry.pages[path] = name
        assert value_of(thimble, f"curl -fsS {registry.url}{path}", thread) == name
        return len(registry.seen) > before

    assert [reaches_the_registry("ours", thread) for thread in ("main", "main", "stranger")] == [True, False, True]
    assert [reaches_the_registry("theirs", thread) for thread in ("stranger", "main", "main")] == [True, True, False]


def test_a_review_is_posted_once_across_a_crash_and_obeys_the_rules(followed, slack, model, github):
    thimble, shop, _ = followed("github", CHECKED, FILES)
    shop.open_pull("theirs", CHANGED)
    link, arrived, release = "acme/shop#1", threading.Event(), threading.Event()

    def is_review(request):
        return request.method == "POST" and request.path.endswith("/reviews")

    def hold(request):
        """The forge takes the review only after Thimble has started again, and has looked for it."""
        if is_review(request):
            arrived.set()
            release.wait(60)
        elif arrived.is_set() and request.path.endswith("/reviews"):
            request.after = lambda response: release.set() or response

    github.intercept = hold
    model.script(review(link, body="First.", comments=COMMENTS), "Done.")
    thread = slack.mention("review it")
    assert arrived.wait(60)
    thimble.kill()
    thimble.start()
    thread.wait_for("Done.")
    assert (len(github.seen("POST", "/reviews")), len(shop.posted_reviews())) == (1, 1)

    def refuse_lines(request):
        if is_review(request) and request.json["comments"]:
            raise Refusal(422, "Unprocessable Entity")

    # After a private repository, the model's words reach a public one only with an admin's click.
    github.intercept, shop.repo.private = refuse_lines, False
    model.script(call("list_files", repo="acme/api"), review(link, body="Second.", comments=COMMENTS), "It waits.")
    thread.reply("again")
    thread.wait_for("It waits.")
    question = thread.wait_for("only if an admin approves")
    assert "Why a word?" in question.text
    question.click("Approve and post")
    thread.wait_for("permission_denied")
    assert len(shop.posted_reviews()) == 1
    thimble.run("people", "set", "slack:U02", "admin")
    question.click("Approve and post", "U02")
    wait_until(lambda: len(shop.posted_reviews()) == 2, "the second review")
    assert "`list.txt:19`" in shop.posted_reviews()[1][0]["body"]

    thimble.run("people", "permit", "member", "push", "off")
    slack.mention(f"!review {link}").wait_for("permission_denied")
    shop.edit(state="closed")
    assert "`conflict`" in thimble.ask(f"!review {link}")
    thimble.run("grant", "add", "acme/shop", "--read-only")
    shop.edit(state="open")
    assert "repo_read_only" in thimble.ask(f"!review {link}")
    assert len(shop.posted_reviews()) == 2
