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
    outs = [out for text in texts for out in deltas(sse.feed(CHAT.chunk({"content": text, **extra})))]
    assert [out.get("reasoning_content") or "" for out in outs] == ["", "Is", " it", " cold?", "", ""]
    assert [out["content"] for out in outs] == [""] * 5 + ["Sunny."]


@pytest.mark.parametrize("arguments", ['{"city": "Oslo"}', "{'city': 'Oslo'}"])
def test_a_name_that_comes_with_every_piece_leaves_the_arguments_checked(arguments):
    def chunk(piece):
        function = {"name": "get_weather", "arguments": piece}
        return CHAT.chunk({"tool_calls": [{"index": 0, "id": "c", "type": "function", "function": function}]})

    events = [*map(chunk, arguments), CHAT.chunk({}, "tool_calls")]
    calls = [call for delta in deltas(filtered(CHAT, events)) for call in delta.get("tool_calls", ())]
    assert "".join(call["function"]["arguments"] for call in calls) == '{"city": "Oslo"}'
    assert (filtered(CHAT, events) == b"".join(events)) == ('"' in arguments)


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


def entry(arguments="", name=None, **fields):
    return {
        "tool_calls": [{**fields, "function": {"arguments": arguments} | ({"name": name} if name else {})}]
    }


def call_stream(*deltas, finish="tool_calls"):
    return [*map(CHAT.chunk, [ROLE, *deltas]), CHAT.chunk({}, finish, usage=CHAT.usage), b"data: [DONE]\n\n"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({"id": "a"}, {"id": "b"}),
        ({"index": 1, "id": "a"}, {"index": 2, "id": "b"}),
        ({"index": 0, "id": "a"}, {"index": 0, "id": "b"}),
        ({"index": 0, "id": "a"}, {"index": 1, "id": "a"}),
    ],
)
def test_calls_get_an_index_an_id_and_a_type_of_their_own(first, second):
    def parts(name, city, fields):
        index = {key: fields[key] for key in fields.keys() & {"index"}}
        return [entry('{"city": ', name, **fields), entry(f'"{city}"}}', **index)]

    seen = CHAT.parse(
        filtered(CHAT, call_stream(*parts("get_weather", "Oslo", first), *parts("get_time", "Lima", second)))
    )
    assert (seen.calls, len(set(seen.ids))) == ([OSLO, NATIVE], 2)


def test_calls_that_take_turns_and_names_in_pieces_pass():
    a, b = ({"index": index, "id": id, "type": "function"} for index, id in enumerate("ab"))
    events = call_stream(
        *[entry("", "get_", **a), entry("", "weather", index=0), entry("", "get_time", **b)],
        *[entry('{"city": ', index=0), entry('{"city": ', index=1)],
        *[entry('"Oslo"}', index=0), entry('"Lima"}', index=1)],
    )
    assert filtered(CHAT, events) == b"".join(events)


def test_markup_in_a_later_piece_of_the_name_is_removed():
    opening = entry("", "get_weather", index=0, id="a", type="function")
    events = call_stream(
        opening, entry("", "<|channel|>commentary", index=0), entry('{"city": "Oslo"}', index=0)
    )
    assert CHAT.parse(filtered(CHAT, events)).calls == [OSLO]


def test_a_whole_damaged_turn_in_one_chunk_is_mended():
    call = entry('{"city": "Oslo"}{"city": "Lima"}', "functions.get_weather", extra_content={"google": 1})
    stream = filtered(CHAT, [CHAT.chunk({**ROLE, "content": "On it.\n", **call}, "stop", usage=CHAT.usage)])
    assert CHAT.parse(stream) == Seen("On it.\n", [OSLO, ("get_weather", {"city": "Lima"})], "tool_calls")
    assert b'"extra_content":{"google":1}' in stream


def test_a_late_content_filter_stops_the_rescue():
    events = CHAT.stream(CALL)
    stream = filtered(CHAT, [*events[:-2], CHAT.chunk({}, "content_filter"), *events[-2:]])
    assert b"Oslo" not in stream
    assert [choice["finish_reason"] for data in payloads(stream) for choice in data["choices"]][-2:] == [
        "stop",
        "content_filter",
    ]


def test_text_after_the_finish_reason_is_filtered():
    events = CHAT.stream("On it.")
    late = [CHAT.chunk({"content": piece}) for piece in pieces(f"\n{CALL}<|im_end|>")]
    assert CHAT.parse(filtered(CHAT, [*events[:-2], *late, *events[-2:]])) == Seen(
        "On it.", [OSLO], "tool_calls"
    )


@pytest.mark.parametrize(("options", "extra"), [({"reasoning_field": "reasoning"}, {}), ({}, {"x_groq": {}})])
def test_think_text_moves_to_the_field_that_the_server_takes_back(options, extra):
    text = "<think>Is it cold?</think>Sunny."
    message = cleaned(CHAT, CHAT.whole(text) | extra, **options)["choices"][0]["message"]
    assert message == {**ROLE, "content": "Sunny.", "reasoning": "Is it cold?"}
    stream = filtered(CHAT, [CHAT.chunk({"content": piece}, **extra) for piece in pieces(text)], **options)
    assert "".join(delta.get("reasoning", "") for delta in deltas(stream)) == "Is it cold?"


