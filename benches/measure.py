"""Timing that stays fair on a busy machine: the two sides take turns, and each keeps its best round."""

import gc
import math
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from pytest_benchmark.fixture import BenchmarkFixture

ROUND_SECONDS = 0.002
RACE_SECONDS = 0.5
MIN_ROUNDS = 5

Clock = Callable[[], float]


@dataclass(frozen=True)
class Side:
    """One contestant. `run(make())` does `units` of work, and only `run` is timed."""

    name: str
    run: Callable[[Any], object]
    make: Callable[[], Any]
    units: int = 1


@dataclass(frozen=True)
class Row:
    """One result. Lower figures are better, and `target` is the least that `ratio` should be."""

    work: str
    unit: str
    ours: float
    peer_name: str | None = None
    peer: float | None = None
    target: float | None = None
    p50_p99_worst: tuple[float, float, float] | None = None

    @property
    def ratio(self) -> float | None:
        return None if self.peer is None else self.peer / self.ours

    @property
    def missed(self) -> bool:
        return self.ratio is not None and self.target is not None and self.ratio < self.target


class _Rounds:
    """Batches a side's work into rounds that are long enough for the clock."""

    def __init__(self, side: Side, clock: Clock) -> None:
        self.side, self.clock, self.runs = side, clock, 1
        started = time.perf_counter()
        while (seconds := self.time_one()) < ROUND_SECONDS / 2:
            self.runs = math.ceil(self.runs * min(10, ROUND_SECONDS / max(seconds, 1e-9)))
            started = time.perf_counter()
        self.wall_seconds = time.perf_counter() - started

    def inputs(self) -> list[Any]:
        return [self.side.make() for _ in range(self.runs)]

    def play(self, inputs: list[Any]) -> None:
        run = self.side.run
        for each in inputs:
            run(each)

    def time_one(self) -> float:
        inputs = self.inputs()
        started = self.clock()
        self.play(inputs)
        return self.clock() - started

    def ns_per_unit(self, seconds: float) -> float:
        return seconds * 1e9 / (self.runs * self.side.units)


def take_turns(benchmark: BenchmarkFixture, clock: Clock, ours: Side, peers: list[Side]) -> list[float]:
    """Nanoseconds per unit, ours first. pytest-benchmark times our rounds, and the peers run between them."""
    gc.collect()
    gc.disable()
    try:
        own, *others = everyone = [_Rounds(side, clock) for side in (ours, *peers)]
        seconds: dict[_Rounds, list[float]] = {other: [] for other in others}

        def before_our_round() -> tuple[tuple[list[Any]], dict[str, Any]]:
            for other in others:
                seconds[other].append(other.time_one())
            return (own.inputs(),), {}

        rounds = max(MIN_ROUNDS, int(RACE_SECONDS / sum(each.wall_seconds for each in everyone)))
        benchmark.pedantic(own.play, setup=before_our_round, rounds=rounds)
    finally:
        gc.enable()
    seconds[own] = benchmark.stats.stats.data
    return [each.ns_per_unit(min(seconds[each])) for each in everyone]


def time_each(step: Callable[[Any], object], inputs: Iterable[Any]) -> list[int]:
    """The nanoseconds of every step, the clock's own cost included."""
    clock, spans = time.perf_counter_ns, []
    for each in inputs:
        started = clock()
        step(each)
        spans.append(clock() - started)
    return spans


def p50_p99_worst(time_steps: Callable[[], list[int]]) -> tuple[float, float, float]:
    """Each step keeps its best of three passes, which drops interrupts but not a step that is always slow."""
    clock = time.perf_counter_ns
    clock_cost = statistics.median(min(-clock() + clock() for _ in range(3)) for _ in range(1001))
    spans = sorted(map(min, time_steps(), time_steps(), time_steps()))
    p50, p99, worst = (max(0, spans[int(share * (len(spans) - 1))] - clock_cost) for share in (0.5, 0.99, 1))
    return p50, p99, worst
