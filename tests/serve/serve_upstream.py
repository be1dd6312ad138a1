"""A scripted model server on loopback, which speaks four APIs as their servers write them."""

import asyncio
import contextlib
import json
import socket
import struct
import threading
import time
from dataclasses import dataclass, field

from aiohttp import web

STALL = object()
RESET = object()
ECHO = object()

CHAT, RESPONSES, MESSAGES, OLLAMA = "/v1/chat/completions", "/v1/responses", "/v1/messages", "/api/chat"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
FUNCTION = {"name": "get_weather", "parameters": SCHEMA}


def leak(name="get_weather", city="Oslo"):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': {'city': city}})}\n</tool_call>"


CALL, DEAD = leak(), leak("launch_rocket")


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def question(path=CHAT, prompt="Weather?", **fields):
    messages = [{"role": "user", "content": prompt}]
    if path == RESPONSES:
        body = {"input": messages, "tools": [{"type": "function", **FUNCTION}]}
    elif path == MESSAGES:
        tools = [{"name": "get_weather", "input_schema": SCHEMA}]
        body = {"messages": messages, "tools": tools, "max_tokens": 99}
    else:
        body = {"messages": messages, "tools": [{"type": "function", "function": FUNCTION}]}
    return {"model": "small", **body, **fields}


def whole(path, text, **message):
    usage = {"input_tokens": 3, "output_tokens": 7}
    message = {"role": "assistant", "content": text, **message}
    if path == CHAT:
        finish = "tool_calls" if "tool_calls" in message else "stop"
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return {"id": "c1", "object": "chat.completion", "created": 1, "choices": [choice]}
    if path == OLLAMA:
        return {"message": message, "done": True, "done_reason": "stop"}
    message |= {"id": "m1", "type": "message"}
    if path == MESSAGES:
        content = [{"type": "text", "text": text}]
        return {**message, "content": content, "stop_reason": "end_turn", "usage": usage}
    item = {**message, "content": [{"type": "output_text", "text": text, "annotations": []}]}
    return {"id": "r1", "object": "response", "status": "completed", "output": [item], "usage": usage}


