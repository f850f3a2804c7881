"""A service that hangs: it accepts connections, reads what comes, and never answers."""

import socketserver
import threading
from contextlib import suppress


class Listener(socketserver.BaseRequestHandler):
    server: "SilentServer"

    def handle(self):
        self.server.open.add(self)
        self.server.seen.append(self)
        with suppress(ConnectionError):
            while self.request.recv(65536):
                pass
        self.server.open.remove(self)


class SilentServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Listener)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.open, self.seen = set(), []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()
