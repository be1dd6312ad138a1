"""Keeping cache breakpoints ahead of the volatile text.

A cache entry that ends in text which no later request repeats is paid for and never read.
"""

import re
from collections.abc import Iterator
from copy import copy
from typing import Any, NamedTuple

from llm_hygiene._native import _marked_messages
from llm_hygiene.injection.apis import (
    ANTHROPIC,
    BEDROCK,
    CACHE_POINT,
    CHAT,
    RESPONSES,
    Api,
    Json,
    Path,
    continues_stored_history,
    format_path,
    lookup,
)
from llm_hygiene.injection.turns import start_of_last_turn

ANTHROPIC_MARKER = "cache_control"
OPENAI_MARKER = "prompt_cache_breakpoint"
MAX_BREAKPOINTS = 4
#: How many blocks Anthropic searches for an earlier entry, counting the breakpoint's own.
LOOKBACK_BLOCKS = 20
#: Earlier models cache any prefix, and refuse a marker.
FIRST_GPT_WITH_BREAKPOINTS = (5, 6)
GPT_VERSION = re.compile(r"\bgpt-(\d)(?:\.(\d+))?\b")


class VolatileBlock(NamedTuple):
    """The last block of a message."""

    message: int
    #: Whether the client's own content is in it too, as in a string or a tool result.
    is_shared: bool


def place_breakpoints(
    request: Json, api: Api, originals: list[Json], volatile: VolatileBlock | None, *, replayed: bool
) -> None:
    """Adjust the breakpoints of `request`, copying whatever it shares with the caller before a change.

    `originals` are its messages without injected text. `replayed` says that later requests repeat the
    volatile text.
    """
    if volatile and volatile.is_shared and replayed:
        volatile = None  # Moving a marker ahead of that block would only cache less.
    is_openai = api in (CHAT, RESPONSES)
    # Gateways take Anthropic's form in OpenAI's APIs.
    if api in (ANTHROPIC, BEDROCK) or (is_openai and request.get(ANTHROPIC_MARKER)):
        breakpoints = (
            _CachePoints(request)
            if api is BEDROCK
            else _Breakpoints(request, api, ANTHROPIC_MARKER, originals)
        )
        if len(breakpoints.paths) > MAX_BREAKPOINTS:
            surplus = format_path((*breakpoints.paths[MAX_BREAKPOINTS], breakpoints.key))
            raise ValueError(f"{surplus} is one breakpoint too many: a request may have {MAX_BREAKPOINTS}")
        if volatile:
            _move_ahead(breakpoints, volatile.message, request.pop(ANTHROPIC_MARKER, None))
        _bridge_wide_turn(breakpoints)
    elif is_openai and volatile and not (replayed or volatile.is_shared or continues_stored_history(request)):
        _mark_for_openai(_Breakpoints(request, api, OPENAI_MARKER, originals), volatile.message)


class _Breakpoints:
    """The blocks of one request that carry the marker `key`, in render order."""

    def __init__(self, request: Json, api: Api, key: str, originals: list[Json] | None = None) -> None:
        self.request = request
        self.api = api
        self.key = key
        self.paths: list[Path] = []
        for section in ("tools", "toolConfig.tools", "system"):
            self._collect(lookup(request, section), tuple(section.split(".")))
        # Injected text has no marker, and the originals have fewer blocks to search.
        searched = originals if originals and len(originals) == len(self.messages) else self.messages
        for index in _marked_messages(searched, key):
            message = self.messages[index]
            field = "content" if "content" in message else "output"
            self._collect(message[field], (api.messages_key, index, field))

    def _collect(self, blocks: object, path: Path) -> None:
        if isinstance(blocks, list | tuple):
            for index, block in enumerate(blocks):
                if isinstance(block, dict):
                    if type(block.get("content")) is list:
                        self._collect(block["content"], (*path, index, "content"))
                    if block.get(self.key):
                        self.paths.append((*path, index))

    @property
    def messages(self) -> list[Json]:
        messages: list[Json] = self.request[self.api.messages_key]
        return messages

    def from_message(self, first: int) -> list[Path]:
        return [path for path in self.paths if path[0] == self.api.messages_key and int(path[1]) >= first]

    def markable_before(self, end: int) -> Iterator[Path]:
        """The blocks ahead of message `end` that accept a marker, last first."""
        for index in reversed(range(end)):
            message = self.messages[index]
            is_reply = self.api in (ANTHROPIC, BEDROCK) and message["role"] == "assistant"
            if field := "content" if is_reply else self.api.carrier_field(message):
                yield from self._markable_in(message.get(field), (self.api.messages_key, index, field))
        if self.api in (ANTHROPIC, BEDROCK) and isinstance(self.request.get("system"), str | list):
            yield from self._markable_in(self.request["system"], ("system",))

    def _markable_in(self, content: Any, path: Path) -> Iterator[Path]:
        for index, block in reversed(list(enumerate(self.api.blocks(content)))):
            if (
                isinstance(block, dict)
                and self.api.is_one_of(block, self.api.markable)
                and block.get("text") != ""
            ):
                yield (*path, index)

    def marker_at(self, path: Path) -> Json:
        marker: Json = self._own(path)[self.key]
        return marker

    def add(self, path: Path | None, marker: Json) -> None:
        if path and path not in self.paths:
            self._own(path)[self.key] = copy(marker)
            self.paths.append(path)

    def remove(self, path: Path) -> None:
        del self._own(path)[self.key]
        self.paths.remove(path)

    def _own(self, path: Path) -> Any:
        """The value at `path`, after copying it and every container on the way to it."""
        node: Any = self.request
        for step in path:
            child = node[step]
            if isinstance(child, str):
                child = self.api.blocks(child)
            node[step] = dict(child) if isinstance(child, dict) else list(child)
            node = node[step]
        return node


