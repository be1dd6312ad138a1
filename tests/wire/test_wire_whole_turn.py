"""One verdict for text, reasoning, native calls and ending: on all six APIs, as their SDKs see it."""

import json
import logging
import pickle
import random

import pytest
from wire_apis import CALL, CUT, DEAD, OSLO, Seen, leak, pieces
from wire_turns import SCHEMAS, SPEAKERS, Call, Thought

import llm_hygiene
from llm_hygiene import wire

RESCUED = Seen("", [OSLO], "tool_calls")
TWO_DAYS = ("get_weather", {"city": "Oslo", "days": 2})
LONG_PROSE = 'The "forecast" is out.\nIt runs to Sunday. ' * 20 + "Let me check."
LIMA = Call(arguments='{"city": "Lima"}')


def assert_untouched(speaker, streamed, blocks, ending=None, fields=None, **options):
    chunks = speaker.send(streamed, blocks, ending)
    assert speaker.clean(streamed, chunks, fields, **options) == b"".join(chunks)


def assert_dead(speaker, streamed, blocks, reason, ending=None, fields=None):
    with pytest.raises(speaker.error if streamed else wire.DeadTurnError, match=f"dead turn.*{reason}"):
        speaker.see(streamed, blocks, ending, fields)


@pytest.mark.parametrize(
    "blocks",
    [
        ["It is sunny in Tromsø, 晴れ."],
        [Thought("Hm.\n", "c2ln"), "Looking.", Call(), Call("ping", "{}"), LIMA],
        [Call(arguments='{"city":"[1, 2]" , "extra": {"a": ["3", {}]}}')],
        [Call(arguments='{"days": 2}')],
    ],
)
def test_a_healthy_turn_passes_byte_for_byte(speaker, streamed, blocks):
    assert_untouched(speaker, streamed, blocks)
    turn = speaker.turn(streamed, blocks)
    assert (turn.outcome, turn.native_calls) == ("answer", sum(isinstance(it, Call) for it in blocks))


@pytest.mark.parametrize("opening", ["", f"<think>\n{LONG_PROSE}\n</think>\n\n"], ids=["answer", "think"])
@pytest.mark.parametrize(("ending", "calls"), [("", []), ("<|im_end|>", []), (f"\n{CALL}", [OSLO])])
def test_a_long_text_gives_one_result_whole_and_streamed(speaker, opening, ending, calls):
    blocks = [f"{opening}{LONG_PROSE}{ending}"]
    whole = speaker.see(False, blocks)
    assert (whole, whole.calls) == (speaker.see(True, blocks), calls)
    assert whole.text.removeprefix(opening) == LONG_PROSE


@pytest.mark.parametrize("after", [[], [Call()]])
@pytest.mark.parametrize("text", ["Tools:\n\n- a <b>\n\nA [link] <d\n", "\n\nThere <", "T"])
def test_events_whose_text_is_held_for_a_moment_keep_their_bytes(speaker, text, after):
    chunks = speaker.send(True, [text, *after], cut=list)
    assert speaker.clean(True, chunks) == b"".join(chunks)


def test_a_call_in_the_text_is_rescued(speaker, streamed):
    assert speaker.see(streamed, [CALL]) == RESCUED
    seen = speaker.see(streamed, [Thought("Hm."), f"On it.\n{CALL}\n{leak(city='Lima')}"])
    assert seen == Seen("On it.", [OSLO, ("get_weather", {"city": "Lima"})], "tool_calls")


@pytest.mark.parametrize("text", ["Sunny.\n", "a <", "\n\nSunny.", f"So:\n```\n{CALL}\n```\n"])
def test_held_text_comes_out(speaker, streamed, text):
    assert speaker.see(streamed, [text]) == Seen(text)
    assert speaker.see(streamed, [text, Call()]) == Seen(text, [OSLO], "tool_calls")


@pytest.mark.parametrize("prose", ["", "Let me check."])
def test_a_dead_turn_is_an_error_that_the_sdk_raises(speaker, streamed, prose):
    assert_dead(speaker, streamed, [prose + DEAD], "unknown_tool")


