"""Registering an App from a manifest, for the GitHub stand-in: `github.intercept = ManifestFlow(github)`."""

import html
import json
import re
import secrets
from urllib.parse import parse_qs, urlencode

from standins.forge_http import Refusal, Response
from standins.github_auth import USUAL_PERMISSIONS

MEMBERS = {"name", "url", "redirect_url", "public", "default_permissions", "description"}


class ManifestFlow:
    def __init__(self, github):
        self.github, self.codes, self.organization = github, set(), None

    def __call__(self, request):
        if form := re.fullmatch(r"(?:/organizations/([^/]+))?/settings/apps/new", request.path):
            self.organization = form[1]
            return self.confirmation(request)
        if conversion := re.fullmatch(r"/api/v3/app-manifests/([^/]+)/conversions", request.path):
            return self.convert(request, conversion[1])
        return None

    def confirmation(self, request):
        manifest = json.loads(parse_qs(request.body.decode()).get("manifest", ["{}"])[0])
        if not {"url", "redirect_url"} <= manifest.keys() <= MEMBERS or len(manifest.get("name", "")) > 34:
            raise Refusal(422, "Invalid GitHub App configuration")
        if manifest["public"] or not USUAL_PERMISSIONS.items() <= manifest["default_permissions"].items():
            self.github.violations.append(f"an App that is public or cannot do its job: {manifest}")
        code = secrets.token_hex(20)
        self.codes.add(code)
        back = f"{manifest['redirect_url']}?{urlencode({'code': code, 'state': request.query.get('state', '')})}"
        page = f'<a href="{html.escape(back)}">Create GitHub App</a>'
        return Response(200, page.encode(), {"Content-Type": "text/html"})

    def convert(self, request, code):
        if request.method != "POST" or code not in self.codes:
            raise Refusal(404, "Not Found")
        self.codes.remove(code)
        authority = self.github.authority
        key = authority.write_key(self.github.folder / "registered.pem").read_text()
        app = {"id": authority.app_id, "slug": authority.slug, "client_id": authority.client_id, "pem": key}
        return Response(201, app | {"client_secret": secrets.token_hex(20), "webhook_secret": None})
