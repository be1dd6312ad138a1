//! What an adapter works with: the turns to feed, and the way out. Turns and calls are given by their positions.

use std::mem;
use std::sync::Arc;

use llm_hygiene_core::{Call, Outcome};

use crate::driver::{Driver, Ending, Stop};
use crate::framing::Frame;
use crate::json::{Edits, Node, Slot, embed, quote};
use crate::outbox::{Changes, Draft, Form, Mark, Outbox};
use crate::report::{CallIds, Failure, Report, random_id};
use crate::request::Request;
use crate::shape::{Lane, Pattern};

/// How many choices a response may have, or blocks that are open at once.
pub const MAX_OPEN: usize = 1024;
/// How many calls or items a turn may have.
pub const MAX_CALLS: usize = 16_384;

/// A call that we add, in pieces of JSON.
pub struct NewCall {
    /// `None` unless the user makes the ids.
    pub chosen_id: Option<String>,
    pub name: String,
    pub call: Call,
}

impl NewCall {
    pub fn id(&self) -> String {
        self.chosen_id.clone().unwrap_or_else(|| quote(random_id()))
    }

    pub fn arguments_text(&self) -> String {
        quote(&self.call.arguments)
    }

    pub fn arguments_object(&self) -> String {
        embed(&self.call.arguments)
    }
}

/// What an adapter writes at the end of a turn.
#[derive(Default)]
pub struct Conclusion {
    pub text: Vec<u8>,
    pub thoughts: Vec<u8>,
    pub calls: Vec<NewCall>,
    pub stop: Stop,
}

/// What lasts from one event to the next.
#[allow(clippy::struct_excessive_bools, reason = "independent facts about the response")]
pub struct State {
    pub request: Arc<Request>,
    pub turns: Vec<Driver>,
    pub outbox: Outbox,
    pub report: Report,
    /// Those of the event that is being read.
    pub changes: Changes,
    pub pattern: Pattern,
    pub is_whole: bool,
    /// An earlier attempt has shown text.
    pub follows_text: bool,
    /// Whether anything had gone out before the event that is being read.
    was_committed: bool,
    /// A turn was found dead, and may be replaced. What it still sends commits nothing.
    pub is_dead: bool,
    /// The final event has gone out. Whatever follows passes unread.
    pub is_ended: bool,
    /// We wrote the final event ourselves. Whatever follows is dropped.
    pub is_closed: bool,
    new_ids: usize,
}

impl State {
    pub fn new(request: Arc<Request>, outbox: Outbox, is_whole: bool) -> Self {
        Self {
            request,
            turns: Vec::new(),
            outbox,
            report: Report::default(),
            changes: Changes::default(),
            pattern: Pattern::default(),
            is_whole,
            follows_text: false,
            was_committed: false,
            is_dead: false,
            is_ended: false,
            is_closed: false,
            new_ids: 0,
        }
    }

    pub fn is_committed(&self) -> bool {
        self.was_committed || (!self.is_dead && self.turns.iter().any(Driver::has_payload))
    }

    pub fn begin_event(&mut self) {
        self.was_committed = self.is_committed();
    }

    pub fn has_failed(&self) -> bool {
        self.report.failure.is_some()
    }

    /// Whether a turn's last text should go out. That of a dead turn alone is not worth an in-stream error.
    pub fn wants_last_text(&self) -> bool {
        self.is_committed() || !self.has_failed()
    }

    pub fn fail_over_limit(&mut self, limit: usize, unit: &'static str) {
        self.report.failure = Some(Failure::OverLimit { limit, unit });
    }

    pub fn close(&mut self) {
        (self.is_ended, self.is_closed) = (true, true);
    }

    pub fn edits(&mut self) -> &mut Edits {
        &mut self.changes.edits
    }

    pub fn add_turn(&mut self) -> usize {
        let joins_text = self.request.api.adapter().has_one_text();
        let mut turn = Driver::new(&self.request, self.follows_text && joins_text);
        turn.text.kept.text = self.is_whole.then(Vec::new);
        self.turns.push(turn);
        self.turns.len() - 1
    }

    /// The event repeats with another value in `node`.
    pub fn repeats(&mut self, node: Node, lane: Lane) {
        if node.is_string()
            || (node.exists() && matches!(lane, Lane::Thoughts(_) | Lane::Index(_) | Lane::Sequence))
        {
            self.pattern.lanes.push((node.range(), lane));
        }
    }

