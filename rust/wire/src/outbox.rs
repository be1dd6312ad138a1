//! Sends events on, in order. One that carries undecided text, or an undecided part of a native call, waits,
//! and all later ones wait behind it.
//!
//! When another attempt may continue the stream, the ending of a dead turn is set aside, to be sent only if
//! that attempt never comes.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;

use crate::api::{Api, Seam, Sent};
use crate::driver::Driver;
use crate::framing::{Frame, Framing, Writer};
use crate::json::{Document, Edits, Slot, embed, quote};

/// Buffers shrink to this after a large event.
pub const KEPT_CAPACITY: usize = 16 << 10;

/// How a piece of arguments is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    Object,
    /// It came as an object, where the API has text.
    ObjectAsText,
}

/// A value that is decided when its event goes out. Turns and calls are given by their positions.
pub enum Mark {
    /// Without a slot, the event only starts the call.
    Name {
        turn: usize,
        call: usize,
        slot: Option<Slot>,
    },
    Arguments {
        turn: usize,
        call: usize,
        slot: Slot,
        piece: Range<usize>,
        form: Form,
    },
    /// Text that may still have to be emptied. With `drops_event`, its event is then dropped.
    Text {
        turn: usize,
        event: u64,
        range: Range<usize>,
        drops_event: bool,
    },
    Sequence(Range<usize>),
}

/// What is to be changed in one event.
#[derive(Default)]
pub struct Changes {
    pub edits: Edits,
    pub marks: Vec<Mark>,
}

impl Changes {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.marks.is_empty()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.edits.clear();
        self.marks.clear();
    }

    fn are_decided(&self, turns: &[Driver]) -> bool {
        self.marks.iter().all(|mark| match mark {
            &Mark::Name { turn, call, .. } => turns[turn].may_start(call),
            Mark::Arguments { turn, call, piece, .. } => turns[*turn].calls[*call].may_send(piece.end),
            &Mark::Text { turn, event, .. } => turns[turn].text.delayed.is_decided(event),
            Mark::Sequence(_) => true,
        })
    }

    /// Delays the event, if the turn may yet show all of the text at `range`, of which it has shown nothing.
    #[inline]
    pub fn delay(&mut self, driver: &mut Driver, turn: usize, range: Range<usize>, length: usize) -> bool {
        let Some(event) = driver.text.delay(length) else { return false };
        self.marks.push(Mark::Text { turn, event, range, drops_event: driver.api() == Api::Gemini });
        true
    }

    /// Turns the marks into edits. Returns whether the event goes out.
    pub fn resolve(&mut self, data: &[u8], turns: &mut [Driver], sequence: &mut Sequence) -> bool {
        let mut is_kept = true;
        for mark in self.marks.drain(..) {
            match mark {
                Mark::Name { turn, call, slot } => {
                    turns[turn].has_sent_call = true;
                    let call = &mut turns[turn].calls[call];
                    let Some(slot) = slot else { continue };
                    let is_repeat = mem::replace(&mut call.has_sent_name, true);
                    if let Some(name) = call.new_name() {
                        self.edits.fill(slot, &quote(if is_repeat { "" } else { name }));
                    }
                }
                Mark::Arguments { turn, call, slot, piece, form } => {
                    let call = &mut turns[turn].calls[call];
                    match (call.send(&piece), form) {
                        (Some(mended), Form::Object) => self.edits.fill(slot, &embed(mended)),
                        (Some(mended), _) => self.edits.write_text(slot.range, slot.key, mended),
                        (None, Form::ObjectAsText) => self.edits.fill(slot, &quote(call.written(piece))),
                        (None, _) => {}
                    }
                }
                Mark::Text { turn, event, range, drops_event } => {
                    if turns[turn].text.delayed.is_emptied(event) {
                        self.edits.write_text(range, None, b"");
                        is_kept = !drops_event;
                    }
                }
                Mark::Sequence(range) => sequence.take(data, range, &mut self.edits),
            }
        }
        is_kept
    }
}

/// The sequence numbers of Responses events.
#[derive(Default)]
pub struct Sequence {
    next: u64,
    /// An event was added or dropped, so the upstream's numbers no longer hold.
    pub is_shifted: bool,
}

impl Sequence {
    fn take(&mut self, data: &[u8], range: Range<usize>, edits: &mut Edits) {
        let number = || str::from_utf8(&data[range.clone()]).ok()?.parse().ok();
        if !self.is_shifted {
            self.next = number().unwrap_or(self.next);
        }
        self.count(range, edits);
    }

    #[inline]
    pub fn count(&mut self, range: Range<usize>, edits: &mut Edits) {
        if self.is_shifted {
            edits.write_number(range, self.next);
        }
        self.next = self.next.saturating_add(1);
    }
}

/// An event that an adapter or the outbox keeps for later.
pub struct Draft {
    pub frame: Frame<'static>,
    pub changes: Changes,
}

/// What the caller has been sent, for the next attempt to go on from.
pub struct Handover {
    pub writer: Writer,
    pub seam: Option<Box<dyn Seam>>,
    pub has_text: bool,
}

