"""The MCP client: both styles of the protocol over HTTP and stdio, servers that misbehave, and OAuth."""

import json
import re
import secrets
import shutil
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Event, Thread

import pytest

from harness.mcp import EVERYTHING, packages
from harness.service import OPENER, PROJECT
from harness.waiting import wait_until
from standins.mcp import McpStandIn, RpcError, tool
from standins.mcp_oauth import Authority
from standins.model import call

STDIO_SERVER = PROJECT / "tests/standins/mcp_stdio.py"
UNKNOWN_EFFECT = "may have taken effect"


def methods(server):
    return [method for method, _ in server.requests]


def sandboxes(thimble):
    with thimble.store() as store:
        return store.execute("SELECT count(*) FROM workspaces WHERE owner = 'mcp'").fetchone()[0]


@pytest.mark.parametrize(("style", "sse"), [("old", True), ("new", False)])
def test_a_session_is_kept_and_a_call_with_an_unknown_effect_is_not_repeated(talker, model, style, sse):
    with McpStandIn(style, sse) as server:
        server.tools += [tool("has a space"), tool("echo"), *(tool(f"more_{n}") for n in range(3))]
        server.page_size = 2
        added = talker.json("mcp", "add", "notes", "--url", server.url, "--allow", "write_note")
        assert (len(added["tools"]), len(added["left_out"])) == (5, 2)
        server.page_size = 100
        assert "héllo" in model.run_tool(talker, "notes__echo", text="héllo")
        assert methods(server).count("server/discover") == 1
        assert server.connections < len(server.requests)

        codes = dict.fromkeys(["drop", "nonsense", "wrong_id", "crash"], "unavailable") | {"flood": "too_large"}
        for server.fault, code in (codes | ({"cut": "unavailable"} if style == "new" else {})).items():
            result = model.run_tool(talker, "notes__write_note", text=server.fault, thread=server.fault)
            assert code in result
            assert UNKNOWN_EFFECT in result
            assert server.calls.count(("write_note", {"text": server.fault})) == 1
        server.fault = "redirect"
        assert "redirect" in model.run_tool(talker, "notes__write_note")

        def fail_halfway(arguments):
            raise RpcError(arguments["code"], "no")

        server.fault, server.results["write_note"] = None, fail_halfway
        assert UNKNOWN_EFFECT in model.run_tool(talker, "notes__write_note", code=-32603)
        assert UNKNOWN_EFFECT not in model.run_tool(talker, "notes__write_note", code=-32602)

        def drop_the_first(_):
            server.fault = None if server.fault == "drop" else "drop"
            return "read again"

        server.results["echo"] = drop_the_first
        assert "read again" in model.run_tool(talker, "notes__echo")


def test_the_old_style_resumes_answers_pings_cancels_and_ends_its_session(talker, model):
    with McpStandIn() as server:
        talker.run("mcp", "add", "notes", "--url", server.url, "--allow", "write_note")
        for server.fault in ("cut", "ping"):
            server.forget_sessions()
            assert "done" in model.run_tool(talker, "notes__write_note", text=server.fault)
        assert len(server.calls) == 2
        assert methods(server).count("initialize") == 3

        server.fault = "hang"
        model.script(call("notes__write_note"))
        with talker.popen("ask", "--thread", "main", "note it"):
            wait_until(lambda: len(server.calls) == 3, "the call")
            talker.ask("stop")
        wait_until(lambda: server.cancelled, "the call to be cancelled")
        talker.run("mcp", "remove", "notes")
        wait_until(lambda: not server.sessions, "the session to be ended")


def test_a_list_without_end_and_a_page_that_is_no_server_are_refused(new_thimble):
    thimble = new_thimble()
    with McpStandIn("new") as server:
        server.tools = [tool(f"tool_{n}") for n in range(1001)]
        refusal = thimble.run("mcp", "add", "many", "--url", server.url, status=1).stderr
        assert "too_large" in refusal
        assert "offer fewer" in refusal
        server.list_tools = lambda _: {"tools": [], "nextCursor": "again"}
        assert thimble.error_code("mcp", "add", "endless", "--url", server.url) == "too_large"
        server.fault, server.fault_method = "nonsense", "tools/list"
        assert thimble.error_code("mcp", "add", "page", "--url", server.url) == "unavailable"


def check_everything(thimble, model):
    assert "The sum of 2 and 40 is 42" in model.run_tool(thimble, "all__get-sum", a=2, b=40)
    assert len(model.run_tool(thimble, "all__get-tiny-image").images) == 1
    assert "[link: " in model.run_tool(thimble, "all__get-resource-links", count=2)
    assert "An error from" in model.run_tool(thimble, "all__get-sum", a="two")


