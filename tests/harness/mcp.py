"""The MCP project's own programs: its reference server, and its conformance suite."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from harness.service import CLEAN_ENV
from harness.shared import from_conda_forge, from_npm
from harness.waiting import free_port, wait_until

EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"
# The release tagged "latest" lacks the stateless revision.
CONFORMANCE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
# Stands as the suite's client until the test, which has the real one, is done.
HAND_OVER = """#!/bin/sh
cd "$(dirname "$0")" && printf '%s\\n%s' "$1" "$MCP_CONFORMANCE_CONTEXT" >partial && mv partial asked && cat done
"""


def packages():
    return from_npm(EVERYTHING, CONFORMANCE)


def node_command(program):
    """The suite needs Node 22."""
    node = from_conda_forge("nodejs", "22", program="node", alone=False)
    return [node, "--require", Path(__file__).with_name("loopback.cjs"), packages() / "node_modules/.bin" / program]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Everything:
    """Its tools get-env and gzip-file-as-resource must not be called: the second fetches from the internet."""

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"

    def __enter__(self):
        command = [*node_command("mcp-server-everything"), "streamableHttp"]
        env = CLEAN_ENV | {"PORT": str(self.port)}
        self.process = subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT)
        wait_until(lambda: listens(self.port) or self.process.poll() is not None, "the reference server")
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()


def required_scenarios(version):
    """The client scenarios that the suite's list for that revision scores."""
    text = (packages() / f"node_modules/@modelcontextprotocol/conformance/requirements/{version}.yaml").read_text()
    lines = text.split("\nclient:\n")[1].split("\nnot_scored:")[0].splitlines()
    return [line.split()[1] for line in lines if line.startswith("  - ")]


@contextmanager
def conformance_scenario(folder, scenario, version):
    """Gives the scenario's URL and context. At the end, the suite must have found no failure and no warning."""
    folder.mkdir()
    (folder / "client").write_text(HAND_OVER)
    (folder / "client").chmod(0o755)
    os.mkfifo(folder / "done")
    options = ["--command", folder / "client", "--scenario", scenario, "--spec-version", version, "--timeout", "120000"]
    command = [*node_command("conformance"), "client", *options, "--output-dir", folder / "results"]
    with (folder / "log").open("w") as log:
        suite = subprocess.Popen(command, env=CLEAN_ENV, cwd=folder, stdout=log, stderr=log)
    try:
        wait_until(lambda: (folder / "asked").exists() or suite.poll() is not None, "the scenario to start")
        assert suite.poll() is None, (folder / "log").read_text()
        url, context = (folder / "asked").read_text().split("\n", 1)
        try:
            yield url, json.loads(context or "{}")
        finally:
            (folder / "done").write_text("")
        status = suite.wait(60)
    finally:
        suite.kill()
        suite.wait()
    checks = [check for path in folder.glob("results/**/checks.json") for check in json.loads(path.read_text())]
    assert [check for check in checks if check["status"] in ("FAILURE", "WARNING")] == []
    assert any(check["status"] == "SUCCESS" for check in checks)
    assert status == 0, (folder / "log").read_text()
