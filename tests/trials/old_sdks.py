"""Runs the clients' tests with old SDKs and with frameworks, each in an environment of its own.

python tests/trials/old_sdks.py [WORD...]    # only the trials whose first requirement has one of the words
"""

import subprocess
import sys

from environments import TESTS, python_with

# SDKs from before httpx 0.28 pass it an argument that it dropped.
OLD_HTTPX = "httpx<0.28"
CLOUDS = "anthropic[bedrock,vertex]"
CHAT = "openai_chat or openai_azure"
# The requirements, and which tests in tests/reach they can run.
TRIALS = [
    (["openai==1.1.0", OLD_HTTPX], "openai_chat"),
    (["openai==1.35.10", OLD_HTTPX], CHAT),
    (["openai==1.109.1"], f"{CHAT} or openai_responses"),
    (["openai==2.35.0"], f"{CHAT} or openai_responses"),
    (["openai==3.12.0"], f"{CHAT} or openai_responses"),
    ([f"{CLOUDS}==0.33.0", OLD_HTTPX], "anthropic_direct or anthropic_vertex or anthropic_bedrock"),
    ([f"{CLOUDS}==0.59.0"], "anthropic_direct or anthropic_vertex or anthropic_bedrock"),
    ([f"{CLOUDS}==1.6.0"], "anthropic_direct or anthropic_vertex or anthropic_bedrock"),
    (["groq==0.11.0", OLD_HTTPX], "groq_chat"),
    (["groq==0.37.0"], "groq_chat"),
    (["together==2.6.0"], "together_chat"),
    (["ollama==0.3.3"], "ollama_chat"),
    (["ollama==0.4.8"], "ollama_chat"),
    (["google-genai==1.24.0"], "genai_"),
    (["google-genai==1.67.0", "aiohttp"], "genai_"),
    (["google-genai==2.18.0"], "genai_"),
    (["boto3==1.34.116"], "boto3_"),
    (["boto3==1.40.27"], "boto3_"),
    (["langchain-ollama==0.3.10"], "langchain_ollama"),
    (["langchain-openai==0.3.35"], "langchain_openai"),
    (["langchain-anthropic==1.0.0"], "langchain_anthropic"),
    (["litellm==1.83.14", "boto3"], "litellm"),
    (["litellm[proxy]==1.108.22"], "litellm"),
    (["mistralai"], "frameworks and mistral"),
    (["huggingface-hub"], "frameworks and huggingface"),
    (["smolagents[openai]"], "frameworks and smolagents"),
    (["llama-index-llms-openai-like"], "frameworks and llama_index"),
    (["pydantic-ai-slim[openai]"], "frameworks and pydantic_ai"),
    (["openai-agents"], "frameworks and openai_agents"),
]
FILES = {"litellm": "test_litellm.py", "frameworks": "frameworks.py"}


def passes(requirements: list[str], clients: str) -> bool:
    python = python_with(requirements)
    tests = TESTS / "reach" / FILES.get(clients.split()[0], "test_every_client.py")
    command = [python, "-m", "pytest", "-q", "--tb=short", "--disable-warnings", tests, "-k", clients]
    run = subprocess.run(command, capture_output=True, text=True)
    print(f"{requirements[0]}: {run.stdout if run.returncode else run.stdout.splitlines()[-1]}", flush=True)
    return run.returncode == 0


if __name__ == "__main__":
    words = sys.argv[1:] or [""]
    results = [passes(*trial) for trial in TRIALS if any(word in trial[0][0] for word in words)]
    sys.exit(not results or not all(results))
