"""`llm-hygiene clean`: print one model output as a turn."""

from __future__ import annotations

import argparse
import json
import sys
from typing import Any

from llm_hygiene import Hygiene, RescuedToolCall, Turn
from llm_hygiene._cli.files import STDIN, InputError, display_name, read_json, read_text

EXIT_DEAD_TURN = 3


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "clean",
        help="sanitize a model's output and rescue its tool calls",
        description=f"Print a model's output as a turn, in JSON. Exits with {EXIT_DEAD_TURN} on a dead turn.",
    )
    parser.add_argument("file", nargs="?", default=STDIN, metavar="FILE", help="default: standard input")
    parser.add_argument(
        "--tools",
        metavar="TOOLS.json",
        help="names or definitions, as a list or under 'tools'; without it, calls stay text",
    )
    parser.add_argument(
        "--reasoning", choices=["split", "keep"], default="split", help="where think text goes"
    )
    parser.add_argument("--starts-in-reasoning", action="store_true", help="the prompt opened a think block")
    parser.add_argument("--truncated", action="store_true", help="the token limit ended the output")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.tools == args.file == STDIN:
        raise InputError("the output and the tools cannot both come from standard input")
    try:
        hygiene = Hygiene(
            _read_tools(args.tools) if args.tools else None,
            reasoning=args.reasoning,
            starts_in_reasoning=args.starts_in_reasoning,
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"{display_name(args.tools)}: {error}") from error
    stream = hygiene.stream()
    # A file saved with CRLF must give the same arguments as one saved without.
    shown = stream.feed(read_text(args.file).replace("\r\n", "\n"))
    turn = stream.finish(args.truncated)
    document = json.dumps(_as_json(turn, shown + turn.text), indent=2, ensure_ascii=False)
    sys.stdout.buffer.write(document.encode(errors="backslashreplace") + b"\n")
    return EXIT_DEAD_TURN if turn.outcome == "dead" else 0


def _read_tools(path: str) -> list[Any]:
    document = read_json(path)
    tools = document.get("tools") if isinstance(document, dict) else document
    if not isinstance(tools, list):
        raise InputError(
            f"{display_name(path)} must hold a list of tools, or an object with one under 'tools'"
        )
    return tools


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
