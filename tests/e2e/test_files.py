"""The model's file tools, and attachments."""

import hashlib
import io
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from fixtures.limits import peak_added
from harness.waiting import wait_until
from standins.model import call

MB = 1_000_000
MAKE_LOG = "yes $(printf '%099d' 7) | head -n 400000"


@pytest.fixture
def tools(coding, model):
    """Starts a service with these files, and returns a function that calls a tool in it."""

    def start(files=None):
        def tool(name, **args):
            return model.run_tool(tool.thimble, name, **args)

        tool.thimble = coding(files, env=model.env)
        return tool

    return start


def content(tool, path):
    reply = tool.thimble.ask(f"!run echo \"<$(od -An -v -tx1 {path} | tr -d ' \\n')>\"")
    return bytes.fromhex(reply[reply.rindex("<") + 1 : reply.rindex(">")])


def test_edits_keep_line_endings_modes_links_and_other_bytes(tools):
    tool = tools({"dos.sh": b"#!/bin/sh\r\none\r\ntwo\r\ncaf\xe9", "mixed.txt": b"a\nb\r\nc\r\nd\n"})
    tool.thimble.ask("!run ln -s dos.sh link; chmod 640 mixed.txt")
    assert "at line 2" in tool("edit_file", path="link", old="one\ntwo", new="1\n2\n3").text
    assert content(tool, "dos.sh") == b"#!/bin/sh\r\n1\r\n2\r\n3\r\ncaf\xe9"
    tool("edit_file", path="mixed.txt", old="a\nb\nc", new="A\nb\nnew\nc")
    assert content(tool, "mixed.txt") == b"A\nb\r\nnew\r\nc\r\nd\n"

    assert "Replaced" in tool("write_file", path="dos.sh", content="x\ny\n").text
    assert content(tool, "dos.sh") == b"x\r\ny\r\n"
    assert "Created" in tool("write_file", path="new folder/é.txt", content="").text
    listing = tool.thimble.ask("!run stat -c '%a %F' dos.sh mixed.txt link 'new folder/é.txt'; ls -A")
    assert "755 regular file\n640 regular file\n777 symbolic link\n644 regular empty file" in listing
    assert ".thimble-" not in listing


def test_refused_edits_say_why_and_change_nothing(tools):
    tool = tools({"a.txt": "same\nsame\n", "blob": b"\0same"})
    ambiguous = tool("edit_file", path="a.txt", old="same", new="x").text
    assert "conflict" in ambiguous and "1, 2" in ambiguous
    assert "not_found" in tool("edit_file", path="a.txt", old="other", new="x").text
    assert "binary" in tool("edit_file", path="blob", old="same", new="x").text
    assert "not_found" in tool("edit_file", path="nothing.txt", old="a", new="b").text
    assert "Read-only file system" in tool("write_file", path="/usr/x", content="x").text
    assert "is a folder" in tool("write_file", path=".git", content="x").text
    assert content(tool, "a.txt") == b"same\nsame\n"
    assert "2 places" in tool("edit_file", path="a.txt", old="same", new="x", replace_all=True).text


def test_reading_ranges_long_files_and_pictures(tools):
    picture = io.BytesIO()
    Image.new("RGB", (30, 20), "green").save(picture, "PNG")
    lines = "".join(f"line {n}\n" for n in range(1, 20001))
    tool = tools({"long.txt": lines, "bundle.js": "x" * 3_000_000, "logo.png": picture.getvalue(), "empty": ""})
    assert "7\tline 7\n8\tline 8\n[20000 lines" in tool("read_file", path="long.txt", start_line=7, end_line=8).text
    start = tool("read_file", path="/workspace/shop/long.txt").text
    assert start.startswith("1\tline 1\n") and "reads on" in start and "left out" not in start
    past = tool("read_file", path="long.txt", start_line=30000).text
    assert "invalid" in past and "20000" in past
    assert "the line has 3000000 bytes" in tool("read_file", path="bundle.js").text
    assert "empty" in tool("read_file", path="empty").text
    assert len(tool("read_file", path="logo.png").images) == 1


def test_search(tools):
    files = {".gitignore": "built/\n", "src/a.css": "x\n--needle: 1\n", "src/b.js": "NEEDLE\n", "many": "hit\n" * 500}
    tool = tools(files | {"bundle.js": "haystack " * 300_000})
    tool.thimble.ask("!run mkdir built; echo needle | tee built/out 'new é.txt' /tmp/outside")

    def search(pattern, **args):
        return tool("search", pattern=pattern, **args).text.strip().splitlines()

    assert search("needle") == ["new é.txt:1:needle", "src/a.css:2:--needle: 1"]
    assert search(r"--\w+: \d", path="src", context=1) == ["src/a.css-1-x", "src/a.css:2:--needle: 1"]
    assert search("needle", glob="*.js", ignore_case=True) == ["src/b.js:1:NEEDLE"]
    assert search("needle", path="src/a.css") == ["src/a.css:2:--needle: 1"]
    assert search("needle", path="built") == ["built/out:1:needle"]
    assert search("needle", path="/tmp/outside") == ["/tmp/outside:1:needle"]
    assert search("$(touch x)") == ["No matches."]
    assert len(search("hit")) == 201 and "there are more" in search("hit")[-1]
    assert len("".join(search("haystack"))) < 1000
    assert "missing closing parenthesis" in search("(")[0]
    assert re.search("invalid.*nowhere", search("x", path="nowhere")[0])


