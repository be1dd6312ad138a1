"""`llm-hygiene scan`: how often each model's turns in a log were rescued, mended or dead."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from llm_hygiene._cli.files import STDIN, InputError, display_name, open_text, parse_json
from llm_hygiene._cli.progress import Progress
from llm_hygiene._cli.replay import assumes_tools, replay
from llm_hygiene._cli.saved import Saved, find
from llm_hygiene._cli.tally import MOST_BAD_LINES, Place, Tally
from llm_hygiene._cli.tools import Definitions, add_tools_option, read_tools

#: In characters. It bounds the memory, and leaves room for a request with images.
LONGEST_LINE = 64 << 20


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "scan",
        help="count each model's rescued, mended and dead turns in logs",
        description="Count each model's rescued, mended and dead turns. A line is a response of any API, "
        'alone or as {"request": ..., "response": ...}. A bad line is named and passed over.',
    )
    parser.add_argument("logs", nargs="+", metavar="LOG.jsonl", help="- for standard input")
    add_tools_option(parser, "used for lines that declare none")
    parser.add_argument("--starts-in-reasoning", action="store_true", help="the prompts opened a think block")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if [args.tools, *args.logs].count(STDIN) > 1:
        raise InputError("only one file can come from standard input")
    # A misspelt last name should not cost the scan of all before it.
    for path in args.logs:
        if path != STDIN and not os.path.exists(path):
            raise InputError(f"cannot read {path}: no such file")
    scanner = Scanner(read_tools(args.tools) if args.tools else None, args.starts_in_reasoning)
    for path in args.logs:
        scanner.scan_file(path)
    tally = scanner.tally
    print(json.dumps(tally.as_json(), indent=2) if args.json else tally.as_text())
    if tally.bad_lines == tally.lines > 0:
        raise InputError(
            "no line holds a response; a log has one JSON object on each line (jq -c makes that)"
        )
    return 0


class Scanner:
    def __init__(self, tools: Definitions | None, starts_in_reasoning: bool) -> None:
        self._tools, self._starts_in_reasoning = tools, starts_in_reasoning
        self.tally = Tally()

    def scan_file(self, path: str) -> None:
        name = display_name(path)
        with open_text(path, errors="replace") as file:
            progress = Progress(file.fileno(), name)
            try:
                for number, line in enumerate(_lines(file), 1):
                    progress.update(number)
                    if line is None or line.strip():
                        self._scan_line(line, Place(name, number), progress)
            finally:
                progress.clear()

    def _scan_line(self, line: str | None, place: Place, progress: Progress) -> None:
        self.tally.lines += 1
        try:
            saved = _read_line(line)
            turns = replay(saved, self._tools, starts_in_reasoning=self._starts_in_reasoning)
        except InputError as error:
            self.tally.add_bad_line(place, str(error))
            if self.tally.bad_lines <= MOST_BAD_LINES:
                progress.clear()
                print(f"{place}: {error}", file=sys.stderr)
            return
        self.tally.errors += not turns
        self.tally.without_tools += bool(turns) and assumes_tools(saved, self._tools)
        for turn, _ in turns:
            self.tally.add(turn, place)


def _lines(file: TextIO) -> Iterator[str | None]:
    """None stands for a line that is too long."""
    while line := file.readline(LONGEST_LINE):
        if len(line) < LONGEST_LINE or line.endswith("\n"):
            # Files that were joined keep their BOMs.
            yield line.removeprefix("\ufeff").rstrip()
            continue
        while line and not line.endswith("\n"):
            line = file.readline(LONGEST_LINE)
        yield None


def _read_line(line: str | None) -> Saved:
    if line is None:
        raise InputError(f"the line is longer than {LONGEST_LINE:,} characters")
    document = parse_json(line, "the line")
    if (saved := find(document)) is None:
        raise InputError("the line holds no response of a known API")
    if isinstance(saved.response, list) and saved.response[0] is document:
        raise InputError("the line is one event of a stream; log its events as one list, or use `clean`")
    return saved
