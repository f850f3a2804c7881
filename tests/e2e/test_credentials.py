"""No credential enters a workspace, a prompt, a log or a message."""

import json
import os
import re
from pathlib import Path

import pytest

from fixtures.slack import QUICK
from fixtures.workspaces import descendants
from standins.model import call

# Is given each secret backwards and in hexadecimal, so that the search does not itself bring one in.
SEARCH = r"""#!/usr/bin/env python3
import glob, os, sys

needles = [bytes.fromhex(argument)[::-1] for argument in sys.argv[1:]]
paths = glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline")
for folder, folders, files in os.walk("/"):
    if folder == "/":
        folders[:] = set(folders) - {"usr", "proc", "sys"}
    paths += [os.path.join(folder, name) for name in files]
for path in paths:
    if os.path.isfile(path) and not os.path.islink(path):
        try:
            data = open(path, "rb").read()
        except OSError:
            continue
        if any(needle in data for needle in needles):
            print("found in", path)
print("searched", len(paths), "places")
"""


def search_for(thimble, secrets):
    output = thimble.ask("!run ./search " + " ".join(secret.encode()[::-1].hex() for secret in secrets))
    assert re.search(r"searched \d\d+ places", output), output
    return re.findall(r"found in (\S+)", output)


def memory_of(pid):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end in re.findall(r"(?m)^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text()):
            # Gigabytes are a sanitizer's shadow, which holds no data.
            if (size := int(end, 16) - int(start, 16)) < 1 << 30:
                yield os.pread(memory.fileno(), size, int(start, 16))


@pytest.fixture
def pushed(new_thimble, installation, slack, model, github):
    """A service with every kind of credential, whose thread has cloned, pushed and opened a pull request."""
    repo = github.add_repo("acme/shop", {"search": SEARCH})
    thimble = new_thimble(slack.env | model.env | github.app_env).start()
    thimble.configure(**QUICK)
    thimble.grant("acme/shop")
    thimble.enable(installation)
    slack.wait_connected()
    model.script(
        call("bash", command="echo change > file && git add file && git fetch && git config --list && env"),
        call("push", message="Change"),
        call("open_pull_request", title="Change", body="A change."),
        "Done.",
    )
    thimble.ask("make a change")
    assert len(repo.pulls) == 1
    thimble.secrets = [*github.secrets(), slack.env["SLACK_APP_TOKEN"], slack.env["SLACK_BOT_TOKEN"], model.key]
    assert any(secret.startswith("ghs_") for secret in thimble.secrets)
    return thimble


def test_a_search_that_finds_a_planted_token_finds_no_real_one(pushed, model):
    planted = "ghs_planted0123456789abcdefghijklmnopqrstuv"
    pushed.ask(f"!run echo {planted} > .git/planted; (TOKEN={planted} exec -a {planted} sleep 600) & echo started")

    places = search_for(pushed, [planted])
    assert {Path(place).name for place in places} >= {"planted", "environ", "cmdline"}
    assert search_for(pushed, pushed.secrets) == []

    pushed.ask(f"!run echo my key is {model.key}")
    model.script("Noted.")
    said = pushed.ask(f"my key is {model.key}")
    written = [said, pushed.log(), pushed.run("history", "--json").stdout, json.dumps(model.requests[-1].body)]
    assert "my key is [secret]" in written[-1]
    assert [secret for secret in pushed.secrets for text in written if secret in text] == []


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read the memory of non-dumpable processes")
def test_only_the_service_has_a_token_in_its_memory(pushed):
    def holds_a_secret(pid):
        return any(secret.encode() in region for region in memory_of(pid) for secret in pushed.secrets)

    others = [process.pid for process in descendants(pushed)]
    names = {Path(f"/proc/{pid}/comm").read_text().strip() for pid in others}
    assert names >= {"thimble-host", "thimble-gateway", "thimble-guest"}
    assert holds_a_secret(pushed.process.pid)
    assert [pid for pid in others if holds_a_secret(pid)] == []
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in others]
    assert [status.split()[1] for status in statuses if "\nUid:\t0\t" in status] == ["thimble-keeper"]
