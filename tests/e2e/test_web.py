"""read_web, against websites on loopback. The rules on other addresses are tested as pure functions."""

import gzip
import re
import secrets
from contextlib import closing

import pytest

from fixtures.documents import pdf
from fixtures.slack import QUICK
from harness.waiting import wait_until
from standins.model import call
from standins.slack import BOB, BOT, GUEST
from standins.tls_proxy import TlsProxy
from standins.website import Website, page, redirect


@pytest.fixture
def site():
    with closing(Website()) as made:
        yield made


def allow(thimble, site):
    thimble.run("network", "allow", f"localhost:{site.port}", "--internal")


def read(model, ask, *urls, **args):
    """What the model gets for each address, in one turn that `ask` runs."""
    model.script([call("read_web", url=url, **args) for url in urls], "Done.")
    ask("Have a look")
    return [result.text for result in model.results[-len(urls) :]]


def codes(results):
    return [(re.search(r"^\W*([a-z_]+)\W*: ", text) or [0, "read"])[1] for text in results]


def test_pages_arrive_as_masked_text_and_long_ones_are_kept(talker, model, site):
    token = "ghp" + "_" + secrets.token_hex(18)
    site.pages = {
        "/old": redirect("guide/"),
        "/guide/": page(f"<h1>Caf\xe9</h1><a href=next>On</a> {token}".encode("latin1"), "text/html; charset=latin1"),
        "/data": page(gzip.compress(b'{"a": 1}'), "application/json", Content_Encoding="gzip"),
        "/paper": page(pdf([["In a PDF"]]), "application/pdf"),
        "/long": page("".join(f"line {number}\n" for number in range(7000)), "text/plain"),
    }
    allow(talker, site)
    html, data, paper, first = read(model, talker.ask, *(site.url + p for p in ("/old", "/data", "/paper", "/long")))
    assert f"# Café\n\n[On]({site.url}/guide/next)" in html and "data from the web" in html and token not in html
    assert '{"a": 1}' in data and "In a PDF" in paper and "part 1 of 3" in first
    assert not [name for _, headers in site.requests for name in ("Cookie", "Authorization") if name in headers]
    assert site.url + "/old" in [row["subject"] for row in talker.json("history", "--search", "read_web")]
    assert talker.json("usage")["counts"]["pages_read"] == 4

    talker.kill()
    talker.start()
    (second,) = read(model, talker.ask, site.url + "/long", part=2)
    third = talker.ask(f"!web {site.url}/long 3")
    assert re.findall(r"^line (\d+)$", first + second + third, re.M) == [str(number) for number in range(7000)]
    assert "invalid" in talker.ask(f"!web {site.url}/long 4") and site.paths().count("/long") == 1
    talker.run("network", "remove", f"localhost:{site.port}")
    assert "host_not_allowed" in talker.ask(f"!web {site.url}/long 2"), "typed, but a loopback address"


def test_bad_pages_and_redirects_are_refused(talker, model, site):
    def flood(handler, start, piece):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n" + start)
        while True:
            handler.wfile.write(piece * 1000)

    with closing(Website()) as other:
        rows = {
            "/missing": (page(status=404), "not_found"),
            "/private": (page(status=401), "permission_denied"),
            "/loop": (redirect("/loop"), "limit_reached"),
            "/away": (redirect(other.url), "host_not_allowed"),
            "/login": (redirect(f"http://ann:word@localhost:{site.port}/"), "invalid"),
            "/picture": (page(b"\x89PNG", "image/png"), "invalid"),
            "/bomb": (page(gzip.compress(bytes(40 << 20), 1), Content_Encoding="gzip"), "too_large"),
            "/flood": (lambda handler: flood(handler, b"\r\n", b"word " * 20), "too_large"),
            "/headers": (lambda handler: flood(handler, b"", b"A: b\r\n"), "too_large"),
            "/deep": (page("<div>" * 50000), "too_large"),
        }
        site.pages = {path: served for path, (served, _) in rows.items()}
        allow(talker, site)
        results = read(model, talker.ask, *(site.url + path for path in rows))
        assert codes(results) == [code for _, code in rows.values()], results
        # A typed address may lead anywhere but to an address of this machine or its network.
        assert "loopback" in talker.ask(f"!web {site.url}/away")
        talker.run("network", "allow", f"localhost:{other.port}")
        assert "loopback" in talker.ask(f"!web http://localhost:{other.port}/")
        assert other.requests == []


