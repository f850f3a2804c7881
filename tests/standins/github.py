"""GitHub on loopback: the REST calls that Thimble makes, git over HTTP and LFS. It rejects what GitHub would.

    repo = github.add_repo("acme/shop", {"README.md": "# Shop\\n"})   # a harness Remote, with .pulls and .lfs
    thimble = new_thimble(github.app_env).start()                     # or github.token_env
    thimble.grant("acme/shop")

Switches: expire_tokens(), rename(), token_life_s, token_format, clock_offset_s, widen_tokens,
young_token_answers, signing_keys, Installation's and Repo's attributes, and `intercept`.
Seen: `requests`, `tokens`, and `violations`, which the fixture requires empty.
"""

import fnmatch
import json
import re
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from harness.remotes import Remote
from standins import github_api, github_git, github_objects, github_pulls
from standins.github_auth import Authority, Installation, Refusal, Response

__all__ = ["GitHub", "Installation", "Refusal", "Repo", "Request", "Response"]


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    status: int = 0
    # For `intercept`: called with the finished Response, it returns the one to send, or None to hang up instead.
    after: object = field(default=None, repr=False)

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


class Repo(Remote):
    def __init__(self, path, number, name, files, branch):
        super().__init__(path, files, branch)
        self.id, self.name = number, name
        self.archived, self.private = False, True
        self.drafts = True  # False is a private repository on a free plan
        self.pulls = []
        self.rules = []  # of rulesets; each may have "include", a pattern of the branches that it is for
        self.workflow_refusal = "refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml`"
        self.activity = github_pulls.Activity()
        self.lfs = {}  # object id to content

    def rules_for(self, branch):
        return [rule for rule in self.rules if fnmatch.fnmatchcase(branch, rule.get("include", "*"))]

    @property
    def owner(self):
        return self.name.split("/")[0]


class GitHub(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.api_url = self.url + "/api/v3"
        self.lock = threading.RLock()
        self.closing = threading.Event()
        self.repos, self.former_names = [], {}
        self.requests, self.violations = [], []
        self.token_life_s = 3600
        self.token_format = "alternate"  # or "short", the 40 characters of old, or "long"
        self.clock_offset_s = 0
        self.signing_keys = {}  # by login, each a list
        self.young_token_answers = []  # the statuses that each new token gets, in turn, before it works
        self.requests_left = 5000  # of an hourly 5,000
        self.widen_tokens = False  # issues tokens for everything, as GitHub does when a request names nothing
        # Called first with each Request. It may block, raise a Refusal, return a Response or set `request.after`.
        self.intercept = lambda request: None
        self.authority = Authority(self)
        self.tokens, self.installations = self.authority.tokens, self.authority.installations
        self.personal_token = self.authority.personal.value
        self.app_env = {
            "THIMBLE_FORGE_URL": self.url,
            "THIMBLE_GITHUB_APP_ID": str(self.authority.app_id),
            "THIMBLE_GITHUB_KEY_FILE": str(self.authority.write_key(folder / "app.pem")),
        }
        self.token_env = {"THIMBLE_FORGE_URL": self.url, "THIMBLE_FORGE_TOKEN": self.personal_token}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def now(self):
        return time.time() + self.clock_offset_s

    def add_repo(self, name, files=None, branch="main", installed=True):
        """With no files it is empty. `installed` adds it to the App's installation for its owner."""
        number = 5_000_000_000 + len(self.repos)
        repo = Repo(self.folder / f"{number}.git", number, name, files, branch)
        with self.lock:
            self.repos.append(repo)
            self.former_names.pop(name.lower(), None)
            if installed:
                self.authority.install(repo)
        return repo

    def rename(self, repo, name):
        """Under another owner, this is a transfer, to that owner's installation."""
        with self.lock:
            self.former_names[repo.name.lower()] = repo
            repo.name = name
            self.authority.install(repo)

    def expire_tokens(self):
        """The App's tokens end now, sooner than they said."""
        for token in list(self.tokens.values()):
            if token.installation:
                token.expires = 0

    def secrets(self):
        """Every credential that Thimble was ever given."""
        return list(self.tokens)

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

    def route(self, request):
        if request.path.startswith("/log-storage/"):
            return github_pulls.download_log(self, request)
        if not request.path.startswith(("/api/v3/", "/api/graphql")):
            return github_git.serve(self, request)
        with self.lock:
            return github_api.serve(self, request, github_objects.ROUTES + github_pulls.ROUTES)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: GitHub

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
        url = urlsplit(self.path)
        request = Request(self.command, unquote(url.path), dict(parse_qsl(url.query)), self.headers, self.read_body())
        response = self.server.answer(request)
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
