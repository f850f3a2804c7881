"""Work in a real workspace, asked for in Slack."""

import threading

import pytest

from fixtures.limits import peak_added
from fixtures.slack import QUICK, wait_seen
from harness.waiting import wait_until
from standins.model import call
from standins.slack import ANN, BOB, escape


@pytest.fixture
def service(coding, slack, model):
    files = {"README.md": "# Shop\n", "AGENTS.md": "Prices are in cents.\n", "CLAUDE.md": "Use tabs.\n"}
    thimble = coding(files, env=slack.env | model.env, **QUICK)
    slack.wait_connected()
    return thimble


def test_direct_commands_work_as_people_type_them(service, slack):
    thread = slack.mention("!run printf “%s|” “two words” ‘and more’")
    thread.wait_for("two words|and more|")
    typed = {
        escape("!run ```echo a > f && tr a b < f```"): "```\nb\n```",
        "`!run echo $((6 * 7))`": "42",
        "!run ```bash\necho one\necho two\n```": "one\ntwo",
        "!run echo <http://setup.py|setup.py> <http://localhost:3000|localhost:3000>": "\nsetup.py localhost:3000\n",
        "!run echo <mailto:git@x.test|git@x.test>:a/b '<https://x.test/?a=1&amp;b=2>'": "git@x.test:a/b https://x.test/?a=1&b=2",
        escape("!edit README.md Shop => “Shop”"): "README.md",
        "!search # “Shop”": 'README.md:1:# "Shop"',
        "!repo <https://github.com/Acme/Shop>": "acme/shop",
        escape("!run echo '<!channel> <@U02>'"): "!channel>",
    }
    for markup, expected in typed.items():
        assert expected in thread.ask(markup)


def test_attachments_and_instructions_reach_the_workspace_and_the_model(service, slack, model):
    model.script(call("open_repo", repo="acme/shop"), call("bash", command="wc -l /workspace/attachments/*"), "Read.")
    slack.mention("count", files=[slack.attach("../../sales 2026.csv", b"a,b\n" * 1234)]).wait_for("Read.")
    assert "Prices are in cents." in model.results[0] and "Use tabs." in model.results[0]
    assert "Prices are in cents." not in model.requests[-1].system
    assert "1234 /workspace/attachments/" in model.results[1]
    assert "a,b\na,b" in model.requests[0].text


def test_a_large_file_goes_from_slack_and_back_without_filling_the_service(service, slack, model):
    def round_trip(content):
        model.script(call("post_file", path="/workspace/attachments/log.txt"), "Posted.")
        thread = slack.mention("send it back", files=[slack.attach("log.txt", content)])
        thread.wait_for("Posted.")
        assert [upload.content == content for upload in thread.uploads()] == [True]

    round_trip(b"small\n")
    assert peak_added(service, lambda: round_trip("café au lait\n".encode() * 2_000_000)) < 5_000_000


def test_the_repository_is_the_named_one_the_channels_or_asked_for(service, slack, new_remote):
    slack.mention("!run head -1 README.md").wait_for("# Shop")
    service.grant("acme/blog", new_remote("blog", {"README.md": "# Blog\n"}))
    service.name_channels("C01", "C02")
    service.run("repo", "default", "C02", "acme/blog")
    slack.mention("!run head -1 README.md", channel="C02").wait_for("# Blog")
    named = slack.mention("!repo acme/shop", channel="C02")
    named.reply("!run head -1 README.md")
    named.wait_for("# Shop")
    question = slack.mention("!test").wait_for("repo_not_chosen").text
    assert "acme/blog" in question and "acme/shop" in question


def test_follow_ups_are_acknowledged_at_once_and_handled_in_order(on_github, github, slack):
    thimble = on_github(env=slack.env, **QUICK)
    cloning, cloned = threading.Event(), threading.Event()

    def hold_the_clone(request):
        if request.path.endswith("/git-upload-pack"):
            cloning.set()
            cloned.wait(120)

    github.intercept = hold_the_clone
    thimble.remote.commit({"new.txt": "Not in any mirror yet.\n"})
    slack.wait_connected()
    thread = slack.mention(
        "!run echo 0 > log; touch /tmp/gate; while [ -e /tmp/gate ]; do sleep 0.05; done; echo first"
    )
    assert cloning.wait(60)
    wait_seen(thread.reply("!run echo 1 | tee -a log"))
    cloned.set()
    gate = wait_until(lambda: next(thimble.state.glob("host/disks/*/tmp/gate"), None), "the command")
    for number in (2, 3):
        wait_seen(thread.reply(f"!run echo {number} | tee -a log"))
    assert thread.texts() == []
    gate.unlink()
    thread.reply("!run paste -s log")
    thread.wait_for("0\t1\t2\t3")
    assert [text.split()[-2] for text in thread.texts()[:4]] == ["first", "1", "2", "3"]


def test_stop_ends_the_process_tree_and_lists_what_was_pushed(service, slack):
    thread = slack.mention("!run echo new > new.txt; git add .")
    thread.reply("!push Add a file")
    thread.reply(escape("!run setsid sleep 987 & sleep 988"))
    thread.wait_for_progress("▸ setsid sleep 987")
    assert "Running code" in thread.ask("status")
    (branch,) = service.remote.branches("thimble/")
    stopped = thread.ask("stop", user=BOB)
    assert "Stopped." in stopped and branch in stopped
    assert "```\n0\n```" in thread.ask("!run cat /proc/[0-9]*/comm | grep -c sleep || true")


def test_a_button_is_the_clicker_sending_its_command(service, slack):
    service.run("people", "set", f"slack:{ANN}", "admin")
    thread = slack.mention("!run getent hosts docs.example.test", BOB)
    blocked = thread.wait_for("host_not_allowed")
    ((label, button),) = blocked.buttons.items()
    assert "example" not in button["value"]
    blocked.click(label, BOB)
    thread.wait_for("permission_denied")
    assert "docs.example.test" not in service.run("network", "list").stdout
    blocked.click(label, ANN)
    thread.wait_for("may now reach")
    assert "docs.example.test" in service.run("network", "list").stdout


def test_a_file_is_shared_once_and_before_the_answer(service, slack, model):
    def post(text):
        model.script(call("bash", command=f"printf '{text}' > /tmp/out.txt"), call("post_file", path="/tmp/out.txt"))
        model.script("Posted.")
        return slack.mention("send it")

    def check(thread, content):
        assert thread.wait_for("Posted.").message["ts"] > max(
            post.message["ts"] for post in thread.everything() if "files" in post.message
        )
        assert [(upload.name, upload.content) for upload in thread.uploads()] == [("out.txt", content)]

    complete = "files.completeUploadExternal"
    for method, fault in [("upload", 500), (complete, "lost_reply"), (complete, 500), ("share", "never")]:
        slack.fail(method, fault)
        check(post(method), method.encode())

    slack.fail(complete, reply := threading.Event())
    thread = post("killed")
    thread.wait_for_upload()
    service.kill()
    reply.set()
    service.start()
    check(thread, b"killed")

    slack.wait_connected(2)
    slack.fail("files.getUploadURLExternal", "file_uploads_disabled")
    assert "out.txt" in post("refused").wait_for("file_uploads_disabled").text

    service.configure(slack_retry_ms=10)
    slack.fail("upload", 503, times=1000)
    blocked = post("blocked")
    blocked.wait_for("Posted.")
    assert "HTTP 503" in blocked.wait_for("could not upload out.txt").text
