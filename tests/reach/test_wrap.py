"""What `wrap` keeps, shares and refuses."""

import asyncio
import gc
import json
import subprocess
import sys

import anthropic
import httpx
import httpx2
import leaking_server
import ollama
import openai
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from leaking_server import CALL
from sdks import AWS_KEYS, BY_NAME, KEY, OSLO, TOOLS, USER, ask_chat, bedrock, converse_request

import llm_hygiene
from llm_hygiene import _log, http, wrap
from llm_hygiene.wire import Fallback

CHAT = BY_NAME["openai_chat-sync"]
SIGNING = ["anthropic_bedrock-sync", "anthropic_bedrock-async", "boto3_converse-sync"]


def test_nothing_of_an_sdk_is_imported():
    sdks = "openai anthropic httpx httpx2 anyio botocore litellm google pydantic"
    code = f"import sys, llm_hygiene; llm_hygiene.wrap; print(sys.modules.keys() & {sdks.split()})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "make",
    [
        lambda url: None,
        lambda url: openai,
        lambda url: ollama,
        lambda url: openai.OpenAI,
        lambda url: CHAT.make(url).chat.completions,
        lambda url: bedrock(url, "s3"),
    ],
)
def test_what_cannot_be_filtered_is_refused(server, make):
    with pytest.raises(TypeError, match="cannot filter"):
        wrap(make(server.url))


def test_a_wrong_option_is_refused_before_anything_changes(server):
    client = CHAT.make(server.url)
    with pytest.raises(TypeError, match="did you mean 'retries'"):
        wrap(client, retry=1)
    assert CHAT.run(client, "leaky", False)[0].calls == []


@pytest.mark.parametrize("name", ["boto3_converse-sync", "genai_studio-sync"])
def test_a_client_that_knows_one_server_refuses_another(server, name):
    with pytest.raises(ValueError, match="cannot have a url"):
        wrap(BY_NAME[name].make(server.url), fallback_models=[Fallback("leaky", server.url)])


def test_the_client_itself_is_returned_and_its_siblings_are_untouched(server):
    base = CHAT.make(server.url)
    sibling = base.with_options(timeout=9)
    assert wrap(sibling) is sibling
    assert asyncio.run(ask_chat(sibling, "leaky", False)).calls == [OSLO]
    del sibling
    gc.collect()
    assert asyncio.run(ask_chat(base, "leaky", False)).calls == []


@pytest.mark.parametrize(
    "name", [name for name in BY_NAME if name.startswith(("openai", "anthropic", "groq"))]
)
def test_copies_are_filtered(server, name):
    sdk = BY_NAME[name]
    copy = wrap(sdk.make(server.url)).with_options(timeout=9).copy(max_retries=0)
    assert sdk.run(copy, "leaky", False)[0].calls == [OSLO]


@pytest.mark.parametrize("library", [httpx, httpx2], ids=lambda library: library.__name__)
def test_the_clients_proxy_hooks_and_headers_are_kept(server, library):
    statuses = []
    hooks = {"response": [lambda response: statuses.append(response.status_code)]}
    # The server plays the proxy too, and only a proxy is sent its credentials.
    own = library.Client(proxy=server.url.replace("//", "//user:pass@"), event_hooks=hooks)
    client = wrap(CHAT.make(server.url, http_client=own, default_headers={"x-team": "blue"}), retries=1)
    assert CHAT.run(client, "flaky", True)[0].calls == [OSLO]
    for request in server.requests:
        assert (request.headers["x-team"], request.headers["authorization"]) == ("blue", f"Bearer {KEY}")
        assert "proxy-authorization" in request.headers
    assert (statuses, own.is_closed) == ([200, 200], True)


