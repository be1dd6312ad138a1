"""The seven helpers for `{"info": ..., "parts": [...]}` messages."""

import copy
import json
import random

import pytest

from llm_hygiene.injection import (
    TaggedSyntheticPartSpec,
    append_tagged_synthetic_part,
    append_trailing_volatile_message,
    create_tagged_synthetic_part,
    has_tagged_part,
    is_tagged_part,
    is_volatile_tagged_message,
    strip_tagged_content,
)

FOREIGN = [None, 7, "text", [], {}, {"parts": None}, {"parts": "text"}]
PLAIN = {"type": "text", "text": "hello"}


def tagged(key):
    return create_tagged_synthetic_part(TaggedSyntheticPartSpec("injected", key))


def message(*parts, role="user"):
    return {"info": {"role": role}, "parts": list(parts)}


def test_the_tag_overrides_extra_metadata_without_changing_it():
    extra = {"board": False, "source": "jobs"}
    part = create_tagged_synthetic_part(TaggedSyntheticPartSpec("t", "board", extra))
    assert part == {
        "type": "text",
        "synthetic": True,
        "text": "t",
        "metadata": {"board": True, "source": "jobs"},
    }
    assert extra["board"] is False


@pytest.mark.parametrize(
    "part",
    [
        *FOREIGN,
        PLAIN,
        tagged("other"),
        {**tagged("board"), "synthetic": False},
        {**tagged("board"), "metadata": {"board": 1}},
        {**tagged("board"), "metadata": None},
    ],
)
def test_a_tagged_part_is_synthetic_and_has_the_key(part):
    assert not is_tagged_part(part, "board")
    assert not has_tagged_part(message(part), "board")
    assert has_tagged_part(message(part, tagged("board")), "board")
    assert not is_volatile_tagged_message(message(part, tagged("board")), "board")


@pytest.mark.parametrize("item", [*FOREIGN, message()])
def test_foreign_and_empty_messages_are_kept_and_not_volatile(item):
    messages = [copy.deepcopy(item), message(tagged("board"))]
    strip_tagged_content(messages, "board")
    assert messages == [item]
    assert not is_volatile_tagged_message(item, "board")
    assert not has_tagged_part(item, "board")


def test_strip_works_in_place_and_leaves_other_tags():
    mixed = message(PLAIN, tagged("board"), None, tagged("other"))
    messages = [message(tagged("board"), tagged("board")), mixed]
    strip_tagged_content(messages, "board")
    assert messages == [message(PLAIN, None, tagged("other"))]
    assert messages[0] is mixed


def transform(messages, board):
    strip_tagged_content(messages, "board")
    for item in messages:
        if item["info"]["role"] == "user" and not has_tagged_part(item, "reminder"):
            append_tagged_synthetic_part(item, TaggedSyntheticPartSpec("Be brief.", "reminder"))
    append_trailing_volatile_message(messages, {"role": "user"}, TaggedSyntheticPartSpec(board, "board"))
    return messages


@pytest.mark.parametrize("seed", range(20))
def test_a_growing_conversation_keeps_its_prefix_and_one_tail(seed):
    rng = random.Random(seed)
    parts = [PLAIN, {"type": "tool", "id": "x"}, {"type": "file", "url": "a.png"}, {"type": "reasoning"}]
    history, prefix = [], []
    for turn in range(12):
        for role in rng.choices(["user", "assistant"], k=rng.randint(1, 3)):
            history.append(message(*rng.choices(parts, k=rng.randint(0, 3)), role=role))
        sent = transform(copy.deepcopy(history), f"turn {turn}")
        assert transform(copy.deepcopy(sent), f"turn {turn}") == sent
        assert [is_volatile_tagged_message(item, "board") for item in sent] == [False] * len(history) + [True]
        assert json.dumps(sent[: len(prefix)]) == json.dumps(prefix)
        prefix = sent[:-1]
        for original, injected in zip(history, prefix, strict=True):
            assert [part for part in injected["parts"] if not is_tagged_part(part, "reminder")] == original[
                "parts"
            ]
