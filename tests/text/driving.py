"""Ways to feed a text, and the tools that the text tests share."""

import json
import random

from llm_hygiene import Hygiene, sanitize_assistant_text, sanitize_stream

TOOLS = [
    {
        "name": "get_weather",
        "parameters": {
            "type": "object",
            "properties": {"city": {"type": "string"}, "days": {"type": "integer"}},
        },
    },
    {
        "name": "save",
        "parameters": {
            "type": "object",
            "properties": {
                "body": {"type": "string"},
                "tags": {"type": "array", "items": {"type": "string"}},
            },
        },
    },
    {"name": "ping", "parameters": {"type": "object", "properties": {}}},
]


def hermes(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def claude(name, **arguments):
    parameters = "".join(
        f'<parameter name="{key}">{value}\x3c/parameter>\n' for key, value in arguments.items()
    )
    return f'<function_calls>\n<invoke name="{name}">\n{parameters}\x3c/invoke>\n\x3c/function_calls>'


def qwen(name, **arguments):
    parameters = "".join(f"<parameter={key}>\n{value}\n\x3c/parameter>\n" for key, value in arguments.items())
    return f"<tool_call>\n<function={name}>\n{parameters}</function>\n</tool_call>"


def random_split(text, rng):
    pieces, at = [], 0
    while at < len(text):
        pieces.append(text[at : (at := at + rng.randint(1, 12))])
    return pieces


def splits(text):
    """By character, in random pieces, and a short text in two at every position."""
    yield list(text)
    rng = random.Random(len(text))
    for _ in range(3):
        yield random_split(text, rng)
    for at in range(len(text) + 1 if len(text) < 400 else 1):
        yield [text[:at], text[at:]]


def summary(turn, shown="", thought=""):
    fields = ("outcome", "calls", "salvaged", "dead_reason", "dialect", "removed")
    return {"text": shown + turn.text, "reasoning": thought + turn.reasoning} | {
        f: getattr(turn, f) for f in fields
    }


def streamed(stream, pieces, truncated=False):
    shown, thought = [], []
    for piece in pieces:
        shown.append(stream.feed(piece))
        thought.append(stream.take_reasoning())
    return summary(stream.finish(truncated), "".join(shown), "".join(thought))


def clean(text, tools=TOOLS, **options):
    """The turn of a whole text, once every split is seen to agree with it."""
    hygiene = Hygiene(tools, **options)
    turn = hygiene.clean(text)
    for pieces in splits(text):
        assert streamed(hygiene.stream(), pieces) == summary(turn), pieces
    return turn


def sanitize(text, **options):
    """The sanitized text, once every split and a second pass are seen to agree with it."""
    whole = sanitize_assistant_text(text, **options)
    assert sanitize_assistant_text(whole, **options) == whole
    for pieces in splits(text):
        assert streamed(sanitize_stream(**options), pieces)["text"] == whole, pieces
    return whole


def decoded(calls):
    return [(call.name, json.loads(call.arguments)) for call in calls]


def exact(value):
    """Compares as JSON does, where true is not 1."""
    return json.dumps(value, sort_keys=True)
