//! Responses events. A part's text comes five times: as deltas, in three `done` events and in the final
//! response. The copies are cleaned anew rather than remembered, which keeps memory constant and gives
//! the same text, since chunking never matters. While text is held the `done` events wait, since only a
//! later event tells whether the turn was cut off. Sequence numbers are shifted past added events.

use std::mem;

use llm_hygiene_core::Hygiene;

use super::{CallItem, add_calls, clean_output, clean_text, ending, note_native, part_text, text_parts};
use crate::api::{Api, Events, Output, Sink};
use crate::json::{Edits, Node, Object, quote};
use crate::policy::{Ending, Judge, is_blank};
use crate::report::Failure;
use crate::request::Request;
use crate::shape::Repeatable;
use crate::sse::{self, Frame};

/// With more events waiting behind a finished part, it was not the end of the turn.
const MAX_WAITING_EVENTS: usize = 8;
const TEXT_DELTA: &str = "response.output_text.delta";

/// The output index and content index of a text part.
type Place = (u64, u64);

struct Part {
    place: Place,
    /// As JSON. `None` when the text came only as a copy, so that no delta is owed.
    item_id: Option<String>,
    is_done: bool,
}

pub struct ResponseEvents {
    request: Request,
    judge: Judge,
    /// The part that the judge is reading.
    part: Option<Part>,
    /// The first part is read with other options than the rest.
    first: Option<(Place, Hygiene)>,
    furthest: Option<Place>,
    waiting: Vec<Vec<u8>>,
    next_output_index: u64,
    next_sequence: u64,
    added_events: u64,
    has_started: bool,
}

impl ResponseEvents {
    pub fn new(request: Request) -> Self {
        Self {
            judge: request.judge(),
            request,
            part: None,
            first: None,
            furthest: None,
            waiting: Vec::new(),
            next_output_index: 0,
            next_sequence: 0,
            added_events: 0,
            has_started: false,
        }
    }

