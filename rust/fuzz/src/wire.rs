//! The wire filters, on every API. Any byte split gives the same events, they agree with the whole response, a
//! healthy stream is unchanged, and attempts that continue each other make one stream with one ending.

mod upstream;

use std::sync::Arc;

use llm_hygiene_core::Outcome;
use llm_hygiene_wire::{Api, Body, Bytes, Filter, Judged, Request, Settings};
use serde_json::Value;

use self::upstream::{Block, Received, frames, receive, request_body, response};
use crate::{assert_is_call, spell};

/// Sets a turn's blocks apart in the input. The next byte says what kind of block follows.
const SEPARATOR: u8 = 0x1f;
const NAMES: [&str; 5] = ["get_weather", "get_weather", "functions.get_weather", "launch", ""];
const HEALTHY: &str = r#"{"city": "Oslo", "l": [{"n": 1}]}"#;

fn turn(data: &[u8]) -> Vec<Block> {
    let mut parts = data.split(|&byte| byte == SEPARATOR).take(5);
    let mut blocks = vec![Block::Text(spell(parts.next().unwrap_or_default()))];
    for part in parts {
        let (kind, text) = part.split_first().map_or((0, String::new()), |(&kind, rest)| (kind, spell(rest)));
        let name = NAMES[usize::from(kind / 8) % NAMES.len()].to_owned();
        blocks.push(match kind % 8 {
            0 => Block::Text(text),
            1 => Block::Thought(text),
            2 => Block::Call(name + &text, HEALTHY.into()),
            3 => Block::Call(name, HEALTHY.to_owned() + &text),
            4 => Block::Call(name, format!(r#"{{"n": "1", "city": {}}}"#, Value::from(text))),
            _ => Block::Call(name, text),
        });
    }
    blocks.retain(|block| !matches!(block, Block::Text(text) | Block::Thought(text) if text.is_empty()));
    // Chat and Ollama have one field of each kind, so their whole responses tell no other order.
    blocks.sort_by_key(|block| match block {
        Block::Thought(_) => 0,
        Block::Text(_) => 1,
        Block::Call(..) => 2,
    });
    blocks
}

fn filter_for(api: Api, body: Body, may_retry: bool) -> Filter {
    let settings = Settings { may_retry, ..Settings::default() };
    let json: Bytes = Arc::new(request_body(api));
    let request = Request::new(api, &json, settings).expect("a valid request");
    Filter::new(Arc::new(request), body)
}

fn run(filter: &mut Filter, bytes: &[u8], chunk: usize) -> Vec<u8> {
    let mut ids = |_: &str, position| Some(format!("call{position}"));
    let mut output = Vec::new();
    for piece in bytes.chunks(chunk.max(1)) {
        output.extend_from_slice(filter.feed(piece, Some(&mut ids)).unwrap_or(piece));
    }
    output.extend_from_slice(filter.finish(Some(&mut ids)));
    output
}

/// The ids of new Responses items are random.
fn without_ids(output: &[u8]) -> Vec<&[u8]> {
    output.split(|&byte| byte == b'"').filter(|field| !field.starts_with(b"fc_")).collect()
}

/// One response, which may be damaged on the way.
pub fn filter(data: &[u8], api: Api) {
    let [seed, chunk, damage, data @ ..] = data else { return };
    let blocks = turn(data);
    let (events, body) = response(api, &blocks, *seed);
    let mut bytes = frames(api, &events);
    let is_damaged = damage % 2 == 1;
    if is_damaged {
        // The input's bytes, in threes, say where to overwrite what.
        for &[high, low, byte] in data.as_chunks().0.iter().take(usize::from(damage / 16)) {
            let at = usize::from(u16::from_be_bytes([high, low])) % bytes.len();
            bytes[at] = byte;
        }
    }
    let may_retry = is_damaged && damage & 2 == 2;
    let mut stream = filter_for(api, Body::Stream, may_retry);
    let output = run(&mut stream, &bytes, bytes.len());
    let split = run(&mut filter_for(api, Body::Stream, may_retry), &bytes, 1 + usize::from(*chunk));
    assert!(without_ids(&split) == without_ids(&output), "splits differ");
    for call in stream.report().turns.iter().flat_map(|judged| &judged.turn.calls) {
        assert_is_call(&call.name, call.arguments.trim_ascii());
    }
    if is_damaged {
        return;
    }
    let mut whole = filter_for(api, Body::Whole, false);
    if let Some(cleaned) = whole.clean(body.to_string().as_bytes(), None).filter(|it| !it.is_empty()) {
        serde_json::from_slice::<&serde_json::value::RawValue>(&cleaned).expect("the response is JSON");
    }
    let (streamed, whole) = (&stream.report().turns[0], &whole.report().turns[0]);
    assert!(
        streamed.turn.dead_reason.is_some() == whole.turn.dead_reason.is_some(),
        "verdicts differ: {blocks:?}"
    );
    let received = receive(api, &output);
    if whole.outcome() != Outcome::Dead && !received.is_unreadable {
        assert_agrees(&received, streamed, whole, &blocks);
    }
    let is_plain = |block: &Block| match block {
        Block::Text(text) => {
            text.starts_with('T') && text.bytes().all(|b| b.is_ascii_alphanumeric() || b" ,.".contains(&b))
        }
        Block::Thought(_) | Block::Call(..) => true,
    };
    if streamed.repairs.is_empty() && streamed.outcome() == Outcome::Answer && blocks.iter().all(is_plain) {
        assert!(output == bytes, "a healthy stream changed: {blocks:?}");
    }
}

fn assert_agrees(received: &Received, streamed: &Judged, whole: &Judged, blocks: &[Block]) {
    let values = |judged: &Judged| -> Vec<Option<Value>> {
        judged.turn.calls.iter().map(|call| serde_json::from_slice(&call.arguments).ok()).collect()
    };
    let blanks = |text: &str| text.replace(char::is_whitespace, "");
    assert_eq!(
        blanks(&received.text),
        blanks(&String::from_utf8_lossy(&whole.turn.text)),
        "texts differ: {blocks:?}"
    );
    assert_eq!((received.openings, received.endings), (1, 1), "{blocks:?}");
    let sent: Vec<_> = received
        .calls
        .iter()
        .map(|(_, json)| serde_json::from_str(if json.is_empty() { "{}" } else { json }).ok())
        .collect();
    for call in values(streamed).into_iter().chain(values(whole)) {
        assert!(sent.contains(&call), "a call was not sent: {blocks:?}");
    }
    for (name, arguments) in &received.calls {
        assert_is_call(name, if arguments.trim().is_empty() { b"{}" } else { arguments.trim().as_bytes() });
    }
}

/// Up to three attempts, each of which continues the last one's stream.
pub fn continued(data: &[u8]) {
    let [api, seed, chunk, data @ ..] = data else { return };
    let api = Api::ALL[usize::from(*api) % Api::ALL.len()];
    let mut attempts = data.split(|&byte| byte == SEPARATOR - 1).take(3).peekable();
    let (mut output, mut earlier) = (Vec::new(), None);
    while let Some(data) = attempts.next() {
        let mut filter = filter_for(api, Body::Stream, attempts.peek().is_some());
        if let Some(earlier) = &earlier {
            filter.continue_from(earlier);
        }
        let bytes = frames(api, &response(api, &turn(data), *seed).0);
        output.extend(run(&mut filter, &bytes, 1 + usize::from(*chunk)));
        if !filter.can_continue() {
            break;
        }
        // The ending that was set aside must still fit.
        let given_up = receive(api, &[&output[..], &filter.take_ending()].concat());
        assert!(given_up.openings <= 1 && (given_up.endings == 1 || given_up.is_unreadable));
        let so_far = receive(api, &output);
        assert!(so_far.calls.is_empty() && so_far.endings == 0);
        earlier = Some(filter);
    }
    let received = receive(api, &output);
    assert!(received.openings <= 1 && (received.endings == 1 || received.is_unreadable));
}
