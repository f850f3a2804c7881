"""Working in a page that stays open, pictures that are true to a person's browser, recordings, and hostile pages."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from fixtures.screenshots import BLUE, GREEN, RED, step
from harness.certificates import Certificate
from harness.waiting import wait_until


def go_on(studio, *steps, **args):
    return studio.use(**{"continue": True, "look": "none", "steps": list(steps)} | args)


def value(shot):
    return re.search(r"The script's value: (.*)", shot.text)[1]


def bands(height):
    return b"".join(bytes([band, 0, 200]) * 100 for band in range(height // 100))


def test_a_page_is_read_as_text_and_worked_on_across_calls(studio):
    first = studio.use(url="/controls.html", look="text")
    assert (first.seen, first.tiles) == ([], [])
    assert '- heading "Order"' in first.text and "Secret" not in first.text
    count, pay = (re.search(rf'button "{name}" \[(ref=\d+)\]', first.text)[1] for name in ("0", "Pay"))
    assert "Console: counted 1" in go_on(studio, step("click", count)).text

    steps = [
        step("click", count),
        step("type", "#day", "2027-03-09"),
        step("type", "#hour", "14:30"),
        step("upload", "#photo", file="blue.svg"),
        step("upload", "text=Attach", file="unsaved.html"),
        step("drag", "#card", to="#bin"),
        step("press", text="Control+Shift+k"),
        step("click", "text=Slotted"),
        step("click", pay),
    ]
    second = go_on(studio, *steps, look="text", script="heard")
    assert json.loads(value(second)) == ["2027-03-09", "14:30", "blue.svg", "unsaved.html", "card", "K", "shadow"]
    assert "counted 2" in second.text and "counted 1" not in second.text, "each message is told once"
    assert 'button "Paid"' in second.text, "in a frame of another origin"

    for field in "#day", "#amount":
        assert "cannot take that text" in go_on(studio, step("type", field, "soon")).text
    stopped = go_on(studio, step("click", "text=Submit"), look="picture")
    assert 'not sent, because of its field [name="email"]' in stopped.text
    assert (len(stopped.seen), stopped.tiles) == (1, [])
    sent = go_on(studio, step("type", "[name=email]", "a"), step("press", text="Enter"), script="heard.at(-1)")
    assert value(sent) == "sent"

    assert value(studio.use(url="/controls.html", look="none", script="count.textContent + day.value")) == "0"


def test_steps_follow_tabs(studio):
    steps = [step("click", "text=Terms"), step("select", "#size", "Large")]
    assert "form.html`, titled `size L`" in studio.use(url="/controls.html", steps=steps, full_page=False).text
    steps = [step("tab", text="1"), step("click", "text=Open"), step("click", "#count")]
    assert value(go_on(studio, *steps, script="[count.textContent, opener.count.textContent]")) == '["1","0"]'
    assert "The page is `http://localhost:8000/form.html`" in go_on(studio, step("click", "text=Close")).text
    assert "Tabs:" not in studio.use(url="/hero.html", look="none").text


def test_a_picture_leaves_the_open_page_as_it_was(studio):
    scroll = "document.querySelector('main').scrollTop"
    assert studio.use(url="/panel.html", script=f"{scroll} = 500").picture.height == 4060
    assert value(go_on(studio, script=f"[{scroll}, document.body.clientHeight]")) == "[500,800]"


def test_the_pointer_the_language_and_the_time_zone_hold_for_one_page(studio):
    phone = studio.use(url="/pointer.html", device="phone", language="fr-FR", timezone="Asia/Tokyo")
    assert (phone.picture.getpixel((300, 1900)), "`fr-FR 9 1,5`" in phone.text) == (BLUE, True)
    desktop = studio.use(url="/pointer.html")
    assert (desktop.picture.getpixel((300, 900)), "`en-US 0 1.5`" in desktop.text) == (GREEN, True)
    assert "`de-CH,de;q=0.9`" in studio.use(url="/language", language="de-CH", look="none").text


def test_a_service_worker_hides_no_edit_and_still_answers(studio):
    assert "`First mocked`" in studio.use(url="/offline.html", look="none").text
    studio.send("!run sed -i s/First/Second/ offline.html")
    assert "`Second mocked`" in studio.use(url="/offline.html", look="none").text


@pytest.mark.parametrize(("kind", "gap"), [("filling", 0), ("foreign", 0), ("sandbox", 2800)])
def test_a_frame_is_drawn_whole(studio, kind, gap):
    shot = studio.use(url=f"/frames.html?{kind},{gap}")
    assert shot.picture.getpixel((600, 30)) == RED
    assert shot.picture.crop((600, 60 + gap, 601, shot.picture.height)).tobytes() == bands(3000)
    assert "```" not in shot.text


def test_routes_are_stubbed_from_the_call_and_the_recipe(studio):
    recipe = {"stubs": [{"url": "localhost:8999/rates/*", "file": "rate.json"}, {"url": "/api/*", "file": "rate.json"}]}
    studio.send(
        f"!run echo 1.1 > rate.json; echo 7 > cart.json; echo '{json.dumps(recipe)}' > .thimble/screenshot.json"
    )
    shot = studio.use(url="/basket.html", stubs=[{"url": "/api/cart", "file": "cart.json", "status": 201}])
    studio.send("!run rm .thimble/screenshot.json")
    assert "`201 7 200 1.1`" in shot.text
    assert set(re.findall(r"Stubbed: (.*)", shot.text)) == {"/api/cart", "localhost:8999/rates/*"}
    assert "404 http://localhost:8000/api/cart" in studio.use(url="/basket.html", look="none").text


STARTING_SERVER = """
import http.server, ssl
statuses = [404, 503]
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        status = statuses.pop(0) if statuses and self.path == "/post" else 200
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<title>Status %d</title>Hello" % status)
server = http.server.ThreadingHTTPServer(("127.0.0.1", 8443), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("localhost.pem", "localhost.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
"""


def test_a_server_that_speaks_https_and_is_still_generating_its_pages(studio, tmp_path):
    certificate = Certificate(tmp_path, "localhost").path
    files = {path.name: path.read_text() for path in (certificate, certificate.with_suffix(".key"))}
    dev = "#!/bin/sh\nexec python3 server.py\n"
    studio.add_repo("secure", files=files | {"server.py": STARTING_SERVER, ".thimble/dev": dev})
    assert "`https://localhost:8443/post`, titled `Status 200`" in studio.use(repo="secure", url="/post").text
    assert studio.send("!shot localhost:8443/", "secure").tiles


LATE_BACK_END = """
from http.server import *
statuses = [200, 502]
class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        self.send_response(statuses.pop())
        self.end_headers()
HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
"""


@pytest.mark.slow
def test_a_back_end_that_starts_after_the_pages_server_is_awaited(studio):
    page = "Shop<script>fetch('/api', {method: 'POST'}).then((answer) => document.title = answer.status)</script>"
    dev = "#!/bin/sh\nexec python3 server.py\n"
    studio.add_repo("late", files={"index.html": page, "server.py": LATE_BACK_END, ".thimble/dev": dev})
    text = studio.use(repo="late").text
    assert "titled `200`" in text and "Failed request" not in text


@pytest.mark.slow
def test_an_error_that_a_starting_server_is_slow_to_give_is_not_the_picture(studio):
    slow = "def do_GET(self):\n        if statuses and self.path == '/post': time.sleep(9); statuses[1:] = []"
    plain = re.sub(r".*context.*\n", "", STARTING_SERVER).replace("ssl", "time").replace("def do_GET(self):", slow)
    studio.add_repo("slow", files={"server.py": plain, ".thimble/dev": "#!/bin/sh\nexec python3 server.py\n"})
    assert "titled `Status 200`" in studio.use(repo="slow", url="/post").text


def frames_of(clip):
    folder = Path(clip).parent
    subprocess.run(["ffmpeg", "-v", "error", "-i", clip, "-r", "5", folder / "%03d.png"], check=True)
    return [Image.open(path).convert("RGB") for path in sorted(folder.glob("*.png"))]


def test_a_recording_shows_the_pointer_and_what_it_did(studio, open_page):
    assert "needs steps" in studio.use("record").text
    assert "too_large" in studio.use("record", steps=[step("wait", ms=15000)] * 5).text
    shot = studio.use("record", url="/form.html", steps=[step("click", "text=Place order"), step("scroll", "#done")])
    (clip,) = shot.clips
    assert (clip.name, len(shot.seen), shot.tiles) == ("recording.mp4", 1, [])
    assert b"avc1" in clip.read_bytes()[:2000], "H.264, with its index first so that it plays as it arrives"
    first, *_, last = frames_of(clip)
    assert first.size == (1280, 800)
    assert max(first.getpixel((645, 415))) < 80 < min(last.getpixel((645, 415))), "the pointer left the middle"
    assert last.getpixel((600, 750)) == pytest.approx(GREEN, abs=8)

    page = open_page(studio.thimble.json("login")["link"])
    page.go("Threads")
    page.locator("a[href^='#/threads/']", has_text="acme/site").first.click()
    video = page.locator(".speech video")
    expect(video).to_have_js_property("videoWidth", 1280)
    video.evaluate("video => video.play()")


@pytest.mark.slow
def test_a_long_recording_is_cut(studio):
    shot = studio.use("record", url="/form.html", steps=[step("wait", ms=15000)] * 4 + [step("hover", "button")])
    (clip,) = shot.clips
    assert len(frames_of(clip)) == pytest.approx(60 * 5, abs=2)
    assert "The recording is cut" in shot.text


@pytest.mark.slow
def test_a_busy_page_is_paused_between_calls_and_goes_on(studio):
    spin = "window.n = 0; setInterval(() => { for (const end = Date.now() + 50; Date.now() < end; ) n++ })"
    studio.use(look="none", script=spin)
    stopped = "!run pgrep --runstates T --full 'type=rendere[r]' | sed s/^/stopped:/"
    wait_until(lambda: re.search(r"stopped:\d", studio.send(stopped).text), "the page to be paused")
    shot = go_on(studio, script="const was = n; await new Promise((go) => setTimeout(go, 200)); n > was")
    assert value(shot) == "true" and "paused between calls" in shot.text
    assert studio.send("!shot").tiles


def test_a_crash_loses_the_page_and_the_next_one_works(studio):
    studio.use(look="none", script="setInterval(() => window.open(), 10)")
    assert "Tabs:" not in go_on(studio, step("wait", ms=100)).text
    studio.send("!run kill -9 $(pgrep --full 'type=rendere[r]')")
    assert re.search("no page is open|crashed the browser", go_on(studio).text)
    assert studio.send("!shot").tiles


@pytest.mark.slow
@pytest.mark.parametrize(
    ("args", "result"),
    [
        ({"url": "/never"}, "no answer within 60 s"),
        ({"script": "for (;;);"}, "gave no value"),
        ({"script": "new Promise(() => {})"}, "gave no value"),
        ({"script": "setInterval(() => { for (let i = 0; i < 100; i++) console.log(i) })"}, "Screenshot of"),
        ({"script": "void (document.body.innerHTML = '<p>Row'.repeat(200000))", "look": "text"}, "text is cut"),
        ({"script": "setTimeout(() => { for (const all = []; ; ) all.push(Array(1e6).fill(1.5)) })"}, "crash|respond"),
        ({"url": "/tabs.html", "steps": [step("click", "a")] * 10}, "more than 8 tabs"),
    ],
)
def test_a_hostile_page_gets_a_clear_result_and_the_next_call_works(studio, args, result):
    assert re.search(result, studio.use(**args).text)
    assert studio.send("!shot").tiles
