"""How each API lays out a request."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from llm_hygiene import _options

ApiName = _options.Api
Json = dict[str, Any]
Path = tuple[str | int, ...]

TEXT_TYPES = ("text", "input_text", "output_text")
CACHE_POINT = "cachePoint"


@dataclass(frozen=True, eq=False)
class Api:
    name: ApiName
    #: The role or item type of each kind of message that can take injected text, and the field that does.
    carriers: dict[str, str]
    #: The fields that the cached prefix depends on ahead of the messages, in render order.
    preamble: tuple[str, ...]
    messages_key: str = "messages"
    content_key: str = "content"
    model_role: str = "assistant"
    takes_blocks: bool = True
    takes_blank_text: bool = True
    #: The `type` of a text block, or None where a block is known by its key, as in `{"text": "Hi"}`.
    text_type: str | None = "text"
    #: The kinds of block that accept a cache breakpoint.
    markable: frozenset[str] = frozenset()
    #: The kinds of block that hold a tool's result inside a message of the user's role.
    results: tuple[str, ...] = ()

    @cached_property
    def empty_text_block(self) -> Json:
        return {"type": self.text_type, "text": ""} if self.text_type else {"text": ""}

    def carrier_field(self, message: Json) -> str | None:
        # Gemini reads text that shares a message with a function's response as the model's own.
        if self is GEMINI and self.last_result(message) is not None:
            return None
        return self.carriers.get(message.get("role") or message.get("type") or "")

    def blocks(self, content: str | list[Json] | None) -> list[Json]:
        """`content` as a new list of blocks. A string that would make an invalid block makes none."""
        if not content:
            return []
        if not isinstance(content, str):
            return [*content]
        if content.isspace() and not self.takes_blank_text:
            return []
        return [{**self.empty_text_block, "text": content}]

    def is_one_of(self, block: Json, kinds: tuple[str, ...] | frozenset[str]) -> bool:
        return block.get("type") in kinds if self.text_type else any(block.get(kind) for kind in kinds)

    def last_result(self, message: Json) -> int | None:
        """The index of the tool result that ends `message`, if one does."""
        content = message.get(self.content_key)
        if not self.results or type(content) is not list:
            return None
        for index in range(len(content) - 1, -1, -1):
            if CACHE_POINT not in content[index]:
                return index if self.is_one_of(content[index], self.results) else None
        return None


CHAT = Api(
    name="openai-chat",
    carriers={"user": "content", "tool": "content"},
    markable=frozenset({"text", "image_url", "input_audio", "file"}),
    preamble=(
        "model",
        "prompt_cache_key",
        "service_tier",
        "chat_template_kwargs",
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
    preamble=(
        "model",
        "prompt_cache_key",
        "service_tier",
        "chat_template_kwargs",
        "tools",
        "parallel_tool_calls",
        "text",
        "reasoning.effort",
        "prompt",
        "instructions",
    ),
)
ANTHROPIC = Api(
    name="anthropic",
    takes_blank_text=False,
    carriers={"user": "content"},
    markable=frozenset({"text", "image", "document", "search_result", "tool_use", "tool_result"}),
    results=("tool_result",),
    preamble=(
        "model",
        "chat_template_kwargs",
        "tools",
        "speed",
        "system",
        "output_config.format",
        "tool_choice",
        "thinking",
        "output_config.effort",
    ),
)
OLLAMA = Api(
    name="ollama",
    takes_blocks=False,
    carriers={"user": "content", "tool": "content"},
    # Another context size loads the model anew.
    preamble=("model", "options.num_ctx", "tools", "think"),
)
GEMINI = Api(
    name="gemini",
    messages_key="contents",
    content_key="parts",
    model_role="model",
    text_type=None,
    carriers={"user": "parts", "": "parts"},
    results=("functionResponse", "function_response"),
    preamble=(
        "model",
        "cachedContent",
        "cached_content",
        "systemInstruction",
        "system_instruction",
        "tools",
        "toolConfig",
        "tool_config",
    ),
)
BEDROCK = Api(
    name="bedrock",
    text_type=None,
    carriers={"user": "content"},
    # A cache point straight after a document or a video is refused.
    markable=frozenset({"text", "image", "toolUse", "toolResult"}),
    results=("toolResult",),
    preamble=(
        "modelId",
        "promptVariables",
        "toolConfig.tools",
        "system",
        "outputConfig",
        "toolConfig.toolChoice",
        "additionalModelRequestFields.thinking",
        "additionalModelRequestFields.output_config",
    ),
)
APIS: Mapping[str, Api] = {api.name: api for api in (CHAT, RESPONSES, ANTHROPIC, OLLAMA, GEMINI, BEDROCK)}


def api_named(name: str) -> Api:
    if name not in APIS:
        raise ValueError(f"api must be one of {', '.join(map(repr, APIS))}, not {name!r}")
    return APIS[name]


def lookup(value: Any, dotted_path: str) -> Any:
    for key in dotted_path.split("."):
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def parent_of(request: Mapping[str, Any]) -> str | None:
    """The id of the stored response that the request continues."""
    parent = request.get("previous_response_id") or lookup(request, "thread.previous_message_id")
    return parent if parent and isinstance(parent, str) else None


def continues_stored_history(request: Mapping[str, Any]) -> bool:
    """Whether the server holds the earlier turns, injections included, and the request only adds to them."""
    return bool(parent_of(request) or request.get("conversation"))


def format_path(path: Path) -> str:
    steps = (f".{step}" if str(step).isidentifier() else f"[{step!r}]" for step in path)
    return "".join(steps).removeprefix(".")
