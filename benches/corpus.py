"""What the benchmarks read: model output of any size, cut into deltas by a real tokenizer."""

import argparse
import inspect
import json
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path

from tokenizers import Tokenizer

from real_texts import SOURCES, real_text

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZES = {
    "100B": 100,
    "1KB": 10**3,
    "2KB": 2000,
    "10KB": 10**4,
    "20KB": 20_000,
    "100KB": 10**5,
    "200KB": 200_000,
    "1MB": 10**6,
    "10MB": 10**7,
}
PROSE_KINDS = ["english", "chinese", *SOURCES]

# One dialect for each way of writing a call's body. Every one calls write_file(path, content).
DIALECTS = {
    "kimi": lambda arguments: (
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.write_file:0<|tool_call_argument_begin|>"
        f"{json.dumps(arguments)}<|tool_call_end|><|tool_calls_section_end|>"
    ),
    "hermes": lambda arguments: (
        f"<tool_call>\n{json.dumps({'name': 'write_file', 'arguments': arguments})}\n</tool_call>"
    ),
    "dsml": lambda arguments: (
        '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="write_file">\n'
        + _each('<｜DSML｜parameter name="{}" string="true">{}</｜DSML｜parameter>\n', arguments)
        + "</｜DSML｜invoke>\n</｜DSML｜tool_calls>"
    ),
    "qwen_xml": lambda arguments: (
        "<tool_call>\n<function=write_file>\n"
        + _each("<parameter={}>\n{}\n\x3c/parameter>\n", arguments)
        + "</function>\n</tool_call>"
    ),
    "pythonic": lambda arguments: (
        f"<|tool_call_start|>[write_file({_each('{}={!r}', arguments, ', ')})]<|tool_call_end|>"
    ),
    "gemma": lambda arguments: (
        "<|tool_call>call:write_file{" + _each('{}:<|"|>{}<|"|>', arguments, ",") + "}<tool_call|>"
    ),
    "harmony": lambda arguments: (
        f"<|channel|>commentary to=functions.write_file <|constrain|>json"
        f"<|message|>{json.dumps(arguments)}<|call|>"
    ),
}
# What these models' own tokenizers keep whole.
SPECIAL_TOKEN = re.compile(r'<\|[\w"]+\|?>|<tool_call\|>|</?tool_call>|</?think>|｜DSML｜')

_PARAMETERS = {
    "path": {"type": "string", "description": "The path, relative to the root of the project."},
    "content": {"type": "string", "description": "The full text, exactly as it should be stored."},
    "mode": {"type": "string", "enum": ["create", "replace", "append"], "description": "Defaults to create."},
    "limit": {"type": "integer", "minimum": 1, "description": "The most items to touch."},
    "tags": {"type": "array", "items": {"type": "string"}, "description": "Labels to filter by."},
}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": f"{verb}_{noun}",
            "description": f"{verb.title()} a {noun} in the workspace. Fails if the user has no access.",
            "parameters": {"type": "object", "properties": _PARAMETERS, "required": ["path"]},
        },
    }
    for verb in ("read", "search", "write", "delete")
    for noun in ("note", "ticket", "file", "table", "page")
]


@dataclass(frozen=True)
class Sample:
    """A model's output, and what a parser must make of it."""

    text: str
    shown: str = ""
    calls: list[tuple[str, dict[str, str]]] = field(default_factory=list)


def prose(kind: str, size: str) -> Sample:
    """A real text; or one from texts/, repeated with its words reshuffled so that no predictor learns it."""
    if kind in SOURCES:
        return Sample(real_text(kind, SIZES[size]), shown=real_text(kind, SIZES[size]))
    source = (Path(__file__).parent / "texts" / f"{kind}.txt").read_text(encoding="utf-8")
    pieces = re.split(r"(?<= )([a-z]+)(?= )", source)
    words, shuffler, copies = pieces[1::2], random.Random(0), []
    for _ in range(SIZES[size] // len(source.encode()) + 1):
        copies.append("".join(pieces))
        pieces[1::2] = shuffler.sample(words, len(words))
    text = "".join(copies).encode()[: SIZES[size]].decode(errors="ignore")
    return Sample(text, shown=text)


def code(length: int) -> str:
    """Real source code, with the quotes, backslashes and indentation that a call must escape."""
    source = inspect.getsource(argparse.HelpFormatter) + inspect.getsource(argparse.ArgumentParser)
    return (source * (length // len(source) + 1))[:length]


def call(dialect: str, size: str) -> Sample:
    """A call whose arguments are about that size."""
    return call_writing(code(SIZES[size] - len('{"path": "src/cli.py", "content": ""}')), dialect)


def call_writing(content: str, dialect: str) -> Sample:
    arguments = {"path": "src/cli.py", "content": content}
    return Sample(DIALECTS[dialect](arguments), calls=[("write_file", arguments)])


def _with_call(sample: Sample) -> Sample:
    small = call("kimi", "100B")
    return Sample(f"{sample.text}\n\n{small.text}", sample.shown, small.calls)


# What a model may add to its prose.
MARKUP: dict[str, Callable[[Sample], Sample]] = {
    "": lambda sample: sample,
    " and a call": _with_call,
    " and an end token": lambda sample: Sample(f"{sample.text}<|im_end|>", sample.shown),
    " in a think block": lambda sample: Sample(f"<think>\n{sample.text}\n</think>\n\nDone.", "Done."),
}


@cache
def cut(text: str) -> list[str]:
    """One delta a token. Tokens that share a character arrive together, as from a server's detokenizer."""
    tokenizer = _tokenizer()
    tokenizer.add_tokens(SPECIAL_TOKEN.findall(text))
    starts = {start for start, _ in tokenizer.encode(text, add_special_tokens=False).offsets}
    return [text[start:end] for start, end in pairwise(sorted({0, *starts, len(text)}))]


def unread(text: str) -> str:
    """A copy as a server would hand it over: CPython caches the UTF-8 of other strings on first use."""
    return text if text.isascii() else text.encode().decode()


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer.from_pretrained(TOKENIZER)


def _each(template: str, arguments: dict[str, str], separator: str = "") -> str:
    return separator.join(template.format(*pair) for pair in arguments.items())
