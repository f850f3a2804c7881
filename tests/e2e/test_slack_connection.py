"""Tokens, TLS, reconnection and catching up."""

import contextlib
import json
import select
import socket
import socketserver
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from fixtures.slack import QUICK
from harness.admin import owner_of
from harness.certificates import Certificate
from harness.waiting import wait_until
from standins.slack import BOB, BOT, MANIFEST


def wait_logged(thimble, text, times=1):
    wait_until(lambda: thimble.log().count(text) >= times, f"{text!r} in the log")


@pytest.mark.parametrize(
    ("change", "cause", "place"),
    [
        ({"SLACK_APP_TOKEN": ""}, "SLACK_APP_TOKEN is not set", "App-Level Tokens"),
        ({"SLACK_BOT_TOKEN": ""}, "SLACK_BOT_TOKEN is not set", "Bot User OAuth Token"),
        ({"SLACK_APP_TOKEN": "xoxb-in-the-wrong-place"}, "SLACK_APP_TOKEN does not begin with xapp-", "App-Level"),
        ({"SLACK_APP_TOKEN": "xapp-1-not-the-one"}, "Slack refused SLACK_APP_TOKEN (invalid_auth)", "App-Level"),
        ({"SLACK_BOT_TOKEN": "xoxb-1-not-the-one"}, "Slack refused SLACK_BOT_TOKEN (invalid_auth)", "OAuth Token"),
    ],
)
def test_a_bad_token_is_named_with_where_to_get_it(new_thimble, slack, change, cause, place):
    thimble = new_thimble(slack.env | change).start()
    wait_logged(thimble, cause)
    assert place in thimble.log()
    assert "not-the-one" not in thimble.log()
    assert slack.sockets.opened == 0
    assert "!run" in thimble.ask("help")


def test_a_missing_scope_is_named(new_thimble, slack):
    slack.scopes.remove("files:write")
    wait_logged(new_thimble(slack.env).start(), "lacks the scopes files:write")


def test_saved_tokens_connect_at_once_and_removed_ones_disconnect(new_thimble, slack):
    owner = owner_of(new_thimble().start())
    owner.call("connection.set", values=slack.env)
    slack.wait_connected()
    owner.call("connection.set", values=dict.fromkeys(slack.env))
    wait_until(lambda: not slack.sockets.listening(), "the socket to close", timeout=10)


def test_a_revoked_token_ends_the_session_and_loses_nothing(chat, slack):
    slack.fail("chat.postMessage", "token_revoked", when="markdown")
    thread = slack.mention("hello")
    wait_logged(chat, "not connected to Slack: Slack refused SLACK_BOT_TOKEN (token_revoked)")
    chat.stop()
    chat.start()
    thread.wait_for("re: hello")


@pytest.mark.parametrize("socket_name", ["localhost", "untrusted.localhost", "elsewhere.test"])
def test_the_socket_needs_a_trusted_certificate_for_its_own_name(new_thimble, new_slack, folder, socket_name):
    made = {name: Certificate(folder, name) for name in ("localhost", "elsewhere.test")}
    made["untrusted.localhost"] = Certificate(folder, "localhost", label="untrusted")
    trusted = folder / "trusted.pem"
    trusted.write_text(made["localhost"].path.read_text() + made["elsewhere.test"].path.read_text())
    slack = new_slack(host="localhost", tls=made["localhost"].context, socket_tls=made[socket_name].context)
    thimble = new_thimble(slack.env | {"SSL_CERT_FILE": str(trusted)}).start()
    if socket_name == "localhost":
        slack.wait_connected()
        slack.mention("help").wait_for("!run")
    else:
        wait_logged(thimble, "reconnecting to Slack: connecting to wss://localhost")
        assert "certificate" in thimble.log()
        assert slack.sockets.opened == 0
    assert "ticket" not in thimble.log()


class Tunnel(socketserver.BaseRequestHandler):
    """An HTTP proxy that leads to loopback, whatever host is asked for."""

    def handle(self):
        target = self.request.recv(4096).split()[1].decode()
        self.server.targets.add(target)
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", target.split(":")[1])) as far:
            self.request.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            other = {far: self.request, self.request: far}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.mark.parametrize("in_file", [False, True])
def test_the_socket_takes_the_same_proxy_as_the_web_api(new_thimble, new_slack, folder, in_file):
    certificate = Certificate(folder, "slack.localhost")
    slack = new_slack(host="slack.localhost", tls=certificate.context)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.targets, proxy.daemon_threads = set(), True
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        env = {"SSL_CERT_FILE": str(certificate.path), "HTTPS_PROXY": f"http://127.0.0.1:{proxy.server_address[1]}/"}
        env["no_proxy"] = "ack.localhost, .example.test"
        outranked = {"https_proxy": "http://127.0.0.1:1"}
        lines = [f"{name}={value}\n" for name, value in (env if in_file else outranked).items()]
        (folder / "env").write_text("".join(lines))
        new_thimble(slack.env | ({} if in_file else env)).start("--env-file", folder / "env")
        slack.wait_connected()
        slack.mention("help").wait_for("!run")
        proxy.shutdown()
    assert proxy.targets == {origin.split("//")[1] for origin in (slack.api.origin, slack.sockets.origin)}


