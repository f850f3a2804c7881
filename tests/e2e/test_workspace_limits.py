"""Passing a limit ends that command and names the limit. The thread, its other jobs and its neighbours carry on."""

import os
import re
import signal

import pytest

from fixtures.operations import health
from fixtures.workspaces import Gate, descendants
from harness.shared import skip_outside_ci
from harness.small_disk import SmallDisk
from harness.waiting import wait_until

# Both are bounded, so that a limit that fails does the machine no harm.
HOG = "python3 -c 'import time; held = [b\"x\" * 2**24 for _ in range(40)]; time.sleep(100)'"
FORKS = "grow() { if (($1)); then grow $(($1 - 1)) & grow $(($1 - 1)) & wait; else sleep 100; fi; }; grow 8"
WRITER = "for i in $(seq 400); do head -c 1M /dev/zero; sleep 0.02; done"
FETCH = """
const server = require("http").createServer((_, response) => response.end("page " + 6 * 7));
server.listen(0, "127.0.0.1", async () => {
  console.log(await (await fetch("http://127.0.0.1:" + server.address().port)).text());
  process.exit();
});
"""


@pytest.fixture(params=["cgroup", "watchdog"])
def limited(request, coding, watched):
    def start(**settings):
        thimble = (coding if request.param == "cgroup" else watched)(**settings)
        status = thimble.json("sandbox", "status")
        if request.param == "cgroup" and status["limits"] == "watchdog":
            skip_outside_ci(f"no control group can be made here: {status['watchdog_reason']}")
        assert status["limits"].startswith(request.param)
        assert bool(status["watchdog_reason"]) == (request.param == "watchdog")
        return thimble

    return start


def assert_limit(reply, words, setting):
    assert "limit_reached" in reply
    assert f"{words} ({setting})" in reply
    assert f"thimble config set {setting}" in reply


def assert_fine(thimble, command="true"):
    reply = thimble.ask(f"!run {command} && echo fine $((6*7))")
    assert "fine 42" in reply
    assert "limit_reached" not in reply
    return reply


def test_memory_and_processes(limited):
    thimble = limited(memory_mb=128, max_processes=64)
    # First, so that no process of the checkout is still ending when the next command should be alone.
    assert_fine(thimble)
    neighbour = Gate(thimble, "neighbour").wait_running()

    reply = thimble.ask(f"!run echo before $((6*7)); {HOG}; sleep 100; echo after $((6*7))")
    assert_limit(reply, " 128 MiB", "memory_mb")
    assert "before 42" in reply
    assert "after 42" not in reply

    thimble.ask("!run exec -a server sleep 600 &")
    assert_limit(thimble.ask(f"!run {HOG}"), " 128 MiB", "memory_mb")
    assert_limit(thimble.ask(f"!run {FORKS}"), " 64", "max_processes")
    assert_fine(thimble, "pgrep -f '^server' && [ $(ls /proc | grep -c '^[0-9]') -lt 10 ]")

    # A job that passes a limit between two commands is not held against the second.
    thimble.ask(f"!run (until [ -e /tmp/go ]; do sleep 0.05; done; {HOG} || touch /tmp/done) & echo $! > /tmp/job")
    watchers = len(descendants(thimble, "thimble-watch"))
    (next(thimble.state.glob("host/disks/*/tmp/job")).parent / "go").touch()
    wait_until(lambda: len(descendants(thimble, "thimble-watch")) < watchers, "the job to be ended")
    replies = assert_fine(thimble, "pgrep -f '^server'") + assert_fine(thimble)
    assert "Meanwhile the workspace passed its memory limit" in replies
    neighbour.open()

    # A new limit holds in a workspace that is already awake.
    thimble.configure(memory_mb=2048)
    assert_fine(thimble, "python3 -c 'b\"x\" * 2**28'")
    assert "page 42" in thimble.ask(f"!run node -e '{FETCH}'")


def test_processor_time_is_shared_out(limited):
    thimble = limited(cpu_percent=20)
    spin = "import time\nbegan = time.monotonic()\nwhile time.process_time() < 1: pass\n"
    reply = thimble.ask(f"!run python3 -c '{spin}print(\"took\", time.monotonic() - began)'")
    # Five seconds by the limit, less what is used before the watchdog looks. A busy machine only makes it longer.
    assert float(re.search(r"took (\d+\.\d+)", reply)[1]) > 2.5


def test_the_kernel_backs_the_watchdog_against_a_fork_bomb(watched):
    thimble = watched(max_processes=50)
    assert "ceiling 100" in thimble.ask("!run ulimit -u 101 || echo ceiling $(ulimit -Hu)")


def test_a_workspace_whose_shared_memory_fills_the_limit_is_restarted(coding):
    thimble = coding(memory_mb=64)
    if thimble.json("sandbox", "status")["limits"] == "watchdog":
        skip_outside_ci("only a control group counts shared memory")
    assert_limit(thimble.ask("!run head -c 200M /dev/zero > /dev/shm/big"), " 64 MiB", "memory_mb")
    assert "The workspace was restarted" in assert_fine(thimble, "[ ! -e /dev/shm/big ]")


