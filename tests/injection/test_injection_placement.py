"""Where `inject` puts text, and what it refuses."""

import json
import re

import pytest
from anthropic.types import TextBlock, ThinkingBlock, ToolUseBlock
from openai.types.chat import ChatCompletionMessage
from provider_requests import (
    ANTHROPIC,
    APIS,
    CHAT,
    RESPONSES,
    THINKING,
    added,
    assistant,
    messages_of,
    request,
    text,
    texts_of,
    tool_round,
    user,
)
from provider_rules import assert_valid

from llm_hygiene.injection import inject

every_api = pytest.mark.parametrize("api", APIS)


def injected(api, messages, **options):
    result = inject(request(api, messages), api=api, **options)
    assert_valid(result, api)
    return result


@every_api
def test_stable_ends_every_user_message_and_volatile_only_the_last(api):
    result = injected(api, [user("a"), assistant("b"), user([text("c", api)])], stable="S", volatile="V")
    assert messages_of(result) == [
        user([text("a", api), added("S", api)]),
        assistant("b"),
        user([text("c", api), added("S", api), added("V", api)]),
    ]


@every_api
def test_stable_can_depend_on_the_message_or_skip_it(api):
    messages = [user("a"), assistant("b"), user("c")]
    result = injected(api, messages, stable=lambda message: {"c": "for c"}.get(message["content"]))
    assert texts_of(result) == [["a"], ["b"], ["c", "for c"]]


@every_api
def test_tool_results_get_volatile_but_neither_stable_nor_a_new_message(api):
    messages = [user("a"), *tool_round(api, ["x", "y"])]
    result = injected(api, messages, stable="S", volatile="V")
    assert messages_of(result)[1:-1] == messages[1:-1]
    assert texts_of(result)[-1] == (["V"] if api == ANTHROPIC else ["done", "V"])


@every_api
def test_the_history_is_shared_and_not_copied(api):
    body = request(api, [user([text("a", api)]), assistant("b"), user("c")])
    result = inject(body, api=api, stable="S", volatile="V")
    assert messages_of(result)[1] is messages_of(body)[1]
    assert messages_of(result)[0]["content"][0] is messages_of(body)[0]["content"][0]


@every_api
@pytest.mark.parametrize("blank", [None, "", " \n"])
def test_blank_text_gives_an_equal_new_request(api, blank):
    body = request(api, [user("a")])
    result = inject(body, api=api, stable=blank, volatile=blank)
    assert result == body
    assert result is not body
    assert messages_of(result) is not messages_of(body)


@every_api
@pytest.mark.parametrize("empty", ["", []])
def test_empty_content_makes_no_empty_block(api, empty):
    assert texts_of(injected(api, [user(empty)], volatile="V")) == [["V"]]


def test_whitespace_makes_no_block_for_anthropic():
    assert texts_of(injected(ANTHROPIC, [user(" ")], volatile="V")) == [["V"]]


@every_api
def test_a_prefill_stays_last(api):
    assert texts_of(injected(api, [user("a"), assistant("{")], volatile="V")) == [["a", "V"], ["{"]]


@every_api
def test_no_user_message_follows_a_late_system_message(api):
    result = injected(api, [user("a"), {"role": "system", "content": "Be terse."}], volatile="V")
    assert texts_of(result) == [["a", "V"], ["Be terse."]]


@pytest.mark.parametrize(
    ("api", "last"),
    [
        (CHAT, {"role": "system", "content": "Greet the user."}),
        (CHAT, {"role": "function", "name": "run", "content": "done"}),
        (RESPONSES, {"type": "mcp_approval_response", "approval_request_id": "a", "approve": True}),
        (RESPONSES, {"id": "msg_1"}),
    ],
)
def test_volatile_gets_its_own_message_when_the_last_takes_no_text(api, last):
    ledger = {}
    first = injected(api, [last], volatile="V", ledger=ledger)
    assert messages_of(first) == [last, user([text("V", api)])]
    second = injected(api, [last, assistant("b"), user("c")], volatile="W", ledger=ledger)
    assert texts_of(second)[1:] == [["V"], ["b"], ["c", "W"]]


def test_a_compaction_trigger_stays_last():
    result = injected(RESPONSES, [user("a"), {"type": "compaction_trigger"}], volatile="V")
    assert texts_of(result) == [["a", "V"], []]


def test_responses_input_may_be_a_string_or_absent():
    assert texts_of(injected(RESPONSES, "a", stable="S", volatile="V")) == [["a", "S", "V"]]
    assert inject({"input": "a"}, api=RESPONSES)["input"] == "a"
    assert texts_of(inject({"prompt": {"id": "p"}}, api=RESPONSES, volatile="V")) == [["V"]]


SEARCH = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {}}
SEARCH_RESULT = {"type": "web_search_tool_result", "tool_use_id": "srv", "content": []}
CALL = {"type": "tool_use", "id": "x", "name": "run", "input": {}}
CALL_FROM_CODE = {**CALL, "caller": {"type": "code_execution_20260120", "tool_id": "srv"}}
RESULT = user([{"type": "tool_result", "tool_use_id": "x", "content": "done"}])


