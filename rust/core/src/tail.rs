//! The last bytes that a stream has passed, for the few decisions that look back.

/// How far a decision can look back, in bytes.
pub const LOOKBACK: usize = 64;
/// A short text is written as this many bytes, which spares a mispredicted loop and spoils the oldest.
const WORD: usize = 8;
const RING: usize = LOOKBACK + WORD;

#[derive(Debug, Clone)]
pub struct Tail {
    ring: [u8; RING],
    end: u8,
}

impl Default for Tail {
    /// Blank lines stand before the start of a text.
    fn default() -> Self {
        Self { ring: [b'\n'; RING], end: 0 }
    }
}

#[allow(clippy::cast_possible_truncation, reason = "the ring is shorter than 256 bytes")]
impl Tail {
    #[allow(clippy::inline_always, reason = "a call costs as much as this does")]
    #[inline(always)]
    pub fn push(&mut self, text: &[u8]) {
        let slot = self.ring.get_mut(self.end.into()..).and_then(<[u8]>::first_chunk_mut::<WORD>);
        if let (Some(last @ ..WORD), Some(slot)) = (text.len().checked_sub(1), slot) {
            *slot = std::array::from_fn(|at| text[at.min(last)]);
            self.end += text.len() as u8;
        } else {
            self.push_around(text);
        }
    }

    #[inline(never)]
    fn push_around(&mut self, text: &[u8]) {
        let (text, end) = (&text[text.len().saturating_sub(LOOKBACK)..], usize::from(self.end));
        let (first, wrapped) = text.split_at(text.len().min(RING - end));
        self.ring[end..end + first.len()].copy_from_slice(first);
        self.ring[..wrapped.len()].copy_from_slice(wrapped);
        self.end = ((end + text.len()) % RING) as u8;
    }

    /// The last bytes, were `text` pushed too.
    pub fn with(&self, text: &[u8]) -> [u8; LOOKBACK] {
        if let Some(&end) = text.last_chunk() {
            return end;
        }
        let mut tail = self.clone();
        tail.push_around(text);
        tail.ring.rotate_left(tail.end.into());
        *tail.ring.last_chunk().expect("the ring is longer")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_split_leaves_the_same_bytes() {
        let (mut rng, mut tail, mut all) = (fastrand::Rng::with_seed(1), Tail::default(), vec![b'\n'; RING]);
        for _ in 0..10_000 {
            let longest = if rng.bool() { WORD + 2 } else { 2 * RING };
            let piece: Vec<u8> = (0..rng.usize(..longest)).map(|_| rng.u8(..)).collect();
            all.extend(&piece);
            assert_eq!(Some(&tail.with(&piece)), all.last_chunk());
            tail.push(&piece);
        }
    }
}
