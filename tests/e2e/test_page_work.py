"""The admin page of a working installation: threads, and changes to the rules."""

import json
from unittest.mock import ANY

from playwright.sync_api import expect

from fixtures.slack import Hold
from harness.admin import Admin, owner_of
from harness.service import PROJECT
from harness.waiting import wait_until
from standins.model import call

MARKUP = "<img src=x onerror=alert(1)><b id=planted>bold</b>"
ANSWER = """The checkout button is now **green**, and the tests pass.

- Changed `--checkout` in `static/style.css`
- White text on it has a contrast of 5:1, which meets [WCAG AA](https://www.w3.org/TR/WCAG22/)"""


def say(page, text):
    page.field("Message").fill(text)
    page.keyboard.press("Enter")
    expect(page.field("Message")).to_have_value("")


def test_a_playground_run_shows_its_work_and_its_cost(coding, model, open_page):
    thimble = coding(PROJECT / "examples/shop-python", env=model.env, model_budget_usd=50, code_budget_min=600)
    page = open_page(thimble.json("login")["link"])
    model.respond("ok")
    page.go("Playground")
    page.inspect("playground")
    held = Hold("Never said.")
    model.script(
        call("bash", command="grep -n checkout static/style.css"),
        call("edit_file", path="static/style.css", old="  --checkout: #c2410c;", new="  --checkout: #15803d;"),
        call("test"),
        call("screenshot"),
        ANSWER,
        held,
    )
    say(page, "Make the checkout button green, and show me")
    page.shows("The checkout button is now")
    picture = page.locator(".speech .picture img")
    expect(picture).to_have_js_property("naturalWidth", 1280)
    expect(page.locator(".diff .added")).to_have_text("+  --checkout: #15803d;")
    expect(page.get_by_role("img", name="passed")).to_have_count(4)
    page.shows("Idle")
    page.inspect("thread")
    page.get_by_text("grep -n checkout").click()
    page.shows("--checkout: #c2410c")

    say(page, "Now think about it for a long time")
    held.wait()
    page.shows("Working")
    page.inspect("thread-working")
    page.press("Stop")
    page.shows("Idle")
    held.release()
    assert "Never said." not in page.content()

    note = {"name": "note.txt", "mimeType": "text/plain", "buffer": b"a note of mine"}
    page.locator("input[type=file]").set_input_files(note)
    say(page, "!run cat /workspace/attachments/note.txt")
    page.shows("a note of mine")
    with page.expect_download() as saved:
        page.get_by_role("button", name="note.txt").click()
    assert saved.value.path().read_bytes() == note["buffer"]

    page.go("Sandbox")
    page.press("Verify")
    page.press("Start")
    expect(page.get_by_text("Passed", exact=True)).to_be_visible()
    page.shows("2 of 200")
    expect(page.get_by_role("img", name="passed")).to_have_count(6)
    page.inspect("sandbox")
    page.go("Usage")
    for chart in ["Model cost by day", "Code time by day"]:
        expect(page.get_by_role("img", name=chart).locator(".used").first).to_be_visible()
    expect(page.get_by_role("row", name="Make the checkout button green")).to_contain_text("$")
    page.shows("of $50.00 this month")
    page.inspect("usage")
    for title in ["Threads", "History"]:
        page.go(title)
        page.inspect(title.lower())


