//! Responses events. While text is held the `done` events of its part wait, since only a later event tells
//! whether the turn was cut off.

use std::mem;

use super::items::{CallItem, Items, text_parts};
use super::{ending, new_head, with_output};
use crate::api::Events;
use crate::driver::Ending;
use crate::framing::Frame;
use crate::json::{Document, Edits, Node, embed, quote};
use crate::outbox::{Changes, Draft, Form, Mark};
use crate::shape::Lane;
use crate::sink::Sink;

/// With more events waiting behind a finished part, it was not the end of the turn.
const MAX_WAITING_EVENTS: usize = 8;

#[derive(Default)]
pub struct ResponseEvents {
    items: Items,
    /// The open part's `done` events, and any that came behind them.
    waiting: Vec<Frame<'static>>,
    /// The open part has had deltas, so its last text is owed as one.
    owes_delta: bool,
    /// The members that identify the response.
    head: Option<String>,
}

/// An event of ours, without its closing brace.
pub fn new_event(name: &str, members: &str) -> String {
    format!(r#"{{"type":"{name}",{members},"sequence_number":"#)
}

fn add_event(name: &str, members: &str, sink: &mut Sink) {
    let data = new_event(name, members) + "0}";
    let marks = vec![Mark::Sequence(data.len() - 2..data.len() - 1)];
    sink.outbox.sequence.is_shifted = true;
    sink.send_draft(Draft {
        frame: Frame::new(name.to_owned(), data),
        changes: Changes { edits: Edits::default(), marks },
    });
}

fn forward(frame: &Frame, event: Node, sink: &mut Sink) {
    let sequence = event.get("sequence_number");
    if sequence.number().is_some() {
        sink.changes.marks.push(Mark::Sequence(sequence.range()));
        sink.repeats(sequence, Lane::Sequence);
    }
    sink.send(frame);
}

fn skip(sink: &mut Sink) {
    sink.changes.clear();
    (sink.outbox.sequence.is_shifted, sink.pattern.is_unique) = (true, true);
}

impl ResponseEvents {
    /// The position of the item that an event is about.
    fn item_of(&mut self, event: Node, sink: &mut Sink) -> Option<usize> {
        let (index, id) =
            (event.get("output_index").number(), event.get("item_id").or(event.at(&["item", "id"])));
        let is_about_item = index.is_some() || id.exists() || event.kind().starts_with("response.output_");
        is_about_item.then(|| self.items.find(index, id, sink))
    }

    /// Sends an event about an item, unless that is withheld.
    fn forward_about(&self, position: usize, frame: &Frame, event: Node, sink: &mut Sink) {
        let Some(index) = self.items.all[position].index else { return skip(sink) };
        let node = event.get("output_index");
        if node.number().is_some_and(|upstream| upstream != index) {
            sink.edits().write_number(node.range(), index);
            sink.repeats(node, Lane::Index(index));
        }
        forward(frame, event, sink);
    }

    /// Ends the open part, and sends its last text and the events that waited for it.
    fn end_part(&mut self, is_cut: bool, sink: &mut Sink) {
        let rest = sink.turns[0].text.end_run(is_cut);
        if let (Some((item, part)), true) = (self.items.open_part(), self.owes_delta && !rest.is_empty()) {
            let place = format!(
                r#""item_id":{},"output_index":{},"content_index":{part}"#,
                item.id,
                item.index.unwrap_or(0)
            );
            add_event(
                "response.output_text.delta",
                &format!(r#"{place},"delta":{},"logprobs":[]"#, quote(rest)),
                sink,
            );
        }
        self.items.leave_part(sink);
        let (changes, lanes) = (mem::take(&mut sink.changes), sink.pattern.lanes.len());
        for frame in mem::take(&mut self.waiting) {
            if let Some(event) = Document::parse(frame.data()) {
                self.read(&frame, event.root(), sink);
            }
        }
        sink.changes = changes;
        sink.pattern.lanes.truncate(lanes);
    }

    fn enter_part(&mut self, position: usize, index: u64, has_deltas: bool, sink: &mut Sink) {
        if !self.items.is_open(position, index) || !self.waiting.is_empty() {
            self.end_part(false, sink);
            self.items.enter_part(position, index, sink);
            self.owes_delta = has_deltas;
        }
    }

    fn read_text(&mut self, position: usize, event: Node, sink: &mut Sink) {
        let delta = event.get("delta");
        if delta.is_filled() {
            self.enter_part(position, event.get("content_index").number().unwrap_or(0), true, sink);
            sink.feed_text(0, delta);
            sink.repeats(delta, Lane::Text(0));
        }
    }

    /// Returns whether an event with these copies of text must wait.
    fn read_copies(&mut self, position: usize, copies: &[(u64, Node)], sink: &mut Sink) -> bool {
        for &(index, text) in copies {
            if text.is_filled() && !self.items.has_part(position, index) {
                self.enter_part(position, index, false, sink);
                sink.turns[0].text.feed(&text.text());
            }
        }
        let is_done = copies.iter().any(|&(index, _)| self.items.is_open(position, index));
        if is_done && !sink.turns[0].text.is_holding() {
            self.end_part(false, sink);
        }
        self.items.open.is_some() && (is_done || !self.waiting.is_empty())
    }

    /// Handles an event that does not end the stream.
    fn read(&mut self, frame: &Frame, event: Node, sink: &mut Sink) {
        let kind = event.kind();
        let kind = kind.strip_prefix("response.").unwrap_or_default();
        let (node, delta) = (event.get("item"), event.get("delta"));
        let is_opening = kind.ends_with("added") && !kind.contains("annotation") && !self.waiting.is_empty();
        let is_other_item = node.is_object() && node.kind() != "message" && kind.ends_with("added");
        if is_opening || is_other_item || self.waiting.len() == MAX_WAITING_EVENTS {
            self.end_part(false, sink);
        }
        let Some(position) = self.item_of(event, sink) else { return forward(frame, event, sink) };
        let part = event.get("content_index").number().unwrap_or(0);
        let copies = match kind {
            "output_text.done" => vec![(part, event.get("text"))],
            "content_part.done" if event.get("part").kind() == "output_text" => {
                vec![(part, event.at(&["part", "text"]))]
            }
            "output_item.done" => text_parts(node).collect(),
            _ => Vec::new(),
        };
        if kind != "output_text.delta" && self.read_copies(position, &copies, sink) {
            sink.pattern.is_unique = true;
            return self.waiting.push(frame.to_owned());
        }
        let mut rest = Vec::new();
        match (kind, self.items.all[position].call) {
            ("output_text.delta", _) => self.read_text(position, event, sink),
            ("output_item.added", _) if node.is_object() => {
                self.items.describe(position, node, sink);
                self.items.write_call(position, node, sink);
            }
            ("output_item.done", _) if node.is_object() => {
                if node.kind() != "message" && self.items.all[position].sent.is_none() {
                    self.end_part(false, sink);
                }
                rest = self.items.read_item(position, node, false, false, sink);
                self.items.write_item(position, node, sink);
            }
            ("function_call_arguments.delta", Some(call)) => {
                sink.feed_call(0, call, event, "delta", Form::Text);
            }
            ("function_call_arguments.done", _) => {
                rest = self.items.close_call(position, event, false, sink);
                self.items.write_call(position, event, sink);
            }
            ("reasoning_text.delta" | "reasoning.delta", _) => {
                self.items.all[position].has_deltas = true;
                sink.reason(0, delta);
            }
            ("output_text.done" | "content_part.done", _) => {
                let is_changed =
                    copies.iter().any(|&(part, text)| self.items.write_part(position, part, text, sink));
                // The SDK parses this event as the answer that the format asks for, and the message's phase has gone out.
                if is_changed
                    && kind == "output_text.done"
                    && sink.request.wants_json
                    && !sink.turns[0].text.calls().is_empty()
                {
                    return skip(sink);
                }
            }
            _ if delta.is_filled() => {
                sink.turns[0].note_thoughts(&delta.text());
                sink.repeats(delta, Lane::Opaque);
            }
            _ => {}
        }
        self.send_rest(position, &rest, sink);
        if node.is_object() {
            self.note_sent(position, frame, node, kind == "output_item.done", sink);
        }
        self.forward_about(position, frame, event, sink);
        if kind == "output_item.done" {
            let further = mem::take(&mut self.items.all[position].further);
            self.send_calls(&further, sink);
            self.items.all[position].further = further;
        }
    }

    /// Keeps the item in the event that is being read, as it goes out.
    fn note_sent(&mut self, position: usize, frame: &Frame, item: Node, is_done: bool, sink: &mut Sink) {
        if sink.edits().is_empty() {
            return self.items.all[position].sent = Some((item.json(), is_done));
        }
        let edited = sink.edits().clone().applied(frame.data());
        let item = Document::parse(&edited).map(|event| embed(event.root().get("item").source()));
        self.items.all[position].sent = item.map(|item| (item, is_done));
    }

    fn send_rest(&self, position: usize, rest: &[u8], sink: &mut Sink) {
        let item = &self.items.all[position];
        if let (Some(index), false) = (item.index, rest.is_empty()) {
            let members = format!(r#""output_index":{index},"item_id":{},"delta":{}"#, item.id, quote(rest));
            add_event("response.function_call_arguments.delta", &members, sink);
        }
    }

    fn send_calls(&mut self, calls: &[CallItem], sink: &mut Sink) {
        for call in calls {
            let at = format!(r#""output_index":{}"#, self.items.next_index);
            (self.items.next_index, self.items.is_renumbering) =
                (self.items.next_index.saturating_add(1), true);
            let CallItem { id, name, arguments, .. } = call;
            let events = [
                ("output_item.added", format!(r#""item":{}"#, call.added())),
                ("function_call_arguments.delta", format!(r#""item_id":{id},"delta":{arguments}"#)),
                (
                    "function_call_arguments.done",
                    format!(r#""item_id":{id},"name":{name},"arguments":{arguments}"#),
                ),
                ("output_item.done", format!(r#""item":{}"#, call.done())),
            ];
            for (name, members) in events {
                add_event(&format!("response.{name}"), &format!("{at},{members}"), sink);
            }
        }
    }

    /// Closes the calls that are still open, and judges the turn. `response` may be missing.
    fn finish(&mut self, response: Option<Node>, ending: &Ending, sink: &mut Sink) -> Vec<CallItem> {
        self.end_part(ending.is_cut(), sink);
        for position in 0..self.items.all.len() {
            let item = &self.items.all[position];
            let Some(call) =
                item.call.filter(|&call| response.is_none() || sink.turns[0].calls[call].has_arguments())
            else {
                continue;
            };
            let (rest, further) = sink.close_call(0, call, ending.is_cut());
            self.send_rest(position, &rest, sink);
            self.items.all[position].further.extend(further.iter().map(CallItem::new));
        }
        if let Some(response) = response {
            self.items.read_output(response, ending, sink);
        }
        for call in self.items.all.iter().filter_map(|item| item.call) {
            sink.close_call(0, call, true);
        }
        sink.conclude(0, ending).calls.iter().map(CallItem::new).collect()
    }

    fn begin_ending(&self, sink: &mut Sink) {
        sink.begin_ending(|| self.items.finished().map(|(_, json)| json).collect());
        sink.is_ended = true;
    }

    /// Ends a stream that a server broke off with its report, from which `calls` were rescued.
    fn complete(&mut self, calls: &[CallItem], sink: &mut Sink) {
        let head = self.head.take().unwrap_or_else(|| {
            let head = new_head(sink);
            add_event(
                "response.created",
                &format!(r#""response":{}"#, with_output(&head, "in_progress", &[])),
                sink,
            );
            head
        });
        let mut output = Vec::new();
        for (item, json) in self.items.finished() {
            if let (Some(index), Some((_, false))) = (item.index, &item.sent) {
                add_event(
                    "response.output_item.done",
                    &format!(r#""output_index":{index},"item":{json}"#),
                    sink,
                );
            }
            output.push(json);
        }
        self.send_calls(calls, sink);
        output.extend(calls.iter().map(CallItem::done));
        add_event(
            "response.completed",
            &format!(r#""response":{}"#, with_output(&head, "completed", &output)),
            sink,
        );
        sink.close();
    }
}

impl Events for ResponseEvents {
    fn event(&mut self, frame: &Frame, event: Node, sink: &mut Sink) {
        let (kind, response) = (event.kind(), event.get("response"));
        if !kind.starts_with("response.") {
            return forward(frame, event, sink);
        }
        if sink.turns.is_empty() {
            sink.add_turn();
            let members = ["id", "object", "created_at", "model"]
                .map(|key| format!(r#""{key}":{}"#, response.get(key).json()));
            self.head = Some(members.join(","));
        }
        let ending = match &*kind {
            "response.completed" => ending(response, &sink.request),
            "response.incomplete" | "response.failed" => Ending::Abnormal,
            _ => return self.read(frame, event, sink),
        };
        sink.report.has_upstream_failed = kind == "response.failed";
        let calls = self.finish(Some(response), &ending, sink);
        self.send_calls(&calls, sink);
        self.begin_ending(sink);
        if !sink.has_failed() {
            self.items.write_output(response, &calls, sink);
            forward(frame, event, sink);
        }
    }

    fn end(&mut self, ending: &Ending, sink: &mut Sink) {
        let is_report = matches!(ending, Ending::Reported(_));
        if is_report && sink.turns.is_empty() {
            sink.add_turn();
        }
        if sink.turns.is_empty() {
            return;
        }
        let calls =
            self.finish(None, if *ending == Ending::Answer { &Ending::Dropped } else { ending }, sink);
        if is_report && !calls.is_empty() {
            return self.complete(&calls, sink);
        }
        self.send_calls(&calls, sink);
        self.begin_ending(sink);
    }

    /// The documented event is flat, but the SDK raises only on a nested `error`, so it has both.
    fn write_error(&mut self, body: String, sink: &mut Sink) {
        let Some(document) = Document::parse(body.as_bytes()) else { return };
        let [code, message] = ["code", "message"].map(|key| document.root().at(&["error", key]).json());
        let nested = &body[1..body.len() - 1];
        add_event("error", &format!(r#""code":{code},"message":{message},"param":null,{nested}"#), sink);
    }
}
