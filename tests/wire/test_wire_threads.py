"""Other threads run while a large body is read."""

import json
import sys
import threading

import pytest
from wire_apis import CALL

from llm_hygiene import wire

LONG = "Sunny.\n" * 150_000


def lets_go(prepare):
    """Whether another thread gets to run during the function that `prepare` returns."""
    interval, may_start, has_run = sys.getswitchinterval(), threading.Event(), []
    # With so long an interval, the other thread runs only if the GIL is given up.
    sys.setswitchinterval(1000)
    try:
        for _ in range(200):
            work = prepare()
            thread = threading.Thread(target=lambda: has_run.append(may_start.wait()))
            thread.start()
            may_start.set()
            work()
            has_let_go = bool(has_run)
            thread.join()
            if has_let_go:
                return True
            may_start.clear()
            has_run.clear()
        return False
    finally:
        sys.setswitchinterval(interval)


def request(speaker, result="Sunny."):
    return json.dumps(speaker.request(**{speaker.history: [speaker.result(result)]})).encode()


def feeding(speaker, body, chunks, fed=()):
    def prepare():
        sse = wire.StreamFilter(body, api=speaker.name)
        for chunk in fed:
            sse.feed(chunk)
        return lambda: [*map(sse.feed, chunks), sse.finish()]

    return prepare


@pytest.mark.parametrize("entry", [wire.StreamFilter, wire.EventFilter])
def test_a_large_request(speaker, entry):
    body = request(speaker, LONG * 4)
    assert lets_go(lambda: lambda: entry(body, api=speaker.name))


def test_a_large_whole_response(speaker):
    body, (response,) = request(speaker), speaker.send(False, [LONG])
    assert lets_go(lambda: lambda: wire.clean_response(body, response, api=speaker.name))


def test_a_large_event_and_its_last_bytes(speaker):
    chunks = speaker.send(True, [LONG], cut=lambda text: [text])
    at = next(at for at, chunk in enumerate(chunks) if len(chunk) > len(LONG))
    assert lets_go(feeding(speaker, request(speaker), chunks))
    fed = [*chunks[:at], chunks[at][:-20]]
    assert lets_go(feeding(speaker, request(speaker), [chunks[at][-20:]], fed))


def test_a_short_call_that_is_looked_for_in_large_tool_results(speaker):
    assert lets_go(feeding(speaker, request(speaker, LONG), speaker.send(True, [CALL])))


def test_plain_deltas_keep_the_gil_whatever_the_request(speaker):
    assert not lets_go(feeding(speaker, request(speaker, LONG), speaker.send(True, ["Sunny."])))
