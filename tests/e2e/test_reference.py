"""docs/reference is what the program's tables say, and the tables say what the program does."""

import json
import re
import subprocess

from harness.service import PROJECT

REFERENCE = PROJECT / "docs/reference"


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_the_generated_files_are_up_to_date(folder):
    templates = (PROJECT / "packaging/manual/reference").glob("*.in")
    subprocess.run([PROJECT / "build/packaging/manual/thimble-manual", folder, *templates], check=True)
    fresh, committed = contents(folder), contents(REFERENCE)
    notice = fresh["README.md"].splitlines()[0]  # the folder's other pages are written by hand
    generated = set(fresh) | {name for name, text in committed.items() if text.startswith(notice)}
    stale = sorted(name for name in generated if fresh.get(name) != committed.get(name))
    assert not stale, f"In docs/reference, {', '.join(stale)} is out of date. Run `./run reference` and commit it."


def arguments_of(operation):
    content = operation.get("requestBody", {}).get("content", {})
    return set(content["application/json"]["schema"]["properties"]) if "application/json" in content else set()


def test_every_argument_that_a_route_reads_is_described():
    paths = json.loads((REFERENCE / "openapi.json").read_text())["paths"]
    described = {item["post"]["operationId"]: arguments_of(item["post"]) for item in paths.values()}
    everything = set().union(*described.values())
    for path in [*PROJECT.glob("admin/api_*.c"), PROJECT / "bot/config/edits.c"]:
        source = path.read_text()
        routes = re.findall(r'\{"([\w.]+)",\s+FOR_', source)
        # `grant.add` gives its edit the `forge_id` itself.
        known = set().union(*map(described.get, routes)) if routes else everything | {"forge_id"}
        read = set(re.findall(r'(?:\(args|\(call->args|version_argument\(call),\s+"(\w+)"', source))
        assert read <= known, f"{path.name} reads {read - known}, which the rows of its routes do not have"


def test_the_defaults_are_those_of_a_new_installation(new_thimble):
    rows = re.findall(r"(?m)^\| `(\w+)` \| .* \| (\d+)[^|]* \| \d+ to \d+ \|$", (REFERENCE / "settings.md").read_text())
    defaults = {row["key"]: row["default"] for row in new_thimble().json("config", "list")}
    assert "thread_keep_days" in dict(rows)
    assert {key: int(number) for key, number in rows} == {key: defaults[key] for key, _ in rows}
