//! The word that ends a heredoc: `EOF`, after `<<EOF` or `<<- 'EOF'`.

use crate::words::trim_end;

#[derive(Debug, Clone, Copy, Default)]
pub struct Heredoc {
    /// The last four bytes of the word. None are known once a second `<<` has come, since either may be a shift.
    word: [u8; 4],
    stage: Stage,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Idle,
    Opener,
    /// A space has followed the opener, as in `cout << endl`, so only capitals or quotes start the word.
    Spaced,
    Word,
}

impl Heredoc {
    /// `<<` has just been passed.
    pub fn start(&mut self, is_open: bool) {
        if is_open {
            self.word = [0; 4];
        } else {
            self.stage = Stage::Opener;
        }
    }

    #[inline]
    pub fn is_waiting(self) -> bool {
        self.stage != Stage::Idle
    }

    /// Moves over `letter`, and returns whether the word is whole.
    pub fn step(&mut self, letter: char) -> bool {
        let byte = u8::try_from(letter).unwrap_or(0);
        let was = self.stage;
        self.stage = match (was, byte) {
            (Stage::Word, _) if is_word_byte(byte) => Stage::Word,
            (Stage::Opener | Stage::Spaced, b' ') => Stage::Spaced,
            (Stage::Opener | Stage::Spaced, b'-' | b'~' | b'\'' | b'"' | b'\\') => Stage::Opener,
            (Stage::Opener, b'a'..=b'z' | b'_') | (Stage::Opener | Stage::Spaced, b'A'..=b'Z') => {
                self.word = [0; 4];
                Stage::Word
            }
            _ => Stage::Idle,
        };
        if self.stage == Stage::Word {
            self.word = shifted(self.word, byte);
        }
        // `1 << N` is a shift.
        was == Stage::Word && self.stage == Stage::Idle && self.word[2] != 0
    }

    /// Whether the line that ends in `recent` is the word alone.
    pub fn is_ended_by(self, recent: &[u8]) -> bool {
        let ending = trim_end(recent, "\r;");
        let line = ending.rsplit(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_start();
        if self.word == [0; 4] {
            return line.len() > 1 && line.iter().all(|&byte| byte.is_ascii_uppercase() || byte == b'_');
        }
        line.iter().all(|&byte| is_word_byte(byte)) && line.iter().copied().fold([0; 4], shifted) == self.word
    }
}

fn shifted([_, a, b, c]: [u8; 4], byte: u8) -> [u8; 4] {
    [a, b, c, byte]
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
