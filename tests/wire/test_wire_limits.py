"""Loops cost linear time. Each runs in a child process whose CPU time the kernel caps."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")

PRELUDE = """
import json, resource
from wire_apis import CHAT, leak
from llm_hygiene._native import WireRequest
from llm_hygiene._options import Settings
resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
settings = Settings({})
request = WireRequest(json.dumps(CHAT.request()).encode(), CHAT.name, settings.native, may_retry=True)
sse = settings.new_filter(request, "stream")
def piece(arguments, index=0, name=None):
    function = {"name": name, "arguments": arguments}
    return CHAT.chunk({"tool_calls": [{"index": index, "id": name and str(index), "function": function}]})
"""
LOOPS = {
    "blanks after arguments": """
sse.feed(piece("{}", name="get_weather"))
sse.feed(piece(" " * 40) * 100_000)
""",
    "native calls beside a long call in the text": """
sse.feed(CHAT.chunk({"content": leak(city="o\\n" * 1_000_000)}))
for index in range(16_000):
    sse.feed(piece("{'days': 2", index, "get_weather") + piece("!}", index))
""",
}


@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_ends(loop):
    program = PRELUDE + LOOPS[loop] + "sse.finish()\nassert sse.turn.native_calls"
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parent, check=True)
