//! What [`classify`](super::classify) is told, and what it answers.

use super::consent::Dialogue;
use crate::config::Label;
use crate::cues::Doubt;
use crate::grammar::Match;
use crate::read::Reading;
use crate::scan::Input;
use crate::tail::LOOKBACK;
use crate::turn::DeadReason;
use crate::words::{
    ALTERNATIVES, ASKINGS, CHOICES, CONFIRMATIONS, GO_AHEADS, LATER, LATER_OPTIONS, PREDICATES, PROSPECTS,
    REMARKS, is_among, is_spaceless, leading_pair, leading_verb, leading_word,
};

/// What precedes the subject.
#[derive(Debug, Clone, Copy, Default)]
#[allow(clippy::struct_excessive_bools)]
pub struct Before {
    pub spot: Spot,
    /// A sentence began on this line and has not ended.
    pub in_sentence: bool,
    /// Quotation marks, a code span or `<code>` are open.
    pub in_quotation: bool,
    /// The line above is a heading or a title, or ends in a colon.
    pub is_introduced: bool,
    pub stance: Stance,
    pub opens_answer: bool,
    /// The answer opened with the model's own label.
    pub follows_own_label: bool,
    pub in_reasoning: bool,
    pub dialogue: Option<Dialogue>,
}

/// What the words that lead up to a call take it for. Each needs less than the one before to keep it text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stance {
    /// "Let me check" leads up to it, so an "or" after it offers no choice.
    Intended,
    #[default]
    Made,
    /// Words lead up to it that may only show it: "The log reads:". They are weighed with the prose after it.
    Doubtful(Doubt),
    /// "Like this:" does, as it may to a real call. It is text if any prose follows.
    Announced,
    /// It is code, an example, refused or offered.
    Shown,
}

impl Stance {
    /// Whether the call is an example, or the prose after it can show that it is.
    pub fn may_be_shown(self) -> bool {
        self > Self::Made
    }
}

/// What the subject touches on its left.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Spot {
    #[default]
    LineStart,
    /// A call, with at most whitespace between them.
    AfterCall,
    /// Text, or removed markup.
    Glued,
    /// A letter of a script without spaces, where a word would stand too.
    Unspaced,
    Spaced,
    /// A bracket or emphasis: `(`, `**`.
    Bracketed,
    /// An opening quotation mark or backtick.
    Cited,
}

impl Before {
    /// Whether the subject stands where a word of a sentence would.
    pub fn is_word(&self) -> bool {
        matches!(self.spot, Spot::Bracketed | Spot::Cited) || self.spot == Spot::Spaced && self.in_sentence
    }
}

/// Text that may be markup.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Call(Reading),
    Trailer(Trailer),
    /// A role label at the start of a line, with its turn.
    Turn(Label),
    /// A chat template's role header, with all that follows.
    Header {
        is_assistant: bool,
    },
    /// A user's label or header that stays text. Its use is to speak for the user.
    Voice,
}

/// A marker that is markup only if no prose follows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trailer {
    EndToken,
    /// A token that means nothing, and so is markup in mid-text too.
    Reserved,
    Closer,
    /// A think closer without an opener.
    ThinkCloser,
    /// An opener with nothing behind it.
    Opener,
    /// An opener and its closer with nothing between them. Prose often shows a pair of tags, but hardly one of tokens.
    EmptyPair {
        is_tokens: bool,
    },
}

/// What follows the subject.
#[derive(Debug, Clone, Copy, Default)]
#[allow(clippy::struct_excessive_bools)]
pub struct After {
    pub next: Next,
    /// Something that opened before the subject closes after it.
    pub enclosure: Option<Enclosure>,
    /// How broken markup ends.
    pub remainder: Remainder,
    /// Another token is glued to it, or starts the next line.
    pub has_neighbour: bool,
    /// The turns that follow have another label too.
    pub has_other_role: bool,
    /// The prose says what the call would do, and so may lead to a request for leave.
    pub is_prospect: bool,
    /// What the prose adds to the doubt of a [`Stance::Doubtful`].
    pub doubt: Doubt,
}

