"""What happens to a pull request on the GitHub stand-in once it is open: comments, reviews, CI, and issues too.

Tests write to `repo.activity` through fixtures.pulls."""

import itertools
import re
import secrets
from collections import defaultdict
from dataclasses import dataclass, field

from standins.forge_http import Refusal, Response
from standins.github_api import REPO, not_found, open_repo, own_login, paged, stamp

comment_ids = itertools.count(8_000_000_000)


def lists():
    return field(default_factory=lambda: defaultdict(list))


@dataclass
class Activity:
    issues: list = field(default_factory=list)
    comments: dict = lists()  # these three by number
    reviews: dict = lists()
    line_comments: dict = lists()
    statuses: dict = lists()  # these two by commit
    check_runs: dict = lists()
    logs: dict = field(default_factory=dict)  # these two by a check run's id
    annotations: dict = lists()
    access: dict = field(default_factory=dict)  # by login
    signed: dict = field(default_factory=dict)  # log addresses that were handed out


def numbered(entries, number):
    for entry in entries:
        if entry["number"] == int(number):
            return entry
    raise not_found()


def current(repo, pull):
    if pull["state"] == "open" and pull["head"]["repo"]["id"] == repo.id and pull["head"]["ref"] in repo.branches():
        pull["head"]["sha"] = repo.tip(pull["head"]["ref"])
    pull["base"]["repo"]["full_name"] = repo.name
    return pull


def only_text(github, request, name):
    if set(request.json) != {name}:
        github.violations.append(f"{request.method} {request.path} sets more than {name}: {set(request.json)}")
    if len(request.json[name]) > 65536:
        raise Refusal(422, "Validation Failed", errors=[{"message": "body is too long (maximum is 65536 characters)"}])
    return request.json[name]


def get_pull(github, request, match):
    repo = open_repo(github, request, match, pull_requests="read")
    return current(repo, numbered(repo.pulls, match["n"]))


def edit_pull(github, request, match):
    repo = open_repo(github, request, match, pull_requests="write", contents="read")
    pull = numbered(repo.pulls, match["n"])
    name = "title" if "title" in request.json else "body"
    pull[name] = only_text(github, request, name)
    return pull


def request_review(github, request, match):
    repo = open_repo(github, request, match, pull_requests="write")
    pull, asked = numbered(repo.pulls, match["n"]), request.json
    if any(login not in repo.activity.access for login in asked.get("reviewers", [])):
        raise Refusal(422, "Reviews may only be requested from collaborators.")
    pull.setdefault("requested_reviewers", []).extend({"login": login} for login in asked.get("reviewers", []))
    pull.setdefault("requested_teams", []).extend({"slug": slug} for slug in asked.get("team_reviewers", []))
    return Response(201, pull)


def graphql(github, request, match):
    token = github.authority.api_token(request)
    if re.findall(r"(\w+)\(", request.json["query"]) != ["mutation", "markPullRequestReadyForReview"]:
        github.violations.append(f"an unexpected GraphQL call: {request.json['query']}")
    if not (token.may("pull_requests", "write") and token.may("contents", "write")):
        return {"data": None, "errors": [{"type": "FORBIDDEN", "message": "Resource not accessible by integration"}]}
    for pull in (pull for repo in github.repos if token.reaches(repo) for pull in repo.pulls):
        if pull["node_id"] == request.json["variables"]["id"]:
            pull["draft"] = False
            return {"data": {"markPullRequestReadyForReview": {"pullRequest": {"isDraft": False}}}}
    return {"data": None, "errors": [{"type": "NOT_FOUND", "message": "Could not resolve to a node"}]}


def list_files(github, request, match):
    repo = open_repo(github, request, match, pull_requests="read")
    pull = current(repo, numbered(repo.pulls, match["n"]))
    span = f"{pull['base']['sha']}...{pull['head']['sha']}"
    files = []
    for added, removed, path in (line.split("\t") for line in repo.git("diff", "--numstat", span).splitlines()):
        patch = "@@" + repo.git("diff", span, "--", path).partition("@@")[2]
        files.append({"filename": path, "additions": int(added), "deletions": int(removed), "patch": patch})
    return paged(github, request, files)


def is_in_patch(repo, pull, commit, comment):
    patch = repo.git("diff", f"{pull['base']['sha']}...{commit}", "--", comment["path"])
    hunks = [(int(start), int(count or 1)) for start, count in re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))? @@", patch)]
    first, last = comment.get("start_line", comment["line"] - 1), comment["line"]
    return first < last and any(
        start <= comment.get("start_line", last) and last < start + count for start, count in hunks
    )


