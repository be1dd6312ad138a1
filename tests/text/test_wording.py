"""Turns whose calls nothing encloses, so that only their wording tells whether they are made or shown.

All are model-written and model-labelled, by writers who had not seen the phrases. The phrases were then fitted to
all but the `unseen` files. Fit none to those, or their rate in the manual no longer holds for new text.
"""

from pathlib import Path

import pytest
from driving import TOOLS, streamed, summary

from llm_hygiene import Hygiene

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


@pytest.mark.parametrize(("name", "misread", "total"), [("made-unseen", 0, 278), ("shown-unseen", 44, 193)])
def test_the_rate_that_the_manual_gives(name, misread, total):
    assert (sum(is_misread(name, turn) for turn in turns(name)), len(turns(name))) == (misread, total)
