"""The three APIs as their servers write them, and as their official SDKs read them."""

import json
from dataclasses import dataclass, field

import anthropic
import httpx2
import openai

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = ("get_weather", "get_time")
OSLO = ("get_weather", {"city": "Oslo"})
NATIVE = ("get_time", {"city": "Lima"})


def leak(name="get_weather", city="Oslo"):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': {'city': city}})}\n</tool_call>"


CALL = leak()
DEAD = leak("launch_rocket")
CUT = CALL[: CALL.index("Oslo")]


def pieces(text, size=4):
    return [text[at : at + size] for at in range(0, len(text), size)]


def event(data, named=True):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data, separators=(',', ':'))}\n\n".encode()


def payloads(stream):
    lines = [line[5:].strip() for line in stream.splitlines() if line.startswith(b"data:")]
    return [json.loads(line) for line in lines if line != b"[DONE]"]


@dataclass
class Seen:
    """What the caller of an SDK ends up with. `finish` is in Chat's words."""

    text: str = ""
    calls: list = field(default_factory=list)
    finish: str | None = "stop"
    output_tokens: int | None = 7
    ids: list = field(default_factory=list, compare=False)


class Api:
    def __repr__(self):
        return self.name

    def request(self, **fields):
        return {"model": "first", **self.prompt, "tools": [self.tool(name) for name in TOOLS], **fields}

    def stream(self, text, **options):
        """The events of a response whose text is a string or a list of deltas."""
        return self.events(pieces(text) if isinstance(text, str) else text, **options)

    def ask(self, sdk, streamed, **fields):
        if not streamed:
            return self.read(self.endpoint(sdk).create(**self.request(**fields)))
        with self.endpoint(sdk).stream(**self.request(**fields)) as stream:
            events = list(stream)
            return self.read_streamed(self.final(stream), events)

    async def ask_async(self, sdk, streamed, **fields):
        if not streamed:
            return self.read(await self.endpoint(sdk).create(**self.request(**fields)))
        async with self.endpoint(sdk).stream(**self.request(**fields)) as stream:
            events = [event async for event in stream]
            return self.read_streamed(await self.final_async(stream), events)

    def read_streamed(self, final, events):
        return self.read(final)

    def parse(self, body):
        """Read a whole response (a dict) or a stream (bytes) with the SDK."""
        streamed = isinstance(body, bytes)
        content = body if streamed else json.dumps(body)
        headers = {"content-type": "text/event-stream" if streamed else "application/json"}
        transport = httpx2.MockTransport(lambda _: httpx2.Response(200, headers=headers, content=content))
        return self.ask(self.sdk("http://127.0.0.1", httpx2.Client(transport=transport)), streamed)


class OpenAIApi(Api):
    error = openai.APIError

    def sdk(self, url, http_client, max_retries=0):
        kind = openai.AsyncOpenAI if isinstance(http_client, httpx2.AsyncClient) else openai.OpenAI
        return kind(base_url=f"{url}/v1", api_key="test", http_client=http_client, max_retries=max_retries)


class Chat(OpenAIApi):
    name = "openai-chat"
    path = "/v1/chat/completions"

    def __init__(self):
        self.prompt = {"messages": [{"role": "user", "content": "Weather?"}]}
        self.usage = {"prompt_tokens": 3, "completion_tokens": 7, "total_tokens": 10}
        self.no_tools = {"tool_choice": "none"}
        self.one_call = {"parallel_tool_calls": False}
        self.json_format = {"response_format": {"type": "json_object"}}

    def tool(self, name):
        return {"type": "function", "function": {"name": name, "parameters": SCHEMA, "strict": True}}

    def only(self, name):
        return {"tool_choice": {"type": "function", "function": {"name": name}}}

    def envelope(self, kind, choices, **fields):
        return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": "m", "choices": choices, **fields}

    def chunk(self, delta, finish=None, index=0, **fields):
        choice = {"index": index, "delta": delta, "finish_reason": finish}
        return event(self.envelope("chat.completion.chunk", [choice], **fields), named=False)

    def native_call(self):
        function = {"name": NATIVE[0], "arguments": json.dumps(NATIVE[1])}
        return {"id": "native", "type": "function", "function": function}

    def events(self, deltas, finish="stop", native=False, thinking=False):
        events = [self.chunk({"role": "assistant", "content": ""})]
        events += [self.chunk({"reasoning_content": "Hm."})] * thinking
        events += [self.chunk({"content": d}, obfuscation="x" * (n % 7)) for n, d in enumerate(deltas)]
        events += [self.chunk({"tool_calls": [{"index": 0, **self.native_call()}]})] * native
        usage = event(self.envelope("chat.completion.chunk", [], usage=self.usage), named=False)
        return [*events, self.chunk({}, "tool_calls" if native else finish), usage, b"data: [DONE]\n\n"]

    def whole(self, text, finish="stop", native=False, thinking=False):
        message = {"role": "assistant", "content": text}
        message |= {"tool_calls": [self.native_call()]} if native else {}
        message |= {"reasoning_content": "Hm."} if thinking else {}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if native else finish}
        return self.envelope("chat.completion", [choice], usage=self.usage)

    def delta_text(self, data):
        return "".join(choice["delta"].get("content") or "" for choice in data.get("choices", ()))

    def endpoint(self, sdk):
        return sdk.chat.completions

    def final(self, stream):
        return stream.current_completion_snapshot

    async def final_async(self, stream):
        return self.final(stream)

    def ask(self, sdk, streamed, **fields):
        # The SDK's stream helper raises on a length finish when a tool is strict.
        try:
            return super().ask(sdk, streamed, **fields)
        except openai.LengthFinishReasonError as error:
            return self.read(error.completion)

    def read(self, completion, index=0):
        choice = completion.choices[index]
        assert choice.message.role == "assistant"
        calls = choice.message.tool_calls or []
        assert all(call.type == "function" for call in calls)
        return Seen(
            choice.message.content or "",
            [(call.function.name, json.loads(call.function.arguments)) for call in calls],
            choice.finish_reason,
            completion.usage and completion.usage.completion_tokens,
            [call.id for call in calls],
        )


