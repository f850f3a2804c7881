"""What a workspace can and cannot reach. Every server is the test's own, on loopback."""

import hashlib
import json
import os
import resource
import threading

from fixtures.sandbox import allow, amend_installation
from harness.certificates import Certificate
from harness.waiting import wait_until
from standins.sandbox_web import UpstreamProxy

MANY_AT_ONCE = """
import socket, sys
name, port = sys.argv[1].split(":")
connections = [socket.create_connection((name, int(port))) for _ in range(1000)]
for connection in connections:
    connection.sendall(f"GET / HTTP/1.0\\r\\nHost: {name}\\r\\n\\r\\n".encode())
print("answered:", sum(connection.makefile("rb").read().endswith(b"together") for connection in connections))
"""

OWN_SERVER = """
import http.server, socket, subprocess, sys, threading, urllib.request
class Server(http.server.HTTPServer):
    address_family = socket.AF_INET6
port = int(sys.argv[1])
threading.Thread(target=Server(("::", port), http.server.SimpleHTTPRequestHandler).serve_forever, daemon=True).start()
for host in ["localhost", "127.0.0.1", "[::1]", "0.0.0.0", "shop.localhost"]:
    url = f"http://{host}:{port}/page.txt"
    print(host, subprocess.check_output(["curl", "-sS", url], text=True), urllib.request.urlopen(url).read().decode())
"""


def test_ordinary_tools_reach_an_allowed_host_with_no_proxy_variable(coding, new_site, folder):
    certificate = Certificate(folder, "files.test")
    data = os.urandom(20 << 20)
    secure = new_site("files.test", {"/": "over-tls", "/big": data}, certificate)
    plain = new_site("plain.test", {"/": "in-clear"})
    thimble = coding()
    amend_installation(thimble, ca_bundle=str(certificate.path))
    allow(thimble, secure)
    allow(thimble, plain)

    for site in secure, plain:
        reply = thimble.ask(
            f"!run curl -sS {site.url}; echo; node -e 'fetch(\"{site.url}\").then(r => r.text()).then(console.log)'; "
            f"python3 -c 'import urllib.request as u; print(u.urlopen(\"{site.url}\").read())'"
        )
        assert reply.count(site.pages["/"]) == 3, reply
    assert "proxies: 0" in thimble.ask("!run echo proxies: $(env | grep -ciE '^(https?|all)_proxy=')")
    reply = thimble.ask(f"!run curl -sSo /tmp/big {secure.url}/big && curl -sST /tmp/big {secure.url}/")
    assert hashlib.sha256(data).hexdigest() in reply


def test_only_listed_hosts_and_ports_are_reached_and_the_rest_is_named(coding, new_site, folder):
    listed, unlisted, other_port = new_site("listed.test"), new_site("unlisted.test"), new_site("listed.test")
    not_internal = new_site("rebound.test")
    thimble = coding()
    allow(thimble, listed)
    thimble.run("network", "allow", not_internal.target, "--address", "127.0.0.1")

    reply = thimble.ask(f"!run curl -sS {unlisted.url}")
    assert "Could not resolve host" in reply
    assert "host_not_allowed" in reply
    assert "thimble network allow unlisted.test" in reply
    assert f"thimble network allow {other_port.target}" in thimble.ask(f"!run curl -sS {other_port.url}")
    assert "has a loopback address" in thimble.ask(f"!run curl -sS {not_internal.url}")

    # The name that the connection itself carries is what counts, not the one that was looked up.
    for scheme in "http", "https":
        reply = thimble.ask(f"!run curl -sS --connect-to ::{listed.target} {scheme}://{scheme}.unlisted.test")
        assert f"thimble network allow {scheme}.unlisted.test:{listed.port}" in reply
    assert "named no host" in thimble.ask(f"!run curl -sS -H Host: {listed.url}")
    assert [site.connections for site in (listed, unlisted, other_port, not_internal)] == [0, 0, 0, 0]

    reply = thimble.ask(f"!run curl -sS {listed.url}")
    assert "welcome" in reply
    assert "host_not_allowed" not in reply


def test_a_postinstall_that_is_redirected_names_the_second_host(coding, new_site):
    second = new_site("cdn.test")
    first = new_site("downloads.test", {"/": lambda handler: handler.reply("", 302, Location=second.url)})
    package = {"name": "shop", "scripts": {"postinstall": f"node -e 'fetch(\"{first.url}\")'"}}
    thimble = coding({"tool/package.json.in": json.dumps(package)})
    allow(thimble, first)
    install = "!run cd tool && cp package.json.in package.json && npm install --no-audit; echo status $?"

    reply = thimble.ask(install)
    assert "status 1" in reply
    assert "thimble network allow cdn.test" in reply
    assert (first.requests, second.requests) == (["/"], [])

    allow(thimble, second)
    assert "status 0" in thimble.ask(install)
    assert second.requests == ["/"]


