"""No GitLab runs here, so the stand-in has to satisfy clients that others wrote: python-gitlab, glab and git."""

import json
import subprocess
import urllib.error

import pytest
from gitlab import Gitlab, GitlabError

from harness.remotes import GIT_ENV
from harness.service import OPENER
from standins.gitlab import GUEST, MAINTAINER, REPORTER
from standins.gitlab_actions import extract

NAME, BRANCH = "acme/web/shop.js", "fix/price"


@pytest.fixture
def shop(gitlab):
    """Maria maintains it, and has pushed a branch that changes the second of three lines."""
    project = gitlab.add_repo(NAME, {"price.txt": "a\n1\nz\n", ".gitlab-ci.yml": "test: {script: make}\n"})
    gitlab.group("acme").members[gitlab.user("maria").username] = MAINTAINER
    project.commit({"price.txt": "a\n2\nz\n"}, "Raise the price", BRANCH)
    return project


def client(gitlab, token=None):
    api = Gitlab(gitlab.url, private_token=token or gitlab.token_of("maria"), timeout=60)
    api.session.trust_env = False
    return api


def refused(call, *args, **options):
    with pytest.raises(GitlabError) as caught:
        call(*args, **options)
    return caught.value.response_code, caught.value.error_message


def propose(project, **fields):
    return project.mergerequests.create({"source_branch": BRANCH, "target_branch": "main", "title": "Price"} | fields)


def effects(gitlab):
    return [effect.kind for effect in gitlab.effects]


def forgive(gitlab, parameter):
    """One that a client sends although GitLab does not know it."""
    assert gitlab.violations.pop().endswith(f"['{parameter}']")


def test_python_gitlab_reads_projects_page_by_page_and_follows_a_transfer(gitlab, shop):
    api, others = client(gitlab), [gitlab.add_repo(name) for name in ("acme/api", "acme/web/deep/er", "other/secret")]
    api.auth()
    assert (api.user.username, api.version()[0]) == ("maria", "18.6.0-ee")
    group = api.groups.get("acme")
    assert [each.id for each in group.projects.list(get_all=True)] == [others[0].id]
    pages = group.projects.list(iterator=True, include_subgroups=True, per_page=2)
    assert (pages.total, pages.total_pages, pages.next_page) == (3, 2, 2)
    assert [each.id for each in pages] == [others[1].id, others[0].id, shop.id]
    assert refused(api.projects.get, "other/secret") == (404, "404 Project Not Found")

    project = api.projects.get(NAME)
    assert project.permissions["group_access"]["access_level"] == MAINTAINER
    assert project.members_all.get(gitlab.bot.id).access_level == 30
    assert project.branches.get(BRANCH).commit["title"] == "Raise the price"
    assert [(each.name, each.protected) for each in project.branches.list()] == [(BRANCH, False), ("main", True)]
    assert project.protectedbranches.list()[0].push_access_levels[0]["access_level"] == MAINTAINER
    assert project.files.get("price.txt", BRANCH).decode() == project.files.raw("price.txt", BRANCH) == b"a\n2\nz\n"
    assert [entry["path"] for entry in project.repository_tree()] == [".gitlab-ci.yml", "price.txt"]
    assert project.repository_compare("main", BRANCH)["diffs"][0]["diff"] == "@@ -1,3 +1,3 @@\n a\n-1\n+2\n z\n"
    shop.push_rule = {"branch_name_regex": "^fix/"}
    assert project.pushrules.get().branch_name_regex == "^fix/"

    picture = project.upload("a cart.png", filedata=b"\x89PNG\r\n\x1a\n\0\xff")
    forgive(gitlab, "avatar")
    assert picture["markdown"] == f"![a_cart]({picture['url']})"
    assert OPENER.open(gitlab.url + picture["full_path"]).url.endswith("/users/sign_in")
    shop.visibility = "public"
    assert OPENER.open(shop.web_url + picture["url"]).read() == b"\x89PNG\r\n\x1a\n\0\xff"

    gitlab.rename(shop, "acme/shop")
    assert api.projects.get(NAME).path_with_namespace == "acme/shop"
    assert [request.status for request in gitlab.requests[-2:]] == [301, 200]
    assert refused(propose, api.projects.get(NAME, lazy=True))[0] == 405


