"""Bases, spares and early starts: a new thread finds its repository ready, and nothing of another thread in it."""

import os
import re
import threading

from fixtures.git import outcomes, value_of
from fixtures.slack import QUICK, Hold
from fixtures.spares import shelved, wait_for_base
from fixtures.workspaces import descendants, disks, wait_asleep
from harness.waiting import wait_until
from standins.model import call

# Each run of set-up leaves a mark of its own.
SETUP = """#!/bin/bash
set -e
mkdir -p deps
echo "mark-$RANDOM$RANDOM lock=$(cat package-lock.json) flavour=${#FLAVOUR}" > deps/mark
"""
FILES = {".thimble/setup": SETUP, ".gitignore": "deps\n", "package-lock.json": "1", "app.txt": "first\n"}


def mark_in(reply):
    return re.search(r"mark-\d+", reply)[0]


def awake(thimble):
    return thimble.json("sandbox", "status")["awake"]


def test_a_new_thread_gets_a_copy_that_is_set_up_and_its_own(coding):
    setup = SETUP + "nice > deps/nice; ln deps/mark deps/twin; mkdir -m 500 deps/shut; ln -s /etc/passwd deps/link\n"
    setup += "git push origin HEAD:refs/heads/thimble/from-setup > deps/push 2>&1 || true\n"
    start = "#!/bin/bash\necho started >> deps/starts\n"
    thimble = coding(FILES | {".thimble/setup": setup, ".thimble/start": start}, spare_count=1, spares=True)
    wait_for_base(thimble, spares=1, commit=thimble.remote.tip("main"))
    assert re.search(r"acme/shop +default +ready", thimble.run("spares", "list").stdout)
    assert thimble.json("sandbox", "status")["sessions_this_month"] == 0
    assert thimble.json("threads") == []
    assert {row["thread"] for row in thimble.json("history")} == {None}
    (spare,) = [path.stat().st_ino for path in shelved(thimble) if "." in path.name]

    facts = "cat deps/{mark,starts,push}; echo nice $(<deps/nice) $(nice); stat -c '%n %h %a' deps/{twin,shut}"
    one = thimble.ask(f"!run {facts}; readlink deps/link; git status -sb; git branch", thread="one")
    assert "already set up" in one and "Set up acme/shop" not in one
    assert [disk.stat().st_ino for disk in disks(thimble)] == [spare]
    assert one.count("started\n") == 1
    assert f"nice 19 {os.nice(0)}" in one
    assert "deps/twin 2 644" in one and re.search(r"deps/shut \d 500", one) and "/etc/passwd" in one
    assert "cannot push" in one
    assert "thimble/base" not in one
    branch = re.search(r"## (thimble/\S+)\.\.\.origin/main\n", one)[1]

    thimble.ask("!run echo mine | tee deps/mark app.txt ~/own /tmp/own", thread="one")
    thimble.ask("!push Change the app", thread="one")
    assert thimble.remote.branches("thimble") == [branch]
    assert "Requested-by: thimble" not in thimble.remote.git("log", "-1", branch)

    # With no spare left, the base itself is copied.
    thimble.configure(spare_count=0)
    wait_for_base(thimble, spares=0)
    two = thimble.ask("!run cat deps/mark app.txt ~/own /tmp/own; git status -sb", thread="two")
    assert mark_in(two) == mark_in(one)
    assert "first" in two and "mine" not in two and branch not in two

    thimble.run("sandbox", "disable")
    wait_until(lambda: not shelved(thimble) and not thimble.json("spares", "list"), "the bases to be deleted")


def test_a_copy_follows_the_remote_and_is_set_up_again_only_for_new_inputs(coding):
    thimble = coding(FILES | {".thimble/inputs": "# generated from\nschema/*.sql\n"}, spares=True)
    remote = thimble.remote
    wait_for_base(thimble)
    show = "!run cat deps/mark app.txt; git status -sb; git rev-parse HEAD main origin/main"

    tip = remote.commit({"app.txt": "second\n"})
    moved = thimble.ask(show, thread="moved")
    assert "already set up" in moved and "second" in moved and moved.count(tip) == 3
    assert re.search(r"## thimble/\S+\.\.\.origin/main\n" + tip, moved)

    remote.commit({"schema/tables.sql": "--"}, branch="feature")
    assert "Set up acme/shop" in thimble.ask("!repo acme/shop feature", thread="feature")
    assert "origin/feature" in thimble.ask(show, thread="feature")

    tip = remote.commit({"package-lock.json": "2"})
    changed = thimble.ask(show, thread="changed")
    assert "Set up acme/shop" in changed and "lock=2" in changed and mark_in(changed) != mark_in(moved)

    thimble.configure(spare_refresh_s=1)
    wait_for_base(thimble, commit=tip)
    refreshed = thimble.ask(show, thread="refreshed")
    assert "already set up" in refreshed and "lock=2" in refreshed and mark_in(refreshed) != mark_in(changed)
    wait_for_base(thimble, commit=remote.commit({"app.txt": "third\n"}))
    carried = thimble.ask(show, thread="carried")
    assert "third" in carried and mark_in(carried) == mark_in(refreshed)