@pytest.mark.parametrize("name", SIGNING)
def test_each_attempt_has_a_signature_of_its_own(server, streamed, name):
    sdk = BY_NAME[name]
    sdk.run(wrap(sdk.make(server.url), retries=1, fallback_models=["us.vendor:leaky"]), "dead", streamed)
    assert server.models == ["dead", "dead", "us.vendor:leaky"]
    for request in server.requests:
        _, names, signature = (
            field.rpartition("=")[2] for field in request.headers["authorization"].split(", ")
        )
        headers = {name: request.headers[name] for name in names.split(";")}
        received = AWSRequest("POST", server.url + request.target, headers, request.raw)
        received.context["timestamp"] = headers["x-amz-date"]
        signer = SigV4Auth(Credentials(*AWS_KEYS), "bedrock", "us-east-1")
        text = signer.string_to_sign(received, signer.canonical_request(received))
        assert signature == signer.signature(text, received)


@pytest.mark.parametrize("name", ["anthropic_bedrock-sync", "openai_azure-sync", "ollama_chat-async"])
def test_another_server_gets_only_its_own_credentials(server, name):
    sdk = BY_NAME[name]
    client = sdk.make(server.url, **{"auth": ("user", "pass")} if name.startswith("ollama") else {})
    with leaking_server.serve() as other:
        wrap(client, fallback_models=[Fallback("leaky", other.url, {"api-key": "other"})])
        assert sdk.run(client, "dead", False)[0].calls == [OSLO]
    [request] = other.requests
    assert (request.headers["api-key"], request.headers.get("authorization")) == ("other", None)


def x509_transport(request):
    """This auth needs HTTPS and a fixed token service, so a mock transport plays both."""
    if request.url.path == "/oauth/token":
        return httpx2.Response(
            200, json={"access_token": "token", "token_type": "Bearer", "expires_in": 3600}
        )
    assert request.headers["authorization"] == "Bearer token"
    asked = leaking_server.read_request(request.url.path, {}, request.content)
    return httpx2.Response(200, json=leaking_server.chat(asked, leaking_server.text_for(asked)))


@pytest.mark.parametrize("is_wrapped", [True, False], ids=["wrap", "http.client"])
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_x509_auth_is_filtered(is_async, is_wrapped):
    kind, plain, own = (
        (openai.AsyncOpenAI, httpx2.AsyncClient, http.async_client)
        if is_async
        else (openai.OpenAI, httpx2.Client, http.client)
    )
    transport = httpx2.MockTransport(x509_transport)
    identity = {"type": "x509", "identity_provider_id": "provider", "service_account_id": "account"}
    http_client = plain(transport=transport) if is_wrapped else own(transport=transport, retries=1)
    client = kind(workload_identity=identity, base_url="https://127.0.0.1/v1", http_client=http_client)
    assert CHAT.run(wrap(client, retries=1) if is_wrapped else client, "flaky", False)[0].calls == [OSLO]


@pytest.mark.parametrize("is_wrapped", [True, False], ids=["wrap", "http.client"])
def test_anthropics_limit_on_a_silent_stream_holds(server, monkeypatch, is_wrapped):
    for module in (anthropic._constants, anthropic._base_client):
        monkeypatch.setattr(module, "DEFAULT_STREAM_IDLE_TIMEOUT", 0.2)
    sdk = BY_NAME["anthropic_direct-sync"]
    client = wrap(sdk.make(server.url)) if is_wrapped else sdk.make(server.url, http_client=http.client())
    with pytest.raises((anthropic.APITimeoutError, httpx2.ReadTimeout)):
        sdk.run(client, "stalled", True)


@pytest.mark.parametrize("library", [httpx, httpx2], ids=lambda library: library.__name__)
def test_a_bare_http_client_is_wrapped_and_itself_unchanged(server, library):
    request = {"model": "leaky", "messages": [USER], "tools": TOOLS}
    with library.Client(base_url=server.url) as plain:
        response = wrap(plain).post("/v1/chat/completions", json=request)
        assert response.json()["choices"][0]["finish_reason"] == "tool_calls"
        assert response.elapsed.total_seconds() > 0
        assert json.dumps(CALL)[1:-1] in plain.post("/v1/chat/completions", json=request).text


