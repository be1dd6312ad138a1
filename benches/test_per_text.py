"""Whole texts."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

import pytest

import llm_hygiene
from corpus import DIALECTS, MARKUP, TOOLS, call, prose
from llm_hygiene import Hygiene
from measure import Row, Side
from parsers import Ours, Vllm, check, whole
from real_texts import SOURCES

LEAST_ON_REAL_TEXT = 0.7
WORDED = Path(__file__).parents[1] / "tests/text/wording/made-unseen.txt"


def race_whole(race, label, sample, peer=None, target=None):
    sides = whole(Ours(), sample), peer and whole(peer, sample)
    race(f"`Hygiene.clean`: {label}", *sides, target=target, per="text")


@pytest.mark.parametrize("ending", ["", " and a call", " and an end token"])
@pytest.mark.parametrize("size", ["2KB", "20KB", "200KB"])
@pytest.mark.parametrize("kind", SOURCES)
def test_clean_real_vllm(race, kind, size, ending):
    ours = MARKUP[ending](prose(kind, size))
    # The peer leaves an end token in the text.
    theirs = ours if ours.calls else replace(ours, shown=ours.text)
    sides = whole(Ours(), ours), whole(Vllm(), theirs)
    race(f"`Hygiene.clean`: {kind}, {size}{ending}", *sides, target=LEAST_ON_REAL_TEXT, per="text")


def test_clean_real_vllm_mean(record, recorded):
    rows = [row for row in recorded if row.target == LEAST_ON_REAL_TEXT]
    if not rows:
        pytest.skip("no real text was timed")
    ours, theirs = geometric_mean(row.ours for row in rows), geometric_mean(row.peer for row in rows)
    work = f"`Hygiene.clean`: the geometric mean of these {len(rows)}"
    record(Row(work, "ns/text", ours, Vllm.name, theirs, target=2))


@pytest.mark.parametrize(
    ("kind", "size"), [("english", "100B"), ("english", "200KB"), ("english", "10MB"), ("chinese", "200KB")]
)
def test_clean_prose_vllm(race, kind, size):
    race_whole(race, f"{kind}, {size}", prose(kind, size), Vllm(), target=2)


@pytest.mark.parametrize("size", ["100B", "100KB"])
@pytest.mark.parametrize("dialect", ["kimi", "dsml"])
def test_clean_call_vllm(race, dialect, size):
    race_whole(race, f"{dialect} call, {size}", call(dialect, size), Vllm(dialect), target=2)


@pytest.mark.parametrize("kind", SOURCES)
def test_clean_reasoning(race, kind):
    race_whole(race, f"{kind}, 20KB in a think block", MARKUP[" in a think block"](prose(kind, "20KB")))


def test_clean_worded_vllm(race):
    """Short turns that all differ, so the sentences around each call are new. They have no target."""
    small, lines = call("kimi", "100B").text, WORDED.read_text("utf-8").splitlines()
    texts = [line.replace("⏎", "\n").replace("CALL", small) for line in lines]
    assert all(Ours().whole(text)[1] for text in texts)
    sides = (
        Side(parser.name, lambda texts, parser=parser: [*map(parser.whole, texts)], lambda: texts, len(texts))
        for parser in (Ours(), Vllm())
    )
    race(f"`Hygiene.clean`: {len(texts)} short turns with words around their calls", *sides, per="text")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_clean_codec(race, dialect):
    race_whole(race, f"{dialect} call, 200KB", call(dialect, "200KB"))


def test_setup_vllm(race):
    def tools_of_a_new_request():
        return json.loads(json.dumps(TOOLS))

    ours = Side(Ours.name, lambda tools: Hygiene(tools).stream(), tools_of_a_new_request)
    theirs = Side(Vllm.name, Vllm().build, tools_of_a_new_request)
    race(f"`Hygiene` of {len(TOOLS)} tools and its first stream", ours, theirs, target=4, per="request")


@pytest.mark.benchmark(timer=time.perf_counter)
@pytest.mark.parametrize("label", ["english", "kimi call"])
def test_two_threads(race, label):
    sample, parser = prose(label, "1MB") if label == "english" else call("kimi", "1MB"), Ours()
    check(parser.name, parser.whole(sample.text), sample)
    share = [sample.text] * 50

    def clean_all(texts):
        for text in texts:
            parser.hygiene.clean(text)

    with ThreadPoolExecutor(2) as two, ThreadPoolExecutor(1) as one:
        sides = (
            Side(
                name,
                lambda pool: [*pool.map(clean_all, [share, share])],
                lambda pool=pool: pool,
                2 * len(share),
            )
            for name, pool in (("two threads", two), ("one thread", one))
        )
        race(f"`Hygiene.clean` in two threads: {label}, 1MB", *sides, target=1.5, per="text")


@pytest.mark.parametrize("name", ["sanitize_assistant_text", "streaming_safe_sanitize"])
def test_sanitize(race, name):
    function, text = getattr(llm_hygiene, name), prose("english", "10KB").text
    assert function(f"{text}\n\n[User]: Thanks!") == text
    race(f"`{name}`: english, 10KB", Side(name, function, lambda: text), per="text")


@pytest.mark.parametrize(
    "name", ["starts_with_dialect_marker", "could_become_dialect_marker", "contains_dialect_marker"]
)
def test_predicate(race, name):
    function, text = getattr(llm_hygiene, name), prose("english", "10KB").text
    assert function(text) is False
    race(f"`{name}`: english, 10KB", Side(name, function, lambda: text), per="text")


@pytest.mark.parametrize("size", ["100B", "100KB"])
def test_rescue(race, size):
    sample, names = call("kimi", size), {tool["function"]["name"] for tool in TOOLS}
    side = Side("rescue", lambda text: llm_hygiene.rescue_inline_tool_calls(text, names), lambda: sample.text)
    result = side.run(sample.text)
    check(side.name, ([result.clean_text], [(each.name, each.arguments) for each in result.calls]), sample)
    race(f"`rescue_inline_tool_calls`: kimi call, {size}", side, per="text")
