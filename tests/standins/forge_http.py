"""What the stand-ins of GitHub and GitLab share: a server on loopback that records each request."""

import base64
import hashlib
import json
import re
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


class Response:
    """`body` is bytes, or a value to send as JSON. With `stall_after` set, it goes silent after that many bytes."""

    def __init__(self, status, body=b"", headers=None):
        self.status, self.headers, self.stall_after = status, dict(headers or {}), None
        self.body = body if isinstance(body, bytes) else json.dumps(body).encode()
        if not isinstance(body, bytes):
            self.headers.setdefault("Content-Type", "application/json; charset=utf-8")


class Refusal(Exception):
    def __init__(self, status, message, headers=None, **more):
        self.response = Response(status, {"message": message, **more}, headers)

    @classmethod
    def of(cls, status, body, headers=None):
        """One whose body is not {"message": ...}."""
        refusal = cls(status, None)
        refusal.response = Response(status, body, headers)
        return refusal


@dataclass
class Request:
    method: str
    target: str  # as it was sent
    headers: Message
    body: bytes
    status: int = 0
    # For `intercept`: called with the finished Response, it returns the one to send, or None to hang up instead.
    after: object = field(default=None, repr=False)

    def __post_init__(self):
        url = urlsplit(self.target)
        self.raw_path, self.raw_query = url.path, url.query
        self.path, self.query = unquote(url.path), dict(parse_qsl(url.query))

    @property
    def json(self):
        try:
            return json.loads(self.body)
        except ValueError:
            raise Refusal(400, "Problems parsing JSON") from None

    @property
    def is_for_status(self):
        """Whether it posts a commit status, or asks for the token for that."""
        if self.path.endswith("/access_tokens"):
            return self.json.get("permissions") == {"statuses": "write"}
        return self.method == "POST" and "/statuses/" in self.path


def basic_login(request):
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    return base64.b64decode(encoded if scheme == "Basic" else "").decode().partition(":")[::2]


def conditional(request, response):
    """An answer that the caller already has is a 304."""
    if request.method == "GET" and response.status == 200:
        etag = response.headers["ETag"] = f'W/"{hashlib.sha256(response.body).hexdigest()}"'
        if request.headers.get("If-None-Match") == etag:
            return Response(304, headers={"ETag": etag})
    return response


class ForgeServer(ThreadingHTTPServer):
    """A subclass gives `route(request)`, and calls start() once it is ready."""

    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.RLock()
        self.closing = threading.Event()
        self.repos, self.former_names = [], {}
        self.requests, self.violations = [], []
        self.clock_offset_s = 0
        # Called first with each Request. It may block, raise a Refusal, return a Response or set `request.after`.
        self.intercept = lambda request: None

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def now(self):
        return time.time() + self.clock_offset_s

    def find(self, name):
        """The repository, if any, and whether the name is a former one."""
        current = next((repo for repo in self.repos if repo.name.lower() == name.lower()), None)
        return current or self.former_names.get(name.lower()), current is None

    def seen(self, method, pattern):
        return [request for request in self.requests if request.method == method and re.search(pattern, request.path)]

    def answer(self, request):
        self.requests.append(request)
        try:
            response = self.intercept(request) or self.route(request)
        except Refusal as refusal:
            response = refusal.response
        request.status = response.status
        return request.after(response) if request.after else response

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ForgeServer

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline().strip() or b"0", 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def serve(self):
        response = self.server.answer(Request(self.command, self.path, self.headers, self.read_body()))
        if response is None:
            self.close_connection = True
            return
        self.send_response(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body[: response.stall_after])
        if response.stall_after is not None:
            self.server.closing.wait()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.now())

    def log_message(self, *args):
        pass
