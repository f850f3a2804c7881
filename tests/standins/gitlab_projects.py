"""The GitLab stand-in's routes for users, groups, projects, members, repositories and uploads."""

import base64
import hashlib
import mimetypes
import re
import secrets
from collections import namedtuple

from standins.forge_http import Refusal, Response
from standins.gitlab_accounts import DEVELOPER, GUEST, MAINTAINER, NO_ONE, stamp
from standins.gitlab_rest import ANY_SCOPE, PAGED, SORT, File, Required, Routes, not_found

routes = Routes()
Upload = namedtuple("Upload", "id secret name content user")
PROJECT_LIST = PAGED | {"archived": bool, "simple": bool, "search": str, "min_access_level": int, "sort": SORT}
PROJECT_LIST |= {"order_by": ("id", "name", "created_at")}
ROLE_NAMES = {NO_ONE: "No one", DEVELOPER: "Developers + Maintainers", MAINTAINER: "Maintainers"}
PUSH_RULE = dict.fromkeys(["commit_message_regex", "commit_message_negative_regex", "branch_name_regex"], "")
PUSH_RULE |= {"author_email_regex": "", "file_name_regex": "", "max_file_size": 0, "member_check": False}
PUSH_RULE |= {"deny_delete_tag": False, "prevent_secrets": False}
PUSH_RULE |= dict.fromkeys(["commit_committer_check", "commit_committer_name_check", "reject_unsigned_commits"])
UPLOAD_LIMIT = 100 << 20


@routes.add("GET", "/(version|metadata)", ["read_user"])
def get_version(call):
    premium = call.gitlab.premium
    return {"version": "18.6.0" + "-ee" * premium, "revision": "0123abcd", "enterprise": premium}


@routes.add("GET", "/user", ["read_user"])
def get_own_user(call):
    return call.user.json() | {"bot": call.user.is_bot, "email": call.user.email, "commit_email": call.user.email}


@routes.add("GET", "/users", ["read_user"], username=str, **PAGED)
def list_users(call):
    users = call.where(call.gitlab.users.values(), username=lambda user, name: user.username.lower() == name.lower())
    return call.page(call.ordered(users))


@routes.add("GET", "/users/:user_id", ["read_user"])
def get_user(call):
    user = call.pick(call.gitlab.users.values(), "user_id")
    return user.json() | {"bot": user.is_bot}


@routes.add("GET", "/users/:user/keys", ["read_user"], **PAGED)
def list_keys(call):
    for user in call.gitlab.users.values():
        if call.path["user"] in (str(user.id), user.username):
            return call.page(user.keys, dict)
    raise not_found("User")


@routes.add("GET", "/personal_access_tokens/self", ANY_SCOPE)
def get_own_token(call):
    return call.token.json()


def open_group(call):
    """A member of anything within a group may see the group."""
    gitlab = call.gitlab
    for group in gitlab.groups.values():
        if call.path["id"].lower() in (str(group.id), group.path.lower()) and not group.is_personal:
            inner = [each.role_of(call.user) for each in gitlab.groups.values() if group.holds(each)]
            if any(inner) or any(each.shows(call.user) for each in gitlab.repos if group.holds(each.group)):
                return group
    raise not_found("Group")


@routes.add("GET", "/groups/:id", with_projects=bool)
def get_group(call):
    return {name: value for name, value in open_group(call).json().items() if name != "kind"}


def page_of_projects(call, projects):
    found = call.where(
        [project for project in projects if project.shows(call.user)],
        archived=lambda project, wanted: project.archived == wanted,
        search=lambda project, text: text.lower() in project.name.rpartition("/")[2].lower(),
        min_access_level=lambda project, role: project.role_of(call.user) >= role,
        membership=lambda project, wanted: not wanted or project.role_of(call.user),
    )
    simple = call.params.get("simple")
    return call.page(call.ordered(found), lambda each: (each.simple_json if simple else each.json)(call.user))


@routes.add("GET", "/groups/:id/projects", include_subgroups=bool, with_shared=bool, **PROJECT_LIST)
def list_group_projects(call):
    group, nested = open_group(call), call.params.get("include_subgroups")
    within = [each for each in call.gitlab.repos if each.group is group or (nested and group.holds(each.group))]
    return page_of_projects(call, within)


@routes.add("GET", "/projects", membership=bool, **PROJECT_LIST)
def list_projects(call):
    return page_of_projects(call, call.gitlab.repos)


