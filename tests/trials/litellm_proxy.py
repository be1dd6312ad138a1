"""Starts the real LiteLLM proxy from a config file, in front of a leaking server, and talks to it.

python tests/trials/litellm_proxy.py [REQUIREMENT [CALLBACK]]

An old proxy loads only a file beside its config: give it 'litellm[proxy]==1.83.14' hygiene.callback
"""

import contextlib
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from environments import TESTS, python_with

sys.path.insert(0, str(TESTS / "reach"))

import leaking_server
import offline
from leaking_server import ANSWER, LEAD
from sdks import AWS_KEYS, BY_NAME, KEY, OSLO

MASTER_KEY = "sk-trial-0123456789abcdef0123456789abcdef"
AWS = {"aws_access_key_id": AWS_KEYS[0], "aws_secret_access_key": AWS_KEYS[1], "aws_region_name": "us-east-1"}
PROVIDERS = ["openai", "hosted_vllm", "anthropic", "ollama_chat", "gemini", "bedrock/converse"]
CLIENTS = ["openai_chat-sync", "openai_responses-sync", "anthropic_direct-sync"]


def config(url: str, callback: str) -> dict:
    def deployment(name: str, model: str) -> dict:
        keys = AWS | {"allowed_openai_params": ["tools"]} if "bedrock" in model else {"api_key": KEY}
        return {"model_name": name, "litellm_params": {"model": model, "api_base": url, **keys}}

    models = {provider: f"{provider}/leaky" for provider in PROVIDERS}
    models |= {name: f"openai/{name}" for name in ("flaky", "flaky-late", "dead", "dead-late")}
    return {
        "model_list": [deployment(*model) for model in (models | {"covered": "openai/dead"}).items()],
        "litellm_settings": {"callbacks": [callback], "drop_params": True, "modify_params": True},
        "callback_settings": {"llm_hygiene": {"retries": 1}},
        "router_settings": {"fallbacks": [{"covered": ["openai"]}], "num_retries": 0},
        "general_settings": {"master_key": MASTER_KEY},
    }


@contextlib.contextmanager
def proxy(python: Path, upstream: str, callback: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder, open(python.parent.parent / "proxy.log", "w") as log:
        # JSON is YAML.
        Path(folder, "config.yaml").write_text(json.dumps(config(upstream, callback)))
        Path(folder, "hygiene.py").write_text("from llm_hygiene.litellm import callback\n")
        command = [
            python.with_name("litellm"),
            "--config",
            "config.yaml",
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
        ]
        with subprocess.Popen(
            command, cwd=folder, env=offline.environment(), stdout=log, stderr=log
        ) as process:
            try:
                while f"running on http://127.0.0.1:{port}" not in Path(log.name).read_text():
                    assert process.poll() is None, f"the proxy did not start: see {log.name}"
                    time.sleep(0.2)
                yield f"http://127.0.0.1:{port}"
            finally:
                process.terminate()


def converse(url: str, client: str, model: str, streamed: bool, turns: int = 1) -> list:
    sdk = BY_NAME[client]
    return sdk.run(sdk.make(url, api_key=MASTER_KEY), model, streamed, turns)


def check_tool_loop(url: str, client: str, model: str, streamed: bool) -> None:
    first, second = converse(url, client, model, streamed, turns=2)
    assert (first.text.strip(), first.calls, second.text) == (LEAD, [OSLO], ANSWER), (first, second.text)


def check_recovery(url: str, client: str, model: str, streamed: bool) -> None:
    [reply] = converse(url, client, model, streamed)
    assert (reply.calls, "<tool_call>" in reply.text) == ([OSLO], False), reply


def check_error(url: str, client: str, model: str, streamed: bool) -> None:
    with contextlib.suppress(BY_NAME[client].errors):
        raise AssertionError(converse(url, client, model, streamed))


def main(requirement: str = "litellm[proxy]", callback: str = "llm_hygiene.litellm.callback") -> bool:
    python = python_with([requirement])
    checks = [(check_tool_loop, client, model) for client in CLIENTS for model in PROVIDERS]
    checks += [(check_recovery, CLIENTS[0], model) for model in ("flaky", "flaky-late", "covered")]
    checks += [(check_error, client, model) for client in CLIENTS for model in ("dead", "dead-late")]
    failures = 0
    with leaking_server.serve() as server, proxy(python, server.url, callback) as url:
        for check, client, model in checks:
            for streamed in (False, True):
                try:
                    check(url, client, model, streamed)
                except Exception as error:
                    failures += 1
                    print(f"FAILED {check.__name__} {client} {model} {streamed=}: {error!r}")
    print(f"{2 * len(checks) - failures} passed, {failures} failed")
    return failures == 0


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
