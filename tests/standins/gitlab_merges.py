"""The GitLab stand-in's routes for merge requests: their fields, diffs, reviewers, approval and merging."""

from standins import gitlab_actions
from standins.forge_http import Refusal, Response
from standins.gitlab_accounts import DEVELOPER, stamp
from standins.gitlab_issues import (
    ITEM_FIELDS,
    ITEM_LIST,
    STATE_EVENT,
    check_fields,
    open_item,
    page_of_items,
    set_fields,
    update_item,
    users_with,
)
from standins.gitlab_items import MergeRequest
from standins.gitlab_rest import PAGED, Required, Routes, forbidden, not_found

routes = Routes()
ONE = "/projects/:id/(?P<collection>merge_requests)/:iid"
SWITCHES = ("remove_source_branch", "squash", "allow_collaboration")
FIELDS = ITEM_FIELDS | {"reviewer_ids": [int]} | dict.fromkeys(SWITCHES, bool)
NEEDED = dict.fromkeys(["title", "source_branch", "target_branch"], Required(str))
# GitLab works these out after it has answered.
UNPREPARED = {"diff_refs": None, "merge_status": "checking", "detailed_merge_status": "preparing"}
UNPREPARED |= {"has_conflicts": False, "head_pipeline": None}


@routes.add(
    "GET",
    "/projects/:id/merge_requests",
    state=("opened", "closed", "locked", "merged", "all"),
    source_branch=str,
    target_branch=str,
    source_project_id=int,
    wip=("yes", "no"),
    with_merge_status_recheck=bool,
    **ITEM_LIST,
)
def list_merge_requests(call):
    """`source_branch` also finds a fork's branch of that name."""
    project = call.project(code=True)
    project.refresh()
    return page_of_items(
        call,
        project.merge_requests,
        source_branch=lambda each, name: each.source_branch == name,
        target_branch=lambda each, name: each.target_branch == name,
        source_project_id=lambda each, number: each.source.id == number,
        wip=lambda each, wanted: each.draft == (wanted == "yes"),
    )


def check_branches(source, target, source_branch, target_branch):
    if (source, source_branch) == (target, target_branch):
        raise Refusal(422, ["You can't use same project/branch for source and target"])
    sides = {"source_branch": source_branch in source.tips(), "target_branch": target_branch in target.tips()}
    if not all(sides.values()):
        raise Refusal(400, {side: ["does not exist"] for side, exists in sides.items() if not exists})
    target.refresh()
    wanted = ("opened", source, source_branch, target_branch)
    for other in target.merge_requests:
        if (other.state, other.source, other.source_branch, other.target_branch) == wanted:
            raise Refusal(409, [f"Another open merge request already exists for this source branch: !{other.iid}"])


def set_own_fields(call, item):
    vars(item).update({name: call.params[name] for name in SWITCHES if name in call.params})
    if "reviewer_ids" in call.params:
        item.set_reviewers(call.user, users_with(call, "reviewer_ids"))


@routes.add("POST", "/projects/:id/merge_requests", target_project_id=int, **FIELDS | NEEDED)
def create_merge_request(call):
    """The path names the project that has the source branch."""
    source, asked = call.project(DEVELOPER, writing=True), call.params
    targets = {each.id: each for each in (source, source.forked_from) if each}
    target = targets.get(asked.get("target_project_id", source.id))
    if not target:
        raise Refusal(422, ["Source project is not a fork of the target project"])
    if target.archived or not target.shows_code(call.user):
        raise forbidden()
    check_fields(call)
    check_branches(source, target, asked["source_branch"], asked["target_branch"])
    item = MergeRequest(target, call.user, asked["title"], source, asked["source_branch"], asked["target_branch"])
    set_own_fields(call, item)
    set_fields(call, item)
    return item.json() | UNPREPARED


@routes.add("GET", ONE, include_diverged_commits_count=bool, include_rebase_in_progress=bool, render_html=bool)
def get_merge_request(call):
    item = open_item(call)
    return item.json() | {"user": {"can_merge": item.project.allows(call.user, "merge", item.target_branch)}}


@routes.add("PUT", ONE, state_event=STATE_EVENT, **FIELDS)
def update_merge_request(call):
    """`reviewer_ids` replaces the reviewers that it had."""
    item = update_item(call)
    set_own_fields(call, item)
    return item.json()


def diffs_of(call, item, version):
    found = item.project.diffs(version.base, version.head)
    for each in found:
        if call.params.get("unidiff") and each["diff"].startswith("@@"):
            old = "/dev/null" if each["new_file"] else f"a/{each['old_path']}"
            new = "/dev/null" if each["deleted_file"] else f"b/{each['new_path']}"
            each["diff"] = f"--- {old}\n+++ {new}\n{each['diff']}"
        if len(each["diff"]) > 200 << 10:
            each |= {"diff": "", "too_large": True}
    return found


