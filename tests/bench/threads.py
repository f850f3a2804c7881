"""What a person in Slack waits for, with the stand-ins for Slack and GitHub on loopback."""

import itertools
import json
import os
import queue
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from bench.figures import Figure, interleave, timed
from bench.stage import resident_bytes, shell
from fixtures.spares import wait_for_base, wait_for_proof
from fixtures.workspaces import descendants, wait_asleep
from harness.waiting import wait_until
from standins.github import GitHub
from standins.slack import Slack

COMMAND = "!run test -x node_modules/.bin/vite && echo ready-$((6*7))"
OUTPUT = "ready-42"
SAMPLES_PER_ROUND = 3


class TimedSlack(Slack):
    def __init__(self, output=OUTPUT):
        super().__init__()
        self.output = output
        self.outputs = queue.Queue()

    def add_own(self, channel, message):
        if self.output in json.dumps(message):
            self.outputs.put(time.perf_counter())
        return super().add_own(channel, message)

    def time_to_outputs(self, *senders):
        """From the first event to the last command's output."""
        began = time.perf_counter()
        for send in senders:
            send()
        return max(self.outputs.get(timeout=300) for _ in senders) - began


class Team:
    """A service on Slack and GitHub. It does not pace itself to Slack's limit of one message a second."""

    def __init__(self, stage, env=None, app=None, command=COMMAND, output=OUTPUT):
        self.stage, self.command = stage, command
        self.slack = stage.closing(TimedSlack(output))
        self.github = stage.closing(GitHub(stage.folder() / "github"))
        self.github.add_repo("acme/shop", app or stage.app)
        self.thimble = stage.thimble(self.slack.env | self.github.app_env | (env or {}))
        self.thimble.grant("acme/shop")
        self.thimble.enable(stage.installation, spares=True, early_start=True, slack_pacing=False)
        self.thimble.configure(slack_messages_per_min=0)
        self.spares = self.thimble.json("config", "get", "spare_count")["value"]
        self.slack.wait_connected()
        self.threads = []
        wait_for_proof(self.thimble, timeout=600)

    @property
    def clone_url(self):
        token = self.github.token_env["THIMBLE_FORGE_TOKEN"]
        return self.github.token_env["THIMBLE_FORGE_URL"].replace("://", f"://x-access-token:{token}@")

    def settle(self):
        wait_for_base(self.thimble, timeout=600, spares=self.spares)
        os.sync()

    def begin(self):
        self.threads.append(self.slack.mention(self.command))

    def new_threads(self, count):
        self.settle()
        return self.slack.time_to_outputs(*[self.begin] * count)

    def wake(self, thread):
        self.settle()
        self.thimble.configure(idle_sleep_s=1)
        wait_asleep(self.thimble)
        self.thimble.configure(idle_sleep_s=300)
        return self.slack.time_to_outputs(lambda: thread.reply(COMMAND))

    def clones_and_installs(self, count):
        self.settle()
        url = self.clone_url
        script = 'git clone -q --depth 1 "$1/acme/shop.git"; cd shop; npm ci --cache ../cache'
        with ThreadPoolExecutor(count) as pool:
            return max(
                pool.map(lambda folder: timed(shell, script, folder, url), [self.stage.folder() for _ in range(count)])
            )


def first_command_and_waking(stage):
    team = Team(stage)

    def ours():
        firsts = [team.new_threads(1) for _ in range(SAMPLES_PER_ROUND)]
        return firsts, [team.wake(thread) for thread in team.threads[-SAMPLES_PER_ROUND:]]

    rounds, baseline = interleave(stage.rounds, ours, lambda: team.clones_and_installs(1))
    firsts, wakes = (list(itertools.chain(*each)) for each in zip(*rounds, strict=True))
    yield Figure("New thread to first output; clone and `npm ci`", firsts, baseline, faster=100)
    yield Figure("Waking a sleeping thread; the same", wakes, baseline, faster=200)


def five_at_once(stage):
    team = Team(stage)
    samples = interleave(stage.rounds, lambda: team.new_threads(5), lambda: team.clones_and_installs(5))
    yield Figure("Slowest of five new threads; five clones and installs", *samples, faster=10)


def idle_memory(stage):
    """Pages that the service's processes share are counted once for each, which is against it."""
    slack = stage.closing(Slack())
    github = stage.closing(GitHub(stage.folder() / "github"))
    github.add_repo("acme/shop", {"README.md": "# Shop\n"})
    thimble = stage.thimble(slack.env | github.app_env)
    thimble.grant("acme/shop")
    thimble.enable(stage.installation, spares=True)
    wait_for_base(thimble)
    starts = itertools.count(2)

    def ours():
        thimble.stop()
        thimble.start()
        slack.wait_connected(next(starts))
        wait_until(lambda: thimble.json("sandbox", "status")["status"] == "On", "the sandbox to be on")
        return resident_bytes([thimble.process.pid, *(process.pid for process in descendants(thimble))], "VmRSS")

    def bolt():
        script = "require('@slack/bolt'); console.log('loaded'); process.stdin.resume()"
        node = stage.process("node", "-e", script, cwd=stage.baselines, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert node.stdout.readline() == "loaded\n"
        return resident_bytes([node.pid], "VmRSS")

    samples = interleave(stage.rounds, ours, bolt)
    yield Figure("Memory of the idle service and host; Bolt in Node", *samples, within=0.5, unit="bytes")
