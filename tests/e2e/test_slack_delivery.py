"""What Thimble says: answers and progress, under faults and kills."""

import json
import threading

import pytest

from fixtures.slack import Hold, wait_seen
from harness.waiting import wait_until
from standins.model import Reply, call
from standins.slack import ANN, BOB, GUEST

pytestmark = pytest.mark.usefixtures("chat")

PROSE = "\n\n".join(
    f"Paragraph {number} has **bold** text and a [link](https://x.test/{number})." for number in range(40)
)
CODE = "\n".join(f"    total_{number} = price({number}) * 2 if a < b else 0  # ünïcode" for number in range(200))
LONG_ANSWER = f"{PROSE}\n\n```python\n{CODE}\n```\n\nThe end."


def without_fences(text):
    return [line for line in text.splitlines() if line and not line.startswith("```")]


def settle(thread):
    """Returns what was posted before a further request, whose answer shows that all of it has been delivered."""
    thread.mention("anything else?")
    thread.wait_for("re: anything else?")
    return thread.texts()[:-1]


def test_a_long_answer_is_split_cleanly(slack, model):
    assert len(LONG_ANSWER) > 13000
    model.script(LONG_ANSWER)
    thread = slack.mention("explain")
    thread.wait_for("The end.")
    parts = thread.texts()
    assert len(parts) > 1 and all(part.count("```python\n") == part.count("```") / 2 == 1 for part in parts)
    assert without_fences("\n".join(parts)) == without_fences(LONG_ANSWER)
    assert {block["type"] for post in thread.posts() for block in post.message["blocks"]} == {"markdown"}


def test_nothing_pings_or_unfurls(slack, model):
    noise = "<!channel> <@U02> @here <!subteam^S1> `<!everyone>` https://x.test/?leak=1"
    plan = call("update_plan", steps=[{"title": noise, "status": "pending"}])
    model.script(Reply(noise, [plan]), hold := Hold(noise))
    thread = slack.mention("be loud")
    thread.wait_for_progress("leak")
    hold.release()
    assert thread.wait_for("leak").text.replace("\u2060", "") == noise
    thread.wait_for_progress("Done")

    model.script("." * 9000)
    room = len(slack.mention("how long is a part?").wait_for("...").text)
    model.script("@here".rjust(room, ".") + "doc" * 100)
    assert slack.mention("cut a word").wait_for("...").text.endswith("@\u2060here")
    assert slack.violations == []


def test_markdown_that_slack_rejects_goes_as_plain_text(slack, model):
    slack.fail("chat.postMessage", "msg_blocks_too_many", when="Paragraph 0")
    model.script(LONG_ANSWER)
    thread = slack.mention("explain")
    thread.wait_for("The end.")
    assert without_fences("\n".join(thread.texts())) == without_fences(LONG_ANSWER)


@pytest.mark.parametrize("fault", ["lost_reply", 500, 429, "internal_error"])
def test_an_answer_arrives_once_whatever_slack_does(slack, fault):
    slack.fail("chat.postMessage", fault, when="re: hello")
    slack.fail("conversations.replies", 503)
    thread = slack.mention("hello")
    thread.wait_for("re: hello")
    assert settle(thread) == ["re: hello"]
    assert not slack.impatient_calls


def test_a_kill_in_the_middle_of_an_answer_repeats_no_part(slack, model, chat):
    slack.fail("chat.postMessage", reply := threading.Event(), when="Paragraph 0")
    model.script(LONG_ANSWER)
    thread = slack.mention("explain")
    thread.wait_for("Paragraph 0")
    chat.kill()
    reply.set()
    chat.start()
    thread.wait_for("The end.")
    assert without_fences("\n".join(settle(thread))) == without_fences(LONG_ANSWER)


def test_a_channel_that_takes_no_posts_is_recorded_and_holds_nothing_up(slack, chat):
    slack.fail("chat.postMessage", "is_archived", when="re: hello")
    thread = slack.mention("hello")
    (row,) = wait_until(lambda: [row for row in chat.json("history") if row["action"] == "slack.post"], "a record")
    assert "is_archived" in row["reason"] and row["next"]
    assert settle(thread) == []


def test_the_thread_is_told_of_an_answer_that_slack_rejects_in_every_form(slack):
    slack.fail("chat.postMessage", "some_new_error", times=2, when="re: hello")
    thread = slack.mention("hello")
    assert "some_new_error" in thread.wait_for("`invalid").text
    assert len(settle(thread)) == 1


