"""Waking, queueing, sleeping and expiring, and what is left when Thimble is killed."""

import http.server
import os
import signal
import threading
from pathlib import Path

import pytest

from fixtures.sandbox import start_restricted
from fixtures.workspaces import ORDINARY_USER, Gate, Process, cgroups_of, descendants, disks, wait_asleep
from harness.fleet import listed
from harness.remotes import Remote
from harness.waiting import wait_until

WORK = "echo committed > a.txt && git add a.txt && git commit -qm 'Add a' && echo loose > b.txt"


def assert_work_is_back(thimble, thread="main"):
    reply = thimble.ask("!run git log -1 --format=%s; cat a.txt b.txt", thread=thread)
    assert "Add a\ncommitted\nloose" in reply
    return reply


def test_threads_queue_in_order_and_see_their_place(coding):
    thimble = coding(max_workspaces=1)
    gates = [Gate(thimble, "t0").wait_running()]
    for place in (1, 2, 3):
        gates.append(Gate(thimble, f"t{place}"))
        wait_until(lambda place=place: thimble.json("sandbox", "status")["queued"] == place, "the thread to queue")
    assert "Waiting for a workspace: 3rd in line" in thimble.ask("status", thread="t3")

    thimble.ask("stop", thread="t1")
    wait_until(lambda: "2nd in line" in thimble.ask("status", thread="t3"), "the queue to move up")
    gates[1].client.communicate()

    # The first is idle now and gives way, long before idle_sleep_s.
    gates[0].open()
    gates[2].wait_running()
    assert len(descendants(thimble, "thimble-guest")) == 1
    assert not gates[3].find()

    thimble.configure(max_workspaces=2)
    gates[3].open()

    # Switching off ends what runs, and lets nobody from the queue take its place.
    thimble.configure(max_workspaces=1)
    late = Gate(thimble, "late")
    wait_until(lambda: thimble.json("sandbox", "status")["queued"] == 1, "the thread to queue")
    thimble.run("sandbox", "disable")
    assert not descendants(thimble, "thimble-guest")
    for gate in (gates[2], late):
        assert "Next" in gate.client.communicate()[0]
    assert not late.find()


def test_sleep_ends_processes_and_keeps_files(coding):
    thimble = coding(idle_sleep_s=1)
    thimble.ask("!run echo kept | tee file ~/file /tmp/file; setsid sleep 601 & sleep 3; pgrep -f 'sleep 60[1]'")
    wait_asleep(thimble)
    assert {process.name for process in descendants(thimble)} == {"thimble-keeper", "thimble-host"}
    assert "Workspace: asleep" in thimble.ask("status")

    thimble.configure(idle_sleep_s=300)
    reply = thimble.ask("!run cat file ~/file /tmp/file")
    assert "kept\nkept\nkept" in reply
    assert "ended these processes: `sleep 601`" in reply
    assert "slept" not in thimble.ask("!run chmod 644 /workspace ~ /tmp")
    assert "kept\nkept\nkept" in thimble.ask("!run cat file ~/file /tmp/file")


def test_expiry_saves_work_even_after_a_crash(coding):
    thimble = coding(idle_sleep_s=1)
    thimble.ask(f"!run {WORK}", thread="slept")
    wait_asleep(thimble)
    thimble.configure(idle_sleep_s=300)
    thimble.ask(f"!run {WORK}; mkdir -p ~/locked/in; ln -s {thimble.folder} ~/out; chmod -R a-rwx ~/locked")
    assert len(disks(thimble)) == 2

    thimble.kill()
    thimble.start().configure(disk_keep_s=1)
    wait_until(lambda: not any((thimble.state / "host/disks").iterdir()), "both disks to expire")
    assert thimble.log_path.exists()

    thimble.configure(disk_keep_s=3600)
    for thread in ("slept", "main"):
        assert "its disk was deleted" in assert_work_is_back(thimble, thread)
    assert [row["outcome"] for row in thimble.json("history") if row["action"] == "workspace.expire"] == ["done"] * 2


