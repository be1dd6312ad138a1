"""One tool, and responses of every API as a log or a file holds them."""

import json
import subprocess
import sys

SCHEMA = {
    "type": "object",
    "properties": {"body": {"type": "string"}, "copies": {"type": "integer"}},
    "required": ["body"],
}
TOOLS = [{"type": "function", "function": {"name": "save", "parameters": SCHEMA}}]
LEAK = 'Saving.\n<tool_call>\n{"name": "save", "arguments": {"body": "é"}}\n</tool_call>'
BROKEN = 'Saving.\n<tool_call>\n{"name": "save", "arguments": {"body": oops}}\n</tool_call>'
APIS = ("openai-chat", "openai-responses", "anthropic", "ollama", "gemini", "bedrock")


def run_command(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "llm_hygiene", *arguments], capture_output=True, **options)


def chat(message, finish="stop", model="m"):
    choice = {"index": 0, "message": {"role": "assistant", **message}, "finish_reason": finish}
    return {"id": "c", "object": "chat.completion", "model": model, "choices": [choice]}


def native(name, arguments):
    call = {"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return chat({"content": None, "tool_calls": [call]}, "tool_calls")


def whole(api, text):
    item = {
        "type": "message",
        "id": "i",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }
    blocks = {"role": "assistant", "content": [{"type": "text", "text": text}]}
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
    return {
        "openai-chat": chat({"content": text}),
        "openai-responses": {"object": "response", "model": "m", "status": "completed", "output": [item]},
        "anthropic": {"type": "message", "model": "m", **blocks, "stop_reason": "end_turn"},
        "ollama": {
            "model": "m",
            "message": {"role": "assistant", "content": text},
            "done": True,
            "done_reason": "stop",
        },
        "gemini": {"candidates": [candidate], "modelVersion": "m"},
        "bedrock": {
            "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
            "stopReason": "end_turn",
        },
    }[api]


def events(api, text):
    pieces = [text[at : at + 5] for at in range(0, len(text), 5)]
    if api == "openai-chat":
        choices = [
            *({"delta": {"content": piece}} for piece in pieces),
            {"delta": {}, "finish_reason": "stop"},
        ]
        return [{"model": "m", "choices": [{"index": 0, **choice}]} for choice in choices]
    if api == "openai-responses":
        response, place = whole(api, text), {"item_id": "i", "output_index": 0, "content_index": 0}
        (item,) = response["output"]
        return [
            {"type": "response.created", "response": response | {"status": "in_progress", "output": []}},
            {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
            {"type": "response.content_part.added", **place, "part": {"type": "output_text", "text": ""}},
            *({"type": "response.output_text.delta", **place, "delta": piece} for piece in pieces),
            {"type": "response.output_text.done", **place, "text": text},
            {"type": "response.content_part.done", **place, "part": item["content"][0]},
            {"type": "response.output_item.done", "output_index": 0, "item": item},
            {"type": "response.completed", "response": response},
        ]
    if api == "anthropic":
        return [
            {"type": "message_start", "message": whole(api, "") | {"content": [], "stop_reason": None}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            *(
                {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": p}}
                for p in pieces
            ),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
            {"type": "message_stop"},
        ]
    if api == "ollama":
        messages = ({"role": "assistant", "content": piece} for piece in pieces)
        return [*({"model": "m", "message": message, "done": False} for message in messages), whole(api, "")]
    if api == "gemini":
        candidates = ({"content": {"role": "model", "parts": [{"text": piece}]}} for piece in pieces[:-1])
        return [*({"candidates": [it], "modelVersion": "m"} for it in candidates), whole(api, pieces[-1])]
    return [
        {"messageStart": {"role": "assistant"}},
        *({"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": piece}}} for piece in pieces),
        {"contentBlockStop": {"contentBlockIndex": 0}},
        {"messageStop": {"stopReason": "end_turn"}},
    ]


def as_lines(documents):
    return "".join(json.dumps(document, ensure_ascii=False) + "\n" for document in documents)


def as_sse(documents):
    return ": waiting\n\n" + "".join(f"data: {json.dumps(document)}\n\n" for document in documents)
