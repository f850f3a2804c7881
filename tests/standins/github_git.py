"""Git and LFS over HTTP for the GitHub stand-in. The real `git http-backend` does the work, once the token passes."""

import hashlib
import hmac
import re
import secrets
import subprocess

from harness.remotes import GIT_ENV
from standins.github_api import USER
from standins.github_auth import Refusal, Response

LFS_TYPE = "application/vnd.git-lfs+json"
STORAGE_KEY = secrets.token_bytes(16)

# Runs before the repository's own pre-receive hook, which a test may write.
GUARD = r"""#!/bin/bash
updates=$(cat)
refuse() { echo "$*"; exit 1; }
workflows() { git rev-parse -q --verify "$1:.github/workflows"; }
while read -r old new ref; do
    [[ $ref != refs/pull/* ]] || refuse "deny updating a hidden ref"
    [[ $new = *[^0]* ]] || continue
    [[ $ref = "refs/heads/$NAMES_BEGIN"* ]] || refuse "GH013: Branch name must start with $NAMES_BEGIN"
    if [[ $SIGNERS ]]; then
        git -c "gpg.ssh.allowedSignersFile=$SIGNERS" log --format='%G? %GS %ce' "$new" --not --all |
            awk '$1 != "G" || $2 != $3 { exit 1 }' || refuse "GH013: Commits must have verified signatures."
    fi
    [[ -z $MAY_CHANGE_WORKFLOWS ]] || continue
    path=$(git log --format= --name-only "$new" --not --all -- .github/workflows | head -n 1)
    [[ -z $path ]] || refuse "refusing to allow a GitHub App to create or update workflow \`$path\`"
    # A new branch is compared with the default one, so older workflows look like a change.
    [[ $old = *[^0]* || $(workflows "$new") == "$(workflows HEAD)" ]] || refuse "$WORKFLOW_REFUSAL"
done <<<"$updates"
[[ ! -x hooks/pre-receive ]] || hooks/pre-receive <<<"$updates"
"""


def authorise(github, request, name, writing):
    token = github.authority.git_token(request)
    repo, _ = github.find(name)
    if not repo or not token.reaches(repo):
        raise Refusal(404, "Repository not found.")
    if not token.may("contents", "write" if writing else "read"):
        raise Refusal(403, "Write access to repository not granted.")
    if writing and repo.archived:
        raise Refusal(403, "This repository was archived so it is read-only.")
    return repo, token


def guard_folder(github):
    hook = github.folder / "hooks/pre-receive"
    with github.lock:
        if not hook.exists():
            hook.parent.mkdir()
            hook.write_text(GUARD)
            hook.chmod(0o755)
    return hook.parent


def ruleset_variables(github, repo):
    """Of the rules for all branches, those of a name's beginning and of signatures are enforced."""
    rules = {rule["type"]: rule.get("parameters", {}) for rule in repo.rules if "include" not in rule}
    variables = {"NAMES_BEGIN": rules.get("branch_name_pattern", {}).get("pattern", "")}
    if "required_signatures" in rules:
        signers = github.folder / f"signers-{secrets.token_hex(4)}"
        keys = [(login, key) for login, keys in github.signing_keys.items() for key in keys]
        signers.write_text("".join(f"{USER['id']}+{login}@users.noreply.127.0.0.1 {key}\n" for login, key in keys))
        variables["SIGNERS"] = str(signers)
    return variables


def serve_git(github, request, match):
    service = request.query.get("service") if match["rest"] == "/info/refs" else match["rest"][1:]
    if service not in ("git-upload-pack", "git-receive-pack"):
        raise Refusal(403, "Please upgrade your git client.")
    repo, token = authorise(github, request, match["name"], service == "git-receive-pack")
    variables = {
        "GIT_PROJECT_ROOT": str(repo.path),
        "GIT_HTTP_EXPORT_ALL": "1",
        "PATH_INFO": match["rest"],
        "QUERY_STRING": f"service={service}",
        "REQUEST_METHOD": request.method,
        "REMOTE_USER": "x-access-token",
        "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        "CONTENT_LENGTH": str(len(request.body)),
        "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        "HTTP_GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "MAY_CHANGE_WORKFLOWS": "yes" if token.may("workflows", "write") else "",
        "WORKFLOW_REFUSAL": repo.workflow_refusal,
    } | ruleset_variables(github, repo)
    command = ["git", "-c", f"core.hooksPath={guard_folder(github)}", "-c", "receive.fsckObjects=true", "http-backend"]
    done = subprocess.run(command, env=GIT_ENV | repo.env | variables, input=request.body, capture_output=True)
    head, _, body = done.stdout.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
    return Response(int(headers.pop("Status", "200")[:3]), body, headers)


