"""Where providers differ from their protocol, their errors and outages, and what they charge."""

import json

import pytest
from PIL import Image

from harness.waiting import wait_until
from standins.model import Call, Fault, Reply, call
from standins.model_checks import PLAN, actions_of, connect, posts_of, usage_of
from standins.model_providers import CHAT, AzureReasoning, Gemini, LiteLLM, Mistral

MEASURED = {"usage": {"input_tokens": 100_000}, "output_tokens": 10_000}


def cost_of(thimble, model, reply, thread="main"):
    before = usage_of(thimble)["micros"] or 0
    model.script(reply)
    thimble.ask("Go", thread=thread)
    return (usage_of(thimble)["micros"] - before) / 1e6


@pytest.fixture
def switcher(model, new_thimble):
    """A running service whose model is a saved value."""
    thimble = new_thimble().start()
    connect(thimble, **model.env)
    return thimble


def test_mistral(model, switcher, folder):
    model.protocols[CHAT] = Mistral()
    connect(switcher, **model.env_for("chat", "mistral-medium-latest"))
    Image.new("RGB", (40, 30)).save(folder / "a.png")
    asking = []

    def write_meanwhile(_):
        asking.append(switcher.popen("ask", "--thread", "main", "In blue"))
        with switcher.store() as store:
            wait_until(lambda: store.execute("SELECT 1 FROM messages WHERE text = 'In blue'").fetchall(), "the message")
        return PLAN

    model.script(write_meanwhile, call("read_file", path="/workspace/attachments/a.png"), "Do not deploy.")
    assert switcher.ask("Look", "--file", folder / "a.png").strip() == "Do not deploy."
    asking[0].communicate(timeout=60)
    last = model.requests[-1]
    assert last.messages == ["Look", "In blue"] and len(last.results) == 2 and len(last.images) == 2
    assert last.reasoning_replayed == 2 and not model.rejections

    # Under a name that does not give it away, and with an id of another provider's making.
    connect(switcher, **model.env_for("chat", "team"))
    model.script(Call(PLAN.name, PLAN.args, "toolu_1"), "Two.", "Three.")
    assert [switcher.ask(text).strip() for text in ("Second", "Third")] == ["Two.", "Three."]
    assert "after role 'tool'" in model.rejections.pop(0) and "length of 9" in model.rejections.pop(0)
    assert len(model.requests[-1].results) == 3 and len(model.requests[-1].images) == 2


def test_gemini(model, switcher):
    model.protocols[CHAT] = Gemini()
    connect(switcher, **model.env_for("chat", "gemini-pro"))
    model.script([PLAN, PLAN], PLAN, "One.")
    assert switcher.ask("First").strip() == "One."
    assert model.requests[-1].reasoning_replayed == 2 and not model.rejections

    connect(switcher, **model.env_for("chat", "gemini-flash"))
    model.script(PLAN, "Two.")
    assert switcher.ask("Second").strip() == "Two."
    assert model.requests[-1].reasoning_replayed == 1 and "missing a thought_signature" in model.rejections.pop()

    model.respond(Fault(status=400, message="Unsupported MIME type."))
    assert "Unsupported MIME type." in switcher.ask("Third")


def test_gateways(model, switcher):
    model.protocols[CHAT] = AzureReasoning()
    connect(switcher, **model.env_for("chat", "team-deployment"))
    model.script(PLAN, "One.", "Two.")
    assert [switcher.ask("Go", thread=name).strip() for name in "ab"] == ["One.", "Two."]
    assert "max_completion_tokens" in model.rejections.pop() and not model.rejections

    model.protocols[CHAT] = LiteLLM()
    connect(switcher, **model.env_for("chat", "claude-opus-5-6"))
    model.script(PLAN, "Three.")
    assert switcher.ask("Go").strip() == "Three."
    assert model.requests[-1].cached_tokens > 0 and "max_tokens" in model.requests[-1].body
    assert (
        cost_of(switcher, model, Reply("Four.", usage={"prompt_tokens": 100_000, "completion_tokens": 10_000})) == 0.6
    )


def test_prices_and_the_cache_of_an_hour(model, switcher):
    written = {"cache_creation_input_tokens": 100_000, "cache_creation": {"ephemeral_1h_input_tokens": 100_000}}
    assert cost_of(switcher, model, Reply("OK.", usage=written, output_tokens=0)) == 0.8
    assert model.requests[0].body["system"][-1]["cache_control"] == {"type": "ephemeral", "ttl": "1h"}
    prices = {"claude-fable-5-1": 1.5, "claude-opus-5": 0.75, "claude-sonnet-5-5": 0.3, "claude-haiku-4-5": 0.15}
    for name, cost in (prices | {"global.anthropic.claude-sonnet-4-6": 0.45}).items():
        connect(switcher, THIMBLE_MODEL=f"anthropic/{name}")
        assert cost_of(switcher, model, Reply("OK.", **MEASURED), thread=name) == cost, name


