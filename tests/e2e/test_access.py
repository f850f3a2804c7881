"""Code goes only where an admin sent it: to named channels, their members, and repositories that may have it."""

import json
import re
import threading

import pytest

from fixtures.pulls import WRITER, answers, rounds, ship
from fixtures.slack import QUICK, Hold
from harness.service import PROJECT
from harness.waiting import wait_until
from standins.model import call
from standins.slack import ANN, BOB, BOT, GUEST, OUTSIDER, Thread, person

CODE = "the-secret-sauce"
FILES = {"sauce.txt": f"{CODE}\n"}
REFUSED = "`channel_not_allowed`"
CY = "U03"


@pytest.fixture
def granted(chat, slack, new_remote):
    """A service without a sandbox, whose agent holds acme/shop in C01. Bob is an admin; Cy is in no channel."""
    chat.remote = new_remote("shop", FILES)
    chat.grant("acme/shop", chat.remote)
    chat.run("people", "set", BOB, "admin")
    slack.users[CY] = person(CY, "Cy Doe")
    return chat


def first_answer(thread):
    return thread.wait_for("").text


def reads(slack, channel="C01", user=ANN):
    """Whether a new thread is shown the code. If not, it must have been refused for its channel."""
    asked = (
        slack.direct("!read sauce.txt", user)
        if channel == "direct"
        else slack.mention("!read sauce.txt", user, channel)
    )
    answer = first_answer(asked)
    assert (CODE in answer) != (REFUSED in answer), answer
    return CODE in answer


def converse(thread, model, text, *calls, user=ANN):
    """One turn in which the model makes these calls. Returns its last request."""
    model.script(*calls, f"Finished {text}.")
    thread.mention(text, user)
    thread.wait_for(f"Finished {text}.")
    return model.requests[-1]


def test_elsewhere_the_agent_only_talks_until_an_admin_names_the_channel(granted, slack, model):
    thread = slack.start_thread("hello", channel="C02")
    calls = [call("read_file", path="sauce.txt", ref="main"), call("list_files"), call("git_log"), call("push")]
    calls += [call("write_file", path="a", content="a"), call("read_issue", link="acme/shop#1")]
    converse(thread, model, "look", *calls, call("read_rules"))
    assert all("channel_not_allowed" in result for result in model.results[:-1]), model.results
    assert not any("acme/shop (" in each.text or CODE in each.text for each in model.requests)
    assert "acme/shop" not in model.results[-1]
    assert granted.remote.branches() == ["main"]

    refusal = thread.wait_for(REFUSED)
    assert "--channels C01,C02" in refusal.text
    refusal.click("Allow this channel (admins)", ANN)
    thread.wait_for("permission_denied")
    assert not reads(slack, "C02")
    refusal.click("Allow this channel (admins)", BOB)
    thread.wait_for("now named")
    assert reads(slack, "C02") and reads(slack, "C01")
    assert slack.mention("!log", channel="C03").wait_for(REFUSED).buttons


def test_outsiders_need_a_confirmation_of_their_own_and_a_star_gives_none(granted, slack):
    slack.channel_info["C02"] = {"is_ext_shared": True}
    slack.members["C03"] = [BOT, ANN, GUEST]
    slack.users["U0GONE"] = person("U0GONE", "Gone Guest", is_restricted=True, deleted=True)
    slack.members["C04"] = [BOT, ANN, "U0GONE"]
    for channels in (["*"], ["C02", "C03", "C04"]):
        granted.name_channels(*channels)
        assert [reads(slack, channel) for channel in ("C02", "C03", "C04")] == [False, False, True]
    granted.run("agent", "set", "default", "--allow-outsiders", "C03")
    assert [reads(slack, channel) for channel in ("C02", "C03")] == [False, True]


