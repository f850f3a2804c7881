"""Messages in the less usual shapes that Slack sends, notifying, and the doctor's trial."""

import json

import pytest

from fixtures.slack import Hold
from harness.waiting import wait_until
from standins.model import call
from standins.slack import ANN, BOB, BOT, GUEST, Thread, person

pytestmark = pytest.mark.usefixtures("chat")


def table(*rows):
    return {"type": "table", "rows": [[{"type": "raw_text", "text": cell} for cell in row] for row in rows]}


def test_pasted_tables_and_forwarded_files_reach_the_model(slack, model):
    long = table(*[(f"sku-{row}", "x" * 700) for row in range(100)])
    thread = slack.start_thread("prices", BOB, attachments=[{"fallback": "[no preview available]", "blocks": [long]}])

    def forward(name, **fields):
        return [
            {"is_share": True, "text": f"see {name}", "files": [slack.attach(name, f"in {name}".encode())]} | fields
        ]

    thread.reply("", BOB, attachments=forward("earlier.txt"))
    thread.reply("", None, bot_id="B7", attachments=forward("named-by-an-app.txt"))
    short = table(("tea", "a<b"))
    short["rows"].append([{"type": "raw_number", "value": 10**20}])
    thread.mention("sum", blocks=[short], attachments=forward("own.txt"))
    thread.wait_for("re: sum")
    told = model.requests[0].text
    assert all(f"| sku-{row} | x" in told for row in range(100)) and "no preview" not in told
    assert "| tea | a<b |" in told and "in earlier.txt" in told and "in own.txt" in told
    assert "| 1e+20 |" in told and "in named-by-an-app.txt" not in told


def test_a_person_may_ask_through_an_app_but_an_app_may_not(slack, model):
    slack.users["U0APP"] = person("U0APP", "Other Bot", is_bot=True)
    silent = [slack.mention("loop", "U0APP", bot_id="B7"), slack.direct("You were removed from #dev", "USLACK")]
    slack.mention("hello", GUEST, bot_id="B7").wait_for("guests may not")
    workflow = slack.mention("deploy", None, bot_id="B8", subtype="bot_message")
    workflow.wait_for("works only for people")
    workflow.mention("deploy again", None, bot_id="B8", subtype="bot_message")
    workflow.reply("a guest's words", GUEST, bot_id="B7")
    workflow.mention("do that", ANN, bot_id="B7")
    workflow.wait_for("re: do that")
    (request,) = model.requests
    assert "Ann Lee" in request.text and "deploy again" in request.text and "a guest's words" not in request.text
    assert len(workflow.texts()) == 2 and [thread.texts() for thread in silent] == [[], []]


@pytest.mark.parametrize("refused", [False, True])
def test_the_plan_and_state_are_slacks_own_where_it_takes_them(slack, model, refused):
    if refused:
        slack.fail("agents.sessions.setStatus", "not_authorized", times=99)
        for method in ("chat.postMessage", "chat.update"):
            slack.fail(method, "invalid_blocks", times=99, when="task_card")
    steps = [{"title": "Find it", "status": "complete"}, {"title": "Fix it", "status": "in_progress"}]
    model.script(call("update_plan", steps=steps), Hold("never"))
    thread = slack.mention("work")
    blocks = thread.wait_for_progress("✓ Find it\n▸ Fix it").message["blocks"]
    assert [block["type"] for block in blocks] == ["section", "context" if refused else "plan"]
    slack.stop_session(thread)
    thread.wait_for_progress("Stopped after")
    states = ["processing"] if refused else ["processing", "active"]
    wait_until(lambda: [args["status"] for args in slack.calls_to("agents.sessions.setStatus")] == states, "the states")
    assert "in_progress" not in json.dumps(thread.progress()[0].message)


def test_only_someone_who_wrote_in_the_thread_can_be_notified(slack, model):
    slack.users["U0BOBBY"] = person("U0BOBBY", "Bob Lin")
    slack.may_notify = {BOB}
    thread = slack.start_thread("tell me when it is done", BOB)
    thread.reply("not me", "U0BOBBY")
    names = ("channel", "Gus Guest", "bob", "@bob ray")
    model.script(*[call("notify", person=name, text="Done, <!channel> <@U0BOBBY>") for name in names], "Finished.")
    thread.mention("go")
    thread.wait_for("Finished.")
    notice, _ = thread.posts()
    assert (
        notice.message["text"].startswith(f"<@{BOB}> Done")
        and f"<@{BOB}>" in notice.message["blocks"][0]["text"]["text"]
    )
    assert model.requests[-1].text.count("Name one of: ") == 3


def test_the_doctor_posts_edits_and_uploads_and_reports_no_secret(slack, chat):
    chat.run("people", "set", ANN, "owner")
    assert "posted, edited and uploaded" in chat.run("doctor", "slack").stdout
    root = next(iter(slack.channels["D" + ANN].values()))
    assert "edited" in root["text"] and len(Thread(slack, "D" + ANN, root["ts"]).uploads()) == 1
    faults = [("chat.postMessage", "messages_tab_disabled"), ("chat.update", "edit_window_closed"), ("upload", 403)]
    told = [("be posted", "Messages Tab"), ("be edited", "edit its messages"), ("be uploaded", "allows uploads")]
    for (method, fault), (step, fix) in zip(faults, told, strict=True):
        slack.fail(method, fault)
        said = chat.run("doctor", "slack", status=1).stdout
        assert f"could not {step}" in said and fix in said

    slack.mention("!run echo confidential words", GUEST).wait_for("guests may not")
    chat.configure(max_file_mb=7)
    wait_until(lambda: "slack.receive" in chat.run("history").stdout, "the refusal's record")
    printed = chat.run("doctor", "slack", "--report").stdout
    report = json.loads(printed)
    assert report["refusals_in_the_last_week"]["slack.receive"] == {"permission_denied": 1}
    assert report["changed_settings"]["max_file_mb"] == 7 and report["checks"][0]["ok"]
    assert not any(text in printed for text in ("confidential", slack.bot_token[-8:], slack.api.origin, BOT))
