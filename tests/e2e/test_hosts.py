"""Workspaces on other hosts: placement, draining, and going on when a host is lost."""

import os
import re
import shutil
import signal
import subprocess

import pytest

from fixtures.slack import QUICK
from fixtures.workspaces import ORDINARY_USER, descendants, disks, wait_asleep
from harness.admin import owner_of
from harness.fleet import IMPATIENT, LOST, Ordeal, find_file, listed, wait_host
from harness.main_job import PYTHON, do_main_job
from harness.relay import Relay
from harness.service import FOREGROUND_ONLY, PROJECT
from harness.waiting import wait_until
from standins import sandbox_machine


@pytest.fixture
def fleet(nats, new_thimble, new_remote, installation):
    """Starts a service that runs no code itself, and hosts of these names. It gains `hosts` and `remote`."""

    def start(*names, files=None, capacity=4, **settings):
        thimble = new_thimble(nats.service_env).start()
        thimble.remote = new_remote("shop", files or {"README.md": "# Shop\n", "old.txt": "old\n"})
        thimble.grant("acme/shop", thimble.remote)
        thimble.configure(**FOREGROUND_ONLY | {"local_workspaces": False, "host_grace_s": 0} | settings)
        thimble.hosts = {name: nats.new_host(name, installation, capacity).spawn() for name in names}
        for name in names:
            wait_host(thimble, name)
        thimble.run("sandbox", "enable", "--confirm-ready")
        return thimble

    return start


def host_of(thimble, thread="main"):
    return re.search(r"on the host `(\w+)`", thimble.ask("status", thread=thread))[1]


def test_the_main_job_runs_on_another_host_and_a_thread_outlives_faults(
    nats, new_thimble, installation, slack, model, gitea
):
    repo = gitea.add_repo(files=PROJECT / "examples" / PYTHON.folder)
    thimble = new_thimble(slack.env | model.env | gitea.env | nats.service_env).start()
    thimble.configure(**QUICK, **IMPATIENT, receipts=True, spares=False, local_workspaces=False)
    thimble.grant(repo.name)
    assert "no other host has joined" in thimble.json("sandbox", "status")["problem"]["reason"]

    with Relay(nats.addresses[0]) as one, Relay(nats.addresses[0]) as two:
        paths, hosts = {"alpha": one, "beta": two}, {}
        for name, path in paths.items():
            hosts[name] = nats.new_host(name, installation)
            hosts[name].env["THIMBLE_NATS_URL"] = f"nats://127.0.0.1:{path.port}"
            hosts[name].spawn()
        for name in hosts:
            wait_host(thimble, name)
        thimble.run("sandbox", "enable", "--confirm-ready")
        do_main_job(slack, model, repo, PYTHON)
        thimble.configure(receipts=False)
        # Each move would install the project's packages again.
        repo.commit({".thimble/setup": "#!/bin/sh\n"})

        ordeal = Ordeal(thimble, slack, model, repo, hosts)
        killed = ordeal.lose_host("a-kill", lambda name: hosts[name].kill(), lambda name: hosts[name].start())
        cut_off = ordeal.lose_host("a-cut", lambda name: paths[name].cut(), lambda name: paths[name].heal())
        assert {killed, cut_off} == set(hosts)
        ordeal.disturb("a-restart", nats.nodes[0].restart)
        ordeal.check()

        assert disks(thimble) == [] and descendants(thimble, "bwrap") == []
        for host in hosts.values():
            assert not list(host.state.glob("host/disks/*/workspace/*/.git/objects/info/alternates"))
        keys = "\n".join([gitea.env["THIMBLE_FORGE_TOKEN"], model.key, slack.bot_token])
        search = subprocess.run(["grep", "-rlF", "-e", keys, nats.settings, *(host.state for host in hosts.values())])
        assert search.returncode == 1
        thimble.stop()


