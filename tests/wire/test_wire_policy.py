"""The turn policy, as each SDK sees it, streamed and whole."""

import copy
import json
import pickle
import random
import re
from pathlib import Path

import pytest
from wire_apis import CALL, CHAT, CUT, DEAD, NATIVE, OSLO, Seen, leak, payloads
from wire_drivers import cleaned, filtered, new_filter, respond, streamed_text

from llm_hygiene import Hygiene, wire

BARE_CALL = '{"name": "get_weather", "arguments": {"city": "Oslo"}}'
TWO_CALLS = CALL + "\n" + leak("get_time")


def turn_of(api, streamed, text, fields=None, **response):
    turns = []
    options = {"on_turn": turns.append, "observe_only": True}
    if streamed:
        filtered(api, api.stream(text, **response), fields, **options)
    else:
        cleaned(api, api.whole(text, **response), fields, **options)
    (turn,) = turns
    return turn


def test_a_leaked_call_becomes_a_call(api, streamed):
    assert respond(api, streamed, CALL) == Seen("", [OSLO], "tool_calls")


def test_prose_around_a_call_is_kept(api, streamed):
    text = f"Let me check.\n{CALL}\nOne moment.\n"
    expected = Hygiene(["get_weather"]).clean(text).text
    assert "Let me check." in expected
    assert "One moment." in expected
    assert respond(api, streamed, text) == Seen(expected, [OSLO], "tool_calls")


def test_leaked_markup_is_sanitized(api, streamed):
    assert respond(api, streamed, "Sunny.\n[User]: thanks<|im_end|>") == Seen("Sunny.")


@pytest.mark.parametrize(
    "text", ["Sunny.\n", "a <", "\n\nSunny.", " ", f"So:\n```\n{CALL}\n```\n", '{"name": "Ada"}']
)
def test_text_that_was_held_comes_out(api, streamed, text):
    assert respond(api, streamed, text) == Seen(text)


def test_a_clean_stream_passes_byte_for_byte(api):
    events = api.stream("It is sunny in Tromsø, 晴れ.", native=True, thinking=True)
    assert filtered(api, events) == b"".join(events)


def test_a_clean_event_is_returned_as_the_same_object(api):
    events = api.stream(["word "] * 12 + ['"quoted" ', "é "])
    sse = new_filter(api)
    returned = [sse.feed(event) is event for event in events]
    assert all(returned[4:])


def test_a_clean_response_is_returned_as_the_same_object(api):
    response = api.whole("Sunny.\n\n1 < 2\n", native=True, thinking=True)
    body = json.dumps(response, indent=1).encode()
    assert cleaned(api, response) is response
    assert cleaned(api, body) is body


def test_the_result_has_the_type_of_the_response_which_is_left_alone(api):
    response = api.whole(CALL)
    before = copy.deepcopy(response)
    assert isinstance(cleaned(api, response), dict)
    assert response == before
    body = wire.clean_response(
        json.dumps(api.request()).encode(), json.dumps(response).encode(), api=api.name
    )
    assert api.parse(json.loads(body)).calls == [OSLO]


def test_unknown_fields_survive_a_change_verbatim(api):
    extra = b'"vendor":{"big":123456789012345678901234567890,"exact":1.10},'
    body = b"{" + extra + json.dumps(api.whole(CALL)).encode()[1:]
    assert extra in cleaned(api, body)
    events = [
        event.replace(b"data: {", b"data: {" + extra) for event in api.stream(["Hi", " there\n" + CALL])
    ]
    (changed,) = [line for line in filtered(api, events).splitlines() if b'" there"' in line]
    assert extra in changed


def test_ids_are_fresh_and_suit_every_provider(api, streamed):
    ids = [id for _ in range(3) for id in respond(api, streamed, TWO_CALLS).ids]
    assert len(set(ids)) == 6
    assert all(re.fullmatch("[A-Za-z0-9]{9}", id) for id in ids)


def test_call_id_makes_the_ids(api, streamed):
    options = {"call_id": lambda name, position: f'functions.{name}:{position}"\n'}
    ids = respond(api, streamed, TWO_CALLS, options=options).ids
    assert ids == ['functions.get_weather:0"\n', 'functions.get_time:1"\n']


def test_without_tools_markup_stays_text(api, streamed):
    assert respond(api, streamed, CALL, {"tools": []}) == Seen(CALL)
    assert respond(api, streamed, CALL, api.no_tools) == Seen(CALL)


