//! The last bytes that a stream has passed, for the few decisions that look back.

/// How far a decision can look back, in bytes.
pub const LOOKBACK: usize = 64;
pub const WORD: usize = 8;

/// The bytes, and a word of padding. Moves of a fixed size need no call and no loop.
#[derive(Debug, Clone)]
pub struct Tail([u8; LOOKBACK + WORD]);

impl Default for Tail {
    /// Blank lines stand before the start of a text.
    fn default() -> Self {
        Self([b'\n'; _])
    }
}

impl Tail {
    /// Like [`Self::push`], where the last eight bytes are at hand as `recent`, the newest lowest.
    #[allow(clippy::inline_always, reason = "a call costs as much as this does")]
    #[inline(always)]
    pub fn push_known(&mut self, text: &[u8], recent: u64) {
        if (1..=WORD).contains(&text.len()) {
            self.shift_in(recent, text.len());
        } else {
            self.push(text);
        }
    }

    pub fn push(&mut self, text: &[u8]) {
        if let Some(end) = text.last_chunk::<LOOKBACK>() {
            return self.0[..LOOKBACK].copy_from_slice(end);
        }
        let (start, words) = text.as_rchunks();
        if !start.is_empty() {
            self.shift_in(start.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)), start.len());
        }
        for &word in words {
            self.shift_in(u64::from_be_bytes(word), WORD);
        }
    }

    /// Appends the lowest `length` bytes of `word`, one at least.
    #[inline]
    fn shift_in(&mut self, word: u64, length: usize) {
        let last = u64::from_be_bytes(*self.0[..LOOKBACK].last_chunk().expect("it is longer"));
        let spare_bits = 8 * (WORD - length);
        // The word is written last, since reading across a fresh write stalls the processor.
        self.0.copy_within(length..length + LOOKBACK, 0);
        let last = last << 8 << (56 - spare_bits) | word & u64::MAX >> spare_bits;
        self.0[LOOKBACK - WORD..LOOKBACK].copy_from_slice(&last.to_be_bytes());
    }

    /// The last bytes, were `text` pushed too.
    pub fn with(&self, text: &[u8]) -> [u8; LOOKBACK] {
        let mut tail = self.clone();
        tail.push(text);
        *tail.0.first_chunk().expect("it is longer")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_split_leaves_the_same_bytes() {
        let (mut rng, mut tail, mut all) =
            (fastrand::Rng::with_seed(1), Tail::default(), vec![b'\n'; LOOKBACK]);
        for _ in 0..10_000 {
            let longest = if rng.bool() { WORD + 2 } else { 2 * LOOKBACK };
            let piece: Vec<u8> = (0..rng.usize(..longest)).map(|_| rng.u8(..)).collect();
            all.extend(&piece);
            assert_eq!(Some(&tail.with(&piece)), all.last_chunk());
            tail.push_known(&piece, u64::from_be_bytes(*all.last_chunk().unwrap()));
        }
    }
}