@pytest.mark.parametrize(
    "turn",
    [
        [assistant([SEARCH])],
        [assistant([THINKING, text("So far")])],
        [assistant([SEARCH, CALL]), RESULT],
        [assistant([CALL_FROM_CODE]), RESULT],
        [assistant([SEARCH, SEARCH_RESULT]), {"role": "system", "content": "Be terse."}],
    ],
    ids=["paused", "signed", "server tool waits", "code waits", "system after server tool"],
)
def test_volatile_waits_while_claude_is_in_the_middle_of_a_turn(turn):
    ledger = {}
    messages = [user("a"), *turn]
    assert injected(ANTHROPIC, messages, volatile="V", ledger=ledger)["messages"] == messages
    later = injected(ANTHROPIC, [*messages, assistant("b"), user("c")], volatile="V", ledger=ledger)
    assert texts_of(later)[-1] == ["c", "V"]


def test_a_server_tool_that_has_run_holds_nothing_up():
    messages = [user("a"), assistant([SEARCH, SEARCH_RESULT, {**CALL, "caller": {"type": "direct"}}]), RESULT]
    assert texts_of(injected(ANTHROPIC, messages, volatile="V"))[-1] == ["V"]


@pytest.mark.parametrize(
    ("fields", "reply"),
    [
        ({"thinking": {"type": "enabled", "budget_tokens": 1024}}, "b"),
        ({"thinking": {"type": "adaptive"}}, "b"),
        ({"model": "claude-opus-5-5"}, "b"),
        ({"model": "claude-fable-5-1@20261001"}, "b"),
        ({"model": "claude-next"}, [THINKING, text("b")]),
        ({"thinking": {"type": "disabled"}}, [{"type": "redacted_thinking", "data": "x"}, text("b")]),
    ],
)
def test_volatile_with_thinking_needs_a_ledger(fields, reply):
    body = request(ANTHROPIC, [user("a"), assistant(reply), user("c")], **fields)
    with pytest.raises(ValueError, match=r"ledger=\{\}"):
        inject(body, api=ANTHROPIC, volatile="V")
    assert texts_of(inject(body, api=ANTHROPIC, stable="S"))[-1] == ["c", "S"]
    assert inject(body, api=ANTHROPIC, volatile="V", ledger={})["messages"][1] == assistant(reply)


@pytest.mark.parametrize(
    ("fields", "reply"),
    [
        ({"model": "claude-sonnet-5-5", "thinking": {"type": "disabled"}}, "b"),
        ({"model": "claude-opus-5"}, [THINKING, text("b")]),
        ({"model": "claude-sonnet-4-20250514"}, "b"),
        ({"model": "qwen3", "thinking": {"type": "adaptive"}}, [THINKING, text("b")]),
        ({"model": "claude-opus-5-5", "thread": {"type": "create"}}, [THINKING, text("b")]),
    ],
)
def test_thinking_that_is_not_bound_to_lost_text_needs_no_ledger(fields, reply):
    body = request(ANTHROPIC, [user("a"), assistant(reply), user("c")], **fields)
    assert texts_of(inject(body, api=ANTHROPIC, volatile="V"))[-1] == ["c", "V"]


def test_additional_tools_have_a_role_and_no_content():
    item = {"type": "additional_tools", "role": "developer", "tools": []}
    result = injected(RESPONSES, [item, user("a"), item], stable="S", volatile="V", ledger={})
    assert (result["input"][::2], texts_of(result)[1]) == ([item, item], ["a", "S", "V"])


@pytest.mark.parametrize("paused", [[text("So far")], [SEARCH]])
def test_a_resumed_request_is_the_paused_one_again(paused):
    ledger, fields = {}, {"cache_control": {"type": "ephemeral"}, "resumption": {"type": "enabled"}}
    first = inject(
        request(ANTHROPIC, [user("a")], **fields), api=ANTHROPIC, stable="S", volatile="V", ledger=ledger
    )
    fields["resumption"] = {"type": "enabled", "token": "t"}
    body = request(ANTHROPIC, [user("a"), assistant(paused)], **fields)
    resumed = inject(body, api=ANTHROPIC, stable="T", volatile="W", ledger=ledger)
    assert resumed == first | {
        "messages": [*first["messages"], assistant(paused)],
        "resumption": fields["resumption"],
    }
    assert inject(body, api=ANTHROPIC, volatile="W") == body
    assert inject(body, api=ANTHROPIC, stable="T", volatile="W", ledger={}) == body


@every_api
def test_no_text_is_glued_to_another_for_an_open_model(api):
    ledger, body = {}, request(api, [user("a")], model="qwen3")
    inject(body, api=api, stable="S", volatile="V", ledger=ledger)
    (message,) = messages_of(inject(body, api=api, volatile="W", ledger=ledger))
    assert "".join(block["text"] for block in message["content"]) == "a\n\nS\n\nV\n\nW"


