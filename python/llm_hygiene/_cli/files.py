"""Reading the files that a command is given."""

import json
import sys
from pathlib import Path
from typing import Any

STDIN = "-"


class InputError(Exception):
    """Input that the user must fix. The command prints the message as one line."""


def display_name(path: str) -> str:
    return "standard input" if path == STDIN else path


def read_text(path: str) -> str:
    """The UTF-8 text of a file or of standard input, less any BOM, with its line endings as they are."""
    try:
        data = sys.stdin.buffer.read() if path == STDIN else Path(path).read_bytes()
        return data.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {display_name(path)}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(
            f"{display_name(path)} is not UTF-8 ({error.reason} at byte {error.start}); save it as UTF-8"
        ) from error


def read_json(path: str) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except ValueError as error:
        raise InputError(f"{display_name(path)} is not valid JSON: {error}") from error
    except RecursionError as error:
        raise InputError(f"{display_name(path)} is nested too deeply to read") from error
