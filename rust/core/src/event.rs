//! What the engine reports, in the order of the text.

use std::sync::Arc;

use crate::turn::{Call, DeadReason, RemovedKind};

#[derive(Debug)]
pub enum Event<'a> {
    Text(&'a [u8]),
    Reasoning(&'a [u8]),
    /// `continues` says that it goes on from what was removed last. A turn reports at most `limit` bytes.
    Removed {
        kind: RemovedKind,
        text: &'a [u8],
        continues: bool,
        limit: usize,
    },
    /// One piece of call markup, with its whole, declared calls. A form without a marker `may_be_copy` of a call in another dialect.
    Calls {
        dialect: Arc<str>,
        /// What the dialect is called in a turn's first call, if that differs.
        first_call: &'a str,
        calls: Vec<Call>,
        may_be_copy: bool,
    },
    /// The turn is dead.
    Fault(DeadReason),
    /// The calls and faults so far stood in reasoning after all.
    Drafts,
    /// The model has taken back the calls so far. A dead turn stays dead.
    Disowned,
}

pub trait Sink {
    fn emit(&mut self, event: Event);
}
