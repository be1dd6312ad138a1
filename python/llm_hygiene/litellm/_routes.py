"""The proxy's routes that become no chat call, such as `/v1/messages` to a server that speaks it.

The hooks run after the router, so nothing is asked again here: a dead turn is an error.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any

from litellm.types.llms.base import BaseLiteLLMOpenAIResponseObject

from .. import _codec
from .._clients.decoded import open_exchange
from .._dict_exchange import Event
from .._endpoints import endpoint_of
from .._native import WireRequest
from .._options import Api, Settings
from ._objects import LiteLLMCall, is_filtered, request_of


async def cleaned(settings: Settings, data: Mapping[str, Any], response: Any) -> Any:
    api = _api(data)
    is_whole = isinstance(response, dict) or hasattr(response, "model_dump")
    exchange = open_exchange(settings, api, request_of(data), False) if api and is_whole else None
    if api is None or exchange is None:
        return response
    return await _Answered(data, api, response, False).respond_async(exchange)


async def cleaned_stream(
    settings: Settings, data: Mapping[str, Any], stream: Any
) -> AsyncGenerator[Any, None]:
    items = aiter(stream)
    if (first := await anext(items, None)) is None:
        return
    items = _with_first(first, items)
    if api := _api(data):
        if isinstance(first, bytes | str):
            items = _cleaned_bytes(settings, api, request_of(data), items)
        elif exchange := open_exchange(settings, api, request_of(data), True):
            items = await _Answered(data, api, items, True).respond_async(exchange)
    async for item in items:
        yield item


def _api(data: Mapping[str, Any]) -> Api | None:
    """`None` if there is nothing to filter."""
    if is_filtered(data):
        return None
    request = data.get("proxy_server_request") or {}
    if endpoint := endpoint_of(request.get("method", "POST"), str(request.get("url", ""))):
        return endpoint.api
    return "openai-chat" if not request and "messages" in data else None


async def _with_first(first: Any, rest: AsyncIterator[Any]) -> AsyncGenerator[Any, None]:
    yield first
    async for item in rest:
        yield item


async def _cleaned_bytes(
    settings: Settings, api: Api, request: Event, chunks: AsyncIterator[bytes | str]
) -> AsyncGenerator[bytes, None]:
    stream = settings.new_filter(
        WireRequest(_codec.encode(request, "request"), api, settings.native), "stream"
    )
    async for chunk in chunks:
        if out := stream.feed(chunk.encode() if isinstance(chunk, str) else chunk):
            yield out
    if out := stream.finish():
        yield out


class _Answered(LiteLLMCall):
    """A call that LiteLLM has already made."""

    def __init__(self, data: Mapping[str, Any], api: Api, response: Any, streams: bool) -> None:
        super().__init__(data, streams)
        self._api = api
        self.response = response

    async def send(self, request: Event, attempt: int) -> Any:
        return self.response

    def _build(self, event: Event, last_item: Any) -> Any:
        if self._api == "openai-chat":
            return super()._build(event, last_item)
        return (BaseLiteLLMOpenAIResponseObject if self.streams else type(last_item))(**event)
