"""`llm-hygiene serve` beside other proxies.

Each figure is CPU time of the proxy's processes, user and system. The proxies take turns, and each keeps its
median round: the best one would be that in which a busy machine made it handle many events in one wake-up.
"""

import asyncio
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import psutil
import pytest

import traffic
from corpus import prose
from measure import Row
from paced_server import ANSWER, PATH

HOST = "127.0.0.1"
BENCHES = Path(__file__).parent
PEERS = os.pathsep.join([str(BENCHES / ".peers" / "proxies" / "bin"), os.environ["PATH"]])
ROUNDS = 5
EVENTS_A_STREAM = 100
REQUEST_SECONDS = 3
START_SECONDS = 180
LITELLM_DOWNLOADS = [
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
]
KEY = f"sk-{os.urandom(24).hex()}"


@dataclass
class Server:
    name: str
    url: str
    process: psutil.Process

    def cpu_ns(self):
        return 1e9 * sum(sum(each.cpu_times()[:2]) for each in [self.process, *self.process.children(True)])


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(name, *command):
    """The command's last flag takes the port."""
    port, deadline = free_port(), time.monotonic() + START_SECONDS
    env = os.environ | {f"LITELLM_LOCAL_{name}": "True" for name in LITELLM_DOWNLOADS}
    with subprocess.Popen([*map(str, command), str(port)], env=env, stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                assert process.poll() is None, f"{name} has exited"
                assert time.monotonic() < deadline, f"{name} does not listen"
                with socket.socket() as probe:
                    if probe.connect_ex((HOST, port)) == 0:
                        break
                time.sleep(0.1)
            yield Server(name, f"http://{HOST}:{port}", psutil.Process(process.pid))
        finally:
            process.kill()


def peer(program):
    return shutil.which(program, path=PEERS) or pytest.skip(f"needs {program}: run benches/install_peers.py")


@pytest.fixture(scope="module")
def upstream():
    with running("the upstream", sys.executable, BENCHES / "paced_server.py") as server:
        yield server.url


@pytest.fixture(scope="module")
def ours(upstream):
    with running("llm_hygiene", sys.executable, "-m", "llm_hygiene", "serve", upstream, "--port") as server:
        yield server


@pytest.fixture(scope="module")
def router(upstream):
    flags = ["--worker-urls", upstream, "--policy", "round_robin", "--log-level", "error"]
    flags += ["--prometheus-host", HOST, "--prometheus-port", free_port(), "--host", HOST, "--port"]
    with running("`vllm-router`", peer("vllm-router"), *flags) as server:
        yield server


@pytest.fixture(scope="module")
def litellm(upstream, tmp_path_factory):
    target = {"model": f"openai/{traffic.MODEL}", "api_base": f"{upstream}/v1", "api_key": "none"}
    settings = {
        "model_list": [{"model_name": traffic.MODEL, "litellm_params": target}],
        "general_settings": {"master_key": KEY},
    }
    config = tmp_path_factory.mktemp("litellm") / "config.yaml"
    config.write_text(json.dumps(settings))
    with running("LiteLLM", peer("litellm"), "--config", config, "--host", HOST, "--port") as server:
        yield server


def session():
    headers = {"content-type": "application/json", "authorization": f"Bearer {KEY}"}
    return aiohttp.ClientSession(headers=headers, raise_for_status=True)


async def per_event(server, streams, pace):
    """Measured once all streams flow, so that opening them is not counted."""
    body = traffic.request("openai-chat") | {
        "stream": True,
        "messages": [{"role": "user", "content": str(pace)}],
    }
    received = [bytearray() for _ in range(streams)]

    async def read(client, stream):
        async with client.post(server.url + PATH, json=body) as response:
            async for chunk in response.content.iter_any():
                stream += chunk

    def events():
        return sum(stream.count(b"\n\n") for stream in received)

    async with session() as client:
        readers = [asyncio.create_task(read(client, stream)) for stream in received]
        while not all(stream.count(b"\n\n") > 2 for stream in received):
            for ended in (await asyncio.wait(readers, timeout=0.2))[0]:
                raise AssertionError(f"{server.name} ended a stream") from ended.exception()
        events_before, cpu_before = events(), server.cpu_ns()
        await asyncio.sleep(EVENTS_A_STREAM * pace)
        cost = (server.cpu_ns() - cpu_before) / (events() - events_before)
        for reader in readers:
            reader.cancel()
    for stream in received:
        assert (ANSWER.rstrip() * 9).startswith(traffic.text_of(bytes(stream).rpartition(b"\n\n")[0]))
    return cost


def long_request():
    """A conversation of 100 messages and the usual tools, in 200 KB."""
    request = traffic.request("openai-chat")
    text = prose("READMEs", "200KB").text
    while len(json.dumps(request)) < 200_000:
        at = len(request["messages"])
        role = ["user", "assistant"][at % 2]
        request["messages"].append({"role": role, "content": text[at * 1800 : (at + 1) * 1800]})
    return json.dumps(request).encode()


async def per_request(server, body):
    async with session() as client:
        count, cpu_before, deadline = 0, server.cpu_ns(), time.monotonic() + REQUEST_SECONDS
        while time.monotonic() < deadline:
            async with client.post(server.url + PATH, data=body) as response:
                assert (await response.json())["choices"][0]["message"]["content"] == ANSWER
            count += 1
        return (server.cpu_ns() - cpu_before) / count


@pytest.fixture
def compare(record, ours, pytestconfig):
    def run(work, per, theirs, target, measure, *settings):
        rounds = [
            [asyncio.run(measure(server, *settings)) for server in (ours, theirs)]
            for _ in range(1 if pytestconfig.getoption("benchmark_disable") else ROUNDS)
        ]
        own_ns, their_ns = map(statistics.median, zip(*rounds, strict=True))
        record(Row(work, f"ns/{per}", own_ns, theirs.name, their_ns, target))

    return run


def test_events_beside_the_router(compare, router):
    compare("100 streams, an event every 20 ms", "event", router, 1 / 1.5, per_event, 100, 0.02)


def test_requests_beside_the_router(compare, router):
    compare("A request of 200 KB, an answer of 2 KB", "request", router, 1, per_request, long_request())


def test_events_beside_litellm(compare, litellm):
    """A load that LiteLLM keeps up with on half a core."""
    compare("30 streams, an event every 100 ms", "event", litellm, 20, per_event, 30, 0.1)
