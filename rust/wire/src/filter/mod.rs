//! Filters one response: cuts its bytes into frames, and hands each to a known shape or to the API's adapter.

mod repeat;

use std::mem;
use std::sync::Arc;

use crate::api::{Api, Events, clean_whole, failed_generation, is_error};
use crate::driver::{Driver, Ending};
use crate::framing::{Frame, Framing, Search};
use crate::json::{Document, scan};
use crate::outbox::{KEPT_CAPACITY, Outbox};
use crate::report::{CallIds, Report};
use crate::request::Request;
use crate::shape::{Shapes, Watch};
use crate::sink::{Sink, State};

/// A larger event ends the stream with an error, and so do as many bytes of events that wait.
pub const MAX_EVENT_BYTES: usize = 32 << 20;

/// What the filter is fed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Body {
    /// One JSON response or error, for `clean`.
    Whole,
    /// The API's stream.
    Stream,
    /// Anthropic's events inside Amazon's frames.
    AwsChunks,
    /// Decoded events, written as one line of JSON each.
    Events,
}

pub struct Filter {
    state: State,
    events: Box<dyn Events>,
    framing: Framing,
    /// Only a Gemini stream's first byte tells how it is framed.
    is_framing_known: bool,
    /// An event has come that no stream of this API opens with.
    has_foreign_event: bool,
    shapes: Shapes,
    /// The start of a frame whose end has not come.
    partial: Vec<u8>,
    search: Search,
    /// Buffers for a repeat's text and think text.
    decoded: Vec<u8>,
    thoughts: Vec<u8>,
    /// The ending of a dead turn that another attempt may replace.
    ending: Vec<u8>,
}

impl Filter {
    pub fn new(request: Arc<Request>, body: Body) -> Self {
        let (api, adapter) = (request.api, request.api.adapter());
        let framing = match body {
            Body::Events if api == Api::Bedrock => Framing::NamedLines,
            Body::Events => Framing::Lines,
            Body::AwsChunks => Framing::AwsChunks,
            Body::Whole | Body::Stream => adapter.framing(),
        };
        let seam = (request.settings.may_retry && body != Body::Whole).then(|| adapter.seam()).flatten();
        Self {
            state: State::new(request, Outbox::new(framing, seam), body == Body::Whole),
            events: adapter.events(),
            framing,
            is_framing_known: (api, body) != (Api::Gemini, Body::Stream),
            has_foreign_event: false,
            shapes: Shapes::default(),
            partial: Vec::new(),
            search: Search::default(),
            decoded: Vec::new(),
            thoughts: Vec::new(),
            ending: Vec::new(),
        }
    }

    /// Makes this filter's output go on from where `earlier`'s stopped, if that one `can_continue`.
    pub fn continue_from(&mut self, earlier: &Self) {
        if let Some((handover, _)) = &earlier.state.outbox.handover {
            self.state.outbox.continue_from(handover);
            self.state.follows_text = handover.has_text;
            (self.framing, self.is_framing_known) = (earlier.framing, true);
        }
    }

    /// Returns the bytes to send on, or `None` when they are `data` itself.
    #[inline]
    pub fn feed(&mut self, data: &[u8], mut ids: CallIds) -> Option<&[u8]> {
        self.state.outbox.forget_sent();
        if self.partial.is_empty() && self.is_framing_known {
            let (used, copied) = self.run(data, &mut ids);
            if used == data.len() && copied == 0 && self.state.outbox.bytes.is_empty() {
                return None;
            }
            if copied < data.len() {
                self.state.outbox.bytes.extend_from_slice(&data[copied..used]);
                self.partial.extend_from_slice(&data[used..]);
            }
        } else {
            self.feed_behind_partial(data, &mut ids);
        }
        let output = self.output();
        (output != data).then_some(output)
    }

    #[inline(never)]
    fn feed_behind_partial(&mut self, data: &[u8], ids: &mut CallIds) {
        self.partial.extend_from_slice(data);
        if !self.is_framing_known {
            match data.get(scan::spaces(data, 0)) {
                None if self.partial.len() < KEPT_CAPACITY => return,
                Some(b'[') => {
                    (self.framing, self.state.outbox) = (Framing::Array, Outbox::new(Framing::Array, None));
                }
                _ => {}
            }
            self.is_framing_known = true;
        }
        let mut bytes = mem::take(&mut self.partial);
        let (used, copied) = self.run(&bytes, ids);
        self.state.outbox.bytes.extend_from_slice(&bytes[copied..used]);
        if used > 0 {
            bytes.drain(..used);
            bytes.shrink_to(KEPT_CAPACITY);
        }
        self.partial = bytes;
    }

