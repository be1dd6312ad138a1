//! Chat chunks. Whatever is added goes out before the finish and usage chunks, since the SDK forgets the usage
//! when another chunk follows it. A rescue waits for the end of the stream, since Azure may still send a
//! `content_filter` after `stop`.

use std::mem;

use super::calls::{ToolCalls, new_calls};
use super::{Content, GROQ_FIELD, add_turn, ending, finish_reason, new_envelope, read_reasoning};
use crate::api::Events;
use crate::driver::{Ending, Stop};
use crate::framing::{DONE, Frame};
use crate::json::{self, Node, Slot, quote};
use crate::outbox::Draft;
use crate::shape::Lane;
use crate::sink::{Conclusion, MAX_OPEN, Sink};

/// What new chunks copy from the upstream's.
const ENVELOPE_FIELDS: [&str; 5] = ["id", "created", "model", "system_fingerprint", "service_tier"];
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

/// A chunk that waits for the verdict.
struct Deferred {
    draft: Draft,
    finish_reason: Option<Slot>,
    /// Set if the chunk opens its choice, and so must carry the calls itself.
    tool_calls: Option<Slot>,
}

#[derive(Default)]
struct Envelope(Vec<(&'static str, String)>);

impl Envelope {
    fn send(&self, index: u64, delta: &[(&str, String)], finish_reason: &str, sink: &mut Sink) {
        let delta = json::object(delta);
        let choices = format!(r#"[{{"index":{index},"delta":{delta},"finish_reason":{finish_reason}}}]"#);
        let mut members = self.0.clone();
        members.extend([("object", quote("chat.completion.chunk")), ("choices", choices)]);
        sink.send_new("", json::object(&members));
    }

    fn send_entries(&self, index: u64, entries: &str, sink: &mut Sink) {
        self.send(index, &[("tool_calls", format!("[{entries}]"))], "null", sink);
    }

    fn send_text(&self, index: u64, turn: usize, text: &[u8], thoughts: &[u8], sink: &mut Sink) {
        let field = sink.turns[turn].reasoning_field().to_owned();
        for (field, text) in [(&field[..], thoughts), ("content", text)] {
            if !text.is_empty() && sink.wants_last_text() {
                self.send(index, &[(field, quote(text))], "null", sink);
            }
        }
    }
}

/// A choice's position here is that of its turn.
#[derive(Default)]
pub struct Chunks {
    choices: Vec<Choice>,
    envelope: Envelope,
    deferred: Vec<Deferred>,
}

impl Chunks {
    fn add_choice(&mut self, index: u64, turn: usize) -> usize {
        self.choices.push(Choice { index, phase: Phase::Open, calls: ToolCalls::new(turn, true, true) });
        turn
    }

    /// Returns the slots of a chunk that must wait.
    fn read_choice(
        &mut self,
        event: Node,
        node: Node,
        sink: &mut Sink,
    ) -> Option<(Option<Slot>, Option<Slot>)> {
        let index = node.get("index").number().unwrap_or(0);
        let found = self.choices.iter().position(|known| known.index == index);
        if found.is_none() && self.choices.len() == MAX_OPEN {
            sink.fail_over_limit(MAX_OPEN, "choices");
            return None;
        }
        let turn = found.unwrap_or_else(|| self.add_choice(index, add_turn(event, sink)));
        let is_alone = self.choices.len() == 1 && event.get("choices").items().count() == 1;
        let (envelope, choice) = (&self.envelope, &mut self.choices[turn]);
        let send: super::calls::SendEntries =
            &mut |entries, sink| envelope.send_entries(index, &entries, sink);
        let (delta, stated) = (node.get("delta"), ending(node.get("finish_reason")));
        let (content, has_calls) = (Content::of(delta), ToolCalls::are_in(delta));
        let has_reasoning = read_reasoning(delta, &content, turn, sink);
        let text = content.texts().concat();
        if matches!(choice.phase, Phase::Concluded(_)) && (has_calls || !text.is_empty()) {
            choice.phase = Phase::Late(Ending::Normal);
        }
        let ends = stated.as_ref().filter(|_| matches!(choice.phase, Phase::Open));
        let mut shown = sink.turns[turn].text.show(&text);
        if has_calls || ends.is_some() {
            shown.extend(sink.turns[turn].text.end_run(ends.is_some_and(Ending::is_cut)));
        }
        let mut thoughts = sink.take_thoughts(turn);
        // A chunk that opens the choice or holds reasoning must stay first, so it takes the additions.
        let is_first = found.is_none() && delta.is_object();
        let is_changed = shown != text || !thoughts.is_empty();
        let mut is_apart = is_changed && !is_first && !has_reasoning && (has_calls || stated.is_some());
        if is_apart && has_calls {
            envelope.send_text(index, turn, &mem::take(&mut shown), &mem::take(&mut thoughts), sink);
        }
        choice.calls.read(delta, sink, send);

        let mut conclusion = None;
        match (&mut choice.phase, stated.clone()) {
            (Phase::Open, Some(ending)) if is_alone && !ending.is_cut() && sink.turns[turn].may_rescue() => {
                choice.phase = Phase::Deferred(ending);
            }
            (Phase::Open, Some(ending)) => {
                choice.calls.close_all(ending.is_cut(), sink, send);
                choice.phase = Phase::Concluded(conclusion.insert(sink.conclude(turn, &ending)).stop);
                is_apart |= sink.is_dead;
            }
            (Phase::Deferred(known) | Phase::Late(known), Some(ending)) if ending.is_cut() => *known = ending,
            _ => {}
        }
        if is_apart {
            envelope.send_text(index, turn, &mem::take(&mut shown), &mem::take(&mut thoughts), sink);
        }
        let is_only_text = !has_calls && !has_reasoning && stated.is_none();
        let is_delayed =
            is_only_text && shown.is_empty() && content.only_text().is_some_and(|it| sink.delay(turn, it));
        if shown != text && !is_delayed {
            content.write(&[shown], sink.edits());
        }
        match content.only_text().filter(|node| node.is_filled()) {
            Some(text) if !has_calls && !has_reasoning => sink.repeats(text, Lane::Text(turn)),
            _ => sink.pattern.is_unique |= !text.is_empty(),
        }
        sink.add_thoughts(turn, delta, &thoughts);
        if let Some(Conclusion { calls, .. }) = conclusion {
            let entries = new_calls(&calls, Some(choice.calls.next_index), &sink.request);
            if !calls.is_empty() && is_first {
                sink.edits().push(delta, "tool_calls", &entries);
            } else if !calls.is_empty() {
                envelope.send_entries(index, &entries, sink);
            }
            sink.begin_ending(Vec::new);
        }
        let stated = stated?;
        sink.pattern.is_unique = true;
        match choice.phase {
            Phase::Concluded(stop) if stated != Ending::Abnormal => {
                if let Some(reason) = finish_reason(stop) {
                    sink.edits().set(node, "finish_reason", reason);
                }
                None
            }
            Phase::Deferred(_) => {
                Some((Slot::of(node, "finish_reason"), Slot::of(delta, "tool_calls").filter(|_| is_first)))
            }
            _ => None,
        }
    }

    /// Ends a choice whose verdict is still to come.
    fn finish(&mut self, turn: usize, unstated: &Ending, sink: &mut Sink) {
        let (envelope, choice) = (&self.envelope, &mut self.choices[turn]);
        let (index, is_deferred) = (choice.index, matches!(choice.phase, Phase::Deferred(_)));
        let ending = match mem::replace(&mut choice.phase, Phase::Concluded(Stop::AsItCame)) {
            Phase::Open => unstated.clone(),
            Phase::Deferred(_) | Phase::Late(_) if *unstated == Ending::Abnormal => Ending::Abnormal,
            Phase::Deferred(ending) | Phase::Late(ending) => ending,
            concluded @ Phase::Concluded(_) => return choice.phase = concluded,
        };
        choice.calls.leave_event();
        choice.calls.close_all(ending.is_cut(), sink, &mut |entries, sink| {
            envelope.send_entries(index, &entries, sink);
        });
        let Conclusion { text, thoughts, calls, stop } = sink.conclude(turn, &ending);
        if sink.has_failed() || calls.is_empty() {
            envelope.send_text(index, turn, &text, &thoughts, sink);
        } else {
            if self.envelope.0.is_empty() && matches!(ending, Ending::Reported(_)) {
                self.envelope.0 = new_envelope(&sink.request);
                self.envelope.send(index, &[("role", quote("assistant"))], "null", sink);
            }
            self.envelope.send_text(index, turn, &text, &thoughts, sink);
            let entries = new_calls(&calls, Some(choice.calls.next_index), &sink.request);
            match self.deferred.first_mut().and_then(|first| Some((first.tool_calls.take()?, first))) {
                Some((slot, first)) => first.draft.changes.edits.fill(slot, &format!("[{entries}]")),
                None => self.envelope.send_entries(index, &entries, sink),
            }
        }
        sink.begin_ending(Vec::new);
        choice.phase = Phase::Concluded(stop);
        let Some(reason) = finish_reason(stop) else { return };
        if !is_deferred {
            self.envelope.send(index, &[], reason, sink);
        }
        for Deferred { draft, finish_reason, .. } in &mut self.deferred {
            if let Some(slot) = finish_reason.take() {
                draft.changes.edits.fill(slot, reason);
            }
        }
    }

    fn send_deferred(&mut self, sink: &mut Sink) {
        for deferred in self.deferred.drain(..) {
            if !sink.has_failed() {
                sink.send_draft(deferred.draft);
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
        if self.envelope.0.is_empty() && choices.is_filled() {
            let fields = ENVELOPE_FIELDS.into_iter().map(|field| (field, event.get(field)));
            self.envelope.0 =
                fields.filter(|(_, it)| it.exists()).map(|(field, it)| (field, it.json())).collect();
        }
        // The usage must stay last, also where no finish chunk came before it.
        let is_early = || sink.turns.iter().any(|turn| turn.text.is_holding() || turn.has_open_call());
        let mut waits =
            (!choices.is_filled() && event.get("usage").is_filled() && (is_waiting || is_early()))
                .then_some((None, None));
        for choice in choices.items() {
            if !sink.has_failed() {
                waits = self.read_choice(event, choice, sink).or(waits);
            }
        }
        match waits {
            _ if sink.has_failed() => {}
            Some((finish_reason, tool_calls)) => {
                self.deferred.push(Deferred { draft: sink.draft(frame), finish_reason, tool_calls });
            }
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
