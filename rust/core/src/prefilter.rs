//! Proves most whole texts free of markup at memory speed, without tracking lines or quoting.
//!
//! It may say "maybe" of any text, but never "no" of one that the engine would change. All markup has a
//! bracket on its first line, except for labels and for markers at the very start or end.

use memchr::{memchr3_iter, memmem, memrchr};

use crate::grammar::{GRAMMAR, Match};
use crate::hygiene::Config;
use crate::scan::skip_space;

pub fn may_hold_markup(config: &Config, text: &[u8]) -> bool {
    let text = text.trim_ascii();
    if config.options.starts_in_reasoning || matches!(text.first(), Some(b'`' | b'[')) {
        return true;
    }
    let line_before =
        |from: usize, at: usize| memrchr(b'\n', &text[from..at]).map(|offset| from + offset + 1);
    let mut previous = 0;
    for at in memchr3_iter(b'<', b'[', b'{', text) {
        let start = if at > 0 && text[at - 1..].starts_with(b"]<") { at - 1 } else { at };
        if is_marker(text, at) || start != at && is_marker(text, start) {
            return true;
        }
        if line_before(previous, at).is_some_and(|line| starts_markup(config, text, line)) {
            return true;
        }
        previous = at;
    }
    let mut bracketless = config.options.role_labels.iter().filter(|label| !label.starts_with(['<', '[']));
    starts_markup(config, text, 0)
        || line_before(text.len().saturating_sub(64), text.len())
            .is_some_and(|line| starts_markup(config, text, line))
        || bracketless.any(|label| memmem::find(text, label.trim().as_bytes()).is_some())
}

fn is_marker(text: &[u8], at: usize) -> bool {
    let found = GRAMMAR.markers.find(text, at, true);
    matches!(found, Match::Yes(marker) if marker.roles.is_control() || marker.roles.dialects() != 0)
}

fn starts_markup(config: &Config, text: &[u8], line: usize) -> bool {
    let at = skip_space(text, line);
    match &text[at..] {
        [] => false,
        [b'{', ..] | [b'"', b'{', ..] => true,
        [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [b'{' | b']', ..]) => true,
        rest => {
            is_marker(text, at)
                || config.tools.may_start(rest)
                || config.options.role_labels.iter().any(|label| rest.starts_with(label.as_bytes()))
        }
    }
}
