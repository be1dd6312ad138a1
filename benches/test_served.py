"""Over HTTP on loopback."""

import asyncio
import json
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import psutil
import pytest

import llm_hygiene.http
import traffic
from measure import Side
from server import ANSWER, END_TOKEN, EVENTS, PATH

HOST = "127.0.0.1"
STREAMS = 200
TIMEOUT_SECONDS = 60
BODY = json.dumps({**traffic.request("openai-chat"), "stream": True}).encode()
HEADERS = {"content-type": "application/json"}


@contextmanager
def serving(app):
    """Runs uvicorn on a socket that already listens, so that the first request waits for it to start."""
    with socket.create_server((HOST, 0), backlog=2 * STREAMS) as listener:
        # uvicorn takes a handed-down socket for a Unix one, and would leave this unset.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        options = [
            "--fd",
            str(listener.fileno()),
            "--loop",
            "uvloop",
            "--http",
            "httptools",
            "--log-level",
            "error",
        ]
        command = [sys.executable, "-m", "uvicorn", f"server:{app}", *options]
        with subprocess.Popen(command, cwd=Path(__file__).parent, pass_fds=[listener.fileno()]) as process:
            listener.close()
            try:
                yield port
            finally:
                process.kill()


@pytest.fixture(scope="module")
def ports():
    with serving("plain") as plain, serving("filtered") as filtered:
        yield {"plain": plain, "filtered": filtered}


def read_answer(client, port):
    url = f"http://{HOST}:{port}{PATH}"
    with client.stream("POST", url, content=BODY, headers=HEADERS, timeout=TIMEOUT_SECONDS) as response:
        return b"".join(response.raise_for_status().iter_bytes())


def check_answer(stream, *, filtered):
    assert traffic.text_of(stream).removesuffix(END_TOKEN) == ANSWER
    assert (END_TOKEN.encode() not in stream) == filtered


async def drain_streams(port):
    """Raw sockets, since an HTTP client would be the bottleneck and hide the server's cost."""
    head = (
        f"POST {PATH} HTTP/1.1\r\nhost: {HOST}\r\nconnection: close\r\n"
        f"content-type: application/json\r\ncontent-length: {len(BODY)}\r\n\r\n"
    )

    async def drain():
        reader, writer = await asyncio.open_connection(HOST, port)
        writer.write(head.encode() + BODY)
        received = await reader.read()
        writer.close()
        assert b"[DONE]" in received[-64:]

    await asyncio.wait_for(asyncio.gather(*(drain() for _ in range(STREAMS))), TIMEOUT_SECONDS)


def server_seconds():
    """The servers' CPU time: that is what bounds their events per second, whatever else the machine runs."""
    return sum(sum(server.cpu_times()[:2]) for server in psutil.Process().children())


@pytest.mark.benchmark(timer=server_seconds)
def test_middleware(race, ports):
    def side(name, app):
        with httpx2.Client(trust_env=False) as client:
            check_answer(read_answer(client, ports[app]), filtered=app == "filtered")
        return Side(
            name, lambda port: asyncio.run(drain_streams(port)), lambda: ports[app], STREAMS * len(EVENTS)
        )

    sides = side("llm_hygiene", "filtered"), side("the server without it", "plain")
    race(f"`HygieneMiddleware` under uvicorn, {STREAMS} streams", *sides, target=0.9, per="event")


def test_client(race, ports):
    with ExitStack() as stack:

        def side(name, open_client, *, filtered):
            client = stack.enter_context(open_client(trust_env=False))
            check_answer(read_answer(client, ports["plain"]), filtered=filtered)
            return Side(name, lambda port: read_answer(client, port), lambda: ports["plain"], len(EVENTS))

        ours = side("llm_hygiene", llm_hygiene.http.client, filtered=True)
        race(
            "`http.client()`, one stream",
            ours,
            side("a plain client", httpx2.Client, filtered=False),
            per="event",
        )
