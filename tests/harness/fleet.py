"""Workspaces on several hosts: what an admin sees of them, and a Slack thread whose turns meet faults."""

import re

from harness.waiting import wait_until
from standins.model import call

# Losses are found, and acted on, in seconds.
IMPATIENT = {"host_timeout_s": 5, "host_grace_s": 0}
LOST = "has stopped or been cut off"


def listed(thimble):
    return {row["name"]: row for row in thimble.json("hosts", "list")}


def wait_host(thimble, name, timeout=60, **expected):
    """Returns the host's row once it has these values; by default, once it is ready."""
    expected = expected or {"state": "ready"}
    seen = {}

    def find():
        seen.update(listed(thimble).get(name, {}))
        return expected.items() <= seen.items() and seen

    try:
        return wait_until(find, f"{name} to have {expected}", timeout)
    except TimeoutError as error:
        raise TimeoutError(f"{error}; it has {seen}") from None


def find_file(hosts, path):
    """The name of the host that has a disk with this file, and the file; or None."""
    found = ((name, file) for name, host in hosts.items() for file in host.state.glob(f"host/disks/*/{path}"))
    return next(found, None)


class Ordeal:
    """One Slack thread. `hosts` maps names to running hosts, and `repo` is the thread's default repository."""

    def __init__(self, thimble, slack, model, repo, hosts, patience=1):
        self.thimble, self.slack, self.model, self.repo, self.hosts = thimble, slack, model, repo, hosts
        self.timeout = 120 * patience
        self.thread = None
        self.branches_before = set(repo.branches("thimble/"))
        self.names, self.pushed = [], []

    @property
    def branch(self):
        [branch] = set(self.repo.branches("thimble/")) - self.branches_before
        return branch

    def _turn(self, name, fault):
        """A turn pushes, leaves a change unpushed, and is in a command when `fault(host, gate)` strikes. It then
        pushes again. Returns the host, and the results of that command and of the next."""
        first = len(self.model.results)
        self.model.script(
            call("bash", command=f"echo pushed > {name}-before.txt; git add ."),
            call("push", message=f"Before {name}"),
            call(
                "bash",
                command=f"echo unpushed > {name}-unpushed.txt; echo ran >> /tmp/{name}-runs; touch /tmp/{name};"
                f" while [ -e /tmp/{name} ]; do sleep 0.05; done; echo runs: $(wc -l < /tmp/{name}-runs)",
            ),
            call("bash", command=f"echo pushed > {name}-after.txt; git add .; ls"),
            call("push", message=f"After {name}"),
            f"Done with {name}.",
        )
        if self.thread:
            self.thread.reply(f"now {name}")
        else:
            self.thread = self.slack.mention(f"now {name}")
        host, gate = wait_until(lambda: find_file(self.hosts, f"tmp/{name}"), f"{name}'s command", self.timeout)
        self.pushed.append(self.repo.tip(self.branch))
        fault(host, gate)
        self.thread.wait_for(f"Done with {name}.", self.timeout)
        self.names.append(name)
        self.pushed.append(self.repo.tip(self.branch))
        *before, struck, after, pushed = self.model.results[first:]
        assert [result.text for result in (*before, after, pushed) if result.is_error] == []
        return host, struck, after

    def lose_host(self, name, strike, mend):
        """`strike(host)` takes the thread's host away in mid-turn, and `mend(host)` brings it back afterwards."""
        host, struck, after = self._turn(name, lambda host, _: strike(host))
        assert struck.is_error and "workspace_lost" in struck and host in struck
        assert f"{name}-before.txt" in after and f"{name}-unpushed.txt" not in after
        assert "left behind on that host" in self.thread.wait_for(f"`{host}`, {LOST}").text
        wait_host(self.thimble, host, state="away", stranded=1)

        returns = self._count(f"`{host}` is back, and")
        mend(host)
        wait_host(self.thimble, host, self.timeout, state="ready", stranded=0)
        wait_until(lambda: self._count(f"`{host}` is back, and") == returns + 1, "the offer")
        assert not find_file(self.hosts, f"tmp/{name}")
        offer = re.search(r"recovered/\w+", self.thread.ask("!run true"))[0]
        assert "\nunpushed\n" in self.thread.ask(f"!run git show {offer}:{name}-unpushed.txt")
        return host

    def disturb(self, name, fault):
        """`fault()` happens in mid-turn, and must cost nothing: the command goes on, on the same host."""

        def fault_then_open(_, gate):
            fault()
            gate.unlink()

        _, struck, after = self._turn(name, fault_then_open)
        assert "runs: 1" in struck and not struck.is_error
        assert f"{name}-unpushed.txt" in after

    def _count(self, text):
        return sum(text in post for post in self.thread.texts())

    def check(self):
        """Every request was answered once, and nothing that was pushed is lost."""
        assert [self._count(f"Done with {name}.") for name in self.names] == [1] * len(self.names)
        assert set(self.pushed) <= set(self.repo.git("rev-list", self.branch).split())
        subjects = self.repo.git("log", "--reverse", "--format=%s", f"main..{self.branch}").splitlines()
        assert subjects == [f"{when} {name}" for name in self.names for when in ("Before", "After")]
        for name in self.names:
            assert {self.repo.read(self.branch, f"{name}-{when}.txt") for when in ("before", "after")} == {"pushed\n"}