def test_what_the_last_version_left_unfinished_is_taken_up_and_damage_is_refused(slack, chat):
    earlier = slack.mention("hello")
    earlier.wait_for("re: hello")
    chat.stop()
    slack.event_delays = lambda event: []
    whole, damaged = slack.start_thread("whole"), slack.start_thread("damaged")
    slack.event_delays = lambda event: [0]
    payload = {"text": "whole", "extras": "", "direct": False, "mention": True}
    with chat.store() as store:
        for thread, sender in ((whole, {"person": {"id": "slack:U01", "name": "Ann Lee"}}), (damaged, {})):
            store.execute(
                "INSERT INTO slack_events (key, address, ts, user, payload, state, verdict, received_ms)"
                " VALUES (:ts, 'C01:' || :ts, :ts, 'U01', :payload, 'accepted', 'words', 0)",
                {"ts": thread.ts, "payload": json.dumps(payload | sender)},
            )
        for key, note in (("a", {"step": 0, "tried_ms": 1}), ("b", {"tried_ms": 1})):
            store.execute(
                "INSERT INTO posts (thread, surface, key, text, delivery, created_ms)"
                " SELECT id, surface, :key, 'post ' || :key, :note, 0 FROM threads",
                {"key": key, "note": json.dumps(note)},
            )
    chat.start()
    whole.wait_for("re: whole")
    damaged.wait_for("`invalid")
    earlier.wait_for("`invalid")
    assert earlier.texts()[:-1] == ["re: hello", "post a"]


@pytest.mark.parametrize("method", ["users.info", "conversations.replies", "download", "chat.postMessage"])
def test_threads_whose_calls_hang_hold_up_no_other(slack, model, method):
    model.script(hold := Hold("never"))
    running = slack.mention("take your time", channel="C02", user=BOB)
    hold.wait()
    stuck, hang = 12, threading.Event()
    when = {"users.info": "U01", "download": ""}.get(method, "C01")
    slack.fail(method, hang, times=1000, when=when)
    for _ in range(stuck):
        slack.start_thread("a report").mention("look", files=[slack.attach("a.log", b"text")])
    try:
        wait_until(lambda: sum(when in str(args) for args in slack.calls_to(method)) >= stuck, "all to hang", 20)
        slack.mention("and me?", channel="C02", user=BOB).wait_for("re: and me?", 20)
        running.reply("stop", user=BOB)
        running.wait_for("Stopped", 20)
    finally:
        hang.set()
        hold.release()


def test_a_download_that_hangs_twice_is_refused_and_the_request_goes_on(slack, chat):
    chat.configure(slack_idle_s=1)
    slack.fail("download", never := threading.Event(), times=100)
    thread = slack.mention("read this", files=[slack.attach("log.txt", b"text")])
    thread.wait_for("re: read this")
    never.set()
    assert "`timed_out`" in thread.texts()[0] and len(slack.calls_to("download")) == 2


def test_a_message_that_the_agent_never_takes_is_refused_once(slack, model, chat):
    chat.configure(slack_retry_ms=10)
    with chat.store() as store:
        store.execute(
            "CREATE TRIGGER broken BEFORE INSERT ON messages WHEN new.text = 'cursed'"
            " BEGIN SELECT raise(ABORT, 'no'); END"
        )
    thread = slack.mention("cursed")
    thread.mention("and this")
    thread.wait_for("re: and this")
    assert ["`failed`" in text for text in thread.texts()] == [True, False] and len(model.requests) == 1


def test_a_refusal_reaches_a_thread_that_cannot_be_read(slack, chat):
    chat.configure(slack_retry_ms=10)
    slack.fail("conversations.replies", 503, times=1000)
    thread = slack.mention("hello", user=GUEST)
    wait_until(lambda: [row for row in chat.json("history") if row["action"] == "slack.receive"], "the refusal")
    assert ["`permission_denied`" in text for text in thread.texts()] == [True]


def test_one_round_of_calls_lies_before_a_new_thread_s_turn(slack, model, chat):
    wait_until(lambda: "caught up with Slack" in chat.log(), "the first search")
    slack.calls.clear()
    lookups, later = threading.Event(), threading.Event()
    slack.random_fault = lambda method, args: lookups if method == "users.info" else later
    thread = slack.mention(f"ask <@{BOB}> and <@{GUEST}>", channel="C77")
    try:
        wait_until(lambda: len(slack.calls) == 3, "all three look-ups to be under way at once", 20)
        assert sorted(args["user"] for args in slack.calls_to("users.info")) == [ANN, BOB, GUEST]
        slack.random_fault = lambda method, args: later
        lookups.set()
        # No later call has been answered, so the turn has waited for none.
        wait_until(lambda: model.requests, "the turn", 20)
        assert "@Bob Ray" in model.requests[0].text
    finally:
        lookups.set()
        later.set()
    thread.wait_for("re: ask")
    assert len(slack.calls_to("users.info")) == 3 and not slack.calls_to("conversations.replies")


