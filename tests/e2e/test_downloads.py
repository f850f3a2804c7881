"""Download-only hosts: what passes the gateway, the credentials that it adds, and its cache."""

import hashlib
import os
import secrets
import signal
import subprocess
import threading

import pytest

from fixtures.sandbox import allow, amend_installation
from fixtures.workspaces import descendants
from harness.certificates import Certificate
from harness.registries import add_registry, try_registry
from harness.waiting import wait_until
from standins.sandbox_registry import Registry
from standins.sandbox_web import UpstreamProxy

INSTALL = (
    "!run cd $(mktemp -d) && npm install --audit --cache .npm --no-update-notifier left && node -e 'require(\"left\")'"
)

RAW = """
import socket, sys
name, port = sys.argv[1].split(":")
first = f"GET / HTTP/1.1\\r\\nHost: {name}\\r\\n\\r\\n"
for second in [first.replace("GET", "PUT"), first.replace(name, "other.test"), "\\0junk"]:
    with socket.create_connection((name, int(port))) as connection:
        connection.sendall((first + second).encode())
        print(*(part[:3] for part in connection.makefile().read().split("HTTP/1.1 ")[1:] if part[:3].isdigit()))
"""


def allow_downloads(thimble, site):
    thimble.run("network", "allow", site.target, "--download-only", "--internal", "--address", "127.0.0.1")


@pytest.fixture
def certificate(folder):
    return Certificate(folder, "registry.test")


@pytest.fixture
def thimble(coding, certificate):
    thimble = coding(
        {"README.md": "# Shop\n", "package.json.in": '{"name": "shop", "version": "1.0.0"}', "raw.py": RAW}
    )
    amend_installation(thimble, ca_bundle=str(certificate.path))
    return thimble


@pytest.mark.parametrize("secure", [True, False], ids=["https", "http"])
def test_a_lane_installs_and_takes_no_upload(thimble, serve, certificate, secure):
    registry = serve(Registry("registry.test", certificate if secure else None))
    registry.publish_npm("left", "1.0.0")
    add_registry(thimble, "npm", registry.url)
    assert "left is 1.0.0" in (reply := thimble.ask(INSTALL))
    assert "upload_not_allowed" not in reply
    assert any(each.path.endswith("/advisories/bulk") for each in registry.seen)

    publish = f"cp package.json.in package.json; npm publish --//{registry.target}/:_authToken=mine"
    for command in publish, f"curl -s -o /dev/null --data-binary @README.md {registry.url}/left":
        assert "upload_not_allowed" in thimble.ask(f"!run {command}")
    curl = f"curl -s -o /dev/null -w '%{{http_code}},' {registry.url}"
    reply = thimble.ask(
        f"!run {curl}/left -X DELETE; head -c 20M /dev/zero | {curl}/left -H Expect: -T -; "
        f"{curl}/-/npm/v1/security/advisories/bulk --data-binary @README.md; "
        f"{curl}/left -X GET -d source; {curl}/left -u me:mine -b a=mine -H X-A:mine"
    )
    assert "403,403,403,403,200," in reply
    assert registry.uploads == []
    assert not any("mine" in str(each.headers) or each.headers["Authorization"] for each in registry.seen)

    allow(thimble, registry)
    assert "200," in thimble.ask(f"!run {curl}/left -X DELETE")
    assert [each.method for each in registry.uploads] == ["DELETE"]


def test_each_request_on_a_connection_is_judged_and_git_can_only_fetch(thimble, serve):
    registry = serve(Registry("registry.test"))

    def git(handler, *options):
        body = handler.rfile.read(int(handler.headers.get("Content-Length", 0)))
        command = ["git", "-c", "safe.directory=*", "upload-pack", "--stateless-rpc", *options, thimble.remote.path]
        done = subprocess.run(command, input=body, capture_output=True, env={"GIT_PROTOCOL": "version=2"}, check=True)
        kind = "advertisement" if options else "result"
        handler.reply(done.stdout, **{"Content-Type": f"application/x-git-upload-pack-{kind}"})

    registry.pages |= {
        "/": "welcome",
        "/shop.git/info/refs?service=git-upload-pack": lambda handler: git(handler, "--advertise-refs"),
        "/shop.git/git-upload-pack": git,
    }
    allow_downloads(thimble, registry)
    reply = thimble.ask(f"!run python3 raw.py {registry.target}")
    assert "200 403\n200 403\n200 400\n" in reply
    assert [each.path for each in registry.seen] == ["/"] * 3

    reply = thimble.ask(f"!run git clone -q {registry.url}/shop.git /tmp/c && cd /tmp/c && cat README.md && git push")
    assert "# Shop" in reply
    assert "upload_not_allowed" in reply
    assert not any("receive-pack" in each.path for each in registry.seen)


