"""GitLab on loopback: REST API v4, git over HTTP and LFS, written from GitLab's documentation and source.

    project = gitlab.add_repo("acme/web/shop", {"README.md": "# Shop\\n"})   # a harness Remote
    thimble = new_thimble(gitlab.env).start()
    thimble.grant("acme/web/shop")
    gitlab.api("POST", f"/projects/{project.id}/merge_requests/1/notes", "maria", body="Why?")

Switches: new_token(), rename(), fork(), premium, page_limit, requests_left, clock_offset_s, the attributes of Project,
Group and Token, and `intercept`.
Seen: `requests`, `effects` (whatever merged, approved or started a pipeline, and each quick action and push option),
and `violations`, which the fixture requires empty: an unknown route or parameter, or an effect of Thimble's token.
"""

import itertools
import json
import secrets
from collections import namedtuple
from datetime import UTC, datetime, timedelta
from email.message import Message

from standins import gitlab_ci, gitlab_git, gitlab_issues, gitlab_merges, gitlab_notes, gitlab_projects, gitlab_rest
from standins.forge_http import ForgeServer, Refusal, Request
from standins.gitlab_accounts import DEVELOPER, GUEST, MAINTAINER, OWNER, PLANNER, REPORTER, Group, Token, User
from standins.gitlab_project import Project

__all__ = ["DEVELOPER", "GUEST", "MAINTAINER", "OWNER", "PLANNER", "REPORTER", "GitLab"]

ROUTES = [
    each for part in (gitlab_projects, gitlab_merges, gitlab_issues, gitlab_notes, gitlab_ci) for each in part.routes
]
Effect = namedtuple("Effect", "kind username detail")


class GitLab(ForgeServer):
    def __init__(self, folder):
        super().__init__(folder)
        self.api_url = self.url + "/api/v4"
        # One series for everything, far from any iid, so that no number fits where another was meant.
        self.ids = itertools.count(5_000_000_001)
        self.users, self.groups, self.tokens = {}, {}, {}
        self.effects, self.todos = [], []
        self.premium = True  # False has no push rules, and one reviewer for a merge request
        self.page_limit = 100
        self.requests_left = 2000
        self.bot = self.user("thimble-bot")
        self.token = self.new_token().value
        self.env = self.env_of(self.tokens[self.token])
        self.start()

    def time(self):
        now = datetime.fromtimestamp(self.now(), UTC)
        return now.replace(microsecond=now.microsecond // 1000 * 1000)

    def user(self, username):
        """Makes the account at its first use."""
        with self.lock:
            if username not in self.users:
                self.users[username] = User(self, username)
            return self.users[username]

    def group(self, path):
        """Makes it at its first use. The bot is a Developer of each top-level group, but not of a user's namespace."""
        with self.lock:
            if path.lower() not in self.groups:
                parent = path.rpartition("/")[0]
                group = self.groups[path.lower()] = Group(self, path, self.group(parent) if parent else None)
                if not parent:
                    group.members = {path: OWNER} if group.is_personal else {self.bot.username: DEVELOPER}
            return self.groups[path.lower()]

    def new_token(self, scopes=("api",), owner=None, role=DEVELOPER, days=365):
        """One for Thimble. `owner` is a username, or a Project or Group, which gets a bot user in that `role`."""
        if isinstance(owner, Project | Group):
            user = self.user(f"{type(owner).__name__.lower()}_{owner.id}_bot_{secrets.token_hex(16)}")
            user.is_bot, user.name, owner.members[user.username] = True, "Thimble", role
        else:
            user = self.user(owner) if owner else self.bot
        token = Token(self, user, list(scopes), self.time().date() + timedelta(days))
        self.tokens[token.value] = token
        return token

    def token_of(self, username):
        """A person's own, which may merge and approve."""
        user = self.user(username)
        if not user.own_token:
            user.own_token = self.new_token(owner=username, days=10_000)
        return user.own_token.value

    def env_of(self, token):
        return {"THIMBLE_FORGE": "gitlab", "THIMBLE_FORGE_URL": self.url, "THIMBLE_FORGE_TOKEN": token.value}

    def secrets(self):
        """Every credential that Thimble was ever given."""
        return [value for token in list(self.tokens.values()) for value in (token.value, token.lfs_secret)]

    def add_repo(self, name, files=None, branch="main"):
        """With no files it is empty."""
        project = Project(self, name, files, branch)
        with self.lock:
            self.repos.append(project)
            self.former_names.pop(name.lower(), None)
        return project

    def rename(self, project, name):
        """Under another group, this is a transfer."""
        with self.lock:
            self.former_names[project.name.lower()] = project
            project.move(name)

    def fork(self, project, name):
        self.user(name.partition("/")[0])
        fork = self.add_repo(name, None, project.branch)
        fork.forked_from = project
        fork.git("fetch", "-q", str(project.path), "refs/heads/*:refs/heads/*")
        fork.developer("pull", "-q", "origin", project.branch)
        return fork

    def api(self, method, path, user="maria", **body):
        """What a person does. It is not among `requests`, and must succeed."""
        headers = Message()
        headers["PRIVATE-TOKEN"], headers["Content-Type"] = self.token_of(user), "application/json"
        request = Request(method, "/api/v4" + path, headers, json.dumps(body).encode() if body else b"")
        try:
            with self.lock:
                response = gitlab_rest.dispatch(self, request, ROUTES)
        except Refusal as refusal:
            raise AssertionError(f"{method} {path}: {refusal.response.status} {refusal.response.body}") from None
        return json.loads(response.body or "null")

    def record(self, token, kind, detail):
        self.effects.append(Effect(kind, token.user.username, detail))
        if token is not token.user.own_token:
            self.violations.append(f"Thimble's token caused a {kind}: {detail}")

    def route(self, request):
        if request.path.startswith("/api/"):
            with self.lock:
                return gitlab_rest.serve(self, request, ROUTES)
        return gitlab_git.serve(self, request) or gitlab_projects.serve_web(self, request)
