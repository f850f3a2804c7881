"""Pictures of pages that are hard to take, by a real Chromium in a real workspace."""

import pytest

from fixtures.screenshots import BLUE, GREEN, RED, WHITE, step


def test_a_shot_is_the_full_page_on_a_desktop(studio):
    shot = studio.send("!shot")
    assert shot.picture.size == (1280, 2000)
    assert shot.picture.getpixel((100, 1550)) == RED
    assert "http://localhost:8000/" in shot.text
    assert "```" not in shot.text, "a healthy page has no findings"


def test_the_model_sees_the_picture_and_the_page_is_online(studio):
    shot = studio.use(post=False)
    assert (len(shot.seen), shot.tiles) == (1, [])
    assert "Home online" in shot.text


@pytest.mark.parametrize(
    ("device", "size"), [("desktop", (1280, 800)), ("tablet", (820, 1180)), ("phone", (780, 1688))]
)
def test_the_viewport_of_each_device(studio, device, size):
    assert studio.use(device=device, full_page=False).picture.size == size


def test_one_element(studio):
    assert studio.use(selector="#badge").picture.getcolors() == [(200 * 100, RED)]
    assert studio.use(selector="#badge", device="phone").picture.getcolors() == [(400 * 200, RED)]


def test_dark_lasts_for_one_picture(studio):
    assert studio.use(dark=True).picture.getpixel((600, 600)) == (16, 16, 16)
    assert studio.use().picture.getpixel((600, 600)) == WHITE


def test_steps(studio):
    steps = [
        step("type", "#name", 'Zoë "</script>'),
        step("press", text="Enter"),
        step("select", "#size", "Large"),
        step("hover", "#tip"),
        step("click", "text=place order"),
        step("wait", "#done"),
        step("wait", ms=10),
        step("scroll", "#done"),
    ]
    shot = studio.use(url="/form.html", steps=steps, full_page=False)
    assert 'entered Zoë "</script> size L hovered' in shot.text
    assert "dialog, which was accepted: Sure?" in shot.text
    assert shot.picture.getpixel((600, 750)) == GREEN


def test_a_question_on_leaving_is_not_told_of_the_next_page(studio):
    studio.use(url="/unsaved.html", steps=[step("click", "button")])
    shot = studio.use(url="/hero.html")
    assert shot.tiles
    assert "dialog" not in shot.text


def test_a_step_that_finds_nothing_shows_only_the_model_the_page(studio):
    shot = studio.use(steps=[step("hover", "#badge"), step("click", "#absent")])
    assert "step 2 (click): nothing visible and usable matched '#absent'" in shot.text
    assert (len(shot.seen), shot.tiles) == (1, [])


@pytest.mark.parametrize(
    ("args", "reason"),
    [
        ({"steps": [step("click")]}, "step 1"),
        ({"steps": [step("wait", ms=99999)]}, "ms from 0 to 15000"),
        ({"steps": [step("wait", ms=1)] * 31}, "at most 30"),
        ({"steps": [step("press", text="Any")]}, "the key must be"),
        ({"steps": [step("upload", "input", file="absent.csv")]}, "no file /workspace/site/absent.csv"),
        ({"stubs": [{"url": "/api", "file": "absent.json"}]}, "stub 1"),
        ({"language": "fr\r\nCookie: a"}, "not a language"),
        ({"timezone": "Mars/Olympus"}, "no time zone"),
        ({"selector": "p["}, "not a valid selector"),
        ({"url": "ws://localhost:8000/"}, "http, https or file URL"),
        ({"url": "/" + "a" * 8000}, "over 8000 bytes"),
    ],
)
def test_bad_arguments_are_named(studio, args, reason):
    shot = studio.use(**args)
    assert reason in shot.text
    assert not shot.tiles


