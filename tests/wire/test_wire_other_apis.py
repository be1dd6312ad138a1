"""What is particular to Ollama, Gemini and Bedrock, and to decoded events."""

import json
import random

import pytest
from wire_apis import CALL, DEAD, OSLO, Seen, payloads
from wire_turns import SPEAKERS, Call, Thought

from llm_hygiene import wire
from llm_hygiene._dict_exchange import DictExchange, ServerError
from llm_hygiene._options import Settings

CHAT, RESPONSES, ANTHROPIC, OLLAMA, GEMINI, BEDROCK = SPEAKERS.values()
RESCUED = Seen("", [OSLO], "tool_calls")


def test_ollamas_think_text_moves_to_thinking(streamed):
    body = OLLAMA.clean(streamed, OLLAMA.send(streamed, ["<think>Is it cold?</think>Sunny."]))
    messages = [json.loads(line)["message"] for line in body.splitlines()]
    assert ["".join(it.get(key, "") for it in messages) for key in ("thinking", "content")] == [
        "Is it cold?",
        "Sunny.",
    ]


def test_loading_a_model_is_no_turn():
    line = json.dumps(OLLAMA.line("load")).encode() + b"\n"
    assert OLLAMA.exchange(True, [(200, [line])], retries=1, retry_empty=True).body == line


def test_ollama_streams_unless_it_is_told_not_to():
    error = (500, [json.dumps({"error": f"Failed to parse input at pos 0: {CALL}"}).encode()])
    assert OLLAMA.exchange(None, [error]).body.count(b"\n") == 2


def gemini_stream(*parts, **last):
    responses = [*(GEMINI.response([part]) for part in parts[:-1]), GEMINI.response([parts[-1]], **last)]
    return [b"data: " + json.dumps(it).encode() + b"\n\n" for it in responses]


def parts_of(body):
    return [part for it in payloads(body) for part in it["candidates"][0]["content"]["parts"]]


def test_signed_parts_are_never_dropped_or_merged():
    parts = [
        {"text": CALL[:9]},
        {"text": CALL[9:], "thoughtSignature": "AA=="},
        {"text": "", "thoughtSignature": "BB=="},
    ]
    whole = wire.clean_response(GEMINI.request(), GEMINI.response(parts, finishReason="STOP"), api="gemini")
    streamed = parts_of(GEMINI.clean(True, gemini_stream(*parts, finishReason="STOP")))
    assert whole["candidates"][0]["content"]["parts"] == streamed
    assert streamed == [
        {"text": "", "thoughtSignature": "AA=="},
        {"text": "", "thoughtSignature": "BB=="},
        {
            "functionCall": {"name": OSLO[0], "args": OSLO[1]},
            "thoughtSignature": "skip_thought_signature_validator",
        },
    ]


@pytest.mark.parametrize(
    ("written", "is_rescued"),
    [
        ("print(default_api.get_weather(city='Oslo'))", True),
        ("call:default_api:get_weather{city: Oslo}", True),
        ("print(default_api.get_weather(city='Os", False),
        ("print(default_api.get_weather(town='Oslo'))", False),
        ('```json\n{"answer": 4}\n```', False),
        ("Failed to parse function call: Function call is empty - no input to parse.", False),
    ],
)
def test_geminis_malformed_call_is_rescued_or_passed_on(streamed, written, is_rescued):
    candidate = {
        "finishReason": "MALFORMED_FUNCTION_CALL",
        "finishMessage": f"Malformed function call: {written}",
    }
    body = json.dumps({"candidates": [candidate]}).encode()
    body = b"data: " + body + b"\n\n" if streamed else body
    cleaned = GEMINI.clean(streamed, [body])
    assert GEMINI.read(streamed, cleaned) == RESCUED if is_rescued else cleaned == body


def as_array(blocks):
    return (
        "[" + "\n,\r\n".join(json.dumps(it, indent=2) for it in GEMINI.decoded(blocks, "STOP")) + "\n]"
    ).encode()


def from_array(body):
    return GEMINI.read(
        True, b"".join(b"data: " + json.dumps(it).encode() + b"\n\n" for it in json.loads(body))
    )


@pytest.mark.parametrize("size", [1, 50, 10**6])
def test_geminis_array_is_filtered(size):
    def cleaned(blocks):
        body = as_array(blocks)
        return GEMINI.clean(True, [body[at : at + size] for at in range(0, len(body), size)])

    healthy = ['It is "}]" sunny.', Call()]
    assert cleaned(healthy) == as_array(healthy)
    assert from_array(cleaned([CALL])) == RESCUED
    assert from_array(cleaned(["On it.\n", CALL])) == Seen("On it.", [OSLO], "tool_calls")
    for blocks in ([DEAD], ["On it." + DEAD]):
        assert "dead turn" in json.loads(cleaned(blocks))[-1]["error"]["message"]


