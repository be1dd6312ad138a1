"""`CacheMonitor`: notices from usage reports that a conversation stopped reading its cache."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

#: Providers do not cache shorter prompts, so reading nothing is normal for them.
MIN_CACHEABLE_TOKENS = 1024
#: Providers round their reads, so equal reads mean little until this much has gone uncached.
PLATEAU_TOKENS = 6144
PLATEAU_REQUESTS = 3
#: A server's cache holds a template's first few tokens even when all that follows has changed.
COLD_SHARE = 0.05
COLD_REQUESTS = 3


class _Fields(NamedTuple):
    read: str
    written: str | None
    input: str
    input_includes_cache: bool
    omits_zero: bool = False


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
    _Fields("cachedContentTokenCount", None, "promptTokenCount", True, omits_zero=True),  # Gemini
    _Fields("cached_content_token_count", None, "prompt_token_count", True, omits_zero=True),  # Its SDK
    _Fields("total_cached_tokens", None, "total_input_tokens", True),  # Gemini Interactions
)


class _Usage(NamedTuple):
    read: int
    written: int
    #: The input that was not read from the cache, if the report says.
    uncached: int | None

    @property
    def is_cold(self) -> bool:
        share = COLD_SHARE * (self.read + (self.uncached or 0))
        return self.uncached is not None and self.read < min(share, MIN_CACHEABLE_TOKENS)


class CacheMonitor:
    """Follows one conversation. Give `observe` the usage of each response, in order."""

    def __init__(self) -> None:
        self._last = _Usage(read=0, written=0, uncached=None)
        self._equal_reads = 0
        self._cold_requests = 0
        self._uncached_since_growth = 0

    def observe(self, usage: object) -> Literal["bust", "cold", "plateau"] | None:
        """What is wrong with this request's caching, if anything.

        "bust": it read less than half of what the last one read, or none of what the last one wrote.
        "cold": several large prompts in a row have read next to nothing.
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
        self._cold_requests = self._cold_requests + 1 if now.is_cold else 0

        if (now.read < last.read / 2 and not last.is_cold) or (last.written and not now.read):
            return "bust"
        if self._cold_requests >= COLD_REQUESTS:
            return "cold"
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
        uncached = _count(usage, fields.input)
        if read is None and fields.omits_zero and uncached is not None:
            read = 0
        if read is None:
            continue
        written = (fields.written and _count(usage, fields.written)) or 0
        if uncached is not None:
            uncached += -read if fields.input_includes_cache else written
        return _Usage(read, written, uncached)
    return None


def _count(value: object, path: str) -> int | None:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)
    return value if isinstance(value, int) else None
