"""Changing the rules on the admin page: two admins at once, questions before access widens, and what was typed."""

import json

from playwright.sync_api import expect

from harness.admin import Admin, link_by_direct_message, owner_of
from standins.model import Fault
from standins.slack import ANN, BOB, person

SKILL = "---\nname: vat\ndescription: Adds VAT.\n---\n{}\n"


def agents_of(admin):
    return admin.call("rules.export")["agents"]


def open_at(open_page, thimble, title):
    page = open_page(thimble.json("login")["link"])
    page.go(title)
    return page


def save(page, fields):
    page.submit("Save", fields)
    page.settle()


def refusal_at(page, label):
    return page.field(label).locator("xpath=ancestor::*[@class='field']").get_by_role("alert")


def test_two_admins_lose_nothing(chat, slack, new_remote, open_page):
    chat.run("people", "set", ANN, "admin")
    ann = Admin(chat, link_by_direct_message(slack, ANN))
    ann.call("agent.set", name="docs", channels=["C01", "C02"])
    ann.call("grant.add", agent="docs", repo="acme/shop", url=str(new_remote("shop", {"a": "a"}).path))
    page = open_at(open_page, chat, "Agents")
    page.get_by_role("link", name="docs").click()
    expect(page.get_by_role("button", name="Remove C02")).to_contain_text("Slack does not know it")
    page.settle()

    ann.call("agent.set", name="docs", instructions="Ann's words", channels=["C01"])
    save(page, {"Model": "anthropic/small"})
    docs = agents_of(ann)["docs"]
    assert (docs["instructions"], docs["model"], docs["channels"]) == ("Ann's words", "anthropic/small", ["C01"])

    ann.call("config.set", key="memory_mb", value=1024)
    untouched = ann.call("rules.get")
    save(page, {"Model": "anthropic/small"})
    assert ann.call("rules.get") == untouched

    ann.call("agent.set", name="docs", instructions="Ann's second words")
    save(page, {"Instructions": "My words"})
    page.shows("Ann Lee changed agents.docs.instructions")
    page.shows("Ann's second words")
    expect(page.field("Instructions")).to_have_value("My words")
    assert agents_of(ann)["docs"]["instructions"] == "Ann's second words"
    page.inspect("agents-conflict")
    page.press("Dismiss")
    save(page, {"Instructions": "My words"})
    ann.call("agent.set", name="docs", model="")
    page.press("Undo")
    expect(page.field("Instructions")).to_have_value("Ann's second words")
    page.settle()
    assert agents_of(ann)["docs"]["model"] == ""

    ann.call("grant.remove", agent="docs", repo="acme/shop")
    page.field("Access to acme/shop").select_option("Read only")
    page.shows("Ann Lee removed agents.docs.grants.acme/shop")
    page.shows("No repositories")
    page.press("Dismiss")
    assert agents_of(ann)["docs"]["grants"] == {}

    ann.call("agent.remove", name="docs")
    save(page, {"Instructions": "Last words"})
    page.shows("no longer exists")
    page.shows("Last words")
    assert list(agents_of(ann)) == ["default"]

    base = ann.call("rules.get")["version"]
    ann.call("config.set", key="session_cap", value=7)
    chat.run("config", "set", "memory_mb", "2048", "--base-version", str(base))
    assert "conflict" in chat.run("config", "set", "session_cap", "8", "--base-version", str(base), status=1).stderr
    assert "settings.session_cap" in chat.run("config", "set", "session_cap", "9", "--preview").stdout
    settings = ann.call("rules.export")["settings"]
    assert (settings["session_cap"], settings["memory_mb"]) == (7, 2048)
    assert ann.post("agent.pause", preview=True).code == "invalid"
    assert ann.post("config.set", key="session_cap", value=9, base_version="3").code == "invalid"