def test_a_disk_stays_until_its_work_is_saved(coding):
    thimble = coding()
    thimble.ask(f"!run {WORK}; head -c 20M /dev/urandom > data")
    obstacle = thimble.state / "service/saved"
    obstacle.rmdir()
    obstacle.touch()
    thimble.configure(disk_mb=16)
    thimble.run("sandbox", "disable")
    assert "saving the work" in thimble.run("sandbox", "remove", status=1).stderr
    assert len(disks(thimble)) == 1

    # Being over its limit does not stop the saving.
    obstacle.unlink()
    obstacle.mkdir()
    thimble.configure(disk_keep_s=1)
    wait_until(lambda: not disks(thimble), "the disk to expire")
    thimble.configure(disk_keep_s=3600, disk_mb=1024)
    thimble.run("sandbox", "enable", "--confirm-ready")
    assert_work_is_back(thimble)
    assert str(20 << 20) in thimble.ask("!run stat -c %s data")


def test_a_slow_workspace_holds_up_no_other_and_stays_for_a_turn_that_arrives(coding):
    thimble = coding()
    # Looking at this checkout lasts for as long as /tmp/slow exists.
    hold = "touch /tmp/looking; while [ -e /tmp/slow ]; do sleep 0.05; done; cat"
    thimble.ask(
        f"!run {WORK}; echo kept > ~/file; git config filter.slow.clean '{hold}';"
        " echo 'README.md filter=slow' > .git/info/attributes; touch -d 2001-01-01 README.md; touch /tmp/slow",
        thread="slow",
    )
    (slow,) = disks(thimble)
    looking = slow / "tmp/looking"
    thimble.configure(idle_sleep_s=1)
    wait_until(looking.exists, "the slow one to begin falling asleep")
    thimble.ask(f"!run {WORK}")
    wait_until(lambda: "Workspace: asleep" in thimble.ask("status"), "the other to sleep", 30)
    assert "Workspace: awake" in thimble.ask("status", thread="slow")

    processes = descendants(thimble)
    thimble.kill()
    wait_until(lambda: not any(map(Process.is_alive, processes)), "the processes to end")
    looking.unlink()
    thimble.start().configure(idle_sleep_s=300, disk_keep_s=1)
    wait_until(lambda: looking.exists() and disks(thimble) == [slow], "the other to expire during the save", 30)

    turn = thimble.popen("ask", "--thread", "slow", "!run cat ~/file")
    wait_until(lambda: "cat ~/file" in thimble.ask("status", thread="slow"), "the turn to ask for its workspace")
    (slow / "tmp/slow").unlink()
    assert "kept\n" in turn.communicate()[0]


def test_a_hung_host_is_restarted_but_not_one_with_a_long_command(coding):
    thimble = coding(host_timeout_s=2)
    (host,) = descendants(thimble, "thimble-host")
    assert "kept\n" in thimble.ask("!run sleep 6; echo kept | tee ~/file")
    assert host.is_alive()

    running = Gate(thimble, "busy").wait_running()
    guests = descendants(thimble, "thimble-guest")
    os.kill(host.pid, signal.SIGSTOP)
    assert "kept\n" in thimble.ask("!run cat ~/file")
    assert "workspace_lost" in running.client.communicate()[0]
    wait_until(lambda: not any(map(Process.is_alive, [host, *guests])), "the old host's processes to end")
    assert "42\n" in thimble.ask("!run echo $((6*7))", thread="busy")


def test_a_failed_probe_is_tried_again_unasked(new_thimble, folder, installation):
    thimble = new_thimble(user=ORDINARY_USER).start()
    thimble.grant("acme/shop", Remote(folder / "shop.git", {"README.md": "# Shop\n"}, user=ORDINARY_USER))
    thimble.enable(installation)
    thimble.stop()
    start_restricted(thimble, "failing-bubblewrap")

    for _ in range(8):
        assert not thimble.json("sandbox", "status")["supported"]
    assert len((thimble.folder / "tries").read_text()) < 8
    assert "sandbox_unsupported" in thimble.ask("!run true", thread="early")

    (thimble.folder / "mended").touch()
    wait_until(lambda: thimble.json("sandbox", "status")["supported"], "another probe", 30)
    assert "# Shop" in thimble.ask("!run cat README.md")


