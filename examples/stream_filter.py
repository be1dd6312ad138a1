"""Filter server-sent events yourself, for a server that is not ASGI. Runs as it is, with no network."""

import json

from llm_hygiene import wire

request = {"model": "m", "tools": [{"type": "function", "function": {"name": "get_weather"}}]}


def chunk(delta, finish_reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
    return f"data: {json.dumps({'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n".encode()


upstream = [
    chunk({"role": "assistant", "content": "Let me check.<tool_"}),
    chunk({"content": 'call>{"name": "get_weather", "arguments": {"city": "Oslo"}}</tool_call>'}),
    chunk({}, "stop"),
    b"data: [DONE]\n\n",
]

sse = wire.StreamFilter(request, api="openai-chat")
for data in upstream:
    print(sse.feed(data).decode(), end="")
print(sse.finish().decode(), end="")
