//! Applies the engine to the responses of model APIs, whole or streamed, with no I/O.
//!
//! `framing` cuts a body into events. An adapter under `api` decodes each, and hands its text, reasoning and
//! calls to the `driver`, which alone decides what the turn comes to. The adapter encodes the result, and the
//! `outbox` sends it on in order. JSON is edited in place and never rebuilt, so whatever this crate does not
//! know survives.

mod api;
mod driver;
mod filter;
mod framing;
mod json;
mod outbox;
mod report;
mod request;
mod retry;
mod shape;
mod sink;

pub use api::{Api, UnknownApi};
pub use filter::{Body, Filter, MAX_EVENT_BYTES};
pub use report::{CallIds, Failure, Judged, Report};
pub use request::{Bytes, Request, RequestError, Runner, Settings, model_of};
pub use retry::{Retry, with_calls, with_model};
