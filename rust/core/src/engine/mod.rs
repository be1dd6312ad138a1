//! The one forward-only machine behind every API.
//!
//! It is given the text from its first undecided byte on, and says how much of that it has decided. Each
//! decision reads a bounded stretch ahead and waits if the text ends first, so the result never depends on
//! where the text was cut. Text that fails as a call is read once more as prose, and never a third time.

mod calls;
mod control;
mod framing;
mod labels;
mod openers;
mod output;
mod prose;
mod skip;
mod tail;

use std::sync::Arc;

use crate::call::CallReader;
use crate::grammar::RowSet;
use crate::hygiene::{Config, Job, Reasoning};
use crate::markdown::Markdown;
use crate::scan::Stops;
use crate::turn::{DeadReason, RemovedKind, Turn};
use output::Output;
use skip::Skip;
use tail::{Held, Tail};

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub text: &'a [u8],
    /// No more text will come.
    pub last: bool,
    /// The token limit ended the text.
    pub truncated: bool,
}

impl Input<'_> {
    fn from(self, at: usize) -> Self {
        Self { text: &self.text[at..], ..self }
    }
}

/// Where a delta goes that holds nothing for the engine to decide.
#[derive(Debug, Clone, Copy)]
pub enum Lane {
    Text,
    Reasoning,
    Argument,
}

enum Flow {
    /// This many bytes are decided; none, if only the state changed.
    Took(usize),
    Wait,
}

#[derive(Debug)]
enum State {
    Prose,
    Call(Box<CallReader>),
    Skip(Skip),
}

/// What stands before the cursor, whitespace aside.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Follows {
    /// The start of the turn or of a message, or removed markup that is no call.
    Nothing,
    Text,
    /// A marker in the tail.
    Marker,
    Call,
}

#[derive(Debug)]
#[allow(clippy::struct_excessive_bools)]
pub struct Engine {
    config: Arc<Config>,
    state: State,
    markdown: Markdown,
    follows: Follows,
    /// Whitespace that is held because markup may follow it.
    gap: Vec<u8>,
    tail: Option<Box<Tail>>,
    pub output: Output,
    pub quotations: Option<Arc<dyn crate::Quotations>>,

    /// The closers that end the open think block; 0 outside reasoning.
    think: u16,
    /// The dialects of the open section.
    section: RowSet,
    /// The dialect of the last call.
    last_dialect: RowSet,
    /// The dialect of a call that stays text and is still open, and whether its section's closer ends it.
    foreign: Option<(RowSet, bool)>,
    /// How many more bytes belong to text that failed as a call. No call starts inside it.
    refuted: usize,
    /// The opener at the cursor is the one that failed.
    opener_failed: bool,
    /// The undecided text is a whole opener and the start of a head.
    awaits_head: bool,
    /// How much of `max_call_bytes` is spent.
    call_bytes: usize,
    /// An opener or an empty pair was removed, and no call has followed.
    empty_markup: Option<Held>,

    /// Text other than reasoning was shown.
    answered: bool,
    /// Call markup was removed.
    called: bool,
    /// The turn comes in messages, as Harmony's does.
    is_framed: bool,
    is_final_message: bool,
    /// A made-up turn or result came before, so no later call is rescued.
    follows_fabrication: bool,
    /// A role label stayed, so later ones do.
    labels_stay: bool,
    /// Calls are still looked for in reasoning.
    reads_drafts: bool,
    /// Stripped and imitated calls can still count.
    reads_last_lines: bool,
    saw_think_opener: bool,
    /// The names of the opening tags that stayed text, hashed to one bit each.
    shown_tags: u64,
}

impl Engine {
    pub fn new(config: Arc<Config>) -> Self {
        let in_reasoning = config.options.starts_in_reasoning;
        let mut output = Output::new(config.options.max_call_bytes);
        output.to_reasoning = in_reasoning && config.options.reasoning == Reasoning::Split;
        Self {
            config,
            state: State::Prose,
            markdown: if in_reasoning { Markdown::for_reasoning() } else { Markdown::default() },
            follows: Follows::Nothing,
            gap: Vec::new(),
            tail: None,
            output,
            quotations: None,
            think: if in_reasoning { u16::MAX } else { 0 },
            section: 0,
            last_dialect: 0,
            foreign: None,
            refuted: 0,
            opener_failed: false,
            awaits_head: false,
            call_bytes: 0,
            empty_markup: None,
            answered: false,
            called: false,
            is_framed: false,
            is_final_message: false,
            follows_fabrication: false,
            labels_stay: false,
            reads_drafts: true,
            reads_last_lines: true,
            saw_think_opener: in_reasoning,
            shown_tags: 0,
        }
    }

    /// Decides as much of the input as it can, and returns how much that is.
    pub fn read(&mut self, input: Input) -> usize {
        let mut at = 0;
        self.awaits_head = false;
        while at < input.text.len() {
            let flow = match self.state {
                State::Prose => self.prose(input.from(at)),
                State::Call(_) => self.call(input.from(at)),
                State::Skip(skip) => self.skip(skip, input.from(at)),
            };
            let Flow::Took(length) = flow else { break };
            at += length;
            self.refuted = self.refuted.saturating_sub(length);
        }
        at
    }

