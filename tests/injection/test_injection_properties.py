"""The rules of cache-safe injection, over seeded growing conversations."""

import copy
import json
import random

import pytest
from provider_requests import (
    ANTHROPIC,
    APIS,
    added,
    blocks_of,
    growing_conversation,
    marked,
    messages_of,
    rendered,
    request,
    text,
    texts_of,
    user,
)
from provider_rules import REQUEST_TYPES, assert_valid, fits

from llm_hygiene.injection import find_cache_break, inject

pytestmark = pytest.mark.parametrize("api", APIS)
SEEDS = range(20)


def stable(message):
    return f"<stable {len(blocks_of(message, ANTHROPIC))}>"


def without(lines, *needles):
    return [line for line in lines if not any(needle in line for needle in needles)]


def less_prefill(body):
    messages = messages_of(body)
    key = "input" if "input" in body else "messages"
    return {**body, key: messages[:-1]} if messages[-1].get("role") == "assistant" else body


def checked_inject(body, api, **options):
    untouched = copy.deepcopy(body)
    result = inject(body, api=api, stable=stable, **options)
    assert body == untouched
    assert_valid(result, api)
    assert len(messages_of(result)) == len(messages_of(body))
    assert without(rendered(result, api), "<stable", "<volatile") == rendered(body, api)
    for original, injected in zip(messages_of(body), messages_of(result), strict=True):
        is_users = original.get("role") == "user" and blocks_of(original, api)[-1]["type"] != "tool_result"
        assert json.dumps(injected).count("<stable") == is_users
    return result


def test_the_type_check_refuses_tags(api):
    assert fits(request(api, [user([text("hi", api)])]), REQUEST_TYPES[api])
    assert not fits(request(api, [user([text("hi", api, synthetic=True)])]), REQUEST_TYPES[api])


@pytest.mark.parametrize("seed", SEEDS)
def test_one_volatile_tail_follows_a_stable_prefix(api, seed):
    prefix = []
    for turn, body in enumerate(growing_conversation(api, random.Random(seed), thinking=False)):
        volatile = f"<volatile {turn}>"
        result = checked_inject(body, api, volatile=volatile)
        assert json.dumps(result) == json.dumps(inject(body, api=api, stable=stable, volatile=volatile))

        *lines, last = rendered(less_prefill(result), api)
        assert last == json.dumps(added(volatile, api))
        assert json.dumps(result).count("<volatile") == 1
        assert lines[: len(prefix)] == prefix
        prefix = lines

        history = messages_of(less_prefill(result))
        tail = (len(history) - 1, len(blocks_of(history[-1], api)) - 1)
        assert "cache_control" not in result
        assert all(marker < tail for marker in marked(result))
        assert bool(marked(result)) == (body["model"] != "gpt-4.1")


@pytest.mark.parametrize("seed", SEEDS)
def test_with_a_ledger_every_request_extends_the_last(api, seed):
    rng = random.Random(seed)
    ledger, previous, changes = {}, None, []
    for body in growing_conversation(api, rng, thinking=seed % 2):
        volatile = f"<volatile {rng.randrange(3)}>"
        if changes[-1:] != [volatile]:
            changes.append(volatile)
        result = checked_inject(body, api, volatile=volatile, ledger=ledger)
        assert [value for texts in texts_of(result) for value in texts if "<volatile" in value] == changes

        ledger = json.loads(json.dumps(ledger))
        before_retry = copy.deepcopy(ledger)
        assert inject(body, api=api, stable=stable, volatile=volatile, ledger=ledger) == result
        assert ledger == before_retry

        if previous:
            prefix = rendered(less_prefill(previous), api)
            assert rendered(result, api)[: len(prefix)] == prefix
            assert find_cache_break(less_prefill(previous), result, api=api) is None
        previous = result


@pytest.mark.parametrize("seed", SEEDS)
def test_a_ledger_survives_any_removal_of_turns(api, seed):
    rng = random.Random(seed)
    ledger = {}
    for turn, body in enumerate(growing_conversation(api, rng, thinking=False)):
        messages = messages_of(body)
        replies = [index for index, message in enumerate(messages) if message.get("role") == "assistant"]
        if len(replies) > 1 and rng.random() < 0.5:
            start, end = sorted(rng.sample(replies, 2))
            del messages[start:end]
        volatile = f"<volatile {turn // 2}>"
        result = checked_inject(body, api, volatile=volatile, ledger=ledger)
        assert [value for texts in texts_of(result) for value in texts if "<volatile" in value][
            -1
        ] == volatile
        assert inject(body, api=api, stable=stable, volatile=volatile, ledger=ledger) == result


def damage(value, rng):
    """Replace or remove one value somewhere inside `value`."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if value[key] and isinstance(value[key], dict | list) and rng.random() < 0.8:
        damage(value[key], rng)
    elif rng.random() < 0.2:
        del value[key]
    else:
        value[key] = rng.choice([None, 7, True, "", "x", [], {}, [None], ["x"], [{}], {"type": []}])


def test_a_damaged_request_works_or_names_its_fault(api):
    rng = random.Random(0)
    errors = []
    for _ in range(100):
        for body in list(growing_conversation(api, rng, thinking=False))[:5]:
            damaged = json.loads(json.dumps(body))
            damage(damaged, rng)
            try:
                inject(damaged, api=api, stable="s", volatile="v")
                inject(damaged, api=api, stable="s", volatile="v", ledger={})
                find_cache_break(body, damaged, api=api)
                assert find_cache_break(damaged, damaged, api=api) is None
            except ValueError as error:
                errors.append(str(error))
    assert errors
    assert all(error.startswith(("messages", "input")) for error in errors)
