"""LiteLLM's requests, responses and errors as the dicts of the API that they stand for."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from typing import Any

import litellm
import openai
from litellm.types.utils import ModelResponse, ModelResponseStream

from .._clients.decoded import Call
from .._dict_exchange import Event, ServerError
from ..wire import DeadTurnError

# LiteLLM's arguments also hold its own objects and credentials, so only these are read.
_REQUEST_FIELDS = (
    "chat_template_kwargs",
    "contents",
    "function_call",
    "functions",
    "generationConfig",
    "input",
    "messages",
    "model",
    "n",
    "output_config",
    "output_format",
    "parallel_tool_calls",
    "reasoning",
    "reasoning_effort",
    "response_format",
    "stream",
    "text",
    "thinking",
    "toolConfig",
    "tool_choice",
    "tools",
)
_FILTERED = "llm_hygiene_filtered"


def request_of(arguments: Mapping[str, Any]) -> Event:
    given = {**(arguments.get("extra_body") or {}), **arguments}
    request = {field: given[field] for field in _REQUEST_FIELDS if given.get(field) is not None}
    if isinstance(request.get("response_format"), type):
        request["response_format"] = {"type": "json_schema"}
    return request


def set_filtered(arguments: Mapping[str, Any], value: bool) -> None:
    """Notes, for the proxy's hooks, whether a request's latest chat call gave its response."""
    if (logging := arguments.get("litellm_logging_obj")) is not None:
        setattr(logging, _FILTERED, value)


def is_filtered(arguments: Mapping[str, Any]) -> bool:
    return getattr(arguments.get("litellm_logging_obj"), _FILTERED, False) is True


class LiteLLMCall(Call):
    sdk_errors = (openai.OpenAIError,)

    def __init__(self, arguments: Mapping[str, Any], streams: bool) -> None:
        super().__init__(streams)
        self.arguments = arguments
        self.response: Any = None
        """What LiteLLM returned for the latest attempt."""

    def decode(self, item: Any) -> Event:
        return item if isinstance(item, dict) else item.model_dump(exclude_none=True, warnings=False)

    def encode(self, event: Event, last_item: Any) -> Any:
        if isinstance(last_item, dict):
            return event
        item = self._build(event, last_item)
        # They hold the cost and the provider's headers.
        if hidden := getattr(last_item, "_hidden_params", None):
            item._hidden_params = dict(hidden)
        return item

    def _build(self, event: Event, last_item: Any) -> Any:
        if self.streams:
            return ModelResponseStream(**event)
        response = ModelResponse(**event)
        return response if last_item is None else last_item.model_copy(update={"choices": response.choices})

    def error_body(self, error: Any) -> Mapping[str, Any] | None:
        """LiteLLM keeps it only inside a message: that of its error, or of the one that it translated."""
        for each in (error, error.__cause__ or error.__context__):
            message = str(getattr(each, "message", ""))
            with contextlib.suppress(ValueError, RecursionError):
                body: Event = json.JSONDecoder().raw_decode(message, message.index("{"))[0]
                if "error" in body:
                    return body
        return None

    def sdk_error(self, error: DeadTurnError | ServerError) -> Exception:
        set_filtered(self.arguments, False)
        provider = self.arguments.get("custom_llm_provider") or ""
        return litellm.exceptions.APIError(502, str(error), provider, self.arguments.get("model") or "")
