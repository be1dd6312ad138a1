//! Chat chunks. Whatever is added goes out before the finish and usage chunks, since the SDK forgets the usage
//! when another chunk follows it. A rescue waits for the end of the stream, since Azure may still send a
//! `content_filter` after `stop`.

use super::calls::{ToolCalls, new_calls};
use super::delta::Delta;
use super::envelope::Envelope;
use super::{GROQ_FIELD, add_turn, finish_reason};
use crate::api::Events;
use crate::driver::{Ending, Stop};
use crate::framing::{DONE, Frame};
use crate::json::{Node, Slot, quote};
use crate::outbox::Draft;
use crate::sink::{Conclusion, MAX_OPEN, NewCall, Sink};

/// With more chunks than this behind a finish chunk, the stream's end is not waited for.
const MAX_DEFERRED: usize = 64;

enum Phase {
    Open,
    /// It has a finish reason, and its verdict waits.
    Deferred(Ending),
    Concluded(Stop),
    /// More has come after the verdict.
    Late(Ending),
}

struct Choice {
    index: u64,
    phase: Phase,
    calls: ToolCalls,
}

impl Choice {
    /// Takes a finish reason. Returns the calls to add, if the verdict is given now.
    fn read_ending(
        &mut self,
        ending: &Ending,
        is_alone: bool,
        turn: usize,
        envelope: &Envelope,
        sink: &mut Sink,
    ) -> Option<Vec<NewCall>> {
        match &mut self.phase {
            Phase::Open if is_alone && !ending.is_cut() && sink.turns[turn].may_rescue() => {
                self.phase = Phase::Deferred(ending.clone());
            }
            Phase::Open => return Some(self.conclude(ending, turn, envelope, sink).calls),
            Phase::Deferred(known) | Phase::Late(known) if ending.is_cut() => known.clone_from(ending),
            _ => {}
        }
        None
    }

    fn conclude(&mut self, ending: &Ending, turn: usize, envelope: &Envelope, sink: &mut Sink) -> Conclusion {
        let index = self.index;
        self.calls.close_all(ending.is_cut(), sink, &mut |entries, sink| {
            envelope.send_entries(index, &entries, sink);
        });
        let conclusion = sink.conclude(turn, ending);
        self.phase = Phase::Concluded(conclusion.stop);
        conclusion
    }
}

/// The places in a waiting chunk that the verdict fills.
#[derive(Default)]
struct Blanks {
    finish_reason: Option<Slot>,
    /// Set if the chunk opens its choice, and so must carry the calls itself.
    tool_calls: Option<Slot>,
}

/// A choice's position here is that of its turn.
#[derive(Default)]
pub struct Chunks {
    choices: Vec<Choice>,
    envelope: Envelope,
    /// The chunks that wait for the verdict.
    deferred: Vec<(Draft, Blanks)>,
}

impl Chunks {
    fn add_choice(&mut self, index: u64, turn: usize) -> usize {
        self.choices.push(Choice { index, phase: Phase::Open, calls: ToolCalls::new(turn, true, true) });
        turn
    }

    /// Returns whether the chunk must wait, with the places in it that the verdict fills.
    fn read_choice(&mut self, event: Node, node: Node, sink: &mut Sink) -> Option<Blanks> {
        let index = node.get("index").number().unwrap_or(0);
        let found = self.choices.iter().position(|known| known.index == index);
        if found.is_none() && self.choices.len() == MAX_OPEN {
            sink.fail_over_limit(MAX_OPEN, "choices");
            return None;
        }
        let turn = found.unwrap_or_else(|| self.add_choice(index, add_turn(event, sink)));
        let is_alone = self.choices.len() == 1 && event.get("choices").items().nth(1).is_none();
        let mut delta = Delta::read(node, turn, found.is_none(), sink);
        let (envelope, choice) = (&self.envelope, &mut self.choices[turn]);
        if matches!(choice.phase, Phase::Concluded(_)) && (delta.has_calls || !delta.written.is_empty()) {
            choice.phase = Phase::Late(Ending::Normal);
        }
        delta.clean(matches!(choice.phase, Phase::Open), sink);
        // The text must come before the calls and the finish reason. A chunk that opens the choice or holds
        // reasoning must stay first, so it keeps its text.
        let is_apart = delta.is_changed() && !delta.is_first && !delta.has_reasoning;
        if is_apart && delta.has_calls {
            delta.send_apart(index, envelope, sink);
        }
        choice
            .calls
            .read(delta.node, sink, &mut |entries, sink| envelope.send_entries(index, &entries, sink));
        let Some(stated) = delta.ending.clone() else {
            delta.write(sink);
            return None;
        };
        let calls = choice.read_ending(&stated, is_alone, turn, envelope, sink);
        if is_apart || (calls.is_some() && sink.is_dead) {
            delta.send_apart(index, envelope, sink);
        }
        delta.write(sink);
        if let Some(calls) = calls {
            let entries = new_calls(&calls, Some(choice.calls.next_index), &sink.request);
            if !calls.is_empty() && delta.is_first {
                sink.edits().push(delta.node, "tool_calls", &entries);
            } else if !calls.is_empty() {
                envelope.send_entries(index, &entries, sink);
            }
            sink.begin_ending(Vec::new);
        }
        sink.pattern.is_unique = true;
        if let (&Phase::Concluded(stop), true) = (&choice.phase, stated != Ending::Abnormal)
            && let Some(reason) = finish_reason(stop)
        {
            sink.edits().set(node, "finish_reason", reason);
        }
        matches!(choice.phase, Phase::Deferred(_)).then(|| Blanks {
            finish_reason: Slot::of(node, "finish_reason"),
            tool_calls: Slot::of(delta.node, "tool_calls").filter(|_| delta.is_first),
        })
    }

