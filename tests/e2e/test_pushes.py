"""What a push commits, what an approval pushes, and what happens to other people's commits."""

import re
import threading

from fixtures.git import add_submodules, expire, push, set_hook, shell, value_of
from fixtures.spares import wait_for_base
from harness.waiting import wait_until
from standins.github import Refusal
from standins.model import call

MARKED = "<<<<<<< ours\r\none\r\n=======\r\ntwo\r\n>>>>>>> theirs\r\n"
WORKFLOW = ".github/workflows/ci.yml"


def changed(remote, branch):
    return remote.git("diff", "--name-only", "--no-renames", f"main...{branch}").split()


def use(thimble, model, *calls):
    """Has the model make the calls in turn, and returns the last one's result."""
    model.script(*calls, "Done.")
    thimble.ask("Go on")
    return model.results[-1].text


def write(path, content="x\n"):
    return call("write_file", path=path, content=content)


def line_with(text, words):
    return next(line for line in text.splitlines() if words in line)


def test_a_push_commits_what_was_meant_and_names_the_rest(on_github, model):
    setup = "mkdir -p node_modules/a; touch node_modules/a/{1..9}; cat package.json >package-lock.json"
    files = {".gitignore": "lib/\n", "package.json": "{}\n", "package-lock.json": "old\n", "old name": "moves\n"}
    steps = {".thimble/setup": f"#!/bin/bash\n{setup}\n", ".thimble/check": "echo ran | tee -a report mine\n"}
    thimble = on_github(files | steps | {"report": "", "mine": "", "app": "one\n"}, env=model.env)
    remote = thimble.remote
    result = use(thimble, model, write("src/lib/money.js"), call("push"))
    assert "invalid" in result
    assert "src/lib/money.js" in line_with(result, "ignores")

    leave = "mkdir dist; touch .env dist/bundle.js; echo up >m.sql; git add m.sql; mv 'old name' moved; echo 1 >mine"
    edit = call("edit_file", path="app", old="one", new="two")
    diff = use(thimble, model, edit, write("./src/[n]ew.js", "fresh\n"), call("bash", command=leave), call("git_diff"))
    assert {"+two", "+fresh", "+up"} <= set(diff.splitlines())
    assert value_of(thimble, "git diff --cached --name-only") == "m.sql"
    use(thimble, model, write("package.json", '{"private": true}\n'), call("test"))

    # All of that knowledge outlives the disk.
    expire(thimble)
    result = use(thimble, model, call("push"))
    (branch,) = remote.branches("thimble/")
    assert changed(remote, branch) == ["app", "m.sql", "mine", "moved", "old", "name", "package.json", "src/[n]ew.js"]
    assert "`src/[n]ew.js`" in line_with(result, "Committed")
    assert re.findall("`(.*?)`", line_with(result, "new files"))[:3] == [
        ".env",
        "dist/bundle.js",
        "node_modules/ (9 files)",
    ]
    assert "`report`" in line_with(result, "set-up, the check")
    assert "`package-lock.json`" in line_with(result, "manifest")

    shell(thimble, "git add package-lock.json; echo more >>report; git rm -q --cached 'src/[n]ew.js'")
    push(thimble)
    assert "Nothing new" in thimble.ask("!push")
    assert {"package-lock.json", "report", "src/[n]ew.js", ".env"} & set(changed(remote, branch)) == {
        "package-lock.json",
        "report",
    }


def test_a_lock_file_that_set_up_rewrote_is_not_called_uncommitted_work(on_github, model):
    thimble = on_github({"lock": "old\n", "app": "one\n", ".thimble/setup": "echo new >lock\n"}, env=model.env)
    thimble.remote.commit({"news": "1\n"}, branch="release")
    repo = "acme/shop"
    opened = use(thimble, model, write("first"), call("push"), call("open_pull_request", title="First"))
    assert "/pull/1" in opened and "uncommitted" not in opened
    assert "uncommitted" not in use(thimble, model, call("open_repo", repo=repo, branch="second"))
    assert "from `release`" in use(thimble, model, call("open_repo", repo=repo, ref="release"))
    carried = use(thimble, model, write("app", "two\n"), call("open_repo", repo=repo, branch="third"))
    assert "have come along: `app`." in carried


