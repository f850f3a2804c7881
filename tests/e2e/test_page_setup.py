"""The admin page, from a new installation to a working bot, and the ways to reach it."""

import re
import shutil

from playwright.sync_api import expect

from fixtures.page import NARROW, PROXY_NAME
from fixtures.sandbox import start_restricted
from fixtures.workspaces import ORDINARY_USER
from harness.admin import link_by_direct_message, owner_of
from standins.github_manifest import ManifestFlow
from standins.tls_proxy import TlsProxy


def link_in(text):
    return re.search(r"http\S+#login=\w+", text)[0]


def status_is(page, label):
    expect(page.get_by_role("status", name="Sandbox status")).to_have_text(label)


def enable(page):
    page.press("Enable")
    page.get_by_role("checkbox").check()
    page.press("Enable")
    status_is(page, "On")


def connect_slack(page, slack):
    page.shows("0 of 7 done")
    assert "manifest_json=" in page.get_by_role("link", name="Create the Slack app").get_attribute("href")
    page.inspect("setup-new")
    page.get_by_text("Use another address").click()
    address = {"Slack API address": slack.env["THIMBLE_SLACK_API_URL"]}
    page.submit("Save and test", address | {"App-level token": slack.app_token, "Bot token": "xoxb-1-mistyped-token"})
    expect(page.get_by_role("img", name="failed").first).to_be_visible()
    page.submit("Save and test", {"Bot token": f" {slack.bot_token} "})
    page.submit("Make me an owner", {"Person": "U404"})
    page.shows("user_not_found")
    page.submit("Make me an owner", {"Person": "u01"})
    page.shows("Ann Lee is an owner")


def create_github_app(page, github):
    github.intercept = flow = ManifestFlow(github)
    page.field("Organisation").fill("acme")
    page.get_by_text("Use another address").filter(visible=True).click()
    page.submit("Create the App on GitHub", {"GitHub address": github.url})
    page.get_by_role("link", name="Create GitHub App").click()
    install = page.get_by_role("link", name="Install the App")
    expect(install).to_have_attribute("href", f"{github.url}/github-apps/thimble-test/installations/new")
    assert flow.organization == "acme"
    page.press("Close")


def test_from_nothing_to_a_working_bot(new_thimble, open_page, slack, github, model, installation):
    github.add_repo("acme/shop", {"README.md": "# Shop\n"})
    model.respond("Hello from the model.")
    slack.left.add("C01")
    thimble = new_thimble().start()
    page = open_page(link_in(thimble.log()))
    connect_slack(page, slack)
    create_github_app(page, github)

    page.field("API key").fill(model.key)
    page.get_by_text("Use another address").filter(visible=True).click()
    page.submit("Save and test", {"Model": model.env["THIMBLE_MODEL"], "Model address": model.url})
    page.submit("Grant", {"Repository": f"{github.url}/ACME/Shop.git"})
    status_is(page, "Not installed in this deployment")
    page.inspect("setup-midway")
    shutil.copytree(installation, thimble.state / "install", symlinks=True, dirs_exist_ok=True)
    page.press("Check again")
    page.press("Enable")
    page.get_by_role("checkbox").check()
    page.press("Enable")

    page.shows("/invite @thimble")
    page.press("Test this step")
    page.shows("The bot is in no channel")
    slack.left.clear()
    page.press("Test this step")
    page.shows("thimble agent set default --channels C01")
    page.press("Look again")
    page.shows("Everyone in it can use")
    page.inspect("setup-channel")
    page.press("Name this channel")
    page.shows("Thimble is ready.")
    page.inspect("setup-done")
    slack.mention("hello").wait_for("Hello from the model.")
    assert ["read_file"] in [request.tools for request in model.requests]  # the page's own check is a cheap one
    slack.mention("!run cat README.md").wait_for("# Shop")

    page.go("Connections")
    expect(page.get_by_text("Connected", exact=True)).to_have_count(3)
    page.inspect("connections")
    expect(page.field("API key")).to_have_attribute("placeholder", f"••••{model.key[-4:]}")
    assert not [key for key in (model.key, slack.bot_token, "PRIVATE KEY") if key in page.content()]
    page.field("Connect with").select_option("A GitHub token")
    page.submit("Save and test", {"Token": github.personal_token})
    page.shows("octo at")
    page.press("Remove Token")
    page.press("Remove")
    page.shows("Not connected")
    page.go("Sandbox")
    status_is(page, "On, setup required")


def test_every_status_and_transition(new_thimble, new_remote, open_page, installation):
    thimble = new_thimble().start()
    page = open_page(thimble.json("login")["link"])
    page.go("Sandbox")

    def request():
        status_is(page, "Not installed in this deployment")
        page.press("Request")
        page.shows("about 1 GB")
        page.press("Send request")
        status_is(page, "Redeploy required")

    def check_again(label):
        page.press("Check again")
        page.settle()
        status_is(page, label)

    def install():
        shutil.copytree(installation, thimble.state / "install", symlinks=True, dirs_exist_ok=True)
        check_again("Installed but off")

    request()
    check_again("Redeploy required")
    page.inspect("sandbox-requested")
    page.press("Cancel request")
    request()
    install()
    expect(page.button("Enable")).to_have_count(0)

    remote = new_remote("shop", {"README.md": "# Shop\n"})
    thimble.grant("acme/shop", remote)
    page.press("Check again")
    page.press("Enable")
    page.press("Enable")
    page.inspect("sandbox-enable")
    assert thimble.json("sandbox", "status")["status"] == "Installed but off"
    page.keyboard.press("Escape")
    expect(page.button("Enable")).to_be_focused()
    enable(page)
    page.press("Disable")
    status_is(page, "Installed but off")
    enable(page)

    thimble.run("grant", "remove", "acme/shop")
    check_again("On, setup required")
    thimble.grant("acme/shop", remote)
    check_again("On")

    thimble.stop()
    check_again("On")
    page.shows("Thimble did not answer")
    page.inspect("sandbox-unreachable")
    shutil.rmtree(thimble.state / "install")
    thimble.start()
    check_again("Not installed in this deployment")
    thimble.run("sandbox", "remove")
    install()


