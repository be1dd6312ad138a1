"""Repetition loops: a million repeats against a tenth of that."""

import pytest

from corpus import TOOLS
from llm_hygiene import Hygiene
from measure import Side

REPEATS = 1_000_000
OPEN_ARGUMENT = '<tool_call>{"name": "write_file", "arguments": {"content": '
LOOPS = {
    "opener": ("", "<tool_call>"),
    "mentioned opener": ("", "a <tool_call> "),
    "end token": ("Hi", "<|im_end|>"),
    "bracket": ("", "["),
    "backtick": ("", "`"),
    "newline": ("<think>", "\n"),
    "label": ("Hi\n", "[User]: hi\n"),
    "tiny call": ("", "<function=read_note>{}</function>"),
    "endless argument": (OPEN_ARGUMENT + '"', "word "),
    "nesting": (OPEN_ARGUMENT, "["),
}


@pytest.mark.parametrize("name", LOOPS)
def test_loop(race, name):
    hygiene, (start, unit) = Hygiene(TOOLS, max_call_bytes=64 << 20), LOOPS[name]

    def side(repeats):
        text = start + unit * repeats
        return Side("itself at a tenth", hygiene.clean, lambda: text, repeats)

    race(f"`Hygiene.clean`: {name}", side(REPEATS), side(REPEATS // 10), target=1 / 2, per="repeat")