    #[inline]
    fn output(&mut self) -> &[u8] {
        let outbox = &mut self.state.outbox;
        if let Some((_, start)) = &mut outbox.handover {
            self.ending.extend(outbox.bytes.drain(mem::take(start)..));
        }
        &outbox.bytes
    }

    /// The upstream has ended. Returns the last bytes to send.
    pub fn finish(&mut self, mut ids: CallIds) -> &[u8] {
        self.state.outbox.forget_sent();
        let partial = mem::take(&mut self.partial);
        // Bytes that are no event even with a terminator go last, still unended.
        let terminator = self.framing.terminator();
        let padded = [&partial[..], terminator].concat();
        let frame = self.framing.read(&padded);
        let is_event = !terminator.is_empty() && (Document::parse(frame.data()).is_some() || frame.is_last());
        if is_event && !self.state.is_closed {
            self.read(&frame, &mut ids);
        }
        let is_torn = !is_event && !partial.trim_ascii().is_empty() && !partial.starts_with(b":");
        if !self.state.is_ended {
            let ending = if is_torn { Ending::Torn } else { Ending::Dropped };
            self.with_events(&mut ids, |events, sink| events.end(&ending, sink));
        }
        self.state.is_ended = true;
        let bytes = &mut self.state.outbox.bytes;
        if is_event && bytes.ends_with(&padded) && self.state.outbox.handover.is_none() {
            bytes.truncate(bytes.len() - terminator.len());
        } else if !is_event && !self.state.is_closed {
            bytes.extend(partial);
        }
        self.output()
    }

    /// Cleans a whole response. `None` when it stays as it is; empty when the report has a failure.
    pub fn clean(&mut self, body: &[u8], mut ids: CallIds) -> Option<Vec<u8>> {
        self.state.is_ended = true;
        let response = Document::parse(body)?;
        let state = &mut self.state;
        let adapter = state.request.api.adapter();
        let replacement = clean_whole(adapter, response.root(), &mut Sink { state, ids: &mut ids });
        if state.has_failed() {
            return Some(Vec::new());
        }
        state.changes.resolve(body, &mut state.turns, &mut state.outbox.sequence);
        let edits = &mut state.changes.edits;
        replacement.map(String::into_bytes).or_else(|| (!edits.is_empty()).then(|| edits.applied(body)))
    }

    /// Reads an HTTP error's body in place of a stream. Returns a whole stream if it held a call to rescue.
    pub fn rescue_error(&mut self, body: &[u8], mut ids: CallIds) -> Option<&[u8]> {
        self.state.outbox.forget_sent();
        let error = Document::parse(body)?;
        let ending = Ending::Reported(failed_generation(error.root())?);
        self.with_events(&mut ids, |events, sink| events.end(&ending, sink));
        let is_rescued = self.state.is_closed && !self.state.has_failed();
        self.state.close();
        if !is_rescued {
            self.state.outbox.handover = None;
        }
        is_rescued.then(|| self.output())
    }

    /// Whether text, reasoning or a call has gone out. Until then the output can be dropped unseen.
    pub fn is_committed(&self) -> bool {
        !self.state.is_whole && self.state.is_committed()
    }

    /// Whether the stream seems to be no model's at all, such as that of an app's own `/api/chat`.
    pub fn is_foreign(&self) -> bool {
        self.has_foreign_event && self.state.turns.is_empty()
    }

    /// Whether the stream has had its last event.
    pub fn is_ended(&self) -> bool {
        self.state.is_ended
    }

    /// Whether the turn is dead, and its ending was set aside for another attempt to continue the stream.
    pub fn can_continue(&self) -> bool {
        self.state.outbox.handover.is_some()
    }

    /// That ending, as far as it has come.
    pub fn take_ending(&mut self) -> Vec<u8> {
        mem::take(&mut self.ending)
    }

    /// The start of a frame whose end has not come.
    #[inline]
    pub fn partial(&self) -> &[u8] {
        &self.partial
    }

    pub fn request(&self) -> &Request {
        &self.state.request
    }

    #[inline]
    pub fn report(&self) -> &Report {
        &self.state.report
    }

    pub fn report_mut(&mut self) -> &mut Report {
        &mut self.state.report
    }