def test_a_sign_in_link_goes_only_to_a_direct_message(slack, chat):
    public, direct = slack.mention("hello"), slack.direct("hello")
    for thread in (public, direct):
        thread.wait_for("re: hello")
    chat.stop()
    with chat.store() as store:
        columns = "thread, surface, key, text, created_ms"
        store.execute(f"INSERT INTO posts ({columns}) SELECT id, surface, 'private-1', 'the link', 0 FROM threads")
    chat.start()
    direct.wait_for("the link")
    slack.wait_connected(2)
    assert settle(public) == ["re: hello"]


def test_a_turn_is_a_reaction_then_one_progress_message_then_the_answer(slack, model):
    steps = [{"title": "Find it", "status": "complete"}, {"title": "Fix it", "status": "in_progress"}]
    model.script(first := Hold(call("update_plan", steps=steps)), second := Hold("All done."))
    thread = slack.mention("work")
    wait_seen(thread.root)
    assert list(thread.wait_for_progress("Thinking…").buttons) == ["Stop"]
    first.release()
    earlier = thread.wait_for_progress("✓ Find it\n▸ Fix it").text
    wait_until(lambda: thread.progress()[0].text != earlier, "the clock to move")
    second.release()
    assert thread.wait_for_progress("Done in").buttons == {}
    assert [post.is_progress or post.text for post in thread.everything()] == [True, "All done."]


def test_a_quick_turn_has_no_progress_message(slack, chat):
    chat.configure(slack_progress_ms=600000)
    thread = slack.mention("hello")
    thread.wait_for("re: hello")
    assert settle(thread) == ["re: hello"] and thread.progress() == []


def test_the_stop_button_stops_its_own_turn_and_no_other(slack, model):
    model.script(Hold("never"), hold := Hold("the second answer"))
    thread = slack.mention("first")
    progress = thread.wait_for_progress()
    button, ts = progress.buttons["Stop"], progress.message["ts"]
    assert "stop" not in button["value"].lower()
    thread.click(button, ts)
    thread.click(button, ts)
    thread.wait_for_progress("Stopped after")

    thread.reply("second")
    hold.wait()
    thread.click(button, ts, BOB)
    slack.wait_acknowledged()
    assert "Thinking" in thread.ask("status")
    hold.release()
    thread.wait_for("the second answer")
    assert len(thread.texts()) == 3 and thread.texts()[0] == "Stopped. Nothing has been pushed."


def test_a_button_that_thimble_no_longer_knows_says_so(slack):
    thread = slack.mention("hello")
    ts = thread.wait_for("re: hello").message["ts"]
    for value in ("p999.0", "t999"):
        thread.click({"type": "button", "action_id": value, "value": value}, ts)
    wait_until(lambda: sum("`not_found`" in text for text in thread.texts()) == 2, "a refusal of each click")


def test_a_failed_update_falls_back_to_a_new_message_once(slack, model, chat):
    model.script(hold := Hold("All done."))
    thread = slack.mention("work")
    deleted = thread.wait_for_progress().message
    with slack.lock:
        del slack.channels["C01"][deleted["ts"]]
    thread.wait_for_progress()
    slack.fail("chat.update", "msg_too_long")
    wait_until(lambda: "msg_too_long" in chat.log(), "a second failure")
    hold.release()
    thread.wait_for_progress("Done in")
    assert len(thread.progress()) == 1


@pytest.mark.parametrize("method", ["chat.postMessage", "chat.update"])
def test_a_restart_neither_doubles_progress_nor_leaves_it_spinning(slack, model, chat, method):
    slack.fail(method, reply := threading.Event())
    model.script(Hold("never"), hold := Hold("All done."))
    thread = slack.mention("work")
    wait_until(lambda: slack.calls_to(method) and model.requests, "the call")
    chat.kill()
    reply.set()
    updates = len(slack.calls_to("chat.update"))
    chat.start()
    wait_until(lambda: len(slack.calls_to("chat.update")) > updates, "the same message to be updated")
    slack.fail("chat.update", 500, times=1000)
    hold.release()
    thread.wait_for("All done.")
    chat.kill()
    slack.heal()
    chat.start()
    thread.wait_for_progress("Done in")
    assert len(thread.progress()) == 1


def test_answers_outrank_progress(slack, model, chat):
    chat.configure(slack_pacing=True)
    hold = Hold("late")
    model.respond(lambda conversation: hold if conversation.messages[-1] == "slow" else "quick")
    slack.fail("chat.update", 429, times=1000)
    slow = [slack.mention("slow") for _ in range(35)]
    wait_until(lambda: len(model.requests) == len(slow) and slack.calls_to("chat.update"), "progress to pile up")
    slack.mention("now").wait_for("quick")
    assert sum(len(thread.progress()) for thread in slow) < len(slow)
    hold.release()
