"""Memory and import time."""

import subprocess
import sys

from measure import Row

IDLE_STREAMS = """
import psutil
from llm_hygiene import Hygiene

hygiene, process, streams = Hygiene(["write_file"]), psutil.Process(), [None] * 100_000
before = process.memory_info().rss
for index in range(len(streams)):
    streams[index] = stream = hygiene.stream()
    for delta in ("Let", " me", " see", ".", "\\n\\n", "The", " `", "path", "`", " is", "\\n"):
        stream.feed(delta)
print((process.memory_info().rss - before) / len(streams))
"""
IMPORT = """
import sys, time

started = time.thread_time_ns()
import {}
print(time.thread_time_ns() - started)
assert not {{"asyncio", "httpx2", "claude_agent_sdk"}} & set(sys.modules), "an integration loaded eagerly"
"""


def number_from_new_process(script):
    # Not in isolated mode, which may find another build than the one that the other rows time.
    return float(subprocess.check_output([sys.executable, "-c", script], timeout=60))


def test_idle_memory(record):
    resident = number_from_new_process(IDLE_STREAMS)
    record(Row("100,000 streams, idle in mid-answer", "B/stream", resident, "the budget", 512, target=1))


def test_import(record):
    modules = "llm_hygiene", "json, dataclasses"
    rounds = [[number_from_new_process(IMPORT.format(each)) for each in modules] for _ in range(15)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    record(Row("`import llm_hygiene`", "ns/import", ours, "`import json, dataclasses`", theirs, target=1))