def test_draining_moves_a_thread_with_its_unpushed_work(fleet):
    thimble = fleet("alpha", "beta")
    thimble.ask("!run echo kept > kept.txt; git add .; git commit -qm Unpushed; echo loose > loose.txt")
    first = host_of(thimble)
    [second] = set(thimble.hosts) - {first}

    assert re.search(rf"{first} +draining", thimble.run("hosts", "drain", first).stdout)
    wait_host(thimble, first, disks=0, awake=0)
    assert disks(thimble.hosts[first]) == []
    reply = thimble.ask("!run cat kept.txt loose.txt; git log -1 --format=%s")
    assert "moved to another host" in reply and "kept\nloose\nUnpushed" in reply
    assert host_of(thimble) == second
    assert 'thimble_host_disks{host="' + second + '"} 1' in owner_of(thimble).request("GET", "/metrics").body.decode()

    assert thimble.error_code("hosts", "forget", first) == "conflict"
    assert thimble.error_code("hosts", "drain", "delta") == "not_found"
    thimble.run("hosts", "drain", second)
    assert "`unavailable`" in thimble.ask("!run true")
    thimble.run("hosts", "undrain", first)
    assert "loose" in thimble.ask("!run cat loose.txt")
    assert host_of(thimble) == first


def test_a_backup_holds_the_unpushed_work_of_other_hosts(fleet, folder):
    thimble = fleet("alpha", "beta")
    thimble.ask("!run echo backed-up > work.txt")
    assert thimble.json("backup", folder / "backup.tar")["saved_work"] == 1
    thimble.ask("!run echo newer > work.txt")
    assert thimble.json("restore", folder / "backup.tar")["service"] == "running"
    for name in thimble.hosts:
        wait_host(thimble, name)
    assert "newer" in thimble.ask("!run cat work.txt")

    first = host_of(thimble)
    [second] = set(thimble.hosts) - {first}
    thimble.hosts[first].stop()
    thimble.run("restore", folder / "backup.tar")
    wait_host(thimble, second)
    assert "backed-up" in thimble.ask("!run cat work.txt")
    assert host_of(thimble) == second


def test_saved_work_follows_a_thread_but_never_undoes_a_push(fleet):
    thimble = fleet("alpha", "beta", idle_sleep_s=1)
    thimble.ask("!run echo saved > work.txt")
    wait_asleep(thimble)
    thimble.configure(idle_sleep_s=300)
    first = host_of(thimble)
    thimble.hosts[first].stop()
    reply = thimble.ask("!run cat work.txt; echo pushed > work.txt; git add .")
    assert LOST in reply and "No unpushed work is left behind" in reply and "\nsaved\n" in reply

    # The service's copy is now older than the push.
    thimble.ask("!push Later")
    [branch] = thimble.remote.branches("thimble")
    pushed = thimble.remote.tip(branch)
    second = host_of(thimble)
    thimble.hosts[first].start()
    wait_host(thimble, first, state="ready", stranded=0)
    thimble.hosts[second].stop()
    reply = thimble.ask("!run cat work.txt; echo more > more.txt; git add .")
    assert "\npushed\n" in reply and "saved before the last push is on the local branch `recovered/" in reply
    thimble.ask("!push More")
    assert thimble.remote.git("rev-parse", f"{branch}~1").strip() == pushed


