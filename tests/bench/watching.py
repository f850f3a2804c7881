"""Whether following a command on the admin page costs its turn anything, or freezes the page."""

import json

from playwright.sync_api import sync_playwright

from bench.figures import Figure, interleave, timed
from harness.remotes import Remote

# 50 MB in about five seconds, so that the page sees it many times on the way.
COMMAND = "!run for i in $(seq 50); do yes 'a line of a long log' | head -c 1000000; sleep 0.1; done; echo end-$i"
# Opens each running step, and notes how late a timer of 10 ms gets its turn.
WATCH = """
let last = performance.now();
setInterval(() => {
  window.longestPause = Math.max(window.longestPause ?? 0, performance.now() - last);
  last = performance.now();
  document.querySelector("details:has(.live)")?.setAttribute("open", "");
}, 10);
"""


def long_output(stage):
    thimble = stage.thimble()
    thimble.grant("acme/shop", Remote(stage.folder() / "shop.git", {"README.md": "# Shop\n"}))
    thimble.enable(stage.installation)
    thimble.ask("!run true")
    program = json.loads((stage.installation / "install.json").read_text())["browser"]
    pauses = []

    def run():
        assert "end-50" in thimble.ask(COMMAND)

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=program, args=["--no-proxy-server"]).new_page()

        def watched():
            tab.goto(thimble.json("login")["link"])
            tab.get_by_role("link", name="!run true").click()
            tab.get_by_text("Idle").wait_for()
            tab.evaluate(WATCH)
            took = timed(run)
            pauses.append(tab.evaluate("window.longestPause") / 1000)
            tab.goto("about:blank")
            return took

        samples = interleave(stage.rounds, watched, lambda: timed(run))
    yield Figure("A turn whose command prints 50 MB, followed on the admin page; not followed", *samples, within=1.1)
    yield Figure("The page's longest pause meanwhile", pauses, at_most=0.2)
