"""The callback in LiteLLM's SDK and router. The real proxy is tried by `tests/trials/litellm_proxy.py`."""

import asyncio
import functools
import json

import litellm
import pydantic
import pytest
from leaking_server import ANSWER, CALL, LEAD
from litellm import acompletion, completion
from sdks import AWS_KEYS, KEY, OSLO, TOOLS, USER, ask_chat, items

import llm_hygiene
from llm_hygiene.litellm import Callback, callback

AWS = {"aws_access_key_id": AWS_KEYS[0], "aws_secret_access_key": AWS_KEYS[1], "aws_region_name": "us-east-1"}
PROVIDERS = {
    "openai/": {"api_key": KEY},
    "anthropic/": {"api_key": KEY},
    "ollama_chat/": {},
    "gemini/": {"api_key": KEY},
    "bedrock/converse/": AWS | {"allowed_openai_params": ["tools"]},
}


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    for name in ("input_callback", "success_callback", "failure_callback"):
        monkeypatch.setattr(litellm, name, [])
        monkeypatch.setattr(litellm, f"_async_{name}", [])
    monkeypatch.setattr(litellm, "callbacks", [callback])


@pytest.fixture(params=[completion, acompletion], ids=["sync", "async"])
def function(request):
    return request.param


def ask(function, server, model, streamed, provider="openai/", turns=1, **options):
    create = functools.partial(function, api_base=server.url, max_retries=0, **PROVIDERS[provider], **options)

    async def converse():
        replies = []
        for _ in range(turns):
            replies.append(
                await ask_chat(create, provider + model, streamed, replies and replies[-1].history)
            )
        return replies

    return asyncio.run(converse())


def router(server, first, **options):
    deployments = [
        {
            "model_name": name,
            "litellm_params": {"model": f"openai/{model}", "api_base": server.url, "api_key": KEY},
        }
        for name, model in [("main", first), ("backup", "leaky")]
    ]
    return litellm.Router(deployments, fallbacks=[{"main": ["backup"]}], num_retries=0, **options)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_tool_loop_completes_with_any_provider(server, function, streamed, provider):
    turns = []
    litellm.callbacks = [Callback(on_turn=turns.append)]
    first, second = ask(function, server, "leaky", streamed, provider, turns=2)
    assert (first.text.strip(), first.calls, second.text) == (LEAD, [OSLO], ANSWER)
    assert [turn.outcome for turn in turns] == ["rescued", "answer"]


def test_nothing_is_filtered_unless_a_callback_is_listed(server, function, streamed):
    litellm.callbacks = []
    assert CALL in ask(function, server, "leaky", streamed)[0].text


@pytest.mark.parametrize("model", ["flaky", "flaky-late"])
def test_a_dead_turn_is_retried(server, function, streamed, model):
    litellm.callbacks = [Callback(retries=1)]
    assert ask(function, server, model, streamed)[0].calls == [OSLO]
    assert server.models == [model, model]


@pytest.mark.parametrize("model", ["dead", "dead-late"])
def test_a_dead_turn_is_an_error(server, function, streamed, model):
    with pytest.raises((litellm.APIError, litellm.ServiceUnavailableError)) as raised:
        ask(function, server, model, streamed)
    assert (raised.value.status_code, "<tool_call>" in str(raised.value)) == (502, False)


@pytest.mark.parametrize("method", ["completion", "acompletion"])
def test_a_dead_turn_starts_the_routers_fallbacks(server, streamed, method):
    assert asyncio.run(ask_chat(getattr(router(server, "dead"), method), "main", streamed)).calls == [OSLO]
    assert server.models == ["dead", "leaky"]


def test_holding_the_turn_lets_a_fallback_follow_text(server):
    litellm.callbacks = [Callback(hold="turn")]
    reply = asyncio.run(ask_chat(router(server, "dead-late").acompletion, "main", True))
    assert (reply.text.strip(), reply.calls) == (LEAD, [OSLO])


def test_a_dead_turn_starts_the_fallbacks_of_a_call(server, streamed):
    turns = []
    litellm.callbacks = [Callback(on_turn=turns.append)]
    assert ask(acompletion, server, "dead", streamed, fallbacks=["openai/leaky"])[0].calls == [OSLO]
    assert [turn.outcome for turn in turns] == ["dead", "rescued"]


