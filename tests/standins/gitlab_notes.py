"""The GitLab stand-in's routes for notes, discussions, draft notes and emoji."""

import re
from collections import namedtuple

from standins import gitlab_actions
from standins.forge_http import Refusal, Response
from standins.gitlab_issues import open_item
from standins.gitlab_items import Award
from standins.gitlab_merges import ONE as MERGE_REQUEST
from standins.gitlab_rest import PAGED, SORT, Required, Routes, forbidden, not_found

routes = Routes()
DraftNote = namedtuple("DraftNote", "id author body position discussion")
ITEM = "/projects/:id/(?P<collection>issues|merge_requests)/:iid"
RANGE_END = {"line_code": str, "type": str, "old_line": int, "new_line": int}
POSITION = dict.fromkeys(["base_sha", "start_sha", "head_sha"], Required(str))
POSITION |= {"position_type": Required(("text", "image", "file")), "old_path": str, "new_path": str}
POSITION |= {"old_line": int, "new_line": int, "line_range": {"start": RANGE_END, "end": RANGE_END}}


def invalid_note(problem):
    return Refusal(400, f"400 Bad request - Note {{{problem}}}")


def diff_lines(patch):
    """The old and new number of each line. An added line has no old one, and a removed line no new one."""
    old = new = 0
    for line in patch.split("\n"):
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
            old, new = int(hunk[1]), int(hunk[2])
        elif line[:1] in (" ", "+", "-"):
            yield (old if line[0] != "+" else None, new if line[0] != "-" else None)
            old, new = old + (line[0] != "+"), new + (line[0] != "-")


def is_in_diff(item, position):
    """An unchanged line needs both of its numbers."""
    base, start, head = (position[f"{name}_sha"] for name in ("base", "start", "head"))
    if not any((base, start, head) == (each.base, each.start, each.head) for each in item.versions):
        return False
    for file in item.project.diffs(base, head, context=1 << 20):
        if all(position.get(side) == file[side] for side in ("old_path", "new_path")):
            lines = position.get("old_line"), position.get("new_line")
            return position["position_type"] != "text" or lines in diff_lines(file["diff"])
    return False


def full_position(position):
    return dict.fromkeys(POSITION) | {"position_type": "text"} | (position or {})


def check_body(body):
    if not body.strip():
        raise invalid_note(':note=>["can\'t be blank"]')
    if len(body) > 1_000_000:
        raise invalid_note(':note=>["is too long (maximum is 1000000 characters)"]')


def write_note(call, item, body, **options):
    """None if there was nothing in it but quick actions."""
    check_body(body)
    text, _ = gitlab_actions.obey(call, item, body)
    return item.add_note(call.user, text, **options) if text else None


def created(note, show=lambda note: note.json()):
    return show(note) if note else Response(202, {"commands_changes": {}, "summary": ["Commands applied"]})


def notes_of(call, item):
    return [note for note in item.notes if note.shows(call.user)]


@routes.add(
    "GET",
    ITEM + "/notes",
    order_by=("created_at", "updated_at"),
    sort=SORT,
    activity_filter=("all_notes", "only_comments", "only_activity"),
    **PAGED,
)
def list_notes(call):
    """The newest come first, and GitLab's own notes and those on the diff are among them."""
    found = call.where(
        notes_of(call, open_item(call)),
        activity_filter=lambda note, kind: kind in ("all_notes", "only_activity" if note.system else "only_comments"),
    )
    return call.page(call.ordered(found, "created_at"))


@routes.add("POST", ITEM + "/notes", body=Required(str), internal=bool, merge_request_diff_head_sha=str)
def create_note(call):
    item = open_item(call, writing=True)
    return created(write_note(call, item, call.params["body"], internal=call.params.get("internal", False)))


@routes.add("GET", ITEM + "/notes/:note_id")
def get_note(call):
    return call.pick(notes_of(call, open_item(call)), "note_id").json()


def own_note(call):
    note = call.pick(notes_of(call, open_item(call, writing=True)), "note_id")
    if note.author is not call.user or note.system:
        raise forbidden()
    return note


@routes.add("PUT", ITEM + "/notes/:note_id", body=Required(str))
def update_note(call):
    note = own_note(call)
    check_body(call.params["body"])
    before, (note.body, _) = note.body, gitlab_actions.obey(call, note.item, call.params["body"])
    note.updated_at = call.gitlab.time()
    note.item.notify_mentioned(call.user, note.body, note, before)
    return note.json()


@routes.add("DELETE", ITEM + "/notes/:note_id")
def delete_note(call):
    note = own_note(call)
    project = note.item.project
    note.item.notes.remove(note)
    project.events[:] = [event for event in project.events if event.target is not note]
    call.gitlab.todos[:] = [todo for todo in call.gitlab.todos if todo.note is not note]
    return Response(204)


def discussions_of(call, item):
    found = {}
    for note in notes_of(call, item):
        found.setdefault(note.discussion, []).append(note)
    return found


def discussion_json(notes):
    return {"id": notes[0].discussion, "individual_note": not notes[0].type, "notes": [note.json() for note in notes]}


def find_discussion(call, item, name):
    if notes := discussions_of(call, item).get(name):
        return notes
    raise not_found("Discussion")