@pytest.mark.parametrize(
    ("call", "expected", "repair"),
    [
        (Call("get_weather<|channel|>commentary"), [OSLO], "name_markup"),
        (Call("functions.get_weather"), [OSLO], "name_markup"),
        (Call("get_weather<arg_key>city</arg_key><arg_value>Oslo</arg_value>", "{}"), [OSLO], "call_in_name"),
        (Call("", '{"name": "get_weather", "arguments": {"city": "Oslo"}}'), [OSLO], "call_in_arguments"),
        (Call(arguments='{"city": "Oslo", "days": "2"}'), [TWO_DAYS], "stringified_value"),
        (Call(arguments='{"city</arg_key>": "Oslo"}'), [OSLO], "key_markup"),
        (Call(arguments='{"arguments": {"city": "Oslo"}}'), [OSLO], "wrapped_arguments"),
    ],
)
def test_a_damaged_call_is_mended(speaker, streamed, call, expected, repair):
    blocks = ["On it.", call, LIMA]
    seen = speaker.see(streamed, blocks)
    assert seen == Seen("On it.", [*expected, ("get_weather", {"city": "Lima"})], "tool_calls")
    turn = speaker.turn(streamed, blocks)
    assert (turn.outcome, turn.repairs, turn.native_calls) == ("rescued", [repair], 2)
    assert [(it.name, json.loads(it.arguments)) for it in turn.calls] == expected
    assert_untouched(speaker, streamed, blocks, repair=False)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (Call("ping", ""), [("ping", {})]),
        (Call(arguments='{"city": "Oslo",}'), [OSLO]),
        (Call(arguments='{"city": "Oslo"}}'), [OSLO]),
        (Call(arguments='{"city": "Oslo"}{"city": "Oslo"}'), [OSLO]),
        (Call(arguments='{"city": "Oslo"}{"city": "Oslo", "days": 2}'.replace("Oslo", "Rome", 1)), None),
    ],
)
def test_arguments_that_are_no_json_are_mended(speaker, streamed, call, expected):
    expected = expected or [("get_weather", {"city": "Rome"}), TWO_DAYS]
    seen = speaker.see(streamed, [call, LIMA])
    assert seen == Seen("", [*expected, ("get_weather", {"city": "Lima"})], "tool_calls")
    assert len(set(seen.ids)) == len(seen.ids)


def test_a_missing_id_is_made(speaker, streamed):
    assert all(speaker.see(streamed, [Call(id="")]).ids)


def test_the_wrong_finish_reason_is_mended(speaker, streamed):
    assert speaker.see(streamed, [Call()], "stop") == RESCUED
    assert speaker.turn(streamed, [Call()], "stop").repairs == ["finish_reason"] * speaker.states_calls


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (Call("launch_rocket"), "unknown_tool"),
        (Call("launch<|channel|>commentary"), "unknown_tool"),
        (Call(arguments='{"city": "Os'), "malformed"),
        (Call(arguments='{"days": "2", "city": "Oslo"{"city": "Lima"}'), "malformed"),
    ],
)
def test_a_call_that_cannot_be_mended_passes_as_it_came(speaker, streamed, call, reason):
    assert_untouched(speaker, streamed, ["On it.", call, LIMA])
    assert speaker.turn(streamed, [call]).dead_reason == reason


@pytest.mark.parametrize("arguments", ["{}", "", '{"days": 2}'])
def test_the_whole_call_in_the_text_completes_a_native_one(speaker, streamed, arguments):
    text = '<tool_call>{"name": "get_weather", "arguments": {"city": "Oslo", "days": 2}}</tool_call>'
    assert speaker.see(streamed, [text, Call(arguments=arguments)]) == Seen("", [TWO_DAYS], "tool_calls")


def test_another_call_in_the_text_completes_nothing(speaker, streamed):
    seen = speaker.see(streamed, [CALL, Call(arguments='{"days": 3}')])
    assert seen.calls == [("get_weather", {"days": 3})]
    assert speaker.see(streamed, [CALL, LIMA]).calls == [("get_weather", {"city": "Lima"})]


@pytest.mark.parametrize("repair", [True, False])
def test_a_call_after_a_made_up_user_turn_is_withheld(speaker, streamed, repair):
    blocks = ["Shall I?\n\n[User]: yes, go on", Call(), LIMA]
    assert speaker.see(streamed, blocks, repair=repair) == Seen("Shall I?")
    assert speaker.turn(streamed, blocks).outcome == "answer"


