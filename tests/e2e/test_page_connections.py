"""Connections that are wrong, slow or being replaced, and the pages that follow the service."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from fixtures.page import AdminPage
from harness.admin import owner_of
from harness.waiting import wait_until
from standins.forge_http import Refusal
from standins.github_manifest import ManifestFlow
from standins.model import Fault
from standins.silent import SilentServer
from standins.slack import BOB, BOT, GUEST


@pytest.fixture
def silent():
    with SilentServer() as server:
        yield server


def card(page, title):
    return page.locator("section").filter(has=page.get_by_role("heading", name=title, exact=True))


def state_is(page, title, state):
    expect(card(page, title).locator(".heading .badge")).to_have_text(state)


def open_at(open_page, thimble, address):
    """Without passing through Set-up, whose tests would be counted too."""
    page = open_page(f"http://127.0.0.1:{thimble.port}/")
    page.shows("thimble login")
    page.evaluate("token => localStorage.setItem('thimble.session', token)", owner_of(thimble).token)
    page.evaluate("address => location.hash = address", f"#/{address}")
    return page


def another_tab(page, address):
    tab = AdminPage(page.context.new_page(), page.axe)
    tab.goto(f"{page.url.partition('#')[0]}#/{address}")
    return tab


def saved(thimble):
    return {row["name"]: row["value"] for row in owner_of(thimble).call("connection.list") if row["source"] == "saved"}


def test_a_wrong_model_says_why_and_only_the_newest_test_counts(new_thimble, open_page, model, silent):
    thimble = new_thimble().start()
    page = open_at(open_page, thimble, "connections")
    state_is(page, "Model", "Not connected")
    expect(card(page, "Model").locator(".note")).to_have_count(0)
    page.get_by_text("Use another address, extra").click()

    def save(name=model.env["THIMBLE_MODEL"], url=model.url):
        page.submit("Save and test", {"Model": name, "API key": model.key, "Model address": url})
        expect(page.field("API key")).to_have_value("")

    def fails_with(text):
        expect(card(page, "Model").get_by_role("status")).to_contain_text(text)
        expect(card(page, "Model").get_by_role("status")).to_be_in_viewport()
        state_is(page, "Model", "Failing")

    page.submit("Save and test", {"Model": "claude", "Model address": "not an address"})
    expect(page.field("Model address")).to_have_attribute("aria-invalid", "true")
    save(name="claude")
    fails_with("names no protocol")
    save(url=model.url.removesuffix("/v1"))
    fails_with("/v1")
    page.field("Model address").fill(model.url)
    page.shows(f"becomes {model.url}")
    page.inspect("connections-wrong")
    assert "FAILED" in thimble.run("doctor", "model", status=1).stdout

    page.go("Set-up")
    step = page.locator(".task").filter(has_text="Choose a model")
    expect(step.get_by_role("img", name="failed")).to_be_visible()
    step.locator("summary").first.click()
    expect(step.locator(".note.bad")).to_contain_text("THIMBLE_MODEL_URL")
    page.go("Connections")
    answer, model.check = model.check, Fault(status=404, message="No such model.")
    save(name="anthropic/nosuch")
    fails_with("no model nosuch")
    model.check = answer

    save(url=silent.url)
    wait_until(lambda: silent.open, "the test to hang")
    save()
    state_is(page, "Model", "Connected")
    wait_until(lambda: not silent.open, "the older test to end")

    owner_of(thimble).call("connection.set", name="THIMBLE_MODEL", value="anthropic/theirs")
    page.submit("Save and test", {"Model": "anthropic/mine"})
    page.shows("has been changed from elsewhere")
    page.shows("anthropic/theirs becomes anthropic/mine")
    card(page, "Model").get_by_role("button", name="Save and test").click()
    expect(page.get_by_text("When you save")).to_have_count(0)
    page.press("Undo")
    expect(page.field("Model")).to_have_value("anthropic/theirs")


def test_many_tabs_and_a_service_that_hangs(new_thimble, open_page, model, silent):
    thimble = new_thimble(model.env | {"THIMBLE_MODEL_URL": silent.url}).start()
    thread = owner_of(thimble).call("playground.send", text="help")["thread"]
    page = open_at(open_page, thimble, "connections")
    for _ in range(7):
        wait_until(lambda: silent.open, "a test to begin")
        page.go("Usage")
        wait_until(lambda: not silent.open, "the test to end with its page")
        page.go("Connections")

    tests = [another_tab(page, "connections") for _ in range(2)]
    for tab in tests:
        state_is(tab, "Slack", "Not connected")
    wait_until(lambda: len(silent.open) == 1, "one test to serve them all")
    page.go("Usage")
    for tab in tests:
        tab.goto("about:blank")
    wait_until(lambda: not silent.open, "the test to end with its last tab")

    waiting = set()

    def note(request):
        if '"seen"' in (body := request.post_data or "") and '"wait"' not in body:
            waiting.add(request)

    page.context.on("request", note)
    for event in ["requestfinished", "requestfailed"]:
        page.context.on(event, waiting.discard)
    tabs = []
    for _ in range(7):
        tabs.append(another_tab(page, f"threads/{thread}"))
        tabs[-1].shows("!repo")
    page.go("History")
    wait_until(lambda: page.title() and not waiting, "no tab behind to hold a connection")
    address = owner_of(thimble).call("thread.get", thread=thread)["address"]
    owner_of(thimble).call("playground.send", thread=address, text="status")
    expect(tabs[0].locator(".typed")).to_have_count(2)


def test_a_slack_that_hangs_holds_no_connection_of_a_page_left_behind(chat, slack, open_page):
    owner_of(chat).call("agent.set", name="default", channels=["C0GONE"])
    released = threading.Event()
    slack.fail("conversations.info", released, times=1000)
    page = open_at(open_page, chat, "usage")

    def look_up(request):
        return request.url.endswith("names.get")

    for leave in [lambda: page.go("Usage"), lambda: another_tab(page, "usage")]:
        with page.expect_request(look_up):
            page.go("Agents")
        with page.expect_event("requestfailed", look_up):
            leave()
    released.set()
    page.field("Instructions").click()
    page.shows("Slack does not know it")


def test_a_newer_test_answers_all_who_wait(new_thimble, model, silent):
    thimble = new_thimble().start()
    admin = owner_of(thimble)
    admin.call("connection.set", values=model.env | {"THIMBLE_MODEL_URL": silent.url})
    with ThreadPoolExecutor() as pool:
        older = pool.submit(thimble.json, "doctor", "model")
        wait_until(lambda: silent.open, "the test to hang")
        version = admin.call("connection.set", values=model.env, base_version=admin.call("connection.get")["version"])[
            "version"
        ]
        assert admin.call("doctor.run", check="model", silent=True)[0]["ok"]
        assert older.result()[0]["ok"]
    assert admin.post("doctor.result", check="slack", ticket=1).code == "not_found"
    assert admin.post("connection.undo", version=version - 1).code == "conflict"


@pytest.mark.slow
def test_a_test_has_a_deadline(new_thimble, open_page, model, silent):
    page = open_at(open_page, new_thimble(model.env | {"THIMBLE_MODEL_URL": silent.url}).start(), "connections")
    state_is(page, "Model", "Failing")
    page.shows("no answer came in 30 s")
    wait_until(lambda: not silent.open, "the request to end")


def test_gitlab_is_connected_and_a_missing_scope_is_named(new_thimble, open_page, gitlab):
    gitlab.add_repo("acme/web/shop", {"README.md": "# Shop\n"})
    thimble = new_thimble().start()
    page = open_at(open_page, thimble, "connections")
    page.field("Connect with").select_option("GitLab")
    reader = gitlab.new_token(["read_api", "read_repository"])
    page.submit("Save and test", {"GitLab address": gitlab.url, "Token": reader.value})
    page.shows("lacks the scope")
    page.inspect("connections-gitlab-scope")
    page.submit("Save and test", {"Token": gitlab.new_token(days=5).value})
    page.shows("token expires on")
    page.inspect("connections-gitlab")
    thimble.grant("acme/web/*")
    page.goto(f"http://127.0.0.1:{thimble.port}/#/repositories/acme/web/shop")
    page.shows("acme/web/*")
    page.goto(f"http://127.0.0.1:{thimble.port}/#/usage")
    page.shows("Merge requests opened")


def test_a_working_forge_stays_until_its_successor_works(new_thimble, open_page, gitea, github):
    thimble = new_thimble().start()
    owner_of(thimble).call("connection.set", values=gitea.env)
    before = saved(thimble)
    github.intercept = ManifestFlow(github)
    page = open_at(open_page, thimble, "connections")

    def connect(way, button, fields):
        page.field("Connect with").select_option(way)
        page.shows("is removed")
        if not page.field("GitHub address").count():
            page.get_by_text("Use another address").last.click()
        page.field("GitHub address").fill(github.url)
        page.submit(button, fields)

    connect("A new GitHub App (recommended)", "Create the App on GitHub", {"Organisation": "acme"})
    expect(page.get_by_role("link", name="Create GitHub App")).to_be_visible()
    page.goto(f"http://127.0.0.1:{thimble.port}/#/connections")
    state_is(page, "Forge", "Connected")
    connect("A GitHub token", "Save and test", {"Token": "mistyped"})
    page.shows("the present connection is kept")
    page.inspect("connections-replacing")
    assert saved(thimble) == before

    page.submit("Save and test", {"Token": github.personal_token})
    page.shows(f"octo at {github.url}")

    def revoked(request):
        raise Refusal(401, "Bad credentials")

    flow, github.intercept = github.intercept, revoked
    card(page, "Forge").get_by_role("button", name="Test", exact=True).click()
    page.shows("bad_credentials")
    github.intercept = flow

    page.field("Connect with").select_option("A new GitHub App (recommended)")
    page.shows("keeps working until")
    page.press("Create the App on GitHub")
    page.get_by_role("link", name="Create GitHub App").click()
    page.shows("The token that was saved before is removed")
    assert saved(thimble).keys() == {"THIMBLE_FORGE_URL", "THIMBLE_GITHUB_APP_ID", "THIMBLE_GITHUB_KEY"}

    owner_of(thimble).call("connection.set", name="THIMBLE_FORGE_TOKEN", value=github.personal_token)
    page.press("Close")
    page.go("Connections")
    for credential in ["GitHub token", "Private key"]:
        page.press(f"Remove {credential}")
        page.press("Remove")
        expect(page.button(f"Remove {credential}")).to_have_count(0)
    state_is(page, "Forge", "Not connected")
    assert saved(thimble).keys() == {"THIMBLE_FORGE_URL"}


def test_an_owner_must_be_able_to_use_thimble(new_thimble, open_page, slack):
    slack.users[BOB]["deleted"] = True
    thimble = new_thimble(slack.env).start()
    page = open_at(open_page, thimble, "setup")
    for member, reason in {GUEST: "guests may not use", BOT: "is a bot", BOB: "deactivated account"}.items():
        page.field("Person").fill(member)
        page.field("Person").press("Enter")
        page.shows(reason)
    page.inspect("setup-owner")
    assert json.loads(thimble.run("rules", "export").stdout)["people"] == {}

    thimble.configure(allow_guests=True)
    owner_of(thimble).call("people.add", person=GUEST, role="owner")
    thimble.configure(allow_guests=False)
    assert "guests may not use" in thimble.run("doctor", "owner", status=1).stdout
    page.field("Person").fill("ann")
    page.get_by_role("option", name="Ann Lee").click()
    page.press("Make me an owner")
    page.shows("Ann Lee is an owner")


def test_the_sandbox_and_a_repository_are_shown_as_they_are(coding, open_page):
    files = {".thimble/check": "echo checked\n", ".nvmrc": "20\n"}
    thimble = coding(files, spares=True, spare_count=3)
    page = open_at(open_page, thimble, "sandbox")
    copies = page.get_by_role("row", name="acme/shop").locator("[data-label=Copies]")
    expect(copies).to_have_text("3")
    thimble.configure(spare_count=1)
    thimble.run("spares", "rebuild", "acme/shop")
    expect(copies).to_have_text("1")

    page.go("Repositories")
    page.inspect("repositories")
    page.get_by_role("link", name="acme/shop").click()
    expect(card(page, "Access")).to_contain_text("Read and write")
    expect(card(page, "What runs")).to_contain_text(".thimble/check")
    expect(card(page, "Toolchains and services")).to_contain_text(".nvmrc")
    expect(copies.last).to_have_text("1")
    page.inspect("repository-ready")

    path = thimble.state / "install/install.json"
    record = json.loads(path.read_text())
    problem = {"code": "invalid", "reason": "its registry is at an IP address", "next": "Give it a name."}
    record["lanes"]["npm"] = {"hosts": [], "problem": problem}
    path.write_text(json.dumps(record))
    assert "the npm lane does not work: its registry" in thimble.run("doctor", status=1).stdout
    assert "Give it a name." in thimble.run("network", "list").stdout
    page.go("Sandbox")
    for text in ["Not working", "IP address", "Give it a name."]:
        expect(page.get_by_role("row", name="npm").first).to_contain_text(text)
    page.inspect("sandbox-broken-lane")


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_lane_that_failed_at_a_real_install_says_why(new_thimble, open_page, silent):
    thimble = new_thimble({"npm_config_registry": silent.url})
    assert "Lane npm does not work" in thimble.run("sandbox", "install").stdout
    [lane] = [row for row in thimble.start().json("network", "list")["lanes"] if row["lane"] == "npm"]
    assert not lane["works"]
    row = open_at(open_page, thimble, "sandbox").get_by_role("row", name="npm").first
    expect(row).to_contain_text("Not working")
    expect(row).to_contain_text(lane["problem"]["code"])
    assert lane["problem"]["reason"] in thimble.run("doctor", status=1).stdout
