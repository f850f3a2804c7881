"""How the clouds admit a request. Each is a `model.admit`: given the protocol, the path, the headers and the body, it
raises Rejected or returns the body as the protocol has it."""

import base64
import hashlib
import hmac
import json
import re
import secrets
import time
from urllib.parse import parse_qs

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from standins.model_conversation import Rejected
from standins.model_protocols import require


class Bedrock:
    """Checks Signature Version 4."""

    def __init__(self, region):
        self.region = region
        self.key_id, self.secret, self.session = (secrets.token_hex(size) for size in (10, 20, 60))

    def __call__(self, protocol, path, headers, raw):
        form = r"AWS4-HMAC-SHA256 Credential=([^/]+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        match = re.fullmatch(form, headers.get("authorization", ""))
        require(match and "x-api-key" not in headers, "Missing Authentication Token", 403)
        key_id, scope, signed, signature = match.groups()
        names = signed.split(";")
        is_known = (key_id, headers["x-amz-security-token"]) == (self.key_id, self.session)
        require(is_known, "The security token included in the request is invalid.", 403)
        require(scope == f"{headers['x-amz-date'][:8]}/{self.region}/bedrock/aws4_request", "Wrong scope.", 403)
        require({"host", "x-amz-date", "x-amz-security-token"} <= set(names), "A header is not signed.", 403)
        require(all(name in headers for name in names), "A signed header is missing.", 403)
        lines = "".join(f"{name}:{' '.join(headers[name].split())}\n" for name in sorted(names))
        request = "\n".join(["POST", path, "", lines, signed, hashlib.sha256(raw).hexdigest()])
        text = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, hashlib.sha256(request.encode()).hexdigest()]
        key = f"AWS4{self.secret}".encode()
        for part in [*scope.split("/"), "\n".join(text)]:
            key = hmac.digest(key, part.encode(), "sha256")
        require(key.hex() == signature, "The request signature we calculated does not match yours.", 403)
        return raw


def unpadded(text):
    return base64.urlsafe_b64decode(text + "==")


class Vertex:
    """Also Google's token service: put `issue_token` in `model.services`."""

    BASE = "/v1/projects/acme/locations/global/publishers/anthropic"
    EMAIL = "thimble@acme.iam.example.com"

    def __init__(self):
        self.key = rsa.generate_private_key(65537, 2048)
        self.tokens, self.revoked, self.life_s = [], set(), 3599

    def key_file(self, token_url):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        pem = self.key.private_bytes(*form).decode()
        members = {"type": "service_account", "client_email": self.EMAIL, "private_key": pem, "token_uri": token_url}
        return json.dumps(members, indent=2)

    def issue_token(self, raw):
        form = parse_qs(raw.decode())
        require(form["grant_type"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"], "unsupported_grant_type")
        message, signature = form["assertion"][0].rsplit(".", 1)
        try:
            self.key.public_key().verify(unpadded(signature), message.encode(), padding.PKCS1v15(), hashes.SHA256())
        except InvalidSignature:
            raise Rejected("Invalid JWT Signature.") from None
        claims = json.loads(unpadded(message.split(".")[1]))
        require((claims["iss"], claims["aud"]) == (self.EMAIL, "https://oauth2.googleapis.com/token"), "invalid_grant")
        require(claims["scope"] == "https://www.googleapis.com/auth/cloud-platform", "invalid_scope")
        require(time.time() < claims["exp"] <= claims["iat"] + 3600, "Token must be a short-lived token.")
        self.tokens.append("access-" + secrets.token_hex(20))
        return {"access_token": self.tokens[-1], "expires_in": self.life_s}

    def __call__(self, protocol, path, headers, raw):
        token = headers.get("authorization", "").removeprefix("Bearer ")
        require(token in set(self.tokens) - self.revoked, f"Invalid authentication credentials: {token}", 401)
        require("x-api-key" not in headers and "anthropic-version" not in headers, "Unexpected header.")
        body = json.loads(raw)
        require("model" not in body and body.pop("anthropic_version", "") == "vertex-2023-10-16", "Wrong body.")
        return json.dumps(body | {"model": re.search("/models/(.*):streamRawPredict", path)[1]}).encode()
