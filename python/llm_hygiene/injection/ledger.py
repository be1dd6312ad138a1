"""The ledger: which of a request's messages were sent before, and with what.

It follows the latest history through edits. Where requests of several conversations may meet, as when a
sub-agent or a guardrail asks in between, a history that a request has little to do with is put aside until
another continues or repeats it.
"""

from collections.abc import MutableMapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from llm_hygiene._native import _align, _last_volatile
from llm_hygiene.injection.apis import Json
from llm_hygiene.injection.claude import holds_signed_thinking
from llm_hygiene.injection.placement import Rows
from llm_hygiene.injection.stored import DIGITS, VERSION, Contents, History, digest, fingerprints, load, save
from llm_hygiene.injection.turns import end_of_instructions, start_of_last_turn, start_of_turn

MAX_HISTORIES = 8
#: A model may say "ok" twice. It does not write a reply of this size again, letter for letter.
DISTINCTIVE_CHARS = 160


class _Match(NamedTuple):
    history: History
    score: int
    #: The history's rows, where their messages now are.
    rows: Rows
    unseen: Sequence[int]
    #: Whether the request has the history's last message, and more after it.
    continues: bool = False
    #: Whether the request is the history and more.
    is_extension: bool = False
    #: Whether the request is the history, or a beginning of it.
    is_repeat: bool = False


class Ledger:
    """A stored ledger, lined up with the messages of a new request. Only `save` changes the stored dict.

    `messages` has no prefill, since no later request repeats one where it was.
    """

    def __init__(
        self, stored: MutableMapping[str, Any], messages: list[Json], parent: str | None, volatile: str | None
    ) -> None:
        self._stored = stored
        self._contents = load(stored)
        self._messages = messages
        self._parent = parent
        self._volatile = digest(volatile)
        versions = {VERSION, *(history.version for history in self._contents.histories)}
        self._fingerprints = {version: fingerprints(messages, version) for version in versions}
        self._inherited = self._contents.inherited
        if parent and parent not in self._inherited:
            self._inherited = {**self._inherited, parent: self._held_by_new_response()}
        match = self._match = self._best_match()
        #: What was sent with each message. The caller adds what is new.
        self.rows: Rows = [*match.rows] if match else [None] * (len(messages) + 1)
        #: The indexes of the messages that no earlier request had.
        self.unseen = match.unseen if match else range(len(messages))

    @property
    def has_news(self) -> bool:
        """Whether the volatile text differs from the last one that the model will see anyway."""
        return self._is_news_after(self.rows)

    def _is_news_after(self, rows: Rows) -> bool:
        return self._volatile is not None and self._volatile != self._last_digest(rows, self._parent)

    def _last_digest(self, rows: Rows, parent: str | None) -> str | None:
        if text := _last_volatile(rows):
            return digest(text)
        return self._inherited.get(parent) if parent else None

    def _held_by_new_response(self) -> str | None:
        """In doubt nothing, since a text that is sent twice does less harm than one that is left out."""
        if self._contents.is_forked or not self._contents.histories:
            return None
        latest = self._contents.histories[0]
        return self._last_digest(latest.rows, latest.parent)

    def _best_match(self) -> _Match | None:
        best = None
        for age, history in enumerate(self._contents.histories):
            if history.parent != self._parent:
                continue
            match = self._line_up(history)
            if age == 0 and (match.is_repeat or match.is_extension):
                return match
            is_retry = match.is_repeat and not self._is_news_after(match.rows)
            if (age == 0 or is_retry or match.continues) and (not best or match.score > best.score):
                best = match
        return best

    def _line_up(self, history: History) -> _Match:
        old, new, messages = history.messages, self._fingerprints[history.version], self._messages
        has_news = self._is_news_after(history.rows)
        last_turn = start_of_last_turn(messages)
        if len(old) < len(new) and new.startswith(old):
            score = history.count + (len(messages) - last_turn if has_news else 0)
            unseen = range(history.count, len(messages))
            rows = history.rows + [None] * len(unseen)
            return _Match(history, score, rows, unseen, continues=True, is_extension=True)
        expects_turn = has_news and not _has_same_reply(old, new, messages, last_turn)
        # "go, ok, go" twice over is a retry, or a window that has slid.
        may_have_slid = old == new and expects_turn and history.version == VERSION
        if old.startswith(new) and not may_have_slid:
            return _Match(history, len(messages), history.rows[: len(messages) + 1], (), is_repeat=True)
        turn_before = start_of_turn(messages, last_turn)
        turns = (0 if _has_same_reply(old, new, messages, turn_before) else turn_before, last_turn)
        hints = (end_of_instructions(messages), turns, expects_turn)
        match = _Match(history, *_align(old, history.rows, new, *hints))
        return match._replace(is_repeat=old == new and not match.unseen)

    def save(self, *, puts_aside: bool) -> None:
        contents, match = self._contents, self._match
        if match and match.is_repeat and self.rows == match.rows:
            is_latest = match.history is contents.histories[0]
            if contents.inherited and not is_latest:
                save(self._stored, replace(contents, is_forked=True))
            if not is_latest or len(self._messages) < match.history.count:
                return  # A late retry must not erase the turns that came after it.
        current = History(self._fingerprints[VERSION], self.rows, self._parent)
        others = [
            history
            for history in contents.histories
            if not history.parent
            and (puts_aside or history is not contents.histories[0])
            and not self._supersedes(history)
            and (history.messages, history.parent) != (current.messages, current.parent)
        ]
        save(self._stored, Contents([current, *others][:MAX_HISTORIES], self._inherited, self._is_forked()))

    def _supersedes(self, history: History) -> bool:
        match = self._match
        if not match or match.history is not history:
            return False
        return match.continues or 2 * (len(self._messages) - len(match.unseen)) > history.count

    def _is_forked(self) -> bool:
        contents, match = self._contents, self._match
        if not contents.histories or self._inherited is not contents.inherited:
            return False
        latest = contents.histories[0]
        if match and match.history is latest:
            if match.continues:
                return False
            if match.is_repeat and len(self._messages) == latest.count:
                return contents.is_forked
        before = self._last_digest(latest.rows, latest.parent)
        return contents.is_forked or before != self._last_digest(self.rows, self._parent)


def _has_same_reply(old: str, new: str, messages: list[Json], turn: int) -> bool:
    """Whether the reply that starts `turn` is surely one of the old history's, and so not a new one."""
    reply = messages[turn : turn + 1]
    if not turn or not (len(repr(reply)) >= DISTINCTIVE_CHARS or holds_signed_thinking(reply)):
        return False
    return old.count(new[turn * DIGITS : (turn + 1) * DIGITS]) == 1