@routes.add("GET", "/projects/:id", license=bool, statistics=bool, with_custom_attributes=bool)
def get_project(call):
    return call.project().json(call.user)


def member_json(project, user):
    return user.json() | {"access_level": project.role_of(user), "expires_at": None, "membership_state": "active"}


def members_of(project):
    return [user for user in project.gitlab.users.values() if project.role_of(user)]


@routes.add("GET", "/projects/:id/members/all", query=str, user_ids=[int], **PAGED)
def list_members(call):
    project = call.project()
    found = call.where(
        members_of(project),
        query=lambda user, text: text.lower() in f"{user.username} {user.name}".lower(),
        user_ids=lambda user, ids: user.id in ids,
    )
    return call.page(found, lambda user: member_json(project, user))


@routes.add("GET", "/projects/:id/members/all/:user_id")
def get_member(call):
    project = call.project()
    return member_json(project, call.pick(members_of(project), "user_id"))


def branch_json(call, project, name):
    rules = project.rules_for(name)
    return {
        "name": name,
        "commit": project.commits("-1", f"refs/heads/{name}")[0],
        "merged": False,
        "protected": bool(rules),
        "developers_can_push": any(rule["push"] == DEVELOPER for rule in rules),
        "developers_can_merge": any(rule["merge"] == DEVELOPER for rule in rules),
        "can_push": project.allows(call.user, "push", name),
        "default": name == project.branch,
        "web_url": f"{project.web_url}/-/tree/{name}",
    }


@routes.add("GET", "/projects/:id/repository/branches", search=str, **PAGED)
def list_branches(call):
    project = call.project(code=True)
    names = call.where(project.tips(), search=lambda name, text: text.lower() in f"^{name.lower()}$")
    return call.page(names, lambda name: branch_json(call, project, name))


@routes.add("GET", "/projects/:id/repository/branches/:branch")
def get_branch(call):
    project = call.project(code=True)
    if call.path["branch"] not in project.tips():
        raise not_found("Branch")
    return branch_json(call, project, call.path["branch"])


def commit_of(project, ref, what="Commit"):
    if sha := project.resolve(ref):
        return sha
    raise not_found(what)


@routes.add("GET", "/projects/:id/repository/commits/:sha", stats=bool)
def get_commit(call):
    project = call.project(code=True)
    commit = project.commits("-1", commit_of(project, call.path["sha"]))[0]
    last = next((each.basic_json() for each in reversed(project.pipelines_of(commit["id"]))), None)
    return commit | {"project_id": project.id, "last_pipeline": last, "status": last and last["status"]}


@routes.add("GET", "/projects/:id/repository/compare", to=Required(str), straight=bool, **{"from": Required(str)})
def compare(call):
    project = call.project(code=True)
    start, end = (commit_of(project, call.params[side], "Ref") for side in ("from", "to"))
    base = start if call.params.get("straight") else project.git("merge-base", start, end).strip()
    commits = project.commits("--reverse", f"{start}..{end}")
    found = {"commit": commits[-1] if commits else None, "commits": commits, "diffs": project.diffs(base, end)}
    return found | {"compare_timeout": False, "compare_same_ref": start == end}


@routes.add("GET", "/projects/:id/repository/tree", ref=str, path=str, recursive=bool, **PAGED)
def list_tree(call):
    project, folder = call.project(code=True), call.params.get("path", "").strip("/")
    commit = commit_of(project, call.params.get("ref", "HEAD"), "Tree")
    listing = project.attempt(
        "ls-tree", "-z", *["-r", "-t"] * call.params.get("recursive", False), f"{commit}:{folder}"
    )
    if listing is None:
        raise not_found("Tree")
    entries = [
        {"id": oid, "name": path.rpartition("/")[2], "type": kind, "path": f"{folder}/{path}".lstrip("/"), "mode": mode}
        for mode, kind, oid, path in re.findall(r"(\d+) (\w+) (\w+)\t([^\0]+)", listing.decode())
    ]
    return call.page(sorted(entries, key=lambda entry: entry["type"] != "tree"), dict)


def read_file(call):
    project = call.project(code=True)
    commit = commit_of(project, call.params.get("ref", "HEAD"))
    content = project.attempt("cat-file", "blob", f"{commit}:{call.path['file']}")
    if content is None:
        raise not_found("File")
    return commit, content


