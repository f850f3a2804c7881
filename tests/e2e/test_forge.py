"""The forge client, through the product: what is GitHub's alone, on its stand-in and against emulate."""

import json
import subprocess
import urllib.request

import pytest
from cryptography.hazmat.primitives.serialization import PrivateFormat

from harness.service import OPENER
from harness.waiting import free_port
from standins.forge_http import basic_login
from standins.github import Refusal, Response

FILES = {"README.md": "# Shop\n"}


@pytest.fixture
def shop(github):
    return github.add_repo("acme/shop", FILES)


@pytest.fixture
def working_on(new_thimble, installation):
    def start(env, name="acme/shop"):
        thimble = new_thimble(env).start()
        thimble.grant(name)
        thimble.enable(installation)
        return thimble

    return start


def push(thimble, thread="main"):
    thimble.ask("!run echo more >> README.md", thread=thread)
    return thimble.ask("!push Say more", thread=thread)


def refusal_of_grant(thimble, name="acme/shop"):
    return thimble.run("grant", "add", name, status=1).stderr


def when(method, suffix, act):
    return lambda request: act(request) if request.method == method and request.path.endswith(suffix) else None


def in_turn(*answers):
    """Gives each answer once, then lets requests through."""
    left = list(answers)
    return lambda request: left.pop(0) if left else None


def test_app_pushes_and_opens_one_draft_with_narrow_tokens(github, shop, working_on):
    other = github.add_repo("acme/payroll", FILES)
    thimble = working_on(github.app_env, "ACME/Shop")
    push(thimble)
    assert f"{github.url}/acme/shop/pull/1" in thimble.ask('!pr Say "more" & <b>mean</b> it')
    assert f"{github.url}/acme/shop/pull/1" in thimble.ask("!pr Again")

    [pull] = shop.pulls
    assert (pull["title"], pull["draft"], pull["base"]["ref"]) == ('Say "more" & <b>mean</b> it', True, "main")
    committer = shop.git("log", "-1", "--format=%cn <%ce>", pull["head"]["ref"])
    assert committer.startswith("thimble-test[bot] <271828+thimble-test[bot]@users.noreply.")
    minted = [token for token in github.tokens.values() if token.installation]
    assert {len(token.value) > 40 for token in minted} == {True, False}
    assert not any(token.reaches(other) or token.may("workflows", "write") for token in minted)
    assert not any(token.may("contents", "write") and token.may("pull_requests", "write") for token in minted)
    assert len(minted) <= len({str(token.permissions) for token in minted}) + 1, "tokens are reused"
    assert not any(secret in thimble.log() for secret in github.secrets())


def test_personal_token_and_a_plan_without_drafts(github, shop, working_on):
    shop.drafts = False
    thimble = working_on(github.token_env)
    push(thimble)
    assert "/pull/1" in thimble.ask("!pr Say more")
    assert [pull["draft"] for pull in shop.pulls] == [False]
    assert shop.git("log", "-1", "--format=%ce", shop.pulls[0]["head"]["ref"]).startswith("583231+octo@users.noreply.")


def test_faults_while_opening_a_pull_request_never_double_it(github, shop, working_on):
    thimble = working_on(github.app_env)
    push(thimble)
    github.expire_tokens()
    limited = Response(403, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": "1"})
    limit_once = in_turn(limited)

    def limit_then_lose_the_answer(request):
        request.after = lambda response: None if response.status == 201 else response
        return limit_once(request)

    github.intercept = when("POST", "/pulls", limit_then_lose_the_answer)
    assert "/pull/1" in thimble.ask("!pr Say more")
    assert len(shop.pulls) == 1
    assert [request.status for request in github.seen("POST", "/pulls$")] == [403, 201]


def test_refused_pull_requests_say_why(github, shop, working_on):
    thimble = working_on(github.app_env)
    push(thimble)
    del github.installations["acme"].permissions["pull_requests"]
    assert "pull_requests: write" in thimble.ask("!pr Say more")
    assert shop.pulls == []


@pytest.mark.parametrize("credential, new_name", [("app_env", "globex/store"), ("token_env", "acme/store")])
def test_a_grant_follows_its_repository_not_the_name(github, shop, working_on, credential, new_name):
    thimble = working_on(getattr(github, credential))
    push(thimble)
    github.rename(shop, new_name)
    usurper = github.add_repo("acme/shop")
    shop.developer("push", "-q", str(usurper.path), "main")  # a copy, which lists what the mirror last saw
    github.expire_tokens()
    assert f"/{new_name}/pull/1" in thimble.ask("!pr Say more")
    assert (len(shop.pulls), usurper.pulls, usurper.branches()) == (1, [], ["main"])


@pytest.mark.parametrize("clock_offset_s", [-3000, 3000])
def test_app_with_a_client_id_a_one_line_key_and_a_wrong_clock(github, shop, new_thimble, folder, clock_offset_s):
    key = github.authority.write_key(folder / "key.pem", PrivateFormat.PKCS8)
    key.write_text(key.read_text().replace("\n", "\\n"))
    github.clock_offset_s = clock_offset_s
    env = {"THIMBLE_GITHUB_APP_ID": github.authority.client_id, "THIMBLE_GITHUB_KEY_FILE": str(key)}
    new_thimble(github.app_env | env).start().grant("acme/shop")
    assert [request.status for request in github.requests].count(401) >= 1


def test_what_an_app_cannot_reach_is_named(github, shop, new_thimble):
    github.add_repo("acme/payroll", FILES, installed=False)
    thimble = new_thimble(github.app_env).start()
    assert "not installed on acme/payroll" in refusal_of_grant(thimble, "acme/payroll")

    github.installations["acme"].suspended = True
    assert "suspended" in refusal_of_grant(thimble)
    github.installations["acme"].suspended = False

    github.widen_tokens = True
    assert "wider than was asked" in refusal_of_grant(thimble)
    assert [token.expires for token in github.tokens.values() if token.installation] == [0]
    assert github.seen("GET", "/repos/acme/shop$") == []


def test_server_faults_and_limits(github, shop, new_thimble):
    thimble = new_thimble(github.token_env).start()

    def used_up(request):
        headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(github.now()) + 1830)}
        raise Refusal(403, "API rate limit exceeded", headers)

    github.intercept = when("GET", "/acme/shop", used_up)
    refusal = refusal_of_grant(thimble)
    assert "rate_limited" in refusal
    assert "30 min" in refusal

    elsewhere = github.api_url.replace("127.0.0.1", "localhost") + "/repos/acme/elsewhere"
    github.intercept = when("GET", "/acme/shop", lambda request: Response(301, {}, {"Location": elsewhere}))
    assert "another server" in refusal_of_grant(thimble)
    assert github.seen("GET", "elsewhere") == []

    github.intercept = when("GET", "/acme/shop", in_turn(Response(502, b"<html>"), Response(503, b"<html>")))
    thimble.grant("acme/shop")


