"""Wire filters."""

import json
import logging
from itertools import chain
from pathlib import Path

import orjson
import pytest

import shapes
import traffic
from corpus import MARKUP, call, cut, prose
from llm_hygiene import wire
from measure import Side, time_each
from real_texts import SOURCES

ORJSON = "an orjson round trip"
LIVE = Path(__file__).parents[1] / "tests/wire/live"

# What the deltas are, and what the turn must come to.
WORK = {
    "text": ("text", lambda: prose("english", "10KB").text, "answer"),
    "Chinese text": ("text", lambda: prose("chinese", "10KB").text, "answer"),
    "reasoning": ("reasoning", lambda: prose("english", "10KB").text, "answer"),
    "think text": ("text", lambda: "<think>" + prose("english", "10KB").text + "</think>Yes.", "answer"),
    "a native call": ("arguments", lambda: orjson.dumps(call("kimi", "10KB").calls[0][1]).decode(), "answer"),
    "a held call": ("text", lambda: call("kimi", "10KB").text, "rescued"),
}


def race_events(race, label, request, stream, outcome, target=4):
    def opened():
        sse = wire.StreamFilter(request, api=stream.api)
        sse.feed(b"".join(stream.before))
        return sse

    def filter_events(sse):
        for event in stream.events:
            sse.feed(event)

    def round_trips(payloads):
        for payload in payloads:
            orjson.dumps(orjson.loads(payload))

    filter_events(sse := opened())
    sse.finish()
    assert sse.turn.outcome == outcome
    race(
        f"`StreamFilter.feed`: {stream.api}, {label}",
        Side("llm_hygiene", filter_events, opened, len(stream.payloads)),
        Side(ORJSON, round_trips, lambda: stream.payloads, len(stream.payloads)),
        target=target,
        per="event",
        time_steps=lambda: time_each(opened().feed, stream.events),
    )


def race_work(race, make_stream, work, label="", target=4):
    kind, text, outcome = WORK[work]
    stream = make_stream(kind, cut(text()))
    race_events(race, work + label, traffic.request(stream.api), stream, outcome, target)


def has_work(api, work):
    """Ollama and Gemini send a call whole, and only two APIs have a field for think text."""
    if work == "think text":
        return api in ("openai-chat", "ollama")
    return work != "a native call" or api not in ("ollama", "gemini")


@pytest.mark.parametrize(
    ("api", "work"), [(api, work) for api in shapes.APIS for work in WORK if has_work(api, work)]
)
def test_events(race, api, work):
    race_work(race, shapes.APIS[api], work, target=8 if (api, work) == ("openai-chat", "text") else 4)


@pytest.mark.parametrize(
    ("server", "work"),
    [
        *((server, "text") for server in [*shapes.CHAT_SERVERS][1:-1]),
        ("OpenRouter", "reasoning"),
        ("SGLang", "think text"),
        ("vLLM with usage", "a native call"),
        ("a server that repeats names", "a native call"),
        ("llama.cpp with timings", "a held call"),
    ],
)
def test_servers(race, server, work):
    race_work(race, lambda *deltas: shapes.chat(*deltas, server), work, f", from {server}")


@pytest.mark.parametrize("choices", ["alternating", "together"])
def test_two_choices(race, choices):
    race_work(race, lambda *deltas: shapes.chat(*deltas, choices=choices), "text", f", two choices {choices}")


@pytest.mark.parametrize("api", ["openai-chat", "anthropic"])
def test_other_spellings(race, api):
    stream = shapes.APIS[api]("text", cut(prose("chinese", "10KB").text))
    payloads = [json.dumps(json.loads(payload), sort_keys=True).encode() for payload in stream.payloads]
    events = [*map(bytes.replace, stream.events, stream.payloads, payloads)]
    stream = stream._replace(events=events, payloads=payloads)
    race_events(race, "text with sorted keys, spaces and escapes", traffic.request(api), stream, "answer")


