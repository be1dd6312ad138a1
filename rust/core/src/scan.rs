//! Byte-level scanning that the whole engine shares.

/// How far a decision may look ahead of an opener, in characters; also the longest name or key, in bytes.
pub const LOOKAHEAD: usize = 256;
/// The longest hold of anything that is not a call, in characters.
pub const HOLD_LIMIT: usize = 2_000;

/// A set of bytes that a scanner must stop at. Every other byte passes without changing its state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stops(u16);

impl Stops {
    pub const EVERY_BYTE: Self = Self(1);
    pub const PROSE: Self = Self(1 << 1);
    pub const REASONING: Self = Self(1 << 2);
    pub const CODE_SPAN: Self = Self(1 << 3);
    pub const LINE: Self = Self(1 << 4);
    pub const JSON_STRING: Self = Self(1 << 5);
    pub const JSON_STRUCTURE: Self = Self(1 << 6);
    pub const QUOTE: Self = Self(1 << 7);
    /// The bytes that a marker can start with in mid-line.
    pub const MARKER: Self = Self(1 << 8);

    #[inline]
    pub fn contains(self, byte: u8) -> bool {
        CLASSES[usize::from(byte)] & self.0 != 0
    }

    #[inline]
    pub fn any_in(self, text: &[u8]) -> bool {
        text.iter().fold(0, |classes, &byte| classes | CLASSES[usize::from(byte)]) & self.0 != 0
    }

    /// The length of the prefix of `text` that holds no stop.
    #[inline]
    pub fn span(self, text: &[u8]) -> usize {
        let clear = 8 * text.as_chunks::<8>().0.iter().take_while(|chunk| !self.any_in(*chunk)).count();
        clear + text[clear..].iter().take_while(|&&byte| !self.contains(byte)).count()
    }
}

static CLASSES: [u16; 256] = {
    const fn flip(table: &mut [u16; 256], stops: Stops, bytes: &[u8]) {
        let mut at = 0;
        while at < bytes.len() {
            table[bytes[at] as usize] ^= stops.0;
            at += 1;
        }
    }
    let mut table = [Stops::EVERY_BYTE.0 | Stops::JSON_STRUCTURE.0; 256];
    flip(&mut table, Stops::JSON_STRUCTURE, b" \t,:0123456789+-.Etruefalsn");
    flip(&mut table, Stops::PROSE, b"\r\n`<[]");
    // 0xE2 leads the triangle of one family's think closer.
    flip(&mut table, Stops::REASONING, b"\r\n`<[]\xE2");
    flip(&mut table, Stops::CODE_SPAN, b"\r\n`");
    flip(&mut table, Stops::LINE, b"\r\n");
    flip(&mut table, Stops::JSON_STRING, b"\"\\");
    flip(&mut table, Stops::QUOTE, b"\"'");
    flip(&mut table, Stops::MARKER, b"<[]");
    table
};

#[inline]
pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

#[inline]
pub fn is_blank(text: &[u8]) -> bool {
    text.iter().all(|&byte| is_space(byte))
}

/// The first position from `at` on that is not whitespace.
#[inline]
pub fn skip_space(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take_while(|&&byte| is_space(byte)).count()
}

/// Like [`skip_space`], but for steps that are retried from their start and so must stay short.
#[inline]
pub fn skip_some_space(text: &[u8], at: usize) -> usize {
    skip_space(&text[..text.len().min(at + LOOKAHEAD)], at)
}

#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b':' | b'/')
}

#[inline]
pub fn starts_char(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

pub fn count_chars(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| starts_char(byte)).count()
}
