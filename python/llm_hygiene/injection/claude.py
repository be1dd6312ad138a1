"""Telling Claude from other models on the same APIs, and when its thinking forbids taking text back."""

import re
from collections.abc import Mapping
from typing import Any

from llm_hygiene.injection.apis import ANTHROPIC, BEDROCK, Api, Json, lookup

#: As in "claude-opus-5-5" or "us.anthropic.claude-sonnet-4-20250514-v1:0".
VERSION = re.compile(r"claude-[a-z]+-(\d)(?:[-.](\d\d?))?\b")
#: From version 5 on, Claude thinks unasked. Later ones refuse thinking whose prefix has changed.
LAST_WITH_UNBOUND_THINKING = (5, 0)


def model_of(request: Mapping[str, Any]) -> str:
    return str(request.get("model") or request.get("modelId") or "").lower()


def is_claude(request: Mapping[str, Any], api: Api) -> bool:
    """Vertex and Bedrock name the model in the URL, and a Bedrock profile hides it. Both count as Claude."""
    model = model_of(request)
    return api in (ANTHROPIC, BEDROCK) and (
        not model or "claude" in model or "application-inference-profile" in model
    )


def needs_ledger(request: Mapping[str, Any], messages: list[Json], api: Api) -> bool:
    """Whether signed thinking may be bound to this request's volatile text.

    Where the model's name tells, the first request already does: by the second it is too late for a ledger.
    """
    if not is_claude(request, api) or request.get("thread"):
        return False
    thinking = lookup(
        request, "thinking.type" if api is ANTHROPIC else "additionalModelRequestFields.thinking.type"
    )
    if thinking not in (None, "disabled"):
        return True
    if thinking is None and (version := VERSION.search(model_of(request))):
        return (int(version[1]), int(version[2] or 0)) > LAST_WITH_UNBOUND_THINKING
    return holds_signed_thinking(messages)


def holds_signed_thinking(messages: list[Json]) -> bool:
    return any(
        block.get("type") in ("thinking", "redacted_thinking") or "reasoningContent" in block
        for message in messages
        if type(content := message.get("content")) is list
        for block in content
    )