def test_python_gitlab_takes_a_merge_request_through_review_to_its_merge(gitlab, shop):
    project = client(gitlab).projects.get(NAME, lazy=True)
    issue = project.issues.create({"title": "Too cheap", "description": "@thimble-bot, please look."})
    new = propose(project, title="Draft: Price", description="Why.\r\n/reviewer @thimble-bot\r\n")
    assert (issue.iid, new.iid, new.draft, new.description, new.diff_refs) == (1, 1, True, "Why.", None)
    assert refused(project.mergerequests.get, new.id) == (404, "404 Not found")
    assert refused(propose, project)[0] == 409
    assert refused(propose, project, title="x" * 256) == (400, {"title": ["is too long (maximum is 255 characters)"]})
    assert refused(new.merge)[0] == 405

    merge = project.mergerequests.get(1)
    assert [each.user["username"] for each in merge.reviewer_details.list()] == ["thimble-bot"]
    assert [each["new_path"] for each in merge.changes()["changes"]] == ["price.txt"]
    place = merge.diff_refs | {"position_type": "text", "old_path": "price.txt", "new_path": "price.txt"}
    assert refused(merge.discussions.create, {"body": "Kept?", "position": place | {"new_line": 3}})[0] == 400
    thread = merge.discussions.create({"body": "Why 2?", "position": place | {"new_line": 2}})
    thread.notes.create({"body": "Or 3?"}).save()
    merge.discussions.update(thread.id, {"resolved": True})
    merge.draft_notes.create({"note": "Kept.", "position": place | {"old_line": 3, "new_line": 3}})
    assert "Kept." not in [note.body for note in merge.notes.list()]
    merge.draft_notes.bulk_publish()
    said = [(note.body, note.type, note.resolved) for note in merge.notes.list() if not note.system]
    assert said == [("Kept.", "DiffNote", False), ("Or 3?", "DiffNote", True), ("Why 2?", "DiffNote", True)]
    assert [len(each.attributes["notes"]) for each in merge.discussions.list()] == [1, 2, 1]
    assert merge.notes.list()[0].awardemojis.create({"name": "eyes"}).user["username"] == "maria"
    assert [event.note["body"] for event in project.events.list(action="commented")] == [each[0] for each in said]

    bot = client(gitlab, gitlab.token)
    assert [todo.action_name for todo in bot.todos.list()] == ["review_requested", "directly_addressed"]
    bot.todos.list()[0].mark_as_done()
    assert [todo.target_url for todo in bot.todos.list()] == [issue.web_url]

    head = shop.commit({"price.txt": "a\n3\nz\n"}, branch=BRANCH)
    assert [version.head_commit_sha for version in merge.diffs.list()] == [head, merge.sha]
    assert shop.resolve("refs/merge-requests/1/head") == head
    assert refused(merge.approve, sha=merge.sha)[0] == 409
    gitlab.effects.clear()
    merge.notes.create({"body": "Good.\n/ready\n/approve\n/MERGE"})
    assert project.mergerequests.get(1).state == "merged" and shop.read("main", "price.txt") == "a\n3\nz\n"
    assert merge.approvals.get().approved_by[0]["user"]["username"] == "maria"
    assert [kind for kind in effects(gitlab) if kind != "quick action"] == ["approval", "merge"]


