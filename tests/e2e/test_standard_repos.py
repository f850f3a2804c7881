"""Reading and changing repositories from the mirror, with no workspace."""

import pytest

from fixtures.git import outcomes
from standins.model import call

FILES = {
    "AGENTS.md": "Prices are in pence.\n",
    "bin/deploy": "#!/bin/sh\necho stagng\n",
    "docs/notes.txt": "First\r\nSecnd\r\nThird\r\n",
    "src/price.js": "one\ntwo\nconst vat = 20\nfour\n",
}


@pytest.fixture
def standard(new_thimble, new_remote, model):
    """A service with a grant and no sandbox."""
    thimble = new_thimble(model.env).start()
    thimble.remote = new_remote("shop", FILES)
    thimble.grant("acme/shop", thimble.remote)
    thimble.tool = lambda name, **args: model.run_tool(thimble, name, **args)
    return thimble


@pytest.mark.parametrize("cause", ["sandbox_off", "session_cap_reached"])
def test_a_two_file_fix_becomes_a_pull_request(new_thimble, installation, github, model, cause):
    repo = github.add_repo("acme/shop", FILES)
    thimble = new_thimble(model.env | github.app_env).start()
    thimble.grant("acme/shop")
    if cause == "session_cap_reached":
        thimble.enable(installation)
        thimble.configure(session_cap=1)
        thimble.ask("!run true", thread="first")
    model.script(
        call("edit_file", path="bin/deploy", old="stagng", new="staging"),
        call("write_file", path="docs/notes.txt", content="First\nSecond\nThird\n"),
        call("open_pull_request", title="Fix two typos", body="Both were misspelt."),
        "Fixed.",
    )
    said = thimble.ask("fix the typos")

    assert cause in model.results[0]
    assert "Prices are in pence." in model.results[0]
    assert "No tests were run" in said
    assert (cause in said) == (cause == "session_cap_reached")
    [branch] = repo.branches("thimble/")
    changes = [line.split() for line in repo.git("diff", "--raw", "main", branch).splitlines()]
    assert [(old, new, path) for old, new, *_, path in changes] == [
        (":100755", "100755", "bin/deploy"),
        (":100644", "100644", "docs/notes.txt"),
    ]
    assert repo.read(branch, "docs/notes.txt") == "First\r\nSecond\r\nThird\r\n"
    assert "Requested-by: " in repo.git("log", "-1", "--format=%B", branch)
    [pull] = repo.pulls
    assert "No tests were run" in pull["body"]
    repo.git("fsck", "--strict")


def test_list_read_search_log_blame_and_diff_at_any_ref(standard):
    remote, tool = standard.remote, standard.tool
    first = remote.tip("main")
    remote.git("tag", "-a", "v1", "-m", "One", first)
    second = remote.commit({"src/price.js": "one\ntwo\nconst vat = 21\nfour\n"}, "Raise VAT")
    remote.commit({"src/new.js": "export {}\n"}, "Add a module", branch="feature")

    assert "bin\tfolder" in tool("list_files")
    assert tool("list_files", ref="feature", glob="*.js").text.split()[::3] == ["src/new.js", "src/price.js"]
    assert tool("list_files", glob="**/rice.js").text == "No files.\n"
    assert "bin/deploy\texecutable" in tool("list_files", path="/workspace/shop/bin")
    assert "3\tconst vat = 20" in tool("read_file", path="src/price.js", ref="v1")
    assert "3\tconst vat = 20" in tool("read_file", path="src/price.js", ref=first[:8])
    found = tool("search", pattern=r"VAT = \d+", ignore_case=True, context=1, ref="HEAD", glob="src/**/*.js")
    assert found.text == "src/price.js-2-two\nsrc/price.js:3:const vat = 21\nsrc/price.js-4-four\n"
    log = tool("git_log", path="src/price.js", ref="feature").text.splitlines()
    assert [line.split(": ")[1] for line in log] == ["Raise VAT", "Start"]
    blame = tool("git_blame", path="src/price.js", start_line=3, end_line=3).text
    assert blame.startswith(second[:12])
    assert blame.endswith("Raise VAT\n  3\tconst vat = 21\n")
    assert "-const vat = 20\n+const vat = 21" in tool("git_diff", ref=second)
    between = tool("git_diff", ref="feature", **{"from": "main"})
    assert "+export {}" in between
    assert "vat" not in between

    assert "not_found" in tool("read_file", path="missing", ref="main")
    assert "not_found" in tool("git_log", ref="gone")
    assert "invalid" in tool("read_file", path="src", ref="main")
    assert "invalid" in tool("search", pattern="(", ref="main")
    assert "repo_not_granted" in tool("list_files", repo="acme/vault")
    assert standard.json("sandbox", "status")["sessions_this_month"] == 0


