"""`llm-hygiene clean`."""

import json
import subprocess
import sys

import pytest
from driving import TOOLS, qwen

OUTPUT = "Saving.\n" + qwen("save", body="é\nb")


@pytest.fixture
def run(tmp_path):
    def run(*arguments, stdin=b"", **files):
        for name, content in ({"tools": json.dumps(TOOLS).encode()} | files).items():
            (tmp_path / name).write_bytes(content)
        command = [sys.executable, "-m", "llm_hygiene", "clean", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, cwd=tmp_path)

    return run


def test_it_prints_the_turn(run):
    done = run("--tools", "tools", stdin=OUTPUT.encode())
    turn = json.loads(done.stdout)
    assert (done.returncode, turn["outcome"], turn["text"], turn["dialect"]) == (
        0,
        "rescued",
        "Saving.",
        "qwen-xml",
    )
    assert turn["calls"] == [{"name": "save", "arguments": '{"body": "é\\nb"}'}]


def test_files_saved_on_windows_give_the_same_turn(run):
    tools = json.dumps({"tools": TOOLS}, indent=1).replace("\n", "\r\n").encode("utf-8-sig")
    saved = run("out", "--tools", "tools", out=OUTPUT.replace("\n", "\r\n").encode("utf-8-sig"), tools=tools)
    assert saved.stdout == run("--tools", "tools", stdin=OUTPUT.encode()).stdout


def test_a_dead_turn_has_its_own_exit_code(run):
    done = run("--tools", "tools", stdin=OUTPUT[:50].encode())
    assert (done.returncode, json.loads(done.stdout)["dead_reason"]) == (3, "truncated")


@pytest.mark.parametrize(
    ("arguments", "tools", "message"),
    [
        (["missing", "--tools", "tools"], b"[]", "cannot read missing"),
        (["--tools", "tools"], b"[", "not valid JSON"),
        (["--tools", "tools"], b'"ping"', "must hold a list of tools"),
        (["--tools", "tools"], b"[{}]", "tools[0]"),
        (["--tools", "-"], b"[]", "both"),
    ],
)
def test_bad_input_gets_one_line(run, arguments, tools, message):
    done = run(*arguments, tools=tools)
    (line,) = done.stderr.decode().splitlines()
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in line