def events(path, deltas):
    """The first event carries no text."""
    final = whole(path, "".join(deltas))
    if path == OLLAMA:
        lines = [{"message": {"role": "assistant", "content": d}, "done": False} for d in ["", *deltas]]
        return [json.dumps(line).encode() + b"\n" for line in [*lines, whole(path, "")]]
    if path == CHAT:
        steps = [({"role": "assistant"}, None), *(({"content": d}, None) for d in deltas), ({}, "stop")]
        head = {**final, "object": "chat.completion.chunk"}
        chunks = [head | {"choices": [{"index": 0, "delta": d, "finish_reason": end}]} for d, end in steps]
        return [f"data: {data}\n\n".encode() for data in [*map(json.dumps, chunks), "[DONE]"]]
    if path == MESSAGES:
        steps = [
            ("message_start", {"message": {**final, "content": [], "stop_reason": None}}),
            ("content_block_start", {"index": 0, "content_block": {"type": "text", "text": ""}}),
            *(
                ("content_block_delta", {"index": 0, "delta": {"type": "text_delta", "text": d}})
                for d in deltas
            ),
            ("content_block_stop", {"index": 0}),
            ("message_delta", {"delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 7}}),
            ("message_stop", {}),
        ]
    else:
        item = final["output"][0]
        part, at = item["content"][0], {"item_id": "m1", "output_index": 0, "content_index": 0}
        steps = [
            ("created", {"response": {**final, "status": "in_progress", "output": []}}),
            ("output_item.added", {"output_index": 0, "item": {**item, "content": []}}),
            ("content_part.added", {**at, "part": {**part, "text": ""}}),
            *(("output_text.delta", {**at, "delta": d}) for d in deltas),
            ("output_text.done", {**at, "text": part["text"]}),
            ("content_part.done", {**at, "part": part}),
            ("output_item.done", {"output_index": 0, "item": item}),
            ("completed", {"response": final}),
        ]
        steps = [(f"response.{kind}", {"sequence_number": n, **rest}) for n, (kind, rest) in enumerate(steps)]
    return [f"event: {kind}\ndata: {json.dumps({'type': kind, **rest})}\n\n".encode() for kind, rest in steps]


@dataclass
class Reply:
    """A response whose chunks may include `STALL`, `RESET`, and an `asyncio.Event` to wait for."""

    chunks: list
    status: int = 200
    headers: dict | list = field(default_factory=lambda: {"content-type": "text/event-stream"})


def json_reply(body, status=200):
    return Reply([json.dumps(body).encode()], status, {"content-type": "application/json"})


def stream_reply(path, chunks):
    return (
        Reply(chunks, headers={"content-type": "application/x-ndjson"}) if path == OLLAMA else Reply(chunks)
    )


@dataclass
class Received:
    method: str
    target: str
    headers: object
    body: bytes
    port: int

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def api(self):
        path = self.target.partition("?")[0]
        return next(
            api for api in (CHAT, RESPONSES, MESSAGES, OLLAMA) if path.endswith(api.removeprefix("/v1"))
        )


class Upstream:
    """Answers with its script: texts for the model to say, replies, or functions of the request."""

    def __init__(self):
        self.active = 0
        self.play("Hello.")

    def play(self, *script):
        """The last entry repeats."""
        self.script, self.requests = script, []

    @property
    def models(self):
        return [request.json["model"] for request in self.requests]

    def open(self, gate):
        self.loop.call_soon_threadsafe(gate.set)

    async def handle(self, request):
        self.active += 1
        try:
            received = Received(
                request.method,
                request.raw_path,
                request.headers,
                await request.content.read(),
                request.transport.get_extra_info("peername")[1],
            )
            reply = self.script[min(len(self.requests), len(self.script) - 1)]
            self.requests.append(received)
            reply = reply(received) if callable(reply) else reply
            if reply is ECHO:
                return await self.echo(request)
            return await self.send(request, self.say(received, reply) if isinstance(reply, str) else reply)
        finally:
            self.active -= 1

    def say(self, received, text):
        api = received.api
        if received.json.get("stream", api == OLLAMA):
            return stream_reply(api, events(api, [text[at : at + 5] for at in range(0, len(text), 5)]))
        return json_reply(whole(api, text))

    async def echo(self, request):
        peer = web.WebSocketResponse(protocols=["realtime"])
        await peer.prepare(request)
        async for message in peer:
            if message.data == "bye":
                await peer.close(code=4000, message=b"as asked")
            else:
                await (peer.send_str if isinstance(message.data, str) else peer.send_bytes)(message.data)
        return peer

    async def send(self, request, reply):
        response = web.StreamResponse(status=reply.status, headers=reply.headers)
        for chunk in reply.chunks if request.method != "HEAD" else ():
            if chunk is RESET:
                linger = struct.pack("ii", 1, 0)
                request.transport.get_extra_info("socket").setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, linger
                )
                request.transport.abort()
            if isinstance(chunk, bytes):
                await response.prepare(request)
                await response.write(chunk)
                await asyncio.sleep(0)
            else:
                await (chunk if isinstance(chunk, asyncio.Event) else asyncio.Event()).wait()
        return response


@contextlib.contextmanager
def running(host="127.0.0.1", tls=None):
    upstream = Upstream()
    loop = upstream.loop = asyncio.new_event_loop()

    async def start():
        upstream.server = web.Server(
            upstream.handle, handler_cancellation=True, auto_decompress=False, max_field_size=30_000
        )
        runner = web.ServerRunner(upstream.server, shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, host, 0, backlog=2048, ssl_context=tls).start()
        return runner

    runner = loop.run_until_complete(start())
    upstream.url = f"{'https' if tls else 'http'}://{host}:{runner.addresses[0][1]}"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield upstream
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
