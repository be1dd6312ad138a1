//! A call's arguments: reading, repairing and typing them, for text calls and native ones.
//!
//! [`Literal`] turns what a model wrote into JSON, and [`conform`] holds that JSON against the tool's schema.
//! A [`Mender`] runs the two over a native call as it streams.

mod conformer;
mod equality;
mod keys;
mod literal;
pub(crate) mod markup;
mod mender;
mod notation;
mod objects;
mod repairs;
mod rewrite;
mod scalar;
mod schema;
mod step;
mod strings;
#[cfg(test)]
mod tests;
mod typing;

pub use conformer::conform;
pub use literal::Literal;
pub use mender::{Ending, Health, Mender};
pub use notation::Notation;
pub use objects::as_arguments;
pub use repairs::Repairs;
pub use schema::{Parameters, Schema, Types};
pub use step::{MAX_DEPTH, Step};
pub use strings::{closing_quote, decode_json_string, must_be_escaped, push_json_string, short_escape};
pub use typing::push_typed;
