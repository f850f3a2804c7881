"""`thimble backup` and `thimble restore`."""

import hashlib
import io
import json
import lzma
import os
import signal
import sqlite3
import subprocess
import tarfile
from pathlib import Path

import pytest

from backups import SAMPLES, add_sample_repo
from fixtures.git import outcomes, push, shell, value_of
from fixtures.operations import contents, health
from fixtures.slack import Hold, wait_seen
from harness.admin import Admin
from harness.waiting import wait_until
from standins.model import call


def test_a_new_machine_goes_on_with_the_keys_files_and_unpushed_work(coding, new_thimble, model, installation, folder):
    old = coding()
    keys = "".join(f"{name}={value}\n" for name, value in model.env.items())
    subprocess.run([old.program, "connection", "set"], env=old.env, text=True, input=keys, check=True)
    shell(old, "echo expired >work", "expired")
    old.configure(idle_sleep_s=1, disk_keep_s=1)
    wait_until(lambda: outcomes(old, "workspace.expire"), "the disk to expire")
    old.configure(disk_keep_s=1000, idle_sleep_s=300)
    shell(old, "echo asleep >work; git add work; git commit -qm Unpushed", "asleep")
    old.stop()
    old.start()
    (folder / "notes.txt").write_text("attached\n")
    model.script("Seen.")
    old.ask("look", "--file", folder / "notes.txt", thread="awake")
    busy = old.popen(
        "ask", "--thread", "awake", "!run echo awake >work; until test -e /tmp/go; do date >>log; sleep 0.01; done"
    )
    (log,) = wait_until(lambda: list(old.state.glob("host/disks/*/workspace/shop/log")), "the command to begin")

    report = old.json("backup", folder)
    backup = Path(report["path"])
    assert (report["files"], report["saved_work"], report["unsaved"]) == (1, 3, [])
    assert (backup.stat().st_mode & 0o777, list(folder.glob("thimble-*"))) == (0o600, [backup])
    (log.parents[2] / "tmp/go").touch()
    assert busy.wait() == 0
    old.run("backup", folder / "second.tar")
    assert len(outcomes(old, "git.save")) == 4, "a disk that has slept since it was saved is not woken again"
    old.stop()
    (folder / "opened").mkdir()
    subprocess.run(f"tar -xf {backup} && sha256sum -c SHA256SUMS", shell=True, check=True, cwd=folder / "opened")

    new = new_thimble()
    new.state.mkdir()
    subprocess.run(["cp", "-a", old.state / "store.key", new.state], check=True)
    assert new.json("restore", backup)["service"] == "absent"
    assert not list(new.state.glob("re*"))
    subprocess.run(["cp", "-a", installation, new.state / "install"], check=True)
    new.start()
    for thread in ("expired", "asleep", "awake"):
        assert value_of(new, "cat work", thread) == thread
    assert model.run_tool(new, "bash", command="echo $((6 * 7))", thread="awake").text.startswith("42")
    assert [path.read_text() for path in new.state.glob("service/files/*")] == ["attached\n"]
    assert old.remote.read(push(new, thread="asleep"), "work") == "asleep\n"


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_released_versions_backup_restores_whole(new_thimble, github, model, installation, folder, sample):
    remote = add_sample_repo(github)
    (folder / "old.tar").write_bytes(lzma.decompress(sample.read_bytes()))
    thimble = new_thimble(github.token_env | model.env)
    assert thimble.json("restore", folder / "old.tar")["unsaved"] == []
    assert [path.read_text() for path in thimble.state.glob("service/files/*")] == ["attached\n"]
    subprocess.run(["cp", "-a", installation, thimble.state / "install"], check=True)
    thimble.start()

    model.script("The blue one.")
    assert thimble.ask("which door?") == "The blue one.\n"
    assert "remember the blue door" in model.requests[-1].messages[0]
    assert value_of(thimble, "git log -1 --format=%s; cat work draft") == "Unpushed\ncommitted\nuntracked"
    assert remote.read(push(thimble), "work") == "committed\n"


def turn_numbers(thimble):
    with thimble.store() as store:
        return [number for (number,) in store.execute("SELECT id FROM turns")]


def has_row(thimble, source):
    with thimble.store() as store:
        return store.execute(f"SELECT 1 FROM {source}").fetchone()


