//! Follows an answer that opens as JSON, whose strings quote all that they hold.

use crate::scan::Stops;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum State {
    /// No visible character has come yet.
    #[default]
    Possible,
    AfterBrace,
    Structure,
    String,
    Escape,
    No,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Json {
    state: State,
    /// Within an object, a comment or a typo does not end the JSON.
    open_objects: u8,
}

impl Json {
    pub const NO: Self = Self { state: State::No, open_objects: 0 };

    #[inline]
    pub fn is_ruled_out(self) -> bool {
        self.state == State::No
    }

    #[inline]
    pub fn in_string(self) -> bool {
        matches!(self.state, State::String | State::Escape)
    }

    pub fn stops(self) -> Stops {
        match self.state {
            State::String => Stops::JSON_STRING,
            State::Structure => Stops::JSON_STRUCTURE,
            _ => Stops::EVERY_BYTE,
        }
    }

    /// Returns whether `letter` belongs to a string, its quotation marks included.
    pub fn step(&mut self, letter: char) -> bool {
        let was_in_string = self.in_string();
        self.state = match (self.state, letter) {
            (State::String, '"') => State::Structure,
            (State::String, '\\') => State::Escape,
            (State::String | State::Escape, _) => State::String,
            (state, ' ' | '\t' | '\r' | '\n') => state,
            (State::Possible, '"') => State::No,
            (state, '"') => {
                self.open_objects = self.open_objects.max((state == State::AfterBrace).into());
                State::String
            }
            (_, '{') => {
                self.open_objects = self.open_objects.saturating_add((self.open_objects > 0).into());
                State::AfterBrace
            }
            (_, '[') => State::Structure,
            (State::Possible, _) => State::No,
            (_, '}') => {
                self.open_objects = self.open_objects.saturating_sub(1);
                State::Structure
            }
            _ if self.open_objects > 0 || "],:0123456789+-.Etruefalsn".contains(letter) => State::Structure,
            _ => State::No,
        };
        was_in_string || self.in_string()
    }
}
