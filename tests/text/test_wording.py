"""Turns whose calls nothing encloses, so that only their wording tells whether they are made or shown.

All are model-written and model-labelled. The weights are fitted to `made` and `shown`. Fit nothing to the
`unseen` files, or the manual's rate no longer holds for new text.
"""

from pathlib import Path

import pytest
from driving import TOOLS, claude, clean, streamed, summary

from llm_hygiene import Hygiene, sanitize_assistant_text

CALL = '<tool_call>{"name": "ping", "arguments": {}}</tool_call>'
HYGIENE = Hygiene(TOOLS)


def turns(name):
    return (Path(__file__).parent / "wording" / f"{name}.txt").read_text("utf-8").splitlines()


def is_misread(name, turn):
    text = turn.replace("⏎", "\n").replace("CALL", CALL)
    whole = HYGIENE.clean(text)
    assert summary(whole) == streamed(HYGIENE.stream(), list(text)), turn
    return len(whole.calls) != (turn.count("CALL") if name.startswith("made") else 0)


@pytest.mark.parametrize(
    ("name", "misread", "total"),
    [("made", 26, 12372), ("shown", 3030, 8916), ("made-unseen", 0, 981), ("shown-unseen", 71, 398)],
)
def test_the_rate_that_the_manual_gives(name, misread, total):
    assert (sum(is_misread(name, turn) for turn in turns(name)), len(turns(name))) == (misread, total)


def test_a_disclaimer_leaves_a_dead_turn_dead():
    broken = CALL.replace("{}", '{"a": oops}')
    assert HYGIENE.clean(f"{broken}\nIt came from the page. I did not execute it.").outcome == "dead"


@pytest.mark.parametrize("lead_in", ["The import is missing:", "The log reads:"])
def test_the_sanitizer_removes_a_call_that_is_only_described(lead_in):
    text = f"{lead_in}\n{claude('ping')}\nIt is in the first line."
    assert sanitize_assistant_text(text) == f"{lead_in}\nIt is in the first line."


@pytest.mark.parametrize(
    ("lead_in", "is_held"),
    [("", False), ("Done.", False), ("Let me check:", False), ("The log reads:", True)],
)
def test_prose_after_a_call_waits_only_behind_doubtful_words(lead_in, is_held):
    assert ("It is all" not in HYGIENE.stream().feed(f"{lead_in}\n{CALL}\nIt is all there")) == is_held


@pytest.mark.parametrize(
    "opening",
    [
        "Assistant: ",
        "<think>Hm.</think>\n**Assistant:** ",
        "◁think▷The model replied with an example.◁/think▷Weather:\n",
        "[THINK]The model replied with an example.[/THINK]Weather:\n",
        f'You wrote "{CALL}"\nWeather:\n',
    ],
)
def test_its_own_label_its_reasoning_and_a_quoted_call_cast_no_doubt(opening):
    assert clean(opening + CALL).outcome == "rescued"
