//! Reads how a line starts: with a bare label, a request, or the words that lead to an example.
//!
//! The line has been shown already, so it always stays. While a probe reads, no delta passes unread; its first few
//! letters end most.

use crate::grammar::Match;
use crate::scan::starts_char;
use crate::tail::LOOKBACK;
use crate::words::{
    ACTORS, AFFIRMATIONS, ANSWERS, ASSISTANTS, DEEDS, EXAMPLE_LEADS, EXAMPLE_TITLES, FIELD_NAMES, FULL_STOPS,
    INTENTS, PLEASANTRIES, PREFACES, REPLIES, REQUESTS, RESULTS, USERS, WordSieve, ends_in, ends_sentence,
    leading_pair, leading_word, trim_end,
};

/// Enough for a bare label, its decoration and the first word of its turn.
const PROBE_BYTES: usize = 40;
/// What may stand before the first word. The last byte leads an emoji.
pub const DECORATION: [u8; 9] = *b"*_#[(<- \xF0";
/// The words with which a line can speak for the user.
pub const SPEECH: [&[&str]; 2] = [USERS, ANSWERS];
static LEADS: WordSieve = WordSieve::new(&[
    USERS,
    ASSISTANTS,
    PREFACES,
    ANSWERS,
    REQUESTS,
    RESULTS,
    ACTORS,
    PLEASANTRIES,
    EXAMPLE_LEADS,
    EXAMPLE_TITLES,
]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lead {
    User {
        /// It is the user's turn, and no field such as `User: postgres`.
        speaks: bool,
        /// Its label is more than the word "user".
        is_marked: bool,
    },
    Assistant,
    /// A system line or a title.
    Preface,
    /// It asks without a question mark.
    Request,
    /// It is one unfinished sentence that starts with "For example" or the like.
    Example,
    /// It says that the model now acts: "Let me check".
    Intent,
    /// It was not read, and may have been a request or an example.
    Unknown,
    Call,
    /// A result's label, right after a call.
    Result,
}

/// What the line follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Context {
    Question,
    /// A line with an end mark, so that this is no list of fields yet.
    Sentence,
    Call,
    /// The words that lead to an example. The probe then holds only the last bytes of the line.
    Example,
    Other,
}

#[derive(Debug, Clone, Copy)]
pub struct Probe {
    bytes: [u8; PROBE_BYTES],
    length: u8,
    context: Context,
}

impl Probe {
    /// `None` if no lead starts with `letter`.
    #[inline]
    pub fn start(letter: char, context: Context) -> Option<Self> {
        // The choices of a question are no answer to it: "- User: read only".
        let context = if letter == '-' && context != Context::Call { Context::Other } else { context };
        (letter.is_alphabetic() || DECORATION.contains(&letter.encode_utf8(&mut [0; 4]).as_bytes()[0]))
            .then_some(Self { bytes: [0; PROBE_BYTES], length: 0, context })
    }

    /// The line goes on from a `label` that was no line's start.
    pub fn after(label: &[u8], context: Context) -> Self {
        let mut probe = Self { bytes: [0; PROBE_BYTES], length: 0, context };
        probe.take(label);
        probe
    }

    /// How a whole `sentence` starts.
    pub fn lead_of(sentence: &[u8]) -> Option<Lead> {
        Self::after(b"", Context::Other).read(sentence, true).ready()?
    }

