"""Chat responses shaped after public reports (model-labelled), and streams that llama.cpp really sent."""

import json
from pathlib import Path

import pytest
from wire_apis import CHAT, payloads, pieces

from llm_hygiene import wire

HERE = Path(__file__).parent
CASES = [json.loads(line) for line in (HERE / "cases/chat.jsonl").read_text("utf-8").splitlines()]


def chunks_of(case, size):
    message, deltas = case["message"], [{"role": "assistant"}]
    for field in ("reasoning_content", "reasoning", "content"):
        deltas += [{field: piece} for piece in pieces(message.get(field) or "", size)]
    for index, call in enumerate(message.get("tool_calls", ())):
        parts, arguments = [call], call["function"]["arguments"]
        if isinstance(arguments, str):
            parts = [call | {"function": call["function"] | {"arguments": ""}}]
            parts += [{"function": {"arguments": piece}} for piece in pieces(arguments, size)]
        deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    return [*map(CHAT.chunk, deltas), CHAT.chunk({}, case["finish_reason"]), b"data: [DONE]\n\n"]


@pytest.mark.parametrize("size", [None, 1, 4, 10_000])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_a_reported_response_comes_to_what_its_case_expects(case, size):
    choice = {"index": 0, "message": case["message"], "finish_reason": case["finish_reason"]}
    whole = json.dumps(CHAT.envelope("chat.completion", [choice])).encode()

    def cleaned():
        if size is None:
            return wire.clean_response(case["request"], whole, api=CHAT.name)
        sse = wire.StreamFilter(case["request"], api=CHAT.name)
        return b"".join(map(sse.feed, chunks_of(case, size))) + sse.finish()

    if case["expect"] == "as it came":
        assert cleaned() == (b"".join(chunks_of(case, size)) if size else whole)
    elif case["expect"] == "error":
        with pytest.raises((wire.DeadTurnError, CHAT.error), match="dead turn"):
            CHAT.parse(cleaned())
    else:
        seen = CHAT.parse(cleaned() if size else json.loads(cleaned()))
        calls = [{"name": name, "arguments": arguments} for name, arguments in seen.calls]
        assert repr({"content": seen.text.strip(), "calls": calls, "finish_reason": seen.finish}) == repr(
            case["expect"]
        )


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("right-0.openai-chat", "answer"),
        ("chatml-1.anthropic", "rescued"),
        ("chatml-3.openai-chat", "rescued"),
        ("chatml-5.openai-responses", "dead"),
        ("forced-cut.openai-responses", "dead"),
        ("forced-nativethink.anthropic", "rescued"),
    ],
)
def test_a_real_stream_is_judged(name, outcome):
    request, stream = ((HERE / f"live/{name}.{kind}").read_bytes() for kind in ("request.json", "sse"))
    sse = wire.StreamFilter(request, api=name.partition(".")[2])
    out = b"".join(map(sse.feed, stream.splitlines(keepends=True))) + sse.finish()
    assert sse.turn.outcome == outcome
    assert (out == stream) == (outcome == "answer")
    assert not any(marker in str(payloads(out)) for marker in ("<tool_call>", "[TOOL_CALLS]"))
