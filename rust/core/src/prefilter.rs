//! Proves most whole texts free of markup at memory speed, without tracking lines or quoting.
//!
//! It may say "maybe" of any text, but never "no" of one that the engine would change. It rests on this: all
//! markup holds a marker with an ASCII bracket, or a user's opener or label; or it starts the first line, or ends the
//! last; or it starts a line shortly before a `{` or `[`.

use memchr::{memchr3, memmem, memrchr};

use crate::config::Config;
use crate::grammar::Match;
use crate::scan::{Hits, Stops, any_of, is_blank, skip_space};

/// Up to this length, the engine is as quick as looking at a bracket twice.
const SHORT: usize = 512;
/// Over how many lines a head and the start of its body may spread.
const HEAD_LINES: usize = 3;
/// No marker without an ASCII bracket is longer.
const LONGEST_UNBRACKETED: usize = 16;

pub fn may_hold_markup(config: &Config, text: &[u8]) -> bool {
    let text = text.trim_ascii();
    if config.options.starts_in_reasoning
        || text.len() < SHORT && text.starts_with(b"<")
        || opens_as_call(config, text)
    {
        return true;
    }
    let mut hits = Hits::new(text, |bytes| any_of(bytes, *b"<[{"));
    let (mut from, mut judged) = (0, 0);
    // A search crosses the stretches without a bracket, and blocks serve those with many.
    while let Some(at) =
        hits.next_in_block(from).or_else(|| hits.next_from(from + memchr3(b'<', b'[', b'{', &text[from..])?))
    {
        from = at + 1;
        if text[at] != b'<' {
            if follows_head(config, text, judged, at) {
                return true;
            }
            judged = at;
        } else if text[..at].last().is_none_or(|&byte| byte <= b' ') && config.tools.may_start(&text[from..])
        {
            return true;
        }
        if is_marker(config, text, at) || at > 0 && text[at - 1] == b']' && is_marker(config, text, at - 1) {
            return true;
        }
    }
    let mut labels = config.options.role_labels.iter().filter(|label| !label.starts_with('['));
    let mut last_bytes = text.len().saturating_sub(LONGEST_UNBRACKETED)..text.len();
    starts_markup(config, text, 0)
        || follows_head(config, text, 0, text.len())
        || last_bytes
            .any(|at| config.classes.contains(Stops::MARKER, text[at]) && is_marker(config, text, at))
        || labels.any(|label| memmem::find(text, label.as_bytes()).is_some())
        || config.grammar.custom_openers.iter().any(|opener| opener.find(text).is_some())
}

/// Whether the whole text may be a call without a marker.
fn opens_as_call(config: &Config, text: &[u8]) -> bool {
    config.reads_markerless() && matches!(text.first(), Some(b'`' | b'[' | b'{'))
}

#[allow(clippy::inline_always, reason = "it runs for every bracket, and mostly ends at the sieve")]
#[inline(always)]
fn is_marker(config: &Config, text: &[u8], at: usize) -> bool {
    config.grammar.markers.may_match(&text[at..]) && is_markup(config, text, at)
}

#[inline(never)]
fn is_markup(config: &Config, text: &[u8], at: usize) -> bool {
    match config.grammar.markers.find(text, at, false) {
        Match::Yes(marker) => marker.roles.is_markup(),
        Match::Partial => true,
        Match::No => false,
    }
}

/// Whether markup may start one of the last lines that begin in `text[from..end]`.
fn follows_head(config: &Config, text: &[u8], from: usize, mut end: usize) -> bool {
    let mut lines = 0;
    while let Some(offset) = memrchr(b'\n', &text[from..end]) {
        let line = from + offset + 1;
        let is_empty = is_blank(&text[line..end]);
        if (lines == 0 || !is_empty) && starts_markup(config, text, line) {
            return true;
        }
        // A head holds at most one word on a line of its own.
        lines += usize::from(!is_empty || lines == 0);
        if lines == HEAD_LINES || text[line..end].trim_ascii().contains(&b' ') {
            break;
        }
        end = line - 1;
    }
    false
}

fn starts_markup(config: &Config, text: &[u8], line: usize) -> bool {
    let at = skip_space(text, line);
    let rest = &text[at..];
    !rest.is_empty()
        && (is_marker(config, text, at)
            || config.tools.may_start(rest)
            || config.label(rest, true) != Match::No)
}
