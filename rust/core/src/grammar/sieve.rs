//! Rules out most brackets and line starts with one look-up, by the three bytes that follow them.

/// Per second and third byte of a prefix, a bit for its fourth. Only five bits of each count, so letter case does not.
/// Tags have a table of their own, as `<` and a space may start one.
#[derive(Clone)]
pub struct Sieve(Box<[[[u32; 32]; 32]; 2]>);

impl Sieve {
    pub fn new(prefixes: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        Self(Box::new([[[0; 32]; 32]; 2])).with(prefixes)
    }

    pub fn with(mut self, prefixes: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        for prefix in prefixes {
            let prefix = prefix.as_ref();
            // Any byte may follow a short prefix.
            let slots = |at: usize| prefix.get(at).map_or(0..=31, |&byte| slot(byte)..=slot(byte));
            for row in &mut self.0[table(prefix[0])][slots(1)] {
                for bits in &mut row[slots(2)] {
                    *bits |= prefix.get(3).map_or(u32::MAX, |&byte| 1 << slot(byte));
                }
            }
        }
        self
    }

    /// `false` only if none of the prefixes starts `text`.
    #[inline]
    pub fn passes(&self, text: &[u8]) -> bool {
        text.first_chunk().is_none_or(|&[first, second, third, fourth]| {
            self.0[table(first)][slot(second)][slot(third)] >> slot(fourth) & 1 == 1
        })
    }
}

impl std::fmt::Debug for Sieve {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Sieve")
    }
}

fn table(first: u8) -> usize {
    usize::from(first == b'<')
}

fn slot(byte: u8) -> usize {
    usize::from(byte % 32)
}
