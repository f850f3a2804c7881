"""The GitLab stand-in's issues and merge requests, and the notes, events and to-do items that come of them."""

import re
import secrets
from collections import namedtuple
from dataclasses import dataclass
from datetime import timedelta

from standins.gitlab_accounts import DEVELOPER, PLANNER, shown, stamp

DRAFT = re.compile(r"(\s*(\[draft\]|\(draft\)|draft:)\s*)+", re.I)
MENTION = re.compile(r"(?<![\w@/])@([\w.-]*\w)")
UNREAD = re.compile(r"^```.*?^```|`[^`]*`|^>[^\n]*", re.M | re.S)  # where a name mentions nobody

Event = namedtuple("Event", "id action user target created_at")
Version = namedtuple("Version", "id base start head created_at")
Award = namedtuple("Award", "id name user")


@dataclass(eq=False)
class Todo:
    id: int
    user: object
    action: str
    author: object
    item: object
    note: object
    created_at: object
    state: str = "pending"


class Note:
    """`type` is None for a plain comment, "DiscussionNote" in a thread, or "DiffNote" with a `position`."""

    def __init__(self, item, author, body, type=None, discussion=None, position=None, system=False, internal=False):
        self.item, self.id, self.author, self.body = item, next(item.gitlab.ids), author, body
        self.type, self.discussion, self.position = type, discussion or secrets.token_hex(20), position
        self.system, self.internal, self.resolved_by, self.awards = system, internal, None, []
        self.created_at = self.updated_at = item.gitlab.time()

    @property
    def resolvable(self):
        return bool(self.type) and not self.system and self.item.kind == "MergeRequest"

    def shows(self, user):
        return not self.internal or self.item.project.role_of(user) >= PLANNER

    def json(self):
        resolution = {"resolved": bool(self.resolved_by), "resolved_by": shown(self.resolved_by)}
        return {
            "id": self.id,
            "type": self.type,
            "body": self.body,
            "author": self.author.json(),
            "created_at": stamp(self.created_at),
            "updated_at": stamp(self.updated_at),
            "system": self.system,
            "noteable_id": self.item.id,
            "noteable_iid": self.item.iid,
            "noteable_type": self.item.kind,
            "project_id": self.item.project.id,
            **({"commit_id": None, "position": self.position} if self.position else {}),
            "resolvable": self.resolvable,
            **(resolution if self.resolvable else {}),
            "confidential": self.internal,
            "internal": self.internal,
            "commands_changes": {},
        }


class Item:
    """Issues and merge requests are numbered apart, so a project may have both #1 and !1."""

    def __init__(self, project, siblings, author, title):
        self.project, self.gitlab, self.author, self.title = project, project.gitlab, author, title.strip()
        self.id, self.iid = next(self.gitlab.ids), len(siblings) + 1
        self.description, self.state, self.labels, self.assignees = None, "opened", [], []
        self.notes, self.awards = [], []
        self.created_at = self.updated_at = self.gitlab.time()
        siblings.append(self)
        self.add_event("created", author, self)

    @property
    def web_url(self):
        return f"{self.project.web_url}/-/{self.collection}/{self.iid}"

    def add_event(self, action, user, target):
        self.project.events.append(Event(next(self.gitlab.ids), action, user, target, self.gitlab.time()))

    def add_todo(self, user, action, author, note=None):
        if self.shows(user) and (not note or note.shows(user)):
            self.gitlab.todos.append(Todo(next(self.gitlab.ids), user, action, author, self, note, self.gitlab.time()))

    def notify_mentioned(self, author, text, note=None, before=None):
        """An edit tells only those whom the text `before` did not name."""
        now, earlier = (
            {name.lower() for name in MENTION.findall(UNREAD.sub("", each or ""))} for each in (text, before)
        )
        for user in list(self.gitlab.users.values()):
            if user.username.lower() in now - earlier:
                is_first = text.lower().startswith("@" + user.username.lower())
                self.add_todo(user, "directly_addressed" if is_first else "mentioned", author, note)

    def add_note(self, author, body, **options):
        note = Note(self, author, body, **options)
        self.notes.append(note)
        # GitLab lets notes touch `updated_at` once a minute at most.
        if note.created_at - self.updated_at > timedelta(minutes=1):
            self.updated_at = note.created_at
        if not note.system:
            self.add_event("commented", author, note)
            # To comment is to have dealt with every to-do item about it.
            for todo in self.gitlab.todos:
                if (todo.item, todo.user) == (self, author):
                    todo.state = "done"
            self.notify_mentioned(author, body, note)
        return note

    def announce(self, user, text):
        self.add_note(user, text, system=True)
        self.updated_at = self.gitlab.time()

    def set_state(self, user, event):
        old, new, action = ("opened", "closed", "closed") if event == "close" else ("closed", "opened", "reopened")
        if self.state == old:
            self.state, self.updated_at = new, self.gitlab.time()
            self.add_event(action, user, self)

    def basic_json(self):
        reference = f"{self.sigil}{self.iid}"
        return {
            "id": self.id,
            "iid": self.iid,
            "project_id": self.project.id,
            "title": self.title,
            "description": self.description,
            "state": self.state,
            "created_at": stamp(self.created_at),
            "updated_at": stamp(self.updated_at),
            "closed_at": stamp(self.updated_at) if self.state == "closed" else None,
            "author": self.author.json(),
            "assignees": [user.json() for user in self.assignees],
            "labels": self.labels,
            "milestone": None,
            "user_notes_count": sum(not note.system for note in self.notes),
            "upvotes": 0,
            "downvotes": 0,
            "discussion_locked": None,
            "references": {"short": reference, "relative": reference, "full": self.project.name + reference},
            "web_url": self.web_url,
        }


