"""Prometheus counters of what happens to turns. Needs the `metrics` extra."""

from prometheus_client import REGISTRY, CollectorRegistry, Counter

from llm_hygiene._native import Turn

__all__ = ["TurnCounters"]

_MAX_MODEL_LENGTH = 128


class TurnCounters:
    """Counts the turns that it is called with: pass it as `on_turn`. Make one for each registry.

    The caller of an API chooses the model's name, so only the first `max_models` get a label value of their
    own. The rest are counted as `other`. All other labels take their values from fixed lists.
    """

    def __init__(self, registry: CollectorRegistry | None = REGISTRY, *, max_models: int = 100) -> None:
        def counter(name: str, description: str, *labels: str) -> Counter:
            return Counter(name, description, ["model", *labels], namespace="llm_hygiene", registry=registry)

        self._turns = counter("turns", "Turns, one for each attempt.", "outcome")
        self._dialects = counter("dialects", "Turns with a call that was written as text.", "dialect")
        self._repairs = counter("repairs", "Turns with a native call that was mended.", "kind")
        self._dead = counter("dead", "Turns with a call that could not be run.", "reason")
        self._retries = counter("retries", "Turns that came from a retry or a fallback.")
        self._max_models = max_models
        self._models: set[str] = set()

    def __call__(self, turn: Turn) -> None:
        model = self._label(turn.model)
        self._turns.labels(model, turn.outcome).inc()
        if turn.dialect:
            self._dialects.labels(model, turn.dialect).inc()
        for kind in turn.repairs:
            self._repairs.labels(model, kind).inc()
        if turn.dead_reason:
            self._dead.labels(model, turn.dead_reason).inc()
        if turn.attempt:
            self._retries.labels(model).inc()

    def _label(self, model: str | None) -> str:
        if not model:
            return "unknown"
        # A long name is a path, such as llama.cpp's, and its end tells most.
        model = model[-_MAX_MODEL_LENGTH:]
        if len(self._models) < self._max_models and model.isprintable():
            self._models.add(model)
        return model if model in self._models else "other"