def test_attachment_arrives_whole_and_can_be_posted_back(coding, model, folder):
    thimble = coding(env=model.env)
    data = os.urandom(9_000_000)
    attachment = folder / "relevé de mai.bin"
    attachment.write_bytes(data)
    checksum = "!run sha256sum /workspace/attachments/rel*"
    assert hashlib.sha256(data).hexdigest() in thimble.ask(checksum, "--file", attachment)

    thimble.ask("!run echo changed > /workspace/attachments/rel*")
    assert hashlib.sha256(b"changed\n").hexdigest() in thimble.ask(checksum)
    thimble.ask("!run rm -r /workspace/attachments")

    model.script(call("post_file", path=f"/workspace/attachments/{attachment.name}", caption="Here it is"), "Done.")
    assert "Here it is" in thimble.ask("send it back", "--out", folder / "out")
    assert (folder / "out" / attachment.name).read_bytes() == data


def test_large_files_in_a_workspace_stay_out_of_the_service(tools):
    tool = tools()
    thimble = tool.thimble
    thimble.ask(f"!run {MAKE_LOG} >log; tr -d '\\n' <log >line; sed 's/$/\\r/' log >dos")
    tool("read_file", path="README.md")

    def use_them():
        middle = tool("read_file", path="log", start_line=300_000, end_line=300_002).text
        assert middle.startswith(f"300000\t{7:099}\n") and "[400000 lines in all; start_line 300003 " in middle
        assert "the line has 39600000 bytes" in tool("read_file", path="line").text
        assert "400000 places" in tool("edit_file", path="log", old="07\n", new="8\n", replace_all=True).text
        assert "too_large" in tool("edit_file", path="dos", old="7", new="8" * 200, replace_all=True).text
        tool("write_file", path="dos", content="x\n")

    assert peak_added(thimble, use_them) < 5 * MB
    assert content(tool, "dos") == b"x\r\n"
    assert hashlib.sha256(f"{8:098}\n".encode() * 400_000).hexdigest() in thimble.ask("!run sha256sum log")


def test_posting_a_large_file_keeps_it_out_of_the_service(talker, model):
    """The client leaves first, since its download is no part of the tool."""
    talker.ask(f"!run {MAKE_LOG} >/tmp/log")
    model.run_tool(talker, "bash", command="true")

    def post():
        left = threading.Event()
        model.script(lambda _: left.wait(60) and call("post_file", path="/tmp/log"), "Done.")
        asked = len(model.requests)
        client = talker.popen("ask", "--thread", "main", "Post it.")
        wait_until(lambda: len(model.requests) > asked, "the request")
        client.kill()
        client.communicate()
        left.set()
        wait_until(lambda: any("Posted log" in result for result in model.results), "the post")

    assert peak_added(talker, post) < 5 * MB


def test_six_scratch_sandboxes_read_large_files_at_once(talker):
    threads = [f"thread-{number}" for number in range(6)]

    def ask_all(text):
        with ThreadPoolExecutor(len(threads)) as pool:
            return list(pool.map(lambda thread: talker.ask(text, thread=thread), threads))

    def read():
        assert all("400000 lines in all" in reply for reply in ask_all("!read /tmp/log"))

    ask_all(f"!run {MAKE_LOG} >/tmp/log")
    assert peak_added(talker, read) < 5 * MB


def test_large_attachments_and_mirrored_files_stay_out_of_the_service(talker, new_remote, model, folder):
    log = f"{7:099}\n" * 200_000
    (folder / "big.log").write_text(log)
    talker.grant("acme/shop", new_remote("shop", {"big.log": log}))
    model.script("Got it.")
    talker.ask("Keep this.", "--file", folder / "big.log")
    talker.stop()
    talker.start()
    model.run_tool(talker, "list_files")

    def use_them():
        for path in ("big.log", "/workspace/attachments/big.log"):
            last = model.run_tool(talker, "read_file", path=path, start_line=199_999, end_line=199_999).text
            assert f"199999\t{7:099}\n[200000 lines in all" in last
        assert hashlib.sha256(log.encode()).hexdigest() in talker.ask("!run sha256sum attachments/big.log")

    assert peak_added(talker, use_them) < 5 * MB