def test_a_call_before_a_made_up_user_turn_goes_out(speaker):
    assert speaker.see(True, [Call(), "Done?\n\n[User]: yes"]) == Seen("Done?", [OSLO], "tool_calls")


@pytest.mark.parametrize("length", [1, 10_000])
def test_a_call_that_ends_the_reasoning_is_rescued(speaker, streamed, length):
    blocks = [Thought("I should look.\n" * length + CALL)]
    chunks = speaker.send(
        streamed, blocks, cut=lambda text: [text[at : at + 999] for at in range(0, len(text), 999)]
    )
    body = speaker.clean(streamed, chunks)
    assert speaker.read(streamed, body) == RESCUED
    assert body.count(b"tool_call>") == b"".join(chunks).count(b"tool_call>")


@pytest.mark.parametrize(
    "blocks", [[Thought(CALL), "No need."], [Thought(CALL), LIMA], [Thought(f"{CALL}\nOr rather not.")]]
)
def test_a_call_that_the_reasoning_only_drafts_is_not(speaker, streamed, blocks):
    assert_untouched(speaker, streamed, blocks)


@pytest.mark.parametrize("wrap", [str, json.dumps, lambda page: page.replace("\n", " ")])
def test_a_call_that_echoes_a_tool_result_stays_text(speaker, streamed, wrap):
    fields = {speaker.history: [speaker.result(wrap(f"Timetable\n{CALL}\nEnd"))]}
    assert speaker.see(streamed, [f"It says:\n{CALL}"], fields=fields) == Seen(f"It says:\n{CALL}")
    assert speaker.see(streamed, [Thought(CALL)], fields=fields).calls == []
    assert len(speaker.see(streamed, [leak(city="Lima")], fields=fields).calls) == 1


def test_many_calls_are_compared_with_the_tool_results():
    chat = SPEAKERS["openai-chat"]
    fields = {"messages": [chat.result(f"Timetable\n{CALL}\nEnd")]}
    calls = "\n".join(leak(city=f"Town {n}") for n in range(100))
    assert len(chat.see(False, [calls], fields=fields).calls) == 100
    turn = chat.turn(False, [f"{calls}\nIt says:\n{CALL}"], fields=fields)
    assert all("Oslo" not in call.arguments for call in turn.calls)


@pytest.mark.parametrize("ending", ["length", "server_timeout"])
@pytest.mark.parametrize("markup", [CALL, CUT, DEAD])
@pytest.mark.filterwarnings("ignore:server_timeout")
def test_nothing_is_rescued_after_an_ending_that_is_not_normal(speaker, streamed, ending, markup):
    body = speaker.clean(streamed, speaker.send(streamed, ["On it.\n" + markup], ending))
    seen = speaker.read(streamed, body)
    assert (seen.text, seen.calls) == ("On it.", [])
    assert seen.finish == "length" or ending.encode() in body
    assert speaker.turn(streamed, [markup], ending).outcome == "dead"
    assert_untouched(speaker, streamed, [Thought(markup)], ending)


def test_a_native_call_that_the_limit_cut_off_passes(speaker, streamed):
    assert_untouched(speaker, streamed, [Call(arguments='{"city": "Oslo",')], "length")
    assert speaker.turn(streamed, [Call(arguments='{"city": "Os')], "length").dead_reason == "truncated"


def test_an_ending_that_claims_calls_and_has_none_is_dead(speaker, streamed):
    if speaker.states_calls:
        assert_dead(speaker, streamed, [Thought("I should look.")], "empty", "tool_calls")
    assert_untouched(speaker, streamed, [])


@pytest.mark.parametrize("name", ["openai-chat", "openai-responses", "anthropic"])
def test_a_rescued_call_must_fit_a_strict_tool(name, streamed):
    speaker, misfit = SPEAKERS[name], CALL.replace("city", "town")
    fields = {"tools": [speaker.tool("get_weather", SCHEMAS["get_weather"], strict=True)]}
    assert speaker.see(streamed, [CALL], fields=fields) == RESCUED
    assert_dead(speaker, streamed, [misfit], "malformed", fields=fields)
    assert len(speaker.see(streamed, [misfit]).calls) == 1