    /// Keeps `text`, and returns what there is no room for.
    #[inline]
    fn take<'t>(&mut self, text: &'t [u8]) -> &'t [u8] {
        let text = if self.length == 0 { from_first_word(text) } else { text };
        let overflow = text.get(PROBE_BYTES - usize::from(self.length)..).unwrap_or_default();
        for (slot, &byte) in self.bytes[self.length.into()..].iter_mut().zip(text) {
            (*slot, self.length) = (byte, self.length + 1);
        }
        overflow
    }

    /// The line so far, from its first word on.
    fn words(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    /// Whether the line is a user's label alone.
    pub fn awaits_turn(&self) -> bool {
        matches!(label(USERS, self.words(), true), Match::Yes((_, [])))
    }

    /// Takes more of the line. `ends` says that no more will come.
    pub fn read(&mut self, text: &[u8], ends: bool) -> Match<Lead> {
        if self.context == Context::Example {
            return self.follow_example(text, ends);
        }
        let overflow = self.take(text);
        if !LEADS.passes(self.words()) {
            return Match::No;
        }
        if self.words().len() < WordSieve::DEPTH && !ends {
            return Match::Partial;
        }
        let last = ends || self.words().len() == PROBE_BYTES;
        let among = |words, lead| leading_word(words, self.words(), last).map(|_| lead);
        let answer = Lead::User { speaks: self.context == Context::Question, is_marked: false };
        among(ANSWERS, answer)
            .or_else(|| self.user(last))
            .or_else(|| self.assistant(last))
            .or_else(|| label(PREFACES, self.words(), last).map(|_| Lead::Preface))
            .or_else(|| {
                if self.context == Context::Call {
                    label(RESULTS, self.words(), last).map(|_| Lead::Result)
                } else {
                    Match::No
                }
            })
            .or_else(|| among(REQUESTS, Lead::Request))
            .or_else(|| leading_pair(ACTORS, DEEDS, self.words(), last).map(|_| Lead::Intent))
            .or_else(|| self.example(overflow, ends, last))
    }

    fn user(&self, last: bool) -> Match<Lead> {
        label(USERS, self.words(), last).and_then(|(name, turn)| {
            let written = &self.words()[..self.words().len() - turn.len()];
            let is_field = is_field_name(name);
            // "Client" alone on its line is a heading.
            let is_marked =
                if is_field { written.trim_ascii_end() != name } else { !written.ends_with(b"user") };
            let is_status = turn.trim_ascii_start().starts_with(b"OK");
            let speech = match self.context {
                Context::Sentence if is_field && is_status => Match::No,
                Context::Question | Context::Sentence if is_field => answers_with_yes(turn, last),
                _ if is_field => Match::No,
                Context::Question => Match::Yes(0),
                Context::Sentence if name.eq_ignore_ascii_case(b"human") => Match::Yes(0),
                Context::Sentence if is_marked => {
                    answers_with_yes(turn, last).or_else(|| starts_with(REPLIES, turn, last))
                }
                _ if is_status => Match::No,
                _ => answers_with_yes(turn, last),
            };
            match speech {
                Match::Partial => Match::Partial,
                speech => Match::Yes(Lead::User { speaks: speech != Match::No, is_marked }),
            }
        })
    }

    fn assistant(&self, last: bool) -> Match<Lead> {
        label(ASSISTANTS, self.words(), last).and_then(|(name, turn)| {
            let turn = skip(turn, |byte| b"*_ ".contains(byte)).trim_ascii();
            let may_be_field = is_field_name(name);
            let is_value = turn.split(|&byte| byte == b' ').nth(2).is_none()
                && !matches!(turn, [.., b'.' | b'!' | b'?']);
            match () {
                () if may_be_field && !last => Match::Partial,
                () if may_be_field && is_value && !turn.is_empty() => Match::No,
                () => Match::Yes(Lead::Assistant),
            }
        })
    }

    /// `overflow` is what the probe had no room for.
    fn example(&mut self, overflow: &[u8], ends: bool, last: bool) -> Match<Lead> {
        let (bytes, length) = (self.bytes, self.length.into());
        let words = &bytes[..length];
        let title = || {
            leading_word(EXAMPLE_TITLES, words, last).and_then(|title| {
                match trim_end(&words[title..], "*_:： \r0123456789") {
                    [] | [.., 0xEF] | [.., 0xEF, 0xBC] if !last => Match::Partial,
                    [] => Match::Yes(Lead::Example),
                    _ => Match::No,
                }
            })
        };
        let lead = leading_word(EXAMPLE_LEADS, words, last)
            .or_else(|| leading_pair(PLEASANTRIES, EXAMPLE_LEADS, words, last));
        if lead == Match::No {
            return title();
        }
        lead.and_then(|lead| {
            *self = Self { bytes: [0; PROBE_BYTES], length: 0, context: Context::Example };
            self.follow_example(&[&words[lead..], overflow].concat(), ends)
        })
    }

    /// In "For example, it fails. Let me see:" the example is over.
    fn follow_example(&mut self, text: &[u8], ends: bool) -> Match<Lead> {
        let recent = self.bytes.first_chunk_mut::<8>().expect("a probe is longer");
        for &byte in text {
            recent.rotate_left(1);
            recent[7] = byte;
            if ends_in(INTENTS, *recent) || ends_in(FULL_STOPS, *recent) && ends_sentence(recent) {
                return Match::No;
            }
        }
        if ends { Match::Yes(Lead::Example) } else { Match::Partial }
    }
}

