//! Events that match a known shape. Their deltas go straight to the driver.

use super::{Filter, MAX_EVENT_BYTES};
use crate::framing::Frame;
use crate::json::decode;
use crate::outbox::{Form, Mark};
use crate::report::CallIds;
use crate::shape::{Lane, Watch};
use crate::sink::{Sink, State};

impl Filter {
    /// The length of the frame that opens `bytes`, if it has a known shape. `len` is that length, if it is known.
    #[inline]
    pub(super) fn find_repeat(&mut self, bytes: &[u8], len: Option<usize>) -> Option<usize> {
        let (margin, end_margin) = self.framing.margins();
        let inner = self.shapes.find(&bytes[margin..len.map_or(bytes.len(), |len| len - end_margin)])?;
        let found = margin + inner + end_margin;
        (found <= MAX_EVENT_BYTES && len.is_none_or(|len| len == found)).then_some(found)
    }

    /// Feeds the deltas of a repeat to their turns. Returns whether the event changes.
    #[inline]
    pub(super) fn feed_repeat(&mut self, data: &[u8]) -> bool {
        let State { turns, outbox, changes, .. } = &mut self.state;
        for hit in &self.shapes.hits {
            let literal = &data[hit.range.clone()];
            let text = match hit.lane {
                Lane::Opaque | Lane::Thoughts(_) | Lane::Index(_) | Lane::Sequence => literal,
                _ if hit.is_plain => &literal[1..literal.len() - 1],
                _ => decode(literal, &mut self.decoded),
            };
            match hit.lane {
                Lane::Text(turn) => {
                    let driver = &mut turns[turn];
                    let Some(shown) = driver.text.feed(text) else { continue };
                    if !shown.is_empty() {
                        changes.edits.write_text(hit.range.clone(), None, shown);
                    } else if !changes.delay(driver, turn, hit.range.clone(), text.len()) {
                        changes.edits.write_text(hit.range.clone(), None, b"");
                    }
                    if driver.text.swap_thoughts(&mut self.thoughts) {
                        let thoughts = &self.thoughts;
                        driver.note_thoughts(thoughts);
                        if let Some(field) =
                            self.shapes.hits.iter().find(|other| other.lane == Lane::Thoughts(turn))
                        {
                            changes.edits.write_text(field.range.clone(), None, thoughts);
                        } else {
                            let field = Some(driver.reasoning_field());
                            changes.edits.write_text(hit.range.end..hit.range.end, field, thoughts);
                        }
                    }
                }
                Lane::Reasoning(turn) => turns[turn].reason(text),
                Lane::Arguments(turn, call) => {
                    let piece = turns[turn].feed_call(call, text);
                    let native = &mut turns[turn].calls[call];
                    if !outbox.is_idle() || !native.may_send(piece.end) {
                        let slot = hit.range.clone().into();
                        changes.marks.push(Mark::Arguments { turn, call, slot, piece, form: Form::Text });
                    } else if let Some(mended) = native.send(&piece) {
                        changes.edits.write_text(hit.range.clone(), None, mended);
                    }
                }
                Lane::Index(index) => changes.edits.write_number(hit.range.clone(), index),
                Lane::Sequence if outbox.is_idle() => {
                    outbox.sequence.count(hit.range.clone(), &mut changes.edits);
                }
                Lane::Sequence => changes.marks.push(Mark::Sequence(hit.range.clone())),
                Lane::Opaque | Lane::Thoughts(_) => {}
            }
        }
        !changes.is_empty()
    }

    #[inline]
    pub(super) fn send_repeat(&mut self, frame: &Frame, ids: &mut CallIds) {
        let state = &mut self.state;
        if !state.outbox.is_idle() {
            state.outbox.flush(&mut state.turns);
        }
        if self.shapes.found().watch == Watch::None {
            state.send(frame);
        } else {
            let is_emptied = state.changes.edits.writes_empty_text();
            if !self.events.repeat(frame, is_emptied, &mut Sink { state, ids }) {
                self.shapes.forget();
            }
        }
        if self.state.outbox.queued_bytes() > MAX_EVENT_BYTES {
            self.with_events(ids, |_, _| {});
        }
    }
}
