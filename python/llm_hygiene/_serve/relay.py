"""Carries one request to its upstream and the response back, through an exchange or untouched.

The exchange makes every decision. A client that leaves cancels the task that runs this, and leaving a
response's block then closes the upstream's connection.
"""

import asyncio
import logging
import sys
from collections.abc import Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from llm_hygiene._exchange import Exchange
from llm_hygiene._serve.config import Config
from llm_hygiene._serve.guard import Refusal, is_loopback

if sys.version_info >= (3, 11):
    from asyncio import timeout as timeout
else:
    from async_timeout import timeout as timeout

UPSTREAM_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, asyncio.TimeoutError)

_CONNECT_SECONDS = 10
# uvicorn and llama.cpp close an idle connection after 5 seconds, which would race with our next request.
_IDLE_SECONDS = 4
_DECODED = ("gzip", "deflate", "br", "zstd")
_OF_ONE_CONNECTION = (
    *("connection", "keep-alive", "proxy-connection", "te", "trailer", "transfer-encoding", "upgrade"),
    *("host", "expect", "proxy-authenticate", "proxy-authorization"),
)


logger = logging.getLogger("llm_hygiene.serve")


def end_to_end(headers: CIMultiDictProxy[str]) -> CIMultiDict[str]:
    """The headers that a proxy passes on."""
    passed = headers.copy()
    named = (name.strip() for value in headers.getall("connection", ()) for name in value.split(","))
    for name in (*_OF_ONE_CONNECTION, *named):
        passed.popall(name, None)
    return passed


def failure(error: BaseException) -> Refusal:
    """An error's own message may quote the URL's query or the response, so it is left out."""
    if isinstance(error, asyncio.TimeoutError):
        return Refusal(504, "upstream_timeout", "the upstream did not answer in time")
    if isinstance(error, aiohttp.ClientSSLError):
        return Refusal(
            502, "upstream_unreachable", f"no TLS connection to the upstream ({type(error).__name__})"
        )
    if isinstance(error, aiohttp.ClientConnectorError):
        return Refusal(502, "upstream_unreachable", "cannot connect to the upstream; is it running?")
    return Refusal(502, "upstream_broke_off", f"the upstream broke off ({type(error).__name__})")


def encoded(headers: Mapping[str, str]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode("utf-8", "surrogateescape")) for name, value in headers.items()]


def _decoded(headers: Iterable[tuple[bytes, bytes]]) -> CIMultiDict[str]:
    return CIMultiDict((name.decode(), value.decode("utf-8", "surrogateescape")) for name, value in headers)


class Client:
    """The connections to all upstreams. Callers share them, so nothing of a caller's is kept."""

    def __init__(self, config: Config) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=config.timeout),
        )
        # aiohttp's `trust_env` would also send the passwords in ~/.netrc.
        origins = [URL(server.origin) for server in config.servers]
        self._forward_proxies = {
            origin: getproxies().get(origin.scheme)
            for origin in origins
            if not is_loopback(origin.host or "") and not proxy_bypass(origin.host or "")
        }

    def send(
        self,
        method: str,
        url: str,
        headers: CIMultiDict[str],
        body: bytes | aiohttp.StreamReader | None,
        *,
        decodes: bool,
    ) -> AbstractAsyncContextManager[aiohttp.ClientResponse]:
        target = URL(url, encoded=True)
        return self._session.request(
            method,
            target,
            headers=headers,
            data=body,
            allow_redirects=False,
            auto_decompress=decodes,
            proxy=self._forward_proxies.get(target.origin()),
        )

    async def close(self) -> None:
        await self._session.close()


class Relay:
    """`response` is `None` until its head has gone out."""

    def __init__(self, client: Client, request: web.BaseRequest) -> None:
        self._client = client
        self._request = request
        self.response: web.StreamResponse | None = None

    async def untouched(
        self, url: str, headers: CIMultiDict[str], body: bytes | aiohttp.StreamReader | None
    ) -> web.StreamResponse:
        async with self._client.send(self._request.method, url, headers, body, decodes=False) as upstream:
            response = await self._start(upstream.status, end_to_end(upstream.headers))
            while chunk := await upstream.content.readany():
                await response.write(chunk)
        return response

    async def filtered(self, exchange: Exchange) -> web.StreamResponse:
        while True:
            request = exchange.request
            headers = _decoded(request.headers)
            headers["accept-encoding"] = "identity"
            try:
                async with self._client.send(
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
        read, feed, data = upstream.content.readany, exchange.feed, b""

        if exchange.timeout is not None:
            try:
                async with timeout(exchange.timeout):
                    while exchange.is_reading and exchange.head is None:
                        chunk = await read()
                        data = feed(chunk) if chunk else exchange.finish()
            except aiohttp.ServerTimeoutError:
                raise
            except asyncio.TimeoutError:
                exchange.release()
                data = exchange.take()
        await self._send(exchange, data)

        while exchange.is_reading:
            chunk = await read()
            data = feed(chunk) if chunk else exchange.finish()
            if self.response is None:
                await self._send(exchange, data)
            elif data:
                await self.response.write(data)

    async def _send(self, exchange: Exchange, data: bytes) -> None:
        if exchange.head is not None:
            status, headers = exchange.head
            response = (
                self.response if self.response is not None else await self._start(status, _decoded(headers))
            )
            await response.write(data)

    async def _start(self, status: int, headers: CIMultiDict[str]) -> web.StreamResponse:
        self.response = web.StreamResponse(status=status, headers=headers)
        await self.response.prepare(self._request)
        return self.response
