"""`claude_agent.sanitized`, on the SDK's own message types."""

import asyncio

from claude_agent_sdk import (
    AssistantMessage,
    ResultMessage,
    StreamEvent,
    SystemMessage,
    TextBlock,
    ThinkingBlock,
    ToolUseBlock,
    UserMessage,
)
from wire_apis import ANTHROPIC, payloads

from llm_hygiene.claude_agent import sanitized

MARKUP = '<function_calls>\n<invoke name="Read">\n\x3c/invoke>\n\x3c/function_calls>'


def partial_events(text, agent=None):
    events = payloads(b"".join(ANTHROPIC.stream(text)))
    return [StreamEvent(f"u{n}", "session", event, agent) for n, event in enumerate(events)]


def result(text):
    return ResultMessage("success", 1, 1, False, 1, "session", result=text)


def turn(text):
    return [*partial_events(text), AssistantMessage([TextBlock(text)], "claude"), result(text)]


def clean(messages, **options):
    async def source():
        for message in messages:
            yield message

    async def collect():
        return [message async for message in sanitized(source(), **options)]

    return asyncio.run(collect())


def partial_text(messages, agent=None):
    events = [m.event for m in messages if isinstance(m, StreamEvent) and m.parent_tool_use_id == agent]
    return "".join(map(ANTHROPIC.delta_text, events))


def test_all_three_copies_are_cleaned_and_the_originals_left_alone():
    text = f"Reading it.\n{MARKUP}"
    messages = turn(text)
    cleaned = clean(messages)
    assert partial_text(cleaned) == cleaned[-2].content[0].text == cleaned[-1].result == "Reading it."
    assert messages == turn(text)


def test_clean_messages_are_the_same_objects():
    messages = [SystemMessage("init", {}), UserMessage(MARKUP), *turn("Sunny."), result(None)]
    assert list(map(id, clean(messages))) == list(map(id, messages))


def test_held_text_comes_out_before_its_block_stops_or_the_messages_end():
    events = partial_events("Sunny.\n")
    assert partial_text(clean(events)[:-3]) == partial_text(clean(events[:-3])) == "Sunny.\n"


def test_subagents_are_cleaned_apart():
    leaky = f"One.\n{MARKUP}"
    plain = "Two".ljust(len(leaky), ".")
    pairs = zip(partial_events(leaky), partial_events(plain, "toolu_1"), strict=True)
    cleaned = clean([event for pair in pairs for event in pair])
    assert (partial_text(cleaned), partial_text(cleaned, "toolu_1")) == ("One.", plain)


def test_an_emptied_block_is_dropped_and_other_blocks_stay():
    others = [ThinkingBlock(MARKUP, "signature"), ToolUseBlock("toolu_1", "Read", {"text": MARKUP})]
    (message,) = clean([AssistantMessage([TextBlock(MARKUP), *others], "claude")])
    assert message.content == others


def test_role_labels_apply():
    cleaned = clean(turn("Done.\n\nHuman: thanks"), role_labels=["Human:"])
    assert partial_text(cleaned) == cleaned[-1].result == "Done."


def test_leaving_closes_the_source():
    async def leave():
        source = endless()
        messages = sanitized(source)
        await anext(messages)
        await messages.aclose()
        return await anext(source, "closed")

    async def endless():
        while True:
            yield result("Sunny.")

    assert asyncio.run(leave()) == "closed"
