"""When a response may go out, and when another model is tried, for the clients and the middleware alike.

Nothing here does I/O. A driver feeds the upstream's bytes to a `Gate` until it is ready, asks the
`Exchange` whether to fail over, and otherwise sends what the gate held and relays the rest.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable
from typing import Any, Literal

from ._native import Hygiene, WireFilter, WireRequest, error_body
from .wire import Api, CallId, DeadTurnError, OnTurn, check_callbacks, clean_body

Headers = list[tuple[bytes, bytes]]

HEADER_WAIT_SECONDS = 15.0
MAX_HELD_BYTES = 64 << 20

_ENDPOINTS: dict[str, Api] = {
    "/chat/completions": "openai-chat",
    "/responses": "openai-responses",
    "/v1/messages": "anthropic",
}
_DIGESTS = (b"etag", b"content-md5", b"content-digest", b"repr-digest", b"digest")
_EVENT_STREAM = b"text/event-stream"

logger = logging.getLogger("llm_hygiene")


def api_of(method: str, path: str) -> Api | None:
    if method == "POST":
        for suffix, api in _ENDPOINTS.items():
            if path.rstrip("/").endswith(suffix):
                return api
    return None


def header(headers: Headers, name: bytes) -> bytes:
    return next((value.lower() for key, value in headers if key.lower() == name), b"")


def without(headers: Headers, *names: bytes) -> Headers:
    return [(key, value) for key, value in headers if key.lower() not in names]


def with_length(headers: Headers, body: bytes) -> Headers:
    return [
        *without(headers, b"content-length", b"transfer-encoding"),
        (b"content-length", b"%d" % len(body)),
    ]


class Settings:
    """The options of a client or a middleware, checked when it is made."""

    def __init__(
        self,
        *,
        fallback_models: Iterable[str] = (),
        hold: Literal["payload", "turn"] = "payload",
        on_turn: OnTurn | None = None,
        observe_only: bool = False,
        call_id: CallId | None = None,
        **options: Any,
    ) -> None:
        self.fallback_models = tuple(fallback_models)
        if isinstance(fallback_models, str) or not all(isinstance(m, str) for m in self.fallback_models):
            raise TypeError(f"fallback_models must be a list of model names, not {fallback_models!r}")
        if hold not in ("payload", "turn"):
            raise ValueError(f'hold must be "payload" or "turn", not {hold!r}')
        check_callbacks(on_turn=on_turn, call_id=call_id)
        self.holds_turn = hold == "turn"
        self.on_turn = on_turn
        self.observe_only = observe_only
        self.call_id = call_id
        self.hygiene = Hygiene(None, **options)
        self.fallback_hygiene = Hygiene(None, **{**options, "starts_in_reasoning": False})

    def stream_filter(self, request: WireRequest) -> WireFilter:
        return WireFilter(request, self.on_turn, self.observe_only, self.call_id)


class Exchange:
    """One request, through all its attempts. `body` and `headers` are those of the current one."""

    def __init__(self, settings: Settings, api: Api, headers: Headers, body: bytes) -> None:
        self.settings = settings
        self.api = api
        self.headers = headers
        self.body = body
        self._fallbacks_used = 0

    def gate(self, status: int, headers: Headers) -> Gate | None:
        """The gate for this attempt's response, or `None` to pass it on untouched."""
        may_hold_generation = status == 400 and self.api == "openai-chat"
        if status != 200 and not may_hold_generation:
            return None
        hygiene = self.settings.fallback_hygiene if self._fallbacks_used else self.settings.hygiene
        try:
            request = WireRequest(self.body, self.api, hygiene)
        except ValueError as error:
            if status == 200:
                logger.warning("response passed unfiltered: %s", error)
            return None
        content_type = header(headers, b"content-type")
        if status == 200 and (
            _EVENT_STREAM in content_type or (b"json" not in content_type and self.streams)
        ):
            return Gate(self, status, headers, self.settings.stream_filter(request))
        return Gate(self, status, headers, WholeFilter(self, request, status))

    @property
    def streams(self) -> bool:
        return self._parse_body().get("stream") is True

    @property
    def has_spent_fallbacks(self) -> bool:
        return 0 < self._fallbacks_used == len(self.settings.fallback_models)

    def fail_over(self, gate: Gate) -> bool:
        """Move to the next model, if the gate holds a dead turn and one is left."""
        models = self.settings.fallback_models
        if gate.refusal is None or not gate.filter.dead or self._fallbacks_used == len(models):
            return False
        self.body = json.dumps({**self._parse_body(), "model": models[self._fallbacks_used]}).encode()
        # A server that honours the key would replay the dead turn.
        self.headers = with_length(without(self.headers, b"idempotency-key", *_DIGESTS), self.body)
        self._fallbacks_used += 1
        return True

    def _parse_body(self) -> dict[str, Any]:
        request: dict[str, Any] = json.loads(self.body.decode("utf-8-sig", "replace"))
        return request


