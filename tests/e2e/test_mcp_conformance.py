"""The client scenarios of MCP's conformance suite, played by the real program: an admin adds the scenario's server and
signs in, and the model calls its tools."""

import json
import urllib.error
import urllib.request

import pytest

from harness.mcp import conformance_scenario, required_scenarios

OLD, NEW = "2025-11-25", "2026-07-28"
QUICK = [(OLD, "sse-retry"), (NEW, "http-custom-headers"), (NEW, "auth/scope-step-up")]
# It passes only for a client that accepts a form. Thimble declares no forms, and must not agree in a person's name.
NOT_APPLICABLE = {"elicitation-sep1034-client-defaults"}
ARGUMENTS = {"add_numbers": {"a": 2, "b": 3}, "valid_tool": {"region": "north"}}
# The id that the scenario expects of a client with a public document, which an admin would give.
CLIENT_IDS = {"auth/basic-cimd": "https://conformance-test.local/client-metadata.json"}
MAX_SIGN_INS = 3


class StopAtRedirect(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None


def sign_in(thimble, scenario, context):
    """Returns whether it worked. Some scenarios pass only if it does not."""
    client = context.get("client_id", CLIENT_IDS.get(scenario))
    options = [*["--client-id", client] * bool(client), *["--client-secret-stdin"] * ("client_secret" in context)]
    begun = thimble.run("mcp", "login", "s", *options, status=None, stdin=context.get("client_secret"))
    if begun.returncode:
        return False
    [link] = [word for word in begun.stdout.split() if "code_challenge=" in word]
    with pytest.raises(urllib.error.HTTPError) as redirect:
        urllib.request.build_opener(urllib.request.ProxyHandler({}), StopAtRedirect).open(link)
    return thimble.run("mcp", "finish-login", redirect.value.headers["Location"], status=None).returncode == 0


def use_tools(thimble, model, context):
    """Returns whether the server asks for a sign-in."""
    server = thimble.json("mcp", "show", "s")
    if server["problem"]:
        return server["problem"]["code"] == "not_signed_in"
    names = {each["name"]: each["model_name"] for each in server["tools"]}
    thimble.run("mcp", "set", "s", "--allow", ",".join(names))
    calls = context.get("toolCalls") or [{"name": name, "arguments": ARGUMENTS.get(name, {})} for name in names]
    results = [model.run_tool(thimble, names[each["name"]], **each["arguments"]) for each in calls]
    return any("not_signed_in" in result for result in results)


def play(thimble, model, folder, version, scenario):
    with conformance_scenario(folder / "scenario", scenario, version) as (url, context):
        # The server of "initialize" has no list of tools.
        if thimble.run("mcp", "add", "s", "--url", url, status=None if scenario == "initialize" else 0).returncode:
            return
        for _ in range(MAX_SIGN_INS):
            if not use_tools(thimble, model, context) or not sign_in(thimble, scenario, context):
                break


@pytest.mark.parametrize(("version", "scenario"), QUICK)
def test_a_scenario(talker, model, tmp_path, version, scenario):
    play(talker, model, tmp_path, version, scenario)


@pytest.mark.parametrize("version", [pytest.param(OLD, marks=pytest.mark.slow), NEW])
def test_the_model_can_read_a_schema_as_it_was_sent(talker, model, tmp_path, version):
    with conformance_scenario(tmp_path / "scenario", "json-schema-2020-12-preservation", version) as (url, _):
        talker.run("mcp", "add", "s", "--url", url, "--allow", "json_schema_echo")
        found = model.run_tool(talker, "find_mcp_tools", query="json_schema_2020_12_tool")
        best = json.loads(found.text.splitlines()[1])
        model.run_tool(talker, "s__json_schema_echo", schema=best["parameters"])


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("version", [OLD, NEW])
def test_every_scenario_that_a_revision_requires(new_thimble, model, tmp_path, version):
    failures = {}
    for number, scenario in enumerate(sorted(set(required_scenarios(version)) - NOT_APPLICABLE)):
        (tmp_path / str(number)).mkdir()
        thimble = new_thimble(model.env).start()
        try:
            play(thimble, model, tmp_path / str(number), version, scenario)
        except AssertionError as failure:
            failures[scenario] = str(failure)
        thimble.stop()
        print(version, scenario, "failed" if scenario in failures else "passed")
    assert not failures, "\n\n".join(f"{name}: {why}" for name, why in failures.items())
