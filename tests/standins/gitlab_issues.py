"""The GitLab stand-in's routes for issues, events and to-do items, and what issues share with merge requests."""

from datetime import date, datetime

from standins import gitlab_actions
from standins.forge_http import Refusal, Response
from standins.gitlab_accounts import stamp
from standins.gitlab_items import Issue, Note
from standins.gitlab_rest import PAGED, SORT, Required, Routes, bad_parameter, check_length, forbidden, not_found

routes = Routes()
ITEM_LIST = PAGED | {"iids": [int], "author_id": int, "author_username": str, "labels": [str], "search": str}
ITEM_LIST |= {f"{time}_{side}": datetime for time in ("created", "updated") for side in ("after", "before")}
ITEM_LIST |= {"order_by": ("created_at", "updated_at", "title"), "sort": SORT, "scope": ("all",)}
ITEM_FIELDS = {"title": str, "description": str, "labels": [str], "assignee_ids": [int]}
STATE_EVENT = ("close", "reopen")
ACTION_NAMES = {"created": "opened", "commented": "commented on", "merged": "accepted", "reopened": "opened"}
TARGET_TYPES = {"issue": "Issue", "merge_request": "MergeRequest", "note": "Note"}
TODO_ACTIONS = ("assigned", "review_requested", "mentioned", "build_failed", "marked", "directly_addressed")


def open_item(call, writing=False):
    """The issue or merge request that the path names."""
    is_issue = call.path["collection"] == "issues"
    project = call.project(code=not is_issue, writing=writing)
    if not is_issue:
        project.refresh()
    item = call.pick(project.issues if is_issue else project.merge_requests, "iid", "iid")
    if not item.shows(call.user):
        raise not_found()
    return item


def page_of_items(call, items, **tests):
    found = call.where(
        [item for item in items if item.shows(call.user)],
        state=lambda item, state: state in (item.state, "all"),
        iids=lambda item, iids: item.iid in iids,
        author_id=lambda item, number: item.author.id == number,
        author_username=lambda item, name: item.author.username == name,
        labels=lambda item, labels: set(labels) <= set(item.labels),
        search=lambda item, text: text.lower() in f"{item.title}\n{item.description or ''}".lower(),
        created_after=lambda item, time: item.created_at >= time,
        created_before=lambda item, time: item.created_at <= time,
        updated_after=lambda item, time: item.updated_at >= time,
        updated_before=lambda item, time: item.updated_at <= time,
        **tests,
    )
    return call.page(call.ordered(found, "created_at"), lambda item: item.basic_json())


def check_fields(call):
    if "title" in call.params and not call.params["title"].strip():
        raise Refusal(400, {"title": ["can't be blank"]})
    check_length("title", call.params.get("title"), 255)
    check_length("description", call.params.get("description"), 1 << 20)


def users_with(call, name):
    return [user for number in call.params[name] for user in call.gitlab.users.values() if user.id == number]


def set_fields(call, item):
    asked = call.params
    item.title, item.labels = asked.get("title", item.title).strip(), asked.get("labels", item.labels)
    if "assignee_ids" in asked:
        item.assignees = users_with(call, "assignee_ids")
    if "description" in asked:
        before, (item.description, _) = item.description, gitlab_actions.obey(call, item, asked["description"])
        item.notify_mentioned(call.user, item.description, before=before)
    if "state_event" in asked:
        item.set_state(call.user, asked["state_event"])


def update_item(call):
    item = open_item(call, writing=True)
    if not item.may_edit(call.user):
        raise forbidden()
    if not call.params:
        raise bad_parameter(
            "title, description, labels, state_event are missing, at least one parameter must be provided"
        )
    check_fields(call)
    description = item.description
    set_fields(call, item)
    item.updated_at = call.gitlab.time()
    if item.description != description:
        item.announce(call.user, "changed the description")
    return item


