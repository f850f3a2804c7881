"""The limits on the admin API, the control socket, the command line and env files."""

import contextlib
import json
import resource
import select
import socket
import struct

import pytest

from fixtures.limits import KIB, MIB, empty_objects, within_memory
from harness.admin import owner_of
from harness.waiting import wait_until


def begin_post(stack, admin, route, length):
    """A request whose body has not begun."""
    connection = stack.enter_context(socket.create_connection(("127.0.0.1", admin.port), timeout=60))
    head = f"POST /api/{route} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {admin.token}\r\n"
    connection.sendall(f"{head}Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n".encode())
    return connection


def first_reply(connections):
    ready = select.select(connections, [], [], 60)[0]
    return ready[0].recv(64 * KIB).decode()


def connect_to_control(stack, thimble):
    connection = stack.enter_context(socket.socket(socket.AF_UNIX))
    connection.connect(str(thimble.state / "service/control.sock"))
    return connection


def test_bodies_and_settings(new_thimble):
    thimble = new_thimble().start()
    owner = owner_of(thimble)
    with within_memory(thimble, 80):
        assert owner.post("config.list", padding=[0] * 249000).status == 200
        refusal = owner.request("POST", "/api/skill.add", empty_objects(2 * MIB))
        assert (refusal.status, refusal.json["error"]["reason"]) == (413, "JSON of more than 250000 values")

        owner.call("config.set", key="public_url", value="https://example.test/" + "x" * 32000)
        assert "longer than 32768 bytes" in owner.post("config.set", key="public_url", value="x" * 900000).body.decode()


def test_uploads_and_requests_at_once(new_thimble):
    thimble = new_thimble().start()
    owner = owner_of(thimble)
    with within_memory(thimble, 80):
        with contextlib.ExitStack() as stack:
            uploads = [begin_post(stack, owner, "file.add", 50 * MIB) for _ in range(6)]
            assert "would pass 256 MiB" in first_reply(uploads)
            assert owner.post("config.list").status == 200
            assert len(select.select(uploads, [], [], 0)[0]) == 1
        with contextlib.ExitStack() as stack:
            assert "more than 256 requests" in first_reply(
                [begin_post(stack, owner, "config.list", 2) for _ in range(300)]
            )
        wait_until(lambda: owner.post("config.list").status == 200, "the requests to be forgotten")


@pytest.mark.slow
def test_clients_that_dawdle_are_dropped(new_thimble):
    thimble = new_thimble().start()
    owner = owner_of(thimble)
    with within_memory(thimble, 80), contextlib.ExitStack() as stack:
        silent, trickling = (begin_post(stack, owner, "config.list", MIB) for _ in range(2))
        endless_head = stack.enter_context(socket.create_connection(("127.0.0.1", thimble.port), timeout=60))
        endless_head.sendall(b"GET / HTTP/1.1\r\nCookie: ")

        def is_answered(connection):
            if select.select([connection], [], [], 0.3)[0]:
                return True
            connection.sendall(b"x")

        wait_until(lambda: is_answered(trickling), "the slow body to be refused")
        assert "less than 16 KiB a second" in first_reply([trickling])
        wait_until(lambda: is_answered(endless_head), "the slow head to be dropped")
        assert select.select([silent], [], [], 60)[0]


@pytest.mark.slow
def test_the_rules_as_a_whole(new_thimble, folder):
    thimble = new_thimble().start()
    rules = json.loads(thimble.run("rules", "export").stdout)
    agent = rules["agents"]["default"] | {"instructions": "x" * 32000}
    rules["agents"] |= {f"agent-{number}": agent for number in range(125)}
    (folder / "rules.json").write_text(json.dumps(rules))
    thimble.run("rules", "apply", folder / "rules.json")
    owner = owner_of(thimble)
    owner.call("rules.apply", document=rules)
    with within_memory(thimble, 160):
        replies = [owner.post("agent.set", name=f"more-{number}", instructions="x" * 32000) for number in range(8)]
        assert replies[0].status == 200, replies[0].body
        assert "the rules would be larger than 4 MiB" in replies[-1].json["error"]["reason"]


def test_the_control_socket(new_thimble):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    thimble = new_thimble().start()
    vast = empty_objects(2 * MIB).encode()
    with within_memory(thimble, 80):
        with contextlib.ExitStack() as stack:
            for frame in (struct.pack(">II", 1 << 31, 0), struct.pack(">II", len(vast), 0) + vast):
                connection = connect_to_control(stack, thimble)
                connection.sendall(frame)
                assert connection.recv(1) == b""
            assert "is over the limit of" in thimble.log() and "more than 250000 values" in thimble.log()
        with contextlib.ExitStack() as stack:
            for _ in range(990):
                connect_to_control(stack, thimble)
            thimble.run("config", "list")
            for _ in range(10):
                connect_to_control(stack, thimble)
            assert "1000 commands are already connected" in thimble.run("config", "list", status=1).stderr
        wait_until(lambda: thimble.run("config", "list", status=None).returncode == 0, "the clients to be forgotten")


def test_files_that_the_command_line_reads(new_thimble, folder):
    thimble = new_thimble().start()
    file = folder / "input"
    file.write_text("\u00a0" * (MIB // 2))
    thimble.run("config", "list", "--env-file", file)
    with file.open("w") as vast:
        vast.truncate(100 << 30)
    for command, limit in [
        (["config", "list", "--env-file"], "1 MiB"),
        (["rules", "apply"], "4 MiB"),
        (["ask", "look", "--file"], "50 MiB"),
    ]:
        for path in (file, "/dev/zero"):
            assert limit in thimble.run(*command, path, status=None).stderr
    file.write_text("x")
    assert "at most 20 files" in thimble.run("ask", "look", *["--file", file] * 21, status=1).stderr
