//! The limits on what is held and on what is read twice.

use crate::scan::{HOLD_LIMIT, LOOKAHEAD};

/// How often a turn may go back into a long stretch that failed as a call. Without a limit that is quadratic.
const MOST_REREADS: u8 = 16;

/// The most bytes that a stream ever holds: the calls, the characters after them, the whitespace in front, and
/// the few markers that one decision reads.
pub fn most_held(max_call_bytes: usize) -> usize {
    max_call_bytes.saturating_add(5 * HOLD_LIMIT + 32 * LOOKAHEAD)
}

/// Packed, to keep an idle stream small.
#[derive(Debug, Clone, Copy)]
#[repr(Rust, packed)]
pub struct Budget {
    /// What is left of `max_call_bytes`.
    room: usize,
    rereads: u8,
}

impl Budget {
    pub fn new(max_call_bytes: usize) -> Self {
        Self { room: max_call_bytes, rereads: MOST_REREADS }
    }

    pub fn room(self) -> usize {
        self.room
    }

    pub fn spend(&mut self, bytes: usize) {
        self.room = self.room.saturating_sub(bytes);
    }

    pub fn take_reread(&mut self) -> bool {
        let is_left = self.rereads > 0;
        self.rereads -= u8::from(is_left);
        is_left
    }
}
