"""`wrap`: which clients can be filtered, and by which module. No SDK is imported to tell."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .._options import Options, Settings
from . import boto, genai, httpx_client, httpx_sdks

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Client = TypeVar("_Client")


def wrap(client: _Client, **options: Unpack[Options]) -> _Client:
    """Makes an SDK's client clean its responses, and returns the client to use.

    The client keeps its own settings. Wrapping it again replaces the options. Raises `TypeError` for a client
    that cannot be filtered.
    """
    return cast(_Client, _filter(client, Settings(options)))


def _filter(client: object, settings: Settings) -> object:
    for kind in type(client).__mro__:
        for pattern, filtered in _FILTERS:
            if re.fullmatch(pattern, f"{kind.__module__}.{kind.__name__}"):
                return filtered(client, settings)
    name = f"{type(client).__module__}.{type(client).__qualname__}"
    what = f"the class {client.__name__} itself" if isinstance(client, type) else f"a {name}"
    raise TypeError(
        f"llm_hygiene.wrap cannot filter {what}. It takes a client of openai, anthropic, groq, together 2 or "
        "later, ollama, google-genai, boto3's bedrock-runtime, httpx or httpx2, or LangChain's ChatOpenAI, "
        "ChatAnthropic or ChatOllama. Give any other library llm_hygiene.http.client(), if it takes one."
    )


_Filter = Callable[[Any, Settings], object]


def _holder_of(*attributes: str) -> _Filter:
    """The filter for a framework's model, which keeps SDK clients in these attributes."""

    def filtered(model: object, settings: Settings) -> object:
        for attribute in attributes:
            if (client := getattr(model, attribute)) is not None:
                _filter(client, settings)
        return model

    return filtered


# The full name of a client's class, or of one of its bases.
_FILTERS: list[tuple[str, _Filter]] = [
    (r"(openai|anthropic|groq|together)\.(.*\.)?(Sync|Async)APIClient", httpx_sdks.filtered),
    (r"ollama\.(.*\.)?(Async)?Client", httpx_sdks.filtered),
    (r"httpx2?\.(.*\.)?(Async)?Client", httpx_client.filtered),
    (r"google\.genai\.(.*\.)?(Async)?Client", genai.filtered),
    (r"botocore\.client\.BedrockRuntime", boto.filtered),
    (r"langchain_openai\.(.*\.)?BaseChatOpenAI", _holder_of("root_client", "root_async_client")),
    (r"langchain_(anthropic|ollama)\.(.*\.)?Chat(Anthropic|Ollama)", _holder_of("_client", "_async_client")),
]
