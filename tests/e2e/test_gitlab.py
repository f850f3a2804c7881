"""What is GitLab's alone. test_forges.py has what every driver must do."""

import re
import subprocess
import threading

import pytest

from fixtures.forge import polls
from fixtures.git import ATTRIBUTES, pointer, shell, value_of
from fixtures.pulls import FILES, WRITER, answers, head, rounds, ship, shown, tip
from harness.waiting import wait_until
from standins.forge_http import Response
from standins.gitlab import GUEST, MAINTAINER, REPORTER
from standins.model import call

SHOP = "acme/web/shop"
COMMANDS = (
    "Ready.\r\n/approve\r\n\r\n/MERGE\n```sh\n/close\n```\n<details>\n\n/run_pipeline\n</details>\n/target_branch x"
)


def test_no_text_becomes_a_quick_action_and_slack_says_merge_request(followed, slack, model, gitlab):
    _, shop = followed(
        "gitlab",
        FILES | {".gitlab/merge_request_templates/Default.md": "## Why\n\n/label ~bug\n"},
        forge_mentions=False,
    )
    steps = [call("write_file", path="a.txt", content="x\n"), call("push")]
    model.script(*steps, call("open_pull_request", title="/merge", body="## Why\n" + COMMANDS), "Opened.")
    thread = slack.mention("change it")
    thread.wait_for("Opened.")
    assert "Opened a draft merge request" in model.results[-1].text
    assert "\\/approve\n" in shop.pull()["body"] and "\n /close\n" in shop.pull()["body"]

    # The forge's copy is still known as Thimble's own, so it is replaced, and only once.
    model.script(call("open_pull_request", title="/merge", body="Second.\n/merge"), "Revised.")
    thread.reply("say it differently")
    thread.wait_for("Revised.")
    polls(gitlab, 1)
    assert "Second." in shop.pull()["body"] and "approve" not in shop.pull()["body"]
    assert len(gitlab.seen("PUT", "/merge_requests/1$")) == 1

    model.script(COMMANDS)
    shop.review(WRITER, "Why?")
    assert "/approve" in answers(shop, 1)[0]
    thread.wait_for(f"{SHOP}!1").click("Ready for review")
    thread.wait_for("now ready for review")
    assert "merge request" in thread.ask("help")
    assert "merge request" in thread.ask("!ready !9")
    assert not [text for text in thread.texts() if "pull request" in text.lower()]
    assert not [effect for effect in gitlab.effects if effect.username != WRITER]


def test_a_template_in_the_settings_is_used_and_no_push_option_gets_through(followed, gitlab):
    thimble, shop = followed("gitlab", coding=True)
    shop.repo.settings["merge_requests_template"] = "## From the settings\n/assign me"
    shell(thimble, "echo 2 > price.txt; git commit -qam Two")
    thimble.ask("!run git push -o merge_request.create -o merge_request.auto_merge origin HEAD")
    thimble.ask("!run git -c push.pushOption=ci.variable=A=1 push origin HEAD")
    assert not shop.repo.merge_requests and not shop.repo.branches("thimble/")
    thimble.ask("!push")
    assert "/-/merge_requests/1" in thimble.ask("!pr Two")
    assert "## From the settings\n\\/assign me" in shop.pull()["body"]
    assert not gitlab.effects


def test_a_group_is_granted_with_its_subgroups_on_a_server_beneath_a_path(new_thimble, gitlab, installation):
    def beneath_a_path(request):
        assert request.path.startswith("/lab/"), request.path
        request.target = request.target.removeprefix("/lab")
        request.__post_init__()
        if "/gitlab-lfs/objects/" in request.path:
            return Response(302, headers={"Location": f"{gitlab.url}/storage"})
        if request.path == "/storage":
            return Response(400 if "Authorization" in request.headers else 200, b"large")
        return None

    lib = gitlab.add_repo("acme/web/deep/lib", {"lib.txt": "shared\n"})
    oid, text = pointer(b"large")
    shop = gitlab.add_repo(SHOP, {".gitattributes": ATTRIBUTES, "big.png": text})
    shop.lfs[oid] = b"large"
    gitlab.add_repo("acme/vault", FILES)
    gitlab.url += "/lab"
    gitlab.intercept = beneath_a_path
    thimble = new_thimble(gitlab.env | {"THIMBLE_FORGE_URL": gitlab.url}).start()
    thimble.grant(f"{gitlab.url}/acme/web/*")
    thimble.grant("acme/web/deep/*", None, "--read-only")
    thimble.enable(installation)

    assert "repo_not_granted" in thimble.ask("!repo acme/vault")
    thimble.ask(f"!repo {shop.web_url}/-/tree/main")
    assert value_of(thimble, "pwd; cat big.png") == "/workspace/shop\nlarge"
    assert value_of(thimble, "git submodule -q add ../deep/lib.git lib; cat lib/lib.txt") == "shared"
    assert "repo_read_only" in thimble.ask("!run cd lib; git push origin HEAD:thimble/x")
    assert lib.branches() == ["main"]

    # The grant follows a transfer only as far as it reaches itself.
    gitlab.rename(shop, "acme/web/store/shop")
    assert "Pushed" in thimble.ask("!push Add the library")
    gitlab.rename(shop, "acme/web/deep/shop")
    shell(thimble, "echo x >> .gitattributes")
    assert "repo_not_granted" in thimble.ask("!push More")


