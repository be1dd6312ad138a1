"""What is particular to Anthropic's content blocks."""

import httpx2
import pytest
from wire_apis import ANTHROPIC, CALL, CUT, DEAD, OSLO, THINKING, Seen, event, payloads
from wire_drivers import cleaned, filtered

from llm_hygiene import wire

CITED = {"type": "text", "text": "sunny", "citations": [{"type": "char_location", "cited_text": "sun"}]}
SEARCH = {"type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": {}}


def blocks(streamed, content):
    """The cleaned message's text blocks as their text, and its other blocks as their type."""
    message = ANTHROPIC.message(content)
    if not streamed:
        return [block.get("text", block["type"]) for block in cleaned(ANTHROPIC, message)["content"]]
    found, open_index = [], None
    for data in payloads(filtered(ANTHROPIC, ANTHROPIC.replay(message))):
        if data["type"] == "content_block_start":
            assert (open_index, data["index"]) == (None, len(found))
            open_index = data["index"]
            found.append(data["content_block"].get("text", data["content_block"]["type"]))
        elif "index" in data:
            assert data["index"] == open_index
            found[-1] += ANTHROPIC.delta_text(data)
            open_index = None if data["type"] == "content_block_stop" else open_index
    assert open_index is None
    return found


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ([CALL], ["tool_use"]),
        ([f" {CALL} "], ["tool_use"]),
        ([THINKING, CALL], ["thinking", "tool_use"]),
        ([CALL, THINKING, "Done."], ["thinking", "Done.", "tool_use"]),
        ([SEARCH, CALL], ["server_tool_use", "tool_use"]),
        (["On it.", CALL[:20], CALL[20:]], ["On it.", "tool_use"]),
        (["It is:\n\n", CITED, "\n\n", CITED, ".\n"], ["It is:\n\n", "sunny", "\n\n", "sunny", ".\n"]),
        (["Write:\n```\n", CALL, "\n```"], ["Write:\n```\n", CALL, "\n```"]),
        (["On it.\n", SEARCH, "Sunny."], ["On it.\n", "server_tool_use", "Sunny."]),
        (["Shall I?\n[User]: yes", THINKING, CALL], ["Shall I?", "thinking"]),
    ],
)
def test_blocks_keep_their_text_and_are_numbered_without_gaps(streamed, content, expected):
    assert blocks(streamed, content) == expected


def test_only_the_whole_answer_can_be_a_bare_call(streamed):
    bare = '{"name": "get_weather", "arguments": {"city": "Oslo"}}'
    assert blocks(streamed, ["Like so:", SEARCH, bare]) == ["Like so:", "server_tool_use", bare]


def test_signatures_and_citations_survive():
    message = ANTHROPIC.message([THINKING, CITED, CALL])
    assert cleaned(ANTHROPIC, message)["content"][:2] == [THINKING, CITED]
    events = ANTHROPIC.replay(message)
    kept = [event for event in events if b'"index":2' not in event][:-2]
    assert filtered(ANTHROPIC, events).startswith(b"".join(kept))


def test_an_empty_block_is_dropped_from_a_changed_message():
    assert blocks(False, ["", THINKING, CALL]) == ["thinking", "tool_use"]


def test_a_rescue_clears_the_stop_sequence():
    message = {**ANTHROPIC.message([CALL]), "stop_reason": "stop_sequence", "stop_sequence": "END"}
    stop = payloads(filtered(ANTHROPIC, ANTHROPIC.replay(message)))[-2]["delta"]
    assert stop == {"stop_reason": "tool_use", "stop_sequence": None}
    assert stop.items() <= cleaned(ANTHROPIC, message).items()


def test_text_in_a_start_event_is_read():
    events = ANTHROPIC.stream([CALL[20:]])
    block = {"type": "text", "text": "On it." + CALL[:20]}
    events[1] = event({"type": "content_block_start", "index": 0, "content_block": block})
    assert ANTHROPIC.parse(filtered(ANTHROPIC, events)) == Seen("On it.", [OSLO], "tool_calls")


def test_text_that_resumes_in_a_dropped_block_gets_a_new_one():
    events = ANTHROPIC.replay(ANTHROPIC.message([CALL, THINKING]), lambda text: [text, "Done."])
    resumed = [events.pop(4), events.pop(4)]
    events[-2:-2] = resumed
    assert ANTHROPIC.parse(filtered(ANTHROPIC, events)) == Seen("Done.", [OSLO], "tool_calls")


