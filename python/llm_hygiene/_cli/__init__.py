"""The `llm-hygiene` command.

Each subcommand is a module whose `register(subparsers)` adds a parser and sets its `run` default to a
function that takes the parsed arguments and returns the exit code.
"""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from types import ModuleType

from llm_hygiene._cli import cache_diff, clean, scan, serve
from llm_hygiene._cli.files import InputError

SUBCOMMANDS: tuple[ModuleType, ...] = (clean, scan, cache_diff, serve)
EXIT_BAD_INPUT = 2  # As argparse exits on bad usage.
EXIT_INTERRUPTED = 130  # As a shell reports SIGINT and SIGPIPE.
EXIT_READER_LEFT = 141


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="llm-hygiene",
        description="Clean models' output, here or as a proxy; count failed calls; find what broke a cache.",
    )
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for subcommand in SUBCOMMANDS:
        subcommand.register(subparsers)
    args = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        exit_code: int = args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return EXIT_INTERRUPTED
    except BrokenPipeError:
        # As after `| head`. Python flushes once more on exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return EXIT_READER_LEFT
    except InputError as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return EXIT_BAD_INPUT
    return exit_code
