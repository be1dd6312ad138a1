//! The oracles for native calls' arguments and for schemas.

use llm_hygiene_core::Tool;
use llm_hygiene_core::arguments::{Ending, Health, conform};
use serde_json::value::RawValue;

const LIMIT: usize = 2_000;
const PIECES: [&str; 24] = [
    "{",
    "}",
    "[",
    "]",
    ", ",
    "\"",
    "\\\"",
    "\\u00",
    "{}",
    "é",
    "True",
    "null",
    "</arg_key>",
    "args.",
    "\"3\"",
    "\"[]\"",
    "\"city\": ",
    "\"n\": ",
    "\"l\": ",
    "\"o\": ",
    "\"arguments\": ",
    "{\"city\": \"Oslo\"}",
    "\"$ref\": \"#\"",
    "a value long enough that a few of it take a mended call past the point where it may still go out as it came",
];

/// What a client gets, and the ending without the rest, whose length depends on the split.
fn mend(tool: &Tool, deltas: &[&str]) -> (Vec<u8>, bool, Ending) {
    let (mut mender, mut sent) = (tool.mender(LIMIT), Vec::new());
    for delta in deltas {
        sent.extend(str::from_utf8(mender.feed(delta.as_bytes())).expect("whole characters").bytes());
    }
    let is_verbatim = mender.is_verbatim();
    let mut ending = mender.finish();
    sent.append(&mut ending.rest);
    (sent, is_verbatim, ending)
}

/// Every split gives the result of the whole. What is not mended is as it came, and what is mended is healthy.
pub fn check(data: &[u8]) {
    let Some((&seed, data)) = data.split_first() else { return };
    let spell = |byte: &u8| match byte.checked_sub(128) {
        Some(piece) => PIECES[usize::from(piece) % PIECES.len()].to_owned(),
        None => char::from(*byte).into(),
    };
    let came = if seed % 4 == 0 { "" } else { "{" }.to_owned() + &data.iter().map(spell).collect::<String>();
    let tool = Tool::new("get_weather".into(), Some(crate::SCHEMA.into()));
    let whole = mend(&tool, &[&came]);
    assert_eq!(mend(&tool, &crate::split(&came, seed)), whole, "{came}");

    let (sent, is_verbatim, ending) = whole;
    if ending.health == Health::Healthy || ending.health != Health::Mended && is_verbatim {
        assert_eq!(sent, came.as_bytes());
    }
    if matches!(ending.health, Health::Healthy | Health::Mended) {
        for arguments in [sent].into_iter().chain(ending.further) {
            let json: &RawValue = serde_json::from_slice(&arguments).expect("arguments are JSON");
            assert!(json.get().starts_with('{'));
            assert_eq!(conform(arguments.clone(), &tool.schema()).as_ref(), Ok(&arguments), "{came}");
        }
    }

    // As a definition and as a schema, any text is only ever refused.
    Tool::from_json(came.as_bytes());
    let tool = Tool::new("f".into(), Some(came.clone()));
    tool.accepts(came.as_bytes());
    mend(&tool, &[&came]);
}

#[cfg(test)]
mod tests {
    #[test]
    fn oracles_hold_on_seeded_inputs() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5_000 {
            super::check(&(0..rng.usize(..10)).map(|_| rng.u8(120..)).collect::<Vec<_>>());
        }
    }
}
