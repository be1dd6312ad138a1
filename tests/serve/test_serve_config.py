"""The flags and the file."""

import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from serve_upstream import CALL, DEAD

from llm_hygiene._cli import main
from llm_hygiene._serve import config, processes, schema

URL = "http://127.0.0.1:9"
MANUAL = (Path(__file__).parents[2] / "docs" / "serve.md").read_text("utf-8")
SAMPLE = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "held-secret")
    return tmp_path / "proxy.toml"


@pytest.fixture
def refusal(capsys, monkeypatch):
    monkeypatch.setattr(processes, "work", lambda *_: pytest.fail("it started"))

    def run(*arguments):
        assert main(["serve", *map(str, arguments)]) == 2
        [line] = capsys.readouterr().err.splitlines()
        assert "secret" not in line
        return line

    return run


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("retrys = 1", "retrys is not a known key; did you mean retries?"),
        ("shadow = true", "did you mean observe_only?"),
        ('"a\\nb" = 1', '"a\\nb" is not a known key'),
        ('api_key = "secret"', "api_key is not a known key; did you mean api_key_env?"),
        ('retries = "2"', "retries must be a whole number"),
        ("retries = true", "retries must be a whole number"),
        ("retries = -1", "retries must be a whole number"),
        ("timeout = nan", "timeout must be a number of seconds"),
        ('hold = "all"', 'hold must be "payload" or "turn"'),
        ('role_labels = "User"', "role_labels must be a list"),
        ('role_labels = [""]', "role_labels: "),
        ('api_key_env = "sk-secret"', "api_key_env must be the name of an environment variable"),
        ('api_key_env = "gsk_secret"', "api_key_env names a variable, which is not set"),
        ('token_env = "NOT_SET"', "token_env names NOT_SET, which is not set"),
        ("[fallbacks]\nmodel = 'a'", "fallbacks must be a list"),
        (f"[[fallbacks]]\nurl = '{URL}'", "fallbacks[0].model is missing"),
        ("[[fallbacks]]\nmodel = 'a'\nurl = 'localhost:9'", "fallbacks[0].url must be an http"),
        ("[[fallbacks]]\nmodel = 'a'\nurl = 'http://me:secret@localhost'", "fallbacks[0].url must have no"),
        ("[[fallbacks]]\nmodel = 'a'\nport = 1", "fallbacks[0].port is not a known key here; put it above"),
        ("[models]\nretries = 1", "models.retries must be a table"),
        ("[models.'qwen*']\nretry = 1", 'models."qwen*".retry is not a known key'),
        ("[models.qwen2.5]\nretries = 1", "models.qwen2 holds a table: quote a name with a dot"),
        ("[[models.a.fallbacks]]\nmodel = 1", "models.a.fallbacks[0].model must be a string"),
        ("[[dialects]]\nname = 'a'", "dialects[0].sample is missing"),
        ("[[dialects]]\nname = 'a'\nsample = 'hello'", "dialects[0]: "),
        ("port = 1\nhold = turn", "line 2"),
    ],
)
def test_a_wrong_file_gets_one_line_that_names_the_key(file, refusal, toml, words):
    file.write_text(toml)
    line = refusal(URL, "--config", file)
    assert words in line
    assert "proxy.toml" in line


def test_wrong_flags_get_one_line(refusal, file):
    assert "upstream is missing" in refusal()
    assert "upstream must be an http" in refusal("localhost:11434")
    assert "upstream must have no" in refusal(URL + "?key=secret")
    assert "port must be" in refusal(URL, "--port", 70000)
    assert "upstream's own" in refusal("http://localhost:8484")
    assert "cannot read" in refusal(URL, "--config", file)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "cannot listen" in refusal(URL, "--port", taken.getsockname()[1])


def test_keys_beyond_loopback_need_a_token(refusal, file, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: pytest.fail("it listened"))
    assert "token" in refusal(URL, "--host", "0.0.0.0", "--api-key-env", "OPENROUTER_API_KEY")
    file.write_text("[[models.a.fallbacks]]\nmodel = 'b'\napi_key_env = 'OPENROUTER_API_KEY'")
    assert "token" in refusal(URL, "--host", "::", "--config", file)


def test_without_the_extra_it_says_what_to_install():
    code = "import sys; sys.modules['aiohttp'] = None; from llm_hygiene._cli import main; sys.exit(main())"
    result = subprocess.run([sys.executable, "-c", code, "serve", URL], capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr == "llm-hygiene: serve needs its extra: pip install 'llm-hygiene-rs[serve]'\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_manuals_file_loads_as_editors_save_it(file, encoding):
    file.write_text(SAMPLE, encoding, newline="\r\n")
    loaded = config.load(str(file), {})
    assert [model for model, _ in loaded.policy.fallbacks] == ["qwen3:32b", "moonshotai/kimi-k2"]
    assert loaded.policy_of("deepseek-r1:8b").options["starts_in_reasoning"]
    assert "held-secret" not in repr(loaded)


def test_the_manual_names_every_key():
    assert [key for key in schema.TOP if not re.search(rf"[`\[]{key}[`\].]", MANUAL)] == []


def test_a_flag_overrides_the_top_and_a_model_overrides_both(file):
    file.write_text(
        "retries = 2\nport = 1\nrepair = false\n[models.'a*']\nretries = 4\n[models.ab]\nretries = 5"
    )
    loaded = config.load(str(file), {"upstream": URL, "retries": 3, "port": 2})
    assert loaded.port == 2
    assert [loaded.policy_of(model).options["retries"] for model in [None, "b", "ac", "ab"]] == [3, 3, 4, 5]
    assert loaded.policy_of("ab").options["repair"] is False


def test_each_model_gets_its_own_options_and_dialects(start, upstream):
    proxy = start(
        "--fallback-model=big",
        toml="""
            [models."watched*"]
            observe_only = true
            [models.alone]
            retries = 0
            fallbacks = []
            [[models.acme.dialects]]
            name = "acme"
            sample = '<<call get_weather with {"city": "Oslo", "days": 2}>>'
        """,
    )

    def finish_of(model):
        return proxy.ask(model=model).json()["choices"][0]["finish_reason"]

    upstream.play(CALL)
    assert [finish_of(model) for model in ["watched:8b", "small"]] == ["stop", "tool_calls"]
    upstream.play('<<call get_weather with {"city": "Lima"}>>')
    assert [finish_of(model) for model in ["acme", "small"]] == ["tool_calls", "stop"]
    upstream.play(DEAD)
    assert [proxy.ask(model=model).status_code for model in ["alone", "small"]] == [502, 502]
    assert upstream.models == ["alone", "small", "small", "big"]
