//! What the text means. [`meaning`] says what a marker can be where it stands, and [`classify`] whether it is
//! that, from what precedes it, what was read and what follows it. Nothing here holds or writes text.

mod channel;
mod classify;
mod consent;
mod cursor;
mod evidence;
mod lead_in;
mod meaning;
mod probe;
mod section;
#[cfg(test)]
mod tests;
mod token;

pub use classify::{classify, is_attempt};
pub use consent::{Dialogue, is_talked_about};
pub use cursor::{Cursor, Refutation};
pub use evidence::{
    After, Before, Enclosure, Next, Remainder, Spot, Stance, Subject, Trailer, Verdict, is_prospect,
    offers_alternative, remark,
};
pub use lead_in::LeadIn;
pub use meaning::{Meaning, is_stray_closer};
pub use probe::{DECORATION, SPEECH, answers_with_yes, starts_with_label};
pub use token::{Token, filler, token};
