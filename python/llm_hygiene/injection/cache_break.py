"""`find_cache_break`: the first place where a request stops extending the previous one."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any

from llm_hygiene.injection.apis import (
    CACHE_POINT,
    OLLAMA,
    TEXT_TYPES,
    Api,
    ApiName,
    Json,
    Path,
    api_named,
    continues_stored_history,
    format_path,
    lookup,
)
from llm_hygiene.injection.breakpoints import ANTHROPIC_MARKER, OPENAI_MARKER
from llm_hygiene.injection.placement import SEPARATOR
from llm_hygiene.injection.reading import read_messages

#: Fields that hold the caller's own JSON. It is rendered as written, key order included.
VERBATIM_FIELDS = frozenset(
    {
        "args",
        "arguments",
        "input",
        "input_examples",
        "input_schema",
        "json",
        "parameters",
        "parametersJsonSchema",
        "parameters_json_schema",
        "response",
        "schema",
    }
)
#: Fields in which a string stands for one text block.
CONTENT_FIELDS = frozenset({"content", "output", "system"})
#: Compared ahead of other fields, since "another tool" explains more than "another description".
IDENTITY_FIELDS = ("role", "type", "name")


@dataclass(frozen=True)
class CacheBreak:
    """Where two requests part.

    `before` and `after` are the whole values at `path`: a string as it is, anything else as JSON, and ""
    where there is none. They first differ at character `offset`. The repr omits them, for the sake of logs.
    """

    path: str
    offset: int
    before: str = field(repr=False)
    after: str = field(repr=False)


def find_cache_break(
    previous: Mapping[str, Any], current: Mapping[str, Any], *, api: ApiName
) -> CacheBreak | None:
    """The first difference in render order, or None if `current` only adds to the end of `previous`.

    Raises:
        ValueError: One of the requests is malformed.
    """
    layout = api_named(api)
    old_messages, new_messages = _read("previous", previous, layout), _read("current", current, layout)
    for name in layout.preamble:
        path = tuple(name.split("."))
        old, new = lookup(previous, name), lookup(current, name)
        if not (isinstance(old, str) and isinstance(new, str)):
            old, new = _rendered(old, path[-1]), _rendered(new, path[-1])
        if found := next(_differences(old, new, path), None):
            return found
    if continues_stored_history(current) or not old_messages:
        return None

    old, new = _rendered(old_messages), _rendered(new_messages[: len(old_messages)])
    if len(new) == len(old):
        new[-1] = _without_continuation(old[-1], new[-1])
    found = next(_differences(old, new, (layout.messages_key,)), None)
    if found and layout is OLLAMA:  # Its content has no block form.
        return replace(found, path=found.path.replace(".content[0].text", ".content"))
    return found


def _read(name: str, request: Mapping[str, Any], api: Api) -> list[Json]:
    try:
        return read_messages(request, api)
    except ValueError as error:
        raise ValueError(f"in the {name} request, {error}") from None


def _rendered(value: Any, key: str = "") -> Any:
    """`value` in one canonical spelling, without what the model never sees. None stands for nothing."""
    if key in VERBATIM_FIELDS:
        return value
    if key in CONTENT_FIELDS and isinstance(value, str):
        value = [{"type": "text", "text": value}] if value else None
    if isinstance(value, list | tuple):
        items = [item for item in value if not (isinstance(item, Mapping) and CACHE_POINT in item)]
        return [_rendered(item) for item in items] or ([] if not key else None)
    if not isinstance(value, Mapping):
        return value
    fields = {
        name: rendered
        for name in (*IDENTITY_FIELDS, *value)
        if name not in (ANTHROPIC_MARKER, OPENAI_MARKER)
        and (rendered := _rendered(value.get(name), name)) is not None
    }
    if fields.get("type") == "message":
        del fields["type"]
    elif fields.get("type") in TEXT_TYPES:
        fields["type"] = "text"
    return fields


def _without_continuation(old: Json, new: Json) -> Json:
    """`new` less what it adds behind the end of `old`: more blocks, a paragraph, or the rest of a reply."""
    key = next((key for key in ("output", "parts") if key in new), "content")
    old_blocks, new_blocks = old.get(key, []), new.get(key, [])
    if not isinstance(old_blocks, list) or not isinstance(new_blocks, list):
        return new
    blocks = new_blocks[: len(old_blocks)]
    if blocks and len(blocks) == len(old_blocks):
        blocks[-1] = _without_block_continuation(
            old_blocks[-1], blocks[-1], is_reply=old.get("role") in ("assistant", "model")
        )
    trimmed = {**new, key: blocks or None}
    if "tool_calls" not in old:
        trimmed.pop("tool_calls", None)
    return {name: value for name, value in trimmed.items() if value is not None}


def _without_block_continuation(old: Any, new: Any, *, is_reply: bool) -> Any:
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    was, now = old.get("text"), new.get("text")
    if isinstance(was, str) and isinstance(now, str):
        return {**new, "text": was} if now.startswith(was if is_reply else was + SEPARATOR) else new
    was, now = old.get("toolResult"), new.get("toolResult")
    if isinstance(was, dict) and isinstance(now, dict):
        return {**new, "toolResult": _without_continuation(was, now)}
    return _without_continuation(old, new) if old.get("type") == "tool_result" else new


def _differences(old: Any, new: Any, path: Path, *, verbatim: bool = False) -> Iterator[CacheBreak]:
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in {**old, **new}:
            inside = verbatim or key in VERBATIM_FIELDS
            yield from _differences(old.get(key), new.get(key), (*path, key), verbatim=inside)
        if verbatim and list(old) != list(new):
            yield _cache_break(old, new, path)
    elif isinstance(old, list | tuple) and isinstance(new, list | tuple):
        for index, (was, now) in enumerate(zip_longest(old, new)):
            yield from _differences(was, now, (*path, index), verbatim=verbatim)
        if len(old) != len(new):  # Only nulls were added or removed.
            yield _cache_break(old, new, path)
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield _cache_break(old, new, path)


def _cache_break(old: Any, new: Any, path: Path) -> CacheBreak:
    before, after = _as_text(old), _as_text(new)
    if before == after:  # Such as 1 and "1".
        before, after = _as_json(old), _as_json(new)
    offset = next((index for index, (was, now) in enumerate(zip_longest(before, after)) if was != now), 0)
    return CacheBreak(format_path(path), offset, before, after)


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else _as_json(value)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=repr)
