//! What filtering found, and the ids of rescued calls.

use std::fmt;

use llm_hygiene_core::{Call, DeadReason, Turn};

use crate::json::quote;
use crate::policy::Verdict;

/// Given a rescued call's name and position in its turn, returns its id, or `None` for a random one.
pub type CallIds<'a> = &'a mut dyn FnMut(&str, usize) -> Option<String>;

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
            Self::Dead(reason) => {
                write!(
                    formatter,
                    "dead turn: the model wrote a tool call that cannot be run ({})",
                    reason.as_str()
                )
            }
            Self::OverLimit { limit, unit } => {
                write!(formatter, "the response is too large: the limit is {limit} {unit}")
            }
        }
    }
}

#[derive(Debug, Default)]
pub struct Report {
    /// One per choice, in the order they ended. After a dead turn, that one is the last.
    pub turns: Vec<Turn>,
    pub failure: Option<Failure>,
}

/// A rescued call, with its id and name as JSON.
pub(crate) struct Rescued {
    pub id: String,
    pub name: String,
    pub call: Call,
}

impl Report {
    /// Records a verdict, and returns the calls to send.
    pub(crate) fn record(&mut self, verdict: Verdict, ids: CallIds) -> Vec<Rescued> {
        let rescued = verdict.turn.calls.iter().enumerate().map(|(position, call)| Rescued {
            id: quote(ids(&call.name, position).unwrap_or_else(random_id)),
            name: quote(&call.name),
            call: call.clone(),
        });
        let rescued = rescued.collect();
        self.failure = verdict.error.map(Failure::Dead);
        self.turns.push(verdict.turn);
        rescued
    }
}

/// Nine alphanumerics, the one form that OpenAI, Anthropic, Bedrock and Mistral all accept.
/// They come from the system, because a seeded generator would repeat itself in forked workers.
pub(crate) fn random_id() -> String {
    const ALPHABET: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    let bits = getrandom::u64().expect("the system has a source of randomness");
    (0..9).map(|place| char::from(ALPHABET[(bits / 62u64.pow(place) % 62) as usize])).collect()
}
