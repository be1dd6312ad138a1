"""Relays a flowing stream from the socket's own callback.

Waking a task, setting a timer and running the HTTP parser for each event take half of a plain relay's time.
So while nothing needs awaiting, this stands between the upstream's transport and aiohttp. At the body's end,
on an error, or when the client falls behind, it steps aside and the task goes on from there.

A read that is exactly one HTTP chunk skips the parser, if that is between two chunks: it would be left as it
was. It is known to be there once it has turned such a read into just that chunk's payload.
"""

import asyncio
import math

import aiohttp
from aiohttp.client_proto import ResponseHandler

from llm_hygiene._exchange import Exchange

_CHUNK = b"%x\r\n%b\r\n"
_MAX_UNSENT_BYTES = 1 << 16
_CHECKS_PER_TIMEOUT = 10


async def take_shortcut(
    upstream: aiohttp.ClientResponse, exchange: Exchange, client: asyncio.Transport
) -> None:
    """`client` has been sent the head of a chunked response."""
    connection = upstream.connection
    if connection is None or connection.protocol is None or connection.transport is None:
        return
    shortcut = _Shortcut(connection.transport, connection.protocol, upstream.content, exchange, client)
    if shortcut.relay():
        await shortcut.stand_in()


class _Shortcut(asyncio.Protocol):
    def __init__(
        self,
        transport: asyncio.Transport,
        parser: ResponseHandler,
        content: aiohttp.StreamReader,
        exchange: Exchange,
        client: asyncio.Transport,
    ) -> None:
        self._transport = transport
        self._parser = parser
        self._content = content
        self._exchange = exchange
        self._client = client
        self._timeout = parser.read_timeout
        self._is_between_chunks = False
        self._reads = 0
        self._left = asyncio.Event()
        self._error: Exception | None = None

    def relay(self) -> bool:
        """Sends on what has been parsed. Returns whether the shortcut is still of use."""
        while self._client.get_write_buffer_size() < _MAX_UNSENT_BYTES:
            if not (parsed := self._content.read_nowait()):
                return not self._content.is_eof()
            if not self._send(parsed):
                break
        return False

    def _send(self, payload: bytes) -> bool:
        client, data = self._client, self._exchange.feed(payload)
        if client.is_closing():
            return False
        if data:
            client.write(_CHUNK % (len(data), data))
        return self._exchange.is_reading and client.get_write_buffer_size() < _MAX_UNSENT_BYTES

    async def stand_in(self) -> None:
        self._set_timeout(None)
        self._transport.set_protocol(self)
        self._watch(-1, 0)
        try:
            await self._left.wait()
        finally:
            self._watchdog.cancel()
            self._leave()
        if self._error is not None:
            raise self._error

    def _watch(self, reads_seen: int, silent_checks: int) -> None:
        silent_checks = silent_checks + 1 if self._reads == reads_seen else 0
        if silent_checks == _CHECKS_PER_TIMEOUT:
            return self._leave(aiohttp.SocketTimeoutError())
        pause = (self._timeout or math.inf) / _CHECKS_PER_TIMEOUT
        self._watchdog = asyncio.get_running_loop().call_later(pause, self._watch, self._reads, silent_checks)

    def _leave(self, error: Exception | None = None) -> None:
        """This cannot wait for the task: at the body's end, the connection is already back in the pool."""
        if self._left.is_set():
            return
        self._error = error
        self._left.set()
        if not self._transport.is_closing():
            self._transport.set_protocol(self._parser)
            if not self._content.is_eof():
                self._set_timeout(self._timeout)

    def _set_timeout(self, seconds: float | None) -> None:
        self._parser.read_timeout = seconds
        self._parser.start_timeout()

    def data_received(self, data: bytes) -> None:
        if self._left.is_set():  # TLS may deliver a record after its transport has begun to close.
            return self._parser.data_received(data)
        self._reads += 1
        payload = data[data.find(b"\n") + 1 : -2]
        is_one_chunk = bool(payload) and data == _CHUNK % (len(payload), payload)
        try:
            if is_one_chunk and self._is_between_chunks:
                goes_on = self._send(payload)
            else:
                self._parser.data_received(data)
                parsed = self._content.read_nowait()
                self._is_between_chunks = is_one_chunk and parsed == payload
                goes_on = (not parsed or self._send(parsed)) and self.relay()
            if not goes_on:
                self._leave()
        except Exception as error:
            self._leave(error)

    def connection_lost(self, exc: Exception | None) -> None:
        self._parser.connection_lost(exc)
        self._leave()

    def eof_received(self) -> None:
        self._parser.eof_received()

    def pause_writing(self) -> None:
        self._parser.pause_writing()

    def resume_writing(self) -> None:
        self._parser.resume_writing()
