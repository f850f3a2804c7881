"""The three protocols, set-up mistakes, faults and limits."""

import json
import shutil
import threading

import pytest

from harness.waiting import wait_until
from standins.model import Call, Fault, Reply, call
from standins.model_checks import PLAN, actions_of, every_protocol, usage_of

AT_ONCE = {"retry-after-ms": "1"}


@every_protocol
def test_calls_reasoning_caching_and_cost(model, talker):
    talker.configure(model_prices="*=4,20,0.2,5", model_effort="high")
    model.script(Reply("Planning.", [PLAN, call("no_such_tool")]), PLAN, "Voilà ✅", "Still here.")
    assert talker.ask("Plan it").strip() == "Voilà ✅"
    assert talker.ask("And now?").strip() == "Still here."

    first, *later = model.requests
    assert first.system.startswith("You are Thimble") and "bash" in first.tools
    assert '"high"' in json.dumps(first.body)
    assert later[-1].messages == ["Plan it", "And now?"]
    assert [result.call.name for result in model.results] == ["update_plan", "no_such_tool", "update_plan"]
    assert [request.reasoning_replayed for request in later] == [1, 2, 3]
    assert [request.cached_tokens for request in later] == [request.tokens - 3 for request in model.requests[:-1]]

    usage = usage_of(talker)
    assert usage["input"] + usage["read"] + usage["written"] == sum(request.tokens for request in model.requests)
    assert (usage["read"], usage["output"]) == (sum(request.cached_tokens for request in later), 4 * 50)
    cost = 4 * usage["input"] + 20 * usage["output"] + 0.2 * usage["read"] + 5 * usage["written"]
    assert usage["micros"] == pytest.approx(cost, abs=2)


@every_protocol
def test_passing_faults_are_retried_and_run_no_tool_twice(model, talker):
    busy = [Fault(status=status, headers=AT_ONCE) for status in (408, 429, 500, 529)]
    model.script(Fault("error"), Fault("eof"), *busy, PLAN, Fault("drop"), Fault("error"), "Made it.")
    assert talker.ask("Go").strip() == "Made it."
    assert actions_of(talker).count("update_plan") == 1


def test_silence_is_retried_a_few_times(model, talker):
    talker.configure(model_idle_s=1)
    model.respond(Fault("stall"))
    posted = talker.ask("Go")
    assert "timed_out" in posted and "in 3 tries" in posted and "nothing arrived for 1 s" in posted


def test_a_stream_that_is_held_open_after_its_end(model, talker):
    talker.configure(turn_max_s=60)
    model.script(Reply(calls=[PLAN], hold_open=True), "Done.")
    assert talker.ask("Go").strip() == "Done."


def test_final_failures_are_posted(model, talker):
    talker.configure(model_retries=1)
    for fault, requests, words in [
        (Fault("error"), 2, ["unavailable", "in 2 tries", "Overloaded"]),
        (Fault(status=429, code="enforced_spend_limit_reached"), 1, ["budget_exhausted", "no credit"]),
        (Fault(status=429, headers={"retry-after": "3600"}), 1, ["rate_limited", "a wait of 1 h"]),
        (Fault(status=500, headers={"x-should-retry": "false"}), 1, ["unavailable", "HTTP 500"]),
        (Fault(status=404), 1, ["not_configured", "THIMBLE_MODEL"]),
        (Reply("Half an ans", ending="refusal"), 1, ["model_refused"]),
        (Reply(" \n"), 3, ["empty 3 times"]),
    ]:
        model.reset()
        model.respond(fault)
        posted = talker.ask("Go")
        assert all(word in posted for word in words), posted
        assert len(model.requests) == requests, fault
    model.script("Back.")
    assert talker.ask("Again").strip() == "Back."
    assert "Half an ans" not in model.requests[-1].text


@pytest.mark.parametrize("fault", [Fault("stall"), Fault(status=429, headers={"retry-after": "200"})])
def test_stop_ends_a_wait_for_the_model(model, talker, fault):
    model.script(fault)
    asking = talker.popen("ask", "--thread", "main", "Go")
    wait_until(lambda: model.requests, "the request")
    talker.ask("stop")
    assert "stopped" in asking.communicate(timeout=60)[0].lower()
    model.script("Hello.")
    assert talker.ask("Something else").strip() == "Hello."
    assert "That turn ended early (stopped" in model.requests[-1].text


