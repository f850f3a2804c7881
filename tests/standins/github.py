"""GitHub on loopback: the REST calls that Thimble makes, git over HTTP and LFS. It rejects what GitHub would.

    repo = github.add_repo("acme/shop", {"README.md": "# Shop\\n"})   # a harness Remote, with .pulls and .lfs
    thimble = new_thimble(github.app_env).start()                     # or github.token_env
    thimble.grant("acme/shop")

Switches: expire_tokens(), rename(), token_life_s, token_format, clock_offset_s, widen_tokens,
young_token_answers, signing_keys, Installation's and Repo's attributes, and `intercept`.
Seen: `requests`, `tokens`, and `violations`, which the fixture requires empty.
"""

import fnmatch

from harness.remotes import Remote
from standins import github_api, github_git, github_objects, github_pulls
from standins.forge_http import ForgeServer, Refusal, Request, Response
from standins.github_auth import Authority, Installation

__all__ = ["GitHub", "Installation", "Refusal", "Repo", "Request", "Response"]


class Repo(Remote):
    def __init__(self, path, number, name, files, branch):
        super().__init__(path, files, branch)
        self.id, self.name = number, name
        self.archived, self.private = False, True
        self.drafts = True  # False is a private repository on a free plan
        self.pulls = []
        self.protected = set()  # of branches
        self.rules = []  # of rulesets; each may have "include", a pattern of the branches that it is for
        self.workflow_refusal = "refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml`"
        self.activity = github_pulls.Activity()
        self.lfs = {}  # object id to content

    def rules_for(self, branch):
        return [rule for rule in self.rules if fnmatch.fnmatchcase(branch, rule.get("include", "*"))]

    @property
    def owner(self):
        return self.name.split("/")[0]


class GitHub(ForgeServer):
    def __init__(self, folder):
        super().__init__(folder)
        self.api_url = self.url + "/api/v3"
        self.token_life_s = 3600
        self.token_format = "alternate"  # or "short", the 40 characters of old, or "long"
        self.signing_keys = {}  # by login, each a list
        self.young_token_answers = []  # the statuses that each new token gets, in turn, before it works
        self.requests_left = 5000  # of an hourly 5,000
        self.widen_tokens = False  # issues tokens for everything, as GitHub does when a request names nothing
        self.authority = Authority(self)
        self.tokens, self.installations = self.authority.tokens, self.authority.installations
        self.personal_token = self.authority.personal.value
        self.app_env = {
            "THIMBLE_FORGE_URL": self.url,
            "THIMBLE_GITHUB_APP_ID": str(self.authority.app_id),
            "THIMBLE_GITHUB_KEY_FILE": str(self.authority.write_key(folder / "app.pem")),
        }
        self.token_env = {"THIMBLE_FORGE_URL": self.url, "THIMBLE_FORGE_TOKEN": self.personal_token}
        self.start()

    def add_repo(self, name, files=None, branch="main", installed=True):
        """With no files it is empty. `installed` adds it to the App's installation for its owner."""
        number = 5_000_000_000 + len(self.repos)
        repo = Repo(self.folder / f"{number}.git", number, name, files, branch)
        with self.lock:
            self.repos.append(repo)
            self.former_names.pop(name.lower(), None)
            if installed:
                self.authority.install(repo)
        return repo

    def rename(self, repo, name):
        """Under another owner, this is a transfer, to that owner's installation."""
        with self.lock:
            self.former_names[repo.name.lower()] = repo
            repo.name = name
            self.authority.install(repo)

    def expire_tokens(self):
        """The App's tokens end now, sooner than they said."""
        for token in list(self.tokens.values()):
            if token.installation:
                token.expires = 0

    def secrets(self):
        """Every credential that Thimble was ever given."""
        return list(self.tokens)

    def route(self, request):
        if request.path.startswith("/log-storage/"):
            return github_pulls.download_log(self, request)
        if not request.path.startswith(("/api/v3/", "/api/graphql")):
            return github_git.serve(self, request)
        with self.lock:
            return github_api.serve(self, request, github_objects.ROUTES + github_pulls.ROUTES)
