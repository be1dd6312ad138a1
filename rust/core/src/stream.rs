//! Feeds the engine: holds the undecided end of the text, and lets plain deltas bypass it.

use std::sync::Arc;

use crate::collector::Collector;
use crate::config::Config;
use crate::engine::{Engine, Lane, State};
use crate::event::{Event, Sink};
use crate::grammar::Marker;
use crate::options::Quotations;
use crate::read::Place;
use crate::scan::{Input, Stops};
use crate::tail::{Tail, WORD};
use crate::turn::{Call, Turn};

/// How much of an argument may pile up unread, so that no single delta pays for a long one.
const MOST_UNREAD: u16 = 1024;
const FIRST_CAPACITY: usize = 24;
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
    config: Arc<Config>,
    quotations: Option<Arc<dyn Quotations>>,
    state: State,
    collector: Collector,
    /// All that is held: the text from the first undecided byte on.
    window: Vec<u8>,
    /// What came before that.
    tail: Tail,
    /// Where a delta without any of `stops` goes.
    lane: Lane,
    stops: Stops,
    /// How many bytes of the window the engine has not seen.
    unread: u16,
}

impl Stream {
    pub(crate) fn new(config: Arc<Config>, quotations: Option<Arc<dyn Quotations>>) -> Self {
        Self {
            state: State::new(&config),
            collector: Collector::default(),
            config,
            quotations,
            window: Vec::new(),
            tail: Tail::default(),
            lane: Lane::None,
            stops: Stops::EVERY_BYTE,
            unread: 0,
        }
    }

    /// Starts at a line in mid-answer, after `prose` that it does not read.
    pub(crate) fn skip(&mut self, prose: &[u8], place: Place) {
        self.tail.push(prose);
        self.state.skip_to(place);
    }

    /// Whether it is in reasoning that `closer` would end, and past all markup in that.
    pub(crate) fn awaits(&self, closer: &Marker) -> bool {
        self.state.awaits(closer)
    }

    /// Shows `prose` that holds no markup, and goes on in mid-line as if nothing were open. `None` unless text was the
    /// last thing shown, with nothing held after it.
    pub(crate) fn pass_unread(&mut self, prose: &[u8]) -> Option<()> {
        match self.lane {
            Lane::Text => self.collector.add_text(prose),
            Lane::Reasoning => self.collector.reasoning().extend_from_slice(prose),
            Lane::Argument | Lane::None => return None,
        }
        self.tail.push(prose);
        self.state.forget_place();
        Some(())
    }

    /// Like [`Self::feed`], but adds to what is [shown](Self::shown).
    pub(crate) fn read_on(&mut self, delta: &[u8]) {
        self.read(delta, false, false);
    }

    /// Likewise, for the end of a block.
    pub(crate) fn read_last(&mut self, delta: &[u8], truncated: bool) {
        self.read(delta, true, truncated);
    }

    /// The text of the last step that was not [`Shown::Unchanged`].
    pub fn shown(&self) -> &[u8] {
        &self.collector.text
    }

    /// Whether it has found nothing but whole calls and end tokens.
    pub(crate) fn has_only_ending(&self) -> bool {
        self.collector.has_only_ending() && self.state.empty_fault(self.has_calls()).is_none()
    }

    /// Whether a line has spoken for the user, or may have started a dialogue.
    pub(crate) fn has_heard_user(&self) -> bool {
        self.state.has_heard_user()
    }

