"""Finding the page: servers, the recipe, signing in and cookies. And comparing it with the base commit's."""

import json
import time

import pytest

from fixtures.compared_app import GREEN, MARK, ORANGE, RED, extent, halves
from harness.service import PROJECT
from harness.waiting import wait_until

SIGN_IN = {
    "url": "/login",
    "steps": [
        {"action": "type", "selector": "[name=email]", "text": "ann@example.test"},
        {"action": "type", "selector": "[name=password]", "variable": "SEEDED_PASSWORD"},
        {"action": "click", "selector": "text=Sign in"},
    ],
}


def blocked_hosts(studio):
    return [row for row in studio.thimble.json("history") if "host_not_allowed" in json.dumps(row)]


def test_a_server_started_by_hand_is_awaited_and_told_from_other_ports(studio):
    studio.add_repo("plain", files={"index.html": "<title>By hand</title>Hello"})
    refused = studio.send("!shot", "plain")
    assert "not_found" in refused.text and not refused.tiles
    studio.send("!run python3 -c 'import socket as s; l = s.create_server((\"\", 5432)); l.accept()' &", "plain")
    studio.send("!run (sleep 2; python3 -m http.server 8123) &", "plain")
    shot = studio.send("!shot", "plain")
    assert shot.tiles
    assert "http://localhost:8123/" in shot.text
    assert "http://localhost:8123/" in studio.send("!shot http://0.0.0.0:8123", "plain").text


def test_a_dev_server_that_fails_says_why(studio):
    studio.add_repo("failing", files={".thimble/dev": "#!/bin/sh\necho no database\nexit 3\n"})
    assert "no database" in studio.send("!shot", "failing").text


def test_the_recipe_names_the_page_and_signs_in(studio):
    blocked_before = blocked_hosts(studio)
    recipe = {"url": "http://127.0.0.1:8000/account", "sign_in": SIGN_IN}
    studio.add_repo("members", {".thimble/screenshot.json": json.dumps(recipe).encode("utf-16")})
    refused = studio.send("!shot", "members")
    assert "not_configured" in refused.text and "SEEDED_PASSWORD" in refused.text and not refused.tiles

    studio.thimble.run("repo", "variable", "acme/members", "SEEDED_PASSWORD", "wrong-password")
    assert "Signing in did not work" in studio.send("!shot", "members").text

    studio.thimble.run("repo", "variable", "acme/members", "SEEDED_PASSWORD", "seeded-password")
    first = studio.use(repo="members").text
    assert "`http://127.0.0.1:8000/account`, titled `Your account`" in first
    assert "Signed in" in first
    second = studio.use(repo="members").text
    assert "Your account" in second
    assert "Signed in" not in second

    stranger = studio.use(repo="members", signed_out=True).text
    assert "Redirected: http://127.0.0.1:8000/account → http://127.0.0.1:8000/login" in stranger

    studio.send("!run curl -s 127.0.0.1:8000/expire", "members")
    again = studio.use(repo="members").text
    assert "Signed in" in again
    assert "Your account" in again

    studio.send("""!run echo '{"address": "/"}' > .thimble/screenshot.json""", "members")
    assert "invalid" in (malformed := studio.send("!shot", "members").text)
    assert ".thimble/screenshot.json" in malformed
    studio.thimble.run("repo", "recipe", "acme/members", "screenshot", '{"url": "/hero.html"}')
    assert "http://localhost:8000/hero.html" in studio.send("!shot", "members").text
    assert blocked_hosts(studio) == blocked_before, "Chromium looks nothing up, even after a password form"


def test_cookies_last_for_the_thread_and_across_sleep(studio):
    studio.add_repo("cookies")
    studio.send("!shot /remember", "cookies")
    assert "[visitor=ann]kept" in studio.use(repo="cookies", url="/who").text
    assert "[]undefined" in studio.use(repo="site", url="/who").text

    studio.thimble.stop()
    studio.thimble.start()
    woken = studio.use(repo="cookies", url="/who").text
    assert "Started the dev server" in woken
    assert "ended these processes: `dev server in /workspace/cookies" in woken
    assert "[visitor=ann]" in woken


def test_the_shop_before_and_after_and_broken(studio):
    studio.add_repo("shop", files=PROJECT / "examples/shop")
    same = studio.send("!compare", "shop")
    assert "Nothing changed" in same.text
    assert not same.tiles

    studio.send("!run sed -i s/c2410c/15803d/ src/theme.css && git commit -qam Green", "shop")
    changed = studio.use("compare", "shop")
    assert "1 changed region is outlined" in changed.text
    assert len(changed.seen) == 1
    for half, colour, other in zip(halves(changed.picture), (ORANGE, GREEN), (GREEN, ORANGE), strict=True):
        button, mark = extent(half, colour), extent(half, MARK)
        assert extent(half, other) is None
        assert [abs(outer - inner) for outer, inner in zip(mark, button, strict=True)] == pytest.approx([10] * 4, abs=2)
    left = studio.send("!run echo \"[$(git status --porcelain; ls -A /workspace; pgrep -fc 'bin/vit[e]')]\"", "shop")
    assert "[shop\n1]" in left.text, "the base commit's copy and its server are gone"

    studio.send("!run echo 'import \"./absent.js\";' >> src/main.js", "shop")
    broken = studio.send("!shot", "shop").text
    assert "An error overlay covers the page" in broken
    assert "absent.js" in broken


def test_compare_with_a_dev_server_that_insists_on_its_port(studio):
    studio.add_repo("fixed", {".thimble/dev": "#!/bin/sh\nexec python3 server.py 8000\n"})
    studio.send(
        '!run sed -i \'s/<div id="badge"/<p style="height: 3000px; margin: 0">New<\\/p>&/\' index.html', "fixed"
    )
    shot = studio.send("!compare", "fixed")
    before, after = halves(shot.tiles[0])[0], halves(shot.tiles[1])[1]
    assert extent(before, RED)[1] - 64 == 1500
    assert extent(after, RED)[1] - 64 + 4000 == 4500
    assert extent(halves(shot.tiles[0])[1], MARK)
    assert extent(after, MARK) is None, "what only moved down is not marked"
    assert ">New<" in studio.send("!run curl -s localhost:8000", "fixed").text


def test_the_python_example(studio):
    studio.add_repo("flask", files=PROJECT / "examples/shop-python")
    assert "3 passed" in studio.send("!test", "flask").text
    assert extent(studio.send("!shot", "flask").picture, ORANGE)


@pytest.mark.slow
def test_an_idle_browser_looks_nothing_up(studio):
    studio.send("!shot /form.html")
    time.sleep(100)  # the absence of an event: Chromium's background jobs start within a minute or so
    studio.send("!shot")
    assert not blocked_hosts(studio)
    studio.send("!run echo '<img src=http://pictures.example.test/a.png>' > /tmp/far.html")
    studio.send("!shot file:///tmp/far.html")
    wait_until(lambda: blocked_hosts(studio), "a page's own look-up to be recorded")
