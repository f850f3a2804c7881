"""Who may reach the admin API, and what it does with bad requests."""

import csv
import hashlib
import io
import json
import socket
import subprocess

import pytest

from fixtures.slack import QUICK
from harness.admin import Admin, link_by_direct_message, owner_of, token_of
from harness.service import PROJECT
from harness.waiting import wait_until
from standins.model import Reply, call

FOR_MEMBERS = {
    "api.routes",
    "session.get",
    "session.end",
    "thread.list",
    "thread.get",
    "thread.stop",
    "thread.stop_job",
    "thread.diff",
    "file.get",
}
FOR_THE_MACHINE = {
    "session.link",
    "sandbox.installing",
    "sandbox.installed",
    "sandbox.remove_disks",
    "thread.send",
    "thread.follow",
}
FOR_THE_MACHINE |= {"backup.prepare", "service.reopen"}


def test_every_route_with_no_sign_in_and_as_each_role(chat, slack):
    chat.run("people", "set", "U02", "admin")
    callers = {
        "nobody": Admin(chat),
        "member": Admin(chat, link_by_direct_message(slack, "U01")),
        "admin": Admin(chat, link_by_direct_message(slack, "U02")),
        "owner": owner_of(chat),
    }
    routes = set(callers["owner"].call("api.routes")) - {"session.begin"}
    assert len(routes) > 40
    allowed = {
        "nobody": set(),
        "member": FOR_MEMBERS,
        "admin": routes - FOR_THE_MACHINE,
        "owner": routes - FOR_THE_MACHINE,
    }
    for role, caller in callers.items():
        statuses = {
            route: caller.post(route, check="storage").status
            for route in sorted(routes, key=lambda route: route == "session.end")
        }
        assert {route for route, status in statuses.items() if status not in (401, 403)} == allowed[role], role
        assert 500 not in statuses.values()
        assert caller.post("session.get").status == 401
    refused = chat.json("history", "--search", "permission_denied")
    assert {"slack:U01"} == {row["actor"] for row in refused if row["action"] == "grant.add"}


def test_a_link_works_once_and_members_see_only_their_own_threads(chat, slack):
    printed = token_of(chat.log())
    assert f"ssh -L {chat.port}:127.0.0.1:{chat.port} " in chat.log()
    stranger = Admin(chat)
    stranger.token = printed
    assert stranger.post("session.get").status == 401
    owner = Admin(chat, chat.log())
    assert stranger.post("session.begin", token=printed).code == "not_signed_in"

    slack.mention("login").wait_for("direct message only")
    slack.mention("a question of mine", user="U02").wait_for("re: ")
    member = Admin(chat, link_by_direct_message(slack, "U01"))
    everyone = owner.call("thread.list")
    assert {thread["requester"] for thread in member.call("thread.list")} == {"slack:U01"}
    [other] = [thread["id"] for thread in everyone if thread["requester"] == "slack:U02"]
    assert member.post("thread.get", thread=other).status == 404
    assert "#login=" not in json.dumps([owner.call("thread.get", thread=thread["id"]) for thread in everyone])


def test_a_member_gets_only_the_files_of_their_own_threads(chat, slack, model):
    slack.mention("mine", files=[slack.attach("mine.txt", b"attached")]).wait_for("re: ")
    slack.mention("theirs", user="U02", files=[slack.attach("theirs.txt", b"private")]).wait_for("re: ")
    draw = "import matplotlib.pyplot as plt; plt.plot([1]); open('made.txt', 'w').write('posted')"
    chat.configure(scratch_run_s=300)
    model.script(call("python", code=draw), call("post_file", path="made.txt"), "Drawn.")
    slack.mention("draw").wait_for("Drawn.", timeout=300)
    member = Admin(chat, link_by_direct_message(slack, "U01"))

    def fetch(caller, content):
        return caller.post("file.get", id=hashlib.sha256(content).hexdigest())

    assert [fetch(member, content).body for content in (b"attached", b"posted")] == [b"attached", b"posted"]
    [drawn] = [thread["id"] for thread in member.call("thread.list") if thread["title"].endswith("draw")]
    [figure] = member.call("thread.get", thread=drawn)["steps"][-1]["result"]["images"]
    assert member.post("file.get", id=figure["id"]).body.startswith(b"\x89PNG")
    assert fetch(member, b"private").status == 404
    assert fetch(owner_of(chat), b"private").body == b"private"
    assert member.request("POST", "/api/file.add", Content_Length="2000000").code == "too_large"


