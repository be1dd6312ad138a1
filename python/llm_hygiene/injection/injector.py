"""`inject`: stable and volatile text on a provider request."""

from collections.abc import Callable, Iterable, Mapping, MutableMapping
from operator import itemgetter
from typing import Any

from llm_hygiene.injection.apis import ANTHROPIC, ApiName, Json, api_named
from llm_hygiene.injection.breakpoints import place_breakpoints
from llm_hygiene.injection.ledger import Ledger
from llm_hygiene.injection.placement import (
    Injection,
    append_texts,
    find_tail,
    uses_signed_thinking,
    written_by_user,
)
from llm_hygiene.injection.reading import read_messages

Stable = str | Callable[[dict[str, Any]], str | None] | None


def inject(
    request: Mapping[str, Any],
    *,
    api: ApiName,
    stable: Stable = None,
    volatile: str | None = None,
    ledger: MutableMapping[str, Any] | None = None,
) -> dict[str, Any]:
    """A new request with text added where it leaves the provider's prompt cache intact.

    `request` is not changed, and the result shares with it all that needed no change. Pass the client's
    own history each time, never an earlier result. Blank text adds nothing.

    Args:
        stable: Text for the end of every message that the user wrote, or a pure function of that message.
        volatile: Text that changes between requests. It goes last, behind the last cache breakpoint.
        ledger: One conversation's record, `{}` at first, updated in place and fit for JSON. With it, all
            that was sent is replayed where it was, and `volatile` is added only when it changed.

    Raises:
        ValueError: The request or the ledger is malformed, or Anthropic thinking needs a ledger.
    """
    layout = api_named(api)
    messages = read_messages(request, layout)
    volatile = _unless_blank(volatile, "volatile")

    # A stored conversation keeps what it was sent, and its requests do not tell a retry from a repeat.
    record = None if ledger is None or request.get("conversation") else Ledger(ledger, request, messages)
    if record:
        injections = record.sent + _stable_injections(messages, record.unseen, stable)
        injections.sort(key=itemgetter(0))
    elif volatile and layout is ANTHROPIC and uses_signed_thinking(request, messages):
        raise ValueError(
            "volatile needs a ledger when thinking is on: Anthropic refuses signed thinking whose prefix "
            "changed. Pass ledger={} and keep that dict for the whole conversation."
        )
    else:
        injections = _stable_injections(messages, range(len(messages)), stable)

    tail = find_tail(messages, layout)
    if volatile and tail is not None and (not record or record.is_news(volatile)):
        if injections and injections[-1][0] >= tail:
            injections[-1] = [*injections[-1], volatile]  # The stored ledger shares the old row.
        else:
            injections.append([tail, "", volatile])

    result = dict(request)
    if injections:
        extended = result[layout.messages_key] = append_texts(messages, layout, injections)
        index, _, *volatile_texts = injections[-1]
        ends_volatile = volatile_texts and tail is not None and index >= tail
        volatile_in = index + len(extended) - len(messages) if ends_volatile else None
        place_breakpoints(result, layout, volatile_in, replayed=record is not None)
    elif isinstance(request.get(layout.messages_key), list | tuple):
        result[layout.messages_key] = messages
    if record:
        record.save(injections)
    return result


def _stable_injections(messages: list[Json], indexes: Iterable[int], stable: Stable) -> list[Injection]:
    if not callable(stable):
        text = _unless_blank(stable, "stable")
        return [[index, text] for index in indexes if written_by_user(messages[index])] if text else []
    return [
        [index, text]
        for index in indexes
        if written_by_user(messages[index])
        and (text := _unless_blank(stable(messages[index]), "the result of stable"))
    ]


def _unless_blank(text: object, name: str) -> str | None:
    if text is not None and not isinstance(text, str):
        raise TypeError(f"{name} must be a string or None, not {type(text).__name__}")
    return text if text and not text.isspace() else None