def test_changes_last_across_a_restart_and_meet_other_peoples_commits(standard):
    remote, tool = standard.remote, standard.tool
    tool("write_file", path="src/deep/new.js", content="export {}\n")
    tool("remove_file", path="bin/deploy")
    for path in [".git/config", "../other/file", "src/price.js/inner", "src"]:
        assert tool("write_file", path=path, content="x").is_error, path
    standard.kill()
    standard.start()
    assert "src/deep/new.js:1:export {}" in tool("search", pattern="export")
    assert "2 files changed" in tool("git_diff")
    assert "No tests were run" in standard.ask("!push Reorganise")
    [branch] = remote.branches("thimble/")
    assert remote.git("diff", "--name-status", "main", branch).split() == ["D", "bin/deploy", "A", "src/deep/new.js"]
    tip = remote.tip(branch)
    standard.ask("!push")
    assert (remote.tip(branch), outcomes(standard, "push")) == (tip, ["done", "done"])

    standard.ask("!edit src/price.js one => ONE")
    theirs = remote.commit({"src/price.js": "one\ntwo\nconst vat = 20\nFOUR\n"}, branch=branch)
    standard.ask("!push Shout")
    assert remote.read(branch, "src/price.js") == "ONE\ntwo\nconst vat = 20\nFOUR\n"
    assert remote.git("rev-parse", f"{branch}~1").strip() == theirs

    standard.ask("!edit src/price.js two => mine")
    theirs = remote.commit({"src/price.js": "ONE\ntheirs\nconst vat = 20\nFOUR\n"}, branch=branch)
    refusal = standard.ask("!push")
    assert "`conflict`" in refusal and "src/price.js" in refusal
    assert remote.tip(branch) == theirs
    tool("open_repo", repo="acme/shop", discard=True)
    assert "2\ttheirs" in standard.ask("!read src/price.js")


def test_a_file_that_replaces_a_link_is_no_link(standard):
    (standard.remote.clone / "CLAUDE.md").symlink_to("AGENTS.md")
    standard.remote.commit({"README.md": "# Shop\n"})
    refusal = standard.tool("write_file", path="CLAUDE.md", content="Use tabs.\n")
    assert refusal.is_error and "AGENTS.md" in refusal
    standard.tool("remove_file", path="CLAUDE.md")
    standard.tool("write_file", path="CLAUDE.md", content="Use tabs.\n")
    assert "1\tUse tabs." in standard.tool("read_file", path="CLAUDE.md")


def test_such_a_change_passes_the_same_gate(standard):
    remote, tool = standard.remote, standard.tool
    tool("write_file", path="config.env", content="TOKEN=ghp_" + "aB3dE6gH9" * 4 + "\n")
    assert "secret_in_commit" in standard.ask("!push")
    tool("remove_file", path="config.env")
    tool("write_file", path=".github/workflows/ci.yml", content="on: push\n")
    asked = standard.ask("!push Add CI")
    assert "approval_required" in asked
    assert remote.branches("thimble/") == []
    commit = asked.split("!approve ")[1].split("`")[0]
    tool("write_file", path=".github/workflows/ci.yml", content="on: issues\n")
    standard.ask(f"!approve {commit}")
    (branch,) = remote.branches("thimble/")
    assert remote.tip(branch).startswith(commit)
    assert "approval_required" in standard.ask("!push")
    tool("write_file", path=".github/workflows/ci.yml", content="on: push\n")

    tool("write_file", path="clash", content="<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n")
    assert "`conflict`" in standard.ask("!push")
    tool("remove_file", path="clash")

    tool("write_file", path=".gitignore", content="lib/\r\n.env*\r\n!.env.example\r\n/top\r\n!lib/keep")
    tool("write_file", path="web/.gitignore", content="*.log\n!.env\n/out\n")
    ignored = ["src/lib/price.js", ".env", "top", "lib/keep", "web/a/b.log", "web/out/x"]
    kept = [".env.example", "src/top", "b.log", "web/.env", "web/a/out", "web/lib"]
    for path in ignored + kept:
        tool("write_file", path=path, content="x\n")
    named = next(line for line in tool("push").text.splitlines() if "ignores" in line)
    assert {path for path in ignored + kept if f"`{path}`" in named} == set(ignored)
    assert set(remote.git("diff", "--name-only", commit, branch).split()) == {*kept, ".gitignore", "web/.gitignore"}

    standard.grant("acme/shop", remote, "--read-only")
    assert "repo_read_only" in tool("write_file", path="file", content="x")


def test_a_thread_that_gets_a_session_later_keeps_its_changes(coding, model):
    thimble = coding(FILES, env=model.env, session_cap=1)
    thimble.ask("!run true", thread="first")
    assert "session_cap_reached" in thimble.ask("!edit src/price.js one => ONE")
    thimble.configure(session_cap=2)
    assert "`conflict`" in thimble.ask("!test")
    thimble.ask("!push")
    assert "ONE" in thimble.ask("!run cat src/price.js")
    assert not model.run_tool(thimble, "remove_file", path="src/price.js").is_error
    assert " D src/price.js" in thimble.ask("!run git status --short")
