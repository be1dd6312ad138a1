"""Any turn, as each of the six APIs sends it, and as its official SDK reads it.

A turn is a list of blocks: a `str` is text, beside `Thought` and `Call`. Endings are in Chat's words.
"""

import base64
import binascii
import json
import struct
from dataclasses import dataclass, replace

import botocore.eventstream
import botocore.exceptions
import botocore.parsers
import botocore.session
import httpx
import ollama
from google import genai
from wire_apis import ANTHROPIC, CHAT, RESPONSES, Seen, event, pieces

from llm_hygiene import wire
from llm_hygiene._endpoints import endpoint_of
from llm_hygiene._exchange import Exchange
from llm_hygiene._options import Settings

SCHEMAS = {
    "get_weather": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "days": {"type": "integer"}, "extra": {}},
        "required": ["city"],
    },
    "ping": {"type": "object", "properties": {}},
}


@dataclass(frozen=True)
class Thought:
    text: str
    signature: str = ""


@dataclass(frozen=True)
class Call:
    name: str = "get_weather"
    arguments: str = '{"city": "Oslo"}'
    id: str = "native"


def numbered(blocks):
    """Gives each call an id of its own."""
    return [
        replace(block, id=f"native{n}") if isinstance(block, Call) and block.id == "native" else block
        for n, block in enumerate(blocks)
    ]


def as_value(arguments):
    """Where an API has an object, a gateway passes on as a string what it cannot parse."""
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def of_kind(kind, blocks):
    return [block for block in blocks if isinstance(block, kind)]


class Speaker:
    content_type = "text/event-stream"
    history = "messages"
    streams_arguments = True
    states_calls = True

    def __repr__(self):
        return self.name

    def url(self, streamed):
        return self.path

    def body(self, streamed, **fields):
        return self.request(stream=streamed, **fields)

    def send(self, streamed, blocks, ending=None, cut=pieces):
        """The chunks of the response."""
        blocks = numbered(blocks)
        ending = ending or ("tool_calls" if of_kind(Call, blocks) else "stop")
        ending = self.endings.get(ending, ending)
        return (
            self.events(blocks, ending, cut)
            if streamed
            else [json.dumps(self.whole(blocks, ending)).encode()]
        )

    def clean(self, streamed, chunks, fields=None, **options):
        request = self.request(**fields or {})
        if not streamed:
            return wire.clean_response(request, chunks[0], api=self.name, **options)
        sse = wire.StreamFilter(request, api=self.name, **options)
        return b"".join(map(sse.feed, chunks)) + sse.finish()

    def see(self, streamed, blocks, ending=None, fields=None, **options):
        """What the SDK's caller ends up with."""
        return self.read(
            streamed, self.clean(streamed, self.send(streamed, blocks, ending), fields, **options)
        )

    def turn(self, streamed, blocks, ending=None, fields=None, **options):
        turns = []
        options |= {"on_turn": turns.append, "observe_only": True}
        self.clean(streamed, self.send(streamed, blocks, ending), fields, **options)
        (turn,) = turns
        return turn

    def read(self, streamed, body):
        seen = self.api.parse(body if streamed else json.loads(body))
        return replace(seen, output_tokens=7)

    def exchange(self, streamed, replies, fields=None, headers=(), **options):
        """Plays `replies`: turns, `(status, chunks)`, or `None` for a server that cannot be reached."""
        url, body = self.url(streamed), json.dumps(self.body(streamed, **fields or {})).encode()
        exchange = Exchange.open(Settings(options), endpoint_of("POST", url), url, list(headers), body)
        sent, requests = b"", []
        for reply in replies:
            requests.append(exchange.request)
            if reply is None:
                assert exchange.fail()
            else:
                status, chunks = reply if isinstance(reply, tuple) else (200, self.send(streamed, reply))
                kind = self.content_type if streamed and status == 200 else "application/json"
                exchange.start(status, [(b"content-type", kind.encode())])
                for chunk in [*chunks, None]:
                    if exchange.is_reading:
                        sent += exchange.finish() if chunk is None else exchange.feed(chunk)
            sent += exchange.take()
            if not exchange.next_attempt():
                assert exchange.is_over
                return Outcome(exchange.head[0], sent, requests)
        raise AssertionError("the exchange wants more attempts")


@dataclass
class Outcome:
    status: int
    body: bytes
    requests: list


