"""Who wrote each message, and where a request's input ends."""

from collections.abc import Iterable

from llm_hygiene.injection.apis import ANTHROPIC, GEMINI, Api, Json

INSTRUCTION_ROLES = ("system", "developer")


def written_by_user(messages: list[Json], indexes: Iterable[int], api: Api) -> list[int]:
    """Those of `indexes` whose messages the user wrote. Tool results may have the user's role too."""
    roles = ("user", None, "") if api is GEMINI else ("user",)
    found = [index for index in indexes if messages[index].get("role") in roles]
    if not api.results:
        return found
    # Results come first in their message, so anything else shows at the end.
    key = api.content_key
    return [
        index
        for index in found
        if type(messages[index][key]) is str or api.last_result(messages[index]) is None
    ]


def written_by_model(message: Json) -> bool:
    kind = message.get("role") or message.get("type") or ""
    return kind in ("assistant", "model", "reasoning") or kind.endswith("_call")


def end_of_instructions(messages: list[Json]) -> int:
    """The number of system messages that open the request."""
    others = (index for index, message in enumerate(messages) if message.get("role") not in INSTRUCTION_ROLES)
    return next(others, len(messages))


def end_of_input(messages: list[Json]) -> int:
    """The number of messages ahead of those that must stay last: a prefill, or a compaction trigger."""
    end = len(messages)
    if end and messages[-1].get("type") == "compaction_trigger":
        end -= 1
    while end and written_by_model(messages[end - 1]):
        end -= 1
    return end


def start_of_last_turn(messages: list[Json]) -> int:
    """Where the model's last answered reply begins, which is where the previous request ended; else 0."""
    return start_of_turn(messages, end_of_input(messages))


def start_of_turn(messages: list[Json], end: int) -> int:
    start = end
    for is_model in (False, True):  # Back over the new input, then the reply.
        while start and written_by_model(messages[start - 1]) == is_model:
            start -= 1
    return start


def find_tail(messages: list[Json], api: Api) -> int:
    """The index of the message that volatile text follows; -1 if it comes before them all."""
    tail = _last_of_dialogue(messages)
    return tail if tail >= 0 and api.carrier_field(messages[tail]) else end_of_input(messages) - 1


def _last_of_dialogue(messages: list[Json]) -> int:
    last = end_of_input(messages) - 1
    while last >= 0 and messages[last].get("role") in INSTRUCTION_ROLES:
        last -= 1
    return last


def resumes_model_turn(messages: list[Json]) -> bool:
    """Whether an Anthropic request picks up a turn in progress, which any added text would invalidate."""
    tail = _last_of_dialogue(messages)
    if tail < 0:
        return False
    if messages[tail]["role"] == "assistant":  # A system message follows, and no user message may follow it.
        return True
    for message in messages[tail + 1 :]:
        is_prefill = all(block["type"] == "text" for block in ANTHROPIC.blocks(message.get("content")))
        if message["role"] == "assistant" and not is_prefill:
            return True
    while tail >= 0 and messages[tail]["role"] == "user":
        if ANTHROPIC.last_result(messages[tail]) is None:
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
