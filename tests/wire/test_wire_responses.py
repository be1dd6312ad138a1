"""What is particular to the Responses API. `wire_apis` compares the five copies of the text in every test."""

import json

import httpx2
import pydantic
import pytest
from wire_apis import CALL, OSLO, RESPONSES, Seen, leak, payloads
from wire_drivers import cleaned, filtered, respond

from llm_hygiene import http, wire

SEARCH = {"type": "web_search_call", "id": "ws_1", "status": "completed"}


def test_each_message_is_cleaned(streamed):
    texts = ["On it.\n", CALL, "Done.<|im_end|>"]
    first, *rest = (RESPONSES.message(text, f"msg_{n}") for n, text in enumerate(texts))
    response = {**RESPONSES.whole(""), "output": [first, SEARCH, *rest]}
    body = filtered(RESPONSES, RESPONSES.replay(response)) if streamed else cleaned(RESPONSES, response)
    assert RESPONSES.parse(body) == Seen("On it.\nDone.", [OSLO], "tool_calls")


@pytest.mark.parametrize(
    "missing", [(b"output_text.delta",), (b"output_text.", b"content_part.", b"output_item.")]
)
def test_text_that_comes_only_as_a_copy_is_cleaned(missing):
    events = [
        event for event in RESPONSES.stream("On it." + CALL) if not any(kind in event for kind in missing)
    ]
    stream = filtered(RESPONSES, events)
    assert b"tool_call>" not in stream
    assert RESPONSES.parse(payloads(stream)[-1]["response"]) == Seen("On it.", [OSLO], "tool_calls")


def test_nothing_is_rescued_at_the_token_limit(streamed):
    assert respond(RESPONSES, streamed, CALL, finish="length") == Seen("", [], "length")


def test_the_convenience_field_is_cleaned_too():
    text = "On it." + CALL
    assert cleaned(RESPONSES, {**RESPONSES.whole(text), "output_text": text})["output_text"] == "On it."


def namespace(name):
    return {"type": "namespace", "name": name, "tools": [RESPONSES.tool("get_weather")]}


def test_a_call_carries_its_namespace():
    call = cleaned(RESPONSES, RESPONSES.whole(CALL), {"tools": [namespace("sky")]})["output"][-1]
    assert (call["namespace"], call["name"], json.loads(call["arguments"])) == ("sky", *OSLO)


@pytest.mark.parametrize(
    "fields",
    [
        {"tools": [RESPONSES.tool("get_time"), namespace("sky"), namespace("sea")]},
        {
            "tools": [
                RESPONSES.tool("get_time"),
                {"type": "custom", "name": "get_weather"},
                {"type": "web_search"},
            ]
        },
        {"tool_choice": {"type": "allowed_tools", "mode": "auto", "tools": [RESPONSES.tool("get_time")]}},
    ],
    ids=["ambiguous", "custom", "not allowed"],
)
def test_a_name_that_is_not_one_callable_function_is_dead(fields):
    with pytest.raises(wire.DeadTurnError, match="unknown_tool"):
        cleaned(RESPONSES, RESPONSES.whole(CALL), fields)


def test_a_name_that_two_namespaces_share_is_called_with_its_namespace():
    fields = {"tools": [namespace("sky"), namespace("sea")]}
    call = cleaned(RESPONSES, RESPONSES.whole(leak("sea.get_weather")), fields)["output"][-1]
    assert (call["namespace"], call["name"]) == ("sea", "get_weather")


@pytest.mark.parametrize("kind", ["additional_tools", "tool_search_output"])
def test_tools_that_the_history_adds_are_called(kind):
    fields = {"tools": [], "input": [{"type": kind, "tools": [RESPONSES.tool("get_weather")]}]}
    assert RESPONSES.parse(cleaned(RESPONSES, RESPONSES.whole(CALL), fields)).calls == [OSLO]


