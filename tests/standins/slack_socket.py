"""Socket Mode: tickets, envelopes, acknowledgements and retries."""

import contextlib
import heapq
import itertools
import json
import os
import secrets
import select
import socketserver
import threading
import time
from collections import deque

from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.protocol import State
from websockets.server import ServerProtocol

PING_S = 10
FRAGMENT_BYTES = 700


class Connection(socketserver.BaseRequestHandler):
    """One socket. Only its own thread touches the wire."""

    def setup(self):
        self.hub, self.protocol = self.server.hub, ServerProtocol()
        self.outgoing, self.wake = deque(), os.eventfd(0)
        self.pings = 0
        self.silent = self.dropped = self.leaving = False

    def finish(self):
        with self.hub.lock:
            if self in self.hub.connections:
                self.hub.connections.remove(self)
            os.close(self.wake)
            self.wake = None

    def send(self, message):
        with self.hub.lock:
            self.outgoing.append(message)
            if self.wake is not None:
                os.eventfd_write(self.wake, 1)

    def drop(self):
        self.dropped = True
        self.send(None)

    def handle(self):
        with contextlib.suppress(OSError):
            if self.server.tls:
                self.request = self.server.tls.wrap_socket(self.request, server_side=True)
            with self.request:
                while not self.dropped and self._exchange():
                    pass

    def _exchange(self):
        buffered = self.server.tls and self.request.pending()
        ready = [self.request] if buffered else select.select([self.request, self.wake], [], [], PING_S)[0]
        if self.wake in ready:
            os.eventfd_read(self.wake)
        if self.request in ready:
            if not (data := self.request.recv(65536)):
                return False
            self.protocol.receive_data(data)
            for event in self.protocol.events_received():
                self._receive(event)
        if not ready and self.protocol.state is State.OPEN:
            self.protocol.send_ping(b"ping")
        while self.outgoing and self.protocol.state is State.OPEN:
            self._write(self.outgoing.popleft())
        for data in self.protocol.data_to_send():
            if not data:
                return False
            if not self.silent:
                self.request.sendall(data)
        return True

    def _write(self, message):
        if isinstance(message, bytes):
            self.protocol.send_binary(message)
        elif message is not None:
            data = (message if isinstance(message, str) else json.dumps(message)).encode()
            for start in range(0, len(data), FRAGMENT_BYTES):
                send = self.protocol.send_continuation if start else self.protocol.send_text
                send(data[start : start + FRAGMENT_BYTES], fin=start + FRAGMENT_BYTES >= len(data))

    def _receive(self, event):
        if isinstance(event, Request):
            self._greet(event)
        elif isinstance(event, Frame) and event.opcode is Opcode.PING:
            self.pings += 1
        elif isinstance(event, Frame) and event.opcode is Opcode.TEXT and not self.silent:
            self.hub.acknowledge(json.loads(bytes(event.data))["envelope_id"])

    def _greet(self, request):
        with self.hub.lock:
            if request.path not in self.hub.tickets:
                self.protocol.send_response(self.protocol.reject(401, "unknown ticket"))
                return
            self.hub.tickets.remove(request.path)
            self.protocol.send_response(self.protocol.accept(request))
            count = len(self.hub.connections) + 1
            self.send({"type": "hello", "num_connections": count, "connection_info": {"app_id": "A01"}})
            self.hub.connections.append(self)
            self.hub.opened += 1


class SocketHub:
    """`retry_s` is Slack's schedule for an event that is not acknowledged, sped up."""

    def __init__(self, host="127.0.0.1", tls=None):
        self.lock = threading.Condition()
        self.connections, self.tickets, self.opened = [], set(), 0
        self.retry_s = [3, 3, 6]
        self.unacknowledged, self.lost = {}, []
        self._timers, self._order, self._closed = [], itertools.count(), False
        self.server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Connection)
        self.server.hub, self.server.tls, self.server.daemon_threads = self, tls, True
        self.origin = f"{'wss' if tls else 'ws'}://{host}:{self.server.server_address[1]}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()
        threading.Thread(target=self._run_timers, daemon=True).start()

    def close(self):
        with self.lock:
            self._closed = True
            self.lock.notify()
        self.drop()
        self.server.shutdown()
        self.server.server_close()

    def later(self, seconds, action, *args):
        with self.lock:
            heapq.heappush(self._timers, (time.monotonic() + seconds, next(self._order), action, args))
            self.lock.notify()

    def _run_timers(self):
        with self.lock:
            while not self._closed:
                if self._timers and self._timers[0][0] <= time.monotonic():
                    _, _, action, args = heapq.heappop(self._timers)
                    action(*args)
                else:
                    self.lock.wait(self._timers[0][0] - time.monotonic() if self._timers else None)

    def new_url(self):
        path = f"/link/?ticket={secrets.token_hex(8)}%2F&app_id=A01"
        self.tickets.add(path)
        return self.origin + path

    def listening(self):
        with self.lock:
            return [each for each in self.connections if not (each.silent or each.dropped or each.leaving)]

    def deliver(self, kind, payload, attempt=0, via=None):
        """Sends an envelope. Only events are tried again; `lost` collects what never was acknowledged."""
        envelope = {"type": kind, "envelope_id": secrets.token_hex(8), "accepts_response_payload": False}
        if kind == "events_api":
            envelope |= {"retry_attempt": attempt, "retry_reason": "timeout" if attempt else ""}
        with self.lock:
            self.unacknowledged[envelope["envelope_id"]] = payload
            for connection in [via] if via else self.listening()[-1:]:
                connection.send(envelope | {"payload": payload})
            last = kind != "events_api" or attempt >= len(self.retry_s)
            self.later(self.retry_s[min(attempt, len(self.retry_s) - 1)], self._expire, envelope, attempt, last)

    def _expire(self, envelope, attempt, last):
        payload = self.unacknowledged.pop(envelope["envelope_id"], None)
        if payload and last:
            self.lost.append(payload)
        elif payload:
            self.deliver(envelope["type"], payload, attempt + 1)

    def acknowledge(self, envelope_id):
        with self.lock:
            self.unacknowledged.pop(envelope_id, None)

    def drop(self):
        """Ends TCP with no close frame."""
        with self.lock:
            for connection in self.connections:
                connection.drop()

    def go_silent(self):
        """The open sockets stop pinging and answering, and leave TCP open."""
        for connection in self.listening():
            connection.silent = True

    def disconnect(self, reason):
        """Sends that frame, and returns the sockets that it went to."""
        told = self.listening()
        for connection in told:
            connection.leaving = True
            connection.send({"type": "disconnect", "reason": reason, "debug_info": {"host": "applink-1"}})
        return told
