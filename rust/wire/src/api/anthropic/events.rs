//! Anthropic events. A text block's start waits for its first visible text, so that the block can still
//! be dropped; later blocks are then renumbered, since the SDK raises on a gap. Its stop waits while
//! text is held, since only the next event tells whether the turn was cut off.

use std::collections::BTreeMap;

use super::{ending, note_native, stop_for_tool_use, tool_use};
use crate::api::{Api, Events, MAX_OPEN, Output, Sink};
use crate::json::{Edits, Node, Object, quote};
use crate::policy::{Ending, Judge, is_blank};
use crate::report::Failure;
use crate::request::Request;
use crate::shape::Repeatable;
use crate::sse::{self, Frame};

/// A block with this many bytes of events waiting is announced, text or not.
const MAX_WAITING_BYTES: usize = 1 << 20;

/// The events of a text block that the caller has not seen yet.
#[derive(Default)]
struct Waiting {
    /// Everything, in order.
    events: Vec<u8>,
    /// Those among them, such as pings, that go out even if the block is dropped.
    unrelated: Vec<u8>,
    /// Text has been held, so the order is no longer worth delaying unrelated events for.
    has_held: bool,
}

struct TextBlock {
    upstream_index: u64,
    index: u64,
    waiting: Option<Waiting>,
    stop: Option<Vec<u8>>,
}

impl TextBlock {
    fn destination<'a>(&'a mut self, output: &'a mut Output) -> &'a mut Vec<u8> {
        self.waiting.as_mut().map_or(&mut output.bytes, |waiting| &mut waiting.events)
    }

    fn announce(&mut self, output: &mut Output) {
        output.bytes.extend(self.waiting.take().into_iter().flat_map(|waiting| waiting.events));
    }

    fn announce_if_due(&mut self, shown: &[u8], output: &mut Output) {
        output.committed |= !is_blank(shown);
        if !is_blank(shown) || self.waiting.as_ref().is_some_and(|it| it.events.len() > MAX_WAITING_BYTES) {
            self.announce(output);
        }
    }
}

pub struct MessageEvents {
    judge: Judge,
    text: Option<TextBlock>,
    /// The caller's index for each open block, by the upstream's; `None` for a dropped block.
    open: BTreeMap<u64, Option<u64>>,
    next_index: u64,
    is_renumbering: bool,
    output_tokens: u64,
    /// Known once the turn has ended.
    is_rescued: Option<bool>,
    has_started: bool,
}

impl MessageEvents {
    pub fn new(request: &Request) -> Self {
        Self {
            judge: request.judge(),
            text: None,
            open: BTreeMap::new(),
            next_index: 0,
            is_renumbering: false,
            output_tokens: 0,
            is_rescued: None,
            has_started: false,
        }
    }

    fn open_block(&mut self, upstream_index: u64) -> u64 {
        let index = if self.is_renumbering { self.next_index } else { upstream_index };
        self.next_index = self.next_index.max(index.saturating_add(1));
        self.open.insert(upstream_index, Some(index));
        index
    }

    /// Leaves the current text block, with `rest` as its last text.
    fn leave_text(&mut self, rest: &[u8], is_changed: bool, output: &mut Output) {
        let Some(mut block) = self.text.take() else { return };
        if is_changed
            && is_blank(rest)
            && let Some(waiting) = block.waiting.take()
        {
            output.bytes.extend(waiting.unrelated);
            (self.next_index, self.is_renumbering) = (block.index, true);
            self.open.entry(block.upstream_index).and_modify(|index| *index = None);
            return;
        }
        block.announce(output);
        output.committed |= !is_blank(rest);
        if !rest.is_empty() {
            write_delta(block.index, "text_delta", "text", rest, &mut output.bytes);
        }
        output.bytes.extend(block.stop.unwrap_or_default());
    }

    /// Leaves the current text block for another one of the same passage.
    fn switch_text(&mut self, output: &mut Output) {
        let breaks = if self.text.is_some() { self.judge.release_line_breaks() } else { Vec::new() };
        self.leave_text(&breaks, self.judge.is_holding(), output);
    }

    fn read_start(&mut self, frame: &Frame, event: &Object, upstream_index: u64, output: &mut Output) {
        let block = event.get("content_block").object();
        if block.kind() == "text" {
            self.switch_text(output);
            let index = self.open_block(upstream_index);
            self.text =
                Some(TextBlock { upstream_index, index, waiting: Some(Waiting::default()), stop: None });
            return self.read_text(frame, event, block.get("text"), output);
        }
        let (rest, _) = self.judge.end_passage(false);
        self.leave_text(&rest, !self.judge.is_intact(), output);
        note_native(&block, &mut self.judge);
        output.committed |= block.kind() != "thinking";
        let index = self.open_block(upstream_index);
        frame.write(renumbered(event, index).apply(), &mut output.bytes);
    }

