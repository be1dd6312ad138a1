"""Drives an exchange through an SDK that hands over decoded responses and events."""

from __future__ import annotations

import abc
import contextlib
from collections import deque
from collections.abc import AsyncGenerator, Generator, Iterator, Mapping
from typing import Any

from .._dict_exchange import DictExchange, Event, ServerError
from .._log import log_unfiltered
from .._options import Api, Settings
from ..wire import DeadTurnError

OPENED = object()
"""Stands among the items each time that an attempt's response has begun."""


class Call(abc.ABC):
    """One call of an SDK. An item is the SDK's own form of a whole response, or of an event."""

    sdk_errors: tuple[type[Exception], ...]
    """What the SDK raises when a request fails."""

    def __init__(self, streams: bool) -> None:
        self.streams = streams
        # The newest first. An event that was held a while and not changed goes out as its own item.
        self._recent: deque[tuple[Event, Any]] = deque(maxlen=16)

    @abc.abstractmethod
    def send(self, request: Event, attempt: int) -> Any:
        """The item, or an iterator of them that can be closed. An async SDK returns an awaitable of that."""

    def decode(self, item: Any) -> Event:
        return item  # type: ignore[no-any-return]

    def encode(self, event: Event, last_item: Any) -> Any:
        """`last_item` is the last one read, or `None` if the event was rescued out of an error."""
        return event

    @abc.abstractmethod
    def error_body(self, error: Any) -> Mapping[str, Any] | None:
        """What the server said, if one of `sdk_errors` tells."""

    @abc.abstractmethod
    def sdk_error(self, error: DeadTurnError | ServerError) -> Exception:
        """What the SDK's users expect to catch."""

    def run(self, exchange: DictExchange) -> Generator[Any, None, None]:
        with self._raising_sdk_errors():
            while True:
                try:
                    response = self.send(exchange.request, exchange.attempt)
                    with contextlib.closing(response if self.streams else _only(response)) as items:
                        exchange.start()
                        yield OPENED
                        for item in items:
                            yield from self._feed(exchange, item)
                            if not exchange.is_reading:
                                break
                        else:
                            yield from self._items(exchange.finish())
                except self.sdk_errors as error:
                    if not exchange.fail(self.error_body(error)):
                        yield from self._items(exchange.take())
                        raise
                yield from self._items(exchange.take())
                if not exchange.next_attempt():
                    return

    async def run_async(self, exchange: DictExchange) -> AsyncGenerator[Any, None]:
        with self._raising_sdk_errors():
            while True:
                try:
                    response = await self.send(exchange.request, exchange.attempt)
                    async with contextlib.aclosing(
                        response if self.streams else _only_async(response)
                    ) as items:
                        exchange.start()
                        yield OPENED
                        async for item in items:
                            for out in self._feed(exchange, item):
                                yield out
                            if not exchange.is_reading:
                                break
                        else:
                            for out in self._items(exchange.finish()):
                                yield out
                except self.sdk_errors as error:
                    if not exchange.fail(self.error_body(error)):
                        for out in self._items(exchange.take()):
                            yield out
                        raise
                for out in self._items(exchange.take()):
                    yield out
                if not exchange.next_attempt():
                    return

    def respond(self, exchange: DictExchange) -> Any:
        """The whole response, or the items of a stream that has begun."""
        items = self.run(exchange)
        if not self.streams:
            return [item for item in items if item is not OPENED][-1]
        return resumed(next(items), items)

    async def respond_async(self, exchange: DictExchange) -> Any:
        items = self.run_async(exchange)
        if not self.streams:
            return [item async for item in items if item is not OPENED][-1]
        return resumed_async(await anext(items), items)

    def _feed(self, exchange: DictExchange, item: Any) -> list[Any]:
        event = self.decode(item)
        self._recent.appendleft((event, item))
        return self._items(exchange.feed(event))

    def _items(self, events: list[Event]) -> list[Any]:
        return [self._item(event) for event in events]

    def _item(self, event: Event) -> Any:
        for decoded, item in self._recent:
            if decoded is event:
                return item
        return self.encode(event, self._recent[0][1] if self._recent else None)

    @contextlib.contextmanager
    def _raising_sdk_errors(self) -> Iterator[None]:
        try:
            yield
        except (DeadTurnError, ServerError) as error:
            raise self.sdk_error(error) from error


def open_exchange(settings: Settings, api: Api, request: Event, streams: bool) -> DictExchange | None:
    """`None` for a request that cannot be read. The SDK says best what is wrong with it."""
    try:
        return DictExchange(settings, api, request, streams)
    except (TypeError, ValueError) as error:
        log_unfiltered(f"the request cannot be read: {type(error).__name__}")
        return None


def refuse_other_servers(settings: Settings, sdk: str) -> None:
    if any(fallback.url for fallback in settings.fallbacks):
        raise ValueError(f"fallback_models cannot have a url with {sdk}, whose client knows one server")


def _only(item: object) -> Generator[object, None, None]:
    yield item


async def _only_async(item: object) -> AsyncGenerator[object, None]:
    yield item


def resumed(item: Any, items: Generator[Any, None, None]) -> Generator[Any, None, None]:
    with contextlib.closing(items):
        if item is not OPENED:
            yield item
        for item in items:
            if item is not OPENED:
                yield item


async def resumed_async(item: Any, items: AsyncGenerator[Any, None]) -> AsyncGenerator[Any, None]:
    async with contextlib.aclosing(items):
        if item is not OPENED:
            yield item
        async for item in items:
            if item is not OPENED:
                yield item
