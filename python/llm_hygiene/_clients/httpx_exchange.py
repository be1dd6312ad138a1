"""Drives an exchange over httpx or httpx2, which is given as `library`.

A response is read ahead until the exchange has a head. A read cannot be abandoned without losing the
connection, so while the exchange has a timeout it is read beside the caller, and whoever then wants the body
waits for that reader first.
"""

from __future__ import annotations

import contextlib
import datetime
import functools
import sys
import time
import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from typing import TYPE_CHECKING, Any, cast

from .._endpoints import Endpoint, endpoint_of
from .._exchange import Exchange
from .._headers import is_signed, without
from .._options import Settings
from .readers import TaskReader, ThreadReader

if TYPE_CHECKING:
    from httpx2 import Request, Response

Send = Callable[..., Any]
Sign = Callable[["Request"], Any]
"""Adds the SDK's credentials to a request. Awaited for an async client."""

_SIGNATURE = (b"authorization", b"x-amz-date", b"x-amz-security-token", b"x-amz-content-sha256")


class _Sender:
    def __init__(self, library: Any, settings: Settings, sign: Sign | None) -> None:
        self._library = library
        self._settings = settings
        self._sign = sign

    def _open(
        self, kind: Any, endpoint: Endpoint, send: Send, request: Request, options: dict[str, Any]
    ) -> Any:
        """The body of the response to come, or `None` if the request is no model's."""
        headers = request.headers.raw
        # A request that we can sign again may be changed like any other.
        sign = self._sign if is_signed(headers) else None
        headers = without(headers, *_SIGNATURE) if sign else headers
        exchange = Exchange.open(self._settings, endpoint, str(request.url), headers, request.content)
        if exchange is None:
            return None
        return _as_stream_of(self._library, kind)(self._library, exchange, request, send, options, sign)


@functools.cache
def _as_stream_of(library: Any, kind: type) -> type:
    return type(
        kind.__name__, (kind, library.SyncByteStream if kind is _Body else library.AsyncByteStream), {}
    )


class Sender(_Sender):
    def send(self, send: Send, request: Request, *, stream: bool = False, **options: Any) -> Any:
        body: _Body | None = None
        if endpoint := endpoint_of(request.method, str(request.url)):
            request.read()
            body = self._open(_Body, endpoint, send, request, options)
        if body is None:
            return send(request, stream=stream, **options)
        try:
            response = body.response()
            if not stream:
                response.read()
        except BaseException:
            body.close()
            raise
        return response


class AsyncSender(_Sender):
    async def send(self, send: Send, request: Request, *, stream: bool = False, **options: Any) -> Any:
        body: _AsyncBody | None = None
        if endpoint := endpoint_of(request.method, str(request.url)):
            await request.aread()
            body = self._open(_AsyncBody, endpoint, send, request, options)
        if body is None:
            return await send(request, stream=stream, **options)
        try:
            response = await body.response()
            if not stream:
                await response.aread()
        except BaseException:
            await body.aclose()
            raise
        return response


class _ExchangedBody:
    """The body of a response through all its attempts."""

    def __init__(
        self,
        library: Any,
        exchange: Exchange,
        request: Request,
        send: Send,
        options: dict[str, Any],
        sign: Sign | None,
    ) -> None:
        self._library = library
        self._exchange = exchange
        self._first = self._request = request
        self._send = functools.partial(send, stream=True, **options)
        self._sign = sign
        self._upstream: Response | None = None
        self._read_ahead = bytearray()
        self._is_closed = False
        self._began = time.perf_counter()
        self._delivered: weakref.ref[Response] | None = None

    def _prepare(self) -> tuple[Send, Sign | None]:
        """Sets the attempt's request. Returns how to send it, and how to sign it first."""
        first, (url, headers, body) = self._first, self._exchange.request
        if body is first.content and not self._exchange.attempt:
            return self._send, None
        self._request = self._library.Request(first.method, url, headers=headers, content=body)
        if (self._request.url.scheme, self._request.url.netloc) != (first.url.scheme, first.url.netloc):
            # Another server gets none of the client's credentials, nor a TLS name meant for the first.
            self._request.extensions = {"timeout": first.extensions.get("timeout", {})}
            return functools.partial(self._send, auth=None), None
        self._request.extensions = first.extensions
        return self._send, None if "authorization" in self._request.headers else self._sign

    def _start(self, upstream: Response) -> None:
        self._upstream, headers = upstream, upstream.headers.raw
        upstream.request = getattr(upstream, "_request", None) or self._request
        if "content-encoding" in upstream.headers:
            headers = without(headers, b"content-encoding", b"content-length")
        if "json" not in upstream.headers.get("content-type", "json"):
            _limit_silence(self._request)
        self._exchange.start(upstream.status_code, headers)

    def _response(self) -> Response:
        upstream, head = self._upstream, self._exchange.head
        assert upstream is not None
        assert head is not None
        extensions = dict(upstream.extensions)
        if head[0] != upstream.status_code:
            extensions.pop("reason_phrase", None)
        response = self._library.Response(
            head[0],
            headers=head[1],
            stream=self,
            request=upstream.request,
            extensions=extensions,
            history=upstream.history,
            default_encoding=upstream.default_encoding,
        )
        self._delivered = weakref.ref(response)
        return cast("Response", response)

    def _record_elapsed(self) -> None:
        if self._delivered is not None and (response := self._delivered()) is not None:
            response.elapsed = datetime.timedelta(seconds=time.perf_counter() - self._began)


