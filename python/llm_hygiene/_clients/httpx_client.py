"""A filtering view of an httpx or httpx2 client.

The view shares all its state with the client, and filters in `send`, above the transports. So pools, proxies,
auth, cookies and hooks stay the client's own, and whoever else holds the client sees no change.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from .._options import Settings
from .httpx_exchange import AsyncSender, Sender, Sign


def filtered(client: Any, settings: Settings, sign: Sign | None = None) -> Any:
    client = client._unfiltered if isinstance(client, _View) else client
    packages = [kind.__module__.partition(".")[0] for kind in type(client).__mro__]
    package = next((name for name in packages if name in ("httpx", "httpx2")), None)
    if package is None or "send" in vars(client):
        raise TypeError(f"llm_hygiene cannot filter a {type(client).__name__} that lacks httpx's own send")
    library = sys.modules[package]
    sender = AsyncSender if isinstance(client, library.AsyncClient) else Sender
    view: Any = object.__new__(_view_class(client.__class__))
    view.__dict__ = client.__dict__
    view._unfiltered, view._sender = client, sender(library, settings, sign)
    return view


@functools.cache
def _view_class(kind: Any) -> type[_View]:
    return type(kind.__name__, (_AsyncView if hasattr(kind, "aclose") else _SyncView, kind), {})


class _View:
    __slots__ = ("_sender", "_unfiltered")
    _sender: Any
    _unfiltered: Any

    def _transport_for_url(self, url: object) -> _Transport:
        """`send` never comes here. OpenAI's X.509 auth does, and skips `send`."""
        return _Transport(self._unfiltered._transport_for_url(url), self._sender)

    def __del__(self) -> None:
        """An SDK's own HTTP client closes when it is dropped, but this one may still be in use."""


class _SyncView(_View):
    __slots__ = ()

    def send(self, request: Any, **options: Any) -> Any:
        return self._sender.send(self._unfiltered.send, request, **options)


class _AsyncView(_View):
    __slots__ = ()

    async def send(self, request: Any, **options: Any) -> Any:
        return await self._sender.send(self._unfiltered.send, request, **options)


class _Transport:
    def __init__(self, transport: Any, sender: Any) -> None:
        self._transport = transport
        self._send: Callable[..., Any] = functools.partial(sender.send, stream=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def handle_request(self, request: Any) -> Any:
        return self._send(lambda request, **_: self._transport.handle_request(request), request)

    def handle_async_request(self, request: Any) -> Any:
        return self._send(lambda request, **_: self._transport.handle_async_request(request), request)
