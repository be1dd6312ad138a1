"""One request through all its attempts: when its response is held, sent, retried or refused.

Nothing here does I/O. Every client and server drives it in the same way:

    while True:
        try:
            with send(exchange.request) as response:
                exchange.start(response.status, response.headers)
                while exchange.is_reading:
                    chunk = next(response.chunks, None)
                    out(exchange.finish() if chunk is None else exchange.feed(chunk))
        except TransportError:
            if not exchange.fail():
                raise
        out(exchange.take())
        if not exchange.next_attempt():
            break

`out` sends `exchange.head` as soon as there is one, and then the bytes. No bytes come before it is set.
"""

from __future__ import annotations

import time
from typing import NamedTuple

from ._attempts import Attempts, Outgoing
from ._endpoints import Endpoint
from ._headers import DIGESTS, Headers, header, is_signed, with_length, without
from ._injection_hook import injected_body
from ._log import log_unfiltered
from ._native import WireFilter, error_body, with_calls
from ._options import Api, Body, Settings

Head = tuple[int, Headers]

HEADER_WAIT_SECONDS = 15.0
MAX_HELD_BYTES = 64 << 20

# The statuses with which servers report a call that they could not parse.
_REPORT_STATUSES = (400, 422, 424, 500)
_AWS_STREAM = b"application/vnd.amazon.eventstream"
_STREAM_TYPES: dict[Api, bytes] = {"ollama": b"application/x-ndjson", "bedrock": _AWS_STREAM}


def _stream_head(upstream: Head) -> Head:
    """A filtered stream has neither the upstream's length nor its digests."""
    status, headers = upstream
    return status, without(headers, b"content-length", *DIGESTS)


class _Ending(NamedTuple):
    """How a dead turn ends the response, if no later attempt does better."""

    filter: WireFilter
    head: Head
    body: bytes
    """What follows `head`."""
    rest: bytes | None
    """What ends a stream that is already going out. `None` if this turn was no stream."""


