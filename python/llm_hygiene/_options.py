"""The one set of options that every integration takes."""

from __future__ import annotations

import difflib
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from logging import INFO
from typing import Any, Literal, TypedDict

from ._log import log_turn, logger
from ._native import Dialect, Hygiene, Turn, WireFilter, WireRequest, WireSettings
from ._unstored_calls import UnstoredCalls

Api = Literal["openai-chat", "openai-responses", "anthropic", "ollama", "gemini", "bedrock"]
Body = Literal["whole", "stream", "aws-chunks", "events"]
OnTurn = Callable[[Turn], object]
CallId = Callable[[str, int], str]

# It is written into JSON as it is.
_OWN_FIELD = re.compile(r"(?!(role|content|tool_calls)$)[\w.-]+")
_HTTP_URL = re.compile(r"https?://[^/]", re.IGNORECASE)


@dataclass(frozen=True)
class Fallback:
    """A fallback model, which may live on another server.

    `url` is the base URL that the API's SDK would take. That server gets `headers`, and none of the first
    request's credentials.
    """

    model: str
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        """Unchecked, a wrong one would pass for an unreachable server. No message shows what may be a key."""
        if not isinstance(self.model, str):
            raise TypeError(f"a fallback's model must be a string, not {type(self.model).__name__}")
        if self.url is not None and not (isinstance(self.url, str) and _HTTP_URL.match(self.url)):
            raise ValueError("a fallback's url must be an http or https URL, as a string")
        if not isinstance(self.headers, Mapping) or not all(
            isinstance(part, str) for pair in self.headers.items() for part in pair
        ):
            raise TypeError("a fallback's headers must be a dict of strings to strings")
        for name, value in self.headers.items():
            if not value.isprintable():
                raise ValueError(
                    f"a fallback's header {name!r} cannot hold a line break or a control character"
                )


class FilterOptions(TypedDict, total=False):
    """The options of `StreamFilter`, `EventFilter` and `clean_response`."""

    reasoning: Literal["split", "keep"]
    starts_in_reasoning: bool
    role_labels: Iterable[str] | None
    max_call_bytes: int
    dialects: Iterable[Dialect] | None
    on_turn: OnTurn | None
    observe_only: bool
    call_id: CallId | None
    repair: bool
    reasoning_field: str | None


class Options(FilterOptions, total=False):
    """The options of the integrations that can ask again."""

    retries: int
    retry_empty: bool
    fallback_models: Iterable[str | Fallback]
    hold: Literal["payload", "turn"]


_ENGINE_OPTIONS = ("reasoning", "starts_in_reasoning", "role_labels", "max_call_bytes", "dialects")
_SWITCHES = ("starts_in_reasoning", "observe_only", "repair", "retry_empty")


class Settings:
    """Options that have been checked. One serves any number of requests, in any thread."""

    def __init__(self, options: Mapping[str, Any], known: type = Options) -> None:
        _check(options, known)
        self.on_turn: OnTurn | None = options.get("on_turn")
        self.call_id: CallId | None = options.get("call_id")
        self.observe_only: bool = options.get("observe_only", False)
        self.retries: int = options.get("retries", 0)
        self.fallbacks = _read_fallbacks(options.get("fallback_models", ()))
        self.holds_turn = options.get("hold") == "turn"
        self.unstored_calls = UnstoredCalls()
        engine = {name: options[name] for name in _ENGINE_OPTIONS if name in options}
        wire = options.get("repair", True), options.get("reasoning_field"), options.get("retry_empty", False)
        hygiene = Hygiene(None, **engine)
        self.native = self.native_for_fallbacks = WireSettings(hygiene, *wire)
        if self.fallbacks and engine.get("starts_in_reasoning"):
            engine = {**hygiene.__getnewargs_ex__()[1], "starts_in_reasoning": False}
            self.native_for_fallbacks = WireSettings(Hygiene(None, **engine), *wire)

    def filter_arguments(self) -> tuple[OnTurn, bool, bool, CallId | None]:
        """What `WireFilter` takes after its request and its kind of body."""
        reports_all = self.on_turn is not None or logger.isEnabledFor(INFO)
        return self._report, reports_all, self.observe_only, self.call_id

    def new_filter(self, request: WireRequest, body: Body) -> WireFilter:
        return WireFilter(request, body, *self.filter_arguments())

    def _report(self, turn: Turn) -> None:
        log_turn(turn)
        if self.on_turn is None:
            return
        try:
            self.on_turn(turn)
        except Exception as error:
            if not self.observe_only:
                raise
            # Its message could hold model text.
            logger.error("on_turn raised %s", type(error).__name__)


def _check(options: Mapping[str, Any], known: type) -> None:
    for name, value in options.items():
        if name not in known.__annotations__:
            raise TypeError(_unknown(name, known))
        if name in _SWITCHES and not isinstance(value, bool):
            raise TypeError(f"{name} must be True or False, not {value!r}")
        if name in ("on_turn", "call_id") and value is not None and not _is_plain_function(value):
            raise TypeError(f"{name} must be a function that is not async, not {value!r}")
        if name in ("retries", "max_call_bytes") and type(value) is not int:
            raise TypeError(f"{name} must be an integer, not {value!r}")
        if name in ("reasoning", "reasoning_field") and not isinstance(value, str | None):
            raise TypeError(f"{name} must be a string, not {value!r}")
    if options.get("retries", 0) < 0:
        raise ValueError(f"retries must not be negative, not {options['retries']}")
    if options.get("hold", "payload") not in ("payload", "turn"):
        raise ValueError(f'hold must be "payload" or "turn", not {options["hold"]!r}')
    if (key := options.get("reasoning_field")) is not None and not _OWN_FIELD.fullmatch(key):
        raise ValueError(f"reasoning_field must be the plain name of a field of its own, not {key!r}")


def _is_plain_function(value: object) -> bool:
    return callable(value) and not inspect.iscoroutinefunction(value)


def _unknown(name: str, known: type) -> str:
    if name in Options.__annotations__:
        return (
            f"{name} is an option of the clients and the middleware, which can ask again, and not of a filter"
        )
    nearest = difflib.get_close_matches(name, known.__annotations__, n=1)
    return f"there is no option {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else "")


def _read_fallbacks(models: object) -> tuple[Fallback, ...]:
    if isinstance(models, Iterable) and not isinstance(models, str | bytes | Mapping):
        fallbacks = tuple(Fallback(model) if isinstance(model, str) else model for model in models)
        if all(isinstance(fallback, Fallback) for fallback in fallbacks):
            return fallbacks
    raise TypeError(f"fallback_models must be a list of model names, not {type(models).__name__}")
