"""Handing pull requests over: reviewers, titles, several branches, review bots, and lists and jobs of other servers."""

import pytest

from fixtures.pulls import FILES, WRITER, OnGitea, rounds, ship
from harness.gitea import Gitea
from harness.shared import temporary_folder
from harness.waiting import wait_until
from standins.github import Response
from standins.model import call


def test_a_bot_starts_a_round_once_an_admin_has_named_it(followed, slack, model):
    thimble, shop = followed("github")
    copilot = "copilot-pull-request-reviewer[bot]"
    thread = ship(slack)
    shop.review(copilot, "Too early.")
    thread.wait_for(f"thimble config set review_bots '{copilot}'")
    thimble.configure(review_bots=f"other[bot], {copilot}")

    with shop.github.lock:
        shop.review("coderabbitai[bot]", "A stranger's words.")
        shop.review(copilot, "An overview.", [("change-1.txt", 1, "Rename this.")])
        shop.activity.line_comments[1][-1]["user"] = {"login": "Copilot"}
    [request] = wait_until(lambda: rounds(model), "a round")
    heard = str(request.body)
    assert "An overview." in heard and "Rename this." in heard
    assert "stranger's words" not in heard and "Too early" not in heard


def test_the_jobs_of_forgejo_give_their_logs_or_the_reason_why_not(new_thimble, github, model):
    """The stand-in serves git, and these answers are Forgejo's."""
    commit = github.add_repo("acme/shop", FILES).tip("main")
    status = {"context": "CI / test (push)", "status": "failure", "target_url": "/acme/shop/actions/runs/1/jobs/1"}
    answers = {
        "/repos/acme/shop": {"id": 7, "full_name": "acme/shop", "default_branch": "main"},
        f"/repos/acme/shop/commits/{commit}/status": {"statuses": [status]},
        "/repos/acme/shop/actions/runs": {"total_count": 1, "workflow_runs": [{"id": 40}]},
        "/repos/acme/shop/actions/runs/40/jobs": [
            {"id": 8, "name": "lint", "status": "running"},
            {"id": 9, "name": "test", "status": "failure"},
        ],
        "/repos/acme/shop/actions/jobs/9/logs": b"error: the price is wrong\n",
    }

    def answer(request):
        if not request.path.startswith("/api/v1"):
            return None
        found = answers.get(request.path.removeprefix("/api/v1"))
        return Response(200, found) if found else Response(404, {"message": "Not found"})

    github.intercept = answer
    thimble = new_thimble(github.token_env | model.env | {"THIMBLE_FORGE": "gitea"}).start()
    thimble.grant("acme/shop")
    for words in ("the price is wrong", "no call that lists a run's jobs"):
        model.script(call("read_ci_log", link=f"{github.url}/acme/shop/commit/{commit}"), "Done.")
        thimble.ask("why did it fail?")
        assert words in model.results[-1].text
        answers.pop("/repos/acme/shop/actions/runs/40/jobs", None)


@pytest.fixture
def gitea_with_small_pages(gitea_program):
    with temporary_folder() as scratch:
        server = Gitea(gitea_program, scratch, page_size=2)
        try:
            wait_until(server.is_ready, "Gitea to be ready", timeout=180)
            yield server
        finally:
            server.close()


@pytest.mark.slow
def test_every_page_is_read_whatever_size_gitea_allows(gitea_with_small_pages, new_thimble, model):
    shop = OnGitea(gitea_with_small_pages, FILES)
    thimble = new_thimble(shop.gitea.env | model.env).start()
    thimble.grant(shop.name)
    thimble.ask("!edit README.md Shop => Store")
    thimble.ask("!pr Rename")
    for number in range(5):
        shop.api("POST", "/pulls/1/reviews", WRITER, body=f"review-{number}", event="COMMENT")
        shop.status(shop.pull()["head"]["sha"], f"check-{number}", "failure")
        shop.issue(f"issue-{number}", "")
    model.script(call("read_pull_request", link="#1"), call("read_ci_log", link="#1"), call("list_issues"), "Done.")
    thimble.ask("read them")
    for kind, result in zip(("review", "check", "issue"), model.results[-3:], strict=True):
        assert [result.text.count(f"{kind}-{number}") for number in range(5)] == [1] * 5, result.text