@every_protocol
def test_a_call_that_is_cut_off_never_runs(model, talker):
    model.respond(Reply(calls=[PLAN, Call("write_file", '{"path": "a", "content": "lo')], ending="cut"))
    assert "`limit_reached`" in talker.ask("Write a lot")
    assert len(model.requests) == 3
    assert "Split the work" in model.requests[1].text
    assert not {"write_file", "update_plan"} & set(actions_of(talker))

    model.script(Reply("The first half", ending="cut"))
    posted = talker.ask("Explain")
    assert "The first half" in posted and "cut off" in posted


def test_a_turn_names_the_limit_that_it_meets(model, talker):
    talker.configure(turn_max_steps=3, turn_max_usd=2)
    model.respond(PLAN)
    posted = talker.ask("Loop")
    assert "`turn_limit_reached`" in posted and "turn_max_steps" in posted
    assert len(model.requests) == 3

    model.respond(Reply(calls=[PLAN], output_tokens=60_000))  # $1.20
    posted = talker.ask("continue")
    assert "`turn_limit_reached`" in posted and "turn_max_usd" in posted
    assert len(model.requests) == 5

    talker.configure(turn_max_s=2)
    model.respond(Fault("stall"))
    posted = talker.ask("continue")
    assert "turn_limit_reached" in posted and "turn_max_s" in posted


def test_the_monthly_budget_is_checked_before_each_request(model, talker):
    talker.configure(model_budget_usd=1)
    model.respond(Reply(calls=[PLAN], output_tokens=60_000))
    assert "budget_exhausted" in talker.ask("Spend")
    assert len(model.requests) == 1


def test_a_pause_ends_the_turn(model, talker):
    paused = threading.Event()
    model.script(lambda _: paused.wait(60) and PLAN)
    asking = talker.popen("ask", "Go")
    wait_until(lambda: model.requests, "the request")
    talker.run("pause")
    paused.set()
    assert "paused" in asking.communicate(timeout=60)[0]
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"THIMBLE_MODEL": ""}, ["THIMBLE_MODEL is not set", "anthropic/ID"]),
        ({"THIMBLE_MODEL": "claude-opus-5-6"}, ["THIMBLE_MODEL is 'claude-opus-5-6'", "anthropic/ID"]),
        ({"THIMBLE_MODEL": "chat/m", "THIMBLE_MODEL_URL": ""}, ["needs THIMBLE_MODEL_URL"]),
        ({"THIMBLE_MODEL_KEY": ""}, ["THIMBLE_MODEL_KEY is not set", "console.anthropic.com"]),
        ({"THIMBLE_MODEL": "openai/m", "THIMBLE_MODEL_KEY": "a-wrong-key"}, ["KEY was refused", "platform.openai.com"]),
    ],
)
def test_a_mistake_in_the_set_up_is_named(model, new_thimble, changes, words):
    thimble = new_thimble(model.env | {"ANTHROPIC_API_KEY": model.key} | changes).start()
    posted = thimble.ask("Hello")
    assert all(word in posted for word in words), posted
    assert "a-wrong-key" not in posted + thimble.log()
    assert not model.requests


def test_secrets_never_reach_the_model(model, talker, folder):
    (folder / "settings.env").write_text(f"{'x' * 380}={model.key}\n")
    model.script(call(model.key), "Seen.")
    talker.ask(f"Is {model.key} right?", "--file", folder / "settings.env")
    assert model.requests[0].messages == ["Is [secret] right?"]
    assert model.key[:14] not in model.requests[-1].text


def test_an_answer_that_cannot_be_posted_is_reported(model, talker):
    files = talker.state / "service/files"
    shutil.rmtree(files, ignore_errors=True)
    files.write_text("not a folder")
    model.script("So long that it must be a file. " * 10_000, "Short.")
    assert "could not be posted" in talker.ask("Go")
    assert talker.ask("Again", thread="other").strip() == "Short."
