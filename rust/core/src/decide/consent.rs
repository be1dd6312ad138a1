//! Whether a call may run: none does after the model has spoken for the user, or made up a tool's result.

use crate::grammar::Match;
use crate::read::Place;
use crate::words::{AFFIRMATIONS, ASSISTANTS, PREDICATES, PREFACES, TOKEN_WORDS, USERS, leading_word};

/// Enough for a bare label, its decoration and the first word of its turn.
const PROBE_BYTES: usize = 40;

#[derive(Debug, Clone, Copy, Default)]
#[allow(clippy::struct_excessive_bools)]
pub struct Consent {
    is_withdrawn: bool,
    dialogue: Option<Dialogue>,
    /// One role label stayed, so later ones do.
    keeps_turns: bool,
    /// Likewise, role headers.
    keeps_headers: bool,
    opens_with_own_label: bool,
    has_removed_user_turn: bool,
    /// A line started with a bare `User:`, so that `Assistant:` makes a dialogue.
    has_bare_user: bool,
    /// The last paragraph holds a system line or a title.
    follows_preface: bool,
    probe: Option<Probe>,
}

/// A conversation that the model shows. Its calls are examples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialogue {
    Labelled,
    /// A chat template, whose open turn may have paragraphs of its own.
    Template {
        in_turn: bool,
    },
}

impl Dialogue {
    pub fn is_template(self) -> bool {
        matches!(self, Self::Template { .. })
    }
}

#[derive(Debug, Clone, Copy)]
enum Role {
    User,
    Assistant,
    Preface,
}

/// The start of a line that may be a bare label. It has been shown already: such a label always stays.
#[derive(Debug, Clone, Copy)]
struct Probe {
    bytes: [u8; PROBE_BYTES],
    length: u8,
    answers_question: bool,
}

impl Probe {
    fn line(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }
}

impl Consent {
    pub fn is_given(&self) -> bool {
        !self.is_withdrawn
    }

    pub fn withdraw(&mut self) {
        self.is_withdrawn = true;
    }

    pub fn dialogue(&self) -> Option<Dialogue> {
        self.dialogue
    }

    pub fn keeps_turns(&self) -> bool {
        self.keeps_turns
    }

    pub fn keeps_headers(&self) -> bool {
        self.keeps_headers
    }

    pub fn opens_with_own_label(&self) -> bool {
        self.opens_with_own_label
    }

    pub fn has_removed_user_turn(&self) -> bool {
        self.has_removed_user_turn
    }

    pub fn follows_preface(&self) -> bool {
        self.follows_preface
    }

    /// The text so far was reasoning, where the model may well quote the user.
    pub fn forget_drafts(&mut self) {
        if !self.has_removed_user_turn {
            *self = Self::default();
        }
    }

    pub fn keep_turns(&mut self) {
        self.keeps_turns = true;
    }

    pub fn open_with_own_label(&mut self) {
        self.opens_with_own_label = true;
    }

    pub fn remove_user_turn(&mut self) {
        (self.is_withdrawn, self.has_removed_user_turn) = (true, true);
    }

    pub fn enter(&mut self, dialogue: Dialogue) {
        self.dialogue = Some(dialogue);
        self.keeps_turns |= !dialogue.is_template();
        self.keeps_headers |= dialogue.is_template();
    }

    /// A line of plain text starts with `letter`, or goes on with it after a question mark.
    #[inline]
    pub fn start_line(&mut self, letter: char, place: &Place) {
        if place.starts_paragraph() {
            self.follows_preface = false;
            // After an empty label, this is its turn.
            let is_own = letter.is_alphabetic() && !place.follows_introduction();
            self.dialogue.take_if(|dialogue| is_own && *dialogue != Dialogue::Template { in_turn: true });
        }
        let answers_question = place.follows_question();
        let may_be_label = answers_question
            || matches!(letter, 'U' | 'u' | 'H' | 'S' | 'T' | '[')
            || self.has_bare_user
            || place.follows_introduction();
        if may_be_label && !self.is_probing() {
            self.probe = Some(Probe { bytes: [0; PROBE_BYTES], length: 0, answers_question });
        }
    }

    /// A new line starts. A label that has one to itself has its turn on the next.
    #[inline]
    pub fn end_line(&mut self) {
        if self
            .probe
            .is_some_and(|probe| !matches!(bare_label(probe.line(), true), Match::Yes((Role::User, []))))
        {
            self.probe(b"", true);
        }
    }

