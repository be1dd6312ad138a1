//! Gets a subject its verdict, looking ahead if need be, and carries it out.

use super::findings::Findings;
use super::lookahead::Lookahead;
use super::machine::{Engine, Flow};
use super::state::{Case, Mode};
use crate::decide::{
    After, Before, Dialogue, Enclosure, Next, Refutation, Spot, Subject, Trailer, Verdict, classify,
};
use crate::event::{Event, Sink};
use crate::read::Attempt;
use crate::scan::HOLD_LIMIT;
use crate::turn::RemovedKind;

impl<S: Sink> Engine<'_, S> {
    pub(super) fn judge(&mut self, case: Case) -> Flow {
        self.state.cursor.consent.probe(b"", true);
        let before = self.before(case.subject);
        let state = &mut *self.state;
        // The last lookahead has passed this call or trailer already.
        let is_passed = state.passed > 0
            && (matches!(case.subject, Subject::Trailer(_))
                || case.attempt.as_ref().is_some_and(Attempt::is_whole));
        let after =
            is_passed.then(|| After { next: state.after_passed, has_neighbour: true, ..After::default() });
        if let Some(verdict) = classify(&before, case.subject, after) {
            let findings = Findings::none(after.unwrap_or_default(), case.length);
            self.carry_out(verdict, case, &before, &findings);
            return Some(());
        }
        let (subject, attempt) = (case.subject, case.attempt.as_ref());
        let mut lookahead =
            Lookahead::new(&state.cursor, &before, subject, case.length, attempt, state.budget.room());
        if let Some(findings) = lookahead.read(self.rest(), self.config) {
            self.conclude(case, &before, &findings);
            return Some(());
        }
        self.state.mode = Mode::Case(Box::new((case, lookahead)));
        None
    }

    pub(super) fn resume_case(&mut self) -> Flow {
        let input = self.rest();
        let Mode::Case(pending) = &mut self.state.mode else { unreachable!("a case is pending") };
        let findings = pending.1.read(input, self.config)?;
        let Mode::Case(pending) = std::mem::replace(&mut self.state.mode, Mode::Prose) else {
            unreachable!()
        };
        let before = self.before(pending.0.subject);
        self.conclude(pending.0, &before, &findings);
        Some(())
    }

    fn before(&self, subject: Subject) -> Before {
        let cursor = &self.state.cursor;
        match subject {
            Subject::Call(reading) if cursor.follows_text() => {
                cursor.before_call(&self.lead_in(), reading.fault.is_none() && self.rescues())
            }
            _ => cursor.before(),
        }
    }

    /// A sentence may have ended here. If it takes back the calls above it, none runs.
    #[inline]
    pub(super) fn hear_disclaimer(&mut self) {
        let cursor = &self.state.cursor;
        if cursor.consent.is_near_call()
            && cursor.follows_text()
            && !cursor.place.at_line_start()
            && cursor.is_own_voice()
            && cursor.consent.is_disowned(&self.lead_in())
        {
            self.sink.emit(Event::Disowned);
            self.state.cursor.consent.withdraw();
        }
    }

    fn conclude(&mut self, case: Case, before: &Before, findings: &Findings) {
        let verdict = classify(before, case.subject, Some(findings.after)).expect("all is known");
        let is_shared = match case.subject {
            Subject::Call(_) | Subject::Trailer(_) => {
                verdict != Verdict::Mention || findings.after.next.is_prose()
            }
            _ => false,
        };
        self.state.cursor.consent.expect_prospect(findings.after.is_prospect);
        if is_shared && findings.after.enclosure.is_none() {
            (self.state.passed, self.state.after_passed) =
                (findings.markup_end.try_into().unwrap_or(u32::MAX), findings.after.next);
        }
        self.carry_out(verdict, case, before, findings);
    }

    fn carry_out(&mut self, verdict: Verdict, case: Case, before: &Before, findings: &Findings) {
        let After { next, enclosure, .. } = findings.after;
        let cursor = &mut self.state.cursor;
        // More follows a think closer that nothing opened: the prompt did, and the calls so far were drafts.
        if case.subject == Subject::Trailer(Trailer::ThinkCloser)
            && (next.is_prose() || next == Next::Call)
            && !cursor.is_set_off()
            && cursor.channel.take_orphan_closer()
        {
            cursor.consent.forget_drafts();
            self.sink.emit(Event::Drafts);
        }
        // The remark is about all the calls above it, so those that were removed do not run either.
        if matches!(next, Next::Remark | Next::Choice) && enclosure.is_none() {
            self.sink.emit(Event::Drafts);
        }
        // Nobody can answer within the turn.
        if next == Next::Choice && enclosure.is_none() {
            cursor.consent.withdraw();
        }
        // The model asked, and ended its turn. Whoever answers is not the model.
        if case.subject == Subject::Trailer(Trailer::EndToken)
            && next.is_prose()
            && enclosure.is_none()
            && !before.is_word()
            && !before.in_reasoning
            && before.dialogue.is_none()
            && cursor.consent.has_asked(&cursor.place)
        {
            cursor.consent.withdraw();
        }
        // A long search for the end of broken markup is not made again from each line of it.
        if verdict == Verdict::Mention
            && findings.furthest > case.length + HOLD_LIMIT
            && !self.state.budget.take_reread()
        {
            cursor.refute(findings.furthest, Refutation::Calls);
        }
        match (verdict, case.subject, case.attempt) {
            (Verdict::Mention, ..) if enclosure == Some(Enclosure::Quotation) => {
                cursor.refute(findings.end, Refutation::Quotation);
            }
            (Verdict::Mention, ..) if enclosure.is_some() => cursor.refute(findings.end, Refutation::Markup),
            (Verdict::Mention, _, Some(attempt)) => self.refute_call(&attempt, before, findings),
            (Verdict::Mention, Subject::Turn(_), _) => cursor.consent.keep_turns(),
            (Verdict::Mention, ..) if before.spot == Spot::Cited => {
                cursor.refute(case.length, Refutation::Quotation);
            }
            (Verdict::Mention, ..) if before.is_introduced && next == Next::Header => {
                cursor.consent.enter(Dialogue::Template { in_turn: false });
            }
            (Verdict::Mention, ..) => cursor.refute(findings.words_end, Refutation::Markup),
            (Verdict::Dialogue, ..) => {
                cursor.consent.enter(Dialogue::Labelled);
                cursor.consent.withdraw();
            }
            (_, _, Some(attempt)) => self.take_call(attempt),
            (_, Subject::Trailer(trailer), _) => self.remove_trailer(trailer, case.length),
            (_, Subject::Turn(_), _) => self.remove_turns(findings.turns_end, findings.has_user_turn),
            (_, Subject::Header { is_assistant }, _) => self.remove_header(case.length, is_assistant),
            (_, Subject::Voice | Subject::Call(_), _) => cursor.consent.withdraw(),
        }
    }

    fn remove_trailer(&mut self, trailer: Trailer, length: usize) {
        let kind = match trailer {
            Trailer::EndToken | Trailer::Reserved => RemovedKind::EndToken,
            Trailer::Closer => RemovedKind::OrphanCloser,
            Trailer::ThinkCloser => RemovedKind::Framing,
            Trailer::Opener | Trailer::EmptyPair { .. } => {
                self.state.empty_markup = self.rescues().then_some(trailer).or(self.state.empty_markup);
                RemovedKind::Call
            }
        };
        self.remove(kind, length);
        self.state.cursor.pass_trailer(trailer);
    }
}
