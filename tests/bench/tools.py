"""The model's reading tools in both tiers, beside the programs that do the same."""

import subprocess

from bench.figures import Figure, interleave, timed
from bench.growth import TimedModel
from harness.remotes import GIT_ENV, Remote, git
from harness.service import give_to_worker
from standins.model import call

SIZES = (1_000, 100_000)
LINES = 40
CHANGED = "src/3/300.js"

# The arguments, a text of the result, the calls in one sample, and the baselines on a checkout and on a bare copy.
WORK = {
    "read_file": ({"path": "src/7/700.js"}, "value_700_3", 20, "cat src/7/700.js", "git show main:src/7/700.js"),
    "search": (
        {"pattern": r"value_777_1\b"},
        "777.js:2:",
        1,
        r"rg -n value_777_1\b .",
        r"git grep -nP value_777_1\b main",
    ),
    "list_files": ({"glob": "*777.js"}, "7/777.js", 1, "rg --files -g *777.js", "git ls-tree -r --name-only main"),
    "git_diff": ({}, "+let changed", 1, "git diff main", "git diff main changed"),
}


def fill(remote, count):
    """Files of about 2 KB, a hundred to a folder. The branch `changed` has one line changed."""

    def entry(number, text):
        return f"M 644 inline src/{number // 100}/{number}.js\ndata {len(text)}\n{text}\n"

    def source(number):
        return "".join(f"export const value_{number}_{line} = compute({number * line});\n" for line in range(LINES))

    commit = "commit refs/heads/{}\ncommitter Test <test@example.test> 1700000000 +0000\ndata 5\nStart\n"
    stream = [commit.format("main"), *(entry(number, source(number)) for number in range(count))]
    stream += [commit.format("changed"), "from refs/heads/main\n"]
    stream += [entry(300, source(300).replace("export const value_300_0", "let changed"))]
    env = GIT_ENV | remote.env
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=remote.path, env=env, input="".join(stream).encode(), check=True
    )
    give_to_worker(remote.path, None)


def compare(stage, remote, count, checkout):
    """In a workspace if there is a `checkout` for the baselines."""
    model = stage.closing(TimedModel())
    thimble = stage.thimble(model.env)
    thimble.grant("acme/shop", remote)
    if checkout:
        thimble.enable(stage.installation)
    thimble.ask(f"!edit {CHANGED} export const value_300_0 => let changed")

    def ours(name, args, text, calls):
        model.script([call(name, **args) for _ in range(calls)], "Done.")
        thimble.ask("Look.")
        assert text in model.results[-1], model.results[-1].text
        return model.steps[-1][0] / calls

    def plain(command):
        options = {"cwd": checkout or remote.path, "env": GIT_ENV | remote.env, "stdout": subprocess.PIPE}
        return timed(lambda: subprocess.run(command.split(), check=True, **options))

    for name, (args, text, calls, on_files, on_objects) in WORK.items():
        command = on_files if checkout else on_objects
        sides = (lambda work=(name, args, text, calls): ours(*work), lambda command=command: plain(command))
        interleave(1, *sides)
        tier = "in a workspace" if checkout else "in the standard tier"
        program = " ".join(command.split()[: 2 if command.startswith("git") else 1])
        work = f"`{name}` {tier}, {count:,} files; `{program}`"
        yield Figure(work, *interleave(stage.rounds * 2, *sides), within=2 if checkout and count == SIZES[-1] else None)
    thimble.stop()


def reading(stage):
    for count in SIZES:
        remote = Remote(stage.folder() / "shop.git")
        fill(remote, count)
        checkout = stage.folder()
        git(checkout, "clone", "-q", str(remote.path), ".", env=remote.env)
        (checkout / CHANGED).write_text(remote.git("show", f"changed:{CHANGED}"))
        yield from compare(stage, remote, count, checkout)
        yield from compare(stage, remote, count, None)