def test_long_thoughts_and_arguments_are_streamed(model, talker, new_remote):
    talker.grant("acme/shop", new_remote("shop", {"README.md": "Shop\n"}))
    talker.configure(model_effort="high", model_idle_s=20, model_retries=0)
    write = call("write_file", path="a.txt", content="a")
    model.script(Reply(calls=[write], slow="arguments"), Reply("Done.", slow="thinking"))
    assert "Done." in talker.ask("Write")


def test_a_refused_turn_is_left_out_and_a_fallback_answers(model, talker):
    model.faults = lambda seen: Reply(ending="refusal") if any("exploit" in r for r in seen.results) else None
    model.script("One.", call("exploit"), "Three.")
    talker.ask("First")
    posted = talker.ask("Second")
    assert "`model_refused`" in posted and "cyber" in posted and "model_fallback" in posted
    assert talker.ask("Third").strip() == "Three."
    assert model.requests[-1].messages == ["First", "Third"] and "One." in model.requests[-1].text

    declined = Reply(calls=[PLAN], fallback="claude-opus-4-8", **MEASURED)
    model.script(declined, declined, "Four.")
    assert "`model_refused`" in talker.ask("Fourth", thread="off")
    talker.configure(model_fallback=True)
    posted = talker.ask("Fourth", thread="other")
    assert "`claude-opus-4-8` answered" in posted and "Four." in posted
    assert [result.call.name for result in model.requests[-1].results] == [PLAN.name]
    assert "read_rules" not in actions_of(talker) and '"type": "fallback"' in json.dumps(model.requests[-1].body)
    with talker.store() as store:
        assert store.execute("SELECT cost_micros FROM usage WHERE model LIKE '%-4-8'").fetchall() == [(750_000,)]


@pytest.mark.parametrize("model", ["openai"], indirect=True)
def test_what_waiting_will_not_change_is_sent_once_and_quoted(model, talker):
    def failed(code):
        error = {"code": code, "message": "The words."}
        return Fault("events", events=[{"type": "response.failed", "response": {"error": error}}])

    codes = ["bio_policy", "data_residency_mismatch", "image_content_policy_violation", "a_new_code"]
    pages = [(200, "<h1>The words.</h1>"), (200, '{"note": "The words."}'), (400, "The words."), (403, "<p>The words.")]
    for number, fault in enumerate([*map(failed, codes), *(Fault("raw", *page) for page in pages)]):
        model.reset()
        model.script(fault, "Back.")
        assert "The words." in talker.ask("Go", thread=f"t{number}"), fault
        assert talker.ask("Again", thread=f"t{number}").strip() == "Back." and len(model.requests) == 2

    talker.configure(model_retries=0)
    for event in ["The words.", {"type": "novel", "text": "The words."}]:
        model.script(Fault("events", events=[event]))
        assert "The words." in talker.ask("Go")


def test_an_outage_is_told_holds_up_nobody_and_can_be_stopped(model, talker):
    talker.configure(max_model_requests=1)
    model.script(Fault(status=529, message="Overloaded", headers={"retry-after": "200"}), "Meanwhile.")
    asking = talker.popen("ask", "--thread", "main", "Go")
    [told] = wait_until(lambda: posts_of(talker), "a word in the thread")
    assert "Overloaded" in told and "`stop`" in told
    assert talker.ask("Hello", thread="other").strip() == "Meanwhile."
    talker.ask("stop")
    assert "stopped" in asking.communicate(timeout=60)[0].lower()


@pytest.mark.slow
def test_an_outage_of_minutes_is_waited_out(model, talker):
    model.script(*[Fault(status=529, headers={"retry-after": "1"})] * 18, "Back.")
    asking = talker.popen("ask", "Go")
    assert "Back." in asking.communicate(timeout=300)[0]
    assert len(posts_of(talker)) == 2


def test_the_doctor_names_the_step_that_fails(model, talker):
    said = talker.run("doctor", "model").stdout
    assert "saw its picture" in said and "second request was cached" in said
    assert [len(request.images) for request in model.requests] == [0, 1] and "bash" in model.requests[0].tools

    refusal = Fault(status=400, message="The words.")
    for faults, words in [
        (lambda seen: refusal if seen.tools else None, ["a request with tools", "The words.", "take tool calls"]),
        (lambda seen: Fault(status=503, message="The words."), ["The words.", "Check THIMBLE_MODEL_URL"]),
        (lambda seen: Fault(status=400, message="prompt is too long"), ["too long", "context of at least"]),
        (lambda seen: refusal if seen.results else None, ["a tool's result:", "The words."]),
        (lambda seen: refusal if seen.images else None, ["with a picture", "The words.", "model_images false"]),
        (lambda seen: "I have no tools.", ["made no call", "I have no tools.", "trained to call tools"]),
        (lambda seen: Reply("") if seen.results else None, ["empty reply", "end_turn"]),
    ]:
        model.faults = faults
        said = talker.run("doctor", "model", status=1).stdout
        assert all(word in said for word in words), said

    talker.configure(model_images=False)
    model.faults = lambda seen: Reply("No idea.", usage={"input_tokens": 9}) if seen.results else None
    said = talker.run("doctor", "model").stdout
    assert "no picture" in said and "was not cached" in said
