"""Thousands of turns leave the service and the host as large as they were. `-s` prints the figures."""

import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fixtures.slack import QUICK
from fixtures.workspaces import descendants
from harness.admin import owner_of
from harness.waiting import wait_until
from standins.model import call

ROUNDS, THREADS_PER_ROUND, AT_ONCE = 10, 50, 8
# SQLite's page cache and malloc's cache for each thread take this long to fill, or nearly.
WARM_ROUNDS = 5
# Idle HTTP connections are kept, as many as were ever needed at once.
ALLOWED_GROWTH = {"memory_kb": 2048, "threads": 0, "descriptors": 16}
ALLOWED_HEAP_GROWTH_KB = 96
# Blocks in the caches of malloc and GLib count as allocated, and could hide a small leak.
NO_CACHES = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "G_SLICE": "always-malloc"}
TOOLS = {
    "read": call("read_file", path="README.md"),
    "shell": call("bash", command="git status --short; seq 2000"),
    "edit": call("write_file", path="unpushed.txt", content="Saved when the disk expires.\n"),
    "post": call("post_file", path="README.md"),
    "refuse": call("open_repo", repo="acme/secret"),
}


def answer(conversation):
    word = conversation.messages[-1].split()[0]
    return TOOLS[word] if word in TOOLS and conversation.items[-1].role == "user" else f"Answered {word}."


def wait_for_answer(thread, expected, after):
    deadline = time.monotonic() + 300
    while expected not in " ".join(thread.texts()[after:]):
        assert time.monotonic() < deadline, thread.texts()
        time.sleep(0.15)


def converse(slack, number):
    """Ten turns in a new thread. One thread in five works in a workspace."""
    thread = slack.mention("hello", channel=f"C{number % 100:02}", files=[slack.attach("a.txt", b"%d" % number)])
    wait_for_answer(thread, "Answered hello.", 0)
    if number % 5:
        steps = [(word, f"Answered {word}.") for word in ["refuse", *"abcdefgh"]]
    else:
        steps = [
            (f"!run echo {number} | tee change; git add change; echo ran-$((6 * 7))", "ran-42"),
            ("!push Change", "Pushed"),
        ]
        steps += [(word, f"Answered {word}.") for word in TOOLS]
        steps += [("!run exit 3", "3"), ("thanks", "Answered thanks.")]
    for text, expected in steps:
        before = len(thread.posts())
        thread.mention(text)
        wait_for_answer(thread, expected, before)


def measure(pid):
    """The least of several looks, since background work comes and goes."""
    looks = []
    for _ in range(20):
        status = dict(re.findall(r"(\w+):\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))
        looks.append((int(status["RssAnon"]), int(status["Threads"]), len(os.listdir(f"/proc/{pid}/fd"))))
        time.sleep(0.05)
    return dict(zip(("memory_kb", "threads", "descriptors"), map(min, zip(*looks, strict=True)), strict=True))


def measure_at_rest(thimble):
    thimble.configure(idle_sleep_s=1, disk_keep_s=1)
    wait_until(lambda: not list(thimble.state.glob("host/disks/[0-9a-f]*")), "every disk to expire", 900)
    thimble.configure(idle_sleep_s=300, disk_keep_s=3600)
    wait_until(lambda: len(descendants(thimble)) == 2, "only the keeper and the host to be left")
    return {"service": measure(thimble.process.pid), "host": measure(descendants(thimble)[1].pid)}


@pytest.mark.slow
@pytest.mark.timeout(4 * 3600)
@pytest.mark.skipif(os.geteuid() != 0, reason="only root may list the service's descriptors")
@pytest.mark.parametrize("caches", [True, False], ids=["as-shipped", "uncached"])
def test_memory_threads_and_descriptors_stay_flat(on_github, slack, model, caches):
    model.respond(answer)
    thimble = on_github(
        env=slack.env | model.env | ({} if caches else NO_CACHES), **QUICK, max_workspaces=8, session_cap=100000
    )
    thimble.name_channels("*")
    slack.wait_connected()
    admin, rests = owner_of(thimble), []
    for number in range(ROUNDS):
        with ThreadPoolExecutor(AT_ONCE) as pool:
            first = number * THREADS_PER_ROUND
            list(pool.map(lambda each: converse(slack, each), range(first, first + THREADS_PER_ROUND)))
        slack.sockets.drop()
        slack.wait_connected(number + 2)
        assert admin.call("thread.list")
        rests.append(measure_at_rest(thimble))
        metrics = dict(re.findall(r"\nthimble_(\w+) (\d+)", admin.request("GET", "/metrics").body.decode()))
        turns, rests[-1]["service"]["heap_kb"] = int(metrics["turns_total"]), int(metrics["heap_bytes"]) >> 10
        store_kb = (thimble.state / "service/thimble.db").stat().st_size >> 10
        print(f"{turns} turns, store {store_kb} KiB: {rests[-1]}", flush=True)
        model.requests.clear()

    assert turns == ROUNDS * THREADS_PER_ROUND * 10
    assert "level=error" not in thimble.log()
    heaps = [rest["service"]["heap_kb"] for rest in rests]
    assert caches or 0 < heaps[-1] <= heaps[WARM_ROUNDS - 1] + ALLOWED_HEAP_GROWTH_KB, heaps
    for process, last in rests[-1].items():
        warm = rests[WARM_ROUNDS - 1][process]
        assert all(last[what] - warm[what] <= allowed for what, allowed in ALLOWED_GROWTH.items()), (
            process,
            warm,
            last,
        )
