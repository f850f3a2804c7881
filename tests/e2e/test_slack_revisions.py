"""What is deleted or edited in Slack leaves the next prompt and the state folder, and so does a deleted thread."""

import json
import shutil
import subprocess
from contextlib import suppress

import pytest

from fixtures.git import shell, value_of
from fixtures.slack import QUICK, Hold, wait_seen
from fixtures.workspaces import disks, wait_asleep
from harness.waiting import wait_until
from standins.model import Reply, call
from standins.slack import BOT, GUEST


def prompt(model):
    return json.dumps(model.requests[-1].body)


def wait_erased(thimble, *words):
    def find():
        pattern = f"({'|'.join(words)}).*"
        found = subprocess.run(
            ["grep", "-rasoE", "-D", "skip", pattern, thimble.state], capture_output=True, check=False
        )
        return found.stdout

    with suppress(TimeoutError):
        wait_until(lambda: not find(), "the words to leave the state folder", 20)
    assert not find()


def test_requests_and_remarks_follow_their_edits_and_deletions(chat, slack, model):
    model.respond("Noted.")
    thread = slack.mention("remember the OLD-root please", files=[slack.attach("a.txt", b"OLD-file")])
    thread.wait_for("Noted.")
    edited = thread.reply("an OLD-edited remark", user="U02")
    deleted = thread.reply("an OLD-deleted remark", user="U02", files=[slack.attach("b.txt", b"OLD-attached")])
    thread.reply("a remark that stays", user="U02")
    outsiders = thread.reply("hello", user=GUEST)
    slack.channels["C01"].pop(outsiders["ts"])
    model.script(call("read_file", path="/workspace/attachments/b.txt"), "You said: an OLD-deleted remark. Fine.")
    request = thread.mention("the OLD-request")
    thread.wait_for("Fine.")
    assert all(f"OLD-{word}" in prompt(model) for word in ("root", "file", "edited", "deleted", "attached", "request"))

    slack.delete("C01", thread.root)
    slack.delete("C01", deleted)
    slack.edit("C01", edited, "a NEW-edited remark")
    slack.edit("C01", request, f"<@{BOT}> the NEW-request")
    slack.edit("C01", outsiders, "UNSEEN")
    preview = request | {"attachments": [{"text": "UNSEEN"}]}
    change = {"subtype": "message_changed", "ts": slack.new_ts(), "message": preview, "previous_message": request}
    slack.announce("C01", change)
    slack.wait_acknowledged()
    thread.ask("and now?")
    assert len(model.requests) == 4 and "OLD-" not in prompt(model) and "UNSEEN" not in prompt(model)
    assert all(words in prompt(model) for words in ("NEW-edited", "NEW-request", "a remark that stays"))
    wait_erased(chat, "OLD-")


def test_changes_that_were_made_while_the_service_was_down(chat, slack, model):
    model.respond("Noted.")
    thread = slack.mention("the request that stays")
    thread.wait_for("Noted.")
    edited, deleted = (thread.reply(f"an OLD-{word} remark", user="U02") for word in ("edited", "deleted"))
    thread.reply("a remark that stays", user="U02")
    request = thread.mention("the OLD-request")
    wait_until(lambda: thread.texts().count("Noted.") == 2, "the second answer")
    chat.stop()
    edited |= {"text": "a NEW-edited remark", "edited": {"user": "U02", "ts": slack.new_ts()}}
    for message in deleted, request:
        del slack.channels["C01"][message["ts"]]

    chat.start()
    wait_until(lambda: "caught up with Slack" in chat.log().rpartition("ready on")[2], "catching up")
    thread.ask("and now?")
    assert "OLD-" not in prompt(model)
    assert all(words in prompt(model) for words in ("NEW-edited", "a remark that stays", "the request that stays"))
    wait_erased(chat, "OLD-")
    slack.calls.clear()
    thread.ask("once more")
    assert not slack.calls_to("conversations.replies")


def test_waiting_messages_commands_and_a_running_turn(chat, slack, model):
    model.respond("Noted.")
    thread = slack.mention("!search OLD-command")
    wait_until(thread.posts, "the command's answer")
    thinking = Hold(Reply(calls=[call("read_history")]))
    model.script(thinking)
    running = thread.reply("the OLD-running request")
    thinking.wait()
    dropped, changed = thread.reply("!search OLD-dropped"), thread.reply("the OLD-waiting request")
    wait_seen(changed)
    slack.delete("C01", thread.root)
    slack.delete("C01", dropped)
    slack.edit("C01", changed, "the NEW-waiting request")
    slack.edit("C01", running, "the NEW-running request")
    wait_erased(chat, "OLD-")
    thinking.release()
    thread.wait_for("Noted.")
    assert "OLD-" not in prompt(model) and "NEW-running" in prompt(model) and "NEW-waiting" in prompt(model)
    assert len(chat.json("history", "--search", "search")) == 1


