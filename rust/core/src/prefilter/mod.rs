//! Spares the engine most of a whole text: the part that is plainly prose, found at memory speed.
//!
//! It may find markup where there is none, but never misses any. That rests on this: all markup holds a marker with a
//! bracket, or a user's opener or label; or it starts a line.

mod anchors;
mod ending;
mod fences;
mod thoughts;
mod traces;

use std::sync::Arc;

use anchors::{Anchors, Block, Runs};
use ending::read_ending;
use fearless_simd::prelude::*;
use fences::Fences;
use memchr::{memmem, memrchr};
use thoughts::{opens_with_thoughts, read_thoughts};
use traces::may_stop_calls;

use crate::config::Config;
use crate::decide::{Cursor, Meaning, Token, is_attempt, token};
use crate::grammar::{LONGEST_VENDOR, Match};
use crate::read::{Naming, Place, Progress};
use crate::scan::{Input, is_space, skip_space};
use crate::stream::Stream;

/// Up to this length, the engine is as quick as looking at a bracket twice.
const SHORT: usize = 512;
/// Within so many bytes, most JSON has shown that it is no call.
const FIRST_KEYS: usize = 128;
/// The bytes that a marker in mid-line starts with. The last leads `◁`.
const BRACKETS: [u8; 3] = [b'<', b'[', 0xE2];

/// A whole text in which the engine may find something.
pub struct Suspect<'t> {
    config: &'t Arc<Config>,
    text: &'t [u8],
    /// Where its first marker or call may start.
    markup: usize,
    fences: Option<Fences<'t>>,
    /// The prose before `markup` is known to leave no trace.
    is_traceless: bool,
}

impl<'t> Suspect<'t> {
    /// `None` if the engine would leave `text` as it is.
    pub(crate) fn find(config: &'t Arc<Config>, text: &'t [u8]) -> Option<Self> {
        if config.options.starts_in_reasoning {
            return Some(Self { config, text, markup: 0, fences: None, is_traceless: false });
        }
        let (mut fences, mut has_quoted) = (None, false);
        let markup = first_markup(config, text, |at| {
            let is_quoted = fences.get_or_insert_with(|| Fences::new(text)).quote(at);
            has_quoted |= is_quoted;
            !is_quoted
        });
        // What looks like a fence may stand in the string of a call that has lost its opener.
        if has_quoted && may_stop_calls(config, text, markup.unwrap_or(text.len()), fences.as_mut()?) {
            return Some(Self { config, text, markup: 0, fences: None, is_traceless: false });
        }
        Some(Self { config, text, markup: markup?, fences, is_traceless: has_quoted })
    }

    /// Has a new stream read the text as one block, without most of its prose. The clean text is the returned number
    /// of its bytes, and then what the stream has [shown](Stream::shown). `None` if all of it must be read.
    pub fn skim(mut self, new_stream: impl FnOnce() -> Stream) -> Option<(usize, Stream)> {
        let Self { config, text, markup, .. } = self;
        if text.len() >= SHORT && opens_with_thoughts(config, text) {
            let mut stream = new_stream();
            return read_thoughts(config, &mut stream, text).map(|()| (0, stream));
        }
        let (fences, mut stream) = (self.fences.as_mut()?, new_stream());
        let kept = read_ending(&mut stream, text, markup, fences)?;
        let is_sure =
            !stream.has_calls() || self.is_traceless || !may_stop_calls(config, text, markup, fences);
        is_sure.then_some((kept, stream))
    }
}

fn first_markup(config: &Config, text: &[u8], counts: impl FnMut(usize) -> bool) -> Option<usize> {
    let (text, start) = (text.trim_ascii_end(), skip_space(text, 0));
    let opening = text.get(start..)?;
    if *opening.first()? == b'<' && text.len() < SHORT
        || text_length(config, &Cursor::default(), opening, FIRST_KEYS).is_none()
    {
        return Some(start);
    }
    next_markup(config, text, counts)
}

/// Like [`first_markup`], where `text` does not open the answer.
fn next_markup(config: &Config, text: &[u8], mut counts: impl FnMut(usize) -> bool) -> Option<usize> {
    let look = |at| markup_at(config, text, at).filter(|&at| counts(at));
    let mut first = anchors::find(text, config.sieve(), Starts::default(), look);
    let mut lower = |positions: &mut dyn Iterator<Item = usize>| {
        first =
            positions.take_while(|&at| first.is_none_or(|first| at < first)).find(|&at| counts(at)).or(first);
    };
    for label in config.options.role_labels.iter().filter(|label| !label.starts_with('[')) {
        lower(&mut memmem::find_iter(text, label));
    }
    for opener in &config.grammar.custom_openers {
        lower(&mut opener.find_iter(text));
    }
    first
}

