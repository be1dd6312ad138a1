"""`injecting`, through real SDKs and frameworks, against a scripted server on loopback."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, pairwise

import agents
import anthropic
import openai
import pydantic_ai
import pytest
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI
from provider_requests import ANTHROPIC, CHAT, assistant, request, texts_of, user
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from llm_hygiene import find_cache_break, http, injecting
from llm_hygiene._injection_hook import injected_body, injected_request

CALL, BUSY = "call", "busy"
DEAD = '<tool_call>{"name": "look", "arguments": {"a": '
TOOLS = [{"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}]


def response(path, reply):
    call = {"name": "look", "arguments": "{}"}
    if path.endswith("/messages"):
        return {"role": "assistant", "content": [{"type": "text", "text": reply}], "stop_reason": "end_turn"}
    if path.endswith("/responses"):
        content = [{"type": "output_text", "text": reply, "annotations": []}]
        item = {"type": "message", "role": "assistant", "content": content}
        item = {"type": "function_call", "call_id": "call_1", **call} if reply == CALL else item
        return {
            "object": "response",
            "status": "completed",
            "output": [{"id": "i", "status": "completed", **item}],
        }
    calls = [{"id": "call_1", "type": "function", "function": call}]
    message = {"role": "assistant"} | ({"tool_calls": calls} if reply == CALL else {"content": reply})
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if reply == CALL else "stop"}
    return {"object": "chat.completion", "created": 1, "choices": [choice]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        reply = self.server.script.pop(0) if self.server.script else "ok"
        body = json.dumps({"id": "r", "model": "m", **response(self.path, reply)}).encode()
        self.send_response(503 if reply == BUSY else 200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.send_header("retry-after-ms", "1")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64


@pytest.fixture
def server(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with Server(("127.0.0.1", 0), Handler) as server:
        server.requests, server.script = [], []
        server.address = {"base_url": f"http://127.0.0.1:{server.server_port}", "api_key": "none"}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def statuses():
    numbers = count()
    return lambda: f"V{next(numbers)}"


def assert_a_tool_loop_was_injected(server, api):
    first, second = server.requests
    assert texts_of(first)[-1] == ["Hi", "S", "V0"]
    assert texts_of(second)[-1] == ["seen", "V1"]
    assert find_cache_break(first, second, api=api) is None


def look() -> str:
    """Look around."""
    return "seen"


@pytest.mark.parametrize("is_async", [False, True])
def test_langchain(server, is_async):
    server.script = [CALL]
    clients = {"http_client": http.client(), "http_async_client": http.async_client()}
    model = ChatOpenAI(model="m", **server.address, **clients).bind_tools([look])

    async def run():
        messages = [HumanMessage("Hi")]
        for _ in range(2):
            messages.append(await model.ainvoke(messages) if is_async else model.invoke(messages))
            messages.append(ToolMessage(look(), tool_call_id="call_1"))

    with injecting(stable="S", volatile=statuses(), ledger={}):
        asyncio.run(run())
    assert_a_tool_loop_was_injected(server, CHAT)


@pytest.mark.parametrize(
    ("model", "api"),
    [(agents.OpenAIChatCompletionsModel, CHAT), (agents.OpenAIResponsesModel, "openai-responses")],
)
def test_the_agents_sdk(server, model, api):
    server.script = [CALL]
    agents.set_tracing_disabled(True)
    client = openai.AsyncOpenAI(**server.address, http_client=http.async_client())
    agent = agents.Agent(
        "a", instructions="Help.", model=model("m", client), tools=[agents.function_tool(look)]
    )
    with injecting(stable="S", volatile=statuses(), ledger={}):
        assert asyncio.run(agents.Runner.run(agent, "Hi")).final_output == "ok"
    assert_a_tool_loop_was_injected(server, api)


def test_pydantic_ai(server):
    server.script = [CALL]
    provider = OpenAIProvider(**server.address, http_client=http.async_client())
    agent = pydantic_ai.Agent(OpenAIChatModel("m", provider=provider), tools=[look])
    with injecting(stable="S", volatile=statuses(), ledger={}):
        assert asyncio.run(agent.run("Hi")).output == "ok"
    assert_a_tool_loop_was_injected(server, CHAT)


@pytest.mark.parametrize("has_ledger", [False, True])
def test_an_sdks_retry_is_the_same_request_and_a_new_call_is_not(server, has_ledger):
    server.script = [BUSY]
    client = anthropic.Anthropic(**server.address, http_client=http.client())
    with injecting(volatile=statuses(), ledger={} if has_ledger else None):
        for _ in range(2):
            client.messages.create(**request(ANTHROPIC, [user("é")]))
    client.messages.create(**request(ANTHROPIC, [user("é")]))
    first, retry, again, outside = server.requests
    assert (retry, texts_of(first)) == (first, [["é", "V0"]])
    assert (texts_of(again)[0][-1], texts_of(outside)) == ("V1", [["é"]])


def test_our_retry_and_a_fallback_keep_the_prefix(server):
    server.script = [DEAD, DEAD]
    client = openai.OpenAI(**server.address, http_client=http.client(retries=1, fallback_models=["spare"]))
    with injecting(stable="S", volatile=statuses(), ledger={}):
        client.chat.completions.create(model="m", messages=[user("Hi")], tools=TOOLS)
    first, retry, fallback = server.requests
    assert texts_of(first) == [["Hi", "S", "V0"]]
    assert (retry["messages"][:1], json.dumps(retry).count("V0")) == (first["messages"], 1)
    assert fallback == first | {"model": "spare"}


def test_threads_and_tasks_keep_to_their_own_blocks(server):
    client = openai.OpenAI(**server.address, http_client=http.client())
    async_client = openai.AsyncOpenAI(**server.address, http_client=http.async_client())
    barrier = threading.Barrier(4)

    def in_thread(name):
        with injecting(volatile=name):
            barrier.wait(20)
            client.chat.completions.create(model="m", messages=[user(name)])

    async def in_task(name):
        with injecting(volatile=name):
            await asyncio.sleep(0)
            await async_client.chat.completions.create(model="m", messages=[user(name)])

    async def in_tasks():
        await asyncio.gather(*map(in_task, "efgh"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(in_thread, "abcd"))
    asyncio.run(in_tasks())
    assert sorted(texts_of(body)[0] for body in server.requests) == [[name, name] for name in "abcdefgh"]


def send(words, api=CHAT):
    messages = [(assistant if index % 2 else user)(word) for index, word in enumerate(words.split())]
    return " ".join("+".join(texts) for texts in texts_of(injected_request(request(api, messages), api)))


def test_agents_that_share_a_block_and_its_ledger_keep_their_own_texts():
    def converse(name):
        sent = [send(name + " ok go" * turn) for turn in range(20)]
        return all(later.startswith(f"{earlier} ") for earlier, later in pairwise(sent))

    with injecting(volatile=statuses(), ledger={}), ThreadPoolExecutor(4) as pool:
        runs = [pool.submit(copy_context().run, converse, name) for name in "abcd"]
    assert [run.result() for run in runs] == [True] * 4


def test_requests_in_between_cost_a_conversation_nothing():
    ledger = {}
    with injecting(volatile=statuses(), ledger=ledger):
        assert [send("a"), send("a b c"), send("title"), send("c")][-2:] == ["title+V2", "c+V3"]
        assert send("a b c d e") == "a+V0 b c+V1 d e+V4"
        assert send("title x y") == "title+V2 x y+V5"
        assert send("c d e f g") == "c+V1 d e+V4 f g+V6"
        for number in range(30):
            send(f"q{number}")
    assert len(ledger["others"]) == 7


def test_an_inner_block_replaces_the_outer_one_and_a_callback_is_outside_both():
    with injecting(stable="S"):
        with injecting(volatile=lambda: send("status")):
            assert send("a") == "a+status"
        with injecting():
            assert send("a") == "a"
        assert send("a") == "a+S"


def test_a_request_that_passes_two_filters_gets_its_text_once():
    with injecting(stable="S", volatile=statuses(), ledger={}):
        once = json.dumps(injected_request(request(CHAT, [user("a\ud83d")]), CHAT)).encode()
        assert injected_body(once, CHAT, []) is once


def test_a_lone_surrogate_survives():
    with injecting(volatile="V"):
        body = injected_body(json.dumps(request(CHAT, [user("é\ud83d")])).encode(), CHAT, [])
    assert texts_of(json.loads(body.decode())) == [["é\ud83d", "V"]]


@pytest.mark.parametrize(
    ("body", "headers", "reason"),
    [
        (b"\x1f\x8b", [], "not JSON"),
        (b'{"messages": [{"role": "user", "content": {"secret": 1}}]}', [], "messages[0].content must be"),
        (b'{"messages": []}', [(b"Authorization", b"AWS4-HMAC-SHA256 x")], "signed"),
    ],
)
def test_a_request_that_cannot_be_changed_passes_with_a_warning(body, headers, reason, caplog):
    with injecting(volatile="V"):
        assert injected_body(body, CHAT, headers) is body
    assert reason in caplog.text
    assert "secret" not in caplog.text


@pytest.mark.parametrize(
    ("options", "error"),
    [({"stable": 1}, TypeError), ({"volatile": ["V"]}, TypeError), ({"ledger": {"version": 9}}, ValueError)],
)
def test_a_bad_argument_is_named_where_the_block_opens(options, error):
    with pytest.raises(error, match=next(iter(options))), injecting(**options):
        pass


def test_a_client_loads_no_injection_code_by_itself():
    code = "import sys, llm_hygiene.http; assert 'llm_hygiene.injection' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
