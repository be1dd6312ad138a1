"""Streams as particular servers send them, with the fields that change from one event to the next."""

import binascii
import json
import math
import struct
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import traffic

Json = dict[str, Any]
Kind = Literal["text", "reasoning", "arguments"]

_CALL_ID = "call_8f3c1a7be2d94c05"


class Stream(NamedTuple):
    """The events before the deltas, those of the deltas, and the JSON of each of those."""

    api: str
    before: list[bytes]
    events: list[bytes]
    payloads: list[bytes]


def _dumps(value: Json) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def _stream(api: str, before: list[Json], events: list[Json], frame: Callable[[Json], bytes]) -> Stream:
    return Stream(api, [*map(frame, before)], [*map(frame, events)], [*map(_dumps, events)])


def _noise(count: int) -> float:
    return abs(math.sin(count + 1))


def _usage(count: int) -> Json:
    return {"prompt_tokens": 2480, "total_tokens": 2481 + count, "completion_tokens": count + 1}


def _logprobs(token: str, count: int, alternatives: int) -> Json:
    def entry(text: str, rank: int) -> Json:
        return {"token": text, "logprob": -_noise(count + rank) * (rank + 1), "bytes": list(text.encode())}

    top = [entry(token[: len(token) - rank] + "abc"[: rank % 4], rank) for rank in range(alternatives)]
    return {"content": [{**entry(token, 0), "top_logprobs": top}], "refusal": None}


def _timings(count: int) -> Json:
    spent = 21.7 * (count + _noise(count))
    prompt = {"cache_n": 0, "prompt_n": 360, "prompt_ms": 9149.368, "prompt_per_second": 39.34698003184482}
    rates = {"predicted_per_token_ms": spent / (count + 1), "predicted_per_second": 1e3 * (count + 1) / spent}
    return {**prompt, "predicted_n": count + 1, "predicted_ms": round(spent, 3), **rates}


def _openrouter_delta(delta: Json) -> Json:
    text = delta.get("reasoning_content")
    details = [{"type": "reasoning.text", "text": text, "format": "unknown", "index": 0}] if text else []
    rest = {key: value for key, value in delta.items() if key != "reasoning_content"}
    return {"role": "assistant", "content": "", **rest, "reasoning": text, "reasoning_details": details}


def _with_names(delta: Json) -> Json:
    calls = [
        {**call, "id": _CALL_ID, "type": "function", "function": {"name": "write_file", **call["function"]}}
        for call in delta.get("tool_calls", ())
    ]
    return {**delta, "tool_calls": calls}


