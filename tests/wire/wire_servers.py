"""Real servers on loopback, and a scripted upstream to run in them."""

import asyncio
import contextlib
import json
import socket
import threading
import time
import zlib
from dataclasses import dataclass, field

import uvicorn
from wire_apis import APIS

STALL = object()
RESET = object()


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


@contextlib.contextmanager
def serve(app, lifespan="off"):
    config = uvicorn.Config(app, lifespan=lifespan, log_config=None, ws="none", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        wait_until(lambda: server.started)
        try:
            yield server
        finally:
            server.should_exit = True
            thread.join()


@dataclass
class Reply:
    """A response whose chunks may include `STALL`, `RESET`, and an event to wait for."""

    chunks: list
    status: int = 200
    content_type: str | None = "text/event-stream"
    headers: dict = field(default_factory=dict)
    gzip: bool = False


def json_reply(body, **options):
    body = json.dumps(body).encode()
    headers = {} if options.get("gzip") else {"content-length": str(len(body))}
    return Reply([body[:10], body[10:]], content_type="application/json", headers=headers, **options)


def model_reply(api, request, text, gzip=False, **response):
    if request.get("stream"):
        return Reply(api.stream(text, **response), gzip=gzip)
    return json_reply(api.whole(text, **response), gzip=gzip)


class Upstream:
    """An ASGI app that answers with its script: texts for the model to say, replies, or functions."""

    def __init__(self):
        self.active = 0
        self.play()

    def play(self, *script):
        """The last entry repeats."""
        self.script = script
        self.requests = []
        self.headers = []

    @property
    def models(self):
        return [request["model"] for request in self.requests]

    async def __call__(self, scope, receive, send):
        body, more_body = b"", True
        while more_body:
            message = await receive()
            body, more_body = body + message.get("body", b""), message.get("more_body")
        request = json.loads(body) if body.startswith(b"{") else body
        reply = self.script[min(len(self.requests), len(self.script) - 1)]
        self.requests.append(request)
        self.headers.append(dict(scope["headers"]))
        api = next((api for api in APIS if scope["path"].endswith(api.path)), None)
        reply = reply(api, request) if callable(reply) else reply
        self.active += 1
        try:
            await self.answer(
                model_reply(api, request, reply) if isinstance(reply, str) else reply, receive, send
            )
        finally:
            self.active -= 1

    async def answer(self, reply, receive, send):
        headers = {
            "content-type": reply.content_type,
            "content-encoding": reply.gzip and "gzip",
            **reply.headers,
        }
        headers = [(name.encode(), value.encode()) for name, value in headers.items() if value]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        packer = zlib.compressobj(wbits=31)
        for chunk in reply.chunks:
            if chunk is STALL:
                return await receive()
            if chunk is RESET:
                raise ConnectionResetError
            if isinstance(chunk, threading.Event):
                await asyncio.to_thread(chunk.wait, 20)
                continue
            if isinstance(chunk, asyncio.Event):
                await chunk.wait()
                continue
            body = packer.compress(chunk) + packer.flush(zlib.Z_SYNC_FLUSH) if reply.gzip else chunk
            await send({"type": "http.response.body", "body": body, "more_body": True})
            await asyncio.sleep(0)
        await send({"type": "http.response.body", "body": packer.flush() if reply.gzip else b""})
