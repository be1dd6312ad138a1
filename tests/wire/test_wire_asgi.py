"""What is particular to the middleware."""

import asyncio
import json

import httpx2
import pytest
from fastapi import FastAPI, Request
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import StreamingResponse
from wire_apis import CALL, CHAT, DEAD, OSLO
from wire_servers import Upstream, serve

from llm_hygiene.asgi import HygieneMiddleware

START = {"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]}


def body(chunk):
    return {"type": "http.response.body", "body": chunk, "more_body": True}


def call(app, send, *after_request, scope=(), **options):
    """Run one request through the middleware, with no server."""
    messages = [{"type": "http.request", "body": json.dumps(CHAT.request()).encode()}, *after_request]

    async def receive():
        return messages.pop(0) if messages else await asyncio.Future()

    async def main():
        full_scope = {"type": "http", "method": "POST", "path": CHAT.path, "headers": [], **dict(scope)}
        await asyncio.wait_for(HygieneMiddleware(app, **options)(full_scope, receive, send), 20)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(main())


async def must_not_send(message):
    pytest.fail(f"sent {message}")


@pytest.mark.parametrize("order", [1, -1], ids=["gzip inside", "gzip outside"])
def test_a_fastapi_app_with_compression_fails_over(streamed, order):
    app = FastAPI()
    layers = [(GZipMiddleware, {"minimum_size": 1}), (HygieneMiddleware, {"fallback_models": ["second"]})]
    for middleware, options in layers[::order]:
        app.add_middleware(middleware, **options)

    @app.post(CHAT.path)
    async def complete(request: Request):
        text = CALL if (await request.json())["model"] == "second" else DEAD
        return (
            StreamingResponse(CHAT.stream(text), media_type="text/event-stream")
            if streamed
            else CHAT.whole(text)
        )

    with serve(app, lifespan="on") as server, httpx2.Client() as client:
        assert CHAT.ask(CHAT.sdk(server.url, client), streamed).calls == [OSLO]


def test_a_request_over_the_cap_is_refused(api):
    upstream = Upstream()
    upstream.play("Sunny.")
    with serve(HygieneMiddleware(upstream, max_request_bytes=100)) as server, httpx2.Client() as client:
        with pytest.raises(api.error, match="the limit is 100 bytes") as raised:
            api.ask(api.sdk(server.url, client), False)
        assert (raised.value.status_code, upstream.requests) == (413, [])


def test_a_request_over_the_cap_passes_when_only_observing():
    upstream = Upstream()
    upstream.play("Sunny.")
    request = CHAT.request(user="x" * 500_000)
    with serve(HygieneMiddleware(upstream, max_request_bytes=100, observe_only=True)) as server:
        assert httpx2.post(server.url + CHAT.path, json=request).json() == CHAT.whole("Sunny.")
    assert upstream.requests == [request]


def test_the_app_waits_for_each_send():
    events, log = CHAT.stream(["Hi", " there", "!"]), []

    async def app(scope, receive, send):
        await send(START)
        for event in events:
            await send(body(event))
            log.append("app")

    async def slow_send(message):
        await asyncio.sleep(0.001)
        log.append("sent")

    call(app, slow_send)
    assert log == ["app", "sent"] + ["sent", "app"] * (len(events) - 1)


def test_a_disconnect_stops_an_app_whose_output_is_held():
    async def endless_app(scope, receive, send):
        await send(START)
        while True:
            await send(body(CHAT.chunk({"content": "a"})))
            await asyncio.sleep(0)

    call(endless_app, must_not_send, {"type": "http.disconnect"}, hold="turn")


def test_no_fallback_is_tried_for_a_client_that_left():
    calls = []

    async def app(scope, receive, send):
        calls.append(await receive())
        await send(START)
        await send(body(b"".join(CHAT.stream(DEAD))))
        assert await receive() == {"type": "http.disconnect"}

    call(app, must_not_send, {"type": "http.disconnect"}, fallback_models=["second"])
    assert len(calls) == 1


def test_an_error_of_the_app_reaches_the_server_while_it_can_still_answer_500():
    async def app(scope, receive, send):
        await send(START)
        raise KeyError("bug")

    with pytest.raises(KeyError, match="bug"):
        call(app, must_not_send)


def sent_by(app, **options):
    sent = []

    async def send(message):
        sent.append(message)

    call(app, send, **options)
    return sent


def is_rescued(sent):
    return b"tool_calls" in b"".join(message.get("body", b"") for message in sent)


async def leaking_app(scope, receive, send):
    await send(START)
    await send({"type": "http.response.body", "body": b"".join(CHAT.stream(CALL))})


@pytest.mark.parametrize(
    ("routes", "scope", "is_filtered"),
    [
        (None, {"path": "/generate"}, False),
        ({"/generate": "openai-chat"}, {"path": "/generate"}, True),
        ({"/generate": "openai-chat"}, {"path": "/generate", "method": "PUT"}, False),
        ({"/generate": "openai-chat"}, {"path": "/api/generate", "root_path": "/api"}, True),
        ({"/generate": "openai-chat"}, {"path": CHAT.path}, False),
        (["/{team}/chat/completions"], {"path": "/blue/chat/completions"}, True),
        (["/{team}/chat/completions"], {"path": "/a/b/chat/completions"}, False),
    ],
)
def test_routes_name_the_only_paths_to_filter(routes, scope, is_filtered):
    assert is_rescued(sent_by(leaking_app, routes=routes, scope=scope)) == is_filtered


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ("/v1/messages", "must be a list of paths"),
        (["generate"], "starts with a slash"),
        (["/generate"], "the API of '/generate' is unknown"),
        ({"/generate": "openai"}, "must be one of openai-chat"),
    ],
)
def test_wrong_routes_are_refused(routes, message):
    with pytest.raises((TypeError, ValueError), match=message):
        HygieneMiddleware(leaking_app, routes=routes)


