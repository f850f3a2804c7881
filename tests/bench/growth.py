"""Whether cost follows the size of a thread or of the store."""

import socket
import sqlite3
import time
from contextlib import closing
from statistics import median

from bench.figures import Figure, interleave, timed
from harness.admin import owner_of
from harness.remotes import Remote
from standins.model import ModelServer, call

EARLY, LATE, AROUND = 50, 500, 10
SMALL, LARGE = 10_000, 100_000
FLAT = 1.5

# Finished threads, evenly over the past 360 days, each with a turn, two posts, three history rows and some usage.
FILL = """
CREATE TEMP TABLE n AS WITH RECURSIVE c (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM c WHERE i < {count})
    SELECT i, {now} - ({count} - i) * (360 * 86400000 / {count}) AS at FROM c;
CREATE TEMP TABLE three AS VALUES (1), (2), (3);
INSERT INTO threads (id, surface, address, channel, agent, requester, title, workspace, coding, created_ms, updated_ms)
    SELECT i, 'slack', 'C01/' || i, 'C01', 'default', 'slack:U' || (i % 50), 'Fix bug ' || i,
        printf('%016x', i), 1, at, at FROM n;
INSERT INTO messages (id, thread, key, kind, state, turn, person, text, created_ms)
    SELECT i, i, 'first', 'words', 'read', i, 'slack:U' || (i % 50), 'Fix bug ' || i, at FROM n;
INSERT INTO thread_reads (thread, mirror, repo) SELECT i, i % 20, 'acme/app' || (i % 20) FROM n;
INSERT INTO names SELECT 'slack:U' || i, 'Person' || i, '', 'person' || i, 1 FROM n WHERE i < 50;
INSERT INTO turns (id, thread, message, outcome, started_ms, ended_ms) SELECT i, i, i, 'done', at, at FROM n;
INSERT INTO posts (thread, surface, key, text, created_ms, delivered_ms)
    SELECT i, 'slack', column1, 'Fixed it.', at, at FROM n CROSS JOIN three WHERE column1 < 3;
INSERT INTO history (at_ms, thread, actor, action, subject, outcome, rules_version)
    SELECT at, i, 'slack:U1', 'bash', 'npm test', 'done', 1 FROM n CROSS JOIN three;
INSERT INTO usage (at_ms, thread, turn, model, input_tokens, cache_read_tokens, cache_write_tokens, output_tokens,
    cost_micros, code_ms)
    SELECT at, i, i, 'anthropic/model', 900, 9000, 900, 300, i % 9000, 2000 FROM n CROSS JOIN three;
INSERT INTO sessions SELECT strftime('%Y-%m', at / 1000, 'unixepoch'), i FROM n;
INSERT INTO disks (workspace, state, inspected, used_ms, host, disk)
    SELECT id, 'deleted', 1, 0, 'local', name FROM workspaces WHERE id NOT IN (SELECT workspace FROM disks);
"""
PAGES = {
    "threads": ("thread.list", {}),
    "one thread": ("thread.get", {"thread": 5000}),
    "the first thread with a rare word": ("thread.list", {"search": "bug 7319", "limit": 1}),
    "threads by a word that none has": ("thread.list", {"search": "checkout"}),
    "threads by a person": ("thread.list", {"search": "person17", "limit": 50}),
    "threads by a word and a repository": ("thread.list", {"search": "fix acme/app7", "limit": 50}),
    "history": ("history.list", {}),
    "history by a word": ("history.list", {"search": "npm test"}),
    "history by a word that none has": ("history.list", {"search": "repo_not_granted"}),
    "history by a person and a repository": ("history.list", {"search": "person1 acme/app7"}),
    "agents": ("agent.list", {}),
    "rules": ("rules.versions", {}),
    "settings": ("config.list", {}),
    "connections": ("connection.list", {}),
    "usage": ("usage.get", {}),
    "sandbox": ("sandbox.status", {}),
}


class TimedModel(ModelServer):
    """Notes the time from each reply to the next request, which leaves out its own checks of that request."""

    def __init__(self):
        super().__init__()
        self.steps, self.replied = [], time.perf_counter()

    def accept(self, protocol, path, headers, raw):
        self.steps.append((time.perf_counter() - self.replied, len(raw)))
        conversation = super().accept(protocol, path, headers, raw)
        self.requests.clear()
        return conversation

    def reply_to(self, conversation):
        reply = super().reply_to(conversation)
        self.replied = time.perf_counter()
        return reply


def steps(stage):
    model = stage.closing(TimedModel())
    thimble = stage.thimble(model.env)
    thimble.grant("acme/shop", Remote(stage.folder() / "shop.git", {"README.md": "# Shop\n"}))
    thimble.enable(stage.installation, turn_max_steps=2 * LATE, turn_max_usd=0)
    model.script(*(call("bash", command=f"seq {number} {number + 50}") for number in range(LATE + AROUND)), "Done.")
    assert "Done." in thimble.ask("Count.")
    (late, late_sizes), (early, early_sizes) = (
        zip(*model.steps[step - AROUND : step + AROUND], strict=True) for step in (LATE, EARLY)
    )
    growth = median(late_sizes) / median(early_sizes)
    yield Figure(f"Step {LATE}; step {EARLY}, against the growth of the request", late, early, within=growth)


def with_threads(stage, count):
    thimble = stage.thimble()
    thimble.stop()
    with closing(sqlite3.connect(thimble.state / "service/thimble.db")) as database:
        database.executescript(f"BEGIN; {FILL.format(count=count, now=time.time_ns() // 10**6)} COMMIT;")
    return thimble.start()


def restart(thimble):
    """The address is taken early, but a request to it is answered only once the service is ready."""
    thimble.stop()
    began = time.perf_counter()
    with thimble.log_path.open("a") as log:
        thimble.process = thimble.popen("serve", stdout=log, stderr=log)
    while True:
        assert thimble.process.poll() is None, thimble.log()
        with socket.socket() as peer:
            if peer.connect_ex(("127.0.0.1", thimble.port)) == 0:
                peer.sendall(b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
                assert b" 200 " in peer.recv(100)
                return time.perf_counter() - began
        time.sleep(0.001)


def store(stage):
    large, small = (with_threads(stage, count) for count in (LARGE, SMALL))
    sizes = f"{LARGE:,} threads; {SMALL:,}"
    samples = interleave(stage.rounds * 3, lambda: restart(large), lambda: restart(small))
    yield Figure(f"Start-up with {sizes}", *samples, within=FLAT)
    admins = [owner_of(large), owner_of(small)]
    for page, (route, args) in PAGES.items():
        sides = [
            lambda admin=admin, route=route, args=args: timed(lambda: admin.call(route, **args)) for admin in admins
        ]
        yield Figure(f"Admin API, {page}, with {sizes}", *interleave(stage.rounds * 10, *sides), within=FLAT)