# Each takes a delta, its token and its number. It returns the fields of a choice, and those of the chunk.
CHAT_SERVERS: dict[str, Callable[[Json, str, int], tuple[Json, Json]]] = {
    "plain": lambda delta, token, n: ({"delta": delta, "logprobs": None}, {}),
    "OpenAI": lambda delta, token, n: (
        {"delta": delta, "logprobs": None},
        {"service_tier": "default", "usage": None, "obfuscation": "Qx7LmP2aZk9"[: n * 7 % 11]},
    ),
    "OpenAI with logprobs": lambda delta, token, n: (
        {"delta": delta, "logprobs": _logprobs(token, n, 0)},
        {},
    ),
    "OpenAI with 5 top logprobs": lambda delta, token, n: (
        {"delta": delta, "logprobs": _logprobs(token, n, 5)},
        {},
    ),
    "vLLM with usage": lambda delta, token, n: (
        {"delta": delta, "logprobs": None, "token_ids": None},
        {"usage": _usage(n)},
    ),
    "SGLang": lambda delta, token, n: (
        {
            "delta": {"role": None, "content": None, "reasoning_content": None, "tool_calls": None, **delta},
            "logprobs": None,
            "matched_stop": None,
        },
        {"created": 1760000000 + n // 40, "usage": None},
    ),
    "llama.cpp with timings": lambda delta, token, n: (
        {"delta": delta},
        {"created": 1760000000 + n // 40, "timings": _timings(n)},
    ),
    "OpenRouter": lambda delta, token, n: (
        {"delta": _openrouter_delta(delta), "native_finish_reason": None, "logprobs": None},
        {"provider": "Moonshot AI"},
    ),
    "a server that repeats names": lambda delta, token, n: ({"delta": _with_names(delta)}, {}),
}


def chat(kind: Kind, tokens: list[str], server: str = "plain", choices: str = "one") -> Stream:
    """`choices` is "one", "alternating" or "together"."""

    def chunks(delta: Json, token: str, count: int) -> list[Json]:
        fields, extras = CHAT_SERVERS[server](delta, token, count)
        each = [{"index": index, **fields, "finish_reason": None} for index in range(1 + (choices != "one"))]
        groups = [each] if choices == "together" else [[choice] for choice in each]
        return [
            {**traffic.chat_head("chat.completion.chunk"), "choices": group, **extras} for group in groups
        ]

    def delta(token: str) -> Json:
        if kind == "arguments":
            return {"tool_calls": [{"index": 0, "function": {"arguments": token}}]}
        return {"content" if kind == "text" else "reasoning_content": token}

    before = chunks({"role": "assistant"}, "", 0)
    if kind == "arguments":
        call = {
            "index": 0,
            "id": _CALL_ID,
            "type": "function",
            "function": {"name": "write_file", "arguments": ""},
        }
        before += chunks({"tool_calls": [call]}, "", 0)
    events = [chunk for count, token in enumerate(tokens) for chunk in chunks(delta(token), token, count)]
    return _stream("openai-chat", before, events, traffic.frame)


def responses(kind: Kind, tokens: list[str]) -> Stream:
    name, item = {
        "text": ("output_text", {"type": "message", "role": "assistant", "content": []}),
        "reasoning": ("reasoning_text", {"type": "reasoning", "summary": []}),
        "arguments": (
            "function_call_arguments",
            {"type": "function_call", "call_id": _CALL_ID, "name": "write_file"},
        ),
    }[kind]
    at = {"item_id": "item_8f3c1a7be2d94c05a6b1d0e47f92c3ab", "output_index": 0}
    before = [
        {"type": "response.created", "sequence_number": 0, "response": {"output": []}},
        {"type": "response.output_item.added", "sequence_number": 1, "output_index": 0, "item": item},
    ]
    extras = {"content_index": 0, "logprobs": []} if kind == "text" else {}
    events = [
        {
            "type": f"response.{name}.delta",
            "sequence_number": n,
            **at,
            "delta": token,
            **extras,
            "obfuscation": "Qx7LmP2aZk9"[: n * 7 % 11],
        }
        for n, token in enumerate(tokens, 2)
    ]
    return _stream("openai-responses", before, events, traffic.frame)


def anthropic(kind: Kind, tokens: list[str]) -> Stream:
    block, name, key = {
        "text": ({"type": "text", "text": ""}, "text_delta", "text"),
        "reasoning": ({"type": "thinking", "thinking": ""}, "thinking_delta", "thinking"),
        "arguments": (
            {"type": "tool_use", "id": _CALL_ID, "name": "write_file", "input": {}},
            "input_json_delta",
            "partial_json",
        ),
    }[kind]
    before = [
        {"type": "message_start", "message": {}},
        {"type": "content_block_start", "index": 0, "content_block": block},
    ]
    events = [
        {"type": "content_block_delta", "index": 0, "delta": {"type": name, key: token}} for token in tokens
    ]
    return _stream("anthropic", before, events, traffic.frame)


def ollama(kind: Kind, tokens: list[str]) -> Stream:
    def line(count: int, token: str) -> Json:
        message = {"role": "assistant", "content": "", "content" if kind == "text" else "thinking": token}
        created = f"2026-08-14T09:12:{count // 50 % 60:02}.{int(_noise(count) * 1e9)}Z"
        return {"model": "qwen3:8b", "created_at": created, "message": message, "done": False}

    return _stream(
        "ollama", [], [line(*each) for each in enumerate(tokens)], lambda line: _dumps(line) + b"\n"
    )


def gemini(kind: Kind, tokens: list[str]) -> Stream:
    def response(count: int, token: str) -> Json:
        part = {"text": token} | ({"thought": True} if kind == "reasoning" else {})
        usage = {"promptTokenCount": 2480, "candidatesTokenCount": count, "totalTokenCount": 2480 + count}
        candidates = [{"content": {"parts": [part], "role": "model"}, "index": 0}]
        return {
            "candidates": candidates,
            "usageMetadata": usage,
            "modelVersion": "gemini-3-flash",
            "responseId": _CALL_ID,
        }

    return _stream(
        "gemini",
        [],
        [response(*each) for each in enumerate(tokens)],
        lambda it: b"data: %b\r\n\r\n" % _dumps(it),
    )


def _aws_frame(name: str, payload: Json) -> bytes:
    headers = {
        b":event-type": name.encode(),
        b":content-type": b"application/json",
        b":message-type": b"event",
    }
    packed = b"".join(
        bytes([len(key)]) + key + struct.pack("!BH", 7, len(it)) + it for key, it in headers.items()
    )
    frame = struct.pack("!II", len(packed) + len(_dumps(payload)) + 16, len(packed))
    frame += struct.pack("!I", binascii.crc32(frame)) + packed + _dumps(payload)
    return frame + struct.pack("!I", binascii.crc32(frame))


def bedrock(kind: Kind, tokens: list[str]) -> Stream:
    def event(count: int, token: str) -> Json:
        deltas = {
            "text": {"text": token},
            "reasoning": {"reasoningContent": {"text": token}},
            "arguments": {"toolUse": {"input": token}},
        }
        return {
            "contentBlockIndex": 0,
            "delta": deltas[kind],
            "p": "abcdefghijklmnopqrstuvwxyzABCDEFGHIJ"[: count * 7 % 36],
        }

    start = {"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": _CALL_ID, "name": "write_file"}}}
    stream = _stream(
        "bedrock",
        [],
        [event(*each) for each in enumerate(tokens)],
        lambda it: _aws_frame("contentBlockDelta", it),
    )
    before = [_aws_frame("messageStart", {"role": "assistant"})] + [
        _aws_frame("contentBlockStart", start)
    ] * (kind == "arguments")
    return stream._replace(before=before)


APIS: dict[str, Callable[[Kind, list[str]], Stream]] = {
    "openai-chat": chat,
    "openai-responses": responses,
    "anthropic": anthropic,
    "ollama": ollama,
    "gemini": gemini,
    "bedrock": bedrock,
}
