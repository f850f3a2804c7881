"""Going back to a backup or a version undoes no revocation, sign-out or pause. Also budgets, and the worker's user."""

import os
import subprocess

import pytest

from fixtures.git import push, shell, value_of
from harness.admin import Admin, owner_of, token_of
from harness.service import WORKER
from standins.model import Reply

NOBODY = 65534


@pytest.mark.parametrize("source", ["backup", "version"])
def test_revoked_access_comes_back_only_when_asked_for(new_thimble, new_remote, folder, source):
    thimble = new_thimble().start()
    thimble.grant("acme/shop", new_remote("shop", {"README.md": "# Shop\n"}))
    thimble.run("people", "set", "U02", "admin")
    thimble.configure(session_cap=7)
    before, version = thimble.json("rules", "export"), thimble.json("rules", "versions")[0]["version"]
    thimble.run("backup", folder / "backup.tar")
    thimble.run("grant", "remove", "acme/shop")
    thimble.run("people", "set", "U02", "member")
    thimble.configure(session_cap=8)
    thimble.run("pause")
    restore = ["restore", folder / "backup.tar"] if source == "backup" else ["rules", "restore", version]
    if source == "backup":
        assert [row["kind"] for row in thimble.json(*restore, "--check")["withheld"]] == ["grant", "role"]

    told = thimble.run(*restore).stdout
    assert "acme/shop" in told and "U02" in told and "--with-access" in told
    rules = thimble.json("rules", "export")
    assert (thimble.json("grant", "list"), rules["people"]["slack:U02"]["role"]) == ([], "member")
    assert rules["settings"]["session_cap"] == 7

    assert [row["kind"] for row in thimble.json(*restore, "--with-access")["brought_back"]] == ["grant", "role"]
    assert thimble.json("rules", "export") == before
    assert "paused" in thimble.ask("!run true")
    thimble.run("resume")
    assert "paused" not in thimble.ask("!run true")


def test_only_resume_ends_a_pause(new_thimble, folder):
    thimble = new_thimble()
    (folder / "new.json").write_text(thimble.run("rules", "export").stdout)
    (folder / "old.json").write_text('{"paused": false, "agents": {"default": {"paused": false}}}')
    for which in ([], ["--agent", "default"]):
        thimble.run("pause", *which)
        for file in ("new.json", "old.json"):
            thimble.run("rules", "apply", folder / file)
        assert "paused" in thimble.ask("!run true") and "paused" not in thimble.run("rules", "export").stdout
        thimble.run("resume", *which)
    (folder / "old.json").write_text('{"agents": {"default": {"paused": true}}}')
    thimble.run("rules", "apply", folder / "old.json")
    assert thimble.json("agent", "list")[0]["paused"]


def test_a_restore_revives_no_sign_in(new_thimble, folder):
    thimble = new_thimble().start()
    ended, link, scraper = owner_of(thimble), thimble.json("login")["link"], Admin(thimble)
    thimble.configure(public_url="https://thimble.example.test")
    scraper.token = thimble.json("metrics", "token")["token"]
    thimble.run("backup", folder / "backup.tar")
    Admin(thimble, link).call("session.end")
    present, token = owner_of(thimble), thimble.json("metrics", "token")["token"]
    thimble.run("restore", folder / "backup.tar", "--with-access")
    assert (ended.post("session.get").status, present.post("session.get").status) == (401, 200)
    assert ended.post("session.begin", token=token_of(link)).code == "not_signed_in"
    assert scraper.request("GET", "/metrics").status == 401
    scraper.token = token
    assert scraper.request("GET", "/metrics").status == 200

    new = new_thimble()
    new.run("restore", folder / "backup.tar")
    ended.port = new.start().port
    assert ended.post("session.get").status == 401


def test_a_model_without_a_price_uses_up_the_budget(talker, model):
    assert talker.json("config", "get", "model_budget_usd")["value"] == 500
    model.respond(Reply("Dear.", output_tokens=30000))
    talker.configure(model_budget_usd=1, model_prices="*=0,0")
    assert [talker.ask("Spend") for _ in range(2)] == ["Dear.\n"] * 2
    talker.configure(model_prices="")
    assert talker.ask("Spend") == "Dear.\n"
    assert "budget_exhausted" in talker.ask("Spend")


def test_a_reply_with_no_count_of_tokens_is_not_free(new_thimble, model):
    talker = new_thimble(model.env_for("chat"))
    talker.configure(model_budget_usd=1, model_prices="*=100000,100000")
    model.respond(Reply("Uncounted.", counted=False))
    assert talker.ask("Spend") == "Uncounted.\n"
    assert "budget_exhausted" in talker.ask("Spend")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has a worker of another user")
def test_workspaces_have_a_user_of_their_own_and_take_over_nobodys_files(coding):
    thimble = coding()
    shell(thimble, "echo kept >work; git add work; ln -s /etc/passwd /tmp/link")
    thimble.stop()
    owned = [thimble.state / "host", thimble.state / "mirrors"]
    subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", *owned], check=True)
    if WORKER == 65529:
        subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", thimble.remote.path], check=True)
        subprocess.run(["chmod", "700", *thimble.state.glob("mirrors/*.git")], check=True)
    thimble.start()
    assert value_of(thimble, "cat work") == "kept"
    assert thimble.remote.read(push(thimble), "work") == "kept\n"
    assert {path.lstat().st_uid for top in owned for path in top.rglob("*")} == {WORKER}
    said = [thimble.log(), thimble.run("sandbox", "status").stdout, thimble.run("doctor", "storage").stdout]
    assert all(f"user id {WORKER}" in text for text in said)
