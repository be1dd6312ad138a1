"""Ollama's, Gemini's and Bedrock's own requests, checked against their SDKs' types."""

import copy
import json
from itertools import pairwise

import botocore.session
import ollama
import pytest
from botocore.validate import validate_parameters
from google.genai import types as genai

from llm_hygiene import find_cache_break, inject
from llm_hygiene._cli import main

OLLAMA, GEMINI, BEDROCK = APIS = ("ollama", "gemini", "bedrock")
CLAUDE, LLAMA = "us.anthropic.claude-sonnet-4-6", "meta.llama3-3-70b-instruct-v1:0"
CONVERSE = botocore.session.get_session().get_service_model("bedrock-runtime").shape_for("ConverseRequest")
POINT = {"cachePoint": {"type": "default", "ttl": "1h"}}
every_api = pytest.mark.parametrize("api", APIS)


def said(api, role, *blocks):
    if api == OLLAMA:
        return {"role": role, "content": "".join(blocks)}
    blocks = [{"text": block} if isinstance(block, str) else block for block in blocks]
    if api == GEMINI:
        return {"role": "model" if role == "assistant" else role, "parts": blocks}
    return {"role": role, "content": blocks}


def tool_round(api, ids="x"):
    if api == OLLAMA:
        call = {"role": "assistant", "tool_calls": [{"function": {"name": "run", "arguments": {}}}]}
        return [call, {"role": "tool", "content": "done", "tool_name": "run"}]
    if api == GEMINI:
        calls = [{"functionCall": {"name": "run", "args": {}}, "thoughtSignature": "c2ln"}]
        results = [{"functionResponse": {"name": "run", "response": {"output": "done"}}}]
    else:
        calls = [{"toolUse": {"toolUseId": id_, "name": "run", "input": {}}} for id_ in ids]
        results = [{"toolResult": {"toolUseId": id_, "content": [{"text": "done"}]}} for id_ in ids]
    return [said(api, "assistant", *calls), said(api, "user", *results)]


def request(api, messages, **fields):
    return {
        OLLAMA: {"model": "qwen3", "messages": messages, "options": {"num_ctx": 8192}},
        GEMINI: {"contents": messages},
        BEDROCK: {"modelId": CLAUDE, "messages": messages},
    }[api] | fields


def injected(api, messages, fields=None, **options):
    body = request(api, messages, **fields or {})
    untouched = copy.deepcopy(body)
    result = inject(body, api=api, **options)
    assert body == untouched
    if api == BEDROCK:
        validate_parameters(result, CONVERSE)
    for message in result["contents" if api == GEMINI else "messages"]:
        if api != BEDROCK:
            (genai.Content if api == GEMINI else ollama.Message).model_validate(message)
    return result["contents" if api == GEMINI else "messages"]


@every_api
def test_stable_and_volatile_end_the_users_messages(api):
    gap = "" if api == BEDROCK else "\n\n"
    messages = [said(api, "user", "a"), said(api, "assistant", "b"), said(api, "user", "c")]
    assert injected(api, [*messages, said(api, "assistant", "{")], stable="S", volatile="V") == [
        said(api, "user", "a", f"{gap}S"),
        messages[1],
        said(api, "user", "c", f"{gap}S", f"{gap}V"),
        said(api, "assistant", "{"),
    ]


def test_text_after_a_tools_result_goes_where_each_server_reads_it():
    def ending(api, **fields):
        return injected(api, tool_round(api), fields, stable="S", volatile="V")[1:]

    assert ending(OLLAMA) == [{"role": "tool", "content": "done\n\nV", "tool_name": "run"}]
    assert ending(GEMINI) == [tool_round(GEMINI)[1], said(GEMINI, "user", "V")]
    (result,) = tool_round(BEDROCK)[1]["content"]
    assert ending(BEDROCK) == [said(BEDROCK, "user", result, "V")]
    assert ending(BEDROCK, modelId="amazon.nova-pro-v1:0") == [said(BEDROCK, "user", result, "\n\nV")]
    result["toolResult"]["content"].append({"text": "\n\nV"})
    assert ending(BEDROCK, modelId=LLAMA) == [said(BEDROCK, "user", result)]


@pytest.mark.parametrize(("api", "fields"), [*((api, {}) for api in APIS), (BEDROCK, {"modelId": LLAMA})])
def test_with_a_ledger_each_request_extends_the_last(api, fields):
    ledger, messages, sent = {}, [], []
    turns = [
        [said(api, "user", "a")],
        tool_round(api),
        [],
        [said(api, "assistant", "b"), said(api, "user", "c")],
    ]
    for number, turn in enumerate(turns):
        messages += turn
        result = injected(api, messages, fields, stable="S", volatile=f"V{number}", ledger=ledger)
        sent.append(request(api, result, **fields))
        assert json.dumps(result).count("V") == number + 1
    assert [find_cache_break(*pair, api=api) for pair in pairwise(sent)] == [None] * 3


