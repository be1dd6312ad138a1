"""Replays a 30-request agent loop against models of the providers' documented prompt caches.

No provider is called. Four characters count as a token, and no entry expires. Run it to print the table
in docs/prompt-caching.md.
"""

import json
import random
from dataclasses import dataclass
from hashlib import sha256

from llm_hygiene.injection import inject

REQUESTS = 30
MIN_CACHED_TOKENS = 1024
READ_PRICE = 0.1
STATUS = "[status]"
WORDS = ["cache", "request", "stream", "parser", "token", "budget", "worker", "queue", "retry", "schema"]


@dataclass(frozen=True)
class Position:
    """The end of one rendered block."""

    prefix: bytes
    tokens: int
    #: The tokens so far that are not injected, so that reading back an injection earns no credit.
    own_tokens: int
    is_marked: bool
    ends_input_message: bool


def render(request):
    """The request's blocks in render order: tools, system, messages."""
    system = {"role": "system", "content": request.get("system") or request.get("instructions") or []}
    messages = [{"role": "tools", "content": request["tools"]}, system]
    messages += request.get("messages") or request["input"]
    digest, tokens, own_tokens, positions = sha256(), 0, 0, []
    for message in messages:
        author = message.get("role") or message["type"]
        content = message.get("content", message.get("output", message.get("tool_calls", [message])))
        blocks = [{"text": content}] if isinstance(content, str) else content
        for block in blocks:
            plain = {k: v for k, v in block.items() if k not in ("cache_control", "prompt_cache_breakpoint")}
            text = block.get("text") or json.dumps(plain)
            digest.update(f"{author}\0{text}\0".encode())
            tokens += len(text) // 4
            own_tokens += len(text.partition(STATUS)[0]) // 4
            is_input = author not in ("tools", "assistant", "function_call")
            positions.append(
                Position(
                    digest.digest(), tokens, own_tokens, plain != block, is_input and block is blocks[-1]
                )
            )
    return positions


def anthropic_cache(request, positions):
    """Writes at each breakpoint, and looks 20 blocks back from each."""
    writes = [index for index, position in enumerate(positions) if position.is_marked]
    if request.get("cache_control"):
        writes.append(len(positions) - 1)
    return writes, [index for end in writes for index in range(max(0, end - 19), end + 1)]


def breakpoint_cache(request, positions):
    """GPT-5.6 on: writes at the last message and three markers; looks at markers and 20 message ends."""
    marked = [index for index, position in enumerate(positions) if position.is_marked]
    ends = [index for index, position in enumerate(positions) if position.ends_input_message]
    return [*marked[-3:], ends[-1]], [*marked, ends[0], *ends[-21:]]


def prefix_cache(request, positions):
    """Earlier OpenAI models, vLLM and SGLang: any shared prefix is read."""
    return range(len(positions)), range(len(positions))


#: The API, the model, the cache and the price of a written token.
PROVIDERS = {
    "Anthropic": ("anthropic", "claude-opus-5", anthropic_cache, 1.25),
    "GPT-5.6, Chat": ("openai-chat", "gpt-5.6", breakpoint_cache, 1.25),
    "GPT-5.6, Responses": ("openai-responses", "gpt-5.6", breakpoint_cache, 1.25),
    "Prefix cache, Chat": ("openai-chat", "gpt-4.1", prefix_cache, 1),
}


