"""The examples, and the gateway among them under bad weather."""

import asyncio
import os
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from claude_agent_sdk import AssistantMessage, TextBlock
from wire_apis import APIS, CALL, CHAT, DEAD, OSLO, Seen, leak, payloads
from wire_drivers import streamed_text
from wire_servers import RESET, STALL, Reply, serve, wait_until

EXAMPLES = Path(__file__).parents[2] / "examples"
OPENING = CHAT.stream(["Hi"])[:2]


def run_example(name):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


@pytest.mark.parametrize("name", ["openai_client.py", "anthropic_client.py", "stream_filter.py"])
def test_an_example_prints_the_rescued_call(upstream, monkeypatch, capsys, name):
    upstream.play(CALL)
    for variable, path in [("OPENAI", "/v1"), ("ANTHROPIC", "")]:
        monkeypatch.setenv(f"{variable}_BASE_URL", upstream.url + path)
        monkeypatch.setenv(f"{variable}_API_KEY", "test")
    run_example(name)
    printed = capsys.readouterr().out
    assert "get_weather" in printed
    assert "Oslo" in printed
    assert "tool_call>" not in printed


def test_the_claude_agent_example_prints_clean_text(monkeypatch, capsys):
    async def query(prompt):
        yield AssistantMessage([TextBlock("Sunny.\n[User]: thanks")], "claude")

    monkeypatch.setattr("claude_agent_sdk.query", query)
    run_example("claude_agent.py")
    assert capsys.readouterr().out == "Sunny.\n"


def test_the_gateway_starts_as_its_docstring_says(upstream):
    upstream.play(CALL)
    command = [sys.executable, "-m", "uvicorn", "--app-dir", EXAMPLES, "gateway:app", "--port", "0"]
    with subprocess.Popen(
        command, env=os.environ | {"UPSTREAM_URL": upstream.url}, stderr=subprocess.PIPE
    ) as process:
        try:
            url = next(
                word for line in process.stderr for word in line.decode().split() if "//127.0.0.1:" in word
            )
            with httpx2.Client() as client:
                assert CHAT.ask(CHAT.sdk(url, client), True).calls == [OSLO]
        finally:
            process.terminate()


@pytest.fixture
def gateway(upstream, monkeypatch):
    """Fails the test unless the gateway and its upstream come back to rest."""
    monkeypatch.setenv("UPSTREAM_URL", upstream.url)
    monkeypatch.setenv("FALLBACK_MODELS", "second")
    example = runpy.run_path(str(EXAMPLES / "gateway.py"))
    with serve(example["app"], lifespan="on") as server:
        server.upstream_client = example["upstream"]
        idle_tasks = server.task_count()
        yield server
        wait_until(lambda: server.task_count() == idle_tasks and upstream.active == 0)
        wait_until(lambda: not server.server_state.connections)
    wait_until(lambda: not upstream.server.server_state.connections)


def post(gateway):
    return httpx2.post(gateway.url + CHAT.path, json=CHAT.request(stream=True), timeout=30)


def test_the_gateway_rescues_and_fails_over(gateway, upstream, api, streamed):
    upstream.play(DEAD, CALL)
    with httpx2.Client() as client:
        assert api.ask(api.sdk(gateway.url, client), streamed) == Seen("", [OSLO], "tool_calls")
    assert upstream.models == ["first", "second"]


@pytest.mark.parametrize("trouble", [STALL, RESET], ids=["stall", "reset"])
@pytest.mark.parametrize("sent", [OPENING, OPENING[:1]], ids=["after the first payload", "before it"])
def test_an_upstream_that_breaks_off_is_never_a_success(gateway, upstream, sent, trouble):
    gateway.upstream_client.timeout = 0.3
    upstream.play(Reply([*sent, trouble]))
    if sent == OPENING:
        with pytest.raises(httpx2.RemoteProtocolError):
            post(gateway)
    else:
        assert post(gateway).status_code == 500


def test_an_upstream_that_is_down_is_a_502(gateway):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gateway.upstream_client.base_url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert post(gateway).status_code == 502


def test_garbage_passes(gateway, upstream):
    garbage = [bytes(range(256)) * 40, b"data: {\n\n", b"\xff" * 9]
    upstream.play(Reply(garbage))
    assert post(gateway).content == b"".join(garbage)


@pytest.mark.parametrize("sent", [OPENING, OPENING[:1]], ids=["after the first payload", "before it"])
def test_a_client_that_leaves_frees_the_upstream(gateway, upstream, sent):
    upstream.play(Reply([*sent, STALL]))
    with pytest.raises(httpx2.ReadTimeout):
        httpx2.post(gateway.url + CHAT.path, json=CHAT.request(stream=True), timeout=0.5)
    wait_until(lambda: upstream.requests and upstream.active == 0)


def test_500_streams_at_once_never_see_each_others_text(gateway, upstream):
    count, all_open = 500, asyncio.Event()

    def reply(api, request):
        if len(upstream.requests) == count:
            all_open.set()
        call = leak(city=request["user"])
        events = api.stream([f"For {request['user']}.\n", call[:-20], call[-20:]])
        middle = next(at for at, event in enumerate(events) if b"tool_call" in event) + 1
        return Reply([*events[:middle], all_open, *events[middle:]])

    async def ask(client, number):
        api, user = APIS[number % 3], f"user-{number}-"
        stream = (await client.post(gateway.url + api.path, json=api.request(stream=True, user=user))).content
        assert streamed_text(api, stream) == f"For {user}."
        assert stream.count(b"user-") == stream.count(user.encode()) > 1
        assert "error" not in payloads(stream)[-1]

    async def ask_all():
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        async with httpx2.AsyncClient(limits=limits, timeout=120) as client:
            await asyncio.gather(*(ask(client, number) for number in range(count)))

    # Each stream has four sockets in this process.
    resource = pytest.importorskip("resource")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
    upstream.play(reply)
    asyncio.run(ask_all())
    assert len(upstream.requests) == count
