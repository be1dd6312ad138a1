//! What the engine remembers between two deltas.

use super::budget::Budget;
use super::lookahead::Lookahead;
use super::writer::Writer;
use crate::config::Config;
use crate::decide::{Cursor, Next, Subject, Trailer};
use crate::grammar::{BlockSet, Marker};
use crate::options::Reasoning;
use crate::read::{Attempt, CallReader, Place, Remains};
use crate::scan::Stops;
use crate::turn::DeadReason;

#[derive(Debug)]
pub struct State {
    pub(super) mode: Mode,
    pub(super) cursor: Cursor,
    pub(super) budget: Budget,
    pub(super) writer: Writer,
    /// How much whitespace is held in front of the cursor, because markup may follow it.
    pub(super) gap: usize,
    /// How many bytes are left of the markup that the last lookahead passed, and what follows that.
    pub(super) passed: u32,
    pub(super) after_passed: Next,
    /// An opener or an empty pair was removed, and no call has followed.
    pub(super) empty_markup: Option<Trailer>,
}

/// What the engine is in the middle of.
#[derive(Debug)]
pub(super) enum Mode {
    Prose,
    // These hold text.
    /// The text ends in a call's head.
    Head,
    Call(Box<CallReader>),
    /// A subject's verdict waits for what follows it.
    Case(Box<(Case, Lookahead)>),
    /// Reasoning without its tokens waits for its end, which is not before this position.
    StrippedThink(usize),
    // These drop text as it comes.
    /// The rest of a broken call.
    Remains(Box<Remains>),
    /// A made-up result, in one of these blocks.
    Result(BlockSet),
    /// All that follows a role header.
    MadeUp,
}

/// A subject at the cursor.
#[derive(Debug)]
pub(super) struct Case {
    pub subject: Subject,
    pub length: usize,
    pub attempt: Option<Attempt>,
}

impl Case {
    pub fn new(subject: Subject, length: usize) -> Self {
        Self { subject, length, attempt: None }
    }
}

/// Where a delta goes that holds nothing for the engine to decide.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    Text,
    Reasoning,
    Argument,
    /// Every delta goes to the engine.
    None,
}

impl State {
    pub fn new(config: &Config) -> Self {
        let (options, mut writer) = (&config.options, Writer::default());
        writer.to_reasoning = options.starts_in_reasoning && options.reasoning == Reasoning::Split;
        Self {
            mode: Mode::Prose,
            cursor: if options.starts_in_reasoning { Cursor::in_reasoning() } else { Cursor::default() },
            budget: Budget::new(options.max_call_bytes),
            writer,
            gap: 0,
            passed: 0,
            after_passed: Next::End,
            empty_markup: None,
        }
    }

    /// Where the next delta goes if it holds none of the returned stops. `window` is what is held.
    #[inline]
    pub fn lane(&self, window: &[u8]) -> (Lane, Stops) {
        match &self.mode {
            Mode::Prose if window.is_empty() && self.cursor.follows_text() => {
                (if self.writer.to_reasoning { Lane::Reasoning } else { Lane::Text }, self.stops())
            }
            Mode::Head => (Lane::Argument, Stops::HEAD),
            Mode::Call(reader) => (Lane::Argument, reader.stops(&window[self.gap..])),
            Mode::Case(case) => (Lane::Argument, case.1.stops(&window[self.gap..])),
            _ => (Lane::None, Stops::EVERY_BYTE),
        }
    }

    #[inline]
    pub fn stops(&self) -> Stops {
        if self.cursor.consent.is_probing() { Stops::EVERY_BYTE } else { self.cursor.place.stops() }
    }

    #[inline]
    pub fn recent(&self) -> u64 {
        self.cursor.place.recent()
    }

    /// Passes over a delta of prose, if it holds none of its lane's `stops`.
    #[allow(clippy::inline_always, reason = "a call costs as much as this does")]
    #[inline(always)]
    pub fn pass(&mut self, config: &Config, stops: Stops, delta: &[u8]) -> bool {
        self.cursor.place.pass(&config.classes, stops, delta)
    }

    /// Passes over the start of a delta of prose that needs no decision, and returns its length.
    #[inline]
    pub fn skim(&mut self, config: &Config, delta: &[u8]) -> usize {
        let length = self.cursor.skim(config, delta);
        self.cursor.consent.probe(&delta[..length], false);
        length
    }

    /// The call that is being held in `window`: its tool, once known, and its size.
    pub fn pending<'a>(&'a self, config: &'a Config, window: &[u8]) -> Option<(Option<&'a str>, usize)> {
        let size = window.len() - self.gap;
        let of_reader = |reader: &'a CallReader, size| {
            (!reader.is_doubtful()).then(|| (reader.tool(&config.tools), size))
        };
        match &self.mode {
            Mode::Head => Some((None, size)),
            Mode::Call(reader) => of_reader(reader, size),
            Mode::Case(case) => match (case.1.reader(), &case.0.attempt) {
                (Some((reader, start)), _) => of_reader(reader, size - start),
                (None, Some(attempt)) => {
                    Some((attempt.calls.last().map(|call| call.name.as_str()), attempt.end))
                }
                (None, None) => None,
            },
            _ => None,
        }
    }

    /// The server took the reasoning out itself. That counts only before any text.
    pub fn leave_reasoning(&mut self, config: &Config) {
        if config.options.starts_in_reasoning
            && self.cursor.channel.in_reasoning()
            && self.cursor.follows_nothing()
        {
            (self.cursor, self.writer) = (Cursor::default(), Writer::default());
        }
    }

    pub fn skip_to(&mut self, place: Place) {
        self.cursor = Cursor::after_text(place);
        self.cursor.doubt_all();
    }

    pub fn awaits(&self, closer: &Marker) -> bool {
        let cursor = &self.cursor;
        cursor.channel.is_own_closer(closer) && cursor.refutation().is_none() && !cursor.section.is_foreign()
    }

    /// Unread prose has led to the middle of a line, outside all quoting and markup.
    pub fn forget_place(&mut self) {
        self.cursor.restart();
        self.cursor.place.step('a', b"a");
        self.cursor.pass_text();
    }

    pub fn has_heard_user(&self) -> bool {
        self.cursor.consent.has_heard_user()
    }

    pub fn has_removed_user_turn(&self) -> bool {
        self.cursor.consent.has_removed_user_turn()
    }

    pub fn has_consent(&self) -> bool {
        self.cursor.consent.is_given()
    }

    pub fn withdraw_consent(&mut self) {
        self.cursor.consent.withdraw();
    }

    /// Why a turn that ends here is dead, if markup without a call makes it so.
    pub fn empty_fault(&self, has_calls: bool) -> Option<DeadReason> {
        match self.empty_markup? {
            Trailer::Opener => Some(DeadReason::Truncated),
            _ => (!has_calls && !self.writer.wrote_text()).then_some(DeadReason::Malformed),
        }
    }
}
