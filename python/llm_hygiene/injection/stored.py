"""The ledger's stored form, which docs/prompt-caching.md describes.

Stored ledgers outlive a release, so any change to that form or to the fingerprints needs a new `VERSION`.
Nothing that a stored ledger holds is changed in place, so a shallow copy of it is a fork.
"""

from collections.abc import Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any

from llm_hygiene._native import _are_rows, _fingerprints
from llm_hygiene.injection import ledger_v1
from llm_hygiene.injection.apis import Json
from llm_hygiene.injection.placement import PLACES, Rows
from llm_hygiene.injection.reading import as_plain

VERSION = 2
#: The length of one message's fingerprint.
DIGITS = 16


def fingerprints(values: list[Any], version: int = VERSION) -> str:
    return _fingerprints(values, as_plain) if version == VERSION else ledger_v1.fingerprints(values)


def digest(volatile: str | None) -> str | None:
    """Tells volatile texts apart, with or without the blank line that was sent ahead of them."""
    return fingerprints([volatile.lstrip("\n")]) if volatile else None


@dataclass(frozen=True)
class History:
    """The messages of one request, and what they were sent with."""

    messages: str
    rows: Rows
    #: The id of the stored response that they continue.
    parent: str | None = None
    #: The version of the fingerprints.
    version: int = VERSION

    @property
    def count(self) -> int:
        return len(self.rows) - 1


@dataclass(frozen=True)
class Contents:
    #: The latest comes first.
    histories: list[History] = field(default_factory=list)
    #: The digest of the last volatile text that each continued response is known to hold.
    inherited: Mapping[str, str | None] = field(default_factory=dict)
    #: Whether a response that has not been continued yet may answer another request than the latest.
    is_forked: bool = False


def load(stored: Mapping[str, Any]) -> Contents:
    if not isinstance(stored, MutableMapping):
        raise TypeError(f"ledger must be a dict, not {type(stored).__name__}; start a conversation with {{}}")
    if not stored:
        return Contents()
    version = stored.get("version")
    if version == 1:
        messages, rows = ledger_v1.read(stored)
        parent, volatile = stored.get("previous_response_id"), stored.get("inherited")
        history = _history({"version": 1, "messages": messages, "sent": rows, "parent": parent}, "ledger")
        if not isinstance(volatile, str | None):
            raise ValueError("ledger.inherited is damaged: it must be a string or null")
        return Contents([history], {parent: digest(volatile)} if parent else {})
    if version != VERSION:
        raise ValueError(
            f"ledger.version is {version!r}, but this release reads only versions 1 and {VERSION}; "
            "use the release that wrote the ledger, or start a new conversation with {}"
        )
    others, inherited = stored.get("others"), stored.get("inherited")
    if not isinstance(others, list) or not all(isinstance(other, Mapping) for other in others):
        raise ValueError("ledger.others is damaged: it must be a list of objects")
    if not isinstance(inherited, Mapping):
        raise ValueError("ledger.inherited is damaged: it must be an object")
    histories = [_history(other, f"ledger.others[{index}]") for index, other in enumerate(others)]
    return Contents([_history(stored, "ledger"), *histories], inherited, bool(stored.get("forked")))


def save(stored: MutableMapping[str, Any], contents: Contents) -> None:
    latest, *others = map(_as_json, contents.histories)
    stored.update(latest, others=others, inherited=contents.inherited, forked=contents.is_forked)
    stored.pop("previous_response_id", None)  # Version 1's name for the parent.


def _as_json(history: History) -> Json:
    return {
        "version": history.version,
        "messages": history.messages,
        "sent": history.rows,
        "parent": history.parent,
    }


def _history(stored: Mapping[str, Any], path: str) -> History:
    messages, rows, parent = stored.get("messages"), stored.get("sent"), stored.get("parent")
    if stored.get("version") not in (1, VERSION):
        raise ValueError(f"{path}.version is damaged: it must be 1 or {VERSION}")
    if not isinstance(messages, str) or len(messages) % DIGITS:
        raise ValueError(f"{path}.messages is damaged: it must have {DIGITS} digits for each message")
    if not isinstance(rows, list) or len(rows) != len(messages) // DIGITS + 1 or not _are_rows(rows, PLACES):
        raise ValueError(f"{path}.sent is damaged: it must hold the texts of each message, or null")
    if not isinstance(parent, str | None):
        raise ValueError(f"{path}.parent is damaged: it must be a string or null")
    return History(messages, rows, parent, stored["version"])