    /// Makes that block the current one. Some gateways interleave blocks, or never announce them.
    fn enter_text(&mut self, upstream_index: u64, output: &mut Output) {
        if self.text.as_ref().is_some_and(|block| block.upstream_index == upstream_index) {
            return;
        }
        self.switch_text(output);
        let known = self.open.get(&upstream_index).copied();
        let index = known.flatten().unwrap_or_else(|| self.open_block(upstream_index));
        let waiting = (known == Some(None)).then(|| {
            let mut waiting = Waiting::default();
            write_start(index, r#"{"type":"text","text":""}"#, &mut waiting.events);
            waiting
        });
        self.text = Some(TextBlock { upstream_index, index, waiting, stop: None });
    }

    fn read_text<'a>(&mut self, frame: &Frame, event: &Object<'a>, node: Node<'a>, output: &mut Output) {
        let Some(block) = &mut self.text else { return };
        let text = node.text();
        let changed = self.judge.feed(&text);
        let mut edits = renumbered(event, block.index);
        if let Some(shown) = changed {
            edits.replace(node, quote(shown));
        }
        match &mut block.waiting {
            // An empty delta needs an announced block, so a ping keeps the stream alive.
            Some(waiting) if changed == Some(b"") && !waiting.events.is_empty() => {
                waiting.has_held = true;
                write_event("ping", "", &mut output.bytes);
            }
            _ => frame.write(edits.apply(), block.destination(output)),
        }
        block.announce_if_due(changed.unwrap_or(&text), output);
    }