    fn forward<'a>(&mut self, frame: &Frame, event: &Object<'a>, mut edits: Edits<'a>, output: &mut Output) {
        if let Some(sequence) = event.get("sequence_number").number() {
            let sequence = sequence.saturating_add(self.added_events);
            self.next_sequence = sequence.saturating_add(1);
            if self.added_events > 0 {
                edits.set(event, "sequence_number", sequence.to_string());
            }
        }
        output.repeats = 0;
        frame.write(edits.apply(), &mut output.bytes);
    }

    fn add_event(&mut self, name: &str, members: &str, output: &mut Output) {
        let sequence = self.next_sequence.saturating_add(mem::take(&mut output.repeats));
        self.next_sequence = sequence.saturating_add(1);
        self.added_events += 1;
        let data = format!(r#"{{"type":"{name}",{members},"sequence_number":{sequence}}}"#);
        sse::write_event(Some(name), &data, &mut output.bytes);
    }

    fn enter_part(&mut self, place: Place, item_id: Option<Node>, output: &mut Output) {
        if self.part.as_ref().is_some_and(|part| part.place == place && self.waiting.is_empty()) {
            return;
        }
        self.end_part(output);
        self.first.get_or_insert_with(|| (place, self.judge.hygiene().clone()));
        self.furthest = self.furthest.max(Some(place));
        self.part = Some(Part { place, item_id: item_id.map(|id| quote(id.text())), is_done: false });
    }

    /// Ends a part that is not the end of the turn.
    fn end_part(&mut self, output: &mut Output) {
        let (rest, _) = self.judge.end_passage(false);
        self.leave_part(&rest, false, output);
    }

    /// Sends the part's last text, and the events that waited for it.
    fn leave_part(&mut self, rest: &[u8], cut: bool, output: &mut Output) {
        if let Some(Part { place: (item, content), item_id: Some(id), .. }) = self.part.take()
            && !rest.is_empty()
        {
            output.committed |= !is_blank(rest);
            let members = format!(
                r#""item_id":{id},"output_index":{item},"content_index":{content},"delta":{},"logprobs":[]"#,
                quote(rest)
            );
            self.add_event(TEXT_DELTA, &members, output);
        }
        for raw in mem::take(&mut self.waiting) {
            let frame = Frame::new(&raw);
            let event = Object::parse(&frame.data).unwrap_or_default();
            self.forward_copies(&frame, &event, &copies(&event), cut, output);
        }
    }

    fn forward_copies<'a>(
        &mut self,
        frame: &Frame,
        event: &Object<'a>,
        copies: &[(Place, Node<'a>)],
        cut: bool,
        output: &mut Output,
    ) {
        let mut edits = Edits::of(event);
        for &(place, text) in copies {
            let first = self.first.as_ref().filter(|(first, _)| *first == place);
            let hygiene = first.map_or_else(|| self.judge.hygiene(), |(_, hygiene)| hygiene);
            let judge = &mut Judge::new(hygiene.clone(), false);
            clean_text(text, cut && Some(place) == self.furthest, judge, &mut edits);
        }
        self.forward(frame, event, edits, output);
    }

    fn read_text<'a>(
        &mut self,
        frame: &Frame,
        event: &Object<'a>,
        output: &mut Output,
    ) -> Option<Repeatable<'a>> {
        let (delta, mut edits) = (event.get("delta"), Edits::of(event));
        if delta.is_filled() {
            self.enter_part(place(event), Some(event.get("item_id")), output);
            let text = delta.text();
            let changed = self.judge.feed(&text);
            output.committed |= !is_blank(changed.unwrap_or(&text));
            if let Some(shown) = changed {
                edits.replace(delta, quote(shown));
            }
        }
        self.forward(frame, event, edits, output);
        delta.is_filled().then_some(Repeatable::Text(delta))
    }

    /// Handles any event that neither carries a text delta nor ends the stream.
    fn read_other<'a>(
        &mut self,
        frame: &Frame,
        event: &Object<'a>,
        output: &mut Output,
    ) -> Option<Repeatable<'a>> {
        let kind = event.kind();
        let is_opening = kind.ends_with(".added") && !kind.contains("annotation");
        if self.waiting.len() == MAX_WAITING_EVENTS
            || (is_opening && self.part.as_ref().is_some_and(|it| it.is_done))
        {
            self.end_part(output);
        }
        let item = event.get("item").object();
        note_native(&item, &mut self.judge);
        output.committed |= !matches!(&*item.kind(), "" | "message" | "reasoning");

        let copies = copies(event);
        for &(place, text) in &copies {
            if Some(place) > self.furthest && text.is_filled() {
                self.enter_part(place, None, output);
                output.committed |= !is_blank(&self.judge.show(&text.text()));
            }
        }
        if let Some(part) = &mut self.part {
            part.is_done |= copies.iter().any(|(place, _)| *place == part.place);
            if part.is_done && self.judge.is_holding() {
                self.waiting.push(frame.raw.to_vec());
                return None;
            }
        }
        self.forward_copies(frame, event, &copies, false, output);
        let delta = event.get("delta");
        output.committed |= delta.is_filled();
        delta.is_filled().then_some(Repeatable::Opaque(delta))
    }

    /// Ends the turn and sends its calls. Returns their items.
    fn finish(&mut self, ending: Ending, sink: &mut Sink) -> Vec<String> {
        sink.output.ended = true;
        let (rest, _) = self.judge.end_passage(ending.is_cut());
        let calls = if self.has_started { sink.record(self.judge.verdict(ending)) } else { Vec::new() };
        if sink.wants_last_text() {
            self.leave_part(&rest, ending.is_cut(), sink.output);
        }
        let mut items = Vec::new();
        for (rescued, offset) in calls.iter().zip(0..) {
            let call = CallItem::new(&self.request, rescued);
            let at = format!(r#""output_index":{}"#, self.next_output_index.saturating_add(offset));
            let CallItem { id, name, arguments, .. } = &call;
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
                self.add_event(&format!("response.{name}"), &format!("{at},{members}"), sink.output);
            }
            items.push(call.done());
        }
        items
    }

    fn read_final(&mut self, frame: &Frame, event: &Object, sink: &mut Sink) {
        let (kind, response) = (event.kind(), event.get("response").object());
        let ending = match (&*kind, ending(&response)) {
            ("response.completed", ending) => ending,
            ("response.incomplete", Ending::Complete | Ending::TokenLimit) => Ending::TokenLimit,
            _ => Ending::Stopped,
        };
        let (mut whole, mut edits) = (self.request.judge(), Edits::of(event));
        clean_output(&response, ending, &mut whole, &mut edits);
        if self.first.is_none() && !self.judge.has_native_calls() {
            self.judge = whole;
        } else if whole.has_native_calls() {
            self.judge.note_native_call();
        }
        self.next_output_index = self.next_output_index.max(response.get("output").items().len() as u64);
        let items = self.finish(ending, sink);
        if sink.has_failed() {
            return;
        }
        add_calls(&response, &items, &mut edits);
        if items.is_empty() || kind == "response.completed" {
            return self.forward(frame, event, edits, sink.output);
        }
        edits.set(event, "type", quote("response.completed"));
        self.forward(&Frame::new(b"event: response.completed\ndata:\n\n"), event, edits, sink.output);
    }
}

