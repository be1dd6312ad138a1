"""The two clients and the middleware, with the real SDKs and an upstream on loopback."""

import asyncio
import contextlib
import json
import threading

import httpx2
import pytest
from wire_apis import CALL, CHAT, DEAD, OSLO, Seen, payloads
from wire_servers import RESET, STALL, Reply, json_reply, model_reply, serve, wait_until

from llm_hygiene import _exchange, http, wire
from llm_hygiene.asgi import HygieneMiddleware

RESCUED = Seen("", [OSLO], "tool_calls")


class SyncClient:
    def __init__(self, upstream, cleanup):
        self.upstream, self.cleanup = upstream, cleanup

    def connect(self, options):
        return self.upstream.url, self.cleanup.enter_context(http.client(**options))

    def ask(self, api, streamed, max_retries=0, **options):
        return api.ask(api.sdk(*self.connect(options), max_retries), streamed)

    def post(self, path, body, on_headers=lambda: None, **options):
        url, client = self.connect(options)
        with client.stream(
            "POST", url + path, content=json.dumps(body), headers={"idempotency-key": "k"}
        ) as response:
            on_headers()
            response.read()
        return response


class Middleware(SyncClient):
    def connect(self, options):
        server = self.cleanup.enter_context(serve(HygieneMiddleware(self.upstream, **options)))
        return server.url, self.cleanup.enter_context(httpx2.Client(timeout=30))


class AsyncClient(SyncClient):
    def run(self, use, options):
        async def main():
            async with http.async_client(**options) as client:
                return await use(client)

        return asyncio.run(main())

    def ask(self, api, streamed, max_retries=0, **options):
        return self.run(
            lambda client: api.ask_async(api.sdk(self.upstream.url, client, max_retries), streamed), options
        )

    def post(self, path, body, on_headers=lambda: None, **options):
        async def use(client):
            url, headers = self.upstream.url + path, {"idempotency-key": "k"}
            async with client.stream("POST", url, content=json.dumps(body), headers=headers) as response:
                on_headers()
                await response.aread()
            return response

        return self.run(use, options)


@pytest.fixture(params=[SyncClient, AsyncClient, Middleware])
def seam(request, upstream):
    with contextlib.ExitStack() as cleanup:
        yield request.param(upstream, cleanup)


def post(seam, api, streamed, **options):
    return seam.post(api.path, api.request(stream=streamed), **options)


def test_the_sdk_sees_a_proper_call(seam, upstream, api, streamed):
    upstream.play("On it.\n" + CALL)
    assert seam.ask(api, streamed) == Seen("On it.", [OSLO], "tool_calls")


def test_clean_traffic_passes_byte_for_byte(seam, upstream, api, streamed):
    reply = model_reply(api, {"stream": streamed}, "It is sunny.", native=True, thinking=True)
    reply.headers["x-request-id"] = "7"
    upstream.play(reply)
    response = post(seam, api, streamed)
    assert (response.status_code, response.content) == (200, b"".join(reply.chunks))
    assert reply.headers.items() <= dict(response.headers).items()
    assert upstream.requests == [api.request(stream=streamed)]


def test_a_dead_turn_is_a_502_in_the_apis_shape(seam, upstream, api, streamed):
    upstream.play(DEAD)
    with pytest.raises(api.error, match="dead turn") as raised:
        seam.ask(api, streamed)
    error = raised.value
    assert (error.status_code, error.response.headers["content-type"]) == (502, "application/json")
    assert error.response.json()["error"]["type"] == (
        "api_error" if api.name == "anthropic" else "server_error"
    )


def test_fallbacks_are_tried_in_order(seam, upstream, api, streamed):
    upstream.play(DEAD, DEAD, CALL)
    turns = []
    assert (
        seam.ask(api, streamed, fallback_models=["second", "third", "fourth"], on_turn=turns.append)
        == RESCUED
    )
    assert upstream.models == ["first", "second", "third"]
    assert upstream.requests[2] == {**upstream.requests[0], "model": "third"}
    assert [turn.outcome for turn in turns] == ["dead", "dead", "rescued"]


