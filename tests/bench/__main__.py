"""./run bench [ROW...]: Thimble against its baselines, interleaved. docs/reference/benchmark.md explains each row."""

import argparse
import os
import sys
import time

from bench import (
    database,
    grants,
    growth,
    hosts,
    inside,
    large_files,
    mcp,
    model_path,
    pushes,
    receipts,
    sandboxes,
    service,
    threads,
    tools,
    watching,
    web,
)
from bench.figures import HEADING
from bench.stage import Stage, describe_machine

ROWS = {
    "first": threads.first_command_and_waking,
    "model": model_path.first_command,
    "five": threads.five_at_once,
    "database": database.first_test,
    "command": sandboxes.command,
    "start": sandboxes.start,
    "inside": inside.work,
    "cache": inside.cached_installs,
    "screenshot": inside.screenshot,
    "memory": threads.idle_memory,
    "read": large_files.read_file,
    "web": web.reading,
    "tools": tools.reading,
    "mcp": mcp.call,
    "many": sandboxes.many,
    "steps": growth.steps,
    "store": growth.store,
    "search": service.search,
    "watch": watching.long_output,
    "idle": service.idle,
    "quiet": service.quiet,
    "grants": grants.many_grants,
    "forge": pushes.forge_calls,
    "gitlab": pushes.gitlab_calls,
    "push": pushes.growth,
    "receipt": receipts.after_a_push,
    "remote": hosts.remote,
    "hosts": hosts.hosts,
}


def main():
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument("--rounds", type=int, default=3, help="how often each side takes its turn (3)")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]}; there are {', '.join(ROWS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    began = time.monotonic()
    print(f"{describe_machine()}\nLoad average at the start: {os.getloadavg()[0]:.2f}\n\n{HEADING}", flush=True)
    with Stage(options.rounds) as stage:
        for name in options.rows or ROWS:
            with stage.row():
                for figure in ROWS[name](stage):
                    print(figure.line(name), flush=True)
    print(f"\nEach figure is the median (least to most, number of samples). It took {time.monotonic() - began:.0f} s.")


sys.exit(main())
