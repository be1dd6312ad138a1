"""Reading a request's messages: the one place that checks their shape.

Errors name the path and the type at fault, never the content.
"""

from collections.abc import Mapping
from typing import Any

from llm_hygiene._native import _unusual_messages
from llm_hygiene.injection.apis import (
    ANTHROPIC,
    CHAT,
    GEMINI,
    OLLAMA,
    RESPONSES,
    TEXT_TYPES,
    Api,
    Json,
    Path,
    format_path,
)

ANTHROPIC_ROLES = ("user", "assistant", "system")


class MalformedRequestError(ValueError):
    pass


def read_messages(request: Mapping[str, Any], api: Api) -> list[Json]:
    """A new list of the request's messages as dicts. Those that were plain already are not copied."""
    if not isinstance(request, Mapping):
        raise malformed(("request",), "an object", request)
    key = api.messages_key
    items = request.get(key)
    if items is None and api is RESPONSES:
        return []
    if isinstance(items, str) and api in (RESPONSES, GEMINI):
        return [{"role": "user", api.content_key: items if api.text_type else api.blocks(items)}]
    if not isinstance(items, list | tuple):
        raise malformed((key,), "a list", items)
    messages = list(items)
    for index in _unusual_messages(messages, api):
        messages[index] = _read_message(messages[index], (key, index), api)
    return messages


def _read_message(item: object, path: Path, api: Api) -> Json:
    message = item if type(item) is dict else as_dict(item, path)
    role, item_type, field = message.get("role"), message.get("type"), api.content_key
    if role and isinstance(role, str):
        if api is ANTHROPIC and role not in ANTHROPIC_ROLES:
            raise MalformedRequestError(
                f"{format_path(path)}.role must be one of {', '.join(ANTHROPIC_ROLES)}"
            )
    elif api is RESPONSES and role is None:
        if not isinstance(item_type, str) and (item_type is not None or "id" not in message):
            raise MalformedRequestError(
                f"{format_path(path)} must have a role, a type or the id of a stored item"
            )
        if item_type not in api.carriers:
            return message
        field = "output"
    elif api is not GEMINI or role or item_type:
        raise malformed((*path, "role"), "the name of a role", role)

    content = message.get(field)
    if isinstance(content, str) and api.text_type:
        return message
    if content is None and (
        api is OLLAMA
        or (api is CHAT and role != "user")
        or (api is ANTHROPIC and role == "system")
        or (api is GEMINI and role == "model")
        or (api is RESPONSES and item_type == "additional_tools")
    ):
        return message
    if not api.takes_blocks:
        raise malformed((*path, field), "a string", content)
    blocks = read_blocks(content, (*path, field), api)
    return message if blocks is content else {**message, field: blocks}


def read_blocks(content: object, path: Path, api: Api) -> list[Json]:
    """`content` itself, if it is a list of dicts already."""
    if not isinstance(content, list | tuple):
        raise malformed(path, "a string or a list" if api.text_type else "a list", content)
    if type(content) is not list or not {dict}.issuperset(map(type, content)):
        content = [as_dict(block, (*path, index)) for index, block in enumerate(content)]
    for index, block in enumerate(content):
        if api.text_type and not isinstance(block.get("type"), str):
            raise malformed((*path, index, "type"), "a string", block.get("type"))
        is_text = block["type"] in TEXT_TYPES if api.text_type else block.get("text") is not None
        if is_text and not isinstance(block.get("text"), str):
            raise malformed((*path, index, "text"), "a string", block.get("text"))
    return content


def as_dict(value: object, path: Path) -> Json:
    """A mapping, or an SDK response object that was put back into the history, as the SDK would send it."""
    if isinstance(value, Mapping):
        return dict(value)
    if not hasattr(value, "model_dump"):
        raise malformed(path, "an object", value)
    client_side_fields = getattr(value, "__api_exclude__", None)
    dumped: Json = value.model_dump(
        mode="json", by_alias=True, exclude_unset=True, exclude=client_side_fields
    )
    return dumped


def as_plain(value: object) -> object:
    """Any other value inside a message, as one that has a fingerprint."""
    if isinstance(value, Mapping) or hasattr(value, "model_dump"):
        return as_dict(value, ())
    if isinstance(value, list | tuple):
        return list(value)
    return bytes(value) if isinstance(value, bytearray | memoryview) else repr(value)


def malformed(path: Path, expected: str, found: object) -> MalformedRequestError:
    actual = "missing" if found is None else "empty" if found == "" else f"of type {type(found).__name__}"
    return MalformedRequestError(f"{format_path(path)} must be {expected}, but is {actual}")
