"""The REST half of the GitHub stand-in. A call outside its table is a violation: Thimble has no business making it."""

import re
import time
from urllib.parse import urlencode

from standins.forge_http import Refusal, Response, conditional

REPO = r"/(?:repos/(?P<name>[^/]+/[^/]+)|repositories/(?P<id>\d+))(?P<rest>%s)"
USER = {"login": "octo", "id": 583231, "name": "Octo Example", "email": "private@example.test", "type": "User"}


def not_found():
    return Refusal(404, "Not Found")


def stamp(github):
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(github.now()))
    return {"created_at": now, "updated_at": now}


def invalid(**entry):
    return Refusal(422, "Validation Failed", errors=[{"resource": "PullRequest", "code": "custom", **entry}])


def locate(github, request, match, visible):
    if match["id"]:
        repo, moved = next((repo for repo in github.repos if repo.id == int(match["id"])), None), False
    else:
        repo, moved = github.find(match["name"])
    if not repo or not visible(repo):
        raise not_found()
    if moved:
        target = f"{github.api_url}/repositories/{repo.id}{match['rest']}"
        target += "?" + urlencode(request.query) if request.query else ""
        raise Refusal(301 if request.method == "GET" else 307, "Moved Permanently", {"Location": target}, url=target)
    return repo


def open_repo(github, request, match, **needs):
    token = github.authority.api_token(request)
    repo = locate(github, request, match, token.reaches)
    for name, level in needs.items():
        token.require(name, level)
    return repo


def paged(github, request, entries, member=None):
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    following = f"{github.url}{request.path}?{urlencode(request.query | {'page': page + 1})}"
    headers = {"Link": f'<{following}>; rel="next"'} if len(entries) > page * size else {}
    shown = entries[(page - 1) * size : page * size]
    return Response(200, {"total_count": len(entries), member: shown} if member else shown, headers)


def get_app(github, request, match):
    authority = github.authority
    authority.check_jwt(request)
    return {"id": authority.app_id, "slug": authority.slug, "client_id": authority.client_id}


def get_installation(github, request, match):
    github.authority.check_jwt(request)
    homes = {repo.id: installation for installation in github.installations.values() for repo in installation.repos}
    installation = homes[locate(github, request, match, lambda repo: repo.id in homes).id]
    return {
        "id": installation.id,
        "account": {"login": installation.owner},
        "app_slug": github.authority.slug,
        "repository_selection": "selected",
        "permissions": installation.permissions,
        "suspended_at": "2026-01-01T00:00:00Z" if installation.suspended else None,
    }


def mint_token(github, request, match):
    github.authority.check_jwt(request)
    for installation in github.installations.values():
        if installation.id == int(match["id"]):
            return Response(201, github.authority.mint(installation, request.json if request.body else {}))
    raise not_found()


def revoke_token(github, request, match):
    github.authority.api_token(request).expires = 0
    return Response(204)


def get_own_user(github, request, match):
    if github.authority.api_token(request).installation:
        raise Refusal(403, "Resource not accessible by integration")
    return USER


def get_user(github, request, match):
    if "Authorization" in request.headers:
        github.authority.api_token(request)
    if match["login"] != f"{github.authority.slug}[bot]":
        raise not_found()
    return {"login": match["login"], "id": github.authority.bot_id, "type": "Bot"}


def get_repo(github, request, match):
    repo = open_repo(github, request, match, metadata="read")
    return {
        "id": repo.id,
        "full_name": repo.name,
        "default_branch": repo.branch,
        "private": repo.private,
        "archived": repo.archived,
        "html_url": f"{github.url}/{repo.name}",
        "clone_url": f"{github.url}/{repo.name}.git",
    }


def list_rules(github, request, match):
    rules = open_repo(github, request, match, metadata="read").rules_for(match["branch"])
    return paged(github, request, [{key: rule[key] for key in rule if key != "include"} for rule in rules])


def list_signing_keys(github, request, match):
    github.authority.api_token(request)
    return paged(github, request, [{"key": key} for key in github.signing_keys.get(match["login"], [])])


def list_pulls(github, request, match):
    repo = open_repo(github, request, match, pull_requests="read")
    pulls = [pull for pull in reversed(repo.pulls) if request.query.get("state", "open") in (pull["state"], "all")]
    # A head with no owner is silently ignored.
    owner, colon, branch = request.query.get("head", "").partition(":")
    if colon:
        pulls = [pull for pull in pulls if pull["head"]["ref"] == branch and owner.lower() == repo.owner.lower()]
    pulls = [pull for pull in pulls if request.query.get("base") in (None, pull["base"]["ref"])]
    return paged(github, request, pulls)


def describe_branch(repo, name):
    return {"name": name, "commit": {"sha": repo.tip(name)}, "protected": name in repo.protected}


