"""A full disk, a failing one and a locked store lose nothing, and the service recovers by itself."""

import resource
import sqlite3

import pytest

from fixtures.git import outcomes
from fixtures.operations import health
from fixtures.slack import QUICK, Hold
from harness.admin import Admin
from harness.waiting import wait_until
from standins.model import call
from standins.slack import ANN


class FullDisk:
    word, reason, code = "disk_full", "store is full", "disk_full"

    def __init__(self, thimble, disk):
        thimble.launcher, thimble.state = disk.launcher, disk.outside / "state"
        thimble.env["THIMBLE_STATE_DIR"] = str(disk.path / "state")
        self.thimble, self.disk = thimble, disk

    def begin(self):
        # Or the store would go on for a while in the room that its log already has.
        wait_until(lambda: self.disk.empty_log_of(self.disk.path / "state/service/thimble.db"), "an empty log")
        self.disk.fill()

    def end(self):
        self.disk.empty()


class Lock:
    word, reason, code = "store_locked", "another program has locked", "unavailable"

    def __init__(self, thimble, _disk):
        self.thimble = thimble

    def begin(self):
        self.store = sqlite3.connect(self.thimble.state / "service/thimble.db", timeout=60)
        self.store.execute("BEGIN IMMEDIATE")

    def end(self):
        self.store.close()


class FailingDisk:
    """A file system with open files cannot be made read-only, so a limit on their size fails the writes."""

    word, reason, code = "store_unwritable", "refuses writes", "failed"

    def __init__(self, thimble, _disk):
        thimble.launcher = ["env", "--ignore-signal=XFSZ"]
        self.thimble = thimble

    def limit(self, size):
        resource.prlimit(self.thimble.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def begin(self):
        self.limit(0)

    def end(self):
        if self.thimble.process:
            self.limit(resource.RLIM_INFINITY)


@pytest.fixture(params=[FullDisk, FailingDisk, Lock])
def outage(request, small_disk, new_thimble, slack, model):
    thimble = new_thimble(slack.env | model.env)
    made = request.param(thimble, small_disk)
    thimble.start().configure(**QUICK, min_free_disk_mb=1)
    slack.wait_connected()
    return made


def answers(thread, outage):
    return [text for text in thread.texts() if outage.reason not in text]


def test_work_waits_and_people_are_told_why(outage, slack, model, new_remote, installation):
    thimble = outage.thimble
    thimble.grant("acme/shop", new_remote("shop", {"README.md": "# Shop\n"}))
    thimble.enable(installation)
    thimble.run("people", "set", ANN, "admin")
    thinking = Hold(call("bash", command="echo ran >>/tmp/count; wc -l </tmp/count"))
    model.script(thinking)
    model.respond(lambda talk: f"counted {talk.results[-1].text.split()}" if talk.results else "re: meanwhile")
    running = slack.mention("!run echo ran >>/tmp/n; until test -e /tmp/go; do sleep 0.05; done; cat /tmp/n")
    (mark,) = wait_until(lambda: list(thimble.state.glob("host/disks/*/tmp/n")), "the command to begin")
    waiting = slack.mention("count")
    thinking.wait()

    outage.begin()
    thinking.release()
    mark.with_name("go").touch()
    meanwhile = slack.mention("meanwhile")
    for thread in (running, waiting, meanwhile):
        thread.wait_for(outage.reason)
    assert health(thimble) == (503, outage.word)
    assert b"\nthimble_store_writable 0" in Admin(thimble).request("GET", "/metrics").body
    thimble.run("backup", thimble.folder / "backup.tar", status=None)
    assert (thimble.folder / "backup.tar").exists()
    assert "FAILED" in thimble.run("doctor", "storage", status=1).stdout
    assert outage.reason in thimble.run("config", "set", "session_cap", "7", status=1).stderr
    assert outage.reason in thimble.run("ask", "refused", status=1).stderr
    assert thimble.json("grant", "list")
    wait_until(lambda: [made for made in slack.calls_to("chat.postMessage") if ANN in str(made)], "the admin's notice")

    outage.end()
    assert running.wait_for("ran\n").text.count("ran\n") == 1
    assert "'1'" in waiting.wait_for("counted").text
    meanwhile.wait_for("re: meanwhile")
    wait_until(lambda: outcomes(thimble, "store.outage") == [outage.code], "the outage to be recorded")
    assert health(thimble) == (200, "ok")
    assert [(len(each.texts()), len(answers(each, outage))) for each in (running, waiting, meanwhile)] == [(2, 1)] * 3
    assert (len(model.requests), mark.read_text()) == (3, "ran\n")
    assert thimble.run("config", "get", "session_cap").stdout != "7\n"


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_restart_during_an_outage_loses_nothing(outage, slack, model, ending):
    thimble, thinking = outage.thimble, Hold("Never stored.")
    model.script(thinking)
    model.respond(lambda conversation: f"re: {conversation.messages[-1]}")
    before = slack.mention("before")
    thinking.wait()
    outage.begin()
    thinking.release()
    slack.sockets.retry_s = [0.1]
    meanwhile = slack.mention("meanwhile")
    meanwhile.wait_for(outage.reason)
    wait_until(lambda: slack.sockets.lost, "Slack to give up")
    getattr(thimble, ending)()
    outage.end()
    thimble.start()
    before.wait_for("re: before")
    meanwhile.wait_for("re: meanwhile")
    assert (answers(before, outage), answers(meanwhile, outage)) == (["re: before"], ["re: meanwhile"])
