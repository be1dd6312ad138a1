"""The examples run."""

import runpy
from pathlib import Path

import pytest
from claude_agent_sdk import AssistantMessage, TextBlock
from wire_apis import CALL

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_example(name):
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")


@pytest.mark.parametrize("name", ["openai_client.py", "anthropic_client.py", "stream_filter.py"])
def test_an_example_prints_the_rescued_call(upstream, monkeypatch, capsys, name):
    upstream.play(CALL)
    for variable, path in [("OPENAI", "/v1"), ("ANTHROPIC", "")]:
        monkeypatch.setenv(f"{variable}_BASE_URL", upstream.url + path)
        monkeypatch.setenv(f"{variable}_API_KEY", "test")
    run_example(name)
    printed = capsys.readouterr().out
    assert "get_weather" in printed
    assert "Oslo" in printed
    assert "tool_call>" not in printed


def test_the_claude_agent_example_prints_clean_text(monkeypatch, capsys):
    async def query(prompt):
        yield AssistantMessage([TextBlock("Sunny.\n[User]: thanks")], "claude")

    monkeypatch.setattr("claude_agent_sdk.query", query)
    run_example("claude_agent.py")
    assert capsys.readouterr().out == "Sunny.\n"
