//! Reading a call to its end, and what becomes of it.

use super::findings::Findings;
use super::machine::{Engine, Flow};
use super::state::{Case, Mode};
use crate::decide::{Before, Refutation, Spot, Subject, is_attempt};
use crate::event::{Event, Sink};
use crate::grammar::Evidence;
use crate::read::{Attempt, CallReader, Naming, Progress, Wording};
use crate::turn::{DeadReason, RemovedKind};

impl<S: Sink> Engine<'_, S> {
    pub(super) fn start_call(&mut self, reader: Box<CallReader>) -> Flow {
        let row = self.config.grammar.row(reader.row);
        if row.bit & self.config.policy.removes != 0 {
            self.state.mode = Mode::Call(reader);
            return self.read_call();
        }
        // The call stays text, and so must whatever its arguments hold.
        let head = &self.rest().text[..reader.body_start];
        for (_, marker) in self.config.grammar.markers.all_in(head) {
            self.state.cursor.note_shown(&marker.roles);
        }
        if row.has_closing_marker && !reader.evidence().is_strict() {
            self.state.cursor.section.open_foreign(row.id, reader.found.in_section);
        }
        self.show(head.len());
        Some(())
    }

    pub(super) fn read_call(&mut self) -> Flow {
        let (input, state) = (self.rest(), &mut *self.state);
        let Mode::Call(reader) = &mut state.mode else { unreachable!("a call is open") };
        let (is_word, in_reasoning) = (state.cursor.is_set_off(), state.cursor.channel.in_reasoning());
        let attempt =
            reader.read(input, self.config, Progress { room: state.budget.room(), is_word, in_reasoning })?;
        state.mode = Mode::Prose;
        self.judge_call(attempt)
    }

    pub(super) fn judge_call(&mut self, attempt: Attempt) -> Flow {
        if let Some(quotations) = self.quotations
            && is_attempt(&self.state.cursor.before(), attempt.reading)
            && (attempt.is_whole() || attempt.end > attempt.body_start + 1)
            && quotations.contains(&self.rest().text[..attempt.end])
        {
            self.state.cursor.refute(attempt.end, Refutation::Quotation);
            return Some(());
        }
        self.judge(Case {
            subject: Subject::Call(attempt.reading),
            length: attempt.end,
            attempt: Some(attempt),
        })
    }

    /// The attempt is text, though nothing encloses it.
    pub(super) fn refute_call(&mut self, attempt: &Attempt, before: &Before, findings: &Findings) {
        let (text, state) = (self.rest().text, &mut *self.state);
        if attempt.is_whole() {
            if before.stance.may_be_shown() && !before.in_reasoning && before.spot != Spot::Cited {
                state.cursor.consent.pass_example();
            }
            if attempt.reading.evidence == Evidence::LastLines && before.dialogue.is_none() {
                state.cursor.section.refuse_doubtful();
            }
            return state.cursor.refute(findings.calls_end, Refutation::Markup);
        }
        if attempt.reading.evidence == Evidence::Renamed
            && attempt.reading.naming != Naming::Declared
            && before.spot == Spot::LineStart
        {
            state.cursor.section.refuse_doubtful();
        }
        // A value that was never closed may have swallowed a real call.
        let end = if attempt.reading.wording == Wording::Prose {
            Some(attempt.body_start)
        } else if attempt.reading.fault == Some(DeadReason::Truncated) && before.in_quotation {
            state.cursor.place.quotation_end(&text[..attempt.end], attempt.body_start)
        } else {
            None
        };
        let end = end.filter(|_| state.budget.take_reread()).unwrap_or(attempt.end);
        state.cursor.refute(end, Refutation::Calls);
    }

    pub(super) fn take_call(&mut self, attempt: Attempt) {
        self.remove(RemovedKind::Call, attempt.end);
        self.state.budget.spend(attempt.end);
        self.state.cursor.pass_call(&attempt);
        self.state.empty_markup = None;
        if !attempt.is_whole() {
            self.state.mode = Mode::Remains(Box::new(attempt.remains));
        }
        if self.rescues() {
            self.sink.emit(Event::Calls {
                dialect: attempt.dialect,
                first_call: &self.config.grammar.row(attempt.row).first_call,
                calls: attempt.calls,
                may_be_copy: attempt.reading.evidence.needs_end_of_turn(),
            });
        }
        if let Some(reason) = attempt.reading.fault {
            self.kill(reason);
        }
    }

    pub(super) fn drop_remains(&mut self) -> Flow {
        let Mode::Remains(remains) = &self.state.mode else { unreachable!("a broken call is open") };
        let mut length = 0;
        let ending = remains.read(self.rest(), &mut length, self.config);
        self.drop_more(RemovedKind::Call, length);
        self.state.cursor.section.end_remains(ending?);
        self.state.mode = Mode::Prose;
        Some(())
    }
}