def prose(rng, tokens):
    return " ".join(rng.choices(WORDS, k=tokens * 4 // 7))


def tool_round(api, rng, ids, output_tokens=(200, 1200)):
    calls = [(call_id, {"path": prose(rng, 8)}, prose(rng, rng.randint(*output_tokens))) for call_id in ids]
    if api == "anthropic":
        uses = [{"type": "tool_use", "id": id_, "name": "tool_0", "input": args} for id_, args, _ in calls]
        results = [{"type": "tool_result", "tool_use_id": id_, "content": out} for id_, _, out in calls]
        return [{"role": "assistant", "content": uses}, {"role": "user", "content": results}]
    functions = {id_: {"name": "tool_0", "arguments": json.dumps(args)} for id_, args, _ in calls}
    if api == "openai-chat":
        uses = [{"type": "function", "id": id_, "function": function} for id_, function in functions.items()]
        results = [{"role": "tool", "tool_call_id": id_, "content": out} for id_, _, out in calls]
        return [{"role": "assistant", "tool_calls": uses}, *results]
    uses = [{"type": "function_call", "call_id": id_, **function} for id_, function in functions.items()]
    return uses + [{"type": "function_call_output", "call_id": id_, "output": out} for id_, _, out in calls]


def agent_loop(api):
    """The history of each request: rounds of one to three calls, and a user's message every sixth."""
    rng = random.Random(0)
    messages = [{"role": "user", "content": prose(rng, 150)}]
    for number in range(1, REQUESTS + 1):
        yield list(messages)
        if number % 6:
            messages += tool_round(api, rng, [f"call_{number}_{n}" for n in range(rng.randint(1, 3))])
        else:
            messages += [{"role": role, "content": prose(rng, 150)} for role in ("assistant", "user")]


def build_request(api, model, messages, system_suffix=""):
    rng = random.Random(1)
    system = prose(rng, 2000) + system_suffix
    tools = [{"name": f"tool_{number}", "description": prose(rng, 150)} for number in range(8)]
    request = {"model": model, "tools": tools}
    if api == "anthropic":
        marker = {"cache_control": {"type": "ephemeral"}}
        return {
            **request,
            **marker,
            "system": [{"type": "text", "text": system, **marker}],
            "messages": messages,
        }
    if api == "openai-chat":
        return {**request, "messages": [{"role": "system", "content": system}, *messages]}
    return {**request, "instructions": system, "input": messages}


def strategies(api, model):
    ledger = {}

    def plain(messages):
        return build_request(api, model, messages)

    return {
        "No injection": lambda messages, status: plain(messages),
        "In the system prompt": lambda messages, status: build_request(api, model, messages, status),
        "Trailing message": lambda messages, status: plain([*messages, {"role": "user", "content": status}]),
        "`inject`": lambda messages, status: inject(plain(messages), api=api, volatile=status),
        "`inject`, ledger": lambda messages, status: inject(
            plain(messages), api=api, volatile=status, ledger=ledger
        ),
    }


def replay(api, cache, write_price, strategy):
    """The conversation's own tokens read from the cache, and the input cost in uncached tokens."""
    rng = random.Random(2)
    stored, own_reads, cost = set(), 0, 0.0
    for messages in agent_loop(api):
        request = strategy(messages, STATUS + prose(rng, 100))
        positions = render(request)
        writes, lookups = cache(request, positions)
        hit = max((index for index in lookups if positions[index].prefix in stored), default=None)
        read = 0 if hit is None else positions[hit].tokens
        own_reads += 0 if hit is None else positions[hit].own_tokens
        written = [positions[index] for index in writes if positions[index].tokens >= MIN_CACHED_TOKENS]
        stored.update(position.prefix for position in written)
        cached = max([read, *(position.tokens for position in written)])
        cost += read * READ_PRICE + (cached - read) * write_price + positions[-1].tokens - cached
    return own_reads, cost


def simulate():
    """`{provider: {strategy: (reads, cost)}}`, both relative to no injection."""
    results = {}
    for provider, (api, model, cache, write_price) in PROVIDERS.items():
        runs = {name: replay(api, cache, write_price, run) for name, run in strategies(api, model).items()}
        base_reads, base_cost = runs["No injection"]
        results[provider] = {
            name: (reads / base_reads, cost / base_cost) for name, (reads, cost) in runs.items()
        }
    return results


def table(results):
    names = list(next(iter(results.values())))
    rows = [["Cache", *names], ["---"] * (len(names) + 1)]
    for provider, runs in results.items():
        rows.append([provider, *(f"{reads:.1%}, {cost:.2f}x" for reads, cost in runs.values())])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    print(table(simulate()))
