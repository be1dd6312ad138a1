//! Whether the cursor is in the answer or in reasoning, and whether the turn comes in messages.

use crate::grammar::{BlockSet, Flag, Marker, Vendor};

#[derive(Debug, Clone, Copy, Default)]
pub struct Channel {
    /// The blocks that the open reasoning may be; none outside it.
    think: BlockSet,
    vendor: Vendor,
    framing: Framing,
    has_thought: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Framing {
    #[default]
    None,
    Message,
    /// The message that is the answer by the model's own word.
    FinalMessage,
}

impl Channel {
    /// The prompt opened a think block, of a family that is not known.
    pub fn opened_by_prompt() -> Self {
        Self { think: BlockSet::MAX, has_thought: true, ..Self::default() }
    }

    #[inline]
    pub fn in_reasoning(&self) -> bool {
        self.think != 0
    }

    pub fn is_framed(&self) -> bool {
        self.framing != Framing::None
    }

    pub fn is_final(&self) -> bool {
        self.framing == Framing::FinalMessage
    }

    /// Whether `closer` is spelled as the open block's opener was.
    pub fn is_own_closer(&self, closer: &Marker) -> bool {
        closer.roles.closes_think & self.think != 0
            && (closer.vendor == self.vendor || self.think == BlockSet::MAX)
    }

    pub fn open_think(&mut self, opener: &Marker) {
        (self.think, self.vendor, self.has_thought) = (opener.roles.opens_think, opener.vendor, true);
        self.frame_if(opener.roles.is(Flag::ThinkMessage));
    }

    pub fn close_think(&mut self, is_message: bool) {
        self.think = 0;
        self.frame_if(is_message);
    }

    pub fn frame_if(&mut self, is_frame: bool) {
        if is_frame && self.framing == Framing::None {
            self.framing = Framing::Message;
        }
    }

    pub fn start_message(&mut self, is_final: bool) {
        self.framing = if is_final { Framing::FinalMessage } else { Framing::Message };
    }

    /// A think closer stands where none was opened. Returns whether the prompt may have opened one.
    pub fn take_orphan_closer(&mut self) -> bool {
        !std::mem::replace(&mut self.has_thought, true)
    }
}
