//! The place after prose that was passed over unread.

use super::Place;
use super::json::Json;
use super::line::Above;
use crate::scan::last_char;

/// Most answers that open with a bracket have shown by now that they are no JSON.
const FIRST_BYTES: usize = 16;

impl Place {
    /// At the start of a line, outside a fence.
    pub fn after_text() -> Self {
        let mut place = Self::default();
        place.pass_unread();
        place
    }

    /// Lines were passed over that hold no edge of a fence. They may quote, introduce or ask.
    pub fn pass_unread(&mut self) {
        (self.json, self.recent) = (Json::NO, b'\n'.into());
        self.above = Above {
            is_prose: true,
            introduces: true,
            is_literal: true,
            asks: true,
            may_be_title: true,
            ..Above::default()
        };
    }

    /// Whether the strings of an answer that starts so may quote.
    pub fn may_open_json(answer: &[u8]) -> bool {
        let (mut json, start) = (Json::default(), answer.trim_ascii_start());
        start.iter().take(FIRST_BYTES).all(|&byte| {
            json.step(byte.into());
            !json.is_ruled_out()
        })
    }

    /// Whether `text` ends in a quotation mark or a backtick, which the next character settles.
    pub fn ends_in_mark(text: &[u8]) -> bool {
        last_char(text).is_some_and(|(letter, length)| {
            let mut place = Self::default();
            place.step(letter, &text[text.len() - length..]);
            place.is_waiting()
        })
    }
}
