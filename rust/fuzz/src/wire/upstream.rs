//! A turn as each API sends it, and a strict client that reads it back.

use llm_hygiene_wire::Api;
use serde_json::{Value, json};

use crate::{SCHEMA, split};

#[derive(Debug)]
pub enum Block {
    Text(String),
    Thought(String),
    Call(String, String),
}

pub fn request_body(api: Api) -> String {
    let schema: Value = serde_json::from_str(SCHEMA).expect("the schema is JSON");
    let function = json!({"type": "function", "name": "get_weather", "parameters": schema});
    match api {
        Api::Chat | Api::Ollama => json!({"tools": [{"type": "function", "function": function}]}),
        Api::Responses => json!({"tools": [function]}),
        Api::Anthropic => json!({"tools": [{"name": "get_weather", "input_schema": schema}]}),
        Api::Gemini => json!({"tools": [{"functionDeclarations": [function]}]}),
        Api::Bedrock => {
            json!({"toolConfig": {"tools": [{"toolSpec": {"name": "get_weather", "inputSchema": {"json": schema}}}]}})
        }
    }
    .to_string()
}

/// Where an API has an object, a gateway passes on as a string what is none.
fn as_value(arguments: &str) -> Value {
    // Parsing would drop a repeated key.
    let is_exact = |value: &Value| {
        value.is_object() && arguments.matches(':').count() == value.to_string().matches(':').count()
    };
    serde_json::from_str(arguments).ok().filter(is_exact).unwrap_or_else(|| arguments.into())
}

/// The events and the whole body.
pub fn response(api: Api, blocks: &[Block], seed: u8) -> (Vec<Value>, Value) {
    let has_calls = blocks.iter().any(|block| matches!(block, Block::Call(..)));
    match api {
        Api::Chat => chat(blocks, if has_calls { "tool_calls" } else { "stop" }, seed),
        Api::Responses => responses(blocks, seed),
        Api::Anthropic => anthropic(blocks, if has_calls { "tool_use" } else { "end_turn" }, seed),
        Api::Bedrock => bedrock(blocks, if has_calls { "tool_use" } else { "end_turn" }, seed),
        Api::Ollama => ollama(blocks, seed),
        Api::Gemini => gemini(blocks, seed),
    }
}

fn append(value: &mut Value, text: &str) {
    *value = (value.as_str().unwrap_or_default().to_owned() + text).into();
}

fn chat(blocks: &[Block], reason: &str, seed: u8) -> (Vec<Value>, Value) {
    let (mut deltas, mut message, mut calls) =
        (vec![json!({"role": "assistant"})], json!({"role": "assistant"}), Vec::new());
    for block in blocks {
        let (field, text) = match block {
            Block::Text(text) => ("content", text),
            Block::Thought(text) => ("reasoning_content", text),
            Block::Call(name, arguments) => {
                let index = calls.len();
                let call = |arguments: &str| json!({"index": index, "id": format!("c{index}"), "type": "function", "function": {"name": name, "arguments": arguments}});
                let pieces = split(arguments, seed)
                    .into_iter()
                    .map(|it| json!({"index": index, "function": {"arguments": it}}));
                deltas
                    .extend([call("")].into_iter().chain(pieces).map(|entry| json!({"tool_calls": [entry]})));
                calls.push(call(arguments));
                continue;
            }
        };
        deltas.extend(split(text, seed).into_iter().map(|piece| json!({field: piece})));
        append(&mut message[field], text);
    }
    message["tool_calls"] = calls.into();
    let chunk = |(count, delta): (usize, Value), reason: Option<&str>| json!({"id": "c", "choices": [{"index": 0, "delta": delta, "finish_reason": reason}], "usage": {"tokens": count * count}});
    let mut events: Vec<_> = deltas.into_iter().enumerate().map(|delta| chunk(delta, None)).collect();
    events.push(chunk((0, json!({})), Some(reason)));
    (events, json!({"choices": [{"index": 0, "message": message, "finish_reason": reason}]}))
}

