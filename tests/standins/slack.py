"""A strict stand-in for one Slack workspace, and what its people can do.

thread = slack.mention("make the button green")
thread.wait_for("pull request").text
thread.wait_for_upload().content
thread.reply("thanks", user=BOB)
"""

import json
import mimetypes
import re
import secrets
import threading
import time
from dataclasses import dataclass

from harness.service import PROJECT
from harness.waiting import wait_until
from standins.slack_api import WebApi
from standins.slack_blocks import buttons_of, texts_of
from standins.slack_socket import SocketHub

BOT, ANN, BOB, GUEST, OUTSIDER = "U0BOT", "U01", "U02", "U0GUEST", "U0OUT"
MANIFEST = json.loads((PROJECT / "bot/chat/slack/manifest.json").read_text())
PING = re.compile(r"<@[UW]|<!(here|channel|everyone|subteam)|(?<![\w/])@(here|channel|everyone)(?![\w/-]|\.\w)")


def person(user, name, **fields):
    return {"id": user, "team_id": "T01", "name": name.split()[0].lower(), "profile": {"real_name": name}} | fields


def escape(typed):
    return typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@dataclass
class Upload:
    name: str
    content: bytes


@dataclass
class Post:
    """One of the bot's messages, as it is now."""

    thread: "Thread"
    message: dict

    @property
    def text(self):
        return "\n".join(text for _, text in texts_of(self.message.get("blocks", [])))

    @property
    def buttons(self):
        return buttons_of(self.message.get("blocks", []))

    @property
    def is_progress(self):
        return self.message.get("metadata", {}).get("event_payload", {}).get("key", "").startswith("progress")

    def click(self, label, user=ANN):
        self.thread.click(self.buttons[label], self.message["ts"], user)


class Thread:
    def __init__(self, slack, channel, ts):
        self.slack, self.channel, self.ts = slack, channel, ts

    def reply(self, markup, user=ANN, **options):
        """Says `markup`, Slack's form of the text, without mentioning the bot. Returns the message."""
        return self.slack.say(self.channel, markup, user, thread_ts=self.ts, **options)

    def mention(self, markup, user=ANN, **options):
        return self.reply(f"<@{BOT}> {markup}", user, **options)

    def click(self, button, message_ts, user=ANN, via=None):
        action = {key: button[key] for key in ("type", "action_id", "value")} | {"action_ts": self.slack.new_ts()}
        container = {"type": "message", "channel_id": self.channel, "message_ts": message_ts, "thread_ts": self.ts}
        payload = {"type": "block_actions", "user": {"id": user}, "container": container, "actions": [action]}
        self.slack.sockets.deliver("interactive", payload, via=via)

    @property
    def root(self):
        return self.slack.channels[self.channel][self.ts]

    def everything(self):
        """The bot's messages, in order."""
        with self.slack.lock:
            messages = self.slack.channels[self.channel].values()
            return [
                Post(self, each) for each in messages if each.get("thread_ts") == self.ts and each.get("user") == BOT
            ]

    def posts(self):
        """Without progress messages and uploads."""
        return [post for post in self.everything() if post.text and not post.is_progress]

    def texts(self):
        return [post.text for post in self.posts()]

    def progress(self):
        return [post for post in self.everything() if post.is_progress]

    def uploads(self):
        files = [file for post in self.everything() for file in post.message.get("files", [])]
        return [Upload(file["name"], self.slack.contents[file["id"]]) for file in files]

    def _wait(self, find, what, timeout):
        try:
            return wait_until(find, what, timeout)[0]
        except TimeoutError as error:
            raise TimeoutError(f"{error}; the thread has {[post.text for post in self.everything()]}") from None

    def wait_for(self, text, timeout=60):
        """The first post that contains `text`."""
        return self._wait(lambda: [post for post in self.posts() if text in post.text], repr(text), timeout)

    def ask(self, markup, **options):
        """Replies, and returns the text of the next post."""
        count = len(self.posts())
        self.reply(markup, **options)
        return self._wait(lambda: self.texts()[count:], f"an answer to {markup!r}", 60)

    def wait_for_progress(self, text="", timeout=60):
        return self._wait(lambda: [post for post in self.progress() if text in post.text], repr(text), timeout)

    def wait_for_upload(self, index=0, timeout=60):
        return self._wait(lambda: self.uploads()[index:], "an upload", timeout)


