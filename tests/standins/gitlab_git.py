"""Git and LFS over HTTP for the GitLab stand-in: who may use them. gitlab_hook.py judges what a push holds."""

import base64
import json
import re
import secrets
import sys
from pathlib import Path

from standins import forge_git
from standins.forge_http import Refusal, Response, basic_login
from standins.gitlab_accounts import DEVELOPER

HOOKS = {
    "pre-receive": f'#!/bin/sh\nexec "{sys.executable}" -I -S "{Path(__file__).with_name("gitlab_hook.py")}"\n',
    "post-receive": """#!/bin/sh
while read -r _ _ ref; do
    printf '\\nTo create a merge request for %s, visit:\\n  %s/-/merge_requests/new\\n\\n' \\
        "${ref#refs/heads/}" "$WEB_URL"
done
""",
}
SETTINGS = {"receive.advertisePushOptions": "true", "receive.hideRefs": "refs/merge-requests"}
SETTINGS |= {"uploadpack.allowFilter": "true", "uploadpack.allowAnySHA1InWant": "true"}
ACCESS_DENIED = (
    "HTTP Basic: Access denied. If a password was provided for Git authentication, the password was incorrect or "
    "you're required to use a token instead of a password. If a token was provided, it was either incorrect, expired, "
    "or improperly scoped."
)
NOT_FOUND = "The project you were looking for could not be found or you don't have permission to view it."


def refusal(status, text):
    """Git shows a plain-text body as the remote's words."""
    challenge = {"WWW-Authenticate": 'Basic realm="GitLab"'} if status == 401 else {}
    return Refusal.of(status, text.encode(), {"Content-Type": "text/plain; charset=utf-8"} | challenge)


def find_token(gitlab, request, is_lfs):
    """Any user name will do, except none."""
    username, password = basic_login(request)
    for token in list(gitlab.tokens.values()):
        is_named = password == token.value or (is_lfs and password == token.lfs_secret)
        if username and is_named and not (token.revoked or token.is_expired):
            return token
    return None


def authorise(gitlab, request, name, writing, is_lfs=False):
    """A former path still works."""
    token, (project, _) = find_token(gitlab, request, is_lfs), gitlab.find(name)
    if not token:
        if project and project.shows(None) and not writing and "Authorization" not in request.headers:
            return project, None
        raise refusal(401, ACCESS_DENIED)
    if not token.has("api", "write_repository", *([] if writing else ["read_api", "read_repository"])):
        raise refusal(403, f"You are not allowed to {'upload' if writing else 'download'} code.")
    if not project or not project.shows(token.user):
        raise refusal(404, NOT_FOUND)
    if writing and project.archived:
        raise refusal(403, "You can't push code to an archived project.")
    if writing and project.role_of(token.user) < DEVELOPER:
        raise refusal(403, "You are not allowed to push code to this project.")
    if not project.shows_code(token.user):
        raise refusal(403, "You are not allowed to download code from this project.")
    return project, token


def receive(gitlab, request, project, token):
    journal = gitlab.folder / f"push-{secrets.token_hex(8)}.json"
    user = token.user
    facts = {
        "default_branch": project.branch,
        "protected": project.protected,
        "role": project.role_of(user),
        "rule": project.push_rule if gitlab.premium else {},
        "emails": [user.email, user.private_commit_email],
        "lfs": list(project.lfs) if project.settings["lfs_enabled"] else None,
    }
    journal.write_text(json.dumps(facts))
    settings = SETTINGS | {"core.hooksPath": forge_git.hooks_folder(gitlab, HOOKS)}
    variables = {"JOURNAL": str(journal), "WEB_URL": project.web_url}
    response = forge_git.run_backend(project, request, "/git-receive-pack", settings, variables)
    for option in json.loads(journal.read_text()).get("options", []):
        gitlab.record(token, "push option", option)
    return response


