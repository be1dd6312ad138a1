"""A gateway in front of any OpenAI- or Anthropic-compatible server. Needs starlette, httpx2 and uvicorn.

    UPSTREAM_URL=http://127.0.0.1:8000 FALLBACK_MODELS=a,b uvicorn --app-dir examples gateway:app --port 8080

uvicorn binds to loopback unless told otherwise. The gateway has no keys: it forwards the caller's.
"""

import os
from contextlib import asynccontextmanager

import httpx2
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, StreamingResponse

from llm_hygiene.asgi import HygieneMiddleware

# These describe one connection or one encoding, and the gateway makes its own.
NOT_FORWARDED = {
    *("host", "connection", "keep-alive", "upgrade", "te", "proxy-authorization", "date", "server"),
    *("accept-encoding", "content-encoding", "content-length", "transfer-encoding"),
}

upstream = httpx2.AsyncClient(
    base_url=os.environ["UPSTREAM_URL"],
    timeout=httpx2.Timeout(600, connect=5),
    limits=httpx2.Limits(max_connections=1000, max_keepalive_connections=100),
)


def forwarded(headers):
    return {name: value for name, value in headers.items() if name not in NOT_FORWARDED}


async def proxy(scope, receive, send):
    request = Request(scope, receive)
    # Built from the upstream's URL, so that no path can name another host.
    target = scope["raw_path"] + (b"?" + scope["query_string"] if scope["query_string"] else b"")
    url = upstream.base_url.copy_with(raw_path=upstream.base_url.raw_path.rstrip(b"/") + target)
    outgoing = upstream.build_request(
        request.method, url, headers=forwarded(request.headers), content=await request.body()
    )
    try:
        response = await upstream.send(outgoing, stream=True)
    except httpx2.TransportError as error:
        body = {"error": {"type": "api_error", "message": f"the upstream failed: {type(error).__name__}"}}
        return await JSONResponse(body, 502)(scope, receive, send)
    try:
        relay = StreamingResponse(response.aiter_bytes(), response.status_code, forwarded(response.headers))
        await relay(scope, receive, send)
    finally:
        await response.aclose()


@asynccontextmanager
async def lifespan(app):
    async with upstream:
        yield


app = Starlette(lifespan=lifespan)
app.mount("/", proxy)
app.add_middleware(
    HygieneMiddleware, fallback_models=os.environ.get("FALLBACK_MODELS", "").replace(",", " ").split()
)
