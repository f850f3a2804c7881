"""Slack's Web API and file hosts. Each `api_*` method is the Web API method of that name."""

import contextlib
import json
import re
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from standins.slack_blocks import Refused, check_blocks, need

SCOPES = {
    "chat.delete": "chat:write",
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "conversations.history": "channels:history",
    "conversations.info": "channels:read",
    "conversations.members": "channels:read",
    "conversations.replies": "channels:history",
    "files.completeUploadExternal": "files:write",
    "files.delete": "files:write",
    "files.getUploadURLExternal": "files:write",
    "files.info": "files:read",
    "reactions.add": "reactions:write",
    "users.conversations": "channels:read",
    "users.info": "users:read",
    "users.list": "users:read",
}
SIGN_IN_PAGE = (200, {"Content-Type": "text/html; charset=utf-8"}, b"<html>Sign in to Acme</html>")


def parsed(text, error):
    try:
        return json.loads(text)
    except ValueError:
        raise Refused(error) from None


def as_json(reply, status=200, **headers):
    return status, {"Content-Type": "application/json"} | headers, json.dumps(reply).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *_):
        pass

    def answer(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        response = self.server.api.route(self.command, self.path, self.headers, body) if len(body) == length else None
        if not response:
            self.close_connection = True
            return
        status, headers, content = response
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = answer


class WebApi:
    def __init__(self, slack, host, tls):
        self.slack = slack
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server.api, self.server.request_queue_size = self, 128
        self.server.server_bind()
        self.server.server_activate()
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True, do_handshake_on_connect=False)
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def route(self, verb, path, headers, body):
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        _, area, rest = [*path.split("/", 2), ""][:3]
        if verb == "POST" and area == "api":
            is_form = headers.get("Content-Type", "").startswith("application/x-www-form-urlencoded")
            args = dict(parse_qsl(body.decode(), keep_blank_values=True, errors="strict")) if is_form else {}
            return self.with_faults(rest, args, lambda: self.call(rest, token, args))
        if verb == "POST" and area == "upload":
            return self.with_faults("upload", {"file": rest}, lambda: self.receive_file(rest, body))
        if verb == "GET" and area in ("files-pri", "files-moved"):
            return self.with_faults(
                "download", {"file": rest, "token": token}, lambda: self.send_file(area, rest, token)
            )
        return SIGN_IN_PAGE

    def with_faults(self, method, args, act):
        slack = self.slack
        slack.calls.append((method, args))
        if time.monotonic() < slack.held_until.get(method, 0):
            slack.impatient_calls.append(method)
        fault = slack.next_fault(method, args)
        if fault == 429:
            slack.held_until[method] = time.monotonic() + 1
            return as_json({"ok": False, "error": "ratelimited"}, 429, **{"Retry-After": 1})
        if isinstance(fault, int):
            return fault, {}, b"upstream error"
        if isinstance(fault, str) and fault != "lost_reply":
            return as_json({"ok": False, "error": fault})
        with slack.lock:
            response = act()
        if isinstance(fault, threading.Event):
            fault.wait(120)
        return None if fault == "lost_reply" else response

    def call(self, method, token, args):
        slack = self.slack
        try:
            handler = getattr(self, "api_" + method.replace(".", "_"), None)
            need(handler, "unknown_method")
            need(token, "not_authed")
            need(token in (slack.app_token, slack.bot_token), "invalid_auth")
            need((token == slack.app_token) == (method == "apps.connections.open"), "not_allowed_token_type")
            if method in SCOPES and SCOPES[method] not in slack.scopes:
                raise Refused("missing_scope", needed=SCOPES[method], provided=",".join(slack.scopes))
            try:
                reply = {"ok": True} | handler(**args)
            except TypeError as mismatch:
                slack.violations.append(f"{method}: {mismatch}")
                raise Refused("invalid_arguments") from None
        except Refused as refusal:
            reply = refusal.reply
            if reply["error"].startswith(("invalid_blocks", "invalid_metadata", "msg_", "no_text", "unknown_method")):
                slack.violations.append(f"{method}: {reply['error']}")
        return as_json(reply, **{"x-oauth-scopes": ",".join(slack.scopes)})

    def channel(self, name):
        need(name in self.slack.channels, "channel_not_found")
        need(name not in self.slack.left, "not_in_channel")
        return self.slack.channels[name]

    def page(self, items, cursor, limit):
        need(re.fullmatch(r"(at\+\d+=)?", cursor), "invalid_cursor")
        start = int(cursor[3:-1] or 0)
        end = start + min(int(limit), self.slack.page_size)
        more = end < len(items)
        return items[start:end], {"has_more": more, "response_metadata": {"next_cursor": f"at+{end}=" if more else ""}}

    def api_auth_test(self):
        identity = {"team": "Acme", "team_id": "T01", "user": "thimble", "user_id": "U0BOT", "bot_id": "B0BOT"}
        return identity | {"url": "https://acme.slack.example/"} | self.slack.identity

    def api_apps_connections_open(self):
        return {"url": self.slack.sockets.new_url()}

    def api_agents_sessions_setStatus(self, channel_id, thread_ts, status):
        need(thread_ts in self.channel(channel_id), "invalid_thread_ts")
        need(status in ("processing", "active", "suspended", "closed"), "invalid_status")
        return {"status": status, "agent_status": status}

    def api_users_info(self, user):
        need(user in self.slack.users, "user_not_found")
        return {"user": self.slack.users[user]}

    def api_users_list(self, cursor="", limit=100):
        users, more = self.page([user for user in self.slack.users.values() if user["team_id"] == "T01"], cursor, limit)
        return {"members": users} | more

    def api_conversations_info(self, channel, include_num_members=""):
        self.channel(channel)
        info = {"id": channel, "is_im": channel[0] == "D", "is_mpim": False, "is_ext_shared": False}
        info["name"] = f"team-{channel.lower()}"
        count = {"num_members": len(self.slack.members_of(channel))} if include_num_members == "true" else {}
        return {"channel": info | count | self.slack.channel_info.get(channel, {})}

    def api_conversations_members(self, channel, cursor="", limit=100):
        self.channel(channel)
        members, more = self.page(self.slack.members_of(channel), cursor, limit)
        return {"members": members} | more

    def api_users_conversations(self, types="public_channel", exclude_archived="", cursor="", limit=100, user=""):
        wanted = [name for name in self.slack.channels if name[0] != "D" or "im" in types.split(",")]
        if "mpim" not in types.split(","):
            wanted = [name for name in wanted if not self.slack.channel_info.get(name, {}).get("is_mpim")]
        if user:
            wanted = [name for name in wanted if user in self.slack.members_of(name)]
        joined = [
            {"id": name, "name": f"team-{name.lower()}", "is_im": name[0] == "D"}
            for name in wanted
            if name not in self.slack.left
        ]
        channels, more = self.page(joined, cursor, limit)
        return {"channels": channels} | more

    def api_conversations_history(self, channel, oldest="0", cursor="", limit=100, include_all_metadata=""):
        everything, whole = self.channel(channel), include_all_metadata == "true"
        latest = {message["thread_ts"]: message["ts"] for message in everything.values() if "thread_ts" in message}
        roots = [
            self.shown(message, whole) | ({"thread_ts": ts, "latest_reply": latest[ts]} if ts in latest else {})
            for ts, message in reversed(everything.items())
            if ts > oldest and ("thread_ts" not in message or message.get("subtype") == "thread_broadcast")
        ]
        messages, more = self.page(roots, cursor, limit)
        return {"messages": messages} | more

    def api_conversations_replies(self, channel, ts, oldest="0", cursor="", limit=1000, include_all_metadata=""):
        everything = self.channel(channel)
        need(ts in everything, "thread_not_found")
        replies = [message for message in everything.values() if message.get("thread_ts") == ts]
        messages, more = self.page([reply for reply in replies if reply["ts"] > oldest], cursor, limit)
        whole = include_all_metadata == "true"
        return {"messages": [self.shown(message, whole) for message in [everything[ts], *messages]]} | more

    @staticmethod
    def shown(message, with_payload=False):
        if "metadata" in message and not with_payload:
            return message | {"metadata": {"event_type": message["metadata"]["event_type"]}}
        return dict(message)

    def content(self, text, blocks, most):
        blocks = parsed(blocks, "invalid_blocks_format")
        check_blocks(blocks)
        need(text or blocks, "no_text")
        need(len(text.encode()) <= most, "msg_too_long")
        return {"text": text, "blocks": blocks}

    def api_chat_postMessage(
        self, channel, text="", blocks="[]", thread_ts="", metadata="", mrkdwn="", unfurl_links="", unfurl_media=""
    ):
        message = self.content(text, blocks, 40000)
        if channel in self.slack.users and channel not in self.slack.channels:
            channel = "D" + channel
            self.slack.channels.setdefault(channel, {})
        if metadata:
            message["metadata"] = parsed(metadata, "invalid_metadata_format")
            need(set(message["metadata"]) == {"event_type", "event_payload"}, "invalid_metadata_format")
        if thread_ts in self.channel(channel):
            message["thread_ts"] = thread_ts
        self.slack.watch_for_noise(message, unfurls=(unfurl_links, unfurl_media) != ("false", "false"))
        return {"channel": channel, "ts": self.slack.add_own(channel, message)["ts"], "message": message}

    def api_chat_update(self, channel, ts, text="", blocks="[]"):
        message = self.channel(channel).get(ts)
        need(message, "message_not_found")
        need(message.get("bot_id") == "B0BOT", "cant_update_message")
        message |= self.content(text, blocks, 4000)
        self.slack.watch_for_noise(message, unfurls=True)
        self.slack.announce(
            channel, {"subtype": "message_changed", "ts": self.slack.new_ts(), "message": dict(message)}
        )
        return {"channel": channel, "ts": ts, "message": message}

    def api_chat_delete(self, channel, ts):
        message = self.channel(channel).get(ts)
        need(message, "message_not_found")
        need(message.get("bot_id") == "B0BOT", "cant_delete_message")
        self.slack.delete(channel, message)
        return {"channel": channel, "ts": ts}

    def api_files_delete(self, file):
        need(file in self.slack.files, "file_not_found")
        need(self.slack.contents.pop(file, None), "file_deleted")
        return {}

    def api_reactions_add(self, channel, timestamp, name):
        message = self.channel(channel).get(timestamp)
        need(message, "message_not_found")
        need(re.fullmatch(r"[a-z0-9_+-]+", name), "invalid_name")
        need(all(reaction["name"] != name for reaction in message.get("reactions", [])), "already_reacted")
        message.setdefault("reactions", []).append({"name": name, "users": ["U0BOT"], "count": 1})
        return {}

    def api_files_getUploadURLExternal(self, filename, length):
        need(int(length) > 0, "missing_argument")
        file_id = "F" + secrets.token_hex(5).upper()
        self.slack.files[file_id] = {"id": file_id, "name": filename, "size": int(length), "shares": {}}
        return {"upload_url": f"{self.origin}/upload/{file_id}", "file_id": file_id}

    def receive_file(self, file_id, body):
        if self.slack.files.get(file_id, {}).get("size") != len(body):
            return 400, {}, b"wrong length"
        self.slack.contents[file_id] = body
        return 200, {"Content-Type": "text/plain"}, f"OK - {len(body)}".encode()

    def api_files_completeUploadExternal(self, files, channel_id, thread_ts):
        slack = self.slack
        self.channel(channel_id)
        ids = [file["id"] for file in parsed(files, "invalid_arguments")]
        need(0 < len(ids) <= 10, "invalid_arguments")
        need(all(each in slack.contents and each not in slack.completed for each in ids), "file_not_found")
        slack.completed.update(ids)
        if not slack.next_fault("share", {}):
            threading.Timer(slack.share_delay_s, self.share, (ids, channel_id, thread_ts)).start()
        return {"files": json.loads(files)}

    def share(self, ids, channel, thread_ts):
        with self.slack.lock:
            files = [self.slack.files[each] for each in ids]
            message = self.slack.add_own(channel, {"text": "", "thread_ts": thread_ts, "files": files})
            for file in files:
                place = {channel: [{"ts": message["ts"], "thread_ts": thread_ts}]}
                file["shares"] = {"private" if channel[0] == "D" else "public": place}

    def api_files_info(self, file):
        need(file in self.slack.completed, "file_not_found")
        return {"file": self.slack.files[file] | {"permalink": f"https://acme.slack.test/files/{file}"}}

    def send_file(self, area, file_id, token):
        if token != self.slack.bot_token or "files:read" not in self.slack.scopes:
            return 302, {"Location": "/?redir=file"}, b""
        if area == "files-pri":
            return 302, {"Location": f"{self.slack.files_moved_to}/files-moved/{file_id}"}, b""
        return 200, {"Content-Type": self.slack.files[file_id]["mimetype"]}, self.slack.contents[file_id]
