"""Unpushed work outlives its disk."""

import os

from fixtures.git import add_submodules, expire, outcomes, push, shell, value_of
from harness.waiting import wait_until

# Everything about a checkout that its owner would miss.
STATE = """
git rev-parse HEAD; git symbolic-ref HEAD; git for-each-ref refs/heads; git stash list --format='%H %s'
git status --porcelain; git diff --cached --binary; git diff --binary
find . -name .git -prune -o -name ignored -prune -o ! -type d -printf '%m %y %p %l\\n' | sort
find . -name .git -prune -o -name ignored -prune -o -type f -print0 | sort -z | xargs -0 sha256sum
""".strip().replace("\n", "; ")


def test_commits_stashes_and_files_come_back_on_the_next_message(coding, new_remote):
    files = {"README.md": "# Shop\n", "old": "old\n", "was-a-file": "x\n", ".gitignore": "ignored\n"}
    files |= {"was-a-folder/deep/x": "x\n", "now-a-link/x": "x\n"}
    thimble = coding(files | {".gitattributes": "*.png filter=lfs -text\n"})
    shell(thimble, "echo pushed >pushed; git add .")
    branch = push(thimble)
    shell(
        thimble,
        "printf picture >new.png; git add -A; git commit -qm Unpushed; git branch experiment; "
        "echo one >>README.md; git stash -q; echo two >>README.md; git stash -q; "
        "echo staged >>README.md; git add README.md; printf 'unstaged\\r\\n' >>README.md; rm old; "
        "rm was-a-file; mkdir was-a-file; echo y >was-a-file/inner; "
        "rm -r was-a-folder; echo z >was-a-folder; mv now-a-link target; ln -s target now-a-link; git add now-a-link; "
        "head -c 5000 /dev/urandom >'-new é'; chmod +x ./-new*; ln -s /etc/passwd link; echo junk >ignored; "
        "git init -q web; echo page >web/index.html; echo loose >/workspace/notes.txt",
    )
    api, library = new_remote("api", {"api.py": "pass\n"}), new_remote("lib", {"lib.py": "pass\n"})
    add_submodules(api, {"lib": ("../lib.git", library.tip("main"))})
    thimble.grant("acme/api", api)
    thimble.grant("acme/lib", library)
    thimble.ask("!repo acme/api")
    shell(
        thimble,
        "(cd lib; echo one >>lib.py; git commit -qam Inner; echo two >>lib.py); git commit -qam Outer; touch more",
    )
    before = {name: value_of(thimble, f"cd /workspace/{name}; {STATE}") for name in ("shop", "api")}
    thimble.remote.commit({"later": "the remote moves on\n"})

    expire(thimble)
    thimble.stop()
    thimble.start()
    posted = shell(thimble, "true")
    assert "Restored the unpushed work in acme/shop" in posted
    assert "Restored the unpushed work in acme/api" in posted
    assert {name: value_of(thimble, f"cd /workspace/{name}; {STATE}") for name in before} == before
    assert value_of(thimble, "cat /workspace/notes.txt; ls -d /workspace/shop/web/.git").startswith("loose\n/")
    assert "conflict markers" not in posted
    assert (outcomes(thimble, "git.save"), outcomes(thimble, "git.restore")) == (["done"], ["done"])

    thimble.ask("!repo acme/shop")
    assert push(thimble) == branch
    assert thimble.remote.read(branch, "README.md").startswith("# Shop\nstaged\nunstaged")


def test_work_that_git_status_does_not_show_is_saved_too(coding, new_remote):
    thimble = coding()
    library = new_remote("lib", {"lib.py": "pass\n"})
    add_submodules(thimble.remote, {"lib": ("../lib.git", library.tip("main"))})
    thimble.grant("acme/lib", library)
    commit = "git commit -q --allow-empty -m Precious"
    # Each thread has only this, since any other work would have its disk saved anyway.
    cases = {
        "tag": (f"{commit}; git tag kept; git reset -q --hard HEAD~", "git log -1 kept"),
        "copy": (f"{commit}; git clone -q --bare . /tmp/copy; git remote add -f copy /tmp/copy", "git log -1"),
        "unborn": ("git switch -q --orphan first; echo Precious >first", "test ! -e README.md && cat first"),
        "conflict": (f"echo a >README.md; git stash -q; echo b >README.md; {commit} -a; ! git stash pop", "git log -1"),
        "submodule": ("cd lib; echo more >>lib.py; git stash -q -m Precious", "git -C lib stash list"),
    }
    for thread, (work, _) in cases.items():
        thimble.ask("!repo acme/shop", thread=thread)
        shell(thimble, work, thread)
    expire(thimble)
    shown = {thread: thimble.ask(f"!run {show}", thread=thread) for thread, (_, show) in cases.items()}
    assert {thread: text for thread, text in shown.items() if "Precious" not in text} == {}
    assert "files may hold conflict markers" in shown["conflict"]


