"""HTTP clients for the `http_client=` argument of the OpenAI and Anthropic SDKs. Needs the `http` extra.

They filter in `send`, above the transports, so proxies, mounts, pools and auth work as in httpx2.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import datetime
import functools
import inspect
import socket
import threading
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from typing import Any

try:
    import httpx2
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "llm_hygiene.http needs httpx2: install the package with its [http] extra", name=error.name
    ) from error

from ._endpoints import endpoint_of
from ._exchange import Exchange
from ._headers import Headers, without
from ._options import Settings

__all__ = ["async_client", "client"]

# What the SDKs use when they make their own client.
_SDK_DEFAULTS = {
    "timeout": httpx2.Timeout(600, connect=5),
    "limits": httpx2.Limits(max_connections=1000, max_keepalive_connections=100),
    "follow_redirects": True,
}
_HTTPX_OPTIONS = frozenset(inspect.signature(httpx2.Client).parameters)


def client(**options: Any) -> httpx2.Client:
    """An `httpx2.Client` that cleans Chat, Responses and Messages traffic.

    Takes the options of `httpx2.Client` and of `wire.StreamFilter`, and also `fallback_models`, tried in
    order on a dead turn, and `hold="turn"`, which delivers nothing until the turn is known to be good.
    """
    return _Client(*_split(options))


def async_client(**options: Any) -> httpx2.AsyncClient:
    """`client` for asyncio."""
    return _AsyncClient(*_split(options))


def _split(options: dict[str, Any]) -> tuple[Settings, dict[str, Any]]:
    for_httpx = {name: options.pop(name) for name in _HTTPX_OPTIONS & options.keys()}
    return Settings(options), _SDK_DEFAULTS | for_httpx


class _Client(httpx2.Client):
    def __init__(self, settings: Settings, options: dict[str, Any]) -> None:
        super().__init__(**options)
        self._settings = settings

    def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        url = str(request.url)
        endpoint = endpoint_of(request.method, url)
        exchange = endpoint and Exchange.open(
            self._settings, endpoint, url, request.headers.raw, request.read()
        )
        if exchange is None:
            return super().send(request, stream=stream, **options)
        body = _Body(exchange, request, functools.partial(super().send, stream=True, **options))
        try:
            response = body.response()
            if not stream:
                response.read()
        except BaseException:
            body.close()
            raise
        return response


class _AsyncClient(httpx2.AsyncClient):
    def __init__(self, settings: Settings, options: dict[str, Any]) -> None:
        super().__init__(**options)
        self._settings = settings

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        url = str(request.url)
        endpoint = endpoint_of(request.method, url)
        exchange = endpoint and Exchange.open(
            self._settings, endpoint, url, request.headers.raw, await request.aread()
        )
        if exchange is None:
            return await super().send(request, stream=stream, **options)
        body = _AsyncBody(exchange, request, functools.partial(super().send, stream=True, **options))
        try:
            response = await body.response()
            if not stream:
                await response.aread()
        except BaseException:
            await body.aclose()
            raise
        return response


def _decoded_headers(response: httpx2.Response) -> Headers:
    if "content-encoding" not in response.headers:
        return response.headers.raw
    return without(response.headers.raw, b"content-encoding", b"content-length")


class _ExchangedBody:
    """The body of a response through all its attempts. It is read ahead until the exchange has a head.

    A read cannot be abandoned without losing the connection. So when the exchange has a timeout, reading
    ahead runs beside the caller, and whoever then wants the body waits for that read first.
    """

    def __init__(self, exchange: Exchange, request: httpx2.Request) -> None:
        self._exchange = exchange
        self._request = request
        self._upstream: httpx2.Response | None = None
        self._read_ahead = bytearray()

    @property
    def elapsed(self) -> datetime.timedelta | None:
        return self._upstream.elapsed if self._upstream is not None and self._upstream.is_closed else None

    @property
    def _may_time_out(self) -> bool:
        return self._exchange.timeout is not None

    def _next_request(self) -> httpx2.Request:
        first, (url, headers, body) = self._request, self._exchange.request
        if body is first.content and not self._exchange.attempt:
            return first
        return httpx2.Request(first.method, url, headers=headers, content=body, extensions=first.extensions)

    def _response(self, stream: httpx2.SyncByteStream | httpx2.AsyncByteStream) -> httpx2.Response:
        upstream, head = self._upstream, self._exchange.head
        assert upstream is not None
        assert head is not None
        extensions = dict(upstream.extensions)
        if head[0] != upstream.status_code:
            extensions.pop("reason_phrase", None)
        return httpx2.Response(
            head[0],
            headers=head[1],
            stream=stream,
            request=upstream.request,
            extensions=extensions,
            history=upstream.history,
            default_encoding=upstream.default_encoding,
        )


class _Body(_ExchangedBody, httpx2.SyncByteStream):
    def __init__(
        self, exchange: Exchange, request: httpx2.Request, send: Callable[[httpx2.Request], httpx2.Response]
    ) -> None:
        super().__init__(exchange, request)
        self._send = send
        self._output = self._run()
        self._reader: concurrent.futures.Future[None] | None = None
        self._is_closed = False

    def _run(self) -> Iterator[bytes]:
        exchange = self._exchange
        while True:
            try:
                with contextlib.closing(self._send(self._next_request())) as upstream:
                    self._upstream, chunks = upstream, upstream.iter_bytes()
                    exchange.start(upstream.status_code, _decoded_headers(upstream))
                    yield b""
                    while exchange.is_reading:
                        chunk = next(chunks, None)
                        yield exchange.finish() if chunk is None else exchange.feed(chunk)
            except httpx2.TransportError:
                if self._is_closed or not exchange.fail():
                    raise
            yield exchange.take()
            if self._is_closed or not exchange.next_attempt():
                return

    def response(self) -> httpx2.Response:
        while self._exchange.head is None:
            if (timeout := self._exchange.timeout) is None:
                self._read_ahead += next(self._output)
                continue
            reader = self._reader = concurrent.futures.Future()
            run = contextvars.copy_context().run
            threading.Thread(target=run, args=[self._read_beside, reader], daemon=True).start()
            if not concurrent.futures.wait([reader], timeout).done:
                self._exchange.release()
            if self._exchange.head is None:
                reader.result()
        return self._response(self)

    def _read_beside(self, reader: concurrent.futures.Future[None]) -> None:
        try:
            while self._may_time_out:
                self._read_ahead += next(self._output)
        except BaseException as error:
            reader.set_exception(error)
        else:
            reader.set_result(None)

    def __iter__(self) -> Iterator[bytes]:
        if self._reader is not None:
            self._reader.result()
        yield bytes(self._read_ahead) + self._exchange.take()
        yield from self._output

    def close(self) -> None:
        self._is_closed = True
        if self._upstream is not None:
            if self._reader is not None and not self._reader.done():
                _interrupt(self._upstream, self._reader)
            self._upstream.close()


def _interrupt(upstream: httpx2.Response, reader: concurrent.futures.Future[None]) -> None:
    """Closing a socket does not wake the thread that reads it. An HTTP/2 socket is not ours alone."""
    network = upstream.extensions.get("network_stream")
    if network is not None and not upstream.is_closed and upstream.http_version != "HTTP/2":
        with contextlib.suppress(OSError):
            network.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
            concurrent.futures.wait([reader], timeout=1)


class _AsyncBody(_ExchangedBody, httpx2.AsyncByteStream):
    def __init__(
        self,
        exchange: Exchange,
        request: httpx2.Request,
        send: Callable[[httpx2.Request], Awaitable[httpx2.Response]],
    ) -> None:
        super().__init__(exchange, request)
        self._send = send
        self._output = self._run()
        self._reader: asyncio.Task[None] | None = None

    async def _run(self) -> AsyncGenerator[bytes, None]:
        exchange = self._exchange
        while True:
            try:
                async with (
                    contextlib.aclosing(await self._send(self._next_request())) as upstream,
                    contextlib.aclosing(upstream.aiter_bytes()) as chunks,
                ):
                    self._upstream = upstream
                    exchange.start(upstream.status_code, _decoded_headers(upstream))
                    yield b""
                    while exchange.is_reading:
                        chunk = await anext(chunks, None)
                        yield exchange.finish() if chunk is None else exchange.feed(chunk)
            except httpx2.TransportError:
                if not exchange.fail():
                    raise
            yield exchange.take()
            if not exchange.next_attempt():
                return

    async def response(self) -> httpx2.Response:
        while self._exchange.head is None:
            if (timeout := self._exchange.timeout) is None:
                self._read_ahead += await anext(self._output)
                continue
            self._reader = asyncio.create_task(self._read_beside())
            done, _ = await asyncio.wait([self._reader], timeout=timeout)
            if not done:
                self._exchange.release()
            if self._exchange.head is None:
                await self._reader
        return self._response(self)

    async def _read_beside(self) -> None:
        while self._may_time_out:
            self._read_ahead += await anext(self._output)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._reader is not None:
            await self._reader
        yield bytes(self._read_ahead) + self._exchange.take()
        async for out in self._output:
            yield out

    async def aclose(self) -> None:
        try:
            if self._reader is not None:
                self._reader.cancel()
                await asyncio.gather(self._reader, return_exceptions=True)
            # It is still running if another task closes the response, and ends when its read fails.
            with contextlib.suppress(RuntimeError):
                await self._output.aclose()
        finally:
            if self._upstream is not None:
                await self._upstream.aclose()
