"""What passes untouched, and what happens when one side fails."""

import asyncio
import gzip
import json
import random
import shutil
import socket
import ssl
import subprocess
import sys
import threading
import time
import zlib

import aiohttp
import httpx
import pytest
from serve_process import serving
from serve_upstream import (
    CALL,
    CHAT,
    DEAD,
    ECHO,
    MESSAGES,
    RESET,
    STALL,
    Reply,
    events,
    question,
    running,
    wait_until,
    whole,
)

from llm_hygiene._serve.upstream import Upstream

OPENING = events(CHAT, ["Hi"])[:2]
LARGE = events(CHAT, [" word" * 20_000])[1]


@pytest.mark.parametrize(
    ("given", "target", "reached"),
    [
        *((given, CHAT, CHAT) for given in ["", "/", "/v1", "/v1/", CHAT, MESSAGES, "/api/chat"]),
        *(
            (given, path, path)
            for given in ["", "/v1"]
            for path in ["/", "/api/tags", "/v1beta/models?a=%2F"]
        ),
        ("/v1", "/chat/completions", CHAT),
        ("", "/chat/completions", "/chat/completions"),
        ("/openai/v1", CHAT, "/openai" + CHAT),
        ("/openai", CHAT, "/openai" + CHAT),
        ("/v1beta/openai", CHAT, "/v1beta/openai/chat/completions"),
        ("/api/paas/v4", CHAT, "/api/paas/v4/chat/completions"),
        ("/v1beta", "/v1beta/models", "/v1beta/models"),
        ("/v1/account/anthropic", MESSAGES, "/v1/account/anthropic" + MESSAGES),
    ],
)
def test_where_a_path_leads(given, target, reached):
    assert Upstream.parse("http://127.0.0.1:9" + given).url_of(target) == "http://127.0.0.1:9" + reached


def test_the_upstream_may_end_in_v1(start, upstream):
    proxy = start(path="/v1")
    for path in [CHAT, MESSAGES, "/api/chat"]:
        assert proxy.ask(path).status_code == 200
        assert upstream.requests[-1].target == path


def test_health(proxy, upstream):
    assert proxy.request("GET", "/hygiene/health").json()["status"] == "ok"
    assert upstream.requests == []


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE", "OPTIONS", "HEAD"])
def test_other_requests_pass_untouched(proxy, upstream, method):
    packed = gzip.compress(CALL.encode())
    headers = [("content-encoding", "gzip"), ("content-length", str(len(packed))), ("x-a", "1"), ("x-a", "2")]
    upstream.play(Reply([packed], 418, headers))
    sent = [("content-encoding", "gzip"), ("x-b", "1"), ("x-b", "é".encode()), ("accept-encoding", "gzip")]
    response = proxy.request(method, "/a%2Fb//c?x=%20&x=+", content=packed, headers=sent)
    [received] = upstream.requests
    assert (received.method, received.target, received.body) == (method, "/a%2Fb//c?x=%20&x=+", packed)
    assert received.headers.getall("x-b") == ["1", "é"]
    assert set(map(str.lower, received.headers)) == set(response.request.headers) - {"connection"}
    assert (response.status_code, response.text) == (418, "" if method == "HEAD" else CALL)
    assert set(headers) <= set(response.headers.multi_items())


def test_a_long_header_passes_both_ways(proxy, upstream):
    headers = {"x-long": "a" * 20_000}
    upstream.play(lambda received: Reply([], headers={"x-long": received.headers["x-long"]}))
    assert proxy.request("GET", "/", headers=headers).headers["x-long"] == headers["x-long"]


def test_other_bodies_stream_both_ways(proxy, upstream):
    gate = asyncio.Event()
    upstream.play(Reply([b"first\n", gate, b"last\n"]))

    def upload():
        yield b"a" * 100
        wait_until(lambda: upstream.active)
        yield b"b"

    with httpx.stream("POST", proxy.url + "/api/pull", content=upload(), timeout=30) as response:
        lines = response.iter_lines()
        assert next(lines) == "first"
        upstream.open(gate)
        assert list(lines) == ["last"]
    assert upstream.requests[0].body == b"a" * 100 + b"b"


def test_a_healthy_stream_arrives_promptly_and_byte_for_byte(proxy, upstream):
    gate, stream = asyncio.Event(), events(CHAT, ["Hi", " there."])
    upstream.play(Reply([*stream[:2], gate, *stream[2:]]))
    with proxy.stream() as response:
        chunks = response.iter_raw()
        first = next(chunks)
        upstream.open(gate)
        assert first + b"".join(chunks) == b"".join(stream)