def test_a_summary_and_what_version_0_1_0_stored(chat, slack, model):
    model.respond("Noted.")
    model.summary = lambda asked: "They spoke of OLD-things." if "OLD-" in json.dumps(asked.body) else "Nothing much."
    thread = slack.start_thread("an OLD-remark", user="U02")
    request = thread.mention("an OLD-request")
    thread.wait_for("Noted.")
    with chat.store() as store:
        store.execute("UPDATE transcript SET item = json_remove(item, '$.message')")
        store.execute("UPDATE messages SET context = json_remove(context, '$[0].key')")
    chat.configure(model_context_tokens=20000)
    for _ in range(6):
        thread.ask("filler " * 1500)
    assert "OLD-things" in prompt(model)

    slack.delete("C01", thread.root)
    slack.delete("C01", request)
    slack.wait_acknowledged()
    thread.ask("and now?")
    assert "OLD-" not in prompt(model) and "Nothing much." in prompt(model)
    wait_erased(chat, "OLD-")


def test_a_disk_loses_a_deleted_file_and_goes_with_its_thread(coding, slack, model):
    thimble = coding(env=slack.env | model.env, **QUICK)
    slack.wait_connected()
    thread = slack.mention("!run wc -c ../attachments/a.txt", files=[slack.attach("a.txt", b"OLD-file")])
    thread.wait_for("8 ../attachments")
    thimble.configure(idle_sleep_s=1)
    wait_asleep(thimble)
    slack.delete("C01", thread.root)
    wait_erased(thimble, "OLD-file")

    thimble.configure(idle_sleep_s=300)
    thread.ask("!run echo GONE-work | tee new.txt", files=[slack.attach("b.txt", b"GONE-file")])
    thread.wait_for("GONE-work")
    shell(thimble, "echo mine > ~/kept")
    wait_until(lambda: not any(row["busy"] for row in thimble.json("threads")), "the turns to end")
    assert thimble.error_code("thread", "delete", "1") == "conflict"
    gone = thimble.json("thread", "delete", "1", "--discard-work")
    assert (gone["messages"], gone["files"], gone["disk"], gone["unpushed_work"]) == (2, 1, True, True)
    wait_erased(thimble, "GONE-")
    assert len(disks(thimble)) == 1 and value_of(thimble, "cat ~/kept") == "mine"

    thimble.stop()
    thimble.start()
    wait_until(lambda: "caught up with Slack" in thimble.log().rpartition("listening")[2], "catching up")
    assert [row["address"] for row in thimble.json("threads")] == ["main"]
    assert thimble.error_code("thread", "delete", "1") == "not_found"
    assert "disk" in thimble.run("thread", "delete", "main").stdout


@pytest.mark.slow
def test_a_thread_is_warned_when_its_disk_may_go_for_want_of_space(coding, slack):
    thimble = coding(env=slack.env, idle_sleep_s=1, **QUICK)
    slack.wait_connected()
    thread = slack.mention("!run echo begun")
    thread.wait_for("begun")
    wait_asleep(thimble)
    thimble.stop()
    thimble.configure(min_free_disk_mb=shutil.disk_usage(thimble.state).free * 4 // 5 >> 20)
    thimble.start()
    assert "Not saved" in thread.wait_for("short of space").text
    assert disks(thimble)


def test_a_thread_is_told_once_before_its_disk_expires(coding, slack):
    thimble = coding(env=slack.env, **QUICK)
    slack.wait_connected()
    thread = slack.mention("!run echo work > new.txt; echo begun")
    thread.wait_for("begun")
    thimble.configure(idle_sleep_s=1, disk_keep_s=4)
    notice = thread.wait_for("Not saved").text
    assert disks(thimble) and all(words in notice for words in ("Saved", "git ignores", "home folder", "/tmp"))
    wait_until(lambda: not disks(thimble), "the disk to expire")
    thimble.configure(idle_sleep_s=300, disk_keep_s=1000)
    assert sum("Not saved" in text for text in thread.texts()) == 1
    answer = thread.ask("!run cat new.txt")
    assert "work" in answer and "home folder and /tmp went" in answer
