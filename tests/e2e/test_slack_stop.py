"""`stop` ends what was sent before it and nothing else, in whatever order the messages arrive."""

import threading

import pytest

from fixtures.slack import QUICK, Hold, wait_seen
from harness.service import PROJECT
from harness.waiting import wait_until
from standins.slack import escape


def say_unheard(chat, slack, thread, text):
    """Slack never sends its event, so it is found only after the next reconnection."""
    wait_until(lambda: "caught up with Slack" in chat.log(), "the first search")
    delays, slack.event_delays = slack.event_delays, lambda event: []
    thread.reply(text)
    slack.event_delays = delays


@pytest.mark.usefixtures("chat")
def test_the_stop_button_drops_a_message_that_is_still_on_its_way(slack, model):
    model.script(Hold("never"))
    slack.fail("download", download := threading.Event())
    thread = slack.mention("first")
    progress = thread.wait_for_progress()
    wait_seen(thread.reply("read this", files=[slack.attach("slow.log", b"text")]))
    progress.click("Stop")
    thread.wait_for("Stopped.")
    download.set()
    thread.wait_for("dropped before any work on it began")
    assert not any("read this" in request.text for request in model.requests)


def test_a_missed_stop_spares_a_turn_that_was_asked_for_after_it(chat, slack, model):
    model.script("the first answer", hold := Hold("the second answer"))
    thread = slack.mention("first")
    thread.wait_for("the first answer")
    say_unheard(chat, slack, thread, "stop")
    thread.reply("second")
    hold.wait()
    slack.sockets.drop()
    thread.wait_for("Only work that was asked for after this is running")
    hold.release()
    thread.wait_for("the second answer")


def test_a_missed_stop_ends_the_earlier_turn_and_keeps_a_later_message(chat, slack, model):
    model.script(hold := Hold("never"), "the second answer")
    thread = slack.mention("first")
    hold.wait()
    say_unheard(chat, slack, thread, "stop")
    thread.reply("second")
    wait_until(lambda: "Messages waiting: 1" in thread.ask("status"), "the later message to be stored")
    slack.sockets.drop()
    thread.wait_for("the second answer")
    assert thread.texts()[-2].startswith("Stopped.")


def test_a_missed_stop_leaves_the_jobs_of_a_later_command(coding, slack):
    service = coding(env=slack.env, **QUICK)
    slack.wait_connected()
    thread = slack.mention("!run echo ready")
    thread.wait_for("ready")
    say_unheard(service, slack, thread, "stop")
    thread.ask(escape("!run sleep 601 &"))
    slack.sockets.drop()
    thread.wait_for("the background jobs go on")
    assert "Ended the background jobs" in thread.ask("stop")


def test_a_message_of_format_13_learns_when_it_was_sent(new_thimble):
    thimble = new_thimble()
    (thimble.state / "service").mkdir(parents=True, exist_ok=True)
    sent = {"1798200444.000017": 1798200444000017, "5e10a3bc": None}
    with thimble.store() as store:
        store.executescript("PRAGMA synchronous = OFF;" + (PROJECT / "tests/stores/013.sql").read_text())
        for key in sent:
            store.executescript(
                "INSERT INTO messages (thread, key, kind, state, text, created_ms)"
                f" VALUES (1, '{key}', 'words', 'read', 'old', 1)"
            )
    thimble.run("config", "get", "session_cap")
    with thimble.store() as store:
        assert dict(store.execute("SELECT key, sent_us FROM messages WHERE text = 'old'")) == sent
