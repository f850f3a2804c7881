"""What a receipt says, with real test runners. tests/unit/receipts/test_verdict.c has the whole table."""

import json
import socket
import threading

import pytest

from fixtures.git import shell
from harness.waiting import wait_until

BREAK = "sed -i 's/a + b/a * b/' prices.js"
HEAD = "const test = require('node:test'), assert = require('assert'), prices = require('../prices');\n"
ADDS = "test('adds', () => assert.equal(prices.add(2, 3), 5));\n"
SHOP = {
    "package.json": json.dumps({"scripts": {"test": "node --test"}}, indent=2),
    "prices.js": "exports.add = (a, b) => a + b;\n",
    "test/prices.test.js": HEAD + ADDS + "test('loads', () => assert.ok(prices));\n",
    ".thimble/setup": "#!/bin/sh\n",
}


def receipts(thimble):
    rows = [row for row in thimble.json("history") if row["action"] == "receipt"]
    return [row["detail"] for row in sorted(rows, key=lambda row: row["id"])]


def push(thimble, command):
    """Makes the branch the base plus this change. Returns its receipt's record, and all that was posted."""
    posted = shell(
        thimble,
        f"git fetch -q; git restore -SW --source origin/main .; {command}; "
        "git add -A; git commit -qm Change; git push -q origin HEAD",
    )
    return receipts(thimble)[-1], posted


def test_a_change_to_the_check_or_the_tests_is_judged_by_the_bases_own(coding):
    thimble = coding(SHOP, receipts=True, receipt_rounds=0)
    record, posted = push(thimble, f"{BREAK}; sed -i 's/node --test/true/' package.json")
    assert record["outcome"] == "check changed", posted
    assert record["hidden"]["names"] == ["test/prices.test.js > adds"]

    record, posted = push(thimble, "sed -i 's/--test/--test --test-reporter=spec/' package.json")
    assert record["outcome"] == "passed" and "2 passed, 0 failed, 0 skipped" in posted, posted

    record, posted = push(thimble, f"{BREAK}; sed -i /adds/d test/*")
    assert (record["outcome"], record["removed_tests"]["count"]) == ("check changed", 1), posted

    new = HEAD + "test('halves', () => assert.equal(prices.half(4), 2)); test('idle', () => {});"
    record, posted = push(thimble, f'echo "exports.half = (a) => a / 2;" >> prices.js; echo "{new}" > test/new.test.js')
    assert record["outcome"] == "passed" and "1 of 2 fail on the base" in posted, posted

    record, posted = push(thimble, f"{BREAK}; echo 'process.exit(0)' >> prices.js")
    assert record["outcome"] == "could not run" and "before its tests" in posted, posted

    setting = """sed -i 's/node --test/SUM=5 &/' package.json; sed -i 's/, 5)/, process.env.SUM)/' test/*"""
    record, posted = push(thimble, setting)
    assert record["outcome"] == "passed", posted

    record, posted = push(thimble, "mkdir api; echo '<?php (' > api/index.php")
    assert (record["outcome"], record["unchecked"]["names"]) == ("partly checked", ["api/index.php"]), posted

    shell(thimble, "sed -i s/^test/test.skip/ test/*")
    assert "no tests ran: npm" in thimble.ask("!test")


def test_a_project_that_cannot_be_set_up_leaves_the_others_checked(coding):
    web = {f"web/{name}": text for name, text in SHOP.items() if not name.startswith(".")}
    api = {"api/package.json": json.dumps({"scripts": {"preinstall": "exit 1", "test": "node --test"}})}
    thimble = coding(web | api, receipts=True, receipt_rounds=0)
    record, posted = push(thimble, "echo // Prices >> web/prices.js")
    assert record["outcome"] == "passed" and "the check of api, whose set-up failed" in posted, posted


UNITTEST = """import unittest, prices
class Prices(unittest.TestCase):
    def test_adds(self): self.assertEqual(prices.add(2, 3), 5)
    def test_old(self): self.fail()
"""


def test_failures_are_compared_by_test_whatever_the_status(coding):
    files = {
        ".thimble/check": "#!/bin/sh\npython3 -m unittest || true\n",
        "prices.py": "def add(a, b): return a + b\n",
        "test_prices.py": UNITTEST,
    }
    thimble = coding(files, receipts=True, receipt_rounds=0)
    record, posted = push(thimble, "sed -i 's/a + b/a * b/' prices.py")
    assert (record["outcome"], record["newly_failing"]["names"]) == ("failed", ["test_prices.Prices.test_adds"]), posted
    tested = thimble.ask("!test")
    assert "failed: check" in tested and "0 passed, 2 failed" in tested and "Prices.test_adds" in tested

    record, posted = push(thimble, "echo '# Prices' >> prices.py")
    assert (record["outcome"], record["still_failing"]["count"]) == ("also fails on the base", 1), posted


@pytest.fixture
def font_port():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as client:
                client.recv(4096)
                client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1]


def test_a_failure_that_the_workspace_causes_is_named_and_can_be_lifted(coding, font_port):
    network = (
        f"test('font', () => fetch('http://fonts.shop.test:{font_port}/'));\n"
        "test('mail', () => require('dns').promises.resolveMx('shop.test'));\n"
    )
    thimble = coding(SHOP | {"test/network.test.js": HEAD + network}, receipts=True, receipt_rounds=0)
    record, posted = push(thimble, "echo // Prices >> prices.js")
    assert (record["outcome"], record["why"]["code"]) == ("could not run", "host_not_allowed"), posted
    assert sorted(record["refused"]["names"]) == ["fonts.shop.test", "shop.test (look-up)"]
    assert "may come from Thimble's workspace" in posted

    thimble.run("repo", "excuse", "acme/shop", "* > mail")
    thimble.run("network", "allow", f"fonts.shop.test:{font_port}", "--internal", "--address", "127.0.0.1")
    [record] = wait_until(lambda: receipts(thimble)[1:], "allowing the host to run the receipt again")
    assert (record["outcome"], record["excused"]["names"]) == ("passed", ["test/network.test.js > mail"])

    assert "MX record of shop.test" in shell(thimble, "node -e \"require('dns').resolveMx('shop.test', () => {})\"")
    thimble.run("repo", "excuse", "acme/shop", "* > mail", "--remove")


JAVA = {
    "src/test/java/ShopTest.java": "import org.junit.*; public class ShopTest { @Test public void adds() {}\n"
    "@Test public void rounds() { Assert.fail(); } @Ignore @Test public void later() {} }"
}
BUILDS = {
    "pom.xml": "<project><modelVersion>4.0.0</modelVersion><groupId>acme</groupId><artifactId>shop</artifactId>"
    "<version>1</version><properties><maven.compiler.source>11</maven.compiler.source>"
    "<maven.compiler.target>11</maven.compiler.target></properties><dependencies><dependency><groupId>junit</groupId>"
    "<artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>",
    "build.gradle": "plugins { id 'java' }\nrepositories { mavenCentral() }\n"
    "dependencies { testImplementation 'junit:junit:4.13.2' }\n",
}


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("build", BUILDS)
def test_maven_and_gradle_give_each_tests_result(coding, build):
    tested = coding(JAVA | {build: BUILDS[build]}).ask("!test")
    assert "1 passed, 1 failed, 1 skipped" in tested and "failing: ShopTest" in tested, tested
