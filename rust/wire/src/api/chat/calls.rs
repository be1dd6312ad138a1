//! The `tool_calls` of one choice. In a stream each entry is a part of a call, found by its `index`; servers
//! also leave that out, start it at 1, or give every call the same.

use std::collections::HashMap;

use crate::api::gemini::UNSIGNED;
use crate::driver::NativeCall;
use crate::json::{Node, Slot, quote};
use crate::outbox::{Form, Mark};
use crate::request::Request;
use crate::sink::{NewCall, Sink};

/// Sends entries in a chunk of their own.
pub type SendEntries<'a> = &'a mut dyn FnMut(String, &mut Sink);

struct Known {
    upstream_index: Option<u64>,
    id: Vec<u8>,
    /// The id is ours, so one that comes later must not be added to it.
    has_new_id: bool,
    /// Its position in the turn, and the index that the caller sees. `None` if it is withheld.
    call: Option<(usize, u64)>,
    /// Where its entry ends, if the event that is being read has one.
    entry_end: Option<usize>,
}

pub struct ToolCalls {
    turn: usize,
    is_streamed: bool,
    has_indexes: bool,
    known: Vec<Known>,
    by_id: HashMap<Vec<u8>, usize>,
    /// Those before this position are closed.
    first_open: usize,
    pub next_index: u64,
    /// Whether the old `function_call` goes out, once there has been one.
    keeps_function_call: Option<bool>,
}

impl ToolCalls {
    pub fn new(turn: usize, is_streamed: bool, has_indexes: bool) -> Self {
        Self {
            turn,
            is_streamed,
            has_indexes,
            known: Vec::new(),
            by_id: HashMap::new(),
            first_open: 0,
            next_index: 0,
            keeps_function_call: None,
        }
    }

    pub fn are_in(message: Node) -> bool {
        message.get("tool_calls").items().any(says_anything) || message.get("function_call").is_filled()
    }

    /// Must see every delta of its choice.
    pub fn read(&mut self, message: Node, sink: &mut Sink, send: SendEntries) {
        self.leave_event();
        let (entries, function_call) = (message.get("tool_calls"), message.get("function_call"));
        let mut withheld = Vec::new();
        let mut count = 0;
        for entry in entries.items() {
            if !says_anything(entry) && self.find(entry, sink).is_none() {
                continue;
            }
            count += 1;
            if !self.read_entry(entry, sink, send) {
                withheld.push(entry.range().start);
            }
        }
        let drops_function_call = function_call.is_filled()
            && !*self
                .keeps_function_call
                .get_or_insert_with(|| sink.open_call(self.turn, function_call, false).is_some());
        if !withheld.is_empty() || drops_function_call {
            // OpenAI refuses an empty list in the history.
            let drops_list = !withheld.is_empty() && withheld.len() == count;
            sink.pattern.is_unique = true;
            sink.edits().remove(entries, |entry| withheld.binary_search(&entry.range().start).is_ok());
            sink.edits().remove(message, |member| {
                (drops_list && member.has_key("tool_calls"))
                    || (drops_function_call && member.has_key("function_call"))
            });
        }
    }

    /// The call that an entry continues.
    fn find(&self, entry: Node, sink: &Sink) -> Option<usize> {
        let (index, id) = (entry.get("index").number(), entry.get("id").text());
        let by_id = || self.by_id.get(&*id).copied();
        let position = match index {
            _ if !self.is_streamed => return None,
            Some(_) => self.known.iter().rposition(|known| known.upstream_index == index)?,
            None => by_id().or(self.known.len().checked_sub(1))?,
        };
        let known = &self.known[position];
        let (call, name) =
            (known.call.map(|(call, _)| &sink.turns[self.turn].calls[call]), entry.at(&["function", "name"]));
        let is_whole = call.is_none_or(NativeCall::looks_whole);
        // Some servers repeat the name, with a new id, on each piece of the arguments.
        let is_repeat =
            || !is_whole && call.is_some_and(|call| call.has_arguments() && call.is_named(&name.text()));
        let is_another = name.is_filled()
            && if id.is_empty() || known.has_new_id { is_whole } else { known.id != *id && !is_repeat() };
        (!is_another).then_some(position)
    }

    /// Returns whether the entry goes out.
    fn read_entry(&mut self, entry: Node, sink: &mut Sink, send: SendEntries) -> bool {
        let (turn, function) = (self.turn, entry.get("function"));
        let found = self.find(entry, sink);
        let position = found.unwrap_or_else(|| self.open(entry, sink, send));
        let known = &mut self.known[position];
        let Some((call, index)) = known.call else { return false };
        known.entry_end = Some(entry.range().end);
        if self.is_streamed && sink.request.settings.repair && entry.get("index").number() != Some(index) {
            sink.turns[turn].note_repair("wrong_index");
            sink.edits().set(entry, "index", &index.to_string());
            sink.pattern.is_unique = true;
        }
        if found.is_some() && known.has_new_id && entry.get("id").is_filled() {
            sink.edits().set(entry, "id", "null");
            sink.pattern.is_unique = true;
        }
        if found.is_some() && function.get("name").is_filled() {
            let native = &mut sink.turns[turn].calls[call];
            native.extend_name(&function.get("name").text());
            // Under the call's own id, a name that has gone out unchanged can come any number of times.
            let has_own_id = !known.has_new_id && !known.id.is_empty() && known.id == *entry.get("id").text();
            let is_settled = has_own_id && native.has_sent_name && native.new_name().is_none();
            sink.changes.marks.push(Mark::Name { turn, call, slot: Slot::of(function, "name") });
            sink.pattern.is_unique |= !is_settled;
        }
        sink.feed_call(turn, call, function, "arguments", Form::Text);
        true
    }

