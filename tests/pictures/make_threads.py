"""Plays the manual's example threads and draws them: `./run test tests/pictures/make_threads.py`.

The pictures go to docs/images, and the threads' text to build/threads.md. The service, the shop's tests and the
screenshots are real. Slack and GitHub are the stand-ins, and the model's calls and words are the scripts below."""

import base64
import io
import re
from pathlib import Path

from PIL import Image

from fixtures.pulls import OnGitHub
from fixtures.slack import QUICK
from harness.main_job import GREEN, NODE, ORANGE, recolour
from harness.service import PROJECT
from standins.model import call
from standins.slack import BOT, Post

IMAGES = PROJECT / "docs/images"
PATIENCE_S = 120


def link(conversation):
    url = re.search(r"http\S+/pulls?/(\d+)", conversation.results[-1].text)
    return f"[acme/shop#{url[1]}]({url[0]})"


def green_button(slack, model):
    model.script(
        call("open_repo", repo="acme/shop"),
        recolour(NODE, ORANGE, GREEN),
        call("compare", full_page=False, caption="The checkout button, before and after"),
        call("open_pull_request", title="Make the checkout button green", body="Sets `--checkout` to green."),
        lambda conversation: f"The button is green now, in {link(conversation)}.",
    )
    thread = slack.mention("make the checkout button green and show me")
    thread.wait_for("Receipt: passed", PATIENCE_S)
    return thread


def forgotten_test(slack, model):
    model.script(
        call("open_repo", repo="acme/shop"),
        call("edit_file", path="src/basket.js", old="SHIPPING = 6.5", new="SHIPPING = 7.5"),
        call("push", message="Raise shipping to $7.50"),
        "Shipping is $7.50 now.",
        call("edit_file", path="test/basket.test.js", old="$34.50", new="$35.50"),
        call("push", message="Expect the new shipping price"),
        "One test still expected the old price. I have updated it and pushed again.",
    )
    thread = slack.mention("raise shipping to $7.50")
    thread.wait_for("Receipt: passed", PATIENCE_S)
    return thread


def commands(slack):
    thread = slack.mention("!repo acme/shop")
    thread.wait_for("acme/shop", PATIENCE_S)
    for typed in ("!search SHIPPING =", "status", "!repo acme/billing", "help"):
        thread.ask(typed)
    return thread


def other_channel(slack):
    thread = slack.mention("!repo acme/shop", channel="C02")
    thread.wait_for("channel_not_allowed")
    return thread


def messages_of(thread):
    """Without the progress messages, which only say that the turn has ended."""
    slack = thread.slack
    for message in list(slack.channels[thread.channel].values()):
        if message.get("thread_ts", message["ts"]) == thread.ts and not Post(thread, message).is_progress:
            typed = [{"type": "markdown", "text": message["text"].replace(f"<@{BOT}>", "**@thimble**")}]
            files = [(file["name"], slack.contents[file["id"]]) for file in message.get("files", [])]
            yield {
                "author": slack.users[message["user"]]["profile"]["real_name"],
                "blocks": message.get("blocks") or typed,
                "files": [{"name": name, "data": base64.b64encode(content).decode()} for name, content in files],
            }


def transcript(thread):
    return "".join(
        f"{each['author']}: {Post(thread, each).text} {[*Post(thread, each).buttons]}\n\n"
        for each in messages_of(thread)
    )


def save(png, name):
    Image.open(io.BytesIO(png)).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2).save(
        IMAGES / name, optimize=True
    )


def draw(chromium, thread, name):
    """With the admin page's Markdown renderer."""
    tab = chromium.new_page(viewport={"width": 860, "height": 100}, device_scale_factor=1.5)
    tab.route("**/*.js", lambda route: route.fulfill(path=PROJECT / "admin/page" / Path(route.request.url).name))
    tab.route("**/thread.html", lambda route: route.fulfill(path=Path(__file__).with_name("thread.html")))
    tab.goto("http://127.0.0.1/thread.html")
    tab.evaluate("messages => draw(messages)", list(messages_of(thread)))
    save(tab.screenshot(full_page=True), name)


def test_make_threads(chromium, slack, model, github, new_thimble, installation):
    shop = OnGitHub(github, "acme/shop", PROJECT / "examples/shop")
    thimble = new_thimble(slack.env | model.env | github.app_env).start()
    thimble.configure(**QUICK, receipts=True)
    thimble.grant(shop.name)
    thimble.enable(installation, spares=True)
    slack.wait_connected()

    threads = [green_button(slack, model), forgotten_test(slack, model), commands(slack), other_channel(slack)]
    assert [result.text for result in model.results if result.is_error] == []
    (PROJECT / "build/threads.md").write_text("\n---\n".join([*map(transcript, threads), shop.pull()["body"]]))
    save(threads[0].uploads()[0].content, "before-and-after.png")
    draw(chromium, threads[0], "thread.png")
    draw(chromium, threads[1], "failed-receipt.png")
