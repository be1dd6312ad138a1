"""Pure ASGI middleware for servers that speak OpenAI Chat, OpenAI Responses or Anthropic Messages."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from ._exchange import (
    Exchange,
    Gate,
    Headers,
    Settings,
    WholeFilter,
    api_of,
    header,
    logger,
    with_length,
    without,
)
from ._native import WireFilter, error_body
from .wire import Api

__all__ = ["HygieneMiddleware"]

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

_START, _BODY, _DISCONNECT = "http.response.start", "http.response.body", "http.disconnect"
# How long an app whose response was replaced may go on, to read its usage and clean up.
_GRACE_SECONDS = 1.0


class HygieneMiddleware:
    """Cleans the app's Chat, Responses and Messages responses, and passes all other traffic.

    Takes the options of `wire.StreamFilter`, and also `fallback_models`, for which the app is called again
    on a dead turn, and `hold="turn"`, which sends nothing until the turn is known to be good.
    A request body over `max_request_bytes` is refused with a 413.
    """

    def __init__(self, app: App, *, max_request_bytes: int = 64 << 20, **options: Any) -> None:
        if not isinstance(max_request_bytes, int) or max_request_bytes < 1:
            raise ValueError(f"max_request_bytes must be a positive integer, not {max_request_bytes!r}")
        self.app = app
        self._max_request_bytes = max_request_bytes
        self._settings = Settings(**options)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        api = api_of(scope["method"], scope["path"]) if scope["type"] == "http" else None
        if api is None:
            return await self.app(scope, receive, send)
        body, more_body = bytearray(), True
        while more_body and len(body) <= self._max_request_bytes:
            message = await receive()
            if message["type"] == _DISCONNECT:
                return
            body += message.get("body", b"")
            more_body = message.get("more_body", False)
        if len(body) <= self._max_request_bytes:
            # An app that compresses would hide its response from the filter.
            headers = [*without(scope["headers"], b"accept-encoding"), (b"accept-encoding", b"identity")]
            exchange = Exchange(self._settings, api, headers, bytes(body))
            del body
            await self._serve(exchange, scope, receive, send)
        elif self._settings.observe_only:
            await self.app(scope, _replaying(bytes(body), more_body, receive), send)
        else:
            await self._refuse(api, send)

    async def _serve(self, exchange: Exchange, scope: Scope, receive: Receive, send: Send) -> None:
        # Sends are held back, so they cannot tell that the client has left.
        disconnect = asyncio.create_task(_wait_for_disconnect(receive))
        # Routers write into the scope, and outer middleware reads what they wrote. Only retries get a copy.
        original, current = dict(scope), scope
        try:
            while await _Attempt(exchange, send, disconnect).run(self.app, current) and not disconnect.done():
                current = dict(original)
        finally:
            scope["headers"] = original["headers"]
            disconnect.cancel()
            await asyncio.gather(disconnect, return_exceptions=True)

    async def _refuse(self, api: Api, send: Send) -> None:
        message = f"the request is too large: the limit is {self._max_request_bytes} bytes"
        body = error_body(api, 413, "request_too_large", message)
        headers = with_length([(b"content-type", b"application/json")], body)
        await send({"type": _START, "status": 413, "headers": headers})
        await send({"type": _BODY, "body": body})


async def _wait_for_disconnect(receive: Receive) -> None:
    if (await receive())["type"] != _DISCONNECT:
        # This server repeats the request instead, so it cannot tell.
        await asyncio.Future()


def _replaying(body: bytes, more_body: bool, then: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": more_body}]

    async def receive() -> Message:
        return unread.pop() if unread else await then()

    return receive


async def _ignore(message: Message) -> None:
    pass


class _AbandonedError(OSError):
    """Raised from `send`, as a server does when nobody is listening."""


class _Attempt:
    """One call of the app. `_handle` is the state: what to do with the next message that it sends."""

    def __init__(self, exchange: Exchange, send: Send, disconnect: asyncio.Task[None]) -> None:
        self._exchange = exchange
        self._downstream = send
        self._disconnect = disconnect
        self._handle: Send = self._begin
        self._relaying: WireFilter | WholeFilter | None = None
        self._abandoned = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._late_start: asyncio.Task[None] | None = None
        self._has_raised = self._fails_over = False
        self._start: Message
        self._gate: Gate

    async def run(self, app: App, scope: Scope) -> bool:
        """Return whether the exchange has moved on to another model."""
        scope["headers"] = self._exchange.headers
        self._disconnect.add_done_callback(lambda _: self._abandoned.set())
        try:
            await app(scope, _replaying(self._exchange.body, False, self._wait_until_abandoned), self._send)
        except Exception:
            # Frameworks turn the error from `send` into one of their own.
            if not (self._has_raised or self._fails_over):
                raise
            if not self._has_raised:
                logger.exception("the app failed after a dead turn")
        finally:
            self._set_timer(None)
            if self._late_start is not None:
                self._late_start.cancel()
            # Also ends the reference cycle that would keep the request's body.
            self._handle, self._relaying = _ignore, None
        return self._fails_over

    async def _wait_until_abandoned(self) -> Message:
        await self._abandoned.wait()
        return {"type": _DISCONNECT}

    def _set_timer(self, timer: asyncio.TimerHandle | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = timer

    def _send(self, message: Message) -> Awaitable[None]:
        """Every event comes through here, so the usual case makes no further Python call and no coroutine."""
        sse = self._relaying
        if sse is None or not message.get("more_body"):
            return self._handle(message)
        body = message.get("body", b"")
        out = sse.feed(body)
        if out is body:
            return self._downstream(message)
        if out and sse.error is None:
            return self._downstream({"type": _BODY, "body": out, "more_body": True})
        return self._send_body(out)

    async def _begin(self, message: Message) -> None:
        if message["type"] != _START:
            return await self._downstream(message)
        headers: Headers = list(message.get("headers", ()))
        gate = self._exchange.gate(message["status"], headers)
        if gate and header(headers, b"content-encoding") not in (b"", b"identity"):
            logger.warning(
                "response passed unfiltered: the app compressed it despite accept-encoding: identity"
            )
            gate = None
        if gate is None:
            self._handle = self._downstream
            return await self._downstream(message)
        self._start, self._gate, self._handle = message, gate, self._hold
        if gate.is_ready:
            await self._open()
        elif gate.timeout is not None:
            self._set_timer(asyncio.get_running_loop().call_later(gate.timeout, self._time_out))

    def _time_out(self) -> None:
        self._gate.release()
        self._late_start = asyncio.create_task(self._open())
        self._handle = self._follow_late_start

    async def _follow_late_start(self, message: Message) -> None:
        if self._late_start is not None:
            await self._late_start
        await self._send(message)

    async def _hold(self, message: Message) -> None:
        self._raise_if_abandoned()
        if message["type"] != _BODY:
            # A body that is sent some other way, such as by file name, cannot be read.
            self._set_timer(None)
            self._handle = self._downstream
            await self._downstream(self._start)
            return await self._downstream(message)
        self._gate.take_in(message.get("body", b""))
        if not message.get("more_body") and not self._gate.is_over:
            self._gate.take_in(None)
        if not self._gate.is_ready:
            return
        self._set_timer(None)
        self._fails_over = self._exchange.fail_over(self._gate)
        if self._fails_over:
            self._drop_the_rest()
        else:
            await self._open()

    async def _open(self) -> None:
        status, headers = self._gate.head()
        await self._downstream({**self._start, "status": status, "headers": headers})
        await self._send_body(self._gate.take())

    async def _relay_last(self, message: Message) -> None:
        if message["type"] != _BODY:
            return await self._downstream(message)
        out = self._gate.relay(message.get("body", b""))
        await self._send_body(out if self._gate.is_over else out + self._gate.relay(None))

    async def _send_body(self, body: bytes) -> None:
        is_over = self._gate.is_over
        if body or is_over:
            await self._downstream({"type": _BODY, "body": body, "more_body": not is_over})
        self._relaying = None if is_over else self._gate.filter
        if not is_over:
            self._handle = self._relay_last
        elif self._gate.filter.error is None:
            self._handle = self._downstream
        else:
            self._drop_the_rest()

    def _drop_the_rest(self) -> None:
        self._handle = self._drop
        self._set_timer(asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._abandoned.set))

    async def _drop(self, message: Message) -> None:
        if message["type"] == "http.response.trailers" and not self._fails_over:
            await self._downstream(message)
        elif message.get("more_body"):
            self._raise_if_abandoned()

    def _raise_if_abandoned(self) -> None:
        if self._abandoned.is_set():
            self._has_raised = True
            raise _AbandonedError("the response is no longer wanted")