def test_geminis_array_is_continued():
    outcome = GEMINI.exchange(
        True, [(200, [as_array(["On it." + DEAD])]), (200, [as_array([CALL])])], retries=1
    )
    assert from_array(outcome.body) == Seen("On it.", [OSLO], "tool_calls")


def test_geminis_bare_error_passes_after_the_held_text():
    error = json.dumps({"error": {"code": 503, "message": "Busy"}}, indent=2).encode() + b"\n"
    body = GEMINI.clean(True, [*gemini_stream({"text": "On it.\n"}), error])
    assert body.endswith(error)
    assert parts_of(body) == [{"text": "On it."}, {"text": "\n"}]


def test_arguments_that_vertex_streams_pass():
    calls = [
        {"name": "get_weather", "willContinue": True},
        {"partialArgs": [{"jsonPath": "$.city"}], "willContinue": True},
        {},
    ]
    chunks = gemini_stream(*({"functionCall": call} for call in calls), finishReason="STOP")
    assert GEMINI.exchange(True, [(200, chunks)], retries=1).body == b"".join(chunks)


def test_one_candidates_partial_call_leaves_anothers_call_checked():
    calls = [{"name": "get_weather", "willContinue": True}, {"name": "functions.ping", "args": {}}]
    candidates = [{"index": n, "content": {"parts": [{"functionCall": it}]}} for n, it in enumerate(calls)]
    (sent,) = wire.EventFilter(GEMINI.request(), api="gemini").feed({"candidates": candidates})
    assert sent["candidates"][1]["content"]["parts"][0]["functionCall"]["name"] == "ping"


@pytest.mark.parametrize(
    ("config", "outcome"),
    [
        ({"mode": "NONE"}, "answer"),
        ({"mode": "ANY", "allowedFunctionNames": ["ping"]}, "dead"),
        ({"mode": "ANY"}, "rescued"),
    ],
)
def test_geminis_tool_config_narrows_the_tools(config, outcome):
    assert (
        GEMINI.turn(False, [CALL], fields={"toolConfig": {"functionCallingConfig": config}}).outcome
        == outcome
    )


def test_bedrocks_history_removes_and_adds_tools():
    def changed(*kinds):
        return {
            "messages": [
                {"role": "user", "content": [{kind: {"tool": {"name": "get_weather"}}}]} for kind in kinds
            ]
        }

    assert BEDROCK.turn(False, [CALL], fields=changed("toolRemoval")).dead_reason == "unknown_tool"
    assert BEDROCK.see(False, [CALL], fields=changed("toolRemoval", "toolAddition")) == RESCUED


def test_bedrocks_blobs_survive():
    sealed = {"reasoningContent": {"redactedContent": b"\xff\0"}}
    response = BEDROCK.whole([CALL], "end_turn")
    response["output"]["message"]["content"].insert(0, sealed)
    request = BEDROCK.request(document=b"\xff")
    assert wire.clean_response(request, response, api="bedrock")["output"]["message"]["content"][0] == sealed


def decoded(speaker, blocks):
    ending = "tool_calls" if any(isinstance(block, Call) for block in blocks) else "stop"
    if hasattr(speaker, "decoded"):
        return speaker.decoded(blocks, speaker.endings.get(ending, ending))
    return payloads(b"".join(speaker.send(True, blocks)))


def read_decoded(speaker, events):
    if speaker is BEDROCK:
        return BEDROCK.read_events(events)
    if speaker is OLLAMA:
        return OLLAMA.read(True, "".join(json.dumps(it) + "\n" for it in events).encode())
    return speaker.read(
        True,
        "".join(
            f"event: {it.get('type')}\n" * ("type" in it) + f"data: {json.dumps(it)}\n\n" for it in events
        ).encode(),
    )


def through_filter(speaker, events):
    filter = wire.EventFilter(speaker.request(), api=speaker.name)
    return filter, [out for event in events for out in filter.feed(event)] + filter.finish()


def test_healthy_decoded_events_come_out_as_the_same_objects(speaker):
    events = decoded(speaker, [Thought("Hm."), "On it.", Call()])
    filter, out = through_filter(speaker, events)
    assert [*map(id, out)] == [*map(id, events)]
    assert (filter.committed, filter.ended, filter.turn.outcome) == (True, True, "answer")


