"""Neither a spare nor `test` goes on with a set-up that the files have outdated."""

import json

from fixtures.spares import wait_for_base

GENERATE = """const fs = require("fs");
fs.mkdirSync("generated", { recursive: true });
for (const name of fs.readdirSync("schema")) fs.copyFileSync("schema/" + name, "generated/" + name);
"""
GENERATING = {
    "package.json": json.dumps({"scripts": {"postinstall": "node generate.js", "test": "tail generated/*"}}),
    "generate.js": GENERATE,
    "schema/price.txt": "price-10\n",
    "schema/old.txt": "old-1\n",
    "app.txt": "first\n",
    ".gitignore": "generated\nnode_modules\n",
}


def test_generated_code_follows_its_schema_in_spares_and_in_a_thread(coding):
    thimble = coding(GENERATING, spares=True, spare_count=1)
    wait_for_base(thimble)
    thimble.remote.commit({"app.txt": "second\n"})
    assert "already set up" in thimble.ask("!run true", thread="unrelated")

    thimble.remote.developer("rm", "schema/old.txt")
    tip = thimble.remote.commit({"schema/price.txt": "price-12\n"})
    first = thimble.ask("!run cat generated/*", thread="first")
    assert "price-12" in first and "old-1" not in first

    # The next refresh is ten minutes away: it is that thread which has brought the base on.
    wait_for_base(thimble, commit=tip)
    later = thimble.ask("!run cat generated/*; echo more >> app.txt; touch new.md")
    assert "already set up" in later and "price-12" in later and "old-1" not in later
    assert "Set up" not in thimble.ask("!test")

    thimble.ask("!run echo tax-$((6*7)) > schema/tax.txt")
    again = thimble.ask("!test")
    assert "schema/tax.txt changed" in again and "tax-42" in again


def test_a_package_that_builds_in_prepare_is_built_again(coding):
    money = {"name": "money", "version": "1.0.0", "main": "dist.js", "scripts": {"prepare": "cp src/index.js dist.js"}}
    thimble = coding(
        {
            "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": "node packages/shop/test"}}),
            "packages/money/package.json": json.dumps(money),
            "packages/money/src/index.js": "module.exports = 10\n",
            "packages/shop/package.json": json.dumps({"name": "shop", "dependencies": {"money": "1.0.0"}}),
            "packages/shop/test.js": "require('assert').equal(require('money'), 10)\n",
            ".gitignore": "dist.js\nnode_modules\n",
        }
    )
    assert "passed: npm" in thimble.ask("!test")
    thimble.ask("!run sed -i s/10/12/ packages/money/src/index.js")
    assert "12 == 10" in thimble.ask("!test")


def test_requirements_are_installed_and_removed_before_the_tests(coding):
    test = "import six\n\ndef test_six():\n    assert six.__version__ == '1.15.0'\n"
    thimble = coding({"requirements.txt": "six==1.15.0\n", "test_six.py": test})
    thimble.ask("!run echo six==1.16.0 > requirements.txt")
    raised = thimble.ask("!test")
    assert "requirements.txt changed" in raised and "1 failed" in raised
    thimble.ask("!run : > requirements.txt")
    assert "No module named 'six'" in thimble.ask("!test")


def test_an_install_that_an_edit_breaks_never_lets_the_check_pass(coding):
    thimble = coding({".thimble/setup": "grep -q good lock.txt", ".thimble/check": "true", "lock.txt": "good"})
    thimble.ask("!run echo bad > lock.txt")
    for _ in range(2):
        assert "failed: set-up" in thimble.ask("!test")
    thimble.ask("!run echo good > lock.txt")
    assert "failed" not in thimble.ask("!test")
