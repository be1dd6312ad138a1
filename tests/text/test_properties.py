"""The five promises, on seeded soups of markers, quoting and prose."""

import json
import random
import re

import pytest
from driving import TOOLS, claude, clean, hermes, qwen, random_split, streamed, summary

from llm_hygiene import ANY_TOOL, Hygiene, sanitize_assistant_text, sanitize_stream, streaming_safe_sanitize
from llm_hygiene._native import _dialects

PROSE = [*"ab1.:,é明🦉\ud83d\0-*#>|~_\"'()\\  \t", "The tide", "    "]
LAYOUT = ["\n", "\n", "\n\n", "\r\n", "`", "``", "```", "```json\n", "\n```\n", "~~~"]
BRACKETS = [*"<>[]{}", "<b>", "</p>", "[1]", "<|", '{"a": 1}', "[User]", "call", "ping"]
LEAKS = [
    *("\n[User]: ", "\n[Assistant]:", "<|im_end|>", "<|eot_id|>", "\n<|im_start|>user\n", "<function_calls>"),
    *("\x3c/invoke>", "\x3c/parameter>", "<function_results>", "\x3c/function_results>", claude("ping")),
    claude("save", body="x"),
]
CONTROL = [
    *(
        "<think>",
        "</think>",
        "<|channel|>analysis<|message|>",
        "<|end|>",
        "<|start|>assistant",
        "<s>",
        "</s>",
    ),
    *(
        "<|channel|>final<|message|>",
        "<|close|>response<|sep|>",
        "<tool_response>",
        "</tool_response>",
        "◁/think▷",
    ),
    *(hermes("ping"), hermes("unknown"), qwen("save", body="x"), "<tool_call>", "</tool_call>"),
]
SAMPLES = [sample for _, sample in _dialects()]
SETTINGS = {
    "default": Hygiene(TOOLS),
    "no-tools": Hygiene(),
    "any-tool": Hygiene(ANY_TOOL),
    "keep": Hygiene(TOOLS, reasoning="keep", role_labels=["Human:"]),
    "in-reasoning": Hygiene(TOOLS, starts_in_reasoning=True),
    "small-limit": Hygiene(TOOLS, max_call_bytes=120),
}


def soup(rng):
    def piece():
        if rng.random() < 0.7:
            return rng.choice(rng.choice([PROSE, LAYOUT, BRACKETS, LEAKS, CONTROL]))
        sample = rng.choice(SAMPLES)
        at = rng.randrange(len(sample))
        return rng.choice(
            [sample, sample, sample[:at], sample[at:], sample[:at] + sample[at + rng.randint(1, 9) :]]
        )

    return "".join(piece() for _ in range(rng.randint(1, 8)))


@pytest.mark.parametrize("setting", SETTINGS)
def test_every_split_gives_the_whole_result(setting):
    rng, hygiene = random.Random(setting), SETTINGS[setting]
    for _ in range(5000):
        text = soup(rng)
        turn = hygiene.clean(text)
        for pieces in ([text], list(text), random_split(text, rng)):
            assert streamed(hygiene.stream(), pieces) == summary(turn), pieces
        for call in turn.calls + turn.salvaged:
            assert isinstance(json.loads(call.arguments), dict), text
            assert setting == "any-tool" or call.name in [tool["name"] for tool in TOOLS], text


@pytest.mark.parametrize("setting", ["default", "no-tools", "keep", "in-reasoning"])
def test_nothing_vanishes_unseen(setting):
    def visible(*texts):
        return sorted(re.sub(r"\s", "", "".join(texts)))

    rng = random.Random(setting)
    for _ in range(5000):
        text = soup(rng)
        turn = SETTINGS[setting].clean(text)
        assert visible(turn.text, turn.reasoning, *(removed for _, removed in turn.removed)) == visible(
            text
        ), text


def test_text_without_markup_is_unchanged():
    rng = random.Random(1)
    for _ in range(5000):
        text = "".join(rng.choices(PROSE + LAYOUT + BRACKETS, k=rng.randint(0, 30)))
        if "ping{" in text.replace(">", "") or "[User]:" in text or re.search(r"ping\s*(\(|\"?\{)", text):
            continue
        assert sanitize_assistant_text(text) == text
        turn = streamed(SETTINGS["default"].stream(), random_split(text, rng))
        assert (turn["outcome"], turn["text"], turn["removed"]) == ("answer", text, [])


def test_sanitizing_streams_and_is_idempotent():
    rng = random.Random(2)
    for _ in range(20000):
        text = "".join(rng.choice(rng.choice([PROSE, LAYOUT, LEAKS])) for _ in range(rng.randint(1, 8)))
        whole = sanitize_assistant_text(text)
        assert sanitize_assistant_text(whole) == whole, text
        assert streamed(sanitize_stream(), random_split(text, rng))["text"] == whole, text
        assert whole.startswith(streaming_safe_sanitize(text[: rng.randint(0, len(text))])), text


@pytest.mark.parametrize("start", ["{'a", "{'name': 'a b"])
def test_json_is_given_up_at_the_same_place_at_any_split(start):
    assert clean(start + "<function=ping>{}</function>").outcome == "rescued"