def test_direct_messages_are_for_admins_and_the_channels_members(granted, slack):
    slack.members |= {"C01": [BOT, ANN], "G01": [BOT, ANN, BOB], "G02": [BOT, ANN, CY]}
    slack.channel_info |= {"G01": {"is_mpim": True}, "G02": {"is_mpim": True}}
    for channels in ("C01", "*"):
        granted.name_channels(channels)
        assert [reads(slack, "direct", user) for user in (ANN, BOB, CY)] == [True, True, False]
        assert [reads(slack, group) for group in ("G01", "G02")] == [True, False]
    slack.members["C01"] = [BOT, CY]
    assert [reads(slack, "direct", user) for user in (ANN, CY)] == [False, True]

    granted.name_channels("C01")
    granted.configure(allow_external=True)
    slack.members["C01"], slack.channel_info["C01"] = [BOT, ANN, OUTSIDER], {"is_ext_shared": True}
    assert [reads(slack, "direct", user) for user in (ANN, OUTSIDER)] == [True, False]
    granted.run("agent", "set", "default", "--allow-outsiders", "C01")
    assert reads(slack, "direct", OUTSIDER)


def test_when_slack_cannot_say_the_refusal_gives_its_reason(granted, slack, model):
    thread = slack.start_thread("hello")
    converse(thread, model, "read", call("read_file", path="sauce.txt"))
    slack.fail("conversations.members", 503, times=100)
    assert re.search(f"{REFUSED}.*HTTP 503", thread.ask("go on"))
    slack.heal()
    slack.scopes.remove("channels:read")
    assert re.search(f"(?s){REFUSED}.*missing_scope.*channels:read", first_answer(slack.mention("!read sauce.txt")))
    slack.scopes.append("channels:read")
    converse(thread, model, "again")
    assert CODE in model.requests[-1].text


def test_a_large_channel_costs_one_call_in_the_round_that_checks_the_sender(granted, slack, model):
    crowd = [f"U1{number:04}" for number in range(1200)]
    slack.users |= {user: person(user, "Some One") for user in crowd}
    slack.members["C01"], slack.page_size = [BOT, ANN, *crowd], 500
    assert reads(slack)
    assert len(slack.calls_to("users.info")) <= 2
    wait_until(lambda: "caught up with Slack" in granted.log(), "the first search")

    slack.calls.clear()
    round_of_calls, later = threading.Event(), threading.Event()
    asking = {"users.info", "conversations.info"}
    slack.random_fault = lambda method, args: round_of_calls if method in asking else later
    thread = slack.mention("hello")
    try:
        # The first thread's progress message and status may get their last updates only now.
        late = {"chat.update", "agents.sessions.setStatus"}
        wait_until(lambda: {name for name, _ in slack.calls} - late == asking, "both calls at once", 20)
        slack.random_fault = lambda method, args: later
        round_of_calls.set()
        wait_until(lambda: model.requests, "the turn", 20)
    finally:
        round_of_calls.set()
        later.set()
    thread.wait_for("re: hello")
    assert "acme/shop (read and write)" in model.requests[0].text
    assert not slack.calls_to("conversations.members")

    slack.members["C01"].append(GUEST)
    assert not reads(slack)


def test_outsiders_words_and_files_reach_the_model_only_through_a_member(granted, slack, model):
    thread = slack.start_thread("outside-1", GUEST, files=[slack.attach("outside-2.txt", b"outside-3")])
    thread.reply("outside-4", OUTSIDER)
    thread.reply("outside-5", None, bot_id="B9", bot_profile={"name": "Theirs", "team_id": "T99"})
    thread.reply("inside-1", BOB)
    converse(thread, model, "first")
    thread.reply("outside-6", GUEST)
    thread.reply("outside-7", "U0UNKNOWN")
    thread.reply("&gt; quoted-1", BOB)
    prompt = converse(thread, model, "second").text
    assert re.findall(r"(?:outside|inside|quoted)-\d", prompt) == ["inside-1", "quoted-1"]
    assert not slack.calls_to("download")