def test_gemini_takes_no_role_a_string_snake_case_and_sdk_objects():
    expected = [{"text": "a"}, {"text": "\n\nS"}]
    for contents in ("a", [{"parts": [{"text": "a"}]}], [genai.UserContent("a")]):
        assert injected(GEMINI, contents, stable="S", ledger={})[0]["parts"] == expected
    result = said(GEMINI, "user", {"function_response": {"name": "run", "response": {}}})
    assert injected(GEMINI, [result], stable="S", volatile="V") == [result, said(GEMINI, "user", "V")]


def test_a_cache_point_stays_ahead_of_the_volatile_text():
    def user(*blocks):
        return said(BEDROCK, "user", *blocks)

    assert injected(BEDROCK, [user("a")], volatile="V") == [user("a", "V")]
    assert injected(BEDROCK, [user("a", POINT)], volatile="V") == [user("a", POINT, "V")]
    prefill = said(BEDROCK, "assistant", "{", POINT)
    assert injected(BEDROCK, [user("a"), prefill], volatile="V") == [
        user("a", POINT, "V"),
        said(BEDROCK, "assistant", "{"),
    ]
    assert injected(BEDROCK, [user("a", POINT), prefill], volatile="V")[0] == user("a", POINT, "V")
    document = {"document": {"name": "d", "format": "pdf", "source": {"bytes": b"%PDF"}}}
    assert injected(BEDROCK, [user("a", document), prefill], volatile="V")[0] == user(
        "a", POINT, document, "V"
    )

    messages = tool_round(BEDROCK)
    messages[1]["content"].append(POINT)
    call, result = injected(BEDROCK, messages, {"modelId": LLAMA}, stable="S", volatile="V")
    assert (call["content"][1:], result["content"][1:]) == ([POINT], [])


def test_a_moved_cache_point_is_neither_an_edit_nor_a_break():
    ledger = {}
    first = injected(BEDROCK, [said(BEDROCK, "user", "a", POINT)], volatile="X", ledger=ledger)
    messages = [
        said(BEDROCK, "user", "a"),
        said(BEDROCK, "assistant", "b"),
        said(BEDROCK, "user", "c", POINT),
    ]
    second = injected(BEDROCK, messages, volatile="Y", ledger=ledger)
    assert second[0] == said(BEDROCK, "user", "a", "X")
    assert find_cache_break(request(BEDROCK, first), request(BEDROCK, second), api=BEDROCK) is None


def test_a_wide_turn_gets_a_second_cache_point_and_a_fifth_is_named():
    messages = [said(BEDROCK, "user", "a"), *tool_round(BEDROCK, "abcdefghijkl")]
    messages[-1]["content"].append(POINT)
    assert injected(BEDROCK, messages, volatile="V")[0] == said(BEDROCK, "user", "a", POINT)
    full = {"system": [{"text": "s"}, POINT] * 2, "toolConfig": {"tools": [POINT]}}
    assert injected(BEDROCK, messages, full, volatile="V")[0] == messages[0]
    with pytest.raises(
        ValueError, match=r"messages\[2\].content\[12\].cachePoint is one breakpoint too many"
    ):
        injected(BEDROCK, messages, full | {"system": [{"text": "s"}, POINT] * 3}, volatile="V")


def test_claudes_thinking_needs_a_ledger_on_bedrock_too():
    thinking = {"additionalModelRequestFields": {"thinking": {"type": "adaptive"}}}
    with pytest.raises(ValueError, match="needs a ledger"):
        injected(BEDROCK, [said(BEDROCK, "user", "a")], thinking, volatile="V")


@pytest.mark.parametrize(
    ("api", "fields", "path"),
    [
        (OLLAMA, {"messages": [said(OLLAMA, "user", "b")]}, "messages[0].content"),
        (OLLAMA, {"think": False}, "think"),
        (OLLAMA, {"options": {"num_ctx": 4096}}, "options.num_ctx"),
        (GEMINI, {"contents": [said(GEMINI, "user", "b")]}, "contents[0].parts[0].text"),
        (GEMINI, {"systemInstruction": {"parts": [{"text": "s"}]}}, "systemInstruction"),
        (BEDROCK, {"messages": [said(BEDROCK, "user", "b")]}, "messages[0].content[0].text"),
        (BEDROCK, {"modelId": LLAMA}, "modelId"),
        (BEDROCK, {"toolConfig": {"tools": [{"toolSpec": {"name": "run"}}]}}, "toolConfig.tools"),
    ],
)
def test_a_break_is_found_by_the_function_and_the_command(api, fields, path, tmp_path, capsys):
    old = request(api, [said(api, "user", "a")])
    assert find_cache_break(old, old | fields, api=api).path == path
    for name, body in (("a", old), ("b", old | fields)):
        (tmp_path / name).write_text(json.dumps(body))
    assert main(["cache-diff", str(tmp_path / "a"), str(tmp_path / "b")]) == 1
    assert f"{path}, character" in (out := capsys.readouterr().out)
    assert f"({api})" in out