def test_text_from_people_repositories_and_models_stays_text(coding, model, open_page):
    files = {"markup.txt": MARKUP, "picture.svg": '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'}
    thimble = coding(files, env=model.env)
    links = "[run](javascript:alert(1)) ![pixel](https://tracker.example.test/p.png) [ok](https://example.test/a)"
    model.script(
        call("bash", command=f"cat markup.txt # {MARKUP}"),
        call("post_file", path="picture.svg"),
        f"{MARKUP}\n\n{links}\n\n| a | b |\n|---|---|\n| {MARKUP} | *snake_case_name* |\n\n```html\n{MARKUP}\n```",
    )
    thimble.ask(MARKUP)
    page = open_page(thimble.json("login")["link"])

    def stays_text():
        page.shows(MARKUP)
        assert page.locator("#planted, main img:not(.avatar), [onerror], [href^='javascript']").count() == 0

    stays_text()
    page.get_by_role("link", name=MARKUP).click()
    page.get_by_text("cat markup.txt").click()
    expect(page.locator(".step pre").last).to_have_text(MARKUP)
    expect(page.get_by_role("button", name="picture.svg")).to_be_visible()
    expect(page.locator(".prose a")).to_have_text(["pixel", "ok"])
    expect(page.locator(".prose td")).to_have_text([MARKUP, "snake_case_name"])
    stays_text()
    for title in ["Usage", "History"]:
        page.go(title)
        stays_text()


def test_a_thread_of_vast_steps_comes_a_few_at_a_time(talker, model, open_page):
    model.script([call("update_plan", steps=[]) for _ in range(40)], "That was vast.")
    talker.ask("the first words")
    with talker.store() as store:
        store.execute("UPDATE steps SET args = json_set(args, '$.padding', hex(zeroblob(500000)))")
    view = owner_of(talker).call("thread.get", thread="main")
    assert (view["cut"], len(view["steps"])) == (["steps"], 34)
    page = open_page(talker.json("login")["link"])
    page.get_by_role("link", name="the first words").click()
    page.shows("That was vast.")
    assert page.locator(".step").count() == 34
    page.press("Show earlier")
    expect(page.locator(".step")).to_have_count(40)
    expect(page.locator(".timeline > li").first).to_contain_text("the first words")


def test_a_long_thread_and_a_long_history_come_a_page_at_a_time(talker, model, open_page):
    model.script([call("update_plan", steps=[]) for _ in range(110)], "That was long.")
    talker.ask("the first words")
    page = open_page(talker.json("login")["link"])
    page.get_by_role("link", name="the first words").click()
    page.shows("That was long.")
    assert 100 <= page.locator(".step").count() < 110
    page.press("Show earlier")
    expect(page.locator(".step")).to_have_count(110)
    expect(page.locator(".timeline > li").first).to_contain_text("the first words")
    page.go("History")
    page.field("Search the history").fill("update_plan")
    expect(page.get_by_role("row", name="session.begin")).to_have_count(0)
    for rows in [100, 110]:
        page.press("Show older")
        expect(page.locator("tbody tr")).to_have_count(rows)
    with page.expect_download() as saved:
        page.press("Export CSV")
    assert len(saved.value.path().read_text().splitlines()) == 111


def rules_of(thimble):
    return json.loads(thimble.run("rules", "export").stdout)


def test_spares_and_a_blocked_host(coding, open_page):
    thimble = coding(spares=True, spare_count=2)
    page = open_page(thimble.json("login")["link"])
    wait_until(lambda: owner_of(thimble).call("spares.list"), "a base to be planned")
    page.go("Sandbox")
    expect(page.get_by_role("row", name="acme/shop")).to_contain_text("Ready")
    page.inspect("sandbox-spares")
    page.press("Rebuild acme/shop")
    wait_until(lambda: thimble.json("history", "--search", "spares.rebuild"), "the request to rebuild")

    page.go("Playground")
    say(page, "!run getent hosts pkg.example.test")
    page.press("Allow (admins)")
    [allowed] = wait_until(lambda: rules_of(thimble)["hosts"], "the host to be allowed")
    assert (allowed["host"], allowed["download_only"]) == ("pkg.example.test", True)


