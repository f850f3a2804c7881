"""The guest's own protocol, spoken to it in a plain bubblewrap: what no tool reaches directly."""

import json
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from harness.service import CLEAN_ENV, PROGRAM
from harness.waiting import wait_until

GUEST = PROGRAM.parent / "libexec/thimble/guest/thimble-guest"

FRAMES = """#!/usr/bin/python3
import json, os, socket, struct, subprocess, sys
def send(peer, message, data=b""):
    text = json.dumps(message).encode()
    peer.sendall(struct.pack(">II", len(text), len(data)) + text + data)
def receive(peer):
    sizes = struct.unpack(">II", peer.recv(8, socket.MSG_WAITALL))
    return json.loads(peer.recv(sizes[0], socket.MSG_WAITALL)), peer.recv(sizes[1], socket.MSG_WAITALL)
"""
BROWSER = """
peer = socket.socket(fileno=3)
child = subprocess.Popen(["sleep", "600"])
while True:
    request, data = receive(peer)
    if request["op"] == "browser.crash":
        sys.exit("out of pixels")
    send(peer, {"reply": request["id"], "result": {"pid": os.getpid(), "child": child.pid}}, data[::-1])
"""
CLIENT = """
peer = socket.socket(socket.AF_UNIX)
peer.connect("/run/thimble/guest.sock")
send(peer, {"id": 1, "op": sys.argv[1], "args": {"n": 7}, "timeout_ms": 60000}, b"up")
print(receive(peer))
"""


class Guest:
    def __init__(self, folder):
        programs = folder / "bin"
        programs.mkdir()
        for name, text in {"thimble-browser": BROWSER, "client": CLIENT}.items():
            (programs / name).write_text(FRAMES + text)
            (programs / name).chmod(0o755)
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(60)
        self.stream = self.socket.makefile("rb")
        self.last_id = 0
        command = ["bwrap", "--unshare-all", "--as-pid-1", "--die-with-parent", "--proc", "/proc", "--dev", "/dev"]
        for path in ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"):
            command += ["--ro-bind-try", path, path]
        for path in ("/tmp", "/workspace", "/run/thimble"):
            command += ["--dir", path]
        command += ["--ro-bind", programs, "/opt/thimble/bin", "--ro-bind", GUEST, "/guest", "/guest"]
        with theirs:
            self.process = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", *command], stdin=theirs, env=CLEAN_ENV
            )

    def send(self, message, data=b""):
        text = json.dumps(message).encode()
        self.socket.sendall(struct.pack(">II", len(text), len(data)) + text + data)

    def receive(self):
        sizes = struct.unpack(">II", self.stream.read(8))
        return json.loads(self.stream.read(sizes[0])) | {"bytes": self.stream.read(sizes[1])}

    def begin(self, op, data=b"", **args):
        self.last_id += 1
        self.send({"id": self.last_id, "op": op, "args": args, "timeout_ms": 60000}, data)
        return self.last_id

    def call(self, op, data=b"", **args):
        self.begin(op, data, **args)
        reply = self.receive()
        return reply.get("result", reply.get("error")) | {"bytes": reply["bytes"]}

    def run(self, script, data=b"", **args):
        return self.call("guest.run", data, script=script, **args)

    def commands(self):
        return [process["command"] for process in self.call("guest.processes")["processes"]]

    def close(self):
        self.stream.close()
        self.socket.close()
        assert self.process.wait(60) == 0


@pytest.fixture
def guest(folder):
    started = Guest(folder)
    yield started
    started.close()


def test_arguments_input_and_variables_stay_text(guest):
    report = guest.run('printf "%s|" "$1" "$A"; cat; exit 3', b"in\xff", args=["$(x) 'y'"], env={"A": "b c"})
    assert (report["status"], report["output"]) == (3, "$(x) 'y'|b c|in\ufffd")


