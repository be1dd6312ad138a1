"""`--tools`: finding the tools in a file, and declaring them in a request of any API."""

from __future__ import annotations

import argparse
from typing import Any, cast

from llm_hygiene import Hygiene
from llm_hygiene._cli.files import InputError, display_name, read_text
from llm_hygiene._cli.saved import Json, read_document
from llm_hygiene.wire import Api

#: Tools as `Hygiene` keeps them: `name`, `parameters` and `strict`, or a namespace of such `tools`.
Definitions = list[Json]

#: The keys that lead to the tools in an MCP reply, a log line, and Bedrock's and google-genai's requests.
HOLDERS = ("result", "request", "body", "toolConfig", "config")
LISTS = ("tools", "functions", "functionDeclarations", "function_declarations")


def add_tools_option(parser: argparse.ArgumentParser, effect: str) -> None:
    parser.add_argument(
        "--tools",
        metavar="TOOLS.json",
        help=f"a list of names or definitions, an MCP tools/list reply, or a whole request; {effect}",
    )


def read_tools(path: str) -> Definitions:
    name, text = display_name(path), read_text(path)
    document = read_document(text, name)
    # An MCP server may reply with events or lines, among them notifications.
    replies = document if isinstance(document, list) and not text.lstrip().startswith("[") else [document]
    lists = [tools for tools in map(tools_in, replies) if tools is not None]
    if not lists:
        raise InputError(
            f"{name} must hold a list of tools, an MCP tools/list reply, or a request with 'tools'"
        )
    try:
        return as_definitions([tool for tools in lists for tool in tools])
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: {error}") from error


def tools_in(document: Any) -> list[Any] | None:
    if isinstance(document, list):
        return document
    holders = [document]
    for holder in holders:
        if isinstance(holder, dict):
            for key in LISTS:
                if isinstance(tools := holder.get(key), list):
                    return tools
            holders.extend(holder[key] for key in HOLDERS if key in holder)
    return None


def as_definitions(tools: list[Any]) -> Definitions:
    (definitions,), _ = Hygiene(tools).__getnewargs_ex__()
    return cast(Definitions, definitions)


def declaring(tools: Definitions, api: Api) -> Json:
    """The fields with which a request of `api` declares `tools`."""
    functions = [function for tool in tools for function in tool.get("tools", [tool])]
    match api:
        case "openai-chat" | "ollama":
            return {"tools": [{"type": "function", "function": function} for function in functions]}
        case "openai-responses":
            return {"tools": [_typed(tool) for tool in tools]}
        case "anthropic":
            return {"tools": functions}
        case "gemini":
            return {"tools": [{"functionDeclarations": functions}]}
        case "bedrock":
            return {"toolConfig": {"tools": [{"toolSpec": function} for function in functions]}}


def _typed(tool: Json) -> Json:
    return (
        tool | {"tools": list(map(_typed, tool["tools"]))} if "tools" in tool else tool | {"type": "function"}
    )
