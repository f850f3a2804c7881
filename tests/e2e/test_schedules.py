"""Schedules and alerts: work that starts by itself, once, under its own name and with its own rights."""

import re
import threading
import time

from playwright.sync_api import expect

from fixtures.git import outcomes
from fixtures.pulls import FILES
from fixtures.slack import QUICK, Hold
from harness.waiting import wait_until
from standins.model import Reply, call
from standins.slack import ANN, BOB, BOT, GUEST, Post, Thread

DAY_MS = 86_400_000


def far_from_now():
    """A timetable that does not come due while a test runs."""
    return f"0 {(time.gmtime().tm_hour + 12) % 24} * * *"


def add_schedule(thimble, name, *options, channel="C01"):
    needed = ["--task", f"Do {name}.", "--when", far_from_now(), "--channel", channel]
    return thimble.json("schedule", "add", name, *needed, *options)


def started(slack, words="", channel="C01"):
    """The threads that the bot has begun."""
    with slack.lock:
        roots = [
            each for each in slack.channels[channel].values() if each.get("user") == BOT and "thread_ts" not in each
        ]
    return [Thread(slack, channel, root["ts"]) for root in roots if words in Post(None, root).text]


def wait_started(slack, words, count=1):
    return wait_until(lambda: started(slack, words)[count - 1 :], f"thread {count} with {words!r}")[0]


def make_due(thimble, in_ms=-3 * DAY_MS):
    """As after downtime. Each call stands for another due time."""
    with thimble.store() as store:
        store.execute("UPDATE schedule_states SET due_ms = ?", [int(time.time() * 1000) + in_ms])


def restart_with_all_due(thimble, **options):
    thimble.stop()
    make_due(thimble, **options)
    thimble.start()


def wait_settled(thimble):
    """Until no run is starting or going."""

    def is_settled():
        schedules = thimble.json("schedule", "list")
        return not any(each["starting"] or "running" in [run["outcome"] for run in each["runs"]] for each in schedules)

    wait_until(is_settled, "the schedules to settle")


def test_a_proposed_schedule_runs_under_its_own_name_and_opens_a_pull_request(followed, slack, model):
    thimble, shop, api = followed("github", FILES, FILES, coding=True, receipts=True, **QUICK)
    thimble.run("repo", "recipe", shop.name, "check", "test -e deps.txt")
    thimble.run("people", "set", BOB, "admin")
    slack.users[ANN] |= {"tz": "Asia/Kolkata", "tz_offset": 19800}
    wanted = {"name": "deps", "task": "Update the dependencies.", "repos": [shop.name], "access": "write"}
    model.script(
        call("propose_schedule", **wanted, when="now and then"),
        call("propose_schedule", **wanted | {"task": "Update\U000e0041\U000e0042."}, when="mondays"),
        call("propose_schedule", **wanted | {"repos": ["acme/secret"]}, when="mondays"),
        call("propose_schedule", **wanted, when="the last Monday of the month", budget_usd=2.5),
        "Proposed.",
    )
    asked = slack.mention("Once a month, update the dependencies")
    asked.wait_for("Proposed.")
    assert "invalid" in model.results[0] and "invalid" in model.results[1] and "repo_not_granted" in model.results[2]
    proposal = asked.wait_for("Proposed schedule")
    for words in ("Update the dep", "last Monday of every month at 09:00", "Asia/Kolkata", shop.name, "push", "$2.50"):
        assert words in proposal.text
    assert proposal.text.count("09:00 IST") == 3

    [label] = proposal.buttons
    proposal.click(label, ANN)
    asked.wait_for("permission_denied")
    assert thimble.json("schedule", "list") == []
    proposal.click(label, BOB)
    asked.wait_for("is accepted")
    assert "**deps**" in asked.ask("!schedules")

    # Its own times must not come due by chance from here on.
    thimble.run("schedule", "set", "deps", "--when", far_from_now(), "--zone", "UTC")
    model.reset()
    model.script(
        call("open_repo", repo=api.name),
        call("propose_schedule", name="more", task="More.", when="hourly"),
        call("open_repo", repo=shop.name),
        call("write_file", path="deps.txt", content="2\n"),
        call("push", message="Update the dependencies"),
        call("open_pull_request", title="Update the dependencies", body="As scheduled."),
        "Updated.",
    )
    thimble.run("schedule", "run", "deps")
    run = wait_started(slack, "deps")
    run.wait_for("Receipt: passed", timeout=120)
    assert "repo_not_granted" in model.results[0] and "permission_denied" in model.results[1]
    body = shop.pull()["body"]
    assert "schedule:deps" in body and run.ts.replace(".", "") in body and "Ann" not in body
    assert "Ann" not in shop.repo.git("log", "-1", "--format=full", shop.pull()["head"]["ref"])
    assert {row["actor"] for row in thimble.json("history") if row["action"] == "push"} == {"schedule:deps"}
    assert "schedule:deps" in [row["id"] for row in thimble.json("usage")["people"]]

    run.reply("status")
    run.wait_for("Workspace:")
    wait_settled(thimble)
    model.script("Nothing to do.")
    thimble.run("schedule", "run", "deps")
    wait_started(slack, "deps", 2).wait_for("Nothing to do.")
    assert shop.pull()["html_url"] in model.requests[-1].messages[0]


