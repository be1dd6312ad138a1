"""Sanitize model output, rescue tool calls written as text, and inject without breaking the cache."""

from llm_hygiene._native import (
    ANY_TOOL,
    Dialect,
    Hygiene,
    Pending,
    RescuedToolCall,
    RescueResult,
    Stream,
    Turn,
    contains_dialect_marker,
    could_become_dialect_marker,
    rescue_inline_tool_calls,
    sanitize_assistant_text,
    sanitize_stream,
    starts_with_dialect_marker,
    streaming_safe_sanitize,
)
from llm_hygiene._native import __version__ as __version__

# Importing `typing` for this name would take longer than all the rest of the import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from llm_hygiene import asgi as asgi
    from llm_hygiene import claude_agent as claude_agent
    from llm_hygiene import http as http
    from llm_hygiene import litellm as litellm
    from llm_hygiene import metrics as metrics
    from llm_hygiene import wire as wire
    from llm_hygiene._clients import wrap
    from llm_hygiene.injection import (
        CacheBreak,
        CacheMonitor,
        TaggedSyntheticPartSpec,
        append_tagged_synthetic_part,
        append_trailing_volatile_message,
        create_tagged_synthetic_part,
        find_cache_break,
        has_tagged_part,
        inject,
        injecting,
        is_tagged_part,
        is_volatile_tagged_message,
        strip_tagged_content,
    )
    from llm_hygiene.wire import DeadTurnError
else:

    def __getattr__(name: str) -> object:
        """Loads the integrations and the injection API on first use."""
        from importlib import import_module

        if name in ("asgi", "claude_agent", "http", "litellm", "metrics", "wire"):
            return import_module(f"llm_hygiene.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'llm_hygiene' has no attribute {name!r}")
        home = {"DeadTurnError": "wire", "wrap": "_clients"}.get(name, "injection")
        return globals().setdefault(name, getattr(import_module(f"llm_hygiene.{home}"), name))


__all__ = [
    "ANY_TOOL",
    "CacheBreak",
    "CacheMonitor",
    "DeadTurnError",
    "Dialect",
    "Hygiene",
    "Pending",
    "RescueResult",
    "RescuedToolCall",
    "Stream",
    "TaggedSyntheticPartSpec",
    "Turn",
    "append_tagged_synthetic_part",
    "append_trailing_volatile_message",
    "contains_dialect_marker",
    "could_become_dialect_marker",
    "create_tagged_synthetic_part",
    "find_cache_break",
    "has_tagged_part",
    "inject",
    "injecting",
    "is_tagged_part",
    "is_volatile_tagged_message",
    "rescue_inline_tool_calls",
    "sanitize_assistant_text",
    "sanitize_stream",
    "starts_with_dialect_marker",
    "streaming_safe_sanitize",
    "strip_tagged_content",
    "wrap",
]
