"""A plain NATS client, and a host without sandboxes that speaks docs/reference/protocols.md through it."""

import itertools
import json
import queue
import secrets
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

HEADER = struct.Struct(">qqqq")
BEAT_S = 3
LENGTHS = struct.Struct(">II")


@dataclass
class Message:
    subject: str
    reply: str
    data: bytes


class Client:
    """Logs in as `env` says, to one server on loopback. What arrives goes to `inbox`, and None at the end."""

    def __init__(self, env):
        url = urlsplit(env["THIMBLE_NATS_URL"])
        self.socket = socket.create_connection((url.hostname, url.port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.inbox, self.pongs = queue.Queue(), queue.Queue()
        self.numbers, self.lock = itertools.count(1), threading.Lock()
        login = {"user": env["THIMBLE_NATS_USER"], "pass": env["THIMBLE_NATS_PASSWORD"]}
        self._send(f"CONNECT {json.dumps(login | {'verbose': False, 'pedantic': False, 'headers': True})}")
        self.thread = threading.Thread(target=self._read, daemon=True)
        self.thread.start()
        self.drain()

    def close(self):
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.socket.close()

    def _send(self, line, body=None):
        with self.lock:
            self.socket.sendall(line.encode() + b"\r\n" + (b"" if body is None else body + b"\r\n"))

    def _read(self):
        with suppress(OSError), self.socket.makefile("rb") as stream:
            for line in stream:
                verb, *words = line.decode().split()
                assert verb != "-ERR", line
                if verb == "PING":
                    self._send("PONG")
                elif verb == "PONG":
                    self.pongs.put(True)
                elif verb in ("MSG", "HMSG"):
                    body = stream.read(int(words.pop()) + 2)[:-2]
                    head = int(words.pop()) if verb == "HMSG" else 0
                    self.inbox.put(Message(words[0], "".join(words[2:]), body[head:]))
        self.inbox.put(None)

    def subscribe(self, subject):
        self._send(f"SUB {subject} {next(self.numbers)}")

    def publish(self, subject, data=b"", reply="", header=None):
        head = f"NATS/1.0\r\n{header}\r\n\r\n".encode() if header else b""
        line = f"HPUB {subject} {reply} {len(head)}" if head else f"PUB {subject} {reply}"
        self._send(f"{line} {len(head + data)}", head + data)

    def drain(self):
        """Waits until the server has dealt with all that was sent, and returns the messages that have come."""
        self._send("PING")
        self.pongs.get(timeout=60)
        return [self.inbox.get() for _ in range(self.inbox.qsize())]

    def request(self, subject, data=b"", reply=None, header=None):
        """The answer's JSON. Other messages are dropped."""
        reply = reply or f"_INBOX.{secrets.token_hex(8)}"
        self.subscribe(reply)
        self.publish(subject, data, reply, header)
        while (message := self.inbox.get(timeout=60)).subject != reply:
            continue
        return json.loads(message.data)


class SimulatedHost:
    """Takes every offer that it has room for. Each command succeeds at once and prints the host's name."""

    def __init__(self, env, installation, capacity=25):
        self.name, self.capacity = env["THIMBLE_NATS_USER"], capacity
        self.installation = json.loads((installation / "install.json").read_text())
        self.client = Client(env)
        # JetStream does not deliver to a wildcard alone.
        for kind in ("control", "frames", "offers"):
            self.client.subscribe(f"thimble.to.{self.name}.{kind}")
        self.ticket, self.session, self.ended = secrets.randbits(56) + 1, 0, None
        self.sent, self.received, self.stream = 0, 0, b""
        self.awake, self.replies, self.ids = set(), [], itertools.count(1)
        self.lock = threading.RLock()
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    def close(self):
        self.client.close()
        self.thread.join()

    def send_piece(self, piece, number=None):
        """With `number`, it is sent as that piece and not as the next."""
        with self.lock:
            header = HEADER.pack(self.session, self.sent if number is None else number, self.received, 1)
            self.client.publish(f"thimble.from.{self.name}", header + piece)
            self.sent += bool(piece) and number is None

    @staticmethod
    def frame(**message):
        text = json.dumps(message).encode()
        return LENGTHS.pack(len(text), 0) + text

    def request_frame(self, op, **args):
        return self.frame(id=next(self.ids), op=op, timeout_ms=60_000, args=args)

    def _report(self):
        record = {"machine": self.name, "ticket": self.ticket, "session": self.session, "version": "simulated"}
        record |= {"awake": len(self.awake), "capacity": self.capacity, "free_disk_mb": 1 << 20}
        self.client.publish(f"$KV.THIMBLE_HOSTS.{self.name}", json.dumps(record).encode())
        if self.session:
            self.send_piece(b"")

    def _run(self):
        with suppress(OSError):
            while not self.ended:
                self._report()
                due = time.monotonic() + (BEAT_S if self.session else 0.5)
                with suppress(queue.Empty):
                    while time.monotonic() < due:
                        if not (message := self.client.inbox.get(timeout=max(due - time.monotonic(), 0))):
                            return
                        with self.lock:
                            getattr(self, "_on_" + message.subject.rsplit(".", 1)[1])(message.data)
                        if message.reply:
                            self.client.publish(message.reply, b"+ACK")

    def _on_control(self, data):
        control = json.loads(data)
        if control.get("welcome") == self.ticket and not self.session:
            self.session = control["session"]
            self.send_piece(b"")
        elif control.get("end") == self.session:
            self.ended = control["reason"]

    def _on_offers(self, data):
        offer = json.loads(data)
        if taken := len(self.awake) < self.capacity:
            self.awake.add(offer["workspace"])
        self.send_piece(self.request_frame("place.answer", offer=offer["offer"], taken=taken, awake=len(self.awake)))

    def _on_frames(self, data):
        session, number, _, _ = HEADER.unpack_from(data)
        if (session, number) != (self.session, self.received) or len(data) == HEADER.size:
            return
        self.received += 1
        self.stream += data[HEADER.size :]
        while len(self.stream) >= LENGTHS.size:
            text, raw = LENGTHS.unpack_from(self.stream)
            if len(self.stream) < (end := LENGTHS.size + text + raw):
                break
            message, self.stream = json.loads(self.stream[LENGTHS.size : end - raw]), self.stream[end:]
            if "op" in message:
                self.send_piece(self.frame(reply=message["id"], result=self._result(message["op"], message["args"])))
            else:
                self.replies.append(message)

    def _result(self, op, args):
        output = {"output": f"ran on {self.name}\n", "cut": False}
        if op in ("workspace.sleep", "workspace.destroy"):
            self.awake.discard(args["workspace"])
        return {
            "host.status": {"installation": self.installation, "limits": "cgroup v2", "free_disk_mb": 1 << 20},
            "host.probe": {"supported": True},
            "base.list": {"bases": {}},
            "workspace.start": {"created": True, "started": True, "notices": []},
            "network.blocked": {"blocked": []},
            "guest.run": {"title": "", "running": False, "status": 0, "elapsed_ms": 1} | output,
            "guest.read": {"size": 0},
            "guest.missing": {"missing": args.get("paths")},
            "guest.processes": {"processes": []},
        }.get(op, {})
