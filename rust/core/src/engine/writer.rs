//! Passes text on to the answer or the reasoning, and mends the lines around removed markup.
//!
//! Every piece arrives with its `gap`, the whitespace held in front of it. The line breaks that lead up to
//! removed markup go with it, unless that would join two lines that must stay apart.

use crate::event::{Event, Sink};

#[derive(Debug, Default)]
#[allow(clippy::struct_excessive_bools)]
pub struct Writer {
    pub to_reasoning: bool,
    /// The line breaks in front of what was just removed.
    lead: Box<[u8]>,
    lead_must_stay: bool,
    after_removal: bool,
    wrote_text: bool,
    wrote_reasoning: bool,
}

impl Writer {
    pub fn wrote_text(&self) -> bool {
        self.wrote_text
    }

    fn has_written(&self) -> bool {
        if self.to_reasoning { self.wrote_reasoning } else { self.wrote_text }
    }

    /// `text` starts with a gap of this length.
    #[inline]
    pub fn write(&mut self, mut text: &[u8], gap: usize, sink: &mut impl Sink) {
        if self.after_removal {
            // Punctuation at the start of a line may be a fence or a bullet.
            let stays_apart =
                self.lead_must_stay || gap == 0 || text.get(gap).is_some_and(u8::is_ascii_punctuation);
            let lead = std::mem::take(&mut self.lead);
            match memchr::memrchr(b'\n', &text[..gap]) {
                Some(at) if !self.has_written() => text = &text[at + 1..],
                None if self.has_written() && stays_apart => self.emit(&lead, sink),
                _ => {}
            }
            self.after_removal = false;
        }
        self.emit(text, sink);
    }

    #[inline]
    fn emit(&mut self, text: &[u8], sink: &mut impl Sink) {
        if self.to_reasoning {
            self.wrote_reasoning = true;
            sink.emit(Event::Reasoning(text));
        } else {
            self.wrote_text = true;
            sink.emit(Event::Text(text));
        }
    }

    /// Markup is removed here. `keeps_line` says that the line before it must not be joined to the next.
    pub fn remove(&mut self, gap: &[u8], keeps_line: bool) {
        if self.has_written() && self.lead.is_empty() && gap.contains(&b'\n') {
            (self.lead, self.lead_must_stay) = (gap.into(), keeps_line);
        }
        self.after_removal = true;
    }

    /// Another message starts: a blank line sets it off from earlier ones in the same channel.
    pub fn start_message(&mut self, to_reasoning: bool) {
        (self.to_reasoning, self.after_removal, self.lead_must_stay) = (to_reasoning, true, true);
        self.lead = if self.has_written() { Box::new(*b"\n\n") } else { Box::default() };
    }

    /// A run of text ends with `gap`.
    pub fn end_block(&mut self, gap: &[u8], sink: &mut impl Sink) {
        if !self.after_removal && !gap.is_empty() {
            self.emit(gap, sink);
        }
        (self.lead, self.after_removal) = (Box::default(), false);
    }
}