@pytest.mark.parametrize(
    "credential, change, words",
    [
        ("token_env", {"THIMBLE_FORGE_TOKEN": "ghp_revoked_long_ago"}, ["THIMBLE_FORGE_TOKEN", "/settings/personal"]),
        ("app_env", {"THIMBLE_GITHUB_APP_ID": "1"}, ["THIMBLE_GITHUB_APP_ID", "/settings/apps"]),
        ("token_env", {"THIMBLE_FORGE": "gitea"}, ["does not answer like Gitea", "THIMBLE_FORGE"]),
    ],
)
def test_a_wrong_setting_is_named(github, shop, new_thimble, credential, change, words):
    refusal = refusal_of_grant(new_thimble(getattr(github, credential) | change).start())
    assert all(word in refusal for word in words), refusal


EMULATE = """
import { createEmulator } from 'emulate'
await createEmulator({ service: 'github', hostname: '127.0.0.1', ...JSON.parse(process.argv[1]) })
console.log('ready')
"""


@pytest.fixture
def emulate(npm_counterparts, github, folder):
    """emulate's GitHub, with the stand-in's App installed on two of three private repositories. Gives its address."""
    permissions = {"metadata": "read", "contents": "write", "pull_requests": "write"}
    installation = {"installation_id": 100, "account": "acme", "permissions": permissions}
    app = {
        "app_id": github.authority.app_id,
        "slug": "thimble-test",
        "name": "Thimble",
        "private_key": github.authority.write_key(folder / "key.pem").read_text(),
        "permissions": permissions,
        "installations": [
            installation | {"repository_selection": "selected", "repositories": ["acme/shop", "acme/blog"]}
        ],
    }
    repos = [
        {"owner": "acme", "name": name, "private": True, "auto_init": True} for name in ("blog", "shop", "payroll")
    ]
    port = free_port()
    options = json.dumps(
        {"port": port, "seed": {"github": {"users": [{"login": "acme"}], "repos": repos, "apps": [app]}}}
    )
    command = ["node", "--input-type=module", "--eval", EMULATE, options]
    with subprocess.Popen(command, cwd=npm_counterparts, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def test_emulate_accepts_our_jwt_and_issues_narrow_tokens(emulate, github, shop, working_on):
    """emulate serves no git, so the stand-in does, for a token that emulate agrees reaches the repository."""

    def get(path, token):
        with OPENER.open(urllib.request.Request(emulate + path, headers={"Authorization": f"Bearer {token}"})) as reply:
            return json.load(reply)

    reached = {}

    def vouch(request):
        _, token = basic_login(request)
        if token:
            reached[token] = get("/repos/acme/shop", token)["id"]
            github.tokens[token] = github.authority.personal

    github.intercept = vouch
    thimble = working_on(github.app_env | {"THIMBLE_FORGE_API_URL": emulate})
    assert "not installed on acme/payroll" in refusal_of_grant(thimble, "acme/payroll")
    assert "# Shop" in thimble.ask("!run cat README.md")
    [(token, shop_id)] = reached.items()
    issued = get("/_emulate/installation-tokens", token)["installation_tokens"]
    assert {tuple(each["repository_ids"]) for each in issued} == {(shop_id,)}
    assert {level for each in issued for level in each["permissions"].values()} == {"read"}