@routes.add("GET", "/projects/:id/repository/files/:file", ["read_repository"], ref=Required(str))
def get_file(call):
    (commit, content), path = read_file(call), call.path["file"]
    return {
        "file_name": path.rpartition("/")[2],
        "file_path": path,
        "size": len(content),
        "encoding": "base64",
        "content": base64.b64encode(content).decode(),
        "content_sha256": hashlib.sha256(content).hexdigest(),
        "ref": call.params["ref"],
        "commit_id": commit,
    }


@routes.add("GET", "/projects/:id/repository/files/:file/raw", ["read_repository"], ref=str)
def get_raw_file(call):
    return Response(200, read_file(call)[1], {"Content-Type": "text/plain; charset=utf-8"})


@routes.add("GET", "/projects/:id/protected_branches", **PAGED)
def list_protected_branches(call):
    def levels(role):
        return [{"access_level": role, "access_level_description": ROLE_NAMES[role], "user_id": None, "group_id": None}]

    rules = [
        {"id": rule["id"], "name": pattern, "allow_force_push": rule["force"]}
        | {f"{action}_access_levels": levels(rule[action]) for action in ("push", "merge")}
        for pattern, rule in call.project(code=True).protected.items()
    ]
    return call.page(rules, dict)


@routes.add("GET", "/projects/:id/push_rule")
def get_push_rule(call):
    """A Developer is held to the rule, but may not read it."""
    if not call.gitlab.premium:
        raise Refusal.of(404, {"error": "404 Not Found"})
    project = call.project(MAINTAINER)
    identity = {"id": project.id + 1, "project_id": project.id, "created_at": stamp(project.created_at)}
    return Response(200, identity | PUSH_RULE | project.push_rule if project.push_rule else None)


def media_type(upload):
    return mimetypes.guess_type(upload.name)[0] or "application/octet-stream"


def is_embeddable(upload):
    return media_type(upload).startswith(("image/", "video/", "audio/")) and not upload.name.endswith(".svg")


@routes.add("POST", "/projects/:id/uploads", file=Required(File))
def add_upload(call):
    project, file = call.project(), call.params["file"]
    if len(file.content) > UPLOAD_LIMIT:
        raise Refusal(413, "413 Request Entity Too Large")
    name = re.sub(r"[^\w.+-]", "_", file.name.rpartition("/")[2])
    upload = Upload(next(call.gitlab.ids), secrets.token_hex(16), name, file.content, call.user)
    project.uploads.append(upload)
    url, alt = f"/uploads/{upload.secret}/{name}", name.rpartition(".")[0] if is_embeddable(upload) else name
    markdown = f"{'!' * is_embeddable(upload)}[{alt}]({url})"
    return {"id": upload.id, "alt": alt, "url": url, "full_path": f"/-/project/{project.id}{url}", "markdown": markdown}


def find_upload(project, secret, name):
    for upload in project.uploads:
        if (upload.secret, upload.name) == (secret, name):
            return upload
    raise not_found("Upload")


@routes.add("GET", "/projects/:id/uploads/:secret/:name")
def download_upload(call):
    upload = find_upload(call.project(GUEST), call.path["secret"], call.path["name"])
    return Response(200, upload.content, {"Content-Type": "application/octet-stream"})


@routes.add("DELETE", "/projects/:id/uploads/:secret/:name")
def delete_upload(call):
    project = call.project(MAINTAINER)
    project.uploads.remove(find_upload(project, call.path["secret"], call.path["name"]))
    return Response(204)


def serve_web(gitlab, request):
    """What a browser gets that is not signed in. A token does not sign it in."""
    if request.path == "/users/sign_in":
        return Response(200, b"<!DOCTYPE html><title>Sign in</title>", {"Content-Type": "text/html"})
    for project in gitlab.repos:
        place = rf"/(?:-/project/{project.id}|{re.escape(project.name)}(?:/-)?)/uploads/(\w+)/([^/]+)"
        if match := re.fullmatch(place, request.path):
            upload, is_guarded = (
                find_upload(project, *match.groups()),
                project.settings["enforce_auth_checks_on_uploads"],
            )
            if project.shows(None) or (is_embeddable(upload) and not is_guarded):
                return Response(200, upload.content, {"Content-Type": media_type(upload)})
    return Response(302, b"<html>You are being redirected.</html>", {"Location": f"{gitlab.url}/users/sign_in"})
