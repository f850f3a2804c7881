"""No picture is stale, whatever a server says about caching."""

import json
import re

import pytest

from fixtures.compared_app import GREEN, ORANGE, extent, halves

# Everything but title.js is never stored. The page's query gives that script's query, Cache-Control and ETag.
SERVER = """
import base64, hashlib, http.server, pathlib, sys, urllib.parse
PAGES = {
    "/page": "<script src='%(path)s?%(query)s'></script>",
    "/worker": "<script>new Worker('/worker.js?%(query)s').onmessage = (e) => document.title = e.data</script>",
    "/shared": "<script>new SharedWorker('/shared.js?%(query)s').port.onmessage = (e) => document.title = e.data"
    "</script>",
    "/shared.js": "document = {}; importScripts('%(path)s?%(query)s');"
    "onconnect = (e) => e.source.postMessage(document.title)",
    "/favicon.ico": "",
    "/worker.js": "document = {}; importScripts('%(path)s?%(query)s'); postMessage(document.title)",
}
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        asked = {"path": "/title.js", "query": query} | dict(urllib.parse.parse_qsl(query))
        body = PAGES[path] % asked if path in PAGES else f"document.title = {pathlib.Path('word').read_text()!r}"
        tag = asked.get("tag") or '"1-%s"' % base64.b64encode(hashlib.sha1(body.encode()).digest()).decode()[:27]
        is_same = path not in PAGES and self.headers["If-None-Match"] == tag
        self.send_response(304 if is_same else 200)
        self.send_header("Content-Type", "text/javascript" if path.endswith(".js") else "text/html")
        self.send_header("Cache-Control", "no-store" if path in PAGES else asked["control"])
        self.send_header("ETag", tag)
        self.end_headers()
        self.wfile.write(b"" if is_same else body.encode())
http.server.ThreadingHTTPServer(("127.0.0.1", 8123), Handler).serve_forever()
"""
FOR_EVER = "v=20270102&control=max-age=999,immutable"


def shown(studio, repo, word, url, then=":"):
    studio.send(f"!run printf {word} > word; {then}", repo)
    titled = "while (!document.title) await new Promise((go) => setTimeout(go, 20)); document.title"
    text = studio.use(repo=repo, url=url, look="none", script=titled).text
    assert "The script's value" in text, text
    assert "still open" not in text, text
    return re.search(r"The script's value: \W*(\w+)", text)[1]


def restart(command, port):
    """A shell command that ends the server which the last such command started, and starts this one."""
    listens = f"(: </dev/tcp/localhost/{port}) 2>/dev/null"
    stop = f"[ ! -e /tmp/pid ] || kill $(cat /tmp/pid); while {listens}; do sleep 0.05; done"
    return f"{stop}; {command} & echo $! > /tmp/pid; until {listens}; do sleep 0.05; done"


@pytest.mark.parametrize(
    ("name", "url"),
    [
        pytest.param("hashed", "/page?control=no-cache"),
        pytest.param("worker", "/worker?control=max-age=999"),
        pytest.param("shared", "/shared?control=max-age=999", marks=pytest.mark.slow),
        pytest.param("kept", "/page?control=max-age=999", marks=pytest.mark.slow),
        pytest.param("stamped", "/page?control=no-cache&tag=6b38d2f0-17", marks=pytest.mark.slow),
        pytest.param("timed", "/page?control=no-cache&tag=W/%2222-1577836800000%22"),
        pytest.param("versioned", f"/page?{FOR_EVER}", marks=pytest.mark.slow),
    ],
)
def test_the_cache_hides_no_edit(studio, name, url):
    studio.add_repo(name, files={"serve.py": SERVER, ".thimble/dev": "python3 serve.py"})
    assert [shown(studio, name, word, url) for word in ("one", "two")] == ["one", "two"]


@pytest.mark.slow
def test_a_new_server_may_give_other_dependencies_the_same_address(studio):
    studio.add_repo("renewed", files={"serve.py": SERVER})
    url = f"localhost:8123/page?{FOR_EVER}&path=/node_modules/title.js"
    for word in ("one", "two"):
        assert shown(studio, "renewed", word, url, restart("python3 serve.py", 8123)) == word


@pytest.mark.slow
def test_real_file_servers_take_turns_on_a_port(studio):
    files = {
        "package.json": json.dumps({"dependencies": {"express": "^4"}}),
        "requirements.txt": "flask\n",
        ".thimble/setup": "npm install && pip install flask",
        "express.js": "const e = require('express'); e().use(e.static('.')).listen(8123)",
        "app.py": "import flask; flask.Flask('a', static_folder='.', static_url_path='').run(port=8123)",
        "index.html": "<script>fetch('word').then((r) => r.text()).then((t) => document.title = t)</script>",
    }
    studio.add_repo("files", files=files)
    url, same_time, seen = "localhost:8123/index.html", "touch -d 2020-01-01 word", []
    for server in ("node express.js", "python app.py", "python3 -m http.server 8123"):
        seen.append(shown(studio, "files", "one", url, f"{same_time}; {restart(server, 8123)}"))
        seen.append(shown(studio, "files", "two", url, same_time))
    assert seen == ["one", "two"] * 3


VITE = {
    ".gitignore": "node_modules/\npackage-lock.json\n",
    "package.json": json.dumps({"type": "module", "dependencies": {"vite": "^6", "lodash": "4.17.20"}}),
    "index.html": "<link rel=stylesheet href=/a.css><h1>Shop</h1><script type=module src=/a.js></script>",
    "a.css": "h1 { background: #c2410c; --word: css1 }",
    "a.js": """import _ from "lodash";
const style = getComputedStyle(document.querySelector("h1")).getPropertyValue("--word");
const file = location.search ? await (await fetch("/a.txt")).text() : "";
document.body.append(document.title = ["js1", style, _.VERSION, file].join(" ").trim());""",
    "public/a.txt": "txt1",
    "public/b.txt": "txt2",
}


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_every_kind_of_edit_under_vite(studio):
    def title_after(command, path="/"):
        studio.send(f"!run {command}", "vite")
        return re.search(r"titled `(.*?)`", studio.use(repo="vite", url=f"localhost:5173{path}", look="none").text)[1]

    studio.add_repo("vite", files=VITE)
    vite = restart("node_modules/.bin/vite --force", 5173)
    assert title_after(f"touch -d 2020-01-01 public/*; {vite}") == "js1 css1 4.17.20"
    assert title_after("sed -i s/js1/js2/ a.js") == "js2 css1 4.17.20"
    assert title_after("sed -i 's/css1/css2/; s/c2410c/15803d/' a.css") == "js2 css2 4.17.20"
    assert title_after(f"npm install lodash@4.17.21; {vite}") == "js2 css2 4.17.21"
    for patch in ("4.17.22", "4.17.23"):
        edit = f"sed -i \"s/VERSION = '.*'/VERSION = '{patch}'/\" node_modules/lodash/lodash.js"
        assert title_after(f"{edit}; {vite}") == f"js2 css2 {patch}"
    assert title_after(":", "/?file").endswith("txt1")
    assert title_after("mv public/b.txt public/a.txt", "/?file").endswith("txt2"), "of the same size and time"
    before, after = halves(studio.use("compare", "vite", url="localhost:5173/?file").picture)
    assert extent(before, ORANGE) and extent(after, GREEN)
