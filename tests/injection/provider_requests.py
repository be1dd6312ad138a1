"""Requests in the three APIs' shapes: builders, seeded growing conversations, and ways to look at them."""

import json

CHAT, RESPONSES, ANTHROPIC = APIS = ("openai-chat", "openai-responses", "anthropic")
MARKERS = ("cache_control", "prompt_cache_breakpoint")
EPHEMERAL = {"type": "ephemeral"}
THINKING = {"type": "thinking", "thinking": "", "signature": "c2ln"}
IMAGES = {
    CHAT: {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}},
    RESPONSES: {"type": "input_image", "image_url": "https://example.com/a.png", "detail": "auto"},
    ANTHROPIC: {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
}


def text(value, api=ANTHROPIC, **fields):
    return {"type": "input_text" if api == RESPONSES else "text", "text": value, **fields}


def added(value, api):
    """An injected block. Claude's have no blank line ahead of them."""
    return text(value if api == ANTHROPIC else f"\n\n{value}", api)


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def request(api, messages, **fields):
    if api == ANTHROPIC:
        return {"model": "claude-opus-5", "max_tokens": 2048, "messages": messages, **fields}
    return {"model": "gpt-4.1", "input" if api == RESPONSES else "messages": messages, **fields}


def messages_of(body):
    return body["input"] if "input" in body else body["messages"]


def tool_round(api, ids, output="done", thinking=False):
    if api == ANTHROPIC:
        uses = [{"type": "tool_use", "id": id_, "name": "run", "input": {}} for id_ in ids]
        results = [{"type": "tool_result", "tool_use_id": id_, "content": output} for id_ in ids]
        return [assistant([THINKING] * thinking + uses), user(results)]
    function = {"name": "run", "arguments": "{}"}
    if api == CHAT:
        calls = [{"id": id_, "type": "function", "function": function} for id_ in ids]
        results = [{"role": "tool", "tool_call_id": id_, "content": output} for id_ in ids]
        return [{"role": "assistant", "content": None, "tool_calls": calls}, *results]
    return [
        *[{"type": "reasoning", "id": f"rs_{ids[0]}", "summary": []}] * thinking,
        *({"type": "function_call", "call_id": id_, **function} for id_ in ids),
        *({"type": "function_call_output", "call_id": id_, "output": output} for id_ in ids),
    ]


def growing_conversation(api, rng, thinking):
    """Twelve requests, as a client that never sees the injections sends them. Its words repeat a lot."""

    def content():
        words = rng.choice(["continue", "continue", "héllo \ud83d", "long " * 100])
        return rng.choice([words, [text(words, api)], [text(words, api), IMAGES[api]], [IMAGES[api]]])

    fields = {}
    messages = [user(content())]
    if api == ANTHROPIC:
        fields["system"] = rng.choice(["Be brief.", [text("Be brief.", cache_control=EPHEMERAL)]])
        fields |= rng.choice([{}, {"cache_control": EPHEMERAL}])
        fields |= {"thinking": {"type": "adaptive"}} if thinking else {}
    else:
        fields["model"] = rng.choice(["gpt-4.1", "gpt-5.6"])
        messages.insert(0, {"role": "developer", "content": "Be brief."})

    for turn in range(12):
        sent = json.loads(json.dumps(messages))
        if not thinking and rng.random() < 0.2:
            sent.append(assistant("o"))
        if api == ANTHROPIC and "cache_control" not in fields:
            last = sent[-1]
            last["content"] = blocks_of(last, api)
            last["content"][-1]["cache_control"] = EPHEMERAL
        yield request(api, sent, **fields)

        if rng.random() < 0.5:
            ids = [f"call_{turn}_{number}" for number in range(rng.choice([1, 1, 3, 12]))]
            messages += tool_round(api, ids, rng.choice(["done", [text("done", api)]]), thinking)
            if rng.random() < 0.2:
                if api == ANTHROPIC:
                    messages[-1]["content"].append(text("stop there"))
                else:
                    messages.append(user("stop there"))
        else:
            messages += [
                assistant([THINKING, text("ok")] if thinking and api == ANTHROPIC else "ok"),
                user(content()),
            ]


def blocks_of(message, api):
    content = message.get("content") or message.get("output") or []
    return [text(content, api)] if isinstance(content, str) else content


def texts_of(body):
    """The texts of each message, without the blank line ahead of an injected one."""
    return [
        [block["text"].removeprefix("\n\n") for block in blocks_of(message, CHAT) if "text" in block]
        for message in messages_of(body)
    ]


def rendered(body, api):
    """One line of JSON per message header and per block, without markers."""
    lines = []
    for message in messages_of(body):
        lines.append({key: value for key, value in message.items() if key not in ("content", "output")})
        lines += [{k: v for k, v in block.items() if k not in MARKERS} for block in blocks_of(message, api)]
    return [json.dumps(line) for line in lines]


def marked(body):
    """The (message, block) indexes of the markers in the messages."""
    return [
        (index, number)
        for index, message in enumerate(messages_of(body))
        for number, block in enumerate(blocks_of(message, CHAT))
        if block.keys() & MARKERS
    ]
