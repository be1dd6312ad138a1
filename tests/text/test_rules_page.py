"""Every row of the manual's tables of input and result."""

import re
from pathlib import Path

import pytest
from driving import clean

CALL = '<tool_call>{"name": "ping", "arguments": {}}</tool_call>'
PAGE = (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8")
ROWS = re.findall(r"^\| `(.*)` \| (.*) \|$", PAGE, re.MULTILINE)


def test_no_row_is_passed_over():
    assert len(ROWS) == PAGE.count("\n| `") > 0


@pytest.mark.parametrize(("cell", "result"), ROWS)
def test_row(cell, result):
    text = cell.replace("⏎", "\n").replace("\\|", "|").replace("CALL", CALL)
    turn = clean(text)
    if turn.outcome != "answer":
        assert {"rescued": "runs", "dead": "dead"}[turn.outcome] == result
    elif result == "withheld":
        assert ("call", CALL) in turn.removed
    else:
        assert turn.text == (text if result == "text" else result.strip("`").replace("⏎", "\n"))
