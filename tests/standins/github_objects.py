"""GitHub's calls that make git objects and move branches, on the stand-in's real repositories."""

import base64
import subprocess

from harness.remotes import GIT_ENV
from harness.service import give_to_worker
from standins.forge_http import Refusal, Response
from standins.github_api import REPO, open_repo


def plumb(repo, *args, data=b""):
    done = subprocess.run(["git", *args], cwd=repo.path, env=GIT_ENV | repo.env, input=data, capture_output=True)
    if done.returncode:
        raise Refusal(422, done.stderr.decode())
    give_to_worker(repo.path, repo.user)
    return done.stdout


def add_object(github, request, match):
    repo, asked = open_repo(github, request, match, contents="write"), request.json
    if match["kind"] == "blobs":
        made = plumb(repo, "hash-object", "-w", "--stdin", data=base64.b64decode(asked["content"], validate=True))
    elif match["kind"] == "trees":
        listing = "".join("{mode} {type} {sha}\t{path}\n".format(**entry) for entry in asked["tree"])
        made = plumb(repo, "mktree", data=listing.encode())
    else:
        parents = [word for parent in asked["parents"] for word in ("-p", parent)]
        made = plumb(repo, "commit-tree", asked["tree"], *parents, "-m", asked["message"])
    return Response(201, {"sha": made.decode().strip()})


def change_branch(github, request, match):
    repo = open_repo(github, request, match, contents="write")
    branch = match["branch"] or request.json["ref"].removeprefix("refs/heads/")
    if branch == repo.branch or any(pull["head"]["ref"] == branch for pull in repo.pulls):
        github.violations.append(f"{branch} was moved past the gate")
    exists = branch in repo.branches()
    if exists == (request.method == "POST"):
        raise Refusal(422, "Reference already exists" if exists else "Reference does not exist")
    if request.method == "DELETE":
        plumb(repo, "update-ref", "-d", f"refs/heads/{branch}")
        return Response(204)
    if exists and not request.json.get("force"):
        raise Refusal(422, "Update is not a fast forward")
    plumb(repo, "update-ref", f"refs/heads/{branch}", request.json["sha"])
    return Response(200 if exists else 201, {"ref": f"refs/heads/{branch}", "object": {"sha": request.json["sha"]}})


ROUTES = [
    ("POST", REPO % "/git/(?P<kind>blobs|trees|commits)", add_object),
    ("POST", REPO % "/git/refs(?P<branch>)", change_branch),
    ("PATCH", REPO % "/git/refs/heads/(?P<branch>.+)", change_branch),
    ("DELETE", REPO % "/git/refs/heads/(?P<branch>.+)", change_branch),
]
