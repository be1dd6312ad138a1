"""What holds for every client that `wrap` takes. The trials also run this with old SDKs."""

import json

import pytest
from leaking_server import ANSWER, CALL, LEAD, QUESTION
from sdks import OSLO, SDKS

import llm_hygiene


@pytest.fixture(params=SDKS, ids=str)
def sdk(request):
    return request.param


def test_the_server_leaks_to_a_plain_client(sdk, server, streamed):
    [reply] = sdk.run(sdk.make(server.url), "leaky", streamed)
    assert (reply.text, reply.calls) == (f"{LEAD}\n{CALL}", [])


def test_a_tool_loop_completes(sdk, server, streamed):
    turns = []
    client = llm_hygiene.wrap(sdk.make(server.url), on_turn=turns.append)
    first, second = sdk.run(client, "leaky", streamed, turns=2)
    assert (first.text.strip(), first.calls) == (LEAD, [OSLO])
    assert (second.text, second.calls) == (ANSWER, [])
    assert [(turn.outcome, turn.model) for turn in turns] == [("rescued", "leaky"), ("answer", "leaky")]
    replayed = json.dumps(server.requests[1].history[1:])
    assert "get_weather" in replayed
    assert "<tool_call>" not in replayed


def test_the_request_is_the_one_that_a_plain_client_sends(sdk, server, streamed):
    sdk.run(sdk.make(server.url), "healthy", streamed)
    sdk.run(llm_hygiene.wrap(sdk.make(server.url), retries=1), "healthy", streamed)
    plain, wrapped = server.requests
    assert (wrapped.target, wrapped.raw, wrapped.headers.keys()) == (
        plain.target,
        plain.raw,
        plain.headers.keys(),
    )


@pytest.mark.parametrize("model", ["flaky", "flaky-late"])
def test_a_dead_turn_is_retried_with_a_correction(sdk, server, streamed, model):
    [reply] = sdk.run(llm_hygiene.wrap(sdk.make(server.url), retries=1), model, streamed)
    assert reply.calls == [OSLO]
    assert "<tool_call>" not in reply.text
    first, second = server.requests
    assert (second.target, second.history[:1]) == (first.target, first.history)


def test_a_fallback_answers_wherever_the_model_is_named(sdk, server, streamed):
    client = llm_hygiene.wrap(sdk.make(server.url), fallback_models=["refused", "leaky"])
    assert sdk.run(client, "dead", streamed)[0].calls == [OSLO]
    assert server.models == ["dead", "refused", "leaky"]


@pytest.mark.parametrize("model", ["dead", "dead-late"])
def test_a_dead_turn_is_the_sdks_own_error(sdk, server, streamed, model):
    with pytest.raises(sdk.errors) as raised:
        sdk.run(llm_hygiene.wrap(sdk.make(server.url)), model, streamed)
    assert "<tool_call>" not in str(raised.value)


def test_the_servers_error_is_unchanged(sdk, server, streamed):
    def error_of(client):
        with pytest.raises(sdk.errors) as raised:
            sdk.run(client, "refused", streamed)
        return type(raised.value), str(raised.value)

    assert error_of(llm_hygiene.wrap(sdk.make(server.url), retries=1)) == error_of(sdk.make(server.url))
    assert len(server.requests) == 2


def test_observing_changes_nothing(sdk, server, streamed):
    turns = []
    client = llm_hygiene.wrap(sdk.make(server.url), observe_only=True, on_turn=turns.append)
    [reply] = sdk.run(client, "leaky", streamed)
    assert (reply.text, [turn.outcome for turn in turns]) == (f"{LEAD}\n{CALL}", ["rescued"])


def test_injection_reaches_every_attempt_once(sdk, server, streamed):
    with llm_hygiene.injecting(volatile="It is noon."):
        [reply] = sdk.run(llm_hygiene.wrap(sdk.make(server.url), fallback_models=["leaky"]), "dead", streamed)
    assert reply.calls == [OSLO]
    assert [request.raw.count(b"It is noon.") for request in server.requests] == [1, 1]
    assert QUESTION.encode() in server.requests[0].raw


def test_wrapping_again_replaces_the_options(sdk, server):
    earlier, later = [], []
    client = llm_hygiene.wrap(
        llm_hygiene.wrap(sdk.make(server.url), on_turn=earlier.append), on_turn=later.append
    )
    sdk.run(client, "leaky", False)
    assert (len(earlier), len(later)) == (0, 1)
