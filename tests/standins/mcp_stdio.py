"""An MCP server on stdio, in one file so that it can be copied into a sandbox: python3 mcp_stdio.py [STYLE]

STYLE is "new", "old", or an old server that is "silent" about a request before the handshake, or "exits" at one.
"""

import json
import os
import socket
import sys
import threading
import time

STYLE = sys.argv[1] if len(sys.argv) > 1 else "old"
NEW_VERSION = "2026-07-28"
writing = threading.Lock()
cancelled, hanging, counted = [], [], []
ponged = threading.Event()


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def reach(host, port):
    try:
        with socket.create_connection((host, port), timeout=5) as connection:
            connection.sendall(f"GET / HTTP/1.0\r\nHost: {host}:{port}\r\n\r\n".encode())
            return connection.recv(100).decode().split("\r")[0] or "refused"
    except OSError:
        return "refused"


def crash():
    print("giving up with", os.environ.get("API_KEY"), file=sys.stderr, flush=True)
    os._exit(3)


def flood():
    while True:
        sys.stdout.write("x" * 65536)


def count():
    if STYLE != "new":
        send(id="ping", method="ping")
        assert ponged.wait(30)
    counted.append(1)
    return str(len(counted))


def hang():
    hanging.append(1)
    time.sleep(3600)


READS = {
    "echo": lambda text: text,
    "variable": lambda name: json.dumps({name: os.environ.get(name)}),
    "reach": reach,
    "hanging": lambda: str(len(hanging)),
    "cancelled": lambda: str(len(cancelled)),
}
WRITES = {"count": count, "crash": crash, "flood": flood, "hang": hang}
TOOLS = READS | WRITES


def describe(name):
    hints = {"readOnlyHint": name in READS}
    return {"name": name, "description": f"Does {name}.", "inputSchema": {"type": "object"}, "annotations": hints}


def answer(request):
    method, params = request["method"], request.get("params", {})
    if method == "server/discover" and STYLE == "new":
        return {"result": {"supportedVersions": [NEW_VERSION], "capabilities": {"tools": {}}}}
    if method == "initialize" and STYLE != "new":
        return {"result": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}}
    if method == "tools/list":
        return {"result": {"tools": [describe(name) for name in TOOLS]}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": TOOLS[params["name"]](**params["arguments"])}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main():
    print("A banner, which does not belong on standard output", flush=True)
    is_ready = STYLE == "new"
    for line in sys.stdin:
        request = json.loads(line)
        is_ready = is_ready or request.get("method") == "initialize"
        if request.get("method") == "notifications/cancelled":
            cancelled.append(request["params"]["requestId"])
        if request.get("id") == "ping" and request.get("result") == {}:
            ponged.set()
        if not is_ready and STYLE == "exits":
            sys.exit("expected initialize")
        if "id" in request and "method" in request and (is_ready or STYLE != "silent"):
            threading.Thread(target=lambda r=request: send(id=r["id"], **answer(r)), daemon=True).start()


if __name__ == "__main__":
    main()