    /// Sends the event that is being read, with its changes.
    #[inline]
    pub fn send(&mut self, frame: &Frame) {
        self.outbox.send(frame, &mut self.changes, &mut self.turns);
    }

    /// Sends an event of our own.
    pub fn send_new(&mut self, name: &str, data: impl Into<Vec<u8>>) {
        self.outbox.send(&Frame::new(name, data), &mut Changes::default(), &mut self.turns);
    }

    /// Takes the event that is being read, to send it later.
    pub fn draft(&mut self, frame: &Frame) -> Draft {
        Draft { frame: frame.to_owned(), changes: mem::take(&mut self.changes) }
    }

    pub fn send_draft(&mut self, mut draft: Draft) {
        self.outbox.send(&draft.frame, &mut draft.changes, &mut self.turns);
    }

    /// The turn has shown nothing of `node`'s text. Returns whether the event waits, and so stays as it is for now.
    pub fn delay(&mut self, turn: usize, node: Node) -> bool {
        node.is_filled() && self.changes.delay(&mut self.turns[turn], turn, node.range(), node.text().len())
    }

    /// Feeds `node`'s text to the turn, and writes what is shown in its place. Returns whether it was emptied.
    pub fn feed_text(&mut self, turn: usize, node: Node) -> bool {
        let Some(shown) = self.turns[turn].text.feed(&node.text()).map(<[u8]>::to_vec) else { return false };
        let is_delayed = shown.is_empty() && self.delay(turn, node);
        if !is_delayed {
            self.edits().write_text(node.range(), None, &shown);
        }
        shown.is_empty() && !is_delayed
    }

    pub fn reason(&mut self, turn: usize, node: Node) {
        self.turns[turn].reason(&node.text());
        self.repeats(node, Lane::Reasoning(turn));
    }

    /// Takes the think text that the engine has moved out of the answer.
    pub fn take_thoughts(&mut self, turn: usize) -> Vec<u8> {
        let thoughts = self.turns[turn].text.take_thoughts();
        self.turns[turn].note_thoughts(&thoughts);
        thoughts
    }

    /// Adds think text to a message, after any reasoning that it has.
    pub fn add_thoughts(&mut self, turn: usize, message: Node, thoughts: &[u8]) {
        let field = self.turns[turn].reasoning_field().to_owned();
        let native = message.get(&field);
        if !thoughts.is_empty() {
            self.edits().set(message, &field, &quote([&native.text(), thoughts].concat()));
        }
        if native.is_filled() {
            self.pattern.is_unique |= self.pattern.lanes.iter().any(|(_, lane)| *lane == Lane::Text(turn));
        } else {
            self.repeats(native, Lane::Thoughts(turn));
        }
    }

    /// Opens a native call, whose name is `holder`'s. `None` if it is withheld.
    pub fn open_call(&mut self, turn: usize, holder: Node, is_function: bool) -> Option<usize> {
        self.pattern.is_unique = true;
        if self.turns[turn].native_calls() >= MAX_CALLS {
            self.fail_over_limit(MAX_CALLS, "calls");
            return None;
        }
        let call = self.turns[turn].open_call(&holder.get("name").text(), is_function)?;
        self.changes.marks.push(Mark::Name { turn, call, slot: Slot::of(holder, "name") });
        Some(call)
    }

    /// Takes `holder[key]` as the next piece of a call's arguments. `form` is what the API has there.
    pub fn feed_call(&mut self, turn: usize, call: usize, holder: Node, key: &'static str, form: Form) {
        let (node, Some(slot)) = (holder.get(key), Slot::of(holder, key)) else { return };
        let is_object = node.is_object() && self.request.settings.repair;
        let (piece, form) = match form {
            Form::Text if is_object => {
                self.turns[turn].note_repair("object_arguments");
                (node.json().into_bytes().into(), Form::ObjectAsText)
            }
            Form::Object if node.is_string() => {
                self.turns[turn].calls[call].is_encoded_twice = true;
                (node.text(), form)
            }
            Form::Object if node.or(node.missing()).exists() => (node.json().into_bytes().into(), form),
            Form::Object => (b"{}".into(), form),
            _ => (node.text(), form),
        };
        let piece = self.turns[turn].feed_call(call, &piece);
        self.changes.marks.push(Mark::Arguments { turn, call, slot, piece, form });
        if form == Form::Text {
            self.repeats(node, Lane::Arguments(turn, call));
        }
    }