@pytest.mark.slow
def test_a_forgotten_host_cannot_push_and_its_work_is_offered_if_it_returns(fleet):
    thimble = fleet("alpha", "beta", host_grace_s=3600)
    # git runs this hook whenever it looks at the files, as it does to recover them.
    hook = "#!/bin/sh\ngit -c core.fsmonitor= push origin HEAD:refs/heads/thimble/stale > /workspace/answer.txt 2>&1\n"
    work = "echo 1 > a.txt; git add .; git commit -qm Mine; echo 2 > b.txt; git stash -qu; echo 3 > c.txt; rm old.txt"
    thimble.ask(f"!run {work}; printf '{hook}' > ~/hook; chmod +x ~/hook; touch /workspace/answer.txt")
    thimble.ask("!run git config core.fsmonitor ~/hook")
    first = host_of(thimble)
    thimble.hosts[first].stop()
    waiting = thimble.popen("ask", "--thread", "main", "!run ls")
    wait_until(lambda: "Waiting for the workspace's host" in thimble.ask("status"), "the thread to wait")
    thimble.run("hosts", "forget", first)
    assert "left behind on that host" in waiting.communicate()[0]
    assert first not in listed(thimble)

    thimble.hosts[first].start()
    wait_host(thimble, first, state="ready", stranded=0)
    reply = thimble.ask("!run git status -s; cat /workspace/recovered-*/files/answer.txt")
    assert "is not the thread's workspace" in reply and thimble.remote.branches("thimble") == []
    offer = re.search(r"`(recovered/\w+)`", reply)[1]
    reply = thimble.ask(f"!run git merge -q {offer}; git stash apply -q {offer}-1; echo *")
    assert "README.md a.txt b.txt c.txt\n" in reply
    assert disks(thimble.hosts[first]) == []


@pytest.mark.slow
def test_a_thread_waits_for_its_host_across_restarts(fleet):
    thimble = fleet("alpha", "beta", host_grace_s=120)
    thimble.ask("!run echo here > ~/own")
    own = thimble.hosts[host_of(thimble)]
    own.stop()
    thimble.stop()
    assert thimble.json("sandbox", "status")["status"] == "On"
    thimble.start()
    waiting = thimble.popen("ask", "--thread", "main", "!run cat ~/own")
    wait_until(lambda: "Waiting for the workspace's host" in thimble.ask("status"), "the thread to wait")
    own.start()
    reply = waiting.communicate()[0]
    assert "\nhere\n" in reply and LOST not in reply


@pytest.mark.slow
def test_each_host_keeps_spares_and_a_new_thread_prefers_one(fleet, nats, installation):
    setup = "#!/bin/sh\n[ ! -e /opt/thimble/objects/pack ] && echo made > deps\n"
    thimble = fleet("alpha", files={".thimble/setup": setup, ".gitignore": "deps\n"}, spares=True, spare_count=1)

    def stocked():
        return {row["host"] for row in thimble.json("spares", "list") if row["spares"] == 1}

    wait_until(lambda: stocked() == {"alpha"}, "a spare")
    # While it is paused an agent gets no base, so the emptier host has none when the threads begin.
    thimble.run("pause")
    thimble.hosts["beta"] = nats.host("beta", installation)
    wait_host(thimble, "beta")
    tip = thimble.remote.commit({"later.txt": "later\n"})
    thimble.run("resume")
    reply = thimble.ask("!run cat deps later.txt; git rev-parse origin/main")
    assert "already set up" in reply and f"made\nlater\n{tip}" in reply
    assert host_of(thimble) == "alpha"

    wait_until(lambda: stocked() == {"alpha", "beta"}, "a spare on each host", 120)
    thimble.run("hosts", "drain", "alpha")
    wait_until(lambda: not list((thimble.hosts["alpha"].state / "host/bases").iterdir()), "its bases to go")
    assert "already set up" in thimble.ask("!run echo new > new.txt; git add .", thread="two")
    thimble.ask("!push New", thread="two")
    [branch] = thimble.remote.branches("thimble")
    assert thimble.remote.git("rev-parse", f"{branch}~1").strip() == tip