def start_discussion(call, item, body, position):
    place = {"type": "DiffNote", "position": full_position(position)} if position else {"type": "DiscussionNote"}
    return write_note(call, item, body, **place)


def reply(call, item, name, body):
    """A reply turns a plain comment into a thread."""
    first = find_discussion(call, item, name)[0]
    if first.system:
        raise Refusal(400, "400 Bad request - Replies to system notes are not allowed.")
    first.type = first.type or "DiscussionNote"
    return write_note(
        call, item, body, type=first.type, discussion=name, position=first.position, internal=first.internal
    )


@routes.add("GET", ITEM + "/discussions", **PAGED)
def list_discussions(call):
    return call.page(list(discussions_of(call, open_item(call)).values()), discussion_json)


@routes.add("POST", ITEM + "/discussions", body=Required(str), position=POSITION)
def create_discussion(call):
    item, position = open_item(call, writing=True), call.params.get("position")
    if position and not is_in_diff(item, position):
        raise invalid_note(':line_code=>["can\'t be blank", "must be a valid line code"]')
    return created(start_discussion(call, item, call.params["body"], position), lambda note: discussion_json([note]))


@routes.add("GET", ITEM + "/discussions/:discussion")
def get_discussion(call):
    return discussion_json(find_discussion(call, open_item(call), call.path["discussion"]))


@routes.add("POST", ITEM + "/discussions/:discussion/notes", body=Required(str))
def add_to_discussion(call):
    return created(reply(call, open_item(call, writing=True), call.path["discussion"], call.params["body"]))


@routes.add("PUT", MERGE_REQUEST + "/discussions/:discussion", resolved=Required(bool))
def resolve_discussion(call):
    item = open_item(call, writing=True)
    notes = find_discussion(call, item, call.path["discussion"])
    if not (notes[0].resolvable and item.may_edit(call.user)):
        raise forbidden()
    for note in notes:
        note.resolved_by, note.updated_at = call.user if call.params["resolved"] else None, call.gitlab.time()
    return discussion_json(notes)


def draft_json(item, draft):
    identity = {"id": draft.id, "author_id": draft.author.id, "merge_request_id": item.id}
    place = {"discussion_id": draft.discussion, "commit_id": None, "position": full_position(draft.position)}
    return identity | place | {"note": draft.body, "resolve_discussion": False}


def own_drafts(call, item):
    return [draft for draft in item.draft_notes if draft.author is call.user]


@routes.add("GET", MERGE_REQUEST + "/draft_notes", **PAGED)
def list_drafts(call):
    """It has no pages."""
    item = open_item(call)
    return [draft_json(item, draft) for draft in own_drafts(call, item)]


@routes.add(
    "POST", MERGE_REQUEST + "/draft_notes", note=Required(str), in_reply_to_discussion_id=str, position=POSITION
)
def create_draft(call):
    item, asked = open_item(call, writing=True), call.params
    if not asked["note"].strip():
        raise Refusal(400, {"note": ["can't be blank"]})
    place = asked.get("position"), asked.get("in_reply_to_discussion_id")
    item.draft_notes.append(DraftNote(next(call.gitlab.ids), call.user, asked["note"], *place))
    return draft_json(item, item.draft_notes[-1])


@routes.add("DELETE", MERGE_REQUEST + "/draft_notes/:draft_id")
def delete_draft(call):
    item = open_item(call)
    item.draft_notes.remove(call.pick(own_drafts(call, item), "draft_id"))
    return Response(204)


def publish(call, item, drafts):
    """Only now do quick actions run, and a note on a line that is not in the diff is lost without a word."""
    for draft in drafts:
        item.draft_notes.remove(draft)
        if draft.discussion:
            reply(call, item, draft.discussion, draft.body)
        elif draft.position and not is_in_diff(item, draft.position):
            call.gitlab.violations.append(f"a draft note was lost, as its place is not in the diff: {draft.position}")
        else:
            start_discussion(call, item, draft.body, draft.position)
    return Response(204)


@routes.add("PUT", MERGE_REQUEST + "/draft_notes/:draft_id/publish")
def publish_draft(call):
    item = open_item(call, writing=True)
    return publish(call, item, [call.pick(own_drafts(call, item), "draft_id")])


@routes.add("POST", MERGE_REQUEST + "/draft_notes/bulk_publish")
def publish_drafts(call):
    item = open_item(call, writing=True)
    return publish(call, item, own_drafts(call, item))


def awardable(call, writing=False):
    item = open_item(call, writing)
    return call.pick(notes_of(call, item), "note_id") if "note_id" in call.path else item


def award_json(award):
    return {"id": award.id, "name": award.name, "user": award.user.json()}


@routes.add("GET", ITEM + "/award_emoji", **PAGED)
@routes.add("GET", ITEM + "/notes/:note_id/award_emoji", **PAGED)
def list_awards(call):
    return call.page(awardable(call).awards, award_json)


@routes.add("POST", ITEM + "/award_emoji", name=Required(str))
@routes.add("POST", ITEM + "/notes/:note_id/award_emoji", name=Required(str))
def add_award(call):
    awards = awardable(call, writing=True).awards
    if any((award.name, award.user) == (call.params["name"], call.user) for award in awards):
        raise not_found("Award Emoji Name has already been taken")
    awards.append(Award(next(call.gitlab.ids), call.params["name"], call.user))
    return award_json(awards[-1])
