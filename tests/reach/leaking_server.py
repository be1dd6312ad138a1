"""A model server on loopback that speaks every API, and writes its tool calls as text.

It needs only the standard library, so that it runs beside old SDKs. The model's name picks what it says.
"""

import base64
import contextlib
import json
import re
import struct
import threading
import zlib
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

CALL = '<tool_call>{"name": "get_weather", "arguments": {"city": "Oslo"}}</tool_call>'
BROKEN = '<tool_call>{"name": "get_weather", "arguments": {"city": </tool_call>'
LEAD = "Let me check."
QUESTION = "What is the weather in Oslo?"
RESULT = "sunny-21"
ANSWER = "It is sunny in Oslo."

PATHS = {
    "chat": r"(/deployments/(?P<model>[^/]+))?/chat/completions$",
    "responses": r"/responses$",
    "anthropic": r"/v1/messages$|/models/(?P<model>[^/]+):(raw|(?P<stream>streamRaw))Predict$",
    "invoke": r"/model/(?P<model>.+)/invoke(?P<stream>-with-response-stream)?$",
    "ollama": r"/api/chat$",
    "gemini": r"/models/(?P<model>[^/]+):(generate|(?P<stream>streamGenerate))Content$",
    "bedrock": r"/model/(?P<model>.+)/converse(?P<stream>-stream)?$",
}
AWS_STREAM = "application/vnd.amazon.eventstream"


@dataclass
class Request:
    api: str
    target: str
    model: str
    streams: bool
    headers: dict
    raw: bytes
    body: dict

    @property
    def history(self):
        return self.body.get("messages") or self.body.get("contents") or self.body["input"]


def text_for(request):
    if RESULT.encode() in request.raw or request.model == "healthy":
        return ANSWER
    is_corrected = len(request.history) > 1
    return {
        "dead": BROKEN,
        "dead-late": f"{LEAD}\n{BROKEN}",
        "flaky": CALL if is_corrected else BROKEN,
        "flaky-late": CALL if is_corrected else f"{LEAD}\n{BROKEN}",
    }.get(request.model, f"{LEAD}\n{CALL}")


def pieces(text):
    return [text[start : start + 5] for start in range(0, len(text), 5)]


def sse(events, named=False):
    chunks = [f"event: {event['type']}\n" if named else "" for event in events]
    return "text/event-stream", [
        f"{name}data: {json.dumps(event)}\n\n".encode() for name, event in zip(chunks, events, strict=True)
    ]


def frame(kind, payload):
    fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    body = json.dumps(payload).encode()
    message = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    message += struct.pack(">I", zlib.crc32(message)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def chat(request, text):
    usage = {"prompt_tokens": 9, "completion_tokens": 7, "total_tokens": 16}

    def envelope(kind, **choice):
        return {
            "id": "c1",
            "object": kind,
            "created": 1,
            "model": request.model,
            "choices": [{"index": 0, **choice}],
        }

    if not request.streams:
        message = {"role": "assistant", "content": text}
        facts = {"usage": usage} | (
            {"prompt": []} if "Together" in request.headers.get("user-agent", "") else {}
        )
        return envelope("chat.completion", message=message, finish_reason="stop") | facts
    deltas = [{"role": "assistant", "content": ""}, *({"content": piece} for piece in pieces(text)), {}]
    events = [envelope("chat.completion.chunk", delta=d, finish_reason=None if d else "stop") for d in deltas]
    if request.body.get("stream_options", {}).get("include_usage"):
        events.append(events[-1] | {"choices": [], "usage": usage})
    kind, chunks = sse(events)
    return kind, [*chunks, b"data: [DONE]\n\n"]


def responses(request, text):
    part = {"type": "output_text", "text": text, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
    usage = {"input_tokens": 9, "output_tokens": 7, "total_tokens": 16}
    whole = {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": request.model,
        "status": "completed",
    }
    whole |= {
        "output": [item],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": usage,
    }
    if not request.streams:
        return whole
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    events = [
        ("created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}}),
        ("output_item.added", {"output_index": 0, "item": item | {"status": "in_progress", "content": []}}),
        ("content_part.added", place | {"part": part | {"text": ""}}),
        *(("output_text.delta", place | {"delta": piece, "logprobs": []}) for piece in pieces(text)),
        ("output_text.done", place | {"text": text, "logprobs": []}),
        ("content_part.done", place | {"part": part}),
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole}),
    ]
    return sse(
        [{"type": f"response.{k}", "sequence_number": n, **e} for n, (k, e) in enumerate(events)], True
    )


def anthropic(request, text):
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.model}
    message |= {"usage": {"input_tokens": 9, "output_tokens": 7}, "stop_sequence": None}
    if not request.streams:
        return message | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"}
    deltas = [{"type": "text_delta", "text": piece} for piece in pieces(text)]
    events = [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]
    if request.api != "invoke":
        return sse(events, True)
    return AWS_STREAM, [
        frame("chunk", {"bytes": base64.b64encode(json.dumps(e).encode()).decode()}) for e in events
    ]


