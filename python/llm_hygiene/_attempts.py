"""The requests of one exchange: the first, the retries with their corrections, and then the fallbacks."""

from __future__ import annotations

from typing import NamedTuple

from . import _endpoints, _native
from ._endpoints import Endpoint
from ._headers import Headers, is_signed, with_length, without
from ._log import log_once, logger
from ._native import WireFilter, WireRequest
from ._options import Fallback, Settings

# All that another server may see of the first request's headers, since any other could be a credential.
_PORTABLE_HEADERS = (
    b"accept",
    b"accept-encoding",
    b"anthropic-beta",
    b"anthropic-version",
    b"content-type",
    b"user-agent",
)


class Outgoing(NamedTuple):
    url: str
    headers: Headers
    body: bytes


class Attempts:
    """`request` is the current attempt's, and `reading` is what the filter needs to know of it."""

    def __init__(self, settings: Settings, endpoint: Endpoint, first: Outgoing) -> None:
        self._settings = settings
        self._endpoint = endpoint
        self.request = self._first = first
        self.number = 0
        self._retries = 0 if settings.observe_only else settings.retries
        self._fallbacks = [] if settings.observe_only else list(settings.fallbacks)
        self._is_signed = bool(self._retries or self._fallbacks) and is_signed(first.headers)
        if self._is_signed and any(fallback.url is None for fallback in self._fallbacks):
            log_once("fallback_models are skipped for a signed request, whose model cannot be changed")
            self._fallbacks = [fallback for fallback in self._fallbacks if fallback.url]
        self.reading = self._read(settings.native, endpoint.model)

    def _read(self, settings: _native.WireSettings, model: str | None) -> WireRequest:
        return WireRequest(self.request.body, self._endpoint.api, settings, model, self.number, self.are_left)

    @property
    def are_left(self) -> bool:
        return bool(self._retries or self._fallbacks)

    def advance(self, dead: WireFilter | None) -> bool:
        """Move on after a dead turn, or after an attempt that gave no turn. Returns whether one is left."""
        if dead is None:
            # The same server would be as busy, or would refuse the same request.
            self._retries = 0
        if not self.are_left:
            return False
        self.number += 1
        if dead is not None and self._retries:
            self._retries -= 1
            if not self._is_signed:
                self.request = _with_body(self.request, dead._corrected(self.request.body))
            self.reading = self._read(self._settings.native, self._endpoint.model)
        else:
            fallback = self._fallbacks.pop(0)
            self.request = self._for_fallback(fallback)
            self.reading = self._read(self._settings.native_for_fallbacks, fallback.model)
        facts = self._endpoint.api, self.reading.model, self.number
        logger.info("retry: api=%s model=%.100r attempt=%d", *facts)
        return True

    def _for_fallback(self, fallback: Fallback) -> Outgoing:
        url, headers, body = self._first
        url = _endpoints.with_model(url, fallback.model)
        if fallback.url is not None:
            url = _endpoints.on_server(url, fallback.url)
            headers = [(key, value) for key, value in headers if key.lower() in _PORTABLE_HEADERS]
        own = [(key.lower().encode(), value.encode()) for key, value in fallback.headers.items()]
        headers = without(headers, *(key for key, _ in own)) + own
        return _with_body(Outgoing(url, headers, body), _native.with_model(body, fallback.model))


def _with_body(request: Outgoing, body: bytes | None) -> Outgoing:
    body = body or request.body
    # A server that honours the key would replay the dead turn.
    return Outgoing(request.url, with_length(without(request.headers, b"idempotency-key"), body), body)
