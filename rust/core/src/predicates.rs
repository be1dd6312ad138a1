//! Questions about dialect markers, for callers that run their own hold window.

use crate::grammar::{Grammar, Marker, Match, is_bracket};

/// Openers that start with a letter, and bare JSON, are ordinary text until their body shows otherwise.
fn bracketed(text: &[u8]) -> bool {
    text.first().is_some_and(|&byte| is_bracket(byte))
}

/// An unknown vendor's tag is an opener only before a declared tool, which these functions do not know.
fn opens(marker: &Marker) -> bool {
    marker.roles.opens() != 0 && !marker.vendor.is_unknown()
}

/// Whether `text` starts with a call's opener, leading whitespace aside.
pub fn starts_with_dialect_marker(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    bracketed(text)
        && matches!(Grammar::built_in().markers.find(text, 0, true), Match::Yes(marker) if opens(&marker))
}

/// Whether `text` is blank or a strict prefix of an opener, leading whitespace aside.
pub fn could_become_dialect_marker(text: &[u8]) -> bool {
    let text = text.trim_ascii_start();
    text.is_empty()
        || bracketed(text)
            && Grammar::built_in().markers.may_become_opener(text)
            && !starts_with_dialect_marker(text)
}

/// Whether an opener stands anywhere in `text`, quoted or not.
pub fn contains_dialect_marker(text: &[u8]) -> bool {
    Grammar::built_in().markers.all_in(text).any(|(at, marker)| bracketed(&text[at..]) && opens(&marker))
}
