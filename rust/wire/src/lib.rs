//! Applies the text engine to OpenAI Chat, OpenAI Responses and Anthropic Messages, with no I/O.
//!
//! `policy` decides what a turn comes to. Each module under `api` only reads and writes its own JSON.
//! JSON is edited in place and never rebuilt, so whatever this crate does not know survives.

mod api;
mod filter;
mod json;
mod policy;
mod report;
mod request;
mod shape;
mod sse;

pub use api::{Api, UnknownApi};
pub use filter::{MAX_EVENT_BYTES, StreamFilter};
pub use report::{CallIds, Failure, Report};
pub use request::{REQUEST_FIELDS, Request, RequestError};