fn responses(blocks: &[Block], seed: u8) -> (Vec<Value>, Value) {
    let (mut events, mut output) =
        (vec![json!({"type": "response.created", "response": {"id": seed, "output": []}})], Vec::new());
    for (index, block) in blocks.iter().enumerate() {
        let id = format!("item{index}");
        let (kind, key, text) = match block {
            Block::Text(text) => ("output_text", "text", text),
            Block::Thought(text) => ("reasoning_text", "text", text),
            Block::Call(_, arguments) => ("function_call_arguments", "arguments", arguments),
        };
        let item = |text: &str| match block {
            Block::Text(_) => json!({"type": "message", "id": id, "content": [{"type": kind, key: text}]}),
            Block::Thought(_) => {
                json!({"type": "reasoning", "id": id, "content": [{"type": kind, key: text}]})
            }
            Block::Call(name, _) => {
                json!({"type": "function_call", "id": id, "call_id": id, "name": name, key: text})
            }
        };
        let event = |kind: &str, key: &str, value: Value| json!({"type": format!("response.{kind}"), "item_id": id, "output_index": index, key: value});
        events.push(event("output_item.added", "item", item("")));
        events.extend(
            split(text, seed).into_iter().map(|piece| event(&format!("{kind}.delta"), "delta", piece.into())),
        );
        events.extend([
            event(&format!("{kind}.done"), key, text.clone().into()),
            event("output_item.done", "item", item(text)),
        ]);
        output.push(item(text));
    }
    let body = json!({"id": seed, "status": "completed", "output": output});
    events.push(json!({"type": "response.completed", "response": body}));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    (events, body)
}

fn anthropic(blocks: &[Block], reason: &str, seed: u8) -> (Vec<Value>, Value) {
    let (mut events, mut content) =
        (vec![json!({"type": "message_start", "message": {"content": []}})], Vec::new());
    for (index, block) in blocks.iter().enumerate() {
        let (start, field, kind, key, text) = match block {
            Block::Text(text) => (json!({"type": "text", "text": ""}), "text", "text_delta", "text", text),
            Block::Thought(text) => {
                (json!({"type": "thinking"}), "thinking", "thinking_delta", "thinking", text)
            }
            Block::Call(name, text) => (
                json!({"type": "tool_use", "id": "c", "name": name, "input": {}}),
                "input",
                "input_json_delta",
                "partial_json",
                text,
            ),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        let delta = |piece| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}});
        events.extend(split(text, seed).into_iter().map(delta));
        events.push(json!({"type": "content_block_stop", "index": index}));
        content.push(start);
        content[index][field] = if field == "input" { as_value(text) } else { text.clone().into() };
    }
    events.extend([
        json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
        json!({"type": "message_stop"}),
    ]);
    (events, json!({"content": content, "stop_reason": reason}))
}

fn bedrock(blocks: &[Block], reason: &str, seed: u8) -> (Vec<Value>, Value) {
    let (mut events, mut content) = (vec![json!({"messageStart": {"role": "assistant"}})], Vec::new());
    for (index, block) in blocks.iter().enumerate() {
        let (Block::Text(text) | Block::Thought(text) | Block::Call(_, text)) = block;
        let delta = |piece: &str| match block {
            Block::Text(_) => json!({"text": piece}),
            Block::Thought(_) => json!({"reasoningContent": {"text": piece}}),
            Block::Call(..) => json!({"toolUse": {"input": piece}}),
        };
        content.push(delta(text));
        if let Block::Call(name, _) = block {
            let start = json!({"toolUse": {"toolUseId": "c", "name": name}});
            events.push(json!({"contentBlockStart": {"contentBlockIndex": index, "start": start}}));
            content[index] = json!({"toolUse": {"toolUseId": "c", "name": name, "input": as_value(text)}});
        }
        let event = |piece| json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta(piece)}});
        events.extend(split(text, seed).into_iter().map(event));
        events.push(json!({"contentBlockStop": {"contentBlockIndex": index}}));
    }
    events.push(json!({"messageStop": {"stopReason": reason}}));
    (events, json!({"output": {"message": {"content": content}}, "stopReason": reason}))
}

fn ollama(blocks: &[Block], seed: u8) -> (Vec<Value>, Value) {
    let (mut messages, mut whole, mut calls) = (Vec::new(), json!({"content": ""}), Vec::new());
    for block in blocks {
        match block {
            Block::Text(text) | Block::Thought(text) => {
                let field = if matches!(block, Block::Text(_)) { "content" } else { "thinking" };
                messages.extend(split(text, seed).into_iter().map(|piece| json!({field: piece})));
                append(&mut whole[field], text);
            }
            Block::Call(name, arguments) => {
                calls.push(json!({"function": {"name": name, "arguments": as_value(arguments)}}));
                messages.push(json!({"tool_calls": [calls.last()]}));
            }
        }
    }
    whole["tool_calls"] = calls.into();
    let mut events: Vec<_> =
        messages.into_iter().map(|message| json!({"message": message, "done": false})).collect();
    events.push(json!({"message": {"content": ""}, "done": true}));
    (events, json!({"message": whole, "done": true}))
}

