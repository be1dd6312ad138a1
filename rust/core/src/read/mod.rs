//! What stands in the text: where the cursor is, and the call markup there. Nothing here decides what it means.

mod attempt;
mod call;
mod codec;
mod misfit;
mod place;
mod remains;
mod sentence;
mod signs;
mod turn;

pub use attempt::{Attempt, Fence, Naming, Reach, Reading, Wording};
pub use call::{CallReader, Misfit, Opener, Progress};
pub use misfit::{Setting, Unfit, read_misfit};
pub use place::{CODE_INDENT, Family, Place, Watch};
pub use remains::{Ending, Remains};
pub use sentence::Sentence;
pub use turn::{is_link_destination, is_whole_turn};
