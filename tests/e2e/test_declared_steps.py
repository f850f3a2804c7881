"""What a repository declares becomes its set-up and its check, with no recipe."""

import json
import re

from fixtures.git import shell


def package(**scripts):
    return json.dumps({"private": True, "scripts": scripts})


def outcomes(reply):
    return re.findall(r"^(passed|failed|could not run): (\S+?):? ", reply, re.MULTILINE)


CI = """on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: npm ci
      - run: npm run build
      - run: npm test
  perl:
    runs-on: ubuntu-latest
    steps:
      - run: prove -lv t
  lint:
    runs-on: ubuntu-latest
    steps:
      - run: npm ci
      - run: npm run lint
  payments:
    runs-on: ubuntu-latest
    steps:
      - run: npm test -- --live ${{ secrets.PAYMENTS }}
"""
RELEASE = """on:
  push:
    tags: ["v*"]
jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - run: touch /tmp/released && npm test
"""
SHOP = {
    ".github/workflows/ci.yml": CI,
    ".github/workflows/release.yml": RELEASE,
    ".github/pull_request_template.md": "## Why it is needed\n",
    ".pre-commit-config.yaml": "repos: []\n",
    "package.json": package(build="mkdir -p dist && cp src/* dist", test="node dist/a.js", lint="! grep TODO src/*"),
    "src/a.js": "console.log('price-' + 10)\n",
    "t/one.t": 'print "1..1\\nok 1 - from perl\\n";\n',
    ".gitignore": "dist\nnode_modules\n",
}


def test_each_job_has_its_own_result_in_the_check_and_the_receipt(coding, model):
    thimble = coding(SHOP, env=model.env, receipts=True)
    opened = model.run_tool(thimble, "open_repo", repo="acme/shop").text
    # There is no lock file, so the declared install fails.
    assert re.search(r"`npm ci` \(.github/workflows/ci.yml:\d+\) failed", opened)
    for told in ("npm run build && npm test", "node 2", ".pre-commit-config.yaml", "## Why it is needed"):
        assert told in opened, opened

    passing = thimble.ask("!test")
    assert sorted(outcomes(passing)) == [("passed", "lint"), ("passed", "perl"), ("passed", "test")], passing
    assert "price-10" in passing and "from perl" in passing and "not run: payments" in passing

    thimble.ask("!run sed -i s/10/12/ src/a.js")
    assert "price-12" in thimble.ask("!test")
    thimble.ask("!run echo // TODO >> src/a.js")
    failing = thimble.ask("!test")
    assert ("failed", "lint") in outcomes(failing) and ("passed", "test") in outcomes(failing)
    assert "// TODO" in failing and "price-12" not in failing

    receipt = shell(thimble, "! ls /tmp/released && git commit -qam Change && git push -q origin HEAD", "main")
    assert "**Receipt: failed**" in receipt and "failed: lint" in receipt and "not run: payments" in receipt


UNITTEST = """on: pull_request
env:
  MODE: workflow
  SHOP: acme
defaults:
  run:
    working-directory: services/api
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: python -m unittest discover -s checks
        env:
          MODE: step
"""
CASE = """import os, unittest

class Case(unittest.TestCase):
    def test_where(self):
        print("in", os.getcwd(), os.environ["MODE"], os.environ["SHOP"])
"""


def test_the_default_branchs_command_runs_in_its_folder_with_its_variables(coding):
    thimble = coding({".github/workflows/api.yml": UNITTEST, "services/api/checks/test_api.py": CASE})
    shown = thimble.run("repo", "recipe", "acme/shop").stdout
    assert "python -m unittest discover -s checks" in shown and ".github/workflows/api.yml" in shown

    # Not even a thread that forges its copy of the default branch changes the command.
    forge = "git commit -qam Edit; git update-ref refs/remotes/origin/main HEAD"
    thimble.ask(f"!run sed -i 's/python -m.*/true/' .github/workflows/api.yml; {forge}")
    assert "in /workspace/shop/services/api step acme" in thimble.ask("!test")

    thimble.remote.commit({".thimble/check": "echo only-$((6*7))"})
    thimble.ask("!run git fetch -q")
    scripted = thimble.ask("!test")
    assert "only-42" in scripted and "unittest" not in scripted
    steps = thimble.json("repo", "recipe", "acme/shop")["steps"]
    assert [(row["step"], row["source"], row["guessed"]) for row in steps] == [("check", ".thimble/check", False)]


