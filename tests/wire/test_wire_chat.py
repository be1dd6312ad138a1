"""What is particular to Chat Completions, and to Groq's errors in it."""

import json

import pytest
from wire_apis import CALL, CHAT, DEAD, NATIVE, OSLO, Seen, event, payloads, pieces
from wire_drivers import cleaned, filtered, new_filter, streamed_text

from llm_hygiene import wire

ROLE = {"role": "assistant"}


def deltas(stream, index=0):
    return [
        choice["delta"] for data in payloads(stream) for choice in data["choices"] if choice["index"] == index
    ]


def test_added_chunks_come_before_the_finish_and_usage_chunks():
    events = CHAT.stream(f"{CALL} Done.\n")
    stream = filtered(CHAT, events)
    assert stream.endswith(events[-3].replace(b'"stop"', b'"tool_calls"') + b"".join(events[-2:]))
    assert {(data["id"], data["object"], data["model"]) for data in payloads(stream)} == {
        ("chatcmpl-1", "chat.completion.chunk", "m")
    }


def test_a_whole_turn_in_one_chunk_keeps_its_role_and_usage():
    chunk = CHAT.chunk({**ROLE, "content": "On it.\n" + CALL}, "stop", usage=CHAT.usage)
    assert CHAT.parse(filtered(CHAT, [chunk])) == Seen("On it.", [OSLO], "tool_calls")


def test_text_on_the_finish_chunk_is_read():
    events = [
        CHAT.chunk({**ROLE, "content": CALL[:9]}),
        CHAT.chunk({"content": CALL[9:]}, "stop", usage=CHAT.usage),
    ]
    assert CHAT.parse(filtered(CHAT, events)) == Seen("", [OSLO], "tool_calls")


def test_usage_stays_last_when_there_is_no_finish_chunk():
    events = CHAT.stream(CALL)
    del events[-3]
    assert CHAT.parse(filtered(CHAT, events)) == Seen("", [OSLO], "tool_calls")


def test_a_repeated_finish_chunk_repeats_the_new_reason():
    events = CHAT.stream(CALL)
    events[-2] = CHAT.chunk({"content": ""}, "stop", usage=CHAT.usage)
    assert CHAT.parse(filtered(CHAT, events)) == Seen("", [OSLO], "tool_calls")


def test_empty_fields_are_neither_native_calls_nor_a_finish():
    events = [
        CHAT.chunk({"content": piece, "tool_calls": [], "reasoning": None}, "") for piece in pieces(CALL)
    ]
    assert CHAT.parse(filtered(CHAT, [CHAT.chunk(ROLE), *events, CHAT.chunk({}, "tool_calls")])).calls == [
        OSLO
    ]


def test_held_line_breaks_go_out_before_native_calls():
    stream = filtered(CHAT, CHAT.stream("On it.\n\n", native=True))
    assert "tool_calls" in deltas(stream)[-2]
    assert CHAT.parse(stream) == Seen("On it.\n\n", [NATIVE], "tool_calls")


def test_choices_are_judged_apart():
    texts, turns = [CALL, "Sunny.".ljust(len(CALL), "!")], []
    events = [CHAT.chunk(ROLE, index=index) for index in (0, 1)]
    for pair in zip(*map(pieces, texts), strict=True):
        events += [CHAT.chunk({"content": piece}, index=index) for index, piece in enumerate(pair)]
    stream = filtered(
        CHAT, [*events, CHAT.chunk({}, "stop", 1), CHAT.chunk({}, "stop", 0)], on_turn=turns.append
    )
    assert CHAT.parse(stream) == Seen("", [OSLO], "tool_calls", None)
    assert "".join(delta.get("content", "") for delta in deltas(stream, 1)) == texts[1]
    assert [turn.outcome for turn in turns] == ["answer", "rescued"]

    response = CHAT.whole(texts[1])
    response["choices"].append({**CHAT.whole(CALL)["choices"][0], "index": 1})
    first, second = cleaned(CHAT, response)["choices"]
    assert first == response["choices"][0]
    assert (second["message"]["content"], second["finish_reason"]) == (None, "tool_calls")


def test_endless_choices_end_the_stream():
    stream = filtered(CHAT, [CHAT.chunk(ROLE, index=index) for index in range(2000)])
    assert "the limit is 1024 choices" in payloads(stream)[-1]["error"]["message"]


@pytest.mark.parametrize("extra", [{}, {"reasoning_content": None}])
def test_think_text_streams_as_reasoning_content(extra):
    sse = new_filter(CHAT)
    texts = ["<think>", "Is", " it", " cold?", "</think>", "Sunny."]
    outs = [deltas(sse.feed(CHAT.chunk({"content": text, **extra})))[0] for text in texts]
    assert [out.get("reasoning_content") or "" for out in outs] == ["", "Is", " it", " cold?", "", ""]
    assert [out["content"] for out in outs] == [""] * 5 + ["Sunny."]