def test_the_reference_server_over_http_and_in_a_sandbox(coding, model, everything, folder):
    thimble = coding(env=model.env)
    assert len(thimble.json("mcp", "add", "all", "--url", everything.url)["tools"]) == 13
    check_everything(thimble, model)

    # As `thimble sandbox install --bind` would record it.
    bound = shutil.copytree(packages() / "node_modules", folder / "bound/node_modules", symlinks=True)
    record = thimble.state / "install/install.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"binds": [str(bound.parent)]}))
    assert len(thimble.json("mcp", "add", "all", "--command", f"{bound}/.bin/mcp-server-everything")["tools"]) == 13
    check_everything(thimble, model)


@pytest.mark.slow
def test_servers_come_through_the_package_lanes(coding, model):
    thimble = coding(env=model.env)
    thimble.run("mcp", "add", "all", "--command", f"npx -y {EVERYTHING}")
    check_everything(thimble, model)
    thimble.run("mcp", "add", "time", "--command", "uvx mcp-server-time", "--allow", "get_current_time")
    assert "Asia/Tokyo" in model.run_tool(thimble, "time__get_current_time", timezone="Asia/Tokyo")


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(418)


def test_a_command_has_its_own_hosts_and_is_started_again(coding, model):
    thimble = coding(env=model.env)
    key = f'{secrets.token_hex(8)}"{secrets.token_hex(8)}'
    with HTTPServer(("127.0.0.1", 0), Greeter) as web:
        Thread(target=web.serve_forever, args=(0.05,), daemon=True).start()
        own_address = ["--internal", "--address", "127.0.0.1"]
        thimble.run("network", "allow", f"threads.test:{web.server_port}", *own_address)
        options = ["--file", STDIO_SERVER, "--variables-stdin", "--host", f"own.test:{web.server_port}", *own_address]
        command = ["--command", "python3 mcp_stdio.py exits", "--allow", "count,crash,flood,hang"]
        thimble.run("mcp", "add", "local", *command, *options, stdin=f"API_KEY='{key}'\n")
        assert "418" in model.run_tool(thimble, "local__reach", host="own.test", port=web.server_port)
        assert "refused" in model.run_tool(thimble, "local__reach", host="threads.test", port=web.server_port)
        web.shutdown()
    assert "[masked:API_KEY]" in model.run_tool(thimble, "local__variable", name="API_KEY")
    assert "\n1\n" in model.run_tool(thimble, "local__count")

    was_asked = Event()
    model.script(lambda _: was_asked.set() or call("local__hang"))
    with thimble.popen("ask", "--thread", "stuck", "wait"):
        # Or the other thread could get that reply.
        assert was_asked.wait(60)
        wait_until(lambda: "\n1\n" in model.run_tool(thimble, "local__hanging", thread="look"), "the call")
        thimble.ask("stop", thread="stuck")
    wait_until(lambda: "\n1\n" in model.run_tool(thimble, "local__cancelled"), "the call to be cancelled")
    assert "\n2\n" in model.run_tool(thimble, "local__count")

    crashed = model.run_tool(thimble, "local__crash")
    assert "status 3: giving up with [masked:API_KEY]" in crashed
    assert UNKNOWN_EFFECT in crashed
    assert "too_large" in model.run_tool(thimble, "local__flood")
    assert "\n1\n" in model.run_tool(thimble, "local__count")
    wait_until(lambda: sandboxes(thimble) == 1, "the ended sandboxes to be deleted")
    assert key[:16] not in thimble.log() + json.dumps([each.body for each in model.requests])

    thimble.kill()
    thimble.start()
    wait_until(lambda: sandboxes(thimble) == 0, "the sandbox from before the crash to be deleted")
    failed = thimble.run("mcp", "add", "broken", "--command", "git ls-remote thimble::acme/shop >&2", status=1)
    assert "an MCP server reaches no repository" in failed.stderr
    thimble.run("mcp", "add", "new", "--command", "python3 mcp_stdio.py new", "--file", STDIO_SERVER)
    assert "hello" in model.run_tool(thimble, "new__echo", text="hello")
    thimble.run("pause")
    wait_until(lambda: sandboxes(thimble) == 0, "the pause to end the server")


@pytest.mark.slow
def test_a_command_that_is_silent_slow_or_stuck(coding, model):
    thimble = coding(env=model.env)
    for name, command in [("slow", "sleep 3; python3 mcp_stdio.py new"), ("silent", "python3 mcp_stdio.py silent")]:
        thimble.run("mcp", "add", name, "--command", command, "--file", STDIO_SERVER, "--allow", "count,hang")
        assert "\n1\n" in model.run_tool(thimble, f"{name}__count")
    thimble.configure(mcp_timeout_s=2)
    assert "timed_out" in model.run_tool(thimble, "silent__hang")
    assert "\n1\n" in model.run_tool(thimble, "silent__count")


