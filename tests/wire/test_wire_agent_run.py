"""The failure that this library exists for: an agent that stops early because its calls came as text."""

import asyncio

import httpx2
import pytest
from agents import Agent, OpenAIChatCompletionsModel, OpenAIResponsesModel, RunConfig, Runner, function_tool
from wire_apis import CHAT, RESPONSES
from wire_servers import Reply
from wire_turns import SPEAKERS, Call, Thought

from llm_hygiene import http

HERMES = '<tool_call>\n{"name": "find_order", "arguments": {"customer": "Ada"}}\n</tool_call>'
DEAD = '<tool_call>\n{"name": "check_stock", "arguments": {"item": "la'
KIMI = (
    "<|tool_calls_section_begin|><|tool_call_begin|>functions.check_stock:0"
    '<|tool_call_argument_begin|>{"item": "lamp"}<|tool_call_end|><|tool_calls_section_end|>'
)
QWEN = "<tool_call>\n<function=ship>\n<parameter=count>\n2\n\x3c/parameter>\n</function>\n</tool_call>"
MODELS = {CHAT: OpenAIChatCompletionsModel, RESPONSES: OpenAIResponsesModel}


async def run_agent(api, streamed, url, http_client):
    steps = []

    @function_tool
    def find_order(customer: str) -> str:
        steps.append(customer)
        return "2 lamps"

    @function_tool
    def check_stock(item: str) -> str:
        steps.append(item)
        return "in stock"

    @function_tool
    def ship(count: int) -> str:
        steps.append(count)
        return "shipped"

    async with api.sdk(url, http_client) as sdk:
        agent = Agent("clerk", model=MODELS[api]("first", sdk), tools=[find_order, check_stock, ship])
        arguments = {"input": "Ship Ada's order.", "run_config": RunConfig(tracing_disabled=True)}
        if streamed:
            result = Runner.run_streamed(agent, **arguments)
            async for _ in result.stream_events():
                pass
        else:
            result = await Runner.run(agent, **arguments)
    return steps, result.final_output


@pytest.mark.parametrize("api", MODELS, ids=str)
def test_the_agent_finishes_only_with_the_library(upstream, api, streamed):
    script = [HERMES, DEAD, KIMI, QWEN, "Two lamps are on their way.<|im_end|>"]

    upstream.play(*script)
    assert asyncio.run(run_agent(api, streamed, upstream.url, httpx2.AsyncClient())) == ([], HERMES)

    upstream.play(*script)
    outcome = asyncio.run(
        run_agent(api, streamed, upstream.url, http.async_client(fallback_models=["second"]))
    )
    assert outcome == (["Ada", "lamp", 2], "Two lamps are on their way.")
    assert upstream.models == ["first", "first", "second", "first", "first"]


@pytest.mark.parametrize("api", MODELS, ids=str)
def test_the_agent_gets_past_a_damaged_name_a_call_in_reasoning_and_a_stream_that_dies(
    upstream, api, streamed
):
    def reply(*blocks):
        chunks = SPEAKERS[api.name].send(streamed, blocks)
        return Reply(chunks, content_type="text/event-stream" if streamed else "application/json")

    upstream.play(
        reply(Call("find_order<|channel|>commentary", '{"customer": "Ada"}', "a")),
        reply(Thought("The stock settles this.\n" + KIMI)),
        reply("Shipping now.\n" + DEAD),
        reply(Call("ship", '{"count": "2"}', "b")),
        reply("Two lamps are on their way."),
    )
    outcome = asyncio.run(run_agent(api, streamed, upstream.url, http.async_client(retries=1)))
    assert outcome == (["Ada", "lamp", 2], "Two lamps are on their way.")
    assert upstream.models == ["first"] * 5
