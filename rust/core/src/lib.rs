//! Sanitizes model output and rescues tool calls written as text, whole or streamed.

mod turn;

pub use turn::{Call, DeadReason, Outcome, RemovedKind, Turn};
