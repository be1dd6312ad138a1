//! Byte-level scanning that the whole engine shares.

use wide::u8x16;

use crate::hits::any_of;

/// How far a decision may look ahead of an opener, in characters; also the longest name or key, in bytes.
pub const LOOKAHEAD: usize = 256;
/// The longest hold of anything that is not a call, in characters.
pub const HOLD_LIMIT: usize = 2_000;

/// Text from the cursor on.
#[derive(Debug, Clone, Copy)]
pub struct Input<'a> {
    pub text: &'a [u8],
    /// No more text will come.
    pub last: bool,
    /// The token limit ended the text.
    pub truncated: bool,
}

impl Input<'_> {
    #[inline]
    pub fn from(self, at: usize) -> Self {
        Self { text: &self.text[at..], ..self }
    }

    /// Its first character and that one's length; `None` until it has come whole.
    #[inline]
    pub fn first_char(self) -> Option<(char, usize)> {
        first_char(self.text).or(self.last.then_some((char::REPLACEMENT_CHARACTER, 1)))
    }

    /// Its first `limit` bytes, and whether it has more. What a reader makes of those does not depend on the split.
    #[inline]
    pub fn within(self, limit: usize) -> (Self, bool) {
        match self.text.get(..limit).filter(|_| self.text.len() > limit) {
            Some(text) => (Self { text, last: false, ..self }, true),
            None => (self, false),
        }
    }
}

/// A set of bytes that a scanner must stop at. Every other byte passes without changing its state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stops(u16);

impl Stops {
    pub const EVERY_BYTE: Self = Self(1);
    pub const PROSE: Self = Self(1 << 1);
    /// In a fence or a quoted line.
    pub const CODE: Self = Self(1 << 2);
    pub const JSON_STRING: Self = Self(1 << 3);
    pub const JSON_STRUCTURE: Self = Self(1 << 4);
    pub const QUOTE: Self = Self(1 << 5);
    /// The bytes that a marker or a role label can start with in mid-line.
    pub const MARKER: Self = Self(1 << 6);
    /// The bytes that a tag or a literal can end with.
    pub const CLOSER: Self = Self(1 << 7);
    /// Every byte but those of names and attributes.
    pub const HEAD: Self = Self(1 << 8);
    const NOT_NAME: Self = Self(1 << 9);

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// Per byte, the [`Stops`] that it is in. A grammar adds its own bytes to [`Self::FIXED`].
#[derive(Debug, Clone)]
pub struct Classes {
    of_byte: [u16; 256],
    /// All that a [common](are_common) byte is in.
    of_common: u16,
}

const NAME_BYTES: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/";

impl Classes {
    pub const FIXED: Self = {
        let inverted = Stops::EVERY_BYTE.or(Stops::JSON_STRUCTURE).or(Stops::HEAD).or(Stops::NOT_NAME);
        Self { of_byte: [inverted.0; 256], of_common: inverted.0 }
            .flip(Stops::JSON_STRUCTURE, b" \t,:0123456789+-.Etruefalsn")
            // The last four lead the quotation marks and brackets outside ASCII.
            .flip(Stops::PROSE, b"\r\n`\"'()[]{}?:\xC2\xE2\xE3\xEF")
            .flip(Stops::CODE, b"\r\n`")
            .flip(Stops::JSON_STRING, b"\"\\")
            .flip(Stops::QUOTE, b"\"'")
            // 0x9C ends the full-width bar.
            .flip(Stops::CLOSER, b">]})|\x9C")
            .flip(Stops::NOT_NAME.or(Stops::HEAD), NAME_BYTES)
            .flip(Stops::HEAD, b"\"=")
    };

    const fn flip(mut self, stops: Stops, bytes: &[u8]) -> Self {
        let mut at = 0;
        while at < bytes.len() {
            self.of_byte[bytes[at] as usize] ^= stops.0;
            at += 1;
        }
        self
    }

    pub fn add(&mut self, stops: Stops, byte: u8) {
        self.of_byte[usize::from(byte)] |= stops.0;
        if are_common([byte; 16]) {
            self.of_common |= stops.0;
        }
    }