/// The first piece of a line comes with the line breaks before it.
fn from_first_word(text: &[u8]) -> &[u8] {
    skip(text, |byte| byte.is_ascii_whitespace() || DECORATION.contains(byte) || !starts_char(*byte))
}

/// Whether `sentence` is a user's name and no more.
pub fn is_user_label(sentence: &[u8]) -> bool {
    matches!(label(USERS, from_first_word(sentence), true), Match::Yes((_, [])))
}

/// Whether `text` starts with a user's name that a colon or the end of the line follows.
pub fn starts_with_label(text: &[u8]) -> bool {
    let text = &text[..text.len().min(LOOKBACK)];
    matches!(label(USERS, text, true), Match::Yes((name, turn))
        if turn.is_empty() || name.len() + turn.len() < text.len())
}

fn is_field_name(name: &[u8]) -> bool {
    leading_word(FIELD_NAMES, name, true) != Match::No
}

fn skip(text: &[u8], is_skipped: impl Fn(&u8) -> bool) -> &[u8] {
    &text[text.iter().take_while(|byte| is_skipped(byte)).count()..]
}

/// The name and the turn of a line such as `User: hi`, `Human:** hi`, `User]` or `user hi`.
fn label<'t>(names: &[&str], line: &'t [u8], last: bool) -> Match<(&'t [u8], &'t [u8])> {
    leading_word(names, line, last).and_then(|length| {
        let (name, rest) = line.split_at(length);
        let is_passed = |byte: &u8| b"*_ ".contains(byte);
        let mut mark = skip(rest, is_passed);
        // "User (Bob): yes"
        if let [b'(', aside @ ..] = mark {
            match memchr::memchr2(b')', b'\n', aside) {
                Some(end) if aside[end] == b')' => mark = skip(&aside[end + 1..], is_passed),
                None if !last => return Match::Partial,
                _ => {}
            }
        }
        match mark {
            [] | [b']' | b'>' | 0xEF] | [0xEF, 0xBC] if !last => Match::Partial,
            [b']', b'(' | b'[', ..] => Match::No,
            [b']' | b'>', b':', turn @ ..]
            | [b':' | b']' | b'>' | b'\r' | b'\n', turn @ ..]
            | [0xEF, 0xBC, 0x9A, turn @ ..]
            | turn @ [] => Match::Yes((name, turn)),
            // "user-defined"
            [b'-', ..] if rest[0] == b'-' => Match::No,
            _ => (name == b"user").then_some((name, rest)).into(),
        }
    })
}

/// Whether the `turn` after a label starts with a word of consent.
pub fn answers_with_yes(turn: &[u8], last: bool) -> Match<usize> {
    starts_with(AFFIRMATIONS, turn, last)
}

fn starts_with(words: &[&str], turn: &[u8], last: bool) -> Match<usize> {
    let start = turn.iter().take(PROBE_BYTES).take_while(|byte| b" \t\r\n\"'*_".contains(byte)).count();
    leading_word(words, &turn[start..], last)
}
