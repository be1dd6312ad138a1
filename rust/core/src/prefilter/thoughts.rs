//! Reads a whole text that opens with a think block, and passes over the reasoning and a plain answer.
//!
//! The block's own closer ends it wherever it stands, unless a fence or a mark right before it quotes it. All
//! quoting ends with the block, so reasoning without markup leaves nothing to the answer.

use memchr::memchr_iter;

use super::fences::Fences;
use super::{first_markup, line_start, next_markup};
use crate::config::Config;
use crate::grammar::{Flag, Marker, is_bracket};
use crate::read::Place;
use crate::scan::skip_space;
use crate::stream::Stream;

/// Of the reasoning and of the answer, the engine reads so much and a word.
const OPENING: usize = 32;

pub fn opens_with_thoughts(config: &Config, text: &[u8]) -> bool {
    config.options.starts_in_reasoning
        || marker_at(config, text, skip_space(text, 0)).is_some_and(|marker| marker.roles.opens_think != 0)
}

/// Has a new `stream` read `text` as one block. `None` if it takes the engine from the start.
pub fn read_thoughts(config: &Config, stream: &mut Stream, text: &[u8]) -> Option<()> {
    let start = opening_length(text)?;
    let at = start + next_markup(config, &text[start..], |_| true)?;
    let closer = marker_at(config, text, at).filter(|closer| !closer.roles.is(Flag::ThinkMessage))?;
    let (thoughts, answer) = (text[start..at].trim_ascii_end(), &text[closer.end..]);
    let line = line_start(text, at);
    let may_be_quoted = Place::ends_in_mark(&text[..at])
        || Fences::has_run(&text[line..at])
        || Fences::new(text).place(line, at)?.in_fence();
    (is_bracket(text[at]) && !may_be_quoted).then_some(())?;
    stream.read_on(&text[..start]);
    stream.awaits(&closer).then_some(())?;
    stream.pass_unread(thoughts)?;

    let mut read = start + thoughts.len();
    if first_markup(config, answer, |_| true).is_some() {
        // After `<s>`, `</s>` is no end token.
        let opens_pair = |at| marker_at(config, text, start + at).is_some_and(|tag| tag.roles.closed_by != 0);
        (!memchr_iter(b'<', thoughts).any(opens_pair)).then_some(())?;
    } else if let Some(length) = opening_length(answer) {
        stream.read_on(&text[read..closer.end + length]);
        read = stream.pass_unread(&answer[length..]).map_or(closer.end + length, |()| text.len());
    }
    stream.read_last(&text[read..], false);
    Some(())
}

/// Up to the space after a word, or a letter outside ASCII: there, little is ever held.
fn opening_length(text: &[u8]) -> Option<usize> {
    let ends_word = |bytes: &[u8]| matches!(bytes, [b'a'..=b'z', b' ', _] | [_, 0x80..0xC0, 0xC0..=0xFF]);
    Some(OPENING + text.get(OPENING..)?.windows(3).position(ends_word)? + 2)
}

fn marker_at<'g>(config: &'g Config, text: &[u8], at: usize) -> Option<Marker<'g>> {
    config.grammar.markers.find(text, at, true).ready()?
}
