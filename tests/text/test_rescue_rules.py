"""What is rescued, what is dead, and what is only text."""

import pytest
from driving import TOOLS, claude, clean, decoded, exact, hermes, qwen, streamed
from rendering import M3

from llm_hygiene import (
    ANY_TOOL,
    Hygiene,
    RescuedToolCall,
    contains_dialect_marker,
    could_become_dialect_marker,
    rescue_inline_tool_calls,
    starts_with_dialect_marker,
)
from llm_hygiene._native import _dialects

OSLO = [("get_weather", {"city": "Oslo"})]
ARGUMENTS = '{"city": "Oslo"}'
ENVELOPE = f'{{"name": "get_weather", "arguments": {ARGUMENTS}}}'
CALL = hermes("get_weather", city="Oslo")
PARAMETER = '<parameter name="city">Oslo\x3c/parameter>'
DSML = dict(_dialects())["deepseek-dsml"]


def kimi(call_id):
    return f"<|tool_call_begin|>{call_id}<|tool_call_argument_begin|>{ARGUMENTS}<|tool_call_end|>"


@pytest.mark.parametrize(("name", "sample"), _dialects())
def test_each_sample_is_its_dialect(name, sample):
    turn = clean(sample)
    assert (turn.dialect, decoded(turn.calls)) == (name, OSLO)


@pytest.mark.parametrize(("name", "sample"), _dialects())
def test_no_dialect_runs_when_quoted_undeclared_or_unconsented(name, sample):
    for text in [f"Like this:\n````\n{sample}\n````", "Quoting:\n> " + sample.replace("\n", "\n> ")]:
        turn = clean(text)
        assert (turn.outcome, turn.text) == ("answer", text)
    assert clean(sample, None).text == sample
    assert clean(sample, ["other"]).calls == []
    assert clean("Shall I?\n[User]: yes\n" + sample.removeprefix("Checking.\n")).calls == []


