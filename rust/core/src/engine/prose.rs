//! Reading prose: passing plain text on, holding line breaks, and finding where markup may start.

use super::{Engine, Flow, Follows, Input};
use crate::grammar::{GRAMMAR, Match};
use crate::scan::{HOLD_LIMIT, Stops, is_space, skip_space};

impl Engine {
    /// Reads a stretch of plain text, or one byte, or one piece of markup.
    pub(super) fn prose(&mut self, input: Input) -> Flow {
        let plain = if self.is_flowing() { self.plain_length(input.text) } else { 0 };
        if plain > 0 {
            self.show(&input.text[..plain]);
            return Flow::Took(plain);
        }
        let byte = input.text[0];
        if is_space(byte) {
            return self.space_in_section(input).unwrap_or_else(|| self.spaces(input.text));
        }
        self.markdown.settle(byte);
        self.markup(input).unwrap_or_else(|| {
            self.markdown.step(byte);
            self.show(&[byte]);
            Flow::Took(1)
        })
    }

    /// Moves over the text that needs no decision: all but line breaks, line starts and possible markers.
    fn plain_length(&mut self, text: &[u8]) -> usize {
        let mut at = 0;
        loop {
            let stops = self.markdown.stops();
            let end = at + stops.span(&text[at..]);
            self.markdown.pass(stops, &text[end.saturating_sub(8).max(at)..end]);
            let Some(&byte) = text.get(end) else { return end };
            let needs_decision = match byte {
                b'\r' | b'\n' => !self.markdown.is_fence_content() || self.tail.is_some(),
                b' ' | b'\t' => false,
                _ if self.markdown.at_line_start() => !self.markdown.is_fence_content() || self.think != 0,
                _ => self.may_start_marker(byte) && GRAMMAR.markers.may_match(&text[end..]),
            };
            if needs_decision {
                return end;
            }
            self.markdown.step(byte);
            at = end + 1;
        }
    }

    fn may_start_marker(&self, byte: u8) -> bool {
        Stops::MARKER.contains(byte) || self.think != 0 && !byte.is_ascii()
    }

    fn spaces(&mut self, text: &[u8]) -> Flow {
        let length = skip_space(text, 0);
        for &byte in &text[..length] {
            self.space(byte);
        }
        Flow::Took(length)
    }

    #[inline]
    fn space(&mut self, byte: u8) {
        let is_break = matches!(byte, b'\r' | b'\n');
        self.markdown.step(byte);
        if byte == b'\n' {
            self.end_label_line();
        }
        let may_lead_to_markup = is_break && !self.markdown.is_fence_content() && self.foreign.is_none();
        if (may_lead_to_markup || !self.is_flowing()) && self.gap.len() < HOLD_LIMIT {
            self.gap.push(byte);
        } else {
            self.show(&[byte]);
        }
    }

    /// Reads the markup at the cursor, if there is any.
    fn markup(&mut self, input: Input) -> Option<Flow> {
        let byte = input.text[0];
        let leads = self.markdown.at_line_start() || self.follows != Follows::Text;
        if !leads && !self.may_start_marker(byte) {
            return None;
        }
        let in_held_fence = self.in_held_fence();
        let is_quoted = self.markdown.is_quoted() && !in_held_fence;
        if is_quoted && self.think == 0 {
            return None;
        }
        let is_free = !is_quoted && self.think == 0 && self.foreign.is_none();
        if is_free
            && !in_held_fence
            && !self.labels_stay
            && self.markdown.at_line_start()
            && let Some(flow) = self.label(input)
        {
            return Some(flow);
        }
        // Markers that start with a letter are all openers that a server has stripped or a prompt has cut.
        let may_be_marker = !byte.is_ascii_alphabetic() && byte != b'`' || self.reads_line_forms();
        if may_be_marker && GRAMMAR.markers.may_start_with(byte) {
            let flow = match GRAMMAR.markers.find(input.text, 0, input.last) {
                Match::Cut if !input.last => Some(Flow::Wait),
                Match::Cut => self.cut_off_marker(is_quoted, input),
                Match::Yes(marker) => {
                    let flow = self.marker(&marker, is_quoted, input);
                    flow.or_else(|| self.cut_off_marker(is_quoted, input)).or_else(|| {
                        self.note_shown_tag(&input.text[..marker.end]);
                        None
                    })
                }
                Match::No => None,
            };
            if flow.is_some() {
                return flow;
            }
        }
        if is_free && self.reads_line_forms() { self.markerless(input) } else { None }
    }
}
