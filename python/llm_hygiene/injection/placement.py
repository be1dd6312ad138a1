"""Where injected text may go.

Text joins an existing user or tool message wherever there is one. A message of its own could separate
calls from their results, end a prefill, or make a chat template render earlier turns differently.
"""

from collections.abc import Mapping
from typing import Any

from llm_hygiene.injection.apis import ANTHROPIC, Api, Json

#: `[message index, stable text or "", volatile text, ...]`. A plain list, as the ledger stores it.
Injection = list[Any]

BEFORE_FIRST = -1
INSTRUCTION_ROLES = ("system", "developer")


def written_by_user(message: Json) -> bool:
    """Anthropic's tool results have the user's role too."""
    if message.get("role") != "user":
        return False
    content = message["content"]
    if isinstance(content, str) or not content:
        return True
    # Results come first, so anything else shows at the end.
    return bool(content[-1]["type"] != "tool_result")


def written_by_model(message: Json) -> bool:
    kind = message.get("role") or message.get("type") or ""
    return kind in ("assistant", "reasoning") or kind.endswith("_call")


def end_of_input(messages: list[Json]) -> int:
    """The number of messages ahead of those that must stay last: a prefill, or a compaction trigger."""
    end = len(messages)
    if end and messages[-1].get("type") == "compaction_trigger":
        end -= 1
    while end and written_by_model(messages[end - 1]):
        end -= 1
    return end


def find_tail(messages: list[Json], api: Api) -> int | None:
    """The index of the message that volatile text follows, or None if this request has no place for it."""
    tail = last = end_of_input(messages) - 1
    while tail >= 0 and messages[tail].get("role") in INSTRUCTION_ROLES:
        tail -= 1

    if api is ANTHROPIC and _resumes_model_turn(messages, tail):
        return None
    if tail >= 0 and api.carrier_field(messages[tail]):
        return tail
    return last


def _resumes_model_turn(messages: list[Json], tail: int) -> bool:
    """Whether an Anthropic request picks up a turn in progress, which any added text would invalidate."""
    if tail < 0:
        return False
    if messages[tail]["role"] == "assistant":  # A system message follows, and no user message may follow it.
        return True
    for message in messages[tail + 1 :]:
        is_prefill = all(block["type"] == "text" for block in ANTHROPIC.blocks(message.get("content")))
        if message["role"] == "assistant" and not is_prefill:
            return True
    while tail >= 0 and messages[tail]["role"] == "user":
        if written_by_user(messages[tail]):
            return False
        tail -= 1
    return tail >= 0 and _server_awaits_results(ANTHROPIC.blocks(messages[tail].get("content")))


def _server_awaits_results(blocks: list[Json]) -> bool:
    """Whether a server tool has yet to run, or is running code that made the calls."""
    answered = [block.get("tool_use_id") for block in blocks]
    for block in blocks:
        if block["type"] in ("server_tool_use", "mcp_tool_use") and block.get("id") not in answered:
            return True
        if block["type"] == "tool_use" and block.get("caller") not in (None, {"type": "direct"}):
            return True
    return False


def uses_signed_thinking(request: Mapping[str, Any], messages: list[Json]) -> bool:
    thinking = request.get("thinking")
    if isinstance(thinking, Mapping) and thinking.get("type") != "disabled":
        return True
    return any(
        block["type"] in ("thinking", "redacted_thinking")
        for message in messages
        if type(content := message.get("content")) is list
        for block in content
    )


def append_texts(messages: list[Json], api: Api, injections: list[Injection]) -> list[Json]:
    """`messages` with each injection's texts at the end of its message, or in a user message after it."""
    extended = list(messages)
    text_type = api.text_type
    # Backwards, so that an inserted message moves no index that is still to come.
    for injection in reversed(injections):
        index = injection[0]
        field = None if index == BEFORE_FIRST else api.carrier_field(messages[index])
        if field:
            message = extended[index] = messages[index].copy()
            blocks = message[field] = api.blocks(message.get(field))
        else:
            blocks = []
            extended.insert(index + 1, {"role": "user", "content": blocks})
        for text in injection[1:]:
            if text:
                blocks.append({"type": text_type, "text": text})
    return extended
