//! Editing a text without copying what stays.

use std::borrow::Cow;
use std::ops::Range;

/// A copy of a source text with some ranges replaced, made only if there are any.
#[derive(Debug)]
pub struct Rewrite {
    output: Vec<u8>,
    copied: usize,
    has_edits: bool,
}

impl Rewrite {
    pub fn new(start: usize) -> Self {
        Self { output: Vec::new(), copied: start, has_edits: false }
    }

    pub fn has_edits(&self) -> bool {
        self.has_edits
    }

    /// Drops `range`; what the caller pushes takes its place. Ranges must come in order.
    pub fn replace(&mut self, text: &[u8], range: Range<usize>) -> &mut Vec<u8> {
        self.output.extend_from_slice(&text[self.copied..range.start]);
        (self.copied, self.has_edits) = (range.end, true);
        &mut self.output
    }

    /// Puts `new` in place of `range`. The start that the two share may have been drained already.
    pub fn substitute(&mut self, text: &[u8], range: Range<usize>, new: &[u8]) {
        let shared = shared_prefix(&text[range.clone()], new);
        self.replace(text, range.start + shared..range.end).extend_from_slice(&new[shared..]);
    }

    /// Moves the result for `text[..end]` to `output`, as far as it has not been moved yet.
    pub fn drain(&mut self, text: &[u8], end: usize, output: &mut Vec<u8>) {
        if !self.output.is_empty() {
            output.append(&mut self.output);
        }
        output.extend_from_slice(&text[self.copied..end]);
        self.copied = end;
    }

    pub fn finish<'t>(&mut self, text: &'t [u8], end: usize) -> Cow<'t, [u8]> {
        if !self.has_edits {
            return Cow::Borrowed(&text[self.copied..end]);
        }
        Cow::Owned(std::mem::take(self.replace(text, end..end)))
    }
}

/// The length of the start that `a` and `b` have in common.
pub fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}
