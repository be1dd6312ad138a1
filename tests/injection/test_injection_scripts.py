"""The cache simulation and the example."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SIMULATION = runpy.run_path(str(ROOT / "benches" / "cache_simulation.py"))


@pytest.fixture(scope="module")
def results():
    return SIMULATION["simulate"]()


@pytest.mark.parametrize("provider", SIMULATION["PROVIDERS"])
def test_both_modes_keep_99_percent_of_the_cache_reads(results, provider):
    reads = {strategy: reads for strategy, (reads, _) in results[provider].items()}
    assert reads["`inject`"] >= 0.99
    assert reads["`inject`, ledger"] >= 0.99
    assert reads["In the system prompt"] < 0.2
    assert (reads["Trailing message"] < 0.2) == (not provider.startswith("Prefix cache"))


def test_the_docs_show_the_simulated_table(results):
    assert SIMULATION["table"](results) in (ROOT / "docs" / "prompt-caching.md").read_text(encoding="utf-8")


def test_the_example_runs(capsys):
    runpy.run_path(str(ROOT / "examples" / "inject_status.py"))
    assert capsys.readouterr().out.splitlines() == [
        "status in the system prompt: CacheBreak(path='system', offset=33)",
        "status injected: None",
        "the model last reads: Jobs: build passed",
    ]