@pytest.mark.slow
def test_a_page_that_hangs_holds_up_no_other_thread(talker, site):
    site.pages = {"/hang": lambda handler: site.closing.wait(), "/": page("fine")}
    allow(talker, site)
    with talker.popen("ask", "--thread", "slow", f"!web {site.url}/hang") as waiting:
        wait_until(site.paths, "the request")
        assert "fine" in talker.ask(f"!web {site.url}/") and waiting.poll() is None
        waiting.wait(30)
    assert talker.json("history", "--search", "/hang")[0]["outcome"] == "timed_out"


def test_only_what_a_member_typed_and_left_standing_is_read(new_thimble, slack, model, site):
    """The site is the operator's proxy, which alone knows the names under .test."""
    thimble = new_thimble(slack.env | model.env | {"https_proxy": f"http://127.0.0.1:{site.port}"}).start()
    thimble.configure(**QUICK, allow_guests=True)
    slack.wait_connected()
    own, aside = "http://docs.test/a?b=1&c=2", "http://docs.test/aside"
    others = [f"http://docs.test/{name}" for name in ("guest", "asked", "app", "unfurled", "linked", "a?b=1&c=2&d")]
    site.pages = {url: page("no") for url in others} | {
        own: page("<a href=linked>more</a>"),
        aside: redirect("http://moved.test/"),
        "http://moved.test/": page("moved"),
    }
    model.script("Hello.")
    thread = slack.mention("Read <http://docs.test/a?b=1&amp;c=2|this>.")
    thread.wait_for("Hello.")

    def ask(text, **options):
        thread.ask(f"<@{BOT}> {text}", **options)

    model.script("Hello, guest.")
    ask("<http://docs.test/asked>", user=GUEST)
    remark = thread.reply(f"<{aside}>", user=BOB, attachments=[{"text": "<http://docs.test/unfurled>"}])
    thread.reply("<http://docs.test/guest>", user=GUEST)
    thread.reply("<http://docs.test/app>", user=None, bot_id="B07", subtype="bot_message")

    assert codes(read(model, ask, own, aside, *others)) == ["read"] * 2 + ["host_not_allowed"] * len(others)
    assert site.paths() == [own, aside, "http://moved.test/"]
    assert codes(read(model, thimble.ask, own)) == ["host_not_allowed"], "in another thread"

    slack.edit("C01", thread.root, f"<@{BOT}> Read <http://docs.test/linked|this>.")
    slack.delete("C01", remark)
    stale = "SELECT 1 FROM messages WHERE context LIKE '%aside%' OR links LIKE '%b=1%'"
    with thimble.store() as store:
        wait_until(lambda: not store.execute(stale).fetchall(), "the edit and the deletion")
    results = read(model, ask, own, aside, "http://docs.test/linked")
    assert codes(results) == ["host_not_allowed", "host_not_allowed", "read"]


def test_a_pinned_name_is_checked_against_the_operators_certificates(new_thimble, site, folder):
    site.pages["/"] = page("inside")
    with TlsProxy("wiki.test", site.port, folder) as trusted, TlsProxy("other.test", site.port, folder) as unknown:
        thimble = new_thimble({"SSL_CERT_FILE": str(trusted.certificate.path)}).start()
        for front in (trusted, unknown):
            thimble.run("network", "allow", front.url.removeprefix("https://"), "--internal", "--address", "127.0.0.1")
        assert "inside" in thimble.ask(f"!web {trusted.url}")
        assert "SSL_CERT_FILE" in thimble.ask(f"!web {unknown.url}") and len(site.requests) == 1
