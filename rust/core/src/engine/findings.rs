//! What a lookahead has found. Positions count from the start of the subject.

use crate::decide::After;

#[derive(Debug, Clone, Copy)]
pub struct Findings {
    pub after: After,
    /// Where the lookahead stopped: at the end of the enclosure, if there is one.
    pub end: usize,
    /// How far the rest of a broken call was searched.
    pub furthest: usize,
    /// Where the markup ends that stands right after the subject.
    pub markup_end: usize,
    /// Where the calls and closers among it end.
    pub calls_end: usize,
    /// Where the made-up turns among it end.
    pub turns_end: usize,
    /// Where the trailers end that follow the subject as one word follows another.
    pub words_end: usize,
    pub has_user_turn: bool,
    /// Where the last call ends that is offered in the subject's place.
    pub alternatives_end: Option<usize>,
}

impl Findings {
    /// Of a subject that ends at `end`, with no markup after it.
    pub fn none(after: After, end: usize) -> Self {
        Self {
            after,
            end,
            furthest: end,
            markup_end: end,
            calls_end: end,
            turns_end: end,
            words_end: end,
            has_user_turn: false,
            alternatives_end: None,
        }
    }

    pub fn has_turns(&self) -> bool {
        self.turns_end > self.calls_end
    }

    pub fn add_call(&mut self, end: usize) {
        (self.markup_end, self.calls_end, self.turns_end) = (end, end, end);
    }

    pub fn add_turn(&mut self, end: usize) {
        (self.markup_end, self.turns_end) = (end, end);
    }

    /// A token follows, after `gap`. If no space sets it off, the one before it was no word either.
    pub fn add_token(&mut self, gap: &[u8], end: usize) {
        if self.words_end == self.markup_end {
            if !gap.is_empty() && !gap.contains(&b'\n') {
                self.words_end = end;
            } else {
                self.after.has_neighbour = self.words_end == self.calls_end;
                self.words_end = self.calls_end;
            }
        }
        self.markup_end = end;
    }
}