class Exchange:
    is_reading = False
    """Whether more of this attempt's body is wanted."""
    is_over = False
    """Whether the response is complete, once `take` has been called."""
    is_cut_short = False
    """Whether the end of this attempt's body has not been fed."""
    last_filter: WireFilter | None = None
    """The filter of the turn that ends the response."""

    @classmethod
    def open(
        cls, settings: Settings, endpoint: Endpoint, url: str, headers: Headers, body: bytes
    ) -> Exchange | None:
        """`None` for a request that is no model's, or that cannot be read."""
        if endpoint.is_invoke and b'"anthropic_version"' not in body:
            log_unfiltered("Bedrock's /invoke is read only for Anthropic's models")
            return None
        try:
            exchange = cls(settings, endpoint, Outgoing(url, headers, body))
        except ValueError as error:
            if header(headers, b"content-encoding") or b'"model"' in body or endpoint.model:
                log_unfiltered(str(error))
            return None
        # This comes first, since with injected text any request would look like a model's.
        if not exchange._attempts.reading.is_for_model:
            return None
        sent = injected_body(body, endpoint.api, headers)
        if endpoint.api == "openai-responses" and settings.unstored_calls and not is_signed(headers):
            sent = with_calls(sent, settings.unstored_calls.get) or sent
        if sent is body:
            return exchange
        return cls(settings, endpoint, Outgoing(url, with_length(headers, sent), sent))

    def __init__(
        self, settings: Settings, endpoint: Endpoint, first: Outgoing, *, decoded: bool = False
    ) -> None:
        self._settings = settings
        self._endpoint = endpoint
        self._is_decoded = decoded
        self._attempts = Attempts(settings, endpoint, first)
        # Only the first counts. A timeout in one thread may race a refusal in another.
        self._heads: list[Head] = []
        self._ready = bytearray()
        self._last_resort: _Ending | None = None
        # The attempt whose stream has gone out, and which the next one continues.
        self._continued: WireFilter | None = None
        self._has_next = False
        self._reset()

    def _reset(self) -> None:
        self._upstream: Head = (0, [])
        self._filter: WireFilter | None = None
        self._held = bytearray()
        # The body is read to its end before it is filtered.
        self._is_whole = False
        # What this attempt's filter returns goes out at once.
        self._is_flowing = False
        self._deadline: float | None = None

    @property
    def api(self) -> Api:
        return self._endpoint.api

    @property
    def request(self) -> Outgoing:
        """What to send for the current attempt."""
        return self._attempts.request

    @property
    def attempt(self) -> int:
        return self._attempts.number

    @property
    def head(self) -> Head | None:
        """The status and headers to send. `None` while the response is held."""
        return self._heads[0] if self._heads else None

    @property
    def timeout(self) -> float | None:
        """How long the driver may still wait for `head`, before it calls `release`."""
        deadline = self._deadline
        return None if deadline is None or self._heads else max(0.0, deadline - time.monotonic())

    @property
    def flowing_filter(self) -> WireFilter | None:
        """A filter that the driver may feed itself. Until it has ended, what it returns needs no `relay`."""
        return self._filter if self._is_flowing and not self._is_whole and not self._ready else None

    def release(self) -> None:
        """Stop holding a stream. It may be called while another thread feeds."""
        upstream = self._upstream
        if self._deadline is not None and upstream[0] == 200:
            self._deadline = 0.0
            self._heads.append(_stream_head(upstream))

    def start(self, status: int, headers: Headers) -> None:
        """The attempt's response begins. `headers` describe the body as it will be fed."""
        self._upstream = status, headers
        self.is_reading = self.is_cut_short = True
        is_encoded = header(headers, b"content-encoding") not in (b"", b"identity")
        if is_encoded and status == 200:
            log_unfiltered("it is compressed")
        content_type = header(headers, b"content-type")
        is_stream = status == 200 and self._is_stream(content_type)
        # Ollama sends only JSON, so this is an app's own `/api/chat`.
        is_foreign = self.api == "ollama" and content_type.startswith(b"text/")
        if is_encoded or is_foreign or (status != 200 and status not in _REPORT_STATUSES):
            return self._pass_over() if self.attempt else self._pass_on()
        if self._heads and status == 200 and not is_stream:
            return self._pass_over()
        self._is_whole = not is_stream
        as_stream = is_stream or (status != 200 and self._asks_for_stream)
        self._filter = self._settings.new_filter(self._attempts.reading, self._kind(as_stream))
        if self._continued is not None:
            self._filter._continue_from(self._continued)
        if self._settings.observe_only:
            self._pass_on()
        elif is_stream and not self._settings.holds_turn:
            self._deadline = time.monotonic() + HEADER_WAIT_SECONDS

    @property
    def _asks_for_stream(self) -> bool:
        streams = self._endpoint.streams
        return self._attempts.reading.streams if streams is None else streams

    def _is_stream(self, content_type: bytes) -> bool:
        if b"event-stream" in content_type or b"eventstream" in content_type or b"ndjson" in content_type:
            return True
        # Gemini's array is JSON, and so is Ollama's stream behind some proxies.
        return self._asks_for_stream and (b"json" not in content_type or self.api in ("gemini", "ollama"))

    def _kind(self, is_stream: bool) -> Body:
        if not is_stream:
            return "whole"
        return "events" if self._is_decoded else "aws-chunks" if self._endpoint.is_invoke else "stream"

    def _pass_on(self) -> None:
        self._heads.append(self._upstream)
        self._is_flowing = True

    def feed(self, data: bytes) -> bytes:
        """Takes the next bytes of the attempt's body, and returns those to send."""
        filter = self._filter
        if filter is None:
            return data if self._is_flowing else b""
        if self._is_whole:
            return self._collect(filter, data)
        out = filter.feed(data)
        if out is data and self._is_flowing and not filter.ended:
            return out
        return self.relay(filter, out)

    def finish(self) -> bytes:
        """The attempt's body has ended. Returns the bytes to send."""
        filter, self.is_cut_short = self._filter, False
        if filter is None:
            self._stop(has_next=False)
        elif self._is_whole:
            self._judge_whole(filter, bytes(self._held))
        else:
            return self.relay(filter, filter.finish())
        return self.take()

    def fail(self) -> bool:
        """The attempt could not be sent, or its body broke off. Returns whether the exchange goes on."""
        filter = self._filter
        if self._has_next or self.is_over:
            return True
        if filter is not None and not self._is_whole and self._may_retry(filter):
            self._retry_stream(filter)
        elif self.attempt and not self._is_flowing:
            self._pass_over()
        else:
            return False
        return True

    def take(self) -> bytes:
        """The bytes to send that no other call has returned."""
        if self._deadline == 0.0 and self.is_reading:
            self._flow()
        ready, self._ready = self._ready, bytearray()
        return bytes(ready)

    def next_attempt(self) -> bool:
        """Whether `request` is another attempt, to be sent now."""
        has_next, self._has_next = self._has_next, False
        return has_next

    def _stop(self, *, has_next: bool) -> None:
        self.is_reading, self.is_over, self._has_next = False, not has_next, has_next
        self._reset()

    def _flow(self) -> None:
        self._heads.append(_stream_head(self._upstream))
        self._ready += self._held
        self._held.clear()
        self._is_flowing, self._deadline = True, None

    def relay(self, filter: WireFilter, out: bytes) -> bytes:
        """Takes what the attempt's filter has returned, and returns the bytes to send."""
        if not self._is_flowing:
            self._held += out
            if self._is_due(filter):
                self._flow()
            out = b""
        if filter.ended:
            self._ready += out
            self._end_stream(filter)
        elif not self._ready:
            return out
        else:
            self._ready += out
        return self.take()

    def _is_due(self, filter: WireFilter) -> bool:
        """Whether a stream can be held no longer."""
        return (
            (filter.committed and not self._settings.holds_turn)
            or (filter._is_foreign and not self.attempt)
            or (self._deadline is not None and time.monotonic() >= self._deadline)
            or len(self._held) > MAX_HELD_BYTES
        )

    def _may_retry(self, filter: WireFilter) -> bool:
        return filter._wants_retry and (filter._can_continue or not self._is_flowing)

    def _end_stream(self, filter: WireFilter) -> None:
        if self._may_retry(filter):
            return self._retry_stream(filter)
        if self.attempt and not self._is_flowing and (filter._has_upstream_failed or filter.turn is None):
            return self._pass_over()
        if filter.error is not None:
            return self._end_with(self._stream_ending(filter))
        if not self._is_flowing:
            self._flow()
        self._accept(filter)
        if not self.is_cut_short:
            self._stop(has_next=False)

    def _stream_ending(self, filter: WireFilter) -> _Ending:
        rest = bytes(self._held) + filter._take_ending()
        if filter.error is not None:
            return _Ending(filter, self._refusal(filter.error, is_dead=filter.dead), filter.error, rest)
        return _Ending(filter, _stream_head(self._upstream), rest, rest)

    def _retry_stream(self, filter: WireFilter) -> None:
        if self._is_flowing:
            self._continued = filter
        self._retry(self._stream_ending(filter))

    def _retry(self, ending: _Ending) -> None:
        if ending.rest is not None or not self._heads:
            self._last_resort = ending
        if self._attempts.advance(ending.filter):
            self._stop(has_next=True)
        else:
            self._end_with(ending)

    def _pass_over(self) -> None:
        """A later attempt gave no turn."""
        if self._attempts.advance(None):
            self._stop(has_next=True)
        elif self._last_resort is not None:
            self._end_with(self._last_resort)

    def _end_with(self, ending: _Ending) -> None:
        self._heads.append(ending.head)
        if self._heads[0] is ending.head:
            self._ready += ending.body
        elif ending.rest is not None:
            self._ready += ending.rest
        elif self._last_resort is not None and self._last_resort is not ending:
            return self._end_with(self._last_resort)
        self._accept(ending.filter)
        self._stop(has_next=False)

    def _accept(self, filter: WireFilter) -> None:
        self.last_filter = filter
        if not self._settings.observe_only:
            for key, item in filter._take_unstored_calls():
                self._settings.unstored_calls.add(key, item)

    def _refusal(self, body: bytes, *, is_dead: bool) -> Head:
        headers = without(self._upstream[1], b"content-type", b"x-should-retry")
        headers.append((b"content-type", b"application/json"))
        # Where we have asked again ourselves, the SDK's own retries would multiply ours.
        if self.attempt or self._attempts.are_left or not is_dead:
            headers.append((b"x-should-retry", b"false"))
        return 502, with_length(headers, body)

    def _collect(self, filter: WireFilter, data: bytes) -> bytes:
        self._held += data
        if len(self._held) <= MAX_HELD_BYTES:
            return data if self._is_flowing else b""
        if self._is_flowing:
            self._filter, self._held = None, bytearray()
            return data
        message = f"the response is too large: the limit is {MAX_HELD_BYTES} bytes"
        body = error_body(self.api, 502, "response_too_large", message)
        self._end_with(_Ending(filter, self._refusal(body, is_dead=False), body, None))
        return self.take()

    def _judge_whole(self, filter: WireFilter, body: bytes) -> None:
        status, headers = self._upstream
        as_stream = status != 200 and self._asks_for_stream
        cleaned = filter._rescue_error(body) if as_stream else filter._clean(body)
        if self._settings.observe_only:
            return self._stop(has_next=False)
        if filter.error is not None:
            ending = _Ending(filter, self._refusal(filter.error, is_dead=filter.dead), filter.error, None)
        elif cleaned is None:
            ending = _Ending(filter, (status, headers), body, None)
        elif as_stream:
            kind = (
                _AWS_STREAM if self._endpoint.is_invoke else _STREAM_TYPES.get(self.api, b"text/event-stream")
            )
            headers = [*without(headers, b"content-type"), (b"content-type", kind)]
            ending = _Ending(filter, (200, with_length(headers, cleaned)), cleaned, cleaned)
        else:
            ending = _Ending(filter, (200, with_length(headers, cleaned)), cleaned, None)
        if filter._wants_retry:
            self._retry(ending)
        elif self.attempt and filter.turn is None:
            self._pass_over()
        else:
            self._end_with(ending)
