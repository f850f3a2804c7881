"""How long a push waits for its receipt."""

import itertools
import os
import time

from bench.figures import Figure, interleave, timed
from fixtures.git import shell
from fixtures.spares import wait_for_base, wait_for_proof
from fixtures.workspaces import descendants
from harness.waiting import wait_until
from standins.github import GitHub

# Quick on the default branch, or the recipe's proof would be running it too.
LONG_CHECK = "#!/bin/sh\n[ -e slow ] || exit 0\ncp /bin/sleep /tmp/long-check; exec /tmp/long-check 600\n"


class Project:
    """The web app, with spares, and one thread that pushes to it."""

    def __init__(self, stage):
        self.github = stage.closing(GitHub(stage.folder() / "github"))
        self.github.add_repo("acme/shop", stage.app)
        self.thimble = stage.thimble(self.github.app_env)
        self.thimble.grant("acme/shop")
        self.thimble.enable(stage.installation, spares=True, receipts=True)
        self.spares = self.thimble.json("config", "get", "spare_count")["value"]
        wait_for_proof(self.thimble, timeout=600)
        self.settle()
        self.thimble.ask("!repo acme/shop", thread="main")

    def settle(self):
        wait_for_base(self.thimble, timeout=600, spares=self.spares)
        os.sync()

    def push_to_receipt(self):
        shell(self.thimble, "echo '// More' >>src/Orders.jsx")
        self.settle()
        began = time.perf_counter()
        posted = self.thimble.ask("!push Change", thread="main")
        elapsed = time.perf_counter() - began
        assert "Receipt: passed" in posted, posted
        return elapsed

    def check_alone(self):
        self.settle()
        return timed(shell, self.thimble, "npm test")


def after_a_push(stage):
    project = Project(stage)
    thimble, numbers = project.thimble, itertools.count()
    samples = interleave(stage.rounds, project.push_to_receipt, project.check_alone)
    yield Figure("From `!push` to its receipt; the check alone", *samples, within=1.4)

    project.github.add_repo("acme/slow", {".thimble/check": LONG_CHECK})
    thimble.grant("acme/slow")

    def beside_a_long_check():
        thread = f"slow-{next(numbers)}"
        thimble.ask("!repo acme/slow", thread=thread)
        push = "!run touch slow; git add slow; git commit -m Slow; git push origin HEAD"
        with thimble.popen("ask", "--thread", thread, push):
            try:
                wait_until(lambda: descendants(thimble, "long-check"), "the long check to run")
                return project.push_to_receipt()
            finally:
                thimble.ask("stop", thread=thread)
                wait_until(lambda: not descendants(thimble, "long-check"), "the long check to end")

    samples = interleave(stage.rounds, beside_a_long_check, project.push_to_receipt)
    yield Figure("The same beside another thread's ten-minute check; alone", *samples, within=1.5)