def test_a_change_between_turns_closes_the_checkout_the_jobs_and_the_conversation(coding, slack, model):
    thimble = coding(FILES, slack.env | model.env, **QUICK)
    slack.wait_connected()
    thread = slack.start_thread("hello")
    job = "(while git fetch -q 2>/tmp/said; do sleep 0.5; done; touch /tmp/refused) >/dev/null 2>&1 &"
    assert CODE in converse(thread, model, "read", call("bash", command=f"cat sauce.txt; {job}")).text

    slack.channel_info["C01"] = {"is_ext_shared": True}
    calls = call("read_file", path="sauce.txt"), call("bash", command="cat sauce.txt /workspace/shop/sauce.txt")
    assert CODE not in converse(thread, model, "again", *calls).text
    assert all("channel_not_allowed" in result for result in model.results[-2:])
    assert REFUSED in thread.ask("!test")

    def refused_fetches():
        return [
            row
            for row in thimble.json("history")
            if (row["action"], row["outcome"]) == ("git.fetch", "channel_not_allowed")
        ]

    wait_until(refused_fetches, "the job's fetch to be refused")
    slack.channel_info.clear()
    assert CODE in thread.ask("!read sauce.txt")
    slack.join("C01", GUEST)
    assert REFUSED in thread.ask("!read sauce.txt")


def test_a_member_who_is_made_a_guest_counts_at_the_next_turn_with_no_event(granted, slack):
    slack.members["C01"] = [BOT, ANN, CY]
    thread = slack.mention("!read sauce.txt")
    thread.wait_for(CODE)
    slack.users[CY] = person(CY, "Cy Doe", is_restricted=True)
    assert "has guests" in thread.ask("!read sauce.txt")
    slack.users[CY] = person(CY, "Cy Doe")
    assert CODE in thread.ask("!read sauce.txt")

    slack.fail("users.info", hanging := threading.Event(), when=CY)
    try:
        assert CODE in thread.ask("!read sauce.txt")
    finally:
        hanging.set()


def test_an_answer_is_withheld_if_a_guest_joins_while_it_is_written(granted, slack, model):
    model.script(call("read_file", path="sauce.txt"), writing := Hold(f"It is {CODE}."))
    thread = slack.mention("what is in the sauce?")
    writing.wait()
    slack.join("C01", GUEST)
    slack.wait_acknowledged()
    writing.release()
    assert "withheld" in thread.wait_for(REFUSED).text
    assert CODE not in str([post.message for post in thread.everything()])


def test_without_push_a_member_reads_and_runs_but_writes_nothing_to_the_forge(on_github, slack):
    thimble = on_github(FILES, env=slack.env, **QUICK)
    thimble.run("people", "set", BOB, "admin")
    thimble.run("people", "permit", "member", "push", "off")
    slack.wait_connected()
    thread = slack.mention("!run cp sauce.txt more; git add more; git commit -qm More; cat more")
    thread.wait_for(CODE)
    for command in ("!push", "!run git push", "!pr More"):
        assert "permission_denied" in thread.ask(command)
    assert thimble.remote.branches() == ["main"]
    assert "/pull/1" in thread.ask("!pr More", user=BOB) + thread.wait_for("Opened").text
    assert "permission_denied" in thread.ask("!ready")

    thimble.run("sandbox", "disable")
    other = slack.mention("!edit sauce.txt secret =&gt; open")
    first_answer(other)
    assert "permission_denied" in other.ask("!push")
    assert len(thimble.remote.branches("thimble/")) == 1


def test_any_ci_system_s_files_need_a_second_person_or_an_admin(granted, slack, model):
    slack.members["C01"] = [BOT, ANN, BOB, CY]
    for path, asker, approver in [("Jenkinsfile", ANN, CY), (".circleci/config.yml", BOB, BOB)]:
        before = granted.remote.branches()
        thread = slack.start_thread("hello")
        converse(thread, model, "change", call("write_file", path=path, content="x\n"), call("push"), user=asker)
        assert "approval_required" in model.results[-1]
        request = thread.wait_for("changes workflow files")
        if asker != approver:
            request.click("Approve and push", asker)
            thread.wait_for("`approval_required`")
        assert granted.remote.branches() == before
        model.script("Went on.")
        request.click("Approve and push", approver)
        thread.wait_for("Pushed")
        thread.wait_for("Went on.")
        assert len(granted.remote.branches()) == len(before) + 1