    fn read_delta<'a>(
        &mut self,
        frame: &Frame,
        event: &Object<'a>,
        upstream_index: u64,
        output: &mut Output,
    ) -> Option<Repeatable<'a>> {
        let delta = event.get("delta").object();
        if delta.kind() == "text_delta" {
            self.enter_text(upstream_index, output);
            self.read_text(frame, event, delta.get("text"), output);
            let block = self.text.as_ref()?;
            let is_plain = block.waiting.is_none() && block.index == upstream_index;
            return is_plain.then_some(Repeatable::Text(delta.get("text")));
        }
        if let Some(block) = self.text.as_mut().filter(|block| block.upstream_index == upstream_index) {
            frame.write(renumbered(event, block.index).apply(), block.destination(output));
            block.announce_if_due(b"", output);
            return None;
        }
        let index = self.open.get(&upstream_index).copied().unwrap_or(Some(upstream_index))?;
        frame.write(renumbered(event, index).apply(), &mut output.bytes);
        let payload =
            ["thinking", "partial_json"].into_iter().map(|key| delta.get(key)).find(|it| it.is_filled())?;
        output.committed = true;
        (index == upstream_index).then_some(Repeatable::Opaque(payload))
    }

    fn read_stop(&mut self, frame: &Frame, event: &Object, upstream_index: u64, output: &mut Output) {
        let Some(index) = self.open.remove(&upstream_index).unwrap_or(Some(upstream_index)) else { return };
        let data = renumbered(event, index).apply();
        let Some(block) = self.text.as_mut().filter(|block| block.upstream_index == upstream_index) else {
            return frame.write(data, &mut output.bytes);
        };
        frame.write(data, block.stop.insert(Vec::new()));
        if !self.judge.is_holding() {
            self.leave_text(b"", false, output);
        }
    }

    /// Ends the turn, if it has not ended, and sends its calls.
    fn finish(&mut self, ending: Ending, sink: &mut Sink) {
        if self.is_rescued.is_some() || !self.has_started {
            return;
        }
        let (rest, _) = self.judge.end_passage(ending.is_cut());
        let calls = sink.record(self.judge.verdict(ending));
        self.is_rescued = Some(!calls.is_empty());
        let rest = if sink.wants_last_text() { &rest[..] } else { b"" };
        self.leave_text(rest, !self.judge.is_intact(), sink.output);
        if calls.is_empty() {
            return;
        }
        let out = &mut sink.output.bytes;
        for index in self.open.values().flatten() {
            write_event("content_block_stop", &format!(r#","index":{index}"#), out);
        }
        for (rescued, offset) in calls.iter().zip(0..) {
            let index = self.next_index.saturating_add(offset);
            write_start(index, &tool_use(rescued, "{}"), out);
            write_delta(index, "input_json_delta", "partial_json", &rescued.call.arguments, out);
            write_event("content_block_stop", &format!(r#","index":{index}"#), out);
        }
    }

    /// Ends a turn that had no stop reason. Returns whether that made it a rescued one.
    fn finish_unstated(&mut self, ending: Ending, sink: &mut Sink) -> bool {
        let was_open = self.is_rescued.is_none();
        self.finish(ending, sink);
        let is_rescued = was_open && self.is_rescued == Some(true);
        if is_rescued {
            let members = format!(
                r#","delta":{{"stop_reason":"tool_use","stop_sequence":null}},"usage":{{"output_tokens":{}}}"#,
                self.output_tokens
            );
            write_event("message_delta", &members, &mut sink.output.bytes);
        }
        is_rescued
    }

    fn read_message_delta(&mut self, frame: &Frame, event: &Object, sink: &mut Sink) {
        let delta = event.get("delta").object();
        self.note_usage(event);
        if let Some(ending) = ending(delta.get("stop_reason")) {
            self.finish(ending, sink);
        }
        if self.is_rescued == Some(true) {
            let mut edits = Edits::of(event);
            stop_for_tool_use(&delta, &mut edits);
            frame.write(edits.apply(), &mut sink.output.bytes);
        } else {
            self.other(frame, sink);
        }
    }

    fn note_usage(&mut self, holder: &Object) {
        let tokens = holder.get("usage").object().get("output_tokens").number();
        self.output_tokens = tokens.unwrap_or(self.output_tokens);
    }
}

impl Events for MessageEvents {
    fn event<'a>(&mut self, frame: &Frame, event: &Object<'a>, sink: &mut Sink) -> Option<Repeatable<'a>> {
        let kind = event.kind();
        self.has_started |= kind.starts_with("message_") || kind.starts_with("content_block_");
        let index = event.get("index").number().unwrap_or(0);
        match (&*kind, self.is_rescued) {
            _ if self.open.len() > MAX_OPEN => sink.output.fail_over_limit(MAX_OPEN, "open content blocks"),
            ("content_block_start", None) => self.read_start(frame, event, index, sink.output),
            ("content_block_delta", None) => return self.read_delta(frame, event, index, sink.output),
            ("content_block_stop", None) => self.read_stop(frame, event, index, sink.output),
            ("message_delta", _) => self.read_message_delta(frame, event, sink),
            ("message_stop" | "error", _) => {
                self.finish_unstated(if kind == "error" { Ending::Stopped } else { Ending::Complete }, sink);
                self.other(frame, sink);
                sink.output.ended = true;
            }
            _ => {
                self.note_usage(&event.get("message").object());
                self.other(frame, sink);
            }
        }
        None
    }

    fn other(&mut self, frame: &Frame, sink: &mut Sink) {
        if let Some(block) = &mut self.text
            && let Some(waiting) = block.waiting.as_mut().filter(|waiting| !waiting.has_held)
        {
            waiting.events.extend_from_slice(frame.raw);
            waiting.unrelated.extend_from_slice(frame.raw);
            block.announce_if_due(b"", sink.output);
        } else if !sink.has_failed() {
            frame.write(None, &mut sink.output.bytes);
        }
    }

    fn end(&mut self, sink: &mut Sink) {
        if self.finish_unstated(Ending::Dropped, sink) {
            write_event("message_stop", "", &mut sink.output.bytes);
        }
    }

    fn judge(&mut self) -> &mut Judge {
        &mut self.judge
    }

    fn write_error(&mut self, failure: Failure, output: &mut Output) {
        sse::write_event(Some("error"), &Api::Anthropic.failure_body(failure), &mut output.bytes);
    }
}

fn renumbered<'a>(event: &Object<'a>, index: u64) -> Edits<'a> {
    let mut edits = Edits::of(event);
    if event.get("index").number().is_some_and(|upstream| upstream != index) {
        edits.set(event, "index", index.to_string());
    }
    edits
}

/// The SDK discards an event that has no name.
fn write_event(name: &str, members: &str, out: &mut Vec<u8>) {
    sse::write_event(Some(name), &format!(r#"{{"type":"{name}"{members}}}"#), out);
}

fn write_start(index: u64, block: &str, out: &mut Vec<u8>) {
    write_event("content_block_start", &format!(r#","index":{index},"content_block":{block}"#), out);
}

fn write_delta(index: u64, kind: &str, key: &str, text: &[u8], out: &mut Vec<u8>) {
    let members = format!(r#","index":{index},"delta":{{"type":"{kind}","{key}":{}}}"#, quote(text));
    write_event("content_block_delta", &members, out);
}