def test_conflict_markers_are_never_pushed(on_github):
    thimble = on_github({"app": "one\n", "fixture": MARKED})
    conflict = "echo two >app; git stash -q; echo three >app; git commit -qam Three; git stash pop || git add -A"
    shell(thimble, conflict)
    refused = thimble.ask("!push")
    assert "`conflict`" in refused
    assert "app in" in refused
    assert value_of(thimble, "git log -1 --format=%s") == "Three"
    assert "conflict markers" in thimble.ask("!run git commit -qm Marked; git push")
    assert thimble.remote.branches() == ["main"]

    shell(thimble, r"printf 'Heading\n=======\n' >app; git mv fixture moved; echo more >>moved")
    assert thimble.remote.read(push(thimble), "app") == "Heading\n=======\n"


def test_an_approval_pushes_its_commit_once_and_the_turn_goes_on(on_github, github, model):
    thimble = on_github(env=model.env)
    remote = thimble.remote
    assert "approval_required" in use(thimble, model, write(WORKFLOW), call("push"))
    first = value_of(thimble, "git rev-parse HEAD")
    hook = set_hook(remote, "pre-receive", "exit 1")
    assert "push_rejected" in thimble.ask(f"!approve {first}")
    hook.unlink()
    assert "approval_required" in use(thimble, model, call("push_approved"))
    assert "approval_required" in use(thimble, model, call("push"))

    held, stopped = threading.Event(), threading.Event()

    def hold(request):
        if request.path.endswith("git-receive-pack"):
            held.set()
            stopped.wait(60)
            raise Refusal(503, "Down")

    github.intercept = hold
    with thimble.popen("ask", "--thread", "main", f"!approve {first}"):
        assert held.wait(60)
        thimble.ask("stop")
    github.intercept = lambda request: None
    stopped.set()
    assert "approval_required" in use(thimble, model, call("push"))
    assert remote.branches() == ["main"]

    shell(thimble, "echo later >later; git add later; git commit -qm Later; echo edit >>README.md")
    seen = len(model.results)
    model.script(call("bash", command="git log -1 --format=%s; git status --short"), "Went on.")
    assert "Pushed" in thimble.ask(f"!approve {first}")
    (branch,) = remote.branches("thimble/")
    assert remote.tip(branch) == first
    wait_until(lambda: len(model.results) > seen, "the model to go on")
    assert "Later\n M README.md" in model.results[-1].text
    shell(thimble, "true")
    with thimble.store() as store:
        [(record,)] = store.execute("SELECT record FROM posts WHERE text = 'Went on.'")
    assert f"pushed {first[:12]}" in record
    assert "Nothing new" in thimble.ask(f"!approve {first}")
    assert remote.tip(branch) == first
    push(thimble)


def test_what_a_person_removed_stays_gone_and_hooks_judge_only_the_model(on_github):
    thimble = on_github({"app": "one\n"})
    remote = thimble.remote
    shell(thimble, "echo private >dump; echo two >app; git add dump")
    branch = push(thimble)
    remote.commit({"app": "two\n"}, branch="clean")
    remote.git("update-ref", f"refs/heads/{branch}", remote.tip("clean"))
    assert "bring them back" in thimble.ask("!run git pull -q --no-edit; git push")
    shell(thimble, "echo three >app")
    push(thimble)
    assert remote.git("log", "--format=%s", branch, "--", "dump") == ""
    assert remote.read(branch, "app") == "three\n"
    assert remote.git("rev-parse", f"{branch}~").strip() == remote.tip("clean")

    shell(thimble, "printf '#!/bin/sh\\ngrep -q ^fix: $1' >.git/hooks/commit-msg; echo four >app")
    remote.commit({"theirs": "x\n"}, branch=branch)
    assert "refused the commit" in thimble.ask("!push Four")
    push(thimble, "fix: four")
    assert changed(remote, branch) == ["app", "theirs"]

    # A colleague's commit, which the thread has pulled but never pushed. Its reflog goes with the disk.
    before = remote.tip(branch)
    remote.commit({"their-dump": "private\n"}, branch=branch)
    shell(thimble, "git pull -q; echo five >app; git commit -qam 'fix: five'")
    remote.git("update-ref", f"refs/heads/{branch}", before)
    assert "bring them back" in thimble.ask("!run git push")
    expire(thimble)
    push(thimble)
    assert remote.git("rev-parse", f"{branch}~").strip() == before
    assert changed(remote, branch) == ["app", "theirs"]