class Slack:
    """`tls` and `socket_tls` are server SSLContexts. `violations` lists what the bot should never have sent."""

    def __init__(self, host="127.0.0.1", tls=None, socket_tls=None):
        self.lock = threading.RLock()
        self.app_token, self.bot_token = (f"{kind}-1-{secrets.token_hex(12)}" for kind in ("xapp", "xoxb"))
        self.scopes, self.identity = list(MANIFEST["oauth_config"]["scopes"]["bot"]), {}
        self.users = {
            BOT: person(BOT, "Thimble", is_bot=True),
            ANN: person(ANN, "Ann Lee"),
            BOB: person(BOB, "Bob Ray"),
            GUEST: person(GUEST, "Gus Guest", is_restricted=True),
            OUTSIDER: person(OUTSIDER, "Olga Out", team_id="T99"),
        }
        self.may_notify = set()  # a mention of anybody else is a violation
        self.channels, self.left = {"C01": {}}, set()
        # By channel: who is in it, if not the bot, Ann and Bob; and flags for conversations.info.
        self.members, self.channel_info = {}, {}
        self.files, self.contents, self.completed = {}, {}, set()
        self.calls, self.violations, self.impatient_calls, self.held_until = [], [], [], {}
        self.page_size, self.share_delay_s, self.files_moved_to = 20, 0.05, ""
        # For each event, the delays after which copies of it are sent: [] loses it, [0, 1] repeats it.
        self.event_delays = lambda event: [0]
        # (method, args) -> a fault, as for `fail`, or None.
        self.random_fault = lambda method, args: None
        self._faults, self._last_us = [], 0
        self.sockets = SocketHub(host, socket_tls or tls)
        self.api = WebApi(self, host, tls)

    @property
    def env(self):
        tokens = {"SLACK_APP_TOKEN": self.app_token, "SLACK_BOT_TOKEN": self.bot_token}
        return tokens | {"THIMBLE_SLACK_API_URL": f"{self.api.origin}/api"}

    def close(self):
        self.sockets.close()
        self.api.close()

    def wait_connected(self, times=1):
        wait_until(lambda: self.sockets.opened >= times and self.sockets.listening(), "a Socket Mode connection")

    def wait_acknowledged(self):
        wait_until(lambda: not self.sockets.unacknowledged, "every envelope to be acknowledged")
        assert not self.sockets.lost

    def fail(self, method, fault, times=1, when=""):
        """Makes the next calls whose arguments contain `when` fail. `method` may also be "upload", "download" or
        "share". A fault is an HTTP status, one of Slack's error codes, "lost_reply" (it takes effect, and the
        connection is cut), or a threading.Event (it takes effect, and the reply waits for that)."""
        with self.lock:
            self._faults += [(method, when, fault)] * times

    def heal(self):
        with self.lock:
            self._faults.clear()

    def next_fault(self, method, args):
        with self.lock:
            for index, (name, when, _) in enumerate(self._faults):
                if name == method and when in str(args):
                    return self._faults.pop(index)[2]
            return self.random_fault(method, args)

    def members_of(self, channel):
        return self.members.get(channel, [BOT, channel[1:]] if channel[0] == "D" else [BOT, ANN, BOB])

    def join(self, channel, user):
        self.members[channel] = [*self.members_of(channel), user]
        self._send_event({"type": "member_joined_channel", "user": user, "channel": channel, "ts": self.new_ts()})

    def calls_to(self, method):
        return [args for name, args in list(self.calls) if name == method]

    def mention(self, markup, user=ANN, channel="C01", **options):
        """Starts a thread by mentioning the bot."""
        return self.start_thread(f"<@{BOT}> {markup}", user, channel, **options)

    def direct(self, markup, user=ANN, **options):
        return self.start_thread(markup, user, "D" + user, **options)

    def start_thread(self, markup, user=ANN, channel="C01", **options):
        return Thread(self, channel, self.say(channel, markup, user, **options)["ts"])

    def attach(self, name, content, **fields):
        """A file for the `files` option of a message."""
        file_id = "F" + secrets.token_hex(5).upper()
        file = {"id": file_id, "name": name, "size": len(content), "file_access": "visible"}
        file["mimetype"] = mimetypes.guess_type(name)[0] or "application/octet-stream"
        file["url_private_download"] = f"{self.api.origin}/files-pri/{file_id}"
        self.files[file_id], self.contents[file_id] = file | fields, content
        self.completed.add(file_id)
        return self.files[file_id]

    def say(self, channel, markup, user=ANN, **fields):
        """`user` may be None, for an app's message with a `bot_id`."""
        message = {"text": markup} | ({"user": user} if user else {})
        return self.add(channel, message | ({"subtype": "file_share"} if fields.get("files") else {}) | fields)

    def edit(self, channel, message, markup):
        previous = dict(message)
        message |= {"text": markup, "edited": {"user": message["user"], "ts": self.new_ts()}}
        change = {"subtype": "message_changed", "ts": self.new_ts(), "message": message, "previous_message": previous}
        self.announce(channel, change)
        self._announce_mention(channel, message)

    def delete(self, channel, message):
        """A thread's first message becomes a tombstone while it has replies."""
        with self.lock:
            messages, ts = self.channels[channel], message["ts"]
            change = {"ts": self.new_ts(), "previous_message": messages.pop(ts)}
            if any(other.get("thread_ts") == ts for other in messages.values()):
                stone = {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted.", "ts": ts}
                self.channels[channel] = {ts: stone} | messages
                self.announce(channel, change | {"subtype": "message_changed", "message": stone})
            else:
                self.announce(channel, change | {"subtype": "message_deleted", "deleted_ts": ts})

    def stop_session(self, thread, user=ANN):
        """Slack's own Stop button."""
        place = {"channel": thread.channel, "thread_ts": thread.ts, "ts": self.new_ts()}
        self._send_event({"type": "agent_session_stopped", "user": user, "streaming_message_ts": []} | place)

    def add_own(self, channel, message):
        return self.add(channel, message | {"user": BOT, "bot_id": "B0BOT"})

    def add(self, channel, message):
        with self.lock:
            message = {"type": "message", "ts": self.new_ts()} | message
            self.channels.setdefault(channel, {})[message["ts"]] = message
            self._announce_mention(channel, message)
            self.announce(channel, message)
            return message

    def new_ts(self):
        with self.lock:
            self._last_us = max(self._last_us + 1, time.time_ns() // 1000)
            return f"{self._last_us // 10**6}.{self._last_us % 10**6:06}"

    def _announce_mention(self, channel, message):
        if f"<@{BOT}>" in message["text"] and channel[0] != "D":
            event = {key: value for key, value in message.items() if key != "subtype"}
            self._send_event(event | {"type": "app_mention", "channel": channel})

    def announce(self, channel, message):
        kind = "im" if channel[0] == "D" else "channel"
        self._send_event(message | {"type": "message", "channel": channel, "channel_type": kind})

    def _send_event(self, event):
        payload = {
            "type": "event_callback",
            "team_id": "T01",
            "api_app_id": "A01",
            "event_id": "Ev" + secrets.token_hex(6).upper(),
            "authorizations": [{"enterprise_id": None, "team_id": "T01", "user_id": BOT, "is_bot": True}],
            "event": json.loads(json.dumps(event)) | {"event_ts": event["ts"]},
        }
        for delay in self.event_delays(event):
            if delay:
                self.sockets.later(delay, self.sockets.deliver, "events_api", payload)
            else:
                self.sockets.deliver("events_api", payload)

    def watch_for_noise(self, message, unfurls):
        live = [message["text"], *(text for kind, text in texts_of(message["blocks"]) if kind != "plain_text")]
        for user in self.may_notify:
            live = [text.replace(f"<@{user}>", "") for text in live]
        self.violations += [f"a ping: {text[:200]}" for text in live if PING.search(text)]
        self.violations += [f"an unfurled link: {text[:200]}" for text in live if unfurls and "://" in text]
