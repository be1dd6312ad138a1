"""Sanitize the messages of the Claude Agent SDK. Its CLI runs the tools, so nothing can be rescued here."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from claude_agent_sdk import AssistantMessage, ContentBlock, Message, ResultMessage, StreamEvent, TextBlock

from ._native import Stream, sanitize_assistant_text, sanitize_stream

__all__ = ["sanitized"]

_BLOCK_ENDS = {"content_block_start", "content_block_stop", "message_start", "message_delta", "message_stop"}


async def sanitized(messages: AsyncIterable[Message], **options: Any) -> AsyncGenerator[Message, None]:
    """Yield `messages` with their partial events, assistant text and final result sanitized.

    Takes the options of `sanitize_assistant_text`. A clean message is yielded as it is, a changed one is
    a copy, and a text block that held nothing but markup is dropped.
    """
    sanitizer = _Sanitizer(options)
    try:
        async for message in messages:
            for cleaned in sanitizer.clean(message):
                yield cleaned
        for cleaned in sanitizer.flush_all():
            yield cleaned
    finally:
        if isinstance(messages, AsyncGenerator):
            await messages.aclose()


@dataclass
class _OpenBlock:
    stream: Stream
    last_delta: StreamEvent


class _Sanitizer:
    def __init__(self, options: dict[str, Any]) -> None:
        sanitize_stream(**options)  # Refuses bad options before the first message.
        self._options = options
        # Subagents stream side by side, each under the id of the tool call that started it.
        self._blocks: dict[str | None, _OpenBlock] = {}

    def clean(self, message: Message) -> Iterator[Message]:
        if isinstance(message, StreamEvent):
            yield from self._clean_event(message)
        elif isinstance(message, AssistantMessage):
            if any(isinstance(block, TextBlock) for block in message.content):
                yield from self._flush(message.parent_tool_use_id)
            yield self._clean_assistant(message)
        elif isinstance(message, ResultMessage):
            yield from self._flush(None)
            result = message.result and sanitize_assistant_text(message.result, **self._options)
            yield message if result == message.result else replace(message, result=result)
        else:
            yield message

    def flush_all(self) -> Iterator[Message]:
        for agent in list(self._blocks):
            yield from self._flush(agent)

    def _clean_event(self, message: StreamEvent) -> Iterator[Message]:
        agent, delta = message.parent_tool_use_id, message.event.get("delta") or {}
        if message.event.get("type") in _BLOCK_ENDS:
            yield from self._flush(agent)
        if delta.get("type") != "text_delta":
            yield message
            return
        if (block := self._blocks.get(agent)) is None:
            block = self._blocks[agent] = _OpenBlock(sanitize_stream(**self._options), message)
        block.last_delta = message
        shown = block.stream.feed(delta["text"])
        yield message if shown == delta["text"] else _with_text(message, shown)

    def _flush(self, agent: str | None) -> Iterator[Message]:
        if (block := self._blocks.pop(agent, None)) and (rest := block.stream.finish().text):
            yield _with_text(block.last_delta, rest)

    def _clean_assistant(self, message: AssistantMessage) -> AssistantMessage:
        content: list[ContentBlock] = []
        for block in message.content:
            if not isinstance(block, TextBlock):
                content.append(block)
                continue
            text = sanitize_assistant_text(block.text, **self._options)
            if text.strip() or text == block.text:
                content.append(replace(block, text=text))
        return message if content == message.content else replace(message, content=content)


def _with_text(message: StreamEvent, text: str) -> StreamEvent:
    return replace(message, event={**message.event, "delta": {**message.event["delta"], "text": text}})
