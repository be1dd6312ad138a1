"""The async Anthropic SDK, streaming. Set ANTHROPIC_BASE_URL, ANTHROPIC_API_KEY and MODEL for your server."""

import asyncio
import os

from anthropic import AsyncAnthropic

import llm_hygiene

city = {"type": "object", "properties": {"city": {"type": "string"}}}


async def main():
    client = llm_hygiene.wrap(AsyncAnthropic(), on_turn=lambda turn: print("turn:", turn.outcome))
    async with (
        client,
        client.messages.stream(
            model=os.environ.get("MODEL", "Qwen/Qwen3-8B"),
            max_tokens=1024,
            messages=[{"role": "user", "content": "What is the weather in Oslo?"}],
            tools=[{"name": "get_weather", "input_schema": city}],
        ) as stream,
    ):
        print((await stream.get_final_message()).content)


asyncio.run(main())