@pytest.mark.parametrize(("height", "shown"), [(9000, 9000), (20000, 20000), (78000, 40000)])
def test_bands_appear_once_and_in_order(studio, height, shown):
    shot = studio.use(url=f"/bands.html?{height}")
    column = shot.picture.crop((600, 0, 601, shot.picture.height)).tobytes()
    assert column == b"".join(bytes([band % 256, band // 256 * 60, 200]) * 100 for band in range(shown // 100))
    assert all(tile.height <= 4000 for tile in shot.tiles)
    assert (f"cut: it shows the first {shown} of {height} px" in shot.text) == (shown < height)
    assert 1 <= len(shot.seen) <= 8
    assert all(max(picture.size) <= 2000 for picture in shot.seen)


def test_lazy_content_is_loaded_and_the_page_is_back_at_the_top(studio):
    picture = studio.send("!shot /lazy.html").picture
    assert [picture.getpixel((50, y)) for y in (25, 6100, 6300)] == [RED, BLUE, GREEN]


def test_a_page_that_scrolls_inside_a_panel_is_whole(studio):
    shot = studio.send("!shot /panel.html")
    assert shot.picture.height == 4060
    assert [shot.picture.getpixel((50, y)) for y in (30, 4010)] == [RED, GREEN]
    assert "partial" not in shot.text


def test_a_panel_within_a_longer_page_is_flagged(studio):
    assert "partial: a scrolling panel holds 3400 px more" in studio.send("!shot /embedded.html").text


def test_a_hero_stays_one_screen_high(studio):
    assert sorted(studio.send("!shot /hero.html").picture.getcolors()) == [(1280 * 300, GREEN), (1280 * 800, BLUE)]


def test_requests_that_never_end_do_not_hold_the_picture_up(studio):
    shot = studio.send("!shot /stream.html")
    assert shot.picture.getpixel((600, 600)) == GREEN
    assert "still open after 3 s: http://localhost:8000/never" in shot.text


def test_other_scripts_get_real_glyphs(studio):
    picture = studio.send("!shot /glyphs.html").picture
    cells = [picture.crop((x, 0, x + 100, 100)) for x in range(0, 700, 100)]
    assert len({cell.tobytes() for cell in cells}) == 7, "the last is the box that stands for a missing glyph"
    assert any(green > red + 40 for _, (red, green, _) in cells[5].getcolors(10000)), "the emoji is in colour"


def test_redirects_are_reported(studio):
    site = "http://localhost:8000"
    assert f"Redirected: {site}/old → {site}/moved.html → {site}/hero.html" in studio.send("!shot /old").text


def test_errors_come_back_with_the_picture(studio):
    shot = studio.send("!shot localhost:8000/broken.html")
    assert not shot.tiles
    assert "The page is blank" in shot.text
    assert "Console error: no basket 7 ``` \ufffd \ufffd" in shot.text
    assert "Console error: Uncaught TypeError: Cannot read properties of null" in shot.text
    assert "Failed request: 404 http://localhost:8000/missing.png" in shot.text
    assert "Failed request: net::ERR_CONNECTION_REFUSED http://localhost:8999/api" in shot.text
    assert "status 404" in studio.send("!shot /absent").text


def test_a_page_that_draws_late_is_not_called_blank(studio):
    shot = studio.send("!shot /late.html")
    assert len(shot.picture.getcolors()) > 1
    assert "blank" not in shot.text


def test_a_file_is_a_page_too(studio):
    assert studio.send("!shot file:///workspace/site/hero.html").picture.getpixel((9, 9)) == BLUE


def test_the_browser_stays_warm_and_is_replaced_if_it_dies(studio):
    find = "!run echo pid=$(pgrep --oldest --full 'remote-debugging-pip[e]')."
    studio.send("!shot")
    first = studio.send(find).text
    studio.send("!shot")
    assert studio.send(find).text == first
    studio.send(f"!run kill -9 {int(first.split('pid=')[1].split('.')[0])}")
    assert studio.send("!shot").tiles
    assert studio.send(find).text != first


@pytest.mark.slow
def test_a_page_that_hangs_is_named_and_the_next_picture_works(studio):
    studio.send("!run echo '<body onload=\"setTimeout(() => { for (;;); })\">' > /tmp/hang.html")
    assert "the page stopped responding" in studio.send("!shot file:///tmp/hang.html").text
    assert studio.send("!shot").tiles
