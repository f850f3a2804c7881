"""A reverse proxy that ends TLS on loopback and passes the bytes on to a port there."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from harness.certificates import Certificate


class TlsProxy(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, name, target_port, folder, **options):
        super().__init__(("127.0.0.1", 0), Relay)
        self.certificate = Certificate(folder, name, **options)
        self.tls, self.port = self.certificate.context, self.server_address[1]
        self.target_port, self.url = target_port, f"https://{name}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Relay(BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.tls.wrap_socket(self.request, server_side=True) as outer,
            socket.create_connection(("127.0.0.1", self.server.target_port)) as inner,
        ):
            while True:
                source = select.select([outer, inner], [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                (inner if source is outer else outer).sendall(data)