class Chat(Speaker):
    api, name, path, error = CHAT, CHAT.name, CHAT.path, CHAT.error
    endings = {}  # noqa: RUF012

    def tool(self, name, schema, **fields):
        return {"type": "function", "function": {"name": name, "parameters": schema, **fields}}

    def request(self, **fields):
        return self.api.request(**{"tools": [self.tool(*tool) for tool in SCHEMAS.items()], **fields})

    def result(self, text):
        return {"role": "tool", "tool_call_id": "earlier", "content": text}

    def call(self, call, **function):
        function = {"name": call.name, "arguments": call.arguments, **function}
        return {"type": "function", "function": function} | ({"id": call.id} if call.id else {})

    def thought(self, text, signature=""):
        details = [{"type": "reasoning.text", "text": text, "signature": signature, "index": 0}]
        return {"reasoning": text, "reasoning_details": details} if signature else {"reasoning_content": text}

    def whole(self, blocks, ending):
        response = CHAT.whole("".join(of_kind(str, blocks)) or None, ending)
        message = response["choices"][0]["message"]
        for thought in of_kind(Thought, blocks):
            message |= self.thought(thought.text, thought.signature)
        if calls := of_kind(Call, blocks):
            message["tool_calls"] = [*map(self.call, calls)]
        return response

    def events(self, blocks, ending, cut):
        deltas, index = [{"role": "assistant", "content": ""}], 0
        for block in blocks:
            if isinstance(block, str):
                deltas += [{"content": piece} for piece in cut(block)]
            elif isinstance(block, Thought):
                deltas += [self.thought(piece, block.signature) for piece in cut(block.text)]
            else:
                parts = [{"function": {"arguments": piece}} for piece in cut(block.arguments)]
                parts.insert(0, self.call(block, arguments=""))
                deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
                index += 1
        return [*map(CHAT.chunk, deltas), *CHAT.events([], ending)[1:]]


class Responses(Chat):
    api, name, path = RESPONSES, RESPONSES.name, RESPONSES.path
    history = "input"
    states_calls = False

    def tool(self, name, schema, **fields):
        return {"type": "function", "name": name, "parameters": schema, **fields}

    def result(self, text):
        return {"type": "function_call_output", "call_id": "earlier", "output": text}

    def item(self, block, id):
        if isinstance(block, str):
            return RESPONSES.message(block, id)
        if isinstance(block, Thought):
            content = [{"type": "reasoning_text", "text": block.text}]
            return {"type": "reasoning", "id": id, "summary": [], "content": content}
        call = {"type": "function_call", "id": id, "name": block.name, "arguments": block.arguments}
        return call | ({"call_id": block.id} if block.id else {})

    def whole(self, blocks, ending):
        response = RESPONSES.whole("", "stop" if ending in ("stop", "tool_calls") else "length")
        if ending not in ("stop", "tool_calls", "length"):
            response["incomplete_details"] = {"reason": ending}
        output = [self.item(block, f"item_{n}") for n, block in enumerate(blocks)]
        return response | {"id": f"resp_{len(str(output))}", "output": output}

    def events(self, blocks, ending, cut):
        response = self.whole(blocks, ending)
        events = [("created", {"response": {**response, "status": "in_progress", "output": []}})]
        for index, item in enumerate(response["output"]):
            at = {"item_id": item["id"], "output_index": index}
            empty = {key: type(item[key])() for key in ("content", "arguments") if key in item}
            events.append(("output_item.added", {"output_index": index, "item": item | empty}))
            for part in item.get("content", ()):
                place, kind = {**at, "content_index": 0, "logprobs": []}, part["type"]
                wrapped = kind == "output_text"
                events += [("content_part.added", {**place, "part": {**part, "text": ""}})] * wrapped
                events += [(f"{kind}.delta", {**place, "delta": piece}) for piece in cut(part["text"])]
                events.append((f"{kind}.done", {**place, "text": part["text"]}))
                events += [("content_part.done", {**place, "part": part})] * wrapped
            if "arguments" in item:
                events += [
                    ("function_call_arguments.delta", {**at, "delta": p}) for p in cut(item["arguments"])
                ]
                events.append(
                    (
                        "function_call_arguments.done",
                        {**at, "name": item["name"], "arguments": item["arguments"]},
                    )
                )
            events.append(("output_item.done", {"output_index": index, "item": item}))
        events.append((response["status"], {"response": response}))
        return [
            event({"type": f"response.{kind}", "sequence_number": n, **it})
            for n, (kind, it) in enumerate(events)
        ]


