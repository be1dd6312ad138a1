"""The manual's lines for frameworks. Only `tests/trials/old_sdks.py` installs them, and runs this."""

import asyncio

from leaking_server import ANSWER, QUESTION, RESULT
from sdks import KEY, OSLO, TOOLS, USER, ask_chat

from llm_hygiene import http, wrap


def get_weather(city: str) -> str:
    """Tells the weather.

    Args:
        city: Where.
    """
    return RESULT


def test_mistral(server):
    from mistralai.client import Mistral

    mistral = Mistral(
        api_key=KEY, server_url=server.url, client=http.client(), async_client=http.async_client()
    )
    for complete in (mistral.chat.complete, mistral.chat.complete_async):
        assert asyncio.run(ask_chat(complete, "leaky", False)).calls == [OSLO]


def test_huggingface(server):
    import huggingface_hub

    huggingface_hub.set_client_factory(http.client)
    client = huggingface_hub.InferenceClient(base_url=server.url, api_key=KEY)
    message = client.chat_completion([USER], model="leaky", tools=TOOLS).choices[0].message
    assert message.tool_calls[0].function.name == "get_weather"


def test_smolagents(server):
    import smolagents

    wrapped, given = (
        smolagents.OpenAIModel("leaky", api_base=server.url, api_key=KEY, client_kwargs=arguments)
        for arguments in ({}, {"http_client": http.client()})
    )
    wrap(wrapped.client)
    for model in (wrapped, given):
        message = model.generate([USER], tools_to_call_from=[smolagents.tool(get_weather)])
        assert message.tool_calls[0].function.name == "get_weather"


def test_llama_index(server):
    import httpx
    from llama_index.core.tools import FunctionTool
    from llama_index.llms.openai_like import OpenAILike

    kinds = {"is_chat_model": True, "is_function_calling_model": True}
    llm = OpenAILike(
        model="leaky", api_base=server.url, api_key=KEY, http_client=http.client(library=httpx), **kinds
    )
    assert RESULT in str(llm.predict_and_call([FunctionTool.from_defaults(get_weather)], QUESTION))


def test_pydantic_ai(server):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(base_url=server.url, api_key=KEY, http_client=http.async_client())
    assert (
        Agent(OpenAIChatModel("leaky", provider=provider), tools=[get_weather]).run_sync(QUESTION).output
        == ANSWER
    )


def test_openai_agents(server):
    import agents
    from openai import AsyncOpenAI

    agents.set_tracing_disabled(True)
    model = agents.OpenAIChatCompletionsModel("leaky", wrap(AsyncOpenAI(base_url=server.url, api_key=KEY)))
    agent = agents.Agent("forecaster", model=model, tools=[agents.function_tool(get_weather)])
    assert agents.Runner.run_sync(agent, QUESTION).final_output == ANSWER