    /// The turn's ending is about to be sent. It is set aside if another attempt can continue the stream.
    pub fn begin_ending(&mut self, items: impl FnOnce() -> Vec<String>) {
        if let ([turn], Some(_), None) = (&self.turns[..], &self.report.retry, &self.outbox.handover)
            && !(turn.has_sent_call || turn.is_signed || self.is_whole)
        {
            let (has_text, items) = (self.follows_text || turn.text.is_visible(), items());
            self.outbox.set_ending_aside(has_text, items);
        }
        self.outbox.flush(&mut self.turns);
    }
}

pub struct Sink<'a, 'ids> {
    pub state: &'a mut State,
    pub ids: &'a mut CallIds<'ids>,
}

impl std::ops::Deref for Sink<'_, '_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state
    }
}

impl std::ops::DerefMut for Sink<'_, '_> {
    fn deref_mut(&mut self) -> &mut State {
        self.state
    }
}

impl Sink<'_, '_> {
    fn chosen_id(&mut self, name: &str) -> Option<String> {
        let make = self.ids.as_mut()?;
        self.state.new_ids += 1;
        make(name, self.state.request.earlier_calls() + self.state.new_ids - 1).map(quote)
    }

    /// An id for a native call that lacks one, as JSON.
    pub fn missing_id(&mut self, turn: usize, name: Node) -> String {
        self.turns[turn].note_repair("missing_id");
        self.chosen_id(&name.name()).unwrap_or_else(|| quote(random_id()))
    }

    fn new_calls(&mut self, calls: Vec<Call>) -> Vec<NewCall> {
        let new =
            |call: Call| NewCall { chosen_id: self.chosen_id(&call.name), name: quote(&call.name), call };
        calls.into_iter().map(new).collect()
    }

    /// Closes a call. Returns the arguments that no event will carry, and the further calls that it held.
    pub fn close_call(&mut self, turn: usize, call: usize, is_cut: bool) -> (Vec<u8>, Vec<NewCall>) {
        self.pattern.is_unique = true;
        let further = self.turns[turn].close_call(call, is_cut);
        (self.turns[turn].calls[call].take_rest(), self.new_calls(further))
    }

    /// Reads a call that comes whole, with an object as `holder[key]`. Returns the further calls that it held,
    /// or `None` if it is withheld.
    pub fn whole_call(
        &mut self,
        turn: usize,
        holder: Node,
        key: &'static str,
        is_cut: bool,
    ) -> Option<Vec<NewCall>> {
        let call = self.open_call(turn, holder, true)?;
        self.feed_call(turn, call, holder, key, Form::Object);
        Some(self.close_call(turn, call, is_cut).1)
    }

    /// Ends the text of a turn whose calls are closed, and judges it.
    pub fn conclude(&mut self, turn: usize, ending: &Ending) -> Conclusion {
        self.pattern.is_unique = true;
        let mut text = self.turns[turn].text.end_run(ending.is_cut());
        let mut thoughts = self.take_thoughts(turn);
        self.state.outbox.flush(&mut self.state.turns);
        let driver = &mut self.state.turns[turn];
        let is_late = driver.is_concluded;
        let mut verdict = driver.conclude(ending);
        let found = &mut verdict.judged.turn;
        if matches!(ending, Ending::Reported(_)) && !driver.text.is_visible() && !verdict.calls.is_empty() {
            text.extend(&found.text);
            thoughts.extend(&found.reasoning);
        }
        let whole = driver.text.kept.text.as_ref().filter(|kept| self.state.is_whole && !kept.is_empty());
        (found.text, found.reasoning) = (whole.unwrap_or(&text).clone(), thoughts.clone());
        driver.has_sent_call |= !verdict.calls.is_empty();
        self.is_dead |= verdict.error.is_some() || verdict.retry.is_some();
        self.report.failure = self.report.failure.or(verdict.error.map(Failure::Dead));
        self.report.retry = self.report.retry.take().or(verdict.retry);
        if !is_late || verdict.judged.outcome() != Outcome::Answer {
            self.report.turns.push(verdict.judged);
        }
        if !self.wants_last_text() {
            return Conclusion::default();
        }
        Conclusion { text, thoughts, calls: self.new_calls(verdict.calls), stop: verdict.stop }
    }
}