    #[allow(clippy::inline_always, reason = "a call costs as much as the lanes do")]
    #[inline(always)]
    pub fn feed(&mut self, delta: &[u8]) -> Shown<'_> {
        // A longer delta is skimmed at once, and not read twice if it holds a stop.
        if self.lane == Lane::Text && delta.len() <= WORD && self.state.pass(&self.config, self.stops, delta)
        {
            self.tail.push_known(delta, self.state.recent());
            return Shown::Unchanged;
        }
        self.feed_held(delta)
    }

    /// The lanes that show nothing.
    #[inline(never)]
    fn feed_held(&mut self, delta: &[u8]) -> Shown<'_> {
        if self.lane == Lane::Argument
            && delta.len() < usize::from(MOST_UNREAD - self.unread)
            && self.config.classes.pass(self.stops, delta, &mut 0)
        {
            self.unread += u16::try_from(delta.len()).unwrap_or_default();
            self.window.extend_from_slice(delta);
        } else if self.lane == Lane::Reasoning && self.state.pass(&self.config, self.stops, delta) {
            self.tail.push_known(delta, self.state.recent());
            self.collector.reasoning().extend_from_slice(delta);
        } else {
            return self.feed_engine(delta);
        }
        Shown::Changed(b"")
    }

    #[inline(never)]
    fn feed_engine(&mut self, delta: &[u8]) -> Shown<'_> {
        // Most of these deltas hold only a bracket or a quotation mark.
        let mut plain = 0;
        if self.lane == Lane::Text {
            plain = self.state.skim(&self.config, delta);
            self.tail.push_known(&delta[..plain], self.state.recent());
            if plain == delta.len() {
                self.stops = self.state.stops();
                return Shown::Unchanged;
            }
        }
        self.forget_shown();
        self.collector.add_text(&delta[..plain]);
        self.read(&delta[plain..], false, false);
        if self.collector.text != delta {
            return Shown::Changed(&self.collector.text);
        }
        self.release_shown();
        Shown::Unchanged
    }

    /// A run of text ends, because another kind of block follows. Settles all that is held, and returns the last
    /// text. Consent, calls and faults carry on.
    pub fn end_block(&mut self, truncated: bool) -> &[u8] {
        self.end_block_with(b"", truncated)
    }

    pub(crate) fn end_block_with(&mut self, delta: &[u8], truncated: bool) -> &[u8] {
        self.forget_shown();
        self.read_last(delta, truncated);
        self.shown()
    }

    /// The server took the reasoning out itself, so the text does not start inside it.
    pub fn leave_reasoning(&mut self) {
        if self.window.is_empty() {
            self.state.leave_reasoning(&self.config);
        }
    }

    /// Whether the model made up a user's turn, and that was removed.
    pub fn has_removed_user_turn(&self) -> bool {
        self.state.has_removed_user_turn()
    }

    /// False once the model has spoken for the user, after which no call is rescued.
    pub fn has_consent(&self) -> bool {
        self.state.has_consent()
    }

    /// For a stream that goes on with a turn which had lost it.
    pub fn withdraw_consent(&mut self) {
        self.state.withdraw_consent();
    }

    /// The whole, declared calls so far.
    pub fn calls(&self) -> &[Call] {
        self.collector.calls()
    }

    pub fn has_calls(&self) -> bool {
        !self.calls().is_empty()
    }

    pub fn pending(&self) -> Option<Pending> {
        let (name, size) = self.state.pending(&self.config, &self.window)?;
        Some(Pending { name: name.map(Into::into), size })
    }

    /// Whether [`Self::pending`] has a call.
    pub fn holds_call(&self) -> bool {
        self.state.pending(&self.config, &self.window).is_some()
    }

    /// How many bytes wait for a decision: at most [`most_held`](crate::most_held).
    pub fn held(&self) -> usize {
        self.window.len()
    }

    /// The reasoning that nobody has taken, for a caller that reuses its buffer.
    #[inline]
    pub fn reasoning_mut(&mut self) -> Option<&mut Vec<u8>> {
        self.collector.untaken_reasoning()
    }

    /// The reasoning since the last take.
    pub fn take_reasoning(&mut self) -> Vec<u8> {
        self.reasoning_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Gives back the buffer that the last delta's text was shown in, for a caller that keeps many idle streams.
    #[inline]
    pub fn release_shown(&mut self) {
        if self.collector.text.capacity() > 0 {
            self.collector.text = Vec::new();
        }
    }

    /// Ends the turn. `truncated` says that the token limit cut it off. The turn's text and reasoning are
    /// what was not handed out yet.
    pub fn finish(self, truncated: bool) -> Turn {
        self.finish_with(b"", truncated)
    }

    pub(crate) fn finish_with(mut self, delta: &[u8], truncated: bool) -> Turn {
        self.end_block_with(delta, truncated);
        self.into_turn(truncated)
    }

    /// The turn of a stream whose block has ended, with the text that was [shown](Self::shown) last.
    pub(crate) fn into_turn(mut self, truncated: bool) -> Turn {
        if let Some(reason) = self.state.empty_fault(self.has_calls()) {
            self.collector.emit(Event::Fault(reason));
        }
        self.collector.finish(truncated)
    }

    pub(crate) fn forget_shown(&mut self) {
        self.collector.text.clear();
        release_if_idle(&mut self.collector.text);
    }

    fn read(&mut self, delta: &[u8], last: bool, truncated: bool) {
        let is_held = !self.window.is_empty();
        if is_held {
            self.window.extend_from_slice(delta);
        }
        let text = if is_held { &self.window } else { delta };
        let engine = Engine {
            config: &self.config,
            quotations: self.quotations.as_deref(),
            state: &mut self.state,
            sink: &mut self.collector,
            tail: &self.tail,
            input: Input { text, last, truncated },
            at: 0,
        };
        let done = engine.run();
        if last {
            self.tail = Tail::default();
        } else {
            self.tail.push(&text[..done]);
        }
        if is_held {
            self.window.drain(..done);
            release_if_idle(&mut self.window);
        } else if done < delta.len() {
            self.window.reserve(FIRST_CAPACITY);
            self.window.extend_from_slice(&delta[done..]);
        }
        ((self.lane, self.stops), self.unread) = (self.state.lane(&self.window), 0);
    }
}

fn release_if_idle(buffer: &mut Vec<u8>) {
    if buffer.capacity() > MOST_IDLE_CAPACITY && buffer.is_empty() {
        *buffer = Vec::new();
    }
}
