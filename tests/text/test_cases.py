"""The model-labelled cases, most of them shaped after a public bug report."""

import json
from pathlib import Path

import pytest
from driving import clean, decoded, exact, sanitize

from llm_hygiene import streaming_safe_sanitize


def cases(name):
    lines = (Path(__file__).parent / "cases" / name).read_text("utf-8").split("\n")
    return [pytest.param(case, id=case["id"]) for case in map(json.loads, filter(None, lines))]


@pytest.mark.parametrize("case", cases("sanitize.jsonl"))
def test_sanitize(case):
    text, options = case["text"], case.get("options", {})
    assert sanitize(text, **options) == case["expect"]
    for end in range(len(text) + 1):
        assert case["expect"].startswith(streaming_safe_sanitize(text[:end], **options))
    if case["kind"] == "keep":
        turn = clean(text, ["Bash", "Read", "Write", "ping", "bookRoom"])
        assert (turn.outcome, turn.text) == ("answer", text)


@pytest.mark.parametrize("case", [*cases("turns.jsonl"), *cases("safety.jsonl"), *cases("dialects.jsonl")])
def test_turn(case):
    turn, expect = clean(case["text"], case["tools"]), case["expect"]
    if not (expect.get("or_dead") and turn.outcome == "dead"):
        assert turn.outcome == expect["outcome"]
        assert exact(decoded(turn.calls)) == exact(
            [(call["name"], call["arguments"]) for call in expect["calls"]]
        )
    if expect.get("text") == case["text"]:
        assert turn.text == case["text"]
    elif "text" in expect:
        assert turn.text.strip() == expect["text"].strip()
