"""An OAuth 2.1 authorization server for an McpStandIn. It checks PKCE, the resource and the client, a refresh token
works once, and using one twice ends the sign-in.

Switches: `metadata`, `resource_metadata`, `clients`, `scopes_for` (by method), `life_s`, `is_down`, expire(), revoke().
Seen: `issued` (every token), `refreshes`, `asked_scopes`.
"""

import base64
import hashlib
import json
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit


class Authority(ThreadingHTTPServer):
    def __init__(self, protected):
        super().__init__(("127.0.0.1", 0), Handler)
        protected.authority, self.protected = self, protected
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.resource_metadata = {"resource": protected.url, "authorization_servers": [self.url]}
        self.metadata = {
            "issuer": self.url,
            **{f"{name}_endpoint": f"{self.url}/{name}" for name in ("authorization", "token", "registration")},
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_basic"],
            "authorization_response_iss_parameter_supported": True,
        }
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.scopes_for, self.life_s, self.is_down = {}, 3600, False
        self.issued, self.asked_scopes, self.refreshes = [], [], 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def expire(self):
        self.access.clear()

    def revoke(self):
        self.access.clear()
        self.refresh.clear()

    def refuse(self, token, message):
        """For the protected server: a status and a challenge, or None."""
        scope = self.scopes_for.get(message.get("method"), "read")
        about = f'scope="{scope}", resource_metadata="{self.protected.origin}/.well-known/oauth-protected-resource"'
        if token not in self.access:
            return 401, f'Bearer error="invalid_token", {about}'
        return None if scope in self.access[token] else (403, f'Bearer error="insufficient_scope", {about}')

    def approve(self, link):
        """What a person's browser does with the link. Returns the address on which it ends."""
        assert link.startswith(self.metadata["authorization_endpoint"] + "?")
        asked = dict(parse_qsl(urlsplit(link).query))
        assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
        assert asked["resource"] == self.protected.url
        assert asked["client_id"] in self.clients
        assert urlsplit(asked["redirect_uri"]).hostname == "127.0.0.1"
        code = secrets.token_hex(8) + "/+= &;//.."
        self.codes[code] = asked
        self.asked_scopes.append(asked.get("scope"))
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state'], 'iss': self.url})}"

    def scopes_of(self, form, client):
        if form["grant_type"] == "refresh_token":
            self.refreshes += 1
            if form["refresh_token"] not in self.refresh:
                self.revoke()
            return self.refresh.pop(form["refresh_token"], None)
        asked = self.codes.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
        given = {"code_challenge": challenge.rstrip("="), "redirect_uri": form["redirect_uri"], "client_id": client}
        return asked.get("scope", "").split() if given.items() <= asked.items() else None

    def grant(self, form, authorization):
        client, secret = form.get("client_id"), None
        if authorization:
            client, secret = map(unquote, base64.b64decode(authorization.removeprefix("Basic ")).decode().split(":"))
        if self.clients.get(client, "") != secret:
            return 401, {"error": "invalid_client"}
        scopes = self.scopes_of(form, client)
        if scopes is None or form["resource"] != self.protected.url:
            return 400, {"error": "invalid_grant"}
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.access[access] = self.refresh[refresh] = scopes
        self.issued += [access, refresh]
        return 200, {
            "access_token": access,
            "refresh_token": refresh,
            "token_type": "bearer",
            "expires_in": self.life_s,
        }


class Handler(BaseHTTPRequestHandler):
    server: Authority

    def log_message(self, *_):
        pass

    def reply(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def do_GET(self):
        self.reply(
            *(200, self.server.metadata) if self.path == "/.well-known/oauth-authorization-server" else (404, {})
        )

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        with server.lock:
            if server.is_down:
                self.reply(503, {})
            elif self.path == "/registration":
                client = secrets.token_hex(4)
                server.clients[client] = None
                self.reply(201, json.loads(body) | {"client_id": client})
            else:
                self.reply(*server.grant(dict(parse_qsl(body)), self.headers["Authorization"]))