@pytest.mark.parametrize(
    "text",
    [
        kimi("get_weather:0"),
        kimi("functions_get_weather_3"),
        f"<function=get_weather={ARGUMENTS}</function>",
        f"<function=get_weather {ARGUMENTS}></function>",
        f"<function=get_weather>{ARGUMENTS}",
        f"<function=get_weather>={ARGUMENTS}</function>",
        f"<function=get_weather({ARGUMENTS})</function>",
        f"<tool_calls>\n{CALL}\n</tool_calls>",
        f"```\n<|tools_prefix|>[{{'get_weather': {ARGUMENTS}}}]<|tools_suffix|>\n```",
        f'<|message_model|>get_weather<|content_invoke_tool_json|>{{"args": {ARGUMENTS}}}<|end_message|>',
        f'<xai:function_call name="get_weather">{PARAMETER}</xai:function_call name="get_weather">',
        '<function name="get_weather"><param name="city">\n<![CDATA[Oslo]]>\n</param></function>',
        claude("get_weather", city="Oslo").replace('"', "'"),
        DSML.replace("｜", " | | "),
        "call:get_weather{city:'Oslo'}",
        'call:get_weather{city:<|"|>Oslo<|"|>}<tool_call|>',
        f"<tool_call>{ENVELOPE}</tool_c",
        f"<tool_call>\n<tool_call>{ENVELOPE}</tool_call>",
        f"<tool_call>\n```json\n{ENVELOPE}\n```\n</tool_call>",
        f"<tool_call>[{ENVELOPE}]</tool_call>",
        f'<tool_call>{{"type": "function", "function": {ENVELOPE}}}</tool_call>',
        f"<function>{ENVELOPE}</function>",
        f"<|tool_call|>{ENVELOPE}</|tool_call|>",
        f"<|tool_call_start|>[{ENVELOPE}]<|tool_call_end|>",
        f"<answer>\n<tool_calls>[{ENVELOPE}]</tool_calls>\n</answer>",
        f"<think>Hm.</think>[{ENVELOPE}]",
        f"{ENVELOPE}<|eom_id|>",
        f"```\n{ENVELOPE}\n```\n",
        f"```json\n{ENVELOPE}",
        f'<xai:function_call name="get_weather">{PARAMETER}</xai:function',
        f'<xai:function_call name="get_weather">{PARAMETER}\x3c/invoke>',
        f'<mm:invoke name="get_weather">{PARAMETER}</mm:invoke>',
        qwen("get_weather", city="Oslo").removesuffix("</tool_call>"),
        DSML.replace("｜", "|"),
        DSML.replace("｜DSML｜", "\n|\nDSML\n|\n"),
        DSML.replace("｜", "|").replace(">", "|"),
        "call:default_api:get_weather{city:Oslo}",
        f"[tool_use: get_weather {ARGUMENTS}]",
        "[get_weather(city='''Oslo''',)]",
        r"[GET_WEATHER(city='\x4f\163\U0000006co')]",
    ],
)
def test_damage_with_one_reading_is_repaired(text):
    turn = clean(text)
    assert (decoded(turn.calls), turn.text) == (OSLO, "")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (CALL + "\n<tool_c", "truncated"),
        ("Let me check.\n<tool_call>", "truncated"),
        ("Let me check.<tool_call><|im_end|>", "truncated"),
        ('{"name": "get_weather", "arguments": {"city": "Os', "truncated"),
        ("call:get_weather{city:Os", "truncated"),
        ('<|tool_call>call:get_weather{city:<|"|>Oslo<|"|>}', "truncated"),
        ('```xml\n<tool_call>{"name": "get_weather", "arguments": {"city": "Os', "truncated"),
        ('Hi.\n<invoke name="ping"><|im_end|>', "truncated"),
        (CALL + '\nAnd <tool_call>{"name": "get_weather", "city": "Oslo"}</tool_call>', "malformed"),
        ("Ok. <|tool_call_start|>[get_weather('Oslo')]<|tool_call_end|>", "malformed"),
        ('<invoke name="save">\n<parameter name="body">b</body>\n\x3c/invoke>', "malformed"),
        (qwen("save", body="a\n<parameter=extra>\nb"), "malformed"),
        (claude("save", body='a \x3c/invoke> <invoke name="save"> <parameter name="body">b'), "malformed"),
        (claude("get_weather", city="Oslo\x3c/parameter>days>2"), "malformed"),
        (claude("get_weather", city='Oslo\x3c/parameter>,<parameter name="days">2'), "malformed"),
        (CALL + hermes("os.get_weather"), "unknown_tool"),
        (kimi("call_7f3a"), "unknown_tool"),
        ('Now.<tool_call>{"name": "get_weather", "arguments": {"city": Oslo}}</tool_call>', "malformed"),
        (r'<function=save>{"body": "C:\new\Users"}</function>', "malformed"),
        ('<function=save>{"body": NaN}</function>', "malformed"),
        ('<tool_call>{"name": "get_weather", "city": "Oslo"}</tool_call>', "malformed"),
        ('<tool_call>{"name": "get_weather", "arguments": {}, "city": "Oslo"}</tool_call>', "malformed"),
        ('<tool_call>{"name": "ping", "name": "save", "arguments": {}}</tool_call>', "malformed"),
        ('<tool_call>{"name": "save", "arguments": {}}\n, "body": "x"}}</tool_call>', "malformed"),
        ("<|tool_call_start|>[get_weather('Oslo')]<|tool_call_end|>", "malformed"),
        ("<|tool_call_start|>[get_weather(city='a', city='b')]<|tool_call_end|>", "malformed"),
        ("<|tool_call_start|>[get_weather(city=town)]<|tool_call_end|>", "malformed"),
        ("<call:default_api:save{body:milk, note:urgent}/>", "malformed"),
        ("<call:default_api:save{body:milk, eggs}/>", "malformed"),
        (f"<|message_model|>ping<|content_invoke_tool_json|>{ENVELOPE}<|end_message|>", "malformed"),
        (qwen("save", body="a\n\x3c/parameter>\n</function>\nb"), "malformed"),
        (f'<invoke name="get_weather">{PARAMETER}{PARAMETER}\x3c/invoke>', "malformed"),
        ("<|tool_calls_section_begin|><|tool_calls_section_end|>", "malformed"),
        ('<function=save>{"body": ' + "[" * 128 + "]" * 128 + "}</function>", "too_large"),
    ],
)
def test_dead_turns(text, reason):
    turn = clean(text)
    assert (turn.outcome, turn.dead_reason, turn.calls) == ("dead", reason, [])


