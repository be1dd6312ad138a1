"""How the three APIs lay out a request."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

ApiName = Literal["openai-chat", "openai-responses", "anthropic"]
Json = dict[str, Any]
Path = tuple[str | int, ...]

TEXT_TYPES = ("text", "input_text", "output_text")


@dataclass(frozen=True, eq=False)
class Api:
    name: ApiName
    messages_key: str
    text_type: str
    #: The role or item type of each kind of message that can take injected text, and the field that does.
    carriers: Mapping[str, str]
    #: The block types that accept a cache breakpoint.
    markable: frozenset[str]
    #: The fields that the cached prefix depends on ahead of the messages, in render order.
    preamble: tuple[str, ...]

    def carrier_field(self, message: Json) -> str | None:
        return self.carriers.get(message.get("role") or message.get("type", ""))

    def blocks(self, content: str | list[Json] | None) -> list[Json]:
        """`content` as a new list of blocks. A string that would make an invalid block makes none."""
        if not content:
            return []
        if not isinstance(content, str):
            return [*content]
        if self is ANTHROPIC and content.isspace():
            return []
        return [{"type": self.text_type, "text": content}]


CHAT = Api(
    name="openai-chat",
    messages_key="messages",
    text_type="text",
    carriers={"user": "content", "tool": "content"},
    markable=frozenset({"text", "image_url", "input_audio", "file"}),
    preamble=(
        "model",
        "tools",
        "functions",
        "parallel_tool_calls",
        "response_format",
        "reasoning_effort",
        "verbosity",
    ),
)
RESPONSES = Api(
    name="openai-responses",
    messages_key="input",
    text_type="input_text",
    carriers={"user": "content", "function_call_output": "output", "custom_tool_call_output": "output"},
    markable=frozenset({"input_text", "input_image", "input_file"}),
    preamble=("model", "tools", "parallel_tool_calls", "text", "reasoning.effort", "prompt", "instructions"),
)
ANTHROPIC = Api(
    name="anthropic",
    messages_key="messages",
    text_type="text",
    carriers={"user": "content"},
    markable=frozenset({"text", "image", "document", "search_result", "tool_use", "tool_result"}),
    preamble=("model", "tools", "speed", "system", "tool_choice", "thinking", "output_config.effort"),
)
APIS: Mapping[str, Api] = {api.name: api for api in (CHAT, RESPONSES, ANTHROPIC)}


def api_named(name: str) -> Api:
    if name not in APIS:
        raise ValueError(f"api must be one of {', '.join(map(repr, APIS))}, not {name!r}")
    return APIS[name]


def continues_stored_history(request: Mapping[str, Any]) -> bool:
    """Whether the server holds the earlier turns, injections included, and the request only adds to them."""
    return bool(request.get("previous_response_id") or request.get("conversation"))


def format_path(path: Path) -> str:
    steps = (f".{step}" if str(step).isidentifier() else f"[{step!r}]" for step in path)
    return "".join(steps).removeprefix(".")
