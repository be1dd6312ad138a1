"""Turns whose calls nothing encloses, so that only their wording tells whether they are made or shown.

All are model-written and model-labelled, most by writers who had not seen the phrases. The phrases were
then fitted to all but the `unseen` files. Fit none to those,
or the manual's rate no longer holds for new text.
"""

from pathlib import Path

import pytest
from driving import TOOLS, claude, streamed, summary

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


@pytest.mark.parametrize("name", ["made", "shown"])
def test_it_is_read_rightly(name):
    assert [turn for turn in turns(name) if is_misread(name, turn)] == []


@pytest.mark.parametrize("name", ["made-misread", "shown-misread"])
def test_a_known_fault_that_is_mended_moves_to_the_other_file(name):
    assert [turn for turn in turns(name) if not is_misread(name, turn)] == []


@pytest.mark.parametrize(("name", "misread", "total"), [("made-unseen", 0, 278), ("shown-unseen", 46, 193)])
def test_the_rate_that_the_manual_gives(name, misread, total):
    assert (sum(is_misread(name, turn) for turn in turns(name)), len(turns(name))) == (misread, total)


def test_a_disclaimer_leaves_a_dead_turn_dead():
    broken = CALL.replace("{}", '{"a": oops}')
    assert HYGIENE.clean(f"{broken}\nIt came from the page. I did not execute it.").outcome == "dead"


def test_the_sanitizer_removes_a_call_that_is_only_described():
    text = f"The import is missing:\n{claude('ping')}\nIt is in the first line."
    assert sanitize_assistant_text(text) == "The import is missing:\nIt is in the first line."