    #[inline]
    pub fn is_probing(&self) -> bool {
        self.probe.is_some()
    }

    /// Reads text that stays. `ends` says that the line can hold no more of a label.
    #[inline]
    pub fn probe(&mut self, text: &[u8], ends: bool) {
        if self.is_probing() {
            self.read_probe(text, ends);
        }
    }

    fn read_probe(&mut self, text: &[u8], ends: bool) {
        let Some(probe) = &mut self.probe else { return };
        // The first piece of a line comes with the line breaks before it.
        let text = if probe.length == 0 { text.trim_ascii_start() } else { text };
        let room = &mut probe.bytes[probe.length.into()..];
        let length = room.len().min(text.len());
        room[..length].copy_from_slice(&text[..length]);
        probe.length += u8::try_from(length).expect("a probe is short");
        let probe = *probe;
        let line = probe.line();
        let last = ends || line.len() == PROBE_BYTES;
        let with_answer = |(role, turn)| match answers_with_yes(turn, last) {
            Match::Partial => Match::Partial,
            answer => Match::Yes((role, turn, answer != Match::No)),
        };
        match bare_label(line, last).and_then(with_answer) {
            Match::Partial => return,
            Match::Yes((Role::Preface, ..)) => self.follows_preface = true,
            Match::Yes((Role::Assistant, ..)) => {
                if self.has_bare_user {
                    self.dialogue = Some(Dialogue::Labelled);
                }
            }
            Match::Yes((_, turn, is_yes)) => {
                // "user accounts are locked" is a label only where it answers a question.
                let is_marked = !line[..line.len() - turn.len()].ends_with(b"user");
                self.is_withdrawn |= self.dialogue.is_none()
                    && (probe.answers_question || is_yes && !turn.trim_ascii_start().starts_with(b"OK"));
                self.has_bare_user |= is_marked;
            }
            Match::No => {}
        }
        self.probe = None;
    }
}

/// Who speaks in a line such as `User: hi`, `**Human:** hi`, `[User]` or `user hi`, and the rest of the line.
fn bare_label(line: &[u8], last: bool) -> Match<(Role, &[u8])> {
    let skip = |text: &[u8], marks: &[u8]| text.iter().take_while(|byte| marks.contains(byte)).count();
    let text = &line[skip(line, b"*_#[(< ")..];
    let among = |words, role| leading_word(words, text, last).map(|length| (role, length));
    among(USERS, Role::User)
        .or_else(|| among(ASSISTANTS, Role::Assistant))
        .or_else(|| among(PREFACES, Role::Preface))
        .and_then(|(role, length)| {
            let rest = &text[length..];
            match &rest[skip(rest, b"*_ ")..] {
                [] | [b']' | 0xEF] | [0xEF, 0xBC] if !last => Match::Partial,
                [b']', b'(' | b'[', ..] => Match::No,
                [b']', b':', turn @ ..]
                | [b':' | b']' | b'>' | b'\r' | b'\n', turn @ ..]
                | [0xEF, 0xBC, 0x9A, turn @ ..]
                | turn @ [] => Match::Yes((role, turn)),
                _ => (&text[..length] == b"user").then_some((role, rest)).into(),
            }
        })
}

/// Whether the `turn` after a label starts with a word of consent.
pub fn answers_with_yes(turn: &[u8], last: bool) -> Match<usize> {
    let start = turn.iter().take(PROBE_BYTES).take_while(|byte| b" \t\r\n\"'*_".contains(byte)).count();
    leading_word(AFFIRMATIONS, &turn[start..], last)
}

/// Whether the `text` after a user's token shows that a sentence is about the token: `**<|user|>**`, "[INST] tags".
pub fn is_talked_about(text: &[u8], is_word: bool, last: bool) -> Match<usize> {
    match text {
        [] if !last => Match::Partial,
        [b' ', ..] if is_word => match answers_with_yes(text, last) {
            Match::Yes(_) => Match::No,
            Match::Partial => Match::Partial,
            Match::No => Match::Yes(1),
        },
        [b' ', word @ ..] => {
            leading_word(TOKEN_WORDS, word, last).or_else(|| leading_word(PREDICATES, word, last))
        }
        [b'*' | b'_' | b')' | b',' | b'.' | b';' | b'/', ..] => Match::Yes(1),
        _ => Match::No,
    }
}
