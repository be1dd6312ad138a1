"""Judging a saved response as the wire would have."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from llm_hygiene import ANY_TOOL, Hygiene, Turn, wire
from llm_hygiene._cli.files import InputError
from llm_hygiene._cli.saved import Json, Saved
from llm_hygiene._cli.streams import by_choice
from llm_hygiene._cli.tools import Definitions, as_definitions, declaring, tools_in

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: The keys under which the APIs hold what a model wrote.
TEXT_KEYS = {
    "content",
    "text",
    "delta",
    "reasoning",
    "reasoning_content",
    "thinking",
    "failed_generation",
    "finishMessage",
}
NAME = re.compile(r"(?:functions\.|default_api[.:])?([A-Za-z_][\w.-]{0,127})", re.ASCII)
TAG = re.compile(r"<[^<>=]*>")
#: A call's name stands within this many characters of its start.
CALL_HEAD = 256
ANY_NAME = Hygiene(ANY_TOOL)


class Replayed(NamedTuple):
    turn: Turn
    #: What a client would have got of a stream. Its turn holds only the text that came last.
    events: list[Json] | None = None


def replay(saved: Saved, tools: Definitions | None, **options: Unpack[wire.FilterOptions]) -> list[Replayed]:
    """The turn of each choice. `tools` stand in for those that the request does not declare."""
    turns: list[Turn] = []
    options["on_turn"] = turns.append
    try:
        with _no_logging():
            if isinstance(saved.response, dict):
                options["observe_only"] = True
                wire.clean_response(_request(saved, tools), saved.response, api=saved.api, **options)
                return [Replayed(turn) for turn in turns]
            replayed = []
            for events in by_choice(saved.response):
                request = _request(Saved(saved.api, events, saved.request), tools)
                stream = wire.EventFilter(request, api=saved.api, **options)
                sent = [sent for event in events for sent in stream.feed(event)] + stream.finish()
                replayed += [Replayed(turn, sent) for turn in turns]
                turns.clear()
            return replayed
    except (ValueError, RecursionError) as error:
        raise InputError(str(error)) from error


def assumes_tools(saved: Saved, tools: Definitions | None) -> bool:
    """Whether nothing says which tools the model had."""
    return tools is None and saved.request is None and not _echoed(saved, "tools")


def _request(saved: Saved, tools: Definitions | None) -> Json:
    request = dict(saved.request or {"tools": _echoed(saved, "tools")})
    request["model"] = (
        request.get("model") or request.get("modelId") or _echoed(saved, "model", "modelVersion")
    )
    if assumes_tools(saved, tools):
        tools = as_definitions(sorted(_called_names(saved)))
    return request if tools is None or tools_in(request) else request | declaring(tools, saved.api)


def _echoed(saved: Saved, *fields: str) -> Any:
    """What a response repeats of its request. In a stream, that stands in an early event or the last."""
    bodies = saved.bodies[:3] + saved.bodies[-1:]
    holders = (holder for body in bodies for holder in (body, body.get("response"), body.get("message")))
    values = (holder.get(field) for holder in holders if isinstance(holder, dict) for field in fields)
    return next(filter(None, values), None)


def _called_names(saved: Saved) -> set[str]:
    """The tools that the response calls or tries to, natively or behind a marker."""
    names: set[str] = set()
    pieces: dict[str, list[str]] = {}
    for key, text in _strings(saved.response):
        if key == "name":
            names.update(NAME.findall(TAG.sub(" ", text))[:1])
        elif key in TEXT_KEYS:
            pieces.setdefault(key, []).append(text)
    for turn in (ANY_NAME.clean("".join(field)) for field in pieces.values()):
        names.update(call.name for call in turn.calls + turn.salvaged)
        if turn.outcome == "dead":
            # A broken call does not say which of its words is the name.
            heads = (markup[:CALL_HEAD] for kind, markup in turn.removed if kind == "call")
            names.update(word for head in heads for word in NAME.findall(head))
    return names


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each string with its key, in order, but for those in a native call's arguments."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, key)
    elif isinstance(value, dict) and key not in ("arguments", "args", "input"):
        for inner_key, member in value.items():
            yield from _strings(member, inner_key)


@contextmanager
def _no_logging() -> Iterator[None]:
    """The commands report each turn themselves."""
    logger = logging.getLogger("llm_hygiene")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
