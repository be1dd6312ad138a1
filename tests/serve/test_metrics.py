"""The counters as a library user gets them."""

from prometheus_client import CollectorRegistry
from serve_upstream import CALL, CHAT, question, whole

from llm_hygiene import Hygiene, wire
from llm_hygiene.metrics import TurnCounters


def turns_by_model(registry):
    samples = [sample for family in registry.collect() for sample in family.samples]
    return {s.labels["model"]: s.value for s in samples if s.name == "llm_hygiene_turns_total"}


def test_models_past_the_limit_share_a_label():
    registry = CollectorRegistry()
    counters = TurnCounters(registry, max_models=3)
    for model in ["a", "a\nb", "/" * 500 + "x.gguf", "b", "c", "d", "a"]:
        wire.clean_response(question(model=model), whole(CHAT, CALL), api="openai-chat", on_turn=counters)
    assert turns_by_model(registry) == {"a": 2, "/" * 122 + "x.gguf": 1, "b": 1, "other": 3}


def test_a_turn_of_plain_text_has_no_model():
    registry = CollectorRegistry()
    TurnCounters(registry)(Hygiene(["get_weather"]).clean(CALL))
    assert turns_by_model(registry) == {"unknown": 1}
    labels = {"model": "unknown", "dialect": "hermes"}
    assert registry.get_sample_value("llm_hygiene_dialects_total", labels) == 1
