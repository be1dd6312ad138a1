"""Dicts to JSON and back, for callers that hold decoded requests, responses and events."""

from __future__ import annotations

import base64
import decimal
import json
from collections.abc import Iterable, Mapping
from typing import Any

# boto3 and google-genai hold blobs as bytes.
_BYTES_KEY = "$llm_hygiene.bytes"
# CPython refuses to make an `int` of more, since that takes quadratic time.
_MAX_INT_DIGITS = 4300


def _as_json(value: object) -> object:
    if isinstance(value, bytes | bytearray):
        return {_BYTES_KEY: base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_unset=True)
    if isinstance(value, Iterable) and iter(value) is not value:
        return list(value)
    # A request may hold anything in the fields that nobody reads, such as an SDK's "not given".
    return None


def _from_json(members: dict[str, Any]) -> object:
    return base64.b64decode(members[_BYTES_KEY]) if members.keys() == {_BYTES_KEY} else members


def _read_int(digits: str) -> int | decimal.Decimal:
    return int(digits) if len(digits) <= _MAX_INT_DIGITS else decimal.Decimal(digits)


_encoder = json.JSONEncoder(separators=(",", ":"), default=_as_json, skipkeys=True)


def encode(value: object, name: str) -> bytes:
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, Mapping):
        return _encoder.encode(value).encode()
    raise TypeError(f"the {name} must be a dict or JSON bytes, not {type(value).__name__}")


def decode(data: bytes, source: bytes = b"") -> dict[str, Any]:
    """`source` is the encoded dict that `data` was made from. Only where that held bytes can `data`."""
    hook = _from_json if _BYTES_KEY.encode() in source else None
    decoded: dict[str, Any] = json.loads(data, parse_int=_read_int, object_hook=hook)
    return decoded


class EventCodec:
    """Events to lines and back. An event that comes out as it went in is the same object."""

    _MAX_WAITING = 64

    def __init__(self) -> None:
        self._waiting: list[tuple[bytes, dict[str, Any]]] = []
        self._bytes_source = b""

    def line(self, event: dict[str, Any]) -> bytes:
        if not isinstance(event, Mapping):
            raise TypeError(f"an event must be a dict, not {type(event).__name__}")
        return _encoder.encode(event).encode() + b"\n"

    def events(
        self, out: bytes, line: bytes = b"", event: dict[str, Any] | None = None
    ) -> list[dict[str, Any]]:
        """The events in `out`, which came of feeding `event` as `line`."""
        if event is not None:
            if out is line:
                return [event]
            self._waiting = [*self._waiting[-self._MAX_WAITING :], (line, event)]
            if _BYTES_KEY.encode() in line:
                self._bytes_source = line
        return [self._event(sent) for sent in out.splitlines(keepends=True)]

    def _event(self, line: bytes) -> dict[str, Any]:
        for position, (known, event) in enumerate(self._waiting):
            if known == line:
                del self._waiting[: position + 1]
                return event
        return decode(line, self._bytes_source)
