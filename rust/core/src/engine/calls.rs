//! What becomes of call markup once it is read: a call, a dead turn, a piece of the tail, or text after all.

use super::skip::{Rest, Skip, Until};
use super::tail::Held;
use super::{Engine, Flow, Follows, Input, State};
use crate::call::{CallReader, Verdict};
use crate::grammar::{Evidence, GRAMMAR, Marker, Match, RowSet};
use crate::hygiene::Job;
use crate::scan::{HOLD_LIMIT, LOOKAHEAD, skip_some_space};
use crate::turn::{DeadReason, RemovedKind};

impl Engine {
    pub(super) fn call(&mut self, input: Input) -> Flow {
        let Some((end, fault)) = self.read_call(input) else { return Flow::Wait };
        let State::Call(mut reader) = std::mem::replace(&mut self.state, State::Prose) else {
            unreachable!()
        };
        let is_echo = self.quotations.as_ref().is_some_and(|shown| shown.contains(&input.text[..end]));
        if is_echo || !self.is_markup(&reader, input.text, end, fault) {
            self.refuted = end.max(1);
            self.opener_failed = reader.dialect.bit & GRAMMAR.openerless == 0;
            return Flow::Took(0);
        }
        if fault.is_some() {
            reader.found.calls.truncate(reader.complete);
        }

        let is_tentative =
            self.think != 0 || self.in_held_fence() || reader.dialect.row.evidence >= Evidence::LastLines;
        if is_tentative && fault != Some(DeadReason::TooLarge) {
            self.hold_call(&mut reader, &input.text[..end], fault)
        } else {
            self.take_call(&mut reader, input, end, fault)
        }
    }

    /// Reads on within the limits. Returns where the markup ends and its fault, once that is known.
    fn read_call(&mut self, input: Input) -> Option<(usize, Option<DeadReason>)> {
        let is_spaced = self.is_spaced();
        let State::Call(reader) = &mut self.state else { unreachable!("only called while a call is open") };
        let spent = self.call_bytes + self.tail.as_ref().map_or(0, |tail| tail.call_bytes);
        let budget = self.config.options.max_call_bytes.saturating_sub(spent);
        if reader.body_start >= budget {
            return Some((reader.body_start, Some(DeadReason::TooLarge)));
        }
        loop {
            let limit = if reader.outlasted_hold {
                budget
            } else {
                budget.min(HOLD_LIMIT.max(reader.body_start + 1))
            };
            let is_over = input.text.len() > limit;
            let text = &input.text[..input.text.len().min(limit)];
            return match reader.read(text, input.last && !is_over, input.truncated, &self.config.tools) {
                Verdict::Whole(end) => Some((end, None)),
                Verdict::Broken(at, reason) => Some((at, Some(reason))),
                Verdict::More if !is_over => None,
                Verdict::More if limit == budget => Some((limit, Some(DeadReason::TooLarge))),
                Verdict::More if reader.is_doubtful() && (reader.strict || is_spaced) => {
                    Some((limit, Some(DeadReason::Malformed)))
                }
                Verdict::More => {
                    reader.outlasted_hold = true;
                    continue;
                }
            };
        }
    }

    /// Whether `text`, up to the `end` where the reader stopped, is call markup rather than a mention or an answer.
    fn is_markup(&self, reader: &CallReader, text: &[u8], end: usize, fault: Option<DeadReason>) -> bool {
        let found = &reader.found;
        let is_spaced = self.is_spaced();
        let in_declared_call = found.named_callable && found.in_arguments;
        let is_plain_xml =
            reader.dialect.bit & GRAMMAR.generic != 0 && !found.in_section && !found.named_callable;
        let is_json_after_prose = reader.dialect.bit & GRAMMAR.last_lines != 0
            && reader.body_start == 0
            && self.follows != Follows::Call;
        match fault {
            _ if self.is_cited() || is_spaced && found.reads_as_prose => false,
            None if reader.strict => !found.calls.is_empty(),
            None if found.calls.is_empty() && !found.called_unknown => !text[0].is_ascii_alphabetic(),
            // "Wrap it in <tool_call>name</tool_call>" fits a grammar too.
            None => !is_spaced || !found.called_unknown || found.in_arguments || found.in_section,
            Some(DeadReason::Truncated) if self.think != 0 => {
                let ends_reasoning = |marker: Marker| marker.roles.closes_think & self.think != 0;
                in_declared_call && !GRAMMAR.markers.all_in(&text[..end]).any(ends_reasoning)
            }
            Some(_) if self.think != 0 => false,
            Some(DeadReason::Malformed) if reader.strict || is_plain_xml => false,
            // JSON after prose is an example until its closer shows otherwise.
            Some(_) if is_json_after_prose => false,
            Some(_) if reader.strict => {
                in_declared_call
                    || !found.calls.is_empty()
                    || self.follows == Follows::Call && found.named_callable
                    || self.last_dialect == reader.dialect.bit
                    || fault == Some(DeadReason::TooLarge) && self.holds_calls()
            }
            Some(DeadReason::Malformed) if end > LOOKAHEAD => true,
            // In a sentence, an example has a placeholder, or a whole body and no closer.
            Some(DeadReason::Malformed) if is_spaced => {
                let is_placeholder = matches!(text.get(end), Some(b'.' | b'<' | 0x80..));
                found.named_callable && !is_placeholder && (reader.body_end.is_none() || found.in_section)
            }
            Some(DeadReason::Malformed) => found.in_arguments || found.named_callable,
            Some(_) => true,
        }
    }

