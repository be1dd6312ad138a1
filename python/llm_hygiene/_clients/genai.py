"""google-genai, filtered above its transports: it may use httpx, aiohttp or requests, as it sees fit."""

from __future__ import annotations

import asyncio
import functools
import json
import sys
from collections.abc import Callable, Mapping
from typing import Any

from .._dict_exchange import Event, ServerError
from .._endpoints import endpoint_of, with_model
from .._injection_hook import injected_request
from .._options import Settings
from ..wire import DeadTurnError
from .decoded import Call, open_exchange, refuse_other_servers

# Before it, these methods returned other types.
_OLDEST = (1, 24)
_TRANSPORT_ERRORS = {
    "httpx": "TransportError",
    "httpx2": "TransportError",
    "aiohttp": "ClientError",
    "requests": "RequestException",
}


def filtered(client: Any, settings: Settings) -> object:
    """A client and its `aio` are filtered together, whichever is given."""
    version = sys.modules["google.genai"].__version__
    if tuple(map(int, version.split(".")[:2])) < _OLDEST:
        raise TypeError(
            f"llm_hygiene.wrap needs google-genai {_OLDEST[0]}.{_OLDEST[1]} or later, not {version}"
        )
    refuse_other_servers(settings, "google-genai")
    api_client = client._api_client
    for name in ("request", "request_streamed", "async_request", "async_request_streamed"):
        plain = functools.partial(getattr(type(api_client), name), api_client)
        setattr(api_client, name, functools.partial(_request, settings, plain, name.startswith("async")))
    return client


def _request(
    settings: Settings,
    plain: Callable[..., Any],
    is_async: bool,
    /,
    http_method: str,
    path: str,
    request_dict: Event,
    *arguments: Any,
    **options: Any,
) -> Any:
    def send(path: str, request: Event) -> Any:
        return plain(http_method, path, request, *arguments, **options)

    endpoint = endpoint_of(http_method.upper(), f"/{path}")
    if endpoint is None or endpoint.api != "gemini":
        return send(path, request_dict)
    streams = bool(endpoint.streams)
    request = injected_request({**request_dict, "model": endpoint.model}, "gemini")
    exchange = open_exchange(settings, "gemini", request, streams)
    if exchange is None:
        return send(path, request_dict)
    call = _GenerateContent(send, path, endpoint.model, streams)
    return call.respond_async(exchange) if is_async else call.respond(exchange)


class _GenerateContent(Call):
    def __init__(
        self, send: Callable[[str, Event], Any], path: str, model: str | None, streams: bool
    ) -> None:
        super().__init__(streams)
        self._send = send
        self._path = path
        self._model = model
        self._sdk = sys.modules["google.genai"]
        broken = [
            getattr(sys.modules[name], kind)
            for name, kind in _TRANSPORT_ERRORS.items()
            if name in sys.modules
        ]
        self.sdk_errors = self._sdk.errors.APIError, asyncio.TimeoutError, *broken

    def send(self, request: Event, attempt: int) -> Any:
        body = dict(request)
        model = body.pop("model")
        return self._send(
            self._path if model == self._model else with_model(f"/{self._path}", model)[1:], body
        )

    def decode(self, item: Any) -> Event:
        return json.loads(item.body or "{}")  # type: ignore[no-any-return]

    def encode(self, event: Event, last_item: Any) -> Any:
        return self._sdk.types.HttpResponse(headers=last_item and last_item.headers, body=json.dumps(event))

    def error_body(self, error: Any) -> Mapping[str, Any] | None:
        details = getattr(error, "details", None)
        return details if isinstance(details, dict) else None

    def sdk_error(self, error: DeadTurnError | ServerError) -> Exception:
        dead = {"error": {"code": 502, "message": str(error), "status": "UNAVAILABLE"}}
        body = error.body if isinstance(error, ServerError) else dead
        return self._sdk.errors.ServerError(502, body, None)  # type: ignore[no-any-return]
