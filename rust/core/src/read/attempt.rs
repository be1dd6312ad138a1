//! One piece of call markup once it is read, whole or not.

use std::sync::Arc;

use super::remains::Remains;
use crate::grammar::{Evidence, RowId};
use crate::tools::Callee;
use crate::turn::{Call, DeadReason};
use crate::words::is_placeholder_name;

#[derive(Debug)]
pub struct Attempt {
    pub reading: Reading,
    /// Where the markup ends, or breaks.
    pub end: usize,
    /// Where its body starts.
    pub body_start: usize,
    pub row: RowId,
    pub dialect: Arc<str>,
    pub in_section: bool,
    /// The fence that it starts with or stands in, which holds only calls.
    pub fence: Option<Fence>,
    /// Its whole, declared calls.
    pub calls: Vec<Call>,
    /// A sentence goes on from its break: "It starts as <tool_call>{...} and then closes."
    pub breaks_into_prose: bool,
    /// What is left of it after a break.
    pub remains: Remains,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fence {
    /// Its language is one of calls, such as `json`, so they need no marker.
    OfCalls,
    OfCode,
}

impl Attempt {
    /// Whether its markup was read to the end, whatever tool it names.
    pub fn is_whole(&self) -> bool {
        matches!(self.reading.fault, None | Some(DeadReason::UnknownTool))
    }
}

/// All that the verdict needs to know of an attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reading {
    pub evidence: Evidence,
    pub naming: Naming,
    pub reach: Reach,
    pub wording: Wording,
    /// Why it cannot run, if it is meant to.
    pub fault: Option<DeadReason>,
    /// Its tags are also those that describe an API.
    pub is_ordinary: bool,
    /// Its opener is lost, so that only its closer sets it apart from an example.
    pub rests_on_closer: bool,
}

/// The surest name that it holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    #[default]
    Nothing,
    /// `function_name`, `<name>`.
    Placeholder,
    Undeclared,
    Declared,
}

impl Naming {
    pub(super) fn of(callee: &Callee, written: &[u8]) -> Self {
        match callee {
            Callee::Declared(_) => Self::Declared,
            _ if is_placeholder_name(written) => Self::Placeholder,
            Callee::Any(_) => Self::Declared,
            Callee::Unknown => Self::Undeclared,
        }
    }
}

/// How far it followed its grammar.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// No further than its opener, though another of its markers follows.
    Opener,
    #[default]
    Head,
    /// Real arguments have begun, as opposed to none or a placeholder.
    Arguments,
    /// The arguments are what is broken.
    BrokenArguments,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Wording {
    #[default]
    Markup,
    /// A placeholder stands where it breaks, or for each of its values.
    Template,
    /// A sentence goes on where its body should be: "Use <function=save><parameter=body>, then the value."
    Prose,
    /// It is an empty list after a word: `functools[]`.
    Code,
    /// It runs past the end of the reasoning that it starts in.
    Overrun,
}
