"""After a push, Thimble runs the repository's check itself, and says what happened."""

import re

import pytest

from fixtures.git import shell
from fixtures.slack import QUICK
from fixtures.workspaces import descendants, disks
from harness.waiting import wait_until
from standins.model import call

CHECK = '#!/bin/sh\necho "told the base $THIMBLE_BASE_COMMIT"\nexec sh tests/run.sh\n'
SHOP = {
    ".thimble/check": CHECK,
    ".gitignore": "local.txt\n",
    "tests/run.sh": 'cat "$(cat source.txt)"\n',
    "tests/test_prices.py": "def test_one():\n    pass\n\n\ndef test_two():\n    pass\n",
    "source.txt": "prices.txt\n",
    "prices.txt": "3\n",
}
USE_IGNORED_FILE = "echo 4 > local.txt; echo local.txt > source.txt"
# Holds the check for as long as the remote has a branch named "hold", unless the commit has a file named "quick".
HELD = SHOP | {
    "tests/run.sh": "cp /bin/sleep /tmp/held-check\n"
    "while [ ! -e quick ] && git ls-remote origin | grep -q heads/hold; do /tmp/held-check 0.5; done\n"
}


def outcomes(posted):
    return re.findall(r"\*\*Receipt: ([a-z ]+)\*\*", posted)


def change(thimble, command, thread):
    """Changes files and pushes with plain git. Returns all that was posted."""
    return shell(thimble, f"{command}; git add -A; git commit -qm Change; git push -q origin HEAD", thread)


def pushed_commit(thimble):
    return next(row["detail"]["commit"] for row in by_age(thimble, "git.push")[::-1])


def by_age(thimble, action):
    return sorted((row for row in thimble.json("history") if row["action"] == action), key=lambda row: row["id"])


def hold(remote):
    remote.git("update-ref", "refs/heads/hold", "main")


def release(remote):
    remote.git("update-ref", "-d", "refs/heads/hold")


def wait_held(thimble):
    wait_until(lambda: descendants(thimble, "held-check"), "the check to run")


@pytest.fixture(params=["github", "gitea"])
def on_forge(request, model, new_thimble, installation):
    if request.param == "github":
        return request.getfixturevalue("on_github")(SHOP, model.env, receipts=True)
    gitea = request.getfixturevalue("gitea")
    thimble = new_thimble(gitea.env | model.env).start()
    thimble.remote = gitea.add_repo(files=SHOP)
    thimble.grant(thimble.remote.name)
    thimble.enable(installation)
    thimble.configure(receipts=True)
    return thimble


def test_the_outcomes_of_a_check_that_gives_no_report(on_forge, model):
    thimble, remote = on_forge, on_forge.remote
    base = remote.tip("main")

    model.script(
        call("bash", command=USE_IGNORED_FILE),
        call("test"),
        call("open_pull_request", title="Raise the price"),
        "All tests pass. Receipt: passed",
        call("bash", command="echo 4 > prices.txt; echo prices.txt > source.txt; git add ."),
        call("push", message="Commit the price"),
        "Mended.",
    )
    posted = thimble.ask("raise the price", thread="claim")
    assert not model.results[1].is_error, "it passes in the model's own workspace"
    assert outcomes(posted) == ["failed", "passed"]
    assert posted.index("All tests pass") < posted.index("**Receipt: failed") < posted.index("Mended.")
    sent_back = model.requests[4].items[-1].text
    assert "cat: local.txt: No such file" in sent_back
    assert f"told the base {base}" in sent_back
    [branch] = remote.branches("thimble/")
    first, second = remote.git("rev-list", "--reverse", f"main..{branch}").split()
    failed, passed = posted.split("**Receipt: ")[1:]
    assert f"Commit: `{first[:12]}`" in failed
    assert f"The receipt for `{first[:12]}` is stale" in failed
    assert f"Commit: `{second[:12]}` on `{branch}`" in passed
    assert f"1 file, +1 -1, since `{base[:12]}` of `main`" in passed
    assert "`.thimble/check`" in passed
    assert "The change" not in passed
    assert float(re.search(r"\$([\d.]+) of model time", passed)[1]) > 0
    receipt = "**Receipt: " + passed.strip()
    wait_until(lambda: receipt in remote.pulls[0]["body"], "the pull request to show the same receipt")

    remote.commit({"source.txt": "gone.txt\n"})
    posted = change(thimble, "echo 5 > prices.txt", "broken-base")
    assert outcomes(posted) == ["failed"] and "cannot be told apart" in posted

    remote.commit({".thimble/setup": "#!/bin/sh\necho the database is away; exit 1\n"})
    posted = change(thimble, "echo 6 > prices.txt", "broken-setup")
    assert outcomes(posted) == ["could not run"]
    assert "set-up fails, on the base too" in posted
    assert "the database is away" in posted.split("**Receipt")[1]

    remote.developer("rm", "-qr", ".thimble")
    remote.commit({})
    assert outcomes(change(thimble, "echo 7 > prices.txt", "no-check")) == ["no check found"]

    assert [row["detail"]["outcome"] for row in by_age(thimble, "receipt")] == [
        "failed",
        "passed",
        "failed",
        "could not run",
        "no check found",
    ]
    wait_until(lambda: len(disks(thimble)) == len(thimble.json("threads")) == 4, "the receipts' disks to go")
    assert thimble.json("sandbox", "status")["sessions_this_month"] == 4