/// The first thing after the subject that is not a call, a closer, a trailer or a made-up turn.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Next {
    #[default]
    End,
    /// The end, at the token limit.
    Truncation,
    /// More markup than may be held.
    Loop,
    Header,
    Result,
    /// A frame, or the edge of a think block.
    Frame,
    /// A call that does not join the subject.
    Call,
    Prose,
    /// A lower-case word or a comma on the same line.
    RunOn,
    /// A verb whose subject it is: "... is the format".
    Predicate,
    /// A tag that is no marker.
    Xml,
    /// Words that show that the calls above were not made: "In this example".
    Remark,
    /// Words that leave them to the user: "Shall I go ahead?"
    Choice,
}

impl Next {
    /// What kind of prose `input` starts; `None` until that shows.
    pub fn of_prose(input: Input, starts_line: bool) -> Option<Self> {
        let (Input { text, last, .. }, (letter, _)) = (input, input.first_char()?);
        let may_be_verb = letter.is_lowercase() || is_spaceless(letter);
        Some(match text {
            [b'<'] if !last => return None,
            [b'<', b'/' | b'a'..=b'z' | b'A'..=b'Z', ..] => Self::Xml,
            _ if starts_line => Self::Prose,
            _ if may_be_verb
                && leading_word(PREDICATES, text, last)
                    .or_else(|| leading_verb(text, last))
                    .ready()?
                    .is_some() =>
            {
                Self::Predicate
            }
            _ if letter.is_lowercase() || ",，、".contains(letter) => Self::RunOn,
            _ => Self::Prose,
        })
    }

    pub fn is_prose(self) -> bool {
        matches!(self, Self::Prose | Self::RunOn | Self::Predicate | Self::Xml | Self::Remark | Self::Choice)
    }

    pub fn ends_turn(self) -> bool {
        matches!(self, Self::End | Self::Truncation | Self::Loop | Self::Header | Self::Result)
    }
}

/// What the prose after a call says of it, if it is a [`Next::Remark`] or a [`Next::Choice`].
pub fn remark(Input { text, last, .. }: Input) -> Match<Next> {
    let words = undecorated(text);
    let remark = leading_word(REMARKS, text, last).or_else(|| leading_word(REMARKS, words, last));
    let choice = || leading_word(CHOICES, words, last).or_else(|| asks_leave(words, last));
    remark.map(|_| Next::Remark).or_else(|| choice().map(|_| Next::Choice))
}

/// The length of the words with which `text` asks for leave, if it asks for no later step.
pub fn asks_leave(text: &[u8], last: bool) -> Match<usize> {
    leading_word(CONFIRMATIONS, text, last).or_else(|| leading_pair(ASKINGS, GO_AHEADS, text, last)).and_then(
        |length| {
            // A word may end in its own question mark.
            let rest = &text[length - 1..text.len().min(length + LOOKBACK)];
            match rest.iter().position(|byte| b"?.\n".contains(byte)) {
                None if !last && rest.len() <= LOOKBACK => Match::Partial,
                end => {
                    let is_later = rest[..end.unwrap_or(rest.len())]
                        .split(|byte| !byte.is_ascii_alphabetic())
                        .any(|word| is_among(LATER, word));
                    (!is_later).then_some(length).into()
                }
            }
        },
    )
}

/// Whether the prose after a call says what it would do; `None` until that shows.
pub fn is_prospect(input: Input) -> Option<bool> {
    Some(leading_word(PROSPECTS, undecorated(input.text), input.last).ready()?.is_some())
}

/// Whether the prose after a call leads to another in its place; `None` until that shows.
pub fn offers_alternative(input: Input) -> Option<bool> {
    let text = undecorated(input.text);
    // "O" is an article in Portuguese.
    Some(
        leading_word(ALTERNATIVES, text, input.last)
            .or_else(|| leading_word(LATER_OPTIONS, text, input.last))
            .ready()?
            .is_some_and(|length| &text[..length] != b"O"),
    )
}

pub fn undecorated(text: &[u8]) -> &[u8] {
    &text[text.iter().take(8).take_while(|byte| b"*_#-,( ".contains(byte)).count()..]
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Enclosure {
    Quotation,
    /// Brackets, emphasis, a choice of calls or the sentence itself, none of which hand the words to someone else.
    Sentence,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remainder {
    #[default]
    Open,
    /// It ends in a closing bracket.
    Bracket,
    Closer,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// It is the markup that it looks like.
    Use,
    /// It is text.
    Mention,
    /// It is text, and starts a dialogue that is.
    Dialogue,
    /// It is a call that cannot run.
    Broken(DeadReason),
}
