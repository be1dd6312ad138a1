//! The tool gate: which names a request made callable, and which of them a model meant.

mod definition;
mod list;
mod members;
mod names;
#[cfg(test)]
mod tests;

pub use definition::Tool;
pub(crate) use list::Callee;
pub use list::{Tools, ToolsError};
