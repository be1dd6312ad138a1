//! Finds arguments objects in what is not simply one.

use std::borrow::Cow;

use super::literal::Literal;
use super::markup::empty_tag;
use super::notation::Notation;
use super::repairs::Repairs;
use super::schema::Schema;
use super::step::Step;
use super::strings::decode_json_string;
use crate::scan::skip_space;

/// A JSON value as an arguments object, which may have been encoded twice or left empty.
pub fn as_arguments(json: Cow<[u8]>) -> Result<Vec<u8>, Step> {
    match &*json {
        [b'{', ..] => Ok(json.into_owned()),
        b"null" | b"\"\"" => Ok(b"{}".to_vec()),
        [b'"', ..] => {
            let inner = decode_json_string(&json).unwrap_or_default();
            let object = Literal::read_all(&inner)?.filter(|value| value.starts_with(b"{"));
            object.map(Cow::into_owned).ok_or(Step::Bad(0))
        }
        _ => Err(Step::Bad(0)),
    }
}

/// The objects in `text` that have members. `None` if it holds more than objects, markup and spare closers.
pub fn objects_in(text: &[u8], repairs: &mut Repairs) -> Option<Vec<Vec<u8>>> {
    let (mut objects, mut at) = (Vec::new(), skip_space(text, 0));
    while at < text.len() {
        let rest = &text[at..];
        let fence = ["```json", "```"].iter().find(|fence| rest.starts_with(fence.as_bytes()));
        let (length, repair) = match fence.map(|fence| fence.len()).or_else(|| empty_tag(rest)) {
            Some(length) => (length, Repairs::ARGUMENTS_MARKUP),
            None if b"}],;".contains(&rest[0]) => (1, Repairs::JSON_SYNTAX),
            None => {
                let mut literal = Literal::new(Notation::Json, 0);
                let Step::Done(length) = literal.read(rest, true, &Schema::default) else { return None };
                let object = as_arguments(literal.take_json(rest)).ok()?;
                let is_empty = object[skip_space(&object, 1)] == b'}';
                objects.extend((!is_empty).then_some(object));
                let repair = match rest[0] {
                    b'"' | b'\'' => Repairs::ENCODED_TWICE,
                    _ if is_empty => Repairs::EMPTY_ARGUMENTS,
                    _ if literal.has_repaired() => Repairs::JSON_SYNTAX,
                    _ => Repairs::default(),
                };
                (length, repair)
            }
        };
        *repairs |= repair;
        at = skip_space(text, at + length);
    }
    Some(objects)
}
