"""`llm-hygiene scan`."""

import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from saved_responses import (
    APIS,
    BROKEN,
    LEAK,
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
from llm_hygiene._cli import scan as scan_command

ROOT = Path(__file__).parents[2]
REQUEST = {"model": "m", "messages": [], "tools": TOOLS}


@pytest.fixture
def scan(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tools").write_text(json.dumps(TOOLS))

    def run(log, *options, encoding="utf-8"):
        (tmp_path / "log").write_bytes((log if isinstance(log, str) else as_lines(log)).encode(encoding))
        code = main(["scan", "log", *options])
        out, err = capsys.readouterr()
        return code, json.loads(out) if "--json" in options else out, err

    return run


def counts(report):
    return {model: (it["answer"], it["rescued"], it["dead"]) for model, it in report["models"].items()}


@pytest.mark.parametrize("options", [[], ["--tools", "tools"]])
@pytest.mark.parametrize("api", APIS)
def test_each_api_is_told_from_its_line(scan, api, options):
    texts = ("Hello.", "Write `<tool_call>` to call.", LEAK, BROKEN)
    forms = (whole, events, lambda *saved: {"response": as_sse(events(*saved))})
    code, report, err = scan([form(api, text) for text in texts for form in forms], "--json", *options)
    assert (code, counts(report), err) == (0, {"(unknown)" if api == "bedrock" else "m": (6, 3, 3)}, "")
    assert report["without_tools"] == (0 if options else 12)


def test_the_request_says_what_was_callable(scan):
    other = [{"type": "function", "function": {"name": "other"}}]
    requests = {
        "declared": REQUEST,
        "unknown": {"tools": other},
        "forbidden": REQUEST | {"tool_choice": "none"},
        "bare": {},
    }
    log = [
        {"request": it | {"model": model}, "response": chat({"content": LEAK})}
        for model, it in requests.items()
    ]
    expected = {"declared": (0, 1, 0), "unknown": (0, 0, 1), "forbidden": (1, 0, 0), "bare": (1, 0, 0)}
    assert counts(scan(log, "--json")[1]) == expected
    assert counts(scan(log, "--json", "--tools", "tools")[1]) == expected | {"bare": (0, 1, 0)}


def test_bodies_may_be_logged_as_text_or_beside_their_status(scan):
    response = chat({"content": LEAK})
    log = [
        {"request": json.dumps(REQUEST), "response": json.dumps(response)},
        {"request": {"url": "/", "body": REQUEST}, "response": {"status_code": 200, "body": response}},
    ]
    _, report, _ = scan(log, "--json")
    assert (counts(report), report["without_tools"]) == ({"m": (0, 2, 0)}, 0)


@pytest.mark.parametrize("options", [[], ["--tools", "tools"]])
def test_native_calls_are_judged(scan, options):
    calls = [("save", '{"body": "a"}'), ("save<|channel|>commentary", '{"body": "a",}'), ("save", '{"body"')]
    _, report, _ = scan([native(*call) for call in calls], "--json", *options)
    model = report["models"]["m"]
    assert (counts(report), model["mended"]) == ({"m": (1, 1, 1)}, 1)
    assert model["repairs"]["json_syntax"] == {"count": 1, "first": [{"file": "log", "line": 2}]}


def test_a_servers_report_is_a_turn_and_another_error_is_not(scan):
    failed = {"message": "Failed.", "code": "tool_use_failed", "failed_generation": LEAK}
    log = [
        {"request": REQUEST, "response": {"error": it}} for it in (failed, {"message": "Busy.", "code": 429})
    ]
    _, report, _ = scan(log, "--json")
    assert (counts(report), report["errors"], report["bad_lines"]) == ({"m": (0, 1, 0)}, 1, 0)


def test_a_bad_line_is_counted_and_named(scan, monkeypatch):
    monkeypatch.setattr(scan_command, "LONGEST_LINE", 300_000)
    good = json.dumps(chat({"content": "Hello."}))
    bad = {
        good[:-5]: "not valid JSON",
        "[" * 200_000: "nested too deeply",
        "5": "no response",
        json.dumps({"request": REQUEST, "response": None}): "no response",
        json.dumps(events("ollama", LEAK)[0]): "one event of a stream",
        "x" * 700_000: "longer than 300,000",
    }
    code, report, err = scan("\n".join([good, "", *bad, good]), "--json")
    assert (code, counts(report), report["bad_lines"]) == (0, {"m": (2, 0, 0)}, len(bad))
    for number, (line, reason) in enumerate(zip(err.splitlines(), bad.values(), strict=True), 3):
        assert line.startswith(f"log:{number}: ")
        assert reason in line


def test_a_file_that_is_no_log_is_bad_input(scan):
    code, _, err = scan(json.dumps(chat({"content": "Hello."}), indent=1))
    assert (code, "one JSON object on each line" in err) == (2, True)
    assert scan("") == (0, "No turns.\n", "")
    assert scan("", "missing") == (2, "", "llm-hygiene: cannot read missing: no such file\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_logs_saved_on_windows_give_the_same_counts(scan, encoding):
    log = as_lines([chat({"content": LEAK + "\u2028"}), chat({"content": BROKEN})])
    assert scan(log.replace("\n", "\r\n") + "\r\n", encoding=encoding) == scan(log)


def test_a_models_name_cannot_reach_the_terminal(scan):
    _, out, _ = scan([chat({"content": LEAK}, model="\x1b[2J\nm")])
    assert out.replace("\n", "").isprintable()


def test_memory_does_not_grow_with_the_log(tmp_path):
    def peak(count):
        lines = (chat({"content": LEAK}, model=f"m{number}") if number % 3 else 5 for number in range(count))
        (tmp_path / "log").write_text(as_lines(lines), "utf-8")
        tracemalloc.start()
        scan_command.Scanner(None, starts_in_reasoning=False).scan_file(str(tmp_path / "log"))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(8_000) < 1.2 * peak(2_000)


def test_the_real_command_reads_a_pipe_and_writes_to_an_ascii_terminal():
    log = as_lines([chat({"content": LEAK}, model="模型")]).encode()
    done = run_command("scan", "-", input=log, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"\u6a21" in done.stdout


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "llm_hygiene", "scan", "examples/data/log.jsonl"]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=theirs, cwd=ROOT, check=True)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"#] 100%" in shown
    assert shown.endswith(b" \r")
