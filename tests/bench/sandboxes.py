"""The cost of isolation, measured at the host protocol."""

import itertools
import json
import os
import socket
import struct
import subprocess
import time

from bench.figures import MB, Figure, interleave, timed
from bench.stage import resident_bytes
from fixtures.workspaces import descendants
from harness.service import CLEAN_ENV, PROGRAM, give_to_worker

# As the service starts a workspace by default: with a gateway, and every limit.
LIMITS = {"memory_mb": 4096, "max_processes": 1024, "cpu_percent": 400, "disk_mb": 8192, "min_free_disk_mb": 1024}
ALLOWANCE = {"version": 0, "hosts": [], "limits": LIMITS}
BUBBLEWRAP = "bwrap --unshare-all --die-with-parent --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp true"
FEW, MANY = 25, 250


class Host:
    def __init__(self, stage):
        folder = stage.folder()
        give_to_worker(folder)
        self.socket, theirs = socket.socketpair()
        with theirs:
            command = [PROGRAM.parent / "libexec/thimble/thimble-host", folder, stage.installation, folder / "none"]
            self.process = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", *command], stdin=theirs, env={}
            )
        self.stream = self.socket.makefile("rb")
        self.ids = itertools.count(1)
        stage.closing(self)
        self.call("host.status")

    def close(self):
        self.socket.shutdown(socket.SHUT_RDWR)
        self.process.wait(120)

    def call(self, op, **args):
        request = json.dumps({"id": next(self.ids), "op": op, "timeout_ms": 120_000, "args": args}).encode()
        self.socket.sendall(struct.pack(">II", len(request), 0) + request)
        text, data = (self.stream.read(size) for size in struct.unpack(">II", self.stream.read(8)))
        reply = json.loads(text)
        assert "result" in reply and not data, reply
        return reply["result"]

    def start(self, name):
        assert self.call("workspace.start", workspace=name, **ALLOWANCE)["started"]

    def run_true(self, name):
        assert self.call("guest.run", workspace=name, script="true")["status"] == 0

    def private_bytes(self):
        return resident_bytes([process.pid for process in descendants(self)], "RssAnon")


def spawn(command):
    words = command.split()
    assert os.waitpid(os.posix_spawnp(words[0], words, CLEAN_ENV), 0)[1] == 0, command


def command(stage):
    host = Host(stage)
    host.start("one")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    runtime = stage.process("node", stage.baselines / "runtime.mjs", cwd=stage.folder(), **pipes)

    def through_runtime():
        print("true", file=runtime.stdin, flush=True)
        return float(runtime.stdout.readline())

    through_runtime()
    ours, bare, library = [], [], []
    for _ in range(stage.rounds * 3):
        library.append(through_runtime())
        pair = interleave(30, lambda: timed(host.run_true, "one"), lambda: timed(spawn, "bash -c true"))
        ours += pair[0]
        bare += pair[1]
    runtime.stdin.close()
    runtime.wait(60)
    yield Figure("A command; bare `bash -c true`", ours, bare, within=2.5)
    yield Figure("A command; sandbox-runtime as a library", ours, library, faster=50)


def start(stage):
    host = Host(stage)
    names = map(str, itertools.count())

    def ours():
        name = next(names)
        seconds = timed(host.start, name)
        host.call("workspace.sleep", workspace=name)
        # Threads do not begin back to back, and the kernel takes a moment to dismantle namespaces.
        time.sleep(0.05)
        return seconds

    def bare():
        seconds = timed(spawn, BUBBLEWRAP)
        time.sleep(0.05)
        return seconds

    yield Figure("Starting an empty workspace; bare bubblewrap", *interleave(stage.rounds * 10, ours, bare), within=3)


def many(stage):
    host = Host(stage)
    names = [str(number) for number in range(MANY)]
    for name in names[:FEW]:
        host.start(name)
    few, crowd, each = [], [], []

    def commands():
        # Spread over a few seconds, so that the host's periodic checks are part of what is measured.
        time.sleep(1)
        return [(time.sleep(0.02), timed(host.run_true, name))[1] for name in names[:FEW] * 3]

    for _ in range(stage.rounds):
        few += commands()
        for name in names[FEW:]:
            host.start(name)
        crowd += commands()
        each.append(host.private_bytes() / MANY)
        for name in names[FEW:]:
            host.call("workspace.sleep", workspace=name)
    yield Figure(f"Private memory for each of {MANY} idle workspaces", each, at_most=1 * MB, unit="bytes")
    yield Figure(f"A command among {MANY} workspaces; among {FEW}", crowd, few, within=1.5)