fn gemini(blocks: &[Block], seed: u8) -> (Vec<Value>, Value) {
    let parts = |block: &Block, is_split: bool| match block {
        Block::Text(text) | Block::Thought(text) => {
            let pieces = if is_split { split(text, seed) } else { vec![&text[..]] };
            pieces
                .into_iter()
                .map(|piece| json!({"text": piece, "thought": matches!(block, Block::Thought(_))}))
                .collect()
        }
        Block::Call(name, arguments) => {
            vec![json!({"functionCall": {"name": name, "args": as_value(arguments)}})]
        }
    };
    let response = |parts: Vec<Value>, reason: Option<&str>| json!({"candidates": [{"content": {"parts": parts}, "finishReason": reason}]});
    let mut events: Vec<_> =
        blocks.iter().flat_map(|it| parts(it, true)).map(|part| response(vec![part], None)).collect();
    events.push(response(vec![json!({"text": ""})], Some("STOP")));
    (events, response(blocks.iter().flat_map(|block| parts(block, false)).collect(), Some("STOP")))
}

pub fn frames(api: Api, events: &[Value]) -> Vec<u8> {
    let frame = |event: &Value| match (api, event["type"].as_str()) {
        (Api::Bedrock, _) => aws_frame(event),
        (Api::Ollama, _) => format!("{event}\n").into_bytes(),
        (_, Some(name)) => format!("event: {name}\ndata: {event}\n\n").into_bytes(),
        (_, None) => format!("data: {event}\n\n").into_bytes(),
    };
    let done: &[u8] = if api == Api::Chat { b"data: [DONE]\n\n" } else { b"" };
    events.iter().flat_map(frame).chain(done.iter().copied()).collect()
}

const EVENT_TYPE: &[u8] = b"\x0b:event-type\x07\0";

/// The checksums are left at zero. The tests with botocore check those that the filter writes.
fn aws_frame(event: &Value) -> Vec<u8> {
    let (name, payload) = event.as_object().and_then(|it| it.iter().next()).expect("an event has a name");
    let headers = [EVENT_TYPE, &name.len().to_le_bytes()[..1], name.as_bytes()].concat();
    let payload = payload.to_string();
    let length = |length: usize| u32::try_from(length).expect("inputs are small").to_be_bytes();
    [
        &length(16 + headers.len() + payload.len())[..],
        &length(headers.len()),
        &[0; 4],
        &headers,
        payload.as_bytes(),
        &[0; 4],
    ]
    .concat()
}

fn events_in(api: Api, mut bytes: &[u8]) -> Vec<Value> {
    // A mended call may hold a lone surrogate or a huge number, which `Value` cannot.
    let parse = |json: &[u8]| {
        serde_json::from_slice::<&serde_json::value::RawValue>(json).expect("each event is JSON");
        serde_json::from_slice::<Value>(json).unwrap_or_else(|_| json!({"unreadable": true}))
    };
    if api != Api::Bedrock {
        let data =
            bytes.split(|&byte| byte == b'\n').map(|line| line.strip_prefix(b"data: ").unwrap_or(line));
        return data.filter(|line| line.starts_with(b"{")).map(parse).collect();
    }
    let mut events = Vec::new();
    while let [a, b, c, d, _, _, _, headers, ..] = *bytes {
        let frame = bytes.split_off(..u32::from_be_bytes([a, b, c, d]) as usize).expect("a whole frame");
        let start = 12 + usize::from(frame[12]) + 4;
        let name = String::from_utf8_lossy(&frame[start..start + usize::from(frame[start - 1])]);
        events.push(json!({name: parse(&frame[12 + usize::from(headers)..frame.len() - 4])}));
    }
    events
}

#[derive(Default)]
pub struct Received {
    pub text: String,
    pub calls: Vec<(String, String)>,
    pub openings: usize,
    /// Errors count too.
    pub endings: usize,
    pub is_unreadable: bool,
}

