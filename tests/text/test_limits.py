"""Hostile input: loops, endless values and deep nesting end, in bounded memory.

Each runs in a child process whose CPU time and memory the kernel caps. Quadratic work on a million repeats
would need hours, and a buffer that follows the input would pass the cap.
"""

import subprocess
import sys

import pytest
from driving import TOOLS, claude, clean, decoded, hermes

from llm_hygiene import Hygiene

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

CHILD = """
import ast, resource, sys
from llm_hygiene import Hygiene, sanitize_stream
tools, start, unit, repeats = ast.literal_eval(sys.argv[1])
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
cap = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize() + (64 << 20)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for stream in sanitize_stream(), Hygiene(tools, max_call_bytes=1 << 20).stream():
    stream.feed(start)
    batch = unit * 50
    for _ in range(repeats // 50):
        stream.feed(batch)
        stream.take_reasoning()
    turn = stream.finish()
print(turn.dead_reason or turn.outcome)
"""
OPEN_STRING = '<tool_call>{"name": "save", "arguments": {"body": "'


def capped(start, unit, repeats=1_000_000):
    job = repr((TOOLS, start, unit, repeats))
    return subprocess.run(
        [sys.executable, "-c", CHILD, job], capture_output=True, text=True, check=True
    ).stdout.strip()


@pytest.mark.parametrize(
    ("start", "unit", "result"),
    [
        *(
            ("", unit, "answer")
            for unit in ["<", "[", "]", "{", "`", "```\n", "\n", " ", "<|", '"', "ping", "call:"]
        ),
        *(
            ("Hi\n", unit, "answer")
            for unit in ["[User]: hi\n", "<|im_end|>", "</think>", "<think>", "\x3c/invoke>"]
        ),
        ("", "<tool_call>", "truncated"),
        (f"<tool_call><function=save><parameter=body>{' ' * 100_000}x", " <parameter=body> y", "too_large"),
        ("", "x <function_calls> y ", "answer"),
        ("", "<tool_call> x\n", "malformed"),
        ("", "<function=ping>{}</function>", "too_large"),
        ("", "call:ping{}\n", "too_large"),
        ("", "call:ping{} no\n", "answer"),
        # Bare JSON is a call only if it ends the turn, so past the limit it is shown as text.
        ("", '{"name": "ping", "arguments": {}}', "answer"),
        ("Hi\n[User]: go\n", "<function=ping>{}</function>\n", "answer"),
        ("", "<|channel|>analysis<|message|><function=save><parameter=body><|end|>", "answer"),
        (
            "",
            "Endless prose, with no end in sight at all, goes on and on, and on and on and on. " * 2,
            "answer",
        ),
        (OPEN_STRING, "an endless argument, " * 8, "too_large"),
        ("<function=save><parameter=body>", "\x3c/parameter> a ", "too_large"),
        ("<function=save>{'body': ", "12", "too_large"),
        (OPEN_STRING[:-1], "[", "too_large"),
        ("[save(body=", "[", "too_large"),
        ("<|tool_call>call:save{body:", "{a:", "too_large"),
        ("call:ping{}", "</tool_call>" * 7, "rescued"),
        ("<think>" + hermes("ping"), "</tool_call>" * 7, "answer"),
        ('It says "', "run <function=ping>{}</function> ", "rescued"),
        ("Run ", "(<function=ping>{}</function> ", "too_large"),
        ("Use ", "<function=ping>{}</function> or ", "answer"),
        ("<think>", "<function=ping>{}</function> no ", "answer"),
        ("", "Use <function=save><parameter=body>, then ", "answer"),
        ("<think>```\n", "</think>\n```\n```\n", "answer"),
        ("analysisWe ", "think about an assistant ", "answer"),
        ("", 'Tool Use: save({"a":\n', "answer"),
        ("", "<acme_" * 9, "answer"),
        (hermes("ping") + "<tool_response>", "made up " * 20, "rescued"),
        ("Hi\n<|im_start|>user\n", "made up " * 20, "answer"),
    ],
)
def test_a_million_repeats(start, unit, result):
    assert capped(start, unit) == result


def test_calls_share_one_size_limit():
    call = hermes("ping")
    assert len(clean(call * 2, max_call_bytes=2 * len(call)).calls) == 2
    turn = clean(f"{call * 3}\nDone.", max_call_bytes=2 * len(call))
    assert (turn.dead_reason, len(turn.salvaged), turn.text) == ("too_large", 2, "Done.")
    assert sum(len(text) for _, text in turn.removed) == 2 * len(call)


@pytest.mark.parametrize("write", ['<function=save>{"tags": %s}</function>', claude("save", tags="%s")])
def test_nesting_may_reach_128_levels(write):
    assert Hygiene(TOOLS).clean(write % ("[" * 127 + "]" * 127)).outcome == "rescued"
    assert Hygiene(TOOLS).clean(write % ("[" * 129 + "]" * 129)).dead_reason == "too_large"


def test_thousands_of_tools_and_cyclic_references():
    node = {"anyOf": [{"$ref": "#/$defs/Node"}, {"$ref": "#"}, {"type": "integer"}]}
    schema = {"$defs": {"Node": node}, "properties": {"n": {"$ref": "#/$defs/Node"}}}
    tools = [{"name": f"tool_{index}", "parameters": schema} for index in range(5000)]
    assert decoded(Hygiene(tools).clean(claude("TOOL_4321", n=5)).calls) == [("tool_4321", {"n": 5})]


def test_unknown_names_do_not_cost_a_search_of_all_tools():
    tools = [f"tool_{index}" for index in range(200_000)]
    assert Hygiene(tools).clean("<function=other>{}</function>" * 200_000).dead_reason == "unknown_tool"


def test_the_size_limit_may_fall_anywhere_in_a_call():
    for text in ["<|python_tag|>[ping()]", hermes("save", body="明天")]:
        for limit in range(1, len(text)):
            assert clean(text, max_call_bytes=limit).dead_reason == "too_large"