    /// Whitespace between the tags of one section is part of its markup, and ends no line of the prose.
    pub(super) fn space_in_section(&mut self, input: Input) -> Option<Flow> {
        if self.follows != Follows::Call || self.section == 0 || !self.gap.is_empty() || self.holds_calls() {
            return None;
        }
        let next = skip_some_space(input.text, 0);
        match GRAMMAR.markers.find(input.text, next, input.last) {
            Match::Cut if !input.last => Some(Flow::Wait),
            Match::Yes(marker) if (marker.roles.closes() | marker.roles.opens_call) & self.section != 0 => {
                Some(self.cut(RemovedKind::Call, &input.text[..next]))
            }
            _ => None,
        }
    }

    fn rescues(&self) -> bool {
        self.config.job != Job::Sanitize && !self.follows_fabrication && !self.holds_turn()
    }

    pub(super) fn kill(&mut self, reason: DeadReason) {
        if self.rescues() {
            match &mut self.tail {
                Some(tail) if tail.has_calls() => tail.dead = tail.dead.or(Some(reason)),
                _ => self.output.report.kill(Some(reason)),
            }
        }
    }

    /// Something follows the think block, so the call that ended it was a draft.
    pub(super) fn release_draft(&mut self) {
        if self.think == 0 && self.tail.as_ref().is_some_and(|tail| tail.is_draft) {
            self.release_tail();
        }
    }

    /// Holds a call that counts only if the turn ends with it.
    fn hold_call(&mut self, reader: &mut CallReader, text: &[u8], fault: Option<DeadReason>) -> Flow {
        self.release_draft();
        if self
            .tail
            .as_ref()
            .is_some_and(|tail| !tail.has_calls() && !tail.has_turn && tail.open_fence.is_none())
        {
            self.settle_tail(true);
        }
        let rescues = self.rescues();
        let tail = self.tail.get_or_insert_default();
        if rescues {
            tail.calls.append(&mut reader.found.calls);
            tail.dead =
                tail.dead.or(fault).or(reader.found.called_unknown.then_some(DeadReason::UnknownTool));
            tail.dialect = tail.dialect.or(Some(reader.dialect.row.name));
        }
        tail.is_draft = self.think != 0;
        tail.is_closed = reader.dialect.needs_closer && reader.dialect.bit & GRAMMAR.openerless != 0;
        self.hold(Held::Call, text, false);
        self.markdown.interrupt();
        self.follows = Follows::Call;
        Flow::Took(text.len())
    }

    fn take_call(
        &mut self,
        reader: &mut CallReader,
        input: Input,
        end: usize,
        fault: Option<DeadReason>,
    ) -> Flow {
        let (dialect, text) = (reader.dialect, &input.text[..end]);
        if reader.strict && fault.is_some() {
            self.settle_tail(true);
        }
        let flow = match fault {
            None => self.cut_call(dialect.bit, text),
            Some(reason) => {
                // Where no closer is to come, the next paragraph is prose again.
                let gap = &input.text[end..skip_some_space(input.text, end)];
                let lacks_closer = !dialect.needs_closer || reader.body_end.is_some() && gap.contains(&b'\n');
                let rest = if reason == DeadReason::Malformed && lacks_closer {
                    Rest::OfParagraph
                } else {
                    Rest::ToCloser
                };
                self.break_call(dialect.bit, text, reason, rest)
            }
        };
        if self.rescues() {
            let report = &mut self.output.report;
            report.add_calls(std::mem::take(&mut reader.found.calls));
            report.kill(reader.found.called_unknown.then_some(DeadReason::UnknownTool));
        }
        self.section = if reader.found.in_section { dialect.bit } else { 0 };
        flow
    }

    fn cut_call(&mut self, rows: RowSet, text: &[u8]) -> Flow {
        self.end_tail_before_call();
        if self.rescues() {
            let report = &mut self.output.report;
            report.dialect = report.dialect.or(GRAMMAR.rows(rows).next().map(|dialect| dialect.row.name));
        }
        (self.called, self.empty_markup, self.last_dialect) = (true, None, rows);
        self.call_bytes += text.len();
        self.cut(RemovedKind::Call, text)
    }

    /// Removes markup that cannot be rescued: `text`, and the `rest` after it.
    pub(super) fn break_call(&mut self, rows: RowSet, text: &[u8], reason: DeadReason, rest: Rest) -> Flow {
        let flow = self.cut_call(rows, text);
        self.kill(reason);
        let until = Until::Tag { dialects: rows, rest };
        self.state = State::Skip(Skip { kind: RemovedKind::Call, until });
        flow
    }
}
