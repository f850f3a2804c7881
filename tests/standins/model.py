"""A scripted model on loopback that speaks all three protocols and rejects what the real services would.

    thimble = coding(env=model.env)
    model.script(call("bash", command="ls"), "Done.")           # replies, in order
    model.respond(lambda conversation: conversation.messages[-1].upper())   # once the script has run out
    thimble.ask("list the files")
    assert "README.md" in model.results[0]
    assert "README.md" in model.run_tool(thimble, "bash", command="ls")     # the same in one line

A reply is text, a call, a list of calls, a Reply, a Fault, or a function of the Conversation that returns one. A
function may block, to hold the model at that step."""

import json
import secrets
import threading
from collections import deque
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standins.model_conversation import Call, Conversation, Fault, Rejected, Reply, call
from standins.model_protocols import PROTOCOLS, check_conversation, digest, require

__all__ = ["Call", "Conversation", "Fault", "ModelServer", "Rejected", "Reply", "call"]

MODELS = {"anthropic": "claude-opus-5-6", "openai": "gpt-6.2-sol", "chat": "local-model"}
TOKENS_PER_IMAGE = 1500


class ModelServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, protocol="anthropic"):
        super().__init__(("127.0.0.1", 0), Handler)
        self.key = "model-key-" + secrets.token_hex(12)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.env = self.env_for(protocol)
        self.context_tokens = 1_000_000  # a longer request is refused
        self.summary = "A summary of the work so far."  # the reply when Thimble shortens a thread
        self.check = lambda seen: "Green." if seen.results else call("read_file", path="check.png")  # for the doctor
        self.protocols = dict(PROTOCOLS)  # by path; model_providers.py has others
        self.services = {}  # by path: other functions from a request's bytes to a reply's JSON
        self.admit = self.admit_by_key  # model_clouds.py has others
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self._prefixes = set()
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def env_for(self, protocol, model=None):
        name = f"{protocol}/{model or MODELS[protocol]}"
        return {"THIMBLE_MODEL": name, "THIMBLE_MODEL_KEY": self.key, "THIMBLE_MODEL_URL": self.url}

    def reset(self):
        """Forgets the script and all that was seen."""
        self.requests = []  # every accepted one, as a Conversation
        self.rejections = []  # why the others were not
        self.faults = lambda conversation: None  # may return a Fault, which leaves the script where it is
        self._results = {}
        self._script = deque()
        self._responder = Fault(status=404, message="The test's script has no reply left.")

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def script(self, *replies):
        self._script.extend(replies)

    def respond(self, reply):
        self._responder = reply

    @property
    def results(self):
        """Each tool result that the model has seen, once, as an Item: `text`, `images`, `call`, and `in` for text."""
        with self._lock:
            return list(self._results.values())

    def run_tool(self, thimble, name, /, thread="main", **args):
        """Has the model call one tool and returns the result that it got. Its `posted` is what the thread was told."""
        made = Call(name, args, "call_" + secrets.token_hex(12))
        self.script(made, "Done.")
        posted = thimble.ask(f"Please use {name}.", thread=thread)
        assert made.id in self._results, posted
        self._results[made.id].posted = posted
        return self._results[made.id]

    def admit_by_key(self, protocol, path, headers, raw):
        key = protocol.key(headers)
        require(key == self.key, f"Incorrect API key provided: {key}", 401)
        return raw

    def accept(self, protocol, path, headers, raw):
        raw = self.admit(protocol, path, headers, raw)
        try:
            require(len(raw) <= 32_000_000, "Request exceeds the maximum size", 413)
            require(headers.get("content-type") == "application/json", "the body must be JSON")
            body = json.loads(raw.decode())
            json.dumps(body, ensure_ascii=False).encode()  # fails on a lone surrogate
            require(body.get("stream") is True, "this stand-in only streams")
            has_beta = "server-side-fallback-2026-07-01" in headers.get("anthropic-beta", "").split(",")
            require(has_beta or "fallbacks" not in body, "fallbacks: Extra inputs are not permitted")
            conversation = protocol.read(body)
            check_conversation(conversation)
        except (Rejected, ValueError, KeyError, TypeError, AttributeError) as error:
            self.rejections.append(repr(error))
            raise error if isinstance(error, Rejected) else Rejected(f"malformed request: {error!r}") from None
        conversation.size = len(raw)
        conversation.headers = {name.lower(): value for name, value in headers.items()}
        with self._lock:
            self._count_tokens(protocol, conversation)
            if conversation.tokens > self.context_tokens:
                raise Rejected(protocol.overflow.message, code=protocol.overflow.code)
            self.requests.append(conversation)
            for result in conversation.results:
                self._results.setdefault(result.call.id, result)
        return conversation

    def _count_tokens(self, protocol, conversation):
        """The cache holds each request, and serves the longest one that a later request begins with."""
        prefix = digest(conversation.body["model"], conversation.system, conversation.body.get("tools"))
        tokens = (len(conversation.system) + len(json.dumps(conversation.body.get("tools")))) // 4
        for item in conversation.items:
            calls = [(made.name, made.args) for made in item.calls]
            prefix = digest(prefix, item.role, item.text, calls, len(item.images))
            tokens += 4 + (len(item.text) + len(str(calls))) // 4 + TOKENS_PER_IMAGE * len(item.images)
            if prefix in self._prefixes and protocol.caches(conversation.body):
                conversation.cached_tokens = tokens - 3
        conversation.tokens = tokens
        self._prefixes.add(prefix)

    def reply_to(self, conversation):
        reply = self.faults(conversation) or (self.summary if conversation.wants_summary else None)
        if reply is None and conversation.is_check:
            reply = self.check
        if reply is None:
            with self._lock:
                reply = self._script.popleft() if self._script else self._responder
        while callable(reply):
            reply = reply(conversation)
        if isinstance(reply, str):
            return Reply(reply)
        if isinstance(reply, Call | list):
            return Reply(calls=reply if isinstance(reply, list) else [reply])
        return reply


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ModelServer

    def log_message(self, format, *args):
        pass

    def handle(self):
        with suppress(ConnectionError):  # the service may be stopped or killed at any time
            super().handle()

    def do_POST(self):
        length = int(self.headers["content-length"])
        raw = self.rfile.read(length)
        protocol = self.server.protocols.get(self.path)
        if len(raw) < length:
            self.close_connection = True
        elif self.path in self.server.services:
            try:
                self.send_json(200, self.server.services[self.path](raw))
            except Rejected as rejected:
                self.send_json(rejected.status, {"error": "invalid_grant", "error_description": rejected.message})
        elif not protocol:
            self.send_json(404, {"error": {"message": "Not found"}})
        else:
            try:
                conversation = self.server.accept(protocol, self.path, self.headers, raw)
                self.answer(protocol, conversation, self.server.reply_to(conversation))
            except Rejected as rejected:
                self.send_json(rejected.status, protocol.error(rejected.status, rejected.message, rejected.code))

    def answer(self, protocol, conversation, reply):
        if isinstance(reply, Reply):
            self.send_events([*protocol.events(conversation, reply), *([None] if reply.hold_open else [])])
        elif reply.kind == "http":
            self.send_json(reply.status, protocol.error(reply.status, reply.message, reply.code), reply.headers)
        elif reply.kind == "raw":
            self.send_body(reply.status, reply.message.encode(), {"Content-Type": "text/html"})
        elif reply.kind == "overflow":
            raise Rejected(protocol.overflow.message, code=protocol.overflow.code)
        elif reply.kind == "events":
            self.send_events(reply.events)
        elif reply.kind == "drop":
            self.close_connection = True
        else:
            start = list(protocol.events(conversation, Reply("This reply never ends.")))[:2]
            self.send_events(start + {"error": [protocol.overload], "eof": [], "stall": [None]}[reply.kind])

    def send_json(self, status, body, headers=None):
        self.send_body(status, json.dumps(body).encode(), headers)

    def send_body(self, status, data, headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def send_events(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            if event is None:
                self.server.closing.wait()
                break
            name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
            data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")
