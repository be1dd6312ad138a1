"""A model server for the proxies to stand before. `python paced_server.py PORT`

A stream never ends. It sends a word at a time, and its prompt is the number of seconds between them.
"""

import asyncio
import itertools
import random
import re
import sys

import uvloop
from aiohttp import web

import traffic
from corpus import prose

PATH = "/v1/chat/completions"
ANSWER = prose("english", "2KB").text
OPENING, WORDS, _ = traffic.events(re.findall(r"\s*\S+", ANSWER))


async def _complete(request: web.Request) -> web.StreamResponse:
    body = await request.json()
    if not body.get("stream"):
        return web.json_response(traffic.response("openai-chat", ANSWER))
    pace = float(body["messages"][0]["content"])
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    await asyncio.sleep(random.random() * pace)  # Streams in step would share the proxy's wake-ups.
    for event in itertools.chain(OPENING, itertools.cycle(WORDS)):
        await response.write(event)
        await asyncio.sleep(pace)
    return response


async def _health(_: web.Request) -> web.Response:
    return web.json_response({})


if __name__ == "__main__":
    app = web.Application()
    app.add_routes([web.post(PATH, _complete), web.get("/health", _health)])
    port, loop = int(sys.argv[1]), uvloop.new_event_loop()
    web.run_app(app, host="127.0.0.1", port=port, loop=loop, print=None, handler_cancellation=True)