def serve_git(gitlab, request, match):
    service = forge_git.service_of(request, match["rest"])
    project, token = authorise(gitlab, request, match["name"], service == "git-receive-pack")
    if not service:
        raise refusal(403, "The command you're trying to execute is not allowed.")
    if match["rest"] == "/git-receive-pack":
        return receive(gitlab, request, project, token)
    if match["rest"] == "/info/refs":
        with gitlab.lock:
            project.refresh()
    return forge_git.run_backend(project, request, match["rest"], SETTINGS, {})


def add_suffix(gitlab, request, match):
    return Response(301, headers={"Location": f"{gitlab.url}/{match['name']}.git/info/refs?{request.raw_query}"})


def authorise_lfs(gitlab, request, name, writing):
    try:
        project, token = authorise(gitlab, request, name, writing, is_lfs=True)
    except Refusal as refused:
        messages = {403: "Access forbidden. Check your access level.", 404: "Not found."}
        if message := messages.get(refused.response.status):
            raise Refusal(refused.response.status, message, {"Content-Type": forge_git.LFS_TYPE}) from None
        raise
    if not project.settings["lfs_enabled"]:
        raise Refusal(403, "Access forbidden. Check your access level.", {"Content-Type": forge_git.LFS_TYPE})
    return project, token


def serve_lfs_batch(gitlab, request, match):
    """The objects are on the same host. Each action brings a credential of its own, and there is no `verify`."""
    operation, objects = forge_git.read_batch(request)
    project, token = authorise_lfs(gitlab, request, match["name"], operation == "upload")
    if not objects:
        raise Refusal(404, "Not found.", {"Content-Type": forge_git.LFS_TYPE})
    login = token and base64.b64encode(f"{token.user.username}:{token.lfs_secret}".encode()).decode()
    header = {"Authorization": f"Basic {login}"} if login else {}

    def actions(oid, size):
        href = f"{project.web_url}.git/gitlab-lfs/objects/{oid}"
        if operation == "download":
            return {"download": {"href": href, "header": header}}
        more = {"Content-Type": "application/octet-stream", "Transfer-Encoding": "chunked"}
        return {"upload": {"href": f"{href}/{size}", "header": header | more}}

    entries = forge_git.batch_entries(project, operation, objects, actions)
    return Response(200, {"objects": entries}, {"Content-Type": forge_git.LFS_TYPE})


def serve_lfs_object(gitlab, request, match):
    # The web server in front of GitLab refuses these.
    if any(len(request.headers.get_all(name, [])) > 1 for name in ("Authorization", "Transfer-Encoding")):
        raise refusal(400, "400 Bad Request")
    if "Transfer-Encoding" in request.headers and "Content-Length" in request.headers:
        raise refusal(400, "400 Bad Request")
    project, _ = authorise_lfs(gitlab, request, match["name"], request.method == "PUT")
    if request.method == "PUT":
        if request.headers.get_all("Content-Type") != ["application/octet-stream"]:
            raise refusal(403, "Request should be executed via GitLab Workhorse")
        if match["size"] != str(len(request.body)):
            raise refusal(400, "The size does not match")
    elif match["oid"] not in project.lfs:
        raise Refusal(404, "Not found.")
    return forge_git.transfer_object(project, request, match["oid"])


ROUTES = [
    (r"/(?P<name>.+)\.git/gitlab-lfs/objects/(?P<oid>[0-9a-f]{64})(/(?P<size>\d+))?", serve_lfs_object),
    (r"/(?P<name>.+)\.git/info/lfs/objects/batch", serve_lfs_batch),
    (r"/(?P<name>.+)\.git(?P<rest>/info/refs|/git-(upload|receive)-pack)", serve_git),
    (r"/(?P<name>.+)/info/refs", add_suffix),
]


def serve(gitlab, request):
    """None if the request is not git's."""
    for pattern, handler in ROUTES:
        if match := re.fullmatch(pattern, request.path):
            return handler(gitlab, request, match)
    return None
