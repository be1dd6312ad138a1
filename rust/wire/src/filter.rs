//! The streaming filter: cuts bytes into frames, and hands each to the last shape or to the API's module.

use std::mem;

use llm_hygiene_core::Turn;

use crate::api::{Events, Output, Sink};
use crate::json::{Object, quote};
use crate::policy::is_blank;
use crate::report::{CallIds, Failure};
use crate::request::Request;
use crate::shape::Shape;
use crate::sse::{self, Frame};

/// A larger event ends the stream with an error.
pub const MAX_EVENT_BYTES: usize = 32 << 20;
/// The buffers shrink to this after a large event.
const KEPT_CAPACITY: usize = 16 << 10;

pub struct StreamFilter {
    events: Box<dyn Events>,
    shape: Shape,
    /// The start of a frame whose end has not come.
    partial: Vec<u8>,
    output: Output,
}

impl StreamFilter {
    pub fn new(request: Request) -> Self {
        let events = request.api.events(request);
        Self { events, shape: Shape::default(), partial: Vec::new(), output: Output::default() }
    }

    /// Returns the bytes to send on, or `None` when they are `data` itself.
    #[inline]
    pub fn feed(&mut self, data: &[u8], ids: CallIds) -> Option<&[u8]> {
        self.output.bytes.clear();
        if self.partial.is_empty() {
            let (used, copied) = self.run(data, 0, ids);
            if used == data.len() && copied == 0 {
                return None;
            }
            self.output.bytes.extend_from_slice(&data[copied..used]);
            self.partial.extend_from_slice(&data[used..]);
        } else {
            let mut bytes = mem::take(&mut self.partial);
            let searched = bytes.len() - 1;
            bytes.extend_from_slice(data);
            let (used, copied) = self.run(&bytes, searched, ids);
            self.output.bytes.extend_from_slice(&bytes[copied..used]);
            if used > 0 {
                bytes.drain(..used);
                bytes.shrink_to(KEPT_CAPACITY);
            }
            self.partial = bytes;
        }
        self.output.bytes.shrink_to(KEPT_CAPACITY);
        (self.output.bytes != data).then_some(&self.output.bytes)
    }

    /// The upstream has ended. Returns the last bytes to send.
    pub fn finish(&mut self, ids: CallIds) -> &[u8] {
        self.output.bytes.clear();
        let partial = mem::take(&mut self.partial);
        // Some servers leave out the last blank line. Bytes that are no event even then go last, still unended.
        let padded = [&partial[..], b"\n\n"].concat();
        let frame = Frame::new(&padded);
        let is_event = Object::parse(&frame.data).is_ok() || frame.data == "[DONE]";
        if is_event {
            self.read(&frame, ids);
        }
        if !self.output.closed {
            self.events.end(&mut Sink { output: &mut self.output, ids });
            self.write_failure();
        }
        self.output.ended = true;
        let bytes = &mut self.output.bytes;
        if is_event && bytes.ends_with(&padded) {
            bytes.truncate(bytes.len() - 2);
        } else if !is_event && !self.output.closed {
            bytes.extend(partial);
        }
        bytes
    }

    /// Whether text, reasoning or a call has gone out. Until then the output can be dropped unseen.
    pub fn committed(&self) -> bool {
        self.output.committed
    }

    /// Whether the stream has had its last event.
    pub fn ended(&self) -> bool {
        self.output.ended
    }

    /// Why the filter ended the stream with an error event, if it did.
    pub fn failure(&self) -> Option<Failure> {
        self.output.report.failure
    }

    /// The turns that have ended since the last take.
    #[inline]
    pub fn take_turns(&mut self) -> Vec<Turn> {
        mem::take(&mut self.output.report.turns)
    }

    #[inline]
    pub fn has_turns(&self) -> bool {
        !self.output.report.turns.is_empty()
    }

    /// Handles the whole frames in `bytes`, the first of which does not end before `searched`.
    /// Returns `(used, copied)`: `bytes[copied..used]` passes unchanged and is not in the output yet.
    #[inline]
    fn run(&mut self, bytes: &[u8], mut searched: usize, ids: CallIds) -> (usize, usize) {
        let (mut used, mut copied) = (0, 0);
        while used < bytes.len() {
            if self.output.closed {
                return (bytes.len(), bytes.len());
            }
            let rest = &bytes[used..];
            // Matching an unfinished frame anew on every feed would be quadratic.
            let may_match = searched == 0 || sse::frame_len(rest, searched).is_some();
            if may_match
                && let Some(found) = self.shape.find(rest)
                && found.len <= MAX_EVENT_BYTES
            {
                let frame = &rest[..found.len];
                used += found.len;
                self.output.repeats += 1;
                match self.events.judge().feed(&found.text) {
                    None => self.output.committed = self.output.committed || !is_blank(&found.text),
                    Some(shown) => {
                        self.output.committed |= !is_blank(shown);
                        self.output.bytes.extend_from_slice(&bytes[copied..used - found.len]);
                        let (before, after) = (&frame[..found.literal.start], &frame[found.literal.end..]);
                        let literal = quote(shown);
                        self.events.write_repeat([before, literal.as_bytes(), after], &mut self.output);
                        copied = used;
                    }
                }
            } else {
                let len = sse::frame_len(rest, searched);
                self.output.bytes.extend_from_slice(&bytes[copied..used]);
                if len.unwrap_or(rest.len()) > MAX_EVENT_BYTES {
                    self.output.fail_over_limit(MAX_EVENT_BYTES, "bytes per event");
                    self.write_failure();
                    return (bytes.len(), bytes.len());
                }
                let Some(len) = len else { return (used, used) };
                self.read(&Frame::new(&rest[..len]), ids);
                used += len;
                copied = used;
            }
            searched = 0;
        }
        (used, copied)
    }

    #[inline(never)]
    fn read(&mut self, frame: &Frame, ids: CallIds) {
        self.shape.forget();
        let sink = &mut Sink { output: &mut self.output, ids };
        if sink.output.ended {
            return frame.write(None, &mut sink.output.bytes);
        }
        if let Ok(event) = Object::parse(&frame.data) {
            if let Some(repeatable) = self.events.event(frame, &event, sink) {
                self.shape.learn(frame.raw, &event, repeatable);
            }
        } else {
            self.events.other(frame, sink);
        }
        self.write_failure();
    }

    fn write_failure(&mut self) {
        if let Some(failure) = self.output.report.failure {
            self.events.write_error(failure, &mut self.output);
            self.output.close();
        }
    }
}