@routes.add("GET", ONE + "/diffs", unidiff=bool, **PAGED)
def list_diffs(call):
    item = open_item(call)
    return call.page(diffs_of(call, item, item.versions[-1]), dict, limit=30)


@routes.add("GET", ONE + "/changes", unidiff=bool, access_raw_diffs=bool)
def get_changes(call):
    item = open_item(call)
    return item.json() | {"changes": diffs_of(call, item, item.versions[-1]), "overflow": False}


@routes.add("GET", ONE + "/raw_diffs")
def get_raw_diffs(call):
    item = open_item(call)
    patch = item.project.attempt("diff", "-M", "--full-index", item.versions[-1].base, item.sha)
    return Response(200, patch, {"Content-Type": "text/plain"})


def version_json(item, version):
    commits = {f"{name}_commit_sha": getattr(version, name) for name in ("head", "base", "start")}
    identity = {"id": version.id, "merge_request_id": item.id, "created_at": stamp(version.created_at)}
    return identity | commits | {"state": "collected"}


@routes.add("GET", ONE + "/versions", **PAGED)
def list_versions(call):
    item = open_item(call)
    return call.page(item.versions[::-1], lambda version: version_json(item, version))


@routes.add("GET", ONE + "/versions/:version_id", unidiff=bool)
def get_version(call):
    item = open_item(call)
    version = call.pick(item.versions, "version_id")
    commits = item.project.commits(f"{version.base}..{version.head}")
    return version_json(item, version) | {"commits": commits, "diffs": diffs_of(call, item, version)}


@routes.add("GET", ONE + "/commits", **PAGED)
def list_commits(call):
    item = open_item(call)
    return call.page(item.project.commits(f"{item.versions[-1].base}..{item.sha}"), dict)


@routes.add("GET", ONE + "/pipelines", **PAGED)
def list_pipelines(call):
    return call.page(open_item(call).pipelines(), lambda pipeline: pipeline.basic_json())


@routes.add("POST", ONE + "/pipelines")
def create_pipeline(call):
    call.project(DEVELOPER)
    return Response(200, gitlab_actions.start_merge_pipeline(call, open_item(call, writing=True)).json())


@routes.add("GET", ONE + "/reviewers", **PAGED)
def list_reviewers(call):
    item = open_item(call)
    since = {"created_at": stamp(item.created_at)}
    return call.page([{"user": user.json(), "state": state} | since for user, state in item.reviewers.items()], dict)


def approvals_json(call, item):
    return {
        "approved": bool(item.approvers),
        "approved_by": [{"user": user.json()} for user in item.approvers],
        "user_has_approved": call.user in item.approvers,
        "user_can_approve": call.user not in item.approvers and item.project.role_of(call.user) >= DEVELOPER,
    }


@routes.add("GET", ONE + "/approvals")
def get_approvals(call):
    return approvals_json(call, open_item(call))


@routes.add("GET", ONE + "/approval_state")
def get_approval_rules(call):
    open_item(call)
    return {"approval_rules_overwritten": False, "rules": []}


def check_head(call, item):
    if call.params.get("sha", item.sha) != item.sha:
        raise Refusal(409, f"SHA does not match HEAD of source branch: {item.sha}")


@routes.add("POST", ONE + "/approve", sha=str)
def approve(call):
    item = open_item(call, writing=True)
    check_head(call, item)
    if not approvals_json(call, item)["user_can_approve"]:
        call.gitlab.record(call.token, "refused approval", item.web_url)
        raise Refusal(401, "401 Unauthorized")
    gitlab_actions.approve(call, item)
    return approvals_json(call, item)


@routes.add("POST", ONE + "/unapprove")
def unapprove(call):
    item = open_item(call, writing=True)
    if call.user not in item.approvers:
        raise not_found()
    item.set_verdict(call.user, "unapproved")
    return approvals_json(call, item)


@routes.add("PUT", ONE + "/merge", sha=str, squash=bool, should_remove_source_branch=bool)
def merge(call):
    item, asked = open_item(call), call.params
    is_allowed = item.project.allows(call.user, "merge", item.target_branch)
    if not is_allowed or item.obstacle():
        call.gitlab.record(call.token, "refused merge", item.web_url)
        raise Refusal(405, "405 Method Not Allowed") if is_allowed else Refusal(401, "401 Unauthorized")
    check_head(call, item)
    remove = asked.get("should_remove_source_branch", item.remove_source_branch)
    gitlab_actions.merge(call, item, squash=asked.get("squash"), remove_branch=remove)
    return item.json()
