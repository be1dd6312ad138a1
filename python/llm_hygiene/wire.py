"""Clean OpenAI and Anthropic responses, whole or streamed, with no I/O."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeVar, cast

from ._native import Hygiene, Turn, WireFilter, WireRequest

__all__ = ["MAX_EVENT_BYTES", "Api", "DeadTurnError", "StreamFilter", "clean_response"]

Api = Literal["openai-chat", "openai-responses", "anthropic"]
Json = Mapping[str, Any] | bytes
OnTurn = Callable[[Turn], object]
CallId = Callable[[str, int], str]
_Response = TypeVar("_Response", dict[str, Any], bytes)

MAX_EVENT_BYTES = WireFilter.MAX_EVENT_BYTES


class DeadTurnError(Exception):
    """The model wrote a tool call that cannot be run. `turn.dead_reason` says why."""

    def __init__(self, message: str, turn: Turn) -> None:
        super().__init__(message)
        self.turn = turn

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.turn)


class StreamFilter(WireFilter):
    """Filters the server-sent events of one response: bytes in, bytes out.

    `options` are `Hygiene`'s. `on_turn` is called with each `Turn`, `observe_only` reports without
    changing anything, and `call_id(name, position)` makes the id of a rescued call.
    """

    __slots__ = ()

    def __new__(
        cls,
        request: Json,
        *,
        api: Api,
        on_turn: OnTurn | None = None,
        observe_only: bool = False,
        call_id: CallId | None = None,
        **options: Any,
    ) -> StreamFilter:
        check_callbacks(on_turn=on_turn, call_id=call_id)
        return super().__new__(cls, _read_request(request, api, options), on_turn, observe_only, call_id)


def clean_response(
    request: Json,
    response: _Response,
    *,
    api: Api,
    on_turn: OnTurn | None = None,
    observe_only: bool = False,
    call_id: CallId | None = None,
    **options: Any,
) -> _Response:
    """Return the cleaned response, or `response` itself when it needs no change.

    Takes the options of `StreamFilter`. Raises `DeadTurnError` for a dead turn.
    """
    check_callbacks(on_turn=on_turn, call_id=call_id)
    body = _encode(response, "response")
    cleaned = clean_body(_read_request(request, api, options), body, on_turn, observe_only, call_id)
    if cleaned is None:
        return response
    return cast(_Response, json.loads(cleaned) if isinstance(response, Mapping) else cleaned)


def clean_body(
    request: WireRequest, body: bytes, on_turn: OnTurn | None, observe_only: bool, call_id: CallId | None
) -> bytes | None:
    """Return the changed body, if any."""
    cleaned, turns, error = request.clean(body, call_id)
    if on_turn is not None:
        for turn in turns:
            on_turn(turn)
    if observe_only:
        return None
    if error is not None:
        raise DeadTurnError(error, turns[-1])
    return cleaned


def check_callbacks(**callbacks: object) -> None:
    for name, callback in callbacks.items():
        if callback is not None and (not callable(callback) or inspect.iscoroutinefunction(callback)):
            raise TypeError(f"{name} must be a function that is not async, not {callback!r}")


def _read_request(request: Json, api: Api, options: dict[str, Any]) -> WireRequest:
    if isinstance(request, Mapping):
        # The messages can be large, and need not be JSON yet.
        request = {field: request[field] for field in WireRequest.FIELDS if field in request}
    return WireRequest(_encode(request, "request"), api, Hygiene(None, **options))


def _encode(value: Json, name: str) -> bytes:
    if isinstance(value, Mapping):
        return json.dumps(dict(value)).encode()
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    raise TypeError(f"the {name} must be a dict or JSON bytes, not {type(value).__name__}")
