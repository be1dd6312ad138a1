"""In what form injected text joins a message.

Text joins an existing user or tool message wherever there is one. A message of its own could separate
calls from their results, end a prefill, or make a chat template render earlier turns differently.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from llm_hygiene._native import _share_row, _with_row, _with_rows
from llm_hygiene.injection.apis import BEDROCK, Api, Json, Path
from llm_hygiene.injection.claude import is_claude, model_of
from llm_hygiene.injection.reading import as_dict, read_blocks

#: `[place, stable text or "", volatile text, ...]`, with the texts as they are sent. Never changed in place.
Row = list[str]
#: What comes before the first message, then what each message gets. The ledger stores this list.
Rows = list[Row | None]

#: Blocks at the end of the message, or more of its string; the same in its last result, or in a new message.
PLACES = ("block", "string", "result block", "result string", "message block", "message string")
BLOCK, STRING, RESULT_BLOCK, RESULT_STRING, MESSAGE_BLOCK, MESSAGE_STRING = PLACES
#: Some chat templates join a message's blocks with nothing between them.
SEPARATOR = "\n\n"


class Placement:
    """Decides the form of new text. A row keeps that form, whichever model is asked later."""

    def __init__(self, request: Mapping[str, Any], api: Api, *, keep_strings: bool) -> None:
        self._api = api
        self._keeps_strings = (keep_strings and api.text_type is not None) or not api.takes_blocks
        self._is_claude = is_claude(request, api)
        # Other models' servers render text after a result as a user's turn, or refuse it. Nova takes it.
        self._enters_results = not self._is_claude and not (api is BEDROCK and "nova" in model_of(request))

    def stable_row(self, message: Json, text: str) -> Row:
        content = message.get(self._api.content_key)
        place = STRING if self._keeps_strings and not isinstance(content, list) else BLOCK
        return [place, self._set_apart(text, place) if content else text]

    def add_to_strings(
        self, rows: Rows, messages: list[Json], indexes: Iterable[int], text: str
    ) -> list[int]:
        """Gives `text` to each string that the user wrote. Returns the other messages that may be theirs."""
        row = self.stable_row({self._api.content_key: text}, text)
        return _share_row(messages, rows, indexes, row, self._api)

    def with_volatile(self, row: Row | None, message: Json | None, text: str) -> Row:
        """`row` and one more text. `message` is None for the row ahead of all messages."""
        if row:
            return [*row, self._set_apart(text, row[0])]
        field = message and self._api.carrier_field(message)
        if not message or not field:
            return [MESSAGE_STRING if self._keeps_strings else MESSAGE_BLOCK, "", text]
        if self._enters_results and self._api.last_result(message) is not None:
            place = RESULT_STRING if self._keeps_strings else RESULT_BLOCK
            return [place, "", SEPARATOR + text]
        content = message.get(field)
        place = STRING if self._keeps_strings and not isinstance(content, list) else BLOCK
        return [place, "", self._set_apart(text, place) if content else text]

    def _set_apart(self, text: str, place: str) -> str:
        return text if self._is_claude and place in (BLOCK, MESSAGE_BLOCK) else SEPARATOR + text


def append_texts(messages: list[Json], api: Api, rows: Rows) -> list[Json]:
    """The messages that have rows, with the texts at their ends or in user messages after them."""

    def own_message(row: Row) -> Json:
        return _with_row({"role": "user"}, api.content_key, row, api)

    def place_apart(index: int) -> list[Json]:
        message, row = messages[index], rows[index + 1] or []
        if row[0] in (RESULT_BLOCK, RESULT_STRING) and (result := api.last_result(message)) is not None:
            blocks = [*message["content"]]
            blocks[result] = _into_result(
                blocks[result], (api.messages_key, index, "content", result), row, api
            )
            return [{**message, "content": blocks}]
        if field := api.carrier_field(message):
            return [_with_row(message, field, row, api)]
        return [message, own_message(row)]

    extended = _with_rows(messages, rows, api, place_apart)
    return [own_message(rows[0]), *extended] if rows[0] else extended


def _into_result(block: Json, path: Path, row: Row, api: Api) -> Json:
    if api is BEDROCK:
        path = (*path, "toolResult")
    result = as_dict(block["toolResult"], path) if api is BEDROCK else block
    content = result.get("content")
    if content is not None and not isinstance(content, str):
        result = {**result, "content": read_blocks(content, (*path, "content"), api)}
    result = _with_row(result, "content", row, api)
    return {"toolResult": result} if api is BEDROCK else result
