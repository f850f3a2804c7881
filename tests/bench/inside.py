"""Real work in a workspace, against the same work outside."""

import json
import re
import subprocess
import urllib.request
from contextlib import suppress

from bench.figures import Figure, interleave, timed
from bench.stage import shell
from harness.remotes import Remote
from harness.service import PROJECT
from harness.waiting import free_port, wait_until

# What each needs first, and what is timed. Every cache is new.
JOBS = {
    "Cold `npm ci`": ("mv node_modules $(mktemp -d -p .) || true", "npm ci --cache $(mktemp -d -p .)"),
    "Cold `pip install`": (
        "[ -d venv ] || /usr/bin/python3 -m venv venv",
        "venv/bin/pip install -q --no-cache-dir --disable-pip-version-check --target $(mktemp -d -p .) "
        "Flask==3.1.2 requests==2.32.5 pytest==8.4.2",
    ),
    "A test suite (Vitest)": ("[ -d node_modules ] || npm ci", "npx vitest run --dir src"),
}


def serve(stage, files):
    thimble = stage.thimble()
    remote = Remote(stage.folder() / "shop.git", files)
    thimble.grant("acme/shop", remote)
    thimble.enable(stage.installation)
    return thimble, remote.clone


def work(stage):
    thimble, outside = serve(stage, stage.app)
    thimble.run("repo", "recipe", "acme/shop", "setup", "true")

    def seconds(output):
        found = re.search(r"took (\d+) microseconds", output)
        assert found, output
        return int(found[1]) / 1e6

    for title, (prepare, job) in JOBS.items():
        clock = "${EPOCHREALTIME/./}"
        script = f"set -e; {prepare}; sync -f .; began={clock}; {job}; echo took $(({clock} - began)) microseconds"
        samples = interleave(
            stage.rounds,
            lambda script=script: seconds(thimble.ask(f"!run {script}")),
            lambda script=script: seconds(shell(script, outside)),
        )
        yield Figure(f"{title} inside; outside", *samples, within=1.1)


def screenshot(stage):
    thimble, outside = serve(stage, PROJECT / "examples/shop")
    browser = json.loads((stage.installation / "install.json").read_text())["browser"]
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    shell("npm ci", outside)
    vite = outside / "node_modules/.bin/vite"
    stage.process(vite, "--host", "127.0.0.1", "--port", str(port), cwd=outside, stdout=subprocess.DEVNULL)

    def answers():
        with suppress(OSError), urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=5):
            return True

    def ours():
        folder = stage.folder()
        seconds = timed(thimble.run, "ask", "--thread", "main", "--out", folder, "!shot")
        assert list(folder.glob("*.png"))
        return seconds

    def playwright():
        return timed(shell, 'node shot.mjs "$@"', stage.baselines, browser, url, stage.folder() / "shot.png")

    wait_until(answers, "the dev server")
    interleave(1, ours, playwright)
    samples = interleave(stage.rounds * 2, ours, playwright)
    yield Figure("A later `!shot`; a Playwright process", *samples, faster=5)