def test_python_gitlab_sets_statuses_and_reads_a_failed_pipeline(gitlab, shop):
    project, head = client(gitlab).projects.get(shop.id), shop.tip(BRANCH)
    statuses = project.commits.get(head).statuses
    first = statuses.create({"state": "pending", "name": "lint"})
    assert "via :enqueue from :pending" in refused(statuses.create, {"state": "pending", "name": "lint"})[1]
    assert refused(statuses.create, {"state": "failure"}) == (400, "state does not have a valid value")
    assert statuses.create({"state": "success", "name": "lint"}).id == first.id
    assert [(each.source, each.status) for each in project.pipelines.list(sha=head)] == [("external", "success")]

    pipeline, child = shop.add_pipeline(head, BRANCH), shop.add_pipeline(head, BRANCH, "parent_pipeline")
    pipeline.add_job("flaky", "failed", allow_failure=True)
    child.add_job("unit", "failed", "expected 1, got 2\n")
    pipeline.add_bridge("tests", child)
    propose(project)
    assert project.mergerequests.get(1).head_pipeline["status"] == "failed"
    assert [each.name for each in statuses.list()] == ["lint", "flaky", "tests"]
    (bridge,) = project.pipelines.get(pipeline.id).bridges.list()
    assert refused(project.jobs.get, bridge.id)[0] == 404
    (job,) = project.pipelines.get(bridge.downstream_pipeline["id"]).jobs.list(scope=["failed"])
    assert project.jobs.get(job.id).trace() == b"expected 1, got 2\n"
    assert effects(gitlab) == []
    project.jobs.get(job.id).retry()
    assert (child.status, effects(gitlab)) == ("pending", ["pipeline"])


def test_python_gitlab_understands_each_refusal_of_a_token(gitlab, shop):
    def project(token):
        return client(gitlab, token.value).projects.get(shop.id)

    reader = gitlab.new_token(["read_api"], shop, days=3)
    assert client(gitlab, reader.value).personal_access_tokens.get("self").scopes == ["read_api"]
    assert refused(propose, project(reader)) == (403, "insufficient_scope")
    assert refused(propose, project(gitlab.new_token(owner=shop.group, role=REPORTER))) == (403, "403 Forbidden")
    assert refused(project(gitlab.new_token(owner=shop, role=GUEST)).branches.list)[0] == 403
    shop.archived = True
    assert refused(propose, project(gitlab.new_token()))[0] == 403
    gitlab.clock_offset_s = 3 * 86400
    assert refused(project, reader) == (401, "invalid_token")
    assert refused(client(gitlab, "wrong").auth) == (401, "401 Unauthorized")
    gitlab.requests_left = 0
    assert refused(client(gitlab).projects.get, NAME, obey_rate_limit=False) == (429, "Retry later\n")


def test_glab_opens_reviews_and_merges(gitlab, shop, glab_program, folder):
    host = gitlab.url.removeprefix("http://")
    (folder / "glab").mkdir()
    settings = {"hosts": {host: {"api_protocol": "http", "api_host": host, "token": gitlab.token_of("maria")}}}
    (folder / "glab/config.yml").write_text(json.dumps(settings))
    (folder / "glab/config.yml").chmod(0o600)
    env = GIT_ENV | {"HOME": str(folder), "GLAB_CONFIG_DIR": str(folder / "glab"), "GITLAB_HOST": host}
    # With the stand-in as its proxy, it reaches no other machine.
    env |= {"GLAB_CHECK_UPDATE": "false", "GLAB_SEND_TELEMETRY": "false", "GLAB_NO_PROMPT": "true"}
    env |= {"HTTPS_PROXY": gitlab.url, "HTTP_PROXY": gitlab.url}
    shop.developer("remote", "set-url", "origin", f"{shop.web_url}.git")

    def glab(*args):
        done = subprocess.run([glab_program, *args], cwd=shop.clone, env=env, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout, done.stderr, gitlab.violations)
        return done.stdout

    assert json.loads(glab("repo", "view", "--output", "json"))["path_with_namespace"] == NAME
    branches = ["--source-branch", BRANCH, "--target-branch", "main"]
    assert f"{shop.web_url}/-/merge_requests/1" in glab(
        "mr", "create", *branches, "--draft", "-t", "Price", "-d", "Why"
    )
    assert "Draft: Price" in glab("mr", "list")
    assert "-1\n+2\n" in glab("mr", "diff", "1")
    glab("mr", "note", "1", "--message", "Looks right.")
    assert "Looks right." in glab("mr", "view", "1", "--comments")
    forgive(gitlab, "sort")

    pipeline = shop.add_pipeline(shop.tip(BRANCH), BRANCH)
    job = pipeline.add_job("unit", "failed", "expected 1, got 2\n")
    assert [each["status"] for each in json.loads(glab("ci", "list", "--output", "json"))] == ["failed"]
    assert "expected 1, got 2" in glab("ci", "trace", str(job.id))
    glab("ci", "retry", str(job.id))
    pipeline.add_job("unit", "success")

    for title in ("One", "Two", "Three"):
        glab("issue", "create", "-t", title, "-d", "Please.")
    gitlab.page_limit = 2
    listed = glab("api", "--paginate", "--output", "ndjson", "projects/:fullpath/issues")
    assert [json.loads(line)["title"] for line in listed.splitlines()] == ["Three", "Two", "One"]

    glab("mr", "update", "1", "--ready", "--reviewer", "thimble-bot")
    glab("mr", "approve", "1")
    glab("mr", "merge", "1", "--yes", "--squash", "--remove-source-branch", "--auto-merge=false")
    assert (shop.read("main", "price.txt"), shop.branches()) == ("a\n2\nz\n", ["main"])
    assert effects(gitlab) == ["pipeline", "approval", "merge"]


