"""What was true when a base was built or taken, and is no longer, does not reach the thread."""

from fixtures.slack import Hold
from fixtures.spares import wait_for_base
from harness.waiting import wait_until
from standins.model import call


def test_what_only_the_base_ignored_is_not_left_to_be_pushed(coding):
    setup = "#!/bin/bash\nfor folder in */; do mkdir -p $folder/deps; touch $folder/deps/package; done\n"
    thimble = coding({".thimble/setup": setup, "web/.gitignore": "deps\n"}, spares=True)
    wait_for_base(thimble)
    thimble.remote.developer("mv", "web", "site")
    thimble.remote.commit({})

    posted = thimble.ask("!run echo found $(ls */deps/*) and $(git status --porcelain | wc -l) changes")
    assert "found site/deps/package and 0 changes" in posted


def test_a_submodule_that_the_base_lacks_is_named_to_each_thread(coding):
    thimble = coding({".gitmodules": '[submodule "lib"]\npath = lib\nurl = thimble::acme/private\n'})
    remote = thimble.remote
    (remote.clone / "lib").mkdir()
    remote.developer("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    tip = remote.commit({})
    thimble.configure(spares=True)
    wait_for_base(thimble, commit=tip)

    posted = thimble.ask("!run true")
    assert "already set up" in posted and "`lib` was not checked out" in posted


def test_an_early_start_keeps_nothing_that_is_taken_away_before_its_first_use(coding, model):
    setup = "#!/bin/bash\necho flavour=${#FLAVOUR} > mark\n"
    thimble = coding({".thimble/setup": setup, ".gitignore": "mark\n"}, model.env, early_start=True)
    thimble.run("repo", "variable", "acme/shop", "FLAVOUR", "vanilla")
    thimble.configure(spares=True)
    wait_for_base(thimble, spares=3)

    model.script(held := Hold(call("bash", command="cat mark")), "Done.")
    client = thimble.popen("ask", "Hello")
    held.wait()
    wait_until(lambda: list(thimble.state.glob("host/disks/*/workspace/shop/mark")), "a spare to be taken")
    thimble.run("repo", "variable", "acme/shop", "FLAVOUR")
    held.release()
    client.communicate()
    assert "flavour=0" in model.results[-1]


def test_a_spare_has_an_index_that_fits_and_git_still_sees_every_edit(coding):
    thimble = coding({"a.txt": "one\n", "b.txt": "two\n"}, spare_count=1, spares=True)
    wait_for_base(thimble, spares=1)
    # diff-files goes by the index alone, so it names each file whose inode or times are not as recorded.
    assert "stale: []" in thimble.ask('!run echo "stale: [$(git diff-files --name-only)]"', thread="one")

    wait_for_base(thimble, spares=1)
    tip = thimble.remote.commit({"a.txt": "moved\n", "new/file.txt": "new\n"})
    # The edit keeps the file's size and its time of modification.
    edit = "cp -p b.txt /tmp/b; sleep 1; echo TWO > b.txt; touch -r /tmp/b b.txt"
    reply = thimble.ask(f"!run {edit}; git rev-parse HEAD main; cat *.txt new/*; git status -sb", thread="two")
    assert f"{tip}\n{tip}\nmoved\nTWO\nnew\n" in reply
    assert "...origin/main\n M b.txt\n" in reply
