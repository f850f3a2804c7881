"""Pictures by id: in the thread and in the pull request. And the hosts that a page was refused."""

import io

import pytest
from PIL import Image

from fixtures.compared_app import ORANGE, extent
from fixtures.pulls import ship, shown
from harness.waiting import wait_until
from standins.model import call
from standins.slack import ANN

HOSTS = [f"{name}.shop.test" for name in ("fonts", "cdn", "maps", "ads", "video", "chat")]
FILES = {
    "index.html": "<h1 style='background: #c2410c'>Shop</h1>",
    "random.html": "<script>document.write(crypto.randomUUID())</script>",
    "blank.html": "<script>absent()</script>",
    "far.html": "Far" + "".join(f"<img src='https://{host}/a.png'>" for host in HOSTS[1:]),
    ".thimble/dev": "#!/bin/sh\nexec python3 -m http.server 8000\n",
}
FILES["far.html"] += f"<img src='http://{HOSTS[0]}:8080/a.png'>"


@pytest.fixture
def act(model):
    def run(thread, *calls):
        """Returns what the model was told."""
        done = f"Done {len(model.requests)}."
        model.script(*calls, done)
        thread.reply("go on")
        thread.wait_for(done, timeout=120)
        return model.requests[-1].results[-len(calls) :]

    return run


def await_shown(project, count):
    wait_until(lambda: len(shown(project)) == count, f"{count} pictures in the description")
    return shown(project)


def opened(data):
    return Image.open(io.BytesIO(data)).convert("RGB")


def test_a_picture_is_posted_and_withdrawn_by_its_id(followed, slack, act):
    thimble, shop = followed("github", FILES, coding=True)
    thread = ship(slack)
    head = shop.pull()["head"]["sha"]
    (look,) = act(thread, call("screenshot", url="/random.html", post=False))
    assert "`p1`" in look.text and not thread.uploads()
    act(thread, call("picture", id="p1", caption="Wrong one"), call("picture", id="p1"))
    (url,) = await_shown(shop, 1)
    assert len(thread.uploads()) == 1
    assert opened(shop.picture(url)).tobytes() == look.images[0].convert("RGB").tobytes()

    act(thread, call("screenshot", caption="Right one"))
    await_shown(shop, 2)
    act(thread, call("picture", id="p1", withdraw=True))
    (url,) = shown(shop)
    assert extent(opened(shop.picture(url)), ORANGE)
    assert "Wrong one" not in shop.pull()["body"] + "".join(thread.texts())
    assert len(thread.uploads()) == len(slack.contents) == 1
    assert shop.pull()["head"]["sha"] == head

    results = act(thread, call("screenshot", url="/blank.html"), *(call("picture", id=f"p{n}") for n in (3, 1, 9)))
    for result, words in zip(results, ("absent is not defined", "invalid", "conflict", "not_found"), strict=True):
        assert words in result.text
    assert len(thread.uploads()) == 1

    act(thread, call("picture", id="p2", withdraw=True))
    assert not shown(shop) and not shop.repo.branches("thimble/pictures-*")

    shop.repo.private = False
    act(thread, call("screenshot", caption="For everyone"))
    question = thread.wait_for("is public")
    (refused,) = act(thread, call("show_pictures", ids="p4"))
    assert not shown(shop) and not shop.repo.branches("thimble/pictures-*"), refused.text
    question.click("Show in the pull request")
    await_shown(shop, 1)

    thimble.run("people", "set", f"slack:{ANN}", "admin")
    far = call("screenshot", url="/far.html", post=False)
    for result in act(thread, far) + act(thread, far):
        assert all(host in result.text.partition("Screenshot of")[0] for host in HOSTS)
    act(thread, call("picture", id="p6", caption="Far"))
    assert "outside hosts" in thread.wait_for("Far").text
    (question,) = [post for post in thread.posts() if "host_not_allowed" in post.text]
    assert all(host in question.text for host in HOSTS)
    (label,) = question.buttons
    question.click(label, ANN)
    thread.wait_for("may now reach")
    allowed = {(row["host"], row["port"], row["download_only"]) for row in thimble.json("rules", "export")["hosts"]}
    assert allowed == {(host, 8080 if host == HOSTS[0] else 443, True) for host in HOSTS}


@pytest.mark.slow
def test_after_a_private_repository_only_an_admin_lets_a_public_one_show_a_picture(followed, slack, act, model):
    thimble, shop, api = followed("github", FILES, FILES, coding=True)
    shop.repo.private = False
    change = call("write_file", repo=shop.name, path="new.txt", content="x"), call("open_pull_request", title="New")
    model.script(*change, "Opened.")
    thread = slack.mention("ship it")
    thread.wait_for("Opened.")
    act(thread, call("open_repo", repo=api.name), call("screenshot", repo=shop.name, caption="Private words"))
    question = thread.wait_for("is public")
    assert "permission_denied" in thread.ask("!show p1")
    assert not shown(shop) and not shop.repo.branches("thimble/pictures-*")

    thimble.run("people", "set", f"slack:{ANN}", "admin")
    question.click("Show in the pull request", ANN)
    await_shown(shop, 1)
    assert "Private words" not in shop.pull()["body"]


@pytest.mark.slow
def test_a_clip_is_posted_to_slack_and_linked_from_the_pull_request(followed, slack, act):
    _, shop = followed("github", FILES, coding=True)
    thread = ship(slack)
    act(thread, call("record", steps=[{"action": "hover", "selector": "h1"}], caption="The heading"))
    upload = thread.wait_for_upload()
    assert (upload.name, upload.content[4:8]) == ("recording.mp4", b"ftyp")
    wait_until(lambda: "The heading" in shop.pull()["body"], "the clip's link")
    assert not shown(shop)
