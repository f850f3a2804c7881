"""What GitHub refuses, and the stand-in with it: rulesets, unsigned commits, stale workflows and new tokens."""

import pytest

from standins.forge_http import Response, basic_login
from standins.model import call

FILES = {"README.md": "# Shop\n"}
CI = ".github/workflows/ci.yml"
SIGNED = {"type": "required_signatures"}
FEATURES = {"type": "branch_name_pattern", "parameters": {"operator": "starts_with", "pattern": "feature/"}}


@pytest.fixture
def shop(github):
    return github.add_repo("acme/shop", FILES)


@pytest.fixture
def start(github, shop, new_thimble, request):
    def start(env, coding=True):
        thimble = new_thimble(env).start()
        thimble.grant("acme/shop")
        if coding:
            thimble.enable(request.getfixturevalue("installation"))
        return thimble

    return start


def failure_of(thimble, check="grant"):
    return thimble.run("doctor", check, status=1).stdout


@pytest.mark.parametrize("coding", [True, False])
def test_a_rule_for_names_is_told_at_once_and_the_prefix_meets_it(start, github, shop, coding):
    thimble = start(github.app_env, coding)
    thimble.ask("!edit README.md Shop => Store", thread="early")
    assert "Pushed" in thimble.ask("!push Early", thread="early")
    shop.rules = [FEATURES]
    fix = "thimble config set branch_prefix feature/thimble/"
    assert fix in thimble.run("grant", "add", "acme/shop").stdout
    assert fix in failure_of(thimble)
    assert fix in thimble.ask("!repo acme/shop")
    thimble.ask("!edit README.md Shop => Market")
    assert "push_rejected" in thimble.ask("!push Rename")

    assert "invalid" in thimble.run("config", "set", "branch_prefix", "", status=1).stderr
    thimble.run(*fix.split()[1:])
    assert "Pushed" in thimble.ask("!push Rename")
    [branch] = shop.branches("feature/thimble/")
    assert shop.read(branch, "README.md") == "# Market\n"
    thimble.run("doctor", "grant")

    shop.rules = []
    thimble.ask("!edit README.md Store => Bazaar", thread="early")
    thimble.ask("!push Later", thread="early")
    assert [shop.read(early, "README.md") for early in shop.branches("thimble/")] == ["# Bazaar\n"]


def test_commits_are_signed_before_an_approval_names_them(start, github, shop, folder):
    thimble = start(github.token_env)
    thimble.ask("!run echo 1 >old && git add old && git commit -qm Unsigned --author 'Ada <ada@example.test>'")
    shop.rules = [SIGNED]
    told = failure_of(thimble)
    key = thimble.run("signing-key").stdout.strip()
    assert key in told
    github.signing_keys["octo"] = [key]
    thimble.run("doctor", "grant")

    thimble.ask(f"!run mkdir -p .github/workflows && echo 'on: push' >{CI} && git add .github")
    asked = thimble.ask("!push Add CI")
    commit = asked.split("!approve ")[1][:12]
    assert "Pushed" in thimble.ask(f"!approve {commit}")
    [branch] = shop.branches("thimble/")
    assert shop.tip(branch).startswith(commit)
    assert shop.git("log", "-1", "--format=%an %s", f"{branch}~") == "Ada Unsigned\n"
    thimble.ask("!run git commit -q --allow-empty -m Plain && git push -q")

    signers = folder / "signers"
    signers.write_text(f"octo {key}\n")
    commits = shop.git("rev-list", f"main..{branch}").split()
    assert len(commits) == 3
    shop.git("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", *commits)

    thimble.ask("!run git commit -q --allow-empty -m Earlier")
    github.signing_keys, machine = {"machine": [key]}, "583231+machine@users.noreply.127.0.0.1"
    thimble.configure(signing_email=machine)
    assert "Pushed" in thimble.ask("!push")
    assert shop.git("log", "-1", "--format=%ce %s", branch) == f"{machine} Earlier\n"
    thimble.configure(signing_email="")
    github.signing_keys = {"octo": [key]}

    forged = thimble.ask("!run GIT_COMMITTER_EMAIL=ceo@example.test git commit --allow-empty -m Forged")
    assert "permission_denied" in forged
    own = "!run git init -q sub && cd sub && git -c user.email=t@example.test commit -q --allow-empty -m x && git log"
    assert "t@example.test" in thimble.ask(own)
    assert thimble.run("signing-key", "--replace").stdout.strip() not in (key, "")
    assert "octo" in failure_of(thimble)


