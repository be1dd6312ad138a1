"""What a client reads in a stream's events."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from llm_hygiene._cli.saved import Json

Channel = Literal["text", "reasoning"]


def by_choice(events: list[Json]) -> list[list[Json]]:
    """A stream for each choice of a Chat stream. Events of no choice, such as errors, end each."""
    streams: dict[str, list[Json]] = {}
    for event in events:
        for choice in _objects(event.get("choices")):
            streams.setdefault(str(choice.get("index") or 0), []).append(
                event | {"choices": [choice | {"index": 0}]}
            )
    shared = [event for event in events if not event.get("choices")]
    return [stream + shared for stream in streams.values()] if len(streams) > 1 else [events]


def joined(events: list[Json], channel: Channel) -> str:
    pieces = (piece for event in events for where, piece in _pieces(event) if where == channel)
    return "".join(piece for piece in pieces if isinstance(piece, str))


def _pieces(event: Json) -> Iterator[tuple[Channel, Any]]:
    match event:
        case {"choices": [{"delta": dict(delta)}]}:
            yield "text", delta.get("content")
            yield "reasoning", delta.get("reasoning_content") or delta.get("reasoning")
        case {"type": "response.output_text.delta", "delta": text}:
            yield "text", text
        case {
            "type": "response.reasoning_text.delta" | "response.reasoning_summary_text.delta",
            "delta": text,
        }:
            yield "reasoning", text
        case {"type": "content_block_delta", "delta": dict(delta)} | {"content_block": dict(delta)}:
            yield "text", delta.get("text")
            yield "reasoning", delta.get("thinking")
        case {"done": _, "message": dict(delta)}:
            yield "text", delta.get("content")
            yield "reasoning", delta.get("thinking")
        case {"candidates": [{"content": {"parts": parts}}, *_]}:
            for part in _objects(parts):
                yield "reasoning" if part.get("thought") else "text", part.get("text")
        case {"contentBlockDelta": {"delta": {"text": text}}}:
            yield "text", text
        case {"contentBlockDelta": {"delta": {"reasoningContent": {"text": text}}}}:
            yield "reasoning", text


def _objects(items: Any) -> list[Json]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
