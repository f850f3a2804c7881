"""A registry on loopback for npm and pip. It takes any upload, so that a test can see whether one arrives."""

import base64
import gzip
import hashlib
import json
import time
from collections import namedtuple

from standins.packages import npm_archive, wheel
from standins.sandbox_web import Pages, Site

Seen = namedtuple("Seen", "method path headers status")


class Packages(Pages):
    disable_nagle_algorithm = True

    def setup(self):
        time.sleep(self.server.delay * self.server.handshakes)
        super().setup()

    def send_response(self, code, message=None):
        self.server.seen.append(Seen(self.command, self.path, self.headers, code))
        time.sleep(self.server.delay)
        super().send_response(code, message)

    def do_GET(self):
        page = self.server.pages.get(self.path)
        wanted = [login for prefix, login in self.server.logins.items() if self.path.startswith(prefix)]
        wanted += [f"Bearer {self.server.token}"] if self.server.token else []
        if wanted and self.headers["Authorization"] not in wanted:
            return self.reply("{}", 401)
        if not isinstance(page, tuple):
            return super().do_GET()
        kind, body = page
        headers = {"Content-Type": kind, "ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
        if self.headers["If-None-Match"] == headers["ETag"]:
            return self.reply("", 304, **headers)
        if kind == "application/json" and "gzip" in self.headers.get("Accept-Encoding", ""):
            return self.reply(gzip.compress(body), **headers, **{"Content-Encoding": "gzip"})
        self.reply(body, **headers)

    def do_HEAD(self):
        self.reply("", 200 if self.server.pages.get(self.path) else 404)

    def do_PUT(self):
        if callable(page := self.server.pages.get(self.path)):
            return page(self)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.reply("{}")

    do_POST = do_DELETE = do_PUT


class Registry(Site):
    """`delay` is added to each round trip, those that open a connection too. Its paths begin with `prefix`."""

    def __init__(self, name, certificate=None, token=None, prefix="", delay=0):
        super().__init__(name, {}, certificate)
        self.RequestHandlerClass = Packages
        self.token, self.prefix, self.delay, self.handshakes = token, prefix, delay, 2 if certificate else 1
        self.seen = []
        self.logins = {}  # {path prefix: the Authorization that it wants}
        self.versions = {}

    @property
    def uploads(self):
        return [
            each for each in self.seen if each.method not in ("GET", "HEAD") and "/-/npm/v1/security/" not in each.path
        ]

    def publish_npm(self, name, version):
        manifest = {"name": name, "version": version}
        body = npm_archive(name, version)
        path = f"{self.prefix}/{name}/-/{name}-{version}.tgz"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(body).digest()).decode()
        versions = self.versions.setdefault(name, {})
        versions[version] = manifest | {"dist": {"tarball": self.url + path, "integrity": integrity}}
        index = {"name": name, "dist-tags": {"latest": version}, "versions": versions}
        self.pages[path] = ("application/octet-stream", body)
        self.pages[f"{self.prefix}/{name.replace('/', '%2f')}"] = ("application/json", json.dumps(index).encode())

    def publish_wheel(self, name, version):
        file, index = f"{name}-{version}-py3-none-any.whl", f"{self.prefix}/simple/{name}/"
        self.pages[f"{self.prefix}/files/{file}"] = ("application/octet-stream", wheel(name, version))
        links = self.pages.get(index, ("", b""))[1] + f'<a href="../../files/{file}">{file}</a>\n'.encode()
        self.pages[index] = ("text/html", links)