pub struct Outbox {
    pub bytes: Vec<u8>,
    /// `bytes` holds the events that close the earlier attempt, which nobody has taken yet.
    has_unsent: bool,
    pub sequence: Sequence,
    writer: Writer,
    queue: VecDeque<Draft>,
    queued_bytes: usize,
    seam: Option<Box<dyn Seam>>,
    /// This attempt continues an earlier one.
    pub is_continuing: bool,
    /// Set once the ending is being set aside, with where in `bytes` it starts.
    pub handover: Option<(Handover, usize)>,
}

impl Outbox {
    pub fn new(framing: Framing, seam: Option<Box<dyn Seam>>) -> Self {
        Self {
            bytes: Vec::new(),
            has_unsent: false,
            sequence: Sequence::default(),
            writer: Writer::new(framing),
            queue: VecDeque::new(),
            queued_bytes: 0,
            seam,
            is_continuing: false,
            handover: None,
        }
    }

    pub fn continue_from(&mut self, handover: &Handover) {
        self.writer = handover.writer.clone();
        self.seam = handover.seam.as_ref().map(|seam| seam.duplicate());
        (self.is_continuing, self.has_unsent) = (true, true);
        for frame in self.seam.iter_mut().flat_map(|seam| seam.close()) {
            self.writer.write(&frame, &mut Edits::default(), &mut self.bytes);
        }
    }

    /// The rest of this attempt is its ending. `items` are the Responses items, each in its finished form.
    pub fn set_ending_aside(&mut self, has_text: bool, items: Vec<String>) {
        let mut seam = self.seam.as_ref().map(|seam| seam.duplicate());
        if let Some(seam) = &mut seam {
            seam.hand_over(Sent { next_sequence: self.sequence.next, items });
        }
        self.handover = Some((Handover { writer: self.writer.clone(), seam, has_text }, self.bytes.len()));
    }

    /// The id, as JSON, of the response that this attempt continues.
    pub fn continued_id(&self) -> Option<&str> {
        self.seam.as_ref().filter(|_| self.is_continuing)?.response_id()
    }

    /// Whether events may skip their adapter and the seam.
    pub fn takes_repeats(&self) -> bool {
        !(self.is_continuing && self.seam.is_some())
            && self.handover.is_none()
            && self.writer.is_transparent()
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    /// An event of ours that will be sent many times, and that no seam follows.
    pub fn prepare(&self, name: &str, data: String) -> Frame<'static> {
        let mut raw = Vec::new();
        self.writer.clone().write(&Frame::new(name, data), &mut Edits::default(), &mut raw);
        Frame::repeat(&raw, 0..0).to_owned()
    }

    pub fn is_array(&self) -> bool {
        self.writer.framing == Framing::Array
    }

    pub fn queued_bytes(&self) -> usize {
        self.queued_bytes
    }

    /// The last output has been taken.
    #[inline]
    pub fn forget_sent(&mut self) {
        if !mem::take(&mut self.has_unsent) && !self.bytes.is_empty() {
            self.bytes.clear();
            self.bytes.shrink_to(KEPT_CAPACITY);
        }
    }

    /// Sends an event, and leaves `changes` empty.
    #[inline]
    pub fn send(&mut self, frame: &Frame, changes: &mut Changes, turns: &mut [Driver]) {
        if self.queue.is_empty() && changes.marks.is_empty() && (frame.is_repeat || self.seam.is_none()) {
            self.writer.write(frame, &mut changes.edits, &mut self.bytes);
        } else {
            self.send_or_queue(frame, changes, turns);
        }
    }

    fn send_or_queue(&mut self, frame: &Frame, changes: &mut Changes, turns: &mut [Driver]) {
        if self.queue.is_empty() && changes.are_decided(turns) {
            self.write(frame, changes, turns);
        } else {
            self.queued_bytes += frame.size();
            self.queue.push_back(Draft { frame: frame.to_owned(), changes: mem::take(changes) });
        }
    }

    /// Sends the events that need wait no longer.
    pub fn flush(&mut self, turns: &mut [Driver]) {
        while self.queue.front().is_some_and(|draft| draft.changes.are_decided(turns)) {
            let Some(Draft { frame, mut changes }) = self.queue.pop_front() else { break };
            self.queued_bytes -= frame.size();
            self.write(&frame, &mut changes, turns);
        }
    }

    /// Sends a comment ahead of a long wait, since that is when a connection needs it.
    pub fn keep_alive(&mut self, frame: &Frame) -> bool {
        let is_due = self.queue.len() > 2 && frame.raw().starts_with(b":");
        if is_due {
            self.writer.write(frame, &mut Edits::default(), &mut self.bytes);
        }
        is_due
    }

    pub fn drop_waiting(&mut self) {
        self.queue.clear();
        self.queued_bytes = 0;
    }

    fn write(&mut self, frame: &Frame, changes: &mut Changes, turns: &mut [Driver]) {
        if !changes.resolve(frame.data(), turns, &mut self.sequence) {
            return changes.clear();
        }
        let Some(seam) = self.seam.as_mut().filter(|_| !frame.is_repeat) else {
            return self.writer.write(frame, &mut changes.edits, &mut self.bytes);
        };
        let edited;
        let frame = if changes.edits.is_empty() {
            frame
        } else {
            edited = frame.with_data(changes.edits.applied(frame.data()));
            &edited
        };
        let event = Document::parse(frame.data());
        if event.is_none_or(|event| seam.pass(&frame.name, event.root(), &mut changes.edits)) {
            self.writer.write(frame, &mut changes.edits, &mut self.bytes);
        }
        changes.edits.clear();
    }
}