@every_api
@pytest.mark.parametrize("model", ["qwen3", "gpt-5.6", "claude-opus-5"])
def test_keep_strings_keeps_strings_and_lists_as_they_are(api, model):
    body = request(api, [user([text("a", api)]), assistant("b"), user("c")], model=model)
    first, _, last = messages_of(inject(body, api=api, stable="S", volatile="V", keep_strings=True))
    assert ([block["text"].strip() for block in first["content"]], last) == (["a", "S"], user("c\n\nS\n\nV"))


def test_keep_strings_covers_tool_messages_and_a_message_of_its_own():
    def last(messages):
        return inject(request(CHAT, messages), api=CHAT, volatile="V", keep_strings=True)["messages"][-1]

    assert last([user("a"), *tool_round(CHAT, "x")])["content"] == "done\n\nV"
    assert last([{"role": "system", "content": "Greet the user."}]) == user("V")


@pytest.mark.parametrize(
    ("output", "keep_strings", "expected"),
    [
        ("done", False, [text("done"), text("\n\nV")]),
        ("done", True, "done\n\nV"),
        ([text("done")], True, [text("done"), text("\n\nV")]),
        (None, False, [text("\n\nV")]),
    ],
)
def test_another_model_than_claude_gets_the_text_inside_the_last_result(output, keep_strings, expected):
    messages = [user("a"), *tool_round(ANTHROPIC, "xy", output)]
    body, ledger = request(ANTHROPIC, messages, model="qwen3"), {}
    result = inject(body, api=ANTHROPIC, volatile="V", ledger=ledger, keep_strings=keep_strings)
    first, last = messages[-1]["content"]
    assert (result["messages"][-1], last["content"]) == (user([first, last | {"content": expected}]), output)
    assert (
        inject(request(ANTHROPIC, messages), api=ANTHROPIC, ledger=ledger)["messages"] == result["messages"]
    )


def test_sdk_response_objects_in_the_history_are_read():
    reply = [ThinkingBlock(**THINKING), TextBlock(**text("b")), ToolUseBlock(**CALL)]
    messages = (user("a"), assistant(reply), RESULT)
    result = injected(ANTHROPIC, messages, volatile="V", ledger={})
    assert result["messages"][1] == assistant([THINKING, text("b"), CALL])

    result = injected(
        CHAT, [user("a"), ChatCompletionMessage(role="assistant", content="b"), user("c")], stable="S"
    )
    assert json.dumps(result["messages"][1], sort_keys=True) == '{"content": "b", "role": "assistant"}'


@pytest.mark.parametrize(
    ("api", "body", "message"),
    [
        (CHAT, [], "request must be an object, but is of type list"),
        (CHAT, {"input": "a"}, "messages must be a list, but is missing"),
        (CHAT, {"messages": [user("a"), "b"]}, "messages[1] must be an object, but is of type str"),
        (
            CHAT,
            {"messages": [{"content": "a"}]},
            "messages[0].role must be the name of a role, but is missing",
        ),
        (CHAT, {"messages": [user(None)]}, "messages[0].content must be a string or a list, but is missing"),
        (ANTHROPIC, {"messages": [{"role": "tool", "content": "a"}]}, "messages[0].role must be one of"),
        (ANTHROPIC, {"messages": [user(["a"])]}, "messages[0].content[0] must be an object"),
        (ANTHROPIC, {"messages": [user([{"text": "a"}])]}, "messages[0].content[0].type must be a string"),
        (ANTHROPIC, {"messages": [user([text(1)])]}, "messages[0].content[0].text must be a string"),
        (RESPONSES, {"input": 1}, "input must be a list"),
        (RESPONSES, {"input": [{}]}, "input[0] must have a role, a type or"),
        (RESPONSES, {"input": [{"type": "function_call_output", "output": {}}]}, "input[0].output must be"),
        (
            "ollama",
            {"messages": [user([text("a")])]},
            "messages[0].content must be a string, but is of type list",
        ),
        ("gemini", {"contents": [{"parts": "a"}]}, "contents[0].parts must be a list"),
        ("gemini", {"contents": [{"parts": [{"text": 1}]}]}, "contents[0].parts[0].text must be a string"),
        ("bedrock", {"messages": [user("a")]}, "messages[0].content must be a list"),
        ("cohere", {}, "api must be one of 'openai-chat', 'openai-responses', 'anthropic', 'ollama', "),
    ],
)
def test_a_malformed_request_names_the_path(api, body, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        inject(body, api=api, volatile="V")


@pytest.mark.parametrize(
    "options", [{"stable": 1}, {"stable": lambda message: 1}, {"volatile": ["V"]}, {"ledger": "{}"}]
)
def test_an_argument_of_the_wrong_type_is_named(options):
    with pytest.raises(TypeError, match=next(iter(options))):
        inject(request(CHAT, [user("a")]), api=CHAT, **options)