def test_an_agent_cannot_be_given_a_skill_that_does_not_exist(new_thimble):
    owner = owner_of(new_thimble().start())
    assert b"no skill is named 'vat'" in owner.post("agent.set", name="default", skills="vat").body
    owner.call("rules.apply", document={"agents": {"default": {"skills": ["vat"]}}})
    owner.call("agent.set", name="default", skills="vat", instructions="Be brief.")


def test_other_sites_and_other_names_are_refused(new_thimble):
    thimble = new_thimble().start()
    owner = owner_of(thimble)

    def status(**headers):
        return owner.request("POST", "/api/session.get", "{}", **headers).status

    assert status(Host="localhost:9999", Origin="http://localhost:9999") == 200
    assert status(Origin="http://localhost:3000") == 403
    assert status(Origin="https://evil.example.test") == 403
    assert status(Origin="null") == 403
    assert status(Host="evil.example.test") == 403
    assert status(Host="evil.example.test#@localhost") == 403
    assert owner.request("GET", "/", Host="evil.example.test").status == 403
    assert owner.request("GET", "/api/agent.pause").status == 400
    assert "frame-ancestors 'none'" in owner.request("GET", "/").headers["Content-Security-Policy"]
    assert b"\nthimble_rules_version 1\n" in Admin(thimble).request("GET", "/metrics").body

    thimble.configure(public_url="https://thimble.example.test")
    assert status(Host="thimble.example.test", Origin="https://thimble.example.test") == 200
    assert status(Origin="https://thimble.example.test") == 200
    assert thimble.json("login")["link"].startswith("https://thimble.example.test/#login=")
    scraper = Admin(thimble)
    assert scraper.request("GET", "/metrics").status == 401
    scraper.token = thimble.run("metrics", "token").stdout.strip()
    assert scraper.request("GET", "/metrics").status == 200
    assert scraper.post("session.get").status == 401


def raw_reply(thimble, data):
    with socket.create_connection(("127.0.0.1", thimble.port), timeout=60) as connection:
        connection.sendall(data)
        try:
            return connection.makefile("rb").read()
        except ConnectionResetError:
            return b""


def test_oversized_and_malformed_requests_are_refused_clearly(new_thimble):
    thimble = new_thimble().start()
    owner = owner_of(thimble)
    start = b"POST /api/session.get HTTP/1.1\r\nHost: localhost\r\n"
    assert b"larger than 16 KiB" in raw_reply(thimble, start + b"Content-Length: 99999999999\r\n\r\n")
    assert b"needs a Content-Length" in raw_reply(thimble, start + b"Transfer-Encoding: chunked\r\n\r\n")
    assert b"needs a Content-Length" in raw_reply(thimble, start + b"\r\n")
    assert b" 200 " not in raw_reply(thimble, b"\x00\xff nonsense\r\n\r\n")
    assert b" 200 " not in raw_reply(
        thimble, b"GET / HTTP/1.1\r\nHost: localhost\r\nCookie: " + b"x" * 70000 + b"\r\n\r\n"
    )
    assert owner.request("POST", "/api/config.list", Content_Length="2000000").code == "too_large"
    for body in ["{", "[]", "[" * 100000, b'{"key": "\xff"}']:
        assert owner.request("POST", "/api/config.get", body).code == "invalid"
    assert owner.request("POST", "/api/config.list", "{}", Content_Type="text/plain").code == "invalid"
    assert owner.request("DELETE", "/").status == 405
    assert owner.request("GET", "/../../etc/passwd").status in (403, 404)
    assert owner.request("GET", "/", Cookie="big=" + "x" * 8000).status == 200

    content = bytes(range(256)) * 20000
    file = owner.request("POST", "/api/file.add", content).json
    assert owner.post("file.get", id=file["id"]).body == content


