"""Dicts to JSON and back, for callers that hold decoded requests, responses and events."""

from __future__ import annotations

import base64
import decimal
import json
import os
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from ._native import dump_json

# boto3 and google-genai hold blobs as bytes.
# The key is random, so that no model's arguments can pass for them.
_BYTES_KEY = f"bytes-{os.urandom(8).hex()}"
# CPython refuses to make an `int` of more, since that takes quadratic time.
_MAX_INT_DIGITS = 4300


def _as_json(value: object) -> object:
    if isinstance(value, bytes | bytearray):
        return {_BYTES_KEY: base64.b64encode(value).decode()}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, decimal.Decimal):
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, type):
        return None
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


_DECODER = json.JSONDecoder(parse_int=_read_int)
_BYTES_DECODER = json.JSONDecoder(parse_int=_read_int, object_hook=_from_json)


def encode(value: object, name: str) -> bytes:
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, Mapping):
        return dump_json(value, _as_json, b"")
    raise TypeError(f"the {name} must be a dict or JSON bytes, not {type(value).__name__}")


def decode(data: bytes, source: bytes = b"") -> dict[str, Any]:
    """`source` is the encoded dict that `data` was made from. Only where that held bytes can `data`."""
    decoder = _BYTES_DECODER if _BYTES_KEY.encode() in source else _DECODER
    decoded: dict[str, Any] = decoder.decode(data.decode())
    return decoded


class EventCodec:
    """Events to lines and back. An event that comes out as it went in is the same object."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[bytes, dict[str, Any]]] = deque(maxlen=64)
        self._bytes_source = b""

    def line(self, event: dict[str, Any]) -> bytes:
        if type(event) is not dict and not isinstance(event, Mapping):
            raise TypeError(f"an event must be a dict, not {type(event).__name__}")
        return dump_json(event, _as_json, b"\n")

    def events(
        self, out: bytes, line: bytes = b"", event: dict[str, Any] | None = None
    ) -> list[dict[str, Any]]:
        """The events in `out`, which came of feeding `event` as `line`."""
        if event is not None:
            if out is line:
                return [event]
            self._waiting.append((line, event))
            if _BYTES_KEY.encode() in line:
                self._bytes_source = line
        return [self._event(sent) for sent in out.splitlines(keepends=True)]

    def _event(self, line: bytes) -> dict[str, Any]:
        for position, (known, event) in enumerate(self._waiting):
            if known == line:
                for _ in range(position + 1):
                    self._waiting.popleft()
                return event
        return decode(line, self._bytes_source)
