"""Streaming text."""

import json
from dataclasses import replace

import pytest

import llm_hygiene
from corpus import DIALECTS, PROSE_KINDS, SIZES, TOOLS, call, call_writing, code, cut, prose, unread
from llm_hygiene import Hygiene, _native
from measure import Side, time_each
from parsers import Ours, Sglang, Transformers, Vllm, check, streaming

HYGIENE = Hygiene(TOOLS)


def steps_of(deltas):
    """Times every feed, and then the finish, where held work could hide."""

    def time_steps():
        stream = HYGIENE.stream()
        return time_each(stream.feed, [*map(unread, deltas)]) + time_each(type(stream).finish, [stream])

    return time_steps


def feeding(deltas, open_stream=HYGIENE.stream, name="llm_hygiene"):
    """A side that does nothing but feed, for comparisons with ourselves and with an empty method."""

    def run(deltas):
        stream = open_stream()
        for delta in deltas:
            stream.feed(delta)
        return stream.finish()

    return Side(name, run, lambda: deltas, len(deltas))


def race_streams(race, label, sample, peer=None, target=None):
    ours, theirs = streaming(Ours(), sample), peer and streaming(peer, sample)
    steps = steps_of(cut(sample.text))
    race(f"`Stream.feed`: {label}", ours, theirs, target=target, per="delta", time_steps=steps)


@pytest.mark.parametrize("kind", PROSE_KINDS)
def test_feed_prose_vllm(race, kind):
    race_streams(race, f"{kind}, 100KB", prose(kind, "100KB"), Vllm(), target=10)


@pytest.mark.parametrize(("dialect", "size"), [("kimi", "10KB"), ("kimi", "100KB"), ("dsml", "100KB")])
def test_feed_call_vllm(race, dialect, size):
    race_streams(race, f"{dialect} call, {size}", call(dialect, size), Vllm(dialect), target=10)


@pytest.mark.parametrize("dialect", ["kimi", "dsml"])
def test_feed_small_call_vllm(race, dialect):
    sides = (replace(streaming(parser, call(dialect, "100B")), units=1) for parser in (Ours(), Vllm(dialect)))
    race(f"`stream()` to `finish()`: {dialect} call, 100B", *sides, target=4, per="turn")


@pytest.mark.parametrize("peer", [Sglang, Transformers])
def test_feed_prose_python_peers(race, peer):
    race_streams(race, "english, 100KB", prose("english", "100KB"), peer(), target=25)


@pytest.mark.parametrize("peer", [Sglang, Transformers])
def test_feed_call_python_peers(race, peer):
    race_streams(race, f"{peer.dialect} call, 10KB", call(peer.dialect, "10KB"), peer(), target=25)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_feed_codec(race, dialect):
    race_streams(race, f"{dialect} call, 200KB", call(dialect, "200KB"))


def test_feed_reasoning(race):
    thought = prose("reasoning", "100KB").text
    deltas = cut(f"<think>{thought}</think>They never meet.")

    def run(deltas):
        stream, shown, reasoning = HYGIENE.stream(), [], []
        for delta in deltas:
            shown.append(stream.feed(delta))
            reasoning.append(stream.take_reasoning())
        turn = stream.finish()
        return [*shown, turn.text], [*reasoning, turn.reasoning]

    assert ["".join(pieces).strip() for pieces in run(deltas)] == ["They never meet.", thought.strip()]
    race(
        "`feed` and `take_reasoning`: reasoning, 100KB",
        Side("", run, lambda: deltas, len(deltas)),
        per="delta",
    )


def test_sanitize_stream(race):
    side = feeding(cut(prose("english", "100KB").text), llm_hygiene.sanitize_stream)
    assert not side.run(side.make()).removed
    race("`sanitize_stream`: english, 100KB", side, per="delta")


def test_feed_empty_method(race):
    deltas = cut(prose("english", "100KB").text)

    def run(deltas):
        baseline = _native._Baseline()
        for _ in deltas:
            baseline.noop()

    empty = Side("an empty PyO3 method", run, lambda: deltas, len(deltas))
    race("`Stream.feed`: english, 100KB", feeding(deltas), empty, target=1 / 2, per="delta")


def repeated_prose(times):
    kilobyte = prose("english", "1KB")
    return replace(kilobyte, text=kilobyte.text * times, shown=kilobyte.text * times), cut(
        kilobyte.text
    ) * times


def repeated_call(times):
    kilobyte = code(SIZES["1KB"])
    head, tail = call_writing("CONTENT", "kimi").text.split("CONTENT")
    deltas = cut(head) + cut(json.dumps(kilobyte)[1:-1]) * times + cut(tail)
    return call_writing(kilobyte * times, "kimi"), deltas


@pytest.mark.parametrize(
    ("label", "repeated", "size", "target"),
    [
        pytest.param("english", repeated_prose, "1MB", 1, id="english-1MB"),
        pytest.param("english", repeated_prose, "10MB", 1 / 1.3, id="english-10MB"),
        pytest.param("kimi call", repeated_call, "10MB", 1 / 1.3, id="kimi-10MB"),
    ],
)
def test_feed_growth(race, label, repeated, size, target):
    """Both sides see the same kilobyte of deltas, so only the length of the turn differs."""
    sample, deltas = repeated(SIZES[size] // SIZES["1KB"])
    check("llm_hygiene", Ours().stream(HYGIENE, deltas, keep=True), sample)
    short = feeding(repeated(1)[1], name="itself at 1KB")
    work = f"`Stream.feed`: {label}, {size}"
    race(work, feeding(deltas), short, target=target, per="delta", time_steps=steps_of(deltas))
