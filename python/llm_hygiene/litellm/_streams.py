"""What a filtered call returns in place of LiteLLM's stream. Only its chunks differ."""

from __future__ import annotations

import asyncio
import contextlib
from typing import Any

from litellm.exceptions import APIError, MidStreamFallbackError
from litellm.litellm_core_utils.streaming_handler import CustomStreamWrapper

from .._dict_exchange import ServerError
from ..wire import DeadTurnError
from ._objects import LiteLLMCall

_END = object()


class _Relay:
    """The chunks of a stream whose first step has been taken ahead of the caller.

    So a turn that is dead before any output fails the call itself, where LiteLLM's fallbacks catch it.
    """

    def __init__(self, call: LiteLLMCall, chunks: Any) -> None:
        self.call = call
        self.chunks = chunks
        self.ahead: list[Any] = []
        # All that has gone out, for as long as it is only text.
        self._text: list[str] | None = []

    def begin(self, error: Exception) -> None:
        if _is_ours(error):
            raise error
        self.ahead.append(error)

    def sent(self, chunk: Any) -> Any:
        if isinstance(chunk, Exception):
            raise chunk
        for choice in getattr(chunk, "choices", ()):
            if choice.delta.tool_calls or getattr(choice.delta, "reasoning_content", None):
                self._text = None
            elif self._text is not None and choice.delta.content:
                self._text.append(choice.delta.content)
        return chunk

    def failure(self, error: APIError) -> Exception:
        """A router can be set to continue a stream of text with another model."""
        if not _is_ours(error) or not self._text:
            return error
        message, text = str(error.__cause__), "".join(self._text)
        failure = MidStreamFallbackError(
            message, error.model or "", error.llm_provider or "", error, generated_content=text
        )
        failure.__cause__ = error.__cause__
        return failure


def _is_ours(error: Exception) -> bool:
    return isinstance(error.__cause__, DeadTurnError | ServerError)


class _Stream(CustomStreamWrapper):
    """All attributes but `_OWN` are those of the latest attempt's stream."""

    _relay: _Relay

    def __init__(self, call: LiteLLMCall, chunks: Any) -> None:
        object.__setattr__(self, "_relay", _Relay(call, chunks))

    def __getattribute__(self, name: str) -> Any:
        if name in _OWN:
            return object.__getattribute__(self, name)
        # The stream has begun. A router that found this set would send the request again.
        return None if name == "make_call" else getattr(self._relay.call.response, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._relay.call.response, name, value)

    def __del__(self) -> None:
        """The stream that this stands for cleans up after itself."""


_OWN = frozenset({"__class__", "__iter__", "__next__", "__aiter__", "__anext__", "_relay", "begun"})


class SyncStream(_Stream):
    def begun(self) -> SyncStream:
        try:
            self._relay.ahead.append(next(self._relay.chunks, _END))
        except Exception as error:
            self._relay.begin(error)
        return self

    def __next__(self) -> Any:
        relay = self._relay
        try:
            chunk = relay.ahead.pop() if relay.ahead else next(relay.chunks)
        except APIError as error:
            raise relay.failure(error)  # noqa: B904 (It keeps the cause that it has.)
        if chunk is _END:
            raise StopIteration
        return relay.sent(chunk)

    async def __anext__(self) -> Any:
        if (chunk := await asyncio.to_thread(next, self, _END)) is _END:
            raise StopAsyncIteration
        return chunk


class AsyncStream(_Stream):
    async def begun(self) -> AsyncStream:
        try:
            self._relay.ahead.append(await anext(self._relay.chunks, _END))
        except Exception as error:
            self._relay.begin(error)
        except asyncio.CancelledError:
            # The caller never gets the stream, and so cannot close it.
            with contextlib.suppress(AttributeError):
                await self._relay.call.response.aclose()
            raise
        return self

    async def __anext__(self) -> Any:
        relay = self._relay
        try:
            chunk = relay.ahead.pop() if relay.ahead else await anext(relay.chunks)
        except APIError as error:
            raise relay.failure(error)  # noqa: B904
        if chunk is _END:
            raise StopAsyncIteration
        return relay.sent(chunk)

    def __next__(self) -> Any:
        raise TypeError("the stream of acompletion must be read with `async for`")