def test_what_a_reader_of_private_code_writes_in_public_waits_for_an_admin(followed, slack, model):
    thimble, shop, api = followed("github", FILES, {"README.md": "# Open\n"})
    api.repo.private = False
    thimble.run("people", "set", BOB, "admin")
    copy = call("write_file", repo="acme/api", path="copy.txt", content=CODE), call("push", repo="acme/api")
    converse(slack.start_thread("hello"), model, "public only", *copy)
    assert len(api.repo.branches("thimble/")) == 1

    thread = slack.start_thread("hello")
    converse(thread, model, "copy", call("read_file", repo=shop.name, path="sauce.txt", ref="main"), *copy)
    assert "approval_required" in model.results[-1]
    request = thread.wait_for("which is public")
    assert f"+{CODE}" in request.text
    request.click("Approve and push", ANN)
    thread.wait_for("permission_denied")
    assert len(api.repo.branches("thimble/")) == 1
    model.script("Went on.")
    request.click("Approve and push", BOB)
    thread.wait_for("Pushed")
    thread.wait_for("Went on.")

    converse(thread, model, "open", call("open_pull_request", repo="acme/api", title="Copy", body="Approved words"))
    assert "approval_required" in model.results[-1]
    assert api.repo.pulls == []
    thread.wait_for("Approved words").click("Approve and publish", BOB)
    thread.wait_for("Opened")
    assert "Approved words" in api.pull(1)["body"]

    model.respond(lambda conversation: f"It uses {CODE}.")
    api.review(WRITER, "Why?")
    assert CODE not in answers(api, 1)[0]
    thread.wait_for(f"It uses {CODE}.")


def test_feedback_waits_while_the_channel_holds_no_grant(followed, slack, model):
    _, shop = followed("github")
    thread = ship(slack)
    slack.channel_info["C01"] = {"is_ext_shared": True}
    slack.calls.clear()
    shop.review(WRITER, "Rename the-private-function")
    wait_until(lambda: slack.calls_to("conversations.info"), "Slack to be asked about the channel")
    assert REFUSED in thread.ask("!files")
    assert not rounds(model) and "the-private-function" not in "".join(thread.texts())
    slack.channel_info.clear()
    thread.reply("!files")
    thread.wait_for("the-private-function")


def test_the_upgrade_names_the_internal_channels_in_which_the_agent_has_worked(new_thimble, new_remote, slack, model):
    thimble = new_thimble(slack.env | model.env)
    (thimble.state / "service").mkdir(parents=True)
    with thimble.store() as store:
        store.executescript((PROJECT / "tests/stores/013.sql").read_text())
        for number, channel in enumerate(["C02", "C03", "C04", "dm:DU01"], 10):
            row = number, f"{channel}:1.000001", channel, f"{number:016}"
            store.execute(
                "INSERT INTO threads VALUES (?, 'slack', ?, ?, 'default', 'slack:U01', '', NULL, ?, 0, 1, 1)", row
            )
            store.execute("INSERT INTO turns VALUES (NULL, ?, 1, NULL, NULL, 'done', 1, 1)", (number,))
        version, text = store.execute("SELECT version, document FROM rules ORDER BY 1 DESC").fetchone()
        rules = json.loads(text)
        rules["agents"]["docs"] = {"channels": ["C03"]}
        store.execute("UPDATE rules SET document = ? WHERE version = ?", (json.dumps(rules), version))
        store.execute("UPDATE pulls SET settled = 1")
        (address,) = store.execute("SELECT address FROM threads WHERE id = 1").fetchone()

    def channels():
        return {agent["name"]: agent["channels"] for agent in thimble.json("agent", "list")}

    assert channels() == {"default": ["C01", "C02", "C04"], "docs": ["C03"]}
    assert "push" in thimble.json("people", "list")["roles"]["member"]
    thimble.configure(spares=False, slack_catch_up_h=0)
    thimble.run("grant", "add", "acme/shop", "--url", new_remote("shop", FILES).path)
    root = address.split(":")[1]
    slack.channels |= {"C01": {root: {"ts": root, "user": ANN, "text": "raise the price"}}, "C02": {}, "C04": {}}
    slack.channel_info["C04"] = {"is_ext_shared": True}
    model.respond(lambda conversation: "Done.")
    thimble.start()
    wait_until(lambda: channels()["default"] == ["C01", "C02"], "the shared channel to be left out")
    slack.wait_connected()
    old = Thread(slack, "C01", root)
    old.mention("!read sauce.txt")
    old.wait_for(CODE)
    assert [reads(slack, channel) for channel in ("C02", "C04", "C05")] == [True, False, False]