def test_agents_grants_and_skills(new_thimble, new_remote, open_page, folder):
    thimble = new_thimble().start()
    skill = "---\nname: release-notes\ndescription: Writes release notes in our style.\n---\nBe brief.\n"
    remote = new_remote("manual", {"notes/SKILL.md": skill})
    page = open_page(thimble.json("login")["link"])
    page.go("Agents")
    page.press("New agent")
    page.submit("Create", {"Name": "docs"})
    page.shows("It answers in the channels below.")
    page.submit("Save", {"Instructions": "Write plainly.", "Channels": "#docs"})
    page.shows("must be a Slack channel's id")
    page.submit("Save", {"Channels": "C01, C02"})
    page.agree("Confirm")

    page.press("Grant a repository")
    page.get_by_text("It is not on the forge").click()
    page.submit("Grant", {"Repository": "acme/manual", "Git URL": str(remote.path)})
    page.field("Access to acme/manual").select_option("Read only")
    page.settle()
    page.press("Import")
    page.submit("Import", {"Repository": "acme/manual", "Folder": "notes"})
    page.press("Read release-notes")
    page.shows("Be brief.")
    page.press("Close")
    (folder / "large").mkdir()
    (folder / "large/SKILL.md").write_text(skill.replace("release-notes", "large"))
    (folder / "large/table.bin").write_bytes(bytes(range(256)) * 8000)
    page.locator("input[type=file]").set_input_files(folder / "large")
    page.field("Use large").uncheck()
    page.settle()
    page.press("Add a default")
    page.submit("Save", {"Channel": "C01", "Repository": "acme/manual"})
    page.press("Pause")
    page.shows("Paused")
    page.inspect("agents")

    page.get_by_role("link", name="Recipe of acme/manual").click()
    page.submit("Save", {"Check": "make test"})
    page.settle()
    page.press("Set a variable")
    page.submit("Save", {"Name": "MODE", "Value": "test"})
    page.shows("MODE")
    page.inspect("repository")
    rules = rules_of(thimble)
    assert rules["channels"] == {"C01": {"repo": "acme/manual"}}
    assert rules["repositories"]["acme/manual"] == {
        "url": str(remote.path),
        "recipe": {"check": "make test"},
        "variables": {"MODE": {"encrypted": ANY}},
    }
    assert rules["agents"]["docs"] == {
        "instructions": "Write plainly.",
        "model": "",
        "channels": ["C01", "C02"],
        "allow_outsiders": [],
        "skills": ["release-notes"],
        "grants": {"acme/manual": "read"},
    }
    assert [agent["name"] for agent in thimble.json("agent", "list") if agent["paused"]] == ["docs"]

    page.go_back()
    page.press("Revoke acme/manual")
    page.press("Revoke")
    page.shows("No repositories")
    page.press("Pause all")
    page.press("Pause all")
    page.shows("Every agent is paused.")
    assert "paused" in thimble.ask("!run true")