def test_spent_fallbacks_stop_the_sdks_retries(seam, upstream, api):
    upstream.play(DEAD)
    with pytest.raises(api.error, match="dead turn"):
        seam.ask(api, True, max_retries=2, fallback_models=["second"])
    assert upstream.models == ["first", "second"]


def test_without_fallbacks_the_sdk_retries(seam, upstream):
    upstream.play(DEAD, CALL)
    assert seam.ask(CHAT, True, max_retries=1) == RESCUED


def test_after_prose_a_dead_turn_is_an_error_in_the_stream(seam, upstream, api):
    upstream.play("Let me check." + DEAD, CALL)
    response = post(seam, api, True)
    assert (response.status_code, upstream.models) == (200, ["first"])
    assert "dead turn" in payloads(response.content)[-1]["error"]["message"]


def test_holding_the_turn_fails_over_after_prose(seam, upstream, api):
    upstream.play("Let me check." + DEAD, CALL)
    assert seam.ask(api, True, fallback_models=["second"], hold="turn") == RESCUED


def test_a_fallback_gets_no_idempotency_key_and_does_not_start_in_reasoning(seam, upstream):
    upstream.play("Hm.</think>" + DEAD, "Sunny.")
    response = post(seam, CHAT, False, fallback_models=["second"], starts_in_reasoning=True)
    assert response.json()["choices"][0]["message"]["content"] == "Sunny."
    assert [b"idempotency-key" in headers for headers in upstream.headers] == [True, False]


def test_a_dead_upstream_that_lingers_does_not_hold_up_the_fallback(seam, upstream):
    upstream.play(Reply([*CHAT.stream(DEAD)[:-1], STALL]), CALL)
    assert seam.ask(CHAT, True, fallback_models=["second"]) == RESCUED
    wait_until(lambda: upstream.active == 0)


def test_observe_only_changes_nothing(seam, upstream, api, streamed):
    reply, turns = model_reply(api, {"stream": streamed}, DEAD), []
    upstream.play(reply)
    response = post(seam, api, streamed, observe_only=True, on_turn=turns.append, fallback_models=["second"])
    assert (response.status_code, response.content) == (200, b"".join(reply.chunks))
    wait_until(lambda: turns)
    assert [turn.outcome for turn in turns] == ["dead"]


def test_headers_do_not_wait_for_ever(seam, upstream, monkeypatch):
    assert _exchange.HEADER_WAIT_SECONDS == 15
    monkeypatch.setattr(_exchange, "HEADER_WAIT_SECONDS", 0.05)
    has_headers = threading.Event()
    first, *rest = CHAT.stream(DEAD)
    upstream.play(Reply([first, has_headers, *rest]))
    response = post(seam, CHAT, True, on_headers=has_headers.set)
    assert (response.status_code, upstream.models) == (200, ["first"])
    assert response.content.startswith(first)
    assert "error" in payloads(response.content)[-1]


def test_a_held_turn_has_no_deadline(seam, upstream, monkeypatch):
    monkeypatch.setattr(_exchange, "HEADER_WAIT_SECONDS", 0)
    upstream.play(DEAD)
    assert post(seam, CHAT, True, hold="turn").status_code == 502


def test_headers_go_out_with_the_first_payload(seam, upstream):
    events = CHAT.stream(["Hi"])
    has_headers = threading.Event()
    upstream.play(Reply([*events[:2], has_headers, *events[2:]]))

    def on_headers():
        assert upstream.active == 1
        has_headers.set()

    assert post(seam, CHAT, True, on_headers=on_headers).content == b"".join(events)


