import os
from unittest import mock

import leaking_server
import offline
import pytest

# LiteLLM reads these as it is imported.
os.environ.update(offline.SETTINGS)


@pytest.fixture(autouse=True)
def stay_offline():
    with mock.patch.dict(os.environ, offline.environment(), clear=True):
        yield


@pytest.fixture
def server():
    with leaking_server.serve() as running:
        yield running


@pytest.fixture(params=[True, False], ids=["streamed", "whole"])
def streamed(request):
    return request.param
