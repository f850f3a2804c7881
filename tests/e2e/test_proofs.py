"""Proving a recipe: the model's proposals, and the proof that follows a grant."""

import json
import re

from playwright.sync_api import expect

from fixtures.slack import QUICK
from fixtures.spares import shelved, wait_for_base, wait_for_proof
from fixtures.workspaces import disks
from standins.model import call

# No file here implies a step.
SUITE = """import pathlib, unittest
class Shop(unittest.TestCase):
    def test_is_set_up(self):
        self.assertEqual(pathlib.Path("deps/made").read_text(), "yes\\n")
"""
UNDECLARED = {"checks/shop.py": SUITE, ".gitignore": "deps\n"}
SETUP = "mkdir -p deps\necho 'yes' > deps/made # <b> & \"more\""
CHECK = "python3 -m unittest discover -s checks -p 'shop.py'"


def overrides(thimble):
    return json.loads(thimble.run("rules", "export").stdout)["repositories"]["acme/shop"].get("recipe", {})


def results(recipe):
    return {row["step"]: row["result"] for row in recipe["steps"]}


def proofs_made(thimble):
    return len(thimble.json("history", "--search", "recipe.prove"))


def test_only_an_admins_click_saves_a_proved_proposal(coding, slack, model):
    thimble = coding(UNDECLARED, slack.env | model.env, **QUICK)
    slack.wait_connected()
    model.script(
        call("test"),
        call("bash", command=SETUP),
        call("propose_recipe", check=CHECK),
        call("propose_recipe", setup=SETUP.replace("\n", "\r\n"), check=CHECK),
        "Proposed.",
    )
    thread = slack.mention("Run the tests")
    thread.wait_for("Proposed.")
    assert "propose_recipe" in model.results[0]
    assert "FileNotFoundError" in model.results[2], "the thread's own files are not in the clean workspace"
    (offer,) = [post for post in thread.posts() if post.buttons]
    assert CHECK in offer.text and "1 test passed" in offer.text
    assert len(disks(thimble)) == 1 and overrides(thimble) == {}

    offer.click("Save recipe (admins)")
    thread.wait_for("permission_denied")
    assert overrides(thimble) == {}

    thimble.kill()
    thimble.start().run("people", "set", "U02", "admin")
    slack.wait_connected(2)
    offer.click("Save recipe (admins)", user="U02")
    thread.wait_for("Saved.")
    assert overrides(thimble) == {"setup": SETUP, "check": CHECK}
    assert "passed: check" in thimble.ask("!test")


def test_what_is_unproved_or_stale_is_not_saved(coding, model):
    thimble = coding(UNDECLARED, model.env)
    thimble.run("repo", "variable", "acme/shop", "KEY", "private-value")
    refused = [
        ({"setup": SETUP, "check": "true"}, "no tests ran"),
        ({"check": CHECK + " || true"}, "1 failed"),
        ({"setup": SETUP, "start": "echo no-$((6 * 7)); exit 1", "check": CHECK}, "no-42"),
        ({"check": " "}, "invalid"),
        ({"check": "true \u202e"}, "invalid"),
        ({"check": "KEY=private-value make"}, "invalid"),
        ({"check": "true\n# Receipt: passed"}, "invalid"),
        ({"check": "x" * 2001}, "too_large"),
    ]
    for args, expected in refused:
        result = model.run_tool(thimble, "propose_recipe", **args)
        assert expected in result.text and "!recipe" not in result.posted, args
    assert "not_found" in thimble.ask("!recipe 0123456789")

    save = re.search(r"!recipe \w+", model.run_tool(thimble, "propose_recipe", setup=SETUP, check=CHECK).posted)[0]
    assert "not_found" in thimble.ask(save, thread="other")
    thimble.run("repo", "recipe", "acme/shop", "check", "make test")
    assert "conflict" in thimble.ask(save)
    assert overrides(thimble) == {"check": "make test"}
    thimble.run("repo", "recipe", "acme/shop", "check")
    thimble.ask(save)
    assert overrides(thimble) == {"setup": SETUP, "check": CHECK}

    # With spares off, nothing is proved unasked.
    assert thimble.json("repo", "recipe", "acme/shop")["proof"] is None and proofs_made(thimble) == 0
    thimble.stop()
    assert "1 test passed" in thimble.run("repo", "recipe", "acme/shop", "--prove").stdout


def test_a_grant_is_proved_once_on_a_copy_of_its_base(coding, open_page):
    setup = SETUP + "\necho mark-$RANDOM$RANDOM >> deps/mark"
    check = f"{CHECK} || exit\ntouch deps/checked ~/checked; echo nice=$(nice) $(<deps/mark); test -f mended"
    thimble = coding(UNDECLARED | {".thimble/setup": setup, ".thimble/check": check, ".nvmrc": "20\n"}, spare_count=1)
    thimble.run("pause")
    thimble.configure(spares=True)
    wait_for_base(thimble, state="waiting")
    assert thimble.error_code("repo", "recipe", "acme/shop", "--prove") == "paused" and proofs_made(thimble) == 0
    thimble.run("resume")
    recipe = wait_for_proof(thimble)
    assert recipe["proof"]["outcome"] == "failed" and results(recipe) == {"setup": "passed", "check": "failed"}
    assert recipe["toolchains"][0]["result"].startswith("supplied 20")
    mark = re.search(r"nice=19 (mark-\d+)\n", recipe["steps"][1]["output"])[1]
    assert mark in thimble.run("repo", "recipe", "acme/shop").stdout
    wait_for_base(thimble, spares=1)
    assert not disks(thimble) and not [path for base in shelved(thimble) for path in base.rglob("checked")]
    assert mark in thimble.ask("!run cat deps/mark"), "set-up ran once, for the base"

    page = open_page(thimble.json("login")["link"])
    page.go("Agents")
    page.get_by_role("link", name="Recipe of acme/shop").click()
    expect(page.get_by_role("row", name=".thimble/check")).to_contain_text("Failed")
    page.shows(mark)
    page.inspect("repository-proof")

    # Neither a commit nor a restart proves it again.
    thimble.remote.commit({"mended": ""})
    thimble.configure(spare_refresh_s=1)
    wait_for_base(thimble, commit=thimble.remote.tip("main"))
    thimble.stop()
    wait_for_base(thimble.start())
    assert wait_for_proof(thimble)["proof"] == recipe["proof"] and proofs_made(thimble) == 1
    page.press("Prove again")
    expect(page.get_by_role("row", name=".thimble/check")).to_contain_text("Passed", timeout=60_000)

    thimble.remote.commit({".thimble/check": "python3 -m unittest discover -s checks"})
    assert wait_for_proof(thimble)["proof"]["outcome"] == "no tests ran"
    thimble.remote.commit({".thimble/setup": "echo no-$((6 * 7)); exit 3"})
    recipe = wait_for_proof(thimble)
    assert results(recipe) == {"setup": "failed", "check": "not run"} and "no-42" in recipe["steps"][0]["output"]
    assert proofs_made(thimble) == 3, "the base's failed set-up is not run again"
    assert "Proof: failed" in thimble.run("repo", "recipe", "acme/shop", "--prove", status=1).stdout
