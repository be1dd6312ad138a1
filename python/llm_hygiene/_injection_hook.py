"""Where clients meet `injecting(...)`. Outside such a block this costs one look-up and loads nothing."""

from contextvars import ContextVar
from typing import Any, Protocol

from ._headers import Headers


class Injection(Protocol):
    def into_body(self, body: bytes, api: str, headers: Headers) -> bytes: ...

    def into_request(self, request: dict[str, Any], api: str) -> dict[str, Any]: ...


active: ContextVar[Injection | None] = ContextVar("llm_hygiene.injecting", default=None)


def injected_body(body: bytes, api: str, headers: Headers) -> bytes:
    """The body to send, which is `body` itself if nothing is added.

    Call it once for each request, in the caller's context, and build retries and fallbacks from the result.
    """
    injection = active.get()
    return body if injection is None else injection.into_body(body, api, headers)


def injected_request(request: dict[str, Any], api: str) -> dict[str, Any]:
    """`injected_body` for a decoded request, which is not changed."""
    injection = active.get()
    return request if injection is None else injection.into_request(request, api)
