"""One turn as each API puts it on the wire, with the fields that the providers send."""

import json
from typing import Any

from corpus import TOOLS

MODEL = "kimi-k2-instruct-0905"
_ID = "8f3c1a7be2d94c05a6b1d0e47f92c3ab"

Json = dict[str, Any]


def request(api: str, text: str = "", size: int = 0) -> Json:
    """A request with 20 tools, whose history repeats `text` until it has about `size` bytes."""
    count = max(0, size - len(json.dumps(TOOLS))) // len(text) if text else 0
    texts = [text] * count + ["Can I keep the old boiler for another winter?"]
    turns = [("user" if (count - n) % 2 == 0 else "assistant", text) for n, text in enumerate(texts)]
    messages = [{"role": role, "content": text} for role, text in turns]
    functions = [tool["function"] for tool in TOOLS]
    if api in ("openai-chat", "ollama"):
        return {"model": MODEL, "messages": messages, "tools": TOOLS}
    if api == "openai-responses":
        return {"model": MODEL, "input": messages, "tools": [{"type": "function", **f} for f in functions]}
    if api == "gemini":
        contents = [
            {"role": role.replace("assistant", "model"), "parts": [{"text": text}]} for role, text in turns
        ]
        return {"contents": contents, "tools": [{"functionDeclarations": functions}]}
    named = [({"name": f["name"], "description": f["description"]}, f["parameters"]) for f in functions]
    if api == "bedrock":
        tools = [{"toolSpec": {**head, "inputSchema": {"json": schema}}} for head, schema in named]
        blocks = [{"role": role, "content": [{"text": text}]} for role, text in turns]
        return {"messages": blocks, "toolConfig": {"tools": tools}}
    tools = [{**head, "input_schema": schema} for head, schema in named]
    return {"model": MODEL, "max_tokens": 4096, "messages": messages, "tools": tools}


def response(api: str, text: str) -> Json:
    usage = {"input_tokens": 2480, "output_tokens": 512}
    if api == "openai-chat":
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 2480, "completion_tokens": 512, "total_tokens": 2992}
        return {**chat_head("chat.completion"), "choices": [choice], "usage": usage}
    if api == "ollama":
        said = {"role": "assistant", "content": text}
        return {"model": MODEL, "message": said, "done": True, "done_reason": "stop", "eval_count": 512}
    if api == "gemini":
        candidate = {"content": {"parts": [{"text": text}], "role": "model"}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 2480}, "modelVersion": MODEL}
    if api == "bedrock":
        output = {"message": {"role": "assistant", "content": [{"text": text}]}}
        return {
            "output": output,
            "stopReason": "end_turn",
            "usage": {"inputTokens": 2480, "outputTokens": 512},
        }
    message = {"id": f"msg_{_ID}", "type": "message", "role": "assistant"}
    if api == "openai-responses":
        part = {"type": "output_text", "text": text, "annotations": []}
        output = [{**message, "status": "completed", "content": [part]}]
        head = {"id": f"resp_{_ID}", "object": "response", "created_at": 1760000000, "model": MODEL}
        return {**head, "status": "completed", "output": output, "usage": usage}
    content = [{"type": "text", "text": text}]
    return {**message, "model": MODEL, "content": content, "stop_reason": "end_turn", "usage": usage}


def events(deltas: list[str]) -> tuple[list[bytes], list[bytes], list[bytes]]:
    """Chat's server-sent events before the text, those of the text, and those after it."""
    whole = response("openai-chat", "".join(deltas))
    before, text, after = ([*map(frame, part)] for part in _chat_events(deltas, whole))
    return before, text, [*after, b"data: [DONE]\n\n"]


def payload(event: bytes) -> bytes:
    return event.partition(b"data: ")[2].rstrip()


def text_of(stream: bytes) -> str:
    """What a Chat client would display."""
    parsed = [json.loads(data) for data in map(payload, stream.split(b"\n\n")) if data.startswith(b"{")]
    return "".join(choice["delta"].get("content") or "" for event in parsed for choice in event["choices"])


def frame(event: Json) -> bytes:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event, ensure_ascii=False, separators=(',', ':'))}\n\n".encode()


def chat_head(kind: str) -> Json:
    return {"id": f"chatcmpl-{_ID}", "object": kind, "created": 1760000000, "model": MODEL}


def _chat_events(deltas: list[str], whole: Json) -> tuple[list[Json], ...]:
    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "logprobs": None, "finish_reason": finish_reason}
        return {
            **chat_head("chat.completion.chunk"),
            "system_fingerprint": "fp_6b68a8204b",
            "choices": [choice],
        }

    text = [chunk({"content": delta}) for delta in deltas]
    return (
        [chunk({"role": "assistant", "content": ""})],
        text,
        [{**chunk({}, "stop"), "usage": whole["usage"]}],
    )