def ollama(request, text):
    def line(content, **fields):
        message = {"role": "assistant", "content": content}
        return {"model": request.model, "created_at": "2026-01-01T00:00:00Z", "message": message, **fields}

    done = {"done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 7}
    if not request.streams:
        return line(text, **done)
    lines = [*(line(piece, done=False) for piece in pieces(text)), line("", **done)]
    return "application/x-ndjson", [json.dumps(line).encode() + b"\n" for line in lines]


def gemini(request, text):
    def response(content, **fields):
        candidate = {"index": 0, "content": {"role": "model", "parts": [{"text": content}]}, **fields}
        usage = {"promptTokenCount": 9, "candidatesTokenCount": 7, "totalTokenCount": 16}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": request.model}

    if not request.streams:
        return response(text, finishReason="STOP")
    *first, last = pieces(text)
    return sse([*map(response, first), response(last, finishReason="STOP")])


def bedrock(request, text):
    facts = {"usage": {"inputTokens": 9, "outputTokens": 7, "totalTokens": 16}, "metrics": {"latencyMs": 1}}
    if not request.streams:
        message = {"role": "assistant", "content": [{"text": text}]}
        return {"output": {"message": message}, "stopReason": "end_turn", **facts}
    return AWS_STREAM, [
        frame("messageStart", {"role": "assistant"}),
        *(frame("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": p}}) for p in pieces(text)),
        frame("contentBlockStop", {"contentBlockIndex": 0}),
        frame("messageStop", {"stopReason": "end_turn"}),
        frame("metadata", facts),
    ]


WRITERS = {writer.__name__: writer for writer in (chat, responses, anthropic, ollama, gemini, bedrock)}
WRITERS["invoke"] = anthropic


def read_request(target, headers, raw):
    for api, pattern in PATHS.items():
        if found := re.search(pattern, target.partition("?")[0]):
            body, parts = json.loads(raw), found.groupdict()
            streams = bool(parts.get("stream") or body.get("stream", api == "ollama"))
            return Request(
                api, target, unquote(parts.get("model") or body["model"]), streams, headers, raw, body
            )
    return None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = read_request(self.path, {name.lower(): value for name, value in self.headers.items()}, raw)
        if request is None:
            return self.answer({"error": "no such route"}, 404)
        self.server.requests.append(request)
        if request.model == "refused":
            return self.answer({"error": {"message": "no way", "code": 400}, "message": "no way"}, 400)
        if request.model == "reporting":
            report = {"message": "Failed to call a function.", "type": "invalid_request_error"}
            return self.answer(
                {"error": report | {"code": "tool_use_failed", "failed_generation": CALL}}, 400
            )
        self.answer(WRITERS[request.api](request, text_for(request)), stalls=request.model == "stalled")

    def answer(self, response, status=200, stalls=False):
        kind, chunks = (
            ("application/json", [json.dumps(response).encode()]) if isinstance(response, dict) else response
        )
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        # A client may leave before the last write.
        with contextlib.suppress(OSError):
            for chunk in chunks[:4] if stalls else [*chunks, b""]:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            if stalls:
                self.rfile.read(1)
        if stalls:
            self.server.was_left.set()


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.was_left = threading.Event()

    @property
    def models(self):
        return [request.model for request in self.requests]

    def handle_error(self, *_):
        """Clients leave dead turns early."""


@contextlib.contextmanager
def serve():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