    /// Where the next delta goes if it holds none of the returned stops. `window` is what is undecided.
    pub fn lane(&self, window: &[u8]) -> (Lane, Stops) {
        match &self.state {
            State::Call(reader) => (Lane::Argument, reader.stops(window)),
            State::Prose if self.awaits_head => (Lane::Argument, Stops::HEAD),
            State::Prose if window.is_empty() && self.is_flowing() && self.tail.is_none() => {
                (if self.output.to_reasoning { Lane::Reasoning } else { Lane::Text }, self.markdown.stops())
            }
            _ => (Lane::Text, Stops::EVERY_BYTE),
        }
    }

    pub fn held(&self) -> usize {
        self.gap.len() + self.tail.as_ref().map_or(0, |tail| tail.len())
    }

    /// Passes over a delta of prose, if it holds none of its lane's `stops`.
    #[inline]
    pub fn pass(&mut self, stops: Stops, delta: &[u8]) -> bool {
        self.markdown.pass(stops, delta)
    }

    pub fn leave_reasoning(&mut self) {
        if self.follows == Follows::Nothing && self.config.options.starts_in_reasoning {
            (self.think, self.output.to_reasoning, self.markdown) = (0, false, Markdown::default());
        }
    }

    pub fn end_block(&mut self, truncated: bool) {
        self.end_label_line();
        if truncated && self.tail.as_ref().is_some_and(|tail| tail.is_draft) {
            self.release_tail();
        }
        self.settle_tail(true);
        self.output.end_block(&std::mem::take(&mut self.gap));
        self.answered |= self.think == 0;
        (self.state, self.markdown, self.follows) = (State::Prose, Markdown::default(), Follows::Nothing);
    }

    pub fn finish(mut self, truncated: bool) -> Turn {
        self.end_block(truncated);
        if truncated && !self.output.report.calls.is_empty() {
            self.output.report.kill(Some(DeadReason::Truncated));
        }
        let is_empty = self.output.report.calls.is_empty() && !self.output.wrote_text();
        self.output.report.kill(match self.empty_markup {
            _ if self.config.job == Job::Sanitize => None,
            Some(Held::Opener) => Some(DeadReason::Truncated),
            Some(_) if is_empty => Some(DeadReason::Malformed),
            _ => None,
        });
        self.output.finish()
    }

    /// Whether text was the last thing passed on, with nothing held after it.
    fn is_flowing(&self) -> bool {
        self.follows == Follows::Text && self.gap.is_empty()
    }

    /// Whether the cursor stands where a word of a sentence would.
    fn is_spaced(&self) -> bool {
        matches!(self.follows, Follows::Text | Follows::Marker) && self.markdown.follows_space()
            || self.is_cited()
    }

    /// Whether the cursor stands right after an opening quotation mark.
    fn is_cited(&self) -> bool {
        self.follows == Follows::Text && self.markdown.follows_open_quote()
    }

    fn is_answer_start(&self) -> bool {
        !self.answered && !self.called && self.think == 0
    }

    /// Passes text on: to the open label's turn if there is one, else to the output.
    #[inline]
    fn show(&mut self, text: &[u8]) {
        self.follows = Follows::Text;
        if let Some(tail) = &self.tail {
            if tail.open_turn.is_some() {
                return self.hold(Held::Turn, text, false);
            }
            self.release_tail();
        }
        self.answered |= self.think == 0;
        self.output.write(&self.gap, text);
        self.gap.clear();
    }

    /// Passes on a marker that is only mentioned.
    fn show_marker(&mut self, text: &[u8]) -> Flow {
        self.markdown.step_over(text);
        self.show(text);
        Flow::Took(text.len())
    }

    /// Removes markup at the cursor.
    fn cut(&mut self, kind: RemovedKind, text: &[u8]) -> Flow {
        if self.tail.is_none() {
            let gap = std::mem::take(&mut self.gap);
            self.remove(kind, &gap, text, self.follows == Follows::Call);
            self.gap = gap;
            self.gap.clear();
        } else if self.keeps(kind) {
            self.hold(Held::EndToken, text, false);
        } else {
            self.output.report.remove(kind, text, false);
            self.hold(Held::Cut, b"", false);
        }
        self.markdown.interrupt();
        self.follows = if kind == RemovedKind::Call { Follows::Call } else { Follows::Nothing };
        Flow::Took(text.len())
    }

    /// Whether this job leaves such markup in the text.
    fn keeps(&self, kind: RemovedKind) -> bool {
        self.config.job == Job::Rescue
            && matches!(kind, RemovedKind::FabricatedTurn | RemovedKind::EndToken | RemovedKind::Framing)
    }

    fn remove(&mut self, kind: RemovedKind, gap: &[u8], text: &[u8], continues: bool) {
        if self.keeps(kind) {
            return self.output.write(gap, text);
        }
        if continues && kind == RemovedKind::Call {
            self.output.report.remove(kind, gap, true);
        }
        self.output.report.remove(kind, text, continues);
        self.output.cut(gap, self.markdown.follows_quoting());
    }
}