def test_a_model_that_cannot_mend_it_gets_a_bounded_number_of_rounds(coding, model):
    thimble = coding(SHOP, model.env, receipts=True, receipt_rounds=1, max_workspaces=1)
    model.script(
        call("bash", command="echo 9 > prices.txt"),
        call("push"),
        call("bash", command=USE_IGNORED_FILE),
        call("push"),
        "Done.",
        call("bash", command="echo again > note.txt; git add ."),
        call("push"),
        "It passes now.",
    )
    posted = thimble.ask("raise the price")
    assert outcomes(posted) == ["failed", "failed"], "one for the last push of each round, in a slot of its own"
    assert len(model.requests) == 8
    assert f"Commit: `{pushed_commit(thimble)[:12]}`" in posted.split("It passes now.")[1].split("Receipt: failed")[1]


def test_it_says_when_the_check_or_the_tests_are_changed_and_when_it_is_stale(coding):
    thimble = coding(SHOP, receipts=True)
    posted = change(
        thimble, "echo 'exit 0' >> .thimble/check; echo true > tests/run.sh; sed -i 3,6d tests/test_prices.py", "main"
    )
    assert outcomes(posted) == ["passed"]
    assert "The change touches the check itself:** `.thimble/check`, `tests/run.sh`" in posted
    assert "The change deletes tests:** `tests/test_prices.py`" in posted

    [branch] = thimble.remote.branches("thimble/")
    theirs = thimble.remote.commit({"prices.txt": "8\n"}, branch=branch)
    posted = shell(thimble, "git fetch -q") + shell(thimble, "git fetch -q")
    assert posted.count(f"is stale: `{branch}` is now at `{theirs[:12]}`") == 1


def test_the_check_is_the_default_branchs_cannot_push_and_can_be_switched_off(coding):
    check = "#!/bin/sh\ngit commit -q --allow-empty -m Check\ngit push origin HEAD:refs/heads/thimble/from-check\n"
    thimble = coding({".thimble/check": check}, receipts=True)
    posted = change(thimble, "printf '#!/bin/sh\\n' > .thimble/check", "main")
    assert outcomes(posted) == ["failed"]
    assert "cannot push" in posted
    assert "thimble/from-check" not in thimble.remote.branches()

    thimble.configure(receipts=False)
    posted = change(thimble, "touch more", "main")
    assert "is stale" in posted
    assert outcomes(posted) == []


def test_the_base_is_where_the_pull_request_aims(on_github, model):
    thimble = on_github(
        {".thimble/check": "#!/bin/sh\ngit diff --name-only $THIMBLE_BASE_COMMIT; ! [ -f new ]\n"}, model.env
    )
    thimble.configure(receipts=True, receipt_rounds=0)
    thimble.remote.git("branch", "release", "main")
    thimble.remote.commit({"since": "1\n"})
    model.script(
        call("bash", command="touch new; git add new"), call("open_pull_request", title="New", base="release"), "Done."
    )
    posted = thimble.ask("add a file")
    assert outcomes(posted) == ["failed"]
    assert f"2 files, +1 -0, since `{thimble.remote.tip('release')[:12]}` of `release`" in posted
    assert "\nnew\nsince\n" in posted


def test_it_survives_a_kill_with_one_post(new_thimble, new_remote, installation, slack, model):
    remote = new_remote("shop", HELD)
    thimble = new_thimble(slack.env | model.env).start()
    thimble.configure(**QUICK, receipts=True)
    thimble.grant("acme/shop", remote)
    thimble.enable(installation)
    slack.wait_connected()
    hold(remote)
    model.script(call("bash", command="echo 4 > prices.txt"), call("push"), "The price is up.")
    thread = slack.mention("raise the price")
    wait_held(thimble)

    thimble.kill()
    release(remote)
    thimble.start()
    thread.wait_for("Receipt")

    assert sum("The price is up." in text for text in thread.texts()) == 1
    [receipt] = [text for text in thread.texts() if "Receipt" in text]
    assert "Receipt: passed" in receipt
    assert re.search(r"Asked by `Ann[^`]*` in \[this thread\]\(http", receipt), receipt
    assert len(model.requests) == 3
    wait_until(lambda: len(disks(thimble)) == 1, "the disk of the check that was cut off to go")