@pytest.mark.parametrize(
    ("item", "is_clients"),
    [
        ({"type": "shell_call", "environment": {"type": "local"}}, True),
        ({"type": "shell_call", "environment": {"type": "container_reference"}}, False),
        ({"type": "tool_search_call", "execution": "client"}, True),
        ({"type": "tool_search_call", "execution": "server"}, False),
    ],
)
def test_only_a_call_that_the_client_answers_wins_over_the_text(item, is_clients):
    response = RESPONSES.whole(CALL)
    response["output"].insert(0, item)
    assert (cleaned(RESPONSES, response)["output"][-1]["type"] == "function_call") != is_clients


class Forecast(pydantic.BaseModel):
    city: str


def test_the_sdk_does_not_parse_an_emptied_message_as_the_answer(streamed):
    with http.client(transport=httpx2.MockTransport(lambda _: reply)) as client:
        body = b"".join(RESPONSES.stream(CALL)) if streamed else json.dumps(RESPONSES.whole(CALL)).encode()
        kind = "text/event-stream" if streamed else "application/json"
        reply = httpx2.Response(200, headers={"content-type": kind}, content=iter([body]))
        responses = RESPONSES.sdk("http://127.0.0.1", client).responses
        if streamed:
            with responses.stream(**RESPONSES.request(), text_format=Forecast) as stream:
                response = stream.get_final_response()
        else:
            response = responses.parse(**RESPONSES.request(), text_format=Forecast)
    assert (response.output_parsed, RESPONSES.read(response).calls) == (None, [OSLO])


def test_a_response_that_used_every_token_is_cut_off_whatever_its_status():
    with pytest.raises(wire.DeadTurnError, match="truncated"):
        cleaned(RESPONSES, RESPONSES.whole(CALL), {"max_output_tokens": 7})


def test_a_copy_that_has_more_than_the_deltas_is_cleaned():
    events = RESPONSES.replay(RESPONSES.whole("Sunny.<|im_end|>"), lambda _: ["Sunny."])
    assert RESPONSES.parse(filtered(RESPONSES, events)) == Seen("Sunny.")


@pytest.mark.parametrize("announced", ["{}", '{"city": "Lima"}'])
def test_arguments_in_the_announcement_are_not_taken_for_a_piece(announced):
    filled = b'"arguments":' + json.dumps(announced).encode()
    events = [event.replace(b'"arguments":""', filled) for event in RESPONSES.stream("On it.", native=True)]
    assert filtered(RESPONSES, events) == b"".join(events)


@pytest.mark.parametrize("limit", [400, 5000, 40_000])
@pytest.mark.parametrize("end", ['"}', '", oops'])
def test_every_copy_of_a_long_mended_call_agrees_with_its_deltas(limit, end):
    response = RESPONSES.whole("", native=True)
    response["output"][-1]["arguments"] = "{'city': \"" + "o" * 20_000 + end
    events = payloads(filtered(RESPONSES, RESPONSES.replay(response), max_call_bytes=limit))
    sent = "".join(it["delta"] for it in events if it["type"] == "response.function_call_arguments.delta")
    assert sent == '{"city": "' + "o" * 20_000 + end
    assert events[-2]["item"]["arguments"] == events[-1]["response"]["output"][-1]["arguments"] == sent


def test_a_repair_that_went_out_before_the_size_limit_is_reported():
    response, turns = RESPONSES.whole("", native=True), []
    response["output"][-1]["arguments"] = "{'city': \"" + "o" * 2000 + '"}'
    filtered(RESPONSES, RESPONSES.replay(response), max_call_bytes=1000, on_turn=turns.append)
    assert [(it.outcome, list(it.repairs), it.calls) for it in turns] == [("rescued", ["json_syntax"], [])]


def test_a_whole_message_has_a_limit_of_parts():
    response = RESPONSES.whole("a")
    response["output"][0]["content"] *= 20_000
    with pytest.raises(ValueError, match="the limit is 16384 parts"):
        cleaned(RESPONSES, response)