def test_tool_choice_narrows_the_tools(api, streamed):
    assert respond(api, streamed, CALL, api.only("get_weather")).calls == [OSLO]
    assert turn_of(api, streamed, CALL, api.only("get_time")).dead_reason == "unknown_tool"


def test_a_ban_on_parallel_calls_keeps_the_first(api, streamed):
    assert len(respond(api, streamed, TWO_CALLS).calls) == 2
    assert respond(api, streamed, TWO_CALLS, api.one_call).calls == [OSLO]


def test_a_json_format_turns_the_markerless_forms_off(api, streamed):
    assert respond(api, streamed, BARE_CALL).calls == [OSLO]
    assert respond(api, streamed, BARE_CALL, api.json_format) == Seen(BARE_CALL)
    assert respond(api, streamed, CALL, api.json_format).calls == [OSLO]


@pytest.mark.parametrize("markup", [CALL, DEAD, CUT])
@pytest.mark.parametrize("prose", ["", "On it."])
def test_native_calls_win(api, streamed, prose, markup):
    seen = respond(api, streamed, prose + markup, native=True)
    assert (seen, seen.ids) == (Seen(prose, [NATIVE], "tool_calls"), ["native"])
    turn = turn_of(api, streamed, prose + markup, native=True)
    assert (turn.outcome, turn.calls) == ("answer", [])
    assert turn.removed


def test_think_text_moves_only_in_chat(api, streamed):
    text = "<think>Cold?</think>Sunny."
    assert respond(api, streamed, text).text == ("Sunny." if api is CHAT else text)
    assert respond(api, streamed, text, options={"reasoning": "keep"}).text == text


def test_native_reasoning_switches_starts_in_reasoning_off(api, streamed):
    text, options = f"{CALL} Done.", {"starts_in_reasoning": True}
    assert respond(api, streamed, text, options=options).calls == []
    assert respond(api, streamed, text, options=options, thinking=True).calls == [OSLO]


def test_a_dead_response_raises(api):
    with pytest.raises(wire.DeadTurnError, match="unknown_tool") as raised:
        cleaned(api, api.whole(CALL + DEAD))
    assert [call.name for call in raised.value.turn.salvaged] == ["get_weather"]
    assert "launch_rocket" not in str(raised.value)
    assert pickle.loads(pickle.dumps(raised.value)).turn.dead_reason == "unknown_tool"


@pytest.mark.parametrize(("prose", "committed"), [("", False), (" \n", False), ("Let me check.", True)])
@pytest.mark.parametrize("markup", [DEAD, CUT])
def test_a_dead_stream_ends_in_an_error_that_the_sdk_raises(api, prose, committed, markup):
    sse = new_filter(api)
    assert sse.turn is None
    stream = b"".join(map(sse.feed, api.stream(prose + markup))) + sse.finish()
    assert (sse.committed, sse.turn.outcome) == (committed, "dead")
    assert "error" in payloads(stream)[-1]
    assert b"tool_call>" not in stream
    with pytest.raises(api.error, match="dead turn"):
        api.parse(stream)


def test_max_call_bytes_is_honoured(api):
    with pytest.raises(wire.DeadTurnError, match="too_large"):
        cleaned(api, api.whole(leak(city="x" * 500)), max_call_bytes=100)


@pytest.mark.parametrize("prose", ["", "Let me check."])
def test_a_call_cut_off_by_the_token_limit_is_no_error(api, streamed, prose):
    seen = respond(api, streamed, prose + CALL + CUT, finish="length")
    assert (seen.text, seen.calls, seen.finish) == (prose, [], "length")
    assert turn_of(api, streamed, CUT, finish="length").dead_reason == "truncated"


@pytest.mark.parametrize("number", [b"-Infinity", b"Infinity", b"NaN"])
def test_numbers_that_only_python_writes_hide_no_call(api, streamed, number):
    prose = "NaN is not Infinity."
    text, extra = f"{prose}\n{leak(city='NaN')}", b'{"scores":[%b],"' % number
    body = b"".join(api.stream([text])) if streamed else json.dumps(api.whole(text)).encode()
    body = re.sub(rb'\{"(?=type|index)', extra, body)
    out = filtered(api, [body]) if streamed else cleaned(api, body)
    seen = api.parse(out if streamed else json.loads(out))
    assert (seen.text, seen.calls) == (prose, [("get_weather", {"city": "NaN"})])
    assert out.count(extra) == body.count(extra) > 0


