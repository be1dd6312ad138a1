"""The `llm-hygiene` command.

Each subcommand is a module whose `register(subparsers)` adds a parser and sets its `run` default to a
function that takes the parsed arguments and returns the exit code.
"""

import argparse
import sys
from collections.abc import Sequence
from types import ModuleType

from llm_hygiene._cli import cache_diff, clean
from llm_hygiene._cli.files import InputError

SUBCOMMANDS: tuple[ModuleType, ...] = (clean, cache_diff)
EXIT_BAD_INPUT = 2  # As argparse exits on bad usage.


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="llm-hygiene", description="Clean a model's output, or find what broke a prompt cache."
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for subcommand in SUBCOMMANDS:
        subcommand.register(subparsers)
    args = parser.parse_args(argv)
    try:
        exit_code: int = args.run(args)
    except InputError as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
    return exit_code
