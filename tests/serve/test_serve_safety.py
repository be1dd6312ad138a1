"""Keys, cookies and hosts. The other host is a second server of the test's, on another loopback address."""

import http.client
import socket

import pytest
from serve_upstream import (
    CALL,
    CHAT,
    DEAD,
    MESSAGES,
    OLLAMA,
    RESET,
    Reply,
    json_reply,
    leak,
    question,
    running,
)

CALLERS = {
    "authorization": "Bearer caller-secret",
    **dict.fromkeys(["x-api-key", "api-key", "x-goog-api-key", "cookie", "x-vendor-auth"], "caller-secret"),
}


@pytest.fixture
def other():
    with running("127.0.0.2") as server:
        yield server


def status_of(proxy, target, method="GET", **headers):
    """Sends the target as it is."""
    connection = http.client.HTTPConnection("127.0.0.1", proxy.port, timeout=30)
    try:
        connection.request(method, target, headers={"host": "localhost", **headers})
        return connection.getresponse().status
    finally:
        connection.close()


def test_it_binds_to_loopback(proxy):
    assert proxy.url.startswith("http://127.0.0.1:")
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", proxy.port))


@pytest.mark.parametrize("path", ["/v1/models", "/hygiene/metrics", "/hygiene/health"])
def test_a_foreign_host_is_refused(proxy, upstream, path):
    upstream.play(json_reply({}))
    for host in ["site.example", "localhost.site.example", "127.0.0.1.site.example:80", "[", ""]:
        assert status_of(proxy, path, host=host) == 403
    assert upstream.requests == []
    for host in ["localhost", f"LOCALHOST:{proxy.port}", f"127.0.0.1:{proxy.port}", "[::1]:1"]:
        assert status_of(proxy, path, host=host) == 200


def test_a_host_can_be_allowed(start):
    proxy = start("--allow-host", "host.docker.internal")
    assert proxy.ask(headers={"host": "host.docker.internal:8484"}).status_code == 200
    assert proxy.ask(headers={"host": "site.example"}).status_code == 403


def test_no_request_chooses_the_host_or_leaves_the_path(start, upstream, other):
    proxy, address = start(path="/tenant"), other.url.removeprefix("http://")
    upstream.play(json_reply({}))
    for target in [f"{other.url}/x", f"@{address}/x", "/../x", "/a/%2e%2E/%2e%2e/x", "/..%2fx"]:
        assert status_of(proxy, target) == 400
    assert status_of(proxy, address, "CONNECT") == 400
    assert status_of(proxy, f"//{address}/x", host=address, **{"x-forwarded-host": address}) == 200
    assert [request.target for request in upstream.requests] == [f"/tenant//{address}/x"]
    assert upstream.requests[0].headers["host"] == upstream.url.removeprefix("http://")
    assert other.requests == []


@pytest.mark.parametrize("path", [CHAT, "/other"])
def test_a_redirect_goes_to_the_caller(proxy, upstream, other, path):
    upstream.play(Reply([], 307, {"location": other.url + CHAT}))
    response = proxy.request("POST", path, json=question())
    assert (response.status_code, response.headers["location"]) == (307, other.url + CHAT)
    assert other.requests == []


def test_no_cookie_is_kept(start, upstream, monkeypatch):
    # A jar takes no cookies from a bare address.
    monkeypatch.setattr(upstream, "url", upstream.url.replace("127.0.0.1", "localhost"))
    proxy = start()
    upstream.play(Reply([b"{}"], headers=[("set-cookie", "a=1"), ("set-cookie", "b=2")]))
    assert proxy.ask(headers={"cookie": "mine=1"}).headers.get_list("set-cookie") == ["a=1", "b=2"]
    proxy.ask()
    assert [request.headers.get("cookie") for request in upstream.requests] == ["mine=1", None]


