"""The SDKs that keep an httpx client in `_client`: openai, anthropic, groq, together and ollama."""

from __future__ import annotations

import functools
from typing import Any

from .._options import Settings
from . import httpx_client


def filtered(sdk: Any, settings: Settings) -> object:
    """Only this SDK client changes. Others that share its HTTP client do not."""
    sdk._client = httpx_client.filtered(sdk._client, settings, getattr(sdk, "_prepare_request", None))
    # OpenAI's X.509 auth keeps the HTTP client too.
    auth = getattr(sdk, "_workload_identity_auth", None)
    if auth is not None and hasattr(auth, "_http_client"):
        auth._http_client = sdk._client
    if hasattr(sdk, "copy"):
        sdk.copy = sdk.with_options = functools.partial(_filtered_copy, sdk, settings)
    return sdk


def _filtered_copy(sdk: Any, settings: Settings, /, **options: Any) -> object:
    """Some copies make a new HTTP client, and each signs with its own keys."""
    return filtered(type(sdk).copy(sdk, **options), settings)
