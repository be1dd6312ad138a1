//! Turns a raw-text value into JSON of the type that the schema asks for.

use super::literal::Literal;
use super::schema::Types;
use super::step::Step;
use super::strings::push_json_string;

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
        None => push_json_string(json, raw),
    }
    Ok(())
}
