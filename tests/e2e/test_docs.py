"""The manual's links lead somewhere and its examples work. docs/testing.md has the rules for writing them."""

import json
import re
import subprocess
from urllib.parse import unquote, urlsplit

import pytest

from harness.manual import Page, commands_in, project_files
from harness.service import PROJECT

PAGES = project_files("*.md")
RUN_MARK = "<!-- run -->"
SHELLS = {"sh", "bash", "shell", "console"}
# The command line is parsed before the env file is read, so this ends every command between the two.
NO_FILE = "--env-file=/nonexistent/thimble.env"
WRONG_USAGE = 2


def broken_links(page):
    for line, target in page.links():
        url = urlsplit(target)
        if url.scheme:
            continue
        path = (page.path.parent / unquote(url.path)).resolve() if url.path else page.path
        if not path.exists():
            yield f"{page.place(line)}: there is no {target}"
        elif url.fragment and path.suffix == ".md" and unquote(url.fragment) not in Page.read(path).anchors():
            yield f"{page.place(line)}: no heading makes {target}"


class Examples:
    """Finds what is wrong with a page's code, without running it."""

    def __init__(self, thimble):
        self.thimble = thimble
        self.settings = {row["key"] for row in thimble.json("config", "list")}
        self.verdicts = {}

    def usage_error(self, words, ending):
        end = words.index("--") if "--" in words else len(words)
        # Twice, since an option that lacks its value takes the first.
        args = (*words[:end], ending, ending, *words[end:])
        if args not in self.verdicts:
            done = self.thimble.run(*args, status=None)
            self.verdicts[args] = done.returncode == WRONG_USAGE and done.stderr.splitlines()[0]
        return self.verdicts[args]

    def command_errors(self, words, ending):
        if (error := self.usage_error(words, ending)) and not error.endswith("not '--help'"):
            yield f"`thimble {' '.join(words)}` is wrong usage: {error}"
        key = words[2] if words[:1] == ["config"] and len(words) > 2 else ""
        if re.fullmatch("[a-z_]+", key) and key not in self.settings:
            yield f"no setting is named {key}"

    def block_errors(self, block):
        if block.language == "json":
            try:
                json.loads(block.text)
            except ValueError as error:
                yield f"this is not JSON: {error}"
        elif block.language in SHELLS:
            if error := subprocess.run(["bash", "-n"], input=block.script, capture_output=True, text=True).stderr:
                yield f"this is not shell: {error}"
                return
            for words in commands_in(block.script):
                yield from self.command_errors(words, NO_FILE)

    def errors(self, page):
        for block in page.blocks():
            yield from (f"{page.place(block.line)}: {error}" for error in self.block_errors(block))
        for line, code in page.inline_code():
            # In a sentence, operands and values may be left out, and brackets mark what is optional.
            for words in commands_in(re.sub(r"[][]|(?<=\w)\|[\w|-]+", "", code)) if code.startswith("thimble ") else []:
                errors = self.command_errors(words, "--help") if not words[0].isupper() else []
                yield from (f"{page.place(line)}: {error}" for error in errors)


def test_links_lead_to_files_and_headings():
    assert PROJECT / "README.md" in PAGES
    assert [error for path in PAGES for error in broken_links(Page.read(path))] == []


def test_pages_that_the_code_names_exist():
    sources = [
        path for path in project_files("*.[ch]", "*.def", "*.js", "*.in") if not path.is_relative_to(PROJECT / "tests")
    ]
    named = {(path, name) for path in sources for name in re.findall(r"\bdocs/[\w/-]+\.md\b", path.read_text())}
    assert named
    assert [f"{path} names {name}" for path, name in sorted(named) if not (PROJECT / name).exists()] == []


def test_messages_that_troubleshooting_quotes_are_in_the_code():
    sources = [path for path in project_files("*.[ch]") if not path.is_relative_to(PROJECT / "tests")]
    # C joins neighbouring string literals.
    code = re.sub(r'"\s+"', "", "".join(path.read_text() for path in sources))
    quotes = re.findall(r'"([^"\n]+)"', (PROJECT / "docs/troubleshooting.md").read_text())
    assert quotes
    assert [quote for quote in quotes if quote not in code] == []


def test_examples_are_understood_by_the_command_line(new_thimble):
    examples = Examples(new_thimble())
    assert [error for path in PAGES for error in examples.errors(Page.read(path))] == []


@pytest.mark.parametrize(
    "path", [path for path in PAGES if RUN_MARK in path.read_text().split("\n")], ids=lambda path: path.stem
)
def test_marked_examples_run(path, new_thimble, github):
    github.add_repo("acme/shop", {"README.md": "# Shop\n"})
    thimble = new_thimble(github.token_env).start()
    env = thimble.env | {"PATH": f"{thimble.program.parent}:{thimble.env['PATH']}"}
    page = Page.read(path)
    for block in page.blocks(marked=RUN_MARK):
        script = 'sudo() { "$@"; }\n' + block.script.replace("127.0.0.1:8470", f"127.0.0.1:{thimble.port}")
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, env=env, cwd=thimble.folder, input="", capture_output=True, text=True)
        assert done.returncode == 0, f"{page.place(block.line)}\n{done.stdout}{done.stderr}"


MISTAKES = """\
# A `page`, with *one* title!
## Twice
## Twice
[a](#a-page-with-one-title) [b](#twice-1) [c](page.md#twice) [d](https://example.com/#x) `thimble grant add --url`
[wrong](#twice-2)
![wrong](gone.png)
<img src="gone.png">

`thimble grant add [--read-onyl]`
`thimble config set no_such_setting 1`

```sh
# thimble nonsense
sudo thimble grant add acme/shop \\
    --read-only > out  # a comment
```
```sh
link=$(thimble login --jsno | cat)
```
```console
$ thimble grant add
thimble prints this
```
```sh
if true; then
```
```json
{"a": 1,}
```
"""


def test_each_kind_of_mistake_is_found(new_thimble, folder):
    (folder / "page.md").write_text(MISTAKES)
    page = Page.read(folder / "page.md")
    errors = [*broken_links(page), *Examples(new_thimble()).errors(page)]
    assert sorted(int(error.split(":")[1]) for error in errors) == [5, 6, 7, 9, 10, 17, 20, 24, 27]
