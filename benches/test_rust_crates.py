"""The core crate, called from Rust."""

import json
import subprocess

import pytest

from corpus import TOOLS, call, cut, prose
from install_peers import CARGO_TARGET, build_crates
from measure import Row
from parsers import PEERS_MISSING, check


@pytest.fixture(scope="module")
def program():
    if not CARGO_TARGET.exists():
        pytest.skip(PEERS_MISSING)
    return build_crates()


def race_crates(program, record, peer, kind, size, *, streamed):
    sample = call(kind, size) if kind == "kimi" else prose(kind, size)
    deltas = cut(sample.text) if streamed else [sample.text]
    job = {"peer": peer, "tools": TOOLS, "streamed": streamed, "deltas": deltas}
    ours, theirs = json.loads(subprocess.check_output([program], input=json.dumps(job).encode(), timeout=120))
    check("llm-hygiene-core", ours["answer"], sample)
    check(peer, theirs["answer"], sample)
    method, unit = ("Stream::feed", "ns/delta") if streamed else ("Hygiene::clean", "ns/text")
    work = f"`{method}`: {kind}{' call' if sample.calls else ''}, {size}"
    record(Row(work, unit, ours["ns"] / len(deltas), peer, theirs["ns"] / len(deltas), target=2))


@pytest.mark.parametrize(("kind", "size"), [("english", "10KB"), ("kimi", "100B"), ("kimi", "10KB")])
def test_crate_feed(program, record, kind, size):
    race_crates(program, record, "tool-parser", kind, size, streamed=True)


@pytest.mark.parametrize("peer", ["tool-parser", "dynamo-parsers"])
@pytest.mark.parametrize(("kind", "size"), [("english", "200KB"), ("kimi", "100B"), ("kimi", "100KB")])
def test_crate_clean(program, record, peer, kind, size):
    race_crates(program, record, peer, kind, size, streamed=False)