def test_the_default_number_of_workspaces_follows_memory(new_thimble):
    thimble = new_thimble()
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 30
    assert thimble.run("config", "get", "max_workspaces").stdout.split() == [str(gib + 1)]
    assert listed(thimble.start())["local"]["capacity"] == gib + 1
    for chosen in (25, gib + 9):
        thimble.configure(max_workspaces=chosen)
        assert listed(thimble)["local"]["capacity"] == chosen


def test_a_full_disk_evicts_clean_sleepers_then_refuses(coding):
    thimble = coding(idle_sleep_s=1)
    thimble.ask(f"!run {WORK}")
    (dirty,) = disks(thimble)
    thimble.ask("!run true", thread="clean")
    wait_asleep(thimble)

    thimble.configure(min_free_disk_mb=2**30)
    reply = thimble.ask("!run true", thread="new")
    assert "disk_full" in reply
    assert "min_free_disk_mb" in reply
    assert disks(thimble) == [dirty]
    assert_work_is_back(thimble)

    thimble.configure(min_free_disk_mb=0)
    assert "deleted to free space" in thimble.ask("!run true", thread="clean")


@pytest.mark.parametrize("kind", ["coding", "watched"])
def test_nothing_outlives_a_kill(kind, request):
    thimble = request.getfixturevalue(kind)()
    has_cgroups = thimble.json("sandbox", "status")["limits"] != "watchdog"
    for victim in ("thimble-guest", "thimble-host", "thimble-keeper", "service"):
        thimble.ask(f"!run echo {victim} >> ~/log; setsid nohup sleep 600 & kill -STOP $!")
        running = Gate(thimble, "main").wait_running()
        (guest,) = descendants(thimble, "thimble-guest")
        processes, groups = descendants(thimble), cgroups_of(guest)
        assert bool(groups) == has_cgroups
        if victim == "thimble-guest":
            processes = [process for process in processes if process.name not in ("thimble-keeper", "thimble-host")]

        if victim == "service":
            groups |= {group.parent for group in groups}
            thimble.kill()
        else:
            os.kill(descendants(thimble, victim)[0].pid, signal.SIGKILL)
        reply = running.client.communicate()[0]
        wait_until(lambda gone=processes: not any(map(Process.is_alive, gone)), f"processes to end with {victim}")
        wait_until(lambda gone=groups: not any(map(Path.exists, gone)), f"control groups to go with {victim}")
        assert str(thimble.state) not in Path("/proc/mounts").read_text()
        running.find().unlink()

        if victim == "service":
            thimble.start()
        else:
            assert "workspace_lost" in reply
        reply = thimble.ask("!run tail -1 ~/log")
        assert f"{victim}\n" in reply
        assert "The workspace was restarted" in reply


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"page")


def test_a_change_of_hosts_reaches_background_jobs(coding):
    thimble = coding()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"docs.example.test:{server.server_port}"
        attempt = f"(curl -sf http://{host}/ || printf refused) > /tmp/new; mv /tmp/new /tmp/last"
        thimble.ask(f"!run while :; do {attempt}; sleep 0.1; done &")
        last = disks(thimble)[0] / "tmp/last"
        wait_until(lambda: last.exists() and last.read_text() == "refused", "a refusal")
        thimble.run("network", "allow", host, "--internal", "--address", "127.0.0.1")
        wait_until(lambda: last.read_text() == "page", "the host to be allowed")
        thimble.run("network", "remove", host)
        wait_until(lambda: last.read_text() == "refused", "the host to be refused again")
        server.shutdown()