def test_access_widens_only_after_a_question(new_thimble, new_remote, github, slack, open_page):
    github.add_repo("acme/billing", {"a": "a"})
    github.add_repo("acme/site", {"a": "a"})
    thimble = new_thimble(github.token_env | slack.env).start()
    admin = owner_of(thimble)
    first, second = (str(new_remote(name, {"a": name}).path) for name in ("first", "second"))
    admin.call("agent.set", name="docs")
    admin.call("grant.add", agent="docs", repo="acme/site", url=first)
    assert admin.post("grant.add", repo="acme/*").code == "conflict"
    page = open_at(open_page, thimble, "Agents")
    page.press("Grant a repository")
    page.submit("Grant", {"Repository": "https://git.example.test/acme/billing.git"})
    expect(refusal_at(page, "Repository")).to_contain_text("Git URL")
    page.get_by_text("It is not on the forge").click()
    for url in (second, ""):
        page.submit("Grant", {"Repository": "acme/site", "Git URL": url})
        page.settle()
        expect(refusal_at(page, "Repository")).to_contain_text(f"docs holds acme/site as another repository: {first}")
    page.inspect("grant-refused")
    assert [(grant["agent"], grant["url"]) for grant in admin.call("grant.list")] == [("docs", first)]

    admin.call("grant.remove", repo="acme/site")
    admin.call("grant.add", repo="acme/*")
    admin.call("grant.add", repo="acme/billing", read_only=True)
    assert "acme/*" in thimble.run("grant", "remove", "acme/billing", status=1).stderr
    page.reload()
    page.press("Revoke acme/billing")
    page.shows("would get write access to acme/billing")
    page.inspect("grant-revoke")
    page.agree("Give it write access")
    assert agents_of(admin)["default"]["grants"] == {"acme/*": "write"}

    for typed in ("BEN", "C01", "U404"):
        thimble.run("people", "set", typed, "admin", status=1)
    admin.call("people.set", person=BOB, role="member")
    before = admin.call("rules.get")
    page.go("People")
    page.field("Role of Bob Ray").focus()
    page.keyboard.press("ArrowUp")
    page.keyboard.press("ArrowUp")
    page.shows("Bob Ray will be able to change the rules")
    page.inspect("people-role")
    page.agree("Cancel")
    expect(page.field("Role of Bob Ray")).to_have_value("member")
    page.field("Member: Change the rules and see every thread").click()
    page.shows("Everybody in your Slack workspace")
    page.agree("Cancel")
    expect(page.field("Member: Change the rules and see every thread")).not_to_be_checked()
    assert admin.call("rules.get") == before

    page.go("Rules")
    admin.call("grant.remove", repo="acme/*")
    page.press(f"Restore version {before['version'] - 1}")
    page.shows("the grant of acme/* (write)")
    admin.call("people.set", person=ANN, role="admin")
    page.press("Restore")
    page.shows("The rules changed while you were reading")
    page.shows("people.Ann Lee.role")
    page.inspect("rules-restore-again")
    page.agree("Restore")
    assert (agents_of(admin)["default"]["grants"], admin.call("people.list")["people"]) == ({}, {})

    def apply(document):
        file = {"name": "rules.json", "mimeType": "application/json", "buffer": json.dumps(document).encode()}
        page.locator("input[type=file]").set_input_files(file)

    admin.call("agent.pause")
    apply(before["document"])
    expect(page.locator("dialog .note").first).to_contain_text("the grant of acme/* (write)")
    page.agree("Apply")
    assert admin.call("rules.export") == before["document"] and admin.call("session.get")["paused"]
    apply({})
    page.shows("agents.default.grants.acme/*")
    page.shows("people.Bob Ray.role")