class WholeFilter:
    """Gives a JSON response the interface of a stream filter."""

    committed = False

    def __init__(self, exchange: Exchange, request: WireRequest, status: int) -> None:
        self._exchange = exchange
        self._request = request
        self._status = status
        self._body = bytearray()
        self.ended = self.dead = self.is_changed = self.became_stream = False
        self.error: bytes | None = None

    def feed(self, data: bytes) -> bytes:
        observe_only = self._exchange.settings.observe_only
        if not self.ended:
            self._body += data
        if len(self._body) > MAX_HELD_BYTES:
            self.ended = True
            self._body.clear()
            if not observe_only:
                self._fail(
                    "response_too_large", f"the response is too large: the limit is {MAX_HELD_BYTES} bytes"
                )
        return data if observe_only else b""

    def finish(self) -> bytes:
        settings, body = self._exchange.settings, bytes(self._body)
        self.ended = True
        try:
            if self._status == 400 and self._exchange.streams:
                cleaned = self._rescue_as_stream(body)
            else:
                cleaned = clean_body(
                    self._request, body, settings.on_turn, settings.observe_only, settings.call_id
                )
        except DeadTurnError as error:
            self.dead = True
            self._fail("dead_turn", str(error))
            return b""
        self.is_changed = cleaned is not None
        return b"" if settings.observe_only else cleaned or body

    def _rescue_as_stream(self, error: bytes) -> bytes | None:
        """Groq's 400 holds the same error that it would send inside a stream."""
        sse = self._exchange.settings.stream_filter(self._request)
        events = sse.feed(b"data: " + b" ".join(error.splitlines()) + b"\n\n")
        self.became_stream = sse.turn is not None and sse.turn.outcome == "rescued"
        return events if self.became_stream else None

    def _fail(self, code: str, message: str) -> None:
        self.error = error_body(self._exchange.api, 502, code, message)


class Gate:
    """Holds back one attempt's response while it could still be replaced unseen."""

    def __init__(
        self, exchange: Exchange, status: int, headers: Headers, filter: WireFilter | WholeFilter
    ) -> None:
        self.filter = filter
        self._is_finished = False
        self._exchange = exchange
        self._status = status
        self._headers = headers
        self._held = bytearray()
        self._holds_turn = exchange.settings.holds_turn or isinstance(filter, WholeFilter)
        self._is_released = exchange.settings.observe_only

    @property
    def timeout(self) -> float | None:
        """How long the driver may wait for `is_ready`, before it calls `release`."""
        return None if self._holds_turn or self._is_released else HEADER_WAIT_SECONDS

    def release(self) -> None:
        """Give up the chance of a 502 or a failover."""
        self._is_released = True

    def relay(self, data: bytes | None) -> bytes:
        """Filter the next bytes of the upstream's body, or `None` at its end."""
        if data is not None:
            return self.filter.feed(data)
        self._is_finished = True
        return self.filter.finish()

    def take_in(self, data: bytes | None) -> None:
        """`relay`, but hold the result."""
        self._held += self.relay(data)
        if len(self._held) > MAX_HELD_BYTES:
            self.release()

    @property
    def is_ready(self) -> bool:
        return self._is_committed or self.filter.ended

    @property
    def _is_committed(self) -> bool:
        return self._is_released or (not self._holds_turn and self.filter.committed)

    @property
    def refusal(self) -> bytes | None:
        """The body of the 502 that replaces the response."""
        return None if self._is_committed else self.filter.error

    def head(self) -> tuple[int, Headers]:
        """The status and headers to send."""
        status, headers = self._status, self._headers
        if self._exchange.settings.observe_only:
            return status, headers
        if (refusal := self.refusal) is not None:
            headers = without(headers, b"content-type", b"x-should-retry", *_DIGESTS)
            headers.append((b"content-type", b"application/json"))
            if self._exchange.has_spent_fallbacks or not self.filter.dead:
                headers.append((b"x-should-retry", b"false"))
            return 502, with_length(headers, refusal)
        if not isinstance(self.filter, WholeFilter):
            return status, without(headers, b"content-length", *_DIGESTS)
        if not self.filter.is_changed:
            return status, headers
        if self.filter.became_stream:
            headers = [*without(headers, b"content-type"), (b"content-type", _EVENT_STREAM)]
        return 200, with_length(without(headers, *_DIGESTS), bytes(self._held))

    def take(self) -> bytes:
        """The bytes to send so far."""
        held, self._held = self._held, bytearray()
        return self.refusal or bytes(held)

    @property
    def is_over(self) -> bool:
        """Whether nothing more of the upstream's will go out."""
        return self._is_finished or self.filter.error is not None
