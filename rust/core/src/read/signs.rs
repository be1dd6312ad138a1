//! Signs of what markup is meant to be, where its grammar does not say: a tool's name, or a placeholder.

use std::collections::BTreeMap;

use crate::config::Config;
use crate::grammar::Match;
use crate::scan::{LOOKAHEAD, is_name_byte};
use crate::tools::{Callee, Tools};
use crate::words::{is_placeholder_value, reads_as_prose, starts_with_placeholder};

/// Whether a declared tool's name stands in `text` where a name could: first, or after punctuation.
pub fn names_tool(text: &[u8], tools: &Tools) -> bool {
    let text = &text[..text.len().min(LOOKAHEAD)];
    let starts = (0..text.len()).filter(|&at| {
        is_name_byte(text[at])
            && (at == 0 || !is_name_byte(text[at - 1]) || text[at - 1] == b':')
            && text[..at].trim_ascii_end().last().is_none_or(|byte| !byte.is_ascii_alphanumeric())
    });
    starts.take(8).any(|at| {
        let word = &text[at..at + text[at..].iter().take_while(|&&byte| is_name_byte(byte)).count()];
        matches!(tools.resolve(word, true), Callee::Declared(_))
    })
}

/// A reader may break at a key, or just inside a brace, for the placeholder that follows.
pub fn breaks_at_placeholder(text: &[u8], at: usize, config: &Config) -> bool {
    let rest = text[at..].trim_ascii_start();
    let value = match rest {
        [b'"' | b'\'', ..] => memchr::memchr(b':', rest).map_or(rest, |colon| &rest[colon + 1..]),
        _ => rest,
    };
    let from_brace = text[..at].strip_suffix(b"{").map(|before| &text[before.len()..]);
    let unquoted = rest.strip_prefix(b"\"").or(rest.strip_prefix(b"{")).or(rest.strip_prefix(b"["));
    [Some(value.trim_ascii_start()), from_brace, unquoted].into_iter().flatten().any(|text| {
        let is_marker = matches!(config.grammar.markers.find(text, 0, true), Match::Yes(marker) if marker.roles.is_markup());
        starts_with_placeholder(text) && !is_marker
    })
}

/// `text` runs to the end of the line that holds `at`.
pub fn breaks_into_prose(text: &[u8], at: usize) -> bool {
    let rest = &text[at - usize::from(text[..at].ends_with(b" "))..];
    reads_as_prose(rest) && !rest.iter().any(|byte| b"{}<".contains(byte))
}

pub fn holds_only_placeholders(arguments: &[u8]) -> bool {
    // Few calls get past this, so few are parsed.
    let may_hold = |window: &[u8]| matches!(window, b"\".." | b"\"\xE2\x80" | [b'"', b'<' | b'{' | b'$', _]);
    arguments.len() < LOOKAHEAD
        && memchr::memchr_iter(b'"', arguments).any(|at| arguments.get(at..at + 3).is_some_and(may_hold))
        && serde_json::from_slice::<BTreeMap<String, String>>(arguments)
            .is_ok_and(|values| values.iter().all(|(key, value)| is_placeholder_value(key, value)))
}
