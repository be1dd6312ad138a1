"""Tool lists as each API and framework writes them."""

import math
import pickle

import pytest
from driving import decoded, qwen
from google.genai import types as gemini
from langchain_core.tools import StructuredTool, tool

from llm_hygiene import Hygiene

SCHEMA = {
    "type": "object",
    "properties": {
        "description": {"type": "string", "description": "What to call it."},
        "days": {"type": "integer", "minimum": -1.5, "maximum": math.inf, "default": math.nan},
    },
}
CAPITALS = {"type": "OBJECT", "properties": {"description": {"type": "STRING"}, "days": {"type": "INTEGER"}}}


@tool
def plan(description: str, days: int):
    """Plans a trip."""


FORMS = {
    "two schemas": [{"name": "plan", "parameters": SCHEMA, "input_schema": SCHEMA}],
    "namespace": [
        {
            "type": "namespace",
            "name": "n",
            "tools": [{"type": "function", "name": "plan", "parameters": SCHEMA}],
        }
    ],
    "gemini": [{"googleSearch": {}}, {"functionDeclarations": [{"name": "plan", "parameters": CAPITALS}]}],
    "gemini json schema": [{"function_declarations": [{"name": "plan", "parametersJsonSchema": SCHEMA}]}],
    "gemini objects": [
        gemini.Tool(google_search=gemini.GoogleSearch()),
        gemini.Tool(function_declarations=[gemini.FunctionDeclaration(name="plan", parameters=CAPITALS)]),
    ],
    "gemini declaration": [gemini.FunctionDeclaration(name="plan", parameters_json_schema=SCHEMA)],
    "bedrock": [
        {"toolSpec": {"name": "plan", "inputSchema": {"json": SCHEMA}}},
        {"systemTool": {"name": "nova_grounding"}},
        {"cachePoint": {"type": "default"}},
    ],
    "langchain": [plan],
    "langchain json schema": [StructuredTool(name="plan", args_schema=SCHEMA, func=print)],
}


@pytest.mark.parametrize("tools", FORMS.values(), ids=FORMS)
def test_a_tool_and_its_types_are_read_and_survive_pickling(tools):
    for hygiene in (Hygiene(tools), pickle.loads(pickle.dumps(Hygiene(tools)))):
        assert repr(hygiene) == "Hygiene(tools=['plan'])"
        turn = hygiene.clean(qwen("plan", description=7, days="+2"))
        assert decoded(turn.calls) == [("plan", {"description": "7", "days": 2})]


def test_a_schema_keeps_its_numbers_and_descriptions():
    schema = {"enum": [0, -2.5, 10**30, math.inf, {"description": "kept"}]}
    (tools,), _ = Hygiene([{"name": "f", "parameters": schema, "strict": True}]).__getnewargs_ex__()
    assert tools == [{"name": "f", "parameters": schema, "strict": True}]


@pytest.mark.parametrize("single", [plan, FORMS["gemini objects"][1]])
def test_one_tool_object_is_not_a_list(single):
    with pytest.raises(TypeError, match="must be a list"):
        Hygiene(single)
