"""The admin API over HTTP, as the page uses it."""

import http.client
import json
import re
from dataclasses import dataclass


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def code(self):
        return self.json["error"]["code"] if self.status >= 400 else None


class Admin:
    """Signs in with `link`, if one is given."""

    def __init__(self, thimble, link=None):
        self.port, self.token = thimble.port, None
        if link:
            self.token = self.call("session.begin", token=token_of(link))["token"]

    def request(self, method, path, body=None, **headers):
        sent = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {self.token}"} if self.token else {})
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(
                method, path, body, sent | {name.replace("_", "-"): value for name, value in headers.items()}
            )
            response = connection.getresponse()
            return Response(response.status, response.headers, response.read())
        finally:
            connection.close()

    def post(self, route, /, **args):
        return self.request("POST", f"/api/{route}", json.dumps(args))

    def call(self, route, /, **args):
        response = self.post(route, **args)
        assert response.status == 200, response.body
        return response.json


def token_of(link):
    return re.search(r"#login=(\w+)", link)[1]


def owner_of(thimble):
    return Admin(thimble, thimble.json("login")["link"])


def link_by_direct_message(slack, user):
    return slack.direct("login", user=user).wait_for("#login=").text
