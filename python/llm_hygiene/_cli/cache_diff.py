"""`llm-hygiene cache-diff`: where one saved request stops extending another."""

import argparse
import json
from typing import Any

from llm_hygiene._cli.files import STDIN, InputError, display_name, read_json
from llm_hygiene.injection import CacheBreak, find_cache_break
from llm_hygiene.injection.apis import ANTHROPIC, APIS, BEDROCK, CHAT, GEMINI, OLLAMA, RESPONSES, Api
from llm_hygiene.injection.reading import read_messages

EXIT_CACHE_BREAK = 1  # As diff exits on a difference.
CHAT_ONLY_ROLES = ("developer", "tool", "function")
ANTHROPIC_ONLY_FIELDS = {"system", "thinking", "output_config", "speed"}
BEDROCK_ONLY_FIELDS = {"modelId", "inferenceConfig", "toolConfig", "additionalModelRequestFields"}
OLLAMA_ONLY_FIELDS = {"options", "think", "keep_alive", "format"}
REQUEST_FIELDS = {"messages", "input", "contents", "prompt", "instructions"}
CHARS_BEFORE = 40
CHARS_AFTER = 60


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "cache-diff",
        help="show where a request breaks the previous one's prompt cache",
        description="Show the first place where a request stops extending the previous one. "
        "Exits with 0 if there is none, 1 if there is, and 2 on bad input.",
    )
    parser.add_argument("previous", metavar="A.json", help="the earlier request body (- for standard input)")
    parser.add_argument("current", metavar="B.json", help="the later request body (- for standard input)")
    parser.add_argument(
        "--api", choices=list(APIS), help="the requests' API (default: told from their fields)"
    )
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    if args.previous == args.current == STDIN:
        raise InputError("only one of the two requests can come from standard input")
    previous, current = _read_request(args.previous), _read_request(args.current)
    api = APIS[args.api] if args.api else _recognize_api(previous, current)
    for path, request in ((args.previous, previous), (args.current, current)):
        try:
            read_messages(request, api)
        except ValueError as error:
            article = "an" if api.name[0] in "aeiou" else "a"
            raise InputError(f"{display_name(path)} is not {article} {api.name} request: {error}") from error
    try:
        found = find_cache_break(previous, current, api=api.name)
    except RecursionError as error:
        raise InputError("the requests are nested too deeply to compare") from error

    if found is None:
        earlier, later = display_name(args.previous), display_name(args.current)
        print(f"No cache break: {later} extends {earlier} ({api.name}).")
        return 0
    print(_describe(found, api))
    if found.path.startswith("tools[") and _only_order_differs(previous["tools"], current["tools"]):
        print("The tools are the same, but in another order. Send them in a fixed order.")
    return EXIT_CACHE_BREAK


def _read_request(path: str) -> dict[str, Any]:
    request = read_json(path)
    if not isinstance(request, dict) or not request.keys() & REQUEST_FIELDS:
        expected = 'an object with "messages", "input" or "contents"'
        raise InputError(f"{display_name(path)} is not a request body: expected {expected}")
    return request


def _recognize_api(*requests: dict[str, Any]) -> Api:
    """Chat and Anthropic requests can look alike; the comparison then differs only in some settings."""
    fields = {field for request in requests for field in request}
    if "messages" not in fields:
        return GEMINI if "contents" in fields else RESPONSES
    # Bedrock's body names no model.
    if fields & BEDROCK_ONLY_FIELDS or ("model" not in fields and all(map(_fits_bedrock, requests))):
        return BEDROCK
    if fields & OLLAMA_ONLY_FIELDS:
        return OLLAMA
    for request in requests:
        messages = request.get("messages")
        for message in messages if isinstance(messages, list) else ():
            if isinstance(message, dict) and message.get("role") in CHAT_ONLY_ROLES:
                return CHAT
    for request in requests:
        if request.keys() & ANTHROPIC_ONLY_FIELDS or str(request.get("model")).startswith("claude"):
            return ANTHROPIC
    return CHAT


def _fits_bedrock(request: dict[str, Any]) -> bool:
    try:
        messages = read_messages(request, BEDROCK)
    except ValueError:
        return False
    return not any("type" in block for message in messages for block in message["content"])


def _describe(found: CacheBreak, api: Api) -> str:
    lines = [f"Cache break at {found.path}, character {found.offset} ({api.name})"]
    if found.offset:
        start = max(0, found.offset - CHARS_BEFORE)
        lines.append(f"  both:   {'...' if start else ''}{found.before[start : found.offset]!r}")
    for label, text in (("before", found.before), ("after", found.after)):
        # repr keeps a prompt's control characters away from the terminal, and makes whitespace visible.
        rest = text[found.offset :]
        shown = repr(rest[:CHARS_AFTER]) if rest else "(nothing)"
        lines.append(f"  {label + ':':7} {shown}{'...' if len(rest) > CHARS_AFTER else ''}")
    return "\n".join(lines)


def _only_order_differs(old_tools: list[Any], new_tools: list[Any]) -> bool:
    old, new = ([json.dumps(tool, sort_keys=True) for tool in tools] for tools in (old_tools, new_tools))
    return old != new and sorted(old) == sorted(new)
