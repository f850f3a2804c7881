"""What the model gets of attached pictures and files."""

import os

from PIL import Image, ImageOps

from standins.model import Fault, call
from standins.model_checks import PLAN, every_protocol

BAND = 100


def page(path, width, height, blue=0):
    """Bands whose red and green count them."""
    image = Image.new("RGB", (width, height))
    for band in range(height // BAND):
        image.paste((band % 256, band // 256, blue), (0, band * BAND, width, (band + 1) * BAND))
    image.save(path, compress_level=1)
    return path


def bands_in(tiles):
    colours = [tile.getpixel((0, y)) for tile in tiles for y in range(tile.height)]
    return list(dict.fromkeys(red + 256 * green for red, green, _ in colours))


def attach(model, thimble, *paths, thread="main"):
    model.script("Seen.")
    options = [option for path in paths for option in ("--file", path)]
    assert thimble.ask("Look", *options, thread=thread).strip() == "Seen."
    return model.requests[-1]


@every_protocol
def test_a_tall_picture_comes_in_legible_tiles(model, talker, folder):
    seen = attach(model, talker, page(folder / "tall.png", 1280, 9000))
    assert [image.size for image in seen.images] == [(1280, 1800)] * 5
    assert bands_in(seen.images) == list(range(90))
    assert "tall.png is 1280x9000 px and comes as 5 tiles" in seen.text


@every_protocol
def test_a_tool_shows_a_picture(model, coding, folder):
    thimble = coding(env=model.env)
    model.script([call("read_file", path="/workspace/attachments/wide.png"), PLAN], "Seen.")
    thimble.ask("Look", "--file", page(folder / "wide.png", 4000, 1000))
    before, after = model.requests
    assert [image.size for image in after.images] == [(2000, 500)] * 2 and len(before.images) == 1
    assert bool(model.results[0].images) == (after.protocol != "chat")  # whose results are text only


def test_an_endless_page_is_cut_and_says_so(model, talker, folder):
    seen = attach(model, talker, page(folder / "endless.png", 1280, 20_000))
    assert [image.size for image in seen.images] == [(800, 2000)] * 6
    assert "only its first 19200 px" in seen.text


def test_many_pictures_stay_within_the_limits(model, talker, folder):
    shots = [page(folder / f"shot{number}.png", 1280, 2400, number) for number in range(25)]
    for start in range(0, 25, 5):
        seen = attach(model, talker, *shots[start : start + 5])
    assert [image.getpixel((0, 0))[2] for image in seen.images] == list(range(25))
    assert {image.size for image in seen.images} == {(1067, 2000)}

    talker.configure(model_context_tokens=1_000_000)
    icons = [page(folder / f"icon{number}.png", 10, BAND, number) for number in range(10)]
    for _ in range(8):
        seen = attach(model, talker, *icons)
    assert len(seen.images) == 70 and "Pictures left out here" in seen.text


def test_pictures_of_every_kind(model, talker, folder):
    Image.frombytes("RGB", (2400, 2400), os.urandom(2400 * 2400 * 3)).save(folder / "noise.png", compress_level=0)
    Image.new("RGBA", (4000, 10), (0, 0, 0, 0)).save(folder / "clear.png")
    for name, options in {"a.gif": {}, "b.webp": {}, "c.webp": {"lossless": True}}.items():
        Image.new("RGB", (30, 20)).save(folder / name, **options)
    Image.new("RGB", (20, 2001)).save(folder / "long.webp")
    (folder / "torn.png").write_bytes((folder / "noise.png").read_bytes()[:5000])
    (folder / "torn.jpg").write_bytes(b"\xff\xd8\xff\xe0 no picture")
    names = ["noise.png", "clear.png", "a.gif", "b.webp", "c.webp", "long.webp", "torn.png", "torn.jpg"]
    seen = attach(model, talker, *(folder / name for name in names))
    assert [(image.format, *image.size) for image in seen.images] == [
        ("JPEG", 2000, 2000),
        ("PNG", 2000, 5),
        ("GIF", 30, 20),
        ("WEBP", 30, 20),
        ("WEBP", 30, 20),
    ]
    assert seen.images[1].getpixel((0, 0)) == (255, 255, 255)
    assert all(f"{name} cannot be shown to you" in seen.text for name in names[-3:])


def test_a_photograph_comes_upright(model, talker, folder):
    photo = Image.new("RGB", (64, 32))
    photo.paste("red", (0, 0, 16, 16))
    paths = [folder / f"photo{orientation}.jpg" for orientation in range(1, 9)]
    for orientation, path in enumerate(paths, 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        photo.save(path, exif=exif)
    for path, image in zip(paths, attach(model, talker, *paths).images, strict=True):
        assert image.convert("RGB").tobytes() == ImageOps.exif_transpose(Image.open(path)).tobytes(), path


def test_a_model_without_sight(model, talker, folder):
    picture = page(folder / "small.png", 10, BAND)
    model.faults = lambda conversation: (
        conversation.images and Fault(status=500, message="image input is not supported")
    )
    assert "Pictures left out" in attach(model, talker, picture).text
    model.reset()
    talker.configure(model_images=False)
    seen = attach(model, talker, picture, thread="other")
    assert not seen.images and "you cannot be shown it" in seen.text


def test_files_are_described(model, talker, folder):
    table = "date;café\r\n" + "".join(f"{day};€{day}\r\n" for day in range(1, 5000))
    encodings = {"utf-8": "UTF-8\n", "utf-8-sig": "UTF-8 (with", "utf-16": "UTF-16\n"}
    for codec, encoding in encodings.items():
        (folder / "relevé 1.csv").write_bytes(table.encode(codec))
        told = attach(model, talker, folder / "relevé 1.csv", thread=codec).text
        assert "Path: /workspace/attachments/relevé 1.csv\nSize: " in told and f"Encoding: {encoding}" in told
        assert "First lines:\ndate;café\n1;€1\n" in told and "€100" not in told

    (folder / "book.xlsx").write_bytes(b"PK\x03\x04\x14\x00\x00\x00\x08\x00\xe9\x01" * 100)
    (folder / "empty.txt").touch()
    told = attach(model, talker, folder / "book.xlsx", folder / "empty.txt").text
    assert "Size: 1.2 KiB\nEncoding: binary" in told and "Size: 0 bytes" in told and "First lines" not in told


def test_no_encoding_is_guessed(model, talker, folder):
    cities = {
        "cp1251": "Москва",
        "gbk": "北京",
        "shift_jis": "東京",
        "cp1250": "Łódź",
        "mac_roman": "Zürich",
        "cp850": "Zürich",
    }
    files = {codec: ("city;count\r\n" + f"{city};1\r\n" * 17).encode(codec) for codec, city in cities.items()}
    good = "Álvaro;“café”\n".encode() * 5000
    files |= {
        "mixed": good + "é\n".encode("cp1252"),
        "cut": good + "é".encode()[:1],
        "bare": "a;b\n".encode("utf-16-le"),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
    text = attach(model, talker, *(folder / name for name in files)).text
    told = dict(zip(files, text.split("<attachment>\nName: ")[1:], strict=True))
    for codec in cities:
        assert "unknown, as lines 2, 3, 4, 5, 6 and 12 more are not UTF-8" in told[codec]
        assert "First lines:\ncity;count\n" in told[codec]
    for name in "mixed", "cut":
        assert "line 5001 is not UTF-8" in told[name] and "First lines:\nÁlvaro;“café”\n" in told[name]
    assert "UTF-16 with no byte order mark" in told["bare"]
    assert not any("binary" in words or "1252" in words for words in told.values())
