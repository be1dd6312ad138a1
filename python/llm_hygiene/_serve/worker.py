"""One process of the proxy: its event loop, and its orderly end."""

import asyncio
import logging
import signal
import socket
import sys
import time
from collections.abc import Callable

from aiohttp import web
from prometheus_client import disable_created_metrics

from llm_hygiene._serve import log
from llm_hygiene._serve.client import Client
from llm_hygiene._serve.config import Config
from llm_hygiene._serve.guard import is_loopback
from llm_hygiene._serve.headers import MAX_HEADER_BYTES
from llm_hygiene._serve.proxy import Proxy

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
BACKLOG = 4096
_POLL_SECONDS = 0.05

logger = logging.getLogger("llm_hygiene.serve")


def work(config: Config, listener: socket.socket, on_ready: Callable[[], object]) -> None:
    """Serves until a signal, and then until the open requests end, the grace does, or a second Ctrl-C."""
    log.start()
    disable_created_metrics()  # type: ignore[no-untyped-call]
    run_loop(_serve(config, listener, on_ready))


async def _serve(config: Config, listener: socket.socket, on_ready: Callable[[], object]) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    signals: list[int] = []

    def on_signal(number: int, _: object) -> None:
        signals.append(number)
        if not loop.is_closed():
            loop.call_soon_threadsafe(stop.set)

    for number in STOP_SIGNALS:
        signal.signal(number, on_signal)

    client = Client(config)
    proxy = Proxy(config, client, is_loopback(listener.getsockname()[0]))
    server = web.Server(
        proxy.handle,
        handler_cancellation=True,
        access_log=None,
        auto_decompress=False,
        max_field_size=MAX_HEADER_BYTES,
    )
    runner = web.ServerRunner(server, shutdown_timeout=_POLL_SECONDS)
    await runner.setup()
    site = web.SockSite(runner, listener, backlog=BACKLOG)
    await site.start()
    on_ready()
    await stop.wait()

    # The runner's own grace would stop reading the requests that are still arriving.
    proxy.is_stopping = True
    await site.stop()
    if proxy.open_requests:
        logger.info("stopping when %d open requests end; Ctrl-C twice stops now", proxy.open_requests)
    deadline = time.monotonic() + config.grace
    while _is_busy(proxy, server) and time.monotonic() < deadline and signals.count(signal.SIGINT) < 2:
        await asyncio.sleep(_POLL_SECONDS)
    await runner.cleanup()
    await client.close()


def _is_busy(proxy: Proxy, server: web.Server) -> bool:
    transports = (connection.transport for connection in server.connections)
    return proxy.open_requests > 0 or any(each and each.get_write_buffer_size() for each in transports)
