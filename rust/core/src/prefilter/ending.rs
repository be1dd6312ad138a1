//! Reads a whole text that is prose and then only calls or end tokens, from the last line of the prose on.
//!
//! The engine starts there with what the [fences](Fences) say, and takes all else about the prose to be as bad for
//! markup as it can be. If it still finds nothing but whole calls and end tokens, and the prose has left no
//! [trace](super::traces), it would have found the same from the start.

use std::ops::Range;

use super::fences::Fences;
use super::last_line;
use super::traces::{QUESTION_MARKS, may_end_in_string, may_open_span_on_markup};
use crate::read::Place;
use crate::scan::{LOOKAHEAD, starts_char};
use crate::stream::{Shown, Stream};

/// On less prose, the engine is as quick.
const LEAST_SKIPPED: usize = 32;
/// Of a line that is longer, only the two ends are read.
const LONGEST_LINE: usize = 2_000;
/// After each piece of this size, the engine is stopped if prose has followed the markup.
const PIECE: usize = 1 << 14;

/// Has a new `stream` read `text`, and returns how much of that stays. `None` if it takes the engine from the start.
/// The calls count only if the prose has left no trace.
pub fn read_ending(stream: &mut Stream, text: &[u8], markup: usize, fences: &mut Fences) -> Option<usize> {
    let prose = text[..markup].trim_ascii_end();
    let line = last_line(prose)?;
    let middle = middle_of_line(prose, line);
    // Whether a mark opens or closes is not known, so none may touch markup. A fence's are known.
    let is_touched = (may_open_span_on_markup(&text[line..=markup]) || Place::ends_in_mark(&text[..markup]))
        && !is_bare_fence(prose[line..].trim_ascii_start());
    if line < LEAST_SKIPPED && middle.is_none() || is_touched || may_end_in_string(prose) {
        return None;
    }
    stream.skip(&text[..line], fences.place(line, markup)?);
    if let Some(middle) = &middle {
        stream.feed(&text[line..middle.start]);
        stream.feed(b" x ");
        (stream.held() == 0).then_some(())?;
    }
    let kept = read_rest(stream, text, middle.as_ref().map_or(line, |middle| middle.end), markup)?;

    // After a question mark, a line starts anew.
    let hides_question =
        |middle| memchr::memchr2(QUESTION_MARKS[0], QUESTION_MARKS[1], &text[middle]).is_some();
    let is_sure = kept >= prose.len()
        && stream.has_only_ending()
        && !(stream.has_calls() && middle.is_some_and(hides_question));
    is_sure.then_some(kept)
}

fn is_bare_fence(line: &[u8]) -> bool {
    Fences::has_run(line) && line.iter().all(|&byte| byte == line[0])
}

/// What is not read of the last `line` of `prose`. Its first letter shows what kind of line it is.
fn middle_of_line(prose: &[u8], line: usize) -> Option<Range<usize>> {
    let letter = line + prose[line..].iter().position(u8::is_ascii_alphabetic)?;
    let char_start = |at: usize| prose[..=at].iter().rposition(|&byte| starts_char(byte)).unwrap_or(0);
    (prose.len() - letter > LONGEST_LINE)
        .then(|| char_start(letter + LOOKAHEAD)..char_start(prose.len() - LOOKAHEAD))
}

/// Reads `text` from `read` on. `None` as soon as anything from `markup` on is shown.
fn read_rest(stream: &mut Stream, text: &[u8], mut read: usize, markup: usize) -> Option<usize> {
    let mut kept = read;
    let mut keep = |shown: &[u8]| text[kept..markup].starts_with(shown).then(|| kept += shown.len());
    while let Some(piece) = text[read..].get(..PIECE) {
        keep(match stream.feed(piece) {
            Shown::Unchanged => piece,
            Shown::Changed(shown) => shown,
        })?;
        read += PIECE;
    }
    keep(stream.end_block_with(&text[read..], false))?;
    stream.forget_shown();
    Some(kept)
}