class Issue(Item):
    kind, collection, sigil = "Issue", "issues", "#"

    def __init__(self, project, author, title):
        super().__init__(project, project.issues, author, title)
        self.confidential = False

    def shows(self, user):
        is_insider = user is self.author or self.project.role_of(user) >= PLANNER
        return self.project.shows(user) and (is_insider or not self.confidential)

    def may_edit(self, user):
        return user is self.author or self.project.role_of(user) >= PLANNER

    def basic_json(self):
        return super().basic_json() | {"confidential": self.confidential, "type": "ISSUE", "issue_type": "issue"}

    def json(self):
        return self.basic_json()


class MergeRequest(Item):
    kind, collection, sigil = "MergeRequest", "merge_requests", "!"

    def __init__(self, project, author, title, source, source_branch, target_branch):
        super().__init__(project, project.merge_requests, author, title)
        self.source, self.source_branch, self.target_branch = source, source_branch, target_branch
        self.reviewers = {}  # each User's state
        self.approvers, self.versions, self.draft_notes = [], [], []
        self.remove_source_branch = self.merged_by = self.merge_commit = self.tips = None
        self.squash = self.allow_collaboration = False
        project.refresh()

    @property
    def draft(self):
        return bool(DRAFT.match(self.title))

    @property
    def sha(self):
        return self.versions[-1].head

    def shows(self, user):
        return self.project.shows_code(user)

    def may_edit(self, user):
        return user is self.author or self.project.role_of(user) >= DEVELOPER

    def set_draft(self, wanted):
        self.title = "Draft: " * wanted + (DRAFT.sub("", self.title, count=1) if self.draft else self.title)

    def follow(self, head, start):
        """Takes note of where its two branches now are."""
        project = self.project
        if not (head and start):
            return self.set_state(self.author, "close")
        if self.tips == (head, start):
            return
        self.tips = head, start
        project.git("fetch", "-q", str(self.source.path), f"+{head}:refs/merge-requests/{self.iid}/head")
        base = project.git("merge-base", head, start).strip()
        tree = project.attempt("merge-tree", "--write-tree", start, head)
        self.merged_tree = tree and tree.decode().strip()  # None if they conflict
        if self.versions and base == head == self.sha != self.versions[-1].base:
            self.state = "merged"
        elif not self.versions or head != self.sha:
            if self.versions:
                count = int(project.git("rev-list", "--count", f"{self.sha}..{head}"))
                self.announce(self.author, f"added {count} commit{'s' * (count != 1)}")
            self.versions.append(Version(next(self.gitlab.ids), base, start, head, self.gitlab.time()))

    def pipelines(self):
        """Its own come before its branch's, and then the newest first."""
        refs = [f"refs/merge-requests/{self.iid}/{end}" for end in ("head", "merge")]
        found = [
            each
            for project in {self.project, self.source}
            for each in project.pipelines
            if each.source != "parent_pipeline"
            and (each.ref in refs or (project, each.ref) == (self.source, self.source_branch))
        ]
        return sorted(found, key=lambda each: (each.ref in refs, each.id), reverse=True)

    def head_pipeline(self):
        """Until the head has a pipeline, it is still that of an older commit."""
        found, since = self.pipelines(), self.versions[-1].created_at
        current = (
            each for each in found if each.sha == self.sha or (each.ref.endswith("/merge") and each.created_at >= since)
        )
        return next(current, found[0] if found else None)

    def obstacle(self):
        """What stops a merge, as `detailed_merge_status` words it."""
        obstacles = {
            "not_open": self.state != "opened",
            "draft_status": self.draft,
            "requested_changes": self.gitlab.premium and "requested_changes" in self.reviewers.values(),
            "commits_status": self.versions[-1].base == self.sha,
            "conflict": not self.merged_tree,
        }
        return next((name for name, holds in obstacles.items() if holds), None)

    def merge(self, user, squash=False, remove_branch=False):
        head, start = self.tips
        parents = ["-p", start] + ([] if squash or self.squash else ["-p", head])
        message = f"Merge branch '{self.source_branch}' into '{self.target_branch}'"
        self.merge_commit = self.project.git("commit-tree", self.merged_tree, *parents, "-m", message).strip()
        self.project.git("update-ref", f"refs/heads/{self.target_branch}", self.merge_commit)
        self.state, self.merged_by, self.updated_at = "merged", user, self.gitlab.time()
        self.add_event("merged", user, self)
        if remove_branch:
            self.source.git("update-ref", "-d", f"refs/heads/{self.source_branch}")

    def set_reviewers(self, by, users):
        """Whoever cannot see it is dropped without a word."""
        users = [user for user in users if self.shows(user)][: None if self.gitlab.premium else 1]
        for user in users:
            if user not in self.reviewers:
                self.announce(by, f"requested review from @{user.username}")
                self.add_todo(user, "review_requested", by)
        self.reviewers = {user: self.reviewers.get(user, "unreviewed") for user in users}

    def set_verdict(self, user, state):
        """`state` is "approved", "unapproved", "requested_changes" or "reviewed"."""
        if user in self.reviewers:
            self.reviewers[user] = state
        if state != "reviewed":
            self.approvers = [each for each in self.approvers if each is not user] + [user] * (state == "approved")
        if state == "approved":
            self.add_event("approved", user, self)
        texts = {"requested_changes": "requested changes", "reviewed": "left review comments"}
        self.announce(user, texts.get(state, f"{state} this merge request"))

    def basic_json(self):
        """As a list has it: without its pipeline and `diff_refs`."""
        return super().basic_json() | {
            "merged_by": shown(self.merged_by),
            "merge_user": shown(self.merged_by),
            "merged_at": stamp(self.updated_at) if self.state == "merged" else None,
            "source_branch": self.source_branch,
            "target_branch": self.target_branch,
            "source_project_id": self.source.id,
            "target_project_id": self.project.id,
            "reviewers": [user.json() for user in self.reviewers],
            "draft": self.draft,
            "work_in_progress": self.draft,
            "merge_when_pipeline_succeeds": False,
            "merge_status": "can_be_merged" if self.merged_tree else "cannot_be_merged",
            "detailed_merge_status": self.obstacle() or "mergeable",
            "has_conflicts": not self.merged_tree,
            "blocking_discussions_resolved": True,
            "sha": self.sha,
            "merge_commit_sha": self.merge_commit,
            "squash_commit_sha": None,
            "squash": self.squash,
            "force_remove_source_branch": self.remove_source_branch,
            **({"allow_collaboration": self.allow_collaboration} if self.source is not self.project else {}),
        }

    def json(self):
        version = self.versions[-1]
        return self.basic_json() | {
            "head_pipeline": shown(self.head_pipeline()),
            "diff_refs": {"base_sha": version.base, "head_sha": version.head, "start_sha": version.start},
            "merge_error": None,
        }