def test_exported_history_holds_no_formula(new_thimble):
    thimble = new_thimble().start()
    subjects = ['=HYPERLINK("x", "y")', "+1", "-1", "@SUM(A1)", 'plain, with "quotes" é']
    for subject in subjects:
        thimble.run("network", "allow", "--", subject, status=1)
    for exported in [
        owner_of(thimble).post("history.export", search="network").body.decode(),
        thimble.run("history", "--csv", "--search", "network.").stdout,
    ]:
        rows = [
            row
            for row in csv.DictReader(io.StringIO(exported.removeprefix("\ufeff")))
            if row["action"] == "network.allow"
        ]
        assert [row["subject"] for row in reversed(rows)] == ["'" + subject for subject in subjects[:4]] + subjects[4:]


def test_old_history_is_forgotten(new_thimble):
    thimble = new_thimble()
    thimble.configure(memory_mb=1000, history_keep_days=30)
    with thimble.store() as store:
        store.execute("UPDATE history SET at_ms = at_ms - 31 * 86400000 WHERE subject LIKE 'memory_mb%'")
    thimble.start()
    wait_until(
        lambda: [row["subject"] for row in thimble.json("history")] == ["history_keep_days 30"], "the old entry to go"
    )


def test_a_saved_key_is_masked_and_cannot_be_redirected(new_thimble, model):
    thimble = new_thimble().start()
    lines = "".join(f"{name}={value}\n" for name, value in model.env.items())
    saved = subprocess.run(
        [thimble.program, "connection", "set"], input=lines, env=thimble.env, text=True, capture_output=True
    )
    assert f"••••{model.key[-4:]}" in saved.stdout
    model.script("Hello.")
    thimble.stop()
    assert thimble.start().ask("hello") == "Hello.\n"
    assert thimble.json("doctor", "model")[0]["ok"]

    owner = owner_of(thimble)
    assert owner.post("connection.set", values={"THIMBLE_MODEL_URL": "http://127.0.0.1:1/v1"}).code == "conflict"
    assert owner.post("connection.set", values={"THIMBLE_MODEL": "openai/other"}).code == "conflict"
    owner.call("connection.set", values={"THIMBLE_MODEL": "anthropic/other"})
    assert model.key not in json.dumps(
        [owner.call("connection.list"), owner.call("history.list"), owner.call("rules.export")]
    )
    thimble.run("connection", "remove", "THIMBLE_MODEL_KEY")
    assert "THIMBLE_MODEL_KEY" in thimble.run("doctor", status=1).stdout


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_rules_go_out_and_come_back_as_one_document(new_thimble, encoding):
    thimble = new_thimble().start()
    thimble.run("agent", "set", "docs", "--channels", "C01, C02", "--instructions", "Write “well”.")
    exported = thimble.run("rules", "export").stdout
    file = thimble.folder / "rules.json"
    file.write_bytes(
        exported.replace('"settings": {}', '"settings" : {"session_cap": "5"}  ').replace("\n", "\r\n").encode(encoding)
    )
    assert thimble.json("rules", "apply", file) == {"version": 3}
    assert thimble.json("rules", "compare") == [{"path": "settings.session_cap", "before": None, "after": 5}]
    assert "a whole number" in thimble.run("rules", "restore", "1O", status=1).stderr
    assert thimble.json("rules", "restore", "2") == {"version": 4}
    assert thimble.run("rules", "export").stdout == exported
    assert [(row["actor"], row["summary"]) for row in thimble.json("rules", "versions")][0] == (
        "operator",
        "rules.restore 2",
    )

    file.write_bytes('{\n  "paused": true,\n}'.encode(encoding))
    assert "rules.json: line 3" in thimble.run("rules", "apply", file, status=1).stderr
    assert "two agents" in thimble.run("agent", "set", "other", "--channels", "C02", status=1).stderr


def test_an_agent_sees_exactly_what_it_is_granted(coding, new_remote, slack, model):
    thimble = coding(env=slack.env | model.env, **QUICK)
    thimble.name_channels()
    thimble.run(
        "agent", "set", "docs", "--channels", "C01", "--instructions", "Answer in haiku.", "--model", "anthropic/small"
    )
    thimble.grant("acme/manual", new_remote("manual", {"manual.txt": "Read me"}), "--agent", "docs", "--read-only")
    slack.wait_connected()
    slack.mention("!repo acme/shop").wait_for("repo_not_granted")
    thread = slack.mention("!run cat manual.txt")
    thread.wait_for("Read me")
    thread.reply("!push")
    thread.wait_for("repo_read_only")
    assert "repo_not_granted" in thimble.ask("!repo acme/manual")

    model.script("A haiku.")
    thread.reply("hello")
    thread.wait_for("A haiku.")
    assert model.requests[0].body["model"] == "small"
    assert "Answer in haiku." in json.dumps(model.requests[0].body)
    assert "acme/shop" not in json.dumps(model.requests[0].body)


