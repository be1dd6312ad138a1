"""Version 1 of the stored ledger, which knew a message by a checksum of its length and its two ends."""

from collections.abc import Mapping
from typing import Any
from zlib import crc32

from llm_hygiene.injection.apis import TEXT_TYPES, Json
from llm_hygiene.injection.placement import BLOCK, Rows

SAMPLED_CHARS = 128


def read(stored: Mapping[str, Any]) -> tuple[str, Rows]:
    """The checksums, spelled as fingerprints are, and the rows. Every text was a bare block."""
    checksums, sent = stored.get("messages"), stored.get("sent")
    if not isinstance(checksums, list) or not all(
        type(each) is int and 0 <= each < 1 << 32 for each in checksums
    ):
        raise ValueError("ledger.messages is damaged: it must be a list of integers")
    if not isinstance(sent, list) or not _are_in_order(sent, len(checksums)):
        raise ValueError("ledger.sent is damaged: it must list [index, stable, volatile...] in message order")
    rows: Rows = [None] * (len(checksums) + 1)
    for index, *texts in sent:
        rows[index + 1] = [BLOCK, *texts]
    return _spelled(checksums), rows


def fingerprints(messages: list[Json]) -> str:
    return _spelled([_checksum(message) for message in messages])


def _spelled(checksums: list[int]) -> str:
    return "".join([f"{checksum:016x}" for checksum in checksums])


def _are_in_order(sent: list[Any], message_count: int) -> bool:
    last = -2
    for row in sent:
        if type(row) is not list or len(row) < 2 or type(row[0]) is not int or row[0] <= last:
            return False
        last = row[0]
    return last < message_count


def _checksum(message: Json) -> int:
    if author := message.get("role"):
        call, content = message.get("tool_call_id"), message.get("content")
    else:
        author, call, content = message.get("type"), message.get("call_id"), message.get("output")
    text = _text_of(content)
    length = len(text)
    if length > 2 * SAMPLED_CHARS:
        text = text[:SAMPLED_CHARS] + text[-SAMPLED_CHARS:]
    return crc32(f"{author} {call or ''} {text}".encode("utf-8", "surrogatepass"), length)


def _text_of(content: object) -> str:
    if type(content) is not list:
        return content if isinstance(content, str) else ""
    text = ""
    for block in content:
        kind = block.get("type") if type(block) is dict else None
        if kind in TEXT_TYPES:
            text += f"{block.get('text')}"
        elif kind == "tool_result":
            text += f"{block.get('tool_use_id')}{_text_of(block.get('content'))}"
    return text
