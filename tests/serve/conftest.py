import contextlib
import itertools
import os

import pytest
from serve_process import serving
from serve_upstream import running, wait_until


@pytest.fixture(scope="module", autouse=True)
def plain_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.lower().endswith(("_proxy", "hygiene_token"))]:
            patch.delenv(name)
        yield


@pytest.fixture(scope="module")
def model_server():
    with running() as server:
        yield server


@pytest.fixture
def upstream(model_server):
    model_server.play("Hello.")
    yield model_server
    wait_until(lambda: model_server.active == 0)


@pytest.fixture(scope="module")
def proxy(model_server, tmp_path_factory):
    """With no option set."""
    with serving(tmp_path_factory.mktemp("proxy") / "log", model_server.url) as started:
        yield started


@pytest.fixture
def start(upstream, tmp_path):
    """Starts a proxy with these flags, and this text as its file."""
    numbers = itertools.count()

    def start(*flags, toml=None, env=None, path=""):
        if toml is not None:
            (tmp_path / "proxy.toml").write_text(toml, "utf-8")
            flags = (*flags, "--config", tmp_path / "proxy.toml")
        log = tmp_path / f"{next(numbers)}.log"
        return stack.enter_context(serving(log, upstream.url + path, *flags, env=env))

    with contextlib.ExitStack() as stack:
        yield start
