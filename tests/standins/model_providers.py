"""Servers of Chat Completions that differ from it. Put one in `model.protocols[CHAT]`."""

import re
import secrets

from standins.model_conversation import Rejected
from standins.model_protocols import Chat, digest, fragments, require

CHAT = "/v1/chat/completions"


def assistants(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def without_reasoning(deltas):
    return (delta for delta in deltas if "reasoning_content" not in delta)


class Mistral(Chat):
    """Thinks in parts of the content, and is strict about the order of roles and the form of ids."""

    assistant_members = "tool_calls"
    thought = {"type": "thinking", "thinking": [{"type": "text", "text": "Let me think."}]}

    def error(self, status, message, code):
        return {"object": "error", "message": message, "type": "invalid_request_error", "code": "3230"}

    def read(self, body):
        roles = " ".join(message["role"] for message in body["messages"])
        require("tool user" not in roles, "Unexpected role 'user' after role 'tool'")
        for made in (made for message in assistants(body) for made in message.get("tool_calls", [])):
            wrong = f"Tool call id was {made['id']} but must be a-z, A-Z, 0-9, with a length of 9."
            require(re.fullmatch("[A-Za-z0-9]{9}", made["id"]), wrong)
        thoughtful = [message for message in assistants(body) if (message["content"] or [None])[0] == self.thought]
        for message in thoughtful:
            del message["content"][0]
        conversation = super().read(body)
        conversation.reasoning_replayed = len(thoughtful)
        return conversation

    def deltas(self, reply):
        for piece in fragments("Let me think."):
            yield {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": piece}]}]}
        for position, delta in enumerate(without_reasoning(super().deltas(reply))):
            if position == 1 and delta.get("content"):
                delta["content"] = [{"type": "text", "text": delta["content"]}]
            for made in delta.get("tool_calls", []):
                if made.get("id", "").startswith("call_"):
                    made["id"] = secrets.token_hex(5)[:9]
            yield delta


class Gemini(Chat):
    """Signs a reply's first call, ends without a finish_reason, and wraps its errors in a list."""

    assistant_members = "tool_calls"

    def error(self, status, message, code):
        return [{"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}]

    def read(self, body):
        signed = 0
        for first in (message["tool_calls"][0] for message in assistants(body) if "tool_calls" in message):
            signature = first.pop("extra_content", {}).get("google", {}).get("thought_signature")
            require(signature, "Function call is missing a thought_signature in functionCall parts.")
            require(signature in (digest(first["id"]), "skip_thought_signature_validator"), "Corrupted signature.")
            signed += signature == digest(first["id"])
        conversation = super().read(body)
        conversation.reasoning_replayed = signed
        return conversation

    def deltas(self, reply):
        for delta in without_reasoning(super().deltas(reply)):
            for made in delta.get("tool_calls", []):
                if made["index"] == 0 and "id" in made:
                    made["extra_content"] = {"google": {"thought_signature": digest(made["id"])}}
            yield delta

    def events(self, conversation, reply):
        return (event for event in super().events(conversation, reply) if "'finish_reason': '" not in str(event))


class AzureReasoning(Chat):
    def read(self, body):
        if "max_tokens" in body:
            advice = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
            raise Rejected(f"Unsupported parameter: {advice}", code="unsupported_parameter")
        return super().read(body)


class LiteLLM(Chat):
    """In front of Claude: caches only what is marked, and wants its signed thinking back."""

    assistant_members = "tool_calls reasoning_content thinking_blocks"
    thought = {"type": "thinking", "thinking": "Let me think.", "signature": "signed"}

    def caches(self, body):
        return all("'cache_control'" in str(body["messages"][end]) for end in (0, -1))

    def read(self, body):
        kept = all(message.get("thinking_blocks") == [self.thought] for message in assistants(body))
        require(kept, "Expected `thinking` or `redacted_thinking`, but found `tool_use`")
        return super().read(body)

    def deltas(self, reply):
        for piece in fragments("Let me think."):
            yield {"thinking_blocks": [self.thought | {"thinking": piece, "signature": ""}]}
        yield {"thinking_blocks": [self.thought | {"thinking": ""}]}
        yield from super().deltas(reply)
