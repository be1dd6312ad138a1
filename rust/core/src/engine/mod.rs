//! The one forward-only machine behind every API: text goes in, and events come out.
//!
//! It is given the text from its first held byte on, and says how much of that it is done with. It keeps no
//! text itself, so the caller's window is the only hold, and [`budget`] its only limit.
//!
//! Whatever looks like markup becomes a subject. The engine reads it, looks ahead if its verdict needs that,
//! and only then moves on: over the subject as markup, or through it once more as prose.

mod budget;
mod calls;
mod findings;
mod framing;
mod judge;
mod lookahead;
mod machine;
mod prose;
mod state;
mod turns;
mod writer;

pub use budget::most_held;
pub use machine::Engine;
pub use state::{Lane, State};
