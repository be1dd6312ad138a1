from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Final, Literal, Protocol, TypeAlias, final, type_check_only

from typing_extensions import Self, disjoint_base

__all__ = [
    "ANY_TOOL",
    "Hygiene",
    "RescueResult",
    "RescuedToolCall",
    "Stream",
    "Turn",
    "WireFilter",
    "WireRequest",
    "_Baseline",
    "__version__",
    "_dialects",
    "contains_dialect_marker",
    "could_become_dialect_marker",
    "error_body",
    "rescue_inline_tool_calls",
    "sanitize_assistant_text",
    "sanitize_stream",
    "starts_with_dialect_marker",
    "streaming_safe_sanitize",
]

@type_check_only
class _AnyTool: ...

@type_check_only
class _Model(Protocol):
    def model_dump(self) -> dict[str, Any]: ...

_Tools: TypeAlias = Iterable[str | Mapping[str, Any] | _Model] | _AnyTool | None
_RemovedKind: TypeAlias = Literal[
    "call", "fabricated_result", "fabricated_turn", "end_token", "orphan_closer", "framing"
]

__version__: Final[str]
ANY_TOOL: Final[_AnyTool]

@final
class RescuedToolCall:
    def __new__(cls, name: str, arguments: str) -> Self: ...
    @property
    def name(self) -> str: ...
    @property
    def arguments(self) -> str: ...

@final
class RescueResult:
    @property
    def detected(self) -> bool: ...
    @property
    def calls(self) -> list[RescuedToolCall] | None: ...
    @property
    def clean_text(self) -> str: ...

@final
class Turn:
    @property
    def outcome(self) -> Literal["answer", "rescued", "dead"]: ...
    @property
    def text(self) -> str: ...
    @property
    def reasoning(self) -> str: ...
    @property
    def calls(self) -> list[RescuedToolCall]: ...
    @property
    def salvaged(self) -> list[RescuedToolCall]: ...
    @property
    def dead_reason(self) -> Literal["truncated", "unknown_tool", "malformed", "too_large"] | None: ...
    @property
    def dialect(self) -> str | None: ...
    @property
    def removed(self) -> list[tuple[_RemovedKind, str]]: ...

@final
class Stream:
    def feed(self, delta: str, /) -> str: ...
    def take_reasoning(self) -> str: ...
    def finish(self, truncated: bool = False) -> Turn: ...

@final
class Hygiene:
    def __new__(
        cls,
        tools: _Tools = None,
        *,
        reasoning: Literal["split", "keep"] = "split",
        starts_in_reasoning: bool = False,
        role_labels: Iterable[str] | None = None,
        max_call_bytes: int = 16777216,
    ) -> Self: ...
    def clean(self, text: str) -> Turn: ...
    def stream(self) -> Stream: ...

def sanitize_assistant_text(text: str, *, role_labels: Iterable[str] | None = None) -> str: ...
def streaming_safe_sanitize(text: str, *, role_labels: Iterable[str] | None = None) -> str: ...
def sanitize_stream(*, role_labels: Iterable[str] | None = None) -> Stream: ...
def starts_with_dialect_marker(text: str) -> bool: ...
def could_become_dialect_marker(text: str) -> bool: ...
def contains_dialect_marker(text: str) -> bool: ...
def rescue_inline_tool_calls(text: str, tool_names: _Tools) -> RescueResult: ...
def _dialects() -> list[tuple[str, str]]: ...

@final
class WireRequest:
    FIELDS: ClassVar[list[str]]
    def __new__(cls, body: bytes, api: str, hygiene: Hygiene) -> Self: ...
    def clean(
        self, body: bytes, call_id: Callable[[str, int], str] | None
    ) -> tuple[bytes | None, list[Turn], str | None]: ...

@disjoint_base
class WireFilter:
    MAX_EVENT_BYTES: ClassVar[int]
    def __new__(
        cls,
        request: WireRequest,
        on_turn: Callable[[Turn], object] | None,
        observe_only: bool,
        call_id: Callable[[str, int], str] | None,
    ) -> Self: ...
    def feed(self, data: bytes | bytearray | memoryview, /) -> bytes: ...
    def finish(self) -> bytes: ...
    @property
    def committed(self) -> bool: ...
    @property
    def ended(self) -> bool: ...
    @property
    def turn(self) -> Turn | None: ...
    @property
    def error(self) -> bytes | None: ...
    @property
    def dead(self) -> bool: ...

def error_body(api: str, status: int, code: str, message: str) -> bytes: ...

@final
class _Baseline:
    def __new__(cls) -> Self: ...
    def noop(self) -> None: ...
