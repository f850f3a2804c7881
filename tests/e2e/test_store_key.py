"""Saved keys and variables are encrypted, under a key that no backup holds."""

import json
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing

from fixtures.git import value_of
from fixtures.operations import contents
from harness.admin import Admin, link_by_direct_message, token_of
from harness.service import PROJECT

FIRST, SECOND, MODEL_KEY, OLD_KEY = (f"{name}-of-this-test" for name in ("first", "second", "model-key", "old-key"))


def save_connections(thimble, values):
    lines = "".join(f"{name}={value}\n" for name, value in values.items())
    subprocess.run([thimble.program, "connection", "set"], env=thimble.env, text=True, input=lines, check=True)


def files_with(folder, *values):
    found = contents(folder).items()
    return [path for path, content in found if content and any(value.encode() in content for value in values)]


def test_no_value_is_kept_or_shown_in_clear_and_all_of_them_work(coding, model, folder):
    thimble = coding()
    save_connections(thimble, model.env)
    for value in (FIRST, SECOND):
        thimble.run("repo", "variable", "acme/shop", "DB_PASSWORD", value)
    version = thimble.json("rules", "versions")[0]["version"]
    exported = thimble.run("rules", "export").stdout
    shown = [
        exported,
        *(thimble.run(*words.split()).stdout for words in (f"rules export {version - 1}", "rules compare", "history")),
    ]
    assert [text for text in shown if FIRST in text or SECOND in text] == []
    assert "DB_PASSWORD" in shown[2]

    (folder / "rules.json").write_text(exported)
    thimble.run("repo", "variable", "acme/shop", "DB_PASSWORD")
    thimble.run("rules", "apply", folder / "rules.json")
    thimble.stop()
    thimble.start()
    assert value_of(thimble, "echo $DB_PASSWORD | rev") == SECOND[::-1]
    model.script("Hello.")
    assert thimble.ask("hello", thread="other") == "Hello.\n"
    thimble.run("backup", folder / "backup.tar")
    key = (thimble.state / "store.key").read_text().strip()
    assert files_with(thimble.state, FIRST, SECOND, model.env["THIMBLE_MODEL_KEY"]) == []
    assert folder / "backup.tar" not in files_with(folder, FIRST, SECOND, model.env["THIMBLE_MODEL_KEY"], key)

    (folder / "rules.json").write_text(exported.replace("DB_PASSWORD", "GREETING"))
    assert thimble.error_code("rules", "apply", folder / "rules.json") == "wrong_store_key"
    # As version 0.1.0 exported it.
    document = json.loads(exported) | {"paused": False}
    document["repositories"]["acme/shop"]["variables"] = {"DB_PASSWORD": FIRST}
    (folder / "rules.json").write_text(json.dumps(document))
    thimble.run("rules", "apply", folder / "rules.json")
    assert value_of(thimble, "echo $DB_PASSWORD | rev") == FIRST[::-1]
    assert files_with(thimble.state / "service", FIRST) == []

    # A command that repeats a value keeps that value, whatever becomes of the variable.
    thimble.run("repo", "recipe", "acme/shop", "check", f"echo '{FIRST}' | rev")
    exported = thimble.run("rules", "export").stdout
    assert FIRST not in thimble.run("history").stdout + thimble.run("rules", "versions").stdout + exported
    (folder / "rules.json").write_text(exported)
    thimble.run("rules", "apply", folder / "rules.json")
    assert thimble.run("rules", "export").stdout == exported
    assert FIRST[::-1] in thimble.ask("!test")
    assert files_with(thimble.state / "service", FIRST) == []
    thimble.run("repo", "variable", "acme/shop", "DB_PASSWORD", SECOND)
    assert FIRST[::-1] in thimble.ask("!test")
    (folder / "rules.json").write_text(exported.replace("[encrypted:DB_PASSWORD", "[encrypted:GREETING"))
    assert thimble.error_code("rules", "apply", folder / "rules.json") == "wrong_store_key"