class Responses(OpenAIApi):
    name = "openai-responses"
    path = "/v1/responses"

    def __init__(self):
        self.prompt = {"input": "Weather?"}
        self.no_tools = {"tool_choice": "none"}
        self.one_call = {"parallel_tool_calls": False}
        self.json_format = {"text": {"format": {"type": "json_schema", "name": "n", "schema": SCHEMA}}}

    def tool(self, name):
        return {"type": "function", "name": name, "parameters": SCHEMA}

    def only(self, name):
        return {"tool_choice": {"type": "function", "name": name}}

    def message(self, text, id="msg_1"):
        part = {"type": "output_text", "text": text, "annotations": []}
        return {"type": "message", "id": id, "role": "assistant", "status": "completed", "content": [part]}

    def whole(self, text, finish="stop", native=False, thinking=False):
        call = {"type": "function_call", "id": "fc_1", "call_id": "native", "name": NATIVE[0]}
        output = [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
        ] * thinking
        output += [self.message(text)] + [{**call, "arguments": json.dumps(NATIVE[1])}] * native
        reason = {"stop": None, "length": "max_output_tokens", "content_filter": "content_filter"}[finish]
        return {
            "id": "resp_1",
            "object": "response",
            "created_at": 1,
            "model": "m",
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": output,
            "usage": {"input_tokens": 3, "output_tokens": 7, "total_tokens": 10},
        }

    def events(self, deltas, **options):
        return self.replay(self.whole("".join(deltas), **options), lambda _: deltas)

    def replay(self, response, cut=pieces):
        events = [("created", {"response": {**response, "status": "in_progress", "output": []}})]
        for index, item in enumerate(response["output"]):
            empty = {key: type(item[key])() for key in ("content", "arguments") if key in item}
            events.append(("output_item.added", {"output_index": index, "item": item | empty}))
            for number, part in enumerate(item.get("content", ())):
                at = {"item_id": item["id"], "output_index": index, "content_index": number}
                events.append(("content_part.added", {**at, "part": {**part, "text": ""}}))
                events += [
                    ("output_text.delta", {**at, "delta": d, "logprobs": []}) for d in cut(part["text"])
                ]
                events.append(("output_text.done", {**at, "text": part["text"], "logprobs": []}))
                events.append(("content_part.done", {**at, "part": part}))
            at = {"item_id": item["id"], "output_index": index}
            events += [
                ("function_call_arguments.delta", {**at, "delta": d})
                for d in pieces(item.get("arguments", ""))
            ]
            events.append(("output_item.done", {"output_index": index, "item": item}))
        events.append((response["status"], {"response": response}))
        return [
            event({"type": f"response.{kind}", "sequence_number": number, **fields})
            for number, (kind, fields) in enumerate(events)
        ]

    def delta_text(self, data):
        return data["delta"] if data["type"] == "response.output_text.delta" else ""

    def endpoint(self, sdk):
        return sdk.responses

    def final(self, stream):
        return None

    async def final_async(self, stream):
        return None

    def read_streamed(self, final, events):
        def each(kind):
            return [event for event in events if event.type == f"response.{kind}"]

        response = events[-1].response
        seen = self.read(response)
        items = [event.item for event in each("output_item.done")]
        copies = [
            [event.delta for event in each("output_text.delta")],
            [event.text for event in each("output_text.done")],
            [event.part.text for event in each("content_part.done")],
            [part.text for item in items if item.type == "message" for part in item.content],
        ]
        assert [join_surrogates("".join(texts)) for texts in copies] == [seen.text] * 4
        assert [item.id for item in items] == [item.id for item in response.output]
        arguments = "".join(item.arguments for item in items if item.type == "function_call")
        assert "".join(event.delta for event in each("function_call_arguments.delta")) == arguments
        assert [event.sequence_number for event in events] == list(range(len(events)))
        assert events[-1].type == f"response.{response.status}"
        return seen

    def read(self, response):
        calls = [item for item in response.output if item.type == "function_call"]
        reason = response.incomplete_details and response.incomplete_details.reason
        return Seen(
            response.output_text,
            [(call.name, json.loads(call.arguments)) for call in calls],
            {"max_output_tokens": "length", None: "tool_calls" if calls else "stop"}.get(reason, reason),
            response.usage.output_tokens,
            [call.call_id for call in calls],
        )


STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "content_filter": "refusal",
    "tool_calls": "tool_use",
}
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "c2lnbmVk"}


class Anthropic(Api):
    name = "anthropic"
    path = "/v1/messages"
    error = anthropic.APIError

    def __init__(self):
        self.prompt = {"max_tokens": 99, "messages": [{"role": "user", "content": "Weather?"}]}
        self.no_tools = {"tool_choice": {"type": "none"}}
        self.one_call = {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}
        self.json_format = {"output_config": {"format": {"type": "json_schema", "schema": SCHEMA}}}

    def tool(self, name):
        return {"name": name, "input_schema": SCHEMA}

    def only(self, name):
        return {"tool_choice": {"type": "tool", "name": name}}

    def message(self, content, finish="stop"):
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": [
                {"type": "text", "text": block} if isinstance(block, str) else block for block in content
            ],
            "stop_reason": STOP_REASONS[finish],
            "stop_sequence": None,
            "usage": {"input_tokens": 3, "output_tokens": 7},
        }

    def whole(self, text, finish="stop", native=False, thinking=False):
        call = {"type": "tool_use", "id": "native", "name": NATIVE[0], "input": NATIVE[1]}
        content = [THINKING] * thinking + [text] * bool(text) + [call] * native
        return self.message(content, "tool_calls" if native else finish)

    def events(self, deltas, **options):
        return self.replay(self.whole("".join(deltas), **options), lambda _: deltas)

    def replay(self, message, cut=pieces):
        opening = {
            **message,
            "content": [],
            "stop_reason": None,
            "usage": {"input_tokens": 3, "output_tokens": 1},
        }
        events = [{"type": "message_start", "message": opening}]
        for index, block in enumerate(message["content"]):
            deltas = [("citations", "citation", citation) for citation in block.get("citations", ())]
            deltas += [("text", "text", piece) for piece in (cut(block["text"]) if "text" in block else ())]
            deltas += [(key, key, block[key]) for key in ("thinking", "signature") if key in block]
            if "input" in block:
                deltas += [
                    ("input_json", "partial_json", piece) for piece in pieces(json.dumps(block["input"]))
                ]
            streamed = block.keys() & {"text", "thinking", "signature", "input", "citations"}
            empty = {key: type(block[key])() for key in streamed}
            events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
            events += [{"type": "ping"}] * (index == 0)
            events += [
                {
                    "type": "content_block_delta",
                    "index": index,
                    "delta": {"type": f"{kind}_delta", key: value},
                }
                for kind, key, value in deltas
            ]
            events.append({"type": "content_block_stop", "index": index})
        stop = {key: message[key] for key in ("stop_reason", "stop_sequence")}
        events.append({"type": "message_delta", "delta": stop, "usage": {"output_tokens": 7}})
        return [*map(event, events), event({"type": "message_stop"})]

    def delta_text(self, data):
        return data.get("delta", {}).get("text", "")

    def sdk(self, url, http_client, max_retries=0):
        kind = (
            anthropic.AsyncAnthropic if isinstance(http_client, httpx2.AsyncClient) else anthropic.Anthropic
        )
        return kind(base_url=url, api_key="test", http_client=http_client, max_retries=max_retries)

    def endpoint(self, sdk):
        return sdk.messages

    def final(self, stream):
        return stream.get_final_message()

    async def final_async(self, stream):
        return await stream.get_final_message()

    def read(self, message):
        texts = [block.text for block in message.content if block.type == "text"]
        assert all(texts), "the API refuses an empty text block in the next request"
        calls = [block for block in message.content if block.type == "tool_use"]
        return Seen(
            "".join(texts),
            [(call.name, call.input) for call in calls],
            next((ours for ours, theirs in STOP_REASONS.items() if theirs == message.stop_reason), None),
            message.usage.output_tokens,
            [call.id for call in calls],
        )


def join_surrogates(text):
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


CHAT, RESPONSES, ANTHROPIC = APIS = Chat(), Responses(), Anthropic()
