//! What is decided: the text, the reasoning, and the report of what was removed and rescued.
//!
//! Every piece arrives with its `gap`, the whitespace held in front of it. The line breaks that lead up to
//! removed markup go with it, unless that would join two lines that must stay apart.

use crate::scan::starts_char;
use crate::turn::{Call, DeadReason, RemovedKind, Turn};

/// Past this many entries, removed text joins the last one: in a loop of tokens, entries outweigh their text.
const MOST_ENTRIES: usize = 10_000;

#[derive(Debug, Default)]
#[allow(clippy::struct_excessive_bools)]
pub struct Output {
    pub text: Vec<u8>,
    pub reasoning: Vec<u8>,
    pub to_reasoning: bool,
    /// The line breaks in front of what was just removed.
    lead: Vec<u8>,
    lead_must_stay: bool,
    after_cut: bool,
    wrote_text: bool,
    wrote_reasoning: bool,
    pub report: Report,
}

#[derive(Debug, Default)]
pub struct Report {
    pub calls: Vec<Call>,
    pub dead: Option<DeadReason>,
    pub dialect: Option<&'static str>,
    pub has_removed_turn: bool,
    removed: Vec<(RemovedKind, Vec<u8>)>,
    /// How many more bytes `removed` may keep; `None` once it is full.
    room: Option<usize>,
}

impl Output {
    pub fn new(most_removed: usize) -> Self {
        Self { report: Report { room: Some(most_removed), ..Report::default() }, ..Self::default() }
    }

    pub fn wrote_text(&self) -> bool {
        self.wrote_text
    }

    #[inline]
    pub fn write(&mut self, mut gap: &[u8], text: &[u8]) {
        let (sink, wrote) = if self.to_reasoning {
            (&mut self.reasoning, &mut self.wrote_reasoning)
        } else {
            (&mut self.text, &mut self.wrote_text)
        };
        if self.after_cut {
            // Punctuation at the start of a line may be a fence or a bullet.
            let stays_apart =
                self.lead_must_stay || gap.is_empty() || text.first().is_some_and(u8::is_ascii_punctuation);
            match gap.iter().rposition(|&byte| byte == b'\n') {
                Some(at) if !*wrote => gap = &gap[at + 1..],
                None if *wrote && stays_apart => sink.append(&mut self.lead),
                _ => {}
            }
            self.lead.clear();
            self.after_cut = false;
        }
        if !gap.is_empty() {
            sink.extend_from_slice(gap);
        }
        sink.extend_from_slice(text);
        *wrote = true;
    }

    /// Markup is removed here. `keeps_line` says that the line before it must not be joined to the next.
    pub fn cut(&mut self, gap: &[u8], keeps_line: bool) {
        let wrote = if self.to_reasoning { self.wrote_reasoning } else { self.wrote_text };
        if wrote && self.lead.is_empty() && gap.contains(&b'\n') {
            self.lead.extend_from_slice(gap);
            self.lead_must_stay = keeps_line;
        }
        self.after_cut = true;
    }

    /// Another message starts: a blank line sets it off from earlier ones in the same channel.
    pub fn start_message(&mut self, to_reasoning: bool) {
        (self.to_reasoning, self.after_cut, self.lead_must_stay) = (to_reasoning, true, true);
        self.lead.clear();
        if if to_reasoning { self.wrote_reasoning } else { self.wrote_text } {
            self.lead.extend(b"\n\n");
        }
    }

    pub fn end_block(&mut self, gap: &[u8]) {
        if !self.after_cut && !gap.is_empty() {
            self.write(gap, b"");
        }
        self.after_cut = false;
        self.lead.clear();
    }

    pub fn finish(self) -> Turn {
        let Report { calls, dead, dialect, removed, .. } = self.report;
        let (calls, salvaged) = if dead.is_some() { (Vec::new(), calls) } else { (calls, Vec::new()) };
        Turn {
            text: self.text,
            reasoning: self.reasoning,
            calls,
            salvaged,
            dead_reason: dead,
            dialect: dialect.map(Into::into),
            removed,
        }
    }
}

impl Report {
    /// Records removed text, as far as there is room. `continues` joins it to the last entry of its kind.
    pub fn remove(&mut self, kind: RemovedKind, text: &[u8], continues: bool) {
        self.has_removed_turn |= kind == RemovedKind::FabricatedTurn;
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

    pub fn add_calls(&mut self, mut calls: Vec<Call>) {
        if self.calls.is_empty() {
            self.calls = calls;
        } else {
            self.calls.append(&mut calls);
        }
    }

    /// The first fault is the reason.
    pub fn kill(&mut self, reason: Option<DeadReason>) {
        self.dead = self.dead.or(reason);
    }
}