@pytest.mark.parametrize("reads", ["two in a read", "cut in half"])
@pytest.mark.parametrize("api", ["openai-chat", "anthropic"])
def test_other_reads(race, api, reads):
    """Halves have no target: they are two calls of ours, against one round trip of an event that is whole."""
    stream = shapes.APIS[api]("text", cut(prose("english", "10KB").text))
    if reads == "two in a read":
        events, target = [b"".join(stream.events[at : at + 2]) for at in range(0, len(stream.events), 2)], 4
    else:
        events = [half for it in stream.events for half in (it[: len(it) // 2], it[len(it) // 2 :])]
        target = None
    race_events(
        race, f"text, {reads}", traffic.request(api), stream._replace(events=events), "answer", target
    )


def test_long_deltas(race):
    """Gemini sends a sentence or two at a time."""
    text = prose("english", "10KB").text
    stream = shapes.gemini("text", [text[at : at + 120] for at in range(0, len(text), 120)])
    race_events(race, "text, 120 characters a delta", traffic.request("gemini"), stream, "answer")


def test_events_that_never_repeat(race):
    """Text and reasoning take turns, so each event is parsed in full. No server does this."""
    text, reasoning = (
        shapes.chat(kind, cut(prose("english", "10KB").text)) for kind in ("text", "reasoning")
    )
    events = [*chain(*zip(text.events, reasoning.events, strict=True))]
    stream = text._replace(events=events, payloads=[*map(traffic.payload, events)])
    race_events(race, "no event like the last", traffic.request(stream.api), stream, "answer", None)


@pytest.mark.parametrize("path", sorted(LIVE.glob("*.sse")), ids=lambda path: path.stem)
def test_recorded_streams(race, path, caplog):
    """Short streams from llama.cpp, whose first and last events weigh much. They have no target.

    A dead turn's line in the log is left out, since its cost is that of the handlers.
    """
    caplog.set_level(logging.ERROR, "llm_hygiene")
    api, request = path.stem.partition(".")[2], path.with_suffix(".request.json").read_bytes()
    events = [event + b"\n\n" for event in path.read_bytes().split(b"\n\n") if b"data: {" in event]
    stream = shapes.Stream(api, [], events, [*map(traffic.payload, events)])
    outcome = {"right-0": "answer", "forced-cut": "dead", "chatml-5": "dead"}.get(
        path.name.partition(".")[0], "rescued"
    )
    race_events(
        race,
        f"all {len(events)} events of the recorded `{path.name.partition('.')[0]}`",
        request,
        stream,
        outcome,
        None,
    )


@pytest.mark.parametrize("size", [12, 200])
@pytest.mark.parametrize("api", shapes.APIS)
def test_setup(race, api, size):
    request = orjson.dumps(traffic.request(api, prose("english", "2KB").text, size * 1000))
    race(
        f"`StreamFilter` of a request with 20 tools: {api}, {len(request) // 1000}KB",
        Side("llm_hygiene", lambda request: wire.StreamFilter(request, api=api), lambda: request),
        Side("`orjson.loads` of it", orjson.loads, lambda: request),
        target=2,
        per="request",
    )


@pytest.mark.parametrize(("label", "size"), [("english", "2KB"), ("english", "100KB"), ("kimi call", "2KB")])
@pytest.mark.parametrize("api", shapes.APIS)
def test_clean_response(race, api, label, size):
    race_response(
        race, api, f"{label}, {size}", prose(label, size) if label == "english" else call("kimi", size)
    )


@pytest.mark.parametrize("markup", ["", " and a call", " in a think block"])
@pytest.mark.parametrize("size", ["2KB", "100KB"])
@pytest.mark.parametrize("kind", SOURCES)
def test_clean_real_response(race, kind, size, markup):
    race_response(race, "openai-chat", f"{kind}, {size}{markup}", MARKUP[markup](prose(kind, size)))


def race_response(race, api, label, sample):
    request, response = orjson.dumps(traffic.request(api)), orjson.dumps(traffic.response(api, sample.text))
    turns = []
    cleaned = wire.clean_response(request, response, api=api, on_turn=turns.append)
    assert (cleaned == response, len(turns[0].calls)) == (sample.text == sample.shown, len(sample.calls))

    def read_and_write(response):
        orjson.loads(request)
        orjson.dumps(orjson.loads(response))

    race(
        f"`clean_response`: {api}, {label}",
        Side(
            "llm_hygiene", lambda response: wire.clean_response(request, response, api=api), lambda: response
        ),
        Side("orjson reading both and writing the response", read_and_write, lambda: response),
        target=2,
        per="response",
    )


@pytest.mark.parametrize("api", ["openai-chat", "bedrock"])
def test_decoded_events(race, api):
    stream = shapes.APIS[api]("text", cut(prose("english", "10KB").text))
    events = [*map(orjson.loads, stream.payloads)]
    events = [{"contentBlockDelta": event} for event in events] if api == "bedrock" else events

    def filter_events(filter):
        for event in events:
            filter.feed(event)

    side = Side(
        "llm_hygiene", filter_events, lambda: wire.EventFilter(traffic.request(api), api=api), len(events)
    )
    race(f"`EventFilter.feed`: {api}, text", side, per="event")