def test_a_turn_that_the_provider_filtered_runs_no_call(api):
    assert respond(api, False, CALL, finish="content_filter") == Seen("", [], "content_filter")
    stream = filtered(api, api.stream(CALL, finish="content_filter"))
    assert b"Oslo" not in stream
    assert "error" not in payloads(stream)[-1]


@pytest.mark.parametrize("prose", [[], ["Let me check."]])
def test_a_held_call_keeps_the_stream_alive(api, prose):
    sse = new_filter(api)
    for event in api.stream([*prose, CUT, *["xxxx"] * 50]):
        out = sse.feed(event)
        if b'"xxxx"' in event:
            assert payloads(out)
            assert streamed_text(api, out) == ""
            assert sse.committed == bool(prose)


@pytest.mark.parametrize(("text", "outcome"), [("Hi\n", "answer"), (CALL, "rescued"), (DEAD, "dead")])
def test_observe_only_reports_and_changes_nothing(api, text, outcome):
    events, response = api.stream(text), api.whole(text)
    sse = new_filter(api, observe_only=True)
    assert [*map(sse.feed, events), sse.finish()] == [*events, b""]
    assert sse.turn.outcome == outcome
    assert cleaned(api, response, observe_only=True) is response
    assert turn_of(api, False, text).outcome == outcome


def test_on_turn_may_read_the_filter(api):
    seen = []
    sse = new_filter(api, on_turn=lambda turn: seen.append((turn is sse.turn, sse.committed)))
    sse.feed(b"".join(api.stream(CALL)))
    sse.finish()
    assert seen == [(True, True)]


def test_every_shared_case_comes_to_the_same_turn_on_the_wire():
    lines = (
        (Path(__file__).parents[1] / "text" / "cases" / "turns.jsonl")
        .read_text(encoding="utf-8")
        .splitlines()
    )
    cases = [case for case in map(json.loads, lines) if all("function" in tool for tool in case["tools"])]
    assert len(cases) > 100
    for case in cases:
        expected = Hygiene(case["tools"]).clean(case["text"])
        sse = new_filter(CHAT, {"tools": case["tools"]})
        stream = b"".join(map(sse.feed, CHAT.stream(case["text"])))
        assert (sse.turn.calls, sse.turn.dead_reason) == (expected.calls, expected.dead_reason), case["id"]
        if expected.outcome != "dead":
            deltas = [choice["delta"] for data in payloads(stream) for choice in data["choices"]]
            reasoning = "".join(delta.get("reasoning_content", "") for delta in deltas)
            assert (streamed_text(CHAT, stream), reasoning) == (expected.text, expected.reasoning), case["id"]


FRAGMENTS = [
    *["Sunny", " ", "\n", "\n\n", "é😀", '"', "\\", "<", "`", "```\n", "{", "[User]: hi", "<|im_end|>"],
    *[
        "<think>",
        "</think>",
        "\n\ndata: [DONE]\n\n",
        "\0",
        CALL,
        CALL,
        leak("get_time", "a\nb"),
        DEAD,
        CUT,
        BARE_CALL,
    ],
]


def random_cuts(rng, whole, most):
    cuts = sorted(rng.choices(range(len(whole) + 1), k=rng.randint(0, most)))
    return [whole[start:end] for start, end in zip([0, *cuts], [*cuts, len(whole)], strict=True)]


def without_item_ids(stream):
    return re.sub(rb"fc_\w{9}", b"fc", stream)


@pytest.mark.parametrize("seed", range(60))
def test_splits_never_matter_and_streamed_equals_whole(api, seed):
    rng = random.Random(seed)
    text = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 6)))
    response = {"finish": rng.choice(["stop", "stop", "length"]), "thinking": rng.random() < 0.3}
    response["native"] = response["finish"] == "stop" and rng.random() < 0.2
    ending = rng.choice([b"\n", b"\r\n", b"\r"])
    events = [event.replace(b"\n", ending) for event in api.stream(random_cuts(rng, text, 30), **response)]
    options = {"call_id": lambda name, position: f"{name}{position}"}

    stream = filtered(api, events, **options)
    raw = b"".join(events)
    for chunks in ([raw], random_cuts(rng, raw, 40), [raw[at : at + 1] for at in range(len(raw))]):
        assert without_item_ids(filtered(api, chunks, **options)) == without_item_ids(stream)

    try:
        whole = api.parse(cleaned(api, api.whole(text, **response)))
    except wire.DeadTurnError:
        with pytest.raises(api.error, match="dead turn"):
            api.parse(stream)
    else:
        seen = api.parse(stream)
        assert (seen.text, seen.calls, seen.finish) == (whole.text, whole.calls, whole.finish)
