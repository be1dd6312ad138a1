//! A call's arguments: reading, repairing and typing them, for text calls and native ones.

mod literal;
mod scalar;
mod schema;
mod step;
mod strings;
mod typing;

use std::borrow::Cow;

pub use literal::{Literal, Notation};
pub use schema::{Schema, Types};
pub use step::{MAX_DEPTH, Step};
pub use strings::{decode_json_string, push_json_string};
pub use typing::push_typed;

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