    /// Ends a choice whose verdict is still to come.
    fn finish(&mut self, turn: usize, unstated: &Ending, sink: &mut Sink) {
        let (envelope, choice) = (&self.envelope, &mut self.choices[turn]);
        let (index, is_deferred) = (choice.index, matches!(choice.phase, Phase::Deferred(_)));
        let ending = match &choice.phase {
            Phase::Open => unstated.clone(),
            Phase::Deferred(_) | Phase::Late(_) if *unstated == Ending::Abnormal => Ending::Abnormal,
            Phase::Deferred(ending) | Phase::Late(ending) => ending.clone(),
            Phase::Concluded(_) => return,
        };
        choice.calls.leave_event();
        let Conclusion { text, thoughts, calls, stop } = choice.conclude(&ending, turn, envelope, sink);
        if self.envelope.is_empty() && !calls.is_empty() && matches!(ending, Ending::Reported(_)) {
            self.envelope = Envelope::new(&sink.request);
            self.envelope.send(index, &[("role", quote("assistant"))], "null", sink);
        }
        self.envelope.send_text(index, turn, &text, &thoughts, sink);
        if !calls.is_empty() {
            let entries = new_calls(&calls, Some(choice.calls.next_index), &sink.request);
            match self
                .deferred
                .first_mut()
                .and_then(|(draft, blanks)| Some((draft, blanks.tool_calls.take()?)))
            {
                Some((draft, slot)) => draft.changes.edits.fill(slot, &format!("[{entries}]")),
                None => self.envelope.send_entries(index, &entries, sink),
            }
        }
        sink.begin_ending(Vec::new);
        let Some(reason) = finish_reason(stop) else { return };
        if !is_deferred {
            self.envelope.send(index, &[], reason, sink);
        }
        for (draft, blanks) in &mut self.deferred {
            if let Some(slot) = blanks.finish_reason.take() {
                draft.changes.edits.fill(slot, reason);
            }
        }
    }

    fn send_deferred(&mut self, sink: &mut Sink) {
        for (draft, _) in self.deferred.drain(..) {
            if !sink.has_failed() {
                sink.send_draft(draft);
            }
        }
    }
}

impl Events for Chunks {
    fn event(&mut self, frame: &Frame, event: Node, sink: &mut Sink) {
        if self.deferred.len() == MAX_DEFERRED && matches!(self.choices[0].phase, Phase::Deferred(_)) {
            self.finish(0, &Ending::Answer, sink);
        }
        let is_waiting = self.choices.first().is_some_and(|it| matches!(it.phase, Phase::Deferred(_)));
        if !is_waiting {
            self.send_deferred(sink);
        }
        let choices = event.get("choices");
        if self.envelope.is_empty() && choices.is_filled() {
            self.envelope = Envelope::of(event);
        }
        // The usage must stay last, also where no finish chunk came before it.
        let is_early = || sink.turns.iter().any(|turn| turn.text.is_holding() || turn.has_open_call());
        let mut waits =
            (!choices.is_filled() && event.get("usage").is_filled() && (is_waiting || is_early()))
                .then(Blanks::default);
        for choice in choices.items() {
            if !sink.has_failed() {
                waits = self.read_choice(event, choice, sink).or(waits);
            }
        }
        match waits {
            _ if sink.has_failed() => {}
            Some(blanks) => self.deferred.push((sink.draft(frame), blanks)),
            None => sink.send(frame),
        }
    }

    fn end(&mut self, ending: &Ending, sink: &mut Sink) {
        let is_report = matches!(ending, Ending::Reported(_)) && self.choices.len() <= 1;
        if is_report && self.choices.is_empty() {
            self.add_choice(0, sink.add_turn());
        }
        let ending =
            if is_report || !matches!(ending, Ending::Reported(_)) { ending } else { &Ending::Abnormal };
        let was_open = self.choices.first().is_some_and(|choice| matches!(choice.phase, Phase::Open));
        for turn in 0..self.choices.len() {
            if is_report {
                sink.turns[turn].usual_reasoning_field = GROQ_FIELD;
            }
            if !sink.has_failed() {
                self.finish(turn, ending, sink);
            }
        }
        self.send_deferred(sink);
        if is_report && was_open && matches!(self.choices[0].phase, Phase::Concluded(Stop::Calls)) {
            sink.send_new("", DONE);
            sink.close();
        }
    }
}
