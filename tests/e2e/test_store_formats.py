"""A store from any earlier version opens with all that it held, and one from a later version is left alone."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from fixtures.operations import contents
from harness.service import PROJECT
from harness.waiting import wait_until

MIGRATIONS = sorted(PROJECT.glob("bot/store/migrations/*.sql"))
SAMPLES = PROJECT / "tests/stores"
# No version had fewer migrations than this. Only a first start that was cut short leaves such a store, with no rows.
FIRST_FORMAT = "012"
FORMATS = [path.name[:3] for path in MIGRATIONS if path.name >= FIRST_FORMAT]
# Every start puts awake workspaces to sleep.
CHANGED_BY_A_START = {"workspaces": {"state", "used_ms"}, "sqlite_sequence": {"seq"}}


def open_store(thimble):
    (thimble.state / "service").mkdir(parents=True, exist_ok=True)
    return thimble.store()


def migrate(store, migrations):
    store.execute("CREATE TABLE migrations (name TEXT PRIMARY KEY) WITHOUT ROWID")
    for path in migrations:
        store.executescript(f"{path.read_text()}; INSERT INTO migrations VALUES ('{path.name}')")


def schema(store):
    return set(store.execute("SELECT name, sql FROM sqlite_master"))


def queries_for_all_rows(store):
    for (table,) in store.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
        columns = {row[1] for row in store.execute(f"PRAGMA table_info({table})")}
        yield f"SELECT {', '.join(columns - CHANGED_BY_A_START.get(table, set()))} FROM {table}"


@pytest.mark.parametrize("number", FORMATS)
def test_an_earlier_store_keeps_its_rows_and_its_threads_go_on(new_thimble, model, number):
    sample = SAMPLES / f"{number}.sql"
    assert sample.exists(), "a new migration needs a sample: ./run test tests/stores/make_sample.py"
    thimble = new_thimble(model.env)
    with open_store(thimble) as store, closing(sqlite3.connect(":memory:")) as fresh:
        store.executescript(sample.read_text())
        migrate(fresh, [path for path in MIGRATIONS if path.name[:3] <= number])
        assert schema(store) == schema(fresh), "a migration was edited after its sample was made"
        before = {query: set(store.execute(query)) for query in queries_for_all_rows(store)}
    assert thimble.run("config", "get", "session_cap").stdout == "77\n"
    with open_store(thimble) as store:
        assert [query for query, rows in before.items() if not rows <= set(store.execute(query))] == []
        assert store.execute("PRAGMA foreign_key_check").fetchall() == []

    thimble.configure(spares=False)
    model.respond(lambda conversation: " / ".join(conversation.messages))
    thimble.start()
    wait_until(lambda: model.requests, "the unfinished turn to go on")
    assert model.requests[0].messages == ["think it over"]
    assert thimble.ask("which door?", thread="finished").endswith("remember the blue door / which door?\n")
    assert "house-style" in thimble.run("skill", "list").stdout


def test_a_first_start_that_was_cut_short_is_finished(new_thimble):
    for count in range(int(FIRST_FORMAT)):
        thimble = new_thimble()
        with open_store(thimble) as store:
            store.execute("PRAGMA synchronous = OFF")
            migrate(store, MIGRATIONS[:count])
        thimble.run("grant", "list")
        with open_store(thimble) as store:
            assert store.execute("SELECT count(*) FROM migrations").fetchone() == (len(MIGRATIONS),)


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

    def stored():
        """The -shm file is only an index, which every reader makes anew."""
        return {path: content for path, content in contents(thimble.state).items() if path.suffix != ".db-shm"}

    before = stored()
    assert any(path.suffix == ".db-wal" for path in before) == crashed
    for command in (["serve"], ["config", "set", "session_cap", "1"], ["backup", "backup.tar"]):
        assert "newer Thimble" in thimble.run(*command, status=1).stderr
        assert stored() == before