@pytest.fixture
def authority():
    with McpStandIn() as server, Authority(server) as made:
        yield made


def browse(address):
    try:
        with OPENER.open(address) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def test_a_sign_in_is_refreshed_once_widened_and_kept_secret(talker, model, authority):
    server = authority.protected
    assert "thimble mcp login notes" in talker.run("mcp", "add", "notes", "--url", server.url).stdout
    ended = authority.approve(re.search(r"http\S+/authorization\S+", talker.run("mcp", "login", "notes").stdout)[0])
    assert browse(ended.replace("state=", "state=0"))[0] == 404
    assert browse(ended) == (200, "Thimble is signed in to notes. You can close this page.\n")
    assert browse(ended)[0] == 404

    server.results["echo"] = lambda _: " ".join(authority.issued)
    assert "[secret] [secret]" in model.run_tool(talker, "notes__echo")
    authority.expire()
    with ThreadPoolExecutor(4) as pool:
        shown = list(pool.map(lambda _: talker.json("mcp", "show", "notes"), range(4)))
    assert [each["problem"] for each in shown] == [None] * 4
    assert authority.refreshes == 1

    authority.expire()
    authority.is_down = True
    assert talker.json("mcp", "show", "notes")["problem"]["code"] == "unavailable"
    authority.is_down = False
    authority.scopes_for["tools/call"] = "write"
    assert "not_signed_in" in model.run_tool(talker, "notes__echo")
    ended = authority.approve(talker.json("mcp", "login", "notes")["link"])
    talker.kill()
    talker.run("mcp", "finish-login", f" {ended}\r\n")
    assert authority.asked_scopes == ["read", "read write"]
    server.results["echo"] = lambda _: " ".join(authority.issued[-2:])
    assert "[secret] [secret]" in model.run_tool(talker, "notes__echo")

    authority.revoke()
    assert "not_signed_in" in model.run_tool(talker, "notes__echo")
    seen = [talker.log(), talker.run("history").stdout, json.dumps([each.body for each in model.requests])]
    seen += [path.read_text(errors="replace") for path in talker.state.glob("service/thimble.db*")]
    assert not any(token in text for token in authority.issued for text in seen)


def test_a_registered_client_and_sign_ins_that_must_fail(talker, authority):
    server, secret = authority.protected, f"{secrets.token_hex(8)} :%+"
    talker.run("mcp", "add", "notes", "--url", server.url)
    del authority.metadata["registration_endpoint"]
    assert talker.error_code("mcp", "login", "notes") == "not_configured"
    authority.clients["ours"] = secret
    client = ["mcp", "login", "notes", "--client-id", "ours", "--client-secret-stdin", "--json"]

    def approve(text):
        return authority.approve(json.loads(talker.run(*client, stdin=text).stdout)["link"])

    assert talker.error_code("mcp", "finish-login", approve("wrong")) == "bad_credentials"
    assert talker.error_code("mcp", "finish-login", approve(secret).split("&iss=")[0]) == "invalid"
    assert talker.error_code("mcp", "finish-login", approve(secret) + "&error=access_denied") == "permission_denied"
    assert talker.error_code("mcp", "finish-login", "http://127.0.0.1/mcp/callback") == "invalid"
    assert authority.issued == []
    talker.run("mcp", "finish-login", approve(secret + "\r\n"))
    # The client is remembered, and a token that has expired is refreshed without waiting for a refusal.
    authority.life_s = 0.001
    talker.run("mcp", "finish-login", authority.approve(talker.json("mcp", "login", "notes")["link"]))
    assert authority.refreshes > 0
    assert talker.json("mcp", "list")[0]["ready"] == 2

    authority.resource_metadata["resource"] = f"{server.origin}/other"
    assert talker.error_code("mcp", "login", "notes") == "invalid"
    talker.run("mcp", "remove", "notes")
    assert talker.json("mcp", "add", "notes", "--url", server.url)["problem"]["code"] == "not_signed_in"


def test_the_page_signs_in_with_a_pasted_address(talker, authority, open_page):
    talker.run("mcp", "add", "notes", "--url", authority.protected.url)
    page = open_page(talker.json("login")["link"])
    page.go("MCP servers")
    page.press("Sign in")
    page.inspect("mcp-sign-in")
    page.press("Get the link")
    link = page.get_by_role("link", name="Sign in at").get_attribute("href")
    page.inspect("mcp-sign-in-link")
    page.submit("Done", {"The address on which it ended": authority.approve(link)})
    page.shows("write_note")