def test_a_running_service_goes_back_and_nothing_is_done_twice(chat, slack, model, folder):
    answered = slack.mention("before")
    answered.wait_for("re: before")
    slack.fail("chat.postMessage", 500, times=1000, when="re: undelivered")
    undelivered = slack.mention("undelivered")
    wait_until(lambda: len(model.requests) == 2, "the model to be asked")
    thinking = Hold("Done after the backup.")
    model.script(thinking)
    unfinished = slack.mention("unfinished")
    thinking.wait()
    chat.run("backup", folder / "backup.tar")

    slack.heal()
    thinking.release()
    unfinished.wait_for("Done after the backup.")
    undelivered.wait_for("re: undelivered")
    later = slack.mention("later")
    later.wait_for("re: later")
    chat.configure(session_cap=7)
    draining = Hold("Done in the drain.")
    model.script(draining)
    drained = slack.mention("drained")
    draining.wait()
    stop_button = drained.wait_for_progress().buttons["Stop"]
    restoring = chat.popen("restore", folder / "backup.tar", "--json")
    wait_until(lambda: health(chat) == (503, "draining"), "the drain to begin")
    assert chat.error_code("backup", folder / "other.tar") == "conflict"
    meanwhile = slack.mention("meanwhile")
    wait_seen(meanwhile.root)
    draining.release()
    assert json.loads(restoring.communicate()[0])["service"] == "running"

    meanwhile.wait_for("re: meanwhile")
    unfinished.wait_for("restored from a backup")
    assert unfinished.ask("again") == "re: again"
    assert undelivered.ask("again") == "re: again"
    assert answered.ask("again") == "re: again"
    assert model.requests[-1].messages == ["before", "again"]
    assert [len(each.texts()) for each in (undelivered, unfinished, later, drained, meanwhile)] == [2, 3, 1, 1, 1]
    assert len(model.requests) == 9
    assert outcomes(chat, "backup.restore") == ["done"]
    assert chat.run("config", "get", "session_cap").stdout != "7\n"
    assert stop_button["value"] not in {f"t{turn}" for turn in turn_numbers(chat)}
    assert f"\nthimble_turns_total {len(turn_numbers(chat))}\n" in Admin(chat).request("GET", "/metrics").body.decode()

    # The way back that the manual gives.
    chat.stop()
    (replaced,) = chat.state.glob("replaced-*")
    (chat.state / "service").rename(replaced / "undone")
    (replaced / "service").rename(chat.state / "service")
    assert chat.run("config", "get", "session_cap").stdout == "7\n"


def test_a_reply_to_a_running_turn_during_a_restore_is_acted_on_once(chat, slack, model, folder):
    chat.run("backup", folder / "backup.tar")
    thinking = Hold(call("read_file", path="README.md"))
    model.script(thinking)
    thread = slack.mention("take your time")
    thinking.wait()
    restoring = chat.popen("restore", folder / "backup.tar")
    wait_until(lambda: health(chat) == (503, "draining"), "the drain to begin")
    thread.mention("and this")
    wait_until(lambda: has_row(chat, "messages WHERE text = 'and this'"), "the reply to be stored")
    thinking.release()
    assert restoring.wait() == 0
    wait_until(lambda: len(model.requests) == 3, "the reply to be fetched and taken up")
    assert ["and this" in request.messages[-1] for request in model.requests] == [False, False, True]


def test_threads_are_told_of_the_requests_that_a_restore_forgets(chat, slack, model, folder):
    known = slack.mention("before")
    known.wait_for("re: before")
    model.script(*(holds := [Hold("Cut short."), Hold("Cut short."), Hold("Cut short.")]))
    in_backup = slack.mention("unfinished all along")
    holds[0].wait()
    chat.run("backup", folder / "backup.tar")
    known.mention("unfinished")
    holds[1].wait()
    unknown = slack.mention("unfinished")
    holds[2].wait()
    wait_seen(unknown.mention("help me with this too"))
    answered = slack.mention("later")
    answered.wait_for("re: later")

    chat.configure(drain_s=1)
    report = chat.json("restore", folder / "backup.tar")
    assert (report["stopped"], report["forgotten"]) == (1, 2)
    for thread in (known, in_backup, unknown):
        assert "ask again" in thread.wait_for("restored from a backup").text
    for hold in holds:
        hold.release()
    chat.stop()
    chat.start()
    threads = (known, in_backup, unknown, answered)
    answered.mention("again")
    answered.wait_for("re: again")
    assert [thread.ask("again") for thread in (known, in_backup, unknown)] == ["re: again"] * 3
    assert [sum("restored from" in text for text in thread.texts()) for thread in threads] == [1, 1, 1, 0]