class _CachePoints(_Breakpoints):
    """Bedrock's markers, each a block of its own behind the one that it marks."""

    def __init__(self, request: Json) -> None:
        super().__init__(request, BEDROCK, CACHE_POINT)

    def add(self, path: Path | None, marker: Json) -> None:
        if path:
            blocks, index = self._own(path[:-1]), int(path[-1]) + 1
            if not any(isinstance(block, dict) and self.key in block for block in blocks[index : index + 1]):
                blocks.insert(index, {self.key: copy(marker)})
                self.paths = _CachePoints(self.request).paths

    def remove(self, path: Path) -> None:
        del self._own(path[:-1])[path[-1]]
        self.paths.remove(path)


def _move_ahead(breakpoints: _Breakpoints, volatile_in: int, automatic: Json | None) -> None:
    """Replace the automatic breakpoint, and any from the volatile block on, with one on the block before."""
    markable = breakpoints.markable_before(volatile_in + 1)
    volatile = next(markable)
    target = next(markable, None)
    displaced = [path for path in breakpoints.from_message(volatile_in) if path >= volatile]
    marker = breakpoints.marker_at(displaced[0]) if displaced else automatic
    if not marker:
        return
    is_full = breakpoints.key == ANTHROPIC_MARKER and len(breakpoints.paths) == MAX_BREAKPOINTS
    if is_full and not displaced and target not in breakpoints.paths:
        displaced = breakpoints.paths[-1:]
    for path in reversed(displaced):
        breakpoints.remove(path)
    breakpoints.add(target, marker)


def _bridge_wide_turn(breakpoints: _Breakpoints) -> None:
    """Mark where the previous request ended, if the lookback may not reach it and a slot is free."""
    automatic = breakpoints.request.get(ANTHROPIC_MARKER)
    start = start_of_last_turn(breakpoints.messages)
    if not start or len(breakpoints.paths) + bool(automatic) >= MAX_BREAKPOINTS:
        return
    in_turn = breakpoints.from_message(start)
    if breakpoints.from_message(start - 1) != in_turn:  # The client has marked it.
        return
    # The previous breakpoint stood somewhere in its last message, ahead of what was injected there.
    span = breakpoints.messages[start - 1 :]
    if sum(len(breakpoints.api.blocks(message.get("content"))) for message in span) > LOOKBACK_BLOCKS:
        # Taking the next marker's lifetime keeps the longer ones first, as the API demands.
        marker = breakpoints.marker_at(in_turn[0]) if in_turn else automatic
        if marker:
            breakpoints.add(next(breakpoints.markable_before(start), None), marker)


def _mark_for_openai(breakpoints: _Breakpoints, volatile_in: int) -> None:
    """Give the stable prefix an entry of its own: the implicit breakpoint includes the volatile text."""
    options = breakpoints.request.get("prompt_cache_options")
    is_implicit = not isinstance(options, dict) or options.get("mode") != "explicit"
    has_breakpoints = options or breakpoints.paths or _gpt_takes_breakpoints(breakpoints.request.get("model"))
    marker = {"mode": "explicit"} if is_implicit and has_breakpoints else None
    _move_ahead(breakpoints, volatile_in, marker)
    # An entry is looked up where a marker stands now. The implicit breakpoint takes one of the writes.
    if marker and len(breakpoints.paths) + 1 < MAX_BREAKPOINTS:
        start = start_of_last_turn(breakpoints.messages[: volatile_in + 1])
        breakpoints.add(next(breakpoints.markable_before(start), None), marker)


def _gpt_takes_breakpoints(model: object) -> bool:
    version = GPT_VERSION.search(str(model))
    return version is not None and (int(version[1]), int(version[2] or 0)) >= FIRST_GPT_WITH_BREAKPOINTS