def _limit_silence(request: Request) -> None:
    """Anthropic's SDK shortens its default read timeout once `send` has returned a stream.

    The transport looks the timeout up only once, and by then we have begun to read.
    """
    constants = sys.modules.get("anthropic._constants")
    seconds = getattr(constants, "DEFAULT_STREAM_IDLE_TIMEOUT", None)
    if constants and seconds and "Anthropic" in request.headers.get("user-agent", ""):
        timeouts = request.extensions.get("timeout")
        if timeouts is not None and timeouts == constants.DEFAULT_TIMEOUT.as_dict():
            timeouts["read"] = seconds


class _Body(_ExchangedBody):
    _reader: ThreadReader | None = None

    @functools.cached_property
    def _output(self) -> Iterator[bytes]:
        exchange = self._exchange
        while True:
            send, sign = self._prepare()
            if sign is not None:
                sign(self._request)
            try:
                with contextlib.closing(send(self._request)) as upstream:
                    self._start(upstream)
                    chunks = upstream.iter_bytes()
                    yield b""
                    while exchange.is_reading:
                        chunk = next(chunks, None)
                        yield exchange.finish() if chunk is None else exchange.feed(chunk)
            except self._library.TransportError:
                if self._is_closed or not exchange.fail():
                    raise
            yield exchange.take()
            if self._is_closed or not exchange.next_attempt():
                return

    def response(self) -> Response:
        exchange = self._exchange
        while exchange.head is None:
            if (timeout := exchange.timeout) is None:
                self._read_ahead += next(self._output)
                continue
            self._reader = ThreadReader(self._read_while_timed)
            if not self._reader.wait(timeout):
                exchange.release()
            if exchange.head is None:
                self._reader.join()
        return self._response()

    def _read_while_timed(self) -> None:
        while self._exchange.timeout is not None:
            self._read_ahead += next(self._output)

    def __iter__(self) -> Iterator[bytes]:
        if self._reader is not None:
            self._reader.join()
        yield bytes(self._read_ahead) + self._exchange.take()
        yield from self._output

    def close(self) -> None:
        self._is_closed = True
        self._record_elapsed()
        if self._upstream is not None:
            if self._reader is not None:
                self._reader.interrupt(self._upstream)
            self._upstream.close()


class _AsyncBody(_ExchangedBody):
    _reader: TaskReader | None = None

    @functools.cached_property
    async def _output(self) -> AsyncGenerator[bytes, None]:
        exchange = self._exchange
        while True:
            send, sign = self._prepare()
            if sign is not None:
                await sign(self._request)
            try:
                async with (
                    contextlib.aclosing(await send(self._request)) as upstream,
                    contextlib.aclosing(upstream.aiter_bytes()) as chunks,
                ):
                    self._start(upstream)
                    yield b""
                    while exchange.is_reading:
                        chunk = await anext(chunks, None)
                        yield exchange.finish() if chunk is None else exchange.feed(chunk)
            except self._library.TransportError:
                if self._is_closed or not exchange.fail():
                    raise
            yield exchange.take()
            if self._is_closed or not exchange.next_attempt():
                return

    async def response(self) -> Response:
        exchange = self._exchange
        while exchange.head is None:
            if (timeout := exchange.timeout) is None:
                self._read_ahead += await anext(self._output)
                continue
            self._reader = TaskReader(self._read_while_timed)
            if not await self._reader.wait(timeout):
                exchange.release()
            if exchange.head is None:
                await self._reader.join()
        return self._response()

    async def _read_while_timed(self) -> None:
        while self._exchange.timeout is not None:
            self._read_ahead += await anext(self._output)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        if self._reader is not None:
            await self._reader.join()
        yield bytes(self._read_ahead) + self._exchange.take()
        async for out in self._output:
            yield out

    async def aclose(self) -> None:
        self._is_closed = True
        self._record_elapsed()
        try:
            if self._reader is not None:
                await self._reader.interrupt()
            # It is still running if another task closes the response, and ends when its read fails.
            with contextlib.suppress(RuntimeError):
                await self._output.aclose()
        finally:
            if self._upstream is not None:
                await self._upstream.aclose()
