"""The link between the service and other machines: joining, outages, TLS, and what one host can do to another."""

import hashlib
import json
import os
import random
import signal
import socket
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from fixtures.workspaces import Gate, descendants
from harness.fleet import wait_host
from harness.nats import make_certificates
from harness.waiting import wait_until
from standins.github import GitHub
from standins.nats_host import Client, SimulatedHost


@pytest.fixture
def closing():
    opened = []
    yield lambda each: (opened.append(each), each)[1]
    for each in opened:
        each.close()


@pytest.fixture
def listener(nats, closing):
    """Makes a client that hears everything in the service's account."""

    def listen():
        client = closing(Client(nats.service_env))
        client.subscribe(">")
        client.drain()
        return client

    return listen


def test_a_command_outlasts_a_restart_of_nats_and_runs_once(new_nats, coding, installation, folder):
    nats = new_nats(tls=True).start()
    thimble = coding(env=nats.service_env, local_workspaces=False)
    host = nats.host("alpha", installation)
    wait_host(thimble, "alpha")
    assert "with TLS" in thimble.json("doctor", "nats")[0]["detail"]
    content = random.randbytes(12 << 20)
    (folder / "large.bin").write_bytes(content)
    script = "!run echo ran >> ~/runs; touch /tmp/waiting; while [ -e /tmp/waiting ]; do sleep 0.05; done;"
    script += " wc -l < ~/runs; find /workspace /tmp ~ -name large.bin -exec sha256sum {} +; touch /tmp/ended"
    client = thimble.popen("ask", "--file", folder / "large.bin", script)
    marker = wait_until(lambda: next(host.state.glob("host/disks/*/tmp/waiting"), None), "the command to run")

    nats.nodes[0].kill()
    marker.unlink()
    wait_until(marker.with_name("ended").exists, "the command to end while NATS is down")
    assert "connecting to NATS" in thimble.run("doctor", "nats", status=1).stdout
    nats.nodes[0].start()

    assert f"1\n{hashlib.sha256(content).hexdigest()}" in client.communicate()[0]
    assert host.joins() == 1


def test_a_host_that_is_cut_off_ends_its_sandboxes_and_joins_again(nats, coding, installation):
    thimble = coding(env=nats.service_env, local_workspaces=False, host_timeout_s=4)
    host = nats.host("alpha", installation)
    wait_host(thimble, "alpha")
    thimble.ask("!run echo kept > ~/note; setsid sleep 1000 > /dev/null 2>&1 &")
    [sleeper] = descendants(host, "sleep")

    nats.nodes[0].kill()
    wait_until(lambda: not sleeper.is_alive(), "the sandbox to end")
    wait_until(lambda: "the service was silent" in host.log(), "the host to say why")

    thimble.configure(host_timeout_s=45)
    nats.nodes[0].start()
    host.wait_joined(2)
    assert "kept" in thimble.ask("!run cat ~/note")


def test_a_host_that_hangs_is_lost_and_starts_afresh(nats, coding, installation):
    thimble = coding(env=nats.service_env, local_workspaces=False, host_timeout_s=4)
    host = nats.host("alpha", installation)
    wait_host(thimble, "alpha")
    thimble.ask("!run echo kept > ~/note; setsid sleep 1000 > /dev/null 2>&1 &")
    [sleeper], [inner] = descendants(host, "sleep"), descendants(host, "thimble-host")

    thimble.configure(host_timeout_s=45)
    os.kill(inner.pid, signal.SIGSTOP)
    host.wait_joined(2)
    assert not sleeper.is_alive() and not inner.is_alive()
    assert "host.lost" in [entry["action"] for entry in thimble.json("history")]
    assert "kept" in thimble.ask("!run cat ~/note")


def test_a_host_gets_no_token_and_runs_code_without_privilege(
    nats, new_thimble, installation, folder, model, closing, listener
):
    github = closing(GitHub(folder / "github"))
    repo = github.add_repo("acme/shop", {"README.md": "# Shop\n"})
    thimble = new_thimble(nats.service_env | github.token_env | model.env).start()
    thimble.grant("acme/shop")
    host = nats.host("alpha", installation)
    wait_host(thimble, "alpha")
    thimble.enable(installation, local_workspaces=False)
    spy = listener()

    thimble.ask("!run echo a-new-line >> README.md")
    thimble.ask("!push Add a line")
    [branch] = repo.branches("thimble/")
    assert "a-new-line" in repo.read(branch, "README.md")

    traffic = b"".join(message.data for message in spy.drain())
    assert b"a-new-line" in traffic
    assert b"PACK" in traffic
    for secret in (github.token_env["THIMBLE_FORGE_TOKEN"], model.key, nats.service_env["THIMBLE_NATS_PASSWORD"]):
        assert secret.encode() not in traffic

    assert descendants(host, "thimble-keeper")
    [worker] = descendants(host, "thimble-host")
    assert "Uid:\t0\t" not in Path(f"/proc/{worker.pid}/status").read_text()
    if os.geteuid() == 0:
        assert Path(f"/proc/{worker.pid}/environ").read_bytes() == b""


