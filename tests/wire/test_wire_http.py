"""What is particular to the HTTP clients."""

import asyncio
import contextlib
import socket
import sys
import threading

import anyio
import h2.config
import h2.connection
import h2.events
import httpx
import httpx2
import pytest
from wire_apis import CALL, CHAT, OSLO
from wire_servers import RESET, STALL, Reply, model_reply, wait_until

from llm_hygiene import _exchange, http

OPENING = CHAT.stream(["Hi"])[:2]


def test_compressed_bodies_are_filtered(upstream, api, streamed):
    upstream.play(lambda api, request: model_reply(api, request, CALL, gzip=True))

    async def ask():
        async with http.async_client() as client:
            return await api.ask_async(api.sdk(upstream.url, client), streamed)

    with http.client() as client:
        assert api.ask(api.sdk(upstream.url, client), streamed).calls == asyncio.run(ask()).calls == [OSLO]


@pytest.mark.parametrize("from_environment", [True, False])
def test_proxies_are_used(upstream, monkeypatch, from_environment):
    upstream.play(CALL)
    # The upstream plays the proxy too, and only a proxy is sent this header.
    proxy = upstream.url.replace("//", "//user:pass@")
    if from_environment:
        monkeypatch.setenv("HTTP_PROXY", proxy)
    with http.client(**{} if from_environment else {"proxy": proxy}) as client:
        assert CHAT.ask(CHAT.sdk(upstream.url, client), False).calls == [OSLO]
    assert b"proxy-authorization" in upstream.headers[0]


def test_the_users_timeout_and_pool_size_hold(upstream):
    upstream.play(Reply([*OPENING, STALL]))
    url = upstream.url + CHAT.path
    with (
        http.client(timeout=0.5, limits=httpx2.Limits(max_connections=1)) as client,
        client.stream("POST", url, json=CHAT.request()) as response,
    ):
        with pytest.raises(httpx2.PoolTimeout):
            client.post(url, json=CHAT.request())
        with pytest.raises(httpx2.ReadTimeout):
            response.read()


def test_the_default_pool_is_as_large_as_the_sdks(upstream):
    upstream.play(Reply([*OPENING, STALL]))

    async def open_many():
        async with http.async_client(timeout=20) as client:
            request = client.build_request("POST", upstream.url + CHAT.path, json=CHAT.request())
            responses = await asyncio.gather(*(client.send(request, stream=True) for _ in range(120)))
            assert upstream.active == 120
            await asyncio.gather(*(response.aclose() for response in responses))

    asyncio.run(open_many())
    wait_until(lambda: upstream.active == 0)


def test_a_users_transport_is_used():
    whole = httpx2.Response(200, json=CHAT.whole(CALL))
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(200, headers=whole.headers, content=iter([whole.content]))
    )
    with http.client(transport=transport) as client:
        response = client.post("http://127.0.0.1" + CHAT.path, json=CHAT.request())
    assert CHAT.parse(response.json()).calls == [OSLO]
    assert int(response.headers["content-length"]) == len(response.content)
    assert response.elapsed.total_seconds() >= 0


def test_a_failure_before_the_first_payload_is_retried_by_the_sdk(upstream):
    upstream.play(Reply([OPENING[0], RESET]), CALL)
    with http.client() as client:
        assert CHAT.ask(CHAT.sdk(upstream.url, client, max_retries=1), True).calls == [OSLO]


@pytest.mark.parametrize("sent", [OPENING, OPENING[:1]], ids=["after the first payload", "before it"])
def test_leaving_closes_the_upstream(upstream, monkeypatch, sent):
    monkeypatch.setattr(_exchange, "HEADER_WAIT_SECONDS", 0.2)
    upstream.play(Reply([*sent, STALL]))
    threads = set(threading.enumerate())
    with http.client() as client:
        CHAT.sdk(upstream.url, client).chat.completions.create(**CHAT.request(stream=True)).close()
        wait_until(lambda: upstream.active == 0 and set(threading.enumerate()) <= threads)


@pytest.mark.parametrize("sent", [OPENING, OPENING[:1]], ids=["after the first payload", "before it"])
def test_cancelling_closes_the_upstream_and_leaves_no_task(upstream, sent):
    upstream.play(Reply([*sent, STALL]))

    async def cancel():
        async with http.async_client() as client:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(CHAT.ask_async(CHAT.sdk(upstream.url, client), True), 1)
            await asyncio.to_thread(wait_until, lambda: upstream.requests and upstream.active == 0)
            assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(cancel())


@pytest.fixture(params=[httpx, httpx2], ids=lambda library: library.__name__)
def library(request):
    return request.param


def test_the_library_is_httpx2_where_that_is_installed(monkeypatch):
    assert isinstance(http.client(), httpx2.Client)
    monkeypatch.setitem(sys.modules, "httpx2", None)
    assert isinstance(http.async_client(), httpx.AsyncClient)
    monkeypatch.setitem(sys.modules, "httpx", None)
    with pytest.raises(ModuleNotFoundError, match=r"its \[http\] extra"):
        http.client()


@pytest.mark.parametrize("wrong", ["httpx", socket])
def test_another_library_is_refused(wrong):
    with pytest.raises(TypeError, match="the module httpx or httpx2"):
        http.client(library=wrong)


def test_connections_send_keep_alive_probes(upstream, library):
    upstream.play(Reply([*OPENING, STALL]))
    with (
        http.client(library=library) as client,
        client.stream("POST", upstream.url + CHAT.path, json=CHAT.request()) as response,
    ):
        connection = response.extensions["network_stream"].get_extra_info("socket")
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_a_released_stream_is_read_or_left_on_any_backend(upstream, library, backend, monkeypatch):
    monkeypatch.setattr(_exchange, "HEADER_WAIT_SECONDS", 0.1)
    proceed, (opening, *rest) = threading.Event(), CHAT.stream(CALL)
    upstream.play(Reply([opening, proceed, *rest]), Reply([opening, STALL]))

    async def main():
        async with http.async_client(library=library) as client:
            async with client.stream("POST", upstream.url + CHAT.path, json=CHAT.request()) as response:
                proceed.set()
                assert b"tool_calls" in await response.aread()
            async with client.stream("POST", upstream.url + CHAT.path, json=CHAT.request()):
                pass
            await anyio.to_thread.run_sync(wait_until, lambda: upstream.active == 0)

    anyio.run(main, backend=backend)


def stall_over_http2(listener):
    """Answers the requests of one connection with headers, and says no more."""
    peer = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
    peer.initiate_connection()
    with listener.accept()[0] as connection, contextlib.suppress(OSError):
        while data := connection.recv(65536):
            for event in peer.receive_data(data):
                if isinstance(event, h2.events.StreamEnded):
                    peer.send_headers(
                        event.stream_id, [(":status", "200"), ("content-type", "text/event-stream")]
                    )
            connection.sendall(peer.data_to_send())


def test_closing_a_stalled_http2_stream_ends_its_reader(library, monkeypatch):
    monkeypatch.setattr(_exchange, "HEADER_WAIT_SECONDS", 0.1)
    threads = set(threading.enumerate())
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        http.client(library=library, http1=False, http2=True) as client,
    ):
        threading.Thread(target=stall_over_http2, args=[listener], daemon=True).start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{CHAT.path}"
        with client.stream("POST", url, json=CHAT.request()) as response:
            assert response.http_version == "HTTP/2"
        wait_until(lambda: set(threading.enumerate()) <= threads)
