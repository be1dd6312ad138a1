import os

import pytest
from wire_apis import APIS
from wire_servers import Upstream, serve, wait_until
from wire_turns import SPEAKERS


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(params=APIS, ids=str)
def api(request):
    return request.param


@pytest.fixture(params=[True, False], ids=["streamed", "whole"])
def streamed(request):
    return request.param


@pytest.fixture(scope="session")
def running_upstream():
    upstream = Upstream()
    with serve(upstream) as upstream.server:
        upstream.url = upstream.server.url
        yield upstream


@pytest.fixture
def upstream(running_upstream):
    wait_until(lambda: running_upstream.active == 0)
    running_upstream.play()
    return running_upstream


@pytest.fixture(params=SPEAKERS.values(), ids=str)
def speaker(request):
    return request.param
