"""What may and may not be pushed."""

import random
import string
import threading

from fixtures.git import outcomes, push, set_hook, shell, value_of
from fixtures.slack import QUICK
from harness.waiting import wait_until
from standins.slack import ANN, BOB

WORKFLOW = "mkdir -p .github/workflows; echo 'on: push' >.github/workflows/ci.yml; git add .github"


def made_up_token():
    return "ghp_" + "".join(random.sample(string.ascii_letters + string.digits, 36))


def test_only_granted_repositories_can_be_read_and_only_write_grants_pushed(on_github, github):
    thimble = on_github()
    github.add_repo("acme/payroll", {"salaries.txt": "private\n"})
    docs = github.add_repo("acme/docs", {"guide.md": "guide\n"})

    assert "repo_not_granted" in thimble.ask("!repo acme/payroll")
    cloned = thimble.ask(f"!run git clone {github.url}/acme/payroll.git /tmp/payroll")
    assert "repo_not_granted" in cloned
    assert "thimble grant add acme/payroll" in cloned
    assert outcomes(thimble, "git.fetch") == ["repo_not_granted"]
    assert not github.seen("GET", "payroll")

    thimble.grant("acme/docs", None, "--read-only")
    assert "read-only" in thimble.ask("!repo acme/docs")
    assert "repo_read_only" in thimble.ask("!run echo x >x; git add x; git commit -qm x; git push")
    assert "repo_read_only" in thimble.ask("!push")
    assert docs.branches() == ["main"]

    # A workspace that has had the repository asks again.
    thimble.ask("!repo acme/shop", thread="other")
    shell(thimble, f"git clone -q {github.url}/acme/docs.git /workspace/copy", thread="other")
    thimble.run("grant", "remove", "acme/docs")
    assert "thimble: repo_not_granted" in thimble.ask("!run git -C /workspace/copy fetch", thread="other")


def test_only_the_threads_own_branches_can_be_pushed(on_github):
    thimble = on_github()
    remote = thimble.remote
    start = remote.tip("main")
    remote.developer("push", "-q", "origin", "HEAD:refs/heads/thimble/by-a-person")
    shell(thimble, "echo theirs >theirs; git add .", thread="other")
    others = push(thimble, thread="other")

    assert "branch_not_allowed" in thimble.ask("!run git push origin HEAD:main")
    shell(thimble, "echo mine >mine; git add -A; git commit -qm Mine; git tag v1")
    refused = ["HEAD:main", "+HEAD:main", "HEAD:refs/heads/feature", "v1", "HEAD:refs/pull/1/head", ":main"]
    refused += [f"+HEAD:{others}", "HEAD:thimble/by-a-person"]
    before = remote.git("for-each-ref")
    for spec in refused:
        assert "branch_not_allowed" in thimble.ask(f"!run git push origin {spec}"), spec
    assert remote.git("for-each-ref") == before
    assert remote.tip("main") == start
    assert remote.branches() == sorted(["main", "thimble/by-a-person", others])
    assert remote.git("tag") == ""

    shell(thimble, "git push origin HEAD:refs/heads/thimble/any-new-name")
    assert remote.read("thimble/any-new-name", "mine") == "mine\n"
    shell(thimble, "git push origin main:refs/heads/thimble/no-new-commit")
    assert remote.tip("thimble/no-new-commit") == start
    assert outcomes(thimble, "git.push") == ["done", *["branch_not_allowed"] * (len(refused) + 1), "done", "done"]


def test_a_forced_push_drops_only_the_threads_own_commits(on_github):
    thimble = on_github()
    remote = thimble.remote
    shell(thimble, "echo one >a; git add .")
    branch = push(thimble, "First")
    shell(thimble, "git commit -q --amend -m Reworded; git push --force-with-lease")
    assert remote.git("log", "--format=%s", branch).split() == ["Reworded", "Start"]
    shell(thimble, "git commit -q --amend -m Again")
    push(thimble)
    assert remote.git("log", "--format=%s", branch).split() == ["Again", "Start"]

    theirs = remote.commit({"b": "theirs\n"}, "Theirs", branch)
    assert "branch_not_allowed" in thimble.ask("!run git push --force")
    assert remote.tip(branch) == theirs

    # Once it is merged and pushed over, the tip is the thread's again, but the commit still is not.
    shell(thimble, "git pull -q; git commit -q --allow-empty -m Later; git push -q")
    posted = thimble.ask("!run git reset -q --hard HEAD~2; git push --force")
    assert "branch_not_allowed" in posted and theirs[:12] in posted
    assert theirs in remote.git("rev-list", branch)