def test_a_clean_disk_saves_nothing_and_the_thread_goes_on_from_its_branch(coding):
    thimble = coding()
    shell(thimble, "echo pushed >pushed; git add .")
    branch = push(thimble)
    expire(thimble)
    assert outcomes(thimble, "git.save") == []
    assert value_of(thimble, "cat pushed; git branch --show-current") == f"pushed\n{branch}"

    # A checkout that a command deleted is made again, too.
    shell(thimble, "cd /; rm -rf /workspace/shop")
    assert value_of(thimble, "cat pushed") == "pushed"

    # Saved work that is damaged is set aside, and the thread goes on.
    shell(thimble, "cd ~/.thimble; mkdir -p saved/repos/shop; echo HEAD >saved/repos/shop/head; rm -rf /workspace/shop")
    assert "could not be put back, and is kept in /workspace/shop.saved-work-" in thimble.ask("!run true")
    assert value_of(thimble, "cat pushed ../shop.saved-work-*/head") == "pushed\nHEAD"


def test_work_waits_for_an_unreachable_remote_and_too_much_work_keeps_its_disk(coding, new_remote):
    thimble = coding()
    shell(thimble, "echo precious >work")
    thimble.grant("acme/api", new_remote("api", {"api.py": "pass\n"}))
    away = thimble.remote.path.rename(thimble.remote.path.with_name("away"))
    expire(thimble)
    assert "acme/shop was not checked out again" in thimble.ask("!repo acme/api")

    thimble.configure(max_saved_work_mb=1)
    shell(thimble, "head -c 2000000 /dev/urandom >large")
    thimble.configure(idle_sleep_s=1, disk_keep_s=1)
    wait_until(lambda: "limit_reached" in outcomes(thimble, "git.save"), "saving to be refused")
    thimble.configure(idle_sleep_s=300, disk_keep_s=1000)
    assert value_of(thimble, "wc -c <large") == "2000000"

    away.rename(thimble.remote.path)
    assert "Restored the unpushed work in acme/shop" in thimble.ask("!repo acme/shop")
    assert value_of(thimble, "cat work") == "precious"


def test_an_attachment_is_work_only_once_a_command_has_changed_it(coding, folder):
    thimble = coding(max_saved_work_mb=1)
    (folder / "large.bin").write_bytes(os.urandom(3 << 20))
    (folder / "notes.txt").write_text("original\n")
    thimble.ask("!run true", "--file", folder / "large.bin", "--file", folder / "notes.txt")
    assert thimble.json("backup", folder / "backup.tar")["saved_work"] == 0

    shell(thimble, "cd ../attachments; echo changed >notes.txt; echo new >.other")
    expire(thimble)
    assert outcomes(thimble, "git.save") == ["done"]
    assert value_of(thimble, "cd ../attachments; cat notes.txt .other; wc -c <large.bin") == f"changed\nnew\n{3 << 20}"


def test_saving_writes_nothing_to_the_disk_and_large_work_comes_back_whole(coding, folder):
    thimble = coding(max_saved_work_mb=5)
    large = "head -c 4500000 /dev/urandom"
    shell(thimble, f"{large} >one; git add one; git commit -qm One; {large} >two; echo 3 >three; git add three")
    shell(thimble, f"{large} >../loose")
    everything = "find /workspace ~ /dev/shm -type f -printf '%s %p\\n' | sort | sha256sum"
    work, before = value_of(thimble, f"{STATE}; sha256sum ../loose"), value_of(thimble, everything)

    thimble.run("backup", folder / "refused.tar", status=1)
    assert outcomes(thimble, "git.save") == ["limit_reached"]
    assert value_of(thimble, everything) == before
    assert not list((thimble.state / "service/saved").iterdir())

    thimble.configure(max_saved_work_mb=20)
    assert thimble.json("backup", folder / "taken.tar")["saved_work"] == 1
    assert value_of(thimble, everything) == before
    expire(thimble)
    assert value_of(thimble, f"{STATE}; sha256sum ../loose") == work
