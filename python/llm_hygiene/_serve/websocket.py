"""Relays a WebSocket, such as a realtime API's, message by message and unfiltered."""

import asyncio
from contextlib import suppress

import aiohttp
from aiohttp import WSCloseCode, WSMsgType, web
from multidict import CIMultiDict

from llm_hygiene._endpoints import endpoint_of
from llm_hygiene._log import log_unfiltered
from llm_hygiene._serve.client import Client
from llm_hygiene._serve.guard import Refusal

Side = aiohttp.ClientWebSocketResponse | web.WebSocketResponse


async def relay_websocket(
    client: Client, request: web.BaseRequest, url: str, headers: CIMultiDict[str]
) -> web.StreamResponse | Refusal:
    if endpoint_of("POST", request.raw_path):
        # Clients of the Responses API fall back to HTTP on this status.
        return Refusal(426, "websocket_unfiltered", "this API is filtered only over HTTP")
    log_unfiltered("it is a WebSocket")
    offered = ",".join(headers.getall("sec-websocket-protocol", ())).replace(",", " ").split()
    headers = CIMultiDict(
        pair for pair in headers.items() if not pair[0].lower().startswith("sec-websocket-")
    )
    try:
        async with client.open_websocket(url, headers, offered) as upstream:
            agreed = [upstream.protocol] if upstream.protocol else []
            caller = web.WebSocketResponse(protocols=agreed, max_msg_size=client.max_message_bytes)
            await caller.prepare(request)
            await asyncio.gather(_carry(caller, upstream), _carry(upstream, caller))
            return caller
    except aiohttp.WSServerHandshakeError as error:
        return Refusal(
            error.status if error.status >= 400 else 502, "websocket_refused", "the upstream refused it"
        )


async def _carry(source: Side, sink: Side) -> None:
    code, reason = int(WSCloseCode.GOING_AWAY), ""
    with suppress(ConnectionError):
        while (message := await source.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
            await (sink.send_str if message.type is WSMsgType.TEXT else sink.send_bytes)(message.data)
        if message.type is WSMsgType.CLOSE:
            code, reason = message.data or WSCloseCode.OK, message.extra or ""
    await sink.close(code=code, message=reason.encode())
