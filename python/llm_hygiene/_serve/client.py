"""The proxy as a client of its upstreams."""

import asyncio
from contextlib import AbstractAsyncContextManager
from functools import partial
from types import SimpleNamespace
from urllib.request import getproxies, proxy_bypass

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from llm_hygiene._serve.config import Config
from llm_hygiene._serve.guard import Refusal, is_loopback
from llm_hygiene._serve.headers import MAX_HEADER_BYTES

UPSTREAM_ERRORS = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, asyncio.TimeoutError)

_CONNECT_SECONDS = 10
# uvicorn and llama.cpp close an idle connection after 5 seconds, which would race with our next request.
_IDLE_SECONDS = 4


class Client:
    """The connections to all upstreams. Callers share them, so nothing of a caller's is kept."""

    def __init__(self, config: Config) -> None:
        self._connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS)
        trace = aiohttp.TraceConfig()
        trace.on_connection_reuseconn.append(_note_reuse)
        self._session, self._websockets = (
            aiohttp.ClientSession(
                connector=self._connector,
                connector_owner=False,
                cookie_jar=aiohttp.DummyCookieJar(),
                middlewares=middlewares,
                trace_configs=[trace],
                max_field_size=MAX_HEADER_BYTES,
                skip_auto_headers=("accept", "accept-encoding", "content-type", "user-agent"),
                timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS, sock_read=config.timeout),
            )
            for middlewares in [(), (_refuse_redirects,)]
        )
        self.max_message_bytes = config.max_request_bytes
        # aiohttp's `trust_env` would also send the passwords in ~/.netrc.
        origins = [URL(server.origin) for server in config.servers]
        self._forward_proxies = {
            origin: getproxies().get(origin.scheme)
            for origin in origins
            if not is_loopback(origin.host or "") and not proxy_bypass(origin.host or "")
        }

    async def send(
        self,
        method: str,
        url: str,
        headers: CIMultiDict[str],
        body: bytes | aiohttp.StreamReader | None,
        *,
        decodes: bool,
    ) -> aiohttp.ClientResponse:
        """A body in bytes is a model's request, which is safe to repeat."""
        target, connection = URL(url, encoded=True), {"is_reused": False}
        request = partial(
            self._session.request,
            method,
            target,
            headers=headers,
            data=body,
            allow_redirects=False,
            auto_decompress=decodes,
            proxy=self._forward_proxies.get(target.origin()),
            trace_request_ctx=connection,
        )
        try:
            return await request()
        except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError, aiohttp.ClientConnectionResetError):
            # llama.cpp closes a connection just after a stream, without saying that it will.
            if not (connection["is_reused"] and isinstance(body, bytes)):
                raise
        return await request()

    def open_websocket(
        self, url: str, headers: CIMultiDict[str], protocols: list[str]
    ) -> AbstractAsyncContextManager[aiohttp.ClientWebSocketResponse]:
        target = URL(url, encoded=True)
        return self._websockets.ws_connect(
            target,
            headers=headers,
            protocols=protocols,
            max_msg_size=self.max_message_bytes,
            proxy=self._forward_proxies.get(target.origin()),
        )

    async def close(self) -> None:
        for each in (self._session, self._websockets, self._connector):
            await each.close()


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


async def _refuse_redirects(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """`ws_connect` has no `allow_redirects`."""
    response = await send(request)
    if 300 <= response.status < 400:
        response.close()
        raise aiohttp.WSServerHandshakeError(request.request_info, (), status=502)
    return response


async def _note_reuse(_: aiohttp.ClientSession, context: SimpleNamespace, __: object) -> None:
    if context.trace_request_ctx is not None:
        context.trace_request_ctx["is_reused"] = True
