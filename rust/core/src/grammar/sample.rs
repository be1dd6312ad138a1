//! Derives a row from one sample: how a model calls `get_weather` with `{"city": "Oslo", "days": 2}`.
//!
//! What is left of the sample without the name, the keys and the values is the dialect's fixed text.

use std::ops::Range;

use serde_json::{Value, json};

use super::row::{Body, Evidence, Fields, Member, Row};

const NAME: &str = "get_weather";
const LONGEST_SAMPLE: usize = 1024;
/// A head is matched again whenever text arrives, so its fixed parts must be short.
const LONGEST_PART: usize = 128;

/// Why a sample yields no safe row.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SampleError {
    #[error("is longer than {LONGEST_SAMPLE} bytes, or has a fixed part of more than {LONGEST_PART}")]
    TooLong,
    #[error("must call get_weather with {{\"city\": \"Oslo\", \"days\": 2}}, but has no {0}")]
    Lacks(&'static str),
    #[error("needs an opener before the call that ordinary text and JSON lack: two characters or more")]
    NoOpener,
    #[error(
        "is neither a JSON envelope, a name with JSON arguments, nor keys and values between fixed strings"
    )]
    NoShape,
    #[error("has no fixed text {0}, so a call could not be read")]
    Unbounded(&'static str),
}

#[derive(Debug, Clone)]
enum Shape {
    Envelope(Vec<(String, Member)>),
    NameAsKey,
    Json,
    Pairs,
    Fields { first: String, next: String, tag: String, end: String, quotes_strings: bool },
}

/// A user's row, as spellings.
#[derive(Debug, Clone)]
pub struct Sample {
    open: String,
    head: String,
    shape: Shape,
    close: String,
    evidence: Evidence,
}

impl Sample {
    pub fn new(sample: &str) -> Result<Self, SampleError> {
        let sample = sample.trim_start_matches('\u{feff}').trim();
        if sample.len() > LONGEST_SAMPLE {
            return Err(SampleError::TooLong);
        }
        if let Some(missing) =
            [NAME, "city", "Oslo", "days", "2"].into_iter().find(|part| !sample.contains(part))
        {
            return Err(SampleError::Lacks(missing));
        }
        let name = sample.find(NAME).map(|at| at..at + NAME.len()).ok_or(SampleError::Lacks(NAME))?;
        let (open, head, shape, close) = if let Some((range, shape)) = envelope(sample) {
            (&sample[..range.start], String::new(), shape, spell(&sample[range.end..]))
        } else if let Some((range, shape)) = arguments(sample).filter(|(range, _)| range.start >= name.end) {
            let head = format!("{{name}}{}", spell(&sample[name.end..range.start]));
            (&sample[..name.start], head, shape, spell(&sample[range.end..]))
        } else {
            let (shape, close) = fields(&sample[name.end..])?;
            (&sample[..name.start], "{name}".into(), shape, close)
        };
        let opener = open.trim_end();
        if opener.chars().count() < 2 && opener.is_ascii() || opener.starts_with("{\"") {
            return Err(SampleError::NoOpener);
        }
        if open.len().max(head.len()).max(close.len()) > LONGEST_PART {
            return Err(SampleError::TooLong);
        }
        // A word needs its space: "call get_weather" is not "callget_weather".
        let space = if open.ends_with(char::is_whitespace) { " " } else { "" };
        let brackets =
            opener.chars().filter(|&letter| !letter.is_alphanumeric() && !" \n:.,-*#`'\"(".contains(letter));
        Ok(Self {
            open: spell(opener),
            head: format!("{space}{head}"),
            shape,
            close: close.trim().into(),
            evidence: match brackets.count() {
                // Prose has such openers too: `Action:`, `[[`.
                0 => Evidence::Last,
                _ if !opener.contains(char::is_alphanumeric) => Evidence::Renamed,
                _ => Evidence::Marker,
            },
        })
    }

