"""Wire filters."""

import orjson
import pytest

import traffic
from corpus import call, cut, prose
from llm_hygiene import wire
from measure import Side, time_each

pytestmark = pytest.mark.parametrize("api", traffic.APIS)
ORJSON = "an orjson round trip"


def race_events(race, api, label, sample, target=None):
    request = traffic.request(api)
    before, events, after = traffic.events(api, cut(sample.text))

    sse = wire.StreamFilter(request, api=api)
    sent = b"".join([*map(sse.feed, before + events + after), sse.finish()])
    assert traffic.text_of(api, sent) == sample.shown
    assert [(each.name, orjson.loads(each.arguments)) for each in sse.turn.calls] == sample.calls

    def opened():
        sse = wire.StreamFilter(request, api=api)
        sse.feed(b"".join(before))
        return sse

    def filter_events(sse):
        for event in events:
            sse.feed(event)

    def round_trips(payloads):
        for payload in payloads:
            orjson.dumps(orjson.loads(payload))

    payloads = [*map(traffic.payload, events)]
    race(
        f"`StreamFilter.feed`: {api}, {label}",
        Side("llm_hygiene", filter_events, opened, len(events)),
        Side(ORJSON, round_trips, lambda: payloads, len(events)),
        target=target,
        per="event",
        time_steps=lambda: time_each(opened().feed, events),
    )


@pytest.mark.parametrize("kind", ["english", "chinese"])
def test_sse_prose(race, api, kind):
    race_events(race, api, kind, prose(kind, "10KB"), target=5)


def test_sse_call(race, api):
    race_events(race, api, "kimi call", call("kimi", "10KB"))


def test_sse_setup(race, api):
    request = orjson.dumps(traffic.request(api))
    side = Side("llm_hygiene", lambda request: wire.StreamFilter(request, api=api), lambda: request)
    race(f"`StreamFilter` of a request with 20 tools: {api}", side, per="request")


@pytest.mark.parametrize("label", ["english", "kimi call"])
def test_clean_response(race, api, label):
    sample = prose(label, "10KB") if label == "english" else call("kimi", "10KB")
    request, response = orjson.dumps(traffic.request(api)), orjson.dumps(traffic.response(api, sample.text))
    turns = []
    cleaned = wire.clean_response(request, response, api=api, on_turn=turns.append)
    assert (cleaned == response, len(turns[0].calls)) == (not sample.calls, len(sample.calls))
    side = Side(
        "llm_hygiene", lambda response: wire.clean_response(request, response, api=api), lambda: response
    )
    race(f"`clean_response`: {api}, {label}, 10KB", side, per="response")
