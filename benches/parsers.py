"""Every parser behind one interface, each driven the way its own server drives it.

A parser hands over the text to show and the calls. A timed stream reads each piece and drops it, as a server
does once it is sent. Only the check passes `keep`: hoarding new strings would cost the peers more than us.
"""

import json
from types import ModuleType
from typing import Any, Protocol

import pytest

from corpus import TOOLS, Sample, cut, unread
from llm_hygiene import Hygiene
from measure import Side

PEERS_MISSING = "the peers are not installed: run `python benches/install_peers.py`"

# The pieces of text shown, and the pieces of calls: a name starts a call, and None continues it.
Answer = tuple[list[str], list[tuple[str | None, str]]]


class Parser(Protocol):
    name: str

    def open(self) -> Any:
        """What one turn needs, made off the clock."""

    def stream(self, parser: Any, deltas: list[str], keep: bool) -> Answer: ...


class Ours:
    name = "llm_hygiene"

    def __init__(self) -> None:
        self.hygiene = Hygiene(TOOLS)

    def open(self) -> Hygiene:
        return self.hygiene

    def stream(self, parser: Hygiene, deltas: list[str], keep: bool) -> Answer:
        stream, shown, calls = parser.stream(), [], []
        for delta in deltas:
            text = stream.feed(delta)
            if keep:
                shown.append(text)
        turn = stream.finish()
        shown.append(turn.text)
        for call in turn.calls:
            calls.append((call.name, call.arguments))
        return shown, calls

    def whole(self, text: str) -> Answer:
        turn, calls = self.hygiene.clean(text), []
        for call in turn.calls:
            calls.append((call.name, call.arguments))
        return [turn.text], calls


class Vllm:
    name = "vLLM Rust"

    def __init__(self, dialect: str = "kimi") -> None:
        self.module = _peer("_rust_tool_parser")
        self.parser_name = {"kimi": "KimiK2ToolParser", "dsml": "DeepSeekV4ToolParser"}[dialect]
        self.parser = self.build(TOOLS)

    def build(self, tools: list[dict[str, Any]]) -> Any:
        functions = (tool["function"] for tool in tools)
        declared = [self.module.Tool(f["name"], f["description"], f["parameters"], None) for f in functions]
        return self.module.ToolParser(self.parser_name, declared)

    def open(self) -> Any:
        # finish() resets it, so one parser serves every turn, as one Hygiene does.
        return self.parser

    def stream(self, parser: Any, deltas: list[str], keep: bool) -> Answer:
        new_output, shown, calls = self.module.ToolParserOutput, [], []
        for delta in deltas:
            output = new_output()
            parser.parse_into(delta, output)
            text = output.normal_text
            if keep:
                shown.append(text)
            if fragments := output.calls:
                for call in fragments:
                    name, arguments = call.name, call.arguments
                    if keep:
                        calls.append((name, arguments))
        output = parser.finish()
        shown.append(output.normal_text)
        for call in output.calls:
            calls.append((call.name, call.arguments))
        return shown, calls

    def whole(self, text: str) -> Answer:
        output, calls = self.module.ToolParserOutput(), []
        self.parser.parse_into(text, output)
        output.append(self.parser.finish())
        for call in output.calls:
            calls.append((call.name, call.arguments))
        return [output.normal_text], calls


class Sglang:
    name = "SGLang"
    dialect = "kimi"

    def __init__(self) -> None:
        self.module = _peer("llm_router_utils.sglang.srt.function_call.function_call_parser")
        self.tools = [self.module.Tool(**tool) for tool in TOOLS]

    def open(self) -> Any:
        return self.module.FunctionCallParser(self.tools, "kimi_k2")

    def stream(self, parser: Any, deltas: list[str], keep: bool) -> Answer:
        shown, calls = [], []
        for delta in deltas:
            text, fragments = parser.parse_stream_chunk(delta)
            if keep:
                shown.append(text)
                calls += fragments
        text, fragments = parser.parse_stream_end()
        shown.append(text)
        return shown, [(call.name, call.parameters) for call in calls + fragments]


class Transformers:
    name = "transformers"
    dialect = "hermes"

    def __init__(self) -> None:
        self.module = _peer("transformers.utils.chat_parsing.response_parser")
        # Literal delimiters, which it matches faster than the patterns of its stock templates.
        calls = {"open": "<tool_call>", "close": "</tool_call>", "repeats": True, "content": "json"}
        fields = {"tool_calls": calls, "content": {"content": "text"}}
        self.template = self.module.load_response_template({"start_anchor": "assistant\n", "fields": fields})

    def open(self) -> Any:
        return self.module.ResponseParser(self.template, prefix="", tools=TOOLS)

    def stream(self, parser: Any, deltas: list[str], keep: bool) -> Answer:
        kept = []
        for delta in deltas:
            events = parser.feed(delta)
            if keep:
                kept += events
        message, events = parser.finalize()
        if not keep:
            return [], []
        shown = [e["text"] for e in kept + events if (e["type"], e["field"]) == ("region_chunk", "content")]
        return shown, [
            (call["name"], json.dumps(call["arguments"])) for call in message.get("tool_calls", [])
        ]


def streaming(parser: Parser, sample: Sample) -> Side:
    """A checked side that streams the sample from the first delta to the finish. Its unit is a delta."""
    deltas = cut(sample.text)
    for _ in range(2):  # The second turn shows that a reused parser starts clean.
        check(parser.name, parser.stream(parser.open(), deltas, keep=True), sample)
    return Side(
        parser.name,
        run=lambda turn: parser.stream(*turn),
        make=lambda: (parser.open(), [*map(unread, deltas)], False),
        units=len(deltas),
    )


def whole(parser: Ours | Vllm, sample: Sample) -> Side:
    """A checked side that parses the sample in one piece."""
    check(parser.name, parser.whole(sample.text), sample)
    return Side(parser.name, parser.whole, lambda: unread(sample.text))


def check(name: str, answer: Answer, sample: Sample) -> None:
    shown, fragments = answer
    calls: list[tuple[str, list[str]]] = []
    for tool, arguments in fragments:
        if tool:
            calls.append((tool, []))
        calls[-1][1].append(arguments or "")
    parsed = [(tool, json.loads("".join(pieces))) for tool, pieces in calls]
    # No assert: pytest would spend minutes on a diff of megabytes.
    if "".join(shown).strip() != sample.shown.strip() or parsed != sample.calls:
        pytest.fail(f"{name} gave a wrong answer: text {''.join(shown)!r:.200}, calls {parsed!r:.200}")


def _peer(module: str) -> ModuleType:
    return pytest.importorskip(module, reason=PEERS_MISSING)
