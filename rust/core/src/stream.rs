//! Feeds the engine: keeps the undecided end of the text, and lets plain deltas bypass it.

use std::sync::Arc;

use crate::engine::{Engine, Input, Lane};
use crate::hygiene::Config;
use crate::scan::Stops;
use crate::turn::Turn;

/// How much of an argument may pile up unread, so that no single delta pays for a long one.
const MOST_UNREAD: usize = 1024;
const FIRST_CAPACITY: usize = 32;
/// A buffer that grew past this is given back once it is empty.
const MOST_IDLE_CAPACITY: usize = 4096;

/// What is safe to show for one delta.
#[derive(Debug, PartialEq, Eq)]
pub enum Shown<'a> {
    /// The delta itself.
    Unchanged,
    Changed(&'a [u8]),
}

/// The call that a stream is holding.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pending {
    pub name: Option<String>,
    pub size: usize,
}

/// One turn, read delta by delta. Every split of a text gives the same result.
#[derive(Debug)]
pub struct Stream {
    engine: Engine,
    /// The text from the first undecided byte on.
    window: Vec<u8>,
    /// Where a delta without any of `stops` goes.
    lane: Lane,
    stops: Stops,
    read_by: usize,
}

impl Stream {
    pub(crate) fn new(config: Arc<Config>) -> Self {
        Self {
            engine: Engine::new(config),
            window: Vec::new(),
            lane: Lane::Text,
            stops: Stops::EVERY_BYTE,
            read_by: 0,
        }
    }

    #[allow(clippy::inline_always, reason = "a call costs as much as the lanes do")]
    #[inline(always)]
    pub fn feed(&mut self, delta: &[u8]) -> Shown<'_> {
        match self.lane {
            Lane::Text if self.engine.pass(self.stops, delta) => return Shown::Unchanged,
            Lane::Reasoning if self.engine.pass(self.stops, delta) => {
                self.engine.output.reasoning.extend_from_slice(delta);
            }
            Lane::Argument
                if self.window.len() + delta.len() < self.read_by && self.stops.pass(delta, &mut 0) =>
            {
                self.window.extend_from_slice(delta);
            }
            _ => return self.feed_engine(delta),
        }
        Shown::Changed(b"")
    }

    #[inline(never)]
    fn feed_engine(&mut self, delta: &[u8]) -> Shown<'_> {
        self.forget_shown();
        self.read(delta, false, false);
        (self.lane, self.stops) = self.engine.lane(&self.window);
        self.read_by = self.window.len() + MOST_UNREAD;
        let shown = &self.engine.output.text;
        if shown == delta { Shown::Unchanged } else { Shown::Changed(shown) }
    }

    pub(crate) fn with(mut self, quotations: Arc<dyn crate::Quotations>) -> Self {
        self.engine.quotations = Some(quotations);
        self
    }

    /// A run of text ends. Settles all that is held, and returns the last text.
    pub fn end_block(&mut self, truncated: bool) -> &[u8] {
        self.forget_shown();
        self.read(b"", true, truncated);
        self.engine.end_block(truncated);
        (self.lane, self.stops) = (Lane::Text, Stops::EVERY_BYTE);
        &self.engine.output.text
    }

    /// The server took the reasoning out itself, so the text does not start inside it.
    pub fn leave_reasoning(&mut self) {
        if self.window.is_empty() {
            self.engine.leave_reasoning();
        }
    }

    pub fn has_removed_user_turn(&self) -> bool {
        self.engine.output.report.has_removed_turn
    }

    /// The whole, declared calls so far.
    pub fn calls(&self) -> &[crate::Call] {
        &self.engine.output.report.calls
    }

    pub fn has_calls(&self) -> bool {
        !self.engine.output.report.calls.is_empty()
    }

    pub fn pending(&self) -> Option<Pending> {
        matches!(self.lane, Lane::Argument).then_some(Pending { name: None, size: self.window.len() })
    }

    /// How many bytes wait for a decision.
    pub fn held(&self) -> usize {
        self.window.len() + self.engine.held()
    }

    /// The reasoning since the last take.
    pub fn take_reasoning(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.engine.output.reasoning)
    }

    /// Ends the turn. `truncated` says that the token limit cut it off. The turn's text and reasoning are
    /// what was not handed out yet.
    pub fn finish(self, truncated: bool) -> Turn {
        self.finish_with(b"", truncated)
    }

    pub(crate) fn finish_with(mut self, delta: &[u8], truncated: bool) -> Turn {
        self.forget_shown();
        self.read(delta, true, truncated);
        self.engine.finish(truncated)
    }

    fn forget_shown(&mut self) {
        self.engine.output.text.clear();
        release_if_idle(&mut self.engine.output.text);
    }

    fn read(&mut self, delta: &[u8], last: bool, truncated: bool) {
        if self.window.is_empty() {
            let decided = self.engine.read(Input { text: delta, last, truncated });
            if decided < delta.len() {
                self.window.reserve(FIRST_CAPACITY);
                self.window.extend_from_slice(&delta[decided..]);
            }
        } else {
            self.window.extend_from_slice(delta);
            let decided = self.engine.read(Input { text: &self.window, last, truncated });
            self.window.drain(..decided);
            release_if_idle(&mut self.window);
        }
    }
}

fn release_if_idle(buffer: &mut Vec<u8>) {
    if buffer.capacity() > MOST_IDLE_CAPACITY && buffer.is_empty() {
        *buffer = Vec::new();
    }
}
