//! A turn's native reasoning. It passes unchanged, and matters only if the turn ends with nothing else.

use llm_hygiene_core::{Stream, Turn};

use crate::request::Request;

/// Reasoning is read in batches of this size, so most of it is never read at all.
const BATCH_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct Reasoning {
    unread: Vec<u8>,
    stream: Option<Box<Stream>>,
}

impl Reasoning {
    #[inline]
    pub fn feed(&mut self, text: &[u8], request: &Request) {
        if self.unread.len() >= BATCH_BYTES {
            self.read(request);
        }
        self.unread.extend_from_slice(text);
    }

    #[cold]
    fn read(&mut self, request: &Request) {
        if !request.tools().is_empty() {
            let stream = self.stream.get_or_insert_with(|| Box::new(request.reasoning_stream()));
            stream.feed(&self.unread);
            stream.take_reasoning();
        }
        self.unread.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.unread.is_empty() && self.stream.is_none()
    }

    /// The calls that end the reasoning. Their markup stays where it is, so nothing counts as removed.
    pub fn finish(mut self, request: &Request, is_truncated: bool) -> Turn {
        self.read(request);
        let found = self.stream.map(|stream| stream.finish(is_truncated)).unwrap_or_default();
        Turn { text: Vec::new(), reasoning: Vec::new(), removed: Vec::new(), ..found }
    }
}
