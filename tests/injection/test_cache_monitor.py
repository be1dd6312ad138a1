import pytest
from anthropic.types import Usage
from google.genai.types import GenerateContentResponseUsageMetadata
from openai.types import CompletionUsage
from openai.types.responses import ResponseUsage

from llm_hygiene.injection import CacheMonitor


def anthropic(read, rest, written=0):
    return {
        "input_tokens": rest - written,
        "output_tokens": 1,
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
    }


def chat(read, rest):
    details = {"cached_tokens": read}
    return {
        "prompt_tokens": read + rest,
        "completion_tokens": 1,
        "total_tokens": 0,
        "prompt_tokens_details": details,
    }


def responses(read, rest):
    return {"input_tokens": read + rest, "input_tokens_details": {"cached_tokens": read}}


FORMS = {
    "anthropic": anthropic,
    "anthropic sdk": lambda read, rest: Usage(**anthropic(read, rest)),
    "chat": chat,
    "chat sdk": lambda read, rest: CompletionUsage(**chat(read, rest)),
    "chat gateway": lambda read, rest: chat(read, rest) | {"cache_read_input_tokens": read},
    "responses": responses,
    "responses sdk": lambda read, rest: ResponseUsage.construct(**responses(read, rest)),
    "bedrock": lambda read, rest: {"inputTokens": rest, "cacheReadInputTokens": read},
    "gemini": lambda read, rest: (
        {"promptTokenCount": read + rest} | ({"cachedContentTokenCount": read} if read else {})
    ),
    "gemini sdk": lambda read, rest: GenerateContentResponseUsageMetadata(
        prompt_token_count=read + rest, cached_content_token_count=read or None
    ),
    "gemini interactions": lambda read, rest: {
        "total_input_tokens": read + rest,
        "total_cached_tokens": read,
    },
}
SEQUENCES = {
    "healthy": ([(0, 5000), (5000, 3000), (8000, 3000), (11000, 3000)], [None] * 4),
    "falls to zero": ([(5000, 100), (0, 6000), (6000, 100)], [None, "bust", None]),
    "falls to the system prompt": ([(20000, 100), (3000, 18000)], [None, "bust"]),
    "dips": ([(20000, 100), (19000, 2000)], [None, None]),
    "plateau": ([(9000, 2048)] * 4 + [(15000, 2048)], [None, None, "plateau", "plateau", None]),
    "rounded reads": ([(9000, 2047)] * 3, [None] * 3),
    "no cache at all": ([(0, 9000)] * 4 + [(9000, 100)], [None, None, "cold", "cold", None]),
    "only the template's start": (
        [(0, 1500), (15, 1600), (4, 1700), (14, 1800)],
        [None, None, "cold", "cold"],
    ),
    "cold now and then": ([(0, 9000), (0, 9000), (9000, 100), (0, 9000)], [None, None, None, "bust"]),
    "only the system prompt": ([(2000, 90000)] * 3, [None, None, "plateau"]),
    "small and never cached": ([(0, 900)] * 4, [None] * 4),
    "too short to cache": ([(5000, 100), (0, 300), (5100, 100)], [None] * 3),
}


def observed(usages):
    monitor = CacheMonitor()
    return [monitor.observe(usage) for usage in usages]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sequence", SEQUENCES)
def test_every_usage_form_gives_the_same_verdicts(form, sequence):
    counts, verdicts = SEQUENCES[sequence]
    assert observed(FORMS[form](*count) for count in counts) == verdicts


def test_writes_that_are_never_read_are_a_bust():
    assert observed([anthropic(0, 5000, written=4990)] * 3) == [None, "bust", "bust"]


def test_rewritten_history_counts_towards_a_plateau():
    assert observed([anthropic(2000, 5000, written=4990)] * 3) == [None, None, "plateau"]


@pytest.mark.parametrize(
    "silent",
    [
        None,
        {"prompt_tokens": 9000},
        {"prompt_tokens": 9000, "prompt_tokens_details": None},
        {"prompt_tokens": 9000, "prompt_tokens_details": {"cached_tokens": None}},
        Usage(input_tokens=9000, output_tokens=1),
    ],
)
def test_a_missing_field_is_not_zero(silent):
    assert observed([chat(5000, 100), silent, chat(0, 9000)]) == [None, None, "bust"]
