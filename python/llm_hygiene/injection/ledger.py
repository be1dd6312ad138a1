"""The ledger: what one conversation has been sent, and on which messages.

docs/prompt-caching.md describes the stored form. Stored ledgers outlive a release, so any change to that
form or to `_fingerprint` needs a new `VERSION`.
"""

from collections.abc import Mapping, MutableMapping
from difflib import SequenceMatcher
from typing import Any
from zlib import crc32

from llm_hygiene.injection.apis import TEXT_TYPES, Json
from llm_hygiene.injection.placement import BEFORE_FIRST, Injection, end_of_input

VERSION = 1
#: Of a longer text only both ends and the length count, so that a huge one costs what a small one does.
SAMPLED_CHARS = 128


class Ledger:
    """A stored ledger, lined up with the messages of a new request. Only `save` changes the stored dict."""

    def __init__(self, stored: MutableMapping[str, Any], request: Mapping[str, Any], messages: list[Json]):
        messages = messages[: end_of_input(messages)]  # No later request repeats a prefill where it was.
        self._stored = stored
        self._known, self.sent = _load(stored)
        self._inherited: str | None = stored.get("inherited")
        self._previous_response_id = request.get("previous_response_id") or None
        if self._previous_response_id != stored.get("previous_response_id"):
            # The server now holds what was recorded; or, without an id, nothing at all.
            self._inherited = self._last_volatile() if self._previous_response_id else None
            self._known, self.sent = [], []

        self._is_earlier_request = False
        #: The indexes of the messages that no earlier request had.
        self.unseen: list[int] = []
        if not self._is_in_place(messages):
            self._follow_edit(messages)
        elif len(messages) < len(self._known):
            self._is_earlier_request = True
            self._known = self._known[: len(messages)]
            self.sent = [injection for injection in self.sent if injection[0] < len(messages)]
        else:
            self.unseen = list(range(len(self._known), len(messages)))
            self._known = self._known + [_fingerprint(messages[index]) for index in self.unseen]

    def _is_in_place(self, messages: list[Json]) -> bool:
        """Whether no message moved or changed, among those that decide the result and the latest two."""
        known = self._known
        shared = min(len(known), len(messages))
        watched = {injection[0] for injection in self.sent if 0 <= injection[0] < shared}
        watched.update([index for index in range(shared) if messages[index].get("role") == "user"])
        watched.update(range(shared)[-2:])
        return [known[index] for index in watched] == [_fingerprint(messages[index]) for index in watched]

    def _follow_edit(self, messages: list[Json]) -> None:
        fingerprints = [_fingerprint(message) for message in messages]
        moves = {BEFORE_FIRST: BEFORE_FIRST} | _align(self._known, fingerprints)
        self._known = fingerprints
        self.sent = [[moves[index], *texts] for index, *texts in self.sent if index in moves]
        self.unseen = sorted(set(range(len(messages))).difference(moves.values()))

    def _last_volatile(self) -> str | None:
        return next((texts[-1] for _, _, *texts in reversed(self.sent) if texts), self._inherited)

    def is_news(self, volatile: str) -> bool:
        """Whether `volatile` differs from the last value that the model will see anyway."""
        return volatile != self._last_volatile()

    def save(self, injections: list[Injection]) -> None:
        if self._is_earlier_request and injections == self.sent:
            return  # A late retry must not erase the turns that came after it.
        self._stored.update(
            version=VERSION,
            messages=self._known,
            sent=injections,
            previous_response_id=self._previous_response_id,
            inherited=self._inherited,
        )


def _load(stored: MutableMapping[str, Any]) -> tuple[list[int], list[Injection]]:
    if not isinstance(stored, MutableMapping):
        raise TypeError(f"ledger must be a dict, not {type(stored).__name__}; start a conversation with {{}}")
    if not stored:
        return [], []
    if stored.get("version") != VERSION:
        raise ValueError(
            f"ledger.version is {stored.get('version')!r}, but this release reads only version {VERSION}; "
            "use the release that wrote the ledger, or start a new conversation with {}"
        )
    known, sent = stored.get("messages"), stored.get("sent")
    if not isinstance(known, list) or not {int}.issuperset(map(type, known)):
        raise ValueError("ledger.messages is damaged: it must be a list of integers")
    if not isinstance(sent, list) or not _are_injections(sent, len(known)):
        raise ValueError("ledger.sent is damaged: it must list [index, stable, volatile...] in message order")
    return known, sent


def _are_injections(rows: list[Any], message_count: int) -> bool:
    last = BEFORE_FIRST - 1
    for row in rows:
        if type(row) is not list or len(row) < 2 or type(row[0]) is not int or row[0] <= last:
            return False
        last = row[0]
        for text in row[1:]:
            if not isinstance(text, str):
                return False
    return last < message_count


def _fingerprint(message: Json) -> int:
    """A checksum of a message's author, call ids and text.

    It leaves out what clients change without meaning to: breakpoints, key order, string or block form.
    """
    if author := message.get("role"):
        call, content = message.get("tool_call_id"), message.get("content")
    else:
        author, call, content = message.get("type"), message.get("call_id"), message.get("output")
    text = content if type(content) is str else _text_of(content)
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


def _align(old: list[int], new: list[int]) -> dict[int, int]:
    """Where each surviving message of an edited history is now."""
    in_place = {index: index for index, (was, now) in enumerate(zip(old, new, strict=False)) if was == now}
    if set(new).isdisjoint(was for index, was in enumerate(old) if index not in in_place):
        return in_place
    runs = SequenceMatcher(None, old, new).get_matching_blocks()
    moved = {run.a + step: run.b + step for run in runs for step in range(run.size)}
    # Identical messages can make either reading look right.
    return max(in_place, moved, key=_plausibility)


def _plausibility(moves: dict[int, int]) -> int:
    """A point for each message that is found, and another if its successor still follows it."""
    return sum(1 + (moves.get(old + 1) == new + 1) for old, new in moves.items())