def test_the_doctor_names_what_the_token_lacks_and_admins_hear_of_its_end(new_thimble, gitlab, slack):
    shop = gitlab.add_repo(SHOP, FILES)
    thimble = new_thimble(slack.env).start()
    thimble.run("people", "set", "U02", "admin")

    def connect(**values):
        lines = "".join(f"{name}={value}\n" for name, value in values.items())
        subprocess.run([thimble.program, "connection", "set"], env=thimble.env, text=True, input=lines, check=True)

    def doctor(check, **token):
        if token:
            connect(**gitlab.env_of(gitlab.new_token(**token)))
        done = thimble.run("doctor", check, status=None)
        return done.returncode == 0, done.stdout + done.stderr

    for token, words in (
        ({"scopes": ["read_api", "write_repository"]}, "lacks the scope `api`"),
        ({"scopes": ["read_repository"]}, "insufficient_scope"),
        ({"days": -1}, "expired"),
    ):
        ok, said = doctor("forge", **token)
        assert not ok and words in said, said
    assert doctor("forge", owner=shop, role=GUEST)[0]
    assert "has the role Guest" in thimble.run("grant", "add", SHOP, status=1).stderr
    doctor("forge", owner=gitlab.group("acme"), role=REPORTER)
    thimble.run("grant", "add", SHOP)
    ok, said = doctor("grant")
    assert not ok and "has the role Reporter in the project, and needs the role Developer" in said
    gitlab.intercept = lambda request: "/members/" in request.path and Response(404, {"error": "404 Not Found"})
    assert "has the role Reporter" in doctor("grant")[1], "the project tells the role too"
    gitlab.intercept = lambda request: None
    assert not slack.calls_to("chat.postMessage")

    ok, said = doctor("forge", owner=shop, days=5)
    assert ok and "token expires on" in said
    assert doctor("grant")[0]
    [sent] = wait_until(lambda: slack.calls_to("chat.postMessage"), "a message to the admin")
    assert sent["channel"] == "U02" and "token expires on" in sent["text"]

    for reply in (Response(200, b"<html>Sign in</html>"), Response(200, {"login": "octo"}), Response(404, {})):
        gitlab.intercept = lambda request, reply=reply: reply
        ok, said = doctor("forge")
        assert not ok and "does not answer like GitLab's API" in said and "THIMBLE_FORGE_URL" in said


def test_each_refusal_comes_in_gitlabs_own_words(followed, gitlab):
    token = gitlab.new_token()
    thimble, shop = followed("gitlab", env=gitlab.env_of(token))
    project = shop.repo

    def refused(command, code, words):
        said = thimble.ask(command)
        assert f"`{code}`" in said and words in said and "Next" in said, said

    project.protect("thimble/*")
    assert "the pattern `thimble/*`" in thimble.run("doctor", "grant", status=1).stdout
    thimble.ask("!edit price.txt 1 => 2")
    refused("!push Two", "push_rejected", "protected branch")
    del project.protected["thimble/*"]

    project.push_rule = {"commit_message_regex": "^JIRA-", "branch_name_regex": "^fix/"}
    project.members[gitlab.bot.username] = MAINTAINER
    assert "a push rule says that a branch's name" in thimble.run("doctor", "grant", status=1).stdout
    del project.push_rule["branch_name_regex"]
    refused("!push Two", "push_rejected", "Commit message does not follow the pattern '^JIRA-'")
    project.push_rule = {}

    project.archived = True
    refused("!push Two", "push_rejected", "You can't push code to an archived project")
    project.archived = False
    assert "Pushed" in thimble.ask("!push Two")
    token.scopes = ["read_api", "write_repository"]
    refused("!pr Two", "permission_denied", "requires higher privileges than provided by the access token")