def post_review(github, request, match):
    repo, asked = open_repo(github, request, match, pull_requests="write"), request.json
    pull, login = numbered(repo.pulls, match["n"]), own_login(github, request)
    if asked.get("event") != "COMMENT":
        github.violations.append(f"a review that is no comment: {asked.get('event')}")
    if not all(is_in_patch(repo, pull, asked["commit_id"], comment) for comment in asked["comments"]):
        raise Refusal(422, "Unprocessable Entity", errors=["Line could not be resolved"])
    more = {"state": "COMMENTED", "commit_id": asked["commit_id"]}
    review = remark(github, repo, pull["number"], login, asked["body"], "reviews", **more)
    for comment in asked["comments"]:
        remark(
            github, repo, pull["number"], login, kind="line_comments", pull_request_review_id=review["id"], **comment
        )
    return review


def listing(name, member=None, **needs):
    def handler(github, request, match):
        repo = open_repo(github, request, match, **needs)
        key = match.groupdict().get("sha") or int(match["n"])
        return paged(github, request, getattr(repo.activity, name)[key], member)

    return handler


def get_permission(github, request, match):
    access = open_repo(github, request, match, metadata="read").activity.access
    if match["login"] == "Copilot":
        raise not_found()
    return {"permission": access.get(match["login"], "none"), "user": {"login": match["login"]}}


def all_issues(repo):
    pulls = [pull | {"pull_request": {"html_url": pull["html_url"]}} for pull in repo.pulls]
    return sorted(repo.activity.issues + pulls, key=lambda issue: -issue["number"])


def list_issues(github, request, match):
    issues = all_issues(open_repo(github, request, match, issues="read"))
    if not github.authority.api_token(request).may("pull_requests", "read"):
        issues = [issue for issue in issues if "pull_request" not in issue]
    wanted = request.query.get("state", "open")
    return paged(github, request, changed(request, [each for each in issues if wanted in (each["state"], "all")]))


def changed(request, entries):
    entries = [entry for entry in entries if entry.get("updated_at", "") >= request.query.get("since", "")]
    if request.query.get("sort") == "updated":
        entries.sort(key=lambda entry: entry.get("updated_at", ""), reverse=request.query.get("direction") == "desc")
    return entries


def whole_listing(name, **needs):
    def handler(github, request, match):
        by_number = getattr(open_repo(github, request, match, **needs).activity, name)
        return paged(github, request, changed(request, [entry for each in by_number.values() for entry in each]))

    return handler


def remark(github, repo, number, login, body, kind="comments", **more):
    """Adds to an issue's comments, reviews or line_comments, which counts as a change to the issue."""
    issue, own_id = numbered(repo.activity.issues + repo.pulls, number), next(comment_ids)
    entry = {"id": own_id, "user": {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}, "body": body}
    entry |= stamp(github) | {"html_url": f"{issue['html_url']}#comment-{own_id}"}
    if kind == "reviews":
        entry["submitted_at"] = entry["created_at"]
    elif kind == "comments":
        entry["issue_url"] = f"{github.api_url}/repos/{repo.name}/issues/{number}"
    else:
        entry["pull_request_url"] = f"{github.api_url}/repos/{repo.name}/pulls/{number}"
    issue["updated_at"] = entry["updated_at"]
    getattr(repo.activity, kind)[int(number)].append(entry | more)
    return getattr(repo.activity, kind)[int(number)][-1]


def reply_to_line(github, request, match):
    repo = open_repo(github, request, match, pull_requests="write")
    first = [each for each in repo.activity.line_comments[int(match["n"])] if each["id"] == int(match["comment"])]
    if not first or "in_reply_to_id" in first[0]:
        raise not_found()
    login, body = own_login(github, request), only_text(github, request, "body")
    review = remark(github, repo, match["n"], login, "", "reviews", state="COMMENTED")
    place = {"path": first[0]["path"], "line": first[0]["line"], "pull_request_review_id": review["id"]}
    return Response(
        201, remark(github, repo, match["n"], login, body, "line_comments", in_reply_to_id=first[0]["id"], **place)
    )


def get_issue(github, request, match):
    issue = numbered(all_issues(open_repo(github, request, match, issues="read")), match["n"])
    if "pull_request" in issue:
        github.authority.api_token(request).require("pull_requests", "read")
    return issue


def open_conversation(github, request, match, level):
    repo = open_repo(github, request, match)
    is_pull = "pull_request" in numbered(all_issues(repo), match["n"])
    github.authority.api_token(request).require("pull_requests" if is_pull else "issues", level)
    return repo.activity.comments[int(match["n"])]


