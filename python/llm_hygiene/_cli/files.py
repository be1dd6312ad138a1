"""Reading the files that a command is given."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

STDIN = "-"


class InputError(Exception):
    """Input that the user must fix. The command prints the message as one line."""


def display_name(path: str) -> str:
    return "standard input" if path == STDIN else path


@contextmanager
def open_text(path: str, errors: str = "strict", newline: str | None = None) -> Iterator[io.TextIOWrapper]:
    """A file or standard input, less any BOM. PowerShell saves UTF-16."""
    try:
        with open(sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN) as data:
            yield io.TextIOWrapper(data, json.detect_encoding(data.peek(4)), errors, newline)
    except OSError as error:
        raise InputError(f"cannot read {display_name(path)}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        fault = f"{error.reason} at byte {error.start}"
        raise InputError(
            f"{display_name(path)} is not UTF-8 or UTF-16 ({fault}); save it as UTF-8"
        ) from error


def read_text(path: str) -> str:
    """The text with its line endings as they are."""
    with open_text(path, newline="") as file:
        return file.read()


def read_json(path: str) -> Any:
    return parse_json(read_text(path), display_name(path))


def parse_json(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}") from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply to read") from error