def test_a_thread_is_told_although_the_backup_held_a_post_for_it(chat, slack, model, folder):
    slack.fail("chat.postMessage", 500, times=1000, when="re: first")
    thread = slack.mention("first")
    wait_until(lambda: has_row(chat, "turns WHERE outcome = 'done'"), "the turn to end")
    chat.run("backup", folder / "backup.tar")
    slack.heal()
    thread.wait_for("re: first")
    model.script(thinking := Hold("Cut short."))
    thread.mention("second")
    thinking.wait()
    chat.configure(drain_s=1)
    assert chat.json("restore", folder / "backup.tar")["forgotten"] == 1
    thread.wait_for("may have been done")
    thinking.release()


def test_what_comes_during_a_restore_is_answered_once_or_its_thread_is_told(chat, slack, model, folder):
    chat.run("backup", folder / "backup.tar")
    replied, clicked = slack.mention("first"), slack.mention("first")
    replied.wait_for("re: first")
    clicked.wait_for("re: first")
    with chat.store() as store:
        store.execute("""UPDATE posts SET buttons = '[{"label": "Go", "command": "carry on"}]'""")
        [(post,)] = store.execute(
            "SELECT posts.id FROM posts JOIN threads ON thread = threads.id WHERE address LIKE '%:' || ?", [clicked.ts]
        )
    model.script(thinking := Hold("Finished."))
    slack.mention("take your time")
    thinking.wait()
    restoring = chat.popen("restore", folder / "backup.tar")
    wait_until(lambda: health(chat) == (503, "draining"), "the drain to begin")
    helped = slack.mention("help")
    helped.wait_for("!run")
    wait_seen(replied.reply("without a mention"))
    clicked.click({"type": "button", "action_id": f"p{post}.0", "value": f"p{post}.0"}, clicked.ts)
    wait_until(lambda: has_row(chat, "messages WHERE text = 'carry on'"), "the click to be stored")
    thinking.release()
    assert restoring.wait() == 0

    replied.wait_for("re: without a mention")
    clicked.wait_for("restored from a backup")
    wait_until(lambda: chat.log().count("caught up with Slack") == 2, "every missed message to be fetched")
    assert helped.ask("and now") == "re: and now"
    assert [len(thread.texts()) for thread in (replied, clicked, helped)] == [2, 2, 2]