def test_removing_a_host_ends_its_open_connections(coding, new_site):
    cut = threading.Event()

    def hold(handler):
        handler.rfile.read()
        cut.set()

    site = new_site("stream.test", {"/": hold})
    thimble = coding()
    allow(thimble, site)
    thimble.ask(f"!run curl -s {site.url} &")
    wait_until(lambda: site.requests, "the request")
    assert not cut.is_set()

    thimble.run("network", "remove", site.target)
    wait_until(cut.is_set, "the connection to end")
    assert "host_not_allowed" in thimble.ask(f"!run curl -sS {site.url}")
    assert site.connections == 1


def test_a_thousand_connections_at_once(coding, new_site):
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    all_open = threading.Barrier(1000, timeout=120)
    site = new_site("registry.test", {"/": lambda handler: (all_open.wait(), handler.reply("together"))})
    # Thimble starts under the usual limit; the test's own server needs more.
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard_limit))
    thimble = coding({"many.py": MANY_AT_ONCE})
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard_limit, 8192), hard_limit))
    allow(thimble, site)
    assert "answered: 1000" in thimble.ask(f"!run python3 many.py {site.target}")


def test_every_name_for_loopback_stays_inside(coding, new_site):
    outside = new_site("outside.test")
    thimble = coding({"own.py": OWN_SERVER, "page.txt": "inside"})
    # An allowed host on the same port does not take it from the workspace's own server.
    allow(thimble, outside)
    assert thimble.ask(f"!run python3 own.py {outside.port}").count("inside inside") == 5

    ports = f"{outside.port} {thimble.port}"
    reply = thimble.ask(
        f"!run for h in localhost 127.0.0.1 '[::1]' 0.0.0.0; do for p in {ports}; do "
        'curl -s "http://$h:$p/healthz"; echo status $?; done; done'
    )
    assert reply.count("status 7") == 8
    assert outside.connections == 0
    assert "interfaces: lo." in thimble.ask("!run echo interfaces: $(awk -F: 'NF > 1 {print $1}' /proc/net/dev).")


def test_an_empty_list_blocks_installs(coding, installation):
    lanes = json.loads((installation / "install.json").read_text())["lanes"]
    thimble = coding()
    download = "!run cd $(mktemp -d) && npm pack --cache . --fetch-retries 0 ms@2.1.3; echo status $?"
    assert "status 0" in thimble.ask(download)

    for lane in "npm", "pip":
        thimble.run("network", "lane", lane, "off")
    for lane, command in {"npm": download, "pip": "!run pip download --retries 0 iniconfig; echo status $?"}.items():
        reply = thimble.ask(command)
        assert "status 1" in reply
        assert f"thimble network lane {lane} on" in reply
        assert any(f"network allow {host.split(':')[0]}" in reply for host in lanes[lane]["hosts"])


def test_the_machines_proxy_and_authorities_are_used(coding, new_site, serve, folder):
    certificate = Certificate(folder, "mirror.test")
    secure = new_site("mirror.test", {"/": "over-tls"}, certificate)
    plain = new_site("mirror.test", {"/": "in-clear"})
    proxy = serve(UpstreamProxy({"mirror.test:443": secure, "mirror.test:80": plain}, "ann:open@sesame"))
    thimble = coding()
    amend_installation(
        thimble, ca_bundle=str(certificate.path), proxy=f"http://ann:open%40sesame@localhost:{proxy.port}"
    )
    for target in "mirror.test", "mirror.test:80", "banned.test":
        thimble.run("network", "allow", target, "--internal")

    reply = thimble.ask("!run curl -sS https://mirror.test http://mirror.test https://unlisted.test; env")
    assert "over-tlsin-clear" in reply
    assert "sesame" not in reply
    assert "proxy answered with status 403" in thimble.ask("!run curl -sS https://banned.test")
    assert proxy.requests == ["mirror.test:443", "mirror.test:80", "banned.test:443"]


def test_an_allowed_host_that_is_down_is_not_called_blocked(coding, new_site):
    site = new_site("down.test")
    thimble = coding()
    allow(thimble, site)
    site.stop()
    reply = thimble.ask(f"!run curl -sS {site.url}")
    assert "is allowed, but could not be reached: Connection refused" in reply
    assert "host_not_allowed" not in reply
