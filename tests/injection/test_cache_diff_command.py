import json
import os
import subprocess
import sys

import pytest
from provider_requests import ANTHROPIC, APIS, CHAT, assistant, request, tool_round, user

from llm_hygiene._cli import main


@pytest.fixture
def cache_diff(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(previous, current, *options):
        for name, body in (("a.json", previous), ("b.json", current)):
            if body is not None:
                (tmp_path / name).write_bytes(body if isinstance(body, bytes) else json.dumps(body).encode())
        return main(["cache-diff", "a.json", "b.json", *options]), *capsys.readouterr()

    return run


@pytest.mark.parametrize("api", APIS)
def test_an_extension_exits_with_0_and_names_the_api(cache_diff, api):
    result = cache_diff(request(api, [user("a")]), request(api, [user("a"), assistant("b"), user("c")]))
    assert result == (0, f"No cache break: b.json extends a.json ({api}).\n", "")


def test_a_timestamp_in_the_system_prompt_is_shown(cache_diff):
    system = "You run deployments for a small team. The time is {}. " + "Be brief. " * 10
    old, new = (request(ANTHROPIC, [user("a")], system=system.format(time)) for time in ("09:14", "09:21"))
    code, out, _ = cache_diff(old, new)
    assert code == 1
    assert out.splitlines() == [
        "Cache break at system, character 53 (anthropic)",
        "  both:   ...'yments for a small team. The time is 09:'",
        "  before: '14. Be brief. Be brief. Be brief. Be brief. Be brief. Be bri'...",
        "  after:  '21. Be brief. Be brief. Be brief. Be brief. Be brief. Be bri'...",
    ]


def test_reordered_tools_are_called_that(cache_diff):
    tools = [{"type": "function", "function": {"name": name}} for name in ("read", "write")]
    _, out, _ = cache_diff(
        request(CHAT, [user("a")], tools=tools), request(CHAT, [user("a")], tools=tools[::-1])
    )
    assert "tools[0].function.name" in out
    assert "in another order" in out


def test_claude_behind_a_chat_gateway_is_chat(cache_diff):
    body = request(CHAT, [user("a"), *tool_round(CHAT, "x")], model="claude-opus-5")
    assert "(openai-chat)" in cache_diff(body, body)[1]


def test_the_api_can_be_named(cache_diff):
    old, new = (request(CHAT, [user("a")], tool_choice={"type": kind}) for kind in ("auto", "any"))
    assert cache_diff(old, new)[0] == 0
    assert cache_diff(old, new, "--api", "anthropic")[0] == 1


def test_control_characters_do_not_reach_the_terminal(cache_diff):
    _, out, _ = cache_diff(request(CHAT, [user("\x1b[2J\ud83d")]), request(CHAT, []))
    assert "(nothing)" in out
    assert out.replace("\n", "").isprintable()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_change_nothing(cache_diff, encoding):
    body = request(CHAT, [user("é")])
    saved = json.dumps(body, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(encoding)
    assert cache_diff(body, saved)[0] == 0


@pytest.mark.parametrize(
    ("current", "message"),
    [
        (None, "cannot read b.json"),
        (b"{", "b.json is not valid JSON"),
        (b"\xff{}", "b.json is not UTF-8"),
        ([], "b.json is not a request body"),
        ({"choices": []}, "b.json is not a request body"),
        ({"messages": [user(1)]}, "b.json is not an openai-chat request: messages[0].content must be"),
    ],
)
def test_bad_input_is_one_line_and_exits_with_2(cache_diff, current, message):
    code, out, err = cache_diff(request(CHAT, [user("a")]), current)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_the_real_command_reads_standard_input(tmp_path):
    saved = tmp_path / "a.json"
    saved.write_text(json.dumps(request(CHAT, [user("a")])))
    command = [sys.executable, "-m", "llm_hygiene", "cache-diff", str(saved), "-"]
    done = subprocess.run(
        command, input=json.dumps(request(CHAT, [user("b")])), capture_output=True, text=True
    )
    assert done.returncode == 1
    assert done.stdout.startswith("Cache break at messages[0].content[0].text")


@pytest.mark.parametrize("terminal", ["ascii", "cp1252"])
def test_a_terminal_that_is_not_utf_8_gets_escapes(tmp_path, terminal):
    for name, prompt in (("a.json", "明天"), ("b.json", "明年")):
        (tmp_path / name).write_text(json.dumps(request(CHAT, [user(prompt)])))
    command = [sys.executable, "-m", "llm_hygiene", "cache-diff", "a.json", "b.json"]
    done = subprocess.run(
        command, capture_output=True, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": terminal}
    )
    assert (done.returncode, done.stderr) == (1, b"")
    assert rb"after:  '\u5e74'" in done.stdout
