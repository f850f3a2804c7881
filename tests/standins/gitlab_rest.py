"""How the GitLab stand-in answers its API: routes, tokens, parameters, pages and the rate limit.

GitLab ignores a parameter that it does not know. Here that is a violation, as is a route outside the tables."""

import email.parser
import email.policy
import math
import re
from collections import namedtuple
from datetime import UTC, date, datetime
from email.utils import formatdate
from urllib.parse import parse_qsl, unquote, urlencode

from standins.forge_http import Refusal, Response, conditional

Route = namedtuple("Route", "method pattern handler parameters scopes")
Required = namedtuple("Required", "kind")
File = namedtuple("File", "name content")
PAGED = {"page": int, "per_page": int}
SORT = ("asc", "desc")
ANY_SCOPE = None
RATE_LIMIT = 2000
# These answer without a token, for a public project.
ANONYMOUS = re.compile(r"/projects/[^/]+(/repository/(branches|commits|files|tree|compare)(?!.*/statuses$).*)?")


class Routes(list):
    def add(self, method, path, scopes=(), /, **parameters):
        """A parameter's kind is a type, a tuple of its values, [a kind], a dict of kinds, or Required(a kind).
        `scopes` are those that do besides api, and besides read_api for a GET."""
        pattern = re.compile(re.sub(r":(\w+)", r"(?P<\1>[^/]+)", path))

        def register(handler):
            self.append(Route(method, pattern, handler, parameters, scopes))
            return handler

        return register


def not_found(what=None):
    return Refusal(404, f"404 {what} Not Found" if what else "404 Not found")


def forbidden():
    return Refusal(403, "403 Forbidden")


def bad_parameter(problem):
    return Refusal.of(400, {"error": problem})


def check_length(name, text, limit):
    if len(text or "") > limit:
        raise Refusal(400, {name: [f"is too long (maximum is {limit} characters)"]})


def nest(pairs):
    """Rack's reading of a[]=1 and a[b]=1."""
    result = {}
    for key, value in pairs:
        *parents, last = re.findall(r"[^\[\]]+", key) or [key]
        place = result
        for name in parents:
            place = place.setdefault(name, {})
        place[last] = [*place.get(last, []), value] if key.endswith("[]") else value
    return result


def form_parts(request):
    head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
    for part in email.parser.BytesParser(policy=email.policy.HTTP).parsebytes(head + request.body).iter_parts():
        name, content = part.get_param("name", header="Content-Disposition"), part.get_payload(decode=True)
        yield name, File(part.get_filename(), content) if part.get_filename() else content.decode()


def given_parameters(request):
    given, kind = nest(parse_qsl(request.raw_query, keep_blank_values=True)), request.headers.get_content_type()
    if not request.body:
        return given
    if kind == "application/json":
        try:
            return given | (request.json or {})
        except (Refusal, TypeError):
            raise bad_parameter("message body does not match declared format") from None
    if kind == "application/x-www-form-urlencoded":
        return given | nest(parse_qsl(request.body.decode(), keep_blank_values=True))
    if kind == "multipart/form-data":
        return given | nest(form_parts(request))
    raise Refusal.of(415, {"error": f"The provided content-type '{kind}' is not supported."})


def read_time(text):
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


READERS = {
    int: lambda value: int(str(value)),
    bool: lambda value: {"true": True, "1": True, "false": False, "0": False}[str(value).lower()],
    datetime: read_time,
    date: lambda text: read_time(text).date(),
}