@routes.add("GET", "/projects/:id/issues", state=("opened", "closed", "all"), confidential=bool, **ITEM_LIST)
def list_issues(call):
    return page_of_items(call, call.project().issues, confidential=lambda issue, wanted: issue.confidential == wanted)


@routes.add("POST", "/projects/:id/issues", confidential=bool, **ITEM_FIELDS | {"title": Required(str)})
def create_issue(call):
    project = call.project(writing=True)
    check_fields(call)
    issue = Issue(project, call.user, call.params["title"])
    issue.confidential = call.params.get("confidential", False)
    set_fields(call, issue)
    return issue.json()


@routes.add("GET", "/projects/:id/(?P<collection>issues)/:iid")
def get_issue(call):
    return open_item(call).json()


@routes.add("PUT", "/projects/:id/(?P<collection>issues)/:iid", state_event=STATE_EVENT, **ITEM_FIELDS)
def update_issue(call):
    return update_item(call).json()


def target_type(event):
    """A note in a thread or on a diff is not a "Note", even to the filter."""
    return (event.target.type or "Note") if isinstance(event.target, Note) else event.target.kind


def item_of(event):
    return event.target.item if isinstance(event.target, Note) else event.target


def event_json(event):
    item, is_note = item_of(event), isinstance(event.target, Note)
    return {
        "id": event.id,
        "project_id": item.project.id,
        "action_name": ACTION_NAMES.get(event.action, event.action),
        "target_id": event.target.id,
        "target_iid": event.target.id if is_note else item.iid,
        "target_type": target_type(event),
        "target_title": item.title,
        "author_id": event.user.id,
        "author": event.user.json(),
        "author_username": event.user.username,
        "created_at": stamp(event.created_at),
        **({"note": event.target.json()} if is_note else {}),
    }


@routes.add(
    "GET",
    "/projects/:id/events",
    action=("created", "updated", "closed", "reopened", "pushed", "commented", "merged", "approved"),
    target_type=tuple(TARGET_TYPES),
    before=date,
    after=date,
    sort=SORT,
    **PAGED,
)
def list_events(call):
    """`before` and `after` are days, and leave out the day itself."""
    found = call.where(
        [each for each in call.project().events if item_of(each).shows(call.user) and each.target.shows(call.user)],
        action=lambda event, action: event.action == action,
        target_type=lambda event, name: target_type(event) == TARGET_TYPES[name],
        before=lambda event, day: event.created_at.date() < day,
        after=lambda event, day: event.created_at.date() > day,
    )
    return call.page(call.ordered(found), event_json)


def todo_json(todo):
    return {
        "id": todo.id,
        "project": todo.item.project.identity(),
        "author": todo.author.json(),
        "action_name": todo.action,
        "target_type": todo.item.kind,
        "target": todo.item.json(),
        "target_url": todo.item.web_url + (f"#note_{todo.note.id}" if todo.note else ""),
        "body": todo.note.body if todo.note else todo.item.title,
        "state": todo.state,
        "created_at": stamp(todo.created_at),
        "updated_at": stamp(todo.created_at),
    }


def own_todos(call):
    return [todo for todo in call.gitlab.todos if todo.user is call.user and todo.item.shows(call.user)]


@routes.add("GET", "/todos", action=TODO_ACTIONS, state=("pending", "done"), project_id=int, type=str, **PAGED)
def list_todos(call):
    found = call.where(
        [todo for todo in own_todos(call) if todo.state == call.params.get("state", "pending")],
        action=lambda todo, action: todo.action == action,
        project_id=lambda todo, number: todo.item.project.id == number,
        type=lambda todo, kind: todo.item.kind == kind,
    )
    return call.page(call.ordered(found), todo_json)


@routes.add("POST", "/todos/:todo_id/mark_as_done")
def finish_todo(call):
    todo = call.pick(own_todos(call), "todo_id")
    todo.state = "done"
    return todo_json(todo)


@routes.add("POST", "/todos/mark_as_done")
def finish_todos(call):
    for todo in own_todos(call):
        todo.state = "done"
    return Response(204)