def test_a_base_holds_nothing_that_the_rules_no_longer_give(coding, new_remote):
    setup = SETUP + "git clone -q thimble::acme/private deps/private || true\n"
    thimble = coding(FILES | {".thimble/setup": setup})
    thimble.grant("acme/private", new_remote("private", {"plan.txt": "the plan\n"}))
    thimble.run("repo", "variable", "acme/shop", "FLAVOUR", "vanilla")
    thimble.run("network", "allow", "cdn.example.test")
    thimble.configure(spare_count=1, spares=True)

    def look(thread):
        thimble.ask("!repo acme/shop", thread=thread)
        return thimble.ask("!run cat deps/mark deps/private/plan.txt", thread=thread)

    wait_for_base(thimble, spares=1)
    assert "the plan" in look("before")
    thimble.run("grant", "remove", "acme/private")
    assert "the plan" not in look("after")
    wait_for_base(thimble, spares=1)
    assert not [path for folder in shelved(thimble) for path in folder.rglob("plan.txt")]

    marks = [look("kept")]
    assert "flavour=7" in marks[0]
    for change in (["repo", "variable", "acme/shop", "FLAVOUR"], ["network", "remove", "cdn.example.test"]):
        thimble.run(*change)
        wait_for_base(thimble)
        marks.append(look(change[0]))
    assert "flavour=0" in marks[1]
    assert len(set(map(mark_in, marks))) == 3


def test_a_build_is_visible_holds_nobody_up_and_survives_a_kill(coding):
    # Only the builder runs at the lowest priority, so only it waits here.
    setup = SETUP + "[ $(nice) != 19 ] || { touch /tmp/held; while [ -e /tmp/held ]; do sleep 0.1; done; }\n"
    thimble = coding(FILES | {".thimble/setup": setup}, max_workspaces=1, spares=True)

    def held():
        return list(thimble.state.glob("host/disks/*/tmp/held"))

    (first,) = wait_until(held, "set-up to run")
    wait_for_base(thimble, state="building", step="Setting up")
    assert "Set up acme/shop" in thimble.ask("!run true")

    thimble.kill()
    thimble.start()
    (second,) = wait_until(lambda: not first.exists() and held(), "set-up to run again")
    thimble.run("pause")
    wait_until(lambda: not second.exists(), "the build to be given up")
    wait_for_base(thimble, state="waiting")
    thimble.run("resume")
    wait_until(held, "set-up to run after the pause")[0].unlink()
    wait_for_base(thimble, spares=3)
    assert len(disks(thimble)) == 1

    thimble.stop()
    thimble.start()
    assert "already set up" in thimble.ask("!run true", thread="later")


def test_a_failed_set_up_and_a_full_budget_are_explained(coding):
    thimble = coding(FILES | {".thimble/setup": "#!/bin/bash\necho no such package; exit 3\n"}, spares=True)
    wait_for_base(thimble, state="failed")
    assert "no such package" in thimble.run("spares", "list").stdout
    assert "Set-up failed" in thimble.ask("!run true")
    assert "not_found" in thimble.run("spares", "rebuild", "acme/other", status=1).stderr

    thimble.remote.commit({".thimble/setup": SETUP + "head -c 20M /dev/urandom > deps/large\n"})
    thimble.run("spares", "rebuild", "acme/shop")
    size = wait_for_base(thimble, spares=3, problem=None)["size_mb"]
    assert 20 < size < 30
    thimble.configure(spare_disk_mb=2 * size)
    wait_for_base(thimble, spares=1)
    thimble.configure(spare_disk_mb=10)
    assert "spare_disk_mb" in wait_for_base(thimble, state="failed")["problem"]["reason"]
    wait_until(lambda: not shelved(thimble), "the base to be deleted")


