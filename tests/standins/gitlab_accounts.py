"""The GitLab stand-in's users, groups and access tokens."""

import secrets
from datetime import datetime

NO_ONE, GUEST, PLANNER, REPORTER, DEVELOPER, MAINTAINER, OWNER = 0, 10, 15, 20, 30, 40, 50


def stamp(time: datetime | None):
    return time and time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def shown(thing):
    return thing and thing.json()


class User:
    def __init__(self, gitlab, username):
        self.gitlab, self.id, self.username, self.name = gitlab, next(gitlab.ids), username, username.title()
        self.is_bot, self.state, self.own_token = False, "active", None
        self.keys = []  # each {"key": ..., "usage_type": "auth", "signing" or "auth_and_signing"}

    @property
    def email(self):
        return f"{self.username}@{'noreply.127.0.0.1' if self.is_bot else 'example.test'}"

    @property
    def private_commit_email(self):
        return f"{self.id}-{self.username}@users.noreply.127.0.0.1"

    def json(self):
        return {
            "id": self.id,
            "username": self.username,
            "public_email": None,
            "name": self.name,
            "state": self.state,
            "locked": False,
            "avatar_url": None,
            "web_url": f"{self.gitlab.url}/{self.username}",
        }


class Group:
    """Or a user's own namespace. `members` has a role by username."""

    def __init__(self, gitlab, path, parent):
        self.gitlab, self.id, self.path, self.parent = gitlab, next(gitlab.ids), path, parent
        self.is_personal, self.members = path in gitlab.users, {}

    def role_of(self, user):
        return max(self.members.get(user.username, NO_ONE), self.parent.role_of(user) if self.parent else NO_ONE)

    def holds(self, group):
        return group is self or bool(group.parent and self.holds(group.parent))

    def json(self):
        name = self.path.rpartition("/")[2]
        return {
            "id": self.id,
            "name": name.title(),
            "path": name,
            "kind": "user" if self.is_personal else "group",
            "full_path": self.path,
            "parent_id": self.parent and self.parent.id,
            "avatar_url": None,
            "web_url": f"{self.gitlab.url}/{'' if self.is_personal else 'groups/'}{self.path}",
        }


class Token:
    def __init__(self, gitlab, user, scopes, expires_at):
        self.gitlab, self.id, self.user, self.scopes = gitlab, next(gitlab.ids), user, scopes
        self.value, self.lfs_secret = "glpat" + "-" + secrets.token_hex(10), secrets.token_hex(20)
        self.created_at, self.expires_at, self.revoked = gitlab.time(), expires_at, False

    @property
    def is_expired(self):
        """It ends as its day begins, in UTC."""
        return bool(self.expires_at and self.expires_at <= self.gitlab.time().date())

    def has(self, *scopes):
        return any(scope in self.scopes for scope in scopes)

    def json(self):
        return {
            "id": self.id,
            "name": "thimble",
            "revoked": self.revoked,
            "created_at": stamp(self.created_at),
            "description": None,
            "scopes": self.scopes,
            "user_id": self.user.id,
            "last_used_at": stamp(self.created_at),
            "active": not (self.revoked or self.is_expired),
            "expires_at": self.expires_at and self.expires_at.isoformat(),
        }
