mod conforming;
mod mending;
mod properties;
mod reading;
mod validating;

use super::{Ending, Health, Mender, Parameters};

const FERRY: &str = r##"{
    "type": "object",
    "required": ["pier"],
    "properties": {
        "pier": {"type": "string"},
        "days": {"type": "integer"},
        "fare": {"type": "number"},
        "open": {"type": "boolean"},
        "seats": {"type": ["integer", "null"]},
        "note": {"type": ["string", "integer"]},
        "stops": {"type": "array", "items": {"type": "string"}},
        "legs": {"type": "array", "items": {"$ref": "#"}},
        "any": {}
    }
}"##;

fn parameters(schema: &str) -> Parameters {
    Parameters::new(Some(schema.into()))
}

fn text(bytes: &[u8]) -> String {
    str::from_utf8(bytes).expect("whole characters").into()
}

/// What a client gets of one native call, and what the mender says of it.
#[derive(Debug, PartialEq, Eq)]
struct Mended {
    arguments: String,
    further: Vec<String>,
    health: Health,
    repairs: Vec<&'static str>,
    lacks_required: bool,
    is_verbatim: bool,
}

fn mend<'a>(mut mender: Mender, deltas: impl IntoIterator<Item = &'a str>) -> Mended {
    let (mut came, mut sent) = (String::new(), String::new());
    for delta in deltas {
        came += delta;
        sent += &text(mender.feed(delta.as_bytes()));
        assert!(!mender.is_verbatim() || came.starts_with(&sent), "{came} went out as {sent}");
    }
    let is_verbatim = mender.is_verbatim();
    let Ending { health, rest, further, repairs, lacks_required } = mender.finish();
    if is_verbatim && health != Health::Mended {
        assert_eq!(sent.clone() + &text(&rest), came);
    }
    Mended {
        arguments: sent + &text(&rest),
        further: further.iter().map(|arguments| text(arguments)).collect(),
        health,
        repairs: repairs.names().collect(),
        lacks_required,
        is_verbatim,
    }
}

fn characters(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive(|_| true)
}
