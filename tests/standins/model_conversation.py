"""What the stand-in model reads and what it says, in no provider's format."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Call:
    """A tool call. `args` may be text, which is sent as it is; `id` is made up unless given."""

    name: str
    args: dict | str
    id: str | None = None


def call(name, /, **args):
    return Call(name, args)


@dataclass
class Reply:
    """One reply. `ending` is "done", "cut" (at the output limit) or "refusal"."""

    text: str | None = None
    calls: list[Call] = field(default_factory=list)
    ending: str = "done"
    output_tokens: int = 50
    counted: bool = True  # some servers of the chat protocol report no usage
    hold_open: bool = False  # the stream, after its last event
    slow: str | None = None  # "thinking" or "arguments": Anthropic is silent for good, unless asked to stream that
    usage: dict | None = None  # in place of the stand-in's own count, in the protocol's form
    fallback: str | None = None  # the model that Anthropic lets answer, if asked to; otherwise the reply is a refusal


@dataclass
class Fault:
    """Takes the place of a reply.

    "http" answers with `status`. After a 200 and two events, "stall" goes silent, "error" sends an overload event and
    "eof" ends the body. "drop" closes the connection unanswered, and "overflow" says that the prompt is too long.
    "events" streams `events` as they are, and "raw" answers with `status` and the text `message` as the body."""

    kind: str = "http"
    status: int = 500
    message: str = "Something went wrong."
    code: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    events: Iterable[dict | str] = ()


class Rejected(Exception):
    """A request that the real service would not accept."""

    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.message, self.status, self.code = message, status, code


@dataclass
class Item:
    """A user's text, an assistant's reply or a tool's result. `images` are Pillow images."""

    role: str
    text: str = ""
    images: list = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    call: Call | None = None  # the one that a result answers
    is_error: bool = False  # only Anthropic's protocol says

    def __contains__(self, text):
        return text in self.text


@dataclass
class Conversation:
    """One accepted request."""

    protocol: str
    body: dict
    system: str = ""
    tools: list[str] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)  # their names in lower case
    reasoning_replayed: int = 0
    size: int = 0
    tokens: int = 0
    cached_tokens: int = 0

    @property
    def text(self):
        return "\n".join(item.text for item in self.items)

    @property
    def messages(self):
        """What people wrote, oldest first."""
        said = "\n".join(item.text for item in self.items if item.role == "user")
        return re.findall(r'<message from="[^"]*">\n(.*?)\n</message>', said, re.DOTALL)

    @property
    def results(self):
        return [item for item in self.items if item.role == "tool"]

    @property
    def images(self):
        return [image for item in self.items for image in item.images]

    @property
    def step(self):
        """How many times the model has replied since the last message from a person."""
        replies = 0
        for item in self.items:
            is_message = item.role == "user" and "<message from=" in item.text
            replies = 0 if is_message else replies + (item.role == "assistant")
        return replies

    @property
    def is_check(self):
        """Whether `thimble doctor` sent it."""
        return self.items[0].text.startswith("This is a test of the connection.")

    @property
    def wants_summary(self):
        return not self.tools and self.text.startswith("<record>")