class Call:
    """One request to a route. `params` has its parameters, and `path` the variable parts of its path."""

    def __init__(self, gitlab, request, token, route, match):
        self.gitlab, self.request, self.token, self.user = gitlab, request, token, token and token.user
        self.path = {name: unquote(value) for name, value in match.groupdict().items()}
        self.params = self.read(given_parameters(request), route.parameters)

    def read(self, given, kinds, within=""):
        def full(name):
            return f"{within}[{name}]" if within else name

        if unknown := sorted(map(full, set(given) - set(kinds))):
            self.gitlab.violations.append(f"unknown parameters of {self.request.method} {self.request.path}: {unknown}")
        if missing := [name for name, kind in kinds.items() if isinstance(kind, Required) and name not in given]:
            raise bad_parameter(", ".join(f"{full(name)} is missing" for name in missing))
        present = [name for name in kinds if given.get(name) is not None]
        return {name: self.convert(given[name], kinds[name], full(name)) for name in present}

    def convert(self, value, kind, name):
        if isinstance(kind, Required):
            return self.convert(value, kind.kind, name)
        if isinstance(kind, tuple):
            if value not in kind:
                raise bad_parameter(f"{name} does not have a valid value")
            return value
        if isinstance(kind, list):
            values = value if isinstance(value, list) else filter(None, str(value).split(","))
            return [self.convert(each, kind[0], name) for each in values]
        if isinstance(kind, dict) and isinstance(value, dict):
            return self.read(value, kind, name)
        if kind in (str, File) and isinstance(value, kind):
            return value
        try:
            return READERS[kind](value)
        except (KeyError, TypeError, ValueError):
            raise bad_parameter(f"{name} is invalid") from None

    def number(self, name):
        return self.convert(self.path[name], int, name)

    def pick(self, things, name, attribute="id"):
        """The one that the path names."""
        for thing in things:
            if getattr(thing, attribute) == self.number(name):
                return thing
        raise not_found()

    def project(self, role=0, code=False, writing=False):
        """The path's project, for a caller who has `role` in it, and with `code` may read its repository."""
        name = self.path["id"]
        if name.isdigit():
            project, moved = next((each for each in self.gitlab.repos if each.id == int(name)), None), False
        else:
            project, moved = self.gitlab.find(name)
        if not project or not project.shows(self.user):
            raise not_found("Project")
        if moved:
            raise self.redirection(project)
        if project.role_of(self.user) < role or (code and not project.shows_code(self.user)):
            raise forbidden()
        if writing and project.archived:
            raise forbidden()
        return project

    def redirection(self, project):
        if self.request.method != "GET":
            return Refusal(405, "Non GET methods are not allowed for moved projects")
        target = self.gitlab.url + re.sub("/projects/[^/?]+", f"/projects/{project.id}", self.request.target, count=1)
        text = f"This resource has been moved permanently to {target}."
        return Refusal.of(301, text.encode(), {"Location": target, "Content-Type": "text/plain"})

    def where(self, things, **tests):
        """Those that pass `test(thing, value)` for each of these parameters that was given."""
        given = [(test, self.params[name]) for name, test in tests.items() if name in self.params]
        return [thing for thing in things if all(test(thing, value) for test, value in given)]

    def ordered(self, things, by="id", sort="desc"):
        by, sort = self.params.get("order_by", by), self.params.get("sort", sort)
        return sorted(things, key=lambda thing: (getattr(thing, by), thing.id), reverse=sort == "desc")

    def page(self, things, show=lambda thing: thing.json(), limit=100):
        size = min(max(self.params.get("per_page", 20), 1), limit, self.gitlab.page_limit)
        number, last = max(self.params.get("page", 1), 1), max(math.ceil(len(things) / size), 1)
        pages = {"prev": number - 1 if 1 < number <= last else "", "next": number + 1 if number < last else ""}
        kept = [pair for pair in parse_qsl(self.request.raw_query) if pair[0] not in PAGED]
        address = self.gitlab.url + self.request.raw_path
        links = [
            f'<{address}?{urlencode(sorted([*kept, ("page", str(page)), ("per_page", str(size))]))}>; rel="{name}"'
            for name, page in (pages | {"first": 1, "last": last}).items()
            if page
        ]
        counts = {"Page": number, "Per-Page": size, "Next-Page": pages["next"], "Prev-Page": pages["prev"]}
        counts |= {"Total": len(things), "Total-Pages": last}
        headers = {"Link": ", ".join(links)} | {f"X-{name}": str(value) for name, value in counts.items()}
        return Response(200, [show(thing) for thing in things[(number - 1) * size : number * size]], headers)


def token_refusal(status, error, description, **more):
    challenge = f'Bearer realm="Protected by OAuth 2.0", error="{error}", error_description="{description}"'
    body = {"error": error, "error_description": description, **more}
    return Refusal.of(status, body, {"WWW-Authenticate": challenge})


def authenticate(gitlab, request, route):
    scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
    value = request.headers.get("PRIVATE-TOKEN") or (bearer if scheme.lower() == "bearer" else None)
    if not value and request.method == "GET" and ANONYMOUS.fullmatch(request.raw_path.removeprefix("/api/v4")):
        return None
    token = gitlab.tokens.get(value)
    if not token:
        raise Refusal(401, "401 Unauthorized")
    if token.is_expired:
        raise token_refusal(
            401, "invalid_token", "Token is expired. You can either do re-authorization or token refresh."
        )
    if token.revoked:
        raise token_refusal(401, "invalid_token", "Token was revoked. You have to re-authorize from the user.")
    enough = [*(route.scopes or ()), "api", *(["read_api"] if request.method == "GET" else [])]
    if route.scopes is not ANY_SCOPE and not token.has(*enough):
        description = "The request requires higher privileges than provided by the access token."
        raise token_refusal(403, "insufficient_scope", description, scope=" ".join(enough))
    if token.user.state == "blocked":
        raise Refusal(403, "403 Forbidden - Your account has been blocked.")
    return token


def dispatch(gitlab, request, routes):
    for route in routes:
        match = route.pattern.fullmatch(request.raw_path.removeprefix("/api/v4"))
        if match and route.method == request.method:
            result = route.handler(Call(gitlab, request, authenticate(gitlab, request, route), route, match))
            return result if isinstance(result, Response) else Response(201 if route.method == "POST" else 200, result)
    gitlab.violations.append(f"an unexpected call: {request.method} {request.raw_path}")
    raise Refusal.of(404, {"error": "404 Not Found"})


def serve(gitlab, request, routes):
    """Unlike GitHub, GitLab counts a 304 against the rate limit."""
    reset = int(gitlab.now()) + 60
    if gitlab.requests_left <= 0:
        headers = {"Content-Type": "text/plain", "Retry-After": "60"}
        response = Response(429, b"Retry later\n", headers | {"RateLimit-ResetTime": formatdate(reset, usegmt=True)})
    else:
        gitlab.requests_left -= 1
        try:
            response = conditional(request, dispatch(gitlab, request, routes))
        except Refusal as refusal:
            response = refusal.response
    if response.headers.get("Content-Type", "").startswith("application/json"):
        response.headers["Content-Type"] = "application/json"
    limits = {"Name": "throttle_authenticated_api", "Limit": RATE_LIMIT, "Remaining": gitlab.requests_left}
    limits |= {"Observed": RATE_LIMIT - gitlab.requests_left, "Reset": reset}
    response.headers |= {f"RateLimit-{name}": str(value) for name, value in limits.items()}
    return response
