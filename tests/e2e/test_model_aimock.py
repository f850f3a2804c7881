"""The three protocols against aimock, whose streams we did not write."""

import json
import socket
import subprocess

import pytest

from harness.shared import from_npm, need_node
from harness.waiting import free_port, wait_until
from standins.model_checks import PLAN

ANSWER = "Planned twice, with “quotes”, a\nline break and ✅."


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def aimock(tmp_path_factory, installation):
    """Its base URL. The installation provides Node."""
    need_node(20)
    program = from_npm("@copilotkit/aimock@1.44.0") / "node_modules/.bin/llmock"
    calls = [{"name": PLAN.name, "arguments": json.dumps(PLAN.args)}] * 2
    read = {"name": "read_file", "arguments": json.dumps({"path": "check.png"})}
    replies = [
        {"match": {"userMessage": "Thanks"}, "response": {"content": "You are welcome."}},
        {"match": {"hasToolResult": True}, "response": {"content": ANSWER, "reasoning": "Both are in."}},
        {"match": {"userMessage": "Plan it", "toolName": PLAN.name}, "response": {"toolCalls": calls}},
        {
            "match": {"userMessage": "test of the connection", "toolName": "read_file"},
            "response": {"toolCalls": [read]},
        },
        {"match": {"userMessage": "Pictures from the tool call"}, "response": {"content": "Green."}},
    ]
    path = tmp_path_factory.mktemp("aimock") / "fixtures.json"
    path.write_text(json.dumps({"fixtures": replies}))
    port = free_port()
    with subprocess.Popen([program, "-h", "127.0.0.1", "-p", str(port), "-f", path, "-c", "7", "--strict"]) as server:
        try:
            wait_until(lambda: is_listening(port), "aimock")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.mark.parametrize("name", ["anthropic/claude-opus-5-6", "openai/gpt-6.2-sol", "chat/local-model"])
def test_streamed_calls_and_answers(aimock, new_thimble, name):
    thimble = new_thimble({"THIMBLE_MODEL": name, "THIMBLE_MODEL_URL": aimock}).start()
    thimble.configure(model_retries=0)
    assert thimble.ask("Plan it").strip() == ANSWER
    assert [row["outcome"] for row in thimble.json("history") if row["action"] == PLAN.name] == ["done", "done"]
    assert thimble.ask("Thanks").strip() == "You are welcome."
    assert "called a tool, answered its result" in thimble.run("doctor", "model").stdout
