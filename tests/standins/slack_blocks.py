"""Block Kit, checked as Slack checks it."""

MARKS = {"pending": "○", "in_progress": "▸", "complete": "✓", "error": "✗"}


class Refused(Exception):
    """An answer of {"ok": false}."""

    def __init__(self, error, **extra):
        super().__init__(error)
        self.reply = {"ok": False, "error": error} | extra


def need(condition, error):
    if not condition:
        raise Refused(error)


def _text(item, most, kinds=("plain_text", "mrkdwn")):
    need(isinstance(item, dict) and item.get("type") in kinds, "invalid_blocks")
    need(isinstance(item.get("text"), str) and 0 < len(item["text"]) <= most, "invalid_blocks")
    need(set(item) <= {"type", "text", "emoji" if item["type"] == "plain_text" else "verbatim"}, "invalid_blocks")


def _button(item):
    need(item.get("type") == "button" and item.get("style", "primary") in ("primary", "danger"), "invalid_blocks")
    _text(item.get("text"), 75, ["plain_text"])
    need(len(item.get("value", "")) <= 2000 and len(item.get("action_id", "")) <= 255, "invalid_blocks")


def check_blocks(blocks):
    need(isinstance(blocks, list) and all(isinstance(block, dict) for block in blocks), "invalid_blocks_format")
    need(len(blocks) <= 50, "msg_blocks_too_many")
    for block in blocks:
        elements = block.get("elements", [])
        match block.get("type"):
            case "markdown":
                need(isinstance(block.get("text"), str) and block["text"].strip(), "invalid_blocks")
            case "section":
                _text(block.get("text"), 3000)
                if "accessory" in block:
                    _button(block["accessory"])
            case "context":
                need(0 < len(elements) <= 10, "invalid_blocks")
                for element in elements:
                    _text(element, 3000)
            case "actions":
                need(0 < len(elements) <= 25, "invalid_blocks")
                need(len({element.get("action_id") for element in elements}) == len(elements), "invalid_blocks")
                for element in elements:
                    _button(element)
            case "plan":
                tasks = block.get("tasks", [])
                need(
                    block.get("title") and len({task.get("task_id") for task in tasks}) == len(tasks), "invalid_blocks"
                )
                for task in tasks:
                    need(task.get("type") == "task_card" and task.get("status") in MARKS, "invalid_blocks")
                    need(task.get("task_id") and 0 < len(task.get("title", "")) <= 256, "invalid_blocks")
            case _:
                raise Refused("invalid_blocks")
    need(sum(len(block["text"].encode()) for block in blocks if block["type"] == "markdown") <= 12000, "msg_too_long")
    need(sum(len(text) for _, text in texts_of(blocks)) <= 13000, "msg_blocks_too_long")


def texts_of(blocks):
    """(kind, text) for everything that a reader sees, buttons aside."""
    for block in blocks:
        if block["type"] == "markdown":
            yield "markdown", block["text"]
        elif block["type"] == "plan":
            yield "plain_text", "\n".join(f"{MARKS[task['status']]} {task['title']}" for task in block["tasks"])
        elif block["type"] in ("section", "context"):
            yield from ((item["type"], item["text"]) for item in block.get("elements", [block.get("text")]))


def buttons_of(blocks):
    items = [item for block in blocks for item in [*block.get("elements", []), block.get("accessory", {})]]
    return {item["text"]["text"]: item for item in items if item.get("type") == "button"}
