"""A network path on loopback that a test can cut."""

import contextlib
import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer


class Pipe(BaseRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as upstream:
            other = {self.request: upstream, upstream: self.request}
            for end in other:
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            forgotten = self.server.forgotten
            while True:
                ready = select.select(list(other), [], [])[0][0]
                self.server.flowing.wait()
                if not (data := ready.recv(1 << 16)):
                    return
                if forgotten == self.server.forgotten:
                    other[ready].sendall(data)


class Relay(ThreadingTCPServer):
    """Leads to `target`. As on a real network, nobody is told of a cut, and what was sent during it arrives late."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), Pipe)
        self.target, self.port = target, self.server_address[1]
        self.flowing, self.forgotten = threading.Event(), 0
        self.heal()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def cut(self):
        self.flowing.clear()

    def forget(self):
        """As a router can: the connections that are open go silent for good, and new ones work."""
        self.forgotten += 1

    def heal(self):
        self.flowing.set()

    def __exit__(self, *_):
        self.heal()
        self.shutdown()
        self.server_close()
