"""The keys of the configuration, and what each may hold.

A message names the key and never shows its value, which may be a secret in the wrong place.
"""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any


class ConfigError(Exception):
    """Something that the user must fix before the proxy can start. The message is one line."""


@dataclass(frozen=True)
class Kind:
    description: str
    holds: Callable[[Any], object]


def _whole(least: int, most: int) -> Kind:
    return Kind(f"a whole number from {least} to {most}", lambda n: type(n) is int and least <= n <= most)


def _one_of(*choices: str) -> Kind:
    return Kind(" or ".join(map(json.dumps, choices)), lambda value: value in choices)


def _matching(description: str, pattern: str) -> Kind:
    return Kind(description, lambda value: isinstance(value, str) and re.fullmatch(pattern, value))


def _list_of(description: str, *kinds: type) -> Kind:
    return Kind(description, lambda items: type(items) is list and all(type(i) in kinds for i in items))


_TEXT = _matching("a string that is not empty", r"(?s).+")
_TEXTS = _list_of("a list of strings", str)
_SWITCH = Kind("true or false", lambda value: isinstance(value, bool))
_SECONDS = Kind("a number of seconds above 0", lambda n: type(n) in (int, float) and 0 < n < math.inf)
_BYTES = _whole(1, 1 << 31)
_VARIABLE = _matching("the name of an environment variable, not its value", r"[A-Za-z_][A-Za-z0-9_]*")

_KEY = {"api_key_env": _VARIABLE, "api_key_header": _matching("the name of a header", r"[A-Za-z0-9_-]+")}
FALLBACK = {"model": _TEXT, "url": _TEXT, **_KEY}
DIALECT = {"name": _TEXT, "sample": _TEXT}
MODEL = {
    "observe_only": _SWITCH,
    "retries": _whole(0, 100),
    "retry_empty": _SWITCH,
    "hold": _one_of("payload", "turn"),
    "repair": _SWITCH,
    "reasoning": _one_of("split", "keep"),
    "reasoning_field": _TEXT,
    "starts_in_reasoning": _SWITCH,
    "role_labels": _TEXTS,
    "max_call_bytes": _BYTES,
    "fallbacks": _list_of("a list of model names or tables, as [[fallbacks]] makes", str, dict),
    "dialects": _list_of("a list of tables, as [[dialects]] makes", dict),
}
PROCESS = {
    "host": _TEXT,
    "port": _whole(0, 65535),
    "workers": _whole(1, 256),
    "timeout": _SECONDS,
    "grace": _SECONDS,
    "max_request_bytes": _BYTES,
}
TOP = {
    "upstream": _TEXT,
    "token_env": _VARIABLE,
    "allowed_hosts": _TEXTS,
    "models": Kind('a table for each model, as [models."name"] makes', lambda value: type(value) is dict),
    **_KEY,
    **PROCESS,
    **MODEL,
}


def check(table: Mapping[str, Any], kinds: Mapping[str, Kind], where: str, *required: str) -> None:
    """`where` is what stands before a key in a message, such as `proxy.toml: fallbacks[0].`."""
    for key, value in table.items():
        if key not in kinds:
            raise ConfigError(f"{where}{quoted(key)} is not a known key{_hint(key, kinds)}")
        if not kinds[key].holds(value):
            raise ConfigError(f"{where}{key} must be {kinds[key].description}")
    for key in required:
        if key not in table:
            raise ConfigError(f"{where}{key} is missing")


def quoted(key: str) -> str:
    """The key as TOML writes it."""
    return key if re.fullmatch(r"[\w-]+", key) else json.dumps(key)


def _hint(key: str, kinds: Mapping[str, Kind]) -> str:
    if key in TOP:
        return " here; put it above the first table"
    nearest = {"shadow": ["observe_only"], "url": ["upstream"]}.get(key) or get_close_matches(key, kinds, 1)
    return f"; did you mean {nearest[0]}?" if nearest else ""
