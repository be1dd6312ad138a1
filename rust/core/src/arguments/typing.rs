//! Gives a value the type that the schema asks for.

use std::borrow::Cow;

use super::literal::Literal;
use super::schema::Types;
use super::step::Step;
use super::strings::{decode_json_string, push_json_string};

/// Appends `raw` as JSON. Text that is no value of an allowed type stays the string that the model wrote.
pub fn push_typed(json: &mut Vec<u8>, raw: &[u8], types: Types) -> Result<(), Step> {
    if types == Types::STRING {
        push_json_string(json, raw);
        return Ok(());
    }
    let may_be_string = types.allows(Types::STRING);
    let fits = |value: &[u8]| match types {
        _ if types.is_unknown() => value == raw.trim_ascii(),
        // Beside a string, only another type's exact JSON is read as that type.
        _ if may_be_string => value == raw && raw[0] != b'"' && types.allows(Types::of_json(value)),
        _ => true,
    };
    let value = match Literal::read_all(raw) {
        Err(_) if may_be_string => None,
        value => value?,
    };
    match value.filter(|value| fits(value)) {
        Some(value) => json.extend_from_slice(&value),
        None => match unescaped(raw, types) {
            Some(value) => json.extend(value),
            None => push_json_string(json, raw),
        },
    }
    Ok(())
}

/// The list or object in a value whose quotes are escaped once too often: `[\"a\"]`.
fn unescaped(raw: &[u8], types: Types) -> Option<Vec<u8>> {
    let raw = raw.trim_ascii();
    if types.allows(Types::STRING) || !matches!(raw.first()?, b'[' | b'{') {
        return None;
    }
    exact_json(&decode_json_string(&[b"\"", raw, b"\""].concat())?, types).map(<[u8]>::to_vec)
}

/// `text`, if it is exactly the JSON of a value of one of `types`. Only a list or an object may be padded.
pub fn exact_json(text: &[u8], types: Types) -> Option<&[u8]> {
    let json = text.trim_ascii();
    let found = Types::of_json(json);
    let is_padded_scalar = json.len() < text.len() && found != Types::ARRAY && found != Types::OBJECT;
    let fits =
        types.allows(found) && !is_padded_scalar && (found != Types::NUMBER || types.allows_number(json));
    (fits && matches!(Literal::read_all(json), Ok(Some(Cow::Borrowed(_))))).then_some(json)
}
