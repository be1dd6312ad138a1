"""Random calls, written in each dialect, come back the same; cut anywhere, they never come back different."""

import random

import pytest
from custom_dialects import random_custom, random_renaming
from driving import decoded, exact, random_split, streamed, summary
from rendering import DIALECTS

from llm_hygiene import Hygiene
from llm_hygiene._native import _dialects

WORDS = ["tide", "Zoë", "明天", "🦉", "42", "true", "null", "-", "\\", "\\n", "a/b", "100%", ":", "="]
PUNCTUATION = [*" \n\t\"'{}[](),`<>", "\x01", "\n\n", "```", "<b>", "\n[User]: hi\n", "&amp;"]
MARKERS = [
    *("<tool_call>", "</tool_call>", "<function=ping>", "</function>", "<parameter=x>", "\x3c/parameter>"),
    *("\x3c/invoke>", "</arg_value>", "<|tool_call_end|>", "[TOOL_CALLS]", "</think>", "<|im_end|>", '<|"|>'),
]


def random_string(rng, reserved):
    # Raw-text dialects have no escapes, so their own tags are data only inside a sentence.
    pieces = [*WORDS, *PUNCTUATION, *(f"use {marker} here" for marker in MARKERS)]
    pieces = [piece for piece in pieces if not any(text in piece for text in reserved)]
    return "".join(rng.choices(pieces, k=rng.randint(" " in reserved, 5)))


def random_schema(rng, depth):
    kind = rng.choice(
        ["string", "string", "integer", "number", "boolean", *["array", "object"] * (depth < 3)]
    )
    if kind == "array":
        return {"type": kind, "items": random_schema(rng, depth + 1)}
    return random_object_schema(rng, depth + 1) if kind == "object" else {"type": kind}


def random_object_schema(rng, depth=0):
    keys = rng.sample(["a", "path", "name", "type", "max_n", "_id", "größe", "arguments"], rng.randint(0, 4))
    return {"type": "object", "properties": {key: random_schema(rng, depth) for key in keys}}


def random_value(rng, schema, reserved):
    match schema["type"]:
        case "object":
            return {key: random_value(rng, inner, reserved) for key, inner in schema["properties"].items()}
        case "array":
            return [random_value(rng, schema["items"], reserved) for _ in range(rng.randint(0, 3))]
        case "string":
            return random_string(rng, reserved)
        case "integer":
            return rng.choice([0, -7, 2**64 + 1, -(10**40)])
        case "number":
            return rng.choice([0.5, -1e-07, 1e300, 3.141592653589793])
    return rng.random() < 0.5


def random_turn(rng, dialect, **options):
    schemas = {name: random_object_schema(rng) for name in ("lookup", "Send_Mail2", "fs.read")}
    names = rng.choices(list(schemas), k=rng.randint(1, 3))
    calls = [(name, random_value(rng, schemas[name], dialect.reserved)) for name in names]
    return Hygiene(
        [{"name": name, "input_schema": schema} for name, schema in schemas.items()], **options
    ), calls


def test_every_dialect_has_a_renderer():
    assert sorted(DIALECTS) == sorted(name for name, _ in _dialects())


def check_round_trip(rng, dialect, **options):
    hygiene, calls = random_turn(rng, dialect, **options)
    text = dialect.render(calls)
    turn = hygiene.clean(text)
    assert exact(decoded(turn.calls)) == exact(calls), text
    assert turn.text in ("", "Checking."), text
    for pieces in (list(text), random_split(text, rng)):
        assert streamed(hygiene.stream(), pieces) == summary(turn), pieces


@pytest.mark.parametrize("name", DIALECTS)
def test_calls_come_back_at_any_split(name):
    rng = random.Random(name)
    for _ in range(100):
        check_round_trip(rng, DIALECTS[name])


def test_renamed_calls_come_back():
    rng = random.Random(0)
    for _ in range(1000):
        check_round_trip(rng, random_renaming(rng))


@pytest.mark.parametrize("seed", range(30))
def test_calls_in_a_users_dialect_come_back(seed):
    rng = random.Random(seed)
    written, dialect = random_custom(rng)
    for _ in range(20):
        check_round_trip(rng, written, dialects=[dialect])


@pytest.mark.parametrize("name", DIALECTS)
def test_a_cut_never_yields_other_arguments(name):
    rng = random.Random(name)
    for _ in range(25):
        hygiene, calls = random_turn(rng, DIALECTS[name])
        text = DIALECTS[name].render(calls)
        for end in range(len(text)):
            turn = hygiene.clean(text[:end])
            found = decoded(turn.calls + turn.salvaged)
            assert exact(found) == exact(calls[: len(found)]), text[:end]


@pytest.mark.parametrize("name", DIALECTS)
def test_a_cut_call_never_leaks_from_a_rescued_turn(name):
    hygiene, text = Hygiene(["lookup"]), DIALECTS[name].render([("lookup", {"a": 1})] * 2)
    for end in range(len(text)):
        turn = streamed(hygiene.stream(), [text[:end]], truncated=True)
        assert turn["outcome"] != "rescued" or turn["text"] in ("", "Checking."), text[:end]