impl Received {
    fn add_call(&mut self, name: &Value, arguments: &Value) {
        let json = if arguments.is_object() { arguments.to_string() } else { text(arguments).into() };
        self.calls.push((text(name).into(), json));
    }

    fn add_arguments(&mut self, position: Option<usize>, piece: &Value) {
        let last = self.calls.len().wrapping_sub(1);
        self.calls[position.unwrap_or(last)].1 += text(piece);
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Panics where an SDK would raise.
pub fn receive(api: Api, bytes: &[u8]) -> Received {
    let mut got =
        Received { openings: usize::from(matches!(api, Api::Ollama | Api::Gemini)), ..Received::default() };
    let mut blocks = 0;
    for (number, event) in events_in(api, bytes).iter().enumerate() {
        got.is_unreadable |= event["unreadable"] == true;
        got.endings +=
            usize::from(!event["error"].is_null() || !event["modelStreamErrorException"].is_null());
        let inner = event.as_object().and_then(|it| it.values().next()).unwrap_or(event);
        let index = [&event["index"], &event["output_index"], &inner["contentBlockIndex"]]
            .into_iter()
            .find_map(Value::as_u64);
        assert!(index.is_none_or(|index| index <= blocks && index + 1 >= blocks), "a gap in the indexes");
        blocks = index.map_or(blocks, |index| index + 1);
        assert!(
            event["sequence_number"].as_u64().is_none_or(|it| it == number as u64),
            "a gap in the sequence"
        );
        match api {
            Api::Chat => receive_chat(&event["choices"][0], &mut got),
            Api::Responses | Api::Anthropic => receive_typed(event, blocks, &mut got),
            Api::Bedrock => {
                got.openings += usize::from(event["messageStart"].is_object());
                got.endings += usize::from(event["messageStop"].is_object());
                got.text += text(&inner["delta"]["text"]);
                if inner["start"].is_object() {
                    got.add_call(&inner["start"]["toolUse"]["name"], &Value::Null);
                } else if inner["delta"]["toolUse"].is_object() {
                    got.add_arguments(None, &inner["delta"]["toolUse"]["input"]);
                }
            }
            Api::Ollama => {
                got.endings += usize::from(event["done"] == true);
                got.text += text(&event["message"]["content"]);
                for call in list(&event["message"]["tool_calls"]) {
                    got.add_call(&call["function"]["name"], &call["function"]["arguments"]);
                }
            }
            Api::Gemini => {
                got.endings += usize::from(event["candidates"][0]["finishReason"].is_string());
                for part in list(&event["candidates"][0]["content"]["parts"]) {
                    if part["functionCall"].is_object() {
                        got.add_call(&part["functionCall"]["name"], &part["functionCall"]["args"]);
                    } else if part["thought"] != true {
                        got.text += text(&part["text"]);
                    }
                }
            }
        }
    }
    got
}

fn receive_chat(choice: &Value, got: &mut Received) {
    got.openings += usize::from(choice["delta"]["role"].is_string());
    got.endings += usize::from(choice["finish_reason"].is_string());
    got.text += text(&choice["delta"]["content"]);
    for entry in list(&choice["delta"]["tool_calls"]) {
        let position = entry["index"].as_u64().and_then(|index| usize::try_from(index).ok());
        if position == Some(got.calls.len()) {
            got.add_call(&entry["function"]["name"], &Value::Null);
        }
        got.add_arguments(position, &entry["function"]["arguments"]);
    }
}

fn receive_typed(event: &Value, blocks: u64, got: &mut Received) {
    let started = if event["item"].is_object() { &event["item"] } else { &event["content_block"] };
    match (text(&event["type"]), text(&started["type"])) {
        ("message_start" | "response.created", _) => got.openings += 1,
        ("message_stop", _) => got.endings += 1,
        ("response.completed", _) => {
            got.endings += 1;
            assert_eq!(
                list(&event["response"]["output"]).len() as u64,
                blocks,
                "the final response lacks items"
            );
        }
        ("content_block_start", "tool_use") | ("response.output_item.added", "function_call") => {
            got.add_call(&started["name"], &Value::Null);
        }
        ("response.output_text.delta", _) => got.text += text(&event["delta"]),
        ("response.function_call_arguments.delta", _) => got.add_arguments(None, &event["delta"]),
        _ if event["delta"]["partial_json"].is_string() => {
            got.add_arguments(None, &event["delta"]["partial_json"]);
        }
        _ => got.text += text(&event["delta"]["text"]),
    }
}