def test_the_workspace_starts_while_the_model_writes(coding, model):
    start = "#!/bin/bash\necho started >> deps/starts\n"
    thimble = coding(FILES | {".thimble/start": start}, model.env, spares=True, early_start=True)
    wait_for_base(thimble)

    def while_writing(reply, thread, check=lambda: None):
        model.script(held := Hold(reply), *([] if isinstance(reply, str) else ["Done."]))
        client = thimble.popen("ask", "--thread", thread, "Hello")
        held.wait()
        wait_until(lambda: descendants(thimble, "thimble-guest"), "the workspace to start")
        check()
        held.release()
        client.communicate()

    def nothing_has_run():
        assert thimble.json("sandbox", "status")["sessions_this_month"] == 0
        assert not list(thimble.state.glob("host/disks/*/workspace/shop/deps/starts"))

    while_writing("Only talk.", "talk", nothing_has_run)
    wait_until(lambda: not disks(thimble) and not awake(thimble), "the unused workspace to go")

    while_writing(call("bash", command="sleep 600", background=True), "work", nothing_has_run)
    assert "already set up" in model.results[-1]

    def sleep():
        thimble.configure(idle_sleep_s=1)
        wait_asleep(thimble)
        thimble.configure(idle_sleep_s=300)

    # What a wake has to say and do waits for the call, even across a turn that makes none.
    sleep()
    while_writing("Only talk.", "work")
    wait_asleep(thimble)
    while_writing(call("bash", command="wc -l deps/starts"), "work")
    assert "sleep 600" in model.results[-1] and "2 deps/starts" in model.results[-1]


def test_an_early_start_that_guessed_wrong_leaves_nothing(coding, model, slack, new_remote):
    thimble = coding(FILES, model.env | slack.env, early_start=True, **QUICK)
    thimble.grant("acme/site", new_remote("site", FILES))
    thimble.run("repo", "default", "C01", "acme/shop")
    thimble.configure(spare_count=1, spares=True)
    for repo in ("acme/shop", "acme/site"):
        wait_for_base(thimble, repo, spares=1)
    slack.wait_connected()

    model.script(held := Hold(call("bash", command="echo has $(ls /workspace).", repo="acme/site")), "Done.")
    thread = slack.mention("Look at the site")
    wait_until(lambda: list(thimble.state.glob("host/disks/*/workspace/shop")), "the channel's repository")
    held.release()
    thread.wait_for("Done.")
    assert "has site." in model.results[-1] and "already set up" in model.results[-1]

    # Someone who may not run code gets no workspace, early or otherwise.
    thimble.run("people", "permit", "member", "run_code", "off")
    wait_for_base(thimble, spares=1)
    wait_for_base(thimble, "acme/site", spares=1)
    before = set(shelved(thimble))
    model.script(held := Hold("Hello."))
    thread = slack.mention("Hello")
    thread.wait_for_progress()
    held.release()
    thread.wait_for("Hello.")
    assert set(shelved(thimble)) == before and len(disks(thimble)) == 1


def test_a_base_outlives_access_that_it_never_had(coding, new_remote):
    thimble = coding(FILES, spare_count=1, spares=True)
    wait_for_base(thimble, spares=1)
    before = set(shelved(thimble))

    thimble.grant("acme/site", new_remote("site", FILES))
    thimble.run("network", "allow", "cdn.example.test")
    wait_for_base(thimble, "acme/site", spares=1)
    thimble.run("grant", "remove", "acme/site")
    thimble.run("network", "remove", "cdn.example.test")
    wait_until(lambda: set(shelved(thimble)) == before, "only the first base to stay")
    assert outcomes(thimble, "base.build").count("done") == 2
    assert "already set up" in thimble.ask("!run true")


def test_a_new_grant_mends_a_failed_base_and_a_new_url_ends_it(coding, new_remote):
    thimble = coding(FILES | {".thimble/setup": SETUP + "git clone -q thimble::acme/lib deps/lib\n"}, spares=True)
    wait_for_base(thimble, state="failed")
    for version in ("one", "two"):
        thimble.grant("acme/lib", new_remote(version, {"version": version}))
        wait_for_base(thimble)
        assert "already set up" in thimble.ask("!repo acme/shop", thread=version)
        assert value_of(thimble, "cat deps/lib/version", version) == version


def test_a_remote_that_hangs_holds_up_no_other_repository(on_github, github):
    thimble = on_github(FILES, spare_count=1)
    github.add_repo("acme/hung", FILES)
    thimble.grant("acme/hung")
    released = threading.Event()

    def hang(request):
        if "/hung.git/" in request.path:
            released.wait(100)

    github.intercept = hang
    try:
        thimble.configure(spares=True)
        wait_for_base(thimble, spares=1)
        assert "already set up" in thimble.ask("!repo acme/shop")
        wait_for_base(thimble, spares=1)
        wait_for_base(thimble, "acme/hung", state="building", step="Fetching", timeout=1)
    finally:
        released.set()
    wait_for_base(thimble, "acme/hung")