def test_what_is_held_is_bounded(seam, upstream, monkeypatch):
    monkeypatch.setattr(_exchange, "MAX_HELD_BYTES", 1000)
    upstream.play("x" * 2000 + DEAD)
    assert post(seam, CHAT, True, hold="turn").status_code == 200
    response = post(seam, CHAT, False, fallback_models=["second"])
    assert (response.status_code, response.headers["x-should-retry"]) == (502, "false")
    assert "the limit is 1000 bytes" in response.json()["error"]["message"]
    assert post(seam, CHAT, False, observe_only=True).json() == CHAT.whole("x" * 2000 + DEAD)


def test_an_endless_event_ends_the_response_and_the_upstream(seam, upstream):
    upstream.play(Reply([*CHAT.stream(["Hi"])[:2], b"x" * (wire.MAX_EVENT_BYTES + 1), STALL]))
    assert payloads(post(seam, CHAT, True).content)[-1]["error"]["code"] == "response_too_large"
    wait_until(lambda: upstream.active == 0)


@pytest.mark.parametrize("content_type", [None, "text/plain", "Text/Event-Stream; charset=utf-8"])
def test_a_stream_with_odd_headers_is_filtered(seam, upstream, content_type):
    reply = Reply(CHAT.stream(CALL), content_type=content_type)
    reply.headers["content-length"] = str(len(b"".join(reply.chunks)))
    upstream.play(reply)
    assert seam.ask(CHAT, True) == RESCUED


def test_groqs_400_becomes_a_response(seam, upstream, streamed):
    error = {"code": "tool_use_failed", "failed_generation": CALL}
    upstream.play(json_reply({"error": error}, status=400))
    assert seam.ask(CHAT, streamed) == Seen("", [OSLO], "tool_calls", None)
    assert post(seam, CHAT, streamed, observe_only=True).json() == {"error": error}


@pytest.mark.parametrize("status", [400, 429, 500])
def test_other_errors_pass(seam, upstream, streamed, status):
    error = {"error": {"code": "other", "message": "No."}}
    upstream.play(json_reply(error, status=status))
    response = post(seam, CHAT, streamed, fallback_models=["second"])
    assert (response.status_code, response.json(), upstream.models) == (status, error, ["first"])


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/embeddings", CHAT.request()),
        ("/v1/messages/count_tokens", CHAT.request()),
        (CHAT.path, "no object"),
    ],
)
def test_other_endpoints_and_unreadable_requests_are_left_alone(seam, upstream, path, body):
    response = CHAT.whole(CALL + "<|im_end|>")
    upstream.play(json_reply(response))
    assert seam.post(path, body).json() == response


@pytest.mark.parametrize(
    "make", [http.client, http.async_client, lambda **options: HygieneMiddleware(None, **options)]
)
@pytest.mark.parametrize(
    "options",
    [{"hold": "all"}, {"fallback_models": "second"}, {"on_turn": asyncio.sleep}, {"fallback": ["m"]}],
)
def test_bad_options_are_refused_at_once(make, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        make(**options)


def test_a_retry_continues_a_stream_that_is_going_out(seam, upstream, api):
    upstream.play("Let me check." + DEAD, json_reply({}, status=503), CALL)
    assert seam.ask(api, True, retries=1, fallback_models=["second"]) == Seen(
        "Let me check.", [OSLO], "tool_calls"
    )
    assert upstream.models == ["first", "first", "second"]


def test_a_retry_continues_a_stream_whose_headers_could_not_wait(seam, upstream, api, monkeypatch):
    monkeypatch.setattr(_exchange, "HEADER_WAIT_SECONDS", 0.05)
    has_headers = threading.Event()
    first, *rest = api.stream(DEAD)
    upstream.play(
        Reply([first, has_headers, *rest]),
        CALL,
    )
    assert api.parse(post(seam, api, True, on_headers=has_headers.set, retries=1).content) == RESCUED


def test_a_fallback_that_breaks_off_is_passed_over(seam, upstream, streamed):
    upstream.play(DEAD, Reply([CHAT.stream(CALL)[0], RESET]), CALL)
    assert seam.ask(CHAT, streamed, fallback_models=["second", "third"]) == RESCUED