def test_a_submodule_stays_where_the_base_put_it(on_github, github):
    thimble = on_github()
    remote, library = thimble.remote, github.add_repo("acme/library", {"lib": "1\n"})
    thimble.grant("acme/library")
    first = library.tip("main")
    add_submodules(remote, {"library": (f"{github.url}/acme/library.git", first)})
    thimble.ask("!repo acme/shop")

    def move_on(content):
        library.commit({"lib": content})
        remote.developer("update-index", "--cacheinfo", f"160000,{library.tip('main')},library")
        remote.commit({"note": content})

    def pointer():
        return remote.git("rev-parse", f"{remote.branches('thimble/')[0]}:library").strip()

    move_on("2\n")
    shell(thimble, "git pull -q origin main; echo 1 >>README.md; git commit -qam Edit; git push -q")
    assert pointer() == library.tip("main")
    move_on("3\n")
    shell(thimble, "git -c core.hooksPath=/dev/null pull -q --no-edit origin main; echo 2 >>README.md")
    push(thimble)
    assert pointer() == library.tip("main")
    shell(thimble, "git add -A")
    assert "`conflict`" in thimble.ask("!push")
    shell(thimble, "git checkout origin/main -- library; git submodule -q update")
    shell(thimble, f"git -C library checkout -q {first}; git add library; echo 3 >>README.md")
    push(thimble)
    assert pointer() == first


GENERATOR = """
const fs = require("fs"), log = fs.openSync("log", "a");
require("http").createServer((request, out) => {
  for (const name of ["data/tags.json", "before", "after"]) fs.appendFileSync(name, request.url);
  fs.writeFileSync("/workspace/shop/new", "renamed"); fs.renameSync("new", "renamed");
  fs.rmSync("made", { recursive: true }); fs.mkdirSync("made"); fs.writeFileSync("made/again", request.url);
  fs.writeSync(log, request.url);
  out.end();
}).listen(8123, () => console.log("http://localhost:8123/"));
"""


def test_what_a_spares_steps_and_a_running_dev_server_write_is_left_out(on_github):
    theirs = ["data/tags.json", "renamed", "made/again", "made/gone", "log", "lock", "started"]
    steps = {".thimble/setup": "echo 1 >>lock", ".thimble/start": "echo 1 >>started", ".thimble/dev": "node server.js"}
    files = dict.fromkeys([*theirs, "before", "after", "beside"], "old\n") | steps | {"server.js": GENERATOR}
    thimble = on_github(files, spares=True)
    wait_for_base(thimble)
    assert "already set up" in shell(thimble, "echo mine >before")
    assert "is listening" in thimble.ask("!dev")
    shell(thimble, "curl -sf localhost:8123/1; echo mine >beside; curl -sf localhost:8123/2")
    shell(thimble, "echo mine >>after")
    result = thimble.ask("!push")
    assert changed(thimble.remote, thimble.remote.branches("thimble/")[0]) == ["after", "before", "beside"]
    assert set(theirs) <= set(re.findall("`(.*?)`", line_with(result, "the dev server")))


def test_the_diff_is_from_the_base_whatever_git_has_staged_or_committed(on_github, model):
    names = ("committed", "undone", "deleted", " two  spaces", "conflict", "@")
    thimble = on_github(dict.fromkeys(names, "old\n"), env=model.env)
    work = """
    git branch other; for name in committed undone brief conflict; do echo mine >$name; done
    git add .; git commit -qm One
    git switch -q other; echo theirs >conflict; git commit -qam Two; git switch -q -; git merge other
    echo old >undone; rm brief deleted; for name in committed ' two  spaces' @ 'a]$(new)'; do echo last >"$name"; done
    """
    lines = use(thimble, model, call("bash", command=work), call("git_diff")).splitlines()
    listed = [line.split("\t") for line in lines if re.match(r"[AMD]\t", line)]
    assert {name: kind for kind, name in listed} == dict.fromkeys(
        ("committed", " two  spaces", "conflict", "@"), "M"
    ) | {"deleted": "D", "a]$(new)": "A"}
    assert (lines.count("-old"), lines.count("+last"), lines.count("-mine")) == (5, 4, 0)