def test_command_has_only_standard_descriptors_default_signals_and_the_highest_oom_score(guest):
    script = "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; cat /proc/{self,$PPID,1}/oom_score_adj; :"
    own_score = Path("/proc/self/oom_score_adj").read_text().strip()
    words = guest.run(script)["output"].split()
    assert words[:3] == ["0", "1", "2"] and words[3] == "SigBlk:"
    standard_signals = 2**31 - 1
    assert int(words[4], 16) == 0 and int(words[6], 16) & standard_signals == 0
    assert words[7:] == ["1000", own_score, own_score]


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ({}, "invalid"),
        ({"script": "true", "directory": "/nowhere"}, "not_found"),
        ({"script": "true", "env": {"A=B": "c"}}, "invalid"),
        ({"script": "#" * 200000}, "too_large"),
    ],
)
def test_bad_request_is_refused(guest, args, code):
    assert guest.call("guest.run", **args)["code"] == code


def test_tree_that_ignores_signals_and_keeps_forking_is_ended(guest):
    report = guest.run("trap '' TERM; while :; do setsid sleep 603 & sleep 0.02; done", timeout_s=1)
    assert report["refusal"]["code"] == "timed_out"
    assert guest.run("pgrep -cx sleep")["output"] == "0\n"


def test_command_that_kills_its_supervisor_leaves_nothing_and_spares_jobs(guest):
    guest.run("sleep 604", background=True)
    wait_until(lambda: guest.commands() == ["sleep 604"], "the job to start")
    assert guest.run("setsid sleep 605 & kill -9 $PPID; wait")["status"] == 137
    wait_until(lambda: guest.run("pgrep -cx sleep")["output"] == "1\n", "the orphan to be killed")
    assert guest.commands() == ["sleep 604"]


def test_pkill_by_pattern_ends_a_job_as_it_would_anywhere(guest):
    job = guest.run("sleep 606", background=True)["job"]
    wait_until(lambda: guest.commands() == ["sleep 606"], "the job to start")
    assert guest.run("pkill -cf 'sleep 60[6]'")["output"] == "1\n"
    assert guest.call("guest.job", job=job, wait_s=60)["status"] == 143


def test_ports_are_listed_for_both_families(guest):
    serve = "python3 -m http.server"
    guest.run(f"{serve} -b 127.0.0.1 8002 & {serve} -b ::1 8001 &")
    wait_until(lambda: guest.call("guest.ports")["ports"] == [8001, 8002], "both to listen")


def test_service_requests_are_relayed_and_cancelled_when_the_client_goes(guest):
    assert "no operation is named 'guest.ping'" in guest.run("/opt/thimble/bin/client guest.ping")["output"]

    guest.begin("guest.run", script="/opt/thimble/bin/client service.echo")
    request = guest.receive()
    assert (request["op"], request["args"], request["bytes"]) == ("service.echo", {"n": 7}, b"up")
    guest.send({"reply": request["id"], "result": {"m": 8}}, b"down")
    assert "'result': {'m': 8}}, b'down'" in guest.receive()["result"]["output"]

    running = guest.begin("guest.run", script="/opt/thimble/bin/client service.slow")
    request = guest.receive()
    guest.send({"cancel": running})
    assert request["id"] in [guest.receive().get("cancel"), guest.receive().get("cancel")]


def test_browser_starts_on_first_use_and_again_after_it_dies(guest):
    assert guest.run("pgrep -cx sleep")["output"] == "0\n"
    first = guest.call("browser.echo", b"abc")
    assert first["bytes"] == b"cba"
    assert guest.call("browser.echo")["pid"] == first["pid"]
    assert guest.commands() == []

    assert "out of pixels" in guest.call("browser.crash")["reason"]
    assert guest.call("browser.echo")["pid"] != first["pid"]
    assert guest.run(f"kill -0 {first['child']}")["status"] == 1


def test_files_that_are_not_regular_are_refused_without_waiting(guest):
    guest.run("mkfifo pipe; mkdir folder; ln -s loop loop")
    for name in ("pipe", "folder", "loop"):
        assert guest.call("guest.read", path=f"/workspace/{name}")["code"] == "invalid"
        assert guest.call("guest.write", b"x", path=f"/workspace/{name}")["code"] == "invalid"
    assert guest.call("guest.read", path="/workspace/no/such")["code"] == "not_found"
    assert guest.run("ls -A")["output"].split() == ["folder", "loop", "pipe"]
