"""Carries one request to its upstream and the response back, through an exchange or untouched.

The exchange makes every decision. A client that leaves cancels the task that runs this, and leaving a
response's block then closes the upstream's connection.
"""

import asyncio
import logging
import sys

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from llm_hygiene._exchange import Exchange
from llm_hygiene._serve.client import UPSTREAM_ERRORS, Client, failure
from llm_hygiene._serve.headers import decoded, encoded, end_to_end
from llm_hygiene._serve.shortcut import take_shortcut

if sys.version_info >= (3, 11):
    from asyncio import timeout as timeout
else:
    from async_timeout import timeout as timeout

_DECODED = ("gzip", "deflate", "br", "zstd")

logger = logging.getLogger("llm_hygiene.serve")


class Relay:
    """`response` is `None` until its head has gone out."""

    def __init__(self, client: Client, request: web.BaseRequest) -> None:
        self._client = client
        self._request = request
        self.response: web.StreamResponse | None = None

    async def untouched(
        self, url: str, headers: CIMultiDict[str], body: bytes | aiohttp.StreamReader | None
    ) -> web.StreamResponse:
        async with await self._client.send(
            self._request.method, url, headers, body, decodes=False
        ) as upstream:
            response = await self._start(upstream.status, end_to_end(upstream.headers))
            while chunk := await upstream.content.readany():
                await response.write(chunk)
        return response

    async def filtered(self, exchange: Exchange) -> web.StreamResponse:
        while True:
            request = exchange.request
            headers = decoded(request.headers)
            headers["accept-encoding"] = "identity"
            try:
                async with await self._client.send(
                    "POST", request.url, headers, request.body, decodes=True
                ) as upstream:
                    await self._attempt(exchange, upstream)
            except UPSTREAM_ERRORS as error:
                if self.is_abandoned or not exchange.fail():
                    raise
                logger.warning("%s: %s", URL(request.url).origin(), failure(error).message)
            await self._send(exchange, exchange.take())
            if not exchange.next_attempt():
                assert self.response is not None, "an exchange that is over has a head"
                return self.response

    @property
    def is_abandoned(self) -> bool:
        """Whether the client has left. aiohttp raises the same error for a write to either side."""
        transport = self._request.transport
        return transport is None or transport.is_closing()

    @property
    def _is_chunked(self) -> bool:
        return self.response is not None and "transfer-encoding" in self.response.headers

    async def _attempt(self, exchange: Exchange, upstream: aiohttp.ClientResponse) -> None:
        headers = end_to_end(upstream.headers)
        if headers.get("content-encoding", "").lower() in _DECODED:
            del headers["content-encoding"]
            headers.popall("content-length", None)
        if exchange.attempt and upstream.status != 200:
            logger.warning(
                "%s: the upstream answered a retry with %d", upstream.url.origin(), upstream.status
            )
        exchange.start(upstream.status, encoded(headers))

        async def step() -> bytes:
            chunk = await upstream.content.readany()
            return exchange.feed(chunk) if chunk else exchange.finish()

        data = b""
        if exchange.timeout is not None:
            try:
                async with timeout(exchange.timeout):
                    while exchange.is_reading and exchange.head is None:
                        data = await step()
            except aiohttp.ServerTimeoutError:
                raise
            except asyncio.TimeoutError:
                exchange.release()
                data = exchange.take()
        await self._send(exchange, data)

        while exchange.is_reading:
            if self._is_chunked and self._request.transport is not None:
                await take_shortcut(upstream, exchange, self._request.transport)
            if exchange.is_reading:
                await self._send(exchange, await step())

    async def _send(self, exchange: Exchange, data: bytes) -> None:
        if exchange.head is not None:
            status, headers = exchange.head
            response = (
                self.response if self.response is not None else await self._start(status, decoded(headers))
            )
            await response.write(data)

    async def _start(self, status: int, headers: CIMultiDict[str]) -> web.StreamResponse:
        self.response = web.StreamResponse(status=status, headers=headers)
        if self._request.version < aiohttp.HttpVersion11:
            self.response.force_close()  # Nothing else can end a stream there.
        await self.response.prepare(self._request)
        return self.response