@pytest.mark.parametrize("suffix", ["", "/v1"])
def test_a_fallback_on_another_host_gets_its_own_key_alone(start, upstream, other, suffix):
    toml = f"""
        retries = 0
        fallbacks = [
            "sibling",
            {{model = "keyless", url = "{other.url}{suffix}"}},
            {{model = "big", url = "{other.url}{suffix}", api_key_env = "BIG_KEY"}},
        ]
    """
    proxy = start(toml=toml, env={"BIG_KEY": "big-secret"})
    for path, header in [(CHAT, "authorization"), (MESSAGES, "x-api-key"), (OLLAMA, "authorization")]:
        upstream.play(DEAD)
        other.play(Reply([], 503), CALL)
        response = proxy.request("POST", f"{path}?key=caller-secret", json=question(path), headers=CALLERS)
        assert (response.status_code, "Oslo" in response.text) == (200, True)
        assert upstream.models + other.models == ["small", "sibling", "keyless", "big"]
        assert all(
            CALLERS.items() <= {k.lower(): v for k, v in r.headers.items()}.items() for r in upstream.requests
        )
        assert [request.target for request in other.requests] == [path, path]
        assert "caller-secret" not in repr(other.requests)
        assert "big-secret" not in repr([upstream.requests, other.requests[0]])
        assert other.requests[1].headers[header].removeprefix("Bearer ") == "big-secret"


def test_a_held_key_replaces_the_callers_and_no_web_page_may_use_it(start, upstream):
    proxy = start("--api-key-env", "KEY", env={"KEY": "held-secret\n"})
    proxy.request("POST", f"{CHAT}?key=dummy&a=1", json=question(), headers={"x-api-key": "dummy"})
    proxy.ask(MESSAGES, {"authorization": "Bearer dummy", "origin": "http://localhost:3000"})
    chat, messages = upstream.requests
    assert (chat.target, chat.headers["authorization"]) == (f"{CHAT}?a=1", "Bearer held-secret")
    assert messages.headers["x-api-key"] == "held-secret"
    assert "dummy" not in repr(upstream.requests)
    for origin in ["https://site.example", "null"]:
        assert proxy.ask(headers={"origin": origin}).status_code == 403


def test_the_keys_header_can_be_named(start, upstream):
    start(toml='api_key_env = "KEY"\napi_key_header = "Authorization"', env={"KEY": "held"}).ask(MESSAGES)
    assert upstream.requests[0].headers["authorization"] == "Bearer held"


def test_a_token_admits_and_goes_no_further(start, upstream):
    proxy = start(env={"LLM_HYGIENE_TOKEN": "token-secret"})
    for headers in [{}, {"authorization": "Bearer token"}, {"x-api-key": "é".encode()}]:
        assert proxy.ask(headers=headers).status_code == 401
    assert [status_of(proxy, f"/hygiene/{name}") for name in ["health", "metrics"]] == [200, 401]
    assert upstream.requests == []
    for headers in [
        {"authorization": "Bearer token-secret"},
        {"x-api-key": "token-secret"},
        {"x-hygiene-token": "token-secret", "authorization": "Bearer own"},
    ]:
        assert proxy.ask(headers=headers).status_code == 200
    assert [request.headers.get("authorization") for request in upstream.requests] == [
        None,
        None,
        "Bearer own",
    ]
    assert "token-secret" not in repr(upstream.requests) + proxy.banner


def test_no_key_prompt_or_model_text_reaches_the_log_or_the_metrics(start, upstream):
    proxy = start("--api-key-env", "KEY", "--fallback-model", "big", env={"KEY": "held-secret"})
    broken = Reply([b"secret"], headers={"content-encoding": "gzip", "set-cookie": "secret\\ ;;=secret"})
    for reply in [leak(city="secret"), leak("secret"), Reply([RESET]), broken, json_reply("secret", 500)]:
        upstream.play(reply)
        proxy.request("POST", f"{CHAT}?token=secret", json=question(prompt="secret"), headers=CALLERS)
    proxy.request("POST", f"{CHAT}?token=secret", content=b'{"messages": "secret')
    with socket.create_connection(("127.0.0.1", proxy.port)) as connection:
        connection.sendall(b"GET / HTTP/1.1\r\nhost: localhost\r\nauthorization Bearer secret\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    assert len(proxy.log.splitlines()) >= 5
    assert "secret" not in proxy.banner + proxy.log + proxy.request("GET", "/hygiene/metrics").text


def test_a_models_name_cannot_forge_a_log_line(start, upstream):
    proxy = start()
    upstream.play(CALL)
    assert proxy.ask(model="a\nb\x1b[2J" + "c" * 5000).status_code == 200
    [line] = proxy.log.splitlines()
    assert line.isprintable()
    assert len(line) < 500
