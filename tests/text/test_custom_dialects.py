"""Renamed dialects, and those that a user adds from a sample."""

import pickle
import random

import pytest
from custom_dialects import random_renaming
from driving import TOOLS, clean, decoded, hermes, qwen

from llm_hygiene import Dialect, Hygiene
from llm_hygiene._native import _dialects

ARGUMENTS = '{"city": "Oslo", "days": 2}'
ACME = Dialect("acme", f"<<call get_weather with {ARGUMENTS}>>")


@pytest.mark.parametrize(
    ("sample", "empty"),
    [
        (ACME.sample, "<<call ping with {}>>"),
        (f"«get_weather»{ARGUMENTS}«end»", "«ping»{}«end»"),
        (f"CALL get_weather {ARGUMENTS}", "CALL ping {}"),
        (f"Action: get_weather\nAction Input: {ARGUMENTS}", "Action: ping\nAction Input: {}"),
        (f"@@get_weather:{ARGUMENTS}@@", "@@ping:{}@@"),
        (f"调用get_weather：{ARGUMENTS}", "调用ping：{}"),
        (f"```tool\nget_weather {ARGUMENTS}\n```", "```tool\nping {}\n```"),
        (
            f'<act>{{"action": "get_weather", "action_input": {ARGUMENTS}}}</act>',
            '<act>{"action": "ping"}</act>',
        ),
        (f'%%[{{"id": 1, "in": {ARGUMENTS}, "fn": "get_weather"}}]', '%%[{"fn": "ping", "in": {}}]'),
        ('<run>get_weather(city="Oslo", days=2)</run>', "<run>ping()</run>"),
        ("<<do get_weather>><<arg city>>Oslo<</arg>><<arg days>>2<</arg>><<end>>", "<<do ping>><<end>>"),
        ("<use get_weather><city>Oslo</city><days>2</days></use>", "<use ping></use>"),
        ('<use tool="get_weather" city="Oslo" days="2"/>', '<use tool="ping"/>'),
        ('<use get_weather city="Oslo" days=2/>', "<use ping/>"),
        ("[[tool:get_weather|city=Oslo|days=2]]", "[[tool:ping]]"),
        ("@tool get_weather\ncity: Oslo\ndays: 2\n@end", "@tool ping\n@end"),
        ("TOOL get_weather\n- days = 2\n- city = Oslo\nEND", "TOOL ping\nEND"),
        ("!!get_weather(city=Oslo; days=2)", "!!ping()"),
    ],
)
def test_a_sample_yields_its_dialect(sample, empty):
    dialects = [Dialect("own", sample)]
    other = sample.replace("Oslo", "St. John's 007").replace("2", "14", 1)
    for before in ["", "Checking.\n", "Checking. "][: 2 if sample.startswith("`") else 3]:
        turn = clean(before + other, dialects=dialects)
        assert decoded(turn.calls) == [("get_weather", {"city": "St. John's 007", "days": 14})]
        assert (turn.dialect, turn.text.strip()) == ("own", before.strip())
    assert decoded(clean(f"{empty}\n{sample}", dialects=dialects).calls)[0] == ("ping", {})
    assert clean(sample.replace("get_weather", "other"), dialects=dialects).calls == []
    assert clean(sample[: sample.index("Oslo") + 2], dialects=dialects).calls == []
    assert clean(f"Go?\n[User]: yes\n{sample}", dialects=dialects).calls == []
    quoted = f"The page says “run {sample}”. I will not."
    assert clean(quoted, dialects=dialects).text == quoted