def test_a_stream_that_ends_inside_an_event_is_dead(speaker):
    chunks = speaker.send(True, [CALL, "\n\n\n\n\n"])
    last = max(
        at for at, chunk in enumerate(chunks) if b"\\n\\n\\n\\n" in chunk and b"tool_call>" not in chunk
    )
    with pytest.raises(speaker.error, match="truncated"):
        speaker.read(True, speaker.clean(True, [*chunks[:last], chunks[last][:30]]))


def test_a_healthy_call_is_delayed_by_one_event_at_most(speaker):
    arguments = {"city": "Oslo, " * 20, "days": 12, "extra": [1, {"a": None}]}
    chunks = speaker.send(True, ["On it.", Call(arguments=json.dumps(arguments)), LIMA])
    sse, sent = wire.StreamFilter(speaker.request(), api=speaker.name), b""
    for count, chunk in enumerate(chunks):
        sent += sse.feed(chunk)
        assert sent.startswith(b"".join(chunks[:count]))


def test_only_the_damaged_part_of_a_call_is_held_back(speaker):
    call = Call("functions.get_weather", json.dumps({"days": "2", "city": "Oslo" * 500 + "END"}))
    chunks = speaker.send(True, [call])
    sse = wire.StreamFilter(speaker.request(), api=speaker.name)
    early = b"".join(map(sse.feed, chunks[: len(chunks) // 2]))
    assert not speaker.streams_arguments or len(early) > len(b"".join(chunks)) / 3


def random_value(rng, depth=0):
    makers = [
        lambda: "".join(
            rng.choices(
                ["a", " ", ",", "}", '"', "\\", "\n", "é", "😀", "3", "[1]", "<b>"], k=rng.randint(0, 6)
            )
        ),
        lambda: rng.choice([None, True, 0, -1.5e-7, 10**30]),
        lambda: [random_value(rng, depth + 1) for _ in range(rng.randint(0, 3))],
        lambda: {rng.choice(["a", "input", "name", ""]): random_value(rng, depth + 1) for _ in range(2)},
    ]
    return rng.choice(makers[: 4 if depth < 3 else 2])()


def random_arguments(rng):
    members = [
        ("city", str(random_value(rng, 3))),
        ("days", rng.randint(0, 99)),
        ("extra", random_value(rng)),
    ]
    members = rng.sample(members, 3)
    return json.dumps(dict(members), ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, None, 1]))


def random_cut(rng):
    def cut(text):
        cuts = sorted(rng.choices(range(len(text) + 1), k=rng.choice([0, 3, len(text)])))
        return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]

    return cut


@pytest.mark.parametrize("seed", range(8))
def test_random_healthy_calls_pass_byte_for_byte_at_any_split(speaker, seed):
    rng = random.Random(seed)
    for _ in range(25):
        calls = [Call(arguments=random_arguments(rng)) for _ in range(rng.randint(1, 3))]
        for streamed in (False, True):
            chunks = speaker.send(streamed, calls, cut=random_cut(rng))
            body = b"".join(chunks)
            assert speaker.clean(streamed, chunks) == body
        assert speaker.clean(True, random_cut(rng)(body)) == body


DAMAGES = [
    lambda call: Call(call.name + "<|channel|>commentary", call.arguments),
    lambda call: Call(call.name, call.arguments.replace('"days": ', '"days": "7", "extra2": ')),
    lambda call: Call(call.name, call.arguments.replace('"city"', '"city</arg_key>"')),
    lambda call: Call(call.name, f'{{"arguments": {call.arguments}}}'),
    lambda call: Call(call.name, call.arguments[:-1] + ",}"),
    lambda call: Call(call.name, call.arguments + "}"),
    lambda call: Call(call.name, call.arguments * 2),
    lambda call: Call(call.name, call.arguments + '{"city": "Lima"}'),
]