impl Events for ResponseEvents {
    fn event<'a>(&mut self, frame: &Frame, event: &Object<'a>, sink: &mut Sink) -> Option<Repeatable<'a>> {
        let kind = event.kind();
        self.has_started |= kind.starts_with("response.");
        if let Some(index) = event.get("output_index").number() {
            self.next_output_index = self.next_output_index.max(index.saturating_add(1));
        }
        let is_final =
            matches!(&*kind, "response.completed" | "response.incomplete" | "response.failed" | "error");
        let repeatable = if is_final || event.get("error").is_filled() {
            self.read_final(frame, event, sink);
            None
        } else if kind == TEXT_DELTA {
            self.read_text(frame, event, sink.output)
        } else {
            self.read_other(frame, event, sink.output)
        };
        repeatable.filter(|_| self.added_events == 0)
    }

    fn other(&mut self, frame: &Frame, sink: &mut Sink) {
        if frame.data.starts_with("[DONE]") {
            self.end(sink);
        }
        if !sink.has_failed() {
            frame.write(None, &mut sink.output.bytes);
        }
    }

    fn end(&mut self, sink: &mut Sink) {
        if !sink.output.ended {
            self.finish(Ending::Dropped, sink);
        }
    }

    fn judge(&mut self) -> &mut Judge {
        &mut self.judge
    }

    /// The documented event is flat, but the SDK raises only on a nested `error`, so it has both.
    fn write_error(&mut self, failure: Failure, output: &mut Output) {
        let (code, message) = (quote(failure.code()), quote(failure.to_string()));
        let body = Api::Responses.failure_body(failure);
        let nested = &body[1..body.len() - 1];
        self.add_event(
            "error",
            &format!(r#""code":{code},"message":{message},"param":null,{nested}"#),
            output,
        );
    }
}

fn place(event: &Object) -> Place {
    let index = |key| event.get(key).number().unwrap_or(0);
    (index("output_index"), index("content_index"))
}

/// The whole texts in a `done` event.
fn copies<'a>(event: &Object<'a>) -> Vec<(Place, Node<'a>)> {
    let place = place(event);
    match &*event.kind() {
        "response.output_text.done" => vec![(place, event.get("text"))],
        "response.content_part.done" => {
            part_text(&event.get("part").object()).map(|text| (place, text)).into_iter().collect()
        }
        "response.output_item.done" => {
            let parts = text_parts(&event.get("item").object());
            parts.into_iter().map(|(content, text)| ((place.0, content), text)).collect()
        }
        _ => Vec::new(),
    }
}
