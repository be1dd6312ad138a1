//! Sanitizes model output and rescues tool calls written as text, whole or streamed.
//!
//! Text is bytes: UTF-8 that may hold lone surrogates, which pass through untouched.
//!
//! ```
//! use llm_hygiene_core::{Hygiene, Options, Tools};
//!
//! let hygiene = Hygiene::new(Tools::from_json([r#"{"name": "ping"}"#])?, Options::default());
//! let turn = hygiene.clean(b"One moment.\n<function=ping>{}</function>");
//! assert_eq!(turn.text, b"One moment.");
//! assert_eq!(turn.calls[0].name, "ping");
//! # Ok::<(), llm_hygiene_core::ToolsError>(())
//! ```

pub mod arguments;
mod collector;
mod config;
mod cues;
mod custom;
mod decide;
mod engine;
mod event;
mod grammar;
pub mod hits;
mod hygiene;
mod options;
mod predicates;
mod prefilter;
mod read;
mod scan;
mod stream;
mod tail;
pub mod tools;
mod turn;
mod vetting;
mod words;

pub use arguments::push_json_string;
#[doc(hidden)]
pub use cues::terms_around;
pub use custom::{Dialect, Dialects};
pub use engine::most_held;
pub use grammar::{SampleError, dialects};
pub use hygiene::Hygiene;
pub use options::{Options, Quotations, Reasoning};
pub use predicates::{contains_dialect_marker, could_become_dialect_marker, starts_with_dialect_marker};
pub use prefilter::Suspect;
pub use stream::{Pending, Shown, Stream};
pub use tools::{Tool, Tools, ToolsError};
pub use turn::{Call, DeadReason, Outcome, RemovedKind, Turn};
pub use vetting::DialectError;
