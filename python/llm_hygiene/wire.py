"""Clean the responses of model APIs, whole or streamed, with no I/O."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from . import _codec
from ._native import Turn, WireFilter, WireRequest, add_wire_feed
from ._options import Api, Fallback, FilterOptions, Options, Settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "MAX_EVENT_BYTES",
    "Api",
    "DeadTurnError",
    "EventFilter",
    "Fallback",
    "FilterOptions",
    "Options",
    "StreamFilter",
    "clean_response",
]

Json = Mapping[str, Any] | bytes
_Response = TypeVar("_Response", dict[str, Any], bytes)

MAX_EVENT_BYTES = WireFilter.MAX_EVENT_BYTES

_DEFAULTS = Settings({})


class DeadTurnError(Exception):
    """The model wrote a tool call that cannot be run. `turn.dead_reason` says why."""

    def __init__(self, message: str, turn: Turn) -> None:
        super().__init__(message)
        self.turn = turn

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.turn)


class StreamFilter(WireFilter):
    """Filters the stream of one response: bytes in, bytes out."""

    __slots__ = ()

    def __new__(cls, request: Json, *, api: Api, **options: Unpack[FilterOptions]) -> StreamFilter:
        settings, reading = _read(request, api, options)
        return super().__new__(cls, reading, "stream", *settings.filter_arguments())


add_wire_feed(StreamFilter)


class EventFilter:
    """`StreamFilter` for decoded events: dicts in, dicts out."""

    def __init__(self, request: Json, *, api: Api, **options: Unpack[FilterOptions]) -> None:
        settings, reading = _read(request, api, options)
        self._filter = settings.new_filter(reading, "events")
        self._codec = _codec.EventCodec()

    def feed(self, event: dict[str, Any], /) -> list[dict[str, Any]]:
        """Takes the next event, and returns those to send on. An unchanged one is the same object."""
        line = self._codec.line(event)
        return self._codec.events(self._filter.feed(line), line, event)

    def finish(self) -> list[dict[str, Any]]:
        """Tells the filter that the upstream has ended, and returns the last events."""
        return self._codec.events(self._filter.finish())

    @property
    def committed(self) -> bool:
        return self._filter.committed

    @property
    def ended(self) -> bool:
        return self._filter.ended

    @property
    def turn(self) -> Turn | None:
        return self._filter.turn

    @property
    def error(self) -> bytes | None:
        return self._filter.error

    @property
    def dead(self) -> bool:
        return self._filter.dead


def clean_response(
    request: Json, response: _Response, *, api: Api, **options: Unpack[FilterOptions]
) -> _Response:
    """Return the cleaned response, or `response` itself when it needs no change.

    Raises `DeadTurnError` for a dead turn.
    """
    settings, reading = _read(request, api, options)
    body = response if type(response) is bytes else _codec.encode(response, "response")
    filter = settings.new_filter(reading, "whole")
    if (cleaned := filter._clean(body)) is None:
        return response
    if (failure := filter._failure) is not None:
        raise DeadTurnError(failure, filter.turn) if filter.dead and filter.turn else ValueError(failure)
    if isinstance(response, bytes | bytearray):
        return cleaned
    return _codec.decode(cleaned, body)


def _read(request: Json, api: Api, options: FilterOptions) -> tuple[Settings, WireRequest]:
    settings = Settings(options, FilterOptions) if options else _DEFAULTS
    body = request if type(request) is bytes else _codec.encode(request, "request")
    return settings, WireRequest(body, api, settings.native)
