"""An MCP server on loopback, over Streamable HTTP, in either style of the protocol. It is strict.

    with McpStandIn(style="new", sse=True, token="...") as server:
        thimble.run("mcp", "add", "notes", "--url", server.url)

Switches: `tools`, `results` (by name: a result, a text, or a function of the arguments that gives either), `page_size`,
`token`, `authority` (standins.mcp_oauth), forget_sessions(), and `fault`, one of FAULTS, which hits `fault_method`.
Seen: `calls` as (name, arguments), `requests` as (method, headers), `cancelled`, `connections`, and `violations`, which
must be empty at the end.
"""

import json
import secrets
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

OLD_VERSION, NEW_VERSION = "2025-11-25", "2026-07-28"
META = "io.modelcontextprotocol/"
FAULTS = (
    "hang",  # says nothing
    "drip",  # reports progress for ever
    "flood",  # sends without end
    "nonsense",  # not JSON
    "wrong_id",
    "drop",  # hangs up after the call has run
    "cut",  # ends its stream early; in the old style, the stream can be resumed
    "crash",  # 500
    "redirect",
    "ping",  # answers once its own ping has been answered
)


def tool(name, description=None, read_only=None, **properties):
    described = {
        "name": name,
        "description": description or f"Does {name}.",
        "inputSchema": {"type": "object", "properties": {key: {"type": kind} for key, kind in properties.items()}},
    }
    return described if read_only is None else described | {"annotations": {"readOnlyHint": read_only}}


class RpcError(Exception):
    def __init__(self, code, message, status=200):
        self.body, self.status = {"code": code, "message": message}, status