def list_comments(github, request, match):
    return paged(github, request, open_conversation(github, request, match, "read"))


def add_comment(github, request, match):
    open_conversation(github, request, match, "write")
    repo, body = open_repo(github, request, match), only_text(github, request, "body")
    return Response(201, remark(github, repo, match["n"], own_login(github, request), body))


def set_status(github, request, match):
    repo, status = open_repo(github, request, match, statuses="write"), request.json
    if not set(status) <= {"state", "context", "description", "target_url"}:
        github.violations.append(f"unknown fields in a status: {status}")
    if status["state"] not in ("pending", "success", "failure", "error") or len(status.get("description", "")) > 140:
        raise Refusal(422, "Validation Failed")
    statuses = repo.activity.statuses[match["sha"]]
    statuses[:] = [*(other for other in statuses if other["context"] != status["context"]), status]
    return Response(201, status)


def jobs_of(repo, commit):
    return [run for run in repo.activity.check_runs[commit] if run["app"]["slug"] == "github-actions"]


def list_runs(github, request, match):
    jobs = jobs_of(open_repo(github, request, match, actions="read"), request.query["head_sha"])
    return paged(github, request, [{"id": run} for run in sorted({job["run_id"] for job in jobs})], "workflow_runs")


def list_jobs(github, request, match):
    repo = open_repo(github, request, match, actions="read")
    jobs = [job for commit in list(repo.activity.check_runs) for job in jobs_of(repo, commit)]
    fields = ("id", "run_id", "name", "status", "conclusion", "html_url")
    jobs = [{name: job[name] for name in fields} for job in jobs if job["run_id"] == int(match["n"])]
    return paged(github, request, jobs, "jobs")


def point_to_log(github, request, match):
    activity = open_repo(github, request, match, actions="read").activity
    if int(match["n"]) not in activity.logs:
        raise Refusal(410, "Gone")
    signature = secrets.token_hex(16)
    activity.signed[signature] = activity.logs[int(match["n"])]
    return Response(302, headers={"Location": f"http://localhost:{github.server_port}/log-storage/x?sig={signature}"})


def download_log(github, request):
    """The same server under another name, and so another origin."""
    if "Authorization" in request.headers:
        github.violations.append("the forge's credential was sent to the log storage")
    for repo in github.repos:
        if log := repo.activity.signed.pop(request.query.get("sig"), None):
            return Response(200, log.encode(), {"Content-Type": "text/plain"})
    return Response(404, b"<Error><Code>BlobNotFound</Code></Error>")


N, SHA = r"(?P<n>\d+)", r"(?P<sha>[0-9a-f]{40})"
ROUTES = [
    ("GET", REPO % f"/pulls/{N}", get_pull),
    ("PATCH", REPO % f"/pulls/{N}", edit_pull),
    ("POST", REPO % f"/pulls/{N}/requested_reviewers", request_review),
    ("POST", "/api/graphql", graphql),
    ("GET", REPO % f"/pulls/{N}/files", list_files),
    ("POST", REPO % f"/pulls/{N}/reviews", post_review),
    ("GET", REPO % f"/pulls/{N}/reviews", listing("reviews", pull_requests="read")),
    ("GET", REPO % f"/pulls/{N}/comments", listing("line_comments", pull_requests="read")),
    ("GET", REPO % "/collaborators/(?P<login>[^/]+)/permission", get_permission),
    ("GET", REPO % "/issues", list_issues),
    ("GET", REPO % "/issues/comments", whole_listing("comments", issues="read")),
    ("GET", REPO % "/pulls/comments", whole_listing("line_comments", pull_requests="read")),
    ("POST", REPO % f"/pulls/{N}/comments/(?P<comment>[0-9]+)/replies", reply_to_line),
    ("GET", REPO % f"/issues/{N}", get_issue),
    ("GET", REPO % f"/issues/{N}/comments", list_comments),
    ("POST", REPO % f"/issues/{N}/comments", add_comment),
    ("GET", REPO % f"/commits/{SHA}/status", listing("statuses", "statuses", statuses="read")),
    ("POST", REPO % f"/statuses/{SHA}", set_status),
    ("GET", REPO % f"/commits/{SHA}/check-runs", listing("check_runs", "check_runs", checks="read")),
    ("GET", REPO % f"/check-runs/{N}/annotations", listing("annotations", checks="read")),
    ("GET", REPO % "/actions/runs", list_runs),
    ("GET", REPO % f"/actions/runs/{N}/jobs", list_jobs),
    ("GET", REPO % f"/actions/jobs/{N}/logs", point_to_log),
]
