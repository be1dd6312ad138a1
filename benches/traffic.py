"""One turn as each API puts it on the wire, with the fields that the providers send."""

import json
from typing import Any

from corpus import TOOLS

APIS = ["openai-chat", "openai-responses", "anthropic"]
MODEL = "kimi-k2-instruct-0905"
_ID = "8f3c1a7be2d94c05a6b1d0e47f92c3ab"

Json = dict[str, Any]


def request(api: str) -> Json:
    messages = [{"role": "user", "content": "Can I keep the old boiler for another winter?"}]
    functions = [tool["function"] for tool in TOOLS]
    if api == "openai-chat":
        return {"model": MODEL, "messages": messages, "tools": TOOLS}
    if api == "openai-responses":
        return {"model": MODEL, "input": messages, "tools": [{"type": "function", **f} for f in functions]}
    tools = [
        {"name": f["name"], "description": f["description"], "input_schema": f["parameters"]}
        for f in functions
    ]
    return {"model": MODEL, "max_tokens": 4096, "messages": messages, "tools": tools}


def response(api: str, text: str) -> Json:
    usage = {"input_tokens": 2480, "output_tokens": 512}
    if api == "openai-chat":
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 2480, "completion_tokens": 512, "total_tokens": 2992}
        return {**_chat_head("chat.completion"), "choices": [choice], "usage": usage}
    message = {"id": f"msg_{_ID}", "type": "message", "role": "assistant"}
    if api == "openai-responses":
        part = {"type": "output_text", "text": text, "annotations": []}
        output = [{**message, "status": "completed", "content": [part]}]
        head = {"id": f"resp_{_ID}", "object": "response", "created_at": 1760000000, "model": MODEL}
        return {**head, "status": "completed", "output": output, "usage": usage}
    content = [{"type": "text", "text": text}]
    return {**message, "model": MODEL, "content": content, "stop_reason": "end_turn", "usage": usage}


def events(api: str, deltas: list[str]) -> tuple[list[bytes], list[bytes], list[bytes]]:
    """The server-sent events before the text, those of the text, and those after it."""
    build = {
        "openai-chat": _chat_events,
        "openai-responses": _responses_events,
        "anthropic": _anthropic_events,
    }
    before, text, after = (
        [*map(_frame, part)] for part in build[api](deltas, response(api, "".join(deltas)))
    )
    if api == "openai-chat":
        after.append(b"data: [DONE]\n\n")
    return before, text, after


def payload(event: bytes) -> bytes:
    return event.partition(b"data: ")[2].rstrip()


def text_of(api: str, stream: bytes) -> str:
    """What a client would display."""
    parsed = [json.loads(data) for data in map(payload, stream.split(b"\n\n")) if data.startswith(b"{")]
    if api == "openai-chat":
        return "".join(
            choice["delta"].get("content") or "" for event in parsed for choice in event["choices"]
        )
    if api == "openai-responses":
        return "".join(event["delta"] for event in parsed if event["type"] == "response.output_text.delta")
    return "".join(
        event["delta"].get("text", "") for event in parsed if event["type"] == "content_block_delta"
    )


def _frame(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False, separators=(',', ':'))}\n\n".encode()


def _chat_head(kind: str) -> Json:
    return {"id": f"chatcmpl-{_ID}", "object": kind, "created": 1760000000, "model": MODEL}


def _chat_events(deltas: list[str], whole: Json) -> tuple[list[Json], ...]:
    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        return {
            **_chat_head("chat.completion.chunk"),
            "system_fingerprint": "fp_6b68a8204b",
            "choices": [choice],
        }

    text = [chunk({"content": delta}) for delta in deltas]
    return (
        [chunk({"role": "assistant", "content": ""})],
        text,
        [{**chunk({}, "stop"), "usage": whole["usage"]}],
    )


def _responses_events(deltas: list[str], whole: Json) -> tuple[list[Json], ...]:
    item = whole["output"][0]
    part, started = item["content"][0], {"status": "in_progress"}
    at = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    in_order = [
        ("created", {"response": {**whole, **started, "output": [], "usage": None}}),
        ("output_item.added", {"output_index": 0, "item": {**item, **started, "content": []}}),
        ("content_part.added", {**at, "part": {**part, "text": ""}}),
        *(("output_text.delta", {**at, "delta": delta, "logprobs": []}) for delta in deltas),
        ("output_text.done", {**at, "text": part["text"], "logprobs": []}),
        ("content_part.done", {**at, "part": part}),
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole}),
    ]
    numbered = [
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(in_order)
    ]
    return numbered[:3], numbered[3:-4], numbered[-4:]


def _anthropic_events(deltas: list[str], whole: Json) -> tuple[list[Json], ...]:
    before = [
        {"type": "message_start", "message": {**whole, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
    ]
    text = [
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": delta}}
        for delta in deltas
    ]
    after = [
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn", "stop_sequence": None},
            "usage": whole["usage"],
        },
        {"type": "message_stop"},
    ]
    return before, text, after