    /// Calls `use_rows` with the row of each named sample, after those in `rows`.
    pub fn with_rows<T>(samples: &[(&str, &Self)], rows: &[Row], use_rows: impl FnOnce(&[Row]) -> T) -> T {
        let Some((&(name, sample), others)) = samples.split_first() else { return use_rows(rows) };
        let (fields, mut members) = (std::cell::OnceCell::new(), Vec::new());
        let bodies = match &sample.shape {
            Shape::Envelope(keys) => {
                members.extend(keys.iter().map(|(key, member)| (key.as_str(), *member)));
                vec![Body::Envelope]
            }
            Shape::NameAsKey => vec![Body::NameAsKey],
            Shape::Json => vec![Body::Json],
            Shape::Pairs => vec![Body::Pairs],
            Shape::Fields { first, next, tag, end, quotes_strings } => {
                vec![
                    Body::Fields(fields.get_or_init(|| Fields {
                        first,
                        next,
                        tag,
                        end,
                        quotes_strings: *quotes_strings,
                    })),
                    Body::Nothing,
                ]
            }
        };
        let base = Row {
            evidence: sample.evidence,
            needs_declared_keys: sample.evidence != Evidence::Marker,
            ..Row::DEFAULTS
        };
        let row = Row {
            name,
            open: &[&sample.open],
            head: &[&sample.head],
            bodies: &bodies,
            close: &[&sample.close],
            members: &members,
            ..base
        };
        Self::with_rows(others, &[rows, &[row]].concat(), use_rows)
    }
}

/// Fixed text as a spelling. Any whitespace stands for any other.
fn spell(text: &str) -> String {
    let mut spelling = String::new();
    for letter in text.chars() {
        match letter {
            '{' => spelling.push_str("{{"),
            ' ' | '\t' | '\r' | '\n' if spelling.ends_with(' ') => {}
            ' ' | '\t' | '\r' | '\n' => spelling.push(' '),
            _ => spelling.push(letter),
        }
    }
    // Some closers repeat the name: `</get_weather>`.
    spelling.replace(NAME, "{name}")
}

/// The JSON values in `sample`, outermost first.
fn json_values(sample: &str) -> impl Iterator<Item = (Range<usize>, Value)> {
    sample.match_indices(['{', '[']).filter_map(|(at, _)| {
        let mut values = serde_json::Deserializer::from_str(&sample[at..]).into_iter();
        let value = values.next()?.ok()?;
        Some((at..at + values.byte_offset(), value))
    })
}

fn is_arguments(value: &Value) -> bool {
    let decoded = value.as_str().and_then(|text| serde_json::from_str(text).ok());
    *decoded.as_ref().unwrap_or(value) == json!({"city": "Oslo", "days": 2})
}

fn envelope(sample: &str) -> Option<(Range<usize>, Shape)> {
    json_values(sample).find_map(|(range, value)| {
        let outer = value.get(0).unwrap_or(&value).as_object()?;
        if outer.len() == 1 && outer.get(NAME).is_some_and(is_arguments) {
            return Some((range, Shape::NameAsKey));
        }
        let member = |(key, value): (&String, &Value)| match value {
            _ if value == NAME => (key.clone(), Member::Name),
            _ if is_arguments(value) => (key.clone(), Member::Arguments),
            _ => (key.clone(), Member::Neutral),
        };
        let inner = outer.get("function").and_then(Value::as_object);
        let own = outer.iter().filter(|(key, _)| inner.is_none() || *key != "function");
        let members: Vec<_> = own.chain(inner.into_iter().flatten()).map(member).collect();
        let has = |wanted| members.iter().any(|&(_, member)| member == wanted);
        (has(Member::Name) && has(Member::Arguments)).then_some((range, Shape::Envelope(members)))
    })
}

