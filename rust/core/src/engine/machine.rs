//! One pass of the engine over the text that it was given, and the two things it can do with text.

use super::state::{Mode, State};
use crate::config::Config;
use crate::decide::LeadIn;
use crate::event::{Event, Sink};
use crate::options::Quotations;
use crate::scan::Input;
use crate::tail::Tail;
use crate::turn::{DeadReason, RemovedKind};

pub struct Engine<'a, S> {
    pub config: &'a Config,
    pub quotations: Option<&'a dyn Quotations>,
    pub state: &'a mut State,
    pub sink: &'a mut S,
    /// What came before `input`.
    pub tail: &'a Tail,
    /// It starts with the state's gap.
    pub input: Input<'a>,
    /// The cursor's position in `input`.
    pub at: usize,
}

/// `None` waits for more text.
pub(super) type Flow = Option<()>;

impl<'a, S: Sink> Engine<'a, S> {
    /// Decides as much as it can, and returns how many bytes need not be held. The last text is decided whole.
    #[inline]
    pub fn run(mut self) -> usize {
        self.at += self.state.gap;
        while self.at < self.input.text.len() {
            let flow = match self.state.mode {
                Mode::Prose | Mode::Head => self.prose(),
                Mode::Call(_) => self.read_call(),
                Mode::Case(_) => self.resume_case(),
                Mode::StrippedThink(from) => self.stripped_think(from),
                Mode::Remains(_) => self.drop_remains(),
                Mode::Result(blocks) => self.drop_result(blocks),
                Mode::MadeUp => self.drop_made_up(),
            };
            if flow.is_none() {
                break;
            }
        }
        if self.input.last {
            self.end_block();
        }
        self.at - self.state.gap
    }

    fn end_block(&mut self) {
        self.hear_disclaimer();
        let (gap, _) = self.take(0);
        let state = &mut *self.state;
        state.cursor.consent.probe(b"", true);
        state.writer.end_block(gap, self.sink);
        state.cursor.end_block();
        state.writer.to_reasoning &= state.cursor.channel.in_reasoning();
        (state.mode, state.passed) = (Mode::Prose, 0);
    }

    pub(super) fn lead_in(&self) -> LeadIn {
        LeadIn(self.tail.with(&self.input.text[..self.at]))
    }

    /// The text from the cursor on.
    #[inline]
    pub(super) fn rest(&self) -> Input<'a> {
        self.input.from(self.at)
    }

    #[inline]
    pub(super) fn advance(&mut self, length: usize) {
        self.at += length;
        self.state.cursor.advance(length);
        self.state.passed = self.state.passed.saturating_sub(length.try_into().unwrap_or(u32::MAX));
    }

    /// Moves over `length` bytes, and returns them with the gap in front of them.
    #[inline]
    pub(super) fn take(&mut self, length: usize) -> (&'a [u8], &'a [u8]) {
        let gap = std::mem::take(&mut self.state.gap);
        let taken = self.input.text[self.at - gap..self.at + length].split_at(gap);
        self.advance(length);
        taken
    }

    /// Writes the gap and `length` bytes as they are.
    #[inline]
    pub(super) fn write(&mut self, length: usize) {
        let gap = std::mem::take(&mut self.state.gap);
        let text = &self.input.text[self.at - gap..self.at + length];
        self.advance(length);
        self.state.cursor.consent.probe(text, false);
        self.state.writer.write(text, gap, self.sink);
    }

    /// Passes on `length` bytes that the cursor's place has seen.
    #[inline]
    pub(super) fn pass_on(&mut self, length: usize) {
        self.state.cursor.pass_text();
        self.write(length);
    }

    /// The next `length` bytes are text.
    pub(super) fn show(&mut self, length: usize) {
        let text = &self.rest().text[..length];
        self.state.cursor.place.step_over(text);
        self.pass_on(length);
    }

    /// The next `length` bytes are markup.
    pub(super) fn remove(&mut self, kind: RemovedKind, length: usize) {
        if self.keeps(kind) {
            self.write(length);
            return self.state.cursor.pass_markup();
        }
        let (gap, text) = self.take(length);
        let continues = kind == RemovedKind::Call && self.state.cursor.follows_call();
        if continues {
            self.report_removed(kind, gap, continues);
        }
        self.report_removed(kind, text, continues);
        let cursor = &mut self.state.cursor;
        cursor.consent.probe(b"", true);

        self.state.writer.remove(gap, cursor.place.follows_quoting());
        if kind == RemovedKind::Call { cursor.pass_call_markup() } else { cursor.pass_markup() }
    }

    /// The next `length` bytes go on from the markup that was removed last.
    pub(super) fn drop_more(&mut self, kind: RemovedKind, length: usize) {
        let (_, text) = self.take(length);
        self.report_removed(kind, text, true);
    }

    pub(super) fn report_removed(&mut self, kind: RemovedKind, text: &[u8], continues: bool) {
        self.sink.emit(Event::Removed { kind, text, continues, limit: self.config.options.max_call_bytes });
    }

    /// Whether the policy leaves such markup in the text.
    pub(super) fn keeps(&self, kind: RemovedKind) -> bool {
        !self.config.policy.removes_leaks
            && matches!(kind, RemovedKind::FabricatedTurn | RemovedKind::EndToken | RemovedKind::Framing)
    }

    /// Whether calls and their faults count here.
    pub(super) fn rescues(&self) -> bool {
        self.config.policy.rescues && self.state.cursor.consent.is_given()
    }

    pub(super) fn kill(&mut self, reason: DeadReason) {
        if self.rescues() {
            self.sink.emit(Event::Fault(reason));
        }
    }
}
