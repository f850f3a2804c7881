"""A new thread's first command by way of the model, which answers at once: open_repo, then bash."""

import itertools
import queue
import time
import urllib.request
from statistics import median

from bench.figures import Figure, interleave, timed
from bench.threads import COMMAND, OUTPUT, SAMPLES_PER_ROUND, Team
from standins.model import ModelServer, call

DELAY_S = 0.1


class ModelTeam(Team):
    def __init__(self, stage):
        self.model = stage.closing(ModelServer())
        self.model.respond(self.reply)
        self.outputs = queue.Queue()
        self.delay_s = 0
        super().__init__(stage, self.model.env)
        self.slack.next_fault = self.github.intercept = lambda *_: time.sleep(self.delay_s)

    def reply(self, conversation):
        if conversation.step == 0:
            return call("open_repo", repo="acme/shop")
        if conversation.step == 1:
            return call("bash", command=COMMAND.removeprefix("!run "))
        self.outputs.put((time.perf_counter(), conversation.results[-1].text))
        return OUTPUT

    def first_command(self):
        """From the Slack event until the model has the command's output."""
        self.settle()
        began = time.perf_counter()
        self.slack.mention("Is Vite installed?")
        ended, output = self.outputs.get(timeout=300)
        assert OUTPUT in output, output
        self.slack.outputs.get(timeout=300)
        return ended - began

    def first_commands(self, delay_s=0):
        self.delay_s = delay_s
        return [self.first_command() for _ in range(SAMPLES_PER_ROUND)]

    def one_slow_call(self):
        self.delay_s = DELAY_S
        request = urllib.request.Request(
            f"{self.slack.api.origin}/api/auth.test",
            b"",
            {"Authorization": f"Bearer {self.slack.bot_token}"},
        )
        return timed(lambda: urllib.request.urlopen(request).close())


def first_command(stage):
    team = ModelTeam(stage)

    def baseline():
        team.delay_s = 0
        return team.clones_and_installs(1)

    near, far, clones, calls = interleave(
        stage.rounds, team.first_commands, lambda: team.first_commands(DELAY_S), baseline, team.one_slow_call
    )
    near = list(itertools.chain(*near))
    added = [seconds - median(near) for seconds in itertools.chain(*far)]
    yield Figure("New thread to first output, by the model; clone and `npm ci`", near, clones, faster=100)
    # Two calls, and half of one for noise.
    yield Figure("What 100 ms on every Slack and forge call adds to that; one such call", added, calls, within=2.5)
