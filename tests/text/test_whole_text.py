"""Of a whole text, most prose is passed over unread. A stream reads all of it, and the two must agree."""

import json
import random
import re
from pathlib import Path

import pytest
from driving import TOOLS, claude, clean, hermes, streamed, summary

from llm_hygiene import Hygiene

CALL = hermes("ping")
PROSE = "The forecast is out, and it runs to Sunday.\nIt will stay dry."
RULES = (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8")
# fmt: off
FAR_REACHING = [
    "```", "```", "```python", "````markdown", "~~~", "- ```", '```"', "a ``` b", "`", "`[",
    '[\n    {"name": "ping", "arguments": {"a": "', "> quoted", "---", "<s>", "</s>",
    '{"name": "ping", "arguments": {"a": "', '[ {"name": "save",', '{"a": "b', "}", '\\"', "[1]",
    "Shall I?", "Which?\n- a", "You: 2", "Yes, please", "Sure? user yes", "user accounts", "**User:** no",
    "- User: yes", "Wait. Human: no", "好。用户：是", "Ok.User (a): y", "I will not", "run this:",
    "👤 User: b", "🙂",
    "Assistant: hi", "Done.user", "yes", "Let me know", "    indented", "key: |", "For example",
    "assistantfinal", "◁/think▷", "ping", "far off " * 300,
]
# fmt: on
#: Every line of the manual's rules, so that a new rule is tried here too.
LINES = sorted(
    {
        line.replace("\\|", "|")
        for cell in re.findall(r"^\| `(.*)` \|", RULES, re.MULTILINE)
        for line in cell.replace("CALL", "").split("⏎")
    }
)


def assert_agrees(hygiene, text):
    assert summary(hygiene.clean(text)) == streamed(hygiene.stream(), [text]), text


@pytest.mark.parametrize("seed", range(8))
def test_random_prose_and_an_ending(seed):
    rng, hygiene = random.Random(seed), Hygiene(TOOLS)
    for _ in range(2500):
        pieces = [
            rng.choice([PROSE, rng.choice(LINES), rng.choice(FAR_REACHING)]) for _ in range(rng.randint(2, 6))
        ]
        pieces.append(rng.choice([CALL, CALL, claude("ping"), "<|im_end|>", "</s>", CALL + "<|im_end|>"]))
        assert_agrees(
            hygiene, "".join(rng.choice(["\n", "\n", "\n\n", "\r\n", " ", ""]) + it for it in pieces)
        )


@pytest.mark.parametrize("options", [{}, {"reasoning": "keep"}, {"starts_in_reasoning": True}])
def test_random_reasoning_and_an_answer(options):
    rng, hygiene = random.Random(0), Hygiene(TOOLS, **options)

    def prose(most):
        pieces = [
            rng.choice([PROSE * 5, "天气很好，" * 30, rng.choice(LINES), rng.choice(FAR_REACHING)])
            for _ in range(rng.randint(0, most))
        ]
        return "".join(rng.choice(["\n", "\n", "\n\n", "\r\n", " ", ""]) + it for it in [*pieces, ""])

    for _ in range(3000):
        opener, closer = rng.choice([("<think>", "</think>"), ("[THINK]", "[/THINK]"), ("", "</think>")])
        ending = rng.choice(["", "", CALL, "</s>"])
        assert_agrees(hygiene, f"{opener}{prose(4)}{closer}{prose(3)}{ending}")


@pytest.mark.parametrize("name", ["turns", "safety", "dialects"])
def test_cases_with_prose_between_their_lines(name):
    for line in filter(
        None, (Path(__file__).parent / "cases" / f"{name}.jsonl").read_text("utf-8").split("\n")
    ):
        case = json.loads(line)
        hygiene, text = Hygiene(case["tools"]), "\n" + case["text"]
        for at in (found.start() for found in re.finditer("\n", text)):
            assert_agrees(hygiene, f"{text[:at]}\n{PROSE}{text[at:]}")


@pytest.mark.parametrize(
    "markup",
    [
        "<acme:tool_call>",
        "<｜acme｜tool_calls>",
        "< |DSML|tool_calls>",
        "\n  ping{}</function>",
        "\n<ping>{}</ping>",
    ],
)
def test_markup_is_found_at_every_offset(markup):
    hygiene = Hygiene(TOOLS)
    for offset in range(140):
        assert_agrees(hygiene, f"{PROSE}\n{'x' * offset}.{markup}\n{PROSE}\n{CALL}")
        assert_agrees(hygiene, f"{PROSE}\n{'x' * offset}.{markup}{' ' * 20}")


@pytest.mark.parametrize(
    "prose",
    [
        f"```\n{PROSE}",
        f"Shall I go on?\nUser: sure\n{PROSE}",
        f"\n    Human: sure\n{PROSE}",
        f'{{"log": "{PROSE}',
        f'Here.\n{{"name": "save", "arguments": {{"body": "{PROSE}',
    ],
)
def test_early_prose_still_stops_a_call(prose):
    assert not clean(f"{prose}\n{PROSE}\n{claude('ping').replace(chr(34), chr(39))}").calls


def test_reasoning_in_a_call_that_stays_text_keeps_its_last_line_break():
    assert_agrees(Hygiene(), f"<think><tool_call>ping(){'So it is. ' * 60}Ok.\n</think>Hi")


def test_the_text_before_a_call_keeps_its_characters():
    text = f"🦉 é \ud800 {PROSE}"
    turn = clean(f"{text}\n{hermes('save', body='x').replace('x', '明🦉')}")
    assert (turn.text, turn.outcome) == (text, "rescued")


def test_fences_after_much_whitespace_cost_linear_time():
    """Quadratic work would take an hour."""
    text = "\n" * 4_000_000 + "Hi\n" + "```\n" * 1_000_000 + "Done."
    assert Hygiene(TOOLS).clean(f"{text}<|im_end|>").text == text


def test_labels_with_open_asides_cost_linear_time():
    """Quadratic work would take ten minutes."""
    assert Hygiene(TOOLS).clean(f"{PROSE}\n{'a. user (. ' * 2_000_000}\nx\n{CALL}").outcome == "rescued"
