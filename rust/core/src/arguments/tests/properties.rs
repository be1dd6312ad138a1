use fastrand::Rng;
use serde_json::{Value, json};

use super::{FERRY, characters, mend, parameters};
use crate::arguments::{Health, Mender, conform};

const TEXTS: [&str; 12] = ["a", " ", "\"", "\\", "\n", "é", "🦉", "3", "{}", "</arg_key>", ",", "'"];
const DAMAGE: [&str; 20] = [
    "\"",
    "'",
    "\\",
    "\\u",
    ",",
    ":",
    "{",
    "}",
    "[",
    "]",
    "(",
    "{}",
    "\n",
    "True",
    "_",
    ".",
    "é",
    "</arg_key>",
    "args.",
    r#""pier": 1,"#,
];

fn string(rng: &mut Rng) -> Value {
    let length = if rng.u8(..8) == 0 { 300 } else { rng.usize(..6) };
    (0..length).map(|_| TEXTS[rng.usize(..TEXTS.len())]).collect::<String>().into()
}

/// Arguments that fit `FERRY`.
fn arguments(rng: &mut Rng, depth: usize) -> Value {
    let legs: Vec<_> = (0..rng.usize(..=depth)).map(|_| arguments(rng, depth - 1)).collect();
    let mut value = json!({
        "pier": string(rng), "days": rng.i64(..), "fare": rng.f64() * 1e-7, "open": rng.bool(), "seats": null,
        "note": string(rng), "stops": [string(rng)], "legs": legs, "any": {"input": [string(rng), {}]},
    });
    value.as_object_mut().unwrap().retain(|key, _| key == "pier" || rng.bool());
    value
}

fn spelled(value: &Value, rng: &mut Rng) -> String {
    let json = if rng.bool() { value.to_string() } else { format!("{value:#}") };
    if rng.bool() { json } else { json.replace('é', "\\u00e9") }
}

/// `value` with some of what is not a string turned into one.
fn stringified(value: &Value, rng: &mut Rng) -> Value {
    let mut value = value.clone();
    for (key, member) in value.as_object_mut().unwrap() {
        if key == "legs" {
            *member = member.as_array().unwrap().iter().map(|leg| stringified(leg, rng)).collect();
        }
        if !member.is_string() && key != "any" && rng.bool() {
            *member = member.to_string().into();
        }
    }
    value
}

fn split<'t>(text: &'t str, rng: &mut Rng) -> Vec<&'t str> {
    text.split_inclusive(|_| rng.u8(..5) == 0).collect()
}

fn for_each_seed(check: impl Fn(&mut Rng, &dyn Fn() -> Mender)) {
    let parameters = parameters(FERRY);
    for seed in 0..1_000 {
        check(&mut Rng::with_seed(seed), &|| Mender::new("ferry", &parameters, 1 << 20));
    }
}

#[test]
fn healthy_arguments_pass_byte_for_byte_and_promptly() {
    let parameters = parameters(FERRY);
    for_each_seed(|rng, mender| {
        let came = spelled(&arguments(rng, 2), rng);
        assert_eq!(conform(came.clone().into(), &parameters.schema()), Ok(came.clone().into()));
        let result = mend(mender(), split(&came, rng));
        assert_eq!((&result.arguments, result.health), (&came, Health::Healthy));

        let (mut mender, mut held) = (mender(), String::new());
        for character in characters(&came) {
            held += character;
            held.drain(..mender.feed(character.as_bytes()).len());
            assert!(held.trim_end().len() <= 4, "{held:?} is held of {came}");
        }
    });
}

#[test]
fn mending_restores_the_arguments() {
    for_each_seed(|rng, mender| {
        let value = arguments(rng, 2);
        let json = spelled(&stringified(&value, rng), rng);
        let came = match rng.u8(..7) {
            0 => format!(r#"{{"arguments": {json}}}"#),
            1 => Value::from(json).to_string(),
            2 => json.repeat(2),
            3 => format!("{{}}{json}"),
            4 => format!("{},}}", &json[..json.len() - 1]),
            5 => json + "</tool_call>",
            _ => json + "}",
        };
        let whole = mend(mender(), [&*came]);
        assert_eq!(whole.health, Health::Mended, "{came}");
        let read = |json: &str| serde_json::from_str::<Value>(json).unwrap();
        assert_eq!(read(&whole.arguments), read(&value.to_string()), "{came}");
        assert_eq!(mend(mender(), split(&came, rng)), whole, "{came}");
    });
}

#[test]
fn any_damage_gives_the_same_result_whole_and_streamed() {
    for_each_seed(|rng, mender| {
        let json = spelled(&stringified(&arguments(rng, 1), rng), rng);
        let mut pieces: Vec<_> = characters(&json).collect();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..pieces.len());
            pieces.splice(at..at + rng.usize(..2), [DAMAGE[rng.usize(..DAMAGE.len())]]);
        }
        let came = pieces.concat();
        let whole = mend(mender(), [&*came]);
        assert_eq!(mend(mender(), characters(&came)), whole, "{came}");
        assert_eq!(mend(mender(), split(&came, rng)), whole, "{came}");
        if whole.health == Health::Mended {
            assert_eq!(mend(mender(), [&*whole.arguments]).health, Health::Healthy, "{came}");
        }
    });
}
