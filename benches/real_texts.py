"""Texts that nobody here wrote, read from Python and the installed packages."""

import argparse
import importlib.metadata
import inspect
import json
import pydoc
import pydoc_data.topics
import re
import typing
from collections.abc import Callable
from functools import cache


def _docs() -> str:
    return "\n".join(pydoc_data.topics.topics.values())


def _source() -> str:
    return inspect.getsource(inspect) + inspect.getsource(argparse) + inspect.getsource(typing)


def _readmes() -> str:
    """Those of the packages that the benchmarks need."""
    names = ("uvicorn", "starlette", "tokenizers", "psutil", "aiohttp", "fonttools", "orjson", "pytest")
    return "\n".join(importlib.metadata.metadata(name).json["description"] for name in names)


def _json() -> str:
    """Objects in lists in objects, as models are asked for: the signatures of matplotlib's methods."""
    from matplotlib.axes import Axes  # Slow, and the servers that the benchmarks start have no use for it.

    methods = [
        {
            "method": name,
            "summary": (inspect.getdoc(method) or "").partition("\n\n")[0],
            "options": [
                {"key": key, "required": each.default is each.empty}
                for key, each in inspect.signature(method).parameters.items()
            ],
        }
        for name, method in inspect.getmembers(Axes, inspect.isfunction)
    ]
    return json.dumps({"methods": methods * 2}, indent=2)


def _html() -> str:
    return "".join(pydoc.HTMLDoc().docmodule(module) for module in (argparse, inspect, typing))


SOURCES: dict[str, Callable[[], str]] = {
    "Python's docs": _docs,
    "Python's source": _source,
    "READMEs": _readmes,
    "JSON": _json,
    "HTML": _html,
}


@cache
def real_text(kind: str, size: int) -> str:
    """The first whole lines that have about `size` bytes, with every fence closed."""
    source = SOURCES[kind]().encode()
    text = (source * (size // len(source) + 1))[:size].decode(errors="ignore").rpartition("\n")[0].rstrip()
    fence = ""
    for line in text.splitlines():
        if not fence and (opener := re.match(r" *(```+|~~~+)", line)):
            fence = opener[1]
        elif line.lstrip().startswith(fence):
            fence = ""
    return f"{text}\n{fence}" if fence else text
