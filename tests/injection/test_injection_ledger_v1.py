"""Ledgers of version 1. Release 0.1.0 wrote each step of the fixture: what it sent, and its ledger after."""

import copy
import json
from pathlib import Path

import pytest
from provider_requests import RESPONSES, assistant, messages_of, request, texts_of, user

from llm_hygiene import inject, injecting
from llm_hygiene._injection_hook import injected_request

RUNS = json.loads(Path(__file__).with_name("ledgers_v1.json").read_text(encoding="utf-8"))
STEPS = [(name, number) for name, steps in RUNS.items() for number in range(len(steps))]


def step_of(name, number):
    return name.partition(",")[0], copy.deepcopy(RUNS[name][number])


def unmarked(messages):
    return json.dumps(messages).replace(', "cache_control": {"type": "ephemeral"}', "")


@pytest.mark.parametrize(("name", "number"), STEPS)
def test_a_retry_sends_the_same_bytes_before_and_after_the_upgrade(name, number):
    api, step = step_of(name, number)
    ledger = step["ledger"]
    for _ in range(2):
        sent = inject(step["request"], api=api, stable="new", volatile=step["volatile"], ledger=ledger)
        assert json.dumps(sent) == json.dumps(step["sent"])
        assert ledger["version"] == 2
        ledger = json.loads(json.dumps(ledger))


@pytest.mark.parametrize(("name", "number"), STEPS)
def test_each_step_places_the_texts_that_it_placed_then(name, number):
    api, step = step_of(name, number)
    ledger = step_of(name, number - 1)[1]["ledger"] if number else {}
    # Only new text for another model than Claude has moved, into the tool's result.
    body = step["request"] | {"model": "claude-opus-5"}
    sent = inject(body, api=api, stable=step["stable"], volatile=step["volatile"], ledger=ledger)
    assert texts_of(sent) == texts_of(step["sent"])


@pytest.mark.parametrize("name", [name for name in RUNS if "stored" not in name])
@pytest.mark.parametrize("has_request_in_between", [False, True])
def test_the_conversation_goes_on_from_the_same_bytes(name, has_request_in_between):
    api, step = step_of(name, -1)
    ledger, body = step["ledger"], step["request"]
    if has_request_in_between:
        with injecting(ledger=ledger):
            injected_request(request(api, [user("Name this chat.")]), api)
        ledger = json.loads(json.dumps(ledger))
    messages_of(body).extend([assistant("later"), user("more")])
    sent = inject(body, api=api, volatile="new", ledger=ledger, keep_strings=True)
    assert unmarked(messages_of(sent)[:-2]) == unmarked(messages_of(step["sent"]))
    assert messages_of(sent)[-1] == user("more\n\nnew")


def test_a_late_retry_leaves_the_old_ledger_whole():
    name = f"{RESPONSES}, tools and images, gpt-5.6"
    (_, first), (_, last) = step_of(name, 0), step_of(name, -1)
    assert inject(first["request"], api=RESPONSES, volatile="A", ledger=last["ledger"]) == first["sent"]
    assert last["ledger"] == RUNS[name][-1]["ledger"]
