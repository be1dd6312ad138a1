"""Signals, workers, and a thousand streams in bad weather."""

import asyncio
import re
import signal
import sys

import aiohttp
import httpx
import psutil
import pytest
from serve_upstream import (
    CALL,
    CHAT,
    MESSAGES,
    OLLAMA,
    RESET,
    RESPONSES,
    STALL,
    Reply,
    events,
    leak,
    question,
    stream_reply,
    wait_until,
)

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
STREAM = events(CHAT, ["Hi", " there."])


def is_refusing(proxy):
    try:
        proxy.request("GET", "/hygiene/health")
    except httpx.TransportError as error:
        return isinstance(error, httpx.ConnectError)
    return False


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_lets_open_streams_finish(start, upstream, workers):
    proxy, gate = start("--workers", workers), asyncio.Event()
    upstream.play(Reply([*STREAM[:2], gate, *STREAM[2:]]))
    with httpx.Client() as idle, proxy.stream() as response:
        idle.get(proxy.url + "/hygiene/health", timeout=30)
        proxy.process.terminate()
        wait_until(lambda: is_refusing(proxy))
        upstream.open(gate)
        assert response.read() == b"".join(STREAM)
        assert proxy.process.wait(20) == 0


@pytest.mark.parametrize(
    ("flags", "signals"),
    [(["--grace", "0.2"], [signal.SIGTERM]), ([], [signal.SIGINT] * 2)],
    ids=["grace", "Ctrl-C"],
)
def test_a_stalled_stream_cannot_keep_it_alive(start, upstream, flags, signals):
    proxy = start(*flags)
    upstream.play(Reply([*STREAM[:2], STALL]))
    with proxy.stream() as response:
        for number in signals:
            proxy.process.send_signal(number)
            wait_until(lambda: "stopping" in proxy.log)
        assert proxy.process.wait(20) == 0
        with pytest.raises(httpx.RemoteProtocolError):
            response.read()
    assert len(proxy.log.splitlines()) == 1


def workers_of(proxy):
    children = psutil.Process(proxy.process.pid).children()
    return [child for child in children if "--multiprocessing-fork" in child.cmdline()]


def test_workers_share_the_port_the_file_and_the_counts(start, upstream):
    sample = '<<call get_weather with {"city": "Oslo", "days": 2}>>'
    proxy = start("--workers", 2, toml=f"dialects = [{{name = 'acme', sample = '{sample}'}}]")
    upstream.play(CALL, sample)
    for paused in workers_of(proxy):
        paused.suspend()
        try:
            assert proxy.ask().json()["choices"][0]["finish_reason"] == "tool_calls"
        finally:
            paused.resume()
    assert proxy.count("turns_total", outcome="rescued") == 2


@pytest.mark.parametrize("victim", ["worker", "parent"])
def test_the_processes_end_together(start, victim):
    proxy = start("--workers", 2)
    assert proxy.ask().status_code == 200
    workers = workers_of(proxy)
    (workers[0] if victim == "worker" else proxy.process).kill()
    assert proxy.process.wait(20) != 0
    wait_until(lambda: is_refusing(proxy))


def test_1000_streams_in_bad_weather_never_mix_and_leave_nothing_behind(start, upstream):
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    count, all_open = 1000, asyncio.Event()
    paths = [CHAT, RESPONSES, MESSAGES, OLLAMA]
    fates = ["rescued", "retried", "reset", "left", "rescued", "stalled", "left early"]
    proxy = start("--timeout", 10)
    process = psutil.Process(proxy.process.pid)
    proxy.ask()
    wait_until(lambda: not upstream.server.connections)
    idle_files = process.num_fds()

    def reply(received):
        user, path = received.json["user"], received.api
        fate, is_retry = fates[int(user.split("-")[1]) % len(fates)], b"launch_rocket" in received.body
        if is_retry:
            return leak(city=user)
        if upstream.active == count:
            all_open.set()
        call = leak("launch_rocket" if fate == "retried" else "get_weather", user)
        stream = events(path, [f"For {user}.\n", call[:-20], call[-20:]])
        middle = next(at for at, event in enumerate(stream) if b"tool_call" in event) + 1
        if fate == "left early":
            return stream_reply(path, [stream[0], STALL])
        rest = {"reset": [RESET], "stalled": [STALL], "left": [STALL]}.get(fate, stream[middle:])
        return stream_reply(path, [*stream[:middle], all_open, *rest])

    async def ask(session, number, may_leave):
        path, fate, user = paths[number % len(paths)], fates[number % len(fates)], f"user-{number}-"
        received = bytearray()

        async def read():
            async with session.post(
                proxy.url + path, json=question(path, stream=True, user=user)
            ) as response:
                async for chunk in response.content.iter_any():
                    received.extend(chunk)

        reading = asyncio.create_task(read())
        if fate.startswith("left"):
            await may_leave
            reading.cancel()
            await asyncio.wait([reading])
        elif fate in ("reset", "stalled"):
            with pytest.raises(aiohttp.ClientPayloadError):
                await reading
        else:
            await reading
            assert f"For {user}.".encode() in received
            assert re.search(rf'city\\?": ?\\?"{user}'.encode(), received)
            assert b"launch_rocket" not in received
        assert received.count(b"user-") == received.count(user.encode())
        assert b"<tool_call" not in received

    async def ask_all():
        may_leave = asyncio.create_task(asyncio.to_thread(wait_until, all_open.is_set))
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            await asyncio.gather(*(ask(session, number, may_leave) for number in range(count)))

    upstream.play(reply)
    asyncio.run(ask_all())
    expected = [fates[number % len(fates)] for number in range(count)]
    assert len(upstream.requests) == count + expected.count("retried")
    wait_until(lambda: not upstream.server.connections and process.num_fds() <= idle_files)
    assert proxy.count("open_requests") == 0
    assert proxy.count("turns_total", outcome="rescued") == expected.count("rescued") + expected.count(
        "retried"
    )
    assert proxy.count("errors_total") == expected.count("reset") + expected.count("stalled")
    assert ".py:" not in proxy.log