    /// Handles the whole frames in `bytes`.
    /// Returns `(used, copied)`: `bytes[copied..used]` passes unchanged and is not in the output yet.
    #[inline]
    fn run(&mut self, bytes: &[u8], ids: &mut CallIds) -> (usize, usize) {
        let (mut used, mut copied) = (0, 0);
        while used < bytes.len() {
            if self.state.is_closed {
                return (bytes.len(), bytes.len());
            }
            let rest = &bytes[used..];
            // Matching an unfinished frame anew on every feed would be quadratic.
            let is_whole = !self.search.has_begun() && self.framing != Framing::Aws;
            let mut len = if is_whole { None } else { self.framing.frame_len(rest, &mut self.search) };
            if (is_whole || len.is_some())
                && let Some(len) = self.find_repeat(rest, len)
            {
                let (start, raw, data) = (used, &rest[..len], self.shapes.found().data_in(len));
                used += len;
                let is_changed = self.feed_repeat(&raw[data.clone()]);
                if is_changed || !self.state.outbox.is_idle() || self.shapes.found().watch == Watch::All {
                    if copied < start {
                        self.state.outbox.bytes.extend_from_slice(&bytes[copied..start]);
                    }
                    self.send_repeat(&Frame::repeat(raw, data), ids);
                    copied = used;
                }
                continue;
            }
            if is_whole {
                len = self.framing.frame_len(rest, &mut self.search);
            }
            self.state.outbox.bytes.extend_from_slice(&bytes[copied..used]);
            if len.unwrap_or(rest.len()) > MAX_EVENT_BYTES {
                self.with_events(ids, |_, sink| sink.fail_over_limit(MAX_EVENT_BYTES, "bytes per event"));
                return (bytes.len(), bytes.len());
            }
            let Some(len) = len else { return (used, used) };
            self.read(&self.framing.read(&rest[..len]), ids);
            used += len;
            copied = used;
        }
        (used, copied)
    }

    #[inline(never)]
    fn read(&mut self, frame: &Frame, ids: &mut CallIds) {
        if self.state.is_ended {
            return self.state.send(frame);
        }
        let event = Document::parse(frame.data());
        if self.state.turns.is_empty() && !frame.data().is_empty() {
            // Azure opens with no choices, and Anthropic may with a ping.
            let is_known =
                |event: &Document| event.root().get("choices").exists() || event.root().kind() == "ping";
            self.has_foreign_event |= !event.as_ref().is_some_and(is_known);
        }
        let Some(event) = event else {
            if frame.is_last() {
                self.shapes.forget();
                self.with_events(ids, |events, sink| events.end(&Ending::Answer, sink));
                self.state.is_ended = true;
                if !self.state.is_closed {
                    self.state.send(frame);
                }
            } else if !self.state.outbox.keep_alive(frame) {
                self.with_events(ids, |events, sink| events.other(frame, sink));
            }
            return;
        };
        let pattern = &mut self.state.pattern;
        pattern.lanes.clear();
        (pattern.is_unique, pattern.watch) = (false, Watch::None);
        self.with_events(ids, |events, sink| {
            if frame.name.ends_with("Exception") || is_error(event.root()) {
                let report = failed_generation(event.root());
                sink.report.has_upstream_failed = report.is_none();
                events.end(&report.map_or(Ending::Abnormal, Ending::Reported), sink);
                sink.is_ended = true;
                if !sink.is_closed {
                    sink.send(frame);
                }
                return;
            }
            events.event(frame, event.root(), sink);
            sink.turns.iter_mut().for_each(Driver::tick);
        });
        self.state.pattern.is_unique |= !self.state.outbox.takes_repeats() || self.state.is_ended;
        self.shapes.learn(frame, self.framing, &event, &self.state.pattern);
    }

    /// Runs the adapter, and then sends what is due, and the error if there is one.
    fn with_events(&mut self, ids: &mut CallIds, work: impl FnOnce(&mut dyn Events, &mut Sink)) {
        let (events, state) = (&mut self.events, &mut self.state);
        let sink = &mut Sink { state, ids };
        sink.begin_event();
        work(&mut **events, sink);
        sink.changes.clear();
        sink.state.outbox.flush(&mut sink.state.turns);
        if sink.outbox.queued_bytes() > MAX_EVENT_BYTES {
            sink.fail_over_limit(MAX_EVENT_BYTES, "bytes of events that wait for a call");
        }
        if let (Some(failure), false) = (sink.report.failure, sink.is_closed) {
            sink.outbox.drop_waiting();
            let body = sink.request.api.failure_body(failure);
            events.write_error(body, sink);
            sink.close();
        }
    }
}
