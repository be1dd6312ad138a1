"""`llm-hygiene clean`."""

import json
import textwrap

import pytest
from saved_responses import (
    APIS,
    BROKEN,
    LEAK,
    SCHEMA,
    TOOLS,
    as_lines,
    as_sse,
    chat,
    events,
    native,
    run_command,
    whole,
)

from llm_hygiene._cli import main

TEXT = "Saving.\n<tool_call>save<arg_key>body</arg_key><arg_value>é\nb</arg_value></tool_call>"
MCP = {"jsonrpc": "2.0", "id": 1, "result": {"tools": [{"name": "save", "inputSchema": SCHEMA}]}}
FORMS = {
    "whole": lambda api, text: json.dumps(whole(api, text), indent=2),
    "sse": lambda api, text: as_sse(events(api, text)),
    "lines": lambda api, text: as_lines(events(api, text)),
    "list": lambda api, text: json.dumps(events(api, text)),
    "sse with CR": lambda api, text: as_sse(events(api, text)).replace("\n", "\r"),
    "indented sse": lambda api, text: textwrap.indent(as_sse(events(api, text)), "  "),
    "curl -i": lambda api, text: "HTTP/1.1 200 OK\r\ndate: today\r\n\r\n" + as_sse(events(api, text)),
}


@pytest.fixture
def clean(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(output, *options, tools=TOOLS, encoding="utf-8"):
        for name, content in (("output", output), ("tools", tools)):
            text = content if isinstance(content, str) else json.dumps(content, indent=1)
            (tmp_path / name).write_bytes(text.encode(encoding))
        code = main(["clean", "output", *(["--tools", "tools"] if tools is not None else []), *options])
        out, err = capsys.readouterr()
        return code, out and json.loads(out), err

    return run


def test_the_real_command_prints_the_turn_of_standard_input(tmp_path):
    (tmp_path / "tools").write_text(json.dumps(TOOLS))
    done = run_command("clean", "--tools", "tools", input=TEXT.encode("utf-16"), cwd=tmp_path)
    turn = json.loads(done.stdout)
    assert (done.returncode, turn["outcome"], turn["text"], turn["dialect"]) == (
        0,
        "rescued",
        "Saving.",
        "glm",
    )
    assert turn["calls"] == [{"name": "save", "arguments": '{"body": "é\\nb"}'}]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("output", [TEXT, FORMS["sse"]("anthropic", LEAK), FORMS["whole"]("gemini", LEAK)])
def test_files_saved_on_windows_give_the_same_turn(clean, output, encoding):
    assert clean(output.replace("\n", "\r\n"), encoding=encoding) == clean(output)


def test_a_dead_turn_has_its_own_exit_code(clean):
    code, turn, _ = clean(TEXT[:60])
    assert (code, turn["dead_reason"]) == (3, "truncated")


@pytest.mark.parametrize("tools", [TOOLS, None])
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("api", APIS)
def test_a_saved_response_is_judged(clean, api, form, tools):
    code, turn, err = clean(form(api, LEAK), tools=tools)
    assert (code, turn["api"], turn["outcome"], turn["text"].strip(), err) == (
        0,
        api,
        "rescued",
        "Saving.",
        "",
    )
    assert turn["calls"] == [{"name": "save", "arguments": '{"body": "é"}'}]
    code, turn, err = clean(form(api, BROKEN), tools=tools)
    assert (code, turn["dead_reason"], err) == (3, "malformed", "")
    code, turn, _ = clean(form(api, "It is saved."), tools=tools)
    assert (code, turn["outcome"], turn["text"]) == (0, "answer", "It is saved.")


def test_a_mended_native_call_shows_its_repairs(clean):
    _, turn, _ = clean(native("save", '{"body": "a", "copies": "2"}'))
    assert (turn["outcome"], turn["native_calls"], turn["repairs"]) == ("rescued", 1, ["stringified_value"])


def test_a_streams_reasoning_is_shown(clean):
    _, turn, _ = clean(as_sse(events("ollama", "<think>Let me see.</think>It is saved.")))
    assert (turn["reasoning"], turn["text"]) == ("Let me see.", "It is saved.")


def test_each_choice_of_a_stream_prints_a_turn(tmp_path, capsys):
    first, second = events("openai-chat", BROKEN), events("openai-chat", "It is saved.")
    for event in second:
        event["choices"][0]["index"] = 1
    (tmp_path / "saved").write_text(as_sse(first[:2] + second[:2] + first[2:] + second[2:]))
    assert main(["clean", str(tmp_path / "saved")]) == 3
    turns = json.loads("[" + capsys.readouterr().out.replace("}\n{", "},{") + "]")
    assert [(turn["outcome"], turn["text"]) for turn in turns] == [
        ("dead", "Saving."),
        ("answer", "It is saved."),
    ]


def test_a_recording_that_stops_within_an_event_is_read(clean):
    assert clean(as_sse(events("openai-chat", LEAK)[:-4])[:-20])[0] == 3


@pytest.mark.parametrize(
    "text",
    [
        '{"choices": ["tea", "coffee"], "response": "Either."}',
        '{"candidates": [{"name": "Ada"}], "error": "none"}',
        '{"a": 1}\n{"a": 2}',
        "data: the facts\n\ndata: more",
        "[]",
        '[{"response": "Yes."}]',
        "",
    ],
)
def test_a_models_own_json_is_text(clean, text):
    code, turn, _ = clean(text)
    assert (code, turn["text"], "api" in turn) == (0, text, False)


def test_a_response_can_be_read_as_text(clean):
    text = json.dumps(chat({"content": LEAK}))
    assert clean(text, "--text")[1]["text"] == text


@pytest.mark.parametrize(
    "tools",
    [
        {"tools": TOOLS},
        MCP,
        MCP["result"],
        "event: message\n" + as_sse([{"jsonrpc": "2.0", "method": "notifications/message"}, MCP]),
        {"model": "m", "messages": [], "tools": TOOLS},
        {"request": {"tools": TOOLS}, "response": {}},
        {"contents": [], "tools": [{"functionDeclarations": [{"name": "save", "parameters": SCHEMA}]}]},
        {"toolConfig": {"tools": [{"toolSpec": {"name": "save", "inputSchema": {"json": SCHEMA}}}]}},
    ],
)
def test_tools_are_found_in_replies_and_requests(clean, tools):
    text = "<tool_call>save<arg_key>body</arg_key><arg_value>1</arg_value></tool_call>"
    for output in (text, whole("anthropic", text)):
        assert clean(output, tools=tools)[1]["calls"] == [{"name": "save", "arguments": '{"body": "1"}'}]


@pytest.mark.parametrize(
    ("output", "options", "tools", "message"),
    [
        ("", ["--tools", "missing"], None, "cannot read missing"),
        ("", [], "[", "tools is not valid JSON"),
        ("", [], '"ping"', "must hold a list of tools"),
        ("", [], {"messages": []}, "must hold a list of tools"),
        ("", [], [{}], "tools[0]"),
        (json.dumps(chat({"content": LEAK}))[:-20], [], TOOLS, "output: the response is not valid JSON"),
        ('data: {"choices": [{\n\ndata: {}\n\n', [], TOOLS, "event 1 of the response is not valid JSON"),
        (as_lines([chat({"content": LEAK})] * 2), [], TOOLS, "a list of responses"),
        ([{"request": {}, "response": chat({"content": LEAK})}], [], TOOLS, "a list of responses"),
        ({"error": {"message": "No key.", "code": 401}}, [], TOOLS, "holds an error"),
        (chat({"content": LEAK}), ["--truncated"], TOOLS, "--truncated does not apply"),
    ],
)
def test_bad_input_gets_one_line(clean, output, options, tools, message):
    code, out, err = clean(output, *options, tools=tools)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_standard_input_serves_one_file(capsys):
    assert main(["clean", "--tools", "-"]) == 2
    assert "both" in capsys.readouterr().err
