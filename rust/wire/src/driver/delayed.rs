//! Events whose whole text the engine holds for a moment, such as a line break or a line's first letter. They wait
//! in the outbox, so that they keep their bytes if that text comes out unchanged. If not, they go out empty.

use std::collections::VecDeque;
use std::ops::Range;

/// Events are numbered in the order they were delayed.
#[derive(Default)]
pub struct Delayed {
    /// The length of each undecided event's text, and their sum.
    lengths: VecDeque<usize>,
    bytes: usize,
    /// The start of that text, which the engine has shown.
    shown: Vec<u8>,
    /// The number of the first undecided event.
    decided: u64,
    emptied: VecDeque<Range<u64>>,
}

impl Delayed {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty()
    }

    /// How much of the undecided events' text the engine still holds.
    pub fn held(&self) -> usize {
        self.bytes - self.shown.len()
    }

    pub fn push(&mut self, length: usize) -> u64 {
        self.bytes += length;
        self.lengths.push_back(length);
        self.decided + self.lengths.len() as u64 - 1
    }

    /// Takes out of `shown`, which is unchanged text, what the delayed events will carry.
    pub fn release(&mut self, shown: &mut Vec<u8>) {
        self.shown.append(shown);
        while let Some(length) = self.lengths.front().copied().filter(|&length| length <= self.shown.len()) {
            self.lengths.pop_front();
            self.shown.drain(..length);
            (self.bytes, self.decided) = (self.bytes - length, self.decided + 1);
        }
        if self.is_empty() {
            shown.append(&mut self.shown);
        }
    }

    /// Empties the undecided events, and puts what they would have carried before `shown`.
    pub fn give_up(&mut self, shown: &mut Vec<u8>) {
        if !self.is_empty() {
            let end = self.decided + self.lengths.drain(..).len() as u64;
            self.emptied.push_back(self.decided..end);
            (self.bytes, self.decided) = (0, end);
            shown.splice(..0, self.shown.drain(..));
        }
    }

    #[inline]
    pub fn is_decided(&self, event: u64) -> bool {
        event < self.decided
    }

    /// Whether a decided event goes out empty. Events must be asked about in order.
    pub fn is_emptied(&mut self, event: u64) -> bool {
        while self.emptied.front().is_some_and(|range| range.end <= event) {
            self.emptied.pop_front();
        }
        self.emptied.front().is_some_and(|range| range.contains(&event))
    }
}
