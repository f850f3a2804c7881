"""The three protocols: each reads a request as strictly as its provider does, and writes a reply as events."""

import base64
import binascii
import hashlib
import io
import json
import re
import secrets

from PIL import Image

from standins.model_conversation import Call, Conversation, Item, Rejected, Reply

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def require(condition, message, status=400, code=None):
    if not condition:
        raise Rejected(message, status, code)


def only(value, required, optional=""):
    require(isinstance(value, dict), f"expected an object, not {value!r:.80}")
    missing, extra = set(required.split()) - set(value), set(value) - set(f"{required} {optional}".split())
    require(not missing, f"{sorted(missing)}: Field required")
    require(not extra, f"{sorted(extra)}: Extra inputs are not permitted")


def uncached(value):
    if isinstance(value, dict):
        return {key: uncached(member) for key, member in value.items() if key != "cache_control"}
    return [uncached(member) for member in value] if isinstance(value, list) else value


def digest(*values):
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


def fragments(text):
    size = max(7, len(text) // 5)
    return [text[start : start + size] for start in range(0, len(text), size)]


def arguments_of(call):
    return call.args if isinstance(call.args, str) else json.dumps(call.args)


def read_image(media_type, data):
    require(len(data) <= 5_242_880, "image exceeds 5 MB maximum")
    try:
        image = Image.open(io.BytesIO(base64.b64decode(data, validate=True)))
        Image.open(io.BytesIO(base64.b64decode(data))).verify()
    except (binascii.Error, OSError, SyntaxError) as error:
        raise Rejected("Could not process image") from error
    require(image.format in ("PNG", "JPEG", "GIF", "WEBP"), "unsupported image format")
    require(image.get_format_mimetype() == media_type, "Image does not match the provided media type")
    return image


def read_data_url(url):
    match = re.fullmatch(r"data:([^;]+);base64,(.*)", url)
    require(match, "invalid image URL")
    return read_image(*match.groups())


def read_tool(name, schema):
    require(NAME.fullmatch(name), f"tool name {name!r} does not match {NAME.pattern}")
    require(schema.get("type") == "object", f"the schema of {name} must be of type object")
    require('"nullable"' not in json.dumps(schema), f"the schema of {name} has a non-standard keyword")
    return name


def check_conversation(conversation):
    """What all three demand: one result for each call, straight after it, and pictures within bounds."""
    awaited, used = {}, set()
    for item in conversation.items:
        if item.role == "tool":
            require(item.call.id in awaited, f"unexpected result for the call {item.call.id}")
            item.call = awaited.pop(item.call.id)
            continue
        require(not awaited, f"`tool_use` ids were found without `tool_result` blocks: {list(awaited)}")
        for made in item.calls:
            require(NAME.fullmatch(made.id) and NAME.fullmatch(made.name), f"invalid id or name in {made}")
            require(made.id not in used, "`tool_use` ids must be unique")
            require(isinstance(made.args, dict), "a call's arguments must be an object")
            used.add(made.id)
            awaited[made.id] = made
    require(not awaited, f"`tool_use` ids were found without `tool_result` blocks: {list(awaited)}")
    require(conversation.items and conversation.items[-1].role != "assistant", "prefill is not supported")
    require(len(set(conversation.tools)) == len(conversation.tools), "tool names must be unique")
    images = conversation.images
    require(len(images) <= 100, "too many images")
    longest = 2000 if len(images) > 20 else 8000
    require(all(max(image.size) <= longest for image in images), f"image dimensions exceed {longest} pixels")


def error_body(status, message, code):
    kind = {429: "rate_limit_error"}.get(status, "server_error" if status >= 500 else "invalid_request_error")
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


class Anthropic:
    name = "anthropic"
    overload = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    overflow = Rejected("prompt is too long: 250000 tokens > 200000 maximum")

    def key(self, headers):
        require(headers.get("anthropic-version") in ("2023-06-01", "2026-10-21"), "anthropic-version is required")
        return headers.get("x-api-key") or headers.get("authorization", "").removeprefix("Bearer ")

    def error(self, status, message, code):
        kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        error = {"type": kinds.get(status, "api") + "_error", "message": message}
        return {"type": "error", "error": error | {"details": code and {"error_code": code}}, "request_id": "req_1"}

    def signature(self, body, before):
        return digest(body["model"], before.hexdigest())

    def bind(self, body):
        """Yields each message with a hash of all that comes before it, and at last None with the hash of everything."""
        before = hashlib.sha256(json.dumps(uncached([body.get("system"), body.get("tools")])).encode())
        for message in body["messages"]:
            yield message, before
            before.update(json.dumps(uncached(message)).encode())
        yield None, before

    def read(self, body):
        """As the strictest route does: Bedrock and Vertex take no cache_control at the top of a request."""
        only(body, "model max_tokens stream messages", "system tools thinking output_config fallbacks")
        marks = [block["cache_control"] for block in self.prompt_blocks(body) if "cache_control" in block]
        require(len(marks) <= 4, "at most 4 blocks may have cache_control")
        lives = [mark.get("ttl", "5m") for mark in marks]
        require(lives == sorted(lives), "a ttl='1h' block must not come after a ttl='5m' block")
        require(body.get("thinking", {"type": "adaptive"})["type"] == "adaptive", "thinking must be adaptive")
        effort = body.get("output_config", {}).get("effort", "low")
        require(effort in ("low", "medium", "high", "xhigh", "max"), "invalid effort")
        conversation = Conversation(self.name, body, self.read_content(body.get("system", [])).text)
        for tool in body.get("tools", []):
            only(tool, "name input_schema", "description cache_control eager_input_streaming")
            conversation.tools.append(read_tool(tool["name"], tool["input_schema"]))
        for message, before in self.bind(body):
            if message is None:
                break
            only(message, "role content")
            require(message["content"], "content must not be empty")
            require(conversation.items or message["role"] == "user", "the first message must be the user's")
            if message["role"] == "assistant":
                conversation.items.append(self.read_assistant(conversation, message, self.signature(body, before)))
            else:
                conversation.items += map(self.read_user_block, self.blocks(message["content"]))
        return conversation

    def blocks(self, content):
        return [{"type": "text", "text": content}] if isinstance(content, str) else content

    def prompt_blocks(self, body):
        contents = [body.get("tools", []), body.get("system", []), *(entry["content"] for entry in body["messages"])]
        return [block for content in contents for block in self.blocks(content)]

    def read_content(self, content):
        item = Item("user")
        for block in self.blocks(content):
            if block["type"] == "image":
                only(block, "type source", "cache_control")
                item.images.append(read_image(block["source"]["media_type"], block["source"]["data"]))
            else:
                only(block, "type text", "cache_control")
                require(block["text"].strip(), "text content blocks must contain non-whitespace text")
                item.text += block["text"]
        return item

    def read_user_block(self, block):
        if block["type"] != "tool_result":
            return self.read_content([block])
        only(block, "type tool_use_id", "content is_error cache_control")
        item = self.read_content(block.get("content", []))
        item.role, item.call, item.is_error = "tool", Call("", {}, block["tool_use_id"]), block.get("is_error", False)
        require(not (item.is_error and item.images), "an error result may hold only text")
        return item

    def read_assistant(self, conversation, message, signature):
        item = Item("assistant")
        for block in self.blocks(message["content"]):
            if block["type"] == "thinking":
                only(block, "type thinking signature")
                require(block["thinking"] == "Let me think.", "a thinking block was modified")
                require(block["signature"] == signature, "the thinking block is bound to a different conversation")
                conversation.reasoning_replayed += 1
            elif block["type"] == "fallback":
                require("fallbacks" in conversation.body, "Input tag 'fallback' does not match any expected tag")
                require(not item.calls, "a tool_use block from before the fallback block must be left out")
            elif block["type"] == "tool_use":
                only(block, "type id name input", "cache_control")
                item.calls.append(Call(block["name"], block["input"], block["id"]))
            else:
                item.text += self.read_content([block]).text
        return item

    def caches(self, body):
        return "cache_control" in self.prompt_blocks(body)[-1]

    def is_silent(self, body, reply):
        eager = {tool["name"] for tool in body.get("tools", []) if tool.get("eager_input_streaming")}
        if reply.slow == "arguments":
            return any(made.name not in eager for made in reply.calls)
        return reply.slow == "thinking" and body.get("thinking", {}).get("display") != "summarized"

    def events(self, conversation, reply):
        body, cached = conversation.body, conversation.cached_tokens
        written = conversation.tokens - cached - 3 if self.caches(body) else 0
        usage = {"input_tokens": conversation.tokens - cached - written, "output_tokens": 1}
        usage |= {"cache_read_input_tokens": cached, "cache_creation_input_tokens": written}
        usage = reply.usage or usage
        yield {"type": "message_start", "message": {"id": "msg_1", "model": body["model"], "usage": usage}}
        yield None if self.is_silent(body, reply) else {"type": "ping"}
        falls_back = reply.fallback and body.get("fallbacks") == "default"
        if reply.fallback and not falls_back:
            reply = Reply(ending="refusal")
        *_, (_, everything) = self.bind(body)
        thought = [{"type": "thinking_delta", "thinking": piece} for piece in fragments("Let me think.")]
        thought.append({"type": "signature_delta", "signature": self.signature(body, everything)})
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, thought)]
        if reply.text is not None:
            deltas = [{"type": "text_delta", "text": piece} for piece in fragments(reply.text)]
            blocks.append(({"type": "text", "text": ""}, deltas))
        for made in reply.calls:
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in fragments(arguments_of(made))]
            start = {"type": "tool_use", "id": made.id or "toolu_" + secrets.token_hex(12), "name": made.name}
            blocks.append((start | {"input": {}}, deltas))
        if falls_back:
            declined = {"type": "tool_use", "id": "toolu_declined", "name": "read_rules", "input": {}}
            hop = {"type": "fallback", "from": {"model": body["model"]}, "to": {"model": reply.fallback}}
            blocks[:0] = [({"type": "thinking", "thinking": "No.", "signature": "x"}, []), (declined, []), (hop, [])]
        for index, (block, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": block}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        done = "tool_use" if reply.calls else "end_turn"
        reason = {"done": done, "cut": "max_tokens", "refusal": "refusal"}[reply.ending]
        totals = {"output_tokens": reply.output_tokens, "input_tokens": None}
        if falls_back:
            served = {"type": "fallback_message", "model": reply.fallback, "output_tokens": reply.output_tokens}
            totals["iterations"] = [usage | {"type": "message", "model": body["model"]}, usage | served]
        details = {"category": "cyber"} if reason == "refusal" else None
        yield {"type": "message_delta", "delta": {"stop_reason": reason, "stop_details": details}, "usage": totals}
        yield {"type": "message_stop"}


class OpenAI:
    """What Responses and Chat Completions share."""

    error = staticmethod(error_body)

    def key(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def caches(self, body):
        return True

    def read_call(self, name, arguments, call_id):
        require(isinstance(arguments, str), "arguments must be a string")
        return Call(name, json.loads(arguments), call_id)


class Responses(OpenAI):
    name = "openai"
    overload = {"type": "error", "error": {"type": "server_error", "code": "server_error", "message": "Overloaded"}}
    overflow = Rejected("Your input exceeds the context window of this model.", code="context_length_exceeded")

    def read(self, body):
        only(
            body, "model stream store input", "instructions tools reasoning max_output_tokens include prompt_cache_key"
        )
        require(body["store"] is False, "this organisation keeps no data: store must be false")
        require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16")
        require(len(body.get("prompt_cache_key", "")) <= 64, "prompt_cache_key is too long")
        conversation = Conversation(self.name, body, body.get("instructions", ""))
        for tool in body.get("tools", []):
            only(tool, "type name parameters strict", "description")
            conversation.tools.append(read_tool(tool["name"], tool["parameters"]))
        self.check_reasoning(conversation, body)
        for entry in body["input"]:
            self.read_entry(conversation.items, entry)
        return conversation

    def check_reasoning(self, conversation, body):
        """The ids of one reply's items share a stem: rs_STEM, then msg_STEM_0 or fc_STEM_0 and so on."""
        ids = [entry.get("id", "") for entry in body["input"]]
        for position, entry in enumerate(body["input"]):
            stem = entry["id"].split("_")[1] if "id" in entry else None
            if entry.get("type") == "reasoning":
                only(entry, "type id summary", "encrypted_content")
                require("encrypted_content" in entry, f"Item with id '{entry['id']}' not found.", 404)
                intact = entry["encrypted_content"] == digest(body["model"], stem)
                require(intact, "The encrypted content could not be verified.", code="invalid_encrypted_content")
                followed = stem in "".join(ids[position + 1 : position + 2])
                require(followed, "Item of type 'reasoning' was provided without its required following item.")
                conversation.reasoning_replayed += 1
            elif stem:
                require(f"rs_{stem}" in ids, "Item was provided without its required 'reasoning' item.")
                require(entry["type"] != "message" or "phase" in entry, "the message's phase was not sent back")

    def read_content(self, role, content):
        item = Item(role)
        text_type = "output_text" if role == "assistant" else "input_text"
        for part in [{"type": text_type, "text": content}] if isinstance(content, str) else content:
            if part["type"] == "input_image" and role != "assistant":
                only(part, "type image_url", "detail")
                item.images.append(read_data_url(part["image_url"]))
            else:
                require(part["type"] == text_type, f"invalid content type {part['type']} for {role}")
                item.text += part["text"]
        return item

    def read_entry(self, items, entry):
        kind = entry.get("type", "message")
        if kind == "function_call_output":
            only(entry, "type call_id output")
            items.append(self.read_content("tool", entry["output"]))
            items[-1].call = Call("", {}, entry["call_id"])
            return
        if entry.get("role") == "user":
            only(entry, "role content", "type")
            items.append(self.read_content("user", entry["content"]))
            return
        if not items or items[-1].role != "assistant":
            items.append(Item("assistant"))
        if kind == "function_call":
            only(entry, "type call_id name arguments", "id status")
            items[-1].calls.append(self.read_call(entry["name"], entry["arguments"], entry["call_id"]))
        elif kind != "reasoning":
            only(entry, "role content", "type id status phase")
            items[-1].text += self.read_content("assistant", entry["content"]).text

    def output(self, conversation, reply):
        stem = secrets.token_hex(12)
        sealed = digest(conversation.body["model"], stem)
        yield {"type": "reasoning", "id": f"rs_{stem}", "summary": [], "encrypted_content": sealed}
        message = {"type": "message", "id": f"msg_{stem}_0", "role": "assistant", "status": "completed"}
        message["phase"] = "commentary" if reply.calls else "final_answer"
        if reply.ending == "refusal":
            yield message | {"content": [{"type": "refusal", "refusal": "I cannot help with that."}]}
        elif reply.text is not None:
            yield message | {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
        for index, made in enumerate(reply.calls):
            ids = {"id": f"fc_{stem}_{index}", "call_id": made.id or "call_" + secrets.token_hex(12)}
            yield {"type": "function_call", "name": made.name, "arguments": arguments_of(made)} | ids

    def events(self, conversation, reply):
        yield {"type": "response.created", "response": {"id": "resp_1", "usage": None}}
        yield {"type": "response.in_progress", "response": {"id": "resp_1", "usage": None}}
        for index, item in enumerate(self.output(conversation, reply)):
            partial = {"type": item["type"], "id": item["id"]}
            yield {"type": "response.output_item.added", "output_index": index, "item": partial}
            for piece in fragments(item.get("arguments", "")):
                yield {"type": "response.function_call_arguments.delta", "output_index": index, "delta": piece}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
        usage = {"input_tokens": conversation.tokens, "output_tokens": reply.output_tokens}
        response = {"usage": usage | {"input_tokens_details": {"cached_tokens": conversation.cached_tokens}}}
        if reply.ending == "cut":
            response["incomplete_details"] = {"reason": "max_output_tokens"}
        yield {"type": "response.incomplete" if reply.ending == "cut" else "response.completed", "response": response}


class Chat(OpenAI):
    name = "chat"
    assistant_members = "tool_calls reasoning_content"
    overload = {"error": {"code": 502, "message": "Overloaded"}}
    overflow = Rejected("This model's maximum context length is 200000 tokens.")

    def read(self, body):
        only(body, "model stream messages", "tools stream_options max_tokens max_completion_tokens reasoning_effort")
        require(body.get("tools") != [], "tools must not be empty")
        is_claude = re.search("claude|^anthropic/", body["model"])
        require(is_claude or '"cache_control": {' not in json.dumps(body), "cache_control: unknown field")
        conversation = Conversation(self.name, body)
        for tool in body.get("tools", []):
            only(tool, "type function")
            only(tool["function"], "name parameters", "description")
            conversation.tools.append(read_tool(tool["function"]["name"], tool["function"]["parameters"]))
        roles = " ".join(message["role"] for message in body["messages"])
        require("user user" not in roles and "assistant assistant" not in roles, "roles must alternate")
        for position, message in enumerate(body["messages"]):
            item = self.read_message(message)
            conversation.reasoning_replayed += message.get("reasoning_content") == "Let me think."
            if item.role == "system":
                require(position == 0, "the system message must come first")
                conversation.system = item.text
            else:
                conversation.items.append(item)
        return conversation

    def read_message(self, message):
        extra = {"assistant": self.assistant_members, "tool": "tool_call_id"}.get(message["role"], "")
        only(message, "role content", extra)
        item, content = Item(message["role"]), message["content"] or []
        for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            if part["type"] == "image_url":
                require(item.role == "user", "only a user message may hold an image")
                item.images.append(read_data_url(part["image_url"]["url"]))
            else:
                item.text += part["text"]
        require(message.get("tool_calls") != [], "tool_calls must not be empty")
        for made in message.get("tool_calls", []):
            only(made, "id type function")
            item.calls.append(self.read_call(made["function"]["name"], made["function"]["arguments"], made["id"]))
        require(content or item.calls, "a message needs content or tool_calls")
        item.call = Call("", {}, message["tool_call_id"]) if item.role == "tool" else None
        return item

    def deltas(self, reply):
        yield {"role": "assistant", "content": None}
        yield from ({"reasoning_content": piece} for piece in fragments("Let me think."))
        yield from ({"content": piece} for piece in fragments(reply.text or ""))
        for index, made in enumerate(reply.calls):
            start = {"index": index, "id": made.id or "call_" + secrets.token_hex(12), "type": "function"}
            yield {"tool_calls": [start | {"function": {"name": made.name, "arguments": ""}}]}
            for piece in fragments(arguments_of(made)):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def events(self, conversation, reply):
        yield from ({"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in self.deltas(reply))
        done = "tool_calls" if reply.calls else "stop"
        reason = {"done": done, "cut": "length", "refusal": "content_filter"}[reply.ending]
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": None}
        if reply.counted and conversation.body.get("stream_options", {}).get("include_usage"):
            usage = {"prompt_tokens": conversation.tokens, "completion_tokens": reply.output_tokens}
            usage["prompt_tokens_details"] = {"cached_tokens": conversation.cached_tokens}
            yield {"choices": [], "usage": reply.usage or usage}
        yield "[DONE]"


PROTOCOLS = {"/v1/messages": Anthropic(), "/v1/responses": Responses(), "/v1/chat/completions": Chat()}