@pytest.mark.parametrize(
    "name", ["groq_chat-sync", "groq_chat-async", "together_chat-sync", "together_chat-async"]
)
def test_an_sdk_that_needs_httpx_takes_our_client(server, name):
    sdk, make = BY_NAME[name], http.async_client if name.endswith("async") else http.client
    assert sdk.run(sdk.make(server.url, http_client=make(library=httpx)), "leaky", True)[0].calls == [OSLO]


def test_closing_a_converse_stream_closes_the_upstream(server):
    stream = wrap(bedrock(server.url)).converse_stream(**converse_request("stalled"))["stream"]
    assert next(iter(stream)) == {"messageStart": {"role": "assistant"}}
    assert "contentBlockDelta" in next(iter(stream))
    stream.close()
    assert server.was_left.wait(20)


def test_boto3s_dead_turn_tells_why(server):
    client = wrap(bedrock(server.url))
    with pytest.raises(client.exceptions.ModelErrorException) as raised:
        client.converse(**converse_request("dead"))
    assert isinstance(raised.value.__cause__, llm_hygiene.DeadTurnError)


def test_boto3s_invoke_model_is_logged_once(server, caplog, monkeypatch):
    monkeypatch.setattr(_log, "_logged", set())
    client = wrap(bedrock(server.url))
    for _ in range(2):
        client.invoke_model(modelId="leaky", body=json.dumps({"messages": [USER]}))["body"].read()
    assert caplog.text.count("passed unfiltered") == 1


@pytest.mark.parametrize("given", ["client", "aio"])
def test_both_halves_of_a_genai_client_are_filtered(server, given):
    sdk = BY_NAME["genai_studio-sync"]
    # With a transport of its own, the async half uses httpx and not aiohttp.
    client = sdk.make(server.url, async_client_args={"transport": httpx.AsyncHTTPTransport()})
    wrap(client if given == "client" else client.aio)
    assert [sdk.run(half, "leaky", True)[0].calls for half in (client, client.aio)] == [[OSLO], [OSLO]]


@pytest.mark.parametrize("name", ["genai_studio-sync", "genai_studio-async", "boto3_converse-sync"])
def test_an_error_of_injection_fails_the_call(server, streamed, name):
    sdk = BY_NAME[name]
    with llm_hygiene.injecting(volatile=lambda: int("x")), pytest.raises(ValueError, match="invalid literal"):
        sdk.run(wrap(sdk.make(server.url)), "leaky", streamed)
    assert server.requests == []


@pytest.mark.parametrize(
    ("path", "body"), [("/surveys/7/responses", {"stars": 5}), ("/api/chat", {"messages": [USER]})]
)
def test_a_request_that_asks_no_model_gets_no_injection(path, body):
    echo = httpx.MockTransport(lambda request: httpx.Response(200, content=request.content))
    ledger = {}
    with llm_hygiene.injecting(volatile="It is noon.", ledger=ledger):
        response = wrap(httpx.Client(transport=echo)).post(f"http://127.0.0.1{path}", json=body)
    assert (response.json(), ledger) == (body, {})


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((None,), TypeError, "model must be"),
        (("m", "localhost:8000/v1?key=secret"), ValueError, "url must be an http"),
        (("m", ""), ValueError, "url must be an http"),
        (("m", None, {"api-key": None}), TypeError, "headers must"),
        (("m", None, ["api-key: secret"]), TypeError, "headers must"),
        (("m", None, {"api-key": "secret\n"}), ValueError, "'api-key' cannot"),
    ],
)
def test_a_wrong_fallback_is_refused_long_before_it_is_needed(arguments, error, words):
    with pytest.raises(error, match=words) as raised:
        Fallback(*arguments)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("field", ["", "role", 'a"b', "a\\", "thoughts\n"])
def test_a_reasoning_field_that_would_break_the_json_is_refused(field):
    with pytest.raises(ValueError, match="reasoning_field"):
        http.client(reasoning_field=field)
