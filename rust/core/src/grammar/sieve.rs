//! Rules out most brackets of HTML and code with one look-up, by the three bytes that follow them.

/// Per second and third byte of a marker, a bit for its fourth. Only their low bits count, to keep it small.
pub struct Sieve(Box<[[u32; 64]; 64]>);

impl Sieve {
    pub fn new<'a>(prefixes: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut table = Box::new([[0; 64]; 64]);
        for prefix in prefixes {
            // Any byte may follow a short prefix.
            let slots = |at: usize| prefix.get(at).map_or(0..=63, |&byte| slot(byte)..=slot(byte));
            for row in &mut table[slots(1)] {
                for bits in &mut row[slots(2)] {
                    *bits |= prefix.get(3).map_or(u32::MAX, |&byte| bit(byte));
                }
            }
        }
        Self(table)
    }

    /// `false` only if no marker starts `text`.
    #[inline]
    pub fn passes(&self, text: &[u8]) -> bool {
        text.first_chunk()
            .is_none_or(|&[_, second, third, fourth]| self.0[slot(second)][slot(third)] & bit(fourth) != 0)
    }
}

fn slot(byte: u8) -> usize {
    usize::from(byte % 64)
}

fn bit(byte: u8) -> u32 {
    1 << (byte % 32)
}