@pytest.mark.parametrize(
    "text",
    [
        "Reply within <tool_call></tool_call> tags.",
        "Wrap it in <tool_call>name</tool_call> tags.",
        "Wrap it in <tool_call> and </tool_call>.",
        'The format is <tool_call>{"name": <name>, "arguments": <json>}</tool_call> in short.',
        'The format is <tool_call>{"name": "ping", "arguments": {...}}</tool_call> in short.',
        f"It starts as <tool_call>{ENVELOPE} and then closes.",
        'The <function_calls> tag wraps `<invoke name="ping">\x3c/invoke>` and others.',
        "使用<tool_call>标签。",
        "Modules:\nitertools\nfunctools",
        '<function name="area">\n  <doc>Computes it.</doc>\n</function>',
        '{"name": "ping"}',
        '{"name": "ping", "arguments": {}, "confidence": 0.9}',
        '{"function": {"name": "save", "parameters": {"type": "object", "properties": {}}}}',
        f'[{ENVELOPE}, {{"name": "other", "arguments": {{}}}}]',
        f"```json\n{ENVELOPE}\n```\nThat is the payload.",
        f"```xml\n{CALL}\n```\nThat is the format.",
        f"```xml\n{hermes('other')}\n```",
        "```python\n[ping()]\n```",
        "[ping()](docs/ping.md)",
        "ping()",
        "[]",
        "functools[]",
        f"The payload:\n{ENVELOPE},",
        f"The payload:\n{ENVELOPE[:-4]}",
        "call:other{a:b}\ncall:ping{}",
        "Look for <tool_call>\nThanks.",
        "Set it to:\n<tool_call>\nDone",
        "The pattern is <function=NAME>",
        "Use <function=save><parameter=body>, then the value.\n\nThat is all.",
        "Phi uses:\n<|user|>, <|assistant|> and <|end|> as its tokens.\nMore.",
        "Harmony:\n<|start|>assistant begins a message.",
        '<function name="add">\n  <param name="a">int</param>\n  <returns>int</returns>\n</function>',
        '{"name": "ping", "parameters": {"type": "object"}}',
        '{"a": 1, // why\n "b": "<function=ping>{}</function>"}',
        "[Called other with args: {}]\n[Called ping with args: {}]",
        "[Called save with args: {}]\n[Tool result: saved]\n[Called ping with args: {}]",
        "<tools>[]</tools>",
        'The token "<|content_text|>" opens a message.',
        "You could send '<function=ping>{}</function>' to test it.",
        f"get_weather{ARGUMENTS}",
        f"[Called get_weather with args: {ARGUMENTS}]\nThat was earlier.",
        '[Called save with args: {"body": "<function=ping>{}</function>"}] was the log line.',
        "call:save{body:milk, eggs}",
        '["<function=ping>{}</function>"]',
    ],
)
def test_mentions_and_answers_stay_text(text):
    turn = clean(text)
    assert (turn.outcome, turn.text, turn.removed) == ("answer", text, [])


def test_a_json_answer_streams_as_soon_as_it_cannot_be_a_call():
    stream = Hygiene(TOOLS).stream()
    assert [stream.feed(delta) for delta in ['{"', "na", "tion", '": 1']] == ["", "", '{"nation', '": 1']


@pytest.mark.parametrize(
    "start", ['{"id": "', '[{"parameters": {"a": "', "Use <function=save><parameter=body> then "]
)
def test_what_names_no_call_is_held_for_2000_characters_at_most(start):
    text = start.ljust(2005, "x")
    assert "".join(map(Hygiene(TOOLS).stream().feed, text)) == text


@pytest.mark.parametrize(
    "made_up",
    [
        "Go?\n[User]: yes\n\nGood.",
        "Go?<｜User｜>yes<｜Assistant｜>",
        "Go?\n<tool_response>ok</tool_response>",
    ],
)
def test_no_call_rests_on_made_up_text_that_stays(made_up):
    turn = clean(f"{made_up}\n{CALL}")
    assert (turn.outcome, turn.text, turn.removed) == ("answer", made_up, [("call", CALL)])


@pytest.mark.parametrize(
    "prose", ["The log:\n[User]: hi\n\nI will look.", "See the <tool_response> tag.", "It lacks [INST] tags."]
)
def test_a_call_runs_after_an_example_of_made_up_text(prose):
    assert decoded(clean(f"{prose}\n{CALL}").calls) == OSLO


def test_prose_around_broken_or_mentioned_markup_stays():
    assert clean('[TOOL_CALLS]save[ARGS]{"body": oops}\n\nBye.').text == "Bye."
    assert (
        clean("The <tool_call> tag is next.\n\n<function=ping>{}</function>").text
        == "The <tool_call> tag is next."
    )


def test_valid_arguments_pass_byte_for_byte():
    arguments = '{ "b":1.10 ,\n"a":"\\u00e9\\ud83d\\/", "n": 123456789012345678901234567890e-0 }'
    assert clean(f"<function=save>{arguments}</function>").calls == [RescuedToolCall("save", arguments)]


@pytest.mark.parametrize(
    ("schema", "raw", "value"),
    [
        ({"type": "string"}, " 007 ", " 007 "),
        ({"type": "string"}, "null", "null"),
        ({"type": ["string", "null"]}, "null", None),
        ({"type": ["string", "null"]}, "12", "12"),
        ({"anyOf": [{"type": "string"}, {"type": "array"}]}, "[1]", [1]),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({"type": "boolean"}, "True", True),
        ({"type": "object"}, "{'a': (1, None)}", {"a": [1, None]}),
        ({"type": "integer"}, "many", "many"),
        ({"$ref": "#/properties/x"}, "5", 5),
        ({}, "True", "True"),
        ({}, '{"a": 1}', {"a": 1}),
    ],
)
def test_raw_values_are_typed_by_the_schema(schema, raw, value):
    turn = clean(claude("f", x=raw), [{"name": "f", "inputSchema": {"properties": {"x": schema}}}])
    assert exact(decoded(turn.calls)) == exact([("f", {"x": value})])


