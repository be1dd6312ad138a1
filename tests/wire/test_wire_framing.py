"""Server-sent events as servers really write them, and bytes that are no events at all."""

import gc
import json
import random
import threading
import weakref

import pytest
from wire_apis import CALL, CHAT, CUT, OSLO, RESPONSES, Seen, join_surrogates, leak, payloads
from wire_drivers import cleaned, filtered, new_filter, respond, streamed_text

from llm_hygiene import wire


def multi_line(event):
    return event.replace(b',"', b',\ndata: "') if b"get_weather" not in event else event


STYLES = {
    "crlf": lambda event: event.replace(b"\n", b"\r\n"),
    "cr": lambda event: event.replace(b"\n", b"\r"),
    "no space": lambda event: event.replace(b"data: ", b"data:"),
    "comments": lambda event: b": keep-alive\n\n: note\n" + event,
    "other fields": lambda event: b"retry: 5\n" + event,
    "blank lines": lambda event: event + b"\n\n",
    "multi-line data": multi_line,
    "multi-line crlf": lambda event: multi_line(event).replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_every_style_of_framing_is_read(api, style):
    clean = [*map(style, api.stream("It is sunny."))]
    assert filtered(api, clean) == b"".join(clean)
    leaky = map(style, api.stream("On it.\n" + CALL))
    assert api.parse(filtered(api, leaky)) == Seen("On it.", [OSLO], "tool_calls")


def test_a_byte_order_mark_hides_nothing():
    bom = "\ufeff".encode()
    assert (
        b"Oslo\\" in filtered(CHAT, [bom + CHAT.chunk({"content": CALL}, "stop")]).partition(b"tool_calls")[2]
    )
    request, response = (
        bom + json.dumps(body).encode() + b"\r\n" for body in (CHAT.request(), CHAT.whole(CALL))
    )
    assert CHAT.parse(json.loads(wire.clean_response(request, response, api=CHAT.name))).calls == [OSLO]


def test_a_comment_does_not_wait_for_a_blank_line(api):
    assert new_filter(api).feed(b": keep-alive\n") == b": keep-alive\n"


UNREADABLE = [
    b"data: {not json\n\n",
    b"data: \xff\xfe\0\n\n",
    b"data: [1]\n\n",
    b"data:\n\n",
    b'event: vendor\ndata: {"type":"vendor","choices":7}\n\n',
    b'data: {"type":"vendor","deep":' + b"[" * 100_000 + b"]" * 100_000 + b"}\n\n",
]


@pytest.mark.parametrize("junk", UNREADABLE, ids=range(len(UNREADABLE)))
def test_an_event_that_cannot_be_read_passes(api, junk):
    clean = junk.join(api.stream("Sunny."))
    assert filtered(api, [clean]) == clean
    leaky = api.stream(CALL)
    stream = filtered(api, [*leaky[:6], junk, *leaky[6:]])
    assert stream.count(junk) == 1
    assert api.parse(stream.replace(junk, b"")).calls == [OSLO]


@pytest.mark.parametrize(
    "body", [b"", b"<html>Bad gateway</html>", b"\xff\0", b"[]", b'{"error": {"code": 1}}']
)
def test_a_body_that_is_no_response_passes(api, body):
    assert cleaned(api, body) is body
    assert filtered(api, [body]) == body


def test_invalid_utf8_passes_in_prose_and_loses_no_part_of_a_call(api):
    clean = [event.replace(b"@", b"\xff") for event in api.stream(["Hi", " a", "@", " b"])]
    assert filtered(api, clean) == b"".join(clean)
    leaky = [event.replace(b"@", b"\xff") for event in api.stream(leak(city="Os@lo"))]
    assert api.parse(filtered(api, leaky)).calls == [("get_weather", {"city": "Os\ufffdlo"})]


def test_surrogates_pass_alone_or_split_across_deltas(api):
    stream = filtered(api, api.stream(["Hi", "\n", "\ud83d", "\ude00\n", "\udc00", "\n"]))
    assert join_surrogates(streamed_text(api, stream)) == "Hi\n😀\n\udc00\n"
    stream = filtered(api, api.stream([CUT, "\ud83d", "\ude00", '"}}</tool_call>']))
    assert api.parse(stream).calls == [("get_weather", {"city": "😀"})]
    assert respond(api, False, f"\ud83d {CUT}\udc00" + '"}}</tool_call>').calls[0][1] == {"city": "\udc00"}


@pytest.mark.parametrize(
    "text",
    ['"}}]}\n\ndata: [DONE]\n\nevent: error\r\rdata: {}', '\\"\\u0041\\', "a\0b\x1f\x7f", "a\u2028b\x85c"],
)
def test_model_text_stays_text(api, streamed, text):
    prose = f"Say {text} now."
    seen = respond(api, streamed, f"{prose}\n{leak(city=text)}")
    assert seen == Seen(prose, [("get_weather", {"city": text})], "tool_calls")
    lines = filtered(api, api.stream([f"{prose}\n", leak(city=text)])).decode().splitlines()
    assert all(line.startswith(("data: ", "event: ")) for line in lines if line)


def test_fields_after_the_text_are_not_mistaken_for_text():
    events = CHAT.stream(["Hi", " there", CALL])
    events[3] = events[3].replace(b'"finish_reason":null', b'"finish_reason":"stop"')
    assert CHAT.parse(filtered(CHAT, events)) == Seen("Hi there", [OSLO], "tool_calls")


def until_last_delta(api, text):
    events = api.stream(text)
    return events[: max(at for at, event in enumerate(events) if streamed_text(api, event)) + 1]


def test_an_upstream_that_just_stops_gives_up_held_text(api):
    assert streamed_text(api, filtered(api, until_last_delta(api, "Sunny.\n"))) == "Sunny.\n"


def test_an_upstream_that_just_stops_has_its_call_rescued(api):
    stream = filtered(api, until_last_delta(api, "On it." + CALL))
    if api is RESPONSES:
        assert payloads(stream)[-1]["item"]["name"] == "get_weather"
    else:
        seen = api.parse(stream)
        assert (seen.text, seen.calls, seen.finish) == ("On it.", [OSLO], "tool_calls")


def test_an_upstream_that_stops_inside_a_call_is_dead(api):
    with pytest.raises(api.error, match="truncated"):
        api.parse(filtered(api, [*until_last_delta(api, CUT), b'data: {"cut']))


@pytest.mark.parametrize("missing", [1, 2, 9])
def test_an_unfinished_last_event_passes(api, missing):
    clean = b"".join(api.stream("Sunny."))[:-missing]
    assert filtered(api, [clean]) == clean


def test_a_last_event_without_its_blank_line_is_read(api):
    stream = filtered(api, [b"".join(until_last_delta(api, ["On it.", CALL])).rstrip()])
    assert streamed_text(api, stream) == "On it."
    assert b"get_weather" in stream


def test_an_upstream_error_passes_after_the_held_text(api):
    error = b'event: error\ndata: {"type":"error","error":{"type":"overloaded_error","message":"Busy"}}\n\n'
    stream = filtered(api, [*until_last_delta(api, "On it.\n"), error])
    assert stream.endswith(error)
    assert streamed_text(api, stream) == "On it.\n"
    assert filtered(api, [*until_last_delta(api, CUT), error]).endswith(error)


@pytest.mark.parametrize("ending", [b"", b"\n\n"])
def test_an_event_over_the_limit_ends_the_stream(api, ending):
    sse = new_filter(api)
    opening = sse.feed(api.stream("Hi")[0])
    error = sse.feed(b"data: " + b"x" * (wire.MAX_EVENT_BYTES - 10)) + sse.feed(b"x" * 10 + ending)
    assert sse.feed(b"".join(api.stream("Hi"))) + sse.finish() == b""
    with pytest.raises(api.error, match=f"limit is {wire.MAX_EVENT_BYTES} bytes per event"):
        api.parse(opening + error)


@pytest.mark.parametrize("seed", range(10))
def test_damaged_streams_never_raise_and_never_depend_on_chunking(api, seed):
    rng = random.Random(seed)
    options = {"call_id": lambda *_: "id"}
    for _ in range(40):
        events = api.stream("Hi\n" + CUT, native=rng.random() < 0.5, thinking=True)
        raw = bytearray(b"".join(rng.choices(events, k=30) if rng.random() < 0.5 else events))
        for _ in range(rng.randint(0, 12)):
            raw[rng.randrange(len(raw))] = rng.choice(b'\n\r"\\:{}[]09\xff\0')
        chunks = [raw[at : at + 7] for at in range(0, len(raw), 7)]
        assert filtered(api, chunks, **options) == filtered(api, [raw], **options)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"api": "cohere"}, ValueError, "api must be"),
        ({"request": "{}"}, TypeError, "request must be a dict or JSON bytes"),
        ({"request": b"{"}, ValueError, "request is not a JSON object"),
        ({"request": {"tools": "get_weather"}}, ValueError, "tools are not a list"),
        ({"on_turn": 3}, TypeError, "on_turn"),
        ({"reasoning": "drop"}, ValueError, "reasoning"),
        ({"fallback_models": ["m"]}, TypeError, "fallback_models"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    arguments = {"request": {}, "api": "anthropic", **arguments}
    with pytest.raises(error, match=message):
        wire.StreamFilter(**arguments)
    with pytest.raises(error, match=message):
        wire.clean_response(response={}, **arguments)


@pytest.mark.parametrize("nothing", [b"false", b"0", b"null", b"{}"])
def test_an_error_field_that_says_no_is_no_error(api, nothing):
    events = [it.replace(b"data: {", b'data: {"error":%b,' % nothing) for it in api.stream(CALL)]
    assert api.parse(filtered(api, events)) == Seen("", [OSLO], "tool_calls")


def test_misuse_of_a_filter_is_named(api):
    sse = new_filter(api, call_id=lambda *_: 7)
    with pytest.raises(TypeError, match="data must be bytes, not str"):
        sse.feed("data: {}\n\n")
    with pytest.raises(TypeError, match="call_id must return a str"):
        sse.feed(memoryview(b"".join(api.stream(CALL))))
    sse.finish()
    with pytest.raises(RuntimeError, match="finished"):
        sse.feed(b"")


def test_a_second_thread_on_one_filter_gets_an_error():
    errors = []

    def intrude():
        with pytest.raises(RuntimeError) as raised:
            sse.feed(CHAT.chunk({"content": "intruder"}))
        errors.append(raised.value)

    def call_id(name, position):
        thread = threading.Thread(target=intrude)
        thread.start()
        thread.join()
        return "id"

    sse = new_filter(CHAT, call_id=call_id)
    assert CHAT.parse(sse.feed(b"".join(CHAT.stream(CALL)))) == Seen("", [OSLO], "tool_calls")
    assert len(errors) == 1


def test_a_filter_in_a_cycle_with_its_callback_is_collected():
    class Owner:
        def note(self, turn):
            pass

    owner = Owner()
    owner.sse = new_filter(CHAT, on_turn=owner.note)
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None