def test_a_restore_while_the_service_is_stopping(chat, slack, model, folder):
    chat.run("backup", folder / "backup.tar")
    model.script(thinking := Hold("Finished."))
    slack.mention("take your time")
    thinking.wait()
    chat.process.terminate()
    wait_until(lambda: health(chat) == (503, "draining"), "the drain to begin")
    meanwhile = slack.mention("meanwhile")
    wait_seen(meanwhile.root)
    restoring = chat.popen("restore", folder / "backup.tar", "--json")
    assert "drain_s" in restoring.stderr.readline()
    thinking.release()
    assert json.loads(restoring.communicate()[0])["service"] == "absent"
    assert (restoring.returncode, chat.process.wait()) == (0, 0)
    chat.start()
    meanwhile.wait_for("re: meanwhile")
    assert meanwhile.texts() == ["re: meanwhile"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_service_goes_on_as_it_was_if_a_restore_is_interrupted(talker, model, folder, ending):
    talker.run("backup", folder / "backup.tar")
    talker.configure(session_cap=7)
    thinking = Hold("Finished.")
    model.script(thinking)
    asking = talker.popen("ask", "take your time")
    thinking.wait()
    restoring = talker.popen("restore", folder / "backup.tar")
    wait_until(lambda: health(talker) == (503, "draining"), "the drain to begin")
    restoring.send_signal(ending)
    assert restoring.wait() != 0
    thinking.release()
    assert asking.communicate()[0] == "Finished.\n"
    wait_until(lambda: talker.log().count("ready on") == 2, "the service to open again")
    assert talker.run("config", "get", "session_cap").stdout == "7\n"
    assert not list(talker.state.glob("re*"))


def test_work_newer_than_the_backup_is_kept(coding, folder):
    thimble = coding(idle_sleep_s=1)
    shell(thimble, "true")
    wait_until(lambda: thimble.json("sandbox", "status")["awake"] == 0, "the clean workspace to sleep")
    assert thimble.json("backup", folder / "backup.tar")["saved_work"] == 0
    shell(thimble, "echo newer >work")
    shell(thimble, "echo unknown >work", "unknown")
    report = thimble.json("restore", folder / "backup.tar")
    assert [path.read_text() for path in Path(report["disks"]).glob("*/workspace/shop/work")] == ["unknown\n"]
    thimble.configure(disk_keep_s=1)
    wait_until(lambda: outcomes(thimble, "workspace.expire"), "the disk to expire")
    thimble.configure(disk_keep_s=1000)
    assert value_of(thimble, "cat work") == "newer"


def test_threads_that_pushed_since_the_backup_can_push_again(coding, folder):
    thimble = coding()
    shell(thimble, "echo 1 >work; git add .", "pushed")
    push(thimble, thread="pushed")
    shell(thimble, "echo 1 >work; git add .", "unpushed")
    thimble.run("backup", folder / "backup.tar")
    for thread in ("pushed", "unpushed"):
        shell(thimble, "echo 2 >>work", thread)
        push(thimble, thread=thread)
    thimble.run("restore", folder / "backup.tar")
    for thread in ("pushed", "unpushed"):
        shell(thimble, "echo 3 >>work", thread)
        assert thimble.remote.read(push(thimble, thread=thread), "work") == "1\n2\n3\n"


@pytest.mark.slow
def test_a_backup_that_lacks_some_work_says_so(coding, folder):
    thimble = coding(max_saved_work_mb=1)
    shell(thimble, "head -c 2000000 /dev/urandom >large")
    assert "max_saved_work_mb" in thimble.run("backup", folder / "backup.tar", status=1).stderr
    checked = thimble.run("restore", "--check", folder / "backup.tar", "--json")
    assert len(json.loads(checked.stdout)["unsaved"]) == 1
    assert "max_saved_work_mb" in checked.stderr


def rewritten(backup, changes, with_sums=False):
    """`changes` maps a member to a function of its bytes, which returns bytes, a link's target, or None to drop it."""
    with tarfile.open(backup) as source:
        members = {each.name: source.extractfile(each).read() for each in source if each.isfile()}
    members |= {name: change(members.get(name)) for name, change in changes.items()}
    if with_sums:
        names = [line.split()[1] for line in members["SHA256SUMS"].decode().splitlines()]
        members["SHA256SUMS"] = "".join(f"{hashlib.sha256(members[n]).hexdigest()}  {n}\n" for n in names).encode()
    with tarfile.open(fileobj=(made := io.BytesIO()), mode="w") as target:
        for name in ("saved", "files"):
            target.addfile(member(name, type=tarfile.DIRTYPE, mode=0o700))
        for name, content in members.items():
            if isinstance(content, str):
                target.addfile(member(name, type=tarfile.SYMTYPE, linkname=content))
            elif content is not None:
                target.addfile(member(name, size=len(content)), io.BytesIO(content))
    return made.getvalue()


def member(name, **fields):
    made = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(made, field, value)
    return made


def from_the_future(content):
    store = sqlite3.connect(":memory:")
    store.deserialize(content)
    store.execute("INSERT INTO migrations VALUES ('999_future.sql')")
    store.commit()
    return store.serialize()


def test_a_damaged_or_newer_backup_is_refused_with_nothing_changed(talker, model, folder):
    (folder / "notes.txt").write_text("attached\n")
    model.script("Seen.")
    talker.ask("a needle", "--file", folder / "notes.txt")
    good, bad = folder / "good.tar", folder / "bad.tar"
    talker.stop()
    talker.run("backup", good)
    whole, stored = good.read_bytes(), "files/" + hashlib.sha256(b"attached\n").hexdigest()
    cases = [
        (b"", "not a backup"),
        (b"some text\n" * 1000, "not a backup"),
        (whole[: len(whole) // 2], "damaged"),
        (whole.replace(b"a needle", b"a noodle"), "thimble.db does not match its checksum"),
        (whole.replace(b"attached\n", b"attacked\n"), "does not match its checksum"),
        (rewritten(good, {stored: lambda _: None}), "not those that SHA256SUMS lists"),
        (rewritten(good, {"saved/extra.tar": lambda _: b"x"}), "not those that SHA256SUMS lists"),
        (rewritten(good, {stored: lambda _: str(folder / "notes.txt")}), "not a plain file"),
        (rewritten(good, {"thimble.db": lambda old: old[:8192] + bytes(len(old) - 8192)}, True), "store is damaged"),
        (rewritten(good, {"thimble.db": from_the_future}, True), "newer Thimble"),
        (rewritten(good, {"backup.json": lambda _: b'{"format": 2}', "thimble.db": lambda _: None}), "newer Thimble"),
    ]
    before = contents(talker.state)
    for content, cause in cases:
        bad.write_bytes(content)
        refusal = talker.run("restore", bad, status=1).stderr
        assert refusal.startswith("thimble: invalid: ") and cause in refusal
        assert contents(talker.state) == before
    bad.write_bytes(rewritten(good, {}))
    talker.run("restore", "--check", bad)
    assert contents(talker.state) == before

    talker.start()
    bad.write_bytes(cases[3][0])
    talker.run("restore", bad, status=1)
    assert talker.log().count("draining") == 1


def test_a_hostile_archive_is_refused_with_nothing_changed(new_thimble, folder):
    thimble = new_thimble()
    thimble.configure(session_cap=7)
    good, bad, victim = folder / "good.tar", folder / "bad.tar", folder / "victim"
    thimble.run("backup", good)
    victim.mkdir()
    (victim / "file").write_text("precious")
    additions = [
        [member(str(victim / "file"))],
        [member("../../../../victim/new")],
        [member("files/../../../../../victim/new")],
        [member("saved", type=tarfile.SYMTYPE, linkname=str(victim)), member("saved/new")],
        [member("files/a", type=tarfile.LNKTYPE, linkname=str(victim / "file"))],
        [member("files/a", type=tarfile.CHRTYPE, devmajor=1, devminor=3)],
        [member("files/a", type=tarfile.FIFOTYPE)],
        [member("files/a", type=tarfile.DIRTYPE)],
        [member("files/a", size=1 << 50)],
        [member("thimble.db")],
        [member("thimble.db-wal")],
    ]
    before = contents(thimble.state) | contents(victim)
    for members in additions:
        bad.write_bytes(b"".join(each.tobuf(tarfile.GNU_FORMAT) for each in members) + good.read_bytes())
        assert thimble.error_code("restore", bad) == "invalid", members
        assert contents(thimble.state) | contents(victim) == before


def test_a_backup_is_restored_from_a_pipe(new_thimble, folder):
    old, new = new_thimble(), new_thimble()
    old.configure(session_cap=7)
    old.run("backup", folder / "backup.tar")
    content = (folder / "backup.tar").read_bytes()
    subprocess.run([new.program, "restore", "/dev/stdin"], env=new.env, input=content, check=True)
    assert new.json("config", "get", "session_cap")["value"] == 7


def start_stalled_backup(thimble, path):
    """A backup that has copied the store, and waits to open saved work that is a FIFO. Returns it and its folder."""
    fifo = thimble.state / "service/saved/stall.tar"
    fifo.parent.mkdir(exist_ok=True)
    os.mkfifo(fifo)
    process = thimble.popen("backup", path)
    (saved,) = wait_until(lambda: list(path.parent.glob(f"{path.name}.partial-*/saved")), "the store to be copied")
    return process, saved.parent


def test_a_backup_removes_only_what_killed_backups_left(new_thimble, folder):
    thimble, other = new_thimble(), new_thimble()
    for each in (thimble, other):
        each.run("grant", "list")
    target = folder / "backups"
    for name in ("a.tar.partial-abc123/thimble.db", "a.tar.partial-abc123/notes", "b.tar.partial-abc123/files/photo"):
        (target / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        (target / name).write_text("mine")
    (target / "file.tar.partial-abc123").write_text("mine")
    (target / "empty.partial-abc123").mkdir(mode=0o755)
    (target / "linked").mkdir(mode=0o700)
    (target / "linked/thimble.db").write_text("mine")
    (target / "link.tar.partial-abc123").symlink_to("linked")
    not_ours = contents(target)

    running, running_stage = start_stalled_backup(other, target / "running.tar")
    try:
        killed, killed_stage = start_stalled_backup(thimble, target / "any name")
        killed.kill()
        killed.communicate()
        (thimble.state / "service/saved/stall.tar").unlink()
        assert (killed_stage / "thimble.db").exists()
        thimble.run("backup", target / "first.tar")
        assert not killed_stage.exists()
        assert (running_stage / "thimble.db").exists()
    finally:
        running.kill()
        running.communicate()
    thimble.run("backup", target / "second.tar")
    for name in ("first.tar", "second.tar"):
        (target / name).unlink()
    assert contents(target) == not_ours


@pytest.mark.parametrize("then", ["backup", "restore", "serve"])
def test_what_a_killed_restore_left_is_removed(new_thimble, folder, then):
    thimble = new_thimble()
    thimble.run("grant", "list")
    thimble.run("backup", folder / "backup.tar")
    os.mkfifo(folder / "pipe")
    restoring = thimble.popen("restore", folder / "pipe")
    with open(folder / "pipe", "wb", buffering=0) as pipe:
        pipe.write((folder / "backup.tar").read_bytes()[:200_000])
        wait_until((thimble.state / "restoring/service/thimble.db").exists, "the store to be partly unpacked")
        restoring.kill()
        restoring.communicate()
    if then == "serve":
        thimble.start()
    else:
        thimble.run(then, folder / ("next.tar" if then == "backup" else "backup.tar"))
    assert not (thimble.state / "restoring").exists()


def test_the_service_removes_half_written_files_as_it_starts(new_thimble):
    thimble = new_thimble()
    thimble.run("grant", "list")
    kept = {"saved/0123abcd.tar", "saved/notes.backup"}
    for name in {"saved/0123abcd.tar.A1B2C3", f"files/{'ab' * 32}.A1B2C3", *kept}:
        (thimble.state / "service" / name).parent.mkdir(exist_ok=True)
        (thimble.state / "service" / name).write_text("content")
    thimble.start()
    assert {f"{path.parent.name}/{path.name}" for path in thimble.state.glob("service/*/*")} == kept


@pytest.mark.parametrize("spoil", [from_the_future, lambda content: os.urandom(len(content))])
def test_a_store_that_cannot_be_opened_can_be_replaced(new_thimble, folder, spoil):
    thimble = new_thimble()
    thimble.configure(session_cap=7)
    thimble.run("backup", folder / "backup.tar")
    store = thimble.state / "service/thimble.db"
    spoiled = spoil(store.read_bytes()[:18] + b"\1\1" + store.read_bytes()[20:])  # out of WAL mode, for deserialize
    store.write_bytes(spoiled)
    thimble.run("backup", folder / "spoiled.tar", status=1)
    report = thimble.json("restore", folder / "backup.tar")
    assert thimble.run("config", "get", "session_cap").stdout == "7\n"
    assert Path(report["replaced"], "service/thimble.db").read_bytes() == spoiled


def test_a_backup_that_cannot_be_made_leaves_nothing_behind(new_thimble, small_disk, folder):
    thimble = new_thimble()
    assert "THIMBLE_STATE_DIR" in thimble.run("backup", folder / "backup.tar", status=1).stderr
    assert not thimble.state.exists()
    thimble.run("grant", "list")
    (folder / "mine").write_text("precious")
    assert thimble.error_code("backup", folder / "mine") == "conflict"
    assert (folder / "mine").read_text() == "precious"
    assert thimble.error_code("backup", f"{folder}/missing/") == "not_found"
    for nowhere in ("", "-"):
        assert thimble.error_code("backup", nowhere) == "invalid"

    thimble.launcher = small_disk.launcher
    size = (thimble.state / "service/thimble.db").stat().st_size
    for room in (size // 2, size * 3 // 2):
        small_disk.fill(leaving=room)
        assert thimble.error_code("backup", small_disk.path) == "disk_full"
        assert [path.name for path in small_disk.outside.iterdir()] == ["ballast"]


@pytest.mark.skipif(os.geteuid() != 0, reason="the tests are not running as root")
def test_root_backs_up_another_users_service_without_locking_it_out(new_thimble, folder):
    thimble = new_thimble(user=4242).start()
    subprocess.run([thimble.program, "backup", folder / "backup.tar"], env=thimble.env, check=True)
    (thimble.folder / "notes.txt").write_text("attached\n")
    thimble.run("ask", "--file", "notes.txt", "help")
