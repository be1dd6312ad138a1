//! Finds the few positions of a text that are worth a look, 64 bytes at a time and almost without a branch.
//!
//! A set of positions in a block is a `u64`, with the first byte lowest.
#![allow(clippy::inline_always, reason = "only inlined code is compiled for the processor at hand")]

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, mask8x64, u8x64};

use crate::grammar::Sieve;

const BLOCK: usize = 64;
/// A block, and what a [`Sieve`] reads after its end.
const WINDOW: usize = BLOCK + 4;

/// Which positions of each block to look at. It is given the blocks in order.
pub trait Anchors {
    /// Those that count if they pass the sieve, and those that always do.
    fn in_block<S: Simd>(&mut self, block: Block<S>) -> (u64, u64);
}

#[derive(Clone, Copy)]
pub struct Block<'t, S> {
    simd: S,
    window: &'t [u8; WINDOW],
}

impl<S: Simd> Block<'_, S> {
    #[inline(always)]
    fn bytes(self) -> u8x64<S> {
        u8x64::from_slice(self.simd, &self.window[..BLOCK])
    }

    #[inline(always)]
    pub fn any_of<const N: usize>(self, wanted: [u8; N]) -> mask8x64<S> {
        let mut found = mask8x64::splat(self.simd, false);
        for byte in wanted {
            found |= self.bytes().simd_eq(byte);
        }
        found
    }

    /// Spaces, line breaks and other control characters.
    #[inline(always)]
    pub fn blanks(self) -> mask8x64<S> {
        self.bytes().simd_le(b' ')
    }

    /// ASCII's letters, and all that is not ASCII.
    #[inline(always)]
    pub fn letters(self) -> mask8x64<S> {
        ((self.bytes() | 0x20) - b'a').simd_le(b'z' - b'a') | self.bytes().simd_ge(0x80)
    }

    /// The bytes of characters after their first.
    #[inline(always)]
    pub fn continuations(self) -> mask8x64<S> {
        (self.bytes() & 0xC0).simd_eq(0x80)
    }

    #[inline(always)]
    fn sift(self, sieve: &Sieve, mut positions: u64) -> u64 {
        let (all, mut passes) = (positions, false);
        while positions != 0 {
            // A fixed count is predicted, where the true one is not. A spare round reads past the block, and does no harm.
            for _ in 0..3 {
                let at = positions.trailing_zeros() as usize;
                passes |= sieve.passes(&self.window[at..at + 4]);
                positions &= positions.wrapping_sub(1);
            }
        }
        if !passes {
            return 0;
        }
        each(all).filter(|&at| sieve.passes(&self.window[at..])).fold(0, |passed, at| passed | 1 << at)
    }
}

/// The members of a set of positions, lowest first.
#[inline(always)]
fn each(mut positions: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (positions != 0).then(|| positions.trailing_zeros() as usize)?;
        positions &= positions - 1;
        Some(at)
    })
}

/// Follows runs of bytes from block to block.
#[derive(Default)]
pub struct Runs {
    pub is_open: bool,
}

impl Runs {
    /// The first position after each run of `members` that holds one of `starts`: an addition carries there.
    #[inline(always)]
    pub fn ends(&mut self, members: u64, starts: u64) -> u64 {
        let (sum, overflows) = members.overflowing_add(starts | u64::from(self.is_open) & members);
        let ends = sum | u64::from(self.is_open);
        self.is_open = overflows;
        ends & !members
    }
}

/// The first answer that `look` gives for one of the `anchors` of `text`.
pub fn find<T>(
    text: &[u8],
    sieve: &Sieve,
    mut anchors: impl Anchors,
    mut look: impl FnMut(usize) -> Option<T>,
) -> Option<T> {
    let mut start = 0;
    loop {
        let found;
        (start, found) = dispatch!(Level::new(), simd => next_block(simd, text, start, sieve, &mut anchors))?;
        for at in each(found).map(|offset| start + offset) {
            if let answer @ Some(_) = (at < text.len()).then(|| look(at))? {
                return answer;
            }
        }
        start += BLOCK;
    }
}

/// The first block from `start` on that has anchors, and those.
#[inline(always)]
fn next_block<S: Simd>(
    simd: S,
    text: &[u8],
    mut start: usize,
    sieve: &Sieve,
    anchors: &mut impl Anchors,
) -> Option<(usize, u64)> {
    let mut padded;
    while start < text.len() {
        let rest = &text[start..];
        let window = if let Some(window) = rest.first_chunk() {
            window
        } else {
            padded = [b' '; WINDOW];
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        };
        let block = Block { simd, window };
        let (possible, certain) = anchors.in_block(block);
        let found = certain | block.sift(sieve, possible);
        if found != 0 {
            return Some((start, found));
        }
        start += BLOCK;
    }
    None
}