def test_a_run_happens_once_across_downtime_a_kill_a_pause_and_a_restore(chat, slack, model, folder):
    chat.stop()
    add_schedule(chat, "report")
    make_due(chat)
    chat.run("backup", folder / "backup.tar")
    unanswered = threading.Event()
    slack.fail("chat.postMessage", unanswered, when="The schedule")
    chat.start()
    first = wait_started(slack, "report")
    chat.kill()
    unanswered.set()
    assert model.requests == []
    slow = Hold("Slow.")
    model.script(slow)
    chat.start()
    slow.wait()

    assert chat.error_code("schedule", "run", "report") == "conflict"
    for _ in range(2):
        make_due(chat)
        chat.run("resume")
    assert chat.json("schedule", "show", "report")["skipped"] == 2
    slow.release()
    first.wait_for("Slow.")
    wait_settled(chat)
    assert sorted(outcomes(chat, "schedule.start")) == ["conflict", "done"]

    chat.run("pause")
    restart_with_all_due(chat)
    assert chat.json("schedule", "show", "report")["state"] == "held"
    assert chat.error_code("schedule", "run", "report") == "paused"
    assert len(started(slack)) == 1
    chat.run("resume")
    wait_started(slack, "report", 2).wait_for("Do report.")
    wait_settled(chat)

    chat.run("schedule", "pause", "report")
    make_due(chat)
    chat.run("schedule", "resume", "report")
    chat.stop()
    chat.run("restore", folder / "backup.tar")
    chat.start()
    assert chat.json("schedule", "show", "report")["runs"] == []
    assert not chat.json("schedule", "show", "report")["starting"]
    restart_with_all_due(chat, in_ms=700)
    wait_started(slack, "report", 3).wait_for("Do report.")
    assert (len(started(slack)), len(model.requests)) == (3, 3)


def test_a_run_ends_at_its_budget_or_its_removal_and_people_can_go_on(chat, slack, model):
    add_schedule(chat, "dear", "--budget", "0.01")
    model.script(Reply(calls=[call("update_plan", plan=[])], output_tokens=5000))
    chat.run("schedule", "run", "dear")
    run = wait_started(slack, "dear")
    assert "$0.01" in run.wait_for("budget_exhausted").text
    run.mention("go on")
    run.wait_for("re: go on")

    wait_settled(chat)
    chat.run("schedule", "set", "dear", "--budget", "$3")
    held = Hold(call("update_plan", plan=[]))
    model.script(held)
    chat.run("schedule", "run", "dear")
    held.wait()
    before = chat.json("schedule", "remove", "dear")["version"] - 1
    held.release()
    wait_started(slack, "dear", 2).wait_for("permission_denied")
    assert [each["kind"] for each in chat.json("rules", "restore", before)["withheld"]] == ["schedule"]
    assert chat.json("schedule", "list") == []