def test_a_makefile_is_a_check_and_an_unknown_manifest_is_named(coding):
    makefile = "test: sum.c\n\tcc -o /tmp/sum sum.c && /tmp/sum\n"
    source = '#include <stdio.h>\nint main(void) { printf("sum-%d\\n", 6 * 7); }\n'
    thimble = coding({"Makefile": makefile, "sum.c": source, "server/mix.exs": '[deps: [{:plug, "~> 1.0"}]]\n'})
    setup = thimble.ask("!setup")
    assert "not_configured" in setup and "does not know how to set up" in setup and "server/mix.exs" in setup
    tests = thimble.ask("!test")
    assert len(outcomes(tests)) == 1 and "make test" in tests and "sum-42" in tests and "server/mix.exs" in tests
    assert "does not know" in thimble.run("repo", "recipe", "acme/shop").stdout


def test_a_failed_guess_is_called_one_and_points_to_the_override(coding):
    thimble = coding({"package.json": package(postinstall="exit 3", test="true")}, receipts=True)
    receipt = shell(thimble, "git commit -q --allow-empty -m Change && git push -q origin HEAD", "main")
    assert "**Receipt: could not run**" in receipt
    assert re.search(r"Why: .*guessed.*\n- Next: .*thimble repo recipe acme/shop setup", receipt)


def test_a_command_after_a_failed_install_is_not_said_to_be_replaced(coding):
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": run} for run in ("npm ci", "cp made .env", "npm test")]}
    files = {"package.json": json.dumps({"scripts": {"preinstall": "false", "test": "true"}})}
    files[".github/workflows/ci.yml"] = json.dumps({"on": "pull_request", "jobs": {"test": job}})
    reply = coding(files).ask("!run true")
    assert "Set-up failed" in reply and "goes by the lock files" not in reply, reply


def test_a_workflow_does_not_hide_the_workspaces_browser(coding):
    move = 'echo "PLAYWRIGHT_BROWSERS_PATH=$HOME/browsers" >> $GITHUB_ENV'
    job = {"runs-on": "ubuntu-latest", "steps": [{"run": move}, {"run": "make test"}]}
    files = {"Makefile": 'test:\n\t@echo "browsers=[$$PLAYWRIGHT_BROWSERS_PATH]"\n'}
    files[".github/workflows/ci.yml"] = json.dumps({"on": "pull_request", "jobs": {"test": job}})
    reply = coding(files).ask("!test")
    assert "browsers=[]" in reply and "ci.yml" in reply, reply


def test_a_shared_build_that_fails_runs_once(coding):
    job = {"steps": [{"run": run} for run in ("npm run build", "npm test", "npm run lint")]}
    files = {"package.json": package(build="echo ran >> /tmp/builds; exit 3", test="true", lint="true")}
    files[".github/workflows/ci.yml"] = json.dumps({"on": "pull_request", "jobs": {"test": job}})
    thimble = coding(files)
    assert [outcome for outcome, _ in outcomes(thimble.ask("!test"))] == ["failed", "failed"]
    assert "builds=1" in thimble.ask("!run echo builds=$(wc -l < /tmp/builds)")


def test_a_receipt_with_no_check_sets_nothing_up_until_the_commit_adds_one(coding):
    # A receipt that ran this set-up would be "could not run".
    thimble = coding({".thimble/setup": "[ -e /tmp/mine ] || git checkout -q --detach HEAD^"}, receipts=True)
    thimble.ask("!run touch /tmp/mine")
    push = "git add . && git commit -q --allow-empty -m Change && git push -q origin HEAD"
    assert "**Receipt: no check found**" in shell(thimble, push, "main")
    added = shell(thimble, f"printf 'test:\\n\\ttrue\\n' > Makefile; {push}", "main")
    assert "**Receipt: could not run**" in added, added


def test_a_dev_server_that_wants_a_low_port_is_given_another(coding):
    server = 'require("http").createServer((_, out) => out.end()).listen(process.env.PORT ?? 80)'
    thimble = coding({"package.json": package(dev="node server.js"), "server.js": server})
    assert "listening at http://localhost:4100" in thimble.ask("!dev")
