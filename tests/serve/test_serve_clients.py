"""Real clients, with nothing changed but their base URL."""

import json
import shutil
import subprocess

import anthropic
import ollama
import openai
import pytest
from serve_upstream import CALL, CHAT, DEAD, MESSAGES, OLLAMA, RESPONSES, json_reply, question, whole

OSLO = [("get_weather", {"city": "Oslo"})]


def ask_chat(url, streamed):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="key", max_retries=0) as client:
        if streamed:
            with client.chat.completions.stream(**strict(question())) as stream:
                message = stream.get_final_completion().choices[0].message
        else:
            message = client.chat.completions.create(**question()).choices[0].message
    calls = [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or ()]
    return message.content or "", calls


def strict(request):
    """The SDK's stream helper takes no other tools."""
    return request | {"tools": [t | {"function": t["function"] | {"strict": True}} for t in request["tools"]]}


def ask_responses(url, streamed):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="key", max_retries=0) as client:
        response = client.responses.create(**question(RESPONSES), stream=streamed)
        response = list(response)[-1].response if streamed else response
    calls = [item for item in response.output if item.type == "function_call"]
    return response.output_text, [(call.name, json.loads(call.arguments)) for call in calls]


def ask_anthropic(url, streamed):
    with anthropic.Anthropic(base_url=url, api_key="key", max_retries=0) as client:
        if streamed:
            with client.messages.stream(**question(MESSAGES)) as stream:
                blocks = stream.get_final_message().content
        else:
            blocks = client.messages.create(**question(MESSAGES)).content
    text = "".join(block.text for block in blocks if block.type == "text")
    return text, [(block.name, block.input) for block in blocks if block.type == "tool_use"]


def ask_ollama(url, streamed):
    response = ollama.Client(url).chat(**question(OLLAMA), stream=streamed)
    messages = [part.message for part in (response if streamed else [response])]
    calls = [call.function for message in messages for call in message.tool_calls or ()]
    return "".join(m.content or "" for m in messages), [(call.name, call.arguments) for call in calls]


@pytest.mark.parametrize("streamed", [True, False], ids=["streamed", "whole"])
@pytest.mark.parametrize("ask", [ask_chat, ask_responses, ask_anthropic, ask_ollama])
class TestEachClient:
    def test_gets_an_answer(self, proxy, upstream, ask, streamed):
        assert ask(proxy.url, streamed) == ("Hello.", [])

    def test_gets_a_leaked_call(self, proxy, upstream, ask, streamed):
        upstream.play(f"Checking.\n{CALL}")
        assert ask(proxy.url, streamed) == ("Checking.", OSLO)

    def test_gets_the_retry_of_a_dead_turn(self, proxy, upstream, ask, streamed):
        upstream.play(DEAD, CALL)
        assert ask(proxy.url, streamed) == ("", OSLO)
        assert upstream.models == ["small", "small"]

    def test_raises_when_the_retry_is_dead_too(self, proxy, upstream, ask, streamed):
        upstream.play(DEAD)
        with pytest.raises((openai.APIError, anthropic.APIError, ollama.ResponseError)):
            ask(proxy.url, streamed)
        assert len(upstream.requests) == 2


def test_a_retry_continues_a_stream_that_has_begun(proxy, upstream):
    upstream.play(f"Checking.\n{DEAD}", CALL)
    assert ask_chat(proxy.url, True) == ("Checking.", OSLO)


def test_gemini_is_filtered(proxy, upstream):
    from google import genai

    candidate = {"content": {"role": "model", "parts": [{"text": CALL}]}, "finishReason": "STOP"}
    upstream.play(json_reply({"candidates": [candidate]}))
    tools = [{"function_declarations": [question()["tools"][0]["function"]]}]
    with genai.Client(api_key="key", http_options={"base_url": proxy.url}) as client:
        response = client.models.generate_content(model="small", contents="Weather?", config={"tools": tools})
    assert [(call.name, call.args) for call in response.function_calls] == OSLO


def test_bedrock_is_filtered(proxy, upstream):
    message = {"role": "assistant", "content": [{"text": CALL}]}
    upstream.play(json_reply({"output": {"message": message}, "stopReason": "end_turn"}))
    tools = [{"toolSpec": {"name": "get_weather", "inputSchema": {"json": {"type": "object"}}}}]
    body = {"messages": [{"role": "user", "content": [{"text": "Weather?"}]}], "toolConfig": {"tools": tools}}
    answer = proxy.request("POST", "/model/small%3A0/converse", json=body).json()
    assert answer["output"]["message"]["content"][-1]["toolUse"]["input"] == {"city": "Oslo"}
    assert upstream.requests[0].target == "/model/small%3A0/converse"


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
@pytest.mark.parametrize(
    "flags",
    [[], ["--http1.0", "-H", "connection: keep-alive"], ["--http2"], ["-H", "transfer-encoding: chunked"]],
    ids=str,
)
@pytest.mark.parametrize("prompt_size", [10, 2_000_000])
def test_curl(proxy, upstream, flags, prompt_size):
    upstream.play(CALL)
    body = json.dumps(question(prompt="x" * prompt_size, stream=True)).encode()
    # Unless the proxy invites a large body, curl waits longer than it is allowed to take.
    limits = ["--expect100-timeout", "60", "--max-time", "20"]
    command = ["curl", "-sS", "--fail", *limits, *flags, "--data-binary", "@-", proxy.url + CHAT]
    printed = subprocess.run(command, input=body, capture_output=True, check=True).stdout
    assert b'"tool_calls"' in printed
    assert printed.endswith(b"data: [DONE]\n\n")
    assert upstream.requests[0].body == body


def test_each_rescue_repair_and_retry_is_logged_and_counted(start, upstream):
    proxy = start()
    call = {
        "id": "1",
        "type": "function",
        "function": {"name": "get_weather", "arguments": "{'city': 'Oslo'}"},
    }
    upstream.play("Hello.", CALL, json_reply(whole(CHAT, None, tool_calls=[call])), DEAD, "Hello.")
    lines = []
    for model in ["healthy", "leaky", "sloppy", "lost"]:
        assert proxy.ask(model=model).status_code == 200
        lines.append(proxy.log.splitlines()[sum(map(len, lines)) :])
    healthy, [leaky], [sloppy], lost = lines
    assert healthy == []
    assert all(word in leaky for word in ["leaky", "hermes"])
    assert all(word in sloppy for word in ["sloppy", "json_syntax"])
    assert all(word in " ".join(lost) for word in ["lost", "unknown_tool", "retr"])
    assert proxy.count("turns_total", model="healthy", outcome="answer") == 1
    assert proxy.count("turns_total", outcome="rescued") == 2
    assert proxy.count("dialects_total", model="leaky", dialect="hermes") == 1
    assert proxy.count("repairs_total", model="sloppy", kind="json_syntax") == 1
    assert proxy.count("dead_total", model="lost", reason="unknown_tool") == 1
    assert proxy.count("retries_total") == proxy.count("retries_total", model="lost") == 1


def test_shadow_mode_counts_and_changes_nothing(start, upstream):
    proxy = start("--shadow")
    for text in [CALL, DEAD]:
        upstream.play(text)
        assert proxy.ask().json() == whole(CHAT, text)
        assert len(upstream.requests) == 1
    assert [proxy.count("turns_total", outcome=outcome) for outcome in ["rescued", "dead"]] == [1, 1]
