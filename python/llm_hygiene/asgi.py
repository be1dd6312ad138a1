"""Pure ASGI middleware for servers that speak a model's API."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, MutableMapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from ._exchange import Exchange
from ._headers import header, with_length, without
from ._log import log_unfiltered, logger
from ._native import WireFilter, error_body
from ._options import Api, Options, Settings
from ._routes import Routes, RouteTable

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["HygieneMiddleware"]

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

_START, _BODY, _DISCONNECT = "http.response.start", "http.response.body", "http.disconnect"
_PATH_SEND, _TRAILERS = "http.response.pathsend", "http.response.trailers"
# With these an app would send a file past the filter.
_FILE_EXTENSIONS = (_PATH_SEND, "http.response.zerocopysend")
# What is not, such as an upload, is no model's request, and is neither held nor limited.
_MAY_BE_AN_OBJECT = re.compile(rb"[\s\xef\xbb\xbf]*(\{|$)")
# How long an app whose response was replaced may go on, to read its usage and clean up.
_GRACE_SECONDS = 1.0


class HygieneMiddleware:
    """Cleans the responses of the app's model endpoints, and passes all other traffic.

    Takes the options of `wrap`, and calls the app again for a retry or a fallback. `routes` names the only
    paths to filter, as a list or as a dict of paths to APIs. A request over `max_request_bytes` gets a 413.
    """

    def __init__(
        self,
        app: App,
        *,
        routes: Routes | None = None,
        max_request_bytes: int = 64 << 20,
        **options: Unpack[Options],
    ) -> None:
        if not isinstance(max_request_bytes, int) or max_request_bytes < 1:
            raise ValueError(f"max_request_bytes must be a positive integer, not {max_request_bytes!r}")
        self.app = app
        self._max_request_bytes = max_request_bytes
        self._routes = RouteTable(routes)
        self._settings = Settings(options)
        if any(fallback.url for fallback in self._settings.fallbacks):
            raise ValueError(
                "fallback_models cannot have a url here, since the middleware only calls its app"
            )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        endpoint = self._routes.endpoint(scope["method"], scope["path"], scope.get("root_path", ""))
        if endpoint is None:
            return await self.app(scope, receive, send)
        body, more_body = bytearray(), True
        while more_body and len(body) <= self._max_request_bytes:
            message = await receive()
            if message["type"] == _DISCONNECT:
                return
            body += message.get("body", b"")
            more_body = message.get("more_body", False)
            if not _MAY_BE_AN_OBJECT.match(body[:64]):
                if header(scope["headers"], b"content-encoding"):
                    log_unfiltered("the request is compressed")
                return await self.app(scope, _replaying(bytes(body), more_body, receive), send)
        if len(body) <= self._max_request_bytes:
            # An app that compresses would hide its response from the filter.
            headers = [*without(scope["headers"], b"accept-encoding"), (b"accept-encoding", b"identity")]
            exchange = Exchange.open(self._settings, endpoint, scope["path"], headers, bytes(body))
            if exchange is None:
                return await self.app(scope, _replaying(bytes(body), False, receive), send)
            del body
            await self._serve(exchange, scope, receive, send)
        elif self._settings.observe_only:
            log_unfiltered("the request is over max_request_bytes")
            await self.app(scope, _replaying(bytes(body), more_body, receive), send)
        else:
            await self._refuse(endpoint.api, send)

    async def _serve(self, exchange: Exchange, scope: Scope, receive: Receive, send: Send) -> None:
        # Sends are held back, so they cannot tell that the client has left.
        disconnect = asyncio.create_task(_wait_for_disconnect(receive))
        # Routers write into the scope, and outer middleware reads what they wrote. Only retries get a copy.
        own = {key: scope[key] for key in ("headers", "extensions") if key in scope}
        if extensions := scope.get("extensions"):
            scope["extensions"] = {key: extensions[key] for key in extensions if key not in _FILE_EXTENSIONS}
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
            scope.update(own)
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
        self._beside: list[Message] = []

    async def send_beside(self, message: Message) -> None:
        """A message that is no part of the body, such as a push, keeps its place after the start."""
        if self.has_started:
            await self.send(message)
        else:
            self._beside.append(message)

    async def write(self, body: bytes) -> None:
        head, is_over = self._exchange.head, self._exchange.is_over
        if head is None:
            return
        if not self.has_started:
            self.has_started = True
            await self.send({**self.start, "status": head[0], "headers": head[1]})
            for message in self._beside:
                await self.send(message)
        if body or is_over:
            await self.send({"type": _BODY, "body": body, "more_body": not is_over})


class _Attempt:
    """One call of the app. `_handle` is the state: what to do with the next message that it sends."""

    def __init__(self, exchange: Exchange, response: _Response, disconnect: asyncio.Task[None]) -> None:
        self._exchange = exchange
        self._response = response
        self._disconnect = disconnect
        self._handle: Send = self._begin
        self._filter: WireFilter | None = None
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
            self._handle, self._filter = _ignore, None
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
        filter = self._filter
        if filter is None or not message.get("more_body"):
            return self._handle(message)
        body = message.get("body", b"")
        out = filter.feed(body)
        if filter.ended:
            return self._write(self._exchange.relay(filter, out))
        send = self._response.send
        if out is body:
            return send(message)
        return send({**message, "body": out}) if out else _ignore(message)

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
        if message["type"] == _PATH_SEND:
            message = {"type": _BODY, "body": await asyncio.to_thread(Path(message["path"]).read_bytes)}
        elif message["type"] != _BODY:
            return await self._response.send_beside(message)
        out = self._exchange.feed(message.get("body", b""))
        if not message.get("more_body") and self._exchange.is_reading:
            out += self._exchange.finish()
        await self._write(out)

    async def _write(self, body: bytes) -> None:
        exchange = self._exchange
        if exchange.timeout is None:
            self._set_timer(None)
        self._is_done = not exchange.is_reading
        await self._response.write(body)
        self._filter = exchange.flowing_filter if self._response.has_started else None
        if self._is_done and exchange.is_over and not exchange.is_cut_short:
            self._handle = self._response.send
        elif self._is_done:
            self._handle = self._drop
            self._set_timer(asyncio.get_running_loop().call_later(_GRACE_SECONDS, self._abandoned.set))

    async def _drop(self, message: Message) -> None:
        if message["type"] == _TRAILERS and self._exchange.is_over:
            await self._response.send(message)
        elif message.get("more_body"):
            self._raise_if_abandoned()

    def _raise_if_abandoned(self) -> None:
        if self._abandoned.is_set():
            self._has_raised = True
            raise _AbandonedError("the response is no longer wanted")