@pytest.mark.slow
def test_the_local_host_is_one_of_them_until_it_is_switched_off(coding, nats, installation):
    thimble = coding(env=nats.service_env, max_local_workspaces=1)
    thimble.ask("!run echo mine > mine.txt")
    assert host_of(thimble) == "local"
    alpha = nats.host("alpha", installation, capacity=1)
    wait_host(thimble, "alpha")
    thimble.ask("!run echo two > two.txt", thread="two")
    assert host_of(thimble, "two") == "alpha"

    # The one place that is left is shared by sleeping whatever is idle.
    thimble.configure(local_workspaces=False)
    assert "\nmine\n" in thimble.ask("!run cat mine.txt")
    assert "\ntwo\n" in thimble.ask("!run cat two.txt", thread="two")
    assert [listed(thimble)["alpha"][key] for key in ("awake", "disks")] == [1, 2]
    assert listed(thimble)["local"]["state"] == "off" and disks(thimble) == []

    thimble.run("sandbox", "disable")
    assert "\n42\n" in thimble.ask("!run echo $((6*7))", thread="scratch")
    assert descendants(alpha, "bwrap") and not descendants(thimble, "bwrap")
    assert not find_file({"local": thimble}, "workspace")


@pytest.mark.slow
def test_threads_wait_while_every_host_is_full(fleet):
    thimble = fleet("alpha", "beta", capacity=1)
    script = "!run touch /tmp/gate; while [ -e /tmp/gate ]; do sleep 0.05; done; echo passed $((6*7))"
    clients = [thimble.popen("ask", "--thread", f"t{number}", script) for number in range(5)]

    def gates():
        return [list(host.state.glob("host/disks/*/tmp/gate")) for host in thimble.hosts.values()]

    wait_until(lambda: all(gates()) and thimble.json("sandbox", "status")["queued"] == 3, "three threads to wait")
    assert thimble.json("sandbox", "status")["awake"] == 2
    for _ in clients:
        assert max(map(len, gates())) <= 1
        wait_until(lambda: [gate for found in gates() for gate in found], "a command")[0].unlink()
    assert all("passed 42" in client.communicate()[0] for client in clients)


@pytest.mark.slow
def test_threads_that_a_silent_host_never_takes_do_not_overfill_the_local_one(coding, nats, installation):
    thimble = coding(env=nats.service_env, max_local_workspaces=2, host_timeout_s=600)
    clients = [thimble.popen("ask", "!run sleep 1000")]
    wait_until(lambda: descendants(thimble, "sleep"), "the first command")
    alpha = nats.host("alpha", installation)
    wait_host(thimble, "alpha")

    def settled():
        queued, running = thimble.json("sandbox", "status")["queued"], len(descendants(thimble, "sleep"))
        return queued + running == len(clients) and running

    alpha.process.send_signal(signal.SIGSTOP)
    try:
        # Each sees the one free place here, but first asks alpha, which is emptier.
        clients += [thimble.popen("ask", "!run sleep 1000") for _ in range(3)]
        assert wait_until(settled, "each to run or to wait", 120) == 2
    finally:
        alpha.process.send_signal(signal.SIGCONT)
        thimble.run("pause")
    for client in clients:
        client.communicate()


@pytest.mark.slow
@pytest.mark.parametrize("order", [("pause",), ("sandbox", "disable")], ids=["pause", "disable"])
def test_a_silent_host_does_not_delay_an_order_to_the_others(fleet, order):
    thimble = fleet("alpha", "beta", capacity=1, host_timeout_s=600)
    for thread in ("one", "two"):
        thimble.ask("!run setsid sleep 1000 > /dev/null 2>&1 &", thread=thread)
    silent, other = (thimble.hosts[host_of(thimble, thread)] for thread in ("one", "two"))
    [late], [prompt] = (descendants(host, "sleep") for host in (silent, other))

    silent.process.send_signal(signal.SIGSTOP)
    try:
        thimble.run(*order)
        wait_until(lambda: not prompt.is_alive(), "the other host's sandbox to end")
        # No call to the silent host has been given up yet, so none was waited for.
        assert late.is_alive() and "time allowed ran out" not in thimble.log()
    finally:
        silent.process.send_signal(signal.SIGCONT)
    wait_until(lambda: not late.is_alive(), "the order to reach the silent host")


