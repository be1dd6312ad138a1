"""How the values of a text call get their types."""

import pytest
from driving import clean, decoded


def glm(key, value):
    return f"<tool_call>save<arg_key>{key}</arg_key><arg_value>{value}</arg_value></tool_call>"


@pytest.mark.parametrize(
    ("text", "arguments"),
    [
        (
            "<|tool_call>call:save{body:1.10,tags:[007,true]}<tool_call|>",
            {"body": "1.10", "tags": ["007", "true"]},
        ),
        ("<|tool_call>call:save{body:null}<tool_call|>", {"body": None}),
        (glm("tags", r"[\"figs\", \"rope\"]"), {"tags": ["figs", "rope"]}),
        (glm("body", r"[\"figs\"]"), {"body": r"[\"figs\"]"}),
    ],
)
def test_a_value_takes_the_type_of_its_parameter(text, arguments):
    assert decoded(clean(text).calls) == [("save", arguments)]