def test_only_tools_that_the_client_runs_are_called():
    def named(kind):
        return {"tools": [ANTHROPIC.tool("get_time"), {"type": kind, "name": "get_weather"}]}

    assert cleaned(ANTHROPIC, ANTHROPIC.whole(CALL), named("bash_20250124"))["stop_reason"] == "tool_use"
    with pytest.raises(wire.DeadTurnError, match="unknown_tool"):
        cleaned(ANTHROPIC, ANTHROPIC.whole(CALL), named("web_search_20250305"))


def test_endless_open_blocks_end_the_stream():
    starts = [
        event({"type": "content_block_start", "index": n, "content_block": SEARCH}) for n in range(2000)
    ]
    assert "the limit is 1024" in payloads(filtered(ANTHROPIC, starts))[-1]["error"]["message"]


FALLBACK = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}, "trigger": {"type": "refusal"}}


@pytest.mark.parametrize("markup", [CALL, DEAD])
def test_a_fallback_block_discards_what_was_found_before_it(streamed, markup):
    assert blocks(streamed, ["On it." + markup, FALLBACK, "Sunny."]) == ["On it.", "fallback", "Sunny."]


@pytest.mark.parametrize("before", [[], [CALL]])
@pytest.mark.parametrize(
    "withdrawn", ["On it." + CUT, CUT, {"type": "tool_use", "id": "a", "name": "get_time", "input": {}}]
)
def test_an_incomplete_block_is_withdrawn_and_its_index_is_used_again(before, withdrawn):
    first = ANTHROPIC.replay(ANTHROPIC.message([*before, THINKING, withdrawn]))[:-2]
    first[-1] = first[-1].replace(b"}\n", b',"incomplete":true}\n')
    second = ANTHROPIC.replay(ANTHROPIC.message([*before, THINKING, FALLBACK, "Sunny.\n" + CALL]))
    events = first + second[next(at for at, it in enumerate(second) if b'"fallback"' in it) :]
    reply = httpx2.Response(
        200, headers={"content-type": "text/event-stream"}, content=filtered(ANTHROPIC, events)
    )
    sdk = ANTHROPIC.sdk("http://127.0.0.1", httpx2.Client(transport=httpx2.MockTransport(lambda _: reply)))
    with sdk.beta.messages.stream(**ANTHROPIC.request()) as stream:
        message = stream.get_final_message()
    assert [block.type for block in message.content] == ["thinking", "fallback", "text", "tool_use"]
    assert ANTHROPIC.read(message) == Seen("Sunny.", [OSLO], "tool_calls")


REMOVAL = {"type": "tool_removal", "tool": {"type": "tool_reference", "name": "get_weather"}}
ADDITION = {**REMOVAL, "type": "tool_addition"}
DEFINITION = {
    "type": "tool_addition",
    "tool": {"type": "tool_definition", "definition": ANTHROPIC.tool("get_weather")},
}


@pytest.mark.parametrize(
    ("tools", "changes", "is_callable"),
    [
        ([ANTHROPIC.tool("get_weather")], [REMOVAL], False),
        ([ANTHROPIC.tool("get_weather")], [{"type": "compaction", "tool_changes": [REMOVAL]}], False),
        ([ANTHROPIC.tool("get_weather")], [REMOVAL, ADDITION], True),
        ([], [DEFINITION], True),
        ([], [{"type": "compaction", "tool_changes": [DEFINITION]}], True),
        ([ANTHROPIC.tool("get_weather") | {"allowed_callers": ["code_execution_20260120"]}], [], False),
        ([ANTHROPIC.tool("get_weather") | {"allowed_callers": ["direct"]}], [], True),
    ],
)
def test_only_tools_that_the_model_may_call_now_are_called(tools, changes, is_callable):
    turns = []
    fields = {
        "tools": [ANTHROPIC.tool("get_time"), *tools],
        "messages": [{"role": "system", "content": changes}],
    }
    cleaned(ANTHROPIC, ANTHROPIC.whole(CALL), fields, observe_only=True, on_turn=turns.append)
    assert turns[0].outcome == ("rescued" if is_callable else "dead")