def test_a_compressed_answer_is_filtered(proxy, upstream):
    packed = gzip.compress(json.dumps(whole(CHAT, CALL)).encode())
    headers = {
        "content-type": "application/json",
        "content-encoding": "gzip",
        "content-length": str(len(packed)),
    }
    upstream.play(Reply([packed], headers=headers))
    assert proxy.ask().json()["choices"][0]["finish_reason"] == "tool_calls"


def test_garbage_and_errors_pass(proxy, upstream):
    garbage = [bytes(range(256)) * 40, b"data: {\n\n", b"\xff" * 9]
    upstream.play(Reply(garbage), Reply([b"slow down"], 429, {"retry-after": "3"}), Reply([b"not JSON"], 400))
    assert proxy.ask(stream=True).content == b"".join(garbage)
    busy = proxy.ask()
    assert (busy.status_code, busy.text, busy.headers["retry-after"]) == (429, "slow down", "3")
    assert proxy.request("POST", CHAT, content=b"{oops").text == "not JSON"
    assert upstream.requests[-1].body == b"{oops"


def test_an_upstream_that_is_down_is_a_502_in_the_callers_api(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with serving(tmp_path / "log", f"http://127.0.0.1:{closed.getsockname()[1]}") as proxy:
            chat, messages, tags = proxy.ask(), proxy.ask(MESSAGES), proxy.request("GET", "/api/tags")
            assert proxy.count("errors_total", code="upstream_unreachable") == 3
    assert chat.status_code == messages.status_code == tags.status_code == 502
    assert "is it running?" in chat.json()["error"]["message"]
    assert messages.json()["type"] == "error"
    assert "is it running?" in tags.json()["error"]


def test_a_models_request_is_sent_again_only_if_a_kept_connection_was_dead(start, upstream):
    proxy = start()
    upstream.play(Reply([RESET]), "Hello.", Reply([RESET]), "Hello.", Reply([RESET]))
    assert [proxy.ask().status_code for _ in range(3)] == [502, 200, 200]
    assert proxy.request("POST", "/v1/files", content=b"once").status_code == 502
    assert len(upstream.requests) == 5


def test_a_fallback_that_is_down_is_logged_and_passed_over(start, upstream):
    upstream.play(DEAD, CALL)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        proxy = start("--retries=0", toml=f"fallbacks = [{{model = 'down', url = '{url}'}}, 'big']")
        assert proxy.ask().status_code == 200
    assert upstream.models == ["small", "big"]
    assert f"{url}: cannot connect" in proxy.log


@pytest.mark.parametrize(("trouble", "status"), [(STALL, 504), (RESET, 502)], ids=["stall", "reset"])
def test_an_upstream_that_breaks_off_is_never_a_success(start, upstream, trouble, status):
    proxy = start("--timeout", "1")
    for sent in [[], OPENING[:1]]:
        upstream.play(Reply([*sent, trouble]))
        assert proxy.ask(stream=True).status_code == status
    gate = asyncio.Event()
    upstream.play(Reply([*OPENING, gate, trouble]))
    with proxy.stream() as response:
        upstream.open(gate)
        with pytest.raises(httpx.RemoteProtocolError):
            response.read()


@pytest.mark.parametrize("path", [CHAT, "/api/pull"])
@pytest.mark.parametrize("sent", [0, 1, 2], ids=["before the head", "while held", "in the stream"])
def test_a_client_that_leaves_cancels_the_upstream(proxy, upstream, path, sent):
    upstream.play(Reply([*OPENING[:sent], STALL]))
    logged = proxy.log
    with pytest.raises(httpx.ReadTimeout):
        proxy.request("POST", path, json=question(stream=True), timeout=0.3)
    wait_until(lambda: upstream.requests and upstream.active == 0)
    assert (len(upstream.requests), proxy.count("open_requests"), proxy.log) == (1, 0, logged)


@pytest.mark.skipif(sys.platform != "linux", reason="the kernel does the dropping")
@pytest.mark.parametrize("path", [CHAT, "/file"])
def test_a_client_that_stops_reading_is_dropped(start, upstream, path):
    proxy = start("--timeout", "1")
    upstream.play(Reply([*OPENING, *[LARGE] * 2000]))
    with httpx.stream("POST", proxy.url + path, json=question(stream=True)):
        wait_until(lambda: upstream.active == 0 and proxy.count("open_requests") == 0)


def test_a_request_past_the_limit_is_refused(start, upstream):
    proxy = start(toml="max_request_bytes = 1000")
    for content in [b" " * 1001, iter([b" " * 600] * 2)]:
        response = proxy.request("POST", CHAT, content=content)
        assert response.status_code == 413
        assert "max_request_bytes" in response.text
    assert upstream.requests == []


def test_a_slow_client_holds_the_upstream_back_and_loses_nothing(proxy, upstream):
    stream = [*OPENING, *[LARGE] * 600, *events(CHAT, [])[1:]]
    upstream.play(Reply(stream))
    with proxy.stream() as response:
        time.sleep(1)
        assert upstream.active == 1
        assert response.read() == b"".join(stream)


def read_in_two_parts(proxy, upstream, chunks, headers):
    """The second part comes when the stream is flowing."""
    gate = asyncio.Event()
    upstream.play(
        Reply([*chunks[:2], gate, *chunks[2:]], headers={"content-type": "text/event-stream", **headers})
    )
    with proxy.stream() as response:
        upstream.open(gate)
        return response.read()


def test_a_compressed_stream_is_filtered(proxy, upstream):
    packer = zlib.compressobj(wbits=31)
    stream = events(CHAT, ["Hi", " word" * 300_000, ".\n", CALL])
    chunks = [packer.compress(event) + packer.flush(zlib.Z_SYNC_FLUSH) for event in stream] + [packer.flush()]
    received = read_in_two_parts(proxy, upstream, chunks, {"content-encoding": "gzip"})
    assert (received.count(b" word"), b'"tool_calls"' in received) == (300_000, True)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_is_verified_and_its_connection_is_used_again(tmp_path):
    pem = tmp_path / "server.pem"
    name = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", pem, "-out", pem, *name]
    subprocess.run(command, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    stream = events(CHAT, ["Hi", " there", "."])
    with running(tls=tls) as upstream:
        with serving(tmp_path / "log", upstream.url) as proxy:
            assert "TLS" in proxy.ask().json()["error"]["message"]
        with serving(tmp_path / "log", upstream.url, env={"SSL_CERT_FILE": str(pem)}) as proxy:
            ports = set()
            for _ in range(3):
                assert read_in_two_parts(proxy, upstream, stream, {}) == b"".join(stream)
                ports.add(upstream.requests[0].port)
            assert (len(ports), proxy.log) == (1, "")


def test_a_websocket_is_relayed(proxy, upstream):
    async def talk():
        async with aiohttp.ClientSession(proxy.url) as session:
            async with session.ws_connect("/v1/realtime?a=1", protocols=["other", "realtime"]) as peer:
                await peer.send_str(CALL)
                await peer.send_bytes(b"\xff")
                await peer.send_str("bye")
                assert [await peer.receive_str(), await peer.receive_bytes()] == [CALL, b"\xff"]
                assert (peer.protocol, *(await peer.receive())[1:]) == ("realtime", 4000, "as asked")
            async with session.ws_connect("/v1/realtime"):
                pass
            for path, status in [("/v1/responses", 426), ("/locked", 401), ("/moved", 502)]:
                with pytest.raises(aiohttp.WSServerHandshakeError) as refused:
                    await session.ws_connect(path)
                assert refused.value.status == status

    upstream.play(ECHO, ECHO, Reply([], 401), Reply([], 307, {"location": upstream.url + "/elsewhere"}))
    asyncio.run(talk())
    assert [r.target for r in upstream.requests] == ["/v1/realtime?a=1", "/v1/realtime", "/locked", "/moved"]
    wait_until(lambda: proxy.count("open_requests") == 0)
    assert ".py:" not in proxy.log


@pytest.mark.parametrize("seed", range(3))
def test_http_chunks_may_arrive_cut_anywhere_and_may_look_like_chunks(tmp_path, seed):
    """Lines that the filter ignores are written so that a read in mid-chunk passes for a whole chunk."""
    chance, lookalike = random.Random(seed), b"3\r\n: a\r\n"
    stream, reads = events(CHAT, ["Hi", *[" word"] * 60]), []
    for at, event in enumerate(stream):
        style = chance.choice(["whole"] * 3 + ["cut", "glued", "lookalike"]) if at > 1 else "whole"
        if style == "lookalike":
            stream[at] = lookalike * 2 + event
            reads += [b"%x\r\n" % len(stream[at]), lookalike, lookalike, event + b"\r\n"]
            continue
        chunk = (reads.pop() if style == "glued" else b"") + b"%x\r\n%b\r\n" % (len(event), event)
        cut = chance.choice([1, 3, 4, 20, -2, -1])
        reads += [chunk[:cut], chunk[cut:]] if style == "cut" else [chunk]

    def answer():
        with listener.accept()[0] as peer:
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peer.recv(1 << 16)
            head = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
            for read in [head, *reads, b"0\r\n\r\n"]:
                peer.sendall(read)
                time.sleep(0.005)
            peer.recv(1 << 16)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        with serving(tmp_path / "log", f"http://127.0.0.1:{listener.getsockname()[1]}") as proxy:
            assert proxy.ask(stream=True).content == b"".join(stream)
