"""A call to the reference MCP server, against the official SDK's client."""

import subprocess
from pathlib import Path
from statistics import median

from bench.figures import Figure, interleave
from harness.mcp import Everything, packages
from harness.service import CLEAN_ENV, PROGRAM

CALLS, WARM_UP = 400, 200


def call(stage):
    subprocess.run(["ninja", "-C", PROGRAM.parent, "--quiet", "bench-mcp-call"], check=True, capture_output=True)
    clients = (
        [PROGRAM.parent / "bench-mcp-call"],
        ["node", Path(__file__).parent / "baselines/mcp_call.mjs", packages()],
    )
    with Everything() as server:

        def time_calls(client):
            printed = subprocess.check_output([*client, server.url, str(CALLS)], env=CLEAN_ENV, text=True)
            seconds, answers = zip(*(line.split(" ", 1) for line in printed.splitlines()), strict=True)
            assert set(answers) == {"Echo: hello"}
            return median(map(float, seconds[WARM_UP:]))

        sides = [lambda client=client: time_calls(client) for client in clients]
        interleave(1, *sides)
        samples = interleave(stage.rounds, *sides)
    yield Figure("A call to the reference MCP server; by the official SDK's client", *samples, within=1)