def test_admins_hear_once_at_eighty_per_cent(coding, slack):
    thimble = coding(env=slack.env, session_cap=5, **QUICK)
    thimble.run("people", "set", "U02", "admin")
    for n in range(5):
        thimble.ask("!run true", thread=f"t{n}")
    wait_until(lambda: slack.calls_to("chat.postMessage"), "a message to the admin")
    thimble.stop()
    [warning] = thimble.json("history", "--search", "budget.warning")
    assert "of this month's 5 coding sessions" in warning["subject"]
    assert [(sent["channel"], sent["text"]) for sent in slack.calls_to("chat.postMessage")] == [
        ("U02", warning["subject"])
    ]


def test_admins_hear_of_model_spend_and_of_a_model_that_is_counted_as_free(chat, slack, model):
    chat.run("people", "set", "U02", "admin")
    chat.configure(model_budget_usd=10, model_prices="*=0,1000")
    model.respond(Reply("Dear.", output_tokens=8000))
    chat.ask("Spend")
    [sent] = wait_until(lambda: slack.calls_to("chat.postMessage"), "a message to the admin")
    assert sent["channel"] == "U02" and "80% of this month's 10 US dollars" in sent["text"]
    assert "free" not in chat.json("doctor", "model")[0]["detail"]
    chat.configure(model_prices="other/*=1,1")
    assert "charged $30 in and $150 out" in chat.json("doctor", "model")[0]["detail"]
    chat.configure(model_prices="*=0,0")
    assert "no spending limit stops it" in chat.json("doctor", "model")[0]["detail"]


def test_verify_ends_when_a_stop_drops_its_next_step(coding):
    thimble = coding()
    owner = owner_of(thimble)
    begun = owner.call("sandbox.verify")
    owner.call("playground.send", thread=begun["address"], text="!run sleep 600")

    def a_step_waits_behind_it():
        newest, before = owner.call("thread.get", thread=begun["thread"])["messages"][:2]
        return newest["state"] == "waiting" and before["text"] == "!run sleep 600" and before["turn"]

    wait_until(a_step_waits_behind_it, "the next step to queue")
    owner.call("thread.stop", thread=begun["thread"])
    wait_until(lambda: owner.call("sandbox.verification")["state"] == "failed", "a verdict")


def test_verify_proves_the_sandbox_and_records_the_result(coding, new_remote):
    thimble = coding(PROJECT / "examples/shop-python")
    assert [step["state"] for step in thimble.json("sandbox", "verify")["steps"]] == ["passed"] * 6
    thimble.grant("acme/notes", new_remote("notes", {"notes.txt": "Notes"}))
    states = [step["state"] for step in thimble.json("sandbox", "verify", "acme/notes")["steps"]]
    assert states == ["passed", "passed", "skipped", "skipped", "passed", "passed"]
    thimble.run("repo", "recipe", "acme/notes", "check", "echo it broke; exit 1")
    assert "it broke" in thimble.run("sandbox", "verify", "acme/notes", status=1).stdout
    assert [row["outcome"] for row in thimble.json("history", "--search", "sandbox.verified")] == [
        "failed",
        "done",
        "done",
    ]


def test_usage_is_summed_by_model_and_by_thread(talker, model):
    model.respond("Hello.")
    for thread in ["busy", "quiet", "busy", "busy"]:
        talker.ask(f"a {thread} thread", thread=thread)
    usage = talker.json("usage")
    [by_model] = usage["models"]
    assert by_model["requests"] == 4
    assert [thread["title"] for thread in usage["threads"]] == ["a busy thread", "a quiet thread"]
    spent = sum(day["cost_micros"] for day in usage["days"])
    assert spent == by_model["cost_micros"] == sum(thread["cost_micros"] for thread in usage["threads"]) > 0