class Anthropic(Chat):
    api, name, path, error = ANTHROPIC, ANTHROPIC.name, ANTHROPIC.path, ANTHROPIC.error
    endings = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}  # noqa: RUF012

    def tool(self, name, schema, **fields):
        return {"name": name, "input_schema": schema, **fields}

    def result(self, text):
        return {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "earlier", "content": text}],
        }

    def block(self, block):
        if isinstance(block, str):
            return {"type": "text", "text": block}
        if isinstance(block, Thought):
            return {"type": "thinking", "thinking": block.text, "signature": block.signature}
        call = {"type": "tool_use", "name": block.name, "input": as_value(block.arguments)}
        return call | ({"id": block.id} if block.id else {})

    def whole(self, blocks, ending):
        return ANTHROPIC.message([*map(self.block, blocks)]) | {"stop_reason": ending}

    def events(self, blocks, ending, cut):
        opening, *last = ANTHROPIC.replay(self.whole([], ending))
        events = []
        for index, block in enumerate(blocks):
            start = self.block(block)
            if isinstance(block, str):
                start["text"], deltas = "", [("text", "text", piece) for piece in cut(block)]
            elif isinstance(block, Thought):
                start |= {"thinking": "", "signature": ""}
                deltas = [("thinking", "thinking", piece) for piece in cut(block.text)]
                deltas.append(("signature", "signature", block.signature))
            else:
                start["input"] = {}
                deltas = [("input_json", "partial_json", piece) for piece in ["", *cut(block.arguments)]]
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            for kind, key, piece in deltas:
                events.append(
                    {
                        "type": "content_block_delta",
                        "index": index,
                        "delta": {"type": f"{kind}_delta", key: piece},
                    }
                )
            events.append({"type": "content_block_stop", "index": index})
        return [opening, *map(event, events), *last]


def serving(body, content_type):
    return httpx.MockTransport(
        lambda _: httpx.Response(200, headers={"content-type": content_type}, content=body)
    )


class Ollama(Speaker):
    name, path, error = "ollama", "/api/chat", ollama.ResponseError
    content_type = "application/x-ndjson"
    endings = {"tool_calls": "stop"}  # noqa: RUF012
    streams_arguments = states_calls = False
    tool = Chat.tool

    def request(self, **fields):
        return {
            "model": "first",
            **CHAT.prompt,
            "tools": [self.tool(*tool) for tool in SCHEMAS.items()],
            **fields,
        }

    def result(self, text):
        return {"role": "tool", "tool_name": "ping", "content": text}

    def line(self, ending=None, **message):
        line = {
            "model": "m",
            "created_at": "2026-01-01T00:00:00Z",
            "message": {"role": "assistant", "content": "", **message},
        }
        return line | ({"done": True, "done_reason": ending, "eval_count": 7} if ending else {"done": False})

    def calls(self, calls):
        return [{"function": {"name": call.name, "arguments": as_value(call.arguments)}} for call in calls]

    def whole(self, blocks, ending):
        thinking = "".join(thought.text for thought in of_kind(Thought, blocks))
        message = {"thinking": thinking, "tool_calls": self.calls(of_kind(Call, blocks))}
        return self.line(
            ending, content="".join(of_kind(str, blocks)), **{key: it for key, it in message.items() if it}
        )

    def decoded(self, blocks, ending, cut=pieces):
        lines = []
        for block in blocks:
            if isinstance(block, str):
                lines += [self.line(content=piece) for piece in cut(block)]
            elif isinstance(block, Thought):
                lines += [self.line(thinking=piece) for piece in cut(block.text)]
            else:
                lines.append(self.line(tool_calls=self.calls([block])))
        return [*lines, self.line(ending)]

    def events(self, blocks, ending, cut):
        return [json.dumps(line).encode() + b"\n" for line in self.decoded(blocks, ending, cut)]

    def read(self, streamed, body):
        client = ollama.Client("http://127.0.0.1", transport=serving(body, self.content_type))
        lines = list(client.chat("m", stream=True)) if streamed else [client.chat("m")]
        assert [line.done for line in lines] == [False] * (len(lines) - 1) + [True]
        calls = [call.function for line in lines for call in line.message.tool_calls or ()]
        text, ending = "".join(line.message.content for line in lines), lines[-1].done_reason
        return Seen(
            text,
            [(call.name, call.arguments) for call in calls],
            "tool_calls" if calls and ending == "stop" else ending,
        )