def test_a_token_goes_only_to_its_registry_and_never_comes_back(thimble, serve, certificate):
    token, path_token = secrets.token_hex(16), "a1b2c3d4" + secrets.token_hex(12)
    registry = serve(Registry("registry.test", certificate, token, prefix=f"/{path_token}"))
    files = serve(Registry("registry.test", certificate))
    registry.publish_npm("left", "1.0.0")
    files.pages["/file"] = "from elsewhere"
    registry.pages |= {
        f"/{path_token}/away": lambda handler: handler.reply("", 302, Location=f"{files.url}/file"),
        f"/{path_token}/here": lambda handler: handler.reply("", 302, Location=f"{registry.url}/{path_token}/echo"),
        f"/{path_token}/echo": lambda handler: handler.reply(
            f"echo {handler.path} {handler.headers['Authorization']}", **{"Set-Cookie": "session=1", "X-Token": token}
        ),
    }
    add_registry(thimble, "npm", f"{registry.url}/{path_token}/", token)
    allow_downloads(thimble, files)
    assert "left is 1.0.0" in thimble.ask(INSTALL)

    # In capitals, so that the service's own masking cannot hide a leak.
    reply = thimble.ask("!run r=$(npm config get registry); curl -siL ${r}away ${r}here | tr a-z A-Z").lower()
    assert "from elsewhere" in reply
    assert "/echo bearer ****" in reply
    assert not any(secret in reply for secret in (token, path_token, "cookie"))
    assert [each.headers["Authorization"] for each in files.seen] == [None]
    everything = subprocess.run(["grep", "-rlF", "-e", token, "-e", path_token, thimble.state / "host"], check=False)
    assert everything.returncode == 1

    registry.token = "another"
    assert "bad_credentials" in thimble.ask("!run curl -s $(npm config get registry)left")


def test_an_agents_workspaces_share_downloads_and_see_new_versions(thimble, serve, certificate):
    registry = serve(Registry("registry.test", certificate))
    names = [f"part{number}" for number in range(8)]
    for name in names:
        registry.publish_wheel(name, "1.0")
    add_registry(thimble, "pip", f"{registry.url}/simple/")
    install = f"!run pip install --no-cache-dir --disable-pip-version-check --target $(mktemp -d) {' '.join(names)}"
    assert "part7-1.0" in thimble.ask(install)

    registry.seen.clear()
    registry.publish_wheel("part7", "2.0")
    assert "part6-1.0 part7-2.0" in thimble.ask(install, thread="second")
    sent = sorted(each.path for each in registry.seen if each.status == 200)
    assert sent == ["/files/part7-2.0-py3-none-any.whl", "/simple/part7/"]
    assert len(registry.seen) == len(names) + 1


@pytest.mark.parametrize("version", ["--http1.1", "--http2"])
def test_the_cache_serves_nothing_partial_private_or_withdrawn(thimble, serve, certificate, version):
    token, data = secrets.token_hex(16), os.urandom(8 << 20)
    registry = serve(Registry("registry.test", certificate, token))

    def cut_short(handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(data), data[:100000]))
        handler.close_connection = True

    path = "/big/-/big-1.0.0.tgz"
    fetch = f"!run curl -fsS {version} {registry.url}{path} | (sleep 0.2; sha256sum); echo status $PIPESTATUS"
    add_registry(thimble, "npm", registry.url, token)
    registry.pages[path] = cut_short
    reply = thimble.ask(fetch)
    assert "unavailable" in reply
    assert "status 0" not in reply

    registry.pages[path] = data
    for thread in "main", "second":
        assert hashlib.sha256(data).hexdigest() in thimble.ask(fetch, thread=thread)
    assert len(registry.seen) == 1

    thimble.run("registry", "remove", "ours")
    assert "host_not_allowed" in thimble.ask(fetch)
    allow_downloads(thimble, registry)
    assert "error: 401" in thimble.ask(fetch)


