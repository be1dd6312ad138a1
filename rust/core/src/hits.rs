//! Finds the bytes of a text that need care, such as those that JSON escapes, and copies the rest.

use std::ops::Range;

use wide::u8x16;

pub const BLOCK: usize = 64;

#[inline]
pub fn any_of<const N: usize>(bytes: u8x16, wanted: [u8; N]) -> u8x16 {
    wanted.into_iter().fold(u8x16::splat(0), |found, byte| found | bytes.simd_eq(u8x16::splat(byte)))
}

/// Appends `text` to `out`, but for the bytes that `marks` picks. At each, `swap` gives the few bytes that stand for
/// the next few. If it has none, `rewrite` writes instead, and returns the rest of the text.
#[inline]
pub fn copy_rewriting<'t, const READ: usize, const WRITTEN: usize>(
    mut text: &'t [u8],
    out: &mut Vec<u8>,
    marks: impl Fn(u8x16) -> u8x16,
    swap: impl Fn([u8; READ]) -> Option<[u8; WRITTEN]>,
    rewrite: impl Fn(&'t [u8], &mut Vec<u8>) -> &'t [u8],
) {
    while let Some(window) = text.first_chunk() {
        let (read, is_stuck) = copy_block(window, out, &marks, &swap);
        text = if is_stuck { rewrite(&text[read..], out) } else { &text[read..] };
    }
    let (mut hits, mut at) = (Hits::new(text, marks), 0);
    while let Some(found) = hits.next_from(at) {
        out.extend_from_slice(&text[at..found]);
        at = if let Some(bytes) = text[found..].first_chunk().and_then(|&bytes| swap(bytes)) {
            out.extend(bytes);
            found + READ
        } else {
            text.len() - rewrite(&text[found..], out).len()
        };
    }
    out.extend_from_slice(&text[at..]);
}

/// Copies the first block of `window`. Returns how much it read, and whether it stopped at a byte without a swap.
/// Each stretch is copied as a whole block and then overwritten, since a copy of a fixed size needs no call.
#[inline]
fn copy_block<const READ: usize, const WRITTEN: usize>(
    window: &[u8; 2 * BLOCK + 2],
    out: &mut Vec<u8>,
    marks: impl Fn(u8x16) -> u8x16,
    swap: impl Fn([u8; READ]) -> Option<[u8; WRITTEN]>,
) -> (usize, bool) {
    const { assert!(READ <= 2 && WRITTEN <= 2 * READ, "the window and the room are no larger") };
    let mut hits = in_block(window.first_chunk().expect("it is longer"), marks);
    if hits == 0 {
        out.extend_from_slice(&window[..BLOCK]);
        return (BLOCK, false);
    }
    let start = out.len();
    out.extend_from_slice(&[0; 3 * BLOCK]);
    let (room, mut read, mut written) = (&mut out[start..start + 3 * BLOCK], 0, 0);
    loop {
        let at = hits.trailing_zeros() as usize;
        room[written..written + BLOCK].copy_from_slice(&window[read..read + BLOCK]);
        (written, read) = (written + at.saturating_sub(read), at.max(read));
        if hits == 0 {
            break;
        }
        let Some(bytes) = window[at..].first_chunk().and_then(|&bytes| swap(bytes)) else { break };
        room[written..written + WRITTEN].copy_from_slice(&bytes);
        (written, read, hits) = (written + WRITTEN, at + READ, hits & u64::MAX << READ << at);
    }
    out.truncate(start + written);
    (read, hits != 0)
}

/// One bit for each byte of `block`, the first byte's lowest.
#[inline]
pub fn in_block(block: &[u8; BLOCK], marks: impl Fn(u8x16) -> u8x16) -> u64 {
    let parts = block.as_chunks().0.iter().rev();
    parts.fold(0, |found, &part| found << 16 | u64::from(marks(u8x16::from_array(part)).to_bitmask()))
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

    #[allow(clippy::inline_always, reason = "a call costs as much as a hit does")]
    #[inline(always)]
    pub fn next_from(&mut self, mut at: usize) -> Option<usize> {
        loop {
            if let hit @ Some(_) = self.next_in_block(at) {
                return hit;
            }
            at = at.max(self.block.end);
            let rest = &self.text[at..];
            // The first block is short, as most strings are.
            (self.found, self.block) =
                match (rest.first_chunk::<BLOCK>(), rest.first_chunk(), self.text.last_chunk()) {
                    _ if rest.is_empty() => return None,
                    (Some(block), ..) if self.block.end > 0 => (in_block(block, &self.marks), at..at + BLOCK),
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
