//! Think blocks, and the frames around the messages of a turn.

use super::tail::Held;
use super::{Engine, Flow, Follows};
use crate::grammar::{Flag, Roles};
use crate::hygiene::{Job, Reasoning};
use crate::markdown::Markdown;
use crate::turn::RemovedKind;

impl Engine {
    /// Think openers, orphan think closers at the start, and the frames around messages.
    pub(super) fn framing(&mut self, roles: &Roles, text: &[u8]) -> Option<Flow> {
        if self.config.job == Job::Sanitize {
            return None;
        }
        let is_message = roles.is(Flag::ThinkMessage);
        let opens_turn = self.is_answer_start() && self.tail.is_none();
        let repeats_opener = self.think != 0 && self.follows == Follows::Nothing && self.tail.is_none();
        let is_frame = !self.is_spaced() || self.is_framed && self.think == 0 && !self.is_cited();
        if roles.opens_think != 0 && (opens_turn || repeats_opener || is_message && is_frame) {
            self.end_tail_before_frame();
            self.release_tail();
            let gap = std::mem::take(&mut self.gap);
            self.write_think_edge(&gap, text, true, is_message);
            (self.think, self.saw_think_opener) = (roles.opens_think, true);
            (self.markdown, self.follows) = (Markdown::for_reasoning(), Follows::Nothing);
            self.is_framed |= is_message;
            return Some(Flow::Took(text.len()));
        }
        let starts_message = roles.is(Flag::Message);
        if roles.closes_think != 0 && !roles.is(Flag::EndToken) && opens_turn {
            return Some(self.cut(RemovedKind::Framing, text));
        }
        if !(is_frame && (starts_message || roles.is(Flag::Wrapping))) {
            return None;
        }
        if self.think != 0 {
            self.close_think(b"", true);
        }
        self.end_tail_before_frame();
        let flow = self.cut(RemovedKind::Framing, text);
        self.is_framed = true;
        if starts_message {
            (self.markdown, self.is_final_message) = (Markdown::default(), roles.is(Flag::FinalMessage));
            if self.tail.is_none() && !self.keeps(RemovedKind::Framing) {
                self.output.start_message(false);
            }
        }
        Some(flow)
    }

    /// The end token in front of a frame only ended a message.
    fn end_tail_before_frame(&mut self) {
        if self.tail.as_ref().is_some_and(|tail| !tail.has_calls() && !tail.has_turn) {
            self.settle_tail(false);
        }
    }

    pub(super) fn close_think(&mut self, text: &[u8], is_message: bool) -> Flow {
        let kind = Held::ThinkEnd { is_message };
        let ends_with_draft = self.holds_calls();
        if !ends_with_draft {
            self.settle_tail(true);
        }
        self.hold(kind, text, false);
        if !ends_with_draft {
            self.settle_tail(false);
        }
        // A draft that ran past this closer hid the answer. Once is enough: more would not be linear.
        self.reads_drafts &= self.refuted <= text.len();
        (self.think, self.refuted, self.section, self.foreign) = (0, 0, 0, None);
        (self.markdown, self.follows) = (Markdown::default(), Follows::Nothing);
        self.is_framed |= is_message;
        Flow::Took(text.len())
    }

    /// Writes a think block's opener or closer, and switches the channel.
    pub(super) fn write_think_edge(&mut self, gap: &[u8], text: &[u8], opens: bool, is_message: bool) {
        let splits = self.config.options.reasoning == Reasoning::Split;
        if splits || is_message && !self.keeps(RemovedKind::Framing) {
            self.output.report.remove(RemovedKind::Framing, text, false);
            self.output.start_message(opens && splits);
        } else {
            self.output.write(gap, text);
        }
    }
}
