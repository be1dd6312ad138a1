"""`llm-hygiene clean`: print one model output as a turn."""

from __future__ import annotations

import argparse
import json
import sys

from llm_hygiene import Hygiene, RescuedToolCall, Turn
from llm_hygiene._cli.files import STDIN, InputError, display_name, read_text
from llm_hygiene._cli.replay import Replayed, replay
from llm_hygiene._cli.saved import Saved, find_in_text
from llm_hygiene._cli.streams import joined
from llm_hygiene._cli.tools import Definitions, add_tools_option, read_tools

EXIT_DEAD_TURN = 3


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "clean",
        help="sanitize a model's output and rescue its tool calls",
        description="Print a model's text, or a saved response or stream, as a turn in JSON. "
        f"Exits with {EXIT_DEAD_TURN} on a dead turn.",
    )
    parser.add_argument("file", nargs="?", default=STDIN, metavar="FILE", help="default: standard input")
    add_tools_option(parser, "without it, calls in plain text stay text")
    parser.add_argument(
        "--text", action="store_true", help="read FILE as a model's text, even if it looks like a response"
    )
    parser.add_argument(
        "--reasoning", choices=["split", "keep"], default="split", help="where think text goes"
    )
    parser.add_argument("--starts-in-reasoning", action="store_true", help="the prompt opened a think block")
    parser.add_argument("--truncated", action="store_true", help="the token limit ended the text")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.tools == args.file == STDIN:
        raise InputError("the output and the tools cannot both come from standard input")
    tools = read_tools(args.tools) if args.tools else None
    # A file saved with CRLF must give the same arguments as one saved without.
    text = read_text(args.file).replace("\r\n", "\n")
    try:
        saved = None if args.text else find_in_text(text)
        turns = [_clean_text(text, tools, args)] if saved is None else _clean_saved(saved, tools, args)
    except InputError as error:
        raise InputError(f"{display_name(args.file)}: {error}; --text reads it as a model's text") from error
    for turn in turns:
        document = json.dumps(turn, indent=2, ensure_ascii=False)
        sys.stdout.buffer.write(document.encode(errors="backslashreplace") + b"\n")
    return EXIT_DEAD_TURN if any(turn["outcome"] == "dead" for turn in turns) else 0


def _clean_text(text: str, tools: Definitions | None, args: argparse.Namespace) -> dict[str, object]:
    stream = Hygiene(tools, reasoning=args.reasoning, starts_in_reasoning=args.starts_in_reasoning).stream()
    shown = stream.feed(text)
    turn = stream.finish(args.truncated)
    return _as_json(turn, shown + turn.text)


def _clean_saved(
    saved: Saved, tools: Definitions | None, args: argparse.Namespace
) -> list[dict[str, object]]:
    if args.truncated:
        raise InputError("a saved response says itself how it ended, so --truncated does not apply")
    turns = replay(saved, tools, reasoning=args.reasoning, starts_in_reasoning=args.starts_in_reasoning)
    if not turns:
        raise InputError(f"the {saved.api} response holds an error, or no turn")
    return [_wire_turn_as_json(turn) for turn in turns]


def _wire_turn_as_json(replayed: Replayed) -> dict[str, object]:
    turn, events = replayed
    document = _as_json(turn, turn.text)
    if events is not None:
        document |= {"text": joined(events, "text"), "reasoning": joined(events, "reasoning")}
    return document | {
        "api": turn.api,
        "model": turn.model,
        "native_calls": turn.native_calls,
        "repairs": turn.repairs,
    }


def _as_json(turn: Turn, text: str) -> dict[str, object]:
    def listed(calls: list[RescuedToolCall]) -> list[dict[str, str]]:
        return [{"name": call.name, "arguments": call.arguments} for call in calls]

    return {
        "outcome": turn.outcome,
        "text": text,
        "reasoning": turn.reasoning,
        "calls": listed(turn.calls),
        "salvaged": listed(turn.salvaged),
        "dead_reason": turn.dead_reason,
        "dialect": turn.dialect,
        "removed": [{"kind": kind, "text": removed} for kind, removed in turn.removed],
    }
