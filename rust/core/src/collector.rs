//! The sink that adds events up to a [`Turn`].

use std::sync::Arc;

use crate::event::{Event, Sink};
use crate::scan::starts_char;
use crate::turn::{Call, DeadReason, RemovedKind, Turn};

/// Past this many entries, removed text joins the last one: in a loop of tokens, entries outweigh their text.
const MOST_ENTRIES: usize = 10_000;

/// How much room a buffer gets beyond what it needs.
const SPARE: usize = 64;

/// How many calls a later one is compared with.
const MOST_COMPARED: usize = 32;

#[derive(Debug, Default)]
pub struct Collector {
    pub text: Vec<u8>,
    /// Most turns have none, and an idle stream is to be small.
    rest: Option<Box<Rest>>,
}

/// All of a turn but its text.
#[derive(Debug, Default)]
struct Rest {
    reasoning: Vec<u8>,
    calls: Vec<Call>,
    dead_reason: Option<DeadReason>,
    dialect: Option<Arc<str>>,
    removed: Vec<(RemovedKind, Vec<u8>)>,
    /// How many bytes were removed, kept or not.
    removed_bytes: usize,
}

impl Sink for Collector {
    #[inline]
    fn emit(&mut self, event: Event) {
        match event {
            Event::Text(text) => self.add_text(text),
            Event::Reasoning(text) => self.reasoning().extend_from_slice(text),
            Event::Removed { kind, text, continues, limit } => {
                self.rest().remove(kind, text, continues, limit);
            }
            Event::Calls { dialect, first_call, mut calls, may_be_copy } => {
                let rest = self.rest();
                if may_be_copy
                    && rest.dialect.as_ref().is_some_and(|first| *first != dialect && **first != *first_call)
                {
                    calls
                        .retain(|call| !rest.calls.iter().take(MOST_COMPARED).any(|earlier| earlier == call));
                }
                rest.add_calls(dialect, calls);
            }
            // The first fault is the reason.
            Event::Fault(reason) => _ = self.rest().dead_reason.get_or_insert(reason),
            Event::Disowned => (self.rest().calls, self.rest().dialect) = (Vec::new(), None),
            Event::Drafts => {
                let rest = self.rest();
                (rest.calls, rest.dead_reason, rest.dialect) = (Vec::new(), None, None);
            }
        }
    }
}

impl Collector {
    #[inline]
    pub fn add_text(&mut self, text: &[u8]) {
        if self.text.capacity() - self.text.len() < text.len() {
            // A delta's text comes in several pieces, and growing a buffer costs more than making one.
            self.text.reserve(text.len() + SPARE);
        }
        self.text.extend_from_slice(text);
    }

    #[inline]
    fn rest(&mut self) -> &mut Rest {
        self.rest.get_or_insert_default()
    }

    #[inline]
    pub fn reasoning(&mut self) -> &mut Vec<u8> {
        &mut self.rest().reasoning
    }

    #[inline]
    pub fn untaken_reasoning(&mut self) -> Option<&mut Vec<u8>> {
        self.rest.as_mut().map(|rest| &mut rest.reasoning).filter(|reasoning| !reasoning.is_empty())
    }

    pub fn calls(&self) -> &[Call] {
        self.rest.as_ref().map_or(&[], |rest| &rest.calls)
    }

    /// Whether all that it was told of is text, whole calls and end tokens.
    pub fn has_only_ending(&self) -> bool {
        self.rest.as_ref().is_none_or(|rest| {
            let is_ending =
                |kind| kind == RemovedKind::EndToken || kind == RemovedKind::Call && !rest.calls.is_empty();
            rest.dead_reason.is_none()
                && rest.reasoning.is_empty()
                && rest.removed.iter().all(|(kind, _)| is_ending(*kind))
        })
    }

    /// A turn that was `truncated` may have meant more calls, so none of it is rescued.
    pub fn finish(self, truncated: bool) -> Turn {
        let Rest { reasoning, calls, dead_reason, dialect, removed, .. } =
            self.rest.map(|rest| *rest).unwrap_or_default();
        let dead_reason = dead_reason.or((truncated && !calls.is_empty()).then_some(DeadReason::Truncated));
        let (calls, salvaged) = if dead_reason.is_some() { (Vec::new(), calls) } else { (calls, Vec::new()) };
        Turn { text: self.text, reasoning, calls, salvaged, dead_reason, dialect, removed }
    }
}

impl Rest {
    fn add_calls(&mut self, dialect: Arc<str>, mut calls: Vec<Call>) {
        self.dialect.get_or_insert(dialect);
        if self.calls.is_empty() {
            self.calls = calls;
        } else {
            self.calls.append(&mut calls);
        }
    }

    fn remove(&mut self, kind: RemovedKind, text: &[u8], continues: bool, limit: usize) {
        let Some(room) = limit.checked_sub(self.removed_bytes).filter(|_| !text.is_empty()) else { return };
        self.removed_bytes += text.len();
        // One byte too many shows whether the limit splits a character.
        let text = &text[..text.len().min(room.saturating_add(1))];
        let is_crowded = self.removed.len() == MOST_ENTRIES;
        match self.removed.last_mut() {
            Some((last, kept)) if continues && *last == kind || is_crowded => kept.extend_from_slice(text),
            _ => {
                // Closers follow a call.
                let mut kept = Vec::with_capacity(text.len() + SPARE);
                kept.extend_from_slice(text);
                self.removed.push((kind, kept));
            }
        }
        if self.removed_bytes > limit
            && let Some((_, kept)) = self.removed.last_mut()
        {
            kept.truncate(kept.iter().rposition(|&byte| starts_char(byte)).unwrap_or(0));
            self.removed.pop_if(|(_, kept)| kept.is_empty());
        }
    }
}
