"""Measures the prompt tokens that a real llama-server reads from its cache, for Chat and for Messages.

    llama-server -m MODEL.gguf --host 127.0.0.1 -np 1 --cache-ram 0 --chat-template chatml
    python benches/cache_live.py http://127.0.0.1:8080

It replays a scripted agent loop with a new status in each request, and prints the table in
docs/prompt-caching.md. The model writes one token each time, which is thrown away.
"""

import argparse
import json
import random
from collections.abc import Callable, Iterator
from typing import Any
from urllib.request import Request, urlopen

from cache_simulation import prose, tool_round
from llm_hygiene import CacheMonitor, inject

Json = dict[str, Any]

REQUESTS = 10
PATHS = {"openai-chat": "/v1/chat/completions", "anthropic": "/v1/messages"}
TITLES = {"openai-chat": "Chat", "anthropic": "Messages"}


def histories(api: str) -> Iterator[list[Json]]:
    """Rounds of one call, and a user's message every fourth."""
    rng = random.Random(0)
    messages: list[Json] = [{"role": "user", "content": prose(rng, 40)}]
    for number in range(1, REQUESTS + 1):
        yield list(messages)
        if number % 4:
            messages += tool_round(api, rng, [f"call_{number}"], output_tokens=(100, 200))
        else:
            messages += [{"role": role, "content": prose(rng, 60)} for role in ("assistant", "user")]


def build_request(api: str, messages: list[Json], status: str = "") -> Json:
    system = f"You run deployments. {status}\n{prose(random.Random(1), 900)}"
    request = {"model": "local", "max_tokens": 1, "temperature": 0}
    if api == "anthropic":
        return {**request, "system": system, "messages": messages}
    return {**request, "messages": [{"role": "system", "content": system}, *messages]}


def strategies(api: Any) -> dict[str, Callable[[list[Json], str], Json]]:
    ledger: Json = {}
    return {
        "No injection": lambda messages, _: build_request(api, messages),
        "In the system prompt": lambda messages, status: build_request(api, messages, status),
        "`inject`": lambda messages, status: inject(build_request(api, messages), api=api, volatile=status),
        "`inject`, ledger": lambda messages, status: inject(
            build_request(api, messages), api=api, volatile=status, ledger=ledger
        ),
    }


def usage_of(url: str, request: Json) -> Json:
    body, headers = json.dumps(request).encode(), {"content-type": "application/json"}
    with urlopen(Request(url, body, headers), timeout=600) as response:
        return json.load(response)["usage"]


def measure(url: str, api: str, strategy: Callable[[list[Json], str], Json]) -> str:
    # Another prompt takes the server's one slot, so that no run reads what an earlier one left.
    usage_of(url, {"max_tokens": 1, "messages": [{"role": "user", "content": "Hello."}]})
    read, total, monitor, verdict = 0, 0, CacheMonitor(), None
    for number, messages in enumerate(histories(api)):
        usage = usage_of(url, strategy(messages, f"Jobs: {number} of {REQUESTS} done."))
        verdict = monitor.observe(usage) or verdict
        if api == "anthropic":
            read += usage["cache_read_input_tokens"]
            total += usage["cache_read_input_tokens"] + usage["input_tokens"]
        else:
            read += usage["prompt_tokens_details"]["cached_tokens"]
            total += usage["prompt_tokens"]
    return f"{read:,} of {total:,}" + (f', `"{verdict}"`' if verdict else "")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("url", help="the server's address, such as http://127.0.0.1:8080")
    server = parser.parse_args().url.rstrip("/")
    names = list(strategies("anthropic"))
    rows = [["API", *names], ["---"] * (len(names) + 1)]
    for api, path in PATHS.items():
        try:
            rows.append(
                [TITLES[api], *(measure(server + path, api, run) for run in strategies(api).values())]
            )
        except OSError as error:
            parser.exit(1, f"{server}{path} failed: {error}\n")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))


if __name__ == "__main__":
    main()
