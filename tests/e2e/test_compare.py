"""The base commit in a workspace of its own, beside the working tree."""

import json

import pytest

from fixtures.compared_app import APP, GREEN, ORANGE, RED, count_rows, extent, halves
from fixtures.spares import wait_for_base
from harness.waiting import wait_until
from standins.model import call

ADD = [{"action": "click", "selector": "text=Add"}]
AWAIT_API = "until curl -fs localhost:9100/add; do sleep 0.05; done"
STATIC = {"index.html": "<h1>Shop</h1>", ".thimble/dev": "#!/bin/sh\nexec python3 -m http.server 8000\n"}


def test_the_left_side_has_the_bases_dependencies_and_back_end_and_a_copy_of_the_data(studio):
    studio.add_repo("whole", files=APP)
    studio.send("!run echo '#fff' > theme.txt && .thimble/setup", "whole")
    # The command that starts the back end also makes the change, so running it again would change the base too.
    start = "sed -i s/c2410c/15803d/ api/back.py; cd api; API_PORT=9100 python3 back.py &"
    studio.send(f"!run {start} {AWAIT_API}", "whole")

    shot = studio.use("compare", "whole", steps=ADD)
    before, after = halves(shot.picture)
    assert [bool(extent(before, colour)) for colour in (ORANGE, GREEN, RED)] == [True, False, True]
    assert [bool(extent(after, colour)) for colour in (ORANGE, GREEN, RED)] == [False, True, False]
    assert count_rows(before) == count_rows(after) == 3
    assert "2 changed regions" in shot.text and "Both sides" not in shot.text
    assert '"rows": 3' in studio.send("!run curl -s localhost:9100/list", "whole").text

    missed = studio.use("compare", "whole", steps=[{"action": "select", "selector": "button", "text": "Absent"}])
    assert len(missed.seen) == 1 and not missed.tiles


def test_what_both_sides_share_is_named_and_a_side_that_failed_is_not_posted(studio):
    dev = "#!/bin/sh\nexec python3 serve.py\n"
    studio.add_repo("shared", files=STATIC | {".gitignore": ".env\n"})
    studio.send("!run echo DATABASE_URL=postgres://app@db.example.test/shop > .env", "shared")
    same = studio.use("compare", "shared")
    assert "nothing changed" not in same.text.lower() and not same.tiles
    assert "/workspace/shared/.env" in same.text and "db.example.test" in same.text

    studio.add_repo("unborn", files=STATIC | {".thimble/dev": dev, "serve.py": "exit('no such module')"})
    studio.send("""!run echo 'import http.server as h; h.test(h.SimpleHTTPRequestHandler)' > serve.py""", "unborn")
    failed = studio.use("compare", "unborn")
    assert "no such module" in failed.text and not failed.tiles
    with studio.thimble.store() as store:
        left = "SELECT 1 FROM workspaces WHERE owner = 'comparison'"
        wait_until(lambda: not store.execute(left).fetchall(), "the comparisons' workspaces to be deleted")


@pytest.mark.slow
def test_a_page_that_is_broken_on_either_side_is_not_posted(studio):
    studio.add_repo("blank", files=STATIC | {"old.html": "<script>absent()</script>"})
    studio.send("!run echo '<script>missing()</script>' > index.html; echo Mended > old.html", "blank")
    after = studio.use("compare", "blank")
    assert "blank" in after.text and "missing is not defined" in after.text and not after.tiles
    before = studio.use("compare", "blank", url="/old.html")
    assert "absent is not defined" in before.text and "GET /old.html" in before.text and not before.tiles


@pytest.mark.slow
def test_an_editable_package_and_a_server_with_a_title_of_its_own(studio):
    main = """from http.server import *
class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b'HTTP/1.0 200 OK\\r\\nContent-Type: text/html\\r\\n\\r\\n')
        self.wfile.write(b'<h1 style="background: #c2410c">Shop</h1>')
HTTPServer(("127.0.0.1", 8000), Page).serve_forever()
"""
    files = {
        "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
        "src/shop/__init__.py": "",
        "src/shop/__main__.py": main,
        ".thimble/setup": "#!/bin/sh\npip install -e .\n",
        ".thimble/dev": "#!/bin/sh\nexec python -m shop\n",
    }
    studio.add_repo("editable", files=files)
    studio.send("!run sed -i s/c2410c/15803d/ src/shop/__main__.py", "editable")
    titled = """process.title = "my api"; require("http").createServer().listen(9200)"""
    studio.send(f"!run node -e '{titled}' & until (: </dev/tcp/127.0.0.1/9200); do sleep 0.1; done", "editable")
    shot = studio.use("compare", "editable")
    before, after = halves(shot.picture)
    assert extent(before, ORANGE) and extent(after, GREEN)
    assert "port 9200" in shot.text