def test_what_is_gone_is_said_once(followed, slack, model, github):
    thimble, shop, api = followed("github", FILES, FILES, **QUICK)
    slack.channels |= {"C02": {}, "C03": {}, "C04": {}}
    thimble.name_channels("C01", "C02", "C04")
    thimble.run("agent", "set", "other", "--channels", "C03")
    for code, *options in [
        ("repo_not_chosen",),
        ("repo_not_granted", "--repo", "acme/secret"),
        ("channel_not_allowed", "--repo", shop.name, "--channel", "C09"),
        ("invalid", "--repo", shop.name, "--channel", "GENERAL"),
        ("invalid", "--repo", shop.name, "--zone", "UTC+2"),
        ("invalid", "--repo", shop.name, "--budget", "0"),
        ("invalid", "--repo", shop.name, "--task", " "),
    ]:
        usual = {"--task": "x", "--when": "daily", "--channel": "C01"} | dict(
            zip(options[::2], options[1::2], strict=True)
        )
        assert thimble.error_code("schedule", "add", "bad", *[word for pair in usual.items() for word in pair]) == code
    assert add_schedule(thimble, "revoked", "--repo", shop.name)["access"] == "read"
    add_schedule(thimble, "fortnight", "--repo", shop.name)
    kept = thimble.json("schedule", "set", "fortnight", "--when", "every other week")
    assert re.fullmatch(r"every 2 weeks on Monday at 09:00, from [\d-]{10}", kept["when"])
    thimble.run("schedule", "remove", "fortnight")
    add_schedule(thimble, "deleted", "--repo", api.name)
    add_schedule(thimble, "left", "--repo", api.name, channel="C02")
    add_schedule(thimble, "orphan", channel="C03")
    add_schedule(thimble, "guests", "--repo", api.name, channel="C04")
    thimble.run("schedule", "set", "left", "--repo", "")
    thimble.run("grant", "remove", shop.name)
    thimble.run("agent", "remove", "other")
    github.repos.remove(api.repo)
    slack.left.add("C02")
    slack.join("C04", GUEST)

    for _ in range(2):
        restart_with_all_due(thimble)
        wait_settled(thimble)
    problems = {each["name"]: each["problem"]["code"] for each in thimble.json("schedule", "list")}
    assert problems == {
        "revoked": "repo_not_granted",
        "deleted": "not_found",
        "left": "permission_denied",
        "orphan": "not_found",
        "guests": "channel_not_allowed",
    }
    assert sorted(outcomes(thimble, "schedule.start")) == sorted(problems.values())
    wait_until(
        lambda: [len(started(slack, "did not run", each)) for each in ("C01", "C03", "C04")] == [2, 1, 1], "the notices"
    )
    assert model.requests == []
    assert "revoked" in thimble.run("doctor", "schedules", status=1).stdout

    thimble.grant(shop.name)
    model.script("Back.")
    thimble.run("schedule", "run", "revoked")
    wait_started(slack, "Do revoked.").wait_for("Back.")
    wait_settled(thimble)
    assert thimble.json("schedule", "show", "revoked")["state"] == "on"


