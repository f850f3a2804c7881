"""A store of a released format opens with all that it held, and any other is left alone."""

import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from fixtures.operations import contents
from harness.service import PROJECT
from harness.waiting import wait_until

MIGRATIONS = sorted(PROJECT.glob("bot/store/migrations/*.sql"))
SAMPLE = (PROJECT / "tests/stores/013.sql").read_text()

# What the sample lacks. Its threads -1 and 2 are the hidden ones of the base builder and of a receipt.
MORE_ROWS = """
INSERT INTO hosts VALUES (2, 'far', 1, '{}', 5);
INSERT INTO workspaces VALUES (-1, 'awake', NULL, 0, NULL, NULL, 4102444800000, 0, 'far', NULL);
INSERT INTO workspaces VALUES (4, 'asleep', NULL, 1, 'Slept.', 3, 4102444800000, 7, 'far', '00000000000000a4');
INSERT INTO checkouts VALUES (2, 'acme/shop', 'mirror', 'shop', 'main', 'main', 'thimble/receipt', 'new', 1);
INSERT INTO stranded_disks VALUES ('00000000000000b1', 'far', -1, 0, 0), ('00000000000000b2', 'far', 2, 0, 0),
                                  ('00000000000000b3', 'far', 3, 1, 9);
INSERT INTO saved_work VALUES (3, '["acme/shop thimble/work-578de1 []"]');
INSERT INTO offered_work VALUES (3, '0123456789', 'far'), (1, '9876543210', NULL);
INSERT INTO scratch_sandboxes VALUES (4, 2);
INSERT INTO python_kernels VALUES (4, 'kernel');
INSERT INTO skill_loads VALUES (3, 'house-style');
INSERT INTO drafts VALUES (4, 'acme/shop', NULL, '{"gone": null}', 'Remove it', 5);
INSERT INTO workflow_approvals VALUES (1, 'mirror', 'abc', 'acme/shop', NULL);
INSERT INTO renamed_repos VALUES ('acme/store', 'acme/shop');
INSERT INTO picture_copies VALUES ('abc', '[]');
INSERT INTO slack_progress VALUES (1, 1, '1798200444.000001', 5, 0);
INSERT INTO pull_events VALUES (1, 'review-1');
INSERT INTO pull_rounds VALUES ('round-1', 1, 'a review', 'Address it.', NULL, NULL, 1);
INSERT INTO templates_shown VALUES (1, 'acme/shop', 'call-1');
"""

# Where the rows of a table of format 13 are now, in that format's shape. Other tables kept their names and columns.
NOW = {
    "workspaces": "SELECT *, workspace AS thread FROM disks",
    "drafts": "SELECT * FROM overlays",
} | {
    table: f"SELECT *, workspace AS thread FROM {table}"
    for table in ("checkouts", "dirty_disks", "stranded_disks", "saved_work", "offered_work")
}
# The same for the old rows, where a migration changes them on purpose.
THEN = {
    "history": "SELECT id, at_ms, thread, actor, action, subject, detail, reason, next, rules_version,"
    " iif(outcome = 'done' AND detail ->> 'failed', 'failed', outcome) AS outcome FROM history",
    "bases": "SELECT host, agent, repo, mirror, tip, size_mb, founded_ms, updated_ms FROM bases",  # built again
    "rules": "SELECT version, json_remove(document, '$.paused', '$.agents.default.paused') AS document, actor, summary,"
    " created_ms FROM rules",
    "threads": "SELECT * FROM threads WHERE surface != 'hidden'",
    "workspaces": "SELECT thread, iif(state = 'awake', 'asleep', state) AS state, borrow, inspected, guessed_under,"
    " retry_ms, host, coalesce(disk, workspace) AS disk FROM workspaces JOIN threads ON id = thread",
}
# Opening a store adds rows to these.
GROWING = {"migrations", "history", "facts", "rules"}


def open_store(thimble):
    (thimble.state / "service").mkdir(parents=True, exist_ok=True)
    return thimble.store()


def write_store(thimble, script):
    with open_store(thimble) as store:
        store.executescript(f"PRAGMA synchronous = OFF; {script}")


def tables(store):
    return [name for (name,) in store.execute("SELECT name FROM pragma_table_list WHERE name NOT LIKE 'sqlite%'")]


def schema(script):
    """Each object's definition, but for comments, spacing and the quotes that renaming a table adds."""
    with closing(sqlite3.connect(":memory:")) as store:
        store.executescript(script)
        objects = store.execute("SELECT name, sql FROM sqlite_master WHERE sql NOT NULL AND name != 'migrations'")
        return {name: re.findall(r"\w+|[^\s\"]", re.sub(r"--.*", "", sql)) for name, sql in objects}


def old_rows(thimble):
    with open_store(thimble) as store:
        found = {table: store.execute(THEN.get(table, f"SELECT * FROM {table}")) for table in tables(store)}
        return {table: ([column[0] for column in rows.description], Counter(rows)) for table, rows in found.items()}


def assert_all_kept(thimble, before):
    with open_store(thimble) as store:
        for table, (columns, rows) in before.items():
            now = Counter(
                store.execute(f"SELECT {', '.join(columns)} FROM ({NOW.get(table, f'SELECT * FROM {table}')})")
            )
            assert (now & rows if table in GROWING else now) == rows, table
        assert store.execute("PRAGMA foreign_key_check").fetchall() == []
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def stored(thimble):
    """The -shm file is only an index, which every reader makes anew."""
    return {path: content for path, content in contents(thimble.state).items() if path.suffix != ".db-shm"}


