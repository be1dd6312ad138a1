"""Injection into `{"info": ..., "parts": [...]}` messages, in place.

These messages have room for metadata, so a tag says which parts are ours. Items of any other shape
are left alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class TaggedSyntheticPartSpec:
    """A text to inject. `metadata_key` is its tag, and must stay the same for it to be found again."""

    text: str
    metadata_key: str
    extra_metadata: Mapping[str, Any] | None = None


def create_tagged_synthetic_part(spec: TaggedSyntheticPartSpec) -> dict[str, Any]:
    """A new text part that carries the tag. The tag overrides extra metadata of the same name."""
    metadata = {**(spec.extra_metadata or {}), spec.metadata_key: True}
    return {"type": "text", "synthetic": True, "text": spec.text, "metadata": metadata}


def is_tagged_part(part: object, metadata_key: str) -> bool:
    """Whether `part` is synthetic and carries the tag."""
    if not isinstance(part, Mapping) or part.get("synthetic") is not True:
        return False
    metadata = part.get("metadata")
    return isinstance(metadata, Mapping) and metadata.get(metadata_key) is True


def has_tagged_part(message: object, metadata_key: str) -> bool:
    """Whether at least one part of `message` is tagged."""
    return any(is_tagged_part(part, metadata_key) for part in _parts(message))


def is_volatile_tagged_message(message: object, metadata_key: str) -> bool:
    """Whether `message` has parts and all of them are tagged."""
    parts = _parts(message)
    return bool(parts) and all(is_tagged_part(part, metadata_key) for part in parts)


def append_tagged_synthetic_part(message: dict[str, Any], spec: TaggedSyntheticPartSpec) -> None:
    """Add a tagged part at the end of `message`. Later turns must add the same text to the same message."""
    message["parts"].append(create_tagged_synthetic_part(spec))


def strip_tagged_content(messages: list[Any], metadata_key: str) -> None:
    """Take out all tagged parts, and the messages that had no other part."""
    messages[:] = [message for message in messages if not is_volatile_tagged_message(message, metadata_key)]
    for message in messages:
        parts = _parts(message)
        parts[:] = [part for part in parts if not is_tagged_part(part, metadata_key)]


def append_trailing_volatile_message(
    messages: list[Any], info: Mapping[str, Any], spec: TaggedSyntheticPartSpec
) -> None:
    """Add a last message for text that changes. Strip the previous one first."""
    messages.append({"info": info, "parts": [create_tagged_synthetic_part(spec)]})


def _parts(message: object) -> list[Any]:
    parts = message.get("parts") if isinstance(message, Mapping) else None
    return parts if isinstance(parts, list) else []
