"""Real work in a workspace, against the same work outside."""

import json
import re
import subprocess
import time
import urllib.request
from contextlib import suppress
from functools import partial

from bench.figures import Figure, interleave, timed
from bench.stage import shell
from fixtures.sandbox import amend_installation
from harness.certificates import Certificate
from harness.registries import add_registry
from harness.remotes import Remote
from harness.service import PROJECT
from harness.waiting import free_port, wait_until
from standins.model import ModelServer, call
from standins.sandbox_registry import Registry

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


def serve(stage, files, env=None):
    thimble = stage.thimble(env)
    remote = Remote(stage.folder() / "shop.git", files)
    thimble.grant("acme/shop", remote)
    thimble.enable(stage.installation)
    return thimble, remote.clone


def timing(job):
    clock = "${EPOCHREALTIME/./}"
    return f"sync -f .; began={clock}; {job}; echo took $(({clock} - began)) microseconds"


def seconds_in(output):
    found = re.search(r"took (\d+) microseconds", output)
    assert found, output
    return int(found[1]) / 1e6


def work(stage):
    thimble, outside = serve(stage, stage.app)
    thimble.run("repo", "recipe", "acme/shop", "setup", "true")

    def inside(script):
        for file in thimble.state.glob("host/downloads/*/[0-9a-f]*"):
            file.unlink()
        return seconds_in(thimble.ask(f"!run {script}"))

    for title, (prepare, job) in JOBS.items():
        script = f"set -e; {prepare}; {timing(job)}"
        samples = interleave(
            stage.rounds,
            lambda script=script: inside(script),
            lambda script=script: seconds_in(shell(script, outside)),
        )
        yield Figure(f"{title} inside; outside", *samples, within=1.1)


def cached_installs(stage):
    """The gateway's cache is warm and the clients' own are new, as in a new thread."""
    thimble, outside = serve(stage, {"README.md": "# Shop\n"})
    certificate = Certificate(stage.folder(), "registry.test,DNS:localhost", "registry")
    amend_installation(thimble, ca_bundle=str(certificate.path))
    registries = [Registry(name, certificate, delay=0.05).start() for name in ("registry.test", "localhost")]
    packages, wheels = [f"part{number}" for number in range(300)], [f"part{number}" for number in range(15)]
    for registry in registries:
        stage.cleanups.callback(registry.stop)
        for name in packages:
            registry.publish_npm(name, "1.0.0")
        for name in wheels:
            registry.publish_wheel(name, "1.0")
    add_registry(thimble, "npm", registries[0].url)

    def run_inside(script):
        return thimble.ask(f"!run set -e; registry={registries[0].url}; {script}")

    def run_outside(script):
        trust = f"export {{npm_config_cafile,PIP_CERT,REQUESTS_CA_BUNDLE}}={certificate.path}"
        direct = "export {npm_config_noproxy,no_proxy,NO_PROXY}=localhost"
        return shell(f"{trust}; {direct}; registry={registries[1].url}; {script}", outside)

    npm = "--registry $registry --fetch-retries 0 --no-update-notifier --cache $(mktemp -d -p .)"
    jobs = {
        "`npm ci` of 300 packages": (f"npm init -y; npm install {npm} {' '.join(packages)}", f"npm ci {npm}"),
        "`pip install` of 15": (
            "/usr/bin/python3 -m venv venv",
            "venv/bin/pip install -q --no-cache-dir --disable-pip-version-check -i $registry/simple "
            f"--target $(mktemp -d -p .) {' '.join(wheels)}",
        ),
    }
    for title, (prepare, job) in jobs.items():
        for run in run_inside, run_outside:
            run(f"{prepare}; {job}")
        sides = [lambda run=run, job=job: seconds_in(run(timing(job))) for run in (run_inside, run_outside)]
        yield Figure(f"{title}, 50 ms away: cached inside; outside", *interleave(stage.rounds, *sides), faster=1.5)


class TimedModel(ModelServer):
    def accept(self, *request):
        self.arrived = time.perf_counter()
        return super().accept(*request)

    def time_tool(self, thimble, **args):
        """From the model's reply until the request with the result has arrived."""
        began = []
        self.reset()
        self.script(lambda _: began.append(time.perf_counter()) or call("screenshot", **args), "Done.")
        thimble.ask("Go on.")
        result = self.requests[-1].results[-1]
        assert "Kiln" in result.text and len(result.images) == (args.get("look") != "none"), result.text
        return self.arrived - began[0]


def open_page(stage, thimble, model, browser, url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    running = stage.process("node", "open_page.mjs", browser, url, cwd=stage.baselines, **pipes)

    def playwright(command):
        print(command, file=running.stdin, flush=True)
        assert running.stdout.readline() == "done\n"

    click = {"steps": [{"action": "click", "selector": "#add-mug"}], "look": "none"}
    for title, args, command in ("A step", click, "click #add-mug"), ("A picture", {"post": False}, "picture"):
        sides = partial(model.time_tool, thimble, **args, **{"continue": True}), partial(timed, playwright, command)
        interleave(1, *sides)
        samples = interleave(stage.rounds * 2, *sides)
        yield Figure(f"{title} with `continue`; in a running Playwright", *samples, within=1)


def screenshot(stage):
    model = TimedModel()
    stage.cleanups.callback(model.close)
    thimble, outside = serve(stage, PROJECT / "examples/shop", model.env)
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
    yield Figure("A later `!shot`; a Playwright process", *samples, faster=8)
    yield from open_page(stage, thimble, model, browser, url)