def test_think_text_is_added_to_native_reasoning():
    message = cleaned(CHAT, CHAT.whole("<think>Cold?</think>Sunny.", thinking=True))["choices"][0]["message"]
    assert (message["reasoning_content"], message["content"]) == ("Hm.Cold?", "Sunny.")


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_either_reasoning_field_is_native_and_a_payload(field):
    sse = new_filter(CHAT, starts_in_reasoning=True)
    sse.feed(CHAT.chunk({field: "Hm."}))
    assert sse.committed
    assert streamed_text(CHAT, sse.feed(CHAT.chunk({"content": "Sunny."}))) == "Sunny."


def test_logprobs_still_describe_what_the_model_wrote():
    response = CHAT.whole(CALL)
    logprobs = response["choices"][0]["logprobs"] = {"content": [{"token": "<tool_call>", "logprob": -0.1}]}
    assert cleaned(CHAT, response)["choices"][0]["logprobs"] == logprobs


THINKING_PART = {"type": "thinking", "thinking": [{"type": "text", "text": DEAD}]}


def text_part(text):
    return {"type": "text", "text": text}


@pytest.mark.parametrize(
    ("parts", "left"),
    [
        ([text_part(CALL)], None),
        ([THINKING_PART, text_part(CALL)], [THINKING_PART, text_part("")]),
        ([text_part("On it.\n" + CALL[:5]), text_part(CALL[5:])], [text_part("On it."), text_part("")]),
    ],
)
def test_a_call_in_a_list_of_parts_is_rescued(parts, left):
    message = cleaned(CHAT, CHAT.whole(parts))["choices"][0]["message"]
    assert message["content"] == left
    assert [call["function"]["name"] for call in message["tool_calls"]] == ["get_weather"]


def test_streamed_parts_and_strings_are_one_text():
    deltas = [[THINKING_PART], [text_part("On it.\n" + CALL[:5])], CALL[5:9], [text_part(CALL[9:])]]
    chunks = payloads(filtered(CHAT, CHAT.events(deltas), starts_in_reasoning=True))
    *contents, calls, _ = [choice["delta"] for chunk in chunks[1:] for choice in chunk["choices"]]
    assert [delta["content"] for delta in contents] == [
        [THINKING_PART],
        [text_part("On it.")],
        "",
        [text_part("")],
    ]
    assert json.loads(calls["tool_calls"][0]["function"]["arguments"]) == {"city": "Oslo"}


def test_held_text_joins_a_last_chunk_that_has_only_other_parts():
    events = [CHAT.chunk({"content": "a <"}), CHAT.chunk({"content": [THINKING_PART]}, "stop")]
    last = payloads(filtered(CHAT, events))[-1]
    assert last["choices"][0]["delta"]["content"] == [THINKING_PART, text_part("<")]


def test_a_clean_list_of_parts_passes():
    parts = [THINKING_PART, text_part("One.\n"), {"type": "reference"}, text_part("Two <"), text_part("3.")]
    response, events = CHAT.whole(parts), CHAT.events([parts])
    assert cleaned(CHAT, response) is response
    assert filtered(CHAT, events) == b"".join(events)


def test_allowed_tools_narrow_and_custom_tools_are_not_functions():
    allowed = {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [CHAT.tool("get_time")]}}
    custom = [CHAT.tool("get_time"), {"type": "custom", "custom": {"name": "get_weather"}}]
    for fields in ({"tool_choice": allowed}, {"tools": custom}):
        with pytest.raises(wire.DeadTurnError, match="unknown_tool"):
            cleaned(CHAT, CHAT.whole(CALL), fields)


GROQ_CALL = '<function=get_weather{"city": "Oslo"}</function>'


def groq_error(**fields):
    return {"error": {"message": "Failed to call a function.", "code": "tool_use_failed", **fields}}


def test_groqs_error_becomes_a_completion():
    completion = cleaned(CHAT, groq_error(failed_generation="On it. " + GROQ_CALL))
    seen = CHAT.parse(completion)
    assert (seen.text.strip(), seen.calls, seen.finish) == ("On it.", [OSLO], "tool_calls")
    assert (completion["object"], completion["model"]) == ("chat.completion", "first")


@pytest.mark.parametrize("before", [[], [ROLE], [ROLE, {"content": "On it."}]])
def test_groqs_error_inside_a_stream_becomes_calls(before):
    error = b"event: error\n" + event(groq_error(failed_generation="On it.\n" + GROQ_CALL), named=False)
    stream = filtered(CHAT, [*map(CHAT.chunk, before), error, b"data: [DONE]\n\n"])
    assert CHAT.parse(stream) == Seen("On it.", [OSLO], "tool_calls", None)
    assert stream.count(b"[DONE]") == 1


@pytest.mark.parametrize("generation", [None, "", "Sorry.", DEAD, GROQ_CALL[:-15]])
def test_groqs_error_passes_when_there_is_no_call_to_rescue(generation):
    error = groq_error() if generation is None else groq_error(failed_generation=generation)
    body = json.dumps(error).encode()
    assert cleaned(CHAT, body) is body
    events = [CHAT.chunk(ROLE), event(error, named=False)]
    assert filtered(CHAT, events) == b"".join(events)


def test_groqs_error_passes_after_native_calls():
    events = [*CHAT.stream("", native=True)[:2], event(groq_error(failed_generation=GROQ_CALL), named=False)]
    assert filtered(CHAT, events) == b"".join(events)
