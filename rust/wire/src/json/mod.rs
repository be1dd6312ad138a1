//! Reads JSON as ranges of its source, and edits it by splicing, so that all else keeps its bytes.
//!
//! The reader takes what the SDKs take: `NaN`, `Infinity`, lone surrogates and invalid UTF-8.
//! Decoded strings are WTF-8, since providers split surrogate pairs across deltas.

mod document;
mod edits;
pub mod scan;
mod simd;
mod strings;

pub use document::{Document, Node};
pub use edits::{Edits, Slot};
pub use strings::{decode, embed, quote, unescape};

pub const BOM: &[u8] = "\u{feff}".as_bytes();

/// Writes an object from keys that need no escaping and values that are JSON already.
pub fn object(members: &[(&str, impl AsRef<str>)]) -> String {
    let members: Vec<_> =
        members.iter().map(|(key, value)| format!("\"{key}\":{}", value.as_ref())).collect();
    format!("{{{}}}", members.join(","))
}
