//! The wire filters: any byte split gives the same events, they agree with the whole response, and a clean
//! stream is unchanged.

use std::sync::Arc;

use llm_hygiene_core::Turn;
use llm_hygiene_wire::{Body, Filter, Request, Settings};
use serde_json::{Value, json};

use crate::{SCHEMA, assert_is_call, spell, split};

pub fn filter(data: &[u8], api: &str) {
    let [seed, chunk, damage, data @ ..] = data else { return };
    let text = spell(data);
    let (events, body) = upstream(api, &text, &split(&text, *seed));
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let mut bytes = events.iter().map(frame).collect::<String>().into_bytes();
    let is_damaged = damage % 2 == 1;
    if is_damaged {
        // The input's bytes, in threes, say where to overwrite what.
        for &[high, low, byte] in data.as_chunks().0.iter().take(usize::from(damage / 16)) {
            let at = usize::from(u16::from_be_bytes([high, low])) % bytes.len();
            bytes[at] = byte;
        }
    }
    let request = request(api);
    let (output, turns) = run(&request, &bytes, bytes.len());
    assert!(
        without_ids(&run(&request, &bytes, 1 + usize::from(*chunk)).0) == without_ids(&output),
        "splits differ"
    );
    for call in turns.iter().flat_map(|turn| &turn.calls) {
        assert_is_call(&call.name, &call.arguments);
    }
    if is_damaged {
        return;
    }
    let mut filter = Filter::new(request, Body::Whole);
    filter.clean(body.to_string().as_bytes(), None);
    let (streamed, whole) = (&turns[0], &filter.report().turns[0].turn);
    assert!(
        streamed.calls == whole.calls && streamed.dead_reason == whole.dead_reason,
        "verdicts differ: {text:?}"
    );
    let output = String::from_utf8(output).expect("the output is UTF-8");
    let data = output.lines().filter_map(|line| line.strip_prefix("data: "));
    let shown: String =
        data.map(|data| delta_text(&serde_json::from_str(data).expect("each event is JSON"))).collect();
    if whole.dead_reason.is_none() {
        assert_eq!(shown.trim(), String::from_utf8_lossy(&whole.text).trim(), "texts differ: {text:?}");
    }
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" ,.".contains(&byte))
        && text.starts_with('T')
    {
        assert_eq!(output.as_bytes(), bytes);
    }
}

fn request(api: &str) -> Arc<Request> {
    let schema: Value = serde_json::from_str(SCHEMA).expect("the schema is JSON");
    let tool = match api {
        "openai-chat" => {
            json!({"type": "function", "function": {"name": "get_weather", "parameters": schema}})
        }
        "anthropic" => json!({"name": "get_weather", "input_schema": schema}),
        _ => json!({"type": "function", "name": "get_weather", "parameters": schema}),
    };
    let body = json!({"model": "m", "tools": [tool]}).to_string();
    Arc::new(
        Request::new(api.parse().expect("a known API"), Arc::new(body), Settings::default())
            .expect("a valid request"),
    )
}

fn run(request: &Arc<Request>, bytes: &[u8], chunk: usize) -> (Vec<u8>, Vec<Turn>) {
    let (mut filter, mut output) = (Filter::new(request.clone(), Body::Stream), Vec::new());
    let mut ids = |_: &str, position| Some(format!("call{position}"));
    for piece in bytes.chunks(chunk) {
        output.extend_from_slice(filter.feed(piece, Some(&mut ids)).unwrap_or(piece));
    }
    output.extend_from_slice(filter.finish(Some(&mut ids)));
    (output, filter.report().turns.iter().map(|judged| judged.turn.clone()).collect())
}

/// The ids of new Responses items are random.
fn without_ids(output: &[u8]) -> Vec<&[u8]> {
    output.split(|&byte| byte == b'"').filter(|field| !field.starts_with(b"fc_")).collect()
}

fn delta_text(event: &Value) -> String {
    let responses =
        if event["type"] == "response.output_text.delta" { &event["delta"] } else { &Value::Null };
    let fields = [&event["choices"][0]["delta"]["content"], &event["delta"]["text"], responses];
    fields.into_iter().filter_map(Value::as_str).collect()
}

/// The events and the whole body of an upstream that answers `text`.
fn upstream(api: &str, text: &str, deltas: &[&str]) -> (Vec<Value>, Value) {
    let each = |event: &dyn Fn(&str) -> Value| deltas.iter().map(|delta| event(delta)).collect::<Vec<_>>();
    match api {
        "openai-chat" => {
            let chunk = |delta: Value, finish: Value| {
                let choice = json!({"index": 0, "delta": delta, "finish_reason": finish});
                json!({"id": "c", "object": "chat.completion.chunk", "choices": [choice]})
            };
            let mut events = each(&|delta| chunk(json!({"content": delta}), Value::Null));
            events.push(chunk(json!({}), json!("stop")));
            let message = json!({"role": "assistant", "content": text});
            (events, json!({"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}))
        }
        "anthropic" => {
            let block = |text: &str| json!({"type": "text", "text": text});
            let mut events = vec![
                json!({"type": "message_start", "message": {"type": "message", "content": []}}),
                json!({"type": "content_block_start", "index": 0, "content_block": block("")}),
            ];
            events.extend(each(&|text| {
                json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}})
            }));
            events.extend([
                json!({"type": "content_block_stop", "index": 0}),
                json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}}),
                json!({"type": "message_stop"}),
            ]);
            (events, json!({"type": "message", "content": [block(text)], "stop_reason": "end_turn"}))
        }
        _ => {
            let part = |text: &str| json!({"type": "output_text", "text": text});
            let item =
                |parts: Value| json!({"type": "message", "id": "m", "role": "assistant", "content": parts});
            let event = |kind: &str, key: &str, value: Value| json!({"type": format!("response.{kind}"), "item_id": "m", "output_index": 0, "content_index": 0, key: value});
            let done = item(json!([part(text)]));
            let body = json!({"object": "response", "status": "completed", "output": [done]});
            let mut events = vec![
                json!({"type": "response.created", "response": {"status": "in_progress", "output": []}}),
                event("output_item.added", "item", item(json!([]))),
                event("content_part.added", "part", part("")),
            ];
            events.extend(each(&|delta| event("output_text.delta", "delta", json!(delta))));
            events.extend([
                event("output_text.done", "text", json!(text)),
                event("content_part.done", "part", part(text)),
                event("output_item.done", "item", done),
                json!({"type": "response.completed", "response": body}),
            ]);
            (events, body)
        }
    }
}
