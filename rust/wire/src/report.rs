//! What filtering found.

use std::fmt;

use llm_hygiene_core::{DeadReason, Outcome, Turn};

use crate::retry::Retry;

/// Given a new call's name and position in its conversation, returns its id, or `None` for a random one.
pub type CallIds<'a> = Option<&'a mut dyn FnMut(&str, usize) -> Option<String>>;

/// Why the caller gets an error in place of the response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Dead(DeadReason),
    OverLimit { limit: usize, unit: &'static str },
}

impl Failure {
    pub fn code(self) -> &'static str {
        match self {
            Self::Dead(_) => "dead_turn",
            Self::OverLimit { .. } => "response_too_large",
        }
    }
}

/// Holds no model text, since errors get logged.
impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dead(DeadReason::Empty) => {
                formatter.write_str("dead turn: the response claims tool calls, and has none (empty)")
            }
            Self::Dead(reason) => {
                let reason = reason.as_str();
                write!(formatter, "dead turn: the model wrote a tool call that cannot be run ({reason})")
            }
            Self::OverLimit { limit, unit } => {
                write!(formatter, "the response is too large: the limit is {limit} {unit}")
            }
        }
    }
}

/// A turn, with what only the wire knows of it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Judged {
    /// Its `calls` are those that were rescued or mended.
    pub turn: Turn,
    pub native_calls: usize,
    pub repairs: Vec<&'static str>,
}

impl Judged {
    pub fn outcome(&self) -> Outcome {
        self.turn.outcome().with_repairs(!self.repairs.is_empty())
    }
}

#[derive(Debug, Default)]
pub struct Report {
    /// One per choice, in the order they ended. After a failure, the dead one is the last.
    pub turns: Vec<Judged>,
    pub failure: Option<Failure>,
    /// Set if an attempt is left, and might do better.
    pub retry: Option<Retry>,
    /// The upstream ended the response with an error that is no report of a failed call.
    pub has_upstream_failed: bool,
    /// The key and JSON of each Responses call that the provider's stored response lacks.
    pub unstored_calls: Vec<(String, String)>,
}

/// Nine alphanumerics, the one form that OpenAI, Anthropic, Bedrock and Mistral all accept.
/// They come from the system, because a seeded generator would repeat itself in forked workers.
pub(crate) fn random_id() -> String {
    const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let bits = getrandom::u64().expect("the system has a source of randomness");
    (0..9).map(|place| char::from(ALPHABET[(bits / 62u64.pow(place) % 62) as usize])).collect()
}