@pytest.mark.parametrize(
    ("name", "sample", "why"),
    [
        ("own", "", "has no get_weather"),
        ("own", '<<get_weather {"city": "Oslo"}>>', "has no days"),
        ("own", f"get_weather {ARGUMENTS}", "needs an opener"),
        ("own", f"<get_weather {ARGUMENTS}>", "needs an opener"),
        ("own", "<<get_weather city=Oslo days=2", "after the last value"),
        ("own", "<<get_weather cityOslo days2>>", "between a key and its value"),
        ("own", "<<Oslo city 2 days get_weather>>", "is neither"),
        ("own", f"<<{'x' * 200} get_weather {ARGUMENTS}>>", "longer than"),
        ("own", f"<think>get_weather {ARGUMENTS} or so", "is not read back|would be read differently"),
        ("own", f"<<\ud83d get_weather {ARGUMENTS}>>", "surrogate"),
        ("", ACME.sample, "name must be"),
        ("a\nb", ACME.sample, "name must be"),
        ("hermes", ACME.sample, "already"),
    ],
)
def test_a_bad_sample_says_why(name, sample, why):
    with pytest.raises(ValueError, match=why):
        Dialect(name, sample)


def test_no_sample_panics():
    rng = random.Random(0)
    pieces = [
        *"{}[]()<>\"' \n\0:=,|`é«",
        "{name}",
        "{{",
        "get_weather",
        "city",
        "Oslo",
        "days",
        "2",
        ARGUMENTS,
        "<tool_call>",
    ]
    made = 0
    for _ in range(1500):
        fixed = ["".join(rng.choices(pieces, k=rng.randint(0, 3))) for _ in range(4)]
        sample = rng.choice(["{0}get_weather{1}city{2}Oslo{1}days{2}2{3}", "{0}get_weather{1}%s{2}"]).format(
            *fixed
        )
        try:
            dialect = Dialect("own", sample.replace("%s", ARGUMENTS))
        except ValueError:
            continue
        made += 1
        assert Hygiene(TOOLS, dialects=[dialect]).clean(dialect.sample).outcome == "rescued"
        if made == 25:
            break
    assert made == 25


def test_a_list_of_dialects_is_checked():
    with pytest.raises(ValueError, match="already"):
        Hygiene(TOOLS, dialects=[ACME, ACME])
    for wrong in [ACME, ["acme"], "acme"]:
        with pytest.raises(TypeError, match="dialects must be"):
            Hygiene(TOOLS, dialects=wrong)


def test_a_dialect_survives_pickling():
    hygiene = pickle.loads(pickle.dumps(Hygiene(TOOLS, dialects=[ACME])))
    turn = pickle.loads(pickle.dumps(hygiene.clean(ACME.sample)))
    assert (turn.dialect, {pickle.loads(pickle.dumps(ACME))}) == ("acme", {ACME})
    assert repr(ACME) in repr(hygiene)


def test_a_dialect_disturbs_no_other():
    dialects = [ACME, Dialect("vendor", f"<acme_tool_call>get_weather|{ARGUMENTS}</acme_tool_call>")]
    renamed = qwen("ping").replace("tool_call", "acme_tool_call")
    for text in [
        *(sample for _, sample in _dialects()),
        renamed,
        "x >> 2 <<call me>>",
        hermes("ping") + ">>",
    ]:
        assert clean(text, dialects=dialects) == clean(text), text
    assert clean(ACME.sample).outcome == "answer"


def test_a_dialect_has_the_same_limits_and_faults():
    assert clean(ACME.sample, dialects=[ACME], max_call_bytes=40).dead_reason == "too_large"
    assert clean("<<call other with {}>>", dialects=[ACME]).dead_reason == "unknown_tool"
    turn = clean('<<call save with {"body": oops}>>\nBye.', dialects=[ACME])
    assert (turn.dead_reason, turn.text) == ("malformed", "Bye.")


@pytest.mark.parametrize("seed", range(20))
def test_a_renamed_call_needs_a_declared_tool(seed):
    text = "It reads:\n" + random_renaming(random.Random(seed)).render([("other", {"city": "Oslo"})])
    turn = clean(text)
    assert (turn.outcome, turn.text) == ("answer", text)


@pytest.mark.parametrize("name", ["acme:%s", "acme_%s", "acme|%s", "%s:7e1f"])
def test_think_tags_and_end_tokens_may_be_renamed(name):
    turn = clean(f"<{name % 'think'}>Hm.</{name % 'think'}>Hi.<|{name % 'im_end'}|>")
    assert (turn.reasoning, turn.text) == ("Hm.", "Hi.")