def test_secrets_large_files_and_dangling_links_are_refused_in_any_new_commit(on_github):
    known, token = made_up_token(), made_up_token()
    thimble = on_github({"fixture.txt": f"{known}\n", "old/key": f"{known}\n", "video": bytes(1100000)}, max_file_mb=1)
    thimble.run("repo", "variable", "acme/shop", "API_KEY", "a-value-for-tests-only")
    commit = "git add -A 2>/dev/null; git commit -qm"
    cases = [
        (f"printf 'a\\nkey={token}\\n' >.env; {commit} Add; rm .env; {commit} Remove", "secret_in_commit", "line 2"),
        (f"git mv old new; echo {token} >>new/key; {commit} Move", "secret_in_commit", "line 2"),
        (f"git commit -q --allow-empty -m 'Use {token}'", "secret_in_commit", "the commit message"),
        (f"echo $API_KEY >key; {commit} Add", "secret_in_commit", "variables"),
        (f"head -c 1100000 /dev/zero >big; {commit} Add; rm big; {commit} Remove", "file_too_large", "big in"),
        (f"git init -q web; git -C web commit -q --allow-empty -m x; {commit} Add; rm -rf web", "invalid", "nested"),
    ]
    for change, code, reason in cases:
        shell(thimble, f"git reset -q --hard origin/main; {change}")
        posted = thimble.ask("!run git push")
        assert f"{code}:" in posted, posted
        assert reason in posted, posted
        assert token not in posted
    assert thimble.remote.branches() == ["main"]

    # What the remote already has is not the thread's doing, even where it moves.
    shell(
        thimble,
        "git reset -q --hard origin/main; mv old new; mv video film; echo more | tee -a fixture.txt new/key; git add .",
    )
    push(thimble)


def test_workflow_files_wait_for_a_persons_click_on_that_commit(on_github, github, slack):
    thimble = on_github(env=slack.env, **QUICK)
    slack.users[ANN]["profile"]["email"] = "ann@example.test"
    slack.wait_connected()
    thread = slack.mention("!run " + WORKFLOW.replace(">", "&gt;"))
    thread.wait_for("Checked out")
    thread.reply("!push Add CI")
    thread.wait_for("approval_required")
    request = thread.wait_for("changes workflow files of acme/shop")
    assert "+on: push" in request.text
    assert thimble.remote.branches() == ["main"]

    request.click("Approve and push", BOB)
    thread.wait_for("Pushed")
    (branch,) = thimble.remote.branches("thimble/")
    assert thimble.remote.read(branch, ".github/workflows/ci.yml") == "on: push\n"
    message = thimble.remote.git("log", "-1", "--format=%B", branch)
    assert message.strip() == "Add CI\n\nCo-authored-by: Ann Lee <ann@example.test>"
    assert sum(token.may("workflows", "write") for token in github.tokens.values() if token.installation) == 1


def test_an_approval_covers_no_other_commit_or_thread(on_github):
    thimble = on_github()
    shell(thimble, WORKFLOW)
    assert "approval_required" in thimble.ask("!push Add CI")
    first = value_of(thimble, "git rev-parse HEAD")
    assert "not_found" in thimble.ask(f"!approve {first}", thread="other")

    shell(thimble, "echo 'run: other' >>.github/workflows/ci.yml; git commit -qa --amend --no-edit")
    assert "Pushed" in thimble.ask(f"!approve {first}")
    (branch,) = thimble.remote.branches("thimble/")
    assert "approval_required" in thimble.ask("!push")
    assert thimble.remote.tip(branch) == first
    assert "Pushed" in thimble.ask(f"!approve {value_of(thimble, 'git rev-parse --short=12 HEAD')}")

    # Merging a workflow change from the default branch needs nobody; deleting a workflow does.
    thimble.remote.commit({".github/workflows/release.yml": "on: release\n"})
    shell(thimble, "git pull -q origin main; git push -q; git rm -q .github/workflows/release.yml")
    assert "approval_required" in thimble.ask("!push")


def test_a_rejection_is_reported_in_the_remotes_words_and_opens_no_pull_request(on_github):
    thimble = on_github()
    hook = set_hook(thimble.remote, "pre-receive", "echo 'Commits need a ticket number'; exit 1")
    shell(thimble, "echo x >x; git add .")
    for command in ("!push", "!pr A change", "!run git push"):
        posted = thimble.ask(command)
        assert "push_rejected" in posted, posted
        assert "Commits need a ticket number" in posted
    assert thimble.remote.pulls == []

    hook.unlink()
    assert "/pull/1" in thimble.ask("!pr A change")


def test_a_push_that_a_crash_cut_off_is_settled_by_the_remotes_tip(on_github, github):
    thimble = on_github()
    arrived, killed = threading.Event(), threading.Event()

    def lose_the_answer(response):
        arrived.set()
        killed.wait(60)

    def intercept(request):
        if request.path.endswith("/git-receive-pack") and not arrived.is_set():
            request.after = lose_the_answer

    github.intercept = intercept
    shell(thimble, "echo x >x; git add .")
    with thimble.popen("ask", "--thread", "main", "!push Once"):
        assert arrived.wait(60)
        thimble.kill()
        killed.set()
    thimble.start()
    wait_until(lambda: outcomes(thimble, "push") == ["done"], "the push to be taken up again")
    (branch,) = thimble.remote.branches("thimble/")
    assert thimble.remote.git("log", "--format=%s", branch).split() == ["Once", "Start"]
    assert len([request for request in github.seen("POST", "git-receive-pack") if request.status == 200]) == 1

    # The thread owns the branch, and knows its tip as its own.
    shell(thimble, "git commit -q --amend -m Twice; git push --force")
    assert thimble.remote.git("log", "--format=%s", branch).split() == ["Twice", "Start"]