def test_groqs_rescue_has_groqs_reasoning_field():
    message = cleaned(CHAT, groq_error(failed_generation="<think>Hm.</think>" + GROQ_CALL))["choices"][0][
        "message"
    ]
    assert (message["reasoning"], "reasoning_content" in message) == ("Hm.", False)


@pytest.mark.parametrize(
    ("fields", "extra"),
    [
        ({"chat_template_kwargs": {"enable_thinking": False}}, {}),
        ({}, {"reasoning_details": [{"type": "reasoning.encrypted", "data": "sealed"}]}),
    ],
)
def test_starts_in_reasoning_is_off_where_the_text_cannot(fields, extra):
    response = CHAT.whole("Sunny.")
    response["choices"][0]["message"] |= extra
    assert cleaned(CHAT, response, fields, starts_in_reasoning=True) is response


def test_one_odd_tool_never_turns_off_the_rest():
    both = {"name": "get_weather", "parameters": {"maximum": float("inf")}, "input_schema": {}}
    tools = [7, {"type": "function"}, {"type": "function", "function": both}]
    assert CHAT.parse(cleaned(CHAT, CHAT.whole(CALL), {"tools": tools})).calls == [OSLO]


@pytest.mark.parametrize(
    ("model", "is_signed"), [("gemini-3-pro", True), ("gemini-2.5-pro", False), ("m", False)]
)
def test_a_call_rescued_for_gemini_3_has_its_placeholder_signature(model, is_signed):
    (call,) = cleaned(CHAT, CHAT.whole(CALL), {"model": model})["choices"][0]["message"]["tool_calls"]
    assert ("skip_thought_signature_validator" in str(call)) == is_signed


def test_values_that_vary_between_events_hide_nothing():
    def chunk(n, piece, index):
        logprobs = {"content": [{"token": piece, "logprob": -n / 7, "bytes": list(piece.encode())}] * (n % 3)}
        choice = {"index": index, "delta": {"content": piece}, "logprobs": logprobs, "finish_reason": None}
        usage = {"completion_tokens": n * n} if n % 5 else None
        return event(CHAT.envelope("chat.completion.chunk", [choice], usage=usage), named=False)

    texts = ["Some words first.\n" + CALL, "Sunny, " * 20]
    pairs = zip(*map(pieces, texts), strict=False)
    events = [chunk(n, piece, index) for n, pair in enumerate(pairs) for index, piece in enumerate(pair)]
    opening, last = [CHAT.chunk(ROLE, index=n) for n in (0, 1)], [CHAT.chunk({}, "stop", n) for n in (0, 1)]
    stream = filtered(CHAT, [*opening, *events, *last])
    assert CHAT.parse(stream) == Seen("Some words first.", [OSLO], "tool_calls", None)
    assert all(event in stream for event in events[1::2])


@pytest.mark.parametrize("extra", [{}, {"prompt": []}])
def test_only_togethers_whole_calls_have_an_index(extra):
    (call,) = cleaned(CHAT, CHAT.whole(CALL) | extra)["choices"][0]["message"]["tool_calls"]
    assert call.get("index") == (0 if extra else None)


def test_an_entry_that_says_nothing_is_no_call():
    def events(text):
        return call_stream(*({"content": piece, **entry(index=0)} for piece in pieces(text)), finish="stop")

    assert filtered(CHAT, events("It is sunny.")) == b"".join(events("It is sunny."))
    assert b"get_weather" in filtered(CHAT, events(CALL)).rpartition(b'"content"')[2]


def test_a_name_and_a_new_id_on_each_piece_make_no_new_call():
    parts = enumerate(pieces('{"city": "Oslo"}'))
    events = call_stream(
        *(entry(piece, "get_weather", index=0, id=f"id{n}", type="function") for n, piece in parts)
    )
    assert filtered(CHAT, events) == b"".join(events)


@pytest.mark.parametrize(
    "late", [{"content": CALL}, entry('{"city": "Oslo"}', "get_weather", index=0, id="a")]
)
def test_a_made_up_user_turn_still_counts_after_the_finish_reason(late):
    events = CHAT.stream("Shall I?\n\n[User]: yes")
    assert CHAT.parse(filtered(CHAT, [*events[:-2], CHAT.chunk(late), *events[-2:]])) == Seen("Shall I?")


def test_made_up_consent_that_stayed_in_the_text_counts_after_the_finish_reason():
    events = CHAT.stream("Shall I?\n\nUser: yes\n\n")
    seen = CHAT.parse(filtered(CHAT, [*events[:-2], CHAT.chunk({"content": CALL}), *events[-2:]]))
    assert "User: yes" in seen.text
    assert not seen.calls
