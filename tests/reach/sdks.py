"""Each client as its users write it. SDKs are imported on use, since an old one is installed alone.

The conversations are async, and drive the sync clients too.
"""

import asyncio
import contextlib
import importlib
import inspect
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass

from leaking_server import QUESTION, RESULT

KEY = "dummy-key"
AWS_KEYS = "AKIDDUMMY", "dummy-secret"
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
FUNCTION = {"name": "get_weather", "description": "Tells the weather.", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": FUNCTION}]
OSLO = ("get_weather", {"city": "Oslo"})
TIMEOUTS = itertools.count(60)
USER = {"role": "user", "content": QUESTION}


@dataclass
class Reply:
    text: str
    calls: list
    history: list
    """The conversation, with this turn as the SDK gave it, and the results of its calls."""


async def result(value):
    return await value if inspect.isawaitable(value) else value


async def items(stream):
    if hasattr(stream, "__iter__") and not inspect.isawaitable(stream):
        return list(stream)
    return [item async for item in await result(stream)]


def validated(model):
    """Generated SDKs build their types without checking them."""
    return type(model).model_validate(model.model_dump(exclude_unset=True))


def joined_chat(chunks):
    text, calls = "", {}
    for delta in (choice.delta for chunk in chunks for choice in chunk.choices):
        text += delta.content or ""
        for part in delta.tool_calls or ():
            function = {"name": part.function.name, "arguments": ""}
            call = calls.setdefault(part.index, {"id": part.id, "type": part.type, "function": function})
            call["function"]["arguments"] += part.function.arguments or ""
    return {"role": "assistant", "content": text} | ({"tool_calls": list(calls.values())} if calls else {})


async def ask_chat(client, model, streamed, history=None):
    create = client if callable(client) else client.chat.completions.create
    history = history or [USER]
    response = create(model=model, messages=history, tools=TOOLS, stream=streamed)
    if streamed:
        message = joined_chat(await items(response))
    else:
        message = validated((await result(response)).choices[0].message).model_dump(exclude_none=True)
    made = message.get("tool_calls") or []
    results = [{"role": "tool", "tool_call_id": call["id"], "content": RESULT} for call in made]
    calls = [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in made]
    return Reply(message.get("content") or "", calls, [*history, message, *results])


async def ask_responses(client, model, streamed, history=None):
    history, tools = history or [USER], [{"type": "function", **FUNCTION}]
    response = client.responses.create(model=model, input=history, tools=tools, stream=streamed)
    if streamed:
        events = await items(response)
        if events[-1].type != "response.completed":
            raise importlib.import_module("openai").OpenAIError(events[-1])
        response = events[-1].response
    output = [validated(item) for item in (await result(response)).output]
    made = [item for item in output if item.type == "function_call"]
    results = [{"type": "function_call_output", "call_id": call.call_id, "output": RESULT} for call in made]
    text = "".join(part.text for item in output if item.type == "message" for part in item.content)
    turn = [item.model_dump(exclude_none=True) for item in output]
    return Reply(
        text, [(call.name, json.loads(call.arguments)) for call in made], [*history, *turn, *results]
    )


async def ask_anthropic(client, model, streamed, history=None):
    history, tools = history or [USER], [{"name": "get_weather", "input_schema": SCHEMA}]
    request = {"model": model, "messages": history, "tools": tools, "max_tokens": 99}
    if not streamed:
        message = await result(client.messages.create(**request))
    elif hasattr(manager := client.messages.stream(**request), "__aenter__"):
        async with manager as stream:
            message = await stream.get_final_message()
    else:
        with manager as stream:
            message = stream.get_final_message()
    content = [validated(block) for block in message.content]
    made = [block for block in content if block.type == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": RESULT} for call in made]
    turns = [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
    text = "".join(block.text for block in content if block.type == "text")
    return Reply(text, [(call.name, call.input) for call in made], history + turns)


async def ask_ollama(client, model, streamed, history=None):
    history = history or [USER]
    response = client.chat(model=model, messages=history, tools=TOOLS, stream=streamed)
    parts = [part["message"] for part in (await items(response) if streamed else [await result(response)])]
    made = [call for part in parts for call in part.get("tool_calls") or ()]
    text = "".join(part["content"] or "" for part in parts)
    turn = {"role": "assistant", "content": text, "tool_calls": made}
    calls = [(call["function"]["name"], call["function"]["arguments"]) for call in made]
    return Reply(text, calls, [*history, turn, *({"role": "tool", "content": RESULT} for _ in made)])


async def ask_gemini(client, model, streamed, history=None):
    from google.genai import types

    history = history or [types.Content(role="user", parts=[types.Part(text=QUESTION)])]
    config = {"tools": [{"function_declarations": [FUNCTION]}]}
    generate = client.models.generate_content_stream if streamed else client.models.generate_content
    response = generate(model=model, contents=history, config=config)
    responses = await items(response) if streamed else [await result(response)]
    contents = [each.candidates[0].content for each in responses]
    parts = [part for content in contents if content for part in content.parts or ()]
    made = [part.function_call for part in parts if part.function_call]
    results = [
        types.Part.from_function_response(name=call.name, response={"output": RESULT}) for call in made
    ]
    turns = [types.Content(role="model", parts=parts), types.Content(role="user", parts=results)]
    return Reply(
        "".join(part.text or "" for part in parts), [(c.name, c.args) for c in made], history + turns
    )


def joined_converse(events):
    blocks = {}
    for event in events:
        if start := event.get("contentBlockStart"):
            blocks[start["contentBlockIndex"]] = {"toolUse": start["start"]["toolUse"] | {"input": ""}}
        elif change := event.get("contentBlockDelta"):
            block, delta = blocks.setdefault(change["contentBlockIndex"], {"text": ""}), change["delta"]
            if "text" in delta:
                block["text"] += delta["text"]
            else:
                block["toolUse"]["input"] += delta["toolUse"]["input"]
    for call in (block["toolUse"] for block in blocks.values() if "toolUse" in block):
        call["input"] = json.loads(call["input"])
    return {"role": "assistant", "content": list(blocks.values())}


def converse_request(model, history=None):
    tools = [{"toolSpec": {"name": "get_weather", "inputSchema": {"json": SCHEMA}}}]
    history = history or [{"role": "user", "content": [{"text": QUESTION}]}]
    return {"modelId": model, "messages": history, "toolConfig": {"tools": tools}}


async def ask_converse(client, model, streamed, history=None):
    request = converse_request(model, history)
    if streamed:
        message = joined_converse(client.converse_stream(**request)["stream"])
    else:
        message = client.converse(**request)["output"]["message"]
    made = [block["toolUse"] for block in message["content"] if "toolUse" in block]
    results = [
        {"toolResult": {"toolUseId": call["toolUseId"], "content": [{"text": RESULT}]}} for call in made
    ]
    text = "".join(block.get("text", "") for block in message["content"])
    history = [*request["messages"], message, {"role": "user", "content": results}]
    return Reply(text, [(call["name"], call["input"]) for call in made], history)


def ask_langchain(is_async):
    async def ask(chat_model, model, streamed, history=None):
        from langchain_core.messages import HumanMessage, ToolMessage

        history, bound = history or [HumanMessage(QUESTION)], chat_model.bind_tools(TOOLS).bind(model=model)
        if streamed:
            first, *rest = await items((bound.astream if is_async else bound.stream)(history))
            message = sum(rest, first)
        else:
            message = await result((bound.ainvoke if is_async else bound.invoke)(history))
        content = message.content
        text = content if isinstance(content, str) else "".join(block.get("text", "") for block in content)
        results = [ToolMessage(RESULT, tool_call_id=call["id"]) for call in message.tool_calls]
        return Reply(
            text, [(c["name"], c["args"]) for c in message.tool_calls], [*history, message, *results]
        )

    return ask


@dataclass
class Sdk:
    name: str
    make: Callable
    """Takes the server's URL, and more arguments for the client."""
    ask: Callable
    error: str
    """The base of what it raises when a request fails."""

    def __str__(self):
        return self.name

    @property
    def errors(self):
        # Before 2.0, this is how Anthropic's SDK raises any error in a stream from Bedrock.
        is_old_bedrock = "anthropic_bedrock" in self.name and load("anthropic.__version__") < "2"
        return (load(self.error), ValueError) if is_old_bedrock else load(self.error)

    def run(self, client, model, streamed, turns=1):
        """The replies of a conversation, after which the client is closed."""

        async def converse():
            replies = []
            try:
                for _ in range(turns):
                    replies.append(await self.ask(client, model, streamed, replies and replies[-1].history))
            finally:
                await close(client)
            return replies

        return asyncio.run(converse())


async def close(client):
    for owner in (client, getattr(client, "_async_client", None), getattr(client, "root_async_client", None)):
        with contextlib.suppress(AttributeError):
            await result((getattr(owner, "aclose", None) or owner.close)())


def load(name):
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def twins(name, kind, ask, error, url_field="base_url", path="", **fixed):
    """The sync client `kind`, and the async one whose name starts with `Async`."""

    def maker(kind):
        return lambda url, **more: load(kind)(**{url_field: url + path, **fixed, **more})

    package, _, short = kind.rpartition(".")
    yield Sdk(f"{name}-sync", maker(kind), ask, error)
    yield Sdk(f"{name}-async", maker(f"{package}.Async{short}"), ask, error)


def generated(name, kind, ask=ask_chat, **fixed):
    package = kind.partition(".")[0]
    error = f"{package}.{'OpenAI' if package == 'openai' else package.title()}Error"
    return twins(name, kind, ask, error, max_retries=0, **fixed)


def gemini(url, vertexai=False, **http_options):
    return load("google.genai.Client")(
        api_key=KEY, vertexai=vertexai, http_options={"base_url": url, **http_options}
    )


def gemini_async(url, **options):
    client = gemini(url, **options)
    # The SDK closes a client that is dropped.
    client.aio.owner = client
    return client.aio


def bedrock(url, service="bedrock-runtime"):
    keys = dict(zip(["aws_access_key_id", "aws_secret_access_key"], AWS_KEYS, strict=True))
    return load("boto3.client")(service, region_name="us-east-1", endpoint_url=url, **keys)


def langchain(name, kind, error, **fixed):
    def make(url, **more):
        # Models with the same URL and timeout share one HTTP client, and we close ours.
        own_pool = {} if "ollama" in name else {"timeout": next(TIMEOUTS)}
        return load(kind)(model="unused", base_url=url, **fixed, **more, **own_pool)

    yield Sdk(f"{name}-sync", make, ask_langchain(False), error)
    yield Sdk(f"{name}-async", make, ask_langchain(True), error)


GEMINI_ERROR = "google.genai.errors.APIError"
AZURE = {"url_field": "azure_endpoint", "api_version": "2024-10-21", "api_key": KEY}
VERTEX = {"path": "/v1", "region": "us-east5", "project_id": "p", "access_token": KEY}
SIGNED = {"aws_region": "us-east-1", "aws_access_key": AWS_KEYS[0], "aws_secret_key": AWS_KEYS[1]}
SDKS = [
    *generated("openai_chat", "openai.OpenAI", path="/v1", api_key=KEY),
    *generated("openai_responses", "openai.OpenAI", ask_responses, path="/v1", api_key=KEY),
    *generated("openai_azure", "openai.AzureOpenAI", **AZURE),
    *generated("anthropic_direct", "anthropic.Anthropic", ask_anthropic, api_key=KEY),
    *generated("anthropic_vertex", "anthropic.AnthropicVertex", ask_anthropic, **VERTEX),
    *generated("anthropic_bedrock", "anthropic.AnthropicBedrock", ask_anthropic, **SIGNED),
    *generated("groq_chat", "groq.Groq", api_key=KEY),
    *generated("together_chat", "together.Together", path="/v1", api_key=KEY),
    *twins("ollama_chat", "ollama.Client", ask_ollama, "ollama.ResponseError", "host"),
    Sdk("genai_studio-sync", gemini, ask_gemini, GEMINI_ERROR),
    Sdk("genai_studio-async", gemini_async, ask_gemini, GEMINI_ERROR),
    Sdk("genai_vertex-sync", lambda url: gemini(url, vertexai=True), ask_gemini, GEMINI_ERROR),
    Sdk("genai_vertex-async", lambda url: gemini_async(url, vertexai=True), ask_gemini, GEMINI_ERROR),
    Sdk("boto3_converse-sync", bedrock, ask_converse, "botocore.exceptions.ClientError"),
    *langchain("langchain_ollama", "langchain_ollama.ChatOllama", "ollama.ResponseError"),
    *langchain(
        "langchain_openai", "langchain_openai.ChatOpenAI", "openai.OpenAIError", api_key=KEY, max_retries=0
    ),
    *langchain(
        "langchain_anthropic",
        "langchain_anthropic.ChatAnthropic",
        "anthropic.AnthropicError",
        api_key=KEY,
        max_retries=0,
    ),
]
BY_NAME = {sdk.name: sdk for sdk in SDKS}
