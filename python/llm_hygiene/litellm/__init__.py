"""The callback for LiteLLM: `llm_hygiene.litellm.callback` in `config.yaml`, or in `litellm.callbacks`.

No hook of LiteLLM's sees a sync call or an SDK stream, and an error from a hook starts no fallback. So chat
calls are filtered where they enter LiteLLM, for as long as a callback is listed. The proxy's hooks filter
the routes that do not become a chat call.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any

import litellm
from litellm.integrations.custom_logger import CustomLogger

from .._options import Options, Settings
from . import _chat, _routes

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Callback", "callback"]


class Callback(CustomLogger):
    """Takes the options of `wrap`, but for `fallback_models`: a dead turn starts LiteLLM's own fallbacks."""

    def __init__(self, **options: Unpack[Options]) -> None:
        super().__init__()
        self._settings = Settings(options)
        if self._settings.fallbacks:
            raise TypeError("fallback_models is no option here, since LiteLLM has fallbacks of its own")
        self._last_settings = Settings({**options, "retries": 0, "hold": "payload"})

    async def async_post_call_success_hook(self, data: Any, user_api_key_dict: Any, response: Any) -> Any:
        return await _routes.cleaned(self._last_settings, data, response)

    async def async_post_call_streaming_iterator_hook(
        self, user_api_key_dict: Any, response: Any, request_data: Any
    ) -> AsyncGenerator[Any, None]:
        async for item in _routes.cleaned_stream(self._last_settings, request_data, response):
            yield item


def _listed_settings() -> Settings | None:
    return next((listed._settings for listed in litellm.callbacks if isinstance(listed, Callback)), None)


_chat.intercept(_listed_settings)

callback = Callback(**getattr(litellm, "callback_settings", {}).get("llm_hygiene") or {})
"""Has the options under `callback_settings: llm_hygiene:` in the proxy's `config.yaml`."""