/// Brackets, the first byte of each line, and the separator in a tag that a vendor may have renamed: `<acme:`.
/// What the sieve does not know is always looked at.
#[derive(Default)]
struct Starts {
    indents: Runs,
    tags: Runs,
}

impl Anchors for Starts {
    #[allow(clippy::inline_always, reason = "only inlined code is compiled for the processor at hand")]
    #[inline(always)]
    fn in_block<S: Simd>(&mut self, block: Block<S>) -> (u64, u64) {
        if !(block.any_of(BRACKETS) | block.any_of(*b"\n")).any_true()
            && !self.indents.is_open
            && !self.tags.is_open
        {
            return (0, 0);
        }
        let (blanks, tags) = (block.blanks().to_bitmask(), block.any_of(*b"<").to_bitmask());
        let lines = self.indents.ends(blanks, block.any_of(*b"\n").to_bitmask());
        let possible = lines | block.any_of(BRACKETS).to_bitmask();
        if tags == 0 && !self.tags.is_open {
            return (possible, 0);
        }
        let separators = block.any_of(*b":_|").to_bitmask();
        let names = !(blanks | separators | block.any_of(*b">").to_bitmask());
        // The next block may start with a space.
        let spaced = tags & (blanks >> 1 | 1 << 63);
        (possible, self.tags.ends(names, tags) & separators | spaced)
    }
}

#[inline(never)]
fn markup_at(config: &Config, text: &[u8], at: usize) -> Option<usize> {
    let (before, rest) = text.split_at(at);
    if matches!(rest[0], b':' | b'_' | b'|') {
        let from = at.saturating_sub(LONGEST_VENDOR + "</".len());
        let tag = memrchr(b'<', &before[from..]).map(|offset| from + offset);
        if let tag @ Some(_) = tag.filter(|&tag| is_marker(config, text, tag)) {
            return tag;
        }
    }
    if before.ends_with(b"]") && is_marker(config, text, at - 1) {
        return Some(at - 1);
    }
    let is_bracketed =
        BRACKETS.contains(&rest[0]) && (is_marker(config, text, at) || config.label(rest, true) != Match::No);
    (is_bracketed || starts_line(before) && is_line_form(config, rest)).then_some(at)
}

/// Whether `line` starts with markup that begins with a word. JSON there is a call only before a closing marker.
fn is_line_form(config: &Config, line: &[u8]) -> bool {
    let name = line.strip_prefix(b"<").unwrap_or(line);
    (config.tools.may_start(name) || is_marker(config, line, 0)) && {
        let input = Input { text: line, last: true, truncated: false };
        let token = token(config, &Cursor::after_text(Place::after_text()), input);
        !matches!(token, Match::No | Match::Yes(Token::Marker(_, Meaning::Text)))
    }
}

fn line_start(text: &[u8], at: usize) -> usize {
    memrchr(b'\n', &text[..at]).map_or(0, |newline| newline + 1)
}

/// Where the last line starts that is not blank.
fn last_line(text: &[u8]) -> Option<usize> {
    Some(line_start(text, text.trim_ascii_end().len().checked_sub(1)?))
}

fn starts_line(before: &[u8]) -> bool {
    before.iter().rev().take_while(|&&byte| is_space(byte)).any(|&byte| byte == b'\n')
}

fn is_marker(config: &Config, text: &[u8], at: usize) -> bool {
    let markers = &config.grammar.markers;
    markers.may_match(&text[at..])
        && match markers.find(text, at, false) {
            Match::Yes(marker) => marker.roles.is_markup(),
            Match::Partial => true,
            Match::No => false,
        }
}

/// How much of `text`, which starts a line, is read as a call before it turns out to be none. `None` if it may be
/// markup, or if that does not show within `limit` bytes.
fn text_length(config: &Config, cursor: &Cursor, text: &[u8], limit: usize) -> Option<usize> {
    let (input, _) = Input { text, last: true, truncated: false }.within(limit);
    match token(config, cursor, input).ready()? {
        None | Some(Token::Marker(_, Meaning::Text)) => Some(0),
        Some(Token::Call(mut reader)) => {
            let progress =
                Progress { room: config.options.max_call_bytes, is_word: false, in_reasoning: false };
            let attempt = reader.read(input, config, progress)?;
            let is_text =
                attempt.reading.naming != Naming::Declared && !is_attempt(&cursor.before(), attempt.reading);
            is_text.then_some(attempt.end)
        }
        Some(_) => None,
    }
}
