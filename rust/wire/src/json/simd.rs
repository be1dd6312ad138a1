//! Tests 16 bytes at a time. Keys and deltas are too short for `memchr` to be worth its call.

use wide::i8x16;

pub const WIDTH: usize = 16;

/// Each test returns one bit for each byte, the first byte's lowest.
#[derive(Clone, Copy)]
pub struct Block(i8x16);

impl Block {
    #[inline]
    pub fn new(bytes: &[u8; WIDTH]) -> Self {
        Self(i8x16::from_array(bytes.map(u8::cast_signed)))
    }

    #[inline]
    pub fn any_of<const N: usize>(self, wanted: [u8; N]) -> u32 {
        let is_byte = |byte: u8| self.0.simd_eq(i8x16::splat(byte.cast_signed()));
        wanted.into_iter().fold(i8x16::ZERO, |found, byte| found | is_byte(byte)).to_bitmask()
    }

    /// Quotes, backslashes, control bytes, and all that is not ASCII.
    #[inline]
    pub fn specials(self) -> u32 {
        self.any_of(*b"\"\\") | self.0.simd_lt(i8x16::splat(0x20)).to_bitmask()
    }
}

/// The first position from `at` on that passes `test`.
#[allow(clippy::inline_always, reason = "a call costs as much as a short search does")]
#[inline(always)]
pub fn find(bytes: &[u8], mut at: usize, test: impl Fn(Block) -> u32) -> Option<usize> {
    while let Some(block) = bytes.get(at..)?.first_chunk() {
        match test(Block::new(block)) {
            0 => at += WIDTH,
            found => return Some(at + found.trailing_zeros() as usize),
        }
    }
    let last = bytes.last_chunk().map_or_else(|| padded(bytes), Block::new);
    let found = test(last) >> (WIDTH - (bytes.len() - at));
    (found != 0).then(|| at + found.trailing_zeros() as usize)
}

/// Fewer bytes than a block has, at its end.
#[inline(never)]
fn padded(bytes: &[u8]) -> Block {
    let mut block = [0; WIDTH];
    block[WIDTH - bytes.len()..].copy_from_slice(bytes);
    Block::new(&block)
}