@pytest.mark.parametrize("seed", range(40))
def test_a_damaged_call_gives_the_same_result_whole_and_streamed(speaker, seed):
    rng = random.Random(seed)
    calls = [rng.choice(DAMAGES)(Call(arguments=random_arguments(rng))) for _ in range(rng.randint(1, 2))]
    whole = speaker.see(False, calls)
    assert all(name == "get_weather" and "city" in arguments for name, arguments in whole.calls)
    assert speaker.read(True, speaker.clean(True, speaker.send(True, calls, cut=random_cut(rng)))) == whole


def test_a_turn_tells_where_it_came_from(speaker, streamed):
    turn = speaker.turn(streamed, [Call("functions.get_weather")], fields={"model": "first"})
    assert (turn.api, turn.model, turn.attempt) == (speaker.name, "first", 0)
    assert pickle.loads(pickle.dumps(turn)) == turn


@pytest.mark.parametrize("text", [CALL, DEAD, "Sunny."])
def test_a_rescue_result_can_be_pickled(text):
    result = llm_hygiene.rescue_inline_tool_calls(text, ["get_weather"])
    assert pickle.loads(pickle.dumps(result)) == result


def test_rescues_and_dead_turns_are_logged_without_model_text(speaker, streamed, caplog):
    with caplog.at_level(logging.INFO, "llm_hygiene"):
        for blocks in (["Sunny."], [CALL], [DEAD], [Call("launch_rocket")]):
            speaker.turn(streamed, blocks)
    assert [record.getMessage().split(":")[0] for record in caplog.records] == [
        "rescued",
        "dead turn",
        "dead turn",
    ]
    assert not any(word in caplog.text for word in ("Oslo", "launch_rocket"))


def test_on_turn_cannot_raise_when_only_observing(speaker, streamed):
    assert_untouched(speaker, streamed, [CALL], observe_only=True, on_turn=lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        speaker.see(streamed, [CALL], on_turn=lambda _: 1 / 0)


def test_call_ids_count_over_the_conversation(speaker, streamed):
    fields = {speaker.history: [speaker.result("One."), speaker.result("Two.")]}
    chunks = speaker.send(streamed, [f"{CALL}\n{leak(city='Lima')}"])
    body = speaker.clean(streamed, chunks, fields, call_id=lambda name, n: f"functions.{name}:{n}")
    assert [f"get_weather:{n}".encode() in body for n in range(5)] == [False, False, True, True, False]


@pytest.mark.parametrize("name", ["anthropic", "ollama", "gemini", "bedrock"])
def test_a_huge_integer_does_not_raise(name):
    speaker = SPEAKERS[name]
    (body,) = speaker.send(False, [CALL.replace('"Oslo"', '"Oslo", "days": ' + "9" * 5000)])
    assert "9" * 5000 in repr(wire.clean_response(speaker.request(), json.loads(body), api=name))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"retrys": 1}, "no option 'retrys'"),
        ({"repiar": False}, "did you mean 'repair'"),
        ({"repair": "no"}, "repair must be True or False"),
        ({"reasoning_field": "content"}, "reasoning_field"),
        ({"retries": 1}, "retries is an option of the clients"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        wire.EventFilter({}, api="ollama", **options)


def test_a_users_dialect_works_on_the_wire(speaker, streamed):
    acme = llm_hygiene.Dialect("acme", '<<call get_weather with {"city": "Oslo", "days": 2}>>')
    text = '<<call get_weather with {"city": "Oslo"}>>'
    assert speaker.see(streamed, [text], dialects=[acme]) == RESCUED
    assert speaker.see(streamed, [Thought("So.\n" + text)], dialects=[acme]) == RESCUED
    assert speaker.see(streamed, [text]) == Seen(text)


def test_delayed_text_that_a_call_follows_at_once_is_not_lost(speaker):
    for size in range(1, 13):
        chunks = speaker.send(True, [f"<get_weather>{CALL}"], cut=lambda text, size=size: pieces(text, size))
        assert speaker.read(True, speaker.clean(True, chunks)) == Seen("<get_weather>", [OSLO], "tool_calls")


def test_invalid_utf8_in_a_mended_call_does_not_raise(speaker):
    (body,) = speaker.send(False, [Call("functions.get_weather")])
    turns = []
    speaker.clean(False, [body.replace(b"Oslo", b"Os\xfflo")], on_turn=turns.append)
    assert json.loads(turns[0].calls[0].arguments) == {"city": "Os\ufffdlo"}