def test_disk(coding):
    thimble = coding()
    used = int(re.search(r"used (\d+)", thimble.ask("!run echo used $(du -cm ~ /workspace | tail -1)"))[1])
    thimble.configure(disk_mb=used + 20)
    words = f"disk limit of {used + 20} MiB"
    thimble.ask("!run exec -a server sleep 600 &")

    reply = thimble.ask(f"!run {WRITER} > big; echo after $((6*7))")
    assert_limit(reply, words, "disk_mb")
    assert "after 42" not in reply

    # Over the limit it can still be looked at and tidied, also after a sleep, but cannot grow.
    assert_fine(thimble, "sleep 1.5; pgrep -f '^server'")
    assert_limit(thimble.ask(f"!run {WRITER} > /tmp/more"), words, "disk_mb")
    thimble.run("pause")
    thimble.run("resume")
    assert_fine(thimble, "sleep 1.5; rm big /tmp/more")

    assert_limit(thimble.ask(f"!run exec 5> nameless; rm nameless; {WRITER} >&5"), words, "disk_mb")
    assert_limit(thimble.ask(f"!run mkdir -m 300 shut; {WRITER} > shut/big"), words, "disk_mb")
    assert_fine(thimble, "[ $(stat -c %a shut) = 300 ] && rm shut/big && ln -s /usr link && sleep 1.5")

    thimble.ask(f"!run ({WRITER} > ~/log; sleep 600) &")
    wait_until(lambda: not descendants(thimble, "thimble-watch"), "the background writer to be ended")
    assert words in assert_fine(thimble, "rm ~/log")


@pytest.fixture
def cramped(new_thimble, new_remote, installation, folder):
    """The state folder is a file system of 400 MiB, of which 150 must stay free."""
    disk = SmallDisk(folder / "small", 400)
    thimble = new_thimble()
    thimble.launcher, thimble.state = disk.launcher, disk.outside / "state"
    thimble.env["THIMBLE_STATE_DIR"] = str(disk.path / "state")
    thimble.start().grant("acme/shop", new_remote("shop", {"README.md": "# Shop\n"}))
    thimble.enable(installation, min_free_disk_mb=150)
    yield thimble
    disk.close()


def free_mib(thimble):
    status = os.statvfs(thimble.state)
    return status.f_bavail * status.f_frsize >> 20


def test_no_writer_takes_the_disk_that_the_store_needs(cramped):
    thimble = cramped
    neighbour = Gate(thimble, "neighbour").wait_running()
    thimble.ask("!run exec -a server sleep 600 &")
    for writer in [
        f"{WRITER} > out/big",
        "cat /dev/zero > out/big",
        "fallocate --posix --length 1G out/big",
        "split --bytes 16K --suffix-length 6 /dev/zero out/",
        "for n in 1 2 3; do cat /dev/zero > out/$n & done; wait",
        """python3 -c 'import os; os.write(os.open("out/big", os.O_WRONLY | os.O_CREAT), bytes(2**30))'""",
    ]:
        reply = thimble.ask(f"!run mkdir out; {writer}; echo after $((6*7))")
        assert "limit_reached" in reply and "min_free_disk_mb" in reply and "after 42" not in reply, writer
        assert free_mib(thimble) > 10, writer
        assert health(thimble)[0] == 200
        assert_fine(thimble, "rm -r out && pgrep -f '^server'")

    # A job that writes is ended, and the command that runs beside it is not.
    thimble.ask("!run (until [ -e /tmp/go ]; do sleep 0.05; done; cat /dev/zero > big) & echo $! > /tmp/job")
    assert_fine(thimble, "touch /tmp/go; while kill -0 $(</tmp/job); do sleep 0.05; done")
    assert free_mib(thimble) > 10
    assert "min_free_disk_mb" in assert_fine(thimble, "rm big && pgrep -f '^server'")
    neighbour.open()


def test_a_writer_that_is_run_again_and_again_is_blocked(cramped, folder):
    thimble = cramped
    assert_fine(thimble, "true")
    thimble.ask("!run true", thread="neighbour")
    for number in range(30):
        reply = thimble.ask(f"!run cat /dev/zero > /tmp/big{number}")
        assert "min_free_disk_mb" in reply
    assert free_mib(thimble) > 30
    assert "42" in thimble.ask("!run echo $((6*7)) > work && cat work", thread="neighbour")
    assert_fine(thimble, "mkdir /workspace/unpushed")
    thimble.run("backup", folder / "backup.tar")
    assert_fine(thimble, "rm /tmp/big*")
    assert_fine(thimble, "echo again > work")


def test_an_attachment_does_not_take_the_disk_that_the_store_needs(cramped, folder):
    thimble = cramped
    (folder / "large").write_bytes(bytes(20 << 20))
    assert_fine(thimble, f"head -c {free_mib(thimble) - 180}M /dev/zero > /tmp/big")
    reply = thimble.ask("!run true", "--file", folder / "large")
    assert "min_free_disk_mb" in reply
    assert free_mib(thimble) >= 155
    assert_fine(thimble, "rm /tmp/big")
    assert_fine(thimble, f"[ $(stat -c %s /workspace/attachments/large) = {20 << 20} ]")


def test_a_dead_workspace_holds_up_no_limit(watched):
    thimble = watched(max_processes=64)
    thimble.ask("!run true", thread="dying")
    [bubblewrap], [guest] = descendants(thimble, "bwrap"), descendants(thimble, "thimble-guest")
    thimble.ask("!run true")
    os.kill(bubblewrap.pid, signal.SIGSTOP)
    os.kill(guest.pid, signal.SIGKILL)
    reply = thimble.ask("!run for n in $(seq 80); do sleep 15 & done; wait")
    assert_limit(reply, " 64", "max_processes")
    wait_until(lambda: not bubblewrap.is_alive(), "the dead workspace to be cleared")
