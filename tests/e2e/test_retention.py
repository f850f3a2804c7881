"""A thread goes with everything that it holds when its time is up, but never with work that it was not told about."""

import hashlib
import json
import os

from fixtures.git import shell
from fixtures.slack import Hold
from harness.service import PROJECT
from harness.waiting import wait_until
from standins.slack import GUEST

DAY_MS = 86_400_000


def rows(thimble, query):
    with thimble.store() as store:
        return store.execute(query).fetchall()


def addresses(thimble):
    return {address for (address,) in rows(thimble, "SELECT address FROM threads")}


def age(thimble, days, where="1"):
    with thimble.store() as store:
        store.execute(f"UPDATE threads SET updated_ms = updated_ms - {days * DAY_MS} WHERE {where}")


def age_posts(thimble, days):
    with thimble.store() as store:
        store.execute(f"UPDATE posts SET created_ms = created_ms - {days * DAY_MS}")


def run_round(thimble):
    """A change of the rules starts a round, which takes the oldest threads first. This one's is the youngest."""
    thimble.ask("help", thread="marker")
    days = int(thimble.run("config", "get", "thread_keep_days").stdout)
    age(thimble, days + 1, "address = 'marker'")
    thimble.configure(thread_keep_days=days - 1)
    wait_until(lambda: not rows(thimble, "SELECT 1 FROM threads WHERE title = 'help'"), "a round of deleting")


def attach(thimble, text, thread):
    (thimble.folder / "notes.txt").write_text(text)
    thimble.ask("read this", "--file", "notes.txt", thread=thread)
    path = thimble.state / "service/files" / hashlib.sha256(text.encode()).hexdigest()
    os.utime(path, (0, 0))
    return path


def test_an_old_thread_goes_with_its_rows_and_its_own_files(chat, slack, model):
    own, shared = attach(chat, "mine", "old"), attach(chat, "ours", "old")
    attach(chat, "ours", "young")
    in_slack = slack.mention("remember the blue door")
    in_slack.wait_for("re: ")
    wait_until(lambda: not rows(chat, "SELECT 1 FROM posts WHERE surface = 'slack' AND delivered_ms IS NULL"), "Slack")
    totals = "SELECT * FROM usage_days, usage_models, (SELECT count(*) FROM usage_threads)"
    before = rows(chat, totals)
    age(chat, 400, "address != 'young'")
    age(chat, 360, "address = 'young'")

    run_round(chat)
    assert addresses(chat) == {"young"}
    wait_until(lambda: not own.exists(), "the file to go")
    assert shared.exists()
    assert rows(chat, "SELECT count(DISTINCT thread) FROM transcript") == [(1,)]
    assert rows(chat, "SELECT count(*) FROM workspaces") == [(1,)]
    assert rows(chat, totals) == before
    assert rows(chat, "SELECT * FROM totals") == [(4, 4)]
    assert [row["action"] for row in chat.json("history")].count("thread.delete") == 3

    assert chat.ask("again", thread="old").endswith("re: again\n")
    assert model.requests[-1].messages == ["again"]
    in_slack.mention("still there?")
    in_slack.wait_for("still there?")


def test_a_thread_with_a_turn_stays(chat, model):
    thinking = Hold("Done.")
    model.script(thinking)
    with chat.popen("ask", "--thread", "busy", "think") as asking:
        thinking.wait()
        age(chat, 400)
        run_round(chat)
        thinking.release()
        assert "Done." in asking.communicate()[0]
    assert addresses(chat) == {"busy"}


def test_a_deletion_that_was_cut_short_is_finished(chat):
    chat.ask("hello")
    chat.stop()
    with chat.store() as store:
        store.execute("UPDATE threads SET surface = 'deleted', address = id")
    chat.start()
    wait_until(lambda: not addresses(chat), "the thread to go")


def test_unpushed_work_goes_only_a_week_after_its_thread_was_told(coding):
    thimble = coding()
    shell(thimble, "echo unpushed >work")
    thimble.ask("!run true", thread="clean")
    age(thimble, 400)
    age_posts(thimble, 400)
    run_round(thimble)
    assert addresses(thimble) == {"main"}
    (saved,) = (thimble.state / "service/saved").iterdir()
    notices = "SELECT count(*) FROM posts WHERE text LIKE '%never pushed%7 days%'"
    assert rows(thimble, notices) == [(1,)]

    age_posts(thimble, 6)
    run_round(thimble)
    assert (saved.exists(), rows(thimble, notices)) == (True, [(1,)])
    age_posts(thimble, 2)
    run_round(thimble)
    assert (saved.exists(), addresses(thimble)) == (False, set())
    wait_until(lambda: not list((thimble.state / "host/disks").iterdir()), "the disks to go")


def test_an_upgrade_deletes_nothing_until_an_admin_says_so(new_thimble, model):
    assert new_thimble().run("config", "get", "thread_keep_days").stdout == "365\n"
    thimble = new_thimble(model.env)
    (thimble.state / "service").mkdir(parents=True)
    with thimble.store() as store:
        store.executescript((PROJECT / "tests/stores/013.sql").read_text())
    (thimble.folder / "old.json").write_text(json.dumps(thimble.json("rules", "export")))
    for command in (["grant", "list"], ["rules", "restore", "1"], ["rules", "apply", "old.json"]):
        thimble.run(*command)
        assert thimble.run("config", "get", "thread_keep_days").stdout == "0\n"

    age(thimble, 400)
    thimble.configure(spares=False, thread_keep_days=30)
    thimble.start()
    with thimble.store() as store:
        store.execute("UPDATE disks SET state = 'deleted'")
    run_round(thimble)
    assert "finished" not in addresses(thimble)
    assert rows(thimble, "SELECT state FROM pulls JOIN threads ON threads.id = thread") == [("open",)]


def test_old_refused_messages_go_though_they_have_no_thread(chat, slack):
    old, recent = (slack.mention("hello", user=GUEST) for _ in range(2))
    answered = slack.mention("hello")
    wait_until(lambda: old.texts() and recent.texts() and answered.texts(), "a word in each thread")
    wait_until(lambda: not rows(chat, "SELECT 1 FROM slack_events WHERE state != 'done'"), "the events to be finished")
    with chat.store() as store:
        store.execute("UPDATE slack_events SET received_ms = 1 WHERE ts != ?", [recent.ts])
    chat.configure(thread_keep_days=30)
    wait_until(lambda: not rows(chat, f"SELECT 1 FROM slack_events WHERE ts = '{old.ts}'"), "the old one to go")
    assert len(rows(chat, "SELECT DISTINCT address FROM slack_events")) == 2