    fn open(&mut self, entry: Node, sink: &mut Sink, send: SendEntries) -> usize {
        // Calls may take turns in a stream, so an earlier one ends only if it could be whole.
        while let Some(known) = self.known.get(self.first_open) {
            let may_go_on = |(call, _): (usize, u64)| !sink.turns[self.turn].calls[call].looks_whole();
            if self.is_streamed && known.call.is_some_and(may_go_on) {
                break;
            }
            self.close_first(false, sink, send);
        }
        let (id, function) = (entry.get("id"), entry.get("function"));
        let is_function = matches!(&*entry.kind(), "function" | "") && !entry.get("custom").is_filled();
        let call = sink.open_call(self.turn, function, is_function);
        let mends = call.is_some() && is_function && sink.request.settings.repair;
        let id = id.text().into_owned();
        let has_new_id = mends && (id.is_empty() || self.by_id.contains_key(&id));
        if has_new_id {
            let id = sink.missing_id(self.turn, function.get("name"));
            sink.edits().set(entry, "id", &id);
        }
        if mends && !entry.get("type").is_filled() {
            sink.turns[self.turn].note_repair("missing_type");
            sink.edits().set(entry, "type", r#""function""#);
        }
        let call = call.map(|call| (call, self.next_index));
        self.next_index += u64::from(call.is_some());
        if !id.is_empty() {
            self.by_id.insert(id.clone(), self.known.len());
        }
        self.known.push(Known {
            upstream_index: entry.get("index").number(),
            id,
            has_new_id,
            call,
            entry_end: None,
        });
        self.known.len() - 1
    }

    fn close_first(&mut self, is_cut: bool, sink: &mut Sink, send: SendEntries) {
        let known = &self.known[self.first_open];
        self.first_open += 1;
        let Some((call, index)) = known.call else { return };
        let (rest, further) = sink.close_call(self.turn, call, is_cut);
        if !rest.is_empty() {
            send(format!(r#"{{"index":{index},"function":{{"arguments":{}}}}}"#, quote(rest)), sink);
        }
        if further.is_empty() {
            return;
        }
        let entries = new_calls(&further, self.has_indexes.then_some(self.next_index), &sink.request);
        self.next_index += further.len() as u64;
        // The SDK takes an index for a position in its list, so new calls must come after all earlier ones.
        let is_last = !self.is_streamed || self.first_open == self.known.len();
        match if is_last { known.entry_end } else { self.known.last().and_then(|last| last.entry_end) } {
            Some(end) => sink.edits().insert_after(end, &entries),
            None => send(entries, sink),
        }
    }

    pub fn close_all(&mut self, is_cut: bool, sink: &mut Sink, send: SendEntries) {
        while self.first_open < self.known.len() {
            self.close_first(is_cut, sink, send);
        }
    }

    /// No event is being read.
    pub fn leave_event(&mut self) {
        self.known[self.first_open..].iter_mut().for_each(|known| known.entry_end = None);
    }
}

/// Some servers fill the deltas of a plain answer with `{"index": 0, "function": {"arguments": ""}}`.
fn says_anything(entry: Node) -> bool {
    let fields = [
        entry.get("id"),
        entry.get("custom"),
        entry.at(&["function", "name"]),
        entry.at(&["function", "arguments"]),
    ];
    fields.into_iter().any(Node::is_filled)
}

/// Entries for calls of ours, with commas between them. In a stream they count from `first_index`.
pub fn new_calls(calls: &[NewCall], first_index: Option<u64>, request: &Request) -> String {
    let model = request.model.to_ascii_lowercase();
    let needs_signature =
        model.contains("gemini-") && !model.contains("gemini-1") && !model.contains("gemini-2");
    let entries = calls.iter().zip(0..).map(|(call, offset)| {
        let index = first_index.map(|first| format!(r#""index":{},"#, first + offset)).unwrap_or_default();
        let signature = if needs_signature && offset == 0 {
            format!(r#","extra_content":{{"google":{{"thought_signature":"{UNSIGNED}"}}}}"#)
        } else {
            String::new()
        };
        let (id, name, arguments) = (call.id(), &call.name, call.arguments_text());
        format!(
            r#"{{{index}"id":{id},"type":"function","function":{{"name":{name},"arguments":{arguments}}}{signature}}}"#
        )
    });
    entries.collect::<Vec<_>>().join(",")
}
