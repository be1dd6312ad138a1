"""HTTP clients for the `http_client=` argument of the OpenAI and Anthropic SDKs. Needs the `http` extra.

They filter in `send`, above the transports, so proxies, mounts, pools and auth work as in httpx2.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import datetime
import inspect
import socket
import threading
from collections.abc import AsyncIterator, Iterator
from typing import Any

try:
    import httpx2
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "llm_hygiene.http needs httpx2: install the package with its [http] extra", name=error.name
    ) from error

from ._exchange import Exchange, Gate, Headers, Settings, api_of, without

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
    return Settings(**options), _SDK_DEFAULTS | for_httpx


class _Client(httpx2.Client):
    def __init__(self, settings: Settings, options: dict[str, Any]) -> None:
        super().__init__(**options)
        self._settings = settings

    def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        if (api := api_of(request.method, request.url.path)) is None:
            return super().send(request, stream=stream, **options)
        exchange = Exchange(self._settings, api, request.headers.raw, request.read())
        while True:
            with contextlib.ExitStack() as cleanup:
                response = super().send(request, stream=True, **options)
                cleanup.callback(response.close)
                if gate := exchange.gate(response.status_code, _decoded_headers(response)):
                    body = cleanup.enter_context(contextlib.closing(_Body(response, gate)))
                    body.wait()
                    if exchange.fail_over(gate):
                        request = _next_request(request, exchange)
                        continue
                    response = body.response()
                if not stream:
                    response.read()
                cleanup.pop_all()
                return response


class _AsyncClient(httpx2.AsyncClient):
    def __init__(self, settings: Settings, options: dict[str, Any]) -> None:
        super().__init__(**options)
        self._settings = settings

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        if (api := api_of(request.method, request.url.path)) is None:
            return await super().send(request, stream=stream, **options)
        exchange = Exchange(self._settings, api, request.headers.raw, await request.aread())
        while True:
            async with contextlib.AsyncExitStack() as cleanup:
                response = await super().send(request, stream=True, **options)
                cleanup.push_async_callback(response.aclose)
                if gate := exchange.gate(response.status_code, _decoded_headers(response)):
                    body = await cleanup.enter_async_context(contextlib.aclosing(_AsyncBody(response, gate)))
                    await body.wait()
                    if exchange.fail_over(gate):
                        request = _next_request(request, exchange)
                        continue
                    response = body.response()
                if not stream:
                    await response.aread()
                cleanup.pop_all()
                return response


def _decoded_headers(response: httpx2.Response) -> Headers:
    if "content-encoding" not in response.headers:
        return response.headers.raw
    return without(response.headers.raw, b"content-encoding", b"content-length")


def _next_request(request: httpx2.Request, exchange: Exchange) -> httpx2.Request:
    return httpx2.Request(
        request.method,
        request.url,
        headers=exchange.headers,
        content=exchange.body,
        extensions=request.extensions,
    )


class _GatedBody:
    """A response body that is read ahead until its gate is ready.

    A read cannot be abandoned without losing the connection. So when the gate has a timeout, reading
    ahead runs beside the caller, and whoever then wants the body waits for that read first.
    """

    def __init__(self, upstream: httpx2.Response, gate: Gate) -> None:
        self._upstream = upstream
        self._gate = gate

    @property
    def elapsed(self) -> datetime.timedelta | None:
        return self._upstream.elapsed if self._upstream.is_closed else None

    def _response(self, stream: httpx2.SyncByteStream | httpx2.AsyncByteStream) -> httpx2.Response:
        upstream = self._upstream
        status, headers = self._gate.head()
        extensions = dict(upstream.extensions)
        if status != upstream.status_code:
            extensions.pop("reason_phrase", None)
        return httpx2.Response(
            status,
            headers=headers,
            stream=stream,
            request=upstream.request,
            extensions=extensions,
            history=upstream.history,
            default_encoding=upstream.default_encoding,
        )


class _Body(_GatedBody, httpx2.SyncByteStream):
    def __init__(self, upstream: httpx2.Response, gate: Gate) -> None:
        super().__init__(upstream, gate)
        self._chunks = upstream.iter_bytes()
        self._reader: concurrent.futures.Future[None] = concurrent.futures.Future()

    def wait(self) -> None:
        if (timeout := self._gate.timeout) is None:
            self._read_ahead()
        else:
            threading.Thread(
                target=contextvars.copy_context().run, args=[self._read_ahead], daemon=True
            ).start()
        if concurrent.futures.wait([self._reader], timeout).done:
            self._reader.result()
        else:
            self._gate.release()

    def _read_ahead(self) -> None:
        try:
            while not self._gate.is_ready:
                self._gate.take_in(next(self._chunks, None))
        except BaseException as error:
            self._reader.set_exception(error)
        else:
            self._reader.set_result(None)

    def response(self) -> httpx2.Response:
        return self._response(self)

    def __iter__(self) -> Iterator[bytes]:
        self._reader.result()
        yield self._gate.take()
        while not self._gate.is_over:
            yield self._gate.relay(next(self._chunks, None))

    def close(self) -> None:
        if not self._reader.done():
            self._interrupt()
        self._upstream.close()

    def _interrupt(self) -> None:
        """Closing a socket does not wake the thread that reads it. An HTTP/2 socket is not ours alone."""
        network = self._upstream.extensions.get("network_stream")
        if network is not None and not self._upstream.is_closed and self._upstream.http_version != "HTTP/2":
            with contextlib.suppress(OSError):
                network.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
                concurrent.futures.wait([self._reader], timeout=1)


class _AsyncBody(_GatedBody, httpx2.AsyncByteStream):
    def __init__(self, upstream: httpx2.Response, gate: Gate) -> None:
        super().__init__(upstream, gate)
        self._chunks = upstream.aiter_bytes()
        self._reader = asyncio.create_task(self._read_ahead())
        self._is_iterated = False

    async def wait(self) -> None:
        done, _ = await asyncio.wait([self._reader], timeout=self._gate.timeout)
        if done:
            self._reader.result()
        else:
            self._gate.release()

    async def _read_ahead(self) -> None:
        while not self._gate.is_ready:
            self._gate.take_in(await anext(self._chunks, None))

    def response(self) -> httpx2.Response:
        return self._response(self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        await self._reader
        self._is_iterated = True
        async with contextlib.aclosing(self._chunks):
            yield self._gate.take()
            while not self._gate.is_over:
                yield self._gate.relay(await anext(self._chunks, None))

    async def aclose(self) -> None:
        try:
            self._reader.cancel()
            await asyncio.gather(self._reader, return_exceptions=True)
            if not self._is_iterated:
                await self._chunks.aclose()
        finally:
            await self._upstream.aclose()
