"""Which URLs are a model's, and where in them the model stands."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from ._options import Api


class Endpoint(NamedTuple):
    api: Api
    model: str | None = None
    """Set if the URL names it."""
    streams: bool | None = None
    """Set if the URL tells."""
    is_invoke: bool = False
    """Bedrock's `/invoke`, which takes every vendor's own body."""


# Each ends the path. `tail` is what an SDK adds to its base URL, where that is not all of the match.
_PATHS: list[tuple[Api, re.Pattern[str]]] = [
    ("openai-chat", re.compile(r"(?:/deployments/(?P<model>[^/]+))?(?P<tail>/chat/completions)$")),
    ("openai-responses", re.compile(r"/responses$")),
    ("anthropic", re.compile(r"/v1/messages$")),
    ("ollama", re.compile(r"/api/chat$")),
    (
        "gemini",
        re.compile(
            r"(?:/v1[^/]*(?:/projects/[^/]+/locations/[^/]+)?(?:/publishers/[^/]+)?)?"
            r"/(?:models|tunedModels|endpoints)/(?P<model>[^/]+):(?:generate|(?P<stream>streamGenerate))Content$"
        ),
    ),
    ("bedrock", re.compile(r"/model/(?P<model>.+)/converse(?P<stream>-stream)?$")),
    (
        "anthropic",
        re.compile(
            r"(?:/projects/[^/]+/locations/[^/]+)?/publishers/anthropic/models/(?!count-tokens:)(?P<model>[^/]+)"
            r":(?:raw|(?P<stream>streamRaw))Predict$"
        ),
    ),
    ("anthropic", re.compile(r"/model/(?P<model>.+)/(?P<invoke>invoke)(?P<stream>-with-response-stream)?$")),
]
_ENDINGS = (
    "completions",
    "responses",
    "messages",
    "chat",
    "Content",
    "converse",
    "stream",
    "Predict",
    "invoke",
)
# No endpoint is longer, and the patterns are not linear.
_MAX_PATH = 2048


def _match(url: str) -> tuple[Api, re.Match[str]] | None:
    path = url.partition("?")[0].rstrip("/")
    if path.endswith(_ENDINGS) and len(path) <= _MAX_PATH:
        for api, pattern in _PATHS:
            if found := pattern.search(path):
                return api, found
    return None


def endpoint_of(method: str, url: str) -> Endpoint | None:
    """`url` is absolute or a path, with or without a query."""
    if method != "POST" or (known := _match(url)) is None:
        return None
    api, parts = known[0], known[1].groupdict()
    model = unquote(parts["model"]) if parts.get("model") else None
    return Endpoint(api, model, bool(parts["stream"]) if "stream" in parts else None, "invoke" in parts)


def with_model(url: str, model: str) -> str:
    """`url` with another model, if it names one."""
    if (known := _match(url)) is None or not known[1].groupdict().get("model"):
        return url
    api, found = known
    name = model.removeprefix("models/") if api == "gemini" else model
    return url[: found.start("model")] + quote(name, safe="@") + url[found.end("model") :]


def on_server(url: str, base_url: str) -> str:
    """The same endpoint under another base URL, which may or may not end in `/v1`.

    Of the query, only Gemini's choice of framing is kept.
    """
    known, query = _match(url), url.partition("?")[2]
    if known is None:
        return base_url
    tail = known[1].groupdict().get("tail") or known[1].group()
    base, _, own_query = base_url.partition("?")
    base = base.rstrip("/")
    if not known[0].startswith("openai"):
        base = base.removesuffix("/v1")
    elif not urlsplit(base).path:
        base += "/v1"
    fields = [own_query] * bool(own_query) + [field for field in query.split("&") if field.startswith("alt=")]
    return base + tail + ("?" + "&".join(fields) if fields else "")
