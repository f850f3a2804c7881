"""Turns that would never end by themselves do end, and turns that are getting somewhere do not."""

import itertools
import threading

import pytest

from harness.waiting import wait_until
from standins.model import Call, Fault, Reply, call
from standins.model_checks import PLAN, posts_of

WARNING = "Do not repeat it"


def turns_of(thimble):
    with thimble.store() as store:
        return [outcome for (outcome,) in store.execute("SELECT outcome FROM turns ORDER BY id")]


def crash_until_it_ends(thimble, arrivals):
    """Kills the service whenever `arrivals` grows. Returns how often, once the first turn has an outcome."""
    for kills in range(10):
        wait_until(lambda kills=kills: arrivals() > kills or any(turns_of(thimble)[:1]), "the step, or the turn's end")
        if turns_of(thimble)[0]:
            return kills
        thimble.kill()
        thimble.start()
    pytest.fail("the turn is resumed for ever")


def test_a_turn_that_crashes_in_a_request_ends(model, talker):
    model.respond(lambda conversation: PLAN if conversation.step < 2 else Fault("stall"))
    asking = talker.popen("ask", "--thread", "main", "Go")
    assert crash_until_it_ends(talker, lambda: len(model.requests) - 2) == 1 + 5
    asking.communicate()
    assert turns_of(talker) == ["failed"] and "`turn_keeps_crashing`" in posts_of(talker)[-1]

    model.respond("Here again.")
    assert talker.ask("Hello").strip() == "Here again."
    assert "turn_keeps_crashing" in model.requests[-1].text


def test_an_interrupted_call_that_is_made_again_is_no_progress(model, coding):
    thimble = coding(env=model.env)
    model.respond(lambda _: call("bash", command="printf x >> /workspace/runs; sleep 60"))
    asking = thimble.popen("ask", "--thread", "main", "Go")

    def runs():
        return sum(path.stat().st_size for path in thimble.state.glob("host/disks/*/workspace/runs"))

    assert crash_until_it_ends(thimble, runs) == 5
    asking.communicate()
    assert "`turn_keeps_crashing`" in posts_of(thimble)[-1]
    model.respond("Here again.")
    assert thimble.ask("Hello").strip() == "Here again."


def test_orderly_restarts_are_not_counted(model, talker):
    talker.configure(drain_s=0)
    model.script(*[Fault("stall")] * 7, "Finished.")
    asking = talker.popen("ask", "Go")
    for restarts in range(7):
        wait_until(lambda restarts=restarts: len(model.requests) > restarts, "the request")
        talker.stop()
        talker.start()
    asking.communicate()
    assert wait_until(lambda: posts_of(talker), "the answer") == ["Finished."]


def test_a_turn_beside_one_that_crashes_goes_on(model, talker):
    """The slow turn has finished no step, so it is one start nearer to its end than the turn that crashes."""
    released = threading.Event()

    def reply(conversation):
        if conversation.messages == ["Slow"]:
            released.wait(60)
            return "Finished."
        return PLAN if conversation.step == 0 else Fault("stall")

    def asked(text):
        return sum(request.messages == [text] for request in model.requests)

    model.respond(reply)
    clients = [talker.popen("ask", "Crash")]
    wait_until(lambda: asked("Crash") == 2, "the second step")
    clients.append(talker.popen("ask", "Slow"))
    wait_until(lambda: asked("Slow"), "the other turn")
    for kills in range(5):
        wait_until(lambda kills=kills: asked("Crash") > kills + 1, "the request")
        talker.kill()
        talker.start()
    with talker.store() as store:
        assert store.execute("SELECT outcome FROM turns WHERE id = 2").fetchall() == [(None,)]
    released.set()
    wait_until(lambda: "Finished." in posts_of(talker), "the other turn's answer")
    for client in clients:
        client.communicate()


LOOPS = {
    "the same call": [call("read_file", path="missing")],
    "reordered": [Call("read_file", '{"path": "a", "repo": "b/c"}'), Call("read_file", '{"repo": "b/c", "path": "a"}')],
    "three in turn": [call("read_file", path=path) for path in "abc"],
    "an unknown tool": [call("frobnicate", n=n) for n in range(30)],
    "malformed": [Call("read_file", '{"path": ' + " " * n) for n in range(30)],
    "several at once": [[call("read_file", path=path) for path in "ab" * 8]],
}


def test_a_model_that_repeats_failed_calls_is_told_and_then_ended(model, talker):
    for name, replies in LOOPS.items():
        model.reset()
        endless = itertools.cycle(replies)
        model.respond(lambda _, endless=endless: next(endless))
        assert "`repeated_failure`" in talker.ask("Go", thread=name), name
        told = [WARNING in request.text for request in model.requests]
        assert 2 < told.index(True) <= 5 and len(told) <= 20, name
    model.respond("Here again.")
    assert talker.ask("Hello", thread=name).strip() == "Here again."


def test_repeats_are_remembered_across_a_restart(model, talker):
    missing = call("read_file", path="missing")
    model.script(*[missing] * 10, Fault("stall"))
    model.respond(missing)
    asking = talker.popen("ask", "Go")
    wait_until(lambda: len(model.requests) == 11, "the stalled request")
    talker.kill()
    talker.start()
    asking.communicate()
    assert "`repeated_failure`" in wait_until(lambda: posts_of(talker), "the end")[0]
    assert len(model.requests) < 16 and model.requests[11].text == model.requests[10].text


def test_repeats_are_remembered_across_summaries(model, talker):
    talker.configure(model_context_tokens=17_000)
    model.respond(Reply("word " * 2000, [call("read_file", path="missing")]))
    assert "`repeated_failure`" in talker.ask("Go")
    summaries = sum(request.wants_summary for request in model.requests)
    assert summaries > 1 and len(model.requests) - summaries == 12


def test_the_same_success_between_failures_hides_no_loop(model, talker):
    endless = itertools.cycle([PLAN, call("read_file", path="missing")])
    model.respond(lambda _: next(endless))
    assert "`repeated_failure`" in talker.ask("Go")
    assert len(model.requests) == 24


def test_a_failing_test_between_edits_and_a_repeated_success_are_no_loop(model, coding):
    thimble = coding(env=model.env)
    rounds = [(call("write_file", path="a", content=str(n)), call("bash", command="false")) for n in range(13)]
    model.script(*itertools.chain(*rounds), *[PLAN] * 13, "Finished.")
    assert thimble.ask("Go").splitlines()[0] == "Finished."
    assert WARNING not in model.requests[-1].text


def test_a_result_is_stored_once(model, coding):
    thimble = coding(env=model.env)
    result = model.run_tool(thimble, "bash", command="echo only-$((6*7))").text
    with thimble.store() as store:
        assert [line.split()[2].strip('"') for line in store.iterdump() if "only-42" in line] == ["steps"]
    model.script("Fine.")
    thimble.ask("Again")
    assert [item.text for item in model.requests[-1].results] == [result]
