//! Think blocks, and the frames around the messages of a turn.

use memchr::memmem;

use super::machine::{Engine, Flow};
use super::state::Mode;
use crate::decide::{Refutation, Spot};
use crate::event::Sink;
use crate::grammar::{Flag, Marker, Match};
use crate::options::Reasoning;
use crate::read::Family;
use crate::scan::HOLD_LIMIT;
use crate::turn::RemovedKind;
use crate::words::{THOUGHT_STARTS, leading_word};

impl<S: Sink> Engine<'_, S> {
    pub(super) fn open_think(&mut self, opener: &Marker) {
        let hidden = self.state.cursor.refuted().saturating_sub(opener.end);
        self.think_edge(opener.end, true, opener.roles.is(Flag::ThinkMessage));
        self.state.cursor.channel.open_think(opener);
        self.restart(hidden);
    }

    /// A draft that ran past this edge hid the next `hidden` bytes. They are read again while the budget lasts.
    fn restart(&mut self, hidden: usize) {
        let state = &mut *self.state;
        state.cursor.restart();
        if hidden > 0 && !state.budget.take_reread() {
            state.cursor.refute(hidden, Refutation::Calls);
        }
    }

    pub(super) fn think_closer(&mut self, closer: &Marker) -> Flow {
        let cursor = &self.state.cursor;
        let in_fence = cursor.place.in_fence();
        let is_quoted = if cursor.spot() == Spot::Cited {
            "`\"'”’»」“".contains(self.rest().from(closer.end).first_char()?.0)
        } else {
            in_fence && self.fence_holds_closer(closer)?
        };
        if is_quoted {
            self.show(closer.end);
            return Some(());
        }
        self.close_think(closer.end, closer.roles.is(Flag::ThinkMessage));
        if in_fence {
            self.state.cursor.place.marks.open(Family::Fence);
        }
        Some(())
    }

    /// Whether the open fence closes after `closer`, and the block has another closer to end it.
    fn fence_holds_closer(&self, closer: &Marker) -> Option<bool> {
        let ((input, is_over), grammar) = (self.rest().within(HOLD_LIMIT), &self.config.grammar);
        let undecided = (is_over || input.last).then_some(false);
        let Some(fence) = memmem::find(input.text, b"\n```").map(|at| at + 4) else { return undecided };
        match grammar.common.line_end.end(input.text, fence, input.last) {
            Match::Partial => return undecided,
            Match::No => return Some(false),
            Match::Yes(_) => {}
        }
        let mut later = grammar.markers.all_in(&input.text[fence..]);
        let has_other = self.state.cursor.is_paired(&closer.roles)
            || later.any(|(_, other)| self.state.cursor.channel.is_own_closer(&other));
        has_other.then_some(true).or(undecided)
    }

    fn close_think(&mut self, length: usize, is_message: bool) {
        let hidden = self.state.cursor.refuted().saturating_sub(length);
        self.think_edge(length, false, is_message);
        self.state.cursor.channel.close_think(is_message);
        self.restart(hidden);
    }

    /// Takes a think block's opener or closer, and switches the channel.
    fn think_edge(&mut self, length: usize, opens: bool, is_message: bool) {
        let splits = self.config.options.reasoning == Reasoning::Split;
        if splits || is_message && !self.keeps(RemovedKind::Framing) {
            let (_, text) = self.take(length);
            self.report_removed(RemovedKind::Framing, text, false);
            self.state.writer.start_message(opens && splits);
        } else {
            self.write(length);
        }
    }

    pub(super) fn frame(&mut self, frame: &Marker) {
        if self.state.cursor.channel.in_reasoning() {
            self.close_think(0, true);
        }
        let hidden = self.state.cursor.refuted().saturating_sub(frame.end);
        self.remove(RemovedKind::Framing, frame.end);
        self.state.cursor.channel.frame_if(true);
        if frame.roles.is(Flag::Message) {
            self.state.cursor.channel.start_message(frame.roles.is(Flag::FinalMessage));
            self.restart(hidden);
            if !self.keeps(RemovedKind::Framing) {
                self.state.writer.start_message(false);
            }
        }
    }

    /// `analysisThey want a spice.assistantfinalCardamom.` The first word alone may be any name, so the text is held
    /// until the second shows, which is not before `from`.
    pub(super) fn stripped_think(&mut self, mut from: usize) -> Flow {
        let whole = self.rest();
        let opener = memmem::find(whole.text, b"analysis").map_or(0, |at| at + "analysis".len());
        let starts_thought =
            leading_word(THOUGHT_STARTS, whole.text[opener..].trim_ascii_start(), whole.last)
                .ready()?
                .is_some();
        let (input, is_over) =
            whole.within(if starts_thought { self.state.budget.room().max(HOLD_LIMIT) } else { HOLD_LIMIT });
        let end = loop {
            let at =
                memchr::memchr(b'a', &input.text[from..]).map_or(input.text.len(), |offset| from + offset);
            match self.config.grammar.common.stripped_message.end(input.text, at, input.last) {
                Match::Yes(_) if input.text[at - 1] != b' ' => break Some(at),
                Match::Yes(_) | Match::No => from = at + 1,
                Match::Partial if input.last || is_over => break None,
                Match::Partial => {
                    self.state.mode = Mode::StrippedThink(at);
                    return None;
                }
            }
        };
        self.state.mode = Mode::Prose;
        let Some(end) = end else {
            self.show(opener);
            return Some(());
        };
        self.think_edge(opener, true, true);
        self.write(end - opener);
        self.close_think(0, true);
        Some(())
    }
}