@pytest.mark.parametrize("call", [CALL, Call("functions.get_weather")])
def test_decoded_events_are_rescued_and_mended(speaker, call):
    _, out = through_filter(speaker, decoded(speaker, ["On it.", call]))
    assert read_decoded(speaker, out) == Seen("On it.", [OSLO], "tool_calls")


def test_dead_decoded_events_end_in_the_apis_error(speaker):
    filter, out = through_filter(speaker, decoded(speaker, ["On it." + DEAD]))
    assert "dead turn" in str(out[-1].get("error") or out[-1]["modelStreamErrorException"])
    assert filter.dead


def drive(speaker, streams, replies, requests, **options):
    """A reply is a turn, or the body of an error."""
    exchange = DictExchange(
        Settings(options), speaker.name, speaker.request(model="first", blob=b"\xff"), streams
    )
    for reply in replies:
        requests.append(exchange.request)
        if isinstance(reply, dict):
            if not exchange.fail(reply):
                raise ConnectionError
        else:
            exchange.start()
            for event in decoded(speaker, reply) if streams else map(json.loads, speaker.send(False, reply)):
                if exchange.is_reading:
                    yield from exchange.feed(event)
            if exchange.is_reading:
                yield from exchange.finish()
        yield from exchange.take()
        if not exchange.next_attempt():
            return


def test_dicts_are_retried_and_continued(speaker, streamed):
    requests, replies = [], [["On it." + DEAD], {"error": "Busy"}, [CALL]]
    out = list(drive(speaker, streamed, replies, requests, retries=1, fallback_models=["second"]))
    seen = read_decoded(speaker, out) if streamed else speaker.read(False, json.dumps(*out).encode())
    assert seen == Seen("On it." * streamed, [OSLO], "tool_calls")
    assert [(it["model"], it["blob"]) for it in requests] == [
        (model, b"\xff") for model in ("first", "first", "second")
    ]
    assert len(requests[1][speaker.history]) == 3


@pytest.mark.parametrize("prose", ["", "On it."])
def test_a_dead_dict_is_raised_and_never_returned(speaker, streamed, prose):
    out = []
    with pytest.raises(wire.DeadTurnError, match="unknown_tool"):
        out.extend(drive(speaker, streamed, [[prose + DEAD]] * 2, [], retries=1))
    assert "dead turn" not in str(out)


def test_a_report_that_was_raised_is_rescued_retried_or_raised_again(streamed):
    def report(text):
        return {"error": {"code": "tool_use_failed", "failed_generation": text}}

    assert "get_weather" in str(list(drive(CHAT, streamed, [report(CALL)], [])))
    with pytest.raises(ConnectionError):
        list(drive(CHAT, streamed, [report(DEAD)], []))
    with pytest.raises(ServerError):
        list(drive(CHAT, streamed, [report(DEAD), {"error": "Busy"}], [], retries=1))


@pytest.mark.parametrize("seed", range(5))
def test_damaged_bytes_never_raise_and_never_depend_on_chunking(speaker, seed):
    rng = random.Random(seed)
    for _ in range(30):
        chunks = speaker.send(True, [Thought("Hm."), "Hi\n", Call("functions.get_weather"), Call("ping", "")])
        raw = bytearray(b"".join(rng.choices(chunks, k=30) if rng.random() < 0.5 else chunks))
        for _ in range(rng.randint(0, 12)):
            raw[rng.randrange(len(raw))] = rng.choice(b'\n\r"\\:{}[]09\xff\0')
        ids = {"call_id": lambda *_: "id"}
        assert speaker.clean(
            True, [raw[at : at + 7] for at in range(0, len(raw), 7)], **ids
        ) == speaker.clean(True, [raw], **ids)


def test_the_text_in_a_dead_turns_last_event_goes_out():
    first = gemini_stream({"text": "Let me "}, {"text": "check.\n" + DEAD}, finishReason="STOP")
    outcome = GEMINI.exchange(True, [(200, first), [CALL]], retries=1)
    assert GEMINI.read(True, outcome.body) == Seen("Let me check.", [OSLO], "tool_calls")


def test_dicts_keep_every_value_through_a_change():
    extra = {"floats": [1.0, 1e-7, 1e300, float("-inf")], "whole": [True, 10**30], "text": "\ud83d\0é"}
    assert (
        wire.clean_response(CHAT.request(), CHAT.whole([CALL], "stop") | extra, api=CHAT.name).items()
        >= extra.items()
    )
