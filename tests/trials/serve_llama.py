"""Counts the calls that arrive from a real llama-server, with `llm-hygiene serve` before it and without.

    python tests/trials/serve_llama.py LLAMA_SERVER MODEL.gguf [--probe TEMPLATE.jinja]

The server's own parser is off, as it is for a model whose format it does not know. Two earlier turns show the
model how to write a call. `--probe` runs `canitoolcall probe` instead, and once more with the parser on. Its
questions show no call, so it needs a chat template that describes the tools. Needs the dev group.
"""

import argparse
import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import anthropic
import httpx
import openai

HOST = "127.0.0.1"
TOOLS = {
    "get_weather": ("Get the weather", {"city": {"type": "string"}}),
    "add": ("Add numbers", {"a": {"type": "integer"}, "b": {"type": "integer"}}),
}
SHOWN = {
    "Weather in Rome?": ("get_weather", {"city": "Rome"}),
    "What is 2 plus 3?": ("add", {"a": 2, "b": 3}),
}
ASKED = {
    "Weather in Oslo?": ("get_weather", {"city": "Oslo"}),
    "What is the weather like in Lima today?": ("get_weather", {"city": "Lima"}),
    "Is it raining in Tokyo?": ("get_weather", {"city": "Tokyo"}),
    "Weather in New York?": ("get_weather", {"city": "New York"}),
    "What is 17 plus 25?": ("add", {"a": 17, "b": 25}),
    "Add 100 and -4.": ("add", {"a": 100, "b": -4}),
    "What is the sum of 8 and 9?": ("add", {"a": 8, "b": 9}),
    "What is 1200 plus 34?": ("add", {"a": 1200, "b": 34}),
}


def messages(question):
    history = []
    for asked, (name, arguments) in SHOWN.items():
        call = f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"
        history += [{"role": "user", "content": asked}, {"role": "assistant", "content": call}]
    return [*history, {"role": "user", "content": question}]


def tools(schema_key):
    return [
        {
            "name": name,
            "description": text,
            schema_key: {"type": "object", "properties": keys, "required": [*keys]},
        }
        for name, (text, keys) in TOOLS.items()
    ]


def ask_chat(url, question):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0) as client:
        declared = [{"type": "function", "function": tool} for tool in tools("parameters")]
        completion = client.chat.completions.create(
            model="m", messages=messages(question), tools=declared, max_tokens=64
        )
    calls = completion.choices[0].message.tool_calls or ()
    return [(call.function.name, json.loads(call.function.arguments)) for call in calls]


def ask_responses(url, question):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0) as client:
        declared = [{"type": "function", **tool} for tool in tools("parameters")]
        items = [{"type": "message", **message} for message in messages(question)]
        *_, last = client.responses.create(
            model="m", input=items, tools=declared, max_output_tokens=64, stream=True
        )
    return [
        (item.name, json.loads(item.arguments))
        for item in last.response.output
        if item.type == "function_call"
    ]


def ask_messages(url, question):
    request = {"model": "m", "messages": messages(question), "tools": tools("input_schema"), "max_tokens": 64}
    with (
        anthropic.Anthropic(base_url=url, api_key="none", max_retries=0) as client,
        client.messages.stream(**request) as stream,
    ):
        return [
            (block.name, block.input)
            for block in stream.get_final_message().content
            if block.type == "tool_use"
        ]


@contextmanager
def running(*command):
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://{HOST}:{port}"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": None if "serve" in command else subprocess.DEVNULL}
    with subprocess.Popen([*command, "--host", HOST, "--port", str(port)], **quiet) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"{url}/health").is_success:
                        break
                time.sleep(0.2)
            else:
                sys.exit(f"{command[0]} exited with {process.returncode}")
            yield url
        finally:
            process.terminate()


def count_calls(label, url):
    for api, ask in [
        ("Chat", ask_chat),
        ("Responses, streamed", ask_responses),
        ("Messages, streamed", ask_messages),
    ]:
        arrived = right = errors = 0
        for question, expected in ASKED.items():
            try:
                calls = ask(url, question)
            except (openai.APIError, anthropic.APIError):
                errors += 1
                continue
            arrived += bool(calls)
            right += calls == [expected]
        print(f"{label}, {api}: {arrived} of {len(ASKED)} arrive, {right} right, {errors} errors", flush=True)


def probe(label, url):
    flags = ["--base-url", f"{url}/v1", "--model", "m", "--concurrency", "1", "--timeout", "600"]
    report = subprocess.run(
        [sys.executable, "-m", "canitoolcall", "probe", *flags], capture_output=True, text=True
    )
    print(f"{label}, canitoolcall probe:\n{report.stdout}{report.stderr}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("server")
    parser.add_argument("model")
    parser.add_argument("--probe", metavar="TEMPLATE")
    args = parser.parse_args()
    llama = [args.server, "-m", args.model, "-t", "1", "-np", "1", "--temp", "0", "-n", "200"]
    llama += ["--chat-template-file", args.probe] if args.probe else ["--chat-template", "chatml"]
    trial = probe if args.probe else count_calls
    with (
        running(*llama, "--skip-chat-parsing") as direct,
        running(sys.executable, "-m", "llm_hygiene", "serve", direct) as proxied,
    ):
        trial("Without the proxy", direct)
        trial("Through the proxy", proxied)
    if args.probe:
        with running(*llama) as parsing:
            probe("With the server's own parser", parsing)


if __name__ == "__main__":
    main()
