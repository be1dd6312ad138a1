//! Questions about dialect markers, for callers that run their own hold window.

use crate::grammar::{GRAMMAR, Match};
use crate::scan::Stops;

/// Openers that start with a letter, and bare JSON, are ordinary text until their body shows otherwise.
fn bracketed(text: &[u8]) -> bool {
    text.first().is_some_and(|&byte| Stops::MARKER.contains(byte))
}

/// Whether `text` starts with a call's opener, leading whitespace aside.
pub fn starts_with_dialect_marker(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    bracketed(text)
        && matches!(GRAMMAR.markers.find(text, 0, true), Match::Yes(marker) if marker.roles.opens() != 0)
}

/// Whether `text` is blank or a strict prefix of an opener, leading whitespace aside.
pub fn could_become_dialect_marker(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    text.is_empty()
        || bracketed(text)
            && GRAMMAR.markers.completions(text).opens() != 0
            && !starts_with_dialect_marker(text)
}

/// Whether an opener stands anywhere in `text`, quoted or not.
pub fn contains_dialect_marker(text: &[u8]) -> bool {
    GRAMMAR.markers.all_in(text).any(|marker| marker.roles.opens() != 0)
}
