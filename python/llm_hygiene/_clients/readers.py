"""Reading a response beside the caller, who may stop waiting for it."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import socket
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from httpx2 import Response


class ThreadReader:
    def __init__(self, read: Callable[[], None]) -> None:
        self._result: concurrent.futures.Future[None] = concurrent.futures.Future()
        threading.Thread(target=contextvars.copy_context().run, args=[self._run, read], daemon=True).start()

    def _run(self, read: Callable[[], None]) -> None:
        try:
            read()
        except BaseException as error:
            self._result.set_exception(error)
        else:
            self._result.set_result(None)

    def wait(self, seconds: float) -> bool:
        """Whether the reader ended in time."""
        return bool(concurrent.futures.wait([self._result], seconds).done)

    def join(self) -> None:
        self._result.result()

    def interrupt(self, response: Response) -> None:
        """Closing a socket does not wake the thread that reads it, but shutting it down does."""
        network = response.extensions.get("network_stream")
        if network is None or self._result.done() or response.is_closed or _shares_socket(response):
            return
        with contextlib.suppress(OSError):
            network.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
            self.wait(1)


def _shares_socket(response: Response) -> bool:
    """Whether other HTTP/2 streams may be open on the response's connection. httpcore has no API for that."""
    if response.http_version != "HTTP/2":
        return False
    stream: Any = response.stream
    while inner := getattr(stream, "_stream", None) or getattr(stream, "_httpcore_stream", None):
        stream = inner
    return len(getattr(getattr(stream, "_connection", None), "_events", ())) != 1


class TaskReader:
    """For asyncio and trio, as httpx is."""

    def __init__(self, read: Callable[[], Awaitable[None]]) -> None:
        # httpx brings anyio, and the clients that need neither must load without it.
        import anyio

        self._anyio = anyio
        self._scope = anyio.CancelScope()
        self._ended = anyio.Event()
        self._error: Exception | None = None
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            # The reader may outlive the call that starts it, so it can be in none of the caller's nurseries.
            sys.modules["trio"].lowlevel.spawn_system_task(
                self._run, read, context=contextvars.copy_context()
            )
        else:
            self._task = loop.create_task(self._run(read))

    async def _run(self, read: Callable[[], Awaitable[None]]) -> None:
        try:
            with self._scope:
                await read()
        except Exception as error:
            self._error = error
        finally:
            self._ended.set()

    async def wait(self, seconds: float) -> bool:
        """Whether the reader ended in time."""
        with self._anyio.move_on_after(seconds):
            await self._ended.wait()
        return self._ended.is_set()

    async def join(self) -> None:
        await self._ended.wait()
        if self._error is not None:
            raise self._error

    async def interrupt(self) -> None:
        if not self._ended.is_set():
            self._scope.cancel()
            with self._anyio.CancelScope(shield=True):
                await self._ended.wait()
