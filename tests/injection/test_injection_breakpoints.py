"""How `inject` keeps cache breakpoints ahead of the volatile text."""

import copy

import pytest
from provider_requests import (
    ANTHROPIC,
    CHAT,
    EPHEMERAL,
    RESPONSES,
    THINKING,
    assistant,
    marked,
    messages_of,
    request,
    text,
    tool_round,
    user,
)
from provider_rules import assert_valid

from llm_hygiene.injection import inject

HOUR = {"type": "ephemeral", "ttl": "1h"}
EXPLICIT = {"mode": "explicit"}
openai_apis = pytest.mark.parametrize("api", [CHAT, RESPONSES])


def injected(api, messages, ledger=None, stable=None, volatile="V", **fields):
    body = request(api, messages, **fields)
    untouched = copy.deepcopy(body)
    result = inject(body, api=api, stable=stable, volatile=volatile, ledger=ledger)
    assert body == untouched
    assert_valid(result, api)
    return result


def cached(value, marker=EPHEMERAL):
    return text(value, cache_control=marker)


@pytest.mark.parametrize("has_ledger", [False, True])
def test_the_automatic_breakpoint_moves_to_the_block_before_with_its_lifetime(has_ledger):
    result = injected(ANTHROPIC, [user("a")], {} if has_ledger else None, stable="S", cache_control=HOUR)
    assert result == request(ANTHROPIC, [user([text("a"), cached("S", HOUR), text("V")])])


def test_the_automatic_breakpoint_stays_without_volatile_text():
    result = injected(ANTHROPIC, [user("a")], stable="S", volatile=None, cache_control=HOUR)
    assert (result["cache_control"], marked(result)) == (HOUR, [])


def test_a_request_that_caches_nothing_gets_no_breakpoint():
    assert marked(injected(ANTHROPIC, [user("a"), *tool_round(ANTHROPIC, "abcdefghijkl")])) == []


def test_an_explicit_breakpoint_stays_and_is_not_doubled():
    result = injected(ANTHROPIC, [user([cached("a")])], cache_control=EPHEMERAL)
    assert result == request(ANTHROPIC, [user([cached("a"), text("V")])])


def test_a_breakpoint_on_the_prefill_moves_ahead():
    result = injected(ANTHROPIC, [user("a"), assistant([cached("{", HOUR)])])
    assert result["messages"] == [user([cached("a", HOUR), text("V")]), assistant([text("{")])]


def test_the_block_before_is_one_that_takes_a_marker():
    messages = [user("a"), assistant([text("b"), THINKING]), user("")]
    assert marked(injected(ANTHROPIC, messages, {}, cache_control=EPHEMERAL)) == [(1, 0)]
    assert injected(ANTHROPIC, [user("")], system="s", cache_control=EPHEMERAL)["system"] == [cached("s")]


def test_with_four_breakpoints_the_latest_makes_room():
    messages = [user([cached("a")]), *tool_round(ANTHROPIC, "x", [cached("done")]), assistant("b"), user("c")]
    tools = [{"name": "run", "input_schema": {"type": "object"}, "cache_control": EPHEMERAL}]
    result = injected(ANTHROPIC, messages, tools=tools, system=[cached("s")], cache_control=EPHEMERAL)
    assert marked(result) == [(0, 0), (4, 0)]
    assert result["messages"][2]["content"][0]["content"] == [text("done")]


def test_a_fifth_explicit_breakpoint_is_named():
    with pytest.raises(
        ValueError, match=r"messages\[0\].content\[4\].cache_control is one breakpoint too many"
    ):
        injected(ANTHROPIC, [user([cached(letter) for letter in "abcde"])])


@pytest.mark.parametrize(("calls", "expected"), [(3, [(2, 2)]), (12, [(0, 0), (2, 11)])])
def test_a_turn_wider_than_the_lookback_also_marks_the_previous_end(calls, expected):
    messages = [user("a"), *tool_round(ANTHROPIC, [f"call_{number}" for number in range(calls)])]
    assert marked(injected(ANTHROPIC, messages, cache_control=EPHEMERAL)) == expected


def test_a_wide_turn_takes_no_fifth_slot():
    messages = [user("a"), *tool_round(ANTHROPIC, "abcdefghijkl")]
    result = injected(
        ANTHROPIC, messages, system=[cached(letter) for letter in "abc"], cache_control=EPHEMERAL
    )
    assert marked(result) == [(2, 11)]


def test_a_gateways_automatic_breakpoint_moves_in_a_chat_request():
    result = inject(request(CHAT, [user("a")], cache_control=EPHEMERAL), api=CHAT, volatile="V")
    assert result == request(CHAT, [user([cached("a"), text("\n\nV")])])


@openai_apis
@pytest.mark.parametrize(
    "fields",
    [
        {"model": "gpt-5.6-sol"},
        {"model": "openai/gpt-5.10"},
        {"model": "gpt-6-luna"},
        {"model": "my-deployment", "prompt_cache_options": {"ttl": "30m"}},
    ],
)
def test_recent_gpt_models_get_markers_at_this_end_and_the_previous_one(api, fields):
    result = injected(api, [user("a"), *tool_round(api, "x")], **fields)
    assert marked(result) == [(0, 0), (2, 0)]
    assert messages_of(result)[0] == user([text("a", api, prompt_cache_breakpoint=EXPLICIT)])


@openai_apis
@pytest.mark.parametrize("model", ["gpt-5.5", "gpt-5", "gpt-4o", "gpt-35-turbo", "gpt-oss-120b", "qwen3"])
def test_other_models_get_no_marker(api, model):
    assert marked(injected(api, [user("a")], model=model)) == []


@openai_apis
def test_openai_needs_no_marker_with_a_ledger_or_in_explicit_mode(api):
    assert marked(injected(api, [user("a")], {}, model="gpt-5.6")) == []
    assert marked(injected(api, [user("a")], model="gpt-5.6", prompt_cache_options=EXPLICIT)) == []


def test_a_stored_history_needs_no_marker():
    assert marked(injected(RESPONSES, "a", model="gpt-5.6", previous_response_id="resp_1")) == []


def test_a_breakpoint_on_a_result_that_holds_the_text_moves_unless_the_text_is_replayed():
    messages = [user("a"), *tool_round(ANTHROPIC, "x")]
    messages[-1]["content"][0]["cache_control"] = HOUR
    assert marked(injected(ANTHROPIC, messages, model="qwen3")) == [(1, 0)]
    assert marked(injected(ANTHROPIC, messages, {}, model="qwen3")) == [(2, 0)]
