"""The exchange for a caller that holds dicts and decoded events, such as a hook in another library.

    while True:
        try:
            events = call(**exchange.request)
            exchange.start()
            for event in events:
                yield from exchange.feed(event)
                if not exchange.is_reading:
                    break
            else:
                yield from exchange.finish()
        except ProviderError as error:
            if not exchange.fail(error.body):
                raise
        yield from exchange.take()
        if not exchange.next_attempt():
            break

A whole response is fed as the only event. An error never comes out as an event: it is raised.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import _codec
from ._attempts import Outgoing
from ._endpoints import Endpoint
from ._exchange import Exchange
from ._options import Api, Settings
from .wire import DeadTurnError

Event = dict[str, Any]

_HISTORY_KEYS = ("messages", "input", "contents")


class ServerError(Exception):
    """The server's own error, which no later attempt has cured."""

    def __init__(self, body: Event) -> None:
        super().__init__("the server ended the response with an error")
        self.body = body

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.body,)


class DictExchange:
    def __init__(self, settings: Settings, api: Api, request: Event, streams: bool) -> None:
        self._first = request
        self._streams = streams
        self._observes = settings.observe_only
        first = Outgoing("", [], _codec.encode(request, "request"))
        self._exchange = Exchange(settings, Endpoint(api, streams=streams), first, decoded=True)
        self._codec = _codec.EventCodec()
        self._response: tuple[bytes, Event] | None = None
        self._pending: list[Event] = []
        self._error: Exception | None = None

    @property
    def request(self) -> Event:
        """What to send now. All but the model and the added messages are the caller's own objects."""
        if not self._exchange.attempt:
            return self._first
        later = _codec.decode(self._exchange.request.body)
        request = dict(self._first)
        request.update((key, later[key]) for key in ("model", "modelId") if key in later)
        for key in _HISTORY_KEYS:
            history, longer = self._first.get(key), later.get(key)
            if isinstance(longer, list):
                request[key] = (
                    [*history, *longer[len(history) :]] if isinstance(history, list | tuple) else longer
                )
        return request

    @property
    def attempt(self) -> int:
        return self._exchange.attempt

    @property
    def is_reading(self) -> bool:
        return self._exchange.is_reading

    def start(self) -> None:
        self._exchange.start(200, [])

    def feed(self, event: Event) -> list[Event]:
        line = self._codec.line(event)
        out = self._exchange.feed(line)
        if self._streams:
            return [event] if out is line else self._checked(self._codec.events(out, line, event))
        self._response = line, event
        return [event] if out else []

    def finish(self) -> list[Event]:
        return self._checked(self._decode(self._exchange.finish()))

    def take(self) -> list[Event]:
        pending, self._pending = self._pending, []
        return self._checked(pending + self._decode(self._exchange.take()))

    def fail(self, error: Mapping[str, Any] | None = None) -> bool:
        """The call raised. `error` is the body of the provider's error, or its event in a stream.

        Returns whether the exchange goes on. If not, raise the provider's own exception.
        """
        exchange = self._exchange
        if error is None or self._observes:
            return exchange.fail()
        line, was_reading = self._codec.line(dict(error)), exchange.is_reading
        if not was_reading:
            exchange.start(500, [])
        out = exchange.feed(line)
        if exchange.is_reading:
            out += exchange.finish()
        if exchange.is_over and out.endswith(line):
            self._pending = self._decode(out.removesuffix(line))
            return False
        self._pending = self._decode(out)
        return True

    def next_attempt(self) -> bool:
        if self._error is not None:
            raise self._error
        return self._exchange.next_attempt()

    def _decode(self, out: bytes) -> list[Event]:
        if self._streams:
            return self._codec.events(out)
        line, response = self._response or (b"", {})
        return [] if not out else [response] if out == line else [_codec.decode(out, line)]

    def _checked(self, events: list[Event]) -> list[Event]:
        """Turns a last error event into an exception, raised once the events before it have been returned."""
        filter, head = self._exchange.last_filter, self._exchange.head
        if events and head and filter and not self._observes and (head[0] != 200 or _is_error(events[-1])):
            body = events.pop()
            turn = filter.turn if filter.dead else None
            self._error = DeadTurnError(filter._failure or "", turn) if turn else ServerError(body)
        if self._error is not None and not events:
            raise self._error
        return events


def _is_error(event: Event) -> bool:
    return (
        bool(event.get("error"))
        or event.get("type") == "error"
        or any(key.endswith("Exception") for key in event)
    )
