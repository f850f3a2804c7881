"""A remote that hangs or cuts a push, a forge that is down or changes a repository, and counts of forge calls."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixtures.git import outcomes, push, shell
from harness.waiting import wait_until
from standins.github import Refusal, Response
from standins.model import call

FILES = {"README.md": "# Shop\n", ".thimble/check": "#!/bin/sh\ntrue\n"}
RECEIVE = "/git-receive-pack"


@pytest.fixture
def shop(github):
    return github.add_repo("acme/shop", FILES)


@pytest.fixture
def start(github, shop, model, new_thimble, installation):
    def start(grant="acme/shop", credential="token_env", coding=True, **settings):
        thimble = new_thimble(getattr(github, credential) | model.env).start()
        thimble.grant(grant)
        if coding:
            thimble.enable(installation, receipts=True)
        thimble.configure(**{"pull_poll_s": 600, "pull_poll_max_s": 600} | settings)
        return thimble

    return start


def api_calls(github):
    return [f"{each.method} {each.path.removeprefix('/api/v3')}" for each in github.requests if "/api/" in each.path]


def posts(thimble):
    with thimble.store() as store:
        return "\n".join(row[0] for row in store.execute("SELECT text FROM posts"))


def receipts(thimble):
    with thimble.store() as store:
        return [row[0] for row in store.execute("SELECT commit_id FROM receipts WHERE state = 'done'")]


def assert_recorded_once(thimble, shop):
    wait_until(lambda: outcomes(thimble, "git.push"), "the push to be in the history")
    (entry,) = [row for row in thimble.json("history") if row["action"] == "git.push"]
    (branch,) = shop.branches("thimble/")
    assert entry["outcome"] == "done"
    assert entry["detail"]["ref"] == f"refs/heads/{branch}"
    commit = entry["detail"]["commit"]
    assert commit in shop.git("rev-list", branch, "^main")
    return commit


def after_first_push(github, act):
    """The remote takes the first push, and answers with what `act` returns; None hangs up."""
    taken = threading.Event()

    def answer(_):
        taken.set()
        return act()

    def intercept(request):
        if request.path.endswith(RECEIVE) and not taken.is_set():
            request.after = answer

    github.intercept = intercept
    return taken


def refuse_all(_):
    raise Refusal(503, "Down for maintenance")


def edit(thimble, model, tier):
    """Changes a file, and returns the message that pushes it."""
    if tier == "workspace":
        shell(thimble, "echo x >x; git add .")
        return "!push Once"
    steps = [call("write_file", path="x", content="x\n"), call("push", message="Once"), "Finished."]
    model.respond(lambda conversation: steps[conversation.step])
    return "Add x"


@pytest.mark.parametrize("fault", ["cut", "502", "silence", "built on"])
def test_a_push_whose_answer_is_lost_is_done(start, github, shop, fault):
    thimble = start()
    shell(thimble, "echo x >x; git add .")
    thimble.configure(git_stall_s=5)
    acts = {
        "cut": lambda: None,
        "502": lambda: Response(502, b"Bad gateway"),
        "silence": lambda: github.closing.wait() and None,
        "built on": lambda: shop.commit({"y": "y\n"}, branch=shop.branches("thimble/")[0]) and None,
    }
    after_first_push(github, acts[fault])
    push(thimble)
    commit = assert_recorded_once(thimble, shop)
    wait_until(lambda: receipts(thimble) == [commit], "its receipt")


def test_a_push_that_was_cut_before_the_remote_took_it_fails_and_can_be_repeated(start, github, shop):
    thimble = start()
    shell(thimble, "echo x >x; git add .")
    github.intercept = lambda request: Response(502, b"Bad gateway") if request.path.endswith(RECEIVE) else None
    assert "unavailable" in thimble.ask("!push Once")
    github.intercept = lambda request: None
    push(thimble)
    assert outcomes(thimble, "git.push") == ["unavailable", "done"]


@pytest.mark.parametrize("tier", ["workspace", "standard"])
def test_a_push_is_unknown_while_the_remote_cannot_be_asked_and_is_settled_unasked(start, github, shop, model, tier):
    thimble = start(coding=tier == "workspace")
    message = edit(thimble, model, tier)
    after_first_push(github, lambda: setattr(github, "intercept", refuse_all))
    thimble.ask(message)
    assert outcomes(thimble, "push") == ["push_unknown"]
    assert outcomes(thimble, "git.push") == []

    github.intercept = lambda request: None
    commit = assert_recorded_once(thimble, shop)
    assert posts(thimble).count(f"Pushed `{commit[:12]}`") == 1
    with thimble.store() as store:
        assert store.execute("SELECT count(*) FROM overlays").fetchone()[0] == 0


@pytest.mark.parametrize("tier", ["workspace", "standard"])
@pytest.mark.parametrize("cut", ["kill", "term", "stop"])
def test_a_push_that_arrived_is_in_the_history_once(start, github, shop, model, tier, cut):
    thimble = start(coding=tier == "workspace")
    message = edit(thimble, model, tier)
    taken = after_first_push(github, lambda: github.closing.wait() and None)
    with thimble.popen("ask", "--thread", "main", message):
        assert taken.wait(60)
        {"kill": thimble.kill, "term": thimble.stop, "stop": lambda: thimble.ask("stop")}[cut]()
    if cut != "stop":
        thimble.start()
        wait_until(lambda: "done" in outcomes(thimble, "push"), "the turn to go on")
    commit = assert_recorded_once(thimble, shop)
    assert len(github.seen("POST", RECEIVE)) == 1
    if tier == "workspace":
        wait_until(lambda: receipts(thimble) == [commit], "its receipt")


def test_a_push_that_a_slow_remote_takes_after_the_time_out_is_recorded_once(start, github, shop):
    thimble = start()
    shell(thimble, "echo x >x; git add .")
    thimble.configure(git_stall_s=5)
    release = threading.Event()
    github.intercept = lambda request: request.path.endswith(RECEIVE) and release.wait(60) and None or None
    assert "timed_out" in thimble.ask("!push Once")
    release.set()
    commit = assert_recorded_once(thimble, shop)
    assert f"Pushed `{commit[:12]}`" in posts(thimble)


def hang_git(github):
    """Every git request is held until the first event is set, and then fails. The second says that one is held."""
    release, held = threading.Event(), threading.Event()

    def intercept(request):
        if ".git/" in request.path and not release.is_set():
            held.set()
            release.wait(60)
            refuse_all(request)

    github.intercept = intercept
    return release, held


def open_repo(thimble, model, thread):
    model.respond(lambda conversation: [call("open_repo", repo="acme/shop"), "Finished."][conversation.step])
    return thimble.ask("Open it", thread=thread)


def test_threads_behind_a_fetch_that_fails_share_its_failure(start, github, model):
    thimble = start(coding=False, git_stall_s=5)
    github.requests.clear()
    release, _ = hang_git(github)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: open_repo(thimble, model, f"t{number}"), range(4)))
    assert outcomes(thimble, "open_repo") == ["timed_out"] * 4
    assert len(github.seen("GET", "/info/refs")) == 1

    release.set()
    open_repo(thimble, model, "again")
    assert outcomes(thimble, "open_repo")[-1] == "done"


def test_one_threads_stop_does_not_fail_those_behind_its_fetch(start, github, model):
    thimble = start(coding=False)
    _, held = hang_git(github)
    with ThreadPoolExecutor(2) as pool:
        pool.submit(open_repo, thimble, model, "first")
        assert held.wait(60)
        github.intercept = lambda request: None
        second = pool.submit(open_repo, thimble, model, "second")
        wait_until(lambda: len(model.requests) == 2, "the second thread's call")
        thimble.ask("stop", thread="first")
        second.result()
    assert sorted(outcomes(thimble, "open_repo")) == ["done", "stopped"]


def test_work_in_an_open_workspace_needs_no_forge_even_after_a_restart(start, github):
    thimble = start("acme/*")
    thimble.ask("!repo acme/shop")
    github.intercept = refuse_all
    github.requests.clear()
    shell(thimble, "echo x >x; git add .")
    thimble.stop()
    thimble.start()
    shell(thimble, "test -e x")
    assert "GET /repos/acme/shop" not in api_calls(github)
    assert "unavailable" in thimble.ask("!push Once")


@pytest.mark.parametrize(("credential", "trouble"), [("app_env", None), ("token_env", "503"), ("token_env", "hang")])
def test_a_turn_beside_a_pull_request_makes_at_most_two_calls(start, github, shop, model, credential, trouble):
    thimble = start("acme/*", credential)
    thimble.ask("!repo acme/shop")
    shell(thimble, "echo x >x; git add .")
    assert "/pull/1" in thimble.ask("!pr A change")
    wait_until(lambda: receipts(thimble) and "assed" in shop.pulls[0]["body"], "the receipt")
    released = threading.Event()
    github.intercept = {"503": refuse_all, "hang": lambda request: released.wait(120) and None or None}.get(
        trouble, lambda request: None
    )
    github.requests.clear()
    model.script(*[call("bash", command="cat x"), call("read_file", path="x")] * 10, "Done.")
    thimble.ask("look around", thread="main")
    calls = api_calls(github)
    released.set()
    assert [result.is_error for result in model.results] == [False] * 20
    # A call that got 503 is repeated in the background.
    assert len(set(calls) if trouble == "503" else calls) <= 2, calls


@pytest.mark.parametrize("credential", ["token_env", "app_env"])
@pytest.mark.parametrize("grant", ["acme/shop", "acme/*"])
def test_a_large_push_its_receipt_and_its_pull_request_make_few_calls(start, github, shop, grant, credential):
    thimble = start(grant, credential)
    github.requests.clear()
    thimble.ask("!repo acme/shop")
    shell(thimble, "for n in 1 2 3; do head -c 2000000 /dev/urandom >$n; done; git add .")
    opening = len(api_calls(github))
    push(thimble)
    wait_until(lambda: receipts(thimble), "the receipt")
    assert api_calls(github)[opening:].count("GET /repos/acme/shop") <= 2
    assert "/pull/1" in thimble.ask("!pr A change")
    for_status = sum(request.is_for_status for request in github.requests)
    assert for_status <= 3, "pending, the outcome, and an App's token"
    for_rules = len(github.seen("GET", "/rules/"))
    assert for_rules == 2
    assert len(api_calls(github)) - for_status - for_rules <= 12, "\n".join(api_calls(github))


def test_one_round_trip_lies_before_a_new_threads_first_command(start, github):
    thimble = start("acme/*")
    thimble.ask("!repo acme/shop", thread="first")
    # No request is answered until all have come.
    everyone = threading.Barrier(4, timeout=30)
    github.requests.clear()
    github.intercept = lambda request: everyone.wait() and None or None
    thimble.ask("!repo acme/shop", thread="second")
    assert outcomes(thimble, "open_repo") == ["done", "done"]
    assert sorted(each.path for each in github.requests) == [
        "/acme/shop.git/git-upload-pack",
        "/api/v3/repos/acme/shop",
        "/api/v3/repos/acme/shop/rules/branches/main",
        "/api/v3/repos/acme/shop/rules/branches/thimble/work-a1b2c3",
    ]


def test_a_grant_of_an_owner_does_not_follow_a_transfer(start, github, shop):
    thimble = start("acme/*")
    thimble.ask("!repo acme/shop")
    shell(thimble, "echo x >x; git add .")
    github.rename(shop, "other/shop")
    assert "repo_not_granted" in thimble.ask("!push Once")
    assert "repo_not_granted" in thimble.ask("!repo acme/shop", thread="new")
    assert shop.branches("thimble/") == []

    github.rename(shop, "acme/shop")
    push(thimble)
    github.rename(shop, "other/shop")
    assert "repo_not_granted" in thimble.ask("!repo acme/shop", thread="newer")


def test_a_renamed_repository_answers_to_its_new_name_whoever_saw_the_rename_first(start, github, shop):
    thimble = start()
    thimble.ask("!repo acme/shop")
    github.rename(shop, "acme/store")
    thimble.grant("acme/*")
    thimble.ask("!repo acme/store", thread="by-owner")
    thimble.run("grant", "remove", "acme/*")
    thimble.ask("!repo acme/shop", thread="old-name")
    thimble.ask("!repo acme/store", thread="new-name")
    assert outcomes(thimble, "open_repo") == ["done"] * 4


def test_a_grant_of_an_owner_opens_the_repository_that_has_the_name_now(start, github, shop):
    thimble = start("acme/*")
    thimble.ask("!repo acme/shop")
    github.rename(shop, "acme/old-shop")
    successor = github.add_repo("acme/shop", {"NEW.md": "new\n"})
    thimble.ask("!repo acme/shop", thread="new")
    shell(thimble, "test -e NEW.md; test ! -e README.md; echo x >x; git add .", thread="new")
    branch = push(thimble, thread="new")
    assert (successor.branches("thimble/"), shop.branches("thimble/")) == ([branch], [])


def test_the_model_opens_a_repository_again_under_a_grant_of_an_owner(on_github, github, model):
    thimble = on_github(env=model.env)
    github.add_repo("acme/docs", {"AGENTS.md": "Write plainly.\n"})
    thimble.grant("acme/*")
    for _ in range(2):
        assert "Write plainly." in model.run_tool(thimble, "open_repo", repo="acme/docs").text


@pytest.mark.parametrize("command", ["!push Once", "!run git commit -qam Once; git push origin HEAD"])
def test_a_checkout_does_not_push_to_the_repository_that_took_its_name(start, github, shop, command):
    thimble = start("acme/*")
    thimble.ask("!repo acme/shop")
    github.rename(shop, "acme/old-shop")
    successor = github.add_repo("acme/shop", FILES | {"NEW.md": "Made anew.\n"})
    shell(thimble, "echo more >>README.md")
    for attempt in (command, command, "!repo acme/shop", command):
        posted = thimble.ask(attempt)
    assert "conflict" in posted
    assert successor.branches() == shop.branches() == ["main"]
    assert "more" in thimble.ask("!read README.md")


def test_a_branch_that_has_become_the_default_is_out_of_reach(start, shop):
    thimble = start()
    shell(thimble, "echo x >x; git add .")
    branch = push(thimble)
    wait_until(lambda: receipts(thimble), "the receipt")
    tip = shop.tip(branch)
    shop.branch = branch
    assert "branch_not_allowed" in thimble.ask("!run git commit -q --allow-empty -m More; git push")
    assert push(thimble) != branch
    assert shop.tip(branch) == tip
