"""Reading a request's messages: the one place that checks their shape.

Errors name the path and the type at fault, never the content.
"""

from collections.abc import Mapping
from typing import Any

from llm_hygiene.injection.apis import ANTHROPIC, CHAT, RESPONSES, TEXT_TYPES, Api, Json, Path, format_path

ANTHROPIC_ROLES = ("user", "assistant", "system")


def read_messages(request: Mapping[str, Any], api: Api) -> list[Json]:
    """A new list of the request's messages as dicts. Those that were plain already are not copied."""
    if not isinstance(request, Mapping):
        raise malformed(("request",), "an object", request)
    key = api.messages_key
    items = request.get(key)
    if api is RESPONSES:
        if items is None:
            return []
        if isinstance(items, str):
            return [{"role": "user", "content": items}]
    if not isinstance(items, list | tuple):
        raise malformed((key,), "a list", items)

    messages = list(items)
    for index, message in enumerate(messages):
        if type(message) is not dict:
            message = messages[index] = as_dict(message, (key, index))
        role = message.get("role")
        if role and isinstance(role, str):
            if api is ANTHROPIC and role not in ANTHROPIC_ROLES:
                raise ValueError(f"{key}[{index}].role must be one of {', '.join(ANTHROPIC_ROLES)}")
            field = "content"
        elif api is RESPONSES and role is None:
            item_type = message.get("type")
            if not isinstance(item_type, str) and (item_type is not None or "id" not in message):
                raise ValueError(f"{key}[{index}] must have a role, a type or the id of a stored item")
            if item_type not in api.carriers:
                continue
            field = "output"
        else:
            raise malformed((key, index, "role"), "the name of a role", role)

        content = message.get(field)
        if isinstance(content, str) or _are_plain_blocks(content):
            continue
        may_lack_content = (api is CHAT and role != "user") or (api is ANTHROPIC and role == "system")
        if content is not None or not may_lack_content:
            messages[index] = {**message, field: read_blocks(content, (key, index, field))}
    return messages


def _are_plain_blocks(content: object) -> bool:
    """The common case of `read_blocks`, without its copies and paths."""
    if type(content) is not list:
        return False
    for block in content:
        if type(block) is not dict or type(block.get("type")) is not str:
            return False
        if block["type"] in TEXT_TYPES and type(block.get("text")) is not str:
            return False
    return True


def read_blocks(content: object, path: Path) -> list[Json]:
    if not isinstance(content, list | tuple):
        raise malformed(path, "a string or a list", content)
    blocks = [as_dict(block, (*path, index)) for index, block in enumerate(content)]
    for index, block in enumerate(blocks):
        if not isinstance(block.get("type"), str):
            raise malformed((*path, index, "type"), "a string", block.get("type"))
        if block["type"] in TEXT_TYPES and not isinstance(block.get("text"), str):
            raise malformed((*path, index, "text"), "a string", block.get("text"))
    return blocks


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


def malformed(path: Path, expected: str, found: object) -> ValueError:
    actual = "missing" if found is None else "empty" if found == "" else f"of type {type(found).__name__}"
    return ValueError(f"{format_path(path)} must be {expected}, but is {actual}")
