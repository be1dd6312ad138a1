"""Filters `litellm.completion` and `acompletion`: outside LiteLLM's cache, and inside its router."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Callable, Generator
from types import ModuleType
from typing import Any, TypeVar

import litellm
from litellm.litellm_core_utils.streaming_handler import CustomStreamWrapper
from litellm.types.utils import ModelResponse

from .._clients.decoded import open_exchange
from .._dict_exchange import DictExchange, Event
from .._injection_hook import injected_request
from .._log import log_unfiltered
from .._options import Settings
from ._objects import LiteLLMCall, request_of, set_filtered
from ._streams import AsyncStream, SyncStream

# With these, a call only hands its work to further calls of `litellm.completion`, which are filtered.
_DELEGATING = ("fallbacks", "model_list", "acompletion")


def intercept(listed_settings: Callable[[], Settings | None]) -> None:
    """Also reaches a function that was imported by name before this module."""
    dispatch = sys.modules.get("litellm.chat_completions.dispatch")
    for name, intercepting in (("completion", _intercepting), ("acompletion", _intercepting_async)):
        target = f"_PYTHON_{name.upper()}"
        plain = getattr(dispatch, target, None) or getattr(litellm, name)
        filtering = functools.wraps(plain)(intercepting(plain, listed_settings))
        if hasattr(dispatch, target):
            setattr(dispatch, target, filtering)
        else:
            _rebind(plain, filtering)


def _rebind(plain: object, filtering: object) -> None:
    """For a LiteLLM whose functions have no indirection. Its own inner calls stay as they are."""
    for module_name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType) and not module_name.startswith("litellm."):
            names = object.__getattribute__(module, "__dict__")  # `vars` would load a lazy module.
            names.update({name: filtering for name, value in list(names.items()) if value is plain})


def _intercepting(plain: Callable[..., Any], listed: Callable[[], Settings | None]) -> Callable[..., Any]:
    def completion(*arguments: Any, **options: Any) -> Any:
        if (opened := _open(_Completion, plain, listed(), arguments, options)) is None:
            return plain(*arguments, **options)
        call, exchange = opened
        try:
            response = call.respond(exchange)
        except _OtherFormError:
            return call.response
        if call.streams:
            response = SyncStream(call, response).begun()
        set_filtered(call.arguments, True)
        return response

    return completion


def _intercepting_async(
    plain: Callable[..., Any], listed: Callable[[], Settings | None]
) -> Callable[..., Any]:
    async def acompletion(*arguments: Any, **options: Any) -> Any:
        if (opened := _open(_AsyncCompletion, plain, listed(), arguments, options)) is None:
            return await plain(*arguments, **options)
        call, exchange = opened
        try:
            response = await call.respond_async(exchange)
        except _OtherFormError:
            return call.response
        if call.streams:
            response = await AsyncStream(call, response).begun()
        set_filtered(call.arguments, True)
        return response

    return acompletion


class _OtherFormError(Exception):
    """Another callback has made a stream of a whole response, or the reverse."""


class _Completion(LiteLLMCall):
    def __init__(self, plain: Callable[..., Any], arguments: Event) -> None:
        super().__init__(arguments, bool(arguments.get("stream")) and not arguments.get("complete_response"))
        self._plain = plain
        self.request = request_of(arguments)

    def _call(self, request: Event, attempt: int) -> Any:
        changes = {field: value for field, value in request.items() if value is not self.request.get(field)}
        arguments = {**self.arguments, **changes}
        if attempt:
            # So that it is logged and billed as a call of its own.
            arguments.pop("litellm_logging_obj", None)
            arguments.pop("litellm_call_id", None)
        return self._plain(**arguments)

    def _receive(self, response: object) -> None:
        self.response = response
        if not isinstance(response, CustomStreamWrapper if self.streams else ModelResponse):
            log_unfiltered(
                f"LiteLLM returned a {type(response).__name__}, which only the proxy's hooks can read"
            )
            raise _OtherFormError

    def send(self, request: Event, attempt: int) -> Any:
        self._receive(self._call(request, attempt))
        return _chunks(self.response) if self.streams else self.response


class _AsyncCompletion(_Completion):
    async def send(self, request: Event, attempt: int) -> Any:
        self._receive(await self._call(request, attempt))
        return _chunks_async(self.response) if self.streams else self.response


_Kind = TypeVar("_Kind", bound=_Completion)


def _open(
    kind: type[_Kind],
    plain: Callable[..., Any],
    settings: Settings | None,
    positional: tuple[Any, ...],
    named: Event,
) -> tuple[_Kind, DictExchange] | None:
    if settings is None or any(named.get(name) for name in _DELEGATING):
        return None
    set_filtered(named, False)
    call = kind(plain, dict(zip(_parameters(plain), positional, strict=False), **named))
    request = injected_request(call.request, "openai-chat")
    exchange = open_exchange(settings, "openai-chat", request, call.streams)
    return None if exchange is None else (call, exchange)


@functools.cache
def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)


def _chunks(stream: Any) -> Generator[Any, None, None]:
    """LiteLLM bills a stream at its end, so one that is left after its last choice is read to there."""
    for chunk in stream:
        try:
            yield chunk
        except GeneratorExit:
            if _is_last(chunk):
                with contextlib.suppress(*LiteLLMCall.sdk_errors):
                    list(stream)
            elif hasattr(stream, "close"):
                stream.close()
            raise


async def _chunks_async(stream: Any) -> AsyncGenerator[Any, None]:
    async for chunk in stream:
        try:
            yield chunk
        except GeneratorExit:
            if _is_last(chunk):
                with contextlib.suppress(*LiteLLMCall.sdk_errors):
                    [_ async for _ in stream]
            elif hasattr(stream, "aclose"):
                await stream.aclose()
            raise


def _is_last(chunk: Any) -> bool:
    return any(choice.finish_reason for choice in chunk.choices)
