"""A website on loopback. It also serves as a plain HTTP proxy, for which a page's key is its whole URL."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Website(ThreadingHTTPServer):
    """`pages` maps a path to `page(...)`, or to a function of the handler. `requests` has (path, headers)."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.closing = {}, [], threading.Event()
        self.port = self.server_port
        self.url = f"http://localhost:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def paths(self):
        return [path for path, _ in self.requests]

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


def page(body="", kind="text/html", status=200, **headers):
    def send(handler):
        handler.send_response(status)
        for name, value in (headers | {"Content_Type": kind}).items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body.encode() if isinstance(body, str) else body)

    return send


def redirect(location):
    return page("Moved", status=302, Location=location, Set_Cookie="visit=1")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        with suppress(OSError):
            self.server.pages.get(self.path, page(status=404))(self)
