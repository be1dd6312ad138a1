"""Add content to a prompt without breaking the provider's prefix cache, and notice when it breaks."""

from llm_hygiene.injection.cache_break import CacheBreak, find_cache_break
from llm_hygiene.injection.context import injecting
from llm_hygiene.injection.injector import inject
from llm_hygiene.injection.monitor import CacheMonitor
from llm_hygiene.injection.tagged import (
    TaggedSyntheticPartSpec,
    append_tagged_synthetic_part,
    append_trailing_volatile_message,
    create_tagged_synthetic_part,
    has_tagged_part,
    is_tagged_part,
    is_volatile_tagged_message,
    strip_tagged_content,
)

__all__ = [
    "CacheBreak",
    "CacheMonitor",
    "TaggedSyntheticPartSpec",
    "append_tagged_synthetic_part",
    "append_trailing_volatile_message",
    "create_tagged_synthetic_part",
    "find_cache_break",
    "has_tagged_part",
    "inject",
    "injecting",
    "is_tagged_part",
    "is_volatile_tagged_message",
    "strip_tagged_content",
]