def test_another_agent_gets_no_private_package_from_the_cache(thimble, serve):
    token, path = secrets.token_hex(16), "/left/-/left-1.0.0.tgz"
    registry = serve(Registry("registry.test", token=token))
    registry.pages[path] = "private-package"
    thimble.run("agent", "set", "docs")
    thimble.grant("acme/shop", thimble.remote, "--agent", "docs")
    try_registry(thimble, "ours", "npm", registry.url, token, "--agent", "default").check_returncode()
    fetch = f"!run curl -fsS {registry.url}{path}"
    for thread in "main", "second":
        assert "private-package" in thimble.ask(fetch, thread=thread)
    assert len(registry.seen) == 1

    assert "host_not_allowed" in thimble.ask(fetch, "--agent", "docs", thread="docs")
    allow_downloads(thimble, registry)
    assert "error: 401" in thimble.ask(fetch, "--agent", "docs", thread="docs")
    assert "private-package" in thimble.ask(fetch)


def test_servers_are_verified_and_reached_through_the_proxy(thimble, serve, new_site, certificate, folder):
    trusted = new_site("registry.test", {"/": "over-tls"}, certificate)
    impostor = new_site("registry.test", None, Certificate(folder, "registry.test", "impostor"))
    routes = {"registry.test:443": trusted, "registry.test:8443": impostor, "other.test:443": trusted}
    proxy = serve(UpstreamProxy(routes, "ann:sesame"))
    amend_installation(thimble, proxy=f"http://ann:sesame@localhost:{proxy.port}")
    for target in [*routes, "banned.test"]:
        thimble.run("network", "allow", target, "--internal", "--download-only")
    thimble.run("network", "allow", trusted.target, "--download-only", "--address", "127.0.0.1")

    urls = " ".join(f"https://{target}" for target in [*routes, "banned.test"])
    reply = thimble.ask(f"!run for url in {urls}; do curl -so /dev/null -w '%{{http_code}},' $url; done")
    assert "200,502,502,502," in reply
    assert "proxy answered with status 403" in reply
    assert "has a loopback address" in thimble.ask(f"!run curl -sS {trusted.url}")
    assert (trusted.requests, impostor.requests) == (["/"], [])
    assert "version 2" in thimble.ask("!run curl -so /dev/null -w 'version %{http_version}' https://registry.test")
    assert "Verification: OK" in thimble.ask("!run openssl s_client -x509_strict -connect registry.test:443 </dev/null")


def test_the_downloader_runs_only_while_it_is_needed(thimble, new_site):
    cut = threading.Event()
    all_open = threading.Barrier(300, timeout=60)
    site = new_site(
        "registry.test",
        {
            "/": "welcome",
            "/hold": lambda handler: (handler.rfile.read(), cut.set()),
            "/together": lambda handler: (all_open.wait(), handler.reply("together\n")),
        },
    )
    allow_downloads(thimble, site)
    thimble.ask("!run true")
    assert not descendants(thimble, "thimble-downloa")
    many = f"curl -s --parallel --parallel-immediate --parallel-max 300 '{site.url}/together#[1-300]'"
    assert "answered: 300" in thimble.ask(f"!run echo answered: $({many} | grep -c together)")

    [downloader] = descendants(thimble, "thimble-downloa")
    os.kill(downloader.pid, signal.SIGKILL)
    wait_until(lambda: "running a workspace's downloader" in thimble.log(), "the host to notice")
    assert "welcome" in thimble.ask(f"!run curl -s {site.url}; curl -s {site.url}/hold &")
    wait_until(lambda: "/hold" in site.requests, "the request")
    thimble.run("network", "remove", site.target)
    wait_until(cut.is_set, "the connection to end")
    wait_until(lambda: not descendants(thimble, "thimble-downloa"), "the downloader to exit")
