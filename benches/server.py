"""The lightest server that streams a chat answer, run by uvicorn with and without the middleware."""

import asyncio
from collections.abc import AsyncIterator
from itertools import chain

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import StreamingResponse
from starlette.routing import Route

import traffic
from corpus import cut, prose
from llm_hygiene.asgi import HygieneMiddleware

PATH = "/v1/chat/completions"
ANSWER = prose("english", "2KB").text.rstrip()
# Its absence shows that a filter was at work.
END_TOKEN = "<|im_end|>"
EVENTS = [*chain(*traffic.events([*cut(ANSWER), END_TOKEN]))]


async def _generate() -> AsyncIterator[bytes]:
    for event in EVENTS:
        yield event
        await asyncio.sleep(0)  # Where a real server would wait for the next token.


async def _complete(request: Request) -> StreamingResponse:
    await request.body()
    return StreamingResponse(_generate(), media_type="text/event-stream")


plain = Starlette(routes=[Route(PATH, _complete, methods=["POST"])])
filtered = Starlette(routes=plain.routes)
filtered.add_middleware(HygieneMiddleware)
