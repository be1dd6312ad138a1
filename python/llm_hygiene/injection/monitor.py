"""`CacheMonitor`: notices from usage reports that a conversation stopped reading its cache."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

#: Providers do not cache shorter prompts, so reading nothing is normal for them.
MIN_CACHEABLE_TOKENS = 1024
#: Providers round their reads, so equal reads mean little until this much has gone uncached.
PLATEAU_TOKENS = 6144
PLATEAU_REQUESTS = 3


class _Fields(NamedTuple):
    read: str
    written: str | None
    input: str
    input_includes_cache: bool


# Gateways that report two forms count the OpenAI way, so those come first.
_USAGE_FORMS = (
    _Fields(
        "prompt_tokens_details.cached_tokens",
        "prompt_tokens_details.cache_write_tokens",
        "prompt_tokens",
        True,
    ),
    _Fields(
        "input_tokens_details.cached_tokens", "input_tokens_details.cache_write_tokens", "input_tokens", True
    ),
    _Fields("cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens", False),
    _Fields("cacheReadInputTokens", "cacheWriteInputTokens", "inputTokens", False),  # Bedrock Converse
    _Fields("cachedContentTokenCount", None, "promptTokenCount", True),  # Gemini
    _Fields("cached_content_token_count", None, "prompt_token_count", True),  # Gemini's Python SDK
    _Fields("total_cached_tokens", None, "total_input_tokens", True),  # Gemini Interactions
)


class _Usage(NamedTuple):
    read: int
    written: int
    #: The input that was not read from the cache, if the report says.
    uncached: int | None


class CacheMonitor:
    """Follows one conversation. Give `observe` the usage of each response, in order."""

    def __init__(self) -> None:
        self._last = _Usage(read=0, written=0, uncached=None)
        self._equal_reads = 0
        self._uncached_since_growth = 0

    def observe(self, usage: object) -> Literal["bust", "plateau"] | None:
        """What is wrong with this request's caching, if anything.

        "bust": it read less than half of what the last one read, or none of what the last one wrote.
        "plateau": reads have stopped growing while uncached input piles up.
        `usage` is a dict or an SDK object. One that does not report cache reads is skipped.
        """
        now = _read_usage(usage)
        if now is None or (now.uncached is not None and now.read + now.uncached < MIN_CACHEABLE_TOKENS):
            return None
        last, self._last = self._last, now
        if now.read != last.read:
            self._equal_reads = self._uncached_since_growth = 0
        self._equal_reads += 1
        self._uncached_since_growth += now.uncached or 0

        if now.read < last.read / 2 or (last.written and not now.read):
            return "bust"
        if (
            now.read
            and self._equal_reads >= PLATEAU_REQUESTS
            and self._uncached_since_growth >= PLATEAU_TOKENS
        ):
            return "plateau"
        return None


def _read_usage(usage: object) -> _Usage | None:
    for fields in _USAGE_FORMS:
        read = _count(usage, fields.read)
        if read is None:
            continue
        written = (fields.written and _count(usage, fields.written)) or 0
        uncached = _count(usage, fields.input)
        if uncached is not None:
            uncached += -read if fields.input_includes_cache else written
        return _Usage(read, written, uncached)
    return None


def _count(value: object, path: str) -> int | None:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
    return value if isinstance(value, int) else None
