//! The fuzzers' inputs and oracles.

pub mod arguments;
pub mod text;
pub mod wire;

use std::collections::BTreeSet;
use std::sync::LazyLock;

const SCHEMA: &str = r##"{"type": "object", "properties": {"city": {"type": "string"}, "n": {"type": ["integer", "null"]},
    "l": {"type": "array", "items": {"$ref": "#"}}, "o": {"$ref": "#"}}}"##;

/// What the dialects' samples lack.
const EXTRAS: &str = "<think> </think> ◁think▷ ◁/think▷ <|channel|>analysis<|message|> <|channel|>final<|message|> \
    <|end|> <|start|>assistant <|close|>response<|sep|> <|im_end|> <|im_start|>user <|im_start|>assistant <|user|> \
    [User]: [Assistant]: <tool_response> </tool_response> <s> </s> ``` ```json ~~~ é 明 🦉 “ ” True None null \\u \
    <![CDATA[ ]]> get_weather no_function \"parameters\": \"function\": <item> </item> <l> </l> <o> </o> \
    User: user Human: Assistant: yes ? .user Example: assistantfinal";

/// Whole samples and their tokens: byte mutations alone would hardly ever spell a marker.
static PIECES: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let samples = || llm_hygiene_core::dialects().map(|(_, sample)| sample);
    let tokens = samples().flat_map(|sample| sample.split_inclusive(['>', ']', '[', '\n', '{', ':']));
    let pieces: BTreeSet<_> = samples().chain(tokens).chain(EXTRAS.split_whitespace()).collect();
    pieces.into_iter().collect()
});

/// ASCII stands for itself; any other byte, with the next, picks a piece.
fn spell(data: &[u8]) -> String {
    let (mut text, mut bytes) = (String::new(), data.iter().copied());
    while let Some(byte) = bytes.next() {
        if byte.is_ascii() {
            text.push(byte.into());
        } else {
            text += PIECES[usize::from(u16::from_be_bytes([byte, bytes.next().unwrap_or(0)])) % PIECES.len()];
        }
    }
    text
}

/// Cuts `text` into pieces of one to sixteen characters, as `seed` says.
fn split(text: &str, mut seed: u8) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let length = rest.char_indices().nth(1 + usize::from(seed >> 4)).map_or(rest.len(), |(at, _)| at);
        pieces.push(&rest[..length]);
        (rest, seed) = (&rest[length..], seed.wrapping_mul(37));
    }
    pieces
}

fn assert_is_call(name: &str, arguments: &[u8]) {
    assert_eq!(name, "get_weather");
    let json: &serde_json::value::RawValue = serde_json::from_slice(arguments).expect("arguments are JSON");
    assert!(json.get().starts_with('{'));
}

#[cfg(test)]
mod tests {
    /// The oracles, on seeded inputs and without libFuzzer.
    #[test]
    fn oracles_hold_on_seeded_inputs() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3_000 {
            let data: Vec<_> = (0..rng.usize(..24)).map(|_| rng.u8(..)).collect();
            crate::text::engine(&data);
            crate::text::ending(&data);
            crate::text::json(&data);
            crate::text::pairs(&data);
        }
    }

    #[test]
    fn wire_oracles_hold_on_seeded_inputs() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..600 {
            // One byte in five starts another block or attempt.
            let length = rng.usize(..24);
            let byte = |_| if rng.u8(..5) == 0 { rng.u8(0x1e..=0x1f) } else { rng.u8(..) };
            let data: Vec<_> = (0..length).map(byte).collect();
            crate::wire::continued(&data);
            for api in llm_hygiene_wire::Api::ALL {
                crate::wire::filter(&data, api);
            }
        }
    }
}
