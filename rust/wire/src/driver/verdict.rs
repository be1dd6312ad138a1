//! What a turn comes to.

use std::mem;

use llm_hygiene_core::{Call, DeadReason, Outcome, RemovedKind, Turn};

use super::{Driver, NativeCall};
use crate::report::Judged;
use crate::retry::Retry;

#[derive(Clone, PartialEq, Eq)]
pub enum Ending {
    /// A normal ending that says there are no calls.
    Answer,
    /// A normal ending that claims calls.
    Calls,
    /// A normal ending, in an API that has one for both.
    Normal,
    /// The stream stopped between two events.
    Dropped,
    /// The turn was cut off, and nothing tells the caller so: the stream stopped inside an event, say.
    Torn,
    /// Any ending that is not known to be normal: a token limit, a filter, an error.
    Abnormal,
    /// The server could not parse a call. It holds what the model wrote, if the server tells.
    Reported(Vec<u8>),
}

impl Ending {
    /// Whether the model may have been interrupted.
    pub fn is_cut(&self) -> bool {
        !matches!(self, Self::Answer | Self::Calls | Self::Normal)
    }
}

/// What the finish reason must say.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Stop {
    #[default]
    AsItCame,
    Calls,
    Answer,
}

pub struct Verdict {
    pub judged: Judged,
    /// The calls to add.
    pub calls: Vec<Call>,
    pub stop: Stop,
    /// Set when the turn is dead and nothing else tells the caller.
    pub error: Option<DeadReason>,
    pub retry: Option<Retry>,
}

impl Driver {
    /// The text must have ended, and every call must be closed.
    pub fn conclude(&mut self, ending: &Ending) -> Verdict {
        let has_consent = !self.text.has_removed_user_turn();
        let is_empty = !self.text.is_visible() && !self.has_other_content && self.withheld.is_empty();
        let mut turn = self.read_written_calls(ending);
        let (mut calls, mut error) = (Vec::new(), None);
        let stop = if !self.has_calls() && self.withheld.is_empty() {
            let retries_empty = self.request.settings.retry_empty && self.request.settings.may_retry;
            let lacks_calls = turn.outcome() == Outcome::Answer && *ending == Ending::Calls;
            if lacks_calls && has_consent {
                turn.dead_reason = Some(DeadReason::Empty);
            }
            error = turn.dead_reason.filter(|_| !matches!(ending, Ending::Abnormal | Ending::Reported(_)));
            if turn.outcome() == Outcome::Answer && is_empty && retries_empty && !ending.is_cut() {
                turn.dead_reason = Some(DeadReason::Empty);
            }
            calls.clone_from(&turn.calls);
            if !calls.is_empty() {
                Stop::Calls
            } else if lacks_calls {
                Stop::Answer
            } else {
                Stop::AsItCame
            }
        } else {
            self.judge_native_calls(ending, &mut turn)
        };
        let is_retried = self.request.settings.may_retry && *ending != Ending::Abnormal;
        // A model that saw its made-up user turn again could take it for real.
        let said = || if has_consent { self.said(ending) } else { Vec::new() };
        let retry = turn
            .dead_reason
            .filter(|_| is_retried)
            .map(|reason| Retry::new(&said(), reason, self.request.tools()));
        self.is_concluded = true;
        let native_calls = self.native_calls();
        let judged = Judged { turn, native_calls, repairs: mem::take(&mut self.repairs) };
        Verdict { judged, calls, stop, error, retry }
    }

    /// The turn as the model wrote it.
    fn said(&self, ending: &Ending) -> Vec<u8> {
        let mut said = self.text.said().to_vec();
        said.extend(self.calls.iter().take(16).flat_map(NativeCall::said));
        match ending {
            Ending::Reported(written) if written.starts_with(said.trim_ascii()) => written.clone(),
            Ending::Reported(written) => [said, written.clone()].concat(),
            _ => said,
        }
    }

