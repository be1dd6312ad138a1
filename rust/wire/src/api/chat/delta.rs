//! The text and reasoning of one choice in one chunk.

use std::borrow::Cow;
use std::mem;

use super::calls::ToolCalls;
use super::envelope::Envelope;
use super::{Content, ending, read_reasoning};
use crate::driver::Ending;
use crate::json::Node;
use crate::shape::Lane;
use crate::sink::Sink;

pub struct Delta<'a> {
    pub node: Node<'a>,
    turn: usize,
    content: Content<'a>,
    pub written: Cow<'a, [u8]>,
    /// The text and the think text that are still to go out.
    shown: Vec<u8>,
    thoughts: Vec<u8>,
    pub ending: Option<Ending>,
    /// It opens its choice.
    pub is_first: bool,
    pub has_calls: bool,
    pub has_reasoning: bool,
}

impl<'a> Delta<'a> {
    pub fn read(choice: Node<'a>, turn: usize, is_first: bool, sink: &mut Sink) -> Self {
        let node = choice.get("delta");
        let content = Content::of(node);
        Self {
            node,
            turn,
            written: content.only_text().map_or_else(|| content.texts().concat().into(), Node::text),
            shown: Vec::new(),
            thoughts: Vec::new(),
            ending: ending(choice.get("finish_reason")),
            is_first: is_first && node.is_object(),
            has_calls: ToolCalls::are_in(node),
            has_reasoning: read_reasoning(node, &content, turn, sink),
            content,
        }
    }

    /// Feeds the text to its turn. A finish reason ends the text only while the turn `is_open`.
    pub fn clean(&mut self, is_open: bool, sink: &mut Sink) {
        let (text, ending) = (&mut sink.turns[self.turn].text, self.ending.as_ref().filter(|_| is_open));
        self.shown = text.show(&self.written);
        if self.has_calls || ending.is_some() {
            self.shown.extend(text.end_run(ending.is_some_and(Ending::is_cut)));
        }
        self.thoughts = sink.take_thoughts(self.turn);
    }

    pub fn is_changed(&self) -> bool {
        self.shown != *self.written || !self.thoughts.is_empty()
    }

    /// Sends the text in chunks of its own.
    pub fn send_apart(&mut self, index: u64, envelope: &Envelope, sink: &mut Sink) {
        envelope.send_text(
            index,
            self.turn,
            &mem::take(&mut self.shown),
            &mem::take(&mut self.thoughts),
            sink,
        );
    }

    /// Writes into the chunk what has not been sent apart.
    pub fn write(&mut self, sink: &mut Sink) {
        let is_plain = !self.has_calls && !self.has_reasoning && self.ending.is_none();
        let only_text = self.content.only_text().filter(|text| is_plain && text.is_filled());
        let is_delayed = self.shown.is_empty() && only_text.is_some_and(|text| sink.delay(self.turn, text));
        if self.shown != *self.written && !is_delayed {
            self.content.write(&[mem::take(&mut self.shown)], sink.edits());
        }
        match only_text {
            Some(text) => sink.repeats(text, Lane::Text(self.turn)),
            None => sink.pattern.is_unique |= !self.written.is_empty(),
        }
        sink.add_thoughts(self.turn, self.node, &self.thoughts);
    }
}
