//! The sink that adds events up to a [`Turn`].

use std::sync::Arc;

use crate::event::{Event, Sink};
use crate::scan::starts_char;
use crate::turn::{Call, DeadReason, RemovedKind, Turn};

/// Past this many entries, removed text joins the last one: in a loop of tokens, entries outweigh their text.
const MOST_ENTRIES: usize = 10_000;

/// How many calls a later one is compared with.
const MOST_COMPARED: usize = 32;

#[derive(Debug, Default)]
pub struct Collector {
    pub text: Vec<u8>,
    pub reasoning: Vec<u8>,
    calls: Vec<Call>,
    dead_reason: Option<DeadReason>,
    dialect: Option<Arc<str>>,
    removed: Vec<(RemovedKind, Vec<u8>)>,
    /// How many more bytes `removed` may keep; `None` once it is full.
    room: Option<usize>,
}

impl Sink for Collector {
    #[inline]
    fn emit(&mut self, event: Event) {
        match event {
            Event::Text(text) => self.text.extend_from_slice(text),
            Event::Reasoning(text) => self.reasoning.extend_from_slice(text),
            Event::Removed { kind, text, continues } => self.remove(kind, text, continues),
            Event::Calls { dialect, first_call, mut calls, may_be_copy } => {
                if may_be_copy
                    && self.dialect.as_ref().is_some_and(|first| *first != dialect && **first != *first_call)
                {
                    calls
                        .retain(|call| !self.calls.iter().take(MOST_COMPARED).any(|earlier| earlier == call));
                }
                self.add_calls(dialect, calls);
            }
            // The first fault is the reason.
            Event::Fault(reason) => self.dead_reason = self.dead_reason.or(Some(reason)),
            Event::Drafts => (self.calls, self.dead_reason, self.dialect) = (Vec::new(), None, None),
        }
    }
}

impl Collector {
    pub fn new(most_removed: usize) -> Self {
        Self { room: Some(most_removed), ..Self::default() }
    }

    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// A turn that was `truncated` may have meant more calls, so none of it is rescued.
    pub fn finish(self, truncated: bool) -> Turn {
        let Self { text, reasoning, calls, dead_reason, dialect, removed, .. } = self;
        let dead_reason = dead_reason.or((truncated && !calls.is_empty()).then_some(DeadReason::Truncated));
        let (calls, salvaged) = if dead_reason.is_some() { (Vec::new(), calls) } else { (calls, Vec::new()) };
        Turn { text, reasoning, calls, salvaged, dead_reason, dialect, removed }
    }

    fn add_calls(&mut self, dialect: Arc<str>, mut calls: Vec<Call>) {
        self.dialect.get_or_insert(dialect);
        if self.calls.is_empty() {
            self.calls = calls;
        } else {
            self.calls.append(&mut calls);
        }
    }

    fn remove(&mut self, kind: RemovedKind, text: &[u8], continues: bool) {
        let Some(room) = self.room.filter(|_| !text.is_empty()) else { return };
        self.room = room.checked_sub(text.len());
        // One byte too many shows whether the limit splits a character.
        let text = &text[..text.len().min(room.saturating_add(1))];
        let is_crowded = self.removed.len() == MOST_ENTRIES;
        match self.removed.last_mut() {
            Some((last, kept)) if continues && *last == kind || is_crowded => kept.extend_from_slice(text),
            _ => {
                // Room for the closers that follow a call.
                let mut kept = Vec::with_capacity(text.len() + 64);
                kept.extend_from_slice(text);
                self.removed.push((kind, kept));
            }
        }
        if let (None, Some((_, kept))) = (self.room, self.removed.last_mut()) {
            kept.truncate(kept.iter().rposition(|&byte| starts_char(byte)).unwrap_or(0));
            self.removed.pop_if(|(_, kept)| kept.is_empty());
        }
    }
}