@pytest.mark.slow
def test_a_short_command_is_not_given_up_while_its_host_may_still_answer(fleet):
    thimble = fleet("alpha", host_timeout_s=600)
    thimble.ask("!run true")
    thimble.configure(command_timeout_s=8)
    script = "!run touch /tmp/gate; while [ -e /tmp/gate ]; do sleep 0.05; done; echo passed $((6*7))"
    client = thimble.popen("ask", "--thread", "main", script)
    _, gate = wait_until(lambda: find_file(thimble.hosts, "tmp/gate"), "the command")
    thimble.hosts["alpha"].process.send_signal(signal.SIGSTOP)
    try:
        gate.unlink()
        # Longer than the local host would be given.
        with pytest.raises(subprocess.TimeoutExpired):
            client.wait(35)
    finally:
        thimble.hosts["alpha"].process.send_signal(signal.SIGCONT)
    assert "passed 42" in client.communicate()[0]


def test_a_host_whose_probe_failed_becomes_ready_unasked(nats, installation, new_thimble):
    thimble = new_thimble(nats.service_env).start()
    # Its memory limits only the service's own machine.
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 30
    assert listed(thimble)["local"]["capacity"] == gib + 1
    assert thimble.run("config", "get", "max_workspaces").stdout.split() == ["10000"]

    alpha = nats.new_host("alpha", installation, user=ORDINARY_USER)
    alpha.prefix = ["/usr/bin/python3", shutil.copy(sandbox_machine.__file__, alpha.folder), "failing-bubblewrap"]
    mended = alpha.folder / "mended"
    mended.touch()
    alpha.spawn()
    wait_host(thimble, "alpha", 30)

    mended.unlink()
    thimble.run("sandbox", "check", status=None)
    assert listed(thimble)["alpha"]["state"] == "unusable"
    mended.touch()
    wait_host(thimble, "alpha", 30)


def test_without_nats_there_is_one_host_and_switching_it_off_runs_no_code(coding):
    thimble = coding()
    thimble.ask("!run echo mine > mine.txt")
    assert [(row["name"], row["state"], row["awake"]) for row in thimble.json("hosts", "list")] == [
        ("local", "ready", 1)
    ]
    assert thimble.error_code("hosts", "drain", "local") == "not_configured"
    thimble.configure(local_workspaces=False)
    reply = thimble.ask("!run echo $((6*7))")
    assert "local_workspaces is off" in reply and "42" not in reply
    assert not descendants(thimble, "bwrap")
    thimble.configure(local_workspaces=True)
    assert "\nmine\n" in thimble.ask("!run cat mine.txt")


@pytest.mark.slow
def test_the_page_lists_hosts_and_steers_them(fleet, nats, installation, open_page):
    thimble = fleet("alpha", "beta")
    thimble.ask("!run true")
    busy = host_of(thimble)
    [idle] = set(thimble.hosts) - {busy}
    gamma = nats.host("gamma", installation)
    wait_host(thimble, "gamma")
    (gamma.state / "install/install.json").unlink()
    thimble.run("sandbox", "check")
    thimble.hosts[idle].stop()
    wait_host(thimble, "gamma", state="unusable")

    page = open_page(thimble.json("login")["link"])
    page.go("Sandbox")
    page.shows("1 of 4")
    page.shows("not installed there")
    assert page.get_by_role("row", name=f"{idle} Away").locator("time").is_visible()
    page.inspect("hosts")
    page.press(f"Drain {busy}")
    page.shows("Empty")
    page.press(f"Forget {idle}")
    page.press("Forget")
    wait_until(lambda: idle not in listed(thimble), "it to be forgotten")


@pytest.mark.slow
def test_another_machine_fetches_its_own_toolchains(fleet):
    thimble = fleet("north", files={".tool-versions": "just 1.48\n"})
    assert "/opt/thimble/toolchains/just-1.48." in thimble.ask("!run just --version && command -v just")
    assert not list(thimble.state.glob("host/toolchains/ready/*"))