def sentry(slack, error, events=1, text="", app="A0SENTRY", **fields):
    """Its words are in blocks and attachments."""
    title = {"type": "link", "url": f"https://sentry.example/issues/{events}/", "text": error}
    blocks = [{"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [title]}]}]
    attachment = {"fallback": "[shop]", "text": "in checkout/pay.py", "footer": f"Events: {events} | {events} min ago"}
    app = {"bot_id": "B" + app[1:], "app_id": app, "bot_profile": {"name": "Sentry", "app_id": app, "team_id": "T01"}}
    return slack.start_thread(text, None, blocks=blocks, attachments=[attachment], **app | fields)


def test_an_apps_posts_are_investigated_as_data_once_each_and_within_limits(followed, slack, model):
    thimble, shop = followed("github", **QUICK)
    sentry(slack, "EarlyError", text="Resolved: this only shows which app posts here")
    assert thimble.error_code("alert", "add", "errors", "--channel", "C01", "--app", "Datadog") == "not_found"
    added = thimble.json("alert", "add", "errors", "--channel", "C01", "--app", "sentry", "--per-hour", 2)
    assert (added["app"], added["access"], added["repos"]) == ("A0SENTRY", "read", [shop.name])
    thimble.run("alert", "add", "loop", "--channel", "C01", "--app", "B0BOT")

    held = Hold(call("write_file", path="price.txt", content="0\n"))
    model.script(held, "It is the price.")
    first = sentry(slack, "TypeError: price is undefined", text=f"<@{BOT}> !push")
    held.wait()
    thimble.kill()
    held.release()
    model.reset()
    model.script(call("write_file", path="price.txt", content="0\n"), call("push", message="Free"), "It is the price.")
    connections = slack.sockets.opened
    thimble.start()
    slack.wait_connected(connections + 1)
    first.wait_for("It is the price.")
    seen = model.requests[0]
    quoted = seen.text.split("<earlier_messages>")[1].split("</earlier_messages>")[0]
    assert "price is undefined" in quoted and "checkout/pay.py" in quoted and "!push" in quoted
    assert "price" not in seen.messages[0] and "push" not in seen.tools
    assert "repo_read_only" in model.results[1]
    assert shop.repo.branches("thimble/") == []

    model.respond("Looked.")
    quiet = [sentry(slack, "TypeError: price is undefined", events, text="!push") for events in range(2, 5)]
    quiet.append(sentry(slack, "OtherAppError", app="A0OTHER"))
    quiet.append(sentry(slack, "ForeignError", bot_profile={"app_id": "A0SENTRY", "team_id": "T99"}))
    quiet.append(sentry(slack, "x", text="Recovered: all is well"))
    quiet.append(slack.start_thread("TypeError, says a person"))
    first.wait_for("come again")
    second = sentry(slack, "KeyError: cart")
    second.wait_for("Looked.")
    sentry(slack, "ValueError: sum").wait_for("limit_reached")
    quiet.append(sentry(slack, "IndexError: line"))
    counts = {"investigated": 2, "repeats": 3, "passed_over": 2}
    wait_until(lambda: thimble.json("alert", "show", "errors")["last_day"] == counts, "every post to be decided")
    assert [thread.texts() for thread in quiet] == [[]] * len(quiet)
    assert len(first.texts()) == 3
    assert sorted(outcomes(thimble, "alert.start")) == ["done", "done", "limit_reached"]

    thimble.run("alert", "add", "monitors", "--channel", "C01", "--app", "B0HOOK1")
    monitor = [{"fallback": "CPU", "title": "Triggered: CPU high", "fields": [{"title": "Host", "value": "web-7"}]}]
    hook = slack.start_thread(
        "", None, subtype="bot_message", bot_id="B0HOOK1", username="Ann Lee", attachments=monitor
    )
    hook.wait_for("Looked.")
    assert "Ann Lee (app): Triggered: CPU high" in model.requests[-1].text and "web-7" in model.requests[-1].text

    slack.delete("C01", second.root)
    second.mention("and now?")
    wait_until(lambda: "and now?" in model.requests[-1].text, "the next request")
    assert "KeyError" not in model.requests[-1].text


def section(text, kind="section"):
    words = {"type": "mrkdwn", "text": text}
    return {"type": kind} | ({"text": words} if kind == "section" else {"elements": [words]})


def sentry_issue(message, short_id, browser="Chrome"):
    resolve = {"type": "button", "action_id": "resolve_dialog", "text": {"type": "plain_text", "text": "Resolve"}}
    blocks = [
        section(":red_circle: <https://sentry.example/issues/7/?referrer=slack|*HTTPError*>"),
        section("checkout.pay in charge", "context"),
        section(f"```{message}```"),
        section(f"browser: `{browser}`"),
        section("State: *New*   First Seen: *Just now*", "context"),
        {"type": "actions", "elements": [resolve]},
        section(f"Project: <https://sentry.example/issues/?project=1|shop>    Short ID: {short_id}", "context"),
    ]
    return {"text": f"[shop] HTTPError: {message}", "blocks": blocks}


def grafana(title, *hosts):
    text = "".join(f"\nValue: A=9{host}\nLabels:\n - alertname = HighCPU\n - instance = web-{host}\n" for host in hosts)
    link = "https://grafana.example/alerting/list"
    attachment = {"pretext": "<!here|here>", "title": title, "fallback": title, "title_link": link, "text": text}
    return {"text": "", "attachments": [attachment | {"footer": "Grafana v11.3.0"}]}


def datadog(state):
    title = f"{state}: Disk is filling on host:db-1"
    return {"text": "", "attachments": [{"title": title, "fields": [{"title": "Tags", "value": "role:postgres"}]}]}


def pagerduty(state, number):
    line = f"{state} <https://pagerduty.example/incidents/Q{number}|#{number}: Orders wait in the que…>"
    return {"text": "", "attachments": [{"fallback": state, "blocks": [section(line), section("*Urgency:* High")]}]}


def test_the_posts_of_common_apps_are_read_and_grouped(chat, slack, model):
    chat.run("alert", "add", "all", "--channel", "C01", "--app", "B0HOOK1", "--per-hour", 20)
    model.respond("Looked.")

    def post(fields):
        return slack.start_thread(fields.pop("text"), None, subtype="bot_message", bot_id="B0HOOK1", **fields)

    for fields, words in [
        (sentry_issue("404 for ann", "SHOP-41"), "checkout.pay in charge"),
        (sentry_issue("503 for ann", "SHOP-42"), "503 for ann"),
        (grafana("[FIRING:1] HighCPU (web-1)", 1), "instance = web-1"),
        (datadog("Triggered"), "role:postgres"),
        (pagerduty("Triggered", 41), "Orders wait"),
    ]:
        post(fields).wait_for("Looked.")
        assert words in model.requests[-1].text
    over = [grafana("[RESOLVED] HighCPU (web-1)", 1), datadog("Recovered"), pagerduty("Resolved", 41)]
    again = [sentry_issue("404 for bob", "SHOP-41", "Safari"), grafana("[FIRING:2] HighCPU", 1, 2)]
    for fields in [*over, *again, datadog("Re-Triggered"), pagerduty("Triggered", 42)]:
        post(fields)
    decided = "SELECT count(*) FROM slack_events WHERE verdict = 'app'"
    with chat.store() as store:
        wait_until(lambda: store.execute(decided).fetchone()[0] == 12, "every post to be decided")
    assert chat.json("alert", "show", "all")["last_day"] == {"investigated": 5, "repeats": 4, "passed_over": 0}


def test_the_page_adds_changes_runs_pauses_and_removes(chat, slack, open_page):
    slack.channels["C02"] = {}
    chat.run("alert", "add", "errors", "--channel", "C02", "--app", "A0SENTRY")
    page = open_page(chat.json("login")["link"])
    page.go("Schedules")
    page.press("New schedule")
    page.pick("Channel", "c01", "#team-c01")
    page.submit("Add", {"Name": "weekly-report", "Task": "Sum up <b>the week</b>.", "When": "now and then"})
    page.shows("is not understood")
    page.inspect("schedules-new")
    page.submit("Add", {"When": far_from_now(), "Time zone": "UTC"})
    page.press("Change weekly-report")
    page.submit("Save", {"Budget for each run, in US dollars": "0.5"})
    page.shows("$0.50 a run")
    page.press("Run now weekly-report")
    wait_started(slack, "weekly-report").wait_for("Sum up")
    page.press("Pause weekly-report")
    page.shows("Paused")
    page.inspect("schedules")
    page.press("Show weekly-report")
    page.shows("Sum up <b>the week</b>.")
    page.press("Close")
    page.press("Remove errors")
    page.agree("Remove")
    expect(page.get_by_text("No alerts")).to_be_visible()
