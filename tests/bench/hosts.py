"""Other machines, through one NATS server on loopback."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.figures import MB, Figure, interleave, timed
from bench.stage import resident_bytes
from harness.admin import owner_of
from harness.fleet import wait_host
from harness.nats import Nats
from harness.remotes import Remote
from harness.service import CLEAN_ENV, PROGRAM
from harness.waiting import wait_until
from standins.nats_host import SimulatedHost

HOSTS, WORKSPACES_EACH = 100, 25
IDLE_S = 10


def new_nats(stage):
    nats = Nats(stage.folder())
    stage.cleanups.callback(nats.stop)
    return nats


def service(stage, nats=None, **settings):
    """With two grants, a command runs without a checkout, which a simulated host could not make."""
    thimble = stage.thimble(nats and nats.service_env)
    for name in ("shop", "docs"):
        thimble.grant(f"acme/{name}", Remote(stage.folder() / f"{name}.git", {"README.md": f"# {name}\n"}))
    thimble.enable(stage.installation, **settings)
    thimble.configure(local_workspaces=not nats)
    return thimble


def run_true(thimble, thread="main"):
    thimble.run("ask", "--thread", thread, "!run true")


def remote(stage):
    subprocess.run(["ninja", "-C", PROGRAM.parent, "--quiet", "bench-round-trip"], check=True, capture_output=True)
    nats = new_nats(stage).start()
    nats.new_host("alpha", stage.installation).spawn()
    command = [PROGRAM.parent / "bench-round-trip", str(stage.rounds * 90), stage.folder() / "host", stage.installation]
    printed = subprocess.run(command, env=CLEAN_ENV | nats.service_env, check=True, stdout=subprocess.PIPE).stdout
    there, here = zip(*(map(float, line.split()) for line in printed.splitlines()), strict=True)
    yield Figure("A command on another host; on the local one", there, here, within=3)

    far, near = service(stage, nats), service(stage)
    wait_host(far, "alpha")
    sides = [lambda thimble=thimble: timed(run_true, thimble) for thimble in (far, near)]
    interleave(1, *sides)
    yield Figure("`thimble ask '!run true'` on another host; locally", *interleave(stage.rounds * 20, *sides), within=3)


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def idle_cost(pid):
    """Processor time in each second."""
    before = processor_seconds(pid)
    time.sleep(IDLE_S)
    return (processor_seconds(pid) - before) / IDLE_S


def with_hosts(stage, count):
    """A service with so many simulated hosts, each full of awake workspaces."""
    nats = new_nats(stage)
    logins = [nats.login(f"host-{number}") for number in range(count)]
    nats.start()
    workspaces = count * WORKSPACES_EACH
    thimble = service(stage, nats, max_workspaces=workspaces, session_cap=workspaces, idle_sleep_s=86400)
    for login in logins:
        stage.closing(SimulatedHost(login, stage.installation, WORKSPACES_EACH))
    admin = owner_of(thimble)
    wait_until(lambda: sum(host["state"] == "ready" for host in admin.call("hosts.list")) == count, "the hosts", 300)
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda number: run_true(thimble, f"thread-{number}"), range(workspaces)))
    assert sum(host["awake"] for host in admin.call("hosts.list")) == workspaces
    return thimble, nats.nodes[0]


def hosts(stage):
    (many, node), (one, _) = with_hosts(stage, HOSTS), with_hosts(stage, 1)
    size = f"{HOSTS} hosts and {HOSTS * WORKSPACES_EACH:,} awake workspaces"
    for name, pid, memory in (("service", many.process.pid, 150 * MB), ("NATS server", node.process.pid, 500 * MB)):
        resident = resident_bytes([pid], "VmRSS")
        yield Figure(f"Memory of the {name} with {size}", [resident], at_most=memory, unit="bytes")
        costs = [idle_cost(pid) for _ in range(stage.rounds)]
        yield Figure("Its processor time in an idle second; that second", costs, [1], within=0.1)
    sides = [lambda thimble=thimble: timed(run_true, thimble, "thread-0") for thimble in (many, one)]
    samples = interleave(stage.rounds * 20, *sides)
    yield Figure(f"`!run true` with {size}; with 1 and {WORKSPACES_EACH}", *samples, within=1.5)