    pub fn add_marker_start(&mut self, byte: u8) {
        self.add(Stops::MARKER.or(Stops::PROSE).or(Stops::JSON_STRUCTURE), byte);
    }

    #[inline]
    pub fn contains(&self, stops: Stops, byte: u8) -> bool {
        self.of_byte[usize::from(byte)] & stops.0 != 0
    }

    #[inline]
    fn any_in(&self, stops: Stops, text: &[u8]) -> bool {
        text.iter().fold(0, |classes, &byte| classes | self.of_byte[usize::from(byte)]) & stops.0 != 0
    }

    /// If `delta` holds no stop, shifts it into `recent`, the last eight bytes with the newest lowest.
    #[allow(clippy::inline_always, reason = "a call costs as much as this does")]
    #[inline(always)]
    pub fn pass(&self, stops: Stops, delta: &[u8], recent: &mut u64) -> bool {
        let Some(last) = delta.len().checked_sub(1) else { return true };
        // Reading a short delta as eight bytes, its first repeated, avoids a loop that would be mispredicted.
        // It is spelled out because `array::from_fn` is not always inlined, which costs a fifth of a delta's time.
        let back = |distance| delta[last.saturating_sub(distance)];
        let end = [back(7), back(6), back(5), back(4), back(3), back(2), back(1), back(0)];
        if self.any_in(stops, &end) || last >= 8 && self.span(stops, &delta[..=last - 8]) <= last - 8 {
            return false;
        }
        let spare_bits = 8 * 7_usize.saturating_sub(last);
        *recent = *recent << 8 << (56 - spare_bits) | u64::from_be_bytes(end) & u64::MAX >> spare_bits;
        true
    }

    /// The length of the prefix of `text` that holds no stop.
    #[inline]
    pub fn span(&self, stops: Stops, text: &[u8]) -> usize {
        let passes_common = self.of_common & stops.0 == 0;
        let is_clear =
            |chunk: &&[u8; 16]| passes_common && are_common(**chunk) || !self.any_in(stops, *chunk);
        let mut clear = 16 * text.as_chunks().0.iter().take_while(is_clear).count();
        if text[clear..].first_chunk::<8>().is_some_and(|chunk| !self.any_in(stops, chunk)) {
            clear += 8;
        }
        clear + text[clear..].iter().take_while(|&&byte| !self.contains(stops, byte)).count()
    }
}

/// Whether all are ASCII letters, digits, spaces or one of `,-./`, as in most stretches of prose.
#[inline]
fn are_common(bytes: [u8; 16]) -> bool {
    let within = |bytes: u8x16, first: u8, last: u8| {
        let offset = bytes - u8x16::splat(first);
        offset.min(u8x16::splat(last - first)).simd_eq(offset)
    };
    let bytes = u8x16::from_array(bytes);
    (within(bytes | u8x16::splat(0x20), b'a', b'z') | within(bytes, b',', b'9') | any_of(bytes, *b" ")).all()
}

/// The character that `text` starts with, and its length. `None` if the text ends inside it.
#[inline]
pub fn first_char(text: &[u8]) -> Option<(char, usize)> {
    let length = match *text.first()? {
        byte @ ..0x80 => return Some((byte.into(), 1)),
        ..0xC0 => 1,
        byte => byte.leading_ones().min(4) as usize,
    };
    let bytes = text.get(..length)?;
    let lead = u32::from(bytes[0] & 0x7F >> length);
    let code = bytes[1..].iter().fold(lead, |code, &byte| code << 6 | u32::from(byte & 0x3F));
    Some((char::from_u32(code).filter(|_| length > 1).unwrap_or(char::REPLACEMENT_CHARACTER), length))
}

/// The character that `text` ends with, and its length.
#[inline]
pub fn last_char(text: &[u8]) -> Option<(char, usize)> {
    first_char(&text[text.iter().rposition(|&byte| starts_char(byte))?..])
}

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
    static FIXED: Classes = Classes::FIXED;
    !FIXED.contains(Stops::NOT_NAME, byte)
}

#[inline]
pub fn starts_char(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}
