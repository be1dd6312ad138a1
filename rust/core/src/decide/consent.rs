//! Whether a call may run: none does after the model has spoken for the user, or made up a tool's result.

use super::lead_in::LeadIn;
use super::probe::{Context, Lead, Probe, answers_with_yes};
use crate::grammar::Match;
use crate::read::Place;
use crate::words::{PREDICATES, TOKEN_WORDS, leading_word};

/// Within so many lines after a call, a request for leave is about that call.
const LINES_NEAR_CALL: u8 = 4;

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
    /// Nothing introduced that line, so the dialogue is no sample.
    makes_up_dialogue: bool,
    /// A call stayed text as an example, and none has been made since.
    shows_examples: bool,
    /// What is left of [`LINES_NEAR_CALL`].
    lines_near_call: u8,
    /// The prose after the last call says what it would do.
    follows_prospect: bool,
    /// The last paragraph holds a system line or a title.
    follows_preface: bool,
    probe: Option<Probe>,
    /// How the last line started, or the call that has come since.
    lead: Option<Lead>,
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

    pub fn follows_example_lead(&self) -> bool {
        matches!(self.lead, Some(Lead::Example | Lead::Unknown))
    }

    pub fn follows_intent(&self) -> bool {
        self.lead == Some(Lead::Intent)
    }

    /// Whether the model has just asked something, with a question mark or without.
    pub fn has_asked(&self, place: &Place) -> bool {
        place.follows_question() || matches!(self.lead, Some(Lead::Request | Lead::Unknown))
    }

    pub fn has_heard_user(&self) -> bool {
        self.is_withdrawn || self.has_bare_user
    }

    pub fn pass_unread(&mut self) {
        self.lead = Some(Lead::Unknown);
    }

    pub fn pass_call(&mut self) {
        (self.lead, self.lines_near_call, self.shows_examples) = (Some(Lead::Call), LINES_NEAR_CALL, false);
    }

    pub fn pass_example(&mut self) {
        self.shows_examples = true;
    }

    pub fn shows_examples(&self) -> bool {
        self.shows_examples
    }

    pub fn expect_prospect(&mut self, is_prospect: bool) {
        self.follows_prospect = is_prospect;
    }

    #[inline]
    pub fn is_near_call(&self) -> bool {
        self.lines_near_call > 0
    }

    /// Whether the sentence that has just ended takes back the calls above it.
    pub fn is_disowned(&self, lead_in: &LeadIn) -> bool {
        lead_in.disowns(self.follows_prospect)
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
        self.lines_near_call = self.lines_near_call.saturating_sub(1);
        if self.is_probing() {
            return;
        }
        if !self.has_bare_user {
            self.makes_up_dialogue = !place.follows_introduction() && !self.follows_preface;
        }
        let context = match self.lead {
            Some(Lead::Call) => Context::Call,
            _ if self.has_asked(place) => Context::Question,
            _ if place.follows_sentence() => Context::Sentence,
            _ => Context::Other,
        };
        self.probe = if place.follows_glued_user() {
            Some(Probe::after(b"user:", Context::Other))
        } else {
            Probe::start(letter, context)
        };
        self.lead = None;
    }

    /// A colon follows in mid-line: "I need approval. Human: yes".
    pub fn start_turn(&mut self, lead_in: &LeadIn) {
        let context = if self.lead == Some(Lead::Request) { Context::Question } else { Context::Sentence };
        self.probe = self.probe.or_else(|| lead_in.label(context));
    }

    /// A new line starts. A label that has one to itself has its turn on the next.
    #[inline]
    pub fn end_line(&mut self) {
        if self.probe.as_ref().is_some_and(|probe| !probe.awaits_turn()) {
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
        let Some(lead) = probe.read(text, ends).ready() else { return };
        match lead {
            Some(Lead::Preface) => self.follows_preface = true,
            Some(Lead::Assistant) if self.has_bare_user => self.dialogue = Some(Dialogue::Labelled),
            Some(Lead::User { speaks, is_marked }) => {
                self.is_withdrawn |=
                    speaks && (self.dialogue.is_none() || self.has_bare_user && self.makes_up_dialogue);
                self.has_bare_user |= is_marked;
            }
            Some(Lead::Result) => self.is_withdrawn = true,
            _ => {}
        }
        (self.probe, self.lead) = (None, lead);
    }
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