def test_a_running_check_holds_nobody_up(coding, model):
    thimble = coding(HELD, model.env, receipts=True)
    hold(thimble.remote)
    first = thimble.popen(
        "ask", "--thread", "main", "!run echo 4 > prices.txt; git commit -qam Up; git push origin HEAD"
    )
    wait_held(thimble)
    assert outcomes(change(thimble, "touch quick", "main")) == ["passed"]
    first.communicate()
    assert [row["subject"] for row in by_age(thimble, "receipt")] == [
        f"acme/shop {pushed_commit(thimble)[:12]}: passed"
    ]

    model.script(call("bash", command="git rm -q quick"), call("push"), "Removed.")
    second = thimble.popen("ask", "--thread", "main", "make it slow")
    wait_held(thimble)
    thimble.ask("stop")
    assert "Stopped." in second.communicate()[0]
    wait_until(lambda: not descendants(thimble, "held-check"), "the check to end")

    thimble.configure(receipt_wait_s=0)
    model.script(call("bash", command="touch more; git add more"), call("push"), "Pushed.")
    assert "is being checked; its receipt will follow" in thimble.ask("add a file")
    wait_held(thimble)
    thimble.run("sandbox", "disable")
    [row] = wait_until(lambda: by_age(thimble, "receipt")[1:], "the second receipt")
    assert (row["detail"]["outcome"], row["outcome"]) == ("could not run", "sandbox_off")
    wait_until(lambda: len(disks(thimble)) == 1, "the receipt's disk to go")


def test_one_threads_long_check_holds_up_no_other_threads_receipt(coding):
    thimble = coding(HELD, receipts=True)
    hold(thimble.remote)
    slow = thimble.popen("ask", "--thread", "slow", "!run git commit -q --allow-empty -m Slow; git push origin HEAD")
    wait_held(thimble)
    assert outcomes(change(thimble, "touch quick", "quick")) == ["passed"]
    assert len(by_age(thimble, "receipt")) == 1
    wait_until(lambda: len(disks(thimble)) == 3, "the disks of the two threads, and of the check which still runs")
    release(thimble.remote)
    assert outcomes(slow.communicate()[0]) == ["passed"]
    wait_until(lambda: len(disks(thimble)) == 2, "the receipts' disks to go")


@pytest.mark.parametrize("grant", ["acme/shop", "acme/*"])
def test_a_change_with_its_receipt_and_pull_request_takes_few_forge_calls(
    new_thimble, github, installation, model, grant
):
    remote = github.add_repo("acme/shop", SHOP)
    thimble = new_thimble(github.token_env | model.env).start()
    thimble.grant(grant)
    thimble.enable(installation)
    thimble.configure(receipts=True, pull_poll_s=3600)
    before = len(github.requests)
    model.script(
        call("open_repo", repo="acme/shop"),
        call("write_file", path="prices.txt", content="4\n"),
        call("push"),
        call("open_pull_request", title="Raise the price"),
        "Done.",
    )
    assert outcomes(thimble.ask("raise the price")) == ["passed"]
    wait_until(lambda: "Receipt: passed" in remote.pulls[0]["body"], "the pull request to show the receipt")
    calls = [f"{each.method} {each.path}" for each in github.requests[before:] if each.path.startswith("/api/")]
    for_rules = sum("/rules/" in each for each in calls)
    assert for_rules == 2 and len(calls) - for_rules <= 12, calls


def test_where_code_may_not_run_it_says_why(new_thimble, new_remote, installation, slack, model):
    thimble = new_thimble(slack.env | model.env).start()
    thimble.configure(**QUICK, receipts=True)
    thimble.grant("acme/shop", new_remote("shop", SHOP))
    slack.wait_connected()

    def push_from_the_mirror(price):
        model.script(call("write_file", path="prices.txt", content=f"{price}\n"), call("push"), "Done.")
        thread = slack.mention("change the price")
        thread.wait_for("Receipt")
        posted = "\n".join(thread.texts())
        assert outcomes(posted) == ["could not run"]
        assert "1 file, +1 -1" in posted
        return re.search(r"- Why: (.*)", posted)[1]

    assert "Not installed" in push_from_the_mirror(4)

    thimble.enable(installation, session_cap=1)
    shell(thimble, "true")
    assert "standard tier" in push_from_the_mirror(5)

    with thimble.store() as store:
        store.execute("UPDATE usage_days SET code_ms = 60000")
    thimble.configure(code_budget_min=1)
    assert "budget_exhausted" in push_from_the_mirror(6)

    thimble.run("people", "permit", "member", "run_code", "off")
    assert "permission_denied" in push_from_the_mirror(7)
    assert thimble.json("sandbox", "status")["sessions_this_month"] == 1


def test_a_push_gets_its_receipt_with_no_service_running(coding):
    thimble = coding(SHOP, receipts=True)
    thimble.stop()
    assert outcomes(change(thimble, "echo 4 > prices.txt", "main")) == ["passed"]