def test_a_silent_socket_is_replaced(chat, slack):
    chat.configure(slack_idle_s=1)
    slack.sockets.drop()
    slack.wait_connected(2)
    wait_until(lambda: any(each.pings > 5 for each in slack.sockets.listening()), "a quiet socket to be kept")
    opened = slack.sockets.opened
    slack.sockets.go_silent()
    slack.wait_connected(opened + 1)
    assert "Slack was silent for 1 s" in chat.log()
    slack.mention("still there?").wait_for("re: still there?")


@pytest.mark.parametrize("reason", ["warning", "refresh_requested"])
def test_the_old_socket_is_read_while_it_is_replaced(chat, slack, reason):
    (old,) = slack.sockets.disconnect(reason)
    slack.wait_connected(2)
    old.leaving, slack.sockets.listening()[-1].leaving = False, True
    slack.mention("on the old one").wait_for("re: on the old one")
    slack.wait_acknowledged()
    assert old in slack.sockets.connections


def test_reconnecting_outlasts_faults(chat, slack):
    slack.fail("apps.connections.open", 503, times=2)
    slack.fail("apps.connections.open", 429)
    slack.sockets.disconnect("too_many_websockets")
    slack.wait_connected(2)
    slack.mention("back?").wait_for("re: back?")
    assert not slack.impatient_calls


def test_socket_mode_switched_off_is_reported(chat, slack):
    slack.sockets.disconnect("link_disabled")
    wait_logged(chat, "Switch Socket Mode on")
    assert slack.sockets.opened == 1


def test_nonsense_is_acknowledged_and_passed_over(chat, slack):
    (connection,) = slack.sockets.listening()
    for frame in (b"\x00\xff", "not json", "[]", {"type": "unheard_of"}):
        connection.send(frame)
    slack.sockets.deliver("events_api", {"type": "app_rate_limited"})
    slack.sockets.deliver("events_api", {"event": {"type": "message", "text": 7, "ts": [], "channel": "C01"}})
    slack.sockets.deliver("interactive", {"type": "block_actions", "actions": []})
    slack.sockets.deliver("slash_commands", {"command": "/thimble"})
    slack.start_thread("x" * 1_000_000)
    slack.mention("a\0b \\u0000 é").wait_for("re: a\ufffdb \\u0000 é")
    slack.wait_acknowledged()
    assert slack.sockets.opened == 1


@contextlib.contextmanager
def service_down(thimble, slack):
    thimble.kill()
    yield
    thimble.start()


@contextlib.contextmanager
def network_down(thimble, slack):
    slack.fail("apps.connections.open", 503, times=1000)
    slack.sockets.drop()
    yield
    slack.heal()


@pytest.mark.parametrize("outage", [service_down, network_down])
def test_messages_from_an_outage_longer_than_the_retries_are_caught_up(chat, slack, model, outage):
    slack.page_size, slack.sockets.retry_s = 2, [0.01] * 3
    known, chatter = slack.mention("before"), slack.start_thread("lunch?", BOB)
    known.wait_for("re: before")
    with outage(chat, slack):
        known.reply("a reply")
        chatter.mention("in an older thread")
        fresh, direct = slack.mention("somewhere new", channel="C02"), slack.direct("in private")
        unrelated = [slack.start_thread(f"not for the bot {number}") for number in range(5)]
        wait_until(lambda: not slack.sockets.unacknowledged, "Slack to give up")
    expected = {known: "a reply", chatter: "in an older thread", fresh: "somewhere new", direct: "in private"}
    for thread, text in expected.items():
        thread.wait_for(f"re: {text}")

    searches = chat.log().count("caught up with Slack")
    slack.sockets.drop()
    wait_logged(chat, "caught up with Slack", searches + 1)
    known.reply("after")
    known.wait_for("re: after")
    assert known.texts() == ["re: before", "re: a reply", "re: after"]
    assert [len(thread.texts()) for thread in (chatter, fresh, direct, *unrelated)] == [1] * 3 + [0] * 5


def test_one_unreadable_channel_holds_up_no_other(chat, slack):
    wait_logged(chat, "caught up with Slack")
    slack.event_delays = lambda event: []
    blocked, other = slack.mention("first"), slack.mention("second", channel="C02")
    slack.fail("conversations.history", 500, times=1000, when="C01")
    slack.sockets.drop()
    other.wait_for("re: second")
    slack.heal()
    blocked.wait_for("re: first")


def test_channels_that_hang_hold_up_no_other_s_missed_messages(chat, slack):
    wait_logged(chat, "caught up with Slack")
    slack.event_delays = lambda event: []
    stuck = [slack.mention("first", channel=f"C1{number}") for number in range(5)]
    other = slack.mention("second", channel="C2")
    slack.fail("conversations.history", hang := threading.Event(), times=1000, when="C1")
    slack.sockets.drop()
    other.wait_for("re: second", 20)
    hang.set()
    for thread in stuck:
        thread.wait_for("re: first")


def test_mentions_from_before_the_first_start_are_left_alone(new_thimble, slack):
    slack.event_delays = lambda event: []
    old = slack.start_thread(f"<@{BOT}> help")
    slack.event_delays = lambda event: [0]
    thimble = new_thimble(slack.env).start()
    thimble.configure(**QUICK)
    wait_logged(thimble, "caught up with Slack")
    slack.mention("help").wait_for("!run")
    assert old.texts() == []


def test_the_link_carries_the_manifest(new_thimble):
    link = urlsplit(new_thimble().run("slack", "manifest").stdout.split()[-1])
    assert (link.hostname, link.path) == ("api.slack.com", "/apps")
    assert json.loads(parse_qs(link.query)["manifest_json"][0]) == MANIFEST
