"""The ledger against a model in which every message has an identity, over seeded random edits.

The ledger sees only content. So the model lists each way in which its edits could have made a request out
of the previous one, and demands its own result wherever they all agree.
"""

import json
import random
from dataclasses import dataclass, field
from itertools import combinations, combinations_with_replacement, count

import pytest

from llm_hygiene import inject

APIS = ["openai-chat", "openai-responses", "anthropic", "ollama", "gemini", "bedrock"]
LONG = "x" * 300
WORDS = ["continue", "continue", "image 1", "image 2", f"{LONG}$100{LONG}", f"{LONG}$900{LONG}"]
STEPS = 40
#: They stand for a message that is yet to be written.
INPUT, REPLY, SUMMARY = "input", "reply", "summary"


@dataclass(eq=False)
class Message:
    is_users: bool
    content: str
    texts: list = field(default_factory=list)


def spelled(message, api):
    role = "user" if message.is_users else "model" if api == "gemini" else "assistant"
    value = message.content
    if not value.startswith("image"):
        content = [{"text": value}] if api in ("gemini", "bedrock") else value
    elif api == "ollama":
        return {"role": role, "content": "", "images": [value]}
    else:
        content = [
            {
                "openai-chat": {"type": "image_url", "image_url": {"url": value}},
                "openai-responses": {"type": "input_image", "image_url": value},
                "anthropic": {"type": "image", "source": {"type": "url", "url": value}},
                "gemini": {"inlineData": {"mimeType": "image/png", "data": value}},
                "bedrock": {"image": {"format": "png", "source": {"bytes": value.encode()}}},
            }[api]
        ]
    return {"role": role, "parts" if api == "gemini" else "content": content}


def send(history, api, ledger, step):
    """The injected texts of each message. A stable text is unique, so that it shows where it came from."""
    key = {"openai-responses": "input", "gemini": "contents"}.get(api, "messages")
    request, serial = {"model": "m", key: [spelled(message, api) for message in history]}, count()
    result = inject(
        request, api=api, stable=lambda _: f"<s{step}.{next(serial)}>", volatile=f"<v{step}>", ledger=ledger
    )
    return [[text.partition(">")[0] for text in repr(message).split("<")[1:]] for message in result[key]]


def edits(history, longest_summary=3):
    """Every history that one edit leaves, by the edit's name, with or without one more turn."""
    users = range(0, len(history), 2)
    spans = list(combinations(users, 2))
    edited = {
        "none": [history],
        "edit": [
            [*history[:at], REPLY if at % 2 else INPUT, *history[at + 1 :]] for at in range(len(history))
        ],
        "insert": [
            [*history[:at], *new, *history[at:]]
            for user in users
            for at, new in ((user, [INPUT, REPLY]), (user + 1, [REPLY, INPUT]))
        ],
        "window": [history[start:] for start in users[1:]],
        "fork": [history[: end + 1] for end in users[:-1]],
        "cut": [history[: start + 1] + history[end + 1 :] for start, end in spans],
        # A summary takes the place of any stretch, even an empty one, so that the roles still alternate.
        "compact": [
            [*history[:start], *([SUMMARY, REPLY] * 3)[start % 2 :][:length], *history[end:]]
            for start, end in combinations_with_replacement(range(len(history) + 1), 2)
            for length in range(2 - (end - start) % 2, longest_summary + 1, 2)
        ],
    }
    outcomes = {
        name: [each + more for each in histories for more in ([], [REPLY, INPUT])]
        for name, histories in edited.items()
    }
    # The ledger does not see every request, so a window may have slid by two turns.
    outcomes["long slide"] = [[*window, REPLY, INPUT, REPLY, INPUT] for window in edited["window"]]
    return {name: histories for name, histories in outcomes.items() if histories}


def readings(old, new):
    """The different texts that `new` could owe to `old`."""
    written_once = {message.content for message in old if message.content.startswith("unique")}

    def fits(item, message):
        if isinstance(item, Message):
            return item.content == message.content
        return message.content not in written_once

    return {
        tuple(tuple(item.texts) if isinstance(item, Message) else () for item in outcome)
        # Nothing says where a summary ends, so it may also take in what looks like a new turn.
        for outcomes in edits(old, longest_summary=5).values()
        for outcome in outcomes
        if len(outcome) == len(new) and all(map(fits, outcome, new))
    }


def run(api, seed):
    """Returns how many requests had one reading."""
    rng = random.Random(seed)
    share_of_repeats, serial = rng.choice([0, 0.5, 0.8, 1]), count()

    def written(kind):
        is_users = kind != REPLY
        if kind == SUMMARY or rng.random() >= share_of_repeats:
            return Message(is_users, f"unique {next(serial)}" + ("" if is_users else LONG[:200]))
        return Message(is_users, rng.choice(WORDS) if is_users else "ok")

    ledger, old, owners, decided = {}, [], {}, 0
    for step in range(STEPS):
        name, outcomes = rng.choice(list(edits(old).items()))
        outcome = rng.choice([[*old, REPLY, INPUT], rng.choice(outcomes)]) if old else [INPUT]
        new = [item if isinstance(item, Message) else written(item) for item in outcome]
        sent = send(new, api, ledger, step)
        ledger = json.loads(json.dumps(ledger))

        everything = [text for texts in sent for text in texts]
        assert len(set(everything)) == len(everything)
        assert sent[-1][-1] == f"v{step}"
        for message, texts in zip(new, sent, strict=True):
            assert sum(text.startswith("s") for text in texts) == message.is_users
            assert all(owners.setdefault(text, message.content) == message.content for text in texts)

        if len(readings(old, new)) == 1:
            decided += 1
            for message, texts in zip(new, sent, strict=True):
                kept = [text for text in texts if text[1:].partition(".")[0] != str(step)]
                assert kept == message.texts, f"seed {seed}, step {step}: {name}"
        for message, texts in zip(new, sent, strict=True):
            message.texts = texts
        assert send(new, api, dict(ledger), step) == sent
        old = new
    return decided


@pytest.mark.parametrize("api", APIS)
def test_texts_stay_with_their_messages(api):
    seeds = range(APIS.index(api) * 20, (APIS.index(api) + 1) * 20)
    assert sum(run(api, seed) for seed in seeds) > len(seeds) * STEPS / 4
