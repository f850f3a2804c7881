"""Git and LFS over HTTP for the GitHub stand-in: who may use them, and what a push must satisfy."""

import hmac
import re
import secrets

from standins import forge_git
from standins.forge_http import Refusal, Response
from standins.github_api import USER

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
    service = forge_git.service_of(request, match["rest"])
    if not service:
        raise Refusal(403, "Please upgrade your git client.")
    repo, token = authorise(github, request, match["name"], service == "git-receive-pack")
    variables = {
        "MAY_CHANGE_WORKFLOWS": "yes" if token.may("workflows", "write") else "",
        "WORKFLOW_REFUSAL": repo.workflow_refusal,
    } | ruleset_variables(github, repo)
    settings = {"core.hooksPath": forge_git.hooks_folder(github, {"pre-receive": GUARD})}
    return forge_git.run_backend(repo, request, match["rest"], settings, variables)


def signature(method, repo, oid):
    return hmac.new(STORAGE_KEY, f"{method} {repo.id} {oid}".encode(), "sha256").hexdigest()


def lfs_actions(github, repo, operation, oid):
    methods = {"download": "GET"} if operation == "download" else {"upload": "PUT", "verify": "POST"}
    href = f"{github.url}/storage/{repo.id}/{oid}"
    return {
        name: {"href": href, "header": {"X-Signature": signature(method, repo, oid)}, "expires_in": 900}
        for name, method in methods.items()
    }


def serve_lfs_batch(github, request, match):
    operation, objects = forge_git.read_batch(request)
    repo, _ = authorise(github, request, match["name"], operation == "upload")
    if len(objects) > 100:
        raise Refusal(413, "More than 100 objects specified.")
    entries = forge_git.batch_entries(
        repo, operation, objects, lambda oid, _: lfs_actions(github, repo, operation, oid)
    )
    return Response(200, {"transfer": "basic", "objects": entries}, {"Content-Type": forge_git.LFS_TYPE})


def serve_storage(github, request, match):
    """On GitHub this is another host, which takes the action's headers and no others."""
    repo, oid = next(repo for repo in github.repos if repo.id == int(match["id"])), match["oid"]
    if "Authorization" in request.headers:
        github.violations.append("a token was sent to the LFS storage")
        raise Refusal(400, "Only one authentication mechanism is allowed")
    if request.headers.get("X-Signature") != signature(request.method, repo, oid):
        raise Refusal(403, "The signature does not match")
    if request.method != "POST":
        return forge_git.transfer_object(repo, request, oid)
    if oid not in repo.lfs or request.json != {"oid": oid, "size": len(repo.lfs[oid])}:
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