def test_a_providers_error_is_unchanged(server, function, streamed):
    litellm.callbacks = [Callback(retries=1)]
    with pytest.raises(litellm.BadRequestError, match="no way"):
        ask(function, server, "refused", streamed)
    assert len(server.requests) == 1


def test_a_call_is_rescued_from_groqs_report(server, function, streamed):
    create = functools.partial(function, api_base=server.url, api_key=KEY)
    assert asyncio.run(ask_chat(create, "groq/reporting", streamed)).calls == [OSLO]


def test_a_cached_response_is_filtered(server, streamed, monkeypatch):
    monkeypatch.setattr(litellm, "cache", litellm.Cache())
    create = functools.partial(acompletion, api_base=server.url, api_key=KEY)

    async def ask_until_cached():
        asked = 0
        while asked == len(server.requests):
            assert (await ask_chat(create, "openai/leaky", streamed)).calls == [OSLO]
            asked += 1
            await asyncio.sleep(0.05)

    asyncio.run(asyncio.wait_for(ask_until_cached(), 20))


def test_injection_reaches_the_provider_once(server, function, streamed):
    litellm.callbacks = [Callback(retries=1)]
    with llm_hygiene.injecting(volatile="It is noon."):
        ask(function, server, "leaky", streamed)
    assert [request.raw.count(b"It is noon.") for request in server.requests] == [1]


def test_an_error_of_injection_fails_the_call(server, function, streamed):
    with llm_hygiene.injecting(volatile=lambda: int("x")), pytest.raises(ValueError, match="invalid literal"):
        ask(function, server, "leaky", streamed)
    assert server.requests == []


def test_a_healthy_call_is_what_litellm_made(function, streamed):
    call = {
        "id": "call_1",
        "type": "function",
        "function": {"name": "get_weather", "arguments": '{"city":"Oslo"}'},
    }
    create = functools.partial(function, mock_response="Checking.", mock_tool_calls=[call])
    filtered = asyncio.run(ask_chat(create, "openai/m", streamed))
    litellm.callbacks = []
    assert filtered == asyncio.run(ask_chat(create, "openai/m", streamed))


def test_a_pydantic_response_format_keeps_json_as_text(function):
    class Call(pydantic.BaseModel):
        name: str

    text = '{"name": "get_weather", "arguments": {"city": "Oslo"}}'
    create = functools.partial(function, mock_response=text, response_format=Call)
    assert asyncio.run(ask_chat(create, "openai/m", False)).text == text


def test_a_sync_stream_keeps_its_type_its_usage_and_async_reading(server):
    options = {"api_base": server.url, "api_key": KEY, "stream_options": {"include_usage": True}}
    stream = completion("openai/leaky", [USER], tools=TOOLS, stream=True, **options)
    assert isinstance(stream, litellm.CustomStreamWrapper)
    assert stream.custom_llm_provider == "openai"
    whole = litellm.stream_chunk_builder(asyncio.run(items(asyncio.sleep(0, stream))))
    assert (whole.choices[0].finish_reason, whole.usage.total_tokens) == ("tool_calls", 16)


def test_closing_a_stream_closes_the_upstream(server):
    async def leave():
        stream = await acompletion("openai/stalled", [USER], stream=True, api_base=server.url, api_key=KEY)
        await anext(stream)
        await stream.aclose()
        assert await asyncio.to_thread(server.was_left.wait, 20)

    asyncio.run(leave())


def test_the_proxys_hook_filters_what_became_no_chat_call():
    data = {"model": "m", "tools": [{"name": "get_weather", "input_schema": {"type": "object"}}]}
    data |= {"messages": [USER], "proxy_server_request": {"method": "POST", "url": "/v1/messages"}}
    response = {"type": "message", "content": [{"type": "text", "text": CALL}], "stop_reason": "end_turn"}
    cleaned = asyncio.run(callback.async_post_call_success_hook(data, None, response))
    assert json.dumps(cleaned["content"][0]["input"]) == '{"city": "Oslo"}'


def test_fallback_models_are_refused():
    with pytest.raises(TypeError, match="fallbacks of its own"):
        Callback(fallback_models=["backup"])