DATABASES = {
    "postgres": (
        "{image: postgres, ports: ['5432:5432'], environment: {POSTGRES_HOST_AUTH_METHOD: trust}}",
        "psql -At -h localhost -U postgres -c",
    ),
    "mysql": (
        "{image: 'mysql:8.0', ports: ['3306:3306'], environment: {MYSQL_ROOT_PASSWORD: root, MYSQL_DATABASE: shop}}",
        "env MYSQL_PWD=root mysql -NB -h127.0.0.1 -uroot shop -e",
    ),
}


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", DATABASES)
def test_a_declared_database_is_copied(studio, name):
    service, client = DATABASES[name]
    compose = f"services:\n  db: {service}\n"
    back = """import json, subprocess
from http.server import *
def ask(sql):
    return subprocess.check_output([*"CLIENT".split(), sql])
ask("CREATE TABLE IF NOT EXISTS orders (id int)")
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/add":
            ask("INSERT INTO orders VALUES (1)")
        answer = {"rows": int(ask("SELECT count(*) FROM orders")), "colour": "#c2410c"}
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + json.dumps(answer).encode())
HTTPServer(("127.0.0.1", 9100), Handler).serve_forever()
"""
    studio.add_repo(name, files=APP | {"compose.yaml": compose, "api/back.py": back.replace("CLIENT", client)})
    studio.send("!run sed -i s/c2410c/15803d/ api/back.py", name)
    studio.use("bash", name, command="python3 api/back.py", background=True)
    studio.send(f"!run {AWAIT_API}; {AWAIT_API}", name)
    shot = studio.use("compare", name, steps=ADD)
    before, after = halves(shot.picture)
    assert extent(before, ORANGE) and extent(after, GREEN)
    assert count_rows(before) == count_rows(after) == 3


@pytest.mark.slow
def test_the_base_comes_from_the_spare_and_its_start_step_is_awaited(coding):
    files = {
        ".gitignore": "index.html\n",
        ".thimble/setup": "#!/bin/sh\ndate +%s%N > index.html\n",
        ".thimble/start": "#!/bin/sh\n(sleep 1; exec python3 -m http.server 8000) &\n",
    }
    thimble = coding(files, spares=True)
    wait_for_base(thimble)
    assert "Nothing changed" in thimble.ask("!compare"), "both sides show the time of one set-up"


@pytest.mark.slow
def test_a_stub_answers_on_both_sides_and_the_caption_says_so(studio):
    studio.add_repo("stubbed", files=APP)
    stub = """echo '{"rows": 4, "colour": "#15803d"}' > /tmp/answer.txt; echo '<p>New' >> index.html"""
    studio.send(f"!run {stub}", "stubbed")
    stubs = [{"url": "/list", "file": "/tmp/answer.txt"}]
    studio.model.script(call("compare", stubs=stubs, caption="Four rows"), "Done.")
    shot = studio.send("Show me.", "stubbed")
    assert [count_rows(half) for half in halves(shot.picture)] == [4, 4]
    assert "Four rows\nStubbed with a file: `/list`." in shot.text


SIGNED_IN = """<button onclick="localStorage.user = 'ann'">Sign in</button>
<h1 style="background: #c2410c" id="account">Account</h1><script>account.hidden = !localStorage.user</script>"""


def test_a_sign_in_of_a_moment_ago_holds_on_both_sides(studio):
    studio.add_repo("member", files=STATIC | {"index.html": SIGNED_IN})
    studio.send("!run sed -i s/c2410c/15803d/ index.html", "member")
    studio.use(repo="member", look="none", steps=[{"action": "click", "selector": "text=Sign in"}])
    before, after = halves(studio.use("compare", "member").picture)
    assert extent(before, ORANGE) and extent(after, GREEN)


MIGRATING = """import json, sqlite3
from http.server import *
database = sqlite3.connect("/tmp/shop.data", isolation_level=None)
database.execute("CREATE TABLE IF NOT EXISTS orders AS SELECT 3 AS amount")
class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        try:
            (rows,) = database.execute("SELECT amount FROM orders").fetchone()
        except sqlite3.Error:
            return self.send_error(500)
        self.wfile.write(b"HTTP/1.0 200 OK\\r\\n\\r\\n" + json.dumps({"rows": rows, "colour": "#c2410c"}).encode())
# start
HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
"""


@pytest.mark.slow
@pytest.mark.parametrize("start", ["", "database.execute('SELECT amount FROM orders')"], ids=["request", "server"])
def test_a_base_that_cannot_read_the_migrated_data_gets_its_own(studio, start):
    name = f"migrated{len(start)}"
    studio.add_repo(name, files=APP | {"front.py": MIGRATING.replace("# start", start)})
    studio.send("!run sed -i 's/amount/total/; s/SELECT 3/SELECT 9/' front.py", name)
    shot = studio.use("compare", name, caption="Renamed")
    assert [count_rows(half) for half in halves(shot.picture)] == pytest.approx([3, 9], abs=1), "an outline hides one"
    assert "the left side has its own data" in shot.text


@pytest.mark.slow
def test_a_sibling_package_is_built_for_the_base(studio):
    files = {
        ".gitignore": "dist/\nnode_modules/\npackage-lock.json\n",
        "package.json": json.dumps({"workspaces": ["app", "theme"], "scripts": {"dev": "node app/serve.js"}}),
        "theme/package.json": json.dumps(
            {"name": "theme", "main": "dist/index.js", "scripts": {"prepare": "mkdir -p dist && cp index.js dist"}}
        ),
        "theme/index.js": "exports.heading = (colour) => `<h1 style='background: ${colour}'>Shop</h1>`",
        "app/package.json": json.dumps({"name": "app", "dependencies": {"theme": "*"}}),
        "app/serve.js": """require("http").createServer((_, answer) => answer.setHeader("Content-Type", "text/html")
            .end(require("theme").heading("#c2410c"))).listen(8000)""",
    }
    studio.add_repo("monorepo", files=files)
    studio.send("!run sed -i s/c2410c/15803d/ app/serve.js", "monorepo")
    before, after = halves(studio.use("compare", "monorepo").picture)
    assert extent(before, ORANGE) and extent(after, GREEN)
