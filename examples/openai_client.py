"""The OpenAI SDK with one added call. Set OPENAI_BASE_URL, OPENAI_API_KEY and MODEL for your server."""

import os

from openai import OpenAI

import llm_hygiene

city = {"type": "object", "properties": {"city": {"type": "string"}}}

with llm_hygiene.wrap(OpenAI(), retries=1) as client:
    completion = client.chat.completions.create(
        model=os.environ.get("MODEL", "Qwen/Qwen3-8B"),
        messages=[{"role": "user", "content": "What is the weather in Oslo?"}],
        tools=[{"type": "function", "function": {"name": "get_weather", "parameters": city}}],
    )
message = completion.choices[0].message
print(message.tool_calls or message.content)
