"""HTTP clients that clean a model's responses, for libraries that take an httpx or httpx2 client."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import socket
from types import ModuleType
from typing import TYPE_CHECKING, Any, overload

from ._clients.httpx_client import filtered
from ._options import Settings

if TYPE_CHECKING:
    import httpx2

__all__ = ["async_client", "client"]

_LIBRARIES = ("httpx2", "httpx")
# Without these probes, a NAT drops the silent connection of a long request.
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), value)
    for name, value in [
        ("TCP_KEEPIDLE", 60),
        ("TCP_KEEPALIVE", 60),
        ("TCP_KEEPINTVL", 60),
        ("TCP_KEEPCNT", 5),
    ]
    if hasattr(socket, name)
]


@overload
def client(*, library: None = None, **options: Any) -> httpx2.Client: ...
@overload
def client(*, library: ModuleType, **options: Any) -> Any: ...
def client(*, library: ModuleType | None = None, **options: Any) -> Any:
    """A `Client` of `library`: by default `httpx2`, or `httpx` where only that is installed.

    Takes the arguments of that class, and the options of `wrap`.
    """
    return _build("Client", library, options)


@overload
def async_client(*, library: None = None, **options: Any) -> httpx2.AsyncClient: ...
@overload
def async_client(*, library: ModuleType, **options: Any) -> Any: ...
def async_client(*, library: ModuleType | None = None, **options: Any) -> Any:
    """`client` for asyncio or trio."""
    return _build("AsyncClient", library, options)


def _build(kind: str, library: ModuleType | None, options: dict[str, Any]) -> Any:
    library = library or _installed_library()
    if not isinstance(library, ModuleType) or library.__name__ not in _LIBRARIES:
        raise TypeError(f"library must be the module httpx or httpx2, not {library!r}")
    # What the SDKs use when they make their own client.
    arguments = {
        "timeout": library.Timeout(600, connect=5),
        "limits": library.Limits(max_connections=1000, max_keepalive_connections=100),
        "follow_redirects": True,
    }
    client_class = getattr(library, kind)
    for name in inspect.signature(client_class).parameters.keys() & options.keys():
        arguments[name] = options.pop(name)
    settings = Settings(options)
    plain = client_class(**arguments)
    given = [arguments.get("transport"), *(arguments.get("mounts") or {}).values()]
    for transport in [plain._transport, *plain._mounts.values()]:
        # httpx takes socket options only with a transport, which would turn off the environment's proxies.
        if transport is not None and transport not in given:
            transport._pool._socket_options = _KEEP_ALIVE
    return filtered(plain, settings)


def _installed_library() -> ModuleType:
    for name in _LIBRARIES:
        if importlib.util.find_spec(name):
            return importlib.import_module(name)
    raise ModuleNotFoundError(
        "llm_hygiene.http needs httpx2 or httpx: install the package with its [http] extra", name="httpx2"
    )
