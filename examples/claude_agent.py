"""The Claude Agent SDK, with leaked markup taken out of what it says. Needs a signed-in Claude Code."""

import asyncio

from claude_agent_sdk import AssistantMessage, TextBlock, query

from llm_hygiene.claude_agent import sanitized


async def main():
    async for message in sanitized(query(prompt="Describe the weather in Oslo in January.")):
        if isinstance(message, AssistantMessage):
            for block in message.content:
                if isinstance(block, TextBlock):
                    print(block.text)


asyncio.run(main())