class McpStandIn(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, style="old", sse=False, token=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.style, self.sse, self.token, self.authority = style, sse, token, None
        self.origin = f"http://127.0.0.1:{self.server_address[1]}"
        self.url = f"{self.origin}/mcp"
        self.tools = [tool("echo", read_only=True, text="string"), tool("write_note", text="string")]
        self.results = {"echo": lambda arguments: arguments.get("text", "")}
        self.page_size, self.fault, self.fault_method = 100, None, "tools/call"
        self.calls, self.requests, self.cancelled, self.violations = [], [], [], []
        self.sessions, self.resumable, self.connections = {}, {}, 0
        self.closing, self.ponged = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
        assert error[0] or not self.violations, self.violations

    def forget_sessions(self):
        self.sessions.clear()

    def require(self, condition, what):
        if not condition:
            self.violations.append(what)
            raise RpcError(-32600, what, 400)

    def list_tools(self, params):
        # The second page's cursor is the empty string, which a careless client takes for the end.
        start = 0 if "cursor" not in params else int(params["cursor"] or self.page_size)
        end = start + self.page_size
        more = {"nextCursor": str(end) if start else ""} if end < len(self.tools) else {}
        return {"tools": self.tools[start:end]} | more

    def call_tool(self, params):
        name, arguments = params["name"], params["arguments"]
        if name not in [each.get("name") for each in self.tools]:
            raise RpcError(-32602, f"Unknown tool: {name}")
        self.calls.append((name, arguments))
        result = self.results.get(name, "done")
        result = result(arguments) if callable(result) else result
        return {"content": [{"type": "text", "text": result}]} if isinstance(result, str) else result

    def result(self, method, params):
        if method == "server/discover":
            return {"supportedVersions": [NEW_VERSION], "capabilities": {"tools": {}}}
        if method == "initialize" and self.style == "old":
            self.require(params["capabilities"] == {} and params["clientInfo"]["name"], "a bad initialize")
            about = {"name": "stand-in", "version": "1"}
            return {"protocolVersion": OLD_VERSION, "capabilities": {"tools": {}}, "serverInfo": about}
        if method not in ("tools/list", "tools/call"):
            raise RpcError(-32601, "Method not found", 404 if self.style == "new" else 200)
        return self.list_tools(params) if method == "tools/list" else self.call_tool(params)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: McpStandIn

    def log_message(self, *_):
        pass

    def handle(self):
        self.server.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def reply(self, status, body=b"", headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def stream(self, events, headers=None):
        self.send_response(200)
        for name, value in {"Content-Type": "text/event-stream", **(headers or {})}.items():
            self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for event in events:
            data = event if isinstance(event, str) else f"data: {json.dumps({'jsonrpc': '2.0', **event})}"
            self.wfile.write(b"%x\r\n%s\r\n\r\n\r\n" % (len(data.encode()) + 4, data.encode()))
        self.wfile.write(b"0\r\n\r\n")

    def admit(self, message):
        server, given = self.server, self.headers.get("Authorization", "").removeprefix("Bearer ")
        refusal = server.authority.refuse(given, message) if server.authority else None
        if not server.authority and given != (server.token or ""):
            refusal = 401, "Bearer"
        if refusal:
            self.reply(refusal[0], {"error": "refused"}, {"WWW-Authenticate": refusal[1]})
        return not refusal

    def check_new_style(self, method, params):
        require, meta = self.server.require, params.get("_meta", {})
        require(meta.get(META + "protocolVersion") == self.headers["MCP-Protocol-Version"] == NEW_VERSION, "version")
        require(meta.get(META + "clientCapabilities") == {}, "capabilities")
        require(self.headers["Mcp-Method"] == method and self.headers["Mcp-Name"] == params.get("name"), "headers")
        require("Mcp-Session-Id" not in self.headers, "a session in the new style")

    def check_session(self, method):
        server, session = self.server, self.headers["Mcp-Session-Id"]
        if not session:
            server.require(method == "server/discover", f"{method} without a session")
            raise RpcError(-32000, "Server not initialized", 400)
        if session not in server.sessions:
            raise RpcError(-32001, "Session not found", 404)
        server.require(self.headers["MCP-Protocol-Version"] == OLD_VERSION, "version")
        server.require(server.sessions[session] or method == "notifications/initialized", "not initialized")
        server.sessions[session] = True

    def do_POST(self):
        server = self.server
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, params = message.get("method"), message.get("params", {})
        server.requests.append((method, self.headers))
        if not self.admit(message):
            return
        try:
            server.require(self.headers["Accept"] == "application/json, text/event-stream", "Accept")
            server.require(self.headers["Content-Type"] == "application/json", "Content-Type")
            if server.style == "new":
                self.check_new_style(method, params)
            elif method != "initialize":
                self.check_session(method)
            if method and "id" in message:
                self.answer(method, {"id": message["id"], "result": server.result(method, params)})
                return
        except RpcError as error:
            about = message.get("id") if error.status == 200 else None
            self.reply(error.status, {"jsonrpc": "2.0", "id": about, "error": error.body})
            return
        if method == "notifications/cancelled":
            server.cancelled.append(params["requestId"])
        if message.get("id") == "ping" and message.get("result") == {}:
            server.ponged.set()
        self.reply(202)

    def answer(self, method, reply):
        server, headers = self.server, {}
        if method == "initialize":
            headers["Mcp-Session-Id"] = secrets.token_hex(8)
            server.sessions[headers["Mcp-Session-Id"]] = False
        if server.fault and method == server.fault_method:
            getattr(self, f"fault_{server.fault}")(reply)
        elif server.sse:
            self.stream([": a comment", "data: ", {"method": "notifications/message", "params": {}}, reply], headers)
        else:
            self.reply(200, {"jsonrpc": "2.0", **reply}, headers)

    def progress(self, pause_s, size):
        while not self.server.closing.wait(pause_s):
            yield {"method": "notifications/progress", "params": {"message": "x" * size}}

    def fault_hang(self, _):
        self.server.closing.wait()

    def fault_drip(self, _):
        self.stream(self.progress(0.05, 1))

    def fault_flood(self, _):
        self.stream(self.progress(0, 100_000))

    def fault_nonsense(self, _):
        self.reply(200, b"<html>Welcome</html>")

    def fault_wrong_id(self, reply):
        self.reply(200, {"jsonrpc": "2.0", **reply, "id": "other"})

    def fault_drop(self, _):
        self.close_connection = True

    def fault_cut(self, reply):
        event = secrets.token_hex(4)
        self.server.resumable[event] = reply
        self.stream([f"id: {event}\r\nretry: 10\r\ndata: "])

    def fault_crash(self, _):
        self.reply(500, b"Internal Server Error")

    def fault_redirect(self, _):
        self.reply(307, headers={"Location": f"{self.server.origin}/elsewhere"})

    def fault_ping(self, reply):
        def events():
            yield {"id": "ping", "method": "ping"}
            if self.server.ponged.wait(30):
                yield reply

        self.stream(events())

    def do_GET(self):
        server = self.server
        if server.authority and self.path.startswith("/.well-known/oauth-protected-resource"):
            self.reply(200, server.authority.resource_metadata)
        elif self.headers["Last-Event-ID"] not in server.resumable:
            self.reply(404 if self.path != "/mcp" else 405)
        elif self.admit({}):
            server.violations += ["a resumption in the new style"] * (server.style == "new")
            self.stream([server.resumable.pop(self.headers["Last-Event-ID"])])

    def do_DELETE(self):
        self.server.sessions.pop(self.headers["Mcp-Session-Id"], None)
        self.reply(200)
