"""Injection into a request of 1,000 messages, about 1 MB."""

import json
from functools import cache

import pytest

from llm_hygiene.injection import inject
from measure import Side

APIS = ["openai-chat", "openai-responses", "anthropic"]

MESSAGES = 1000
STABLE = "Answer in the user's language."

every_shape = pytest.mark.parametrize("shape", ["strings", "blocks", "tool-loop"])
pytestmark = pytest.mark.parametrize("api", APIS)


def text(number):
    return f"Message {number}. " + "The quick brown fox jumps over the lazy dog. " * 21


def tool_round(api, number):
    call_id, arguments = f"call_{number}", {"path": f"src/{number}.py"}
    output = text(number) * 2
    if api == "anthropic":
        return [
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": call_id, "name": "read", "input": arguments}],
            },
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": output}]},
        ]
    function = {"name": "read", "arguments": json.dumps(arguments)}
    if api == "openai-chat":
        return [
            {"role": "assistant", "tool_calls": [{"id": call_id, "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": call_id, "content": output},
        ]
    return [
        {"type": "function_call", "call_id": call_id, **function},
        {"type": "function_call_output", "call_id": call_id, "output": output},
    ]


def history(api, shape):
    messages = [{"role": "user", "content": text(0)}]
    for number in range(1, MESSAGES, 2):
        if shape == "tool-loop":
            messages += tool_round(api, number)
        else:
            messages += [
                {"role": "assistant", "content": text(number)},
                {"role": "user", "content": text(number + 1)},
            ]
    if shape == "blocks":
        kinds = {"user": "input_text", "assistant": "output_text"} if api == "openai-responses" else {}
        for message in messages:
            message["content"] = [{"type": kinds.get(message["role"], "text"), "text": message["content"]}]
    return messages


def request_for(api, messages):
    if api == "anthropic":
        return {"model": "claude-opus-5", "cache_control": {"type": "ephemeral"}, "messages": messages}
    return {"model": "gpt-5.6", "input" if api == "openai-responses" else "messages": messages}


def race_inject(race, work, api, request, *, make_ledger, notes):
    def run(ledger):
        return inject(request, api=api, stable=STABLE, volatile="Jobs: none", ledger=ledger)

    assert json.dumps(run(make_ledger())).count("Jobs: ") == notes
    dumps = Side("`json.dumps` of it", json.dumps, lambda: request)
    race(work, Side("llm_hygiene", run, make_ledger), dumps, target=1, per="request")


@every_shape
def test_inject(race, api, shape):
    request = request_for(api, history(api, shape))
    race_inject(race, f"`inject`: {api}, {shape}", api, request, make_ledger=lambda: None, notes=1)


@cache
def stored_ledger(api, shape):
    """A ledger with a new volatile text from each of the 500 earlier requests."""
    messages, ledger = history(api, shape), {}
    for end in range(1, len(messages), 2):
        inject(
            request_for(api, messages[:end]), api=api, stable=STABLE, volatile=f"Jobs: {end}", ledger=ledger
        )
    return json.dumps(ledger)


@every_shape
def test_inject_with_ledger(race, api, shape):
    stored, request = stored_ledger(api, shape), request_for(api, history(api, shape))
    work = f"`inject` with a ledger: {api}, {shape}"
    race_inject(race, work, api, request, make_ledger=lambda: json.loads(stored), notes=MESSAGES // 2 + 1)


@every_shape
def test_inject_after_compaction(race, api, shape):
    kept = history(api, shape)[MESSAGES // 2 + 1 :]
    stored, request = (
        stored_ledger(api, shape),
        request_for(api, [{"role": "user", "content": text(-1)}, *kept]),
    )
    work = f"`inject` after compaction: {api}, {shape}"
    race_inject(race, work, api, request, make_ledger=lambda: json.loads(stored), notes=len(kept) // 2)


SHORT_EDITS = {
    "half are dropped": lambda messages: [messages[0], *messages[10_001:]],
    "three are summed up": lambda messages: [{"role": "user", "content": "So far."}, *messages[3:]],
    "all are edited": lambda messages: [{**each, "content": each["content"] + "."} for each in messages],
}


@pytest.mark.parametrize("edit", SHORT_EDITS)
def test_inject_after_an_edit_of_short_messages(race, api, edit):
    """The worst case: `json.dumps` has little to do, and every other message gets a text."""
    messages = [{"role": ("user", "assistant")[n % 2], "content": f"Message {n}."} for n in range(20_001)]
    ledger = {}
    inject(request_for(api, messages[:-2]), api=api, stable=STABLE, ledger=ledger)
    stored, request = json.dumps(ledger), request_for(api, SHORT_EDITS[edit](messages))
    work = f"`inject`: {api}, 20,000 messages of two words, {edit}"
    race_inject(race, work, api, request, make_ledger=lambda: json.loads(stored), notes=1)
