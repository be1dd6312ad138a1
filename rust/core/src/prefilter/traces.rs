//! What else than a fence prose can leave behind that stops a later call: an open JSON string, the user's words,
//! and JSON that is still being read as a call.
//!
//! Open quotation marks are no trace. They count only if prose follows that closes them.

use std::sync::{Arc, LazyLock};

use fearless_simd::prelude::*;
use memchr::{memchr, memchr_iter};

use super::anchors::{self, Anchors, Block, Runs};
use super::fences::Fences;
use super::{last_line, line_start, starts_line, text_length};
use crate::config::Config;
use crate::decide::{Cursor, DECORATION, SPEECH, starts_with_label};
use crate::grammar::{Match, Sieve};
use crate::read::{CODE_INDENT, Place};
use crate::scan::{HOLD_LIMIT, is_space, skip_space, starts_char};
use crate::stream::Stream;
use crate::words::leading_word;

/// The last bytes of `?`, and of `？` and `؟`.
pub const QUESTION_MARKS: [u8; 2] = [b'?', 0x9F];
/// How much of a line shows whether the user speaks in it.
const FIRST_WORDS: usize = 128;

static SPEECH_SIEVE: LazyLock<Sieve> = LazyLock::new(|| Sieve::new(SPEECH.into_iter().flatten()));

/// Whether the strings of `prose` may be JSON's, and one may be open at its end.
pub fn may_end_in_string(prose: &[u8]) -> bool {
    if !Place::may_open_json(prose) {
        return false;
    }
    let toggles = |stretch| memchr_iter(b'"', stretch).count() % 2 == 1;
    let (mut in_string, mut from) = (false, 0);
    while let Some(length) = memchr(b'\\', &prose[from..]) {
        in_string ^= toggles(&prose[from..from + length]);
        // Outside a string, it escapes nothing.
        if !in_string {
            return true;
        }
        from = prose.len().min(from + length + 2);
    }
    in_string ^ toggles(&prose[from..])
}

/// Such a span quotes the rest of its line, unless its backtick closes an earlier span.
pub fn may_open_span_on_markup(text: &[u8]) -> bool {
    memchr_iter(b'`', text).any(|at| text.get(at + 1).is_some_and(|next| b"<[]{".contains(next)))
}

/// Whether `text[..markup]`, which is prose, may keep a call after it from running.
pub fn may_stop_calls(config: &Arc<Config>, text: &[u8], markup: usize, fences: &mut Fences) -> bool {
    let prose = &text[..markup];
    let mut read = 0;
    let mut runs_into_markup = |at: usize, cursor: &Cursor| {
        if at >= read {
            read = text_length(config, cursor, &text[at..], HOLD_LIMIT).map_or(markup, |length| at + length);
        }
        read >= markup
    };
    if runs_into_markup(skip_space(text, 0), &Cursor::default()) {
        return true;
    }
    // Without a limit, a line of many questions would be read again and again.
    let (cursor, mut budget) = (Cursor::after_text(Place::after_text()), prose.len() / 2 + HOLD_LIMIT);
    let stops = |at: usize| {
        let stops = if is_indented(&prose[..at]) {
            false
        } else if matches!(prose[at], b'{' | b'[') {
            let is_object = prose[at] == b'{' || prose[at + 1..].trim_ascii_start().starts_with(b"{");
            is_object && starts_line(&prose[..at]) && !fences.quote(at) && runs_into_markup(at, &cursor)
        } else {
            SPEECH.iter().any(|words| leading_word(words, &prose[at..], true) != Match::No)
                && (leads(&prose[..at]) || starts_with_label(&prose[at..]))
                && !fences.quote(at)
                && may_speak(config, prose, at, &mut budget)
        };
        stops.then_some(())
    };
    anchors::find(
        prose,
        &SPEECH_SIEVE,
        Leads { words: Runs { is_open: true }, indents: Runs::default() },
        stops,
    )
    .is_some()
}

/// The first word of each line and each sentence, and a bracket of JSON that starts a line.
struct Leads {
    words: Runs,
    indents: Runs,
}

impl Anchors for Leads {
    #[allow(clippy::inline_always, reason = "only inlined code is compiled for the processor at hand")]
    #[inline(always)]
    fn in_block<S: Simd>(&mut self, block: Block<S>) -> (u64, u64) {
        let breaks = block.any_of(*b"\n.!") | block.any_of(QUESTION_MARKS) | block.continuations();
        if !breaks.any_true() && !self.words.is_open {
            return (0, 0);
        }
        let passed = breaks | block.blanks() | block.any_of(DECORATION);
        let (breaks, spaces) = (breaks.to_bitmask(), block.any_of(*b" ").to_bitmask());
        let lines = self.indents.ends(block.blanks().to_bitmask(), block.any_of(*b"\n").to_bitmask());
        // Most of what an indent quotes is ruled out here.
        let quoted = lines & spaces << 1 & spaces << 2 & spaces << 3 & spaces << 4;
        let json = lines & !quoted & block.any_of(*b"{[").to_bitmask();
        (self.words.ends(passed.to_bitmask(), breaks) & block.letters().to_bitmask(), json)
    }
}

/// Whether `before` ends in the indent that quotes a line.
fn is_indented(before: &[u8]) -> bool {
    before.ends_with(&[b' '; CODE_INDENT as usize])
        && starts_line(before)
        && !before.trim_ascii_end().is_empty()
}

/// Whether the word after `before` is the first of its line, or follows a question mark.
fn leads(before: &[u8]) -> bool {
    let starts_anew = |byte: u8| byte == b'\n' || QUESTION_MARKS.contains(&byte);
    let is_passed = |byte: u8| byte <= b' ' || DECORATION.contains(&byte) || !starts_char(byte);
    before.iter().copied().rfind(|&byte| starts_anew(byte) || !is_passed(byte)).is_none_or(starts_anew)
}

/// Has the engine read the word at `at`, with the line above it.
fn may_speak(config: &Arc<Config>, prose: &[u8], at: usize, budget: &mut usize) -> bool {
    let line = line_start(prose, at);
    let Some(above) = last_line(&prose[..line]) else { return true };
    // The turn of a label may stand on a later line.
    let turn = skip_space(
        prose,
        at + prose[at..].iter().take(FIRST_WORDS).take_while(|&&byte| !is_space(byte)).count(),
    );
    let excerpt = &prose[above..prose.len().min(turn + FIRST_WORDS)];
    *budget = budget.saturating_sub(excerpt.len());
    if *budget == 0 || Fences::has_run(&prose[above..at]) || may_open_span_on_markup(excerpt) {
        return true;
    }
    let mut stream = Stream::new(Arc::clone(config), None);
    stream.skip(&prose[..above], Place::after_text());
    stream.feed(excerpt);
    stream.end_block(false);
    stream.has_heard_user()
}
