"""Opens the port, says where it is, and runs the workers that share it."""

import contextlib
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from multiprocessing.connection import wait
from urllib.parse import urlsplit

from llm_hygiene._serve.config import TOKEN_VARIABLE, Config
from llm_hygiene._serve.guard import is_loopback
from llm_hygiene._serve.proxy import METRICS, SHARED_METRICS_VARIABLE
from llm_hygiene._serve.schema import ConfigError
from llm_hygiene._serve.worker import BACKLOG, STOP_SIGNALS, work


def serve(config: Config) -> int:
    """Returns the exit code."""
    _allow_more_files()
    with _listen(config) as listener:
        if config.workers > 1:
            return _supervise(config, listener)
        work(config, listener, lambda: _announce(config, listener))
    return 0


def _allow_more_files() -> None:
    """A stream takes two sockets, and a shell often allows only 256 or 1,024."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = 10240 if hard == resource.RLIM_INFINITY else hard  # macOS refuses more.
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


def _listen(config: Config) -> socket.socket:
    if config.holds_keys and config.token is None and not is_loopback(config.host):
        raise ConfigError(
            f"anyone who reaches {config.host} could use the keys: set a token in {TOKEN_VARIABLE}, "
            "or name its variable with token_env"
        )
    upstream = urlsplit(config.upstream.origin)
    own_names = {"127.0.0.1", "localhost"} if config.host in ("127.0.0.1", "0.0.0.0") else {config.host}
    if upstream.port == config.port and upstream.hostname in own_names:
        raise ConfigError(f"port {config.port} is the upstream's own; choose another with --port")
    family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
    try:
        listener = socket.create_server((config.host, config.port), family=family, backlog=BACKLOG)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise ConfigError(f"cannot listen on host {config.host!r}, port {config.port}: {reason}") from error
    if sys.platform == "linux":
        # Drops a client that has stopped reading. Each connection inherits it.
        milliseconds = int(min(config.timeout * 1000, (1 << 31) - 1))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
    return listener


def _announce(config: Config, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    mode = " in shadow mode, which changes nothing" if config.policy.options.get("observe_only") else ""
    lines = [
        f"Base URL: {url}/v1 for OpenAI-compatible clients",
        f"          {url}    for Anthropic, Ollama, Gemini and Bedrock clients",
        *["API key:  the proxy's token"] * (config.token is not None),
        f"Upstream: {config.upstream}{mode}",
        f"Counts:   {url}{METRICS}",
    ]
    print(*lines, sep="\n", flush=True)


def _supervise(config: Config, listener: socket.socket) -> int:
    """If one worker dies, all stop, so that whatever restarts the proxy sees it."""
    context = multiprocessing.get_context("spawn")
    workers = [context.Process(target=_child, args=(config, listener)) for _ in range(config.workers)]
    stopped = threading.Event()

    def stop(*_: object) -> None:
        stopped.set()
        for worker in workers:
            worker.terminate()

    with tempfile.TemporaryDirectory(prefix="llm-hygiene-metrics-") as folder:
        os.environ[SHARED_METRICS_VARIABLE] = folder
        for worker in workers:
            worker.start()
        for number in STOP_SIGNALS:
            signal.signal(number, stop)
        _announce(config, listener)
        listener.close()
        wait([worker.sentinel for worker in workers])
        was_asked = stopped.is_set()
        stop()
        for worker in workers:
            worker.join()
    if was_asked or not any(worker.exitcode for worker in workers):
        return 0
    print("llm-hygiene: a worker died, so the proxy has stopped", file=sys.stderr)
    return 1


def _child(config: Config, listener: socket.socket) -> None:
    def stop_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            signal.raise_signal(signal.SIGTERM)

    work(config, listener, threading.Thread(target=stop_with_parent, daemon=True).start)
