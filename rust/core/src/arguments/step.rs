//! How far a reader has come.

/// How deep arguments may nest.
pub const MAX_DEPTH: usize = 128;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    More,
    Done(usize),
    Bad(usize),
    TooDeep(usize),
}

impl Step {
    /// The same fault, placed at `position`.
    #[must_use]
    pub fn at(self, position: usize) -> Self {
        if matches!(self, Self::TooDeep(_)) { Self::TooDeep(position) } else { Self::Bad(position) }
    }
}
