"""Answers one request: refuses it, answers it here, or has it relayed."""

import asyncio
import logging
import os

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    REGISTRY,
    CollectorRegistry,
    Counter,
    Gauge,
    generate_latest,
    multiprocess,
)

from llm_hygiene._endpoints import Endpoint, endpoint_of
from llm_hygiene._exchange import Exchange
from llm_hygiene._native import __version__, error_body, model_of
from llm_hygiene._options import Api, Settings
from llm_hygiene._serve.client import UPSTREAM_ERRORS, Client, failure
from llm_hygiene._serve.config import Config
from llm_hygiene._serve.guard import Guard, Refusal
from llm_hygiene._serve.headers import encoded, end_to_end
from llm_hygiene._serve.relay import Relay, timeout
from llm_hygiene._serve.websocket import relay_websocket
from llm_hygiene.metrics import TurnCounters

HEALTH = "/hygiene/health"
METRICS = "/hygiene/metrics"
SHARED_METRICS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

logger = logging.getLogger("llm_hygiene.serve")


class Proxy:
    def __init__(self, config: Config, client: Client, on_loopback: bool) -> None:
        self._config = config
        self._client = client
        self._guard = Guard(config, on_loopback)
        self._settings: dict[tuple[int, str], Settings] = {}
        self._turns = TurnCounters()
        self._errors = Counter("llm_hygiene_errors", "Requests that were refused, or that failed.", ["code"])
        self._open = Gauge(
            "llm_hygiene_open_requests", "Requests being relayed.", multiprocess_mode="livesum"
        )
        self.open_requests = 0
        self.is_stopping = False

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        endpoint = endpoint_of(request.method, request.raw_path)
        api = endpoint.api if endpoint else _api_by_headers(request)
        path = request.path
        if refusal := self._guard.refusal(request, is_public=path == HEALTH):
            return self._refuse(api, refusal)
        if self.is_stopping:
            return self._refuse(api, Refusal(503, "stopping", "the proxy is shutting down"))
        if path == HEALTH:
            return web.json_response({"status": "ok", "version": __version__})
        if path == METRICS:
            return web.Response(body=_metrics(), headers={"content-type": CONTENT_TYPE_LATEST})

        relay = Relay(self._client, request)
        self.open_requests += 1
        self._open.inc()
        try:
            response = await self._forward(relay, request, endpoint, api)
            if isinstance(response, Refusal):
                return self._refuse(api, response)
            await response.write_eof()
        except (*UPSTREAM_ERRORS, ConnectionError) as error:
            return self._break_off(relay, request, api, error)
        finally:
            self.open_requests -= 1
            self._open.dec()
        return response

    async def _forward(
        self, relay: Relay, request: web.BaseRequest, endpoint: Endpoint | None, api: Api
    ) -> web.StreamResponse | Refusal:
        headers = end_to_end(request.headers)
        url = self._config.upstream.url_of(self._guard.swap_credentials(headers, request.raw_path, api))
        if request.method == "GET" and web.WebSocketResponse().can_prepare(request):
            return await relay_websocket(self._client, request, url, headers)
        if endpoint is None:
            _invite_body(request)
            return await relay.untouched(url, headers, request.content if request.body_exists else None)
        body = await self._read(request)
        if isinstance(body, Refusal):
            return body
        exchange = Exchange.open(self._settings_for(endpoint, body), endpoint, url, encoded(headers), body)
        return await (relay.filtered(exchange) if exchange else relay.untouched(url, headers, body))

    async def _read(self, request: web.BaseRequest) -> bytes | Refusal:
        limit = self._config.max_request_bytes
        too_large = Refusal(413, "request_too_large", f"the request is over max_request_bytes ({limit})")
        if (request.content_length or 0) > limit:
            return too_large
        _invite_body(request)
        chunks = []
        try:
            async with timeout(self._config.timeout):
                while chunk := await request.content.readany():
                    chunks.append(chunk)
                    if request.content.total_bytes > limit:
                        return too_large
        except asyncio.TimeoutError:
            return Refusal(408, "request_timeout", "the request's body did not arrive in time")
        return b"".join(chunks)

    def _settings_for(self, endpoint: Endpoint, body: bytes) -> Settings:
        model = (endpoint.model or model_of(body)) if self._config.models else None
        policy = self._config.policy_of(model)
        # A fallback's key goes in the header of the caller's API.
        key = id(policy), endpoint.api
        if key not in self._settings:
            self._settings[key] = policy.settings(endpoint.api, self._turns)
        return self._settings[key]

    def _break_off(
        self, relay: Relay, request: web.BaseRequest, api: Api, error: BaseException
    ) -> web.StreamResponse:
        if relay.is_abandoned:
            return web.Response()
        refusal = failure(error)
        logger.warning("%s: %s", self._config.upstream, refusal.message)
        response = self._refuse(api, refusal)
        if relay.response is None:
            return response
        # With no last chunk, the client cannot take the part for the whole.
        request.protocol.force_close()
        return relay.response

    def _refuse(self, api: Api, refusal: Refusal) -> web.Response:
        self._errors.labels(refusal.code).inc()
        response = web.Response(
            status=refusal.status, body=error_body(api, *refusal), content_type="application/json"
        )
        response.force_close()
        return response


def _api_by_headers(request: web.BaseRequest) -> Api:
    """Whose form of key and of error a request to any other path expects, such as one for the models."""
    if "anthropic-version" in request.headers:
        return "anthropic"
    if "x-goog-api-key" in request.headers:
        return "gemini"
    return "ollama" if request.path.startswith("/api/") else "openai-chat"


def _invite_body(request: web.BaseRequest) -> None:
    """curl asks before it sends a large body."""
    if request.headers.get("expect", "").lower() == "100-continue" and request.transport:
        request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")


def _metrics() -> bytes:
    if SHARED_METRICS_VARIABLE not in os.environ:
        return generate_latest(REGISTRY)
    registry = CollectorRegistry()
    multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry)
