"""Programs by others: emulate as Slack's Web API, and Slack's own client against the stand-in's socket."""

import contextlib
import http.client
import json
import subprocess
from urllib.parse import urlencode

from fixtures.slack import QUICK, Hold
from harness.service import CLEAN_ENV
from harness.shared import need_node
from harness.waiting import free_port, wait_until
from standins.model import call

EMULATE = """
import {createEmulator} from "emulate";
await createEmulator(JSON.parse(process.argv[1]));
console.log("ready");
"""

SOCKET_CLIENT = """
import {SocketModeClient} from "@slack/socket-mode";
const [appToken, slackApiUrl] = process.argv.slice(1);
const client = new SocketModeClient({appToken, logLevel: "error", clientOptions: {slackApiUrl}});
client.on("app_mention", async ({event, ack}) => { await ack(); console.log(event.text); });
client.on("interactive", async ({body, ack}) => { await ack(); console.log(body.actions[0].value); });
client.on("message", ({ack}) => ack());
await client.start();
"""


@contextlib.contextmanager
def node(folder, script, *args):
    command = ["node", "--input-type=module", "--eval", script, *args]
    with subprocess.Popen(command, cwd=folder, env=CLEAN_ENV, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.kill()


def test_slacks_own_client_works_against_the_stand_in(slack, npm_counterparts):
    need_node(20)
    with node(npm_counterparts, SOCKET_CLIENT, slack.app_token, f"{slack.api.origin}/api/") as output:
        slack.wait_connected()
        thread = slack.mention("é" * 2000)
        assert output.readline() == f"<@U0BOT> {'é' * 2000}\n"
        slack.wait_acknowledged()
        slack.sockets.disconnect("refresh_requested")
        slack.wait_connected(2)
        thread.click({"type": "button", "action_id": "a", "value": "clicked"}, thread.ts)
        assert output.readline() == "clicked\n"
        slack.wait_acknowledged()


class Emulated:
    """Passes every request but the one for a socket, which emulate lacks, from the stand-in's port to emulate's."""

    def __init__(self, slack):
        self.port, self.refusals, self.own_route = free_port(), [], slack.api.route
        slack.api.route = self.route

    def route(self, verb, path, headers, body):
        if path == "/api/apps.connections.open":
            return self.own_route(verb, path, headers, body)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(verb, path, body, dict(headers))
            response = connection.getresponse()
            content = response.read()
        if b'"ok":false' in content:
            self.refusals.append((path, content))
        return response.status, {"Content-Type": response.getheader("Content-Type", "")}, content

    def send(self, verb, path, body=b"", kind="application/x-www-form-urlencoded", token="xoxp-ann"):
        return self.route(verb, path, {"Authorization": f"Bearer {token}", "Content-Type": kind}, body)[2]

    def call(self, method, token="xoxp-ann", **args):
        return json.loads(self.send("POST", f"/api/{method}", urlencode(args).encode(), token=token))


def test_a_thread_runs_against_emulate(coding, slack, model, npm_counterparts):
    api = Emulated(slack)
    tokens = [
        {"token": slack.bot_token, "user": "thimble", "scopes": slack.scopes},
        {"token": "xoxp-ann", "user": "ann", "scopes": [*slack.scopes, "channels:join"]},
    ]
    seed = {"users": [{"name": "ann", "real_name": "Ann Lee"}, {"name": "thimble"}], "tokens": tokens}
    options = {"service": "slack", "port": api.port, "baseUrl": slack.api.origin}
    with node(
        npm_counterparts, EMULATE, json.dumps(options | {"seed": {"slack": seed | {"strict_scopes": True}}})
    ) as out:
        assert out.readline() == "ready\n"
        bot = api.call("auth.test", slack.bot_token)["user_id"]
        channel = api.call("conversations.list")["channels"][0]["id"]
        root = api.call("chat.postMessage", channel=channel, text="The totals are off")["ts"]
        slot = api.call("files.getUploadURLExternal", filename="totals.csv", length=4)
        api.send("POST", slot["upload_url"].removeprefix(slack.api.origin), b"1,2\n", "application/octet-stream")
        files = json.dumps([{"id": slot["file_id"]}])
        api.call("files.completeUploadExternal", files=files, channel_id=channel, thread_ts=root)

        def messages():
            return api.call("conversations.replies", channel=channel, ts=root)["messages"]

        model.script(hold := Hold(call("post_file", path="/workspace/attachments/totals.csv")), "**Fixed.**")
        thimble = coding(env=slack.env | model.env, **QUICK)
        thimble.name_channels(channel)
        slack.wait_connected()
        request = api.call("chat.postMessage", channel=channel, thread_ts=root, text=f"<@{bot}> fix them")
        slack.announce(channel, request["message"] | {"ts": request["ts"], "thread_ts": root})
        wait_until(lambda: any("Thinking" in message["text"] for message in messages()), "progress")
        hold.release()
        wait_until(lambda: any("Done in" in message["text"] for message in messages()), "the turn to end")
        thimble.stop()

        assert "Ann Lee: The totals are off" in model.requests[0].text
        _, _, asked, _, shared, answer = messages()
        assert [reaction["name"] for reaction in asked["reactions"]] == ["eyes"]
        assert api.send("GET", shared["files"][0]["url_private"].removeprefix(slack.api.origin)) == b"1,2\n"
        assert answer["blocks"] == [{"type": "markdown", "text": "**Fixed.**"}]
        assert api.refusals == []
