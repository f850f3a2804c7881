"""The limits on what the model sends, and on how many may ask it at once."""

import itertools
import struct
import zlib

import pytest
from PIL import Image

from fixtures.limits import KIB, MIB, empty_objects, within_memory
from fixtures.slack import Hold
from standins.model import Call, Fault

pytestmark = pytest.mark.parametrize("model", ["chat"], indirect=True)
END = [{"choices": [{"delta": {}, "finish_reason": "stop"}]}, "[DONE]"]


def delta(**members):
    return {"choices": [{"delta": members}]}


def stream(*parts):
    return Fault("events", events=itertools.chain(*parts))


def test_a_reply_that_never_ends_or_is_vast(model, talker):
    endless = [
        (itertools.repeat(delta(content="x" * 64 * KIB)), "the reply is larger than 8 MiB"),
        (itertools.repeat(delta(reasoning_details=[{"type": "reasoning.encrypted"}] * 1000)), "larger than 8 MiB"),
        ((delta(tool_calls=[{"index": n, "id": f"c{n}"}]) for n in itertools.count()), "over 1024 parts"),
        (['{"choices": ' + empty_objects(2 * MIB) + "}"], "JSON of more than 250000 values"),
        (["x" * 40 * MIB], "an event is larger than 16 MiB"),
    ]
    with within_memory(talker, 120):
        for events, reason in endless:
            model.script(stream(events))
            posted = talker.ask("go")
            assert "`too_large`" in posted and reason in posted and "smaller pieces" in posted, posted
        assert len(model.requests) == len(endless)


@pytest.mark.slow
def test_a_reply_just_under_the_limit_and_in_many_pieces(model, talker, folder):
    thought = delta(reasoning_details=[{"type": "reasoning.text", "text": "x" * 30}] * 1000)
    with within_memory(talker, 160):
        model.script(stream([delta(content="x" * 64 * KIB)] * 127, END))
        assert "comes as a file" in talker.ask("go", "--out", folder / "out", thread="long")
        assert (folder / "out/answer.md").read_text() == "x" * 64 * KIB * 127
        # Copying the text so far for each piece would take minutes.
        model.script(stream([thought] * 250, [delta(content="Thought about.")], END))
        assert talker.ask("go") == "Thought about.\n"


def test_arguments_that_are_vast_once_parsed_go_back_to_the_model(model, talker):
    def padded(count):
        return Call("read_rules", '{"padding": ' + empty_objects(count) + "}")

    with within_memory(talker, 200):
        model.script([padded(300000), *[padded(50000) for _ in range(20)]], "Done.")
        talker.ask("go")
    too_many, fits, *rest = model.results
    assert "JSON of more than 250000 values" in too_many
    assert "not run" not in fits
    assert len(rest) == 19 and all("over the 16 MiB" in result for result in rest)


def test_a_small_file_that_claims_to_be_a_vast_picture(model, talker, folder):
    Image.new("RGB", (1, 1)).save(folder / "vast.png")
    png = (folder / "vast.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 60000, 60000) + png[24:29]
    (folder / "vast.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    model.script("Seen.")
    with within_memory(talker, 80):
        talker.ask("Look", "--file", folder / "vast.png")
    assert "it is 60000x60000 px, and at most 128 million pixels" in model.requests[0].text


def test_turns_queue_for_the_model_in_order_and_can_be_stopped_there(chat, slack, model):
    chat.configure(max_model_requests=1)
    model.script(hold := Hold("First."))
    first = slack.mention("first")
    hold.wait()
    waiting = []
    for number in (1, 2, 3):
        waiting.append(slack.mention(f"question {number}"))
        waiting[-1].wait_for_progress(f"number {number} in line")
    waiting[0].reply("stop")
    waiting[2].wait_for_progress("number 2 in line")
    assert len(model.requests) == 1

    hold.release()
    first.wait_for("First.")
    waiting[2].wait_for("re: question 3")
    assert [request.messages[-1] for request in model.requests] == ["first", "question 2", "question 3"]
