"""A package registry on loopback that serves fixed files, and the smallest packages of each kind."""

import base64
import gzip
import io
import json
import tarfile
import zipfile

from standins.sandbox_web import Pages, Site


def basic(user, password):
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def tar_of(files, compress=True):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return gzip.compress(packed.getvalue()) if compress else packed.getvalue()


def zip_of(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npm_archive(name, version):
    manifest = json.dumps({"name": name, "version": version})
    return tar_of({"package/package.json": manifest, "package/index.js": f"console.log('loaded {name}')"})


def wheel(name, version):
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files = {f"{name}.py": f"print('loaded {name}')", f"{info}/METADATA": metadata, f"{info}/RECORD": ""}
    return zip_of(files | {f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"})


def go_module(path, version):
    source = f'package {path.split("/")[-1]}\n\nfunc init() {{ println("loaded {path}") }}\n'
    return zip_of({f"{path}@{version}/go.mod": f"module {path}\n", f"{path}@{version}/a.go": source})


def pom(group, artifact, version, more="<packaging>pom</packaging>"):
    names = f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"
    return f"<project><modelVersion>4.0.0</modelVersion>{names}{more}</project>"


class Requests(Pages):
    def do_GET(self):
        sent = self.headers["Authorization"]
        self.server.seen.append((self.path, sent))
        wanted = [login for prefix, login in self.server.logins.items() if self.path.startswith(prefix)]
        if wanted and sent not in wanted:
            return self.reply("who are you?", 401, **{"WWW-Authenticate": 'Basic realm="registry"'})
        page = self.server.pages.get(self.path)
        kind = "text/html" if self.path.endswith("/") else "application/json" if isinstance(page, str) else "application/octet-stream"
        return self.reply(page or "no such page", 200 if page else 404, **{"Content-Type": kind})

    def do_HEAD(self):
        self.send_response(200 if self.path in self.server.pages else 404)
        self.send_header("Content-Length", len(self.server.pages.get(self.path, "")))
        self.end_headers()

    def do_PUT(self):
        self.server.uploads.append(self.path)
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        self.reply("{}", 201)

    do_POST = do_DELETE = do_PUT


class Registry(Site):
    """`logins` is {path prefix: the Authorization that it wants}. It takes any upload, and lists it in `uploads`."""

    def __init__(self, name, certificate=None, logins=None):
        super().__init__(name, {}, certificate)
        self.RequestHandlerClass = Requests
        self.logins, self.seen, self.uploads = logins or {}, [], []

    def add_npm(self, prefix, name, version="1.0.0"):
        archive = f"{prefix}{name}/-/package.tgz"
        release = {"name": name, "version": version, "dist": {"tarball": self.url + archive}}
        listing = json.dumps({"name": name, "dist-tags": {"latest": version}, "versions": {version: release}})
        self.pages |= {prefix + name.replace("/", slash): listing for slash in ("%2f", "%2F", "/")}
        self.pages[archive] = npm_archive(name, version)

    def add_wheel(self, prefix, name, version="1.0.0"):
        file = f"/files/{name}-{version}-py3-none-any.whl"
        self.pages |= {f"{prefix}{name}/": f'<a href="{file}">{file[7:]}</a>', file: wheel(name, version)}
