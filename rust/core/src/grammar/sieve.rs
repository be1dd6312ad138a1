//! Rules out most brackets and line starts with one look-up, by their first four bytes.

const CELL_BITS: u32 = 12;
/// Of the first three bytes, the bits that pick a cell. Letter case does not count.
const COUNTED: u32 = 0x001F_1F5F;

/// Per hash of a prefix's first three bytes, a bit for its fourth.
#[derive(Clone)]
pub struct Sieve(Box<[u32; 1 << CELL_BITS]>);

impl Sieve {
    pub fn new(prefixes: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        Self(Box::new([0; _])).with(prefixes)
    }

    pub fn with(mut self, prefixes: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        for prefix in prefixes {
            let prefix = prefix.as_ref();
            // Any byte may follow a short prefix.
            let bytes = |at: usize| prefix.get(at).map_or(0..=31, |&byte| byte..=byte);
            let bits = prefix.get(3).map_or(u32::MAX, |&byte| 1 << (byte % 32));
            for (second, third) in bytes(1).flat_map(|second| bytes(2).map(move |third| (second, third))) {
                self.0[cell([prefix[0], second, third, 0])] |= bits;
            }
        }
        self
    }

    /// `false` only if none of the prefixes starts `text`.
    #[inline]
    pub fn passes(&self, text: &[u8]) -> bool {
        text.first_chunk().is_none_or(|&start| self.0[cell(start)] >> (start[3] % 32) & 1 == 1)
    }
}

impl std::fmt::Debug for Sieve {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Sieve")
    }
}

/// Knuth's multiplicative hash.
#[inline]
fn cell(start: [u8; 4]) -> usize {
    ((u32::from_le_bytes(start) & COUNTED).wrapping_mul(0x9E37_79B1) >> (u32::BITS - CELL_BITS)) as usize
}
