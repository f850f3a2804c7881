"""The command line, with and without a running service."""

import re
import socket

import pytest

from harness.waiting import free_port


def assert_refused(done, code, *named):
    """The command failed with this code, and its error names each of `named`."""
    assert f"thimble: {code}: " in done.stderr
    for name in named:
        assert name in done.stderr


def test_every_command_has_help(new_thimble):
    thimble = new_thimble()
    commands = re.findall(r"(?m)^  ([a-z]+(?: [a-z]+\b(?![|]))?) ", thimble.run("--help").stdout)
    assert {"serve", "ask", "sandbox install", "grant add", "config set", "history"} <= set(commands)
    for command in commands:
        assert f"usage: thimble {command} " in thimble.run(*command.split(), "--help").stdout
    assert "grant remove" in thimble.run("grant", "--help").stdout
    assert not thimble.state.exists()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["frobnicate"], "no command 'frobnicate'"),
        (["grant"], "grant add"),
        (["grant", "add"], "OWNER/NAME is missing"),
        (["grant", "list", "--colour"], "no option --colour"),
        (["grant", "add", "a/b", "--url"], "--url needs a value"),
        (["config", "get", "a", "b"], "'b' is one word too many"),
        (["history", "--limit", "many"], "needs a whole number"),
    ],
)
def test_wrong_usage_exits_with_2_and_says_why(new_thimble, words, cause):
    assert cause in new_thimble().run(*words, status=2).stderr


def test_settings_are_checked_kept_and_recorded(new_thimble):
    thimble = new_thimble()
    assert thimble.run("config", "get", "session_cap").stdout == "200\n"
    thimble.run("config", "set", "session_cap", " 7 ")
    assert_refused(thimble.run("config", "set", "session_cap", "100001", status=1), "invalid", "100000", "'100001'")
    assert_refused(thimble.run("config", "set", "cap", "1", status=1), "not_found", "'cap'")
    assert_refused(thimble.run("config", "set", "model_prices", "a=1,2 *=4", status=1), "invalid", "'*=4'")

    thimble.start()
    assert thimble.json("config", "get", "session_cap")["value"] == 7
    thimble.run("config", "reset", "session_cap")
    assert re.search(r"session_cap +200 ", thimble.run("config", "list").stdout)
    entries = [(row["actor"], row["subject"], row["outcome"], row["rules_version"]) for row in thimble.json("history")]
    assert entries[-2:] == [("operator", "session_cap 100001", "invalid", 2), ("operator", "session_cap 7", "done", 2)]


def test_a_grant_can_be_typed_as_a_url_or_in_another_case(new_thimble, github):
    github.add_repo("Acme/Shop", {"README.md": "# Shop\n"})
    thimble = new_thimble(github.token_env).start()
    for typed in ["acme/shop", f"{github.url}/ACME/shop.git", "git@127.0.0.1:Acme/SHOP.git"]:
        thimble.grant(typed)
        assert [(grant["repo"], grant["write"]) for grant in thimble.json("grant", "list")] == [("Acme/Shop", True)]
    assert thimble.error_code("grant", "add", "github.com/acme/shop") == "invalid"
    thimble.grant("127.0.0.1/acme/shop/tree/main", None, "--read-only")
    assert not thimble.json("grant", "list")[0]["write"]
    thimble.run("grant", "remove", "ACME/SHOP")
    assert thimble.json("grant", "list") == []
    assert thimble.error_code("grant", "add", "shop") == "invalid"


def test_a_token_in_a_pasted_url_is_not_kept(new_thimble, github):
    github.add_repo("acme/shop", {"README.md": "# Shop\n"})
    thimble = new_thimble(github.token_env).start()
    thimble.grant(github.url.replace("//", "//ann:made-up-token@") + "/acme/shop.git")
    thimble.run("grant", "add", "https://made-up-token@git.example.test/shop", status=1)
    for kept in [thimble.json("history"), thimble.json("rules", "versions")]:
        assert github.url.replace("//", "//[secret]@") + "/acme/shop.git" in str(kept)
        assert "made-up-token" not in str(kept)