def test_a_host_that_cannot_isolate_shows_the_cause_and_the_fix(new_thimble, open_page, folder):
    thimble = new_thimble(user=ORDINARY_USER if folder.stat().st_uid == 0 else None)
    start_restricted(thimble, "namespaces-off")
    page = open_page(thimble.json("login")["link"])
    page.go("Sandbox")
    status_is(page, "Unsupported on this host")
    page.shows("user.max_user_namespaces")
    expect(page.button("Request")).to_have_count(0)
    page.inspect("sandbox-unsupported")


def test_missing_landlock_is_a_warning(new_thimble, open_page, folder):
    thimble = new_thimble(user=ORDINARY_USER if folder.stat().st_uid == 0 else None)
    start_restricted(thimble, "no-landlock")
    page = open_page(thimble.json("login")["link"])
    page.go("Sandbox")
    expect(page.locator(".note.warn")).to_contain_text("Landlock")
    page.inspect("sandbox-no-landlock")


def test_signing_in_through_a_proxy_with_tls(new_thimble, open_page, folder):
    thimble = new_thimble().start()
    with TlsProxy(PROXY_NAME, thimble.port, folder) as proxy:
        page = open_page(proxy.url)
        page.shows("config set public_url")
        thimble.configure(public_url=proxy.url)
        link = thimble.json("login")["link"]
        page.goto(f"{proxy.url}/")
        page.shows("thimble login")
        page.goto(link)
        page.go("Usage")
        assert page.url == f"{proxy.url}/#/usage"
        page.inspect("usage-empty")

        # A stranger's link must not connect a stranger's App.
        page.goto(f"{proxy.url}/?code=theirs&state=guessed")
        page.shows("belongs to no App that you began to create")
        page.press("Dismiss")
        page.press("Sign out")
        page.shows("thimble login")
        page.goto(link)
        page.shows("not_signed_in")
        page.inspect("sign-in")


def test_a_member_sees_only_their_own_threads(chat, slack, open_page):
    slack.mention("Bob's secret plan", user="U02").wait_for("re: ")
    [other] = chat.json("threads")
    page = open_page(link_in(link_by_direct_message(slack, "U01")))
    page.settle()
    slack.mention("Ann's question").wait_for("re: ")
    page.get_by_role("link", name="Ann's question").click()
    page.shows("re: ")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Threads"])
    page.go("Threads")
    assert "secret plan" not in page.content()
    home = page.url.partition("#")[0]
    page.goto(f"{home}#/threads/{other['id']}")
    page.shows("No thread that you may see")
    page.goto(f"{home}#/agents")
    page.shows("No such page")


def test_one_forge_is_not_sent_the_key_of_another(new_thimble, open_page, gitea, github):
    thimble = new_thimble().start()
    page = open_page(thimble.json("login")["link"])
    page.go("Connections")
    page.field("Connect with").select_option("Gitea")
    page.submit("Save and test", {"Gitea address": gitea.env["THIMBLE_FORGE_URL"], "Token": gitea.token})
    expect(page.get_by_text("Connected", exact=True)).to_be_visible()

    page.field("Connect with").select_option("A GitHub token")
    page.get_by_text("Use another address").last.click()
    expect(page.field("GitHub address")).to_have_value("")
    expect(page.field("Token")).to_have_attribute("required", "")
    page.submit("Save and test", {"GitHub address": github.url, "Token": github.personal_token})
    page.shows(f"octo at {github.url}")


def test_no_app_is_created_whose_key_could_not_be_saved(new_thimble, github):
    thimble = new_thimble(github.app_env).start()
    assert owner_of(thimble).post("github.begin_app", redirect_url="http://localhost/").code == "conflict"


def test_the_keyboard_reaches_the_pages_on_a_narrow_screen(new_thimble, open_page):
    page = open_page(new_thimble().start().json("login")["link"])
    page.set_viewport_size(NARROW)
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    for key in ["Shift+Tab", "Enter", "Tab", "Tab", "Enter"]:
        page.keyboard.press(key)
    expect(page.get_by_role("heading", name="Playground")).to_be_focused()
    expect(page.get_by_role("navigation")).to_be_hidden()
    page.settle()
    page.keyboard.press("Tab")
    page.keyboard.type("help\n")
    page.shows("!repo")


def test_granting_shows_what_would_refuse_a_push(new_thimble, open_page, github):
    github.add_repo("acme/shop", {"README.md": "# Shop\n"}).rules = [{"type": "required_signatures"}]
    page = open_page(link_in(new_thimble(github.token_env).start().log()))
    page.go("Agents")
    page.press("Grant a repository")
    page.submit("Grant", {"Repository": "acme/shop"})
    page.shows("as a signing key")
    page.inspect("grant-warning")