def test_one_host_cannot_read_or_speak_for_another(nats, coding, installation, closing, listener):
    thimble = coding(env=nats.service_env, local_workspaces=False)
    other = closing(Client(nats.login("alpha")))
    other.subscribe(">")
    other.drain()
    alpha = closing(SimulatedHost(nats.login("alpha"), installation, capacity=0))
    beta = nats.host("beta", installation)
    for name in ("alpha", "beta"):
        wait_host(thimble, name)
    gate = Gate(thimble, "theirs")
    gate.thimble = beta
    workspace = gate.wait_running().find().parents[1].name
    spy = listener()

    stream = "THIMBLE_host-beta"
    foreign = ["thimble.from.beta", "thimble.to.beta.frames", "thimble.to.beta.control", "thimble.for.beta.frames"]
    foreign += ["thimble.service.beta", "thimble.presence", "thimble.from.*", "$KV.THIMBLE_HOSTS.beta"]
    foreign += [f"$JS.ACK.{stream}.frames.1.1.1.1.0", "$JS.ACK.THIMBLE_host-alpha.service.1.1.1.1.0"]
    foreign += [f"$JS.ACK._.HASH.{stream}.frames.1.1.1.1.0", "$JS.ACK._.HASH.THIMBLE_host-alpha.service.1.1.1.1.0"]
    foreign += [f"$JS.ACK.{stream}.frames.THIMBLE_host-alpha.frames.1.1.0"]
    api = [f"$JS.API.STREAM.{verb}.{stream}" for verb in ("INFO", "MSG.GET", "PURGE", "DELETE")]
    api += [f"$JS.API.CONSUMER.CREATE.{stream}", f"$JS.API.CONSUMER.DELETE.{stream}.frames"]
    sender = closing(Client(nats.login("alpha")))
    for subject in foreign + api:
        sender.publish(subject, b'{"forged": true}', reply="_INBOX.alpha")
        # JetStream answers a write wherever it is asked to. NATS itself refuses some subjects for that.
        if "*" not in subject and not subject.startswith("$JS.ACK"):
            assert sender.request("thimble.from.alpha", b"own", reply=subject)["stream"] == "THIMBLE_host-alpha"
    assert "error" in sender.request("$KV.THIMBLE_HOSTS.alpha", header="Nats-Rollup: all")

    heard = spy.drain()
    assert sum(message.subject == "thimble.from.alpha" and message.data == b"own" for message in heard) > 10
    for message in heard:
        assert b"forged" not in message.data, message
        assert not (message.subject in foreign + api and b"THIMBLE_host-alpha" in message.data), message

    alpha.send_piece(alpha.request_frame("service.git.list", workspace=workspace, url="acme/shop"))
    [refusal] = wait_until(lambda: [reply for reply in alpha.replies if "error" in reply], "a refusal")
    assert "is not the thread's workspace" in refusal["error"]["reason"]

    gate.open()
    assert beta.joins() == 1
    heard = other.drain()
    assert any(message.subject.startswith("thimble.") and b"host.probe" in message.data for message in heard)
    assert [message for message in heard if b"gate-theirs" in message.data or b"passed 4" in message.data] == []


def test_a_host_may_acknowledge_in_both_forms(nats, closing, listener):
    spy, host = listener(), closing(Client(nats.login("alpha")))
    subjects = {
        f"$JS.ACK.{start}THIMBLE_host-alpha.{consumer}.1.1.1.1.0"
        for start in ("", "_.HASH.", "domain.HASH.")
        for consumer in ("frames", "offers")
    }
    for subject in subjects:
        host.publish(subject, b"+ACK")
    host.drain()
    assert subjects <= {message.subject for message in spy.drain()}


def test_a_node_that_freezes_in_the_tls_handshake_is_given_up(new_nats, new_thimble, closing):
    nats = new_nats(tls=True).start()
    thimble = new_thimble(nats.service_env).start()
    wait_until(lambda: "connected to NATS" in thimble.log(), "the service to connect")
    nats.nodes[0].kill()
    frozen, tries = closing(socket.create_server(nats.addresses[0])), []

    def greet():
        with suppress(OSError):
            while True:
                tries.append(closing(frozen.accept()[0]))
                tries[-1].sendall(b'INFO {"tls_required":true,"max_payload":1048576}\r\n')

    threading.Thread(target=greet, daemon=True).start()
    wait_until(lambda: tries, "the service to reconnect")
    assert "TLS handshake" in thimble.run("doctor", "nats", status=1).stdout
    wait_until(lambda: len(tries) > 2, "the service's next try")
    thimble.stop()
    frozen.shutdown(socket.SHUT_RDWR)