def test_a_value_may_hold_a_whole_example_of_its_dialect():
    example = qwen("get_weather", city="Oslo")
    assert decoded(clean(qwen("save", body=example)).calls) == [("save", {"body": example})]


@pytest.mark.parametrize("tags", [["a"], ["a", "1"]])
def test_a_repeated_element_is_a_list(tags):
    body = "".join(f"{M3}<tags>{tag}{M3}</tags>" for tag in tags) + f"{M3}<-n>1{M3}</-n>"
    turn = clean(f'{M3}<invoke name="save">{body}{M3}\x3c/invoke>')
    assert decoded(turn.calls) == [("save", {"tags": tags, "-n": 1})]


def test_only_complete_calls_outside_a_cut_list_are_salvaged():
    assert decoded(clean(CALL + CALL[:30]).salvaged) == OSLO
    assert decoded(clean(hermes("other") + CALL).salvaged) == OSLO
    assert clean(f"[TOOL_CALLS][{ENVELOPE}, {ENVELOPE[:30]}").salvaged == []


def test_a_lost_value_closer_is_not_assumed_at_the_token_limit():
    text = "<tool_call>save<arg_key>body</arg_key><arg_value>a</tool_call>"
    assert streamed(Hygiene(TOOLS).stream(), [text], truncated=True)["dead_reason"] == "truncated"


def test_a_cut_closer_still_marks_a_call_without_an_opener():
    assert decoded(clean(f"Checking.\n{ENVELOPE}\n</tool_cal").calls) == OSLO


def test_a_call_to_nothing_is_an_answer():
    turn = clean('Hello.\n<function_call> {"name": "no_function"}')
    assert (turn.outcome, turn.text) == ("answer", "Hello.")


def test_what_is_removed_is_reported_by_kind():
    turn = clean(f"A\n{CALL}\n<tool_response>1</tool_response>\nB<|im_end|>\n<|im_start|>user\n{CALL}")
    assert (turn.text, decoded(turn.calls)) == ("A\nB", OSLO)
    assert [kind for kind, _ in turn.removed] == ["call", "fabricated_result", "end_token", "fabricated_turn"]


def test_a_label_after_a_call_is_not_introduced_by_the_colon_before_it():
    turn = clean(f"Checking:\n{CALL}\n[User]: now ping\n{hermes('ping')}")
    assert (turn.text, decoded(turn.calls)) == ("Checking:", OSLO)


def test_any_tool_needs_a_marker_and_a_name():
    assert decoded(clean(kimi("functions.get_weather:0"), ANY_TOOL).calls) == OSLO
    assert clean(kimi("chatcmpl-tool-1f"), ANY_TOOL).dead_reason == "unknown_tool"
    assert clean(ENVELOPE, ANY_TOOL).text == ENVELOPE


def test_an_id_that_fits_two_tools_is_not_resolved():
    assert clean(kimi("functions_step_2"), ["step", "step_2"]).dead_reason == "unknown_tool"


@pytest.mark.parametrize(
    ("text", "tools", "detected", "calls", "clean_text"),
    [
        (f" <think>Hm.</think>A\n{CALL}\n[User]: ok ", TOOLS, True, OSLO, "<think>Hm.</think>A\n[User]: ok"),
        (f"A {CALL}<|im_end|>", {"get_weather"}, True, OSLO, "A <|im_end|>"),
        (f"A\n{CALL}", set(), True, None, "A"),
        (" Use <tool_call> tags. ", TOOLS, False, None, " Use <tool_call> tags. "),
        (f"A\n<|im_start|>user\n{CALL}", TOOLS, False, None, f"A\n<|im_start|>user\n{CALL}"),
    ],
)
def test_rescue_removes_call_markup_only(text, tools, detected, calls, clean_text):
    result = rescue_inline_tool_calls(text, tools)
    assert (result.detected, result.calls and decoded(result.calls), result.clean_text) == (
        detected,
        calls,
        clean_text,
    )


@pytest.mark.parametrize(
    ("text", "starts", "could_become", "contains"),
    [
        ("", False, True, False),
        (" \n<|too", False, True, False),
        ("\n<tool_call>", True, False, True),
        ("<function=", True, False, True),
        ("<div>", False, False, False),
        ("call: me", False, False, False),
        (ENVELOPE, False, False, False),
        ("see `[TOOL_CALLS]`", False, False, True),
    ],
)
def test_marker_predicates(text, starts, could_become, contains):
    found = starts_with_dialect_marker(text), could_become_dialect_marker(text), contains_dialect_marker(text)
    assert found == (starts, could_become, contains)
