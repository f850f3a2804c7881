"""The service as a whole: what a long read costs others, and what it holds when idle."""

import os
import threading
import time
from statistics import quantiles

from bench.figures import MB, Figure, interleave
from bench.grants import processor_seconds
from bench.stage import resident_bytes
from harness.waiting import wait_until
from standins.github import GitHub
from standins.slack import Slack

HISTORY_ROWS, EVENTS = 500_000, 300
MAX_THREADS = 16
# What this row measures for version 0.1.0 on Debian 12.
RELEASED_BYTES = 17.7 * MB
# What the row `idle` measured before there were mentions and schedules, and what those may add.
IDLE_BYTES, ALLOWED_BYTES = 18.7 * MB, 5 * MB
QUIET_REPOS, SCHEDULES = 200, 100
# Long enough for the store to close its idle readers.
SETTLE_S = 8

FILL = f"""
WITH n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {HISTORY_ROWS})
INSERT INTO history (at_ms, thread, actor, action, subject, outcome, rules_version)
SELECT unixepoch() * 1000, i / 30, 'slack:U01', 'bash', 'npm test -- --grep case' || i, 'done', 1 FROM n
"""


class Acknowledgements:
    """Times events that the service stores before it acknowledges them: replies in threads that it may be part of."""

    def __init__(self, slack):
        self.slack, self.arrived = slack, threading.Event()
        self.thread = slack.mention("help")
        self.thread.wait_for("!run")
        acknowledge = slack.sockets.acknowledge

        def note(envelope):
            self.arrived_at = time.perf_counter()
            acknowledge(envelope)
            self.arrived.set()

        slack.sockets.acknowledge = note

    def one(self):
        time.sleep(0.005)
        self.arrived.clear()
        began = time.perf_counter()
        self.thread.reply("<@U02> what do you think?")
        assert self.arrived.wait(30)
        return self.arrived_at - began

    def percentile_99(self):
        return quantiles([self.one() for _ in range(EVENTS)], n=100)[98]


def search(stage):
    slack = stage.closing(Slack())
    thimble = stage.thimble(slack.env)
    with thimble.store() as store:
        store.execute(FILL)
    slack.wait_connected()
    acknowledgements = Acknowledgements(slack)

    def while_searching():
        done = threading.Event()

        def keep_searching():
            while not done.is_set():
                thimble.run("history", "--search", "no such text")

        searcher = threading.Thread(target=keep_searching)
        searcher.start()
        try:
            return acknowledgements.percentile_99()
        finally:
            done.set()
            searcher.join()

    samples = interleave(stage.rounds, while_searching, acknowledgements.percentile_99)
    work = f"Slack's acknowledgement, 99th percentile, during a search of {HISTORY_ROWS:,} history rows; idle"
    yield Figure(work, *samples, within=2)


def idle(stage):
    slack = stage.closing(Slack())
    github = stage.closing(GitHub(stage.folder() / "github"))
    github.add_repo("acme/shop", {"README.md": "# Shop\n"})
    thimble = stage.thimble(slack.env | github.app_env)
    thimble.grant("acme/shop")
    thimble.enable(stage.installation, spares=False)
    threads, memory = [], []
    for start in range(stage.rounds):
        thimble.stop()
        thimble.start()
        slack.wait_connected(start + 2)
        wait_until(lambda: thimble.json("sandbox", "status")["status"] == "On", "the sandbox to be on")
        time.sleep(SETTLE_S)
        threads.append(len(os.listdir(f"/proc/{thimble.process.pid}/task")))
        memory.append(resident_bytes([thimble.process.pid], "VmRSS"))
    yield Figure("Threads of the idle service", threads, at_most=MAX_THREADS, unit="threads")
    yield Figure("Its memory, against that of version 0.1.0", memory, at_most=RELEASED_BYTES, unit="bytes")


def quiet(stage):
    slack = stage.closing(Slack())
    github = stage.closing(GitHub(stage.folder() / "github"))
    thimble = stage.thimble(slack.env | github.app_env)
    for number in range(QUIET_REPOS):
        thimble.grant(github.add_repo(f"acme/repo-{number}", {"README.md": f"# {number}\n"}).name)
    when = f"every day at {(time.gmtime().tm_hour + 12) % 24}:00"
    for number in range(SCHEDULES):
        task = ["--task", "Update the dependencies.", "--repo", f"acme/repo-{number}"]
        thimble.run("schedule", "add", f"update-{number}", *task, "--when", when, "--channel", "C01")
    thimble.enable(stage.installation, spares=False)
    thimble.stop()
    thimble.start()

    def await_round():
        """Returns once each repository has been polled again."""
        first, polled = len(github.requests), set()
        while len(polled) < QUIET_REPOS:
            time.sleep(1)
            polled = {each.path for each in github.requests[first:] if each.path.endswith("/issues")}

    await_round()
    shares, memory, counted = [], [], []
    for _ in range(stage.rounds):
        began, used, first = time.monotonic(), processor_seconds(thimble), len(github.requests)
        await_round()
        shares.append(round(100 * (processor_seconds(thimble) - used) / (time.monotonic() - began), 2))
        memory.append(resident_bytes([thimble.process.pid], "VmRSS"))
        counted.append(sum(each.status not in (0, 304) for each in github.requests[first:]))
    assert counted == [0] * stage.rounds, f"quiet polls cost rate limit: {counted}"
    work = f"Processor time of the idle service, with {QUIET_REPOS} quiet repositories and {SCHEDULES} schedules"
    yield Figure(work, shares, at_most=1, unit="% of a core")
    yield Figure("Its memory", memory, at_most=IDLE_BYTES + ALLOWED_BYTES, unit="bytes")