def test_a_lost_or_wrong_key_is_named_and_destroys_nothing(new_thimble, folder):
    thimble = new_thimble()
    save_connections(thimble, {"THIMBLE_MODEL_KEY": MODEL_KEY + "-1234"})
    thimble.run("repo", "variable", "acme/shop", "DB_PASSWORD", FIRST)
    key = thimble.state / "store.key"
    right, whole = key.read_text(), thimble.json("connection", "list")
    thimble.run("backup", folder / "backup.tar")

    for spoil in (lambda: key.write_text("damaged"), lambda: key.write_text("0" * 64), key.unlink):
        spoil()
        refusal = thimble.run("serve", status=1).stderr
        assert "wrong_store_key" in refusal and str(key) in refusal
    assert "THIMBLE_MODEL_KEY, DB_PASSWORD of acme/shop" in refusal and not key.exists()
    save_connections(thimble, {"SLACK_BOT_TOKEN": OLD_KEY})
    thimble.configure(session_cap=7)
    key.write_text(key.read_text() + right)
    thimble.run("doctor", "storage")
    assert [row for row in thimble.json("connection", "list") if row not in whole][0]["name"] == "SLACK_BOT_TOKEN"

    # A new machine without the key gets all the rest, and goes on once the values are given again.
    new = new_thimble()
    assert new.json("restore", folder / "backup.tar")["locked"]["code"] == "wrong_store_key"
    new.start()
    assert "wrong_store_key" in new.log() and "DB_PASSWORD" in new.run("doctor", "storage", status=1).stdout
    save_connections(new, {"THIMBLE_MODEL_KEY": MODEL_KEY})
    new.run("repo", "variable", "acme/shop", "DB_PASSWORD", SECOND)
    new.run("doctor", "storage")

    (folder / "credentials").mkdir()
    (folder / "credentials/store.key").write_text(right)
    for env in ({"CREDENTIALS_DIRECTORY": "credentials"}, {"THIMBLE_STORE_KEY_FILE": "credentials/store.key"}):
        moved = new_thimble({name: str(folder / path) for name, path in env.items()})
        assert "locked" not in moved.json("restore", folder / "backup.tar")
        assert moved.json("connection", "list") == whole
        assert not (moved.state / "store.key").exists()


def write_old_store(path):
    """Version 0.1.0's, with values in old versions, the history, a post, its free pages and its log."""
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(":memory:")) as sample, closing(sqlite3.connect(path.with_name("open.db"))) as store:
        sample.executescript((PROJECT / "tests/stores/013.sql").read_text())
        sample.backup(store)
        store.executescript(f"""
            PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF;
            UPDATE rules SET document = json_set(document, '$.repositories."acme/shop".variables.DB_PASSWORD',
                                                 iif(version % 2, '{FIRST}', '{SECOND}')) WHERE version > 2;
            UPDATE rules SET document = json_set(document, '$.paused', json('true'),
                                                 '$.agents.default.paused', json('true'));
            UPDATE rules SET summary = 'repo.recipe acme/shop check login {FIRST}' WHERE version = 3;
            UPDATE history SET subject = 'login {FIRST}', detail = json_object('command', '{SECOND}') WHERE id = 1;
            UPDATE posts SET key = 'private-1', text = 'Sign in: http://localhost/#login={OLD_KEY}' WHERE id = 1;
            INSERT INTO facts VALUES ('connections', json_object('THIMBLE_MODEL_KEY', '{MODEL_KEY}-1234'));
            INSERT INTO facts VALUES ('gone', json_array(replace(hex(zeroblob(50000)), '00', '{OLD_KEY}')));
            DELETE FROM facts WHERE name = 'gone';""")
        for suffix in ("", "-wal"):
            shutil.copy(f"{path.with_name('open.db')}{suffix}", f"{path}{suffix}")
    return path.with_name("open.db")


def test_the_upgrade_leaves_nothing_in_clear_and_keeps_a_pause(new_thimble, folder):
    upgraded, restored = new_thimble(), new_thimble()
    whole = write_old_store(upgraded.state / "service/thimble.db").rename(folder / "thimble.db")
    (folder / "backup.json").write_text(json.dumps({"format": 1, "version": "0.1.0", "created_ms": 1, "unsaved": []}))
    subprocess.run("sha256sum backup.json thimble.db >SHA256SUMS", shell=True, check=True, cwd=folder)
    with tarfile.open(folder / "old.tar", "w") as archive:
        for name in ("saved", "files"):
            (folder / name).mkdir()
        for path in (folder / "backup.json", folder / "SHA256SUMS", whole, folder / "saved", folder / "files"):
            archive.add(path, path.name)
    restored.run("restore", folder / "old.tar")

    for thimble in (upgraded, restored):
        thimble.start()
        assert files_with(thimble.state, FIRST, SECOND, MODEL_KEY, OLD_KEY) == []
        assert "1234" in thimble.run("connection", "list").stdout
        assert thimble.run("config", "get", "model_budget_usd").stdout == "0\n"
        version = thimble.json("repo", "variable", "acme/shop", "DB_PASSWORD", FIRST)["version"]
        variables = [
            thimble.json("rules", "export", at)["repositories"]["acme/shop"]["variables"] for at in (3, version)
        ]
        assert variables[0] == variables[1]
        for resume in ([], ["--agent", "default"]):
            assert "paused" in thimble.ask("!run true")
            thimble.run("resume", *resume)
        thimble.run("rules", "restore", "3")
        assert "paused" not in thimble.ask("!run true")


def test_a_link_sent_by_direct_message_is_stored_only_as_a_hash(chat, slack, folder):
    link = link_by_direct_message(slack, "U01")
    slack.direct("thanks", user="U01").wait_for("re: ")
    chat.run("backup", folder / "backup.tar")
    assert files_with(folder, token_of(link)) == []
    assert Admin(chat, link).call("session.get")["person"] == "slack:U01"
