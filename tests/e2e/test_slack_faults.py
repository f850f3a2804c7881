"""Many requests while Slack, the model and the service all keep failing. THIMBLE_TEST_SEED picks other faults."""

import os
import random
import re
import time
from collections import Counter

import pytest

from fixtures.slack import QUICK
from harness.waiting import wait_until
from standins.model import Fault, call

SEED = int(os.environ.get("THIMBLE_TEST_SEED", 1))
REQUESTS_PER_THREAD = 10


def answer_what_is_open(conversation):
    """One reply names every request that has none yet, since a request may steer the turn of an earlier one."""
    answered = re.findall(
        r"answered-(\w+)", " ".join(item.text for item in conversation.items if item.role == "assistant")
    )
    open_requests = [text for text in conversation.messages if text not in answered and not text.startswith("!")]
    for request in (request for request in open_requests if request.startswith("pull")):
        steps = [
            call("write_file", path=f"{request}.txt", content=request),
            call("push", message=request),
            call("open_pull_request", title=request, body="Made under fire."),
        ]
        done = [(result.call.name, result.call.args) for result in conversation.results if not result.is_error]
        for step in (step for step in steps if (step.name, step.args) not in done):
            return step
    return " ".join(f"answered-{request}" for request in open_requests) or "Nothing was asked."


def misbehave(slack, model, chance):
    def pick(*weighted):
        return chance.choices(weighted[::2], weighted[1::2])[0]

    slack.event_delays = lambda event: pick([0], 6, [0, 0.3], 2, [chance.uniform(0, 2)], 2, [1, 1.5], 1)
    slack.random_fault = lambda method, args: pick(None, 90, 429, 1, 500, 3, "lost_reply", 4, "internal_error", 2)
    model.faults = lambda conversation: pick(None, 85, Fault("stall"), 5, Fault("error"), 5, Fault(status=529), 5)


def replies_in(thread):
    """The requests that were answered, and how many commands were reported as cut off."""
    text = "\n".join(thread.texts())
    return Counter(re.findall(r"answered-(\w+)", text)), text.count("`interrupted`")


def command(name, then="sleep 0.3"):
    return f"!run echo {name} &gt;&gt; /workspace/ran; {then}; echo answered-{name}"


@pytest.mark.parametrize(
    ("thread_count", "kills"),
    [(4, 5), pytest.param(50, 50, marks=[pytest.mark.slow, pytest.mark.timeout(3600)])],
)
def test_every_request_is_answered_exactly_once(new_thimble, installation, slack, model, github, thread_count, kills):
    chance = random.Random(SEED)
    repo = github.add_repo("acme/shop", {"README.md": "# Shop\n"})
    thimble = new_thimble(slack.env | model.env | github.app_env).start()
    thimble.name_channels("*")
    thimble.grant("acme/shop")
    thimble.enable(installation)
    thimble.configure(**QUICK | {"slack_retry_ms": 200}, model_idle_s=1, model_retries=50, max_workspaces=thread_count)
    model.respond(answer_what_is_open)
    slack.wait_connected()

    # One command is certain to be cut off.
    threads = {0: slack.mention(command("run0", "sleep 600"))}
    asked = {0: ["run0"]}
    threads[0].wait_for_progress("sleep 600")
    misbehave(slack, model, random.Random(SEED))
    order = ([*range(thread_count)] * REQUESTS_PER_THREAD)[1:]
    chance.shuffle(order)
    kill_after = set(chance.sample(range(len(order)), kills))
    for number, index in enumerate(order):
        names = asked.setdefault(index, [])
        name = ("pull" if len(names) == 3 else chance.choice(["words", "words", "run"])) + str(number + 1)
        names.append(name)
        text = command(name) if name.startswith("run") else name
        if index in threads:
            chance.choice([threads[index].reply, threads[index].mention])(text)
        else:
            threads[index] = slack.mention(text, channel=f"C0{index % 5 + 1}")
        time.sleep(chance.uniform(0, 0.4))  # spreads the requests, and the kills, over the work in hand
        if chance.random() < 0.1:
            slack.sockets.drop()
        if number in kill_after:
            thimble.kill()
            thimble.start()

    def is_answered(index):
        answered, cut_off = replies_in(threads[index])
        return len(answered) + cut_off >= REQUESTS_PER_THREAD

    try:
        wait_until(lambda: all(map(is_answered, threads)), "every answer", timeout=120 + 10 * thread_count)
    finally:
        print({index: (asked[index], threads[index].texts()) for index in threads if not is_answered(index)})

    for thread in threads.values():
        thread.mention("!run echo ran: $(cat /workspace/ran)")
    for index, thread in threads.items():
        ran = Counter(re.findall(r"run\d+", thread.wait_for("ran:", timeout=300).text))
        answered, cut_off = replies_in(thread)
        unanswered = set(asked[index]) - set(answered)
        assert set(answered.values()) == {1} and set(answered) <= set(asked[index]), thread.texts()
        assert len(unanswered) == cut_off and all(name.startswith("run") for name in unanswered), thread.texts()
        assert set(ran.values()) <= {1} and {name for name in answered if name.startswith("run")} <= set(ran)
    assert replies_in(threads[0])[1] >= 1
    assert sorted(pull["title"] for pull in repo.pulls) == sorted(names[3] for names in asked.values())
    assert len(repo.branches("thimble/")) == thread_count

    progress = [post for thread in threads.values() for post in thread.progress()]
    wait_until(lambda: not any(post.buttons for post in progress), "every progress message to end")
    turns = [post.message["metadata"]["event_payload"]["key"].split("-")[1] for post in progress]
    assert len(turns) == len(set(turns))
    print(f"{len(order) + 1} requests, {sum(replies_in(thread)[1] for thread in threads.values())} commands cut off")
