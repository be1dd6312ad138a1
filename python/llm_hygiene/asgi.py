"""Pure ASGI middleware for servers that speak OpenAI Chat, OpenAI Responses or Anthropic Messages."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from ._endpoints import endpoint_of
from ._exchange import Exchange
from ._headers import with_length, without
from ._native import error_body
from ._options import Api, Options, Settings, logger

if TYPE_CHECKING:
    from typing_extensions import Unpack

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

    def __init__(self, app: App, *, max_request_bytes: int = 64 << 20, **options: Unpack[Options]) -> None:
        if not isinstance(max_request_bytes, int) or max_request_bytes < 1:
            raise ValueError(f"max_request_bytes must be a positive integer, not {max_request_bytes!r}")
        self.app = app
        self._max_request_bytes = max_request_bytes
        self._settings = Settings(options)
        if any(fallback.url for fallback in self._settings.fallbacks):
            raise ValueError(
                "fallback_models cannot have a url here, since the middleware only calls its app"
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        endpoint = endpoint_of(scope["method"], scope["path"]) if scope["type"] == "http" else None
        if endpoint is None:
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
            exchange = Exchange.open(self._settings, endpoint, scope["path"], headers, bytes(body))
            if exchange is None:
                return await self.app(scope, _replaying(bytes(body), False, receive), send)
            del body
            await self._serve(exchange, scope, receive, send)
        elif self._settings.observe_only:
            await self.app(scope, _replaying(bytes(body), more_body, receive), send)
        else:
            await self._refuse(endpoint.api, send)

    async def _serve(self, exchange: Exchange, scope: Scope, receive: Receive, send: Send) -> None:
        # Sends are held back, so they cannot tell that the client has left.
        disconnect = asyncio.create_task(_wait_for_disconnect(receive))
        # Routers write into the scope, and outer middleware reads what they wrote. Only retries get a copy.
        original, current, response = dict(scope), scope, _Response(exchange, send)
        try:
            while (
                await _Attempt(exchange, response, disconnect).run(self.app, current)
                and not disconnect.done()
            ):
                path = unquote(exchange.request.url)
                current = original | (
                    {} if path == original["path"] else {"path": path, "raw_path": quote(path).encode()}
                )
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


class _Response:
    """What goes to the client, from whichever attempt."""

    def __init__(self, exchange: Exchange, send: Send) -> None:
        self._exchange = exchange
        self.send = send
        self.start: Message = {"type": _START}
        self.has_started = False

    async def write(self, body: bytes) -> None:
        head, is_over = self._exchange.head, self._exchange.is_over
        if head is None:
            return
        if not self.has_started:
            self.has_started = True
            await self.send({**self.start, "status": head[0], "headers": head[1]})
        if body or is_over:
            await self.send({"type": _BODY, "body": body, "more_body": not is_over})


class _Attempt:
    """One call of the app. `_handle` is the state: what to do with the next message that it sends."""

    def __init__(self, exchange: Exchange, response: _Response, disconnect: asyncio.Task[None]) -> None:
        self._exchange = exchange
        self._response = response
        self._disconnect = disconnect
        self._handle: Send = self._begin
        self._is_relaying = False
        self._abandoned = asyncio.Event()
        self._timer: asyncio.TimerHandle | None = None
        self._late_start: asyncio.Task[None] | None = None
        self._has_raised = self._is_done = False

    async def run(self, app: App, scope: Scope) -> bool:
        """Return whether another attempt follows."""
        exchange = self._exchange
        _, scope["headers"], body = exchange.request
        self._disconnect.add_done_callback(lambda _: self._abandoned.set())
        try:
            await app(scope, _replaying(body, False, self._wait_until_abandoned), self._send)
        except Exception:
            # Frameworks turn the error from `send` into one of their own.
            if not self._has_raised:
                if (self._is_done and exchange.is_over) or not exchange.fail():
                    raise
                logger.exception("the app failed after a dead turn")
        finally:
            self._set_timer(None)
            if self._late_start is not None:
                self._late_start.cancel()
            # Also ends the reference cycle that would keep the request's body.
            self._handle, self._is_relaying = _ignore, False
        if not self._is_done and not self._disconnect.done() and exchange.fail():
            await self._response.write(exchange.take())
        return exchange.next_attempt()

    async def _wait_until_abandoned(self) -> Message:
        await self._abandoned.wait()
        return {"type": _DISCONNECT}

    def _set_timer(self, timer: asyncio.TimerHandle | None) -> None:
        if self._timer is not None:
            self._timer.cancel()
        self._timer = timer

    def _send(self, message: Message) -> Awaitable[None]:
        """Every event comes through here, so the usual case makes no coroutine."""
        if not self._is_relaying or not message.get("more_body"):
            return self._handle(message)
        body = message.get("body", b"")
        out = self._exchange.feed(body)
        return self._response.send(message) if out is body else self._write(out)

    async def _begin(self, message: Message) -> None:
        if message["type"] != _START:
            return await self._response.send(message)
        self._response.start, self._handle = message, self._read
        self._exchange.start(message["status"], list(message.get("headers", ())))
        if (timeout := self._exchange.timeout) is not None:
            self._set_timer(asyncio.get_running_loop().call_later(timeout, self._time_out))
        await self._write(self._exchange.take())

    def _time_out(self) -> None:
        self._exchange.release()
        self._late_start = asyncio.create_task(self._response.write(self._exchange.take()))
        self._handle = self._follow_late_start

    async def _follow_late_start(self, message: Message) -> None:
        if self._late_start is not None:
            await self._late_start
        self._handle = self._read
        await self._read(message)

    async def _read(self, message: Message) -> None:
        if not self._response.has_started:
            self._raise_if_abandoned()
        if message["type"] != _BODY:
            return await self._pass_unread(message)
        out = self._exchange.feed(message.get("body", b""))
        if not message.get("more_body") and self._exchange.is_reading:
            out += self._exchange.finish()
        await self._write(out)

    async def _pass_unread(self, message: Message) -> None:
        """A body that is sent some other way, such as by file name, cannot be read."""
        self._set_timer(None)
        self._handle, self._is_relaying, self._is_done = self._response.send, False, True
        if not self._response.has_started:
            self._response.has_started = True
            await self._response.send(self._response.start)
        await self._response.send(message)

    async def _write(self, body: bytes) -> None:
        exchange = self._exchange
        if exchange.timeout is None:
            self._set_timer(None)
        self._is_done = not exchange.is_reading
        await self._response.write(body)
        self._is_relaying = exchange.is_reading and self._response.has_started
        if self._is_done and exchange.is_over and not exchange.is_cut_short:
            self._handle = self._response.send
        elif self._is_done:
            self._handle = self._drop
            self._set_timer(asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._abandoned.set))

    async def _drop(self, message: Message) -> None:
        if message["type"] == "http.response.trailers" and self._exchange.is_over:
            await self._response.send(message)
        elif message.get("more_body"):
            self._raise_if_abandoned()

    def _raise_if_abandoned(self) -> None:
        if self._abandoned.is_set():
            self._has_raised = True
            raise _AbandonedError("the response is no longer wanted")
