"""Who a request to the GitHub stand-in comes from, and what they may do."""

import base64
import functools
import json
import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from standins.forge_http import Refusal, basic_login

LEVELS = {None: 0, "read": 1, "write": 2}
USUAL_PERMISSIONS = {"metadata": "read", "contents": "write", "pull_requests": "write", "workflows": "write"}
USUAL_PERMISSIONS |= {"issues": "write", "checks": "read", "statuses": "write", "actions": "read"}


@dataclass
class Installation:
    id: int
    owner: str
    repos: list = field(default_factory=list)
    permissions: dict = field(default_factory=lambda: dict(USUAL_PERMISSIONS))
    suspended: bool = False


@dataclass
class Token:
    value: str
    permissions: dict
    installation: Installation | None = None  # None for a personal token, which reaches every repository
    repos: list = field(default_factory=list)
    expires: float = float("inf")
    early_answers: list = field(default_factory=list)

    def check_age(self):
        """A new token takes a moment to reach all of GitHub's servers."""
        if self.early_answers:
            raise Refusal(self.early_answers.pop(0), "Not yet", {"WWW-Authenticate": 'Basic realm="GitHub"'})

    def reaches(self, repo):
        return not self.installation or (repo in self.repos and repo in self.installation.repos)

    def may(self, name, level):
        return LEVELS[self.permissions.get(name)] >= LEVELS[level]

    def require(self, name, level):
        if not self.may(name, level):
            holder = "integration" if self.installation else "personal access token"
            raise Refusal(
                403, f"Resource not accessible by {holder}", {"X-Accepted-GitHub-Permissions": f"{name}={level}"}
            )


@functools.cache
def app_key():
    return rsa.generate_private_key(65537, 2048)


def decode_part(part):
    if set(part) & set("=+/"):
        raise ValueError("not unpadded base64url")
    return base64.urlsafe_b64decode(part + "=" * (-len(part) % 4))


class Authority:
    app_id, client_id, slug, bot_id = 314159, "Iv23liThimbleTest", "thimble-test", 271828

    def __init__(self, github):
        self.github = github
        self.installations = {}  # by owner
        self.personal = Token("ghp_" + secrets.token_hex(18), dict(USUAL_PERMISSIONS))
        self.tokens = {self.personal.value: self.personal}

    def write_key(self, path, form=serialization.PrivateFormat.TraditionalOpenSSL):
        path.write_bytes(app_key().private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()))
        return path

    def install(self, repo):
        for installation in self.installations.values():
            if repo in installation.repos:
                installation.repos.remove(repo)
        fresh = Installation(7000 + len(self.installations), repo.owner)
        self.installations.setdefault(repo.owner, fresh).repos.append(repo)

    def check_jwt(self, request):
        scheme, _, jwt = request.headers.get("Authorization", "").partition(" ")
        try:
            header, claims, signature = map(decode_part, jwt.split("."))
            app_key().public_key().verify(
                signature, jwt.rpartition(".")[0].encode(), padding.PKCS1v15(), hashes.SHA256()
            )
            header, claims = json.loads(header), json.loads(claims)
        except (ValueError, InvalidSignature):
            raise Refusal(401, "A JSON web token could not be decoded") from None
        if scheme != "Bearer" or header.get("alg") != "RS256":
            raise Refusal(401, "A JSON web token could not be decoded")
        if str(claims.get("iss")) not in (str(self.app_id), self.client_id):
            raise Refusal(401, "'Issuer' claim ('iss') must be an Integer")
        now = self.github.now()
        if not isinstance(claims.get("iat"), int) or claims["iat"] > now:
            raise Refusal(401, "'Issued at' claim ('iat') must be an Integer representing the time of issue")
        if not isinstance(claims.get("exp"), int) or claims["exp"] <= now:
            raise Refusal(401, "'Expiration time' claim ('exp') must be a numeric value in the future")
        if claims["exp"] > now + 600:
            raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")

    def live_token(self, value):
        token = self.tokens.get(value)
        suspended = token and token.installation and token.installation.suspended
        return token if token and token.expires > self.github.now() and not suspended else None

    def api_token(self, request):
        scheme, _, value = request.headers.get("Authorization", "").partition(" ")
        token = self.live_token(value) if scheme in ("Bearer", "token") else None
        if not token:
            raise Refusal(401, "Bad credentials" if value else "Requires authentication")
        token.check_age()
        return token

    def git_token(self, request):
        user, value = basic_login(request)
        token = self.live_token(value)
        if not token or not user or (token.installation and user != "x-access-token"):
            raise Refusal(401, "Invalid username or token.", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        token.check_age()
        return token

    def new_value(self):
        form = self.github.token_format
        if form == "short" or (form == "alternate" and len(self.tokens) % 2):
            return "ghs_" + secrets.token_hex(18)
        return f"ghs_{self.app_id}_" + ".".join(secrets.token_urlsafe(size) for size in (27, 270, 80))

    def mint(self, installation, asked):
        if installation.suspended:
            raise Refusal(403, "This installation has been suspended")
        if set(asked) - {"repositories", "repository_ids", "permissions"}:
            raise Refusal(422, "Invalid request: a key is not permitted.")
        wanted = [*asked.get("repository_ids", []), *(name.lower() for name in asked.get("repositories", []))]
        repos = [repo for repo in installation.repos if {repo.id, repo.name.split("/")[1].lower()} & set(wanted)]
        if len(repos) != len(wanted):
            raise Refusal(422, "There is at least one repository that does not exist or is not accessible.")
        permissions = asked.get("permissions") or installation.permissions
        if any(
            LEVELS.get(level, 3) > LEVELS[installation.permissions.get(name)] for name, level in permissions.items()
        ):
            raise Refusal(422, "The permissions requested are not granted to this installation.")
        if len(repos) != 1 or not asked.get("permissions"):
            self.github.violations.append(f"asked for a token that is not narrowed: {asked}")
        if self.github.widen_tokens:
            repos, permissions = [], installation.permissions
        expires = int(self.github.now() + self.github.token_life_s)
        token = Token(
            self.new_value(), permissions | {"metadata": "read"}, installation, repos or installation.repos, expires
        )
        token.early_answers = list(self.github.young_token_answers)
        self.tokens[token.value] = token
        reply = {
            "token": token.value,
            "expires_at": datetime.fromtimestamp(expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "permissions": token.permissions,
            "repository_selection": "selected" if repos else "all",
        }
        listed = [{"id": repo.id, "name": repo.name.split("/")[1], "full_name": repo.name} for repo in repos]
        return reply | ({"repositories": listed} if repos else {})
