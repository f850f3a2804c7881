"""A token in a known form reaches neither the model, Slack, the history nor the store, and files keep theirs."""

import base64
import hashlib
import json
import random
import re

from fixtures.git import value_of
from fixtures.pulls import WRITER, answers, rounds, ship
from harness.admin import Admin
from standins.model import Reply, call

TAIL = "0123456789abcdefghijABCDEFGHIJklmnop"
GITHUB, SLACK, AWS = "ghp" + "_" + TAIL, "xoxb" + "-12-" + TAIL[::-1], "AKIA" + "Q2W3E4R5T6Y7U8I9"
BODY = re.findall(".{1,64}", base64.b64encode(random.Random(1).randbytes(210)).decode())
KEY = "\n".join(["-----BEGIN PRIVATE KEY" + "-----", *BODY, "-----END PRIVATE KEY" + "-----", ""])
CONFIG = f"port = 1\r\ngithub = {GITHUB}\r\nslack = {SLACK}\r\naws = {AWS}\r\n" + KEY.replace("\n", "\r\n")
PIECES = [part for secret in (GITHUB, SLACK, AWS, *BODY) for part in (secret[:12], secret[-12:])]


def assert_masked(*things):
    assert [piece for piece in PIECES if piece in str(things)] == []


def prompts(model):
    return json.dumps([request.body for request in model.requests])


def stored(thimble):
    return b"".join(path.read_bytes() for path in (thimble.state / "service").glob("thimble.db*")).decode("latin-1")


def test_what_people_and_the_model_say(chat, slack, model):
    thread = slack.start_thread(f"ours is {SLACK} I think", user="U02")
    model.script(Reply(f"Trying {AWS}.", [call("update_plan", steps=[{"title": AWS, "status": "pending"}])]), KEY)
    thread.mention(f"try {GITHUB} please", files=[slack.attach("app.conf", CONFIG.encode())])
    thread.wait_for("END PRIVATE KEY")
    model.script(call("read_file", path="/workspace/attachments/app.conf"))
    thread.ask(f"and {KEY}")
    assert re.search(r"ours is \S+ I think.*try \S+ please.*port = 1", prompts(model))
    assert_masked(prompts(model), [post.message for post in thread.everything()], stored(chat), chat.log())

    with chat.store() as store:  # as version 0.1.0 left them
        for table, column in ("threads", "title"), ("messages", "text"), ("posts", "text"), ("history", "subject"):
            store.execute(f"UPDATE {table} SET {column} = {column} || ' {GITHUB}'")
        store.execute(f"UPDATE transcript SET item = replace(replace(item, 'Trying', '{AWS}'), 'please', '{GITHUB}')")
    thread.ask("once more")
    view = Admin(chat, chat.run("login").stdout).call("thread.get", thread=1)
    assert_masked(prompts(model), view, chat.json("threads"), chat.json("history"), chat.run("history", "--csv").stdout)


def rewrite_as_read(thimble, model):
    shown = model.run_tool(thimble, "read_file", path="app.conf").text
    text = "".join(line + "\n" for line in re.findall(r"(?m)^\d+\t(.*)$", shown))
    assert "Replaced" in model.run_tool(thimble, "write_file", path="app.conf", content=text.replace("= 1", "= 2")).text
    quoted = "\n".join(text.split("\n")[1:3])
    assert "Edited" in model.run_tool(thimble, "edit_file", path="app.conf", old=quoted, new=f"{quoted}\nx = 1").text
    assert "invalid" in model.run_tool(thimble, "write_file", path="copy.conf", content=text).text
    return CONFIG.replace("= 1", "= 2").replace("aws", "x = 1\r\naws")


def test_files_and_commands_in_a_workspace(coding, model, folder):
    thimble = coding({"app.conf": CONFIG, "check.sh": "true\n"}, model.env, receipts=True)
    digest = hashlib.sha256(GITHUB.encode()).hexdigest()
    said = [thimble.ask(f"!run echo {GITHUB}; printf {GITHUB} | sha256sum"), thimble.ask("!read app.conf")]
    assert digest in said[0] and "port = 1" in said[1]
    for where in {}, {"ref": "main"}:
        assert "port = 1" in model.run_tool(thimble, "read_file", path="app.conf", **where).text
        assert "app.conf:7:" in model.run_tool(thimble, "search", pattern=re.escape(BODY[1][20:30]), **where).text
        assert "aws = " in model.run_tool(thimble, "search", pattern=".", **where).text
    assert "aws = " in model.run_tool(thimble, "git_diff", ref="main").text
    assert "aws = " in model.run_tool(thimble, "git_blame", path="app.conf", start_line=4, end_line=7).text
    cut = "for i in $(seq 400); do cat -n app.conf; done; head -c 30 app.conf; sleep 0.1; tail -c +31 app.conf"
    assert "left out" in model.run_tool(thimble, "bash", command=cut).text
    assert "END PRIVATE KEY" in model.run_tool(thimble, "bash", command="tail -n 4 app.conf").text
    model.script(call("post_file", path="app.conf"), "Done.")
    thimble.ask("post it", "--out", folder / "out")
    said.append((folder / "out/app.conf").read_text())
    assert "port = 1" in said[-1]
    marker = re.search(r"github = (\S+)", said[1])[1]
    assert "invalid" in model.run_tool(thimble, "bash", command=f"echo '{marker}' > app.conf").text

    expected = rewrite_as_read(thimble, model)
    assert hashlib.sha256(expected.encode()).hexdigest() in value_of(thimble, "sha256sum app.conf")

    thimble.run("repo", "variable", "acme/shop", "DB_PASSWORD", "open-sesame")
    thimble.run("repo", "recipe", "acme/shop", "check", "sh check.sh --password open-sesame")
    said += [thimble.ask("!test"), thimble.ask("!push"), thimble.json("history")]
    assert "Receipt" in said[-2] and "sh check.sh --password" in said[-2] and "open-sesame" not in str(said)
    assert_masked(said, prompts(model), stored(thimble), thimble.log())


def test_files_without_a_workspace(talker, model, new_remote):
    remote = new_remote("shop", {"app.conf": CONFIG})
    talker.grant("acme/shop", remote)
    expected = rewrite_as_read(talker, model)
    assert "Pushed" in talker.ask("!push")
    assert (talker.state / "service/files" / hashlib.sha256(expected.encode()).hexdigest()).exists()
    assert_masked(prompts(model), stored(talker))


def test_what_comes_from_the_forge_and_goes_to_it(followed, slack, model):
    thimble, shop = followed("github")
    thread = ship(slack)
    commit = shop.repo.tip(shop.pull()["head"]["ref"])
    shop.check_run(commit, "test", "failure", f"logging in with {GITHUB}\n##[error]refused\n")
    answers(shop, 1)
    shop.review(WRITER, f"Use {SLACK} instead", [("README.md", 1, f"or {AWS} here")])
    answers(shop, 2)
    assert "logging in with" in rounds(model)[0].text and "instead" in rounds(model)[1].text

    issue = shop.issue(f"Leaked {AWS}", f"It was {KEY}")
    words = {"title": f"Use {AWS}", "body": f"Log in with {GITHUB} first"}
    model.script(call("read_issue", link=issue["html_url"]), call("open_pull_request", **words), "All done.")
    thread.mention("once more")
    thread.wait_for("All done.")
    assert "It was" in model.results[-2] and "Log in with" in shop.pull()["body"]
    posts = [post.message for post in thread.everything()]
    assert_masked(prompts(model), posts, shop.pull(), shop.comments(), stored(thimble), thimble.log())
