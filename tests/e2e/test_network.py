"""Git, the API and Slack's socket have one way out: the same TLS, authorities, proxy and reading of no_proxy."""

import os
import ssl
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from fixtures.git import push, shell
from harness.certificates import Certificate
from harness.relay import Relay
from harness.service import CLEAN_ENV, PROJECT
from harness.waiting import wait_until
from standins.github import Response
from standins.sandbox_web import UpstreamProxy
from standins.tls_proxy import TlsProxy

LOGIN = "ann:" + "long-token-" * 30


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def proxy(stack):
    """It answers a request without the login with a short 407, and hangs up."""
    server = UpstreamProxy({}, LOGIN).start()
    server.env = {"https_proxy": f"http://{LOGIN}@127.0.0.1:{server.port}"}
    stack.callback(server.stop)
    return server


@pytest.fixture
def over_http2(stack, folder):
    def start(port):
        certificate = Certificate(folder, "localhost")
        files = [PROJECT / "tests/standins/http2_front.mjs", certificate.path, certificate.path.with_suffix(".key")]
        node = stack.enter_context(subprocess.Popen(["node", *files, str(port)], env=CLEAN_ENV, stdout=subprocess.PIPE))
        stack.callback(node.kill)
        return int(node.stdout.readline()), {"SSL_CERT_FILE": str(certificate.path)}

    return start


def move_forge(github, url):
    github.url, github.api_url = url, url + "/api/v3"
    return github.token_env | {"THIMBLE_FORGE_URL": url}


def assert_git_works(thimble, model, shop):
    thimble.grant("acme/shop")
    assert "# Shop" in model.run_tool(thimble, "read_file", path="README.md")
    model.run_tool(thimble, "write_file", path="new", content="new\n")
    assert not model.run_tool(thimble, "push", message="Add").is_error
    assert shop.read(shop.branches("thimble/")[0], "new") == "new\n"


@pytest.mark.parametrize("oddity", ["TLS 1.3 only", "IP address", "Ed25519", "proxy", "no_proxy"])
def test_git_reaches_what_the_api_reaches(new_thimble, github, model, folder, stack, proxy, oddity):
    name = {"IP address": "127.0.0.1"}.get(oddity, "git.corp.localhost" if "proxy" in oddity else "localhost")
    front = stack.enter_context(TlsProxy(name, github.server_port, folder, ed25519=oddity == "Ed25519"))
    if oddity == "TLS 1.3 only":
        front.tls.minimum_version = ssl.TLSVersion.TLSv1_3
    env = move_forge(github, front.url) | proxy.env | {"SSL_CERT_FILE": str(front.certificate.path)}
    proxy.routes[f"{name}:{front.port}"] = front
    if oddity == "no_proxy":
        env["no_proxy"] = "other.example, corp.localhost"
    assert_git_works(new_thimble(env | model.env).start(), model, github.add_repo("acme/shop", {"README.md": "# Shop"}))
    assert bool(proxy.requests) == (oddity == "proxy")


def test_much_goes_both_ways_over_http2(new_thimble, github, over_http2, installation):
    port, env = over_http2(github.server_port)
    shop = github.add_repo("acme/shop", {"down": os.urandom(6 << 20)})
    thimble = new_thimble(env | move_forge(github, f"https://localhost:{port}")).start()
    thimble.grant("acme/shop")
    thimble.enable(installation)
    shell(thimble, "test $(wc -c <down) = 6291456; head -c 6000000 /dev/urandom >up; git add .")
    assert shop.git("cat-file", "-s", f"{push(thimble)}:up") == "6000000\n"


def test_each_refusal_of_git_names_its_cause(new_thimble, github, folder, stack, proxy):
    front = stack.enter_context(TlsProxy("git.localhost", github.server_port, folder))
    thimble = new_thimble(proxy.env)

    def refusal(url, response=None):
        github.intercept = lambda request: response
        return thimble.run("grant", "add", "acme/shop", "--url", url + "/acme/shop.git", status=1).stderr

    assert "the proxy answered 403" in refusal(front.url)
    proxy.routes[f"git.localhost:{front.port}"] = front
    assert "SSL_CERT_FILE" in refusal(front.url)
    plain = {"Content-Type": "text/plain"}
    assert "answered 403: Use the VPN." in refusal(github.url, Response(403, b"Use the VPN.\n", plain))
    assert "not_found" in refusal(github.url, Response(404, b"", plain))
    assert "text/html" in refusal(github.url, Response(200, b"<html>Sign in", {"Content-Type": "text/html"}))
    github.requests.clear()
    assert "redirect" in refusal(github.url, Response(302, b"", {"Location": github.url + "/elsewhere"}))
    assert len(github.requests) == 1


def test_a_push_that_is_too_large_for_the_server_is_rejected_in_its_words(new_thimble, github, model):
    github.add_repo("acme/shop", {"README.md": "# Shop"})
    thimble = new_thimble(github.token_env | model.env).start()
    thimble.grant("acme/shop")
    model.run_tool(thimble, "write_file", path="new", content="new\n")
    refusal = Response(413, b"Over the limit", {"Content-Type": "text/plain"})
    github.intercept = lambda request: refusal if request.path.endswith("/git-receive-pack") else None
    result = model.run_tool(thimble, "push", message="Add")
    assert "push_rejected" in result and "413: Over the limit" in result


def test_a_connection_that_went_silent_is_not_used_again(new_thimble, model, over_http2, stack):
    port, env = over_http2(model.server_port)
    router = stack.enter_context(Relay(("127.0.0.1", port)))
    thimble = new_thimble(model.env | env | {"THIMBLE_MODEL_URL": f"https://localhost:{router.port}/v1"}).start()
    model.respond(lambda conversation: "Here.")
    assert "Here." in thimble.ask("Are you there?")
    thimble.configure(model_idle_s=2)
    router.forget()
    assert "Here." in thimble.ask("And now?")


def test_slacks_socket_takes_the_proxy_with_a_long_login_and_never_goes_around(new_thimble, new_slack, folder, proxy):
    certificate = Certificate(folder, "slack.localhost")
    slack = new_slack(host="slack.localhost", tls=certificate.context)

    def let_through(origin):
        proxy.routes[origin.split("//")[1]] = SimpleNamespace(port=int(origin.split(":")[2]))

    let_through(slack.api.origin)
    thimble = new_thimble(slack.env | proxy.env | {"SSL_CERT_FILE": str(certificate.path)}).start()
    wait_until(lambda: "the proxy answered 403" in thimble.log() or slack.sockets.opened, "a try at the socket")
    assert slack.sockets.opened == 0
    let_through(slack.sockets.origin)
    slack.wait_connected()
    slack.mention("help").wait_for("!run")


def test_u0000_in_a_reply_costs_only_that_character(followed, model, slack):
    thimble, shop = followed("github")
    shop.issue("A log\0", "before\0after")
    assert "A log" in model.run_tool(thimble, "list_issues")
    assert "before\ufffdafter" in model.run_tool(thimble, "read_issue", link="acme/shop#1")

    model.script("Seen.")
    slack.start_thread("earlier\0words").mention("what was that?")
    wait_until(lambda: "earlier\ufffdwords" in model.requests[-1].text, "the earlier message")
