"""`inject`: stable and volatile text on a provider request."""

from collections.abc import Callable, Iterable, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

from llm_hygiene.injection.apis import ANTHROPIC, Api, ApiName, Json, api_named, lookup, parent_of
from llm_hygiene.injection.breakpoints import VolatileBlock, place_breakpoints
from llm_hygiene.injection.claude import needs_ledger
from llm_hygiene.injection.ledger import Ledger
from llm_hygiene.injection.placement import BLOCK, MESSAGE_BLOCK, Placement, Rows, append_texts
from llm_hygiene.injection.reading import read_messages
from llm_hygiene.injection.turns import end_of_input, find_tail, resumes_model_turn, written_by_user

Stable = str | Callable[[dict[str, Any]], str | None] | None


def inject(
    request: Mapping[str, Any],
    *,
    api: ApiName,
    stable: Stable = None,
    volatile: str | None = None,
    ledger: MutableMapping[str, Any] | None = None,
    keep_strings: bool = False,
) -> dict[str, Any]:
    """A new request with text added where it leaves the provider's prompt cache intact.

    `request` is not changed, and the result shares with it all that needed no change. Pass the client's
    own history each time, never an earlier result. Blank text adds nothing.

    Args:
        stable: Text for the end of every message that the user wrote, or a pure function of that message.
        volatile: Text that changes between requests. It goes last, behind the last cache breakpoint.
        ledger: One conversation's record, `{}` at first, updated in place and fit for JSON. With it, all
            that was sent is replayed where it was, and `volatile` is added only when it changed.
        keep_strings: Content that is a string stays one, for a chat template that takes no list of blocks.

    Raises:
        ValueError: The request or the ledger is malformed, or Claude's thinking needs a ledger.
    """
    return Injector(stable, ledger, keep_strings).apply(request, api_named(api), volatile)


@dataclass(frozen=True)
class Injector:
    stable: Stable
    ledger: MutableMapping[str, Any] | None
    keep_strings: bool
    #: Whether the ledger may see requests that are no part of its conversation.
    sees_other_requests: bool = False

    def apply(self, request: Mapping[str, Any], api: Api, volatile: str | None) -> Json:
        messages = read_messages(request, api)
        placement = Placement(request, api, keep_strings=self.keep_strings)
        end = end_of_input(messages)
        # A token resumes one request, which must come again as it was sent.
        is_resumed = bool(lookup(request, "resumption.token"))
        is_mid_turn = api is ANTHROPIC and not is_resumed and resumes_model_turn(messages)
        volatile = None if is_resumed else unless_blank(volatile, "volatile")

        # A stored conversation keeps what it was sent, and its requests do not tell a retry from a repeat.
        record = None
        if self.ledger is not None and not request.get("conversation"):
            inputs = messages if end == len(messages) else messages[:end]
            record = Ledger(self.ledger, inputs, parent_of(request), volatile)
            rows, unseen = record.rows, () if is_resumed else record.unseen
        elif volatile and needs_ledger(request, messages, api):
            raise ValueError(
                "volatile needs a ledger when Claude thinks: Anthropic refuses signed thinking whose prefix "
                "changed. Pass ledger={} and keep that dict for the whole conversation."
            )
        else:
            rows, unseen = [None] * (end + 1), range(end)
        self._add_stable(rows, messages, unseen, api, placement)

        # The tail's row, unless a later message has one already.
        tail_slot = find_tail(messages, api) + 1
        slot = next((slot for slot in range(end, tail_slot, -1) if rows[slot]), tail_slot)
        if volatile and not is_mid_turn and (not record or record.has_news):
            rows[slot] = placement.with_volatile(rows[slot], messages[slot - 1] if slot else None, volatile)

        result = dict(request)
        if any(rows):
            extended = result[api.messages_key] = append_texts(messages, api, rows)
            extended += messages[end:]
            block = None
            if (row := rows[slot]) and len(row) > 2 and not is_mid_turn:
                is_shared = row[0] not in (BLOCK, MESSAGE_BLOCK)
                block = VolatileBlock(slot - 1 + len(extended) - len(messages), is_shared)
            place_breakpoints(result, api, messages, block, replayed=record is not None)
        elif isinstance(request.get(api.messages_key), list | tuple):
            result[api.messages_key] = messages
        if record:
            record.save(puts_aside=self.sees_other_requests)
        return result

    def _add_stable(
        self, rows: Rows, messages: list[Json], indexes: Iterable[int], api: Api, placement: Placement
    ) -> None:
        if callable(self.stable):
            for index in written_by_user(messages, indexes, api):
                if text := unless_blank(self.stable(messages[index]), "the result of stable"):
                    rows[index + 1] = placement.stable_row(messages[index], text)
        elif text := unless_blank(self.stable, "stable"):
            others = placement.add_to_strings(rows, messages, indexes, text)
            for index in written_by_user(messages, others, api):
                rows[index + 1] = placement.stable_row(messages[index], text)


def unless_blank(text: object, name: str) -> str | None:
    if text is not None and not isinstance(text, str):
        raise TypeError(f"{name} must be a string or None, not {type(text).__name__}")
    return text if text and not text.isspace() else None
