"""`find_cache_break`: the first place where a request stops extending the previous one."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from llm_hygiene.injection.apis import (
    TEXT_TYPES,
    Api,
    ApiName,
    Json,
    Path,
    api_named,
    continues_stored_history,
    format_path,
)
from llm_hygiene.injection.breakpoints import ANTHROPIC_MARKER, OPENAI_MARKER
from llm_hygiene.injection.reading import read_messages

#: Fields that hold the caller's own JSON. It is rendered as written, key order included.
VERBATIM_FIELDS = frozenset({"input", "input_schema", "input_examples", "parameters", "schema"})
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
        old, new = _lookup(previous, path), _lookup(current, path)
        if not (isinstance(old, str) and isinstance(new, str)):
            old, new = _rendered(old, path[-1]), _rendered(new, path[-1])
        if found := next(_differences(old, new, path), None):
            return found
    if continues_stored_history(current) or not old_messages:
        return None

    old, new = _rendered(old_messages), _rendered(new_messages[: len(old_messages)])
    if len(new) == len(old):
        new[-1] = _without_continuation(old[-1], new[-1])
    return next(_differences(old, new, (layout.messages_key,)), None)


def _read(name: str, request: Mapping[str, Any], api: Api) -> list[Json]:
    try:
        return read_messages(request, api)
    except ValueError as error:
        raise ValueError(f"in the {name} request, {error}") from None


def _lookup(value: Any, path: tuple[str, ...]) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _rendered(value: Any, key: str = "") -> Any:
    """`value` in one canonical spelling, without what the model never sees. None stands for nothing."""
    if key in VERBATIM_FIELDS:
        return value
    if key in CONTENT_FIELDS and isinstance(value, str):
        value = [{"type": "text", "text": value}] if value else None
    if isinstance(value, list | tuple):
        return [_rendered(item) for item in value] or ([] if not key else None)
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
    """`new` less what it adds behind the end of `old`: more blocks, or the rest of a prefilled reply."""
    key = "output" if "output" in new else "content"
    old_blocks, new_blocks = old.get(key, []), new.get(key, [])
    if not isinstance(old_blocks, list) or not isinstance(new_blocks, list):
        return new
    blocks = new_blocks[: len(old_blocks)]
    if old.get("role") == "assistant" and blocks and len(blocks) == len(old_blocks):
        prefill, reply = old_blocks[-1], blocks[-1]
        if prefill["type"] == reply["type"] == "text" and reply["text"].startswith(prefill["text"]):
            blocks[-1] = prefill
    trimmed = {**new, key: blocks or None}
    if "tool_calls" not in old:
        trimmed.pop("tool_calls", None)
    return {name: value for name, value in trimmed.items() if value is not None}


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