    /// The calls that the text, the reasoning or the server's report holds.
    fn read_written_calls(&mut self, ending: &Ending) -> Turn {
        let is_truncated = matches!(ending, Ending::Abnormal | Ending::Torn);
        let (has_consent, ends_in_reasoning) = (!self.text.has_removed_user_turn(), self.ends_in_reasoning());
        let mut turn = self.text.finish(is_truncated);
        if self.is_concluded && !has_consent {
            (turn.calls, turn.dead_reason) = (Vec::new(), None);
        }
        let reasoning = mem::take(&mut self.reasoning);
        if let Ending::Reported(written) = ending {
            if has_consent {
                self.read_report(written, &mut turn);
            }
            if turn.calls.is_empty() {
                turn.dead_reason.get_or_insert(DeadReason::Malformed);
            }
        } else if ends_in_reasoning && turn.outcome() == Outcome::Answer {
            let found = reasoning.finish(&self.request, ending.is_cut());
            turn = Turn { reasoning: turn.reasoning, removed: turn.removed, ..found };
        }
        let fits = |call: &Call| {
            let tool = self.request.tools().get(call.namespace.as_deref(), call.name.as_bytes());
            let is_lenient =
                tool.is_none_or(|tool| !tool.is_strict()) && !matches!(ending, Ending::Reported(_));
            is_lenient || tool.is_some_and(|tool| tool.accepts(&call.arguments))
        };
        if !turn.calls.iter().all(fits) {
            turn.dead_reason = Some(DeadReason::Malformed);
            turn.salvaged = mem::take(&mut turn.calls).into_iter().filter(fits).collect();
        }
        if self.request.single_call {
            turn.calls.truncate(1);
        }
        turn
    }

    /// A report repeats the whole turn (Groq), or holds the rest of it (llama.cpp).
    fn read_report(&self, written: &[u8], turn: &mut Turn) {
        let mut stream = self.request.stream();
        stream.leave_reasoning();
        let mut text = match stream.feed(written) {
            llm_hygiene_core::Shown::Unchanged => written.to_vec(),
            llm_hygiene_core::Shown::Changed(shown) => shown.to_vec(),
        };
        let mut found = stream.finish(false);
        if found.outcome() == Outcome::Rescued {
            let mut earlier = mem::take(&mut turn.calls);
            earlier.retain(|call| !found.calls.contains(call));
            found.calls.splice(..0, earlier);
            text.append(&mut found.text);
            found.text = text;
        }
        // A report whose text is no call leaves the turn's own calls in doubt.
        if !written.is_empty() {
            *turn = found;
        }
    }

    /// Native calls win over those in the text.
    fn judge_native_calls(&mut self, ending: &Ending, turn: &mut Turn) -> Stop {
        let fault = self.calls.iter().find_map(|call| call.fault);
        turn.dead_reason = match ending {
            Ending::Reported(_) => Some(DeadReason::Malformed),
            Ending::Abnormal if fault == Some(DeadReason::Malformed) => Some(DeadReason::Truncated),
            _ => fault,
        };
        turn.removed.extend(self.withheld.iter().map(|name| (RemovedKind::Call, name.clone())));
        turn.calls =
            self.calls.iter().filter_map(NativeCall::rescued).chain(self.further.drain(..)).collect();
        turn.salvaged = if turn.dead_reason.is_some() { mem::take(&mut turn.calls) } else { Vec::new() };
        for kind in self.calls.iter().flat_map(|call| call.repairs.clone()).collect::<Vec<_>>() {
            self.note_repair(kind);
        }
        let are_checked =
            || self.calls.iter().all(|call| call.is_withdrawn || call.tool(&self.request).is_some());
        match ending {
            Ending::Calls if !self.has_calls() => Stop::Answer,
            Ending::Answer
                if self.has_calls() && fault.is_none() && !self.request.is_forced && are_checked() =>
            {
                self.note_repair("finish_reason");
                Stop::Calls
            }
            _ => Stop::AsItCame,
        }
    }
}