def test_the_baseline_is_the_schema_of_format_13():
    assert schema(MIGRATIONS[0].read_text()) == schema(SAMPLE)


def test_format_13_keeps_every_row(new_thimble):
    thimble = new_thimble()
    write_store(thimble, SAMPLE + MORE_ROWS)
    before = old_rows(thimble)
    assert [table for table, (_, rows) in before.items() if not rows] == []
    assert thimble.run("config", "get", "session_cap").stdout == "77\n"
    assert_all_kept(thimble, before)
    with open_store(thimble) as store:
        owners = dict(store.execute("SELECT id, owner FROM workspaces"))
        applied = {name for (name,) in store.execute("SELECT name FROM migrations")}
    assert owners == {-1: "base", 1: "thread", 2: "receipt", 3: "thread", 4: "thread"}
    # Names that it does not know are what makes the released version refuse the store.
    assert applied >= {path.name for path in MIGRATIONS[1:]}


def test_what_the_file_tools_wrote_in_format_13_is_still_meant_for_a_push(new_thimble):
    steps = [
        ("write_file", '{"path": "./new.js"}'),
        ("write_file", '{"path": "/workspace/shop/absolute.js", "repo": "acme/shop"}'),
        ("edit_file", '{"path": "edited.js"}'),
        ("write_file", '{"path": "elsewhere.js", "repo": "acme/other"}'),
        ("write_file", "{}"),
        ("read_file", '{"path": ".env"}'),
    ]
    rows = "".join(
        f"INSERT INTO steps (turn, key, tool, args, started_ms) SELECT max(id), 'key-{number}', '{tool}', '{args}', 1"
        " FROM turns WHERE thread = 3;"
        for number, (tool, args) in enumerate(steps)
    )
    thimble = new_thimble()
    write_store(thimble, SAMPLE + rows)
    thimble.run("config", "get", "session_cap")
    with open_store(thimble) as store:
        paths = [path for (path,) in store.execute("SELECT path FROM written_files WHERE thread = 3 ORDER BY path")]
    assert paths == [f"/workspace/shop/{name}" for name in ("./new.js", "absolute.js", "edited.js")]


def test_the_threads_of_format_13_go_on(new_thimble, model):
    thimble = new_thimble(model.env)
    write_store(thimble, SAMPLE + MORE_ROWS)
    thimble.configure(spares=False)
    model.respond(lambda conversation: " / ".join(conversation.messages))
    thimble.start()
    wait_until(lambda: model.requests, "the unfinished turn to go on")
    assert model.requests[0].messages == ["think it over"]
    assert thimble.ask("which door?", thread="finished").endswith("remember the blue door / which door?\n")
    assert "house-style" in thimble.run("skill", "list").stdout


def test_a_kill_during_the_migration_loses_nothing(new_thimble):
    thimble = new_thimble()
    # So many rows that the migration outgrows SQLite's cache, and writes to the log before it commits.
    many = "WITH n (i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n LIMIT 30000) SELECT i FROM n"
    write_store(
        thimble,
        f"{SAMPLE}; INSERT INTO offered_work SELECT 3, i, hex(zeroblob(100)) FROM ({many}); PRAGMA journal_mode = WAL",
    )
    before = old_rows(thimble)
    log = thimble.state / "service/thimble.db-wal"
    with thimble.popen("grant", "list") as migrating:
        while not (log.exists() and log.stat().st_size):
            assert migrating.poll() is None
        migrating.kill()
    assert old_rows(thimble) == before
    thimble.run("grant", "list")
    assert_all_kept(thimble, before)


def cut_short(steps):
    """What the released version's first start leaves after so many of its thirteen migrations."""
    names = re.findall(r'INSERT INTO "migrations" .*', SAMPLE)[:steps]
    definitions = MIGRATIONS[0].read_text().partition("CREATE TABLE transcript" if steps == 1 else "CREATE TABLE hosts")
    return "\n".join(["CREATE TABLE migrations (name TEXT PRIMARY KEY);", definitions[0] if steps else "", *names])


@pytest.mark.parametrize("steps", [0, 1, 12])
def test_a_first_start_that_was_cut_short_is_finished(new_thimble, steps):
    thimble = new_thimble()
    write_store(thimble, cut_short(steps))
    thimble.run("grant", "list")
    with open_store(thimble) as store:
        assert store.execute("SELECT name FROM migrations ORDER BY 1").fetchall() == [
            (path.name,) for path in MIGRATIONS
        ]


def test_a_store_from_before_format_13_is_refused_untouched(new_thimble):
    thimble = new_thimble()
    write_store(thimble, f"{SAMPLE}; DELETE FROM migrations WHERE name LIKE '013%'")
    before = stored(thimble)
    assert "Thimble 0.1.0" in thimble.run("grant", "list", status=1).stderr
    assert stored(thimble) == before


@pytest.mark.parametrize("crashed", [False, True])
def test_a_store_from_a_newer_version_is_refused_untouched(new_thimble, crashed):
    newer, thimble = new_thimble(), new_thimble()
    newer.run("grant", "list")
    with open_store(newer) as store:
        store.execute("INSERT INTO migrations VALUES ('999_future.sql')")
        if crashed:
            shutil.copytree(newer.state / "service", thimble.state / "service")
    if not crashed:
        shutil.copytree(newer.state / "service", thimble.state / "service")

    before = stored(thimble)
    assert any(path.suffix == ".db-wal" for path in before) == crashed
    for command in (["serve"], ["config", "set", "session_cap", "1"], ["backup", "backup.tar"]):
        assert "newer Thimble" in thimble.run(*command, status=1).stderr
        assert stored(thimble) == before
