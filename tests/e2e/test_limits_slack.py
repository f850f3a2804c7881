"""The limits on what comes from Slack."""

import threading

import pytest

from fixtures.limits import KIB, MIB, empty_objects, within_memory
from fixtures.slack import Hold, wait_seen
from harness.waiting import wait_until
from standins.slack import BOB, BOT


def refusals(thimble, code):
    return [row for row in thimble.json("history") if row["outcome"] == code]


def test_a_message_and_its_files(chat, slack, model):
    model.respond("Read.")
    with within_memory(chat, 80):
        slack.mention("x" * (256 * KIB)).wait_for("Read.")
        assert "longer than 256 KiB" in slack.mention("x" * MIB).wait_for("`too_large`").text

        thread = slack.mention("read", files=[slack.attach(f"part-{n}.txt", b"%d" % n) for n in range(1, 201)])
        thread.wait_for("only the first 20 files")
        thread.wait_for("Read.")
        assert ("part-20.txt" in model.requests[-1].text, "part-21.txt" in model.requests[-1].text) == (True, False)


def test_someone_who_is_too_fast_is_told_in_each_thread_and_holds_up_nobody(chat, slack, model):
    chat.configure(slack_messages_per_min=5)
    model.script(hold := Hold("Too late."))
    busy = slack.mention("take your time")
    hold.wait()
    for number in range(4):
        slack.mention(f"question {number}").wait_for(f"re: question {number}")
    flood = [slack.mention("again") for _ in range(40)]
    wait_until(lambda: len(refusals(chat, "rate_limited")) == len(flood), "each refusal to be in the history")
    assert [["`rate_limited`" in text for text in thread.texts()] for thread in flood] == [[True]] * len(flood)
    assert "slack_messages_per_min" in flood[0].texts()[0]
    assert not slack.calls_to("conversations.replies")

    slack.mention("and me?", user=BOB).wait_for("re: and me?")
    busy.reply("stop")
    busy.wait_for("topped")
    hold.release()
    assert len(model.requests) == 6


def test_the_limit_holds_in_a_burst_and_across_a_kill(chat, slack, model):
    chat.configure(slack_messages_per_min=3)
    slack.fail("users.info", lookups := threading.Event(), times=6)
    slack.fail("chat.postMessage", 503, times=1000, when="rate_limited")
    threads = [slack.mention("hello") for _ in range(6)]
    wait_until(lambda: slack.calls_to("chat.postMessage"), "a refusal while the first are still being checked")
    lookups.set()
    wait_until(lambda: sum(bool(thread.texts()) for thread in threads) == 3, "three answers")
    chat.kill()
    slack.heal()
    chat.start()
    slack.wait_connected(2)
    threads.append(slack.mention("hello"))
    wait_until(lambda: all(thread.texts() for thread in threads), "a word in each thread")
    refused = sorted(["`rate_limited`" in text for text in thread.texts()] for thread in threads)
    assert refused == [[False]] * 3 + [[True]] * 4
    assert len(model.requests) == 3


def test_a_flood_in_one_thread_costs_few_calls_and_keeps_no_text(chat, slack):
    chat.configure(slack_messages_per_min=1)
    thread = slack.mention("hello")
    thread.wait_for("re: hello")
    slack.fail("chat.postMessage", first := threading.Event(), when="rate_limited")
    for _ in range(50):
        thread.reply("again")

    def count(condition):
        with chat.store() as store:
            return store.execute(f"SELECT count(*) FROM slack_events WHERE {condition}").fetchone()[0]

    wait_until(lambda: count("verdict = 'dropped' AND payload IS NULL") == 50, "all to be dropped")
    slack.mention("and me?", user=BOB).wait_for("re: and me?")
    first.set()
    wait_until(lambda: count("notice_address NOTNULL") == 0, "all to be refused")
    assert len(thread.texts()) <= 3 and "`rate_limited`" in thread.texts()[-1]
    for _ in range(2):
        assert "`rate_limited`" not in thread.ask("stop")


def test_a_burst_from_one_person_does_not_put_another_s_answer_last(chat, slack, model):
    chat.configure(slack_pacing=True, slack_progress_ms=600_000)
    burst = [slack.mention("again") for _ in range(35)]
    wait_until(lambda: len(model.requests) == len(burst), "the burst's answers to be waiting")
    others = [slack.mention("and me?", user=BOB) for _ in range(3)]
    for thread in others:
        thread.wait_for("re: and me?")
    assert sum(not thread.texts() for thread in burst) >= 10


def test_the_stop_button_works_for_someone_who_is_too_fast(chat, slack, model):
    chat.configure(slack_messages_per_min=1)
    model.script(hold := Hold("Too late."))
    thread = slack.mention("take your time")
    progress = thread.wait_for_progress()
    assert "`rate_limited`" in thread.ask("faster")
    progress.click("Stop")
    thread.wait_for("topped")
    hold.release()


def test_messages_that_wait_in_one_thread(chat, slack, model):
    model.script(hold := Hold("Too late."))
    thread = slack.mention("take your time")
    hold.wait()
    for number in range(103):
        last = thread.reply(f"and {number}")
    wait_seen(last)
    wait_until(lambda: len(refusals(chat, "limit_reached")) == 3, "three refusals")
    assert "100 messages are already waiting" in thread.wait_for("`limit_reached`").text
    hold.release()
    thread.wait_for("re: and 99")
    assert "and 100" not in model.requests[-1].text
    assert thread.ask("and now") == "re: and now"


def test_a_very_long_answer_comes_as_a_file(chat, slack, model):
    answer = "word " * 50000 + "end"
    model.script(answer)
    thread = slack.mention("tell me everything")
    assert thread.wait_for_upload().content == answer.encode()
    assert sum(len(post.text) for post in thread.everything()) < KIB


@pytest.mark.slow
def test_a_missed_message_is_found_among_vast_ones(chat, slack):
    slack.event_delays = lambda event: []
    missed = slack.mention("anyone there?")
    for _ in range(18):
        slack.say("C01", "a report", blocks=[{"type": "divider"}] * 10000)
    with within_memory(chat, 250):
        slack.sockets.drop()
        missed.wait_for("re: anyone there?")


@pytest.mark.slow
def test_events_that_are_vast_or_costly_to_read(chat, slack):
    with within_memory(chat, 250):
        slack.sockets.listening()[0].send(empty_objects(2 * MIB))
        wait_until(lambda: "JSON of more than 250000 values" in chat.log(), "the event to be refused")
        # Each of these would take minutes if any step looked through the text again at every match.
        for text in ("\\" * (3 * MIB), "<@" * (3 * MIB), f" <@{BOT}>" * (MIB // 2) + "x" * MIB):
            thread = slack.direct(text)
            thread.wait_for("longer than 256 KiB")
        slack.channels[thread.channel].clear()
        slack.sockets.listening()[0].send(" " * (20 * MIB))
        slack.wait_connected(2)
        assert "over 8 MiB" in chat.log()
        slack.mention("still there?").wait_for("re: still there?")
