"""Whether cost follows the number of grants."""

import ctypes
import time

from bench.figures import Figure, interleave
from harness.remotes import Remote
from harness.waiting import wait_until
from standins.model import ModelServer

FEW, MANY = 10, 100
TURNS = 10


def processor_seconds(thimble):
    """Of the service's own process. /proc counts in ticks that are too coarse for a turn."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(thimble.process.pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def with_grants(stage, model, count):
    thimble = stage.thimble(model.env)
    for number in range(count):
        thimble.grant(f"acme/repo-{number}", Remote(stage.folder() / "repo.git", {"README.md": f"# {number}\n"}))
    thimble.enable(stage.installation, spares=False, spare_count=1)
    return thimble


def build_all(thimble, count):
    """It watches the host's folder, since asking the service would cost the service."""
    shelf = thimble.state / "host/bases"
    thimble.configure(spares=False)
    wait_until(lambda: not list(shelf.glob("*")), "the bases to be deleted", 600)
    before = processor_seconds(thimble)
    thimble.configure(spares=True)
    wait_until(lambda: len(list(shelf.glob("[0-9a-f]*"))) == 2 * count, "every base and its spare", 1800)
    return processor_seconds(thimble) - before


def turn(thimble, model):
    before = processor_seconds(thimble)
    for _ in range(TURNS):
        model.script("Hello.")
        assert "Hello." in thimble.ask("Hello", thread=f"thread-{time.monotonic_ns()}")
    return (processor_seconds(thimble) - before) / TURNS


def many_grants(stage):
    model = stage.closing(ModelServer())
    many, few = (with_grants(stage, model, count) for count in (MANY, FEW))
    builds = interleave(stage.rounds, lambda: build_all(many, MANY), lambda: build_all(few, FEW))
    yield Figure(f"Processor time to build the bases of {MANY} grants; of {FEW}", *builds, within=12)
    turns = interleave(stage.rounds * 3, lambda: turn(many, model), lambda: turn(few, model))
    yield Figure(f"Processor time of a turn with {MANY} grants; with {FEW}", *turns, within=1.2)
