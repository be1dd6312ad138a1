"""What the providers accept: the SDKs' request types, read strictly, and the ordering rules."""

import json
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from provider_requests import ANTHROPIC, CHAT, RESPONSES, blocks_of, messages_of
from typing_extensions import Required, get_type_hints, is_typeddict

REQUEST_TYPES = {
    CHAT: CompletionCreateParamsNonStreaming,
    RESPONSES: ResponseCreateParamsNonStreaming,
    ANTHROPIC: MessageCreateParamsNonStreaming,
}


@cache
def fields_of(typed_dict):
    annotated = get_type_hints(typed_dict, include_extras=True)
    return get_type_hints(typed_dict), {
        key for key, hint in annotated.items() if get_origin(hint) is Required
    }


def fits(value, hint):
    """Unlike pydantic, this refuses unknown keys and looks inside `Iterable` fields."""
    origin, args = get_origin(hint), get_args(hint)
    if hint in (Any, object):
        return True
    if origin in (Union, UnionType):
        return any(fits(value, option) for option in args)
    if origin is Literal:
        return value in args
    if origin in (list, Iterable):
        return isinstance(value, list) and all(fits(item, args[0]) for item in value)
    if is_typeddict(hint):
        hints, required = fields_of(hint)
        return (
            isinstance(value, dict)
            and required <= value.keys() <= hints.keys()
            and all(fits(item, hints[key]) for key, item in value.items())
        )
    return isinstance(value, origin or hint)


def assert_valid(body, api):
    assert fits(body, REQUEST_TYPES[api])
    messages = messages_of(body)
    for message in messages:
        assert all(block.get("text", "x").strip() for block in blocks_of(message, api))
    if api == ANTHROPIC:
        assert json.dumps(body).count('"cache_control"') <= 4
        for before, after in pairwise(messages):
            calls = [block["id"] for block in blocks_of(before, api) if block["type"] == "tool_use"]
            assert [block.get("tool_use_id") for block in blocks_of(after, api)[: len(calls)]] == calls
            assert (before["role"], after["role"]) != ("system", "user")
    if api == CHAT:
        for index, message in enumerate(messages):
            calls = [call["id"] for call in message.get("tool_calls", [])]
            assert [after.get("tool_call_id") for after in messages[index + 1 :][: len(calls)]] == calls