def test_git_is_refused_in_gitlabs_words(gitlab, shop):
    def push(branch, *options, token=gitlab.token):
        url = f"{shop.web_url}.git".replace("//", f"//oauth2:{token}@")
        command = ["git", "push", *options, url, f"HEAD:refs/heads/{branch}"]
        done = subprocess.run(command, cwd=shop.clone, env=GIT_ENV, capture_output=True, text=True)
        assert (done.returncode == 0) == (shop.resolve(branch) == shop.developer("rev-parse", "HEAD").strip())
        return done.stderr

    shop.developer("commit", "-q", "--allow-empty", "-m", "No ticket")
    shop.protect("release/*")
    assert "GitLab: You are not allowed to push code to protected branches" in push("main")
    assert "GitLab: You are not allowed to create protected branches" in push("release/1/2")
    assert "not allowed to upload code" in push("new", token=gitlab.new_token(["read_repository"]).value)
    shop.push_rule = {"commit_message_regex": r"SHOP-\d+"}
    assert r"GitLab: Commit message does not follow the pattern 'SHOP-\d+'" in push("new")
    shop.push_rule, shop.archived = {}, True
    assert "remote: You can't push code to an archived project." in push("new")
    shop.archived = False
    assert "To create a merge request for new" in push("new", "-o", "ci.skip", token=gitlab.token_of("maria"))
    assert gitlab.effects == [("push option", "maria", "ci.skip")]


def test_what_thimble_must_never_do_fails_a_test(gitlab, shop):
    api = client(gitlab, gitlab.token)
    propose(api.projects.get(NAME, lazy=True)).notes.create({"body": "Done.\n/approve"})
    api.http_get("/user", query_data={"verbose": 1})
    with pytest.raises(urllib.error.HTTPError, match="404"):
        OPENER.open(f"{gitlab.api_url}/projects/{NAME}")
    expected = ["quick action", "approval", "unknown parameters", "unexpected call"]
    assert all(words in seen for words, seen in zip(expected, gitlab.violations, strict=True))
    gitlab.violations.clear()


def test_quick_actions_are_found_where_gitlab_finds_them():
    obeyed = [
        "/merge",
        "a\n/Merge now\nb",
        "/me\rrge\r\n",
        "<!-- a -->\n/merge",
        "```\n```\n/merge",
        "`a`\n/merge\n`b`",
    ]
    assert [text for text in obeyed if [name for name, _ in extract(text)[1]] != ["merge"]] == []
    kept = [" /merge", "\\/merge", "/merged", "a /merge", "~~~\n/merge", "> a\n/merge", "- a\n/merge", "`\n/merge\n`"]
    assert [text for text in kept if extract(text) != (text, [])] == []