def test_a_repeated_piece_counts_once_and_a_lost_or_broken_one_ends_the_session(
    nats, new_thimble, installation, closing
):
    thimble = new_thimble(nats.service_env).start()
    alpha, beta = (closing(SimulatedHost(nats.login(name), installation)) for name in ("alpha", "beta"))
    for host in (alpha, beta):
        wait_host(thimble, host.name)

    with alpha.lock:
        first, second = (alpha.request_frame("place.answer") for _ in range(2))
        alpha.send_piece(first[:20])
        alpha.send_piece(first[:20], number=alpha.sent - 1)
        alpha.send_piece(first[20:])
        alpha.send_piece(first, number=alpha.sent - 1)
        alpha.send_piece(second)
    wait_until(lambda: len(alpha.replies) >= 2, "the replies")
    assert sorted(reply["reply"] for reply in alpha.replies) == [1, 2]

    alpha.send_piece(second, number=alpha.sent + 1)
    beta.send_piece(b"\xff" * 100)
    assert "lost a part" in wait_until(lambda: alpha.ended, "alpha to be dismissed")
    assert "broke the protocol" in wait_until(lambda: beta.ended, "beta to be dismissed")

    gamma = closing(Client(nats.login("gamma")))
    for record in (b"", b"[", b"[]", json.dumps({"ticket": "x", "session": -1, "spares": 7}).encode()):
        gamma.request("$KV.THIMBLE_HOSTS.gamma", record)
    closing(SimulatedHost(nats.login("gamma"), installation))
    wait_host(thimble, "gamma")


def test_a_host_says_why_it_cannot_join(new_nats, installation, folder):
    nats = new_nats(tls=True).start()
    host = nats.new_host("alpha", installation)
    proper = host.env
    for change, complaint in [
        ({"THIMBLE_NATS_URL": ""}, "THIMBLE_NATS_URL is not set"),
        ({"THIMBLE_NATS_PASSWORD": ""}, "needs THIMBLE_NATS_USER and THIMBLE_NATS_PASSWORD"),
        ({"THIMBLE_NATS_PASSWORD": nats.login("beta")["THIMBLE_NATS_PASSWORD"]}, "bad_credentials"),
        (nats.service_env, "is this host's name"),
        ({"THIMBLE_NATS_CA_FILE": str(folder / "absent.pem")}, "absent.pem"),
        ({"THIMBLE_STATE_DIR": str(folder / "empty")}, "thimble sandbox install"),
    ]:
        host.env = proper | change
        assert complaint in host.run("host", status=1).stderr


def test_tls_checks_the_authority_and_the_name(new_nats, new_thimble, folder):
    nats = new_nats(tls=True)

    def problem(**changes):
        done = new_thimble(nats.service_env | changes).run("doctor", "nats", "--json", status=None)
        [check] = json.loads(done.stdout)
        return check["problem"] and check["problem"]["next"]

    make_certificates(folder, ["IP:127.0.0.1"])
    nats.start()
    assert not problem()
    assert "certificate" in problem(THIMBLE_NATS_CA_FILE=str(folder / "ca.pem"))
    assert "certificate" in problem(THIMBLE_NATS_CA_FILE="")

    make_certificates(nats.settings, ["IP:127.0.0.9", "DNS:nats.example.org"])
    nats.nodes[0].restart()
    assert "certificate" in problem()


def test_tls_is_never_given_up(nats, new_thimble):
    url = nats.env["THIMBLE_NATS_URL"].replace("nats://", "tls://")
    said = new_thimble(nats.service_env | {"THIMBLE_NATS_URL": url}).run("doctor", "nats", status=1).stdout
    assert "secure connection" in said.lower()


@pytest.mark.slow
def test_a_name_serves_one_machine_and_an_account_one_service(nats, new_thimble, installation):
    thimble = new_thimble(nats.service_env).start()
    first = nats.host("alpha", installation)
    second = nats.new_host("alpha", installation).spawn()
    wait_until(lambda: "still holds this name" in second.log(), "the second machine to be refused")
    rival = new_thimble(nats.service_env).start()
    wait_until(lambda: "another Thimble service" in rival.run("doctor", "nats", status=1).stdout, "its refusal")
    rival.stop()
    assert (first.joins(), second.joins()) == (1, 0)

    first.stop()
    second.wait_joined()
    thimble.kill()
    thimble.start()
    second.wait_joined(2)

    nats.withdraw("alpha")
    assert second.process.wait(60) == 1
    assert "bad_credentials" in second.log()
    second.process = None


@pytest.mark.slow
def test_hosts_join_again_when_nats_has_lost_its_data(nats, coding, installation):
    thimble = coding(env=nats.service_env, local_workspaces=False, host_timeout_s=10)
    host = nats.host("alpha", installation)
    wait_host(thimble, "alpha")
    thimble.ask("!run echo kept > ~/note")
    nats.nodes[0].kill()
    (nats.settings / "data0").rename(nats.settings / "lost")
    nats.nodes[0].start()
    host.wait_joined(2)
    assert "kept" in thimble.ask("!run cat ~/note")