def list_branches(github, request, match):
    repo = open_repo(github, request, match, contents="read")
    return paged(github, request, [describe_branch(repo, name) for name in repo.branches()])


def get_branch(github, request, match):
    repo = open_repo(github, request, match, contents="read")
    if match["branch"] not in repo.branches():
        raise Refusal(404, "Branch not found")
    return describe_branch(repo, match["branch"])


def own_login(github, request):
    return f"{github.authority.slug}[bot]" if github.authority.api_token(request).installation else USER["login"]


def check_new_pull(repo, asked):
    for name in ("head", "base"):
        if asked.get(name) not in repo.branches():
            raise invalid(field=name, code="invalid")
    head, base = asked["head"], asked["base"]
    if not asked.get("title"):
        raise invalid(field="title", code="missing_field")
    if len(asked["title"]) > 256:
        raise invalid(message="title is too long (maximum is 256 characters)")
    if len(asked.get("body") or "") > 65536:
        raise invalid(message="body is too long (maximum is 65536 characters)")
    if any((pull["state"], pull["head"]["ref"], pull["base"]["ref"]) == ("open", head, base) for pull in repo.pulls):
        raise invalid(message=f"A pull request already exists for {repo.owner}:{head}.")
    if not repo.git("rev-list", f"refs/heads/{base}..refs/heads/{head}"):
        raise invalid(message=f"No commits between {base} and {head}")
    if asked.get("draft") and not repo.drafts:
        raise invalid(message="Draft pull requests are not supported in this repository.")


def create_pull(github, request, match):
    repo = open_repo(github, request, match, pull_requests="write", contents="read")
    asked = request.json
    if repo.archived:
        raise Refusal(403, "Repository was archived so is read-only.")
    if unknown := set(asked) - {"title", "head", "base", "body", "draft", "maintainer_can_modify"}:
        github.violations.append(f"unknown fields in a new pull request: {unknown}")
    check_new_pull(repo, asked)
    return Response(201, add_pull(github, repo, own_login(github, request), asked))


def add_pull(github, repo, author, asked):
    number = len(repo.pulls) + len(repo.activity.issues) + 1
    pull = {
        "number": number,
        "html_url": f"{github.url}/{repo.name}/pull/{number}",
        "node_id": f"PR_{repo.id}_{number}",
        "user": {"login": author},
        "state": "open",
        "merged": False,
        "mergeable": None,  # as while GitHub works it out; tests give the answer
        "title": asked["title"],
        "body": asked.get("body"),
        "draft": bool(asked.get("draft")),
    } | stamp(github)
    for side in ("head", "base"):
        pull[side] = {"ref": asked[side], "sha": repo.tip(asked[side]), "repo": {"id": repo.id}}
    repo.git("update-ref", f"refs/pull/{number}/head", pull["head"]["sha"])
    repo.pulls.append(pull)
    return pull


ROUTES = [
    ("GET", "/app", get_app),
    ("GET", REPO % "/installation", get_installation),
    ("POST", r"/app/installations/(?P<id>\d+)/access_tokens", mint_token),
    ("DELETE", "/installation/token", revoke_token),
    ("GET", "/user", get_own_user),
    ("GET", "/users/(?P<login>[^/]+)", get_user),
    ("GET", REPO % "", get_repo),
    ("GET", REPO % "/rules/branches/(?P<branch>.+)", list_rules),
    ("GET", "/users/(?P<login>[^/]+)/ssh_signing_keys", list_signing_keys),
    ("GET", REPO % "/branches", list_branches),
    ("GET", REPO % "/branches/(?P<branch>.+)", get_branch),
    ("GET", REPO % "/pulls", list_pulls),
    ("POST", REPO % "/pulls", create_pull),
]


def metered(github, request, response):
    """A 304 is free."""
    response = conditional(request, response)
    github.requests_left -= response.status != 304
    limits = {"limit": 5000, "remaining": github.requests_left, "reset": int(github.now()) + 3600}
    response.headers |= {f"x-ratelimit-{name}": str(value) for name, value in limits.items()}
    return response


def serve(github, request, more_routes):
    if not request.headers.get("User-Agent"):
        raise Refusal(403, "Request forbidden by administrative rules. Make sure it has a User-Agent header.")
    if request.headers.get("X-GitHub-Api-Version") != "2022-11-28":
        github.violations.append(f"{request.path} does not pin the API's version")
    for method, pattern, handler in ROUTES + more_routes:
        if method == request.method and (match := re.fullmatch(pattern, request.path.removeprefix("/api/v3"))):
            result = handler(github, request, match)
            return metered(github, request, result if isinstance(result, Response) else Response(200, result))
    github.violations.append(f"an unexpected call: {request.method} {request.path}")
    raise not_found()