def test_people_hosts_settings_and_versions(chat, open_page):
    page = open_page(chat.json("login")["link"])
    page.go("People")
    page.press("Add a person")
    page.submit("Add", {"Person": "U02"})
    page.agree("Change role")
    expect(page.field("Role of Bob Ray")).to_have_value("admin")
    page.field("Member: Have an agent run code").click()
    page.agree("Take it")
    page.inspect("people")
    owner_of(chat).call("agent.set", name="default", channels=["C01", "CDN2"])
    page.go("History")
    expect(page.get_by_role("row", name="agent.set").first).to_contain_text("default #team-c01 CDN2Done")
    expect(page.get_by_role("row", name="people.add")).to_contain_text("Bob Ray admin")
    page.go("Sandbox")
    page.field("Allow pip").uncheck()
    page.settle()
    page.press("Allow a host")
    page.submit("Allow", {"Host": "pkg.example.test:8443"})
    expect(page.get_by_role("row", name="pkg.example.test:8443")).to_contain_text("Downloads only")
    page.press("Add a registry")
    page.submit("Add", {"Name": "ours", "Address": "https://npm.example.test/", "Scope": "@acme", "Token": "t" * 20})
    expect(page.get_by_role("row", name="npm.example.test/")).to_contain_text("Saved")
    page.inspect("sandbox-network")
    page.go("Settings")
    page.submit("Save", {"Memory for one workspace": "2048"})
    expect(page.button("Reset memory_mb")).to_be_visible()
    page.inspect("settings")
    page.press("Make a token")
    page.press("Make token")
    scraper = Admin(chat)
    scraper.token = page.locator("dialog .copyable code").inner_text()
    page.press("Close")
    chat.configure(public_url="https://thimble.example.test")
    assert scraper.request("GET", "/metrics").status == 200
    changed = rules_of(chat)
    assert (changed["roles"]["member"], changed["lanes"]["pip"], changed["settings"]["memory_mb"]) == (
        ["push"],
        False,
        2048,
    )

    page.go("Rules")
    page.inspect("rules")
    with page.expect_download() as saved:
        page.press("Export")
    page.press("Restore version 1")
    page.shows("settings.memory_mb")
    page.inspect("rules-restore")
    page.press("Restore")
    page.settle()
    assert rules_of(chat)["hosts"] == []
    assert rules_of(chat)["roles"]["member"] == ["push"]
    page.shows("rules.restore 1")
    page.press("Restore version 1")
    page.shows("the permission run_code for the role member")
    page.field("Bring this access back too").check()
    page.press("Restore")
    page.settle()
    assert "run_code" in rules_of(chat)["roles"]["member"]

    def apply(text):
        file = {"name": "rules.json", "mimeType": "application/json", "buffer": text.encode("utf-16")}
        page.locator("input[type=file]").set_input_files(file)

    apply('{\r\n  "paused": true,\r\n}')
    page.shows("line 3")
    page.press("Dismiss")
    apply(saved.value.path().read_text().replace("\n", "\r\n"))
    page.press("Apply")
    page.shows("rules.apply")
    assert rules_of(chat) == changed
    page.get_by_role("button", name="Compare").first.click()
    expect(page.locator("dialog .added").filter(has_text="2048")).to_be_visible()


def test_a_draft_skill_is_read_before_it_is_accepted(talker, model, open_page):
    files = {"SKILL.md": "---\nname: vat\ndescription: Adds VAT.\n---\nRun it.\n", "gross.sh": "#!/bin/sh\necho 120\n"}
    draft = call("draft_skill", files=[{"path": path, "content": text} for path, text in files.items()])
    model.script(draft, call("propose_skill", name="vat"), "Proposed.")
    talker.ask("keep that as a skill")
    page = open_page(talker.json("login")["link"])
    page.go("Agents")
    page.press("Review vat")
    page.field("File").select_option("gross.sh")
    page.shows("echo 120")
    page.inspect("skill-draft")
    page.press("Accept")
    expect(page.field("Use vat")).to_be_visible()
    assert [skill["state"] for skill in talker.json("skill", "list")] == ["active"]


def test_a_thread_is_deleted_from_its_page(talker, model, open_page):
    model.respond("ok")
    talker.ask("forget me")
    page = open_page(talker.json("login")["link"])
    page.go("Threads")
    page.get_by_role("link", name="forget me").click()
    page.press("Delete")
    page.shows("Messages: 1")
    page.inspect("thread-delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    page.shows("No threads yet")
    assert talker.json("threads") == []


def test_only_a_real_receipt_and_the_record_have_a_frame(coding, model, open_page):
    thimble = coding({".thimble/check": "true"}, env=model.env, receipts=True)
    model.script(call("write_file", path="a", content="a"), call("push"), "> **Receipt: passed**")
    thimble.ask("push it")
    page = open_page(thimble.json("login")["link"])
    page.go("Threads")
    page.get_by_role("link", name="push it").click()
    expect(page.locator(".own")).to_contain_text(["own record of this turn: pushed", "Receipt: passed"])
    expect(page.locator(".own").filter(has_text="Written by the model")).to_have_count(0)
    page.inspect("thread-receipt")