def test_only_real_failures_of_the_head_return_and_a_quiet_poll_leaves_two_calls_for_mentions(followed, slack, gitlab):
    _, shop = followed("gitlab", pull_auto_fix=False, forge_mentions=False)
    thread = ship(slack)
    project, commit = shop.repo, head(shop)
    other = gitlab.add_repo("acme/vault", FILES)

    def merge_of(parent):
        return project.git("commit-tree", "-p", "main", "-p", parent, "-m", "Merge", f"{commit}^{{tree}}").strip()

    with gitlab.lock:
        stale = project.add_pipeline(merge_of("main"), "refs/merge-requests/1/merge", "merge_request_event")
        stale.add_job("outdated", "failed", "STALE")
        branch = project.add_pipeline(commit, shop.pull()["source_branch"])
        branch.add_job("flaky", "failed", "ALLOWED", allow_failure=True)
        branch.add_job("retried", "failed", "RETRIED")
        branch.add_job("retried", "success")
        branch.add_job("deploy", "manual", allow_failure=True)
        branch.add("external", "thimble/receipt", "failed", "external", gitlab.bot)
        for number in range(101):
            shop.comment(WRITER, f"Chat {number}")

    def is_quiet():
        calls = [each.path.rpartition("/")[2] for each in gitlab.requests[-4:]]
        return sorted(calls) == ["1", "1", "notes", "pipelines"]

    wait_until(is_quiet, "two polls of two calls each")
    assert not [text for text in thread.texts() if "CI failed" in text]

    with gitlab.lock:
        merge = merge_of(commit)
        child = project.add_pipeline(merge, "refs/merge-requests/1/merge", "parent_pipeline")
        child.add_job("unit", "failed", "2026-01-02T03:04:05.000001Z 01O cart.c:7: error: no price\n")
        foreign = other.add_pipeline(other.tip("main"), "main", "pipeline")
        foreign.add_job("theirs", "failed", "PRIVATE")
        merged = project.add_pipeline(merge, "refs/merge-requests/1/merge", "merge_request_event")
        merged.add_bridge("backend", child)
        merged.add_bridge("downstream", foreign)
    said = thread.wait_for("CI failed on").text
    assert "backend / unit: failed" in said and "\ncart.c:7: error: no price" in said and "downstream: failed" in said
    assert not re.search("STALE|ALLOWED|RETRIED|PRIVATE", said)

    # Only the jobs are needed.
    lacking = re.compile("/(bridges|statuses)$")
    gitlab.intercept = lambda request: lacking.search(request.path) and Response(404, {"error": "404 Not Found"})
    with gitlab.lock:
        broken = project.add_pipeline(commit, "refs/merge-requests/1/head", "merge_request_event")
        broken.yaml_errors = "jobs:x is unknown"
    thread.wait_for("jobs:x is unknown")


@pytest.mark.slow
def test_a_thread_is_answered_once_as_it_grows_and_shrinks(followed, slack, model, gitlab):
    thimble, shop = followed("gitlab", forge_mentions=False)
    thread = ship(slack)
    path = "/merge_requests/1/discussions"
    with gitlab.lock:
        shop.api("POST", "/merge_requests/1/notes", body="INTERNAL", internal=True)
        first, second = (shop.api("POST", path, body=words) for words in ("First point.", "Second point."))
    answers(shop, 1)
    shop.api("PUT", f"{path}/{second['id']}", resolved=True)
    polls(gitlab, 2)
    with gitlab.lock:
        shop.comment(WRITER, "@bob, see this.")
        shop.api("POST", f"{path}/{first['id']}/notes", body="And a third.")
    answers(shop, 2)
    said = [each.text.rpartition("<earlier_messages>")[2].partition("</earlier_messages>")[0] for each in rounds(model)]
    assert [re.findall("First|Second|bob|third", each) for each in said] == [["First", "Second"], ["third"]]
    assert "INTERNAL" not in model.run_tool(thimble, "read_pull_request", link="!1").text + "".join(thread.texts())

    # Issue 1 is not merge request 1, and a confidential one stays out of a project that others can read.
    issue = shop.api("POST", "/issues", title="The hole", confidential=True)
    assert "The hole" in model.run_tool(thimble, "read_issue", link="#1").text
    assert "read_issue" in model.run_tool(thimble, "read_pull_request", link=issue["web_url"]).text
    shop.repo.visibility = "public"
    assert "confidential" in model.run_tool(thimble, "read_issue", link="#1").text
    assert "The hole" not in model.run_tool(thimble, "list_issues").text


@pytest.mark.slow
def test_a_receipt_leaves_no_pipeline_pending_and_a_picture_waits_for_protection(followed, slack, model, gitlab):
    files = {"index.html": "<h1>Shop</h1>", ".thimble/check": "#!/bin/sh\ntrue\n"}
    files[".thimble/dev"] = "#!/bin/sh\nexec python3 -m http.server 8000\n"
    _, shop = followed("gitlab", files, coding=True, receipts=True)
    project, once = shop.repo, threading.Lock()

    def own_pipeline_comes_late(request):
        if request.is_for_status and request.json["state"] != "pending" and once.acquire(blocking=False):
            project.add_pipeline(tip(shop), project.branches("thimble/")[0]).add_job("unit", "success")

    gitlab.intercept = own_pipeline_comes_late
    project.settings["enforce_auth_checks_on_uploads"] = False
    steps = [call("bash", command="echo '<p>New</p>' >> index.html"), call("push"), call("screenshot")]
    model.script(*steps, call("open_pull_request", title="New"), "Opened.")
    thread = slack.mention("change it")
    thread.wait_for("Require authentication to view media files", timeout=120)
    assert not project.uploads and not shown(shop)
    thread.wait_for("Receipt: passed")
    wait_until(
        lambda: len(project.pipelines) > 1 and {each.status for each in project.pipelines} == {"success"}, "both to end"
    )
