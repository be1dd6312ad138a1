"""Gives the benchmarks their two fixtures, `race` and `record`, and reports when they have run."""

import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import report
from measure import Row, Side, p50_p99_worst, take_turns

RESULTS = pytest.StashKey[report.Results]()
BASELINE = pytest.StashKey[report.Results]()
# The tables, from what matters most to a server's owner.
ORDER = [
    "served",
    "proxy",
    "per_event",
    "per_delta",
    "per_text",
    "per_process",
    "loops",
    "inject",
    "rust_crates",
]


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("llm_hygiene benchmarks")
    group.addoption(
        "--save", type=Path, default=report.LATEST, metavar="FILE", help="where to write the JSON"
    )
    group.addoption("--against", type=Path, metavar="FILE", help="show the change since this saved run")
    group.addoption("--publish", action="store_true", help="rewrite the results and the chart in docs/")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[RESULTS] = {}
    saved = config.getoption("against")
    try:
        config.stash[BASELINE] = report.load(saved) if saved else {}
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise pytest.UsageError(f"--against: {saved} is not a saved run: {error}") from error


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items.sort(key=lambda item: ORDER.index(item.path.stem.removeprefix("test_")))


@pytest.fixture
def recorded(request: pytest.FixtureRequest) -> list[Row]:
    """The rows so far of the table that the first line of the module's docstring names."""
    return request.config.stash[RESULTS].setdefault(request.module.__doc__.splitlines()[0].rstrip("."), [])


@pytest.fixture
def record(recorded: list[Row]) -> Callable[[Row], None]:
    return recorded.append


@pytest.fixture
def race(
    request: pytest.FixtureRequest, benchmark: BenchmarkFixture, record: Callable[[Row], None]
) -> Callable[..., None]:
    """Times our side, in turns with a peer if there is one, and records the row."""
    marker = request.node.get_closest_marker("benchmark")
    clock = marker.kwargs["timer"] if marker else time.thread_time

    def run(
        work: str,
        ours: Side,
        peer: Side | None = None,
        *,
        target: float | None = None,
        per: str = "call",
        time_steps: Callable[[], list[int]] | None = None,
    ) -> None:
        if benchmark.disabled:
            benchmark(ours.run, ours.make())
            return
        own_ns, *peer_ns = take_turns(benchmark, clock, ours, [peer] if peer else [])
        against = (peer.name, *peer_ns) if peer else (None, None)
        row = Row(work, f"ns/{per}", own_ns, *against, target, time_steps and p50_p99_worst(time_steps))
        benchmark.extra_info.update(asdict(row))
        record(row)

    return run


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    results = {section: rows for section, rows in config.stash[RESULTS].items() if rows}
    path = config.getoption("save")
    if not results:
        return
    terminalreporter.write_line("\n" + report.markdown(results, config.stash[BASELINE]))
    written = report.save(results, path)
    if config.getoption("publish"):
        if any(outcome in terminalreporter.stats for outcome in ("failed", "error", "skipped", "deselected")):
            terminalreporter.write_line(
                "Not published: docs/ takes only a run in which every row was measured."
            )
        else:
            written += report.publish(results)
    terminalreporter.write_line("Wrote " + ", ".join(map(str, written)))