/// The arguments in one pair of brackets: as JSON, as `(city="Oslo", days=2)` or as `{city: "Oslo", days: 2}`.
fn arguments(sample: &str) -> Option<(Range<usize>, Shape)> {
    if let Some((range, _)) = json_values(sample).find(|(_, value)| is_arguments(value)) {
        return Some((range, Shape::Json));
    }
    sample.match_indices(['(', '{']).find_map(|(at, _)| {
        let length = sample[at..].find([')', '}'])? + 1;
        let written = sample[at..at + length].replace(char::is_whitespace, "").replace('\'', "\"");
        let shape = match &*written {
            r#"(city="Oslo",days=2)"# | r#"{city:"Oslo",days:2}"# => Shape::Pairs,
            r#"{"city":"Oslo","days":2}"# => Shape::Json,
            _ => return None,
        };
        Some((at..at + length, shape))
    })
}

/// Reads `lead city assign Oslo between days assign 2 end`. Also returns the closer of a call without arguments.
fn fields(text: &str) -> Result<(Shape, String), SampleError> {
    let split = |[first, one, second, two]: [&str; 4]| {
        let (lead, rest) = text.split_once(first)?;
        let (assign, rest) = rest.split_once(one)?;
        let (between, rest) = rest.split_once(second)?;
        // Only the string may stand in quotes.
        let plain = assign.strip_suffix('"').filter(|_| !rest.starts_with(assign));
        let between = if plain.is_some() { between.strip_prefix('"')? } else { between };
        let assign = plain.unwrap_or(assign);
        // The closers may repeat their keys: `<city>Oslo</city>`.
        let end = rest.strip_prefix(assign)?.strip_prefix(two)?;
        Some((lead, assign, between.replace(first, "\0"), end.replace(second, "\0"), plain.is_some()))
    };
    let (lead, assign, between, end, quotes_strings) = split(["city", "Oslo", "days", "2"])
        .or_else(|| split(["days", "2", "city", "Oslo"]))
        .filter(|_| !text.contains('\0'))
        .ok_or(SampleError::NoShape)?;
    for (part, place) in [(lead, "between the name and the first key"), (&between, "between two arguments")] {
        if part.is_empty() {
            return Err(SampleError::Unbounded(place));
        }
    }
    for (part, place) in [(assign, "between a key and its value"), (&end, "after the last value")] {
        if part.trim().is_empty() && !(part.contains('\n') && place.starts_with("between")) {
            return Err(SampleError::Unbounded(place));
        }
    }
    if [lead, assign, &between, &end].iter().any(|part| part.len() > LONGEST_PART) {
        return Err(SampleError::TooLong);
    }
    // Whitespace next to a value is matched as it stands, since any more of it is data.
    let edge = |part: &str| {
        part.chars()
            .map(|space| if space == ' ' { "{space}".into() } else { space.to_string() })
            .collect::<String>()
            .replace("\r\n", "\n")
            .replace('\n', "{nl}")
    };
    let after_value = |part: &str| {
        let rest = part.trim_start();
        let space = &part[..part.len() - rest.len()];
        let indent = if space.contains('\n') { "{nl} ".into() } else { edge(space) };
        format!("{indent}{}", spell(rest)).replace('\0', "{field}")
    };
    let stem = assign.trim_end();
    let assign = format!("{{field}}{}{}", spell(stem), edge(&assign[stem.len()..]));
    let key_opener = common_length(lead.chars().rev(), between.chars().rev());
    let value_closer = common_length(between[..between.len() - key_opener].chars(), end.chars());
    let close = spell(&format!("{}{}", &lead[..lead.len() - key_opener], &end[value_closer..]));
    let (first, next) =
        (format!("{}{assign}", spell(lead.trim_start())), format!("{}{assign}", after_value(&between)));
    let tag = lead.rfind(['<', '[']).map(|at| format!("{}{assign}", spell(&lead[at..]))).unwrap_or_default();
    Ok((
        Shape::Fields { first, next, tag, end: after_value(&end), quotes_strings },
        close.replace('\0', "{field}"),
    ))
}

/// The length in bytes of the start that two texts share.
fn common_length(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}