def signature(method, repo, oid):
    return hmac.new(STORAGE_KEY, f"{method} {repo.id} {oid}".encode(), "sha256").hexdigest()


def lfs_entry(github, repo, operation, wanted):
    oid, size = wanted.get("oid"), wanted.get("size")
    entry = {"oid": oid, "size": size}
    if not re.fullmatch("[0-9a-f]{64}", str(oid)) or not isinstance(size, int) or size < 0:
        return entry | {"error": {"code": 422, "message": "Invalid object"}}
    if operation == "download" and oid not in repo.lfs:
        return entry | {"error": {"code": 404, "message": "Object does not exist on the server"}}
    if operation == "upload" and oid in repo.lfs:
        return entry
    methods = {"download": "GET"} if operation == "download" else {"upload": "PUT", "verify": "POST"}
    href = f"{github.url}/storage/{repo.id}/{oid}"
    actions = {
        name: {"href": href, "header": {"X-Signature": signature(method, repo, oid)}, "expires_in": 900}
        for name, method in methods.items()
    }
    return entry | {"actions": actions}


def serve_lfs_batch(github, request, match):
    if not all(request.headers.get(name, "").startswith(LFS_TYPE) for name in ("Accept", "Content-Type")):
        raise Refusal(406, f"Accept and Content-Type must be {LFS_TYPE}")
    asked = request.json
    operation, objects = asked.get("operation"), asked.get("objects", [])
    repo, _ = authorise(github, request, match["name"], operation == "upload")
    if operation not in ("download", "upload") or "basic" not in asked.get("transfers", ["basic"]):
        raise Refusal(422, "Invalid request")
    if len(objects) > 100:
        raise Refusal(413, "More than 100 objects specified.")
    entries = [lfs_entry(github, repo, operation, wanted) for wanted in objects]
    return Response(200, {"transfer": "basic", "objects": entries}, {"Content-Type": LFS_TYPE})


def serve_storage(github, request, match):
    """On GitHub this is another host, which takes the action's headers and no others."""
    repo, oid = next(repo for repo in github.repos if repo.id == int(match["id"])), match["oid"]
    if "Authorization" in request.headers:
        github.violations.append("a token was sent to the LFS storage")
        raise Refusal(400, "Only one authentication mechanism is allowed")
    if request.headers.get("X-Signature") != signature(request.method, repo, oid):
        raise Refusal(403, "The signature does not match")
    if request.method == "GET":
        return Response(200, repo.lfs[oid], {"Content-Type": "application/octet-stream"})
    if request.method == "PUT":
        if hashlib.sha256(request.body).hexdigest() != oid:
            raise Refusal(400, "The content does not match its checksum")
        repo.lfs[oid] = request.body
    elif oid not in repo.lfs or request.json != {"oid": oid, "size": len(repo.lfs[oid])}:
        raise Refusal(404, "Object does not exist on the server")
    return Response(200)


ROUTES = [
    (r"/storage/(?P<id>\d+)/(?P<oid>[0-9a-f]{64})", serve_storage),
    (r"/(?P<name>[^/]+/[^/]+)\.git/info/lfs/objects/batch", serve_lfs_batch),
    (r"/(?P<name>[^/]+/[^/]+?)(\.git)?(?P<rest>/info/refs|/git-(upload|receive)-pack)", serve_git),
]


def serve(github, request):
    for pattern, handler in ROUTES:
        if match := re.fullmatch(pattern, request.path):
            return handler(github, request, match)
    return Response(404, b"<html>Not Found</html>", {"Content-Type": "text/html"})