class Gemini(Speaker):
    name, error, history = "gemini", genai.errors.APIError, "contents"
    endings = {"stop": "STOP", "tool_calls": "STOP", "length": "MAX_TOKENS"}  # noqa: RUF012
    streams_arguments = states_calls = False

    def url(self, streamed):
        return "/v1beta/models/first:" + ("streamGenerateContent?alt=sse" if streamed else "generateContent")

    def body(self, streamed, **fields):
        return self.request(**fields)

    def request(self, **fields):
        tools = [{"name": name, "parametersJsonSchema": schema} for name, schema in SCHEMAS.items()]
        return {
            "contents": [{"role": "user", "parts": [{"text": "Weather?"}]}],
            "tools": [{"functionDeclarations": tools}],
            **fields,
        }

    def result(self, text):
        return {
            "role": "user",
            "parts": [{"functionResponse": {"name": "ping", "response": {"output": text}}}],
        }

    def parts(self, block, cut):
        if isinstance(block, str):
            return [{"text": piece} for piece in cut(block)]
        if isinstance(block, Thought):
            return [{"text": piece, "thought": True} for piece in cut(block.text)]
        return [
            {
                "functionCall": {"name": block.name, "args": as_value(block.arguments)},
                "thoughtSignature": "c2ln",
            }
        ]

    def response(self, parts, **candidate):
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **candidate}
        return {"candidates": [candidate], "usageMetadata": {"totalTokenCount": 7 + len(str(parts))}}

    def whole(self, blocks, ending):
        return self.response(
            [part for it in blocks for part in self.parts(it, lambda text: [text])], finishReason=ending
        )

    def decoded(self, blocks, ending, cut=pieces):
        *parts, last = [part for block in blocks for part in self.parts(block, cut)] or [{"text": ""}]
        return [*(self.response([part]) for part in parts), self.response([last], finishReason=ending)]

    def events(self, blocks, ending, cut):
        return [b"data: " + json.dumps(it).encode() + b"\r\n\r\n" for it in self.decoded(blocks, ending, cut)]

    def read(self, streamed, body):
        http = httpx.Client(transport=serving(body, self.content_type if streamed else "application/json"))
        client = genai.Client(
            api_key="test", http_options={"base_url": "http://127.0.0.1", "httpx_client": http}
        )
        ask = (
            client.models.generate_content_stream
            if streamed
            else lambda **it: [client.models.generate_content(**it)]
        )
        candidates = [chunk.candidates[0] for chunk in ask(model="m", contents="Hi")]
        assert all(candidate.content.parts for candidate in candidates), "a chat would forget the turn"
        assert not any(candidate.finish_reason for candidate in candidates[:-1])
        parts = [part for candidate in candidates for part in candidate.content.parts]
        calls = [part for part in parts if part.function_call]
        assert not calls or calls[0].thought_signature, "Gemini 3 refuses the next request"
        reason = candidates[-1].finish_reason.value
        return Seen(
            "".join(part.text or "" for part in parts if not part.thought),
            [(part.function_call.name, part.function_call.args) for part in calls],
            {"STOP": "tool_calls" if calls else "stop", "MAX_TOKENS": "length"}.get(reason, reason),
        )


def aws_frame(name, payload):
    headers = {":event-type": name, ":content-type": "application/json", ":message-type": "event"}
    packed = b"".join(
        struct.pack(f"!B{len(k)}sBH", len(k), k.encode(), 7, len(v)) + v.encode() for k, v in headers.items()
    )
    data = json.dumps(payload).encode()
    frame = struct.pack("!II", len(packed) + len(data) + 16, len(packed))
    frame += struct.pack("!I", binascii.crc32(frame)) + packed + data
    return frame + struct.pack("!I", binascii.crc32(frame))


def aws_payloads(body):
    frames = botocore.eventstream.EventStreamBuffer()
    frames.add_data(body)
    return [json.loads(frame.payload) for frame in frames]


def aws_chunk(data):
    return aws_frame("chunk", {"bytes": base64.b64encode(data).decode()})


