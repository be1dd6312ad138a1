"""Saved responses and streams: finding one in a file or a log line, and telling its API."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from typing import Any

from llm_hygiene._cli.files import InputError, parse_json
from llm_hygiene.wire import Api

Json = dict[str, Any]

#: What `curl -i` writes ahead of the body.
HTTP_HEADS = re.compile(r"(?:HTTP/[\d.]+ \d{3}.*\n(?:.+\n)*\n)*")
#: Server-sent events start with a field or a comment, and a JSON object soon follows.
SSE_START = re.compile(r"\s*(?:(?:event:|id:|retry:|:).*\n\s*)*data: ?\{")
SSE_DATA = re.compile(r"^[^\S\n]*data: ?(\{.*)", re.MULTILINE)
#: How a response or a stream starts, even if it is damaged and so is no JSON.
RESPONSE_START = re.compile(
    r'\s*(?:HTTP/|event:|data:|[{:]).{0,1000}?"(?:object": ?"(?:chat\.completion|response)'
    r'|type": ?"message(?:_start)?"|(?:choices|candidates)": ?\[\s*\{)',
    re.DOTALL,
)
ANTHROPIC_EVENTS = (
    "message_start",
    "message_delta",
    "message_stop",
    "content_block_start",
    "content_block_delta",
    "content_block_stop",
)
BEDROCK_EVENTS = {"messageStart", "messageStop", "contentBlockStart", "contentBlockDelta", "contentBlockStop"}


@dataclass(frozen=True)
class Saved:
    api: Api
    #: A whole response, or the events of a stream.
    response: Json | list[Json]
    request: Json | None = None

    @property
    def bodies(self) -> list[Json]:
        return self.response if isinstance(self.response, list) else [self.response]


def find_in_text(text: str) -> Saved | None:
    """The response or stream that a file holds. None if it is anything else, such as a model's own JSON."""
    try:
        document = read_document(text, "the response")
    except InputError:
        if RESPONSE_START.match(text):
            raise
        return None
    return find(document)


def read_document(text: str, name: str) -> Any:
    """The JSON in `text`; or a list of events, if it holds server-sent events or lines of JSON."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if heads := HTTP_HEADS.match(text):
        text = text[heads.end() :]
    if SSE_START.match(text):
        return _read_lines(SSE_DATA.findall(text), name)
    try:
        return parse_json(text, name)
    except InputError:
        lines = [line for line in text.split("\n") if line.strip()]
        if (
            len(lines) < 2
            or not all(line.lstrip().startswith("{") for line in lines)
            or not _is_json(lines[0])
        ):
            raise
        return _read_lines(lines, name)


def find(document: Any) -> Saved | None:
    """The response in `document`, which is one alone or `{"request": ..., "response": ...}`."""
    request = None
    if _is_exchange(document):
        request, document = (
            _body(document.get("request"), "the request"),
            _body(document["response"], "the response"),
        )
    request = request if isinstance(request, dict) else None
    if isinstance(document, dict):
        document = [document] if _is_event(document) else document
    elif not isinstance(document, list) or not all(isinstance(event, dict) for event in document):
        return None
    elif any(_is_exchange(item) and find(item) for item in document) or _are_whole_responses(document):
        raise InputError("it holds a list of responses; `scan` reads them, one on each line (jq -c '.[]')")
    bodies = document if isinstance(document, list) else [document]
    api = next(filter(None, map(_api_of, bodies)), None) or _api_of_error(bodies, request)
    return None if api is None else Saved(api, document, request)


def _is_exchange(document: Any) -> bool:
    return isinstance(document, dict) and "response" in document and _api_of(document) is None


def _are_whole_responses(bodies: list[Json]) -> bool:
    """Gemini's events look like whole responses, and so does Ollama's last."""
    return sum(_api_of(body) not in (None, "gemini") and not _is_event(body) for body in bodies) > 1


def _body(logged: Any, name: str) -> Any:
    """Loggers keep a body as it is, as text, or beside its status and headers."""
    if isinstance(logged, dict) and "body" in logged:
        logged = logged["body"]
    is_encoded = isinstance(logged, str) and (
        logged.lstrip().startswith(("{", "[")) or SSE_START.match(logged)
    )
    return read_document(logged, name) if is_encoded else logged


def _read_lines(lines: list[str], name: str) -> list[Any]:
    # A recording may stop within its last event.
    whole = lines if _is_json(lines[-1]) else lines[:-1]
    return [parse_json(line, f"event {number} of {name}") for number, line in enumerate(whole, 1)]


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _api_of(body: Json) -> Api | None:
    """The API of a response or of an event. A model's own JSON may share a key, but not the shape."""
    kind, output = str(body.get("type")), body.get("output")
    if _first(body.get("choices")).keys() & {"message", "delta"} or str(body.get("object")).startswith(
        "chat.completion"
    ):
        return "openai-chat"
    if kind in ANTHROPIC_EVENTS or (
        kind in ("message", "None") and "stop_reason" in body and isinstance(body.get("content"), list)
    ):
        return "anthropic"
    if kind == "message" and body.get("role") == "assistant":
        return "anthropic"
    if (
        body.get("object") == "response"
        or kind.startswith("response.")
        or ("status" in body and "type" in _first(output))
    ):
        return "openai-responses"
    if (
        _first(body.get("candidates")).keys() & {"content", "finishReason", "finish_reason"}
        or "promptFeedback" in body
    ):
        return "gemini"
    if "done" in body and isinstance(body.get("message"), dict):
        return "ollama"
    if ("stopReason" in body and isinstance(output, dict)) or body.keys() & BEDROCK_EVENTS:
        return "bedrock"
    return None


def _api_of_error(bodies: list[Json], request: Json | None) -> Api | None:
    """An error does not show its API, but may be a server's report of a failed call."""
    error = bodies[0].get("error") if len(bodies) == 1 else None
    if isinstance(error, dict) and "message" in error and error.keys() & {"type", "code", "status"}:
        return "openai-chat"
    if isinstance(error, str) and (request is not None or error.startswith("error parsing tool call")):
        return "ollama"
    return None


def _is_event(body: Json) -> bool:
    kind = str(body.get("type"))
    return bool(
        ("delta" in _first(body.get("choices")) and "message" not in _first(body.get("choices")))
        or body.get("object") == "chat.completion.chunk"
        or kind in ANTHROPIC_EVENTS
        or kind.startswith("response.")
        or body.get("done") is False
        or body.keys() & BEDROCK_EVENTS
    )


def _first(items: Any) -> Json:
    return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else {}