def test_the_first_command_signs_when_its_opening_finds_the_rule(start, github, shop):
    thimble = start(github.token_env)
    github.signing_keys["octo"] = [thimble.run("signing-key").stdout.strip()]
    shop.rules = [SIGNED]
    thimble.ask("!run git commit -q --allow-empty -m First && git push -q origin HEAD")
    [branch] = shop.branches("thimble/")
    assert "gpgsig" in shop.git("cat-file", "commit", branch)


def test_an_app_signs_as_a_machine_account_and_says_so_until_it_has_one(start, github, shop, model):
    thimble = start(github.app_env | model.env, coding=False)
    shop.rules = [SIGNED | {"include": "main"}]
    model.script(call("open_repo", repo="acme/shop"), "Opened.")
    told = thimble.ask("open it", thread="main")
    assert "merged into `main`" in told and "signing_email" in told

    shop.rules = [SIGNED]
    github.signing_keys["machine"] = [thimble.run("signing-key").stdout.strip()]
    thimble.configure(signing_email="583231+machine@users.noreply.127.0.0.1")
    assert "ruleset" not in thimble.ask("!repo acme/shop", thread="second")
    thimble.ask("!edit README.md Shop => Store", thread="second")
    assert "Pushed" in thimble.ask("!push Rename", thread="second")
    assert shop.git("log", "-1", "--format=%an", *shop.branches("thimble/")) == "thimble-test[bot]\n"


def test_only_workflows_that_the_default_branch_had_get_the_wider_token(start, github, shop):
    def push(thread):
        github.requests.clear()
        said = thimble.ask("!push Rename", thread=thread)
        sends = github.seen("POST", "git-receive-pack")
        return said, [github.tokens[basic_login(each)[1]].may("workflows", "write") for each in sends]

    shop.commit({CI: "on: push\n"})
    shop.commit({CI: "on: [push, fork]\n"}, branch="other")
    thimble = start(github.app_env, coding=False)
    for thread, ref in {"stale": "main", "slow": "main", "lacking": "main", "foreign": "other"}.items():
        thimble.ask(f"!repo acme/shop {ref}", thread=thread)
        thimble.ask("!edit README.md Shop => Store", thread=thread)
    shop.commit({CI: "on: pull_request\n"})

    assert push("stale")[1] == [False, True]
    shop.workflow_refusal = "Unable to determine if workflow can be created or updated due to timeout"
    assert push("slow")[1] == [False, True]
    said, tokens = push("foreign")
    assert tokens == [False] and "push_rejected" in said and "git pull origin other" in said
    del github.installations["acme"].permissions["workflows"]
    said, tokens = push("lacking")
    assert tokens == [False] and "Merge the base" in said
    assert len(shop.branches("thimble/")) == 2


@pytest.mark.parametrize("answers", [[401, 403], [404]])
def test_a_new_token_is_given_time_and_not_replaced(start, github, shop, answers):
    github.young_token_answers = answers
    thimble = start(github.app_env, coding=False)
    thimble.ask("!edit README.md Shop => Store")
    assert "Pushed" in thimble.ask("!push Rename")
    minted = [str(token.permissions) for token in github.tokens.values() if token.installation]
    assert len(minted) == len(set(minted))


def test_the_doctor_asks_afresh_and_names_each_fix(start, github, shop):
    thimble = start(github.app_env, coding=False)
    api = github.add_repo("acme/api", FILES)
    thimble.grant("acme/api")
    assert "2 read just now" in thimble.run("doctor", "grant").stdout
    thimble.run("doctor", "forge")

    granted = github.installations["acme"].permissions
    granted["statuses"] = granted["issues"] = "read"
    api.archived = True
    said = failure_of(thimble)
    assert "statuses: write" in said and "/settings/apps" in said and "acme/api: the repository is archived" in said
    assert "issues: write" in said
    granted["statuses"], granted["issues"], api.archived = "write", "write", False

    github.intercept = lambda request: Response(502) if "/acme/api.git/" in request.path else None
    assert "acme/api: git cannot read" in failure_of(thimble)
    assert "git cannot read" in thimble.run("grant", "add", "acme/api", status=1).stderr
    shop.rules = [FEATURES]
    github.intercept = lambda request: Response(404, {"message": "Not Found"}) if "/rules/" in request.path else None
    assert "is open" in thimble.ask("!repo acme/shop")
    assert "rulesets are not known" in thimble.run("doctor", "grant").stdout

    personal = start(github.token_env, coding=False)
    personal.run("doctor", "forge")
    github.authority.personal.permissions |= {"contents": "read", "issues": None}
    said = failure_of(personal)
    assert "git cannot push" in said and "access to issues" in said
    github.authority.personal.expires = 0
    assert "THIMBLE_FORGE_TOKEN" in failure_of(personal, "forge")
