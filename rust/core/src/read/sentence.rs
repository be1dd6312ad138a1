//! Whether a sentence that began before a call runs on after it, to an end mark.

use crate::words::{is_end_mark, is_spaceless};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sentence {
    /// None began, or it ended with the call.
    Over,
    /// No word has followed the call yet.
    Paused {
        after_colon: bool,
        on_next_line: bool,
    },
    Running {
        is_lowercase: bool,
        words: u8,
        after_space: bool,
    },
    /// A full stop, unless it is the dot of `notes.txt`.
    Dotted {
        is_lowercase: bool,
        words: u8,
    },
    /// Its line has ended without an end mark. That closes it, unless another call comes next.
    Hanging,
    Closed,
}

impl Sentence {
    /// The sentence that a call stands in, where `before` is the last character in front of it.
    pub fn open(before: char) -> Self {
        Self::Paused { after_colon: matches!(before, ':' | '：'), on_next_line: false }
    }

    /// More call markup stands in it.
    pub fn pause(&mut self) {
        *self = match *self {
            Self::Running { .. } | Self::Hanging => Self::open(' '),
            Self::Paused { after_colon, .. } => Self::Paused { after_colon, on_next_line: false },
            Self::Dotted { .. } => Self::Closed,
            over_or_closed => over_or_closed,
        };
    }

    #[allow(clippy::match_same_arms, reason = "each arm is a rule")]
    pub fn step(&mut self, letter: char) {
        *self = match (*self, letter) {
            (Self::Over | Self::Closed, _) | (Self::Paused { .. }, ' ' | '\t' | '\r') => return,
            (Self::Paused { after_colon, on_next_line: false }, '\n') => {
                Self::Paused { after_colon, on_next_line: true }
            }
            (Self::Paused { after_colon, on_next_line: true }, _)
                if after_colon || !letter.is_lowercase() =>
            {
                Self::Over
            }
            // "Checking: <call> One moment."
            (Self::Paused { after_colon: true, .. }, _) if letter.is_uppercase() => Self::Over,
            (Self::Paused { after_colon, on_next_line }, _) => {
                // A script without capitals does not show where a sentence starts.
                let is_caseless = letter.is_alphabetic() && !letter.is_uppercase() && !after_colon;
                let is_lowercase = !on_next_line && (letter.is_lowercase() || is_caseless || letter == ',');
                *self = Self::Running { is_lowercase, words: 0, after_space: true };
                return self.step(letter);
            }
            (Self::Dotted { is_lowercase, words }, _) if letter.is_alphanumeric() => {
                Self::Running { is_lowercase, words, after_space: false }
            }
            (Self::Dotted { .. }, _) => Self::Closed,
            (Self::Running { is_lowercase, words, .. }, '.') => Self::Dotted { is_lowercase, words },
            (Self::Running { .. }, _) if is_end_mark(letter) => Self::Closed,
            // A list item has no end mark: "- send <call> to list files".
            (Self::Running { is_lowercase: true, words: 2.., .. }, '\n') => Self::Hanging,
            (Self::Hanging, _) if letter.is_whitespace() => return,
            (Self::Hanging, _) => Self::Closed,
            (Self::Running { .. }, '\n') => Self::Paused { after_colon: false, on_next_line: true },
            (Self::Running { is_lowercase, words, after_space }, _) => Self::Running {
                is_lowercase,
                words: words
                    .saturating_add((after_space && letter.is_alphanumeric() || is_spaceless(letter)).into()),
                after_space: !letter.is_alphanumeric() && (after_space || letter.is_whitespace()),
            },
        };
    }
}
