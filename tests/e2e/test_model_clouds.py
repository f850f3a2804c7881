"""Extra headers, and the clouds through which companies buy models."""

import json
import secrets

from standins.model import Fault
from standins.model_checks import PLAN, connect
from standins.model_clouds import Bedrock, Vertex
from standins.model_protocols import Anthropic, Responses, require


def test_extra_headers_are_kept_like_the_key(model, new_thimble):
    workspace, token = "wrkspc_" + secrets.token_hex(8), secrets.token_hex(12)
    thimble = new_thimble().start()
    connect(thimble, **model.env)
    missing = Fault(status=400, message="anthropic-workspace-id is required with this key")
    model.faults = lambda seen: None if "anthropic-workspace-id" in seen.headers else missing
    assert "THIMBLE_MODEL_HEADERS" in thimble.ask("Hello")
    assert "THIMBLE_MODEL_HEADERS" in thimble.run("doctor", "model", status=1).stdout
    assert "Name: value" in connect(thimble, status=1, THIMBLE_MODEL_HEADERS=workspace).stderr

    headers = f"anthropic-workspace-id: {workspace}; X-Gate: Bearer {token}; X-Team: payments; X-Key: swordfish"
    listed = connect(thimble, THIMBLE_MODEL_HEADERS=headers)
    thimble.stop()
    model.script("Hello.", Fault(status=403, message=f"{token} may not use {workspace}"))
    assert thimble.start().ask(f"Is it {token} or swordfish for payments?").strip() == "Hello."
    seen = model.requests[-1]
    assert "for payments?" in seen.text and "swordfish" not in seen.text
    assert (seen.headers["anthropic-workspace-id"], seen.headers["x-gate"]) == (workspace, f"Bearer {token}")
    shown = listed.stdout + thimble.ask("Again") + thimble.log() + seen.text
    stored = b"".join(path.read_bytes() for path in thimble.state.glob("service/thimble.db*"))
    assert "may not use" in shown and not [s for s in (workspace, token) if s in shown or s.encode() in stored]
    moved = connect(thimble, status=1, THIMBLE_MODEL_URL=model.url + "/other", THIMBLE_MODEL_KEY=model.key)
    assert "would send THIMBLE_MODEL_HEADERS" in moved.stderr


def test_routes_that_need_only_an_address_and_a_key(model, new_thimble):
    """Bedrock with an API key, Foundry and Azure OpenAI."""
    model.protocols = {"/anthropic/v1/messages": Anthropic(), "/openai/v1/responses": Responses()}
    thimble = new_thimble().start()
    for protocol, header, value in [("anthropic", "x-api-key", model.key), ("openai", "authorization", "Bearer ")]:
        url = model.url.replace("/v1", f"/{protocol}/v1/")
        connect(thimble, **model.env_for(protocol, "team-deployment") | {"THIMBLE_MODEL_URL": url})
        thimble.run("doctor", "model")
        assert model.requests[-1].headers[header].startswith(value)
        assert model.requests[-1].body["model"] == "team-deployment"


def test_bedrock_with_signed_requests(model, new_thimble):
    model.admit = aws = Bedrock("eu-west-1")
    model.protocols = {"/anthropic/v1/messages": Anthropic()}
    own = {"AWS_ACCESS_KEY_ID": aws.key_id, "AWS_SECRET_ACCESS_KEY": aws.secret, "AWS_SESSION_TOKEN": aws.session}
    url = model.url.replace("/v1", "/anthropic/v1")
    thimble = new_thimble({"THIMBLE_MODEL": "anthropic/eu.anthropic.claude-opus-5-6", "THIMBLE_MODEL_URL": url} | own)
    assert "Missing Authentication Token" in thimble.start().ask("Hello")  # the machine's own are not taken

    connect(thimble, **{f"THIMBLE_{name}": value for name, value in own.items()})
    assert "THIMBLE_AWS_REGION" in thimble.ask("Hello")
    connect(thimble, THIMBLE_AWS_REGION="eu-west-1", THIMBLE_MODEL_HEADERS="X-Team: a  b")
    model.script(PLAN, "Signed.")
    assert thimble.ask(f"Is it {aws.secret}?").strip() == "Signed."
    assert aws.secret not in model.requests[-1].text

    connect(thimble, THIMBLE_AWS_SECRET_ACCESS_KEY="a-wrong-secret")
    posted = thimble.ask("Hello")
    assert "`bad_credentials`" in posted and "does not match" in posted and "THIMBLE_AWS_" in posted
    connect(thimble, THIMBLE_MODEL_KEY=model.key)
    assert "both THIMBLE_MODEL_KEY and THIMBLE_AWS_ACCESS_KEY_ID" in thimble.ask("Hello")


def test_vertex_with_a_service_account(model, new_thimble, folder):
    model.admit = google = Vertex()
    origin = model.url.removesuffix("/v1")
    model.services["/token"] = google.issue_token
    model.protocols = {f"{Vertex.BASE}/models/claude-haiku-4-5@20251001:streamRawPredict": Anthropic()}
    path = folder / "account.json"
    path.write_text(google.key_file(f"{origin}/token"), encoding="utf-8-sig", newline="\r\n")
    env = {"THIMBLE_MODEL": "anthropic/claude-haiku-4-5@20251001", "THIMBLE_MODEL_URL": origin + Vertex.BASE}
    thimble = new_thimble(env | {"GOOGLE_APPLICATION_CREDENTIALS": str(path)}).start()
    assert "not_configured" in thimble.ask("Hello") and not google.tokens

    (folder / "user.json").write_text(json.dumps({"type": "authorized_user"}))
    assert "service account" in connect(thimble, status=1, THIMBLE_GOOGLE_KEY_FILE=folder / "user.json").stderr
    thimble.stop()
    thimble.env["THIMBLE_GOOGLE_KEY_FILE"] = str(path)
    model.script(PLAN, "One.", "Two.", "Three.")
    assert thimble.start().ask("First").strip() == "One." and len(google.tokens) == 1

    google.revoked.add(google.tokens[0])
    google.life_s = 60
    assert thimble.ask("Second").strip() == "Two." and len(google.tokens) == 2
    line = json.loads(path.read_text("utf-8-sig"))["private_key"].splitlines()[3]
    assert thimble.ask(f"Is it {google.tokens[1]} or {line}?").strip() == "Three." and len(google.tokens) == 3
    assert model.requests[-1].messages[-1] == "Is it [secret] or [secret]?"

    model.services["/token"] = lambda _: require(False, "Invalid JWT Signature.")
    posted = thimble.ask("Fourth")
    assert "`bad_credentials`" in posted and "Invalid JWT Signature." in posted
