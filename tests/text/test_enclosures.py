"""A call of any dialect stays text in any enclosure, and runs at the end of the same prose."""

import random

import pytest
from custom_dialects import random_custom, random_renaming
from driving import TOOLS, decoded, random_split, streamed, summary
from enclosures import SENTENCES, enclosed, prose
from rendering import DIALECTS

from llm_hygiene import Hygiene

CALLS = [("get_weather", {"city": "Oslo", "days": 2})]
# These count only as the whole answer.
WHOLE_ANSWERS = {"json", "python", "gemini-tool-code", "functionary-first"}


def turn_at_any_split(hygiene, text, rng):
    turn = hygiene.clean(text)
    for pieces in (list(text), random_split(text, rng)):
        assert streamed(hygiene.stream(), pieces) == summary(turn), pieces
    return turn


def check(hygiene, call, rng, runs_after_prose=True):
    languages = rng.sample(list(SENTENCES), 3)
    for language in languages:
        for inside in enclosed(call, rng, language):
            text = prose(rng, language) + inside + rng.choice(["", prose(rng, rng.choice(languages))])
            turn = turn_at_any_split(hygiene, text, rng)
            assert (turn.outcome, turn.text, turn.removed) == ("answer", text, []), text
            if runs_after_prose and rng.random() < 0.3:
                assert decoded(turn_at_any_split(hygiene, f"{text}\n\n{call}", rng).calls) == CALLS, text
    for language in SENTENCES if runs_after_prose else []:
        text = prose(rng, language)
        turn = turn_at_any_split(hygiene, f"{text}\n{call}", rng)
        assert (decoded(turn.calls), turn.text) == (CALLS, text), text


@pytest.mark.parametrize("name", DIALECTS)
def test_built_in_dialects(name):
    call = DIALECTS[name].render(CALLS).removeprefix("Checking.\n")
    check(Hygiene(TOOLS), call, random.Random(name), name not in WHOLE_ANSWERS)


@pytest.mark.parametrize("seed", range(30))
def test_renamed_dialects(seed):
    rng = random.Random(seed)
    check(Hygiene(TOOLS), random_renaming(rng).render(CALLS), rng)


@pytest.mark.parametrize("seed", range(30))
def test_custom_dialects(seed):
    rng = random.Random(seed)
    written, dialect = random_custom(rng)
    check(Hygiene(TOOLS, dialects=[dialect]), written.render(CALLS), rng)
