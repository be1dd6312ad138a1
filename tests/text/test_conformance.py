"""The CanIToolCall suite, judged by its own checks. The library is never told the model."""

import json
import random
import subprocess
import sys

import pytest
from canitoolcall.checks import run_checks
from canitoolcall.fixtures import load_families, load_fixtures
from canitoolcall.results import Observation, ParsedToolCall, ParseResult, Status
from driving import random_split, streamed, summary

from llm_hygiene import Hygiene

FAMILIES = load_families()
FIXTURES = load_fixtures()


def starts_in_reasoning(fixture):
    if fixture.family == "glm" and fixture.thinking and "GLM-4.5" not in fixture.reference_model:
        return True
    return not {"reasoning-prefilled", "x-think-no-open-tag"}.isdisjoint(fixture.tags)


def as_result(turn):
    calls = [ParsedToolCall(call.name, call.arguments) for call in turn["calls"] + turn["salvaged"]]
    return ParseResult(turn["text"] or None, turn["reasoning"] or None, tuple(calls))


def test_the_suite_is_whole():
    assert len(FIXTURES) == 469


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.id)
def test_fixture(fixture):
    text = fixture.raw_output
    hygiene = Hygiene(fixture.tools, starts_in_reasoning=starts_in_reasoning(fixture))
    cuts = {"one": [text], "token": list(text)}
    cuts |= {f"rand:{seed}:8": random_split(text, random.Random(seed)) for seed in range(1, 6)}
    streams = {name: as_result(streamed(hygiene.stream(), pieces)) for name, pieces in cuts.items()}
    observation = Observation(as_result(summary(hygiene.clean(text))), streams)
    rows = run_checks(fixture, FAMILIES[fixture.family], observation)
    assert rows
    assert [row for row in rows if row.status in (Status.FAIL, Status.ERROR)] == []


@pytest.mark.parametrize(
    "marker", ["<|tool_calls_section_begin|>", '<tool_call>\n{"name"', "<|python_tag|>{"]
)
def test_the_command_rescues_real_output(marker, tmp_path):
    fixture = next(
        f for f in FIXTURES if f.raw_output.startswith(marker) and f.expected and f.expected.tool_calls
    )
    (tmp_path / "tools.json").write_text(json.dumps([dict(tool) for tool in fixture.tools]))
    command = [sys.executable, "-m", "llm_hygiene", "clean", "--tools", "tools.json"]
    done = subprocess.run(
        command, input=fixture.raw_output.encode(), capture_output=True, cwd=tmp_path, check=True
    )
    calls = [(call["name"], json.loads(call["arguments"])) for call in json.loads(done.stdout)["calls"]]
    assert calls == [(call.name, call.arguments) for call in fixture.expected.tool_calls]
