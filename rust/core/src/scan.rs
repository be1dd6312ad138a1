//! Byte-level scanning that the whole engine shares.

use std::ops::Range;

use wide::u8x16;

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
    /// The bytes that a tag or a literal can end with.
    pub const CLOSER: Self = Self(1 << 9);
    /// Every byte but those of names and attributes.
    pub const HEAD: Self = Self(1 << 10);
    const NOT_NAME: Self = Self(1 << 11);

    #[inline]
    pub fn contains(self, byte: u8) -> bool {
        CLASSES[usize::from(byte)] & self.0 != 0
    }

    #[inline]
    pub fn any_in(self, text: &[u8]) -> bool {
        text.iter().fold(0, |classes, &byte| classes | CLASSES[usize::from(byte)]) & self.0 != 0
    }

    /// If `delta` holds no stop, shifts it into `recent`, the last eight bytes with the newest lowest.
    #[allow(clippy::inline_always, reason = "a call costs as much as this does")]
    #[inline(always)]
    pub fn pass(self, delta: &[u8], recent: &mut u64) -> bool {
        let Some(last) = delta.len().checked_sub(1) else { return true };
        // Reading a short delta as eight bytes, its first repeated, avoids a loop that would be mispredicted.
        let end: [u8; 8] = std::array::from_fn(|at| delta[last.saturating_sub(7 - at)]);
        if self.any_in(&end) || last >= 8 && self.any_in(&delta[..=last - 8]) {
            return false;
        }
        let spare_bits = 8 * 7_usize.saturating_sub(last);
        *recent = *recent << 8 << (56 - spare_bits) | u64::from_be_bytes(end) & u64::MAX >> spare_bits;
        true
    }

    /// The length of the prefix of `text` that holds no stop.
    #[inline]
    pub fn span(self, text: &[u8]) -> usize {
        if self == Self::EVERY_BYTE {
            return 0;
        }
        let clear = 8 * text.as_chunks::<8>().0.iter().take_while(|chunk| !self.any_in(*chunk)).count();
        clear + text[clear..].iter().take_while(|&&byte| !self.contains(byte)).count()
    }
}

const NAME_BYTES: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/";

static CLASSES: [u16; 256] = {
    const fn flip(table: &mut [u16; 256], stops: Stops, bytes: &[u8]) {
        let mut at = 0;
        while at < bytes.len() {
            table[bytes[at] as usize] ^= stops.0;
            at += 1;
        }
    }
    let mut table = [Stops::EVERY_BYTE.0 | Stops::JSON_STRUCTURE.0 | Stops::HEAD.0 | Stops::NOT_NAME.0; 256];
    flip(&mut table, Stops::JSON_STRUCTURE, b" \t,:0123456789+-.Etruefalsn");
    flip(&mut table, Stops::PROSE, b"\r\n`<[]");
    // 0xE2 leads the triangle of one family's think closer.
    flip(&mut table, Stops::REASONING, b"\r\n`<[]\xE2");
    flip(&mut table, Stops::CODE_SPAN, b"\r\n`");
    flip(&mut table, Stops::LINE, b"\r\n");
    flip(&mut table, Stops::JSON_STRING, b"\"\\");
    flip(&mut table, Stops::QUOTE, b"\"'");
    flip(&mut table, Stops::MARKER, b"<[]");
    // 0x9C ends the full-width bar.
    flip(&mut table, Stops::CLOSER, b">]})|\x9C");
    flip(&mut table, Stops::NOT_NAME, NAME_BYTES);
    flip(&mut table, Stops::HEAD, NAME_BYTES);
    flip(&mut table, Stops::HEAD, b"\"=");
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
    !Stops::NOT_NAME.contains(byte)
}

#[inline]
pub fn starts_char(byte: u8) -> bool {
    byte & 0xC0 != 0x80
}

pub fn count_chars(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| starts_char(byte)).count()
}

#[inline]
pub fn any_of<const N: usize>(bytes: u8x16, wanted: [u8; N]) -> u8x16 {
    wanted.into_iter().fold(u8x16::splat(0), |found, byte| found | bytes.simd_eq(u8x16::splat(byte)))
}

/// Finds the bytes that `marks` picks, a block at a time. Where they are dense, as escapes are in code, that
/// beats starting a search for each.
pub struct Hits<'t, Marks> {
    text: &'t [u8],
    marks: Marks,
    block: Range<usize>,
    found: u64,
}

impl<'t, Marks: Fn(u8x16) -> u8x16> Hits<'t, Marks> {
    pub fn new(text: &'t [u8], marks: Marks) -> Self {
        Self { text, marks, block: 0..0, found: 0 }
    }

    #[inline]
    fn among(&self, bytes: [u8; 16]) -> u64 {
        (self.marks)(u8x16::from_array(bytes)).to_bitmask().into()
    }

    /// The next hit in the block that was read last. `at` must not decrease from call to call.
    #[inline]
    pub fn next_in_block(&self, at: usize) -> Option<usize> {
        let ahead = if at < self.block.end { self.found >> (at - self.block.start) } else { 0 };
        (ahead != 0).then(|| at + ahead.trailing_zeros() as usize)
    }

    #[inline]
    pub fn next_from(&mut self, mut at: usize) -> Option<usize> {
        loop {
            if let hit @ Some(_) = self.next_in_block(at) {
                return hit;
            }
            at = at.max(self.block.end);
            let rest = &self.text[at..];
            // The first block is short, as most strings are.
            (self.found, self.block) =
                match (rest.first_chunk::<64>(), rest.first_chunk(), self.text.last_chunk()) {
                    _ if rest.is_empty() => return None,
                    (Some(block), ..) if self.block.end > 0 => {
                        let parts = block.as_chunks().0.iter().rev();
                        (parts.fold(0, |found, &part| found << 16 | self.among(part)), at..at + 64)
                    }
                    (_, Some(&block), _) => (self.among(block), at..at + 16),
                    (.., Some(&end)) => (self.among(end) >> (16 - rest.len()), at..self.text.len()),
                    _ => (
                        self.among(std::array::from_fn(|at| rest.get(at).copied().unwrap_or(b' '))),
                        at..self.text.len(),
                    ),
                };
        }
    }
}