def test_a_grant_with_no_forge_says_which_credential_is_missing(new_thimble):
    assert "THIMBLE_FORGE_TOKEN" in new_thimble().run("grant", "add", "acme/shop", status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_env_file_reads_the_same_however_it_was_saved(new_thimble, model, encoding):
    thimble = new_thimble()
    name, key, url = model.env.values()
    lines = [
        "# The model",
        f"export THIMBLE_MODEL = {name}  ",
        "",
        f'THIMBLE_MODEL_KEY="{key}" # ours',
        f"  THIMBLE_MODEL_URL='{url}'",
    ]
    (thimble.folder / "env").write_bytes("\r\n".join(lines).encode(encoding))
    model.script("Hello.")
    assert thimble.run("--env-file", "env", "ask", "hello", "there").stdout == "Hello.\n"
    assert "hello there" in model.requests[0].messages[-1]


def test_a_fault_in_an_env_file_is_named_without_its_value(new_thimble):
    thimble = new_thimble()
    (thimble.folder / "env").write_text('THIMBLE_MODEL=chat/x\nSLACK_BOT_TOKEN="xoxb-very-secret\n')
    done = thimble.run("serve", "--env-file", "env", status=1)
    assert_refused(done, "invalid", "env: line 2: SLACK_BOT_TOKEN", "quote")
    assert "very-secret" not in done.stderr


def test_doctor_asks_for_no_forge_where_every_grant_has_a_url(new_thimble, new_remote):
    thimble = new_thimble()
    assert "to do" in thimble.run("doctor", "forge", status=1).stdout
    thimble.grant("acme/shop", new_remote("shop", {"README.md": "# Shop\n"}))
    assert "none is needed" in thimble.run("doctor", "forge").stdout
    assert "storage, slack, owner, forge" in thimble.run("doctor", "froge", status=1).stderr


@pytest.mark.parametrize("scheme", ["", "socks5://"])
def test_a_proxys_password_is_never_repeated(new_thimble, model, scheme):
    thimble = new_thimble(model.env)
    (thimble.folder / "env").write_text(f"https_proxy={scheme}ann:open%40sesame@127.0.0.1:{free_port()}\n")
    url = f"https://git.localhost:{free_port()}/shop.git"
    refusal = thimble.run("--env-file", "env", "grant", "add", "acme/shop", "--url", url, status=1).stderr
    assert "the proxy could not be reached" in refusal
    assert "sesame" not in refusal
    model.script("Noted.")
    thimble.ask("is it open@sesame?", "--env-file", "env")
    assert model.requests[-1].messages == ["is it [secret]?"]


def test_plain_http_is_for_loopback_only(new_thimble):
    thimble = new_thimble({"THIMBLE_MODEL_URL": "http://models.example.test/v1"})
    assert_refused(thimble.run("serve", status=1), "invalid", "THIMBLE_MODEL_URL", "encrypted")


def test_serve_listens_only_where_told_and_only_once(new_thimble):
    thimble = new_thimble().start()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", thimble.port))
    assert thimble.error_code("serve") == "conflict"
    # libwebsockets 4.1 leaks 72 bytes of its own when it cannot bind.
    other = new_thimble({"THIMBLE_LISTEN": thimble.env["THIMBLE_LISTEN"], "LSAN_OPTIONS": "detect_leaks=0"})
    assert str(thimble.port) in other.run("serve", status=1).stderr
    assert (thimble.state / "service").stat().st_mode & 0o777 == 0o700


def test_ask_reports_its_outcome_and_keeps_the_terminal_safe(coding):
    thimble = coding()
    assert "\x1b" not in thimble.run("ask", "--thread", "t", r"!run printf 'a\033]0;title\007b'").stdout
    thimble.run("ask", "--thread", "t", "!run false", status=1)
    assert "there is no command !dance" in thimble.run("ask", "--thread", "t", "!dance now", status=1).stdout
    assert "`!run COMMAND`" in thimble.run("ask", "--thread", "t", "!run", status=1).stdout
    assert "THIMBLE_MODEL" in thimble.run("ask", "hello", status=1).stdout
    assert "!shot [URL]" in thimble.run("ask", "Help!").stdout
    assert thimble.error_code("ask", "--file", "missing.txt", "hello") == "not_found"
    assert [row["subject"] for row in thimble.json("history", "--thread", "t", "--search", "FALSE")] == ["false"]


def test_attachments_with_one_name_are_both_kept(coding):
    thimble = coding()
    for content in ["one", "two"]:
        (thimble.folder / "notes é.txt").write_text(content)
        listing = thimble.ask("!run grep -r . /workspace/attachments", "--file", "notes é.txt")
    assert "notes é.txt:one" in listing
    assert "notes é-2.txt:two" in listing


def test_a_misspelt_agent_does_not_spoil_the_thread(new_thimble):
    thimble = new_thimble()
    assert_refused(thimble.run("ask", "--agent", "dfault", "help", status=1), "not_found", "'dfault'")
    assert thimble.json("threads") == []


def test_output_that_cannot_be_written_is_a_failure(new_thimble):
    with open("/dev/full", "w") as full:
        export = new_thimble().popen("rules", "export", stdout=full)
    assert "thimble: failed: " in export.communicate()[1] and export.returncode == 1
