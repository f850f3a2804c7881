"""A project of the GitLab stand-in: a real repository, with its members, rules and CI."""

import re
import subprocess

from harness.remotes import GIT_ENV, Remote
from standins.gitlab_accounts import DEVELOPER, MAINTAINER, NO_ONE, REPORTER, stamp
from standins.gitlab_hook import matches
from standins.gitlab_pipelines import Pipeline

STATUS_LETTERS = {"A": "new_file", "R": "renamed_file", "D": "deleted_file"}


class Project(Remote):
    def __init__(self, gitlab, name, files, branch):
        self.gitlab, self.id, self.created_at = gitlab, next(gitlab.ids), gitlab.time()
        super().__init__(gitlab.folder / f"{self.id}.git", files, branch)
        self.move(name)
        self.members = {}  # a role by username
        self.invited = {}  # the same for members of a group that it is shared with, whom `permissions` leaves out
        self.archived, self.visibility, self.ci_config_path, self.forked_from = False, "private", None, None
        self.settings = {"lfs_enabled": True, "enforce_auth_checks_on_uploads": True}
        self.protected, self.push_rule = {}, {}
        self.merge_requests, self.issues, self.pipelines, self.events, self.uploads = [], [], [], [], []
        self.lfs = {}  # object id to content
        self.protect(branch)

    def move(self, name):
        self.name, self.group = name, self.gitlab.group(name.rpartition("/")[0])

    @property
    def web_url(self):
        return f"{self.gitlab.url}/{self.name}"

    @property
    def pulls(self):
        """Its merge requests as the API gives them, and also with the members that GitHub and Gitea have."""
        with self.gitlab.lock:
            self.refresh()
            return [
                each.json()
                | {"number": each.iid, "html_url": each.web_url, "body": each.description}
                | {"head": {"ref": each.source_branch, "sha": each.sha}, "base": {"ref": each.target_branch}}
                | {"requested_reviewers": [{"login": user.username} for user in each.reviewers]}
                for each in self.merge_requests
            ]

    def role_of(self, user):
        if not user:
            return NO_ONE
        own = (roles.get(user.username, NO_ONE) for roles in (self.members, self.invited))
        return max(*own, self.group.role_of(user))

    def is_open_to(self, user):
        return self.visibility == "public" or (self.visibility == "internal" and user is not None)

    def shows(self, user):
        return self.is_open_to(user) or self.role_of(user) > NO_ONE

    def shows_code(self, user):
        return self.is_open_to(user) or self.role_of(user) >= REPORTER

    def protect(self, pattern, push=MAINTAINER, merge=MAINTAINER, force=False):
        """`push` and `merge` are the least roles that may; 0 is no one."""
        self.protected[pattern] = {"id": next(self.gitlab.ids), "push": push, "merge": merge, "force": force}

    def rules_for(self, branch):
        return [rule for pattern, rule in self.protected.items() if matches(pattern, branch)]

    def allows(self, user, action, branch):
        """`action` is "push" or "merge". Of several rules for one branch, the most permissive holds."""
        role, rules = self.role_of(user), self.rules_for(branch)
        is_enough = any(NO_ONE < rule[action] <= role for rule in rules) if rules else role >= DEVELOPER
        return is_enough and not self.archived

    def attempt(self, *args):
        """What git prints, as bytes, or None if it fails."""
        done = subprocess.run(["git", *args], cwd=self.path, env=GIT_ENV | self.env, capture_output=True)
        return None if done.returncode else done.stdout

    def resolve(self, ref):
        found = self.attempt("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        return found and found.decode().strip()

    def tips(self):
        listing = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split() for line in listing.splitlines())

    def commits(self, *span):
        names = ["id", "parent_ids", "title", "message", "author_name", "author_email", "authored_date"]
        names += ["committer_name", "committer_email", "committed_date"]
        log = self.git("log", "-z", "--format=" + "%H %P %s %B %an %ae %aI %cn %ce %cI".replace(" ", "%x01"), *span)
        found = [dict(zip(names, entry.split("\1"), strict=True)) for entry in log.split("\0")[:-1]]
        for commit in found:
            commit |= {"short_id": commit["id"][:8], "parent_ids": commit["parent_ids"].split()}
            commit |= {"created_at": commit["committed_date"], "web_url": f"{self.web_url}/-/commit/{commit['id']}"}
        return found

    def diffs(self, base, head, context=3):
        def diff(*options):
            return self.attempt("--literal-pathspecs", "diff", "-M", base, head, *options).decode(errors="replace")

        found, fields = [], iter(diff("--raw", "-z").split("\0")[:-1])
        for summary in fields:
            old_mode, new_mode, _, _, status = summary[1:].split()
            old = next(fields)
            new = next(fields) if status[0] == "R" else old
            patch = re.search(r"^(@@|Binary files).*", diff(f"-U{context}", "--", old, new), re.M | re.S)
            entry = {"diff": patch[0] if patch else "", "new_path": new, "old_path": old}
            entry |= {"a_mode": old_mode.lstrip("0") or "0", "b_mode": new_mode.lstrip("0") or "0"}
            entry |= {"collapsed": False, "too_large": False, "generated_file": False}
            found.append(entry | {name: status[0] == letter for letter, name in STATUS_LETTERS.items()})
        return found

    def refresh(self):
        """Catches up with pushes, which a test may also make straight to the repository."""
        waiting = [each for each in self.merge_requests if each.state == "opened"]
        tips = {project: project.tips() for each in waiting for project in {self, each.source}}
        for each in waiting:
            each.follow(tips[each.source].get(each.source_branch), tips[self].get(each.target_branch))

    def add_pipeline(self, sha, ref, source="push", user=None):
        """A merge request's own has the source "merge_request_event" and the ref "refs/merge-requests/N/head" or
        ".../merge", and a child has the source "parent_pipeline"."""
        with self.gitlab.lock:
            self.pipelines.append(Pipeline(self, sha, ref, source, user or self.gitlab.bot))
            return self.pipelines[-1]

    def pipelines_of(self, sha):
        """Oldest first, without children."""
        return [each for each in self.pipelines if each.sha == sha and each.source != "parent_pipeline"]

    def statuses(self, sha):
        return {job.name: job.status for pipeline in self.pipelines_of(sha) for job in pipeline.latest()}

    def identity(self):
        return {
            "id": self.id,
            "description": None,
            "name": self.name.rpartition("/")[2].title(),
            "name_with_namespace": self.name.title().replace("/", " / "),
            "path": self.name.rpartition("/")[2],
            "path_with_namespace": self.name,
            "created_at": stamp(self.created_at),
        }

    def simple_json(self, user):
        return self.identity() | {
            **({"default_branch": self.branch} if self.shows_code(user) else {}),
            "topics": [],
            "ssh_url_to_repo": f"git@127.0.0.1:{self.name}.git",
            "http_url_to_repo": f"{self.web_url}.git",
            "web_url": self.web_url,
            "namespace": self.group.json(),
        }

    def json(self, user):
        if not user:
            return self.simple_json(user)
        inherited = NO_ONE if self.group.is_personal else self.group.role_of(user)
        direct = self.role_of(user) if self.group.is_personal else self.members.get(user.username)
        roles = {"project_access": direct, "group_access": inherited}
        features = ("issues", "repository", "merge_requests", "builds")
        return self.simple_json(user) | {
            "empty_repo": not self.tips(),
            "archived": self.archived,
            "visibility": self.visibility,
            **{f"{name}_enabled": True for name in ("issues", "merge_requests", "jobs")},
            **{f"{name}_access_level": "enabled" for name in features},
            **({"ci_config_path": self.ci_config_path} if self.shows_code(user) else {}),
            **({"forked_from_project": self.forked_from.simple_json(user)} if self.forked_from else {}),
            **({"merge_requests_template": None} if self.gitlab.premium else {}),
            "merge_method": "merge",
            "only_allow_merge_if_pipeline_succeeds": False,
            "remove_source_branch_after_merge": True,
            "permissions": {
                name: {"access_level": role, "notification_level": 3} if role else None for name, role in roles.items()
            },
            **self.settings,
        }