@pytest.mark.parametrize("content", [b'{"answers": [1]}', b"[1]", b"", b"--form\r\n" + b"x" * 500])
def test_a_route_whose_request_is_no_models_is_left_alone(content, caplog):
    app = FastAPI()
    app.add_middleware(HygieneMiddleware, max_request_bytes=100)
    output = [{"type": "message", "content": [{"type": "output_text", "text": "Yes.<|im_end|>"}]}]

    @app.post("/surveys/7/responses")
    async def record(request: Request):
        size = len(await request.body())
        return {"output": output, "size": size, "encoding": request.headers["accept-encoding"]}

    with serve(app) as server:
        response = httpx2.post(
            f"{server.url}/surveys/7/responses", content=content, headers={"accept-encoding": "br"}
        )
    assert response.json() == {"output": output, "size": len(content), "encoding": "br"}
    assert "unfiltered" not in caplog.text


def test_a_push_leaves_filtering_on():
    push = {"type": "http.response.push", "path": "/style.css", "headers": []}

    async def app(scope, receive, send):
        await send(START)
        await send(push)
        await send({"type": "http.response.body", "body": b"".join(CHAT.stream(CALL))})

    sent = sent_by(app)
    assert (sent[0]["type"], sent[1], is_rescued(sent)) == (START["type"], push, True)


def test_a_body_sent_by_its_path_is_filtered(tmp_path):
    (tmp_path / "stream").write_bytes(b"".join(CHAT.stream(CALL)))

    async def app(scope, receive, send):
        assert scope["extensions"] == {"tls": {}}
        await send(START)
        await send({"type": "http.response.pathsend", "path": str(tmp_path / "stream")})

    assert is_rescued(sent_by(app, scope={"extensions": {"http.response.pathsend": {}, "tls": {}}}))


@pytest.mark.parametrize("kind", [b"text/event-stream", b"text/plain"])
def test_an_apps_own_chat_route_streams_on(kind):
    sent = []

    async def app(scope, receive, send):
        await send(START | {"headers": [(b"content-type", kind)]})
        await send(body(b'data: {"type": "text-delta", "delta": "Hi"}\n\n'))
        assert len(sent) == 2

    async def send(message):
        sent.append(message)

    call(app, send, scope={"path": "/api/chat"})