class Bedrock(Speaker):
    name, error = "bedrock", botocore.exceptions.EventStreamError
    content_type = "application/vnd.amazon.eventstream"
    endings = Anthropic.endings
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    body = Gemini.body

    def url(self, streamed):
        return "/model/first/converse" + "-stream" * streamed

    def request(self, **fields):
        tools = [{"toolSpec": {"name": name, "inputSchema": {"json": it}}} for name, it in SCHEMAS.items()]
        tools.append({"cachePoint": {"type": "default"}})
        return {
            "messages": [{"role": "user", "content": [{"text": "Weather?"}]}],
            "toolConfig": {"tools": tools},
            **fields,
        }

    def result(self, text):
        return {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": "earlier", "content": [{"text": text}]}}],
        }

    def block(self, block):
        if isinstance(block, str):
            return {"text": block}
        if isinstance(block, Thought):
            return {"reasoningContent": {"reasoningText": {"text": block.text, "signature": block.signature}}}
        return {"toolUse": {"toolUseId": block.id, "name": block.name, "input": as_value(block.arguments)}}

    def whole(self, blocks, ending):
        return {
            "output": {"message": {"role": "assistant", "content": [*map(self.block, blocks)]}},
            "stopReason": ending,
        }

    def decoded(self, blocks, ending, cut=pieces):
        events = [{"messageStart": {"role": "assistant"}}]
        for index, block in enumerate(blocks):
            at = {"contentBlockIndex": index}
            if isinstance(block, str):
                deltas = [{"text": piece} for piece in cut(block)]
            elif isinstance(block, Thought):
                deltas = [{"reasoningContent": {"text": piece}} for piece in cut(block.text)]
                deltas.append({"reasoningContent": {"signature": block.signature}})
            else:
                events.append(
                    {
                        "contentBlockStart": {
                            **at,
                            "start": {"toolUse": {"toolUseId": block.id, "name": block.name}},
                        }
                    }
                )
                deltas = [{"toolUse": {"input": piece}} for piece in cut(block.arguments)]
            events += [{"contentBlockDelta": {**at, "delta": delta}} for delta in deltas]
            events.append({"contentBlockStop": at})
        return [
            *events,
            {"messageStop": {"stopReason": ending}},
            {"metadata": {"usage": {"outputTokens": 7}}},
        ]

    def events(self, blocks, ending, cut):
        events = enumerate(item for it in self.decoded(blocks, ending, cut) for item in it.items())
        return [aws_frame(name, {**payload, "p": "abcdefgh"[: n % 8]}) for n, (name, payload) in events]

    def read(self, streamed, body):
        class Raw:
            def stream(self):
                yield body

        shape = self.service.operation_model("ConverseStream" if streamed else "Converse").output_shape
        response = {"status_code": 200, "headers": {}, "body": Raw() if streamed else body}
        parsed = botocore.parsers.create_parser("rest-json").parse(
            response | {"context": {"operation_name": "Converse"}}, shape
        )
        if streamed:
            return self.read_events(list(parsed["stream"]))
        return self.read_message(parsed["output"]["message"]["content"], parsed["stopReason"])

    def read_events(self, events):
        """As Amazon's own examples do, since boto3 has no accumulator."""
        names = [name for it in events for name in it]
        assert (names[0], names[-2:]) == ("messageStart", ["messageStop", "metadata"])
        blocks, block = [], {}
        for name, payload in (item for it in events[1:-2] for item in it.items()):
            assert payload["contentBlockIndex"] == len(blocks)
            delta = payload.get("delta", {})
            if name == "contentBlockStart":
                block = {"toolUse": {**payload["start"]["toolUse"], "input": ""}}
            elif "toolUse" in delta:
                block["toolUse"]["input"] += delta["toolUse"]["input"]
            elif "text" in delta:
                block["text"] = block.get("text", "") + delta["text"]
            elif name == "contentBlockStop":
                if "toolUse" in block:
                    block["toolUse"]["input"] = json.loads(block["toolUse"]["input"] or "{}")
                blocks, block = [*blocks, block], {}
        assert not block
        return self.read_message(blocks, events[-2]["messageStop"]["stopReason"])

    def read_message(self, blocks, reason):
        texts, calls = ([block[key] for block in blocks if key in block] for key in ("text", "toolUse"))
        assert all(map(str.strip, texts)), "the API refuses a blank text block in the next request"
        finish = {theirs: ours for ours, theirs in self.endings.items()}.get(reason, reason)
        ids = [call["toolUseId"] for call in calls]
        return Seen("".join(texts), [(call["name"], call["input"]) for call in calls], finish, ids=ids)


SPEAKERS = {it.name: it for it in (Chat(), Responses(), Anthropic(), Ollama(), Gemini(), Bedrock())}