def test_what_is_typed_is_checked_and_kept(chat, slack, model, open_page):
    slack.users |= {f"U1{n:04}": person(f"U1{n:04}", f"Émile {n}") for n in range(60)}
    admin = owner_of(chat)
    page = open_at(open_page, chat, "Agents")
    page.field("Instructions").fill("Half a thought")
    page.go("Playground")
    page.field("Message").fill("Half a message")
    page.reload()
    expect(page.field("Message")).to_have_value("Half a message")
    page.goto(f"{page.url.partition('#')[0]}#/repositories/acme/shop")
    page.field("Check").fill("make half")
    page.reload()
    expect(page.field("Check")).to_have_value("make half")
    page.go("Agents")
    other = page.context.new_page()
    other.goto(chat.json("login")["link"])
    other.get_by_role("navigation", name="Pages").wait_for()
    other.close()
    expect(page.field("Instructions")).to_have_value("Half a thought")

    for typed in ("RANDOM", "U0ANN", "GENERAL"):
        save(page, {"Channels": typed})
        expect(refusal_at(page, "Channels")).to_contain_text(typed)
        assert admin.post("repo.default", channel=typed, repo="acme/shop").code == "invalid"
    page.field("Channels").fill("team")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(1)
    page.inspect("agents-picker")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    model.faults = lambda conversation: Fault(status=404, message="No such model here")
    for typed in ("anthropic/nosuch", "openai/other"):
        save(page, {"Model": typed})
        expect(refusal_at(page, "Model")).to_contain_text("No such model here")
        expect(page.field("Model")).to_have_value(typed)
    page.submit("Save", {"Model": ""})
    page.shows("the channel #team-c01 for the agent default")
    page.agree("Confirm")
    default = agents_of(admin)["default"]
    assert (default["instructions"], default["model"], default["channels"]) == ("Half a thought", "", ["C01"])

    page.go("People")
    page.press("Add a person")
    page.field("Person").fill("émile")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(20)
    page.inspect("people-picker")
    page.pick("Person", "éMILE 59", "Émile 59")
    page.press("Add")
    page.agree("Change role")
    assert admin.call("people.list")["people"]["slack:U10059"]["role"] == "admin"
    chat.stop()
    for name in slack.env:
        del chat.env[name]
    chat.start()
    [found] = admin.call("names.search", kind="people", text="ile 42")["names"]
    assert found["id"] == "slack:U10042"


def test_a_skill_is_replaced_after_a_question_and_can_be_put_back(new_thimble, open_page, folder):
    thimble = new_thimble().start()
    admin = owner_of(thimble)
    admin.call("agent.set", name="docs")
    litter = [{"path": path, "content": "x"} for path in (".gitignore", "node_modules\\a\\index.js", "Thumbs.db")]
    first = admin.call("skill.add", files=[{"path": "SKILL.md", "content": SKILL.format("Add 20%.")}, *litter])
    assert [file["path"] for file in first["files"]] == ["SKILL.md"]
    for path in ("SKILL.md", ".DS_Store", "__MACOSX/a", "node_modules/a/index.js", "desktop.ini", "Icon\r"):
        (folder / "vat" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "vat" / path).write_text(SKILL.format("Add 21%."))
    page = open_at(open_page, thimble, "Agents")
    page.get_by_role("link", name="docs").click()
    page.shows("It answers in the channels below.")
    page.locator("input[type=file]").set_input_files(folder / "vat")
    page.shows("for these agents: default")
    expect(page.locator("dialog .removed")).to_have_text("-Add 20%.")
    page.inspect("skill-replace")
    page.agree("Replace")
    [second] = admin.call("skill.list")
    assert ([file["path"] for file in second["files"]], second["agents"]) == (["SKILL.md"], ["default", "docs"])
    assert "Add 20%." in thimble.run("skill", "show", first["digest"]).stdout
    assert admin.post("skill.remove", name="vat", replaces=first["digest"]).code == "conflict"

    page.get_by_text("Earlier skills").click()
    page.inspect("skill-earlier")
    page.press("Put back vat")
    page.agree("Replace")
    thimble.run("skill", "remove", "vat")
    restored = thimble.json("skill", "restore", first["digest"])
    assert (restored["digest"], restored["agents"]) == (first["digest"], ["default", "docs"])
    thimble.run("skill", "discard", second["digest"])
    assert admin.post("skill.show", digest=second["digest"]).code == "not_found"


def test_a_checkout_is_pushed_only_to_where_it_came_from(coding, new_remote, open_page):
    thimble = coding()
    other = new_remote("other", {"other.txt": "Another repository\n"})
    thimble.ask("!run echo private >> README.md")
    page = open_at(open_page, thimble, "Agents")
    page.press("Grant a repository")
    page.get_by_text("It is not on the forge").click()
    page.submit("Grant", {"Repository": "acme/shop", "Git URL": str(other.path)})
    page.shows("another address for acme/shop")
    page.agree("Confirm")
    assert "conflict" in thimble.ask("!push Private work")
    assert "conflict" in thimble.ask("!run git push origin HEAD")
    assert other.branches("thimble/") == []
    assert "Another repository" in thimble.ask("!run cat other.txt", thread="new")

    thimble.grant("acme/shop", thimble.remote)
    assert "Pushed" in thimble.ask("!push Private work")
    [branch] = thimble.remote.branches("thimble/")
    assert thimble.remote.read(branch, "README.md") == "# Shop\nprivate\n"
