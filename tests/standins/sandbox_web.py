"""Servers on loopback for a workspace to be allowed, or not, to reach."""

import base64
import contextlib
import hashlib
import http.server
import socket
import socketserver
import threading


class Background(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 4096

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.connections = 0
        self.requests = []

    def start(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def stop(self):
        self.shutdown()
        self.server_close()

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


class Pages(http.server.BaseHTTPRequestHandler):
    """GET answers from the server's `pages`, {path: text, bytes or function(handler)}; PUT with the body's SHA-256."""

    protocol_version = "HTTP/1.1"

    def reply(self, body, status=200, **headers):
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path)
        if callable(page):
            page(self)
        else:
            self.reply(page or "no such page", 200 if page else 404)

    def do_PUT(self):
        self.reply(hashlib.sha256(self.rfile.read(int(self.headers["Content-Length"]))).hexdigest())

    def log_message(self, *args):
        pass


class Site(Background):
    def __init__(self, name, pages, certificate=None):
        super().__init__(Pages)
        self.name, self.pages = name, pages
        self.target = f"{name}:{self.port}"
        self.url = f"{'https' if certificate else 'http'}://{self.target}"
        if certificate:
            self.socket = certificate.context.wrap_socket(self.socket, server_side=True)


def pour(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


class Tunnels(Pages):
    do_GET = do_PUT = None

    def do_CONNECT(self):
        self.server.requests.append(self.path)
        self.close_connection = True
        credentials = "Basic " + base64.b64encode(self.server.credentials.encode()).decode()
        if self.headers["Proxy-Authorization"] != credentials:
            return self.reply("who are you?", 407)
        if self.headers["Host"] != self.path or self.path not in self.server.routes:
            return self.reply("not through this proxy", 403)
        with socket.create_connection(("127.0.0.1", self.server.routes[self.path].port)) as server:
            self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            outwards = threading.Thread(target=pour, args=[self.connection, server], daemon=True)
            outwards.start()
            pour(server, self.connection)
            outwards.join()


class UpstreamProxy(Background):
    """A company's proxy: CONNECT only, with a password, to `routes`, {"host:port": Site}."""

    def __init__(self, routes, credentials):
        super().__init__(Tunnels)
        self.routes, self.credentials = routes, credentials
